"""An aim, its ranges and all that a foundry needs to go with them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from lab_data.records import Sheet
from planner._util.formatting import cell, percent, stretch
from planner._util.tables import Record, Result, records, significant
from planner.acquisition.objectives import objectives_of
from planner.acquisition.request import Request
from planner.acquisition.scatter import Scatter
from planner.acquisition.scope import searched_space
from planner.analysis.specification.aim import best_box
from planner.analysis.specification.box import Box, Tolerances, works
from planner.analysis.specification.support import nearest_melts
from planner.calibration.calibrated import Models, Predictions
from planner.calibration.planned import advisers
from planner.problem.conditions import difference
from planner.problem.own import ENDLESS
from planner.problem.study import Study
from planner.region.assessment import VERDICTS, Assessment
from planner.spec.constraint import Interval
from planner.spec.space import Space


@dataclass(frozen=True)
class Specification(Result):
    """``ranges`` is empty while the evidence allows none, and ``notes`` then says why."""

    aim: dict[str, float | str]
    ranges: dict[str, list[float]]
    """The aim less and plus its tolerance, for each input that is a number."""
    tolerances: dict[str, float]
    needed: dict[str, float]
    """Where there are no ranges, the tighter tolerances with which this aim would have them."""
    p_accept: float | None
    """The least chance of passing within the ranges, or else that of the aim. None if unknown."""
    coverage: float
    p_within: float | None
    """The share of this lab's casts whose analysis is expected to lie within the ranges."""
    treatment: dict[str, float | str]
    """The one programme that serves every heat within the ranges, and further advice."""
    tested_at: dict[str, float | str]
    """The conditions of testing, such as a temperature, at which the properties stand."""
    objective: dict[str, Any]
    """As ``[objective]`` has it: ``maximize``, ``minimize`` and ``match``."""
    balance: str
    residuals: dict[str, float]
    """The most wt.% of each impurity that is not part of the aim."""
    properties: list[Record]
    """Each quantity's centre at the aim, and the ends of its intervals over the ranges."""
    constraints: list[Record]
    """Each in words, with its verdict at the aim and at the worst heat within the tolerances."""
    support: list[Record]
    """The nearest tested specimen of each of the nearest melts."""
    units: dict[str, str]
    notes: list[str] = field(default_factory=list)


def specify(
    models: Models, sheet: Sheet | None, request: Request, tolerance: Mapping[str, float]
) -> Specification:
    """Specifies the sheet's alloy, if there is one. What is open is sought as the request says."""
    study = models.study
    objectives, space = objectives_of(study, request), searched_space(study, request)
    given = _given(study, space, sheet)
    tolerances = _tolerances(models, space, given, tolerance)
    # How a specimen is tested is no part of how the alloy is made.
    given = {name: at for name, at in study.judged_at.items() if name in space.free} | given
    box = best_box(models, space, tolerances, objectives, given)
    inputs = {name: float(column[0]) for name, column in box.judged.predictions.rows.items()}
    at_aim = Assessment(models, box.judged.predictions.rows.take(slice(1)))

    made = [n for n in box.aim if n in ELEMENTS or n in study.space.process or n in tolerance]
    made = sorted((n for n in made if n not in study.judged_at), key=lambda n: n not in ELEMENTS)
    numeric = [name for name in made if not space.choices(name)]
    holds = box.holds
    aim = {name: inputs[name] for name in made}
    ranges = {name: box.ranges[name] for name in numeric} if holds else {}
    needed = {} if holds else box.needed_tolerances() or {}
    judged = box.judged if holds else at_aim
    envelopes = _envelopes(judged.predictions)
    support = nearest_melts(models, aim, ranges)
    p_within = _share_within(tolerances.scatter, aim, ranges) if holds else None

    notes = list(sheet.notes if sheet else ())
    if objectives.names and given.keys() >= {*space.free}:
        notes.append("The objective had no say: the alloy leaves nothing open.")
    elif objectives.names and not holds:
        notes.append("The objective had no say: no aim passes within the tolerances yet.")
    if holds:
        notes += _cautions(p_within, support)
    else:
        notes.append(_tighter(box, needed) if needed else _obstacle(at_aim, searched=not sheet))
    tested_at = space.values({name: inputs[name] for name in study.judged_at})
    notes += [
        f"The properties are those at {name} {cell(value)} {study.units[name]}".strip() + "."
        for name, value in tested_at.items()
    ]
    stated = {name: inputs[name] for name in box.aim if name not in (*made, *tested_at)}
    return Specification(
        aim=space.values(aim),
        ranges=ranges,
        tolerances={name: tolerances.of(name, box.aim[name]).item() for name in numeric},
        needed=needed,
        p_accept=None if at_aim.unknown else math.floor(1000 * judged.p_accept.min()) / 1000,
        coverage=study.coverage,
        p_within=p_within,
        treatment=space.values(_treatment(models, envelopes, inputs) | stated),
        tested_at=tested_at,
        objective={
            "maximize": [name for name, sign in objectives.signs.items() if sign > 0],
            "minimize": [name for name, sign in objectives.signs.items() if sign < 0],
            "match": dict(objectives.targets),
        },
        balance=study.config.balance,
        residuals={n: most for n, most in study.template.residuals.items() if n not in aim},
        properties=_properties(study, envelopes),
        constraints=[
            {
                "constraint": name,
                "holds_when": study.statement(name, inputs),
                "verdict": VERDICTS[grades[0]],
                "worst": VERDICTS[grades.min()],
            }
            for name, grades in box.judged.grades.items()
        ],
        support=support,
        units=dict.fromkeys(aim, "wt.%") | study.units,
        notes=notes,
    )


