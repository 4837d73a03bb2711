"""The hardness and strength of a specimen as it comes out of the cooling, from its shares."""

from dataclasses import replace
from functools import partial

import numpy as np

from planner import LOG, Array, Quantity, Rows, Scale
from planner_steel import structure
from planner_steel.austenitization import soak
from planner_steel.cooling import shares
from planner_steel.cooling.declaring import prior, result
from planner_steel.cooling.transformation import Transformation
from planner_steel.fitted import Figures

_HEADROOM = 1.2
"""Leaves room for the error in the hardness of martensite."""
_YIELD_RATIOS = {"ferrite": 0.76, "pearlite": 0.53, "bainite": 0.66}
_YIELD_RATIOS |= {"martensite": 0.68, "austenite": 0.5}
"""Ys / UTS of each constituent. The first three are read from normalized and annealed bars."""


def _hardness(figures: Figures) -> Quantity:
    def decades(rows: Rows) -> Array:
        return np.log10(Transformation(rows, figures).hardness(shares.predicted(rows)))

    def back(decades: Array, rows: Rows) -> Array:
        """Doubt about the phases cannot make a steel harder than its martensite."""
        martensite = Transformation(rows, figures).martensite_hardness()
        return np.minimum(LOG.back(decades, rows), _HEADROOM * martensite)

    return result(
        "HV",
        "Vickers hardness after the cooling",
        # The runs of one steel scatter by some 4 % about any smooth curve, and so do sister melts.
        # Labs are taken to differ by 7 %, with their loads, testers and ways of cooling.
        replace(prior(decades, 0.018), residual=0.02, melt=0.02, noise=0.018, lab=0.03),
        ("no_ferrite_rate", *shares.EXTENTS),
        unit="HV",
        plausible=(70, 1100),
        scale=Scale(LOG.forward, back, is_log=True),
        aliases=("hardness", "Härte", "Vickers"),
    )


def _log_tensile_strength(rows: Rows) -> Array:
    return np.log10(structure.tensile_strength(rows["HV"]))


def _log_yield_strength(rows: Rows) -> Array:
    mixed = shares.predicted(rows)
    ratio = structure.mixture(*((mixed[name], ratio) for name, ratio in _YIELD_RATIOS.items()))
    return np.log10(ratio * rows["UTS"])


def _untestable(rows: Rows) -> Array:
    return soak.missed(rows) | (rows["HV"] > structure.HARDEST_TESTED)


def quantities(figures: Figures) -> list[Quantity]:
    tensile, yielding = prior(_log_tensile_strength, 0.02), prior(_log_yield_strength, 0.04)
    strength = partial(result, unit="MPa", scale=LOG, withheld=_untestable)
    uts = strength("UTS", "Tensile strength", tensile, ["HV"], plausible=(150, 4000))
    builds_on = ("HV", "UTS", *shares.EXTENTS)
    ys = strength("Ys", "Yield strength", yielding, builds_on, plausible=(80, 3500), at_most="UTS")
    return [
        _hardness(figures),
        replace(uts, aliases=("tensile strength", "Rm")),
        replace(ys, aliases=("yield strength", "Rp0.2", "Re")),
    ]
