"""Local corrections to a formula: a sparse Gaussian process that keeps the physical trends."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from planner import Array, Rows
from planner.spec.rows import Formula
from planner_steel.fitted import Figures, bumps, in_widths

_CHECKS_PER_BUMP = 300
_LEAST_SLOPE = 0.2
"""The share of the formula's slope that must remain, which leaves room between checked points."""


@dataclass(frozen=True)
class Corrections:
    widths: Mapping[str, float]
    count: int
    size: float
    """Their standard deviation before the fit."""
    variances: Formula
    """The scatter of each row that no correction should follow."""
    trends: Mapping[str, int]
    """Signs of slopes that formula and corrections must keep together."""
    silicon_limit: float = 100.0
    """wt.% from which there are none."""

    def fit(self, formula: Formula, rows: Rows, target: Array) -> Figures:
        """Gaussian bumps on nodes of a lattice, at most half a width from some row."""
        near = rows["Si"] < self.silicon_limit
        rows, target = rows.take(near), target[near]
        points = in_widths(rows, self.widths)
        nodes = np.unique(np.round(2 * points.T) / 2, axis=0)
        at_rows = bumps(points, nodes)
        weighted = at_rows / self.variances(rows)
        precision = weighted @ at_rows.T + bumps(nodes.T, nodes) / self.size**2
        pull = weighted @ (target - formula(rows))
        picked = self._most_useful(precision, pull)
        covariance = np.linalg.inv(precision[np.ix_(picked, picked)])
        heights = _nearest_within(
            covariance @ pull[picked], covariance, *self._slope_limits(formula, nodes[picked])
        )
        return {
            "widths": self.widths,
            "centres": nodes[picked],
            "heights": heights,
            "silicon_limit": self.silicon_limit,
        }

    def _most_useful(self, precision: Array, pull: Array) -> list[int]:
        """A pivoted Cholesky factorization, whose pivot is the node that improves the fit most."""
        left = np.diag(precision)
        factor, picked = np.zeros((self.count, len(pull))), []
        for step in range(self.count):
            best = int(np.argmax(pull**2 / (left + 1e-3 / self.size**2)))
            factor[step] = (precision[best] - factor[:, best] @ factor) / np.sqrt(left[best])
            pull = pull - factor[step] * pull[best] / np.sqrt(left[best])
            left = left - factor[step] ** 2
            picked.append(best)
        return picked

    def _slope_limits(self, formula: Formula, centres: Array) -> tuple[Array, Array]:
        """``matrix @ heights >= least`` says that the trends hold on the flanks of every bump."""
        around = np.repeat(centres, _CHECKS_PER_BUMP, axis=0)
        around += 0.6 * np.random.default_rng(0).standard_normal(around.shape)
        points = Rows(
            zip(self.widths, (around * list(self.widths.values())).clip(0).T, strict=True)
        )
        step, matrix, least = 1e-3, [], []
        for name, sign in self.trends.items():
            moved = points.having({name: points[name] + step})
            after, before = (bumps(in_widths(at, self.widths), centres) for at in (moved, points))
            slope = sign * (formula(moved) - formula(points)) / step
            # Beyond the search space a formula may itself level off.
            kept = slope > 0
            matrix.append(sign * (after - before).T[kept] / step)
            least.append((_LEAST_SLOPE - 1) * slope[kept])
        return np.vstack(matrix), np.concatenate(least)


def _nearest_within(mean: Array, covariance: Array, matrix: Array, least: Array) -> Array:
    """The most probable x of a normal distribution that has ``matrix @ x >= least``."""
    root = np.linalg.cholesky(covariance)
    x, binding = mean, np.zeros(0, int)
    while (shortfall := least - matrix @ x).max() > 0.01:
        binding = np.union1d(binding, np.argsort(shortfall)[-30:])
        # In whitened coordinates this is a least-distance problem, whose dual nnls solves.
        dual = np.vstack([(matrix[binding] @ root).T, least[binding] - matrix[binding] @ mean])
        last = np.eye(len(dual))[-1]
        residual = dual @ nnls(dual, last)[0] - last
        x = mean - root @ residual[:-1] / residual[-1]
    return x