def _given(study: Study, space: Space, sheet: Sheet | None) -> dict[str, float]:
    """The inputs that the user states. A melt's results are no part of a foundry's later heats."""
    if not sheet:
        return {}
    (row,) = sheet.rows
    extra = {name: content for name, content in row.composition.items() if content}
    given = dict.fromkeys(space.elements, 0.0) | extra | space.numbers(row.process)
    for name, span in space.ranges.items():
        inside = span.low <= given.get(name, span.low) <= span.high
        if span != study.space.ranges.get(name) and not inside:
            asked = stretch(space.span(name))
            raise Refusal(f"The alloy's {name} is not within {asked}. Change one of the two.")
    return given


def _tolerances(
    models: Models, space: Space, given: Mapping[str, float], stated: Mapping[str, float]
) -> Tolerances:
    """The defaults, and the ``stated`` tolerances once they are checked."""
    study = models.study
    inputs = dict.fromkeys([*space.elements, *given, *space.process])
    known = [name for name in inputs if not (space.choices(name) or name in study.judged_at)]
    bounds = {
        name: (span.low, span.high)
        for name, span in space.ranges.items()
        if span != study.space.ranges.get(name) and span.low < span.high and not span.only
    }
    for name, room in stated.items():
        if name in space.variables and name not in inputs:
            raise Refusal(f"{name} is planned, and has no range. State it with the alloy first.")
        if name not in known:
            raise Refusal(f"{name} takes no tolerance here. Choose from {', '.join(known)}.")
        if not 0 <= room < math.inf:
            raise Refusal(f"The tolerance of {name} must be a number of 0 or more, not {room:g}.")
        if name in bounds and 2 * room > np.ptp(bounds[name]) + 1e-9:
            raise Refusal(
                f"{name} ± {room:g} does not fit within {stretch(bounds[name])}. Widen that range "
                "or tighten the tolerance."
            )
    scatter = Scatter.of(models.contents.melts.values(), sorted(ELEMENTS))
    residuals = study.template.residuals.keys() - space.elements.keys()
    return Tolerances(study.space, scatter, dict(stated), bounds, residuals)


