"""The goal ``optimize``: the best properties inside the acceptance region.

A specimen's value is BoTorch's analytic expected improvement times its probability of feasibility.
With Monte Carlo (qLogNEI), the search finds the alloys that a single lucky draw lets pass. Several
objectives are summed with new random weights for each melt, as in ParEGO.
"""

from dataclasses import replace
from functools import reduce

import numpy as np
import torch
from botorch.acquisition.analytic import LogExpectedImprovement
from scipy.special import ndtri
from torch import Tensor

from planner.acquisition.base import MeltAcquisition, chance, likeness_penalty, untested_penalty
from planner.acquisition.context import Context
from planner.acquisition.information import whole_melt_margins
from planner.calibration.calibrated import Predictions
from planner.models.posterior import Posterior
from planner.spec.rows import Array

# All judgements, tried in the simulated labs, where other values did no better.
_SHORTLIST = 1024  # Likely rows of the candidate pool, at which the objectives are predicted.
_GREED = 6.0  # The log start weight of the best of those, against the worst.
_OTHER_SPECIMENS = 0.15  # Only a melt's best specimen sets a record, but the rest should be useful.
# The power of the chance to pass. At 1, melts go to far corners on their variance alone: a quarter
# of the specimens fail, not a sixth, and the best one is no better.
_CAUTION = 1.5
_MELT_RISK = 0.04  # The chance to be borne that a condition on the whole melt fails.
_STEEP = 10.0  # The penalty per standard deviation beyond that risk.
_MATCHED = 0.3  # How near a target is hit, in standard deviations of a measurement.


class ConstrainedImprovement(MeltAcquisition):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._signs, self._targets = context.objectives.signs, context.objectives.targets
        pool = context.pool
        self._shortlist = np.unique(pool.draw(pool.log_chance, _SHORTLIST, context.random))
        judged = context.assess(context.encode(pool.rows.take(self._shortlist)))
        predictions = judged.predictions.as_judged
        means, misses = self._listed = self._means(predictions), self._misses(predictions)
        spreads = [float(predictions.comparable(name).spread.mean()) for name in self._signs]
        self._spans = np.maximum(np.ptp(means, axis=0), np.maximum(spreads, 1e-9))
        # Until a specimen is known to pass, the incumbent is the alloy that most surely would.
        surest = (pool.log_chance[self._shortlist] - misses / 2).argmax()
        self._incumbents = np.vstack([means[surest], self._passing(context.X_done)])

    def set_X_pending(self, X_pending: Tensor) -> None:
        super().set_X_pending(X_pending)
        shares = self.context.random.dirichlet(np.ones(len(self._signs)))
        self._weights = shares * list(self._signs.values()) / self._spans
        # Pending specimens count as if they came out as predicted, so later melts explore more.
        incumbents = np.vstack([self._incumbents, self._passing(X_pending)])
        self._best = torch.tensor((incumbents @ self._weights).max())

    def start_weights(self) -> Array:
        means, misses = self._listed
        weights = np.full(self.context.pool.rows.count, -np.inf)
        weights[self._shortlist] = _GREED * means @ self._weights - misses / 2
        return weights

    def forward(self, X: Tensor) -> Tensor:
        context = self.context
        predictions = context.assess(X).predictions.as_judged
        each = _CAUTION * context.log_chance(X)
        if self._signs:
            improvement = LogExpectedImprovement(context.model_of(self._utility), self._best)
            each = each + improvement(X.flatten(0, 1)[:, None]).view(X.shape[:2])
        each = each + self._log_match(predictions).view(X.shape[:2])
        return (
            torch.lerp(each.logsumexp(dim=1), each.mean(dim=1), _OTHER_SPECIMENS)
            + self._risk_penalty(X)
            + likeness_penalty(context, X, self.X_pending)
            + untested_penalty(context, X)
        )

    def reasons(self, X: Tensor) -> list[str]:
        aims = [f"{'high' if sign > 0 else 'low'} {name}" for name, sign in self._signs.items()]
        aims += [f"{name} near {value:g}" for name, value in self._targets.items()]
        chances = self.context.assess(X).p_accept
        return [f"may give {' and '.join(aims)}; {chance(p, 'pass')}" for p in chances]

    def _passing(self, X: Tensor) -> Array:
        """The predicted objectives of those specimens that likely pass and meet the targets."""
        if not len(X):
            return np.zeros((0, len(self._signs)))
        judged = self.context.assess(X)
        predictions = judged.predictions.as_judged
        return self._means(predictions)[(judged.p_accept > 0.5) & (self._misses(predictions) < 1)]

    def _utility(self, predictions: Predictions) -> list[Posterior]:
        """The weighted sum of the objectives."""
        weights = zip(self._signs, self._weights.tolist(), strict=True)
        terms = [(predictions.as_judged.comparable(name), weight) for name, weight in weights]
        return [reduce(Posterior.plus, (replace(p.times(w), mean=w * p.mean) for p, w in terms))]

    def _risk_penalty(self, X: Tensor) -> Tensor:
        """A chance constraint on what would lose a whole melt, such as pearlite in the quench.

        A bold hold costs one specimen and the others bracket it, so holds get no such constraint.
        """
        judged = self.context.assess(X)
        total = np.zeros(judged.count)
        for margin in whole_melt_margins(judged):
            if margin.edge < np.inf:
                total += _STEEP * (margin.z + ndtri(_MELT_RISK)).clip(-1e3, 0)
        return torch.from_numpy(total).view(X.shape[:2]).mean(dim=1)

    def _means(self, predictions: Predictions) -> Array:
        """Shape (rows, objectives), each on its own scale."""
        means = [predictions.comparable(name).mean for name in self._signs]
        return np.reshape(means, (len(means), predictions.rows.count)).T

    def _misses(self, predictions: Predictions) -> Array:
        """The squared distance of each row from the targets, in standard deviations."""
        total = np.zeros(predictions.rows.count)
        for name, target in self._targets.items():
            posterior, scale = predictions.posterior(name), predictions.models[name].quantity.scale
            miss = posterior.mean - scale.forward(np.full_like(total, target), posterior.rows)
            total += np.square(miss / _spread(predictions, name))
        return total

    def _log_match(self, predictions: Predictions) -> Tensor:
        """The log density of the results at the targets, with a peak where they are predicted.

        The density alone is so flat that any other gain would pull a melt off its target.
        """
        misses = self._misses(predictions)
        spreads = sum(np.log(_spread(predictions, name)) for name in self._targets)
        return torch.from_numpy(-misses / 2 - spreads - 2 * np.log1p(misses / _MATCHED**2))


def _spread(predictions: Predictions, name: str) -> Array:
    """For an exact quantity such as cost, a hundredth of its size stands in."""
    posterior = predictions.posterior(name)
    if predictions.models.study.is_rule(name):
        return np.maximum(0.01 * np.abs(posterior.mean), 1e-9)
    return posterior.spread
