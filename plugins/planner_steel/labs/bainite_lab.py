"""The family ``regression``: linear equations with van Bohemen's carbon term.

The priors' Ms, Bs and t90 have these forms too, so this is the kindest family to the planner.
"""

import numpy as np

from planner import Array, Rows
from planner_steel.labs.lab import KELVIN, SteelLab, per_percent


class BainiteLab(SteelLab):
    avrami_exponent = 2.0

    def martensite_start(self, rows: Rows) -> Array:
        alloying = per_percent(rows, Si=-6, Mn=-31, Cr=-10, Al=20, Mo=-7, V=-10)
        return 550 - 530 * (1 - np.exp(-0.96 * rows["C"])) + alloying

    def bainite_start(self, rows: Rows) -> Array:
        alloying = per_percent(rows, Si=-18, Mn=-80, Cr=-62, Al=14, Mo=-65, V=-20)
        return 815 - 270 * (1 - np.exp(-1.33 * rows["C"])) + alloying

    def critical_rate(self, rows: Rows) -> Array:
        """Carbon helps only up to the eutectoid."""
        alloying = per_percent(rows, Si=0.23, Mn=0.97, Cr=0.95, Al=-0.22, Mo=1.9, V=0.2)
        return 10 ** (3.86 - 1.36 * np.minimum(rows["C"], 0.75) - alloying)

    def bainite_time(self, rows: Rows, undercooling: Array) -> Array:
        """A C-curve: slow when cold for want of diffusion, and near Bs for want of drive."""
        alloying = per_percent(rows, Si=0.3, Mn=0.85, Cr=0.7, Al=0.45, Mo=0.4, V=0.2)
        diffusion = 6500 * (1 / (rows["T_iso"] + KELVIN) - 1 / 673.15)
        return np.exp(-2.05 + 7.7 * np.sqrt(rows["C"]) + alloying + diffusion) * 100 / undercooling

    def carbon_gain(self, rows: Rows, undercooling: Array) -> Array:
        return 1.9 * np.tanh((0.0025 * undercooling + 0.00012 * undercooling**2) / 1.85)

    def stabilization(self, rows: Rows, gain: Array, bainite: Array) -> Array:
        return 300 * gain

    def protection(self, rows: Rows) -> Array:
        heat = 0.005 * np.maximum(rows["T_iso"] - 350, 0)
        needed = 0.85 + 0.3 * rows["C"] + heat + 0.15 * np.log10(rows["hold_s"] / 3600)
        return per_percent(rows, Si=1, Al=0.8) - needed

    def yield_strength(self, rows: Rows, phases: Rows) -> Array:
        """A rule of mixtures, in which bainite plates grow thinner at colder holds."""
        solutes = per_percent(rows, Si=60, Mn=30, Cr=30, Al=15, Mo=50, V=200)
        plates = 120 + (480 + 750 * rows["C"]) * np.exp((350 - rows["T_iso"]) / 230)
        martensite = 600 + 1100 * np.sqrt(rows["C"])
        strengths = {"bainite": plates, "martensite": martensite, "austenite": 300}
        return solutes + sum(phases[name] * each for name, each in strengths.items())
