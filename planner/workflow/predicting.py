"""Predictions and verdicts for given alloys, as records."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from lab_data.errors import Refusal
from lab_data.records import Sheet
from planner._util.limits import MAX_SWEEP
from planner._util.tables import Record, Table, records, significant
from planner._util.threads import CHUNK, in_threads
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.models.training_data import recipe
from planner.problem.own import CAVEATS, ENDLESS
from planner.problem.study import Study
from planner.region.assessment import TOLERANCES, VERDICTS, Assessment
from planner.spec.rows import Array, Rows
from planner.spec.space import Space
from planner.workflow import inputs
from planner.workflow.workspace import Workspace

_SETTINGS_TRIED = 36
_ROWS_COMPARED = 64
_TIMES = significant(np.logspace(1, 6, 81), 2)
"""Seconds, in steps of about 15 %."""


def predictions(models: Models, rows: Rows, quantities: Sequence[str] = ()) -> dict[str, Array]:
    """Columns: the inputs, each quantity with its interval, and the verdicts with ``p_accept``.

    ``unknown`` names any limited quantities with too few results, which ``p_accept`` leaves out.
    ``uncalibrated`` names any whose intervals rest on a stated error and not on results.
    ``withheld`` names any that a row's structure leaves without a prediction.
    ``unused`` names any stated inputs that change none of the answers.
    """
    shown = [models.study.quantity(name).name for name in quantities] or models.study.predictable

    def judge(part: Rows) -> dict[str, Array]:
        judged = Assessment(models, part)
        columns = _inputs(models.study, part, judged.predictions.rows)
        for name in shown:
            interval = judged.predictions.interval(name)
            ends = {"": interval.centre, "_low": interval.low, "_high": interval.high}
            if models.study.quantities[name].yes_no:
                ends = {suffix: values.round(4) for suffix, values in ends.items()}
            columns |= {name + suffix: _shown(values) for suffix, values in ends.items()}
        grades = judged.grades | {"verdict": judged.grade}
        columns |= {name: np.array(VERDICTS)[grade] for name, grade in grades.items()}
        columns["p_accept"] = judged.p_accept.round(4)
        caveats: dict[str, Sequence[tuple[str, Array | bool]]] = {
            "unknown": [(margin.condition.quantity, ~margin.known) for margin in judged.margins],
            "uncalibrated": [(name, models.width(name).basis == "stated") for name in shown],
            "unused": [(name, ~part.gaps(name)) for name in unused],
            "withheld": [(name, judged.predictions.withheld(name)) for name in shown],
        }
        columns |= {label: _listed(flags, part.count) for label, flags in caveats.items()}
        return columns

    unused = [] if quantities else _unused(models, rows)
    chunks = list(in_threads(judge, rows.chunks(CHUNK))) if rows.count > CHUNK else [judge(rows)]
    columns = {name: np.concatenate([part[name] for part in chunks]) for name in chunks[0]}
    return {name: cells for name, cells in columns.items() if name not in CAVEATS or any(cells)}


def _unused(models: Models, rows: Rows) -> list[str]:
    """The stated variables that no constraint names, and whose default gives the same answers."""
    study = models.study

    def answers(some: Rows) -> Array:
        intervals = map(models.at(some).interval, study.predictable)
        return np.array([[interval.low, interval.high] for interval in intervals])

    limits = {condition.limit for condition in study.conditions}
    unused = []
    for name, variable in study.space.variables.items():
        if name in rows and name not in limits and variable.default is not None:
            differing = np.flatnonzero(~rows.gaps(name) & (rows[name] != variable.default))
            stated = rows.take(differing[:: len(differing) // _ROWS_COMPARED + 1])
            if stated.count and np.array_equal(
                answers(stated), answers(stated.having({name: variable.default})), equal_nan=True
            ):
                unused.append(name)
    return unused


def _listed(flags: Sequence[tuple[str, Array | bool]], count: int) -> Array:
    """For each row, the names whose flag is set in it, with commas between."""
    table = np.array([np.broadcast_to(flag, count) for _, flag in flags]).reshape(len(flags), count)
    kinds, index = np.unique(table.T, axis=0, return_inverse=True)
    texts = [", ".join(dict.fromkeys(name for name, _ in compress(flags, k))) for k in kinds]
    return np.array(texts, object)[index]


def _inputs(study: Study, given: Rows, used: Rows) -> dict[str, Array]:
    """The inputs that the rows state, those that follow from them, and those a verdict names."""
    limits = (condition.limit for condition in study.conditions)
    named = [*study.space.derived, *(name for name in limits if isinstance(name, str))]
    return study.space.named({name: used[name] for name in [*given, *named] if name != MELT})


def _shown(values: Array) -> Array:
    return significant(np.where(np.abs(values) == ENDLESS, np.copysign(np.inf, values), values))


def predict(workspace: Workspace, alloys: inputs.Alloys | Sheet) -> Table[Record]:
    """Quantities with their intervals, and verdicts, for each alloy in the order given."""
    sheet = alloys if isinstance(alloys, Sheet) else inputs.read_alloys(workspace, alloys)
    labels = {name: [getattr(row, name) for row in sheet.rows] for name in ("melt", "specimen")}
    labels = {name: column for name, column in labels.items() if any(column)}
    with workspace.reading() as models:
        predicted = records({**labels, **predictions(models, rows_of(models, sheet))})
    for record, row in zip(predicted, sheet.rows, strict=True):
        record |= {name: text for name, text in row.other.items() if name not in record}
    return inputs.as_given(predicted, sheet, alloys)


def rows_of(models: Models, sheet: Sheet, along: str | None = None) -> Rows:
    """The sheet's alloys, ready for the models. Inputs that they would plan are left open.

    The caller will vary the input ``along``, so no work is spent on finding its best value.
    """
    melts, known = models.contents.melts, models.melt_numbers
    given = [row.composition | row.process for row in sheet.rows]
    # A row is a specimen of a cast melt only if both its name and its analysis say so.
    numbers = [
        known[row.melt]
        if row.melt in melts and recipe(row.composition) == recipe(melts[row.melt].composition)
        else -1 - index
        for index, row in enumerate(sheet.rows)
    ]
    rows = models.study.space.rows(given).having({MELT: np.array(numbers, dtype=float)})
    return _with_best_process(models, rows, along)


def _with_best_process(models: Models, rows: Rows, along: str | None) -> Rows:
    """An open variable with no default gets the value that is judged, or that likeliest passes."""
    space, rows = models.study.space, rows.filled(models.study.judged_at)
    gaps = {
        name: rows.gaps(name) for name in space.process if space.variables[name].default is None
    }
    rows = rows.filled({name: space.middle[name] for name in gaps})
    if {name for name in gaps if gaps[name].any()} == {along}:
        return rows
    for name, open_rows in gaps.items():
        grid = space.grid(name, _SETTINGS_TRIED)
        indices = np.flatnonzero(open_rows)
        for start in range(0, len(indices), CHUNK // len(grid)):
            part = indices[start : start + CHUNK // len(grid)]
            tried = rows.take(part.repeat(len(grid))).having({name: np.tile(grid, len(part))})
            chance = Assessment(models, tried).log_chance.reshape(len(part), len(grid))
            rows[name][part] = grid[chance.argmax(axis=1)]
    return rows


def sweep(
    workspace: Workspace,
    alloy: inputs.Alloys,
    along: str,
    span: tuple[float, float] | None = None,
    points: int = 50,
    quantities: Sequence[str] = (),
) -> Table[Record]:
    """One alloy's predictions as one input runs through its range.

    Args:
        alloy: A value for each element and variable.
        along: The input to vary.
        span: Its lowest and highest value. Default: its range in the campaign.
        points: How many values to take, at most.
        quantities: Predict only these, and leave out the shortest safe hold. That is quicker.
    """
    if not 2 <= points <= MAX_SWEEP:
        raise Refusal(f"A sweep has 2 to {MAX_SWEEP:,} points.")
    sheet, study = inputs.one_alloy(workspace, alloy), workspace.study
    space, window = study.space, study.template.window
    low, high = _swept_range(space, along, span)
    values = (np.geomspace if space.is_log(along) else np.linspace)(low, high, points)
    if not span and along in space.ranges:
        values = space.grid(along, points)
    with workspace.reading() as models:
        rows = rows_of(models, sheet, along).take(np.zeros(len(values), dtype=int))
        rows = rows.having({along: significant(values)})
        if along in space.of_melt:
            del rows[MELT]
        columns = predictions(models, rows, quantities)
        if window and window[1] in space.variables and not quantities:
            shortest = shortest_safe(models, rows.take(slice(1)) if along == window[1] else rows)
            columns[f"shortest_{window[1]}"] = np.broadcast_to(shortest, rows.count)
    return records(columns)


def shortest_safe(models: Models, rows: Rows) -> Array:
    """For each row, the shortest time of the template's window that is safe; NaN if none is.

    A time is safe if the conditions that name it as their limit are accepted, no other would get a
    better verdict from waiting longer, and the row as a whole is at least likely.
    """
    assert models.study.template.window
    name = models.study.template.window[1]
    tried = rows.take(np.arange(rows.count).repeat(len(_TIMES)))
    judged = Assessment(models, tried.having({name: np.tile(_TIMES, rows.count)}))
    safe = judged.grade.reshape(rows.count, -1) >= TOLERANCES["mid"]
    for margin in judged.margins:
        grades = margin.grade.reshape(rows.count, -1)
        safe &= grades >= (TOLERANCES["low"] if margin.condition.limit == name else grades[:, -1:])
    return np.where(safe.any(axis=1), _TIMES[safe.argmax(axis=1)], np.nan)


def _swept_range(space: Space, along: str, span: tuple[float, float] | None) -> tuple[float, float]:
    names = dict.fromkeys([*space.ranges, *space.variables])
    if along not in names:
        raise Refusal(f"{along} is not an input here. Choose from {', '.join(names)}.")
    least, most = space.variables[along].plausible if along in space.variables else (0, 100)
    if not span:
        if within := space.ranges.get(along):
            return within.low, within.high
        return space.variables[along].usual or (least, most)
    if not least <= span[0] < span[1] <= most:
        raise Refusal(f"A sweep of {along} must rise, from at least {least:g} to at most {most:g}.")
    return span
