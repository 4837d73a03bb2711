"""What any melt must meet, whatever the goal. The search ranks by this before any value."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial.distance import cdist

from lab_data.records import Melt
from planner.acquisition.context import Context
from planner.acquisition.grid import Ladder
from planner.acquisition.pool import broken_rules
from planner.acquisition.readings import Readings
from planner.region.assessment import VERDICTS
from planner.spec.rows import Array, Rows

# Distances between compositions, with each element's searched range as its unit. All judgements.
_SAME_MELT = 0.04  # About the scatter of an analysis.
# From a failed casting, as the root mean square over the elements. Its largest additions must
# differ by themselves, or a pinch of a minor element would pass for another alloy.
_FROM_FAILED, _FROM_FAILED_MAIN, _MAIN_ADDITIONS = 0.13, 0.10, 3

BARRED, SHORT_OF_VERDICT, CROWDED, OVERTIME = range(4)
"""The columns of ``Admissibility.faults``, gravest first."""


class Admissibility:
    def __init__(self, context: Context, verdict: str, replicates: int) -> None:
        self._context, self._space = context, context.grid.space
        self._grade, self._replicates = VERDICTS.index(verdict), replicates
        self._readings = Readings(context.models)
        melts = context.models.contents.melts.values()
        self._taken = self._space.positions(
            self._comparable([melt for melt in melts if melt.status in ("cast", "pending")])
        )
        self._failed = self._comparable([melt for melt in melts if melt.status == "failed"])
        self.tested = torch.cat([context.X_done, context.X_pending]).numpy()
        """Every specimen that is done, pending or chosen."""

    def add(self, melt: Array) -> None:
        """Takes a chosen melt (specimens, columns) into account."""
        self._taken = np.vstack(
            [self._taken, self._space.positions(self._context.decode(melt[:1]))]
        )
        self.tested = np.vstack([self.tested, melt])

    def faults(self, X: torch.Tensor, ladder: Ladder | None, hours: float) -> Array:
        """Shape (melts, 4), and 0 where all is well. ``hours`` is what one melt may take."""
        melts, judged = X.numpy(), self._context.assess(X)
        rows, shape = judged.predictions.rows, melts.shape[:2]
        is_new = melts[:, 0, -1] < 0
        positions = self._space.positions(self._context.decode(melts[:, 0]))
        near = (cdist(positions, self._taken) < _SAME_MELT).any(axis=1)
        near |= self._near_failed(positions)
        broken = broken_rules(judged)
        for name in self._space.process.keys() & self._context.programme.inputs:
            broken = broken + (rows[name] - self._space.ranges[name].high).clip(min=0)

        faults = np.zeros((len(melts), 4))
        faults[:, BARRED] = is_new * (near + broken.reshape(shape).max(axis=1))
        # A reading outweighs a verdict, which the models may owe to doubting that reading.
        refuted = sum(fails for _, _, fails in self._readings.broken(rows))
        short = (judged.grade < self._grade) + 2 * refuted
        faults[:, SHORT_OF_VERDICT] = short.reshape(shape).sum(axis=1)
        if ladder:
            column = self._context.columns.index(ladder.name)
            values, tested = melts[..., column], self._tested_at(melts[:, 0, -1], column)
            faults[:, BARRED] += (values[..., None] == tested[:, None]).sum(axis=(1, 2))
            faults[:, CROWDED] = ladder.crowding(values, tested)
        if np.isfinite(hours):
            faults[:, OVERTIME] = (self.hours(X) - hours).clip(min=0)
        return faults

    def hours(self, X: torch.Tensor) -> Array:
        """How long each melt's specimens occupy the instrument."""
        each = self._context.programme.seconds(self._context.assess(X).predictions)
        return self._replicates * each.reshape(X.shape[:2]).sum(axis=1) / 3600

    def _tested_at(self, numbers: Array, column: int) -> Array:
        """One column of the other specimens of each of these melts, padded with NaN."""
        tested = self.tested[np.isin(self.tested[:, -1], numbers[numbers >= 0])]
        return np.where(numbers[:, None] == tested[:, -1], tested[:, column], np.nan)

    def _near_failed(self, positions: Array) -> Array:
        varied = np.array([span.low < span.high for span in self._space.elements.values()])
        contents = self._failed.matrix(self._space.elements)[:, varied]
        if not contents.size:
            return np.full(len(positions), bool(self._failed.count))
        squares = np.square(positions[:, None] - self._space.positions(self._failed))[..., varied]
        main = np.take_along_axis(squares, np.argsort(-contents)[None, :, :_MAIN_ADDITIONS], axis=2)
        near = (squares.mean(axis=2) < _FROM_FAILED**2) | (main.mean(axis=2) < _FROM_FAILED_MAIN**2)
        return near.any(axis=1)

    def _comparable(self, melts: Sequence[Melt]) -> Rows:
        """Those of the melts that agree with this week's fixed elements."""
        rows = Rows.from_records([melt.composition for melt in melts])
        same = np.ones(len(melts), dtype=bool)
        for name, span in self._space.elements.items():
            if span.low == span.high:
                same &= np.abs(rows[name] - span.low) <= 5 * span.step
        return rows.take(same)
