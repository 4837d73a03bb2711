"""Errors on results that the models have not seen: the scores of cross-conformal prediction.

Each fold is predicted by models refitted without it: needs, shapes, variances and outliers.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from planner.models.fitted import FittedModels
from planner.models.lines import LAB, MELT
from planner.models.propagation import Posteriors
from planner.models.split import Split
from planner.models.training_data import Observations
from planner.spec.rows import Array

_FOLDS = 4
_ENOUGH = 100  # Groups. They fix the coverage to about 3 %, so further folds are spared.


class Folds:
    """The notebook's rows, dealt out in groups that share an alloy and the named variables.

    The reference melts shaped the priors, so they are not scored.
    """

    def __init__(self, models: FittedModels, variables: tuple[str, ...] = ()) -> None:
        self._models, self._variables = models, variables
        self._is_own = models.data.rows[MELT] >= len(models.study.reference.melts)

    @cached_property
    def _split(self) -> Split:
        own = np.flatnonzero(self._is_own)
        return Split.of(self._models.data.rows, own, None, _FOLDS, self._variables)

    def groups(self, name: str) -> int:
        """How many groups have results of the quantity, from any lab."""
        return self._split.groups_among(self._own(name).lines)

    def errors(self, name: str) -> tuple[Array, Array, Array]:
        """Each scored row's error in standard deviations, its censoring, and its group.

        Intervals are for this lab's measurements, so other labs' results are not scored.
        """
        seen = self._own(name)
        seen = seen.take(seen.rows[LAB] == 0)
        groups, folds = self._split.groups[seen.lines], self._split.folds[seen.lines]
        errors = np.full(len(groups), np.nan)
        for fold in np.unique(folds):
            if len(np.unique(groups[(seen.censoring == 0) & ~np.isnan(errors)])) < _ENOUGH:
                errors[folds == fold] = self._errors(fold, name, seen.take(folds == fold))
        scored = np.isfinite(errors)
        return errors[scored], seen.censoring[scored], groups[scored]

    def _own(self, name: str) -> Observations:
        seen = self._models[name].observations
        return seen.take(self._is_own[seen.lines])

    @cached_property
    def _predictions(self) -> list[Posteriors]:
        """For each fold, its rows' posteriors from the models without them."""
        models, folds = self._models, self._split.left_outs
        return [models.without(fold).at(models.data.rows.take(np.array(fold))) for fold in folds]

    def _errors(self, fold: int, name: str, seen: Observations) -> Array:
        """The errors of one fold's observations in standard deviations, or NaN if unusable."""
        posterior = self._predictions[fold].posterior(name)
        index = np.searchsorted(self._split.left_outs[fold], seen.lines)
        found = replace(seen, rows=posterior.rows.take(index)).on_scale(self._models[name].quantity)
        misses = found.values - posterior.mean[index]
        below, above = (posterior.spread_towards(side)[index] for side in (-1, 1))
        spread = np.where(misses > 0, above, below)
        # A reading that is vaguer than the prediction says nothing of the prediction's error.
        errors = misses / np.hypot(spread, found.uncertainty)
        return np.where(found.uncertainty <= spread, errors, np.nan)
