"""Conditions standard normal weights on values and bounds, with a random effect per melt.

The model of row ``i`` of melt ``g`` is ``target_i = features_i · w + effect_g + noise_i``. One loop
does three things, because each needs the same leave-one-out ("cavity") distributions:

- Expectation propagation turns each bound into a Gaussian pseudo-observation (Rasmussen and
  Williams, Gaussian Processes for Machine Learning, section 3.6, with a shifted probit).
- A row far outside its cavity is an outlier, and loses its pull. Rows that agree lie in each
  other's cavities, so they keep theirs.
- The variances of noise, melt effect and blocks of weights move from the prior's figures towards
  what the rows show (MacKay's evidence updates).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from planner.models.normal import hazard
from planner.spec.rows import Array

# Numerical: halving or doubling these moves no prediction by a tenth of its standard deviation.
_MOST_ROUNDS = 25
_SETTLED = 0.02  # Typical step of the fitted values, in standard deviations of the noise.
_DAMPING = 0.7
_MANY_ROWS = 1000  # From here on, no row's variance needs double precision.
_TRUSTING_ROUNDS = 3  # Bounds need these to enter each other's cavities.

# In standard deviations from its cavity: where a row starts to be doubted, where it starts to lose
# its pull, and where it has none. The last is what ingest calls a surprise, twice the half-width of
# a 90 % interval. The others are judgements.
_UNUSUAL, _DOUBTFUL, _OUTLIER = 2.0, 2.7, 3.3

# Judgements, not tuned.
_PRIOR_WEIGHT = 5.0  # The prior's variances count as this many observations of each.
_LEAST_SHARE = 0.15  # Of a prior variance. Identical replicates must not bring certainty.


@dataclass(frozen=True)
class Problem:
    features: Array
    """Shape (rows, weights)."""
    targets: Array
    censoring: Array
    """0 for a value, +1 if the truth lies above the target, -1 if below."""
    stated_variance: Array
    """Of each reading, on top of the noise."""
    melts: Array
    """Each row's melt, numbered from 0 and in order."""
    unspanned: Array
    """For each melt, variance that its rows share and that the features do not span."""
    tunable: tuple[slice, ...]
    """Blocks of weights whose common variance is re-estimated."""
    melt_variance: float
    noise_variance: float

    @cached_property
    def firsts(self) -> Array:
        """The first row of each melt."""
        return np.flatnonzero(np.diff(self.melts, prepend=-1))


@dataclass(frozen=True)
class WeightPosterior:
    """``w ~ N(weights, root rootᵀ)``, and given ``w``, ``effect ~ N(offset - pull · w, spare)``."""

    weights: Array
    root: Array
    """Upper triangular, so the last weights do not load on the first variables."""
    pull: Array
    offset: Array
    spare: Array
    mean: Array
    variance: Array
    """With ``mean``, the distribution of each row without its noise."""


@dataclass(frozen=True)
class Fit:
    """Pseudo-observations and variances: the state of the loop."""

    problem: Problem
    precisions: Array
    shifts: Array
    """Each pseudo-observation times its precision."""
    trust: Array
    """From 1 for a row with its full pull to 0 for an outlier."""
    doubt: Array
    """From 0 for an ordinary row to 1 for one that may well be a fluke."""
    misses: Array
    """Each row's target minus the mean of its cavity. A bound misses only if it must."""
    block_variances: tuple[float, ...]
    melt_variance: float
    noise_variance: float

    @cached_property
    def posterior(self) -> WeightPosterior:
        problem = self.problem
        features, melts = problem.features, problem.melts

        def per_melt(values: Array) -> Array:
            return np.add.reduceat(values, problem.firsts) if len(values) else values

        shared = self.melt_variance + problem.unspanned
        spare = shared / (1 + shared * per_melt(self.precisions))
        totals = per_melt(self.precisions[:, None] * features)
        pull, offset = spare[:, None] * totals, spare * per_melt(self.shifts)

        prior = np.ones(features.shape[1])
        for block, size in zip(problem.tunable, self.block_variances, strict=True):
            prior[block] = 1 / size
        precision = _gram(features, self.precisions) - _gram(totals, spare) + np.diag(prior)
        root = np.linalg.cholesky(precision).T
        root = lapack.dtrtri(root)[0] if len(root) else root
        centred = features - pull[melts]
        weights = root @ (self.shifts @ centred @ root)
        mean = centred @ weights + offset[melts]
        variance = _squares(centred, root) + spare[melts]
        return WeightPosterior(weights, root, pull, offset, spare, mean, variance)


