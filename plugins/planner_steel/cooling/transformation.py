"""What austenite turns into on cooling: where each phase starts and ends, its share, the hardness.

All of it hangs on the two rates that just avoid ferrite and pearlite, or bainite. Those are
quantities of their own, which the lab's runs correct, so nothing here can contradict them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import expit

from planner import Array, Rows
from planner_steel import critical_rate, structure
from planner_steel.cooling.curves import (
    AT_THE_START,
    BAINITE,
    FERRITE,
    PEARLITE,
    PHASES,
    Line,
    alloy_terms,
    formula,
    start_line,
)
from planner_steel.fitted import Figures, Terms

NEEDS = ("Bs", "Ms", "no_ferrite_rate", "no_bainite_rate")
NEVER = -100.0
"""°C: a formula's answer for what does not happen."""
FINISHED = 0.99
AUSTENITE, MARTENSITE = "austenite", "martensite"
IN_TURN = (*PHASES, AUSTENITE)
"""The order in which the constituents take their share. Martensite gets the rest."""

_VISIBLE = 0.03
"""The share of a specimen that must transform before a dilatometer's curve shows a start."""
_FILMS_PER_CARBON = 0.5
"""Films of austenite with some 1.5 wt.% C hold three quarters of carbide-free bainite's carbon."""
_LEAST_GAP = 5.0
"""K between the starts of two phases."""
_LAST_TRACE = 40
"""With this power, martensite's start fades out as the last 2 % of austenite is used up."""


