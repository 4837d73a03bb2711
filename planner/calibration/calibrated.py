"""The fitted models with the width of their intervals: what the rest of the planner asks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from scipy.special import ndtr

from lab_data.records import Contents
from planner.calibration.conformal import conformal_width, fewest_groups, normal_width
from planner.calibration.held_out import Folds
from planner.calibration.planned import PlannedInputs
from planner.models.alloys import among
from planner.models.fitted import FittedModels
from planner.models.lines import MELT
from planner.models.posterior import Posterior
from planner.models.propagation import Posteriors, value_of
from planner.models.shape import Shape
from planner.models.split import groupings
from planner.models.training_data import TrainingData
from planner.problem.study import Study
from planner.spec.constraint import Interval
from planner.spec.quantity import Quantity
from planner.spec.rows import Array, Rows

if TYPE_CHECKING:
    from planner.models.botorch_model import CampaignModel

_SLIGHTEST = 0.001  # Chance of a yes or a no. A normal tail beyond it means nothing.


@dataclass(frozen=True)
class Width:
    """Half an interval, and what it rests on."""

    basis: Literal["conformal", "stated", "exact", "unknown"]
    """Held-out errors; the error that the prior's author states; a rule; or too few results."""
    deviations: float | None
    """In the model's standard deviations. None if it is unknown."""
    tested_alloys_only: bool = False
    """Whether it rests on held-out treatments of a few alloys, and so says nothing of others."""


class Models(FittedModels):
    """The fitted models, each of which gets its calibrated width when that is first asked for."""

    def __init__(self, study: Study, contents: Contents, data: TrainingData | None = None) -> None:
        super().__init__(study, contents, data)
        self._widths: dict[str, Width] = {}
        self._folds: dict[tuple[str, ...], Folds] = {}

    def recalling(self, stored: Mapping[str, Any]) -> Self:
        """Takes over the shapes and widths stored for this state, which spares all the refits."""
        self.shapes |= {name: Shape(**shape) for name, shape in stored.get("shapes", {}).items()}
        self._widths |= {name: Width(**each) for name, each in stored.get("intervals", {}).items()}
        return self

    def width(self, name: str) -> Width:
        if name not in self._widths:
            self._widths[name] = self._calibrate(name)
            if len(self._widths) == len(self.study.quantities):
                self._folds.clear()  # The refits are as large as the models.
        return self._widths[name]

    def inflation(self, name: str) -> float:
        """The factor that makes the model's standard deviations honest; 1 if that is unknown."""
        normal = normal_width(self.study.coverage)
        return (self.width(name).deviations or normal) / normal

    def at(self, rows: Rows) -> "Predictions":
        """Predictions for rows. An input that a row leaves open gets its plan, or its default."""
        return self.planning.filled(Predictions(self, self._completed(rows)), rows)

    @cached_property
    def planning(self) -> PlannedInputs:
        return PlannedInputs(self)

    def botorch_model(self, *quantities: str) -> "CampaignModel":
        """A BoTorch model over the space's inputs, with each quantity on its scale as an output."""
        from planner.models.botorch_model import CampaignModel  # Loads torch.

        names = [self.study.quantity(name).name for name in quantities] or self.study.predictable

        def outputs(predictions: Predictions) -> list[Posterior]:
            return [predictions.comparable(name) for name in names]

        return CampaignModel(self, outputs, len(names), list(self.study.space.ranges))

    def folds(self, variables: tuple[str, ...] = ()) -> Folds:
        """The results dealt out by alloy, and within an alloy by these variables."""
        return self._folds.setdefault(variables, Folds(self, variables))

    def _calibrate(self, name: str) -> Width:
        fitted, coverage = self[name], self.study.coverage
        quantity, prior = fitted.quantity, fitted.correction.prior
        needs = [self.width(quantity.needs[alias].quantity) for alias in fitted.active_needs]
        if any(need.deviations is None for need in needs):
            return Width("unknown", None)
        if prior.exact:
            widest = max(needs, key=lambda need: need.deviations or 0, default=None)
            return widest or Width("exact", normal_width(coverage))
        variables: tuple[str, ...] = ()
        if prior.scores and not prior.scores.alloys:
            # The results alone size it, so take the strictest grouping that makes groups enough.
            for variables in groupings(self.study, self.study.inputs(name)):
                if self.folds(variables).groups(name) >= fewest_groups(coverage):
                    break
            else:
                return Width("unknown", None)
        tested_only = bool(variables and self.study.space.elements.keys() & self.study.space.free)
        if not quantity.yes_no:  # A yes or a no has no error to score.
            width = conformal_width(*self.folds(variables).errors(name), prior.scores, coverage)
            if np.isfinite(width):
                return Width("conformal", max(width, 1e-3), tested_only)
        return Width("stated", normal_width(coverage), tested_only)


