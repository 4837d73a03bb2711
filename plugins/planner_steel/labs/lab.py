"""What all simulated steel labs share: one specimen's way from the soak to the tensile test.

A family supplies the equations. The seed then bends each of them in its own way, so that no
planner can know a lab without measuring.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from planner import Array, Rows, Value
from planner_steel.labs import bench
from planner_steel.labs.bench import chance_for
from planner_steel.labs.departures import ELEMENTS, SCATTER, Departure

USUAL = {"quench_rate": 50.0, "longest_hold": 10_800.0, "detection_limit": 50.0}
"""K/s, s and °C, for rows that state none."""
KELVIN = 273.15

_ROOM_TEMPERATURE = 25.0
_EARLY_BAINITE = 0.02
"""The share of the reaction that may happen on the way down, before the hold is spoiled."""
_SOME_FERRITE = 0.03
_QUENCH_STEPS = 6
_SHORTEST_HOLD = 300.0
_NICKEL = 0.45
"""The wt.% of manganese that one of nickel stands for."""


def per_percent(rows: Rows, **effects: float) -> Array:
    """A sum over the elements, each with its effect per wt.%."""
    return rows.matrix(effects) @ np.array(list(effects.values()))


class SteelLab(ABC):
    """One simulated lab. ``offsets`` replaces the drawn offset of an equation: ``{"Ms": 40}``."""

    avrami_exponent: float

    @abstractmethod
    def martensite_start(self, rows: Rows) -> Array:
        """°C."""

    @abstractmethod
    def bainite_start(self, rows: Rows) -> Array:
        """°C."""

    @abstractmethod
    def critical_rate(self, rows: Rows) -> Array:
        """The slowest quench that forms neither ferrite nor pearlite, in K/s."""

    @abstractmethod
    def bainite_time(self, rows: Rows, undercooling: Array) -> Array:
        """Seconds to 90 % of the reaction at ``T_iso``, which lies so many K below Bs."""

    @abstractmethod
    def carbon_gain(self, rows: Rows, undercooling: Array) -> Array:
        """Wt.% that the austenite has gained when the reaction stops: none at Bs."""

    @abstractmethod
    def stabilization(self, rows: Rows, gain: Array, bainite: Array) -> Array:
        """By how many K the hold has lowered the Ms of the austenite that is left."""

    @abstractmethod
    def protection(self, rows: Rows) -> Array:
        """Wt.% of silicon to spare at the end of the hold. Below 0, carbides can be seen."""

    @abstractmethod
    def yield_strength(self, rows: Rows, phases: Rows) -> Array:
        """MPa, given the fractions of ``bainite``, ``martensite`` and ``austenite`` in the cold."""

    def __init__(self, seed: int, offsets: Mapping[str, float] | None = None) -> None:
        self.seed = seed
        random = np.random.default_rng(seed)
        self._departures = {name: Departure(random, size) for name, size in SCATTER.items()}
        # Coarse grains slow bainite down in most steels, and hasten it in some.
        self._grain_exponent = chance_for(seed, "grains").normal(0.5, 0.4)
        for name, offset in (offsets or {}).items():
            self._departures[name].offset = offset
        self._done: Counter[tuple[object, ...]] = Counter()

    def cast(self, aim: Mapping[str, float]) -> Mapping[str, float] | None:
        """The melt's analysis, or None if the casting is lost."""
        random = self._luck("casting", *(aim[name] for name in sorted(aim)))
        if random.random() < bench.chance_of_loss(aim):
            return None
        return {name: bench.analysed(self.seed, name, aim[name], random) for name in sorted(aim)}

    def truth(self, rows: Rows) -> Mapping[str, Array]:
        """Values for an average melt without noise. ``t90`` is infinite where no bainite forms."""
        return self._austemper(rows.filled(USUAL), dict.fromkeys(SCATTER, 0.0))

    def measure(self, specimens: Rows) -> list[dict[str, Value]]:
        """Tests the specimens of one melt. A melt is known by its composition."""
        specimens = specimens.filled(USUAL)
        composition = specimens.matrix([*ELEMENTS, "Ni", "B"])[0]
        random = chance_for(self.seed, "melt", composition)
        melt_effects = {name: random.normal(0, size.melt) for name, size in SCATTER.items()}
        values = specimens | self._austemper(specimens, melt_effects)
        each = [{n: float(v[row]) for n, v in values.items()} for row in range(specimens.count)]

        shared = {} if values["pearlite_seen"].all() else bench.of_melt(each[0], random)
        too_slow = (values["pearlite_seen"] > 0) & (values["ferrite"] < _SOME_FERRITE)
        if too_slow.any():
            shared["critical_rate"] = Value(float(specimens["quench_rate"][too_slow].max()), ">")
        chances = (self._luck("hold", *composition, hold) for hold in specimens["T_iso"])
        return [shared | found for found in map(bench.of_specimen, each, chances)]

    def _luck(self, event: str, *numbers: float) -> np.random.Generator:
        """New draws each time that work is repeated, but the same whichever planner asks for it."""
        self._done[event, *numbers] += 1
        return chance_for(self.seed, event * self._done[event, *numbers], numbers)

    def _austemper(self, rows: Rows, melt_effects: Mapping[str, float]) -> dict[str, Array]:
        rows = rows.having({"Mn": rows["Mn"] + _NICKEL * rows["Ni"]})
        off = {name: way.at(rows) + melt_effects[name] for name, way in self._departures.items()}
        ms = self.martensite_start(rows) + off["Ms"]
        bs = self.bainite_start(rows) + off["Bs"]
        critical_rate = self.critical_rate(rows) * 10 ** off["critical_rate"]
        # Some 15 ppm of boron keep ferrite off the grain boundaries, but not pearlite.
        critical_rate /= 1 + 10 * np.tanh(rows["B"] / 0.001) * np.maximum(0.8 - rows["C"], 0)
        ferrite, coarseness = _soak(rows)
        shortfall = critical_rate / 10**coarseness / rows["quench_rate"]
        pearlite = 1 - (1 - ferrite) * np.exp(-0.01 * shortfall**2)
        pearlite_seen = (shortfall > 1) | (ferrite > _SOME_FERRITE)
        off["time"] = off["time"] + self._grain_exponent * coarseness
        off["strength"] = off["strength"] - 0.2 * coarseness
        off["ductility"] = off["ductility"] - 0.5 * coarseness
        early_bainite = self._progress(self._quench_clock(rows, bs) / 10 ** off["time"])

        undercooling = np.maximum(bs - rows["T_iso"], 0)
        # A hold below Ms starts with martensite, whose plates nucleate bainite.
        early_martensite = _martensite_fraction(ms, rows["T_iso"])
        t90 = self._time(rows, undercooling) * 10 ** (off["time"] - 0.7 * early_martensite)
        plateau = t90 * 2 ** (1 / self.avrami_exponent)  # 99 % of the reaction is over.
        # Where no time is planned, the operator watches the curve and stops once it is level.
        watched = np.minimum(np.maximum(1.5 * plateau, _SHORTEST_HOLD), rows["longest_hold"])
        hold = np.where(rows.gaps("hold_s"), watched, rows.get("hold_s", np.nan))
        rows = rows.having({"hold_s": hold})
        progress = self._progress(hold / t90)

        # A lever rule shares out the carbon that carbides have not taken, so they let more form.
        protection = self.protection(rows) + off["protection"]
        in_carbides = expit(-(protection + 0.2) / 0.07)
        free = np.maximum(rows["C"], 0.01) * (1 - in_carbides)
        full_gain = self.carbon_gain(rows, undercooling) * np.exp(off["enrichment"])
        reacted = progress * full_gain / (full_gain + free)
        gain = (1 - in_carbides / 2) * free * reacted / (1 - reacted)
        ms_ra = ms - self.stabilization(rows, gain, reacted)

        bainite = (1 - early_martensite) * reacted
        untransformed = 1 - early_martensite - bainite
        fresh = untransformed * _martensite_fraction(ms_ra, _ROOM_TEMPERATURE)
        martensite, austenite = early_martensite + fresh, untransformed - fresh
        phases = Rows(bainite=bainite, martensite=martensite, austenite=austenite)
        strength = self.yield_strength(rows, phases) * np.exp(off["strength"])
        strength += pearlite * (350 + 450 * rows["C"] - strength)
        austenite, fresh = (1 - pearlite) * austenite, (1 - pearlite) * fresh
        # Austenite that transforms under strain hardens and stretches; fresh martensite embrittles.
        transforming = np.minimum(austenite, 0.4)
        tensile = strength + 250 + 500 * transforming + 600 * fresh * np.sqrt(rows["C"])
        elongation = (4 + 24 * transforming) * np.sqrt(1100 / strength) * np.exp(-2.5 * fresh)
        toughness = 42 * np.exp((700 - strength) / 900 - 3 * fresh - in_carbides + rows["Ni"] / 12)
        # From the lattice parameters. Austenite expands faster, so the gap closes with heat.
        expansion = (0.94 - 0.00082 * (rows["T_iso"] - 25)) * np.exp(off["expansion"])
        return {
            "Ms": ms,
            "Bs": bs,
            "critical_rate": critical_rate,
            "t90": t90,
            "Ms_RA": ms_ra,
            "dilatation": (1 - pearlite) * bainite * expansion,
            "Ys": strength,
            "UTS": tensile,
            "UEL": elongation * np.exp(off["ductility"]),
            "RA": 100 * austenite,
            "f_bainite": 100 * (1 - pearlite) * bainite,
            "f_martensite": 100 * (1 - pearlite) * martensite,
            "HV": tensile / 3.25 * np.exp(off["hardness"]),
            "KV": toughness * np.exp(off["ductility"]),
            "pearlite_seen": pearlite_seen.astype(float),
            "carbides_seen": (protection < 0).astype(float),
            "quenchable": ~pearlite_seen & (early_bainite < _EARLY_BAINITE),
            "carbide_free": protection >= 0,
            "ferrite": ferrite,
            "bainite": bainite,
            "untransformed": untransformed,
            "hold_s": hold,
        }

    def _time(self, rows: Rows, undercooling: Array) -> Array:
        time = self.bainite_time(rows, np.maximum(undercooling, 1e-6))
        return np.where(undercooling > 0, time, np.inf)

    def _progress(self, clock: Array) -> Array:
        """The share of the reaction that is over, after so many times its t90."""
        return 1 - 0.1 ** (clock**self.avrami_exponent)

    def _quench_clock(self, rows: Rows, bs: Array) -> Array:
        """Scheil's sum of time over t90, from Bs down to the hold."""
        step = np.maximum(bs - rows["T_iso"], 0) / _QUENCH_STEPS
        below = ((number + 0.5) * step for number in range(_QUENCH_STEPS))
        speeds = [1 / self._time(rows.having({"T_iso": bs - under}), under) for under in below]
        return np.sum(speeds, axis=0) * step / rows["quench_rate"]


def _soak(rows: Rows) -> tuple[Array, Array]:
    """The share of ferrite that the soak leaves, and the decades by which it coarsens the grains.

    Ac3 is in Andrews' form. Grains grow once the carbides and nitrides that pin them are gone.
    A row that states no soak gets a good one.
    """
    soak = rows.get("T_soak", np.full(rows.count, np.nan))
    ac3 = 890 - 203 * np.sqrt(rows["C"]) + per_percent(rows, Si=45, Mn=-30, Cr=-11, Mo=31, Al=50)
    unpinned = 980 + per_percent(rows, C=-160, Si=40, Mn=-15, Al=45, Mo=55, V=170)
    ferrite, coarseness = ((ac3 - soak) / 120).clip(0, 1), ((soak - unpinned) / 300).clip(0)
    return np.nan_to_num(ferrite), np.nan_to_num(coarseness)


def _martensite_fraction(ms: Array, temperature: Array | float) -> Array:
    """The Koistinen-Marburger form."""
    return 1 - np.exp(-0.011 * np.maximum(ms - temperature, 0))
