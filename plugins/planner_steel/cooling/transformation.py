"""What austenite turns into on cooling, given the two rates that avoid ferrite and bainite.

Those rates are quantities of their own, which the lab's runs correct. Everything here hangs on
them, so no start, share or hardness can contradict them.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from planner import Array, Rows
from planner_steel.cooling.curves import (
    BAINITE,
    FERRITE,
    PEARLITE,
    PHASES,
    Line,
    Phase,
    shape,
    shape_terms,
)
from planner_steel.critical_rate import levelled
from planner_steel.fitted import Figures, Terms, linear, microalloys, weighted_sum

NEEDS = ("Bs", "Ms", "no_ferrite_rate", "no_bainite_rate")
NEVER = -100.0
"""°C: a formula's answer for what does not happen."""

_AT_THE_START = 0.01
_VISIBLE = 0.02
"""The share of a specimen that must transform to expand it by 1e-4, the usual offset."""
_EUTECTOID = 0.7
"""wt.% C, past which each 0.05 more costs ferrite a decade."""
_ROOM = 20.0
_AUSTENITE_HV = 250.0


@dataclass(frozen=True)
class Transformation:
    """The rows need ``cooling_rate`` and ``NEEDS``. Shares are of the whole specimen."""

    rows: Rows
    figures: Figures
    _lines: dict[Phase, Line] = field(default_factory=dict, init=False)

    @cached_property
    def log_rate(self) -> Array:
        return np.log10(self.rows["cooling_rate"])

    @cached_property
    def terms(self) -> Terms:
        return shape_terms(self.rows)

    @cached_property
    def critical(self) -> dict[Phase, Array]:
        """log10 of the fastest cooling that starts each phase."""
        lead = weighted_sum(self.terms, self.figures["ferrite"]["lead"])
        lead -= 20 * np.maximum(self.rows["C"] - _EUTECTOID, 0)
        either = np.log10(self.rows["no_ferrite_rate"])
        return {
            FERRITE: either + np.minimum(lead, 0),
            PEARLITE: either - np.maximum(lead, 0),
            BAINITE: np.log10(self.rows["no_bainite_rate"]),
        }

    def line(self, phase: Phase) -> Line:
        if phase not in self._lines:
            found = shape(phase, self.rows, self.figures[phase.name], self.terms)
            self._lines[phase] = found.reached_up_to(self.critical[phase])
        return self._lines[phase]

    def _exponent(self, phase: Phase) -> Array:
        return np.exp(weighted_sum(self.terms, self.figures[phase.name]["avrami"])).clip(1, 4)

    def progress(self, phase: Phase) -> Array:
        """How far a reaction gets, from 0 to 1: Avrami's law, with the rate in place of time."""
        decades = self._exponent(phase) * (self.critical[phase] - self.log_rate)
        return -np.expm1(-_AT_THE_START * 10 ** np.minimum(decades, 4))

    @cached_property
    def _most_ferrite(self) -> Array:
        """By the lever rule."""
        eutectoid = np.exp(weighted_sum(self.terms, self.figures["ferrite"]["eutectoid"]))
        return np.clip(1 - self.rows["C"] / eutectoid, 1e-3, 0.95)

    @cached_property
    def ferrite(self) -> Array:
        return self._most_ferrite * self.progress(FERRITE)

    @cached_property
    def seen(self) -> dict[Phase, Array]:
        """As ``critical``, for a dilatometer. Where little ferrite can form, it shows later."""
        needed = dict.fromkeys(PHASES, _VISIBLE) | {FERRITE: _VISIBLE / self._most_ferrite}
        return {
            phase: self.critical[phase] - np.log10(share / _AT_THE_START) / self._exponent(phase)
            for phase, share in needed.items()
        }

    @cached_property
    def pearlite(self) -> Array:
        return (1 - self.ferrite) * self.progress(PEARLITE)

    @cached_property
    def bainite(self) -> Array:
        """The reaction stops short, the more so the less room there is above Ms."""
        room = np.maximum(self.rows["Bs"] - self.rows["Ms"] + 50, 10)
        most = -np.expm1(-room / self.figures["bainite"]["room"])
        return (1 - self.ferrite - self.pearlite) * most * self.progress(BAINITE)

    @property
    def left(self) -> Array:
        """Martensite and retained austenite."""
        return 1 - self.ferrite - self.pearlite - self.bainite

    def start(self, phase: Phase) -> Array:
        """°C, or the floor of its line if that is not reached."""
        line = self.line(phase)
        reached = line.reached(self.log_rate)
        if phase is FERRITE:
            both = np.minimum(self.critical[FERRITE], self.critical[PEARLITE]) > self.log_rate
            return np.where(both, np.maximum(reached, self.start(PEARLITE) + 5), reached)
        if phase is BAINITE:
            # Ferrite's carbon holds it back.
            lowered = reached - self.figures["bainite"]["per_ferrite"] * self.ferrite
            return np.maximum(lowered, np.minimum(reached, line.floor + 10))
        return reached

    def first_start(self, log_rate: Array) -> Array:
        """°C, at any rate."""
        first = self.rows["Ms"]
        for phase in PHASES:
            forms = self.seen[phase] > log_rate
            first = np.maximum(first, np.where(forms, self.line(phase).reached(log_rate), NEVER))
        return first

    def martensite_start(self) -> Array:
        """Ferrite and bainite leave their carbon to the austenite, which lowers its Ms."""
        figures, rows = self.figures["martensite"], self.rows
        bainite = self.progress(BAINITE)
        formed = self.ferrite + (1 - self.ferrite) * figures["enrichment"] * bainite
        carbon = rows["C"] * formed / np.maximum(1 - formed, 1e-3)
        lowered = np.maximum(rows["Ms"] - figures["per_carbon"] * carbon, NEVER)
        austenite = (1 - self.progress(PEARLITE)) * (1 - bainite)
        return lowered + (1 - austenite) ** figures["last_trace"] * (NEVER - lowered)

    def hardness(self) -> Array:
        """HV by the rule of mixtures, each constituent's in the manner of Maynier's formulas."""
        terms = hardness_terms(self.rows)
        ferrite, pearlite, bainite, martensite = (
            weighted_sum(terms, self.figures[name]["hardness"])
            for name in ("ferrite", "pearlite", "bainite", "martensite")
        )
        undercooling = np.maximum(self.rows["Ms"] - _ROOM, 0)
        retained = np.exp(-martensite_per_kelvin(self.rows) * undercooling)
        quenched = martensite + retained * (_AUSTENITE_HV - martensite)
        soft = self.ferrite * np.maximum(ferrite, 70) + self.pearlite * np.maximum(pearlite, 120)
        return soft + self.bainite * np.maximum(bainite, 120) + self.left * quenched


