"""How many of a model's standard deviations an interval must span.

The method is weighted conformal prediction with fixed weights. A score is a held-out error divided
by the model's spread there, so one quantile serves near and far. Each of the lab's alloys has a
weight of 1, shared by its specimens; so has the alloy to be predicted.
"""

import math
from statistics import NormalDist

import numpy as np

from planner.spec.prior import Scores
from planner.spec.rows import Array

# The literature's alloys together weigh this much at most. In the simulated labs that are open to
# tuning, 90 % intervals then cover 93 %. With no cap, a third of the quantities fall below 87 %;
# with 12, the finite-sample correction lifts a third of them above 95 %.
LITERATURE_WEIGHT = 30
_RESOLUTION = 100  # Bounds' scores are rounded up to 1/100, which limits the work on many of them.


def normal_width(coverage: float) -> float:
    """Half of a normal distribution's central interval, in standard deviations."""
    return NormalDist().inv_cdf((1 + coverage) / 2)


def fewest_groups(coverage: float) -> int:
    """How many held-out alloys a finite interval takes: nine for 90 %."""
    return math.ceil(coverage / (1 - coverage) - 1e-6)


def conformal_width(
    errors: Array, censoring: Array, alloys: Array, literature: Scores | None, coverage: float
) -> float:
    """The conformal quantile of the scores, or infinity if there are too few.

    ``errors`` are signed and scaled. Where ``censoring`` is not 0, the error lies on that side.
    """
    literature = literature or Scores([], alloys=0)
    exact, published = censoring == 0, min(literature.alloys, LITERATURE_WEIGHT)
    total = published + len(np.unique(alloys[exact]))
    level = coverage * (total + 1) / total if total else np.inf
    if level > 1 + 1e-9:
        return np.inf

    votes, quantiles = 1 / np.bincount(alloys, minlength=1)[alloys], np.array(literature.quantiles)
    rounded = np.ceil((censoring * errors)[~exact] * _RESOLUTION) / _RESOLUTION
    least, bound_votes = _tallied(rounded, votes[~exact])
    of_literature = np.full(len(quantiles), published) / len(quantiles)
    scores, weights = _tallied(
        np.r_[quantiles, np.abs(errors[exact]), least[least > 0]],
        np.r_[of_literature, votes[exact], 0 * least[least > 0]],
    )
    # Each bound shares its weight among the scores that it allows (Turnbull's estimator). Counting
    # a satisfied bound as a zero error would narrow the intervals on no evidence.
    allowed = 1.0 * (scores >= least[:, None]) + (-scores >= least[:, None])
    shared = weights + 1e-12
    for _ in range(8):
        shared = weights + 1e-12 + shared * ((bound_votes / (allowed @ shared)) @ allowed)
    return float(scores[np.searchsorted(np.cumsum(shared), (level - 1e-7) * shared.sum())])


def _tallied(values: Array, weights: Array) -> tuple[Array, Array]:
    """The distinct values in rising order, and the total weight of each."""
    distinct, index = np.unique(values, return_inverse=True)
    return distinct, np.bincount(index, weights, minlength=len(distinct))
