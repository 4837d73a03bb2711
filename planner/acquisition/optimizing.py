"""The goal ``optimize``: the best properties inside the acceptance region.

A specimen's value is BoTorch's analytic expected improvement times its chance of passing. With
Monte Carlo (qLogNEI), the search finds the alloys that a single lucky draw lets pass. Pending
specimens, and the better ones of the same melt, count as if they had come out as predicted (the
kriging believer). Several objectives are summed with new random weights for each melt (ParEGO).
"""

from dataclasses import replace
from functools import reduce

import numpy as np
import torch
from botorch.acquisition.analytic import LogExpectedImprovement
from scipy.linalg import solve_triangular
from scipy.special import ndtri, softmax
from torch import Tensor

from planner.acquisition.base import (
    MeltAcquisition,
    chance,
    is_of_whole_melt,
    likeness_penalty,
    untested_penalty,
)
from planner.acquisition.context import Context
from planner.acquisition.mapping import Exploration
from planner.calibration.calibrated import Predictions
from planner.models.posterior import Posterior
from planner.region.assessment import Assessment
from planner.spec.rows import Array

# All judgements, tried in the simulated labs, where other values did no better.
_SHORTLIST = 1024  # Likely rows of the pool, at which the objectives are predicted.
_GREED = 6.0  # The log start weight of the best of those, against the worst.
OTHER_SPECIMENS = 0.15  # Only a melt's best specimen sets a record, but the rest should pass.
# The power of the chance to pass. At 1, melts go to far corners on their variance alone: a quarter
# of the specimens fail, not a sixth, and the best one is no better.
CAUTION = 1.5
_MELT_RISK = 0.04  # The chance to be borne that a template's constraint loses the whole melt.
_STEEP = 10.0  # The penalty per standard deviation beyond that risk.
_MATCHED = 0.3  # How near a target is hit, in standard deviations of a measurement.
_LEAST_DEVIATION = 0.01  # Of the objectives' span. An exact one, such as cost, has none of its own.
_THRIFT = 3.0  # The log chance that is given up for the whole range of an input objective.
_LIKENESS = 0.1  # The weight of the penalty for a melt like a pending one.


def optimizing(context: Context) -> MeltAcquisition:
    """Until an objective has a prior or a result, the batch spreads over what is likely to pass."""
    models = context.models
    if any(n in models.study.quantities and models[n].blind for n in context.objectives.names):
        return Exploration(context)
    return ConstrainedImprovement(context)


