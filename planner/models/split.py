"""Which rows each fold holds out. Calibration, validation and learned priors all split this way.

Rows are held out in groups, so that no model is scored on a twin of a row that it has learned.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from planner.models.alloys import alloy_groups
from planner.models.lines import MELT
from planner.problem.study import Study
from planner.spec.rows import Array, Rows


def groupings(study: Study, inputs: set[str]) -> list[tuple[str, ...]]:
    """The variables by which the rows of one alloy may be parted, the strictest way first.

    Whole alloys are held out where there are enough; else melts by their own variables; else
    single treatments.
    """
    variables = sorted(inputs & study.space.variables.keys())
    of_melt = [name for name in variables if study.space.variables[name].per == "melt"]
    return list(dict.fromkeys([(), tuple(of_melt), tuple(variables)]))


def stratified_folds(groups: Array, targets: Array, count: int = 10, seed: int = 0) -> Array:
    """A fold number from 0 for each row. With fewer groups than ``count``, each is a fold.

    The groups are ranked by their mean target and dealt out ``count`` at a time, the largest of a
    deal going to the fold that has the fewest rows so far.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    random = np.random.default_rng(seed)
    ranked = np.lexsort((random.random(len(sizes)), np.bincount(group, targets) / sizes))
    count = min(count, len(sizes))
    fold, filled = np.zeros(len(sizes), dtype=int), np.zeros(count, dtype=int)
    for start in range(0, len(ranked), max(count, 1)):
        deal = random.permutation(ranked[start : start + count])
        deal = deal[np.argsort(-sizes[deal], kind="stable")]
        fold[deal] = np.argsort(filled, kind="stable")[: len(deal)]
        filled[fold[deal]] += sizes[deal]
    return fold[group]


@dataclass(frozen=True)
class Split:
    """The group and the fold of each row of the training data."""

    groups: Array
    folds: Array
    """From 0, or -1 for a row whose group has nothing to score, and is never held out."""

    @classmethod
    def of(
        cls,
        rows: Rows,
        scored: Array,
        strata: Array | None,
        count: int,
        variables: tuple[str, ...] = (),
        near: bool = True,
    ) -> Self:
        """Deals out the groups of rows that share an alloy and the ``variables``.

        ``scored`` are the indices of the rows to be predicted. Each fold gets the whole range of
        their ``strata``, or of the compositions. Without ``near``, only equal alloys are one.
        """
        _, first, melt = np.unique(rows[MELT], return_index=True, return_inverse=True)
        groups = alloy_groups(rows.take(first), near, chained=False)[melt]
        if variables:
            keys = np.c_[groups, rows.matrix(variables)]
            groups = np.unique(keys, axis=0, return_inverse=True)[1]
        dealt = groups[scored]
        fold_of_group = np.full(rows.count, -1)
        fold_of_group[dealt] = stratified_folds(dealt, dealt if strata is None else strata, count)
        return cls(groups, fold_of_group[groups])

    @cached_property
    def left_outs(self) -> list[tuple[int, ...]]:
        """The rows of each fold."""
        folds = range(self.folds.max(initial=-1) + 1)
        return [tuple(np.flatnonzero(self.folds == fold).tolist()) for fold in folds]

    def groups_among(self, lines: Array) -> int:
        """How many groups these rows belong to."""
        return len(np.unique(self.groups[lines]))
