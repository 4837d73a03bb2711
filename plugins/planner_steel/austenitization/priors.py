"""How far to trust the computed austenite window, and how a lab's results may depart from it.

The network's error is measured on held-out alloys. The database's own error is a judgement, since
no measured windows of such steels are public; the lab's results correct both.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from math import hypot
from pathlib import Path

import numpy as np

from planner import ELEMENTS, Array, Prior, Rows
from planner_steel.austenitization.network import WindowNetwork
from planner_steel.austenitization.soak import in_solution, lag
from planner_steel.fitted import Figures

SURROGATE = Path(__file__).with_name("austenite_window.json")

Ranges = Mapping[str, Sequence[float]]

# fmt: off
MATCALC_ASSESSED = {
    "Al": 3, "B": 0.5, "C": 0.5, "Co": 3, "Cr": 25, "Cu": 1, "Hf": 0.5, "La": 0.5, "Mn": 25,
    "Mo": 5, "N": 1, "Nb": 1, "Ni": 26, "O": 0.5, "P": 0.005, "Pd": 4, "S": 0.5, "Si": 3.5,
    "Ti": 0.5, "V": 0.5, "W": 3, "Y": 0.5,
}
"""The wt.% up to which the MatCalc steel database 2.059 was assessed, as its header states."""
# fmt: on

_DATABASE_ERROR = 12.0
"""K, where the database is assessed."""
_UNASSESSED_ERROR = 30.0
"""K more, at twice an element's assessed limit."""

_MICROALLOYING = ("Nb", "Ti", "N", "B", "Zr", "Ta", "Hf")
_EFFECTS = {"C": 600.0, "V": 400.0} | dict.fromkeys(_MICROALLOYING, 4000.0)
_USUAL_EFFECT = 70.0
"""What a wt.% that the network has not seen may do to an edge, in K."""
_CARBONITRIDE_EFFECT, _HALF_EFFECT = 400.0, 0.02
"""Microalloying moves a solvus by up to so many K, and by half of that at so many wt.% already."""
_LOW_CARBON_EFFECT, _TRACE = 250.0, 0.002
"""K for each factor of e by which carbon lies below the range, down to a trace."""
_COMMON_ADDITIONS = ("Ni", "Cu", "Co", "W", "Nb", "Ti", "N", "B")


@cache
def shipped_priors() -> tuple[Prior, Prior]:
    return window_priors(json.loads(SURROGATE.read_bytes()))


def window_priors(figures: Figures) -> tuple[Prior, Prior]:
    """The priors of ``T_austenite`` and of ``austenite_window``, from a surrogate's JSON file."""
    network, ranges = WindowNetwork(figures), figures["ranges"]
    assessed, highest_sum = dict(figures["assessed"]), float(figures["highest_sum"])
    lower, upper = (figures["held_out"][f"{edge}_error"] for edge in ("lower", "upper"))
    # The network's own elements get the change that could move an edge by 200 K. The others get
    # short ones, or else melts without nickel would vouch for melts with it.
    lengthscales = {name: 0.004 if name in _MICROALLOYING else 0.4 for name in _COMMON_ADDITIONS}
    lengthscales |= {name: 200 / _EFFECTS.get(name, _USUAL_EFFECT) for name in ranges}

    def prior(weights: Sequence[int], *errors: float) -> Prior:
        """Of a weighted sum of the two edges, given the held-out error of each that enters."""
        residual = hypot(*(hypot(_DATABASE_ERROR, error) for error in errors))

        def mean(rows: Rows) -> Array:
            return weights @ network.edges(rows) + weights[0] * lag(rows)

        def stretch(rows: Rows) -> Array:
            variance = _unassessed(rows, ranges, assessed) + _unseen(rows, ranges, highest_sum)
            return np.sqrt(1 + len(errors) * variance / residual**2)

        return Prior(mean, None, residual, lengthscales, stretch, lab=5.0, noise=5.0)

    return prior([1, 0], lower), prior([-1, 1], lower, upper)


def _unassessed(rows: Rows, ranges: Ranges, assessed: Mapping[str, float]) -> Array:
    """The variance that an edge gains where the database itself extrapolates."""
    variance = np.zeros(rows.count)
    for name, (_, high) in ranges.items():
        if high > assessed.get(name, np.inf):
            variance += (_UNASSESSED_ERROR * (rows[name] / assessed[name] - 1).clip(0)) ** 2
    return variance


def _unseen(rows: Rows, ranges: Ranges, highest_sum: float) -> Array:
    """The variance that an edge gains beyond the alloys that the network was trained on."""
    rows = in_solution(rows).having({name: rows[name] for name in ranges})
    total = sum(rows[name] for name in ranges)
    variance = (_USUAL_EFFECT * np.maximum(total - highest_sum, 0)) ** 2
    for name in sorted((rows.keys() & ELEMENTS | ranges.keys()) - {"Fe"}):
        low, high = ranges.get(name, (0, 0))
        if low <= rows[name].min(initial=low) and rows[name].max(initial=high) <= high:
            continue
        beyond = np.abs(rows[name] - rows[name].clip(low, high))
        if name in _MICROALLOYING:
            variance += (_CARBONITRIDE_EFFECT * beyond / (beyond + _HALF_EFFECT)) ** 2
        else:
            variance += (_EFFECTS.get(name, _USUAL_EFFECT) * beyond) ** 2
    # Little carbon closes the austenite field in silicon steels, but not in lean ones, and a
    # network that saw neither cannot tell which.
    shortfall = np.log((ranges.get("C", (0, 0))[0] + _TRACE) / (rows["C"] + _TRACE)).clip(0)
    return variance + (_LOW_CARBON_EFFECT * shortfall) ** 2
