"""The family ``t0``: solute friction, a T0 line with the lever rule, and multiplying factors.

It is held out: nothing in the planner is tuned on it, so that its figures are an honest test.
The constants are rounded from fits to the measured melts, published Ms and Bs values and the lore
of common grades.
"""

import numpy as np

from planner import Array, Rows
from planner_steel.labs.lab import KELVIN, SteelLab, per_percent

_T0_SLOPE = 157.0
"""K for each wt.% of carbon."""


class T0Lab(SteelLab):
    avrami_exponent = 2.3

    def martensite_start(self, rows: Rows) -> Array:
        """A chemical shift, less the solutes' friction on the interface, added in quadrature."""
        shift = per_percent(rows, C=-106, Mn=-23, Cr=-6, Al=12)
        friction = np.sqrt(per_percent(rows, Si=100, Mn=560, Cr=320, Mo=160))
        return 622 + shift - 300 * np.sqrt(rows["C"]) - friction

    def bainite_start(self, rows: Rows) -> Array:
        """Where the T0 line, lowered by friction, passes the alloy's own carbon."""
        shift = per_percent(rows, C=-_T0_SLOPE, Mn=-62, Cr=-23, Al=22)
        friction = np.sqrt(per_percent(rows, Si=5000, Mn=4200, Cr=10_800, Mo=15_800, V=4100))
        return 827 + shift - friction

    def critical_rate(self, rows: Rows) -> Array:
        """From an ideal diameter, which each element multiplies as in Grossmann's method."""
        factors = _product(rows, Si=0.6, Cr=2.4, Mo=5.5) / _product(rows, Al=0.25)
        manganese = 1 + 1.4 * rows["Mn"] + 1.6 * rows["Mn"] ** 2
        return 1050 / (np.sqrt(np.maximum(rows["C"], 0.01)) * factors * manganese) ** 1.8

    def bainite_time(self, rows: Rows, undercooling: Array) -> Array:
        """A nose 93 K below Bs, with a parabola above it and a hyperbola below, in decades."""
        factors = _product(rows, Si=0.96, Al=0.27, Mo=0.1) * _product(rows, Cr=0.96) ** 2
        nose = 190 * np.maximum(rows["C"], 0.05) ** 3 * factors * (1 + 1.8 * rows["Mn"] ** 3)
        above = 93 - undercooling
        return nose * 10 ** np.where(above > 0, (above / 113) ** 2, np.hypot(1, above / 145) - 1)

    def carbon_gain(self, rows: Rows, undercooling: Array) -> Array:
        return 1.6 * np.tanh(undercooling / _T0_SLOPE / 1.6)

    def stabilization(self, rows: Rows, gain: Array, bainite: Array) -> Array:
        """The austenite's own Ms, and lower still the more finely bainite has divided it."""
        enriched = self.martensite_start(rows.having({"C": rows["C"] + gain}))
        return self.martensite_start(rows) - enriched + 260 * bainite**2

    def protection(self, rows: Rows) -> Array:
        """The need follows a tempering parameter, and manganese favours cementite."""
        tempering = (rows["T_iso"] + KELVIN) * (14 + np.log10(rows["hold_s"])) / 1000
        needed = 0.85 + 0.1 * rows["Mn"] + 0.35 * np.logaddexp(0, tempering - 11.9)
        return rows["Si"] + 1.2 * np.tanh(rows["Al"] / 1.2) - needed

    def yield_strength(self, rows: Rows, phases: Rows) -> Array:
        """Strength goes as the inverse of the plates' thickness; blocks of austenite are soft."""
        micrometres = 0.235 * np.exp((rows["T_iso"] - 400) / 160) / (1 + 0.75 * rows["C"])
        solutes = per_percent(rows, C=250, Si=55, Mn=25, Cr=20, Al=20, Mo=30, V=150)
        sheaves = 330 + solutes + 57.5 / micrometres
        sheaves *= 1 - 0.8 * (phases["austenite"] - 0.3).clip(0)
        martensite = 400 + 1700 * np.sqrt(np.minimum(rows["C"], 0.7))
        return sheaves + phases["martensite"] * (martensite - sheaves)


def _product(rows: Rows, **factors: float) -> Array:
    return np.prod(1 + rows.matrix(factors) * list(factors.values()), axis=1)
