"""Conditions standard normal weights on values and bounds, with a random effect per melt.

The model of row ``i`` of melt ``g`` is ``target_i = features_i · w + effect_g + noise_i``. One loop
does three things, because each needs the same leave-one-out ("cavity") distributions:

- Expectation propagation turns each bound into a Gaussian *site* (Rasmussen and Williams,
  Gaussian Processes for Machine Learning, section 3.6, with a shifted probit).
- A row far outside its cavity is an outlier, and its site is switched off. Rows that agree
  lie in each other's cavities, so they stay.
- The variances of noise, melt effect and blocks of weights move from the prior's figures towards
  what the rows show (MacKay's evidence updates).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array
from scipy.special import erfcx

from planner.spec.rows import Array

# Numerical: they trade time against the last digits, and against borderline outliers.
_MOST_ROUNDS = 25
_SETTLED = 0.03  # Typical step of the fitted values, in standard deviations of the noise.
_DAMPING = 0.7
_MANY_ROWS = 1000  # From here on, the loop uses single precision and leaves out idle weights.
_IDLE = 3.0  # Precision that all rows add to a weight, below which it moves no site.
_TRUSTING_ROUNDS = 3  # Bounds need these to enter each other's cavities.

# In standard deviations from its cavity: where a row starts to be doubted, where its site starts
# to be switched off, and where it is off. The last is what ingest calls a surprise, twice the
# half-width of a 90 % interval. The others are judgements.
_UNUSUAL, _DOUBTFUL, _OUTLIER = 2.0, 2.7, 3.3

# Judgements, not tuned.
_FEW = 0.005  # A share of the rows too small to sway the variances.
PRIOR_WEIGHT = 5.0  # The prior's variances count as this many observations of each.
_LEAST_SHARE = 0.15  # Of a prior variance. Identical replicates must not bring certainty.


@dataclass(eq=False)
class Fit:
    """A regression's sites and variances, and the posterior of its weights given those."""

    targets: Array
    censoring: Array
    """0 for a value, +1 if the truth lies above the target, -1 if below."""
    stated_variance: Array
    """The variance of each reading, on top of the noise."""
    melts: Array
    """Each row's melt, numbered from 0 and in order."""
    shared_variance: Array
    """For each melt, variance that its rows share and that the features do not span."""
    tunable: tuple[slice, ...]
    """The leading blocks of weights, each of which has a variance that is re-estimated."""
    melt_variance: float
    noise_variance: float
    """With ``melt_variance``, the prior's figure at first, and then the estimate."""
    leniency: float
    """How many times further off than usual a row must lie to be doubted."""

    def __post_init__(self) -> None:
        self.prior_melt, self.prior_noise = self.melt_variance, self.noise_variance
        self.block_variances, count = [1.0] * len(self.tunable), len(self.targets)
        self.precisions = (self.censoring == 0) / (self.noise_variance + self.stated_variance)
        self.shifts = self.precisions * self.targets
        """With ``precisions``, each site's natural parameters: its mean times its precision."""
        self.trust = np.ones(count)
        """From 1 for a row with its full weight to 0 for an outlier."""
        self.doubt = np.zeros(count)
        """From 0 for an ordinary row to 1 for one that may well be a fluke."""
        self.misses = np.zeros(count)
        """Each row's target minus the mean of its cavity. A bound misses only if it must."""
        self._melt_starts = np.cumsum([0, *np.bincount(self.melts)])
        self._trusting_rounds = _TRUSTING_ROUNDS if self.censoring.any() else 0

    def condition(self, features: Array) -> None:
        """Runs the loop on ``features`` (rows, weights). A second call goes on from the first.

        With many rows it leaves out the weights that they can hardly move, so ``solve`` follows.
        """
        if len(features) > _MANY_ROWS:
            needed = np.einsum("ij,ij->j", features, features) > _IDLE * self.noise_variance
            needed[: self.tunable[-1].stop] = True
            features = features[:, needed]
        features, trusting = np.ascontiguousarray(features, float), self._trusting_rounds
        self.solve(features)
        self._trusting_rounds, self._demotions = 0, np.zeros(len(features))
        for done in range(_MOST_ROUNDS if len(features) else 0):
            mean, noise, trust = self.mean, self.noise_variance, self.trust
            self._update_sites(is_robust=done >= trusting)
            self.solve(features)
            step = math.sqrt(np.square(self.mean - mean).mean() / self.noise_variance)
            drift, swing = math.log(self.noise_variance / noise), np.abs(self.trust - trust).mean()
            if done > trusting and max(step, abs(drift), swing) < _SETTLED:
                break

    def solve(self, features: Array) -> None:
        """Works out the posterior from the present sites and variances.

        It is ``w ~ N(weights, root rootᵀ)``, where ``root`` is upper triangular. Given ``w``, each
        melt's random effect is ``N(effect_intercepts - effect_slopes · w, conditional_variance)``.
        ``mean`` is the posterior mean of each row.
        """
        melts, self.features = self.melts, features
        shared = self.melt_variance + self.shared_variance
        shrinkage = 1 / (1 + shared * np.bincount(melts, self.precisions))
        self.conditional_variance = conditional = shared * shrinkage
        by_melt = (conditional[melts] * self.precisions, np.arange(len(melts)), self._melt_starts)
        slopes = csr_array(by_melt, shape=(len(shared), len(melts))) @ features
        intercepts = conditional * np.bincount(melts, self.shifts)

        # Quasi-demeaning, as in a random-effects regression, makes a melt's rows independent.
        white = (slopes / (1 + np.sqrt(shrinkage))[:, None])[melts]
        white -= features
        white *= np.sqrt(self.precisions)[:, None]
        prior = np.ones(features.shape[1])
        for block, variance in zip(self.tunable, self.block_variances, strict=True):
            prior[block] = 1 / variance
        self.root = root = lapack.dtrtri(np.linalg.cholesky(white.T @ white + np.diag(prior)).T)[0]
        self.weights = root @ (
            (self.shifts - self.precisions * intercepts[melts]) @ features @ root
        )
        self.effect_slopes, self.effect_intercepts = slopes, intercepts
        self.mean = features @ self.weights + (intercepts - slopes @ self.weights)[melts]

    def loadings(self) -> tuple[Array, Array]:
        """How each row, and each melt's random effect, depends on the standardized weights."""
        kind = np.float32 if len(self.features) > _MANY_ROWS else float
        root = self.root.astype(kind)
        of_rows, of_melts = (
            self.features.astype(kind) @ root,
            self.effect_slopes.astype(kind) @ root,
        )
        of_rows -= of_melts[self.melts]
        return of_rows, of_melts

    def _update_sites(self, is_robust: bool) -> None:
        """One round of the loop. Without ``is_robust``, no row is doubted and no variance moves."""
        side, previous = self.censoring, self.trust
        of_rows, of_melts = (np.vecdot(each, each) for each in self.loadings())
        marginal = of_rows + self.conditional_variance[self.melts]
        freedom = np.maximum(1 - self.precisions * marginal, 1e-9)
        variance, mean = marginal / freedom, (self.mean - marginal * self.shifts) / freedom
        error, noise = self.targets - mean, self.noise_variance + self.stated_variance
        self.misses = np.where(side * error < 0, 0, error)
        self._judge(is_robust * np.abs(self.misses) / np.sqrt(variance + noise) / self.leniency)

        trust = self.trust
        if is_robust and np.mean(trust < previous - 0.5) < _FEW:
            # A row that is coming back has not moved the fit yet, so its residual is no noise.
            shares = (side == 0) * np.minimum(trust, previous) * (self.noise_variance / noise) ** 2
            self._update_variances(shares, freedom, of_melts + self.conditional_variance)

        # The first, and minus the second, derivative of each log likelihood by its cavity's mean.
        total = variance + self.noise_variance + self.stated_variance
        z = np.minimum(-side * error / np.sqrt(total), 30)
        mills = hazard(-z)
        slope = np.where(side == 0, error / total, side * mills / np.sqrt(total))
        curvature = np.where(side == 0, 1, np.clip(mills * (z + mills), 0, 1)) / total
        # A site moves its cavity's mean and variance as its row does, times its trust.
        gain = trust / (1 - variance * trust * curvature)
        # A row that only starts to be doubted drops at once: its weight would make it look right.
        step = np.where((trust < previous) | ((side == 0) & (trust == previous)), 1.0, _DAMPING)
        self.precisions += step * (gain * curvature - self.precisions)
        self.shifts += step * (gain * (slope + mean * curvature) - self.shifts)

    def _judge(self, z: Array) -> None:
        """Sets each row's trust and doubt from its miss in standard deviations."""
        trust = np.interp(z, [_DOUBTFUL, _OUTLIER], [1, 0])
        # Two rows that contradict each other would drop out and come back together for ever.
        trust = np.minimum(trust, np.maximum(2 - self._demotions, 0))
        # An outlier spoils the cavities of its melt's other rows, so they drop one at a time.
        falling = np.where(trust < self.trust - _SETTLED, z, 0)
        worst = np.maximum.reduceat(falling, self._melt_starts[:-1])[self.melts]
        trust = np.where((falling > 0) & (falling < worst), self.trust, trust)
        self._demotions += np.maximum(self.trust - trust, 0)
        self.doubt = np.maximum(np.interp(z, [_UNUSUAL, _DOUBTFUL], [0, 1]), 1 - trust)
        self.trust = trust

    def _update_variances(self, shares: Array, freedom: Array, effect_variance: Array) -> None:
        """MacKay's updates. ``shares`` is how much each row says of the common noise."""
        squares, variances = self.weights**2, np.square(self.root).sum(axis=1)
        # A block only grows: rows that fit well say little of the directions they do not reach.
        self.block_variances = [
            max(blended(1.0, squares[block], 1 - variances[block] / variance), 1.0)
            for block, variance in zip(self.tunable, self.block_variances, strict=True)
        ]
        if self.prior_melt:
            shared = self.melt_variance + self.shared_variance
            own, revealed = self.melt_variance / shared, 1 - effect_variance / shared
            effects = own * (self.effect_intercepts - self.effect_slopes @ self.weights)
            self.melt_variance = blended(self.prior_melt, effects**2, own * revealed)
        squares = shares * (self.targets - self.mean) ** 2
        counts = shares * freedom * (1 + self.stated_variance / self.noise_variance)
        self.noise_variance = blended(self.prior_noise, squares, counts)


def blended(stated: float, squares: Array | float, freedom: Array | float) -> float:
    """A variance between the prior's, and the sum of squares over its degrees of freedom."""
    estimate = (PRIOR_WEIGHT * stated + np.sum(squares)) / (PRIOR_WEIGHT + np.sum(freedom))
    return max(float(estimate), _LEAST_SHARE * stated)


def hazard(z: Array) -> Array:
    """The mean of a standard normal variable above ``z`` (the inverse Mills ratio), in any tail."""
    return math.sqrt(2 / math.pi) / erfcx(z / math.sqrt(2))
