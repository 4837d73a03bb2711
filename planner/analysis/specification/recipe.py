"""An aim, its ranges and all that a foundry needs to go with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from lab_data.elements import ELEMENTS, TRACES
from lab_data.records import Sheet
from planner._util.formatting import percent
from planner._util.tables import Record, Result, records, significant
from planner.acquisition.grid import Grid
from planner.acquisition.programme import planned
from planner.acquisition.request import Request
from planner.acquisition.scatter import Scatter
from planner.analysis.specification.aim import best_aim
from planner.analysis.specification.ranges import Box, widest_box, works
from planner.analysis.specification.support import nearest_melts
from planner.calibration.calibrated import Models, Predictions
from planner.problem import guards
from planner.problem.own import ENDLESS
from planner.problem.study import Study
from planner.region.assessment import VERDICTS, Assessment
from planner.spec.constraint import Interval
from planner.spec.rows import Rows
from planner.spec.template import Range
from planner.workflow.proposing import objectives_of

_UNSEARCHED = 3.0  # Standard deviations of casting allowed to an element that is not varied.
_HARD_TO_HIT = 0.5


@dataclass(frozen=True)
class Specification(Result):
    """``ranges`` is empty while the evidence allows none, and ``notes`` then says why."""

    aim: dict[str, float]
    ranges: dict[str, list[float]]
    p_accept: float | None
    """The least chance of passing within the ranges, or else that of the aim. None if unknown."""
    coverage: float
    binding: dict[str, list[str]]
    """For each input, the constraint that sets the low and the high end."""
    p_within: float | None
    """The share of this lab's casts whose analysis is expected to lie within the ranges."""
    treatment: dict[str, float]
    """Advice, such as a hold time, for the least favourable steel within the ranges."""
    treatment_at_aim: dict[str, float]
    properties: list[Record]
    """Each quantity's centre at the aim, and the ends of its intervals over the ranges."""
    constraints: list[Record]
    """Each in words, with its verdict at the aim."""
    support: list[Record]
    """The nearest tested specimen of each of the nearest melts."""
    units: dict[str, str]
    notes: list[str] = field(default_factory=list)


def specify(models: Models, sheet: Sheet | None, request: Request) -> Specification:
    study = models.study
    models.fit(study.predictable)
    scatter = Scatter.of(models.contents.melts.values(), sorted(ELEMENTS))
    given, objectives = _given(models, sheet) if sheet else {}, objectives_of(study, request)
    aim, safe = best_aim(models, Grid.of(study.space, request), scatter, objectives, given)
    # How a specimen is tested is no part of how the steel is made.
    made = sorted((n for n in aim if n not in study.judged_at), key=lambda n: n not in ELEMENTS)
    aim = {name: aim[name] for name in made}
    programme = planned(models, Rows.of(**aim, **study.judged_at))
    # Optional inputs stay as they are planned or given; they have no range to be searched.
    inputs = {name: float(programme[name][0]) for name in study.space.variables} | aim | given
    judged = Assessment(models, Rows.of(**inputs))
    bounds = {name: _bounds(models, scatter, name, value) for name, value in aim.items()}
    box, notes = None, list(sheet.notes if sheet else ())
    if not safe and (objectives.signs or objectives.targets):
        notes.append(
            "The objectives had no say: no choice is yet safe from the scatter of casting."
        )
    if obstacle := _obstacle(judged, searched=not sheet):
        notes.append(f"The evidence allows no ranges yet. {obstacle}")
    else:
        box = widest_box(models, inputs, bounds)
    if box and not np.ptp(box.ends, axis=1).any():
        box = None
        notes.append("The evidence allows no ranges yet: the aim passes, but with no room at all.")
    ranges = dict(zip(bounds, box.ends.tolist(), strict=True)) if box else {}
    envelopes = _envelopes(judged.predictions, box)
    support = nearest_melts(models, aim, ranges)
    p_within = _share_within(scatter, aim, ranges) if box else None
    if p_within is not None:
        notes.append(
            f"With this lab's scatter, about {percent(p_within)} of casts will lie within all the "
            "ranges." + " More results near the aim may widen them." * (p_within < _HARD_TO_HIT)
        )
    if box and not any(row["within"] for row in support):
        notes.append("No tested specimen lies within the ranges: they rest on the models alone.")
    for row in (row for row in support if row["within"] and row["missed"]):
        notes.append(
            f"Specimen {row['specimen']} of {row['melt']} lies within the ranges, and missed "
            f"{', '.join(row['missed'])}. Find out why before you rely on them."
        )
    for name in study.judged_at:
        notes.append(f"The properties are those at {name} {inputs[name]:g} {study.units[name]}.")
    stated = {name: value for name, value in given.items() if name not in aim}
    chance = box.chance if box else float(judged.p_accept[0])
    return Specification(
        aim,
        ranges,
        None if judged.unknown else float(np.floor(1000 * chance) / 1000),
        study.coverage,
        dict(zip(bounds, box.binding, strict=True)) if box else {},
        p_within,
        _treatment(models, envelopes) | stated,
        _treatment(models, _envelopes(judged.predictions, None)) | stated,
        _properties(study, envelopes),
        [
            {"constraint": name, "holds_when": study.statement(name), "verdict": VERDICTS[grade[0]]}
            for name, grade in judged.grades.items()
        ],
        support,
        dict.fromkeys(aim, "wt.%") | study.units,
        notes,
    )


