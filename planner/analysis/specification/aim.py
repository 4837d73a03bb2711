"""Searches for the aim of a specification, as far as the lab leaves it open."""

from collections.abc import Mapping
from functools import partial
from itertools import chain

import numpy as np

from planner.acquisition.evolution import Effort, best_rows
from planner.acquisition.objectives import Objectives
from planner.analysis.specification.box import Box, Tolerances, judge, promise, works
from planner.calibration.calibrated import Models, Predictions
from planner.region.assessment import Assessment
from planner.spec.rows import Array, Rows
from planner.spec.space import Space

_STARTS = 4096
_LIKELIEST = Effort(generations=8, parents=64, children=256)
_FIRST = Effort(generations=20, parents=24, children=128, first_step=0.15, last_step=0.03)
_LATER = Effort(generations=8, parents=24, children=64, first_step=0.04, last_step=0.01)


def best_box(
    models: Models,
    space: Space,
    tolerances: Tolerances,
    objectives: Objectives,
    given: Mapping[str, float],
) -> Box:
    """The best box by the objectives among those that hold, or else the one that passes best.

    To judge every corner of every candidate would take too long. The search judges the few
    corners that look hardest, and goes on with one more whenever its winner fails at another.
    """
    space, random = tolerances.inside(space), np.random.default_rng(0)
    varied = [name for name in space.free if name not in given]
    tested = models.rows_of(models.specimens("done"))
    starts = Rows.joined([space.sample(_STARTS if varied else 1, random), tested])
    starts = starts.filled(space.middle)
    aims = space.snap(Rows((name, starts[name]) for name in space.ranges)).having(given)
    if not varied:
        return Box(models, tolerances, aims.take(slice(1)))

    search = partial(best_rows, space, random=random, varied=varied)
    likeliest, _ = search(aims, lambda rows: promise(Assessment(models, rows)), effort=_LIKELIEST)
    # Several objectives count alike, each in units of its spread among the likeliest aims.
    spreads = np.ma.masked_invalid(_merits(models.at(likeliest), objectives)).std(axis=0).filled(1)

    fallback = Box(models, tolerances, likeliest.take(slice(1)))

    def score(offsets: Array, rows: Rows) -> Array:
        judged, shape = judge(models, tolerances, rows, offsets), (rows.count, len(offsets))
        holds = works(judged).reshape(shape).all(axis=1)
        is_safe = _has_reserve(judged, fallback.judged).reshape(shape).all(axis=1)
        merits = _merits(judged.predictions, objectives)[:: len(offsets)]
        merit = np.nan_to_num(merits @ (1 / np.maximum(spreads, 1e-12)), nan=-1e300)
        worst = promise(judged).reshape(shape).min(axis=1)
        return np.column_stack(
            [holds, holds & (is_safe | (not objectives.signs)), holds * merit, worst]
        )

    aims, centre, corners = likeliest, np.zeros(len(likeliest)), fallback.hardest_corners
    for turn, effort in enumerate([_FIRST, *[_LATER] * 4]):
        aims, scores = search(aims, partial(score, np.vstack([centre, corners])), effort=effort)
        box = Box(models, tolerances, aims.take(slice(1)))
        if turn and (box.holds or not scores[0, 0]):
            break
        corners = np.unique([*corners, box.worst, *box.hardest_corners], axis=0)
    others = (Box(models, tolerances, aim) for aim in aims.chunks(1) if scores[0, 0])
    holding = (each for each in chain([box], others, [fallback]) if each.holds)
    return next(holding, box if works(box.judged)[0] else fallback)


def _has_reserve(judged: Assessment, likeliest: Assessment) -> Array:
    """Whether each row would still be accepted if every prediction were somewhat worse.

    An objective drives the aim to the edge of what is accepted, and furthest where the models
    happen to be too hopeful (the optimizer's curse). So the aim keeps one standard deviation of the
    models' own uncertainty in hand, or else half of what the ``likeliest`` aim's heats have.
    """
    has_reserve = np.ones(judged.count, dtype=bool)
    for margin, best in zip(judged.margins, likeliest.margins, strict=True):
        own = np.sqrt(margin.posterior.variance) / (margin.posterior.spread + 1e-12)
        has_reserve &= margin.z > margin.edge + own.clip(max=max(best.z.min() - best.edge, 0) / 2)
    return has_reserve


def _merits(predictions: Predictions, objectives: Objectives) -> Array:
    """The predicted objectives (rows, objectives), with more as better; NaN where withheld."""
    merits = [objectives.merit(n, predictions.interval(n).centre) for n in objectives.names]
    return np.reshape(merits, (-1, predictions.rows.count)).T