def _cautions(p_within: float | None, support: list[Record]) -> Iterator[str]:
    """What to know before relying on a specification's ranges."""
    if p_within is not None:
        share = percent(p_within)
        yield f"With this lab's scatter, about {share} of casts will lie within all the ranges."
    if not any(row["within"] for row in support):
        yield "No tested specimen lies within the ranges: they rest on the models alone."
    for row in (row for row in support if row["within"] and row["missed"]):
        yield (
            f"Specimen {row['specimen']} of {row['melt']} lies within the ranges, and missed "
            f"{', '.join(row['missed'])}. Find out why before you rely on them."
        )


def _tighter(box: Box, needed: Mapping[str, float]) -> str:
    """Why an aim that passes has no ranges, and what would give it some."""
    units = box.models.study.units
    failing = [name for name, grades in box.judged.grades.items() if grades.min() < grades[0]]
    changes = (
        f"{name} from ± {box.tolerances.of(name, box.aim[name]).item():g} to ± {room:g} "
        f"{difference(units.get(name, 'wt.%'))}".strip()
        for name, room in needed.items()
    )
    return (
        "There are no ranges at these tolerances: the aim passes, but the worst heat within them "
        f"has a chance of {percent(round(float(box.judged.p_accept.min()), 3))}"
        + (f" and is not accepted by {', '.join(failing)}" if failing else "")
        + f". It takes more results near the aim, or a tighter tolerance: {'; '.join(changes)}."
    )


def _obstacle(judged: Assessment, searched: bool) -> str:
    """Why no tolerance would give the aim ranges."""
    study, chance = judged.predictions.models.study, float(judged.p_accept[0])
    reasons = ["The evidence allows no ranges yet, however tight the tolerances."]
    if judged.unknown:
        reasons.append(
            f"There are too few results of {', '.join(judged.unknown)} to state a chance."
        )
    known = [margin.condition for margin in judged.margins if np.isfinite(margin.edge)]
    judged = Assessment(judged.predictions.models, judged.predictions, known)
    if not works(judged)[0]:
        weakest = min(judged.margins, key=lambda margin: margin.z[0])
        subject = "The best alloy found" if searched else "This alloy"
        inputs = {name: column[0] for name, column in judged.predictions.rows.items()}
        reasons.append(
            f"{subject} is {VERDICTS[judged.grade[0]]}, "
            f"with a chance of {percent(round(chance, 3))}. A specification must be accepted, with "
            f"at least {percent(study.coverage)}. Least sure is {weakest.condition.constraint}: "
            f"{study.in_words(weakest.condition, inputs)}."
        )
    return " ".join(reasons)


def _envelopes(heats: Predictions) -> dict[str, Interval]:
    """Each quantity's centre at the first heat, and the outermost ends of all their intervals."""
    envelopes = {}
    for name in heats.models.study.predictable:
        interval = heats.interval(name)
        # A chance of yes may lie outside the interval of the share of yeses.
        ends = np.concatenate([interval.centre, interval.low, interval.high])
        envelopes[name] = Interval(interval.centre[:1], ends.min()[None], ends.max()[None])
    return envelopes


def _treatment(
    models: Models, envelopes: Mapping[str, Interval], inputs: Mapping[str, float]
) -> dict[str, float]:
    """The planned inputs as they were judged. Other advice is for the envelopes' worst case."""
    planned = {name: inputs[name] for name in models.planning.advisers}
    return planned | {
        name: np.ravel(adviser.advice(envelopes, adviser.settings))[0].item()
        for name, adviser in advisers(models.study).items()
        if name not in planned
    }


def _share_within(
    scatter: Scatter, aim: Mapping[str, float], ranges: Mapping[str, list[float]]
) -> float | None:
    """The chance that one of this lab's casts has every added element within its range."""
    added = (name for name in ranges if name in ELEMENTS and aim[name])
    shares = [float(scatter.chance_within(n, np.array(aim[n]), *ranges[n])) for n in added]
    return round(math.prod(shares), 2) if shares else None


def _properties(study: Study, envelopes: Mapping[str, Interval]) -> list[Record]:
    """A row for each quantity of interest, rounded, with None for an end that is unbounded."""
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
