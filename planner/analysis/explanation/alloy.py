"""Why one alloy gets its verdict, and what would improve it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lab_data.elements import ELEMENTS
from lab_data.records import Sheet
from planner._util.formatting import cell
from planner._util.tables import Record, Result
from planner.analysis.explanation.change import smallest_changes
from planner.analysis.explanation.importance import CHANCE, centre_of, rules_of, shapley
from planner.analysis.slices import grid_through, stretches
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.problem.study import Condition, Study
from planner.region.assessment import TOLERANCES, VERDICTS, Assessment, Margin
from planner.spec.rows import Rows
from planner.spec.space import Space
from planner.workflow.predicting import rows_of

_BACKGROUND = 256
_WINDOW_POINTS = 2_000
BASELINE = "average alloy"
OWN_RESULTS = "this melt's results"
PREDICTION = "prediction"


@dataclass(frozen=True)
class Explanation(Result):
    alloy: dict[str, float | str]
    """The inputs. A process variable that was left open has the value likeliest to pass."""
    verdict: str
    p_accept: float
    binding: str | None
    """The constraint that is furthest from being met, or closest to failing."""
    conditions: list[Record]
    """The binding one first. ``margin`` is in standard deviations of a new measurement."""
    contributions: list[Record]
    """For each condition's quantity: the average alloy, each input's SHAP value, and their sum."""
    windows: list[Record]
    """For each process variable and tolerance, each stretch that passes and what ends it."""
    changes: list[Record]
    """The smallest change that reaches each better verdict. Empty if none was found."""
    rules: dict[str, str]
    """By model, for those that can state theirs."""
    notes: tuple[str, ...]


def explain(models: Models, sheet: Sheet) -> Explanation:
    """Explains the verdict on the sheet's one alloy."""
    space, stated = models.study.space, sheet.rows[0].process
    assessment = Assessment(models, rows_of(models, sheet))
    judged = assessment.predictions.rows
    # Inputs that were planned, such as a hold's length, are planned anew for each variant.
    planned = space.variables.keys() - space.process.keys() - stated.keys()
    alloy = Rows({name: column for name, column in judged.items() if name not in planned})
    margins = sorted(assessment.margins, key=lambda margin: (margin.grade[0], margin.z[0]))
    read = {_label(space, margin.condition): margin.condition for margin in margins}
    rules = [rules_of(models, condition.quantity) for condition in read.values()]
    deciding = _deciding_process(models.study)
    chosen = [
        name for name in deciding if name not in stated and space.variables[name].default is None
    ]
    notes = [f"{name} was not given, so the value likeliest to pass is used." for name in chosen]
    notes += [
        f"The chance of {name} is unknown, and not in p_accept." for name in assessment.unknown
    ]
    return Explanation(
        space.values({name: float(column[0]) for name, column in judged.items() if name != MELT}),
        VERDICTS[assessment.grade[0]],
        round(float(assessment.p_accept[0]), 4),
        margins[0].condition.constraint if margins else None,
        [_condition(assessment, margin) for margin in margins],
        [record for c in read.values() for record in _contributions(models, alloy, c)],
        [record for name in deciding for record in _windows(models, alloy, name)],
        smallest_changes(models, alloy),
        {model: text for texts in rules for model, text in texts.items()},
        (*sheet.notes, *notes),
    )


def _deciding_process(study: Study) -> list[str]:
    """The process variables on which a verdict depends."""
    read = {c.limit for c in study.conditions}.union(
        *(study.inputs(c.quantity) - c.at.keys() for c in study.conditions)
    )
    return [name for name in study.space.process if name in read]


def _label(space: Space, condition: Condition) -> str:
    at = ", ".join(f"{name} = {cell(value)}" for name, value in space.values(condition.at).items())
    return f"{condition.quantity} at {at}" if at else condition.quantity


def _condition(assessment: Assessment, margin: Margin) -> Record:
    condition = margin.condition
    interval = assessment.predictions.at(condition.at).interval(condition.quantity)
    quantity = margin.model.quantity
    limit = 0.5 if quantity.yes_no else round(margin.threshold[0], 8)
    return {
        "constraint": condition.constraint,
        "verdict": VERDICTS[margin.grade[0]],
        "quantity": _label(assessment.predictions.models.study.space, condition),
        "relation": ">" if condition.sign > 0 else "<",
        "limit": float(limit),
        "unit": CHANCE if quantity.yes_no else quantity.unit,
        **{end: float(values[0]) for end, values in vars(interval).items()},
        "margin": float(margin.z[0]),
    }


def _contributions(models: Models, alloy: Rows, condition: Condition) -> list[Record]:
    """The terms that lead from the space's average alloy to this one's prediction."""
    if models[condition.quantity].blind:
        return []
    centre, unit = centre_of(models, condition.quantity)
    alloy = alloy.having(condition.at)
    as_new = alloy.having({MELT: -1.0})
    space = models.study.space
    background = models.at(space.sample(_BACKGROUND)).rows
    variables = models.study.inputs(condition.quantity) - condition.at.keys()
    names = [name for name in alloy if name in ELEMENTS or name in variables]
    names = [name for name in names if (background[name] != alloy[name]).any()]
    parts = shapley(centre, as_new, background, names)[0] if names else np.zeros(0)
    new, own = centre(as_new)[0], centre(alloy)[0]
    terms = {BASELINE: new - parts.sum(), **dict(zip(names, parts, strict=True))}
    terms |= {OWN_RESULTS: own - new} if not np.isclose(own, new) else {}
    return [
        {"quantity": _label(space, condition), "unit": unit, "term": term, "value": float(value)}
        for term, value in (terms | {PREDICTION: own}).items()
    ]


def _windows(models: Models, alloy: Rows, name: str) -> Iterator[Record]:
    """For each tolerance, the stretches of one variable that pass, and what ends each."""
    space = models.study.space
    grid = space.grid(name, _WINDOW_POINTS)
    rows, values = grid_through(alloy, {name: grid}), space.named({name: grid})[name].tolist()
    if name in space.of_melt:
        rows[MELT] = np.where(grid == alloy[name], rows[MELT], -1.0)
    judged = Assessment(models, rows)

    def ended_by(index: int, grade: int) -> str | None:
        if space.choices(name):
            return None
        if not 0 <= index < len(grid):
            return "the range"
        return ", ".join(c for c, grades in judged.grades.items() if grades[index] < grade)

    for tolerance, grade in TOLERANCES.items():
        about = {"variable": name, "tolerance": tolerance, "verdict": VERDICTS[grade]}
        if not (found := stretches(space, name, judged.grade >= grade)):
            yield about | dict.fromkeys(("from", "to", "below", "above"))
        for first, last in found:
            ends = {"below": ended_by(first - 1, grade), "above": ended_by(last + 1, grade)}
            yield about | {"from": values[first], "to": values[last]} | ends
