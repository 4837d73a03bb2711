"""Verdicts over two inputs while the others stay fixed: process windows, and slices of the space.

An average over the whole space hides a small region that passes. A plane through an alloy that
works shows it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from planner._util.threads import CHUNK, in_threads
from planner.calibration.calibrated import Models
from planner.region.assessment import Assessment
from planner.spec.rows import Array, Rows
from planner.spec.space import Space

POINTS = 40
"""Along each side of a slice."""
_MOST_INPUTS = 4


@dataclass(frozen=True)
class Slice:
    """The verdicts on one alloy over a grid of one or two of its inputs."""

    axes: Mapping[str, Array]
    """The values of the horizontal input, and then of the vertical one."""
    grade: Array
    """Indices into ``VERDICTS``, shape (horizontal values, vertical values)."""
    chance: Array
    """Of passing everything, in the same shape."""
    objective: Array
    """The predicted centre of the objective, or NaN, in the same shape."""


def grid_through(alloy: Rows, axes: Mapping[str, Array]) -> Rows:
    """The one row ``alloy`` at every combination of these inputs' values, the last fastest."""
    mesh = [values.ravel() for values in np.meshgrid(*axes.values(), indexing="ij")]
    rows = alloy.take(np.zeros(len(mesh[0]), dtype=int))
    return rows.having(dict(zip(axes, mesh, strict=True)))


def stretches(space: Space, name: str, passes: Array) -> list[list[int]]:
    """The first and last index of each run of True. Names have no order, so each stands alone."""
    if space.choices(name):
        return [[index, index] for index in np.flatnonzero(passes).tolist()]
    edges = np.flatnonzero(np.diff(passes, prepend=False, append=False))
    return (edges.reshape(-1, 2) - [0, 1]).tolist()


def slice_through(
    models: Models, alloy: Rows, axes: Mapping[str, Array], objective: str | None = None
) -> Slice:
    """Judges the alloy at every combination of the values in ``axes``."""

    def judge(part: Rows) -> Array:
        judged, centre = Assessment(models, part), np.full(part.count, np.nan)
        if objective and objective in models.study.quantities:
            centre = judged.predictions.as_judged.interval(objective).centre
        return np.stack([judged.grade, judged.p_accept, centre])

    found = np.hstack(list(in_threads(judge, grid_through(alloy, axes).chunks(CHUNK))))
    grade, chance, centre = found.reshape(3, *map(len, axes.values()))
    return Slice(axes, grade.astype(int), chance, centre)


def slices(models: Models, alloy: Rows, objective: str | None = None) -> list[Slice]:
    """A slice over each pair of the four inputs that matter most around this alloy.

    An input matters by how much of its range fails, and by how far it moves the objective.
    Each is shown over what is possible along it, and as much again to either side.
    Beyond the limit on the sum of the elements, the grade is -1.
    """
    study, space = models.study, models.study.space
    grids = {name: space.grid(name, POINTS) for name in space.free if name not in study.judged_at}
    lines = [slice_through(models, alloy, {name: grids[name]}, objective) for name in grids]
    failing = np.array([1 - line.chance.mean() / max(line.chance.max(), 1e-9) for line in lines])
    moving = np.nan_to_num([np.ptp(line.objective) for line in lines])
    weights = dict(zip(grids, failing + moving / moving.max(initial=1e-12), strict=True))
    names = sorted(grids, key=lambda name: -weights[name])[:_MOST_INPUTS]
    for name, line in zip(list(grids), lines, strict=True):
        if not space.ranges[name].only:
            grids[name] = _zoomed(space, name, np.append(grids[name][line.grade > 0], alloy[name]))
    planes = []
    for pair in combinations(names, 2):
        axes = {name: grids[name] for name in pair}
        plane = slice_through(models, alloy, axes, objective)
        added = grid_through(alloy, axes).matrix(space.elements).sum(axis=1)
        plane.grade[added.reshape(plane.grade.shape) > space.sum_limit] = -1
        planes.append(plane)
    return planes


def _zoomed(space: Space, name: str, wanted: Array) -> Array:
    """Even steps over three times the span of these values, within the input's range or theirs."""
    with np.errstate(divide="ignore"):
        places = np.nan_to_num(space.to_unit(name, wanted), neginf=0.0)
    room = max(np.ptp(places), 0.1)
    low = np.clip(places.min() - room, min(places.min(), 0), 1)
    high = np.clip(places.max() + room, 0, max(places.max(), 1))
    return space.from_unit(name, np.linspace(low, high, POINTS))
