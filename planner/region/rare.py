"""Finds regions that are too small for uniform points to hit, by subset simulation.

A small share is a product of large ones. The tenth of the points that come closest to passing are
kept, copied, and moved by Markov chains until they are uniform within that tenth of the space
again; then the same is done within it, until the points pass (Au and Beck, 2001).
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from planner.calibration.calibrated import Models
from planner.region.assessment import Assessment
from planner.spec.rows import Array

LEVELS = {"high": -1.0, "mid": 0.0, "low": 1.0}
"""The headroom above which a row passes at each tolerance."""
SMALLEST_SHARE = 1e-10
"""A region is not sought any further."""

_POINTS = 600
_KEPT = 0.1  # The share of the points that goes on to the next level.
_MOVES = 6  # Steps of the Markov chains at each level.
_ACCEPTED_MOVES = 0.35  # The chains' stride is tuned to this share.


@dataclass(frozen=True)
class Subset:
    """Uniform points within a part of the space."""

    share: float
    positions: Array
    """Shape (points, ranges), as ``Space.at`` takes them."""
    headroom: Array

    def above(self, level: float) -> "Subset":
        """The part whose headroom exceeds the level."""
        kept = self.headroom > level
        return Subset(self.share * float(kept.mean()), self.positions[kept], self.headroom[kept])

    def best(self, count: int) -> "Subset":
        """The part with the ``count`` points of most headroom. A tie makes it fewer, or more."""
        if len(self.headroom) <= count:
            return self
        level = np.partition(self.headroom, -count - 1)[-count - 1]
        if not (self.headroom > level).any():
            level = self.headroom[self.headroom < level].max(initial=-np.inf)
        return self.above(level)


def headroom(judged: Assessment) -> Array:
    """Each row's tightest margin, in half-widths of its interval: see ``LEVELS``.

    A rule has no interval. Where it fails, its headroom falls with its distance from the limit,
    so that a search can tell a near miss from a far one.
    """
    least = np.full(judged.count, np.inf)
    for margin in judged.margins:
        if np.isinf(margin.edge):  # Too few results: never rejected, and never accepted.
            room = 0.99 * np.tanh(margin.z)
        elif judged.predictions.models.study.is_rule(margin.condition.quantity):
            size = np.abs(margin.threshold) + 1
            room = np.where(margin.z > 0, np.inf, -1 - np.log1p(np.abs(margin.centre) / size))
        else:
            room = margin.z / margin.edge
        least = np.minimum(least, room)
    return least


def regions(
    models: Models, start: Subset, tolerances: Collection[str]
) -> Iterator[tuple[str, Subset]]:
    """The part of ``start`` that passes at each of the tolerances, as far as any does."""
    random, subset, stride = np.random.default_rng(0), start, 0.5
    for tolerance in sorted(tolerances, key=LEVELS.__getitem__):
        goal, reached = LEVELS[tolerance], -np.inf
        while (subset.headroom > goal).sum() < _KEPT * _POINTS:
            kept = subset.best(int(_KEPT * _POINTS))
            level = kept.headroom.min()
            # The levels rise ever more slowly, so their pace shows when a goal is out of reach.
            levels_left = np.log(SMALLEST_SHARE / kept.share) / np.log(_KEPT)
            if levels_left < 0 or not level > reached:
                break
            if reached > LEVELS["high"] and goal - level > levels_left * (level - reached):
                break
            if level > goal:
                kept, level = subset.above(goal), np.nextafter(goal, np.inf)
            subset, stride = _spread(models, kept, level, stride, random)
            reached = level
        subset = subset.above(goal)
        if not subset.share:
            return
        if len(subset.headroom) < _POINTS:
            subset, stride = _spread(models, subset, np.nextafter(goal, np.inf), stride, random)
        yield tolerance, subset


def _spread(
    models: Models, seeds: Subset, level: float, stride: float, random: np.random.Generator
) -> tuple[Subset, float]:
    """Spreads copies of the seeds by Metropolis steps above ``level``, and tunes the stride.

    Half the steps are differences between two points (differential evolution), which follow a
    slanted region. The others move a few inputs alone, and sometimes far.
    """
    space = models.study.space
    copies = np.resize(random.permutation(len(seeds.headroom)), _POINTS)
    positions, rooms = seeds.positions[copies], seeds.headroom[copies]
    is_free = np.isin(list(space.ranges), space.free)
    for _ in range(_MOVES):
        first, second = positions[random.integers(_POINTS, size=(2, _POINTS))]
        widths = np.maximum(positions.std(axis=0), 10 ** random.uniform(-3, -0.5, (_POINTS, 1)))
        singly = random.normal(0, 2 * widths) * (random.random(positions.shape) < 0.3)
        # Small regions often lie at an end of a range. Only a step along the axes is still
        # symmetric, as Metropolis needs, when it is reflected there.
        reflected = 1 - np.abs(1 - np.abs(positions + stride * singly * is_free) % 2)
        slanted = positions + stride * (first - second) * is_free
        tried = np.where(random.random((_POINTS, 1)) < 0.5, slanted, reflected)
        tried = np.where(space.contains(tried)[:, None], tried, positions)
        room = headroom(Assessment(models, space.at(tried)))
        moved = (room >= level) & (tried != positions).any(axis=1)
        positions[moved], rooms[moved] = tried[moved], room[moved]
        stride = min(stride * float(np.exp(moved.mean() - _ACCEPTED_MOVES)), 1.0)
    return Subset(seeds.share, positions, rooms), stride
