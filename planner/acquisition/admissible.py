"""What any melt must meet, whatever the goal. The search ranks by this before any value."""

import numpy as np
import torch
from scipy.spatial.distance import cdist

from planner.acquisition.context import Context
from planner.acquisition.request import Request
from planner.acquisition.scatter import is_analysis_of
from planner.acquisition.spacing import Spacing
from planner.region.assessment import VERDICTS
from planner.region.tested import proven
from planner.spec.rows import Array, Rows

# Distances between melts, with each input's range as its unit. All judgements.
_SAME_MELT = 0.04  # About the scatter of an analysis.
# From a failed casting, as the root mean square over the elements. Its largest additions must
# differ by themselves, or a pinch of a minor element would pass for another alloy.
_FROM_FAILED, _FROM_FAILED_MAIN, _MAIN_ADDITIONS = 0.13, 0.10, 3

BARRED, REPEATS, SHORT_OF_VERDICT, CROWDED, OVERTIME, IN_BATCH = range(6)
"""The columns of ``Admissibility.faults``, gravest first. A barred melt is never proposed."""


class Admissibility:
    """Finds the faults of melts (melts, specimens, columns), given the work done and chosen.

    ``verdict`` is the least that the goal asks of a specimen, and each is run ``replicates`` times.
    """

    def __init__(self, context: Context, request: Request, verdict: str, replicates: int) -> None:
        self._context, self._space, self._request = context, context.space, request
        self._grade, self._replicates = VERDICTS.index(verdict), replicates
        self.tested = torch.cat([context.X_done, context.X_pending]).numpy()
        """Every specimen that is done, pending or chosen."""
        self.melts = self._with_fixed_contents(context.encode_melts("cast", "pending"))
        """One point for each melt that is cast, pending or chosen."""
        self._failed = context.decode(self._with_fixed_contents(context.encode_melts("failed")))
        self.chosen = self.tested[:0]
        """The specimens of this batch so far."""
        self._bath = next((n for n in self._space.of_specimen if n in self._space.free), None)
        self.baths: set[float] = set()
        """The values that the batch uses of the first variable that is searched."""

    def add(self, melt: Array) -> None:
        """Takes a chosen melt (specimens, columns) into account."""
        self.melts = np.vstack([self.melts[self.melts[:, -1] != melt[0, -1]], melt[:1]])
        self.tested, self.chosen = np.vstack([self.tested, melt]), np.vstack([self.chosen, melt])
        self.use_baths(melt)

    def use_baths(self, points: Array) -> None:
        if self._bath:
            self.baths.update(self._context.decode(points)[self._bath].tolist())

    def faults(self, melts: Array, spacing: Spacing, differences: Array, hours: float) -> Array:
        """Shape (melts, 6), and 0 where all is well. ``hours`` is what one melt may take."""
        judged, shape = self._context.assess(melts), melts.shape[:2]
        rows, models = judged.predictions.rows, self._context.models
        broken, short = np.zeros(judged.count), 1.0 * (judged.grade < self._grade)
        for margin in judged.margins:
            condition, name = margin.condition, margin.condition.quantity
            if models.study.is_rule(name):
                broken += (-margin.centre).clip(min=0)
            elif isinstance(condition.limit, str) and models.study.quantities[name].per == "melt":
                # The models discount a lone surprise, but nobody holds below a measured Ms.
                short += 2 * (proven(models, rows, condition) < 0)
        for name in self._space.process.keys() & self._context.programme.inputs:
            broken += (rows[name] - self._space.ranges[name].high).clip(min=0)

        faults = np.zeros((len(melts), 6))
        faults[:, IN_BATCH] = np.isin(melts[:, 0, -1], self.chosen[:, -1])
        is_new = (melts[:, 0, -1] < 0) & (faults[:, IN_BATCH] == 0)
        faults[:, BARRED] = broken.reshape(shape).max(axis=1)
        if not self._request.confirm:  # To test a specification, one aim is cast several times.
            faults[:, BARRED] += is_new & self._is_needless(melts[:, 0])
        if self._request.baths and self._bath:
            most, baths = max(self._request.baths, len(self.baths)), rows[self._bath].reshape(shape)
            faults[:, BARRED] += [len(self.baths.union(each)) > most for each in baths.tolist()]
        faults[:, REPEATS] = spacing.repeats(differences).sum(axis=1)
        faults[:, SHORT_OF_VERDICT] = short.reshape(shape).sum(axis=1)
        faults[:, CROWDED] = spacing.crowding(differences)
        if self._request.hours:
            faults[:, OVERTIME] = (self.hours(melts) - hours).clip(min=0)
        return faults

    def hours(self, melts: Array) -> Array:
        """How long each melt's specimens occupy the instrument."""
        each = self._context.programme.seconds(self._context.assess(melts).predictions)
        return self._replicates * each.reshape(melts.shape[:2]).sum(axis=1) / 3600

    def agrees_with_melt(self, points: Array) -> Array:
        """Whether each point (n, columns) has the variables that its melt was given, if any."""
        shared = np.isin(self._context.columns, [*self._space.process.keys() & self._space.of_melt])
        first = np.vstack([self.tested, points])
        _, index, inverse = np.unique(first[:, -1], return_index=True, return_inverse=True)
        given = index[inverse[len(self.tested) :]]
        return (given >= len(self.tested)) | (first[given] == points)[:, shared].all(axis=1)

    def _with_fixed_contents(self, points: Array) -> Array:
        """The points that agree with the elements that are fixed, but for a casting's scatter."""
        rows, same = self._context.decode(points), np.ones(len(points), dtype=bool)
        for name in self._space.elements.keys() - self._space.free:
            same &= is_analysis_of(self._space.elements[name].low, rows[name])
        return points[same]

    def _is_needless(self, points: Array) -> Array:
        """Whether each point is all but a melt that the lab has, or is near one that failed."""
        here, there = (
            self._context.positions(x, self._space.of_melt) for x in (points, self.melts)
        )
        near = (cdist(here, there) < _SAME_MELT).any(axis=1)
        return near | self.is_near_failed(self._context.decode(points))

    def is_near_failed(self, rows: Rows) -> Array:
        """Whether each row's alloy is so like a failed casting that it may fail as well."""
        varied = np.isin(list(self._space.elements), self._space.free)
        if not (self._failed.count and varied.any()):
            return np.zeros(rows.count, dtype=bool)
        contents = self._failed.matrix(self._space.elements)[:, varied]
        here, there = map(self._space.positions, (rows, self._failed))
        squares = np.square(here[:, None] - there)[..., varied]
        main = np.take_along_axis(squares, np.argsort(-contents)[None, :, :_MAIN_ADDITIONS], axis=2)
        near = (squares.mean(axis=2) < _FROM_FAILED**2) | (main.mean(axis=2) < _FROM_FAILED_MAIN**2)
        return near.any(axis=1)
