"""The prior of a quantity that is learned from the lab alone: a trend plus local structure.

The results set its centre and size. Its *shape* says how much each input matters, and how the
variation divides into trend, local structure and scatter. ``shape_fitting.py`` fits that.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from planner.models.structure import Axes
from planner.models.training_data import Observations
from planner.spec.prior import Prior, Scores
from planner.spec.quantity import Quantity
from planner.spec.rows import Array, Rows
from planner.spec.space import Space

OFFSET, LAB_OFFSET = 1.0, 0.5
"""The sizes of the error in the centre, and of each lab's offset, in sizes of the quantity."""

# Judgements. Until a few results show how much a quantity varies, it is taken to vary by this much
# of its value (or decades), and each further result leaves this much of that guess.
_ROUGH, _FADE = 0.3, 0.6
# Beyond the results, a trend goes on for this much of the input's scale, and then levels off. On
# measured tables, endless trends cause the largest errors, and short ones miss the best rows.
_OVERSHOOT = 1.0
# In ranges of the middle 70 % of the results. A slip of a decimal point counts as only so far off.
_FENCE = 3.0


@dataclass(frozen=True)
class Shape:
    """How a quantity varies, in its standard deviations. The defaults are the priors' medians."""

    trend: float = 0.35
    local: float = 0.7
    melt: float = 0.1
    noise: float = 0.2
    lengthscale: float = 0.4
    """Of the local structure, as a share of the distance across all inputs."""
    relevance: Mapping[str, float] = field(default_factory=dict)
    """How much faster than usual the quantity changes along each input; 1 if it is not listed."""


YES_OR_NO = Shape(trend=1.2, local=0.5, melt=0.15, noise=0.5, lengthscale=0.5)
"""Answers of yes and no hold too little to fit a shape, so their latent margin has this one."""


class Standardized:
    """A quantity's results, with their inputs and values on scales of about 1."""

    def __init__(self, quantity: Quantity, seen: Observations, space: Space) -> None:
        """``seen`` is on the quantity's scale."""
        self.seen, self.axes = seen, Axes.of(space)
        self.centre, self.size, self.targets = 0.0, 1.0, seen.values
        self.any_effect = 1.0
        """The size of what a treatment may do that no result has tried."""
        if len(seen.values) and not quantity.yes_no:
            self._standardize_values(quantity.scale.is_log)
        self.scales: dict[str, float] = {}
        """For each input of the shape, the change that counts as 1."""
        self.untried: dict[str, float | None] = {}
        """The other variables, each with the value that all results have; None if some lack one."""
        self._ends: dict[str, tuple[Array, Array, Array]] = {}
        self.dimensions = 0.0
        """The number of inputs. One that has hardly varied counts as less than one."""
        for name in [*space.elements, *quantity.inputs]:
            self._add(name, space)
        self.dimensions = max(self.dimensions, 1.0)

    def _standardize_values(self, is_log: bool) -> None:
        values, sides = self.seen.values, self.seen.censoring
        low, middle, high = np.quantile(values, [0.15, 0.5, 0.85])
        reach = _FENCE * (high - low) or np.inf
        # A bound stands for a value at the bound, or for a usual one if that meets it.
        values = np.where(sides * (middle - values) > 0, middle, values)
        values = values.clip(middle - reach, middle + reach)
        self.centre = float(values.mean())
        rough = _ROUGH * (1.0 if is_log else abs(middle))
        self.size = float(max(values.std(), rough * _FADE ** (len(np.unique(values)) - 1))) or 1.0
        self.any_effect = float(max(self.size, rough))
        self.targets = (values - self.centre) / self.size

    def _add(self, name: str, space: Space) -> None:
        """Gives an input its scale, or notes that no result has varied it."""
        rows, width = self.seen.rows, self.axes.widths.get(name, 0.0)
        values = rows[name] if rows.count else space.sample(64)[name]
        variable = space.variable(name)
        if variable and variable.default is None and np.any(rows.get(f"{name}_assumed", 0)):
            self.untried[name] = None
        elif variable and rows.count and np.ptp(values) == 0:
            self.untried[name] = float(values[0])
        elif width or variable:
            columns = self.axes.columns(name, values)
            tried = 1.0 if name in self.axes.choices else float(np.ptp(columns))
            # Midway, as a ratio, between the range that was tried and the one that is planned.
            scale = (max(tried or width, width / 10) * max(tried, width)) ** 0.5 or 1.0
            self.scales[name] = scale
            self.dimensions += min(2 * tried / scale, 1) ** 2
            low, high = (end(columns, axis=1, keepdims=True) for end in (np.min, np.max))
            self._ends[name] = low, columns.mean(axis=1, keepdims=True), high

    def trends(self, rows: Rows) -> dict[str, Array]:
        """For each input, its features for the trend: shape (coordinates, rows)."""
        features = {}
        for name, (low, mean, high) in self._ends.items():
            columns, scale = self.axes.columns(name, rows[name]), self.scales[name]
            within = columns.clip(low, high)
            beyond = _OVERSHOOT * np.tanh((columns - within) / (_OVERSHOOT * scale))
            # An input that is uniform over its scale has a variance of 1/12.
            features[name] = ((within - mean) / scale + beyond) * (12 / self.dimensions) ** 0.5
        return features

    @property
    def can_show_shape(self) -> bool:
        return bool(self.scales) and len(np.unique(self.targets)) > 2

    def prior(self, shape: Shape) -> Prior:
        """The prior of this shape. Its intervals stay unbounded until the lab has enough alloys."""
        relevance = {name: shape.relevance.get(name, 1.0) for name in self.scales}
        across = shape.lengthscale * self.dimensions**0.5

        def basis(rows: Rows) -> Array:
            slopes = (shape.trend * relevance[n] * each for n, each in self.trends(rows).items())
            return self.size * np.vstack([np.full(rows.count, OFFSET), *slopes]).T

        return Prior(
            mean=lambda rows: np.full(rows.count, self.centre),
            basis=basis,
            residual=shape.local * self.size,
            lengthscales={name: across * self.scales[name] / r for name, r in relevance.items()},
            lab=LAB_OFFSET * self.size,
            melt=shape.melt * self.size,
            noise=shape.noise * self.size,
            scores=Scores([], alloys=0),
        )
