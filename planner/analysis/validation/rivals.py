"""Held-out predictions of the compared models, with cross-conformal intervals.

A fold's interval may rest only on models that never saw that fold. Cross-validating again within
each fold would take ten times the fits. Instead the folds are joined into five blocks, and each
*pair* of blocks is left out once: that one fit scores either block for the folds of the other.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from lab_data.errors import Refusal
from planner.calibration.conformal import conformal_width, fewest_groups
from planner.models.learned.cases import Cases
from planner.models.learned.inputs import Spread
from planner.models.split import Split
from planner.spec.constraint import Interval
from planner.spec.rows import Array, Formula
from planner.spec.template import Regressor

_BLOCKS = 5


class Comparison:
    """Tries regressors on the same cases and folds. It can be sent to other processes."""

    def __init__(self, cases: Cases, split: Split, coverage: float, limits: Array) -> None:
        """Predictions are clipped to the plausible ``limits``, as the planner's own are."""
        self.cases, self.split, self.coverage, self.limits = cases, split, coverage, limits
        self.distances = self._held_out(cases.distance)

    def intervals(self, rival: Regressor) -> Interval | Refusal:
        """A failure is returned, so that a model that needs more rows does not stop the others."""
        cases, folds = self.cases, self.split.folds[self.cases.lines]
        try:
            predicted = self._held_out(partial(cases.fitted, rival)).clip(*self.limits)
        except Refusal as refusal:
            return refusal
        ends = np.zeros((3, len(folds)))
        for fold, (centre, distances) in enumerate(zip(predicted, self.distances, strict=True)):
            own = folds == fold
            errors = np.where(own, np.nan, cases.targets - centre)
            if cases.is_constraint:
                low, high = self._prediction_sets(centre, errors)
            else:
                low, high = centre + np.outer([-1, 1], self._half_widths(errors, distances))
            ends[:, own] = centre[own], low[own], high[own]
        return Interval(*np.where(np.isinf(ends), ends, ends.clip(*self.limits)))

    def _held_out(self, learn: Callable[..., Formula]) -> Array:
        """For each fold, each row's value from a fit without both: shape (folds, rows), or NaN."""
        cases, split = self.cases, self.split
        values = np.full((len(split.left_outs), len(cases.lines)), np.nan)
        # With fewer alloys than this every interval is unbounded, whatever the scores.
        if split.groups_among(cases.lines[cases.censoring == 0]) > fewest_groups(self.coverage):
            blocks = np.arange(len(values)) % _BLOCKS
            for pair in combinations(np.unique(blocks), 2):
                folds = np.flatnonzero(np.isin(blocks, pair))
                lines = sum((split.left_outs[fold] for fold in folds), ())
                values[folds] = np.fmax(values[folds], cases.held_out(learn, lines))
        own = split.folds[cases.lines], np.arange(len(cases.lines))
        values[own] = cases.held_out(learn, *split.left_outs)
        return values

    def _half_widths(self, errors: Array, distances: Array) -> Array:
        exact = ~np.isnan(errors) & (self.cases.censoring == 0)
        if not exact.any():
            return np.full(len(errors), np.inf)
        spreads = Spread.of(errors[exact], distances[exact]).at(distances)
        return self._width(errors / spreads) * spreads

    def _prediction_sets(self, chance: Array, errors: Array) -> tuple[Array, Array]:
        """The least and the greatest label in each set, which always holds the likelier one.

        Each class is calibrated on its own, or the rarer one would pay for the other's coverage.
        """
        by_class = (np.where(self.cases.targets == label, errors, np.nan) for label in (0, 1))
        of_failing, of_passing = (max(self._width(each), 0.5) for each in by_class)
        return chance > of_failing, 1 - chance <= of_passing

    def _width(self, scores: Array) -> float:
        cases, known = self.cases, ~np.isnan(scores)
        alloys = self.split.groups[cases.lines[known]]
        return conformal_width(scores[known], cases.censoring[known], alloys, None, self.coverage)