def _given(models: Models, sheet: Sheet) -> dict[str, float]:
    """As a melt yet to be cast, since a foundry's heat shares nothing else with the lab's."""
    (row,) = sheet.rows
    extra = {name: content for name, content in row.composition.items() if content}
    return dict.fromkeys(models.study.space.elements, 0.0) | extra | row.process


def _bounds(models: Models, scatter: Scatter, name: str, aim: float) -> Range:
    """The campaign's range, stretched to hold the aim and the scatter of casting it."""
    span = models.study.space.ranges.get(name)
    if span and span.low < span.high and span.low <= aim <= span.high:
        return span
    step = span.step if span else min(0.01, 10 ** np.floor(np.log10(aim / 2)))
    room = _UNSEARCHED * float(scatter.sd(name, np.array(aim))) if name in ELEMENTS else 0.0
    room = np.ceil(min(room, aim / 2) / step) * step if room else 0.0
    low, high = round(max(aim - room, min(aim, 0.0)), 10), round(aim + room, 10)
    if name in TRACES and not span:
        low = 0.0  # Such as sulphur: only a constraint may ask for some.
    if span and span.low < span.high:
        return Range(min(low, span.low), max(high, span.high), step)
    return Range(low, high, step)


def _obstacle(judged: Assessment, searched: bool) -> str:
    study, chance = judged.predictions.models.study, float(judged.p_accept[0])
    reasons = []
    if judged.unknown:
        reasons.append(
            f"Too few alloys have results of {', '.join(judged.unknown)} to state a chance."
        )
    known = [margin.condition for margin in judged.margins if np.isfinite(margin.edge)]
    judged = Assessment(judged.predictions.models, judged.predictions, known)
    if not works(judged)[0]:
        weakest = min(judged.margins, key=lambda margin: margin.z[0])
        reasons.append(
            f"{'The best alloy found' if searched else 'This alloy'} passes with a chance of "
            f"{percent(round(chance, 3))}, and is not accepted at a coverage of "
            f"{percent(study.coverage)}. Least sure is "
            f"{weakest.condition.constraint}: {study.in_words(weakest.condition)}."
        )
    return " ".join(reasons)


def _envelopes(at_aim: Predictions, box: Box | None) -> dict[str, Interval]:
    """Each quantity's centre at the aim, and the outermost ends of its intervals in the box."""
    within = at_aim.models.at(box.rows) if box else at_aim
    envelopes = {}
    for name in at_aim.models.study.predictable:
        aimed, spread = at_aim.as_judged.interval(name), within.as_judged.interval(name)
        # A chance of yes may lie outside the interval of the share of yeses.
        ends = np.concatenate([*vars(aimed).values(), spread.low, spread.high])
        envelopes[name] = Interval(aimed.centre, np.nanmin(ends)[None], np.nanmax(ends)[None])
    return envelopes


def _treatment(models: Models, envelopes: Mapping[str, Interval]) -> dict[str, float]:
    """Advice rests on the cautious ends of the intervals, so the envelopes give the worst case."""
    study = models.study
    treatment = {}
    for constraint in study.constraints.values():
        for name, rule in constraint.advice.items():
            checked = guards.blamed(rule, f"The advice {name} of {constraint.name}")
            if name not in study.space.process:
                advice = checked(envelopes, study.settings(constraint.name))
                treatment[name] = np.ravel(advice)[0].item()
    return treatment


def _share_within(
    scatter: Scatter, aim: Mapping[str, float], ranges: Mapping[str, list[float]]
) -> float:
    share = 1.0
    for name in (name for name in ranges if name in ELEMENTS and aim[name]):
        content, (low, high) = np.array(aim[name]), ranges[name]
        ends = np.array([low or -np.inf, high]) - scatter.mean(name, content)
        share *= float(np.diff(ndtr(ends / scatter.sd(name, content)))[0])
    return round(share, 2)


def _properties(study: Study, envelopes: Mapping[str, Interval]) -> list[Record]:
    properties = []
    for quantity in map(study.quantity, study.of_interest):
        interval = vars(envelopes[quantity.name])
        values = np.concatenate([*interval.values()])
        values = np.where(np.abs(values) < ENDLESS, values, np.nan)
        rounded = values.round(3) if quantity.yes_no else significant(values, 3)
        unit = "chance of yes" if quantity.yes_no else quantity.unit
        properties.append(
            {"quantity": quantity.name, "unit": unit, "absent": quantity.absent}
            | records(dict(zip(interval, rounded[:, None], strict=True)))[0]
        )
    return properties
