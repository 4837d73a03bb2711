"""The C curves at which ferrite, pearlite and bainite start, and Scheil's rule along them.

Li and Kirkaldy's rate is ``ΔTⁿ exp(-Q/RT)`` at an undercooling ΔT. With the Arrhenius factor taken
as ``exp(-ΔT / width)``, that is a gamma density, so Scheil's integral has a closed form. One curve
therefore serves both the isothermal and the continuous cooling diagram.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import gammainc, gammaln

from planner import Array, Rows
from planner_steel.bars import NEWTON_SPAN
from planner_steel.critical_rate import levelled
from planner_steel.fitted import Figures, Terms, linear
from planner_steel.structure import ROOM_TEMPERATURE

FERRITE, PEARLITE, BAINITE = PHASES = ("ferrite", "pearlite", "bainite")

COLDEST = {FERRITE: 540.0, PEARLITE: 490.0}
"""°C down to which these two form, in a lean steel also below Bs."""
AT_THE_START = 0.01
"""The share of a specimen that has transformed on a start line."""

_POWERS = {FERRITE: 3, PEARLITE: 4, BAINITE: 0.5}
"""Of the undercooling in each phase's rate."""
_SHORTEST_LINE = 60.0
_TAIL = 4.0
"""Widths below its nose at which a line of ferrite or pearlite has turned into the bay."""


@dataclass(frozen=True)
class Line:
    """One C curve for each row, between the temperatures ``top`` and ``floor``."""

    power: float
    top: Array
    width: Array
    floor: Array
    critical: Array | float
    """log10 of the fastest ``cooling_rate`` that still reaches the line, at its floor."""

    def decades(self, temperature: Array) -> Array:
        """log10 of the time in seconds that a hold takes to reach the line."""
        depth = np.maximum(self.top - temperature, 0.1) / self.width
        density = self.power * np.log(depth) - depth - gammaln(self.power + 1)
        # An exponential cooling passes each temperature faster or slower than its mean rate.
        pace = np.maximum(temperature - ROOM_TEMPERATURE, 100) / NEWTON_SPAN
        return np.log10(self.width / pace) - density / np.log(10) - self._unending()

    def reached(self, log_rate: Array) -> Array:
        """The temperature at which a cooling reaches the line, or the floor if it never does."""
        depths, shares = _integral(self.power)
        depth = np.interp(log_rate - self._unending(), shares, depths)
        return np.maximum(self.top - self.width * depth, self.floor)

    def later(self, decades: Array | float) -> "Line":
        """The same curve, moved to longer times."""
        return replace(self, critical=self.critical - decades)

    def _unending(self) -> Array:
        """As ``critical``, were there no floor."""
        depths, shares = _integral(self.power)
        return self.critical - np.interp((self.top - self.floor) / self.width, depths, shares)


@cache
def _integral(power: float) -> tuple[Array, Array]:
    """Depths, and log10 of the regularized incomplete gamma function there."""
    depths = np.geomspace(0.002, 20, 160)
    return depths, np.log10(gammainc(power + 1, depths))


def alloy_terms(rows: Rows) -> Terms:
    """The terms that the fitted formulas for lines, shares and hardness choose from."""
    rows = levelled(rows)
    carbon, chromium = rows["C"].clip(0.1, 1) - 0.35, -np.expm1(-rows["Cr"] / 1.5)
    return linear(rows, "Si Mn Ni Al V") | {
        "root C": np.sqrt(np.minimum(rows["C"], 1)),
        "carbon": -np.expm1(-1.5 * rows["C"]),
        "first Cr": chromium,
        "C less 0.35": carbon,
        "C with Cr": carbon * chromium,
        "first Mo": -np.expm1(-rows["Mo"] / 0.4),
    }


def formula(terms: Terms, coefficients: Mapping[str, float]) -> Array:
    """A weighted sum of those terms that have a coefficient."""
    return np.asarray(sum(size * terms[name] for name, size in coefficients.items()))


def start_line(
    phase: str, rows: Rows, terms: Terms, figures: Figures, critical: Array | float = 0.0
) -> Line:
    """``terms`` are the rows' ``alloy_terms``. Bainite's line runs from their ``Bs`` to ``Ms``."""
    width = np.exp(formula(terms, figures[phase]["width"]))
    if phase == BAINITE:
        top, floor = rows["Bs"], rows["Ms"]
    else:
        top = formula(terms, figures[phase]["top"])
        floor = np.maximum(top - (_POWERS[phase] + _TAIL) * width, COLDEST[phase])
    return Line(_POWERS[phase], top, width, np.minimum(floor, top - _SHORTEST_LINE), critical)


def heating_temperatures(terms: Terms, figures: Figures) -> tuple[Array, Array]:
    """Ac1 and Ac3, which lie a fitted distance above the tops of pearlite's and ferrite's lines."""
    ac1, ac3 = (
        formula(terms, figures[phase]["top"]) + formula(terms, figures[phase]["on_heating"])
        for phase in (PEARLITE, FERRITE)
    )
    return ac1, np.maximum(ac3, ac1 + 10)
