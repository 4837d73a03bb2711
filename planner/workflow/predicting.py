"""Predictions and verdicts for given alloys, as records."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lab_data.errors import Refusal
from lab_data.records import Sheet
from planner._util.limits import MAX_SWEEP
from planner._util.tables import Record, Table, records, significant
from planner._util.threads import CHUNK, in_threads
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.models.training_data import recipe
from planner.problem.own import ENDLESS
from planner.region.assessment import VERDICTS, Assessment
from planner.spec.rows import Array, Rows
from planner.spec.space import Space

_SETTINGS_TRIED = 36


def predictions(models: Models, rows: Rows, quantities: Sequence[str] = ()) -> dict[str, Array]:
    """Columns: each quantity with its interval, each constraint's verdict, and the joint ones.

    ``unknown`` names any limited quantities with too few results, which ``p_accept`` leaves out.
    ``uncalibrated`` names any whose intervals rest on a stated error and not on results.
    """
    shown = [models.study.quantity(name).name for name in quantities] or models.study.predictable

    def predict(part: Rows) -> dict[str, Array]:
        judged = Assessment(models, part)
        columns: dict[str, Array] = {}
        for name in shown:
            interval = judged.predictions.interval(name)
            ends = {"": interval.centre, "_low": interval.low, "_high": interval.high}
            if models.study.quantities[name].yes_no:
                ends = {suffix: values.round(4) for suffix, values in ends.items()}
            columns |= {name + suffix: _shown(values) for suffix, values in ends.items()}
        grades = judged.grades | {"verdict": judged.grade}
        columns |= {name: np.array(VERDICTS)[grade] for name, grade in grades.items()}
        columns["p_accept"] = judged.p_accept.round(4)
        stated = [n for n in shown if models.width(n).basis == "stated"]
        for label, names in (("unknown", judged.unknown), ("uncalibrated", stated)):
            if names:
                columns[label] = np.full(part.count, ", ".join(names))
        return columns

    models.fit(shown)
    chunks = (
        list(in_threads(predict, rows.chunks(CHUNK))) if rows.count > CHUNK else [predict(rows)]
    )
    return {name: np.concatenate([part[name] for part in chunks]) for name in chunks[0]}


def _shown(values: Array) -> Array:
    return significant(np.where(np.abs(values) == ENDLESS, np.copysign(np.inf, values), values))


def predict_sheet(models: Models, sheet: Sheet) -> list[Record]:
    """The sheet's rows in their order, each followed by its predictions."""
    rows = rows_of(models, sheet)
    labels: dict[str, Any] = {
        "melt": [r.melt for r in sheet.rows],
        "specimen": [r.specimen for r in sheet.rows],
    }
    labels = {name: column for name, column in labels.items() if any(column)}
    predicted = records(labels | _inputs(rows) | predictions(models, rows))
    return [
        record | {name: text for name, text in row.other.items() if name not in record}
        for record, row in zip(predicted, sheet.rows, strict=True)
    ]


def rows_of(models: Models, sheet: Sheet) -> Rows:
    """The sheet's alloys, ready for the models."""
    melts, known = models.contents.melts, models.melt_numbers
    given = [row.composition | row.process for row in sheet.rows]
    # A row is a specimen of a cast melt only if both its name and its analysis say so.
    numbers = [
        known[row.melt]
        if row.melt in melts and recipe(row.composition) == recipe(melts[row.melt].composition)
        else -1 - index
        for index, row in enumerate(sheet.rows)
    ]
    rows = Rows.from_records(given).having({MELT: np.array(numbers, dtype=float)})
    # An optional input that serves as a limit is shown with the verdict, also where it is assumed.
    limits = {condition.limit for condition in models.study.conditions}
    variables = models.study.space.variables.items()
    assumed = {n: v.default for n, v in variables if n in limits and v.default is not None}
    return _with_best_process(models, rows).filled(assumed)


def _inputs(rows: Rows) -> dict[str, Array]:
    return {name: column for name, column in rows.items() if name != MELT}


def _with_best_process(models: Models, rows: Rows) -> Rows:
    """Where a row leaves a process variable open, the value that is judged, or likeliest passes."""
    space, rows = models.study.space, rows.filled(models.study.judged_at)
    gaps = {name: rows.gaps(name) for name in space.process}
    rows = rows.filled({name: space.middle[name] for name in space.process})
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
    models: Models,
    sheet: Sheet,
    along: str,
    span: tuple[float, float] | None,
    points: int,
    quantities: Sequence[str] = (),
) -> Table[Record]:
    """One alloy's predictions as one input runs through its range, or through ``span``."""
    if not 2 <= points <= MAX_SWEEP:
        raise Refusal(f"A sweep has 2 to {MAX_SWEEP:,} points.")
    space = models.study.space
    low, high = _swept_range(space, along, span)
    values = (np.geomspace if space.is_log(along) else np.linspace)(low, high, points)
    if not span and along in space.ranges:
        values = space.grid(along, points)
    rows = rows_of(models, sheet).take(np.zeros(len(values), dtype=int))
    rows = rows.having({along: significant(values)})
    if along in space.of_melt:
        del rows[MELT]
    return records(_inputs(rows) | predictions(models, rows, quantities))


def _swept_range(space: Space, along: str, span: tuple[float, float] | None) -> tuple[float, float]:
    inputs = dict.fromkeys([*space.ranges, *space.variables])
    if along not in inputs:
        raise Refusal(f"{along} is not an input here. Choose from {', '.join(inputs)}.")
    least, most = space.variables[along].plausible if along in space.variables else (0, 100)
    if not span:
        if within := space.ranges.get(along):
            return within.low, within.high
        return space.variables[along].usual or (least, most)
    if not least <= span[0] < span[1] <= most:
        raise Refusal(f"A sweep of {along} must rise, from at least {least:g} to at most {most:g}.")
    return span
