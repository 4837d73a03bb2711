"""The one search over the space: evolution on the grid of values that the lab can weigh and set.

Plugins' formulas have no gradients, and the grid is discrete anyway. Each generation is scored in
one call, which is one evaluation of the models. It needs no torch.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from planner.spec.rows import Array, Rows
from planner.spec.space import Space

# All judgements.
_MUTATED = 0.3  # The share of a child's inputs that a mutation moves.
_SWITCHED = 0.03  # The chance that a child drops an element, or adds its least dose.
_REDRAWN = 0.1  # The chance that a child takes any of a variable's choices.
_TREATMENT_STEP = 0.3  # A window of treatments is far narrower than a family of alloys.


@dataclass(frozen=True)
class Effort:
    """How hard a search tries. It scores ``generations`` times ``children`` candidates."""

    generations: int = 8
    parents: int = 16
    children: int = 128
    first_step: float = 0.25
    last_step: float = 0.05
    """The standard deviation of a mutation, as a share of an input's range."""


@dataclass(frozen=True)
class Population:
    """Candidates with their scores."""

    points: Array
    """Shape (candidates, specimens, columns). The specimens of a candidate are of one melt."""
    scores: Array
    """Shape (candidates, criteria). Higher is better, and a later criterion only breaks ties."""

    def best(self, count: int, *others: "Population") -> "Population":
        """The best different candidates of this and the other populations, in order."""
        points = np.concatenate([each.points for each in (self, *others)])
        scores = np.concatenate([each.scores for each in (self, *others)])
        order = np.lexsort(-scores.T[::-1])
        # Compared as bytes, so that an input that is left open, as NaN, equals itself.
        first = {points[index].tobytes(): index for index in order[::-1]}
        kept = order[np.isin(order, list(first.values()))][:count]
        return Population(points[kept], scores[kept])


@dataclass(frozen=True)
class Evolution:
    """A search for the best points (candidates, specimens, columns) in a space."""

    space: Space
    columns: Sequence[str]
    """The names along the last axis of the points."""
    varied: Collection[str]
    """The inputs to search. Every other column is handed down from a candidate's parent."""
    score: Callable[[Array], Array]
    """Gives the scores of points. See ``Population`` for both."""
    random: np.random.Generator
    repair: Callable[[Array], Array] = lambda points: points
    """Adjusts new points before they are scored."""

    def run(self, starts: Array, effort: Effort) -> Population:
        """The last generation's parents, the best first."""
        found = Population(starts, self.score(starts)).best(effort.parents)
        steps = np.geomspace(effort.first_step, effort.last_step, effort.generations)
        for step in steps if self.varied else ():
            children = self.repair(self._children(found.points, effort.children, step))
            found = found.best(effort.parents, Population(children, self.score(children)))
        return found

    def _children(self, parents: Array, count: int, step: float) -> Array:
        """Half by differential evolution, and half by mutation."""
        random, space = self.random, self.space
        names = [name for name in space.ranges if name in self.varied]
        places = [self.columns.index(name) for name in names]
        unit = np.stack(list(map(space.to_unit, names, parents.T[places]))).T
        of_melt = np.isin(names, space.of_melt)
        chosen = (len(unit) * random.random(count) ** 2).astype(int)
        # Differences between good candidates follow the ridge on which treatments track alloys.
        first, second = random.integers(len(unit), size=(2, count))
        differences = random.uniform(0.3, 0.9, (count, 1, 1)) * (unit[first] - unit[second])

        def nudges(specimens: int) -> Array:
            shape = (count, specimens, len(names))
            return random.normal(0, step, shape) * (random.random(shape) < _MUTATED)

        together, singly = nudges(1), nudges(unit.shape[1])
        treatment_step = _TREATMENT_STEP if of_melt.any() else 1.0
        mutations = np.where(of_melt, together, treatment_step * (together + singly))
        moved = unit[chosen] + np.where(random.random((count, 1, 1)) < 0.5, differences, mutations)
        # Some children draw their specimens together, or apart, about one of them.
        anchors = moved[np.arange(count), random.integers(unit.shape[1], size=count)][:, None]
        stretch = np.where(random.random(count) < _MUTATED, random.uniform(0, 1.5, count), 1)
        moved = (anchors + stretch[:, None, None] * (moved - anchors)).clip(0, 1)

        children = parents[chosen]
        for name, place, position in zip(names, places, np.moveaxis(moved, 2, 0), strict=True):
            children[..., place] = self._jumped(name, space.from_unit(name, position))
        snapped = space.snap(Rows.from_matrix(self.columns, children)).matrix(names)
        children[..., places] = snapped.reshape(moved.shape)
        return children

    def _jumped(self, name: str, values: Array) -> Array:
        """Now and then, a change of the values (candidates, specimens) that no small step makes."""
        span, random = self.space.ranges[name], self.random
        shape = (len(values), 1) if name in self.space.of_melt else values.shape
        if span.only:
            is_redrawn = random.random(shape) < _REDRAWN
            return np.where(is_redrawn, random.choice(span.only, shape), values)
        if name in self.space.elements and span.low == 0:
            switched = np.where(values > span.least / 2, 0.0, span.least)
            return np.where(random.random(shape) < _SWITCHED, switched, values)
        return values


def best_rows(
    space: Space,
    starts: Rows,
    score: Callable[[Rows], Array],
    random: np.random.Generator,
    effort: Effort,
    varied: Collection[str] | None = None,
) -> tuple[Rows, Array]:
    """Evolves single rows. Returns the best of them in order, with their scores.

    ``score`` gives a number for each row, or several criteria (rows, criteria) of which a later
    one only breaks ties. Higher is better. The starts are scored as they are, on the grid or off
    it. ``varied`` names the inputs to search, by default all that are free.
    """
    columns = list(starts)

    def of_points(points: Array) -> Array:
        return np.reshape(score(Rows.from_matrix(columns, points)), (len(points), -1))

    search = Evolution(space, columns, space.free if varied is None else varied, of_points, random)
    found = search.run(starts.matrix(columns)[:, None], effort)
    return Rows.from_matrix(columns, found.points), found.scores
