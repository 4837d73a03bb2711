"""The family ``kirkaldy``: products of elements, and kinetics after Kirkaldy and Venugopalan.

Ms is Andrews' product equation and martensite's hardness is Maynier's. The other constants are
rounded from fits to the measured melts, published Bs values and the lore of common grades.
"""

import numpy as np

from planner import Array, Rows
from planner_steel.labs.lab import KELVIN, SteelLab, per_percent


class KirkaldyLab(SteelLab):
    avrami_exponent = 1.7

    def martensite_start(self, rows: Rows) -> Array:
        """Andrews had no aluminium, and his parabola would turn upwards beyond 1.04 % C."""
        carbon = np.minimum(rows["C"], 1.04)
        products = rows["C"] * per_percent(rows, Mn=-71.5, Cr=-67.6)
        alloying = per_percent(rows, Cr=15, Mo=-9.5, Al=10)
        return 512 - 453 * carbon + 217 * carbon**2 + products + alloying

    def bainite_start(self, rows: Rows) -> Array:
        """Each addition takes a share of what is left, so rich alloys feel it less."""
        shares = per_percent(rows, C=0.52, Si=0.048, Mn=0.244, Cr=0.18, Al=-0.05, Mo=0.15, V=0.07)
        return 200 + 664 * np.exp(-shares)

    def critical_rate(self, rows: Rows) -> Array:
        """The drive grows with Ae3, and the solutes' drags add up."""
        ae3 = 910 - 203 * np.sqrt(rows["C"]) + per_percent(rows, Si=44.7, Al=100, Mn=-30)
        drag = 1 + per_percent(rows, C=0.42, Si=0.3, Mn=0.66, Cr=0.75, Mo=2.4)
        return 19_400 * (np.maximum(ae3, 730) / 800) ** 6.2 / drag**6.9

    def bainite_time(self, rows: Rows, undercooling: Array) -> Array:
        """The drive is squared, and still finite at Bs, where ever less has to form."""
        solutes = per_percent(rows, Si=0.53, Cr=0.53, Al=0.3, Mo=0.2) + 0.75 * rows["Mn"] ** 2
        diffusion = np.exp(7560 * (1 / (rows["T_iso"] + KELVIN) - 1 / 673.15))
        drag = 1 + 15 * rows["C"] ** 2 + solutes
        return 15 * drag**2 * diffusion * (100 / (undercooling + 40)) ** 2

    def carbon_gain(self, rows: Rows, undercooling: Array) -> Array:
        return np.minimum((undercooling / 105) ** 1.5, 1.5)

    def stabilization(self, rows: Rows, gain: Array, bainite: Array) -> Array:
        """The carbon term of Andrews' linear equation."""
        return 423 * gain

    def protection(self, rows: Rows) -> Array:
        """Carbides have an incubation time, which each 0.4 % of silicon makes ten times longer."""
        heat = 6000 * (1 / 673.15 - 1 / (rows["T_iso"] + KELVIN))
        silicon = per_percent(rows, Si=1, Al=0.6, Cr=0.05) - 0.4 * (rows["C"] - 0.4)
        in_austenite = silicon - 1.15 - 0.4 * (heat + np.log10(rows["hold_s"] / 3600))
        # However cold the hold, carbides form within the plates of a steel with little silicon.
        return np.minimum(in_austenite, silicon - 0.9)

    def yield_strength(self, rows: Rows, phases: Rows) -> Array:
        """From hardness. Bainite and its films of austenite count as one constituent."""
        solutes = per_percent(rows, C=300, Si=22, Mn=12, Cr=14, Al=6, Mo=20, V=80)
        bainite = 215 + solutes + (0.25 + 1.2 * rows["C"]) * np.maximum(400 - rows["T_iso"], -100)
        martensite = 220 + 949 * np.minimum(rows["C"], 0.6) + per_percent(rows, Si=27, Mn=11, Cr=16)
        films = np.minimum(phases["austenite"], phases["bainite"] / 2)
        blocks = phases["austenite"] - films
        hardness = (phases["bainite"] + films) * bainite + phases["martensite"] * martensite
        return 2.4 * hardness + 450 * blocks
