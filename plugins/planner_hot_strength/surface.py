"""A property against composition and test temperature, in a form that needs none of its data.

One tanh layer turns a composition into features, and each feature has its own curve over
temperature. ``scripts.priors.hot_strength`` fits both.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from planner import Array, Rows

WIDTHS = {"C": 0.11, "Si": 0.25, "Mn": 0.4, "Ni": 1.5, "Cr": 0.3, "Mo": 0.35, "Cu": 0.2, "V": 0.3}
"""The change in each element that makes another kind of steel, in wt.%. For V, in its root."""

UNSEEN_WIDTHS = {"Nb": 0.02, "Ti": 0.03, "B": 0.002, "W": 0.5, "Co": 1.0}
"""The same for strengtheners that the data lacks. They widen the intervals and move no centre."""

KNOTS = np.array([25.0, 100, 200, *range(300, 651, 50)])
"""The temperatures at which the curves are given, in °C."""

_BLOCK = 1024
"""Rows at a time, so that their features stay in the processor's cache."""


def positions(rows: Rows) -> Array:
    """Compositions in widths, shape (rows, elements). The first trace of V does the most."""
    contents = rows.having({"V": np.sqrt(rows["V"])}).matrix(WIDTHS)
    return contents / list(WIDTHS.values())


@dataclass(frozen=True)
class Atlas:
    """What the four properties share: where the literature's steels lie, and their features."""

    least: Array
    most: Array
    centres: Array
    """The means of clusters of steels. Like ``least`` and ``most``, they are in widths."""
    weights: Array
    biases: Array

    def features(self, points: Array) -> Array:
        """Beyond the data a feature keeps its value at the edge: no trend is known to go on."""
        centred = points.clip(self.least, self.most) - (self.least + self.most) / 2
        # Single precision takes less than half the time.
        weights, biases = self.weights.astype(np.float32), self.biases.astype(np.float32)
        hidden = np.tanh(centred.astype(np.float32) @ weights + biases)
        return np.hstack([np.ones((len(points), 1)), centred, hidden], dtype=np.float32)

    def remoteness(self, rows: Rows) -> Array:
        """Near 0 among the literature's steels. It grows without end, but ever more slowly."""
        unseen = sum((rows[name] / width) ** 2 for name, width in UNSEEN_WIDTHS.items())
        return np.log1p(_in_blocks(self._squared_gap, rows) + unseen)

    def _squared_gap(self, rows: Rows) -> Array:
        points = positions(rows).T
        gaps = np.square(self.centres).sum(axis=1, keepdims=True) - 2 * self.centres @ points
        return gaps.min(axis=0) + np.square(points).sum(axis=0)


@dataclass(frozen=True)
class Surface:
    atlas: Atlas
    curves: Array
    """Shape (features, knots), on the quantity's scale."""
    ceiling: Array | None = None
    """Other curves, which it never exceeds."""

    def __call__(self, rows: Rows) -> Array:
        return _in_blocks(self._at, rows)

    def _at(self, rows: Rows) -> Array:
        features = self.atlas.features(positions(rows))
        value = _along(features, self.curves, rows["T_test"])
        if self.ceiling is None:
            return value
        return np.minimum(value, _along(features, self.ceiling, rows["T_test"]))


def _along(features: Array, curves: Array, temperature: Array) -> Array:
    """Straight between the knots, and onward from the outermost two."""
    at_knots = features @ curves.astype(features.dtype)
    row, knot = np.arange(len(features)), np.searchsorted(KNOTS[1:-1], temperature)
    share = (temperature - KNOTS[knot]) / np.diff(KNOTS)[knot]
    return (1 - share) * at_knots[row, knot] + share * at_knots[row, knot + 1]


def _in_blocks(formula: Callable[[Rows], Array], rows: Rows) -> Array:
    return np.hstack([formula(block) for block in rows.chunks(_BLOCK)])
