"""An alloy's process window: the temperatures, and the times at each, at which it passes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lab_data.records import Sheet
from planner._util.tables import Record, records, significant
from planner.analysis.slices import Slice, grid_through, slice_through, stretches
from planner.calibration.calibrated import Models
from planner.models.lines import MELT
from planner.problem.study import Study
from planner.region.assessment import VERDICTS
from planner.region.tested import proven, tested
from planner.spec.rows import Array, Rows
from planner.workflow.predicting import rows_of, shortest_safe

POINTS, TIMES = 71, 36
_POSSIBLE, _LIKELY = VERDICTS.index("possible"), VERDICTS.index("likely")


@dataclass(frozen=True)
class ProcessWindow:
    """Where one alloy passes. If it is a tested melt, its own results overrule the models."""

    along: str
    time: str | None
    """None if the template's treatment has no time. The plane then has one axis."""
    plane: Slice
    stretches: list[list[float | str]]
    """The first and last value of each stretch of ``along`` that is likely to pass, or has."""
    shortest: list[Record]
    """For each value of ``along`` within them, the shortest safe ``time``, where there is one."""
    specimens: list[Record]
    """The rows of ``Campaign.tested`` that lie in the plane."""


def window_axis(study: Study) -> str | None:
    """The variable along which a window is given: the template's, or else the first that varies."""
    space = study.space
    varied = [name for name in space.free if name in space.process]
    preferred = (study.template.window or ())[:1]
    return min(
        varied,
        key=lambda name: (name not in preferred, name in space.of_melt, bool(space.choices(name))),
        default=None,
    )


def window(models: Models, sheet: Sheet) -> ProcessWindow | None:
    """The window of the sheet's alloy. None if no variable varies, or there are no constraints."""
    study, along = models.study, window_axis(models.study)
    if not (along and study.conditions) or along in study.judged_at:
        return None
    space, alloy = study.space, rows_of(models, sheet, along)
    temperature, time = study.template.window or (None, None)
    time = time if temperature == along and time in space.variables else None
    specimens = _own_specimens(models, alloy, along, time)
    places = [space.numbers({along: row[along]})[along] for row in specimens]
    axes = {along: np.union1d(space.grid(along, POINTS), places)}
    if time:
        span = space.process.get(time)
        low, high = (span.low, span.high) if span else space.variables[time].usual or (1, 1e5)
        axes[time] = np.unique(significant(np.geomspace(max(low, high / 1e4), high, TIMES), 2))
    plane = slice_through(models, alloy, axes)
    _overrule(models, plane, grid_through(alloy, axes), specimens, time)
    by_place = plane.grade.reshape(len(axes[along]), -1)
    inside = _inside(axes[along], by_place.max(axis=1) >= _LIKELY, places, specimens)
    named = space.named(axes)[along].tolist()
    found = [[named[first], named[last]] for first, last in stretches(space, along, inside)]
    shortest: list[Record] = []
    if time and inside.any():
        values = axes[along][inside]
        safe = shortest_safe(models, grid_through(alloy, {along: values}))
        # The melt's own results may have overruled a hold that the models find safe.
        column = np.searchsorted(axes[time], safe).clip(max=len(axes[time]) - 1)
        stands = np.isfinite(safe) & (by_place[np.flatnonzero(inside), column] >= _LIKELY)
        shortest = records({along: values[stands], time: safe[stands]})
    return ProcessWindow(along, time, plane, found, shortest, specimens)


def _own_specimens(models: Models, alloy: Rows, along: str, time: str | None) -> list[Record]:
    """The tested specimens of the alloy's melt, unless they differ in a third variable."""
    space, numbers = models.study.space, models.melt_numbers
    fixed = [n for n in space.variables if n not in (along, time) and not alloy.gaps(n)[0]]
    own = [s for s in models.specimens("done") if numbers[s.melt] == alloy[MELT][0]]
    stated = (
        (row, space.numbers({n: row[n] for n in fixed if n in row})) for row in tested(models, own)
    )
    return [row for row, at in stated if along in row and all(at[n] == alloy[n][0] for n in at)]


def _overrule(
    models: Models, plane: Slice, rows: Rows, specimens: list[Record], time: str | None
) -> None:
    """Rejects what the melt's own quantities rule out, such as a hold below its measured Ms.

    Where a specimen missed, nothing stays likely. A hold that was too short speaks only for
    those that are no longer.
    """
    study, along, grade = models.study, next(iter(plane.axes)), plane.grade.reshape(-1)
    for condition in study.conditions:
        if study.quantities[condition.quantity].per == "melt":
            grade[proven(models, rows, condition) < 0] = 0
    timed = {condition.constraint for condition in study.conditions if condition.limit == time}
    for specimen in (row for row in specimens if row["missed"]):
        there = rows[along] == study.space.numbers({along: specimen[along]})[along]
        if time and time in specimen and timed.intersection(specimen["missed"]):
            there &= rows[time] <= specimen[time]
        grade[there] = np.minimum(grade[there], _POSSIBLE)


def _inside(values: Array, likely: Array, places: list[float], specimens: list[Record]) -> Array:
    """Which values are in the window: the likely ones, those that worked, and those between.

    Values between two that worked count only if no other specimen lies there. Once a specimen has
    worked, stretches in which none has are left out.
    """
    worked = [at for at, row in zip(places, specimens, strict=True) if row["standing"] == "worked"]
    if not worked:
        return likely
    inside = likely | np.isin(values, worked)
    for low, high in pairwise(sorted(worked)):
        if not any(low < place < high for place in places):
            inside |= (low <= values) & (values <= high)
    stretch = np.cumsum(~inside)
    return inside & np.isin(stretch, stretch[np.isin(values, worked)])
