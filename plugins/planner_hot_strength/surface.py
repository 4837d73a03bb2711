"""The properties against composition and test temperature, in a form that needs none of the data.

One tanh layer turns a composition into features, and for each property each feature has a curve
over temperature. ``scripts.priors.hot_strength`` fits both.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy

from planner import Array, Rows

WIDTHS = {"C": 0.11, "Si": 0.25, "Mn": 0.4, "Ni": 1.5, "Cr": 0.3, "Mo": 0.35, "Cu": 0.2, "V": 0.3}
"""The change in each element that makes another kind of steel, in wt.%. For V, in its root."""
UNSEEN_WIDTHS = {"Nb": 0.02, "Ti": 0.03, "B": 0.002, "W": 0.5, "Co": 1.0}
"""The same for strengtheners that the data lacks. They widen the intervals and move no centre."""
KNOTS = np.array([25.0, 100, 200, *range(300, 651, 50)])
"""The temperatures at which the curves are given, in °C."""

_HIGHEST_YIELD_RATIO = 0.9  # All but a few of the literature's tests lie below it.
_BLOCK = 1024
"""Rows at a time, so that their features stay in the processor's cache."""


def positions(rows: Rows) -> Array:
    """Compositions in widths, shape (rows, elements). The first trace of V does the most."""
    return rows.having({"V": np.sqrt(rows["V"])}).matrix(WIDTHS) / list(WIDTHS.values())


@dataclass(frozen=True)
class Atlas:
    """Where the literature's steels lie, their features, and each property's curves."""

    least: Array
    most: Array
    centres: Array
    """The means of clusters of steels. Like ``least`` and ``most``, they are in widths."""
    weights: Array
    biases: Array
    curves: Mapping[str, Array]
    """Each of shape (features, knots), on its property's scale."""

    def features(self, points: Array) -> Array:
        """Shape (points, features). Beyond the data each keeps its value at the edge."""
        centred = points.clip(self.least, self.most) - (self.least + self.most) / 2
        # Single precision takes less than half the time.
        weights, biases = self.weights.astype(np.float32), self.biases.astype(np.float32)
        hidden = np.tanh(centred.astype(np.float32) @ weights + biases)
        return np.hstack([np.ones((len(points), 1)), centred, hidden], dtype=np.float32)

    def centre(self, name: str, rows: Rows) -> Array:
        """A property's value on its scale: straight between the knots, and onward from the ends."""
        if rows.count > _BLOCK:
            return np.hstack([self.centre(name, block) for block in rows.chunks(_BLOCK)])
        features, knot = (
            self.features(positions(rows)),
            np.searchsorted(KNOTS[1:-1], rows["T_test"]),
        )
        share = (rows["T_test"] - KNOTS[knot]) / np.diff(KNOTS)[knot]

        def along(curves: Array) -> Array:
            at_knots, row = features @ curves.astype(np.float32), np.arange(rows.count)
            return (1 - share) * at_knots[row, knot] + share * at_knots[row, knot + 1]

        if name != "yield_strength":
            return along(self.curves[name])
        # Far from the data the two strengths' trends would cross, so the one caps the other.
        ceiling = along(self.curves["tensile_strength"]) + np.log10(_HIGHEST_YIELD_RATIO)
        return np.minimum(along(self.curves[name]), ceiling)

    def remoteness(self, rows: Rows) -> Array:
        """How far each row is from the literature's steels: near 0 among them, then rising."""
        gaps = scipy.spatial.distance.cdist(self.centres, positions(rows), "sqeuclidean")
        unseen = sum((rows[name] / width) ** 2 for name, width in UNSEEN_WIDTHS.items())
        return np.log1p(gaps.min(axis=0) + unseen)
