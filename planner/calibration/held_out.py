"""Errors on alloys that the models have not seen: the scores of cross-conformal prediction.

Each fold is predicted by models refitted without it, needs, variances and outliers included.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from planner.models.alloys import alloy_groups
from planner.models.fitted import FittedModels
from planner.models.lines import LAB, MELT
from planner.models.training_data import Observations
from planner.spec.rows import Array

_FOLDS = 4
_ENOUGH = 100  # Alloys. They fix the coverage to about 3 %, so further folds are spared.


class Folds:
    """The notebook's alloys, dealt out. The reference melts shaped the priors, and are in none."""

    def __init__(self, models: FittedModels) -> None:
        self._models = models

    def alloys(self, name: str) -> int:
        """How many have results of the quantity, from any lab."""
        return len(np.unique(self._own(name)[1]))

    def errors(self, name: str) -> tuple[Array, Array, Array]:
        """Each scored row's error in standard deviations, its censoring, and its alloy.

        Intervals are for this lab's measurements, so other labs' results are not scored.
        """
        seen, alloys = self._own(name)
        seen, alloys = seen.take(ours := seen.rows[LAB] == 0), alloys[ours]
        errors = np.full(len(alloys), np.nan)
        for fold in np.unique(alloys % _FOLDS):
            if len(np.unique(alloys[(seen.censoring == 0) & ~np.isnan(errors)])) < _ENOUGH:
                held_out = alloys % _FOLDS == fold
                errors[held_out] = _errors(self._refits[fold], name, seen.take(held_out))
        scored = np.isfinite(errors)
        return errors[scored], seen.censoring[scored], alloys[scored]

    def _own(self, name: str) -> tuple[Observations, Array]:
        seen, (melts, alloys) = self._models[name].observations, self._alloy_of_melts
        seen = seen.take(np.isin(seen.rows[MELT], melts))
        return seen, alloys[np.searchsorted(melts, seen.rows[MELT])]

    @cached_property
    def _alloy_of_melts(self) -> tuple[Array, Array]:
        data = self._models.data
        melts, first = np.unique(data.rows[MELT], return_index=True)
        own = melts >= data.reference_melts
        return melts[own], alloy_groups(data.rows.take(first[own]), chained=False)

    @cached_property
    def _refits(self) -> list[FittedModels]:
        melts, alloys = self._alloy_of_melts
        return [self._models.without(melts[alloys % _FOLDS == fold]) for fold in range(_FOLDS)]


def _errors(refit: FittedModels, name: str, seen: Observations) -> Array:
    posterior = refit.at(seen.rows).posterior(name)
    found = replace(seen, rows=posterior.rows).on_scale(refit[name].quantity)
    spread = posterior.spread
    errors = (found.values - posterior.mean) / np.hypot(spread, found.uncertainty)
    # A reading that is vaguer than the prediction says nothing of the prediction's error.
    return np.where(found.uncertainty <= spread, errors, np.nan)
