"""What an austempering treatment makes of a specimen, step by step. Every property reads this.

1. The quench forms martensite if the hold lies below Ms.
2. The hold forms bainite, until the carbon that this leaves to the austenite stops the reaction.
3. The last cooling turns some of the remaining austenite into fresh martensite.

The rows have the columns of ``NEEDS``. Shares are fractions of the whole specimen, from 0 to 1.
"""

import numpy as np

from planner import Array, Need, Rows
from planner_steel.austempering import carbide_free, kinetics
from planner_steel.austenitization import soak
from planner_steel.fitted import Terms, linear, load, needs, regression_mean, softplus
from planner_steel.structure import martensite_share

NEEDS = needs("Bs", "Ms", "t90") | {"carbides": Need("carbides_seen")}
INPUTS = ("T_iso", "hold_s")
ELEMENTS = ("C", "Si", "Mn", "Cr", "Mo", "Al", "V", "Ni")
"""All that these formulas read, other than through the needs."""

FULL_BAINITE = 60.0
"""K below Bs from which published specimens are bainite and austenite, with little martensite."""
_WELL_BELOW = 100.0
"""K below Bs from which that austenite is stable, so that X-rays find all of it."""
_CARBON_PER_KELVIN, _CARBON_IN_BAINITE = 0.007, 0.03
"""wt.% that the austenite can take for each kelvin below Bs, and that bainitic ferrite keeps."""


def undercooling(rows: Rows) -> Array:
    """How many K the hold lies below Bs. Above Bs, it is next to 0."""
    return softplus(rows["Bs"] - rows["T_iso"], 8.0)


def doubling(rows: Rows) -> Array:
    """The undercooling at which the austenite's carbon has doubled when the reaction stops."""
    return np.maximum(rows["C"] - _CARBON_IN_BAINITE, 0.05) / _CARBON_PER_KELVIN


def lever_rule(rows: Rows, below_bs: Array) -> Array:
    """The share of bainite that takes the austenite to its limit of carbon, so many K below Bs."""
    return below_bs / (below_bs + doubling(rows))


def martensite_before_hold(rows: Rows) -> Array:
    return martensite_share(rows, rows["Ms"], rows["T_iso"])


def alloy_terms(rows: Rows) -> Terms:
    """What all the regressions on published finished holds have in common."""
    return linear(rows, " ".join(ELEMENTS)) | {
        "prior martensite": np.clip((rows["Ms"] - rows["T_iso"]) / 100, 0, 1),
        # The more carbon there is, the more it matters that silicon keeps it out of carbides.
        "Si × C": (np.minimum(rows["Si"], 2.5) - 1.5) * (rows["C"] - 0.4),
    }


def austenite_terms(rows: Rows) -> Terms:
    """The terms of the square root of the % of austenite that a finished hold leaves."""
    return alloy_terms(rows) | {
        "log undercooling": np.log(np.maximum(rows["Bs"] - rows["T_iso"], FULL_BAINITE)),
        "any Mo": np.minimum(rows["Mo"] / 0.3, 1),
    }


def bainite(rows: Rows) -> Array:
    """The share of bainite at the end of the hold."""
    return _bainite(rows, martensite_before_hold(rows), carbide_free.spared(rows["carbides"]))


def _bainite(rows: Rows, martensite: Array, spared: Array) -> Array:
    """The share at which the reaction levels off, times its progress.

    Well below Bs, that share is all that X-rays do not find as austenite; carbides let it use up
    that too. Towards Bs it dwindles by the lever rule.
    """
    austenite = regression_mean(austenite_terms, load("RA"), rows) ** 2 / 100
    most = np.maximum(1 - martensite - austenite * (0.03 + 0.97 * spared), 0)
    below_bs = undercooling(rows)
    near_bs = lever_rule(rows, below_bs) / lever_rule(rows, np.maximum(below_bs, _WELL_BELOW))
    return most * near_bs * kinetics.progress(rows)


def after_cooling(rows: Rows, ms_ra: Array) -> Array:
    """Bainite, martensite and retained austenite, given the Ms of what the hold leaves."""
    early, spared = martensite_before_hold(rows), carbide_free.spared(rows["carbides"])
    formed = _bainite(rows, early, spared)
    # Martensite comes more slowly in austenite that carbide-free bainite has enriched and divided.
    retained = (1 - early - formed) * (1 - martensite_share(rows, ms_ra)) ** (1 - formed * spared)
    return np.array([formed, 1 - formed - retained, retained])


OTHER_STRUCTURE_NEEDS = soak.NEEDS | needs("critical_rate", "bainite_free_rate")
OTHER_STRUCTURE_INPUTS = (*INPUTS, "T_soak", "quench_rate")

_TOO_SLOW = 2.0
"""A quench this many times slower than a critical rate forms 5 to 10 % on the way."""
_PEARLITE_NOSE, _PEARLITE_DECADE = 650.0, 90.0
"""°C at which pearlite forms fastest, and K from there at which it takes ten times as long."""
_PEARLITE_KELVIN = 180.0
"""At its nose, a tenth of pearlite forms in the time that the critical rate takes for so many K."""


def other_structure(rows: Rows) -> Array:
    """Where the steps above are not the whole story, so that no property can be predicted.

    That is so if the soak leaves more than austenite, if the quench is far too slow, or if the
    hold is hot and long enough for pearlite.
    """
    needed = np.maximum(rows["critical_rate"], rows["bainite_free_rate"])
    delay = np.square((rows["T_iso"] - _PEARLITE_NOSE) / _PEARLITE_DECADE)
    pearlite = np.log10(rows["hold_s"] * rows["critical_rate"] / _PEARLITE_KELVIN) > delay
    return soak.missed(rows) | (needed > _TOO_SLOW * rows["quench_rate"]) | pearlite
