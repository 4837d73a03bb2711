"""Gaussian processes on a basis of inducing points.

Working with the weights of this basis keeps the cost linear in the number of results. The
covariance that the basis does not span is carried along, so no certainty is invented.

Arrays of shape (rows, weights) have single precision and are stored column by column, here and in
the posteriors. There are far more rows than weights, so numpy's loops then run along the long side.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.spec.rows import Array, Rows

# Conditioning costs rows × inducing points². So up to 2,000 results may have 1,024 inducing points,
# and more results have fewer, down to 256.
_FEWEST_ALLOWED, _MOST_ALLOWED, _WORK = 256, 1024, 2000 * 1024**2
_FEW_ROWS = 500  # So few results are all spanned closely. More need only be so on average.


def rbf(squares: Array) -> Array:
    """The correlation between points, from their squared distance in lengthscales."""
    return np.exp(-0.5 * np.minimum(squares, 120))


def matern(squares: Array) -> Array:
    """The Matérn kernel of order 5/2, whose functions may bend more sharply than the RBF's."""
    distance = np.sqrt(5 * np.minimum(squares, 700))
    return (1 + distance + distance**2 / 3) * np.exp(-distance)


def row_dots(left: Array, right: Array) -> Array:
    """The inner product of each row with the same row of the other array."""
    return np.einsum("...j,...j->...", left, right)


def squared_distances(left: Array, right: Array) -> Array:
    """The squared distances between points (..., n, d) and (..., m, d): shape (..., n, m)."""
    squares = (-2 * right @ left.mT).mT
    squares += row_dots(left, left)[..., None]
    squares += row_dots(right, right)[..., None, :]
    return np.maximum(squares, 0, out=squares)


@dataclass(frozen=True, eq=False)
class RandomFunction:
    """``size(x) · g(x)``, where ``g`` is a Gaussian process of unit variance."""

    source: str
    """The quantity that the function belongs to."""
    placed: Callable[[Rows], tuple[Array, Array]]
    """Gives the rows in lengthscales, shape (rows, coordinates), and the size at each."""
    noise: float
    """A measurement's variance over the function's. What inducing points miss adds to it."""
    kernel: Callable[[Array], Array] = rbf
    tolerance: float = 0.5
    """The share of a measurement's variance that the inducing points may miss on average."""
    effect_of: str | None = None
    """The input whose effect, away from its default, it is."""


class InducingBasis:
    """Features that span a random function at the training rows, as far as their number allows."""

    def __init__(self, function: RandomFunction, training: Rows) -> None:
        """Picks inducing points by pivoted Cholesky, among the rows that are least well spanned."""
        points, sizes = function.placed(training)
        # Sorted, so that the order in which results arrived does not matter.
        points = np.unique(points[sizes != 0], axis=0)
        # Around their mean, single precision is enough for the points' distances.
        self.function, self._origin = function, points.sum(axis=0) / max(len(points), 1)
        points = points - self._origin
        most = np.clip((_WORK / max(training.count, 1)) ** 0.5, _FEWEST_ALLOWED, _MOST_ALLOWED)
        factor = np.zeros((min(len(points), int(most)), len(points)), np.float32)
        residual, columns = np.ones(len(points), np.float32), points.T.copy()
        chosen, random = list[int](), np.random.default_rng(0)
        # Single precision resolves no less than 1e-4 of the function's variance.
        worst = np.clip(0.09 * function.noise, 1e-4, 0.01)
        usual = min(function.tolerance * function.noise, 0.2) * (training.count > _FEW_ROWS)
        for done in range(len(factor)):
            if residual.max() <= worst or residual.mean() < usual:
                break
            # Among many rows, drawing the pivot spends fewer of them on the outskirts.
            odds = np.cumsum((residual * (residual > worst)) ** 2)
            row = int(
                odds.searchsorted(random.uniform(0, odds[-1])) if usual else residual.argmax()
            )
            kernel = function.kernel(np.square(columns - columns[:, row, None]).sum(axis=0))
            factor[done] = (kernel - factor[:done, row] @ factor[:done]) / np.sqrt(residual[row])
            residual -= factor[done] ** 2
            chosen.append(row)
        self.inducing = points[chosen]
        self._whitening = np.linalg.inv(np.triu(factor[: len(chosen), chosen]))

    def at(self, rows: Rows) -> tuple["ResidualCovariance", Array]:
        """The features at the rows with what they miss, and the function's size there."""
        points, sizes = self.function.placed(rows)
        kernel = self.function.kernel(squared_distances(points - self._origin, self.inducing))
        features = (self._whitening.T @ kernel.T).T
        return ResidualCovariance(self.function, points - self._origin, features), sizes


@dataclass(frozen=True, eq=False)
class ResidualCovariance:
    """A random function's kernel at some points, less the part that its basis spans."""

    function: RandomFunction
    points: Array
    features: Array
    """Shape (points, inducing). Their inner products are the spanned part."""

    @cached_property
    def variance(self) -> Array:
        return np.maximum(1 - row_dots(self.features, self.features), 0)

    def take(self, index: Array) -> "ResidualCovariance":
        return ResidualCovariance(self.function, self.points[index], self.features[index])

    def row_by_row(self, other: "ResidualCovariance") -> Array:
        """The covariance between each point and the same point of the other."""
        if other is self:
            return self.variance
        kernel = self.function.kernel(np.square(self.points - other.points).sum(axis=1))
        return kernel - row_dots(self.features, other.features)

    def between(self, mine: Array, other: "ResidualCovariance", theirs: Array) -> Array:
        """The covariance between my points ``mine`` (..., n) and the other's ``theirs``."""
        squares = squared_distances(self.points[mine], other.points[theirs])
        return self.function.kernel(squares) - self.features[mine] @ other.features[theirs].mT
