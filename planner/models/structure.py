"""What a quantity's model consists of: its prior, and the ways in which results may depart."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from planner.models.additions import Additions
from planner.models.inducing import RandomFunction, matern
from planner.spec.prior import Prior
from planner.spec.rows import Array, Rows
from planner.spec.space import Space

# Judgements, in widths of the variable's range: the lengthscale of a learned effect, and the
# distance from the default over which it grows to its full size.
_EFFECT_LENGTHSCALE, _ONSET = 0.6, 0.6
# An effect changes from alloy to alloy this many times more slowly than the prior's own error.
_SLOWER = 5.0


@dataclass(frozen=True)
class Axes:
    """How inputs become coordinates. By default each is taken as it is."""

    logarithmic: Collection[str] = ()
    choices: Mapping[str, int] = field(default_factory=dict)
    """For each choice, how many names it has."""
    widths: Mapping[str, float] = field(default_factory=dict)
    """The range over which each input is planned, or else usually set. 0 if it is fixed."""

    @classmethod
    def of(cls, space: Space) -> "Axes":
        variables = space.all_variables
        ends = {name: variable.usual or variable.plausible for name, variable in variables.items()}
        ends |= {name: (span.low, span.high) for name, span in space.ranges.items()}
        choices = {name: len(v.choices) for name, v in variables.items() if v.choices}
        logarithmic = [name for name, variable in variables.items() if variable.log]
        widths = {n: float(np.ptp(np.log10(e) if n in logarithmic else e)) for n, e in ends.items()}
        return cls(logarithmic, choices, widths | dict.fromkeys(choices, 1.0))

    def columns(self, name: str, values: Array) -> Array:
        """An input's coordinates (coordinates, rows). Any two names of a choice lie 1 apart."""
        if name in self.choices:
            return np.equal.outer(range(self.choices[name]), np.round(values)) * 0.5**0.5
        return (np.log10(values) if name in self.logarithmic else values)[None]

    def points(self, rows: Rows, lengthscales: Mapping[str, float]) -> Array:
        """The rows in lengthscales, shape (rows, coordinates)."""
        scaled = [self.columns(name, rows[name]) / size for name, size in lengthscales.items()]
        return np.concatenate(scaled or [np.zeros((1, rows.count))], dtype=np.float32).T


@dataclass(frozen=True)
class Structure:
    """One quantity's model before it has seen any result."""

    name: str
    prior: Prior
    """With a lengthscale for each input of its smooth departure."""
    axes: Axes = field(default_factory=Axes)
    effects: Mapping[str, tuple[float | None, float]] = field(default_factory=dict)
    """The default, and the size of the effect, of each input that no formula knows.

    Without a default, the effect is zero only for results that do not state the input.
    """
    labs: int = 1
    additions: Additions = field(default_factory=Additions)
    active_needs: tuple[str, ...] = ()
    """The needs that move the prior's mean. The others serve only its scale or evidence."""
    is_learned: bool = False
    """Whether the quantity has no prior but the one that its results have shaped."""

    def placed(self, rows: Rows) -> tuple[Array, Array]:
        """The rows in lengthscales of the smooth departure, and its size at each."""
        prior = self.prior
        stretch = prior.stretch(rows) if prior.stretch else np.ones(rows.count)
        # One more coordinate says how far the row lies outside the literature. Without it, a small
        # surprise within would be multiplied by the stretch into a large correction outside.
        outside = np.log(np.maximum(stretch, 1), dtype=np.float32)
        points = np.vstack([self.axes.points(rows, prior.lengthscales).T, outside]).T
        return points, prior.residual * stretch

    def functions(self) -> list[RandomFunction]:
        """The smooth departure from the prior's formula, if it has one, and then the effects."""
        prior, effects = self.prior, list(map(self._effect, self.effects))
        if not prior.residual:
            return effects
        departure = RandomFunction(self.name, self.placed, (prior.noise / prior.residual) ** 2)
        if self.is_learned:  # It is then no small correction, but all of the local structure.
            departure = replace(departure, kernel=matern, tolerance=0.05)
        return [departure, *effects]

    def _effect(self, name: str) -> RandomFunction:
        """What an input does away from its default. It is nearly the same in all alloys."""
        (default, size), axes = self.effects[name], self.axes
        lengthscales = {n: _SLOWER * each for n, each in self.prior.lengthscales.items()}
        lengthscales |= {other: 2 * (axes.widths.get(other) or 1.0) for other in self.effects}
        width = axes.widths.get(name) or 1.0
        lengthscales[name] = _EFFECT_LENGTHSCALE * width

        def placed(rows: Rows) -> tuple[Array, Array]:
            if default is None:
                return axes.points(rows, lengthscales), size * ~rows.assumed(name)
            steps = axes.columns(name, rows[name]) - axes.columns(name, np.array([default]))
            distance = np.linalg.norm(steps, axis=0) if name in axes.choices else steps[0]
            return axes.points(rows, lengthscales), size * np.tanh(distance / (_ONSET * width))

        noise = (self.prior.noise / (size or 1.0)) ** 2
        return RandomFunction(self.name, placed, noise, effect_of=name)
