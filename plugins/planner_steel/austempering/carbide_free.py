"""Silicon and aluminium keep carbides out of the bainite.

The latent margin is a shortage of silicon, in wt.%: what the hold calls for, less what the alloy
has. No table of such results is public, so the formula is a judgement through a few landmarks,
which docs/bainite.md lists. Every term is uncertain, and ``carbides_seen`` corrects it.
"""

import numpy as np
from scipy.special import expit

from planner import Array, Constraint, Inequality, Prior, Quantity, Rows, hookimpl
from planner_steel import sources
from planner_steel.austempering import evidence
from planner_steel.austempering.holds import USUAL_HOLD
from planner_steel.fitted import softplus

_LEAST_SILICON = 1.0
_ALUMINIUM_SHARE = 0.7
_PER_CARBON = 0.3
_WARM, _PER_KELVIN = 390.0, 0.011
"""Above this many °C, each kelvin of a one-hour hold calls for so much more silicon."""
_HOLLOMON_JAFFE = 20.0


def _heat(rows: Rows) -> Array:
    """K above ``_WARM`` of the one-hour hold that tempers as much as the row's."""
    longer = 1 + np.log10(rows["hold_s"] / USUAL_HOLD) / _HOLLOMON_JAFFE
    return softplus((rows["T_iso"] + 273.15) * longer - 273.15 - _WARM, 20.0)


def _aluminium(rows: Rows) -> Array:
    """The wt.% of aluminium that counts. From about 3 wt.%, it forms carbides of its own."""
    return 2.5 * np.tanh(rows["Al"] / 2.5)


def _protection(rows: Rows) -> Array:
    """What Si and Al together do against carbides, in wt.% of Si. Beyond 2, more does less."""
    present = rows["Si"] + _ALUMINIUM_SHARE * _aluminium(rows)
    return present - 0.6 * softplus(present - 2, 0.2)


def _scarce_manganese(rows: Rows) -> Array:
    """1 without Mn, 0 from 0.6 wt.%. Published steels that lean keep little carbon in austenite."""
    return np.maximum(1 - rows["Mn"] / 0.6, 0)


def shortage(rows: Rows) -> Array:
    needed = _LEAST_SILICON + _PER_CARBON * (rows["C"] - 0.5) + _PER_KELVIN * _heat(rows)
    return needed + 0.15 * _scarce_manganese(rows) - _protection(rows)


def _doubts(rows: Rows) -> Array:
    """One standard deviation of each term. Which way the carbide formers act is left open."""
    return np.array(
        [
            np.full(rows.count, 0.14),
            0.25 * (_protection(rows) - _LEAST_SILICON),
            0.25 * _aluminium(rows),
            0.3 * (rows["C"] - 0.5),
            0.4 * _PER_KELVIN * _heat(rows),
            0.3 * _scarce_manganese(rows),
            0.04 * (rows["Mn"] - 1),
            0.05 * (rows["Cr"] - 0.8),
            0.15 * np.maximum(rows["Mo"] + 2 * rows["V"] - 0.5, 0),
        ]
    ).T


def spared(shortage: Array) -> Array:
    """The share of the carbon that stays in the austenite, from 1 down to 0 with the shortage."""
    return expit((0.25 - shortage) / 0.12)


@hookimpl
def planner_quantities() -> list[Quantity]:
    lengthscales = {"C": 0.5, "Si": 1.5, "Mn": 2.5, "Cr": 2.5, "Mo": 2, "Al": 1.5, "T_iso": 120}
    return [
        Quantity(
            "carbides_seen",
            "",
            "Carbides in the bainite",
            plausible=(0, 1),
            prior=Prior(shortage, _doubts, residual=0.12, lengthscales=lengthscales, noise=0.08),
            per="specimen",
            inputs=("T_iso", "hold_s"),
            evidence=evidence.carbides,
            yes_no=True,
            aliases=("carbides",),
            monotone={"Si": -1, "T_iso": 1},
            sources=[sources.CARBIDE_LANDMARKS],
        )
    ]


@hookimpl
def planner_constraints() -> list[Constraint]:
    return [
        Constraint(
            "carbide_free",
            "Silicon and aluminium keep carbides out of the bainite",
            [Inequality("carbides_seen", "=", "no")],
            templates=("austempering",),
        )
    ]
