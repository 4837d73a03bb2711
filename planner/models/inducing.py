"""The smooth part of the lab correction: a Gaussian process on a basis of inducing points.

Working with the weights of this basis keeps the cost linear in the number of results. The
covariance that it does not span is carried along, so no certainty is invented.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from planner._util.cached import cached_property
from planner.models import wide
from planner.spec.rows import Array, Rows

# Both trade accuracy for time. The posterior is tested against an exact GP at these values.
_TOLERANCE = 0.01  # The share of the prior variance that may stay unspanned at a training row.
_MOST_INDUCING = 160


def correlation(left: Array, right: Array) -> Array:
    """The RBF kernel between points (..., n, d) and (..., m, d), given in lengthscales."""
    exponent = wide.product(left, right.mT)
    exponent -= 0.5 * wide.dots(left, left)[..., None]
    exponent -= 0.5 * wide.dots(right, right)[..., None, :]
    return np.exp(exponent.clip(-60, 0, out=exponent), out=exponent)


def coordinates(
    rows: Rows, lengthscales: Mapping[str, float], logarithmic: Collection[str], stretch: Array
) -> Array:
    """The rows in lengthscales, shape (n, d + 1).

    The last coordinate is how far the row lies outside the literature. Without it, a small
    surprise within would be multiplied by the stretch into a large correction outside.
    """
    columns = np.empty((len(lengthscales) + 1, rows.count), dtype=np.float32)
    for column, (name, lengthscale) in zip(columns, lengthscales.items(), strict=False):
        np.divide(np.log10(rows[name]) if name in logarithmic else rows[name], lengthscale, column)
    columns[-1] = np.log(np.maximum(stretch, 1))
    return columns.T


@dataclass(frozen=True, eq=False)
class InducingBasis:
    """Of a Gaussian process of unit variance."""

    inducing: Array
    whitening: Array

    @classmethod
    def through(cls, training: Array) -> "InducingBasis":
        """Picks inducing points by pivoted Cholesky: always the one that is least well spanned."""
        # Sorted, so that the order in which results arrived does not matter.
        points = training[np.lexsort(training.T[::-1])]
        factor = np.zeros((min(len(points), _MOST_INDUCING), len(points)), np.float32)
        unspanned, columns = np.ones(len(points), np.float32), points.T.copy()
        chosen: list[int] = []
        while (done := len(chosen)) < len(factor) and unspanned.max() > _TOLERANCE:
            row = int(unspanned.argmax())
            kernel = np.exp(-0.5 * np.square(columns - columns[:, row, None]).sum(axis=0))
            factor[done] = (kernel - factor[:done, row] @ factor[:done]) / np.sqrt(unspanned[row])
            unspanned -= factor[done] ** 2
            chosen.append(row)
        whitening = np.linalg.inv(np.triu(factor[: len(chosen), chosen]))
        return cls(points[chosen], whitening)

    def at(self, points: Array) -> "ResidualCovariance":
        features = wide.product(correlation(points, self.inducing), self.whitening)
        return ResidualCovariance(self, points, features)


@dataclass(frozen=True, eq=False)
class ResidualCovariance:
    """The kernel at some points, less the part that the basis spans."""

    basis: InducingBasis
    points: Array
    features: Array
    """Shape (points, inducing). Their inner products are the spanned part."""

    @cached_property
    def variance(self) -> Array:
        return np.maximum(1 - wide.dots(self.features, self.features), 0)

    def take(self, index: Array) -> "ResidualCovariance":
        return ResidualCovariance(self.basis, self.points[index], self.features[index])

    def row_by_row(self, other: "ResidualCovariance") -> Array:
        if other is self:
            return self.variance
        kernel = np.exp(-0.5 * np.square(self.points - other.points).sum(axis=1))
        return kernel - wide.dots(self.features, other.features)

    def between(self, mine: Array, other: "ResidualCovariance", theirs: Array) -> Array:
        kernel = correlation(self.points[mine], other.points[theirs])
        return kernel - self.features[mine] @ other.features[theirs].mT
