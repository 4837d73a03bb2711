"""What becomes of results that lie far from what all the others predict.

Surprises that confirm each other are true. Each gets a feature of its own, a bump about its row,
which lets the model follow them there however sure the prior was.

A lone surprise may be a typing slip, or the alloy may really do that. So it counts as one outcome
among the results nearby and the model's own prediction. It widens the intervals of that alloy, and
draws its own melt's centre part of the way, unless that melt's other results contradict it. The
intervals still hold what they held without it, and those of its own melt hold the result too.
"""

import numpy as np

from planner.models.inducing import rbf, squared_distances
from planner.models.inference import Fit
from planner.spec.rows import Array

# Judgements. Reaches are in lengthscales.
_SAME_ALLOY = 0.2
_BUMP_REACH = 0.5
_CAP = 6.0  # In the prior's standard deviations. Further off, a result is no likelier to be true.
_MOST = 48  # So many of the largest surprises reach beyond their own melts. Set for speed.


class Bumps:
    """The features of the surprises that most of their neighbours confirm, and at least one.

    A neighbour is of the same alloy, or of the same melt and a like treatment. It confirms if it
    is a surprise too, on the same side and at least half as large.
    """

    def __init__(self, fit: Fit, points: Array, witnesses: Array) -> None:
        """``points`` are the fit's rows in lengthscales. ``witnesses`` counts their specimens."""
        index, misses, confirmed = _surprises(fit), fit.misses, []
        for row in index[: 4 * _MOST]:
            reach = np.where(fit.melts == fit.melts[row], 1.0, _SAME_ALLOY)
            near = witnesses * (np.square(points - points[row]).sum(axis=1) < reach**2)
            agreeing = near[index] @ (misses[index] * misses[row] > misses[row] ** 2 / 2)
            if agreeing >= max(2, near.sum() / 2):
                confirmed.append(row)
        self.points, self.sizes = points[confirmed[:_MOST]], np.abs(misses[confirmed[:_MOST]])

    def features(self, points: Array) -> Array:
        return _nearness(points, self.points, _BUMP_REACH) * self.sizes


class Outliers:
    """The surprises that are left, and what they add to the predictions near them."""

    def __init__(
        self, fit: Fit, points: Array, witnesses: Array, melts: Array, spread: Array
    ) -> None:
        """``melts`` has the number of each of the fit's rows, and ``spread`` the prior's there."""
        index = _surprises(fit)
        # A value that several specimens vouch for is not alone.
        index = index[((witnesses == 1) | (fit.trust < 1))[index]]
        # Beyond the largest, only those matter that the fit has set aside.
        index = index[(np.arange(len(index)) < _MOST) | (fit.trust[index] < 1)]
        self.points, self.melts = points[index], melts[index]
        misses = np.clip(fit.misses, -_CAP * spread, _CAP * spread)[index]
        outcomes, contradicting = np.zeros((2, len(index)))
        for part in np.array_split(np.arange(len(index)), 1 + len(index) // _MOST):
            nearness = _nearness(self.points[part], points, _SAME_ALLOY)
            outcomes[part] = 1 + nearness.sum(axis=1)
            contradicting[part] = (nearness * (self.melts[part, None] == melts)) @ fit.trust
        variances = fit.doubt[index] * misses**2 / outcomes
        self._own_variances = np.maximum(variances, ((1 - fit.trust) * fit.misses**2 / 2)[index])
        self._own_shifts = np.maximum(1 - contradicting, 0) * misses / outcomes
        self._variances = variances * (np.arange(len(index)) < _MOST)

    def at(self, points: Array, melts: Array) -> tuple[Array, Array]:
        """What is added to the mean and to the variance at these points of these melts."""
        used = (self._variances > 0) | np.isin(self.melts, melts)
        nearness = _nearness(points, self.points[used], _SAME_ALLOY)
        own = nearness * (melts[:, None] == self.melts[used])
        variance = (nearness - own) @ self._variances[used] + own @ self._own_variances[used]
        return own @ self._own_shifts[used], variance


def _nearness(left: Array, right: Array, reach: float) -> Array:
    return rbf(squared_distances(left / reach, right / reach))


def _surprises(fit: Fit) -> Array:
    """The rows in doubt, the largest misses first."""
    index = np.flatnonzero(fit.doubt)
    return index[np.argsort(-fit.doubt[index] * fit.misses[index] ** 2, kind="stable")]