class ConstrainedImprovement(MeltAcquisition):
    """``incumbents`` has the predicted objectives of the specimens that a melt must beat."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._signs, self._targets = context.objectives.signs, context.objectives.targets
        self._shortlist = context.draw(context.pool.log_chance, _SHORTLIST).unique(dim=0)
        judged = context.assess(self._shortlist)
        predictions = judged.predictions.as_judged
        means, misses = self._listed = self._means(predictions), self._misses(predictions)
        spreads = [float(predictions.comparable(name).spread.mean()) for name in self._signs]
        self._spans = np.maximum(np.ptp(means, axis=0), np.maximum(spreads, 1e-9))
        self.incumbents = self._passing(context.done) if len(context.X_done) else means[:0]
        if not len(self.incumbents):
            # Until a specimen is known to pass, the incumbent is one that most surely would.
            sureness = judged.log_chance - misses / 2
            surest = sureness >= sureness.max() - 1e-6
            self.incumbents = np.median(means[surest], axis=0, keepdims=True)

    def set_X_pending(self, X_pending: Tensor) -> None:
        super().set_X_pending(X_pending)
        shares = self.context.random.dirichlet(np.full(len(self._signs), 2.0))
        self._weights = shares * list(self._signs.values()) / self._spans
        incumbents, self._pending = self.incumbents, None
        if len(X_pending) and self._signs:
            judged, rows = self.context.assess(X_pending), np.arange(len(X_pending))
            incumbents = np.vstack([incumbents, self._passing(judged)])
            utility = self._utility(judged.predictions)
            self._pending = utility, _noisy_root(utility, utility.covariance(rows, utility, rows))
        self._best = (incumbents @ self._weights).max()

    def starts(self, count: int) -> Tensor:
        means, misses = self._listed
        weights = softmax(_GREED * means @ self._weights - misses / 2)
        return self._shortlist[self.context.random.choice(len(weights), count, p=weights)]

    def forward(self, X: Tensor) -> Tensor:
        context = self.context
        predictions = context.assess(X).predictions.as_judged
        suited = self._log_match(predictions) - _STEEP * context.objectives.withheld(predictions)
        passing = CAUTION * context.log_chance(X) + torch.from_numpy(suited).view(X.shape[:2])
        each = passing + self.log_improvement(X) if self._signs else passing
        return (
            each.logsumexp(dim=1)
            + OTHER_SPECIMENS * (passing + self._thrift(X)).mean(dim=1)
            + self.risk_penalty(X)
            + _LIKENESS * likeness_penalty(context, X, self.X_pending)
            + untested_penalty(context, X)
        )

    def reasons(self, X: Tensor) -> list[str]:
        aims = [f"{'high' if sign > 0 else 'low'} {name}" for name, sign in self._signs.items()]
        aims += [f"{name} near {value:g}" for name, value in self._targets.items()]
        reason = f"may give {' and '.join(aims)}"
        if not self.context.models.study.conditions:
            return [reason] * len(X)
        return [f"{reason}; {chance(p, 'pass')}" for p in self.context.assess(X).p_accept]

    def log_improvement(self, X: Tensor) -> Tensor:
        """The log expected improvement of each specimen, in the shape (melts, specimens).

        A melt's specimens are taken best first. Each has only the variance that is left once the
        pending specimens and those before it are known, and must also beat the first.
        """
        judged = self.context.assess(X)
        utility, shape = self._utility(judged.predictions), X.shape[:2]
        believed = np.where(judged.log_chance > np.log(0.5), utility.mean, -np.inf).reshape(shape)
        order = np.argsort(-believed, axis=1, kind="stable")
        index = order + shape[1] * np.arange(len(X))[:, None]
        covariance = utility.covariance(index, utility, index)
        if self._pending:
            pending, root = self._pending
            shared = pending.covariance(np.arange(len(root)), utility, index.ravel())
            explained = solve_triangular(root, shared, lower=True).T.reshape(*shape, -1)
            covariance = covariance - explained @ explained.mT
        left = np.diagonal(_noisy_root(utility, covariance), axis1=1, axis2=2) ** 2
        sd, best = np.empty(judged.count), np.full(judged.count, self._best)
        sd[index] = np.sqrt(np.maximum(left - utility.noise_variance, _LEAST_DEVIATION**2))
        best[index[:, 1:]] = np.maximum(believed.max(axis=1, keepdims=True), self._best)
        excess = Posterior(utility.rows, utility.melts, utility.mean - best, effects={"": sd})
        improvement = LogExpectedImprovement(self.context.model_of(lambda _: [excess]), best_f=0.0)
        return improvement(X.flatten(0, 1)[:, None]).view(shape)

    def _thrift(self, X: Tensor) -> Tensor:
        """What each specimen gains by the inputs among the objectives, such as a short hold."""
        total, space = np.zeros(X.shape[:2]), self.context.space
        for name in self._signs.keys() & space.ranges.keys():
            values = X[..., self.context.columns.index(name)].numpy()
            total += _THRIFT * self._signs[name] * space.to_unit(name, values)
        return torch.from_numpy(total)

    def _passing(self, judged: Assessment) -> Array:
        """The predicted objectives of those specimens that likely pass and meet the targets."""
        predictions = judged.predictions.as_judged
        passes = (judged.log_chance > np.log(0.5)) & (self._misses(predictions) < 1)
        return self._means(predictions)[passes]

    def _utility(self, predictions: Predictions) -> Posterior:
        """The weighted sum of the objectives, each with only its own uncertainty.

        What it inherits is mostly that of a treatment going wrong, which promises no improvement.
        """
        each = (predictions.as_judged.comparable(name, own=True) for name in self._signs)
        terms = zip(each, self._weights.tolist(), strict=True)
        return reduce(Posterior.plus, (replace(p.times(w), mean=w * p.mean) for p, w in terms))

    def risk_penalty(self, X: Tensor) -> Tensor:
        """A chance constraint on what would lose a whole melt, such as pearlite in the quench.

        A bold hold costs one specimen and the others bracket it, so holds get no such constraint.
        """
        judged = self.context.assess(X)
        total = np.zeros(judged.count)
        for margin in judged.margins:
            if is_of_whole_melt(self.context, margin.condition) and margin.edge < np.inf:
                total += _STEEP * (margin.z + ndtri(_MELT_RISK)).clip(-1e3, 0)
        return torch.from_numpy(total).view(X.shape[:2]).mean(dim=1)

    def _means(self, predictions: Predictions) -> Array:
        """The predicted objectives (rows, objectives), each on its own scale."""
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

    def _log_match(self, predictions: Predictions) -> Array:
        """The log density of the results at the targets, with a peak where they are predicted.

        The density alone is so flat that any other gain would pull a melt off its target.
        """
        misses = self._misses(predictions)
        spreads = sum(np.log(_spread(predictions, name)) for name in self._targets)
        return -misses / 2 - spreads - 2 * np.log1p(misses / _MATCHED**2)


def _spread(predictions: Predictions, name: str) -> Array:
    """The standard deviation of a result. For an exact one such as cost, 1 % of its size."""
    posterior = predictions.posterior(name)
    if predictions.models.study.is_rule(name):
        return np.maximum(0.01 * np.abs(posterior.mean), 1e-9)
    return posterior.spread


def _noisy_root(posterior: Posterior, covariance: Array) -> Array:
    """The Cholesky factor of the covariance of results. The models sum it in single precision."""
    jitter = 1e-4 * posterior.variance.max() + _LEAST_DEVIATION**2 / 100
    noise = (posterior.noise_variance + jitter) * np.eye(covariance.shape[-1])
    return np.linalg.cholesky(covariance + noise)
