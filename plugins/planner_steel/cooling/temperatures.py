"""Where ferrite, pearlite, bainite and martensite start and finish on cooling.

Each finish builds on its calibrated start, so it forms when the start does and follows what the
lab has taught the start.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from planner import LINEAR, Array, Prior, Quantity, Results, Rows, Scale
from planner_steel.cooling import evidence
from planner_steel.cooling.curves import BAINITE, FERRITE, PEARLITE, Line, alloy_terms, start_line
from planner_steel.cooling.declaring import prior, result
from planner_steel.cooling.evidence import ABSENT, COLDEST_READING
from planner_steel.cooling.transformation import MARTENSITE, NEEDS, NEVER, Transformation
from planner_steel.fitted import Figures
from planner_steel.structure import ROOM_TEMPERATURE, martensite_share

CCT_LINES = {FERRITE: ("Fs", "Ff"), PEARLITE: ("Ps", "Pf"), BAINITE: ("Bs_cct", "Bf")}
CCT_LINES |= {MARTENSITE: ("Ms_cct", "Mf")}
"""The names of each phase's start and finish."""
TEMPERATURES = tuple(name for pair in CCT_LINES.values() for name in pair)

_START_ERRORS = {FERRITE: 0.25, PEARLITE: 0.4, BAINITE: 0.3}
"""As heights. Most of a start's error in time comes with that of the two critical rates."""
_KNEE, _DECADES = 55.0, 1.25
_HEADROOM = 70.0
"""K above the top of its line, beyond which no start is predicted."""
_SHUT_OUT = 4.0
"""Decades by which bainite misses its start once pearlite has used up the austenite."""
_KELVIN_PER_DECADE = 60.0
"""An error in a temperature that is as likely as one of a decade in the kinetics."""
_MS_ERROR = 60.0
_FURTHEST, _HALVINGS = 16.0, 24
_LEAST_RANGE = 5.0
_FOLLOWS = 40.0
"""K by which a finish moves with its start, at most. A start that fades out falls much further."""
_MARTENSITE_FORMED = 0.95


def height(line: Line, temperature: Array) -> Array:
    """A temperature as its place on a line, roughly in decades of cooling rate below the top.

    An error in the kinetics is worth some 40 K a decade near the top and 200 K past the nose. On
    this scale it is even, and it goes on below the line's floor, where the phase does not form.
    """
    depth = (line.top - temperature) / _KNEE
    return -_DECADES * np.where(depth > 0, np.log1p(np.abs(depth)), depth)


def height_scale(phase: str, figures: Figures) -> Scale:
    """Heights below the floor come back as less than ``ABSENT``, and are clipped to that."""

    def forward(temperature: Array, rows: Rows) -> Array:
        line = start_line(phase, rows, alloy_terms(rows), figures)
        return height(line, np.maximum(temperature, line.floor)) + np.minimum(temperature, ABSENT)

    def back(place: Array, rows: Rows) -> Array:
        line = start_line(phase, rows, alloy_terms(rows), figures)
        folds = np.clip(-place / _DECADES, -_HEADROOM / _KNEE, 20)
        temperature = line.top - _KNEE * np.where(folds > 0, np.expm1(folds), folds)
        above_floor = place - height(line, line.floor)
        return np.where(above_floor > 0, temperature, ABSENT + above_floor)

    return Scale(forward, back)


def _start_evidence(phase: str, figures: Figures, results: Results) -> tuple[Array, Array]:
    """A phase that did not form would have started below the floor of its line."""
    low, high = evidence.start(CCT_LINES[phase][0], results)
    floor = start_line(phase, results.rows, alloy_terms(results.rows), figures).floor
    return low, np.where(np.isinf(low), np.maximum(high, floor), high)


def _start(phase: str, figures: Figures, rows: Rows) -> Array:
    """The start of a phase as a ``height``, which falls on as the cooling misses it further."""
    cooled = Transformation(rows, figures)
    missed = np.maximum(cooled.log_rate - cooled.critical(phase), 0)
    if phase is BAINITE:
        missed += _SHUT_OUT * cooled.progress(PEARLITE) ** 8
    return height(cooled.line(phase), cooled.start(phase)) - missed


def _martensite_prior(figures: Figures) -> Prior:
    """The alloy's own Ms brings its error with it. How far it is lowered is much less certain.

    So all else that a lab's results can change fades out where nothing forms before martensite.
    """

    def doubt(rows: Rows) -> Array:
        cooled = Transformation(rows, figures)
        lowered = np.clip(rows["Ms"] - cooled.martensite_start(), 0, 200)
        # With little carbon to lower it, Ms stays put until bainite leaves too little to be seen.
        slower = Transformation(rows.having({"cooling_rate": rows["cooling_rate"] / 3}), figures)
        hidden = 25 * slower.progress(BAINITE) * np.exp(-rows["C"] / 0.12)
        return 0.5 + (lowered / 30 + hidden) * (1 - cooled.progress(PEARLITE) ** 8)

    usual = prior(lambda rows: Transformation(rows, figures).martensite_start(), error=20)

    def basis(rows: Rows) -> Array:
        assert usual.basis
        return usual.basis(rows) * np.minimum(doubt(rows) / 2, 1)[:, None]

    return replace(usual, basis=basis, stretch=doubt, lab=0, melt=0)