@dataclass(frozen=True)
class Transformation:
    """The cooling of each row. Rows need ``cooling_rate`` and ``NEEDS``; holds need no rate."""

    rows: Rows
    figures: Figures
    ferrite_lead: Array | None = None
    """Decades by which ferrite is faster than pearlite; by default, as fitted for the alloy."""
    _lines: dict[str, Line] = field(default_factory=dict, init=False)

    @cached_property
    def log_rate(self) -> Array:
        return np.log10(self.rows["cooling_rate"])

    @cached_property
    def terms(self) -> Terms:
        return alloy_terms(self.rows)

    @cached_property
    def _lead(self) -> Array:
        if self.ferrite_lead is not None:
            return self.ferrite_lead
        return np.subtract(*critical_rate.log_rates(self.rows, self.figures["critical_rate"]))

    def critical(self, phase: str) -> Array:
        """log10 of the fastest cooling that starts the phase."""
        if phase == BAINITE:
            return np.log10(self.rows["no_bainite_rate"])
        behind = np.maximum(self._lead if phase == PEARLITE else -self._lead, 0)
        return np.log10(self.rows["no_ferrite_rate"]) - behind

    def line(self, phase: str) -> Line:
        """The C curve at which the phase starts."""
        if phase not in self._lines:
            critical = self.critical(phase)
            self._lines[phase] = start_line(phase, self.rows, self.terms, self.figures, critical)
        return self._lines[phase]

    def lag(self, phase: str, progress: float) -> float:
        """Decades of time from a reaction's start until it has got this far, by Avrami's law."""
        return float(np.log10(-np.log1p(-progress) / AT_THE_START) / self.figures[phase]["avrami"])

    def progress(self, phase: str, most: Array | float = 1.0) -> Array:
        """How far a reaction gets towards the share ``most``, from 0 to 1.

        Ferrite and pearlite follow Avrami's law. Bainite is slowed by the carbon that it leaves to
        the austenite, and follows Austin and Rickett's law, which has a longer tail.
        """
        decades = self.critical(phase) - self.log_rate
        if phase == FERRITE:
            # Pearlite ends it. Slower cooling still helps, since it favours the warmer reaction.
            overtaken = self.critical(PEARLITE) - self.lag(PEARLITE, 0.5) - self.log_rate
            decades = decades - self.figures[FERRITE]["overtaken"] * np.maximum(overtaken, 0)
        extent = AT_THE_START / most * 10 ** np.minimum(self.figures[phase]["avrami"] * decades, 9)
        return extent / (1 + extent) if phase == BAINITE else -np.expm1(-extent)

    def taken(self, constituent: str) -> Array:
        """The fraction that one of ``IN_TURN`` takes of what those before it have left."""
        if constituent == FERRITE:
            # The lever rule sets its limit.
            eutectoid = np.exp(formula(self.terms, self.figures[FERRITE]["eutectoid"]))
            most = np.clip(1 - self.rows["C"] / eutectoid, 0.03, 0.95)
            return most * self.progress(FERRITE, most)
        if constituent == PEARLITE:
            return self.progress(PEARLITE)
        if constituent == BAINITE:
            return self._sheaves * (1 - self._films)
        return self.retained(self.taken(FERRITE), self.taken(BAINITE))

    def retained(self, ferrite: Array, bainite: Array) -> Array:
        """What austenite takes in its turn, after ferrite and bainite took these fractions."""
        sheaves = np.minimum(bainite / (1 - self._films), 1)
        martensite = structure.martensite_share(self.rows, self._enriched_ms(ferrite, sheaves))
        return 1 - (1 - sheaves) * martensite / np.maximum(1 - bainite, 1e-9)

    @cached_property
    def shares(self) -> dict[str, Array]:
        return shares_of([self.taken(constituent) for constituent in IN_TURN])

    def with_films(self, shares: Mapping[str, Array]) -> Array:
        """Bainite as a microscope shows it, with the films of austenite between its plates."""
        return np.minimum(shares[BAINITE] / (1 - self._films), shares[BAINITE] + shares[AUSTENITE])

    @cached_property
    def _sheaves(self) -> Array:
        """Bainite and its films. The less room there is from Bs to Ms, the sooner it stops."""
        room = np.maximum(self.rows["Bs"] - self.rows["Ms"] + 50, 10)
        return -np.expm1(-room / self.figures[BAINITE]["room"]) * self.progress(BAINITE)

    @cached_property
    def _films(self) -> Array:
        """Their share of the sheaves, where silicon or aluminium keeps carbon out of carbides."""
        carbide_free = expit((self.rows["Si"] + 0.7 * self.rows["Al"] - 0.9) / 0.2)
        return carbide_free * _FILMS_PER_CARBON * np.minimum(self.rows["C"], 0.6)

    def _enriched_ms(self, ferrite: Array, sheaves: Array) -> Array:
        """Ms of the last austenite, to which ferrite and bainite have left carbon."""
        figures = self.figures[MARTENSITE]
        formed = ferrite + (1 - ferrite) * figures["enrichment"] * sheaves
        carbon = self.rows["C"] * formed / np.maximum(1 - formed, 1e-3)
        return np.maximum(self.rows["Ms"] - figures["per_carbon"] * carbon, NEVER)

    def reached(self, phase: str) -> Array:
        """°C at which the cooling reaches the phase's line, or else the floor of that line."""
        return self.line(phase).reached(self.log_rate)

    def start(self, phase: str) -> Array:
        """As ``reached``, but with the phases in their order: ferrite, pearlite, bainite."""
        if phase == BAINITE:
            return self._bainite_start
        later = (PEARLITE, BAINITE) if phase == FERRITE else (BAINITE,)
        return self._above(self.reached(phase), phase, later, _LEAST_GAP)

    def finish(self, phase: str) -> Array:
        """°C at which a phase is complete or, failing that, stalls or gives way to bainite."""
        if phase != BAINITE:
            return self._above(self._own_finish(phase), phase, (BAINITE,))
        # Its own carbon slows it down, so it drags on until near the austenite's falling Ms.
        ms = self._enriched_ms(self.taken(FERRITE), self._sheaves)
        drag = self.figures[BAINITE]["drag"] * (self.rows["Ms"] - ms).clip(0, 150)
        return self._stall(BAINITE, self._bainite_start) - drag

    @cached_property
    def _bainite_start(self) -> Array:
        """Ferrite's carbon holds it back, and it waits for pearlite as far as pearlite gets."""
        reached, floor = self.reached(BAINITE), self.line(BAINITE).floor
        lowered = reached - self.figures[BAINITE]["per_ferrite"] * self.taken(FERRITE)
        lowered -= self.progress(PEARLITE) * np.maximum(lowered - self._own_finish(PEARLITE), 0)
        return np.maximum(lowered, np.minimum(reached, floor + 10))

    def _own_finish(self, phase: str) -> Array:
        """Where ferrite or pearlite would end if no other phase followed."""
        line, stall = self.line(phase), self._stall(phase, self.reached(phase))
        if phase == FERRITE:
            return stall
        return np.maximum(line.later(self.lag(phase, FINISHED)).reached(self.log_rate), stall)

    def _stall(self, phase: str, start: Array) -> Array:
        floor = self.line(phase).floor
        return floor + self.figures[phase]["stall"] * (start - floor)

    def _above(self, temperature: Array, phase: str, later: Sequence[str], gap: float = 0) -> Array:
        """A temperature of one phase, raised above the starts of later ones where both form."""
        for other in later:
            both = np.minimum(self.critical(phase), self.critical(other)) > self.log_rate
            raised = np.maximum(temperature, self.start(other) + gap)
            temperature = np.where(both, raised, temperature)
        return temperature

    def seen(self, phase: str) -> Array:
        """As ``critical``, for a dilatometer, which misses a trace."""
        return self.critical(phase) - self.lag(phase, _VISIBLE)

    def first_start(self, log_rate: Array) -> Array:
        """°C at which a dilatometer shows the first transformation, at any rate."""
        first = self.rows["Ms"]
        for phase in PHASES:
            forms = self.seen(phase) > log_rate
            first = np.maximum(first, np.where(forms, self.line(phase).reached(log_rate), NEVER))
        return first

    def martensite_start(self) -> Array:
        austenite = (1 - self.progress(PEARLITE)) * (1 - self.progress(BAINITE))
        ms = self._enriched_ms(self.taken(FERRITE), self._sheaves)
        return ms + (1 - austenite) ** _LAST_TRACE * (NEVER - ms)

    def hardness(self, shares: Mapping[str, Array]) -> Array:
        """HV by the rule of mixtures. Each constituent's is linear, as in Maynier's formulas."""
        # Pearlite is the finer, the closer the cooling comes to missing it.
        fineness = 10 ** (np.minimum(self.log_rate - self.critical(PEARLITE) + 1, 0) / 3)
        terms = self._terms_with_rate | {"fineness": np.minimum(self.rows["C"], 0.8) * fineness}
        ferrite, pearlite, bainite = (formula(terms, self.figures[p]["hardness"]) for p in PHASES)
        sheaves = self.with_films(shares)
        return structure.mixture(
            (shares[FERRITE], ferrite),
            (shares[PEARLITE], pearlite),
            (sheaves, bainite),
            (shares[MARTENSITE], self.martensite_hardness()),
            (shares[BAINITE] + shares[AUSTENITE] - sheaves, structure.AUSTENITE_HARDNESS),
        )

    def martensite_hardness(self) -> Array:
        """Solutes add a little to that of its carbon, and a slow cooling tempers it."""
        added = formula(self._terms_with_rate, self.figures[MARTENSITE]["hardness"])
        return structure.martensite_hardness(self.rows["C"]) + added

    @cached_property
    def _terms_with_rate(self) -> Terms:
        """From 1 K/s up, ferrite turns fine and then acicular, which has a term of its own."""
        log_rate = self.log_rate.clip(-2, 2.5)
        return self.terms | {"log rate": log_rate, "log rate above 1 K/s": log_rate.clip(0)}


def shares_of(taken: Sequence[Array]) -> dict[str, Array]:
    """Shares of the whole, from the fractions that the first of ``IN_TURN`` take in their turn.

    What they leave is called martensite, which it is if all four have had their turn.
    """
    shares, left = {}, np.ones_like(taken[0])
    for constituent, fraction in zip(IN_TURN, taken, strict=False):
        shares[constituent], left = left * fraction, left * (1 - fraction)
    return shares | {MARTENSITE: left}