def condition(problem: Problem) -> Fit:
    precisions = (problem.censoring == 0) / (problem.noise_variance + problem.stated_variance)
    variances = ((1.0,) * len(problem.tunable), problem.melt_variance, problem.noise_variance)
    trust = np.ones(len(precisions))
    fit = Fit(
        problem, precisions, precisions * problem.targets, trust, 0 * trust, 0 * trust, *variances
    )
    trusting = _TRUSTING_ROUNDS if problem.censoring.any() else 0
    for done in range(_MOST_ROUNDS if len(precisions) else 0):
        previous, fit = fit, _improved(fit, is_robust=done >= trusting)
        step = np.square(fit.posterior.mean - previous.posterior.mean).mean()
        drift = abs(math.log(fit.noise_variance / previous.noise_variance))
        if done > trusting and max(math.sqrt(step / fit.noise_variance), drift) < _SETTLED:
            break
    return fit


def _gram(matrix: Array, weights: Array) -> Array:
    scaled = np.sqrt(weights)[:, None] * matrix
    return scaled.T @ scaled


def _squares(features: Array, root: Array) -> Array:
    if len(features) > _MANY_ROWS:
        features, root = features.astype(np.float32), root.astype(np.float32)
    loadings = features @ root
    return np.einsum("ij,ij->i", loadings, loadings)


def _improved(fit: Fit, is_robust: bool) -> Fit:
    problem, posterior = fit.problem, fit.posterior
    exact, noise = problem.censoring == 0, fit.noise_variance + problem.stated_variance
    freedom = np.maximum(1 - fit.precisions * posterior.variance, 1e-9)
    variance = posterior.variance / freedom
    mean = (posterior.mean - posterior.variance * fit.shifts) / freedom

    misses = np.where(problem.censoring * (problem.targets - mean) < 0, 0, problem.targets - mean)
    z = is_robust * np.abs(misses) / np.sqrt(variance + noise)
    trust = np.interp(z, [_DOUBTFUL, _OUTLIER], [1, 0])
    # An outlier spoils the cavities of its melt's other rows, so they are dropped one at a time.
    falling = np.where(trust < fit.trust - _SETTLED, z, 0)
    worst = np.maximum.reduceat(falling, problem.firsts)[problem.melts]
    trust = np.where((falling > 0) & (falling < worst), fit.trust, trust)
    slope, curvature = _log_evidence_derivatives(problem, mean, variance + noise)
    # The Gaussians that move each cavity's mean and variance as its row does, times its trust.
    remaining = 1 - variance * trust * curvature
    precisions, shifts = (
        trust * term / remaining for term in (curvature, slope + mean * curvature)
    )

    # A row that only starts to be doubted drops at once: its pull would make it look right.
    step = np.where(trust < fit.trust, 1.0, _DAMPING)
    improved = replace(
        fit,
        precisions=fit.precisions + step * (precisions - fit.precisions),
        shifts=fit.shifts + step * (shifts - fit.shifts),
        trust=trust,
        doubt=np.interp(z, [_UNUSUAL, _DOUBTFUL], [0, 1]),
        misses=misses,
    )
    if not is_robust or (trust < fit.trust - 0.5).any():
        return improved
    return _with_variances(
        improved, fit, exact * trust * (fit.noise_variance / noise) ** 2, freedom
    )


def _log_evidence_derivatives(problem: Problem, mean: Array, total: Array) -> tuple[Array, Array]:
    """The first, and minus the second, of each row's log likelihood by its cavity's mean."""
    error, side = problem.targets - mean, problem.censoring
    z = np.minimum(-side * error / np.sqrt(total), 30)
    push = hazard(-z)
    slope = np.where(side == 0, error / total, side * push / np.sqrt(total))
    return slope, np.where(side == 0, 1, np.clip(push * (z + push), 0, 1)) / total


def _with_variances(improved: Fit, fit: Fit, shares: Array, freedom: Array) -> Fit:
    """Re-estimated from ``fit``. ``shares`` is how much each row says of the common noise."""
    problem, posterior = fit.problem, fit.posterior

    def blend(stated: float, squares: Array, count: Array) -> float:
        estimate = (_PRIOR_WEIGHT * stated + squares.sum()) / (_PRIOR_WEIGHT + count.sum())
        return max(float(estimate), _LEAST_SHARE * stated)

    squares, variances = posterior.weights**2, np.square(posterior.root).sum(axis=1)
    # A block only grows: rows that fit well say little of the directions that they do not reach.
    blocks = tuple(
        max(blend(1.0, squares[block], 1 - variances[block] / variance), 1.0)
        for block, variance in zip(problem.tunable, fit.block_variances, strict=True)
    )

    melt = 0.0
    if problem.melt_variance:
        shared = fit.melt_variance + problem.unspanned
        own = fit.melt_variance / shared
        effects = posterior.offset - posterior.pull @ posterior.weights
        left = _squares(posterior.pull, posterior.root) + posterior.spare
        melt = blend(problem.melt_variance, (own * effects) ** 2, own * (1 - left / shared))

    residuals = problem.targets - posterior.mean
    counts = shares * freedom * (1 + problem.stated_variance / fit.noise_variance)
    noise = blend(problem.noise_variance, shares * residuals**2, counts)
    return replace(improved, block_variances=blocks, melt_variance=melt, noise_variance=noise)
