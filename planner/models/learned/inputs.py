"""Rows as the points that a regressor sees, and how far a point lies from its training data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from planner.models.additions import present
from planner.models.structure import Axes
from planner.spec.rows import Array, Rows
from planner.spec.space import Space

_NEIGHBOURS = 3
_FLOOR = 0.05
"""The wt.% or decades that count as a standard deviation of an input that never varies."""
_FOREIGN_CONTENT = 0.3
"""The wt.% that count as a standard deviation of an element that is not an input at all."""
_GROWTHS = (0.25, 0.5, 1.0, 2.0, 4.0)


class Inputs:
    """A regressor's columns: the space's elements, any other that the rows hold, and variables.

    A logarithmic variable is given in decades, and a choice has a column for each of its names.
    """

    def __init__(self, space: Space, rows: Rows, variables: Iterable[str] = ()) -> None:
        self.names = list(dict.fromkeys([*space.elements, *present(rows), *sorted(variables)]))
        self._axes, self.floors = Axes.of(space), []
        self.labels: dict[str, str] = {}
        """The name of the input behind each column, by the column's label."""
        for name in self.names:
            plain = f"log10 {name}" if space.is_log(name) else name
            labels = [f"{name} is {choice}" for choice in space.choices(name)] or [plain]
            self.labels |= dict.fromkeys(labels, name)
            is_linear = space.variable(name) and not space.is_log(name)
            self.floors += [(is_linear and 0.02 * self._axes.widths[name]) or _FLOOR] * len(labels)

    def points(self, rows: Rows) -> Array:
        columns = [self._axes.columns(name, rows[name]) for name in self.names]
        return np.vstack(columns or [np.zeros(rows.count)]).T


class Neighbours:
    """Distances from some known rows, in standard deviations of each input."""

    def __init__(self, inputs: Inputs, rows: Rows) -> None:
        self._inputs, points = inputs, inputs.points(rows)
        self._scales = np.hypot(points.std(axis=0), inputs.floors or _FLOOR)
        self.scales = dict(zip(inputs.labels.values(), self._scales, strict=False))
        distinct, self._rows = np.unique(points, axis=0, return_index=True)
        self._tree = KDTree(distinct / self._scales)

    def nearest(self, rows: Rows) -> tuple[Array, Array]:
        """Each row's distance from the nearest known row, and that row's index."""
        distance, index = self._tree.query(self._inputs.points(rows) / self._scales)
        return distance, self._rows[index]

    def distance(self, rows: Rows) -> Array:
        """Each row's mean distance from the nearest few known rows."""
        ranks = range(1, min(_NEIGHBOURS, self._tree.n) + 1)
        known = self._tree.query(self._inputs.points(rows) / self._scales, ranks)[0].mean(axis=1)
        foreign = rows.matrix(present(rows, besides=self._inputs.names))
        return np.hypot(known, np.linalg.norm(foreign, axis=1) / _FOREIGN_CONTENT)


@dataclass(frozen=True)
class Spread:
    """How a model's error grows with the distance from its data. It is never taken to be flat."""

    size: float
    """The standard deviation at the ``usual`` distance."""
    usual: float
    growth: float

    @classmethod
    def of(cls, errors: Array, distances: Array) -> Self:
        """The likeliest for these held-out errors, taken as Laplace so that slips count little."""
        usual = max(float(np.median(distances)), 1e-3)
        shapes = np.array([cls(1.0, usual, growth).at(distances) for growth in _GROWTHS])
        sizes = np.mean(np.abs(errors) / shapes, axis=1).clip(1e-6)
        best = np.argmin(np.log(sizes) + np.log(shapes).mean(axis=1))
        return cls(float(sizes[best]) * (np.pi / 2) ** 0.5, usual, _GROWTHS[best])

    def at(self, distances: Array) -> Array:
        """The standard deviation at these distances."""
        return self.size * (1 + self.growth * distances / self.usual) / (1 + self.growth)
