"""What surprising results do to the predictions around them.

Such a result may be a typing slip, or the alloy may really do that. So it counts as one outcome
among the results nearby and the model's own prediction: it widens the intervals of that alloy, and
draws its own melt's centre part of the way, unless that melt's other results gainsay it. The
intervals still hold what they held without it.
"""

from dataclasses import dataclass

import numpy as np

from planner.models.inducing import correlation
from planner.models.inference import Fit
from planner.spec.rows import Array

# Judgements.
_REACH = 0.2  # In lengthscales: the same alloy, and little more.
_CAP = 6.0  # In the prior's standard deviations. Further off, a result is no likelier to be true.
_MOST = 48  # The largest. Set for speed.


@dataclass(frozen=True)
class Outliers:
    points: Array
    melts: Array
    variances: Array
    shifts: Array

    @classmethod
    def of(cls, fit: Fit, points: Array, melts: Array, spread: Array) -> "Outliers | None":
        """``points`` are the training rows in lengthscales, and ``spread`` is the prior's there."""
        if not (index := np.flatnonzero(fit.doubt)).size:
            return None
        misses = np.clip(fit.misses, -_CAP * spread, _CAP * spread)[index]
        nearness = correlation(points[index] / _REACH, points / _REACH)
        nearby = nearness.sum(axis=1)
        gainsaid = (nearness * (melts[index, None] == melts)) @ fit.trust
        variances = fit.doubt[index] * misses**2 / (1 + nearby)
        shifts = np.maximum(1 - gainsaid, 0) * misses / (1 + nearby)
        kept = np.argsort(-variances)[:_MOST]
        columns = (melts[index], variances, shifts)
        return cls(points[index[kept]], *(column[kept].astype(np.float32) for column in columns))

    def at(self, points: Array, melts: Array) -> tuple[Array, Array]:
        """What is added to the mean and to the variance."""
        nearness = correlation(points / _REACH, self.points / _REACH)
        return (nearness * (melts[:, None] == self.melts)) @ self.shifts, nearness @ self.variances
