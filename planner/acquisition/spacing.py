"""Keeps the specimens of a melt apart, so that no treatment is all but repeated."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from planner.acquisition.context import Context
from planner.models.lines import MELT
from planner.spec.rows import Array
from planner.spec.space import Space
from planner.spec.template import Range

_DRAWN, _ON_OFFER = 1024, 256  # Treatments that are drawn, and different ones that are kept.
_DEFAULT_GAP = 1 / 24  # Of the range, for a variable that states no ``apart``. A judgement.
_TINY = 1e-9


class Spacing:
    """Two specimens are apart if they differ by its gap in at least one variable.

    Melts are arrays (melts, specimens, columns). ``space`` is the context's, or a part of it.
    ``listed`` names variables whose values the lab has listed, so that any difference is enough.
    """

    def __init__(self, context: Context, space: Space, listed: Collection[str] = ()) -> None:
        self.space, self._context, self._random = space, context, context.random
        self.searched = [name for name in space.of_specimen if name in context.space.free]
        """The variables in which the search can make the specimens of a melt differ."""
        # Without any variable, the melt's number stands in: all its specimens are then alike.
        names = list(dict.fromkeys([*self.searched, *listed])) or [MELT]
        self._columns = [context.columns.index(name) for name in names]
        self._is_log = np.array([space.is_log(name) for name in names], dtype=bool)
        rows = space.snap(space.sample(_DRAWN, self._random))
        drawn = context.encode(rows.having({MELT: -1.0})).numpy()
        different = np.unique(drawn[:, self._columns], axis=0, return_index=True)[1]
        self.offered = drawn[np.sort(different)[:_ON_OFFER]]
        """Points with different treatments: all that there are, unless there are many."""
        self._widths = np.ptp(self._scaled(drawn), axis=0) + _TINY
        stated = np.array([0.0 if name == MELT else space.variables[name].apart for name in names])
        gaps = np.where(stated, stated, _DEFAULT_GAP * self._widths)
        self._gaps = np.where([name in listed for name in names], _TINY, gaps)

    def with_baths(self, in_use: Collection[float], count: int, liked: Array) -> "Spacing":
        """With the first variable kept to the values in use, and others up to ``count`` in all.

        The others are those of the first ``liked`` points that are apart from all before them.
        """
        name, baths = self.searched[0], list(in_use)
        values = self.space.snap(self._context.decode(np.vstack([liked, self.offered])))[name]
        scale = np.log10 if self._is_log[0] else np.asarray
        while len(baths) < count:
            room = np.abs(scale(values)[:, None] - scale(baths)).min(axis=1, initial=self._gaps[0])
            baths.append(values[room.round(9).argmax()])
        process = {**self.space.process, name: Range.among(baths)}
        return Spacing(self._context, replace(self.space, process=process))

    def differences(self, melts: Array, tested: Array) -> Array:
        """From each specimen, as it would be run, to its melt's earlier and ``tested`` ones.

        The shape is (melts, specimens, other specimens, variables). Where there is no such other
        specimen, the difference is infinite.
        """
        numbers, index = np.unique(melts[:, 0, -1], return_inverse=True)
        known = np.flatnonzero(np.isin(numbers, tested[:, -1]))
        own = [self._scaled(tested[tested[:, -1] == number]) for number in numbers[known]]
        others = np.full((len(numbers), max(map(len, own), default=0), len(self._gaps)), np.inf)
        for place, specimens in zip(known, own, strict=True):
            others[place, : len(specimens)] = specimens
        planned = self._context.assess(melts).predictions.rows.matrix(self._context.columns)
        at = self._scaled(planned.reshape(melts.shape))
        differences = np.abs(at[:, :, None] - np.concatenate([at, others[index]], axis=1)[:, None])
        differences[:, *np.triu_indices(melts.shape[1])] = np.inf
        return differences

    def repeats(self, differences: Array) -> Array:
        """Which specimens (melts, specimens) have the treatment of another of their melt."""
        return (differences == 0).all(axis=3).any(axis=2)

    def crowding(self, differences: Array) -> Array:
        """By how much each melt's specimens fall short of being apart; 0 if they are apart."""
        apart = (differences / self._gaps).max(axis=3)
        return np.square((1 - apart).clip(min=0)).sum(axis=(1, 2)).round(9)

    def variety(self, differences: Array) -> Array:
        """From 0 to 1: how evenly each melt's specimens cover the range of every variable."""
        even = self._widths / (1 + np.isfinite(differences).sum(axis=2))
        return np.minimum(differences.min(axis=2) / even, 1).mean(axis=(1, 2))

    def shaken(self, melts: Array, jitter: float, evenly: float, squeezed: bool = False) -> Array:
        """The melts with each treatment moved by about ``jitter`` times its range, and spread.

        With the chance ``evenly``, a variable instead has one of a melt's specimens in each equal
        part of its range, as in a Latin hypercube.
        """
        rows, random, shape = self._context.decode(melts), self._random, melts.shape[:2]
        for name in self.searched:
            near = self.space.to_unit(name, rows[name]).reshape(shape)
            parts = random.random(shape).argsort(axis=1) + random.random((len(melts), 1))
            is_even = random.random((len(melts), 1)) < evenly
            moved = np.where(is_even, parts / shape[1], random.normal(near, jitter))
            rows[name] = self.space.from_unit(name, moved.clip(0, 1).ravel())
        snapped = self.space.snap(rows)
        rows |= {name: snapped[name] for name in self.searched}
        return self.spread(rows.matrix(self._context.columns).reshape(melts.shape), squeezed)

    def spread(self, melts: Array, squeezed: bool = False) -> Array:
        """The melts with each crowded specimen moved to the nearest treatment that has room.

        If ``squeezed``, some melts get less than the gap, for a window that has no more room.
        """
        if melts.shape[1] == 1:
            return melts
        melts, offered = melts.copy(), self._scaled(self.offered) / self._gaps
        at = self._scaled(melts) / self._gaps
        enough = self._random.uniform(0, 2, (len(melts), 1)).clip(0 if squeezed else 1, 1) - _TINY
        room = enough.repeat(len(offered), axis=1)  # From the specimens so far to those on offer.
        for index in range(1, melts.shape[1]):
            room = np.minimum(room, cdist(at[:, index - 1], offered, "chebyshev"))
            near = np.abs(at[:, :index] - at[:, [index]]).max(axis=2) < enough
            crowded = np.flatnonzero(near.any(axis=1))
            best = (room[crowded] - 1e-6 * cdist(at[crowded, index], offered)).argmax(axis=1)
            at[crowded, index] = offered[best]
            melts[crowded[:, None], index, self._columns] = self.offered[best][:, self._columns]
        return np.take_along_axis(melts, at[..., :1].argsort(axis=1), axis=1)

    def _scaled(self, points: Array) -> Array:
        """The variables of points (..., columns), with the logarithmic ones in decades."""
        values = points[..., self._columns]
        return np.log10(values, out=values, where=self._is_log)
