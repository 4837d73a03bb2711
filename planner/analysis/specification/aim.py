"""The aim of a specification, as far as the lab leaves it open."""

from collections.abc import Mapping

import numpy as np

from lab_data.elements import ELEMENTS
from planner.acquisition.grid import Grid
from planner.acquisition.programme import Programme
from planner.acquisition.request import Objectives
from planner.acquisition.scatter import Scatter
from planner.analysis.specification.ranges import works
from planner.calibration.calibrated import Models, Predictions
from planner.region.assessment import Assessment
from planner.spec.rows import Array, Rows
from planner.spec.template import Range

_STARTS = 8192
_PARENTS = 24
_CHILDREN = 192
_GENERATIONS = 16
_MISSES = 8  # Casts that are tried about each aim,
_MISS = 3.0  # each element off by this many standard deviations, and the process by half-steps.
_INSIDE = 2.0  # Standard deviations that an aim keeps from the ends of the search range.
_HOPELESS = -10.0  # A log chance below which one miss is no worse than another.


def best_aim(
    models: Models, grid: Grid, scatter: Scatter, objectives: Objectives, given: Mapping[str, float]
) -> tuple[dict[str, float], bool]:
    """The best by the objectives among aims that pass even when the cast is off, and True.

    Without objectives, the one likeliest to pass; so too, with False, if no aim is that safe. The
    search is an evolution on the lab's grid, from uniform points and the tested specimens.
    """
    space, random, programme = grid.space, np.random.default_rng(0), Programme(models)
    names = list(space.ranges)
    stated = [name for name in given if name in names or name in ELEMENTS]
    if given.keys() >= {*names}:
        return {name: given[name] for name in stated}, True
    signs = random.choice([-1.0, 1.0], (_MISSES // 2, len(names)))
    signs = np.vstack([signs, -signs])

    inner = np.array([_inner(models.study.space.ranges[name], scatter, name) for name in names])

    def rows(points: Array) -> Rows:
        return grid.snap(Rows(zip(names, points.clip(*inner.T).T, strict=True))).having(given)

    def judge(aims: Rows) -> Array:
        """Columns: whether safe, the mean log chance, and the objectives."""
        aimed = Assessment(models, programme.applied(models.at(aims)).at(given).rows)
        aims = Rows({name: aimed.predictions.rows[name] for name in (*aims, *space.variables)})
        cast = aims.take(np.arange(aims.count).repeat(_MISSES))
        for name, sign in zip(names, np.tile(signs, (aims.count, 1)).T, strict=True):
            span = models.study.space.ranges[name]
            miss = _MISS * (scatter.sd(name, cast[name]) if name in ELEMENTS else span.step / 2)
            ends = np.minimum(span.low, cast[name]), np.maximum(span.high, cast[name])
            cast[name] = (cast[name] + sign * miss).clip(*ends)
        missed = Assessment(models, cast)
        safe = works(aimed) & works(missed).reshape(-1, _MISSES).all(axis=1)
        chances = missed.log_chance.clip(min=_HOPELESS).reshape(-1, _MISSES)
        chance = aimed.log_chance + chances.mean(axis=1)
        return np.column_stack([safe, chance, *_merits(aimed.predictions, objectives)])

    tested = models.rows_of(models.specimens("done"))
    starts = [space.sample(_STARTS, random), *([tested] if tested.count else [])]
    points = rows(np.vstack([start.matrix(names) for start in starts])).matrix(names)
    points = points[np.argsort(-Assessment(models, rows(points)).log_chance)[: 2 * _CHILDREN]]
    scores = judge(rows(points))
    # Several objectives count alike, each in units of its spread among the starts.
    weights = 1 / np.maximum(scores[:, 2:].std(axis=0), 1e-12)

    def ranking() -> Array:
        merit = scores[:, 0] * (scores[:, 2:] @ weights)
        return np.lexsort((-scores[:, 1], -merit, -scores[:, 0]))

    for generation in range(_GENERATIONS):
        order = ranking()
        best = order[np.sort(np.unique(points[order], axis=0, return_index=True)[1])][:_PARENTS]
        points, scores = points[best], scores[best]
        unit = np.column_stack([space.to_unit(n, points[:, i]) for i, n in enumerate(names)])
        parent, first, second = unit[random.integers(len(unit), size=(3, _CHILDREN))]
        nudge = random.normal(0, 0.2 * 0.85**generation, parent.shape)
        moved = parent + nudge * (random.random(parent.shape) < 0.3)
        moved = (moved + (first - second) * random.uniform(0, 0.7, (_CHILDREN, 1))).clip(0, 1)
        children = rows(
            np.column_stack([space.from_unit(n, moved[:, i]) for i, n in enumerate(names)])
        )
        points = np.vstack([points, children.matrix(names)])
        scores = np.vstack([scores, judge(children)])
    best = ranking()[:1]
    aim = programme.applied(models.at(rows(points[best]))).rows.having(given)
    return {name: float(aim[name][0]) for name in [*names, *stated]}, bool(scores[best[0], 0])


def _inner(span: Range, scatter: Scatter, name: str) -> tuple[float, float]:
    """An element's range less the scatter of casting, since a specification ends at its ends."""
    ends = np.array([span.low, span.high])
    room = _INSIDE * scatter.sd(name, ends) if name in ELEMENTS else np.zeros(2)
    return min(span.low + room[0], ends.mean()), max(span.high - room[1], ends.mean())


def _merits(predictions: Predictions, objectives: Objectives) -> list[Array]:
    """For each objective, a value of which more is better."""

    def centre(name: str) -> Array:
        return np.nan_to_num(predictions.as_judged.interval(name).centre)

    return [sign * centre(name) for name, sign in objectives.signs.items()] + [
        -np.abs(centre(name) - target) for name, target in objectives.targets.items()
    ]