def _near_or_below_ms(temperature: Array, rows: Rows) -> Array:
    """Doubt about the other phases is worth hundreds of kelvin downwards, but not upwards."""
    return np.minimum(temperature, rows["Ms"] + _MS_ERROR)


def first_start_scale(figures: Figures) -> Scale:
    """A first start as the decades by which the steel would have to be faster than predicted.

    The start jumps from one phase to the next at each nose. Errors in kelvin are therefore small
    on a plateau, and large and one-sided near a nose. On this scale they are even.
    """

    def hastened(cooled: Transformation, decades: Array) -> Array:
        return cooled.first_start(cooled.log_rate - decades) + _KELVIN_PER_DECADE * decades

    def forward(temperature: Array, rows: Rows) -> Array:
        cooled, decades = Transformation(rows, figures), np.zeros(rows.count)
        for step in _FURTHEST / 2.0 ** np.arange(1, _HALVINGS):
            decades = decades + step * np.sign(temperature - hastened(cooled, decades))
        return np.where(np.isfinite(temperature), decades, temperature)

    return Scale(forward, lambda decades, rows: hastened(Transformation(rows, figures), decades))


def _first_start_prior() -> Prior:
    """A common steel is missed as far as a rare one, so the slopes get little of the doubt.

    Labs read a start in their own ways: an offset finds it some 30 K before a tangent does.
    """
    slopes = prior(lambda rows: np.zeros(rows.count), error=0.12)
    return replace(slopes, residual=0.29, melt=0.06, noise=0.14, lab=0.26)


def _finish(phase: str, figures: Figures, rows: Rows) -> Array:
    cooled, start = Transformation(rows, figures), rows[CCT_LINES[phase][0]]
    end = cooled.finish(phase) + np.clip(start - cooled.start(phase), -_FOLLOWS, _FOLLOWS)
    if phase is FERRITE:
        end = np.where(rows["Ps"] > ABSENT, rows["Ps"], end)
    end = np.minimum(np.maximum(end, COLDEST_READING), start - _LEAST_RANGE)
    return np.where(start > ABSENT, end, NEVER)


def _martensite_range(rows: Rows) -> Array:
    """The kelvin from Ms down to ``Mf``."""
    in_one_kelvin = martensite_share(rows, np.array(ROOM_TEMPERATURE + 1))
    return np.log1p(-_MARTENSITE_FORMED) / np.log1p(-in_one_kelvin)


def _last_finish(figures: Figures, rows: Rows) -> Array:
    """The last finish as a dilatometer shows it, which misses a trace of a phase."""
    cooled, last = Transformation(rows, figures), rows["Ms"] - _martensite_range(rows)
    for phase in (PEARLITE, BAINITE):
        finish = rows[CCT_LINES[phase][1]]
        last = np.where((finish > ABSENT) & (cooled.seen(phase) > cooled.log_rate), finish, last)
    return last


def quantities(figures: Figures) -> Iterator[Quantity]:
    """Every start and finish. Each is ``ABSENT`` where it does not happen."""
    temperature = partial(
        result,
        unit="°C",
        plausible=(ABSENT, 1200),
        readable=(COLDEST_READING, np.inf),
        absent=ABSENT,
    )
    for phase, error in _START_ERRORS.items():
        start, finish = CCT_LINES[phase]
        yield temperature(
            start,
            f"Start of {phase} on cooling",
            prior(partial(_start, phase, figures), error),
            NEEDS,
            partial(_start_evidence, phase, figures),
            scale=height_scale(phase, figures),
        )
        yield temperature(
            finish,
            f"Finish of {phase} on cooling",
            prior(partial(_finish, phase, figures), error=25),
            (*NEEDS, start, *(["Ps"] if phase is FERRITE else [])),
            partial(evidence.finish, finish, start),
            at_most=start,
        )
    yield temperature(
        "Ms_cct",
        "Start of martensite on cooling, after whatever formed before",
        _martensite_prior(figures),
        NEEDS,
        partial(evidence.written, "Ms_cct"),
        scale=Scale(LINEAR.forward, _near_or_below_ms),
    )
    yield temperature(
        "Mf",
        "Temperature at which 95 % of the martensite has formed",
        prior(lambda rows: rows["Ms_cct"] - _martensite_range(rows), error=30),
        ["Ms_cct"],
        partial(evidence.written, "Mf"),
        at_most="Ms_cct",
    )
    yield temperature(
        "cooling_start",
        "Start of the first transformation on cooling",
        _first_start_prior(),
        NEEDS,
        evidence.first_start,
        scale=first_start_scale(figures),
    )
    yield temperature(
        "cooling_finish",
        "Finish of the last transformation before martensite, or else of martensite",
        prior(partial(_last_finish, figures), error=30),
        (*NEEDS, "Pf", "Bf", "cooling_start"),
        partial(evidence.written, "cooling_finish"),
        at_most="cooling_start",
    )
