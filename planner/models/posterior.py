"""A quantity's normal posterior at some rows, on the quantity's scale.

It is a linear form in independent standard normal variables, each of which belongs to a *source*:
the quantity itself, or one that it needs. Quantities covary through the sources that they share.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from planner.models.inducing import ResidualCovariance, row_dots
from planner.spec.rows import Array, Rows


@dataclass(eq=False)
class Posterior:
    """A mean, and each row's loadings on three kinds of random variable."""

    rows: Rows
    """The rows, with the quantity's needs."""
    melts: Array
    mean: Array
    roots: Mapping[str, Array] = field(default_factory=dict)
    """Loadings on each source's weights, shape (rows, weights)."""
    residuals: Mapping[ResidualCovariance, Array] = field(default_factory=dict)
    """Loadings on the parts of Gaussian processes that their inducing bases miss, shape (rows,)."""
    effects: Mapping[str, Array] = field(default_factory=dict)
    """Loadings on random effects that the rows of one melt share, shape (rows,).

    Each is named after its source, and after a comma what it stands for.
    """
    noise_variance: float = 0.0
    overstated: Array | None = None
    """By how much the variance is too large below the mean, and above it: shape (2, rows).

    A need may move the quantity far one way and hardly the other, as a hold that turns out too
    short lowers a strength. The normal distribution then has the larger side's variance on both.
    """

    @cached_property
    def variance(self) -> Array:
        """The variance of the alloy's true value, which is that of an average melt."""
        squares = (row_dots(root, root) for root in self.roots.values())
        return sum(squares, self.residual_variance)

    @cached_property
    def residual_variance(self) -> Array:
        terms = (a * b * one.row_by_row(other) for one, a, other, b in self._shared_residuals(self))
        return np.maximum(sum(terms, np.zeros_like(self.mean)), 0)

    @cached_property
    def melt_variance(self) -> Array:
        return sum((size**2 for size in self.effects.values()), np.zeros_like(self.mean))

    @cached_property
    def deviation(self) -> Array:
        """The standard deviation of a melt's true value. It is never quite 0."""
        return np.maximum(np.sqrt(self.variance + self.melt_variance), 1e-9)

    @cached_property
    def spread(self) -> Array:
        """The standard deviation of a new measurement."""
        return np.sqrt(self.variance + self.melt_variance + self.noise_variance)

    def overstated_towards(self, direction: Array | float) -> Array | float:
        """``overstated`` above the mean where ``direction`` is positive, and else below."""
        if self.overstated is None:
            return 0.0
        return np.where(direction > 0, self.overstated[1], self.overstated[0])

    def spread_towards(self, direction: Array | float) -> Array:
        """The ``spread`` that holds on one side of the mean."""
        return np.sqrt(np.maximum(self.spread**2 - self.overstated_towards(direction), 0))

    def only(self, sources: Collection[str]) -> "Posterior":
        """The same mean with the uncertainty of these sources alone, and the noise."""
        return replace(
            self,
            roots={source: root for source, root in self.roots.items() if source in sources},
            residuals={p: s for p, s in self.residuals.items() if p.function.source in sources},
            effects={n: size for n, size in self.effects.items() if n.split(",")[0] in sources},
            overstated=None,
        )

    def take(self, index: Array) -> "Posterior":
        return Posterior(
            self.rows.take(index),
            self.melts[index],
            self.mean[index],
            {source: root[index] for source, root in self.roots.items()},
            {part.take(index): size[index] for part, size in self.residuals.items()},
            {source: size[index] for source, size in self.effects.items()},
            self.noise_variance,
        )

    def times(self, factor: Array | float) -> "Posterior":
        """The posterior scaled about its mean. A factor for each row leaves out the noise."""
        each, single = np.atleast_1d(factor), np.array(factor, np.float32).reshape(-1, 1)
        return replace(
            self,
            roots={source: single * root for source, root in self.roots.items()},
            residuals={part: each * size for part, size in self.residuals.items()},
            effects={source: each * size for source, size in self.effects.items()},
            noise_variance=0.0 if np.ndim(factor) else float(factor) ** 2 * self.noise_variance,
            overstated=None,
        )

    def plus(self, other: "Posterior") -> "Posterior":
        """The sum with another quantity at the same rows."""
        return replace(
            self,
            mean=self.mean + other.mean,
            roots=_added(self.roots, other.roots),
            residuals=_added(self.residuals, other.residuals),
            effects=_added(self.effects, other.effects),
            noise_variance=self.noise_variance + other.noise_variance,
            overstated=None,
        )

    def truncated(self, weights: int) -> "Posterior":
        """Keeps so many weights of each source. The rest become a melt's random effect."""
        rest = {
            f"{source}, minor weights": np.sqrt(row_dots(minor, minor))
            for source, root in self.roots.items()
            if (minor := root[:, weights:]).shape[1]
        }
        roots = {source: root[:, :weights] for source, root in self.roots.items()}
        return replace(self, roots=roots, effects=_added(self.effects, rest)) if rest else self

    def row_covariance(self, other: "Posterior") -> Array:
        """The covariance without noise between each row and the same row of the other."""
        total = np.zeros_like(self.mean)
        for left, right in _shared(self.roots, other.roots):
            total += row_dots(left, right)
        for part, left, counterpart, right in self._shared_residuals(other):
            total += left * right * part.row_by_row(counterpart)
        return sum((left * right for left, right in _shared(self.effects, other.effects)), total)

    def covariance(self, mine: Array, other: "Posterior", theirs: Array) -> Array:
        """That between my rows ``mine`` (..., n) and the other's ``theirs`` (..., m)."""

        def outer(left: Array, right: Array) -> Array:
            return left[mine][..., None] * right[theirs][..., None, :]

        same_melt = self.melts[mine][..., None] == other.melts[theirs][..., None, :]
        total = np.zeros(same_melt.shape, np.float32)
        for left, right in _shared(self.roots, other.roots):
            total += left[mine] @ right[theirs].mT
        for part, left, counterpart, right in self._shared_residuals(other):
            total += part.between(mine, counterpart, theirs) * outer(left, right)
        effects = _shared(self.effects, other.effects) if same_melt.any() else []
        return sum((same_melt * outer(left, right) for left, right in effects), total.astype(float))

    def _shared_residuals(self, other: "Posterior") -> list[tuple[Any, Array, Any, Array]]:
        """Each pair of residuals of one function, with their loadings."""
        pairs = product(self.residuals.items(), other.residuals.items())
        return [
            (*mine, *theirs) for mine, theirs in pairs if mine[0].function is theirs[0].function
        ]


def _added(left: Mapping[Any, Array], right: Mapping[Any, Array]) -> dict[Any, Array]:
    return {**left, **right, **{key: left[key] + right[key] for key in left if key in right}}


def _shared(left: Mapping[str, Array], right: Mapping[str, Array]) -> list[tuple[Array, Array]]:
    """The loadings that both have. Of a source's weights, one may have only the leading ones."""
    pairs = ((left[key], right[key]) for key in left if key in right)
    return [(a[:, : b.shape[1]], b[:, : a.shape[1]]) if a.ndim > 1 else (a, b) for a, b in pairs]