def hardness_terms(rows: Rows) -> Terms:
    rows, log_rate = levelled(rows), np.log10(rows["cooling_rate"]).clip(-2, 2.7)
    return linear(rows, "Si Mn Ni V Al") | {
        **microalloys(rows),
        "carbon": -np.expm1(-1.5 * rows["C"]),
        "first Cr": -np.expm1(-rows["Cr"] / 1.5),
        "first Mo": -np.expm1(-rows["Mo"]),
        "log rate": log_rate,
        "log rate squared": log_rate**2 / 2,
        "C with rate": 3 * (np.minimum(rows["C"], 0.6) - 0.3) * log_rate,
        "V with rate": 5 * np.minimum(rows["V"], 0.3) * log_rate,
    }


def martensite_per_kelvin(rows: Rows) -> Array:
    """The rate parameter of Koistinen and Marburger's law, after van Bohemen (2012)."""
    alloying = rows.matrix(["Mn", "Si", "Cr", "Ni", "Mo"]) @ [0.14, 0.21, 0.11, 0.08, 0.05]
    return np.maximum(1e-3 * (27.2 - alloying + 19.8 * np.expm1(-1.56 * rows["C"])), 0.005)


def finish_terms(rows: Rows, start: Array) -> Terms:
    """Of the temperature at which a phase's field ends."""
    return linear(levelled(rows), "Si Mn Cr Ni") | {
        "root C": np.sqrt(np.minimum(rows["C"], 1)),
        "start": start,
        "Ms": rows["Ms"],
        "log rate": np.log10(rows["cooling_rate"]).clip(-2, 2.7),
    }