class Predictions(Posteriors):
    """The calibrated predictions for one set of rows."""

    models: Models

    def posterior(self, name: str) -> Posterior:
        """The quantity's posterior, before it is scaled to its calibrated width.

        Small errors at a variable's default say nothing of its effect elsewhere. So what no result
        has shown of an effect is enlarged by as much as that scaling will shrink it.
        """
        posterior = super().posterior(name)
        untried = {part: s for part, s in posterior.residuals.items() if part.function.effect_of}
        if not untried or (inflation := self.models.inflation(name)) >= 1:
            return posterior
        enlarged = {part: size / inflation for part, size in untried.items()}
        return replace(posterior, residuals={**posterior.residuals, **enlarged})

    def has_width(self, name: str) -> Array:
        """The rows at which the quantity's interval is finite."""
        width, fitted = self.models.width(name), self.models[name]
        known = np.full(self.rows.count, width.deviations is not None)
        if width.tested_alloys_only and not fitted.quantity.exact:
            known &= among(self.rows, fitted.observations.rows)
        for alias in fitted.active_needs:
            known &= self.has_width(fitted.quantity.needs[alias].quantity)
        return known

    def calibrated(self, name: str) -> Posterior:
        """The posterior, scaled so that its central interval is the calibrated one."""
        return self.posterior(name).times(self.models.inflation(name))

    def comparable(self, name: str, own: bool = False) -> Posterior:
        """The calibrated posterior on a scale that all rows share: its own, or else its unit.

        The name of an input gives that input, which is exact, in decades if it is logarithmic.
        With ``own``, the uncertainty of what the quantity builds on is left out, but for that of
        the measured quantities in a formula.
        """
        if name not in self.models.study.quantities:
            values, is_log = self.rows[name], self.models.study.space.is_log(name)
            return Posterior(self.rows, self.rows[MELT], np.log10(values) if is_log else values)
        quantity, posterior = self.models[name].quantity, self.calibrated(name)
        if own:
            posterior = posterior.only(self._measured_in(name))
        if not self.models.has_relative_scale(name):
            return posterior
        step = np.maximum(posterior.spread, 1e-9)
        low, centre, high = (value_of(quantity, posterior, side * step) for side in (-1, 0, 1))
        slope = (high - low) / (2 * step)
        noise = float(np.mean(slope**2)) * posterior.noise_variance
        return replace(posterior.times(slope), mean=centre, noise_variance=noise)

    def _measured_in(self, name: str) -> set[str]:
        quantity = self.models.study.quantities[name]
        needs = (self._measured_in(need.quantity) for need in quantity.needs.values())
        return set().union(*needs) if quantity.exact else {name}

    def interval(self, name: str) -> Interval:
        """The interval of a new measurement, NaN where it is withheld. An input is exact."""
        if name not in self.models.study.quantities:
            return Interval(self.rows[name], self.rows[name], self.rows[name])
        model, posterior = self.models[name], self.posterior(name)
        width, known = self.models.width(name).deviations or 1.0, self.has_width(name)
        if model.quantity.yes_no:
            ends, open_ends = _chances(posterior, width), [0.0, 1.0]
        else:
            ends, open_ends = self._ends(model.quantity, posterior, width), [-np.inf, np.inf]
        ends[1:, ~known] = np.c_[open_ends]
        ends[0, ~known & model.blind] = np.nan
        return Interval(*np.where(self.withheld(name), np.nan, ends))

    def withheld(self, name: str) -> Array:
        """The rows whose structure the quantity's formula does not describe."""
        quantity = self.models.study.quantities[name]
        if quantity.withheld is None:
            return np.zeros(self.rows.count, dtype=bool)
        return quantity.withheld(self.with_needs(quantity))

    def _ends(self, quantity: Quantity, posterior: Posterior, width: float) -> Array:
        """The centre and the two ends in the quantity's unit: shape (3, rows)."""
        mean = posterior.mean
        ends = (mean + side * width * posterior.spread_towards(side) for side in (-1, 1))
        values = np.array([quantity.scale.back(each, posterior.rows) for each in (mean, *ends)])
        if quantity.at_most:
            ceiling = self.interval(quantity.needs[quantity.at_most].quantity)
            values = np.fmin(values, [ceiling.centre, ceiling.low, ceiling.high])
        if quantity.absent is not None:
            values[values < quantity.readable[0]] = quantity.absent
        clipped = values.clip(*quantity.plausible)
        # An interval wholly beyond the plausible range would be clipped to a point, which reads as
        # certainty. That is right only for a percentage, for "none" under a detection limit, and
        # where the lab's own results lie at the end of the range.
        collapsed = (clipped[1] == clipped[2]) & (values[2] > quantity.readable[0])
        may_be_sure = quantity.unit == "%" or not quantity.prior
        return np.where(collapsed & (not may_be_sure), values, clipped)


def _chances(margin: Posterior, width: float) -> Array:
    """The chance of a yes, and the least and most that the alloy's share of yeses may be."""
    centre, half = _chance(margin.mean, margin.spread), width * np.sqrt(margin.variance)
    scatter = np.sqrt(margin.melt_variance + margin.noise_variance)
    low, high = (_chance(margin.mean + side * half, scatter) for side in (-1, 1))
    # Near 0 or 1, a chance's mean lies beyond its quantiles.
    return np.array([centre, np.minimum(low, centre), np.maximum(high, centre)])


def _chance(mean: Array, deviation: Array) -> Array:
    return ndtr(mean / np.maximum(deviation, 1e-12)).clip(_SLIGHTEST, 1 - _SLIGHTEST)
