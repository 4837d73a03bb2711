"""The inputs that follow from advice, such as a hold that is long enough for the expected t90.

Advice that is named like an optional input plans that input. ``Models.at`` puts the plan into every
row that states no value, so each prediction is for a treatment that the planner would propose.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING

import numpy as np

from planner.problem.conditions import MARGIN
from planner.problem.guards import blamed
from planner.problem.study import Study
from planner.spec.constraint import Advice, Constraint, Interval
from planner.spec.rows import Array, Rows

if TYPE_CHECKING:
    from planner.calibration.calibrated import Models, Predictions

_PROBES = 64  # Rows at which advice is tried, to see what it reads and whether it varies.


@dataclass(frozen=True)
class Adviser:
    """One piece of a constraint's advice, with the campaign's settings."""

    advice: Advice
    settings: Mapping[str, float]

    def values(self, predictions: "Predictions") -> Array:
        return self.trial(predictions)[0]

    def trial(self, predictions: "Predictions") -> tuple[Array, list[str]]:
        """The advice for each row, and the quantities that it read."""
        intervals = _Intervals(predictions)
        values = np.broadcast_to(self.advice(intervals, self.settings), predictions.rows.count)
        return values, list(intervals.read)


def advisers(study: Study, dropped: Iterable[Constraint] = ()) -> dict[str, Adviser]:
    """The advice of the campaign's constraints by its name, and that of ``dropped`` ones.

    A dropped constraint has no settings, so advice that only repeats a setting is left out.
    """
    found = {}
    for constraint in (*dropped, *study.constraints.values()):
        name, is_kept = constraint.name, constraint.name in study.constraints
        own = (condition for condition in study.conditions if condition.constraint == name)
        settings = {f"{MARGIN}_{condition.quantity}": condition.margin for condition in own}
        settings |= study.settings(name) if is_kept else {}
        for label, advice in constraint.advice.items():
            if is_kept or label not in constraint.settings:
                found[label] = Adviser(blamed(advice, f"The advice {label} of {name}"), settings)
    return found


class PlannedInputs:
    """Which of a campaign's inputs are planned, and how.

    It keeps no reference to the models, since that cycle would keep each state that a server had.
    """

    def __init__(self, models: "Models") -> None:
        self._study = study = models.study
        # A specimen needs a hold also where the lab has dropped the constraint that limits it.
        names = (name for name in study.template.constraints if name not in study.constraints)
        dropped = filter(None, map(study.registry.constraints.get, names))
        found = advisers(study, [each for each in dropped if _can_advise(study, each)])
        optional = [name for name, v in study.space.variables.items() if v.default is not None]
        self.advisers = {name: adviser for name, adviser in found.items() if name in optional}
        self._trials: dict[str, tuple[Array, list[str]]] = {}

    def order(self, models: "Models") -> list[str]:
        """The planned inputs, each after those on which its advice depends: soak before hold."""
        earlier = {}
        for name, (_, read) in self._tried(models).items():
            inputs = {each for quantity in read for each in self._study.inputs(quantity)}
            earlier[name] = sorted(self.advisers.keys() & inputs - {name})
        return list(TopologicalSorter(earlier).static_order())

    def of_melt(self, models: "Models") -> list[str]:
        """The planned inputs with one value a melt: declared so, or set by a melt's quantities."""
        variables, quantities = self._study.space.variables, self._study.quantities
        return [
            name
            for name, (values, read) in self._tried(models).items()
            if variables[name].per == "melt"
            or (np.ptp(values) > 0 and {quantities[each].per for each in read} == {"melt"})
        ]

    def _tried(self, models: "Models") -> dict[str, tuple[Array, list[str]]]:
        if self.advisers and not self._trials:
            space = self._study.space
            probe = models.at(space.with_defaults(space.sample(_PROBES)))
            self._trials = {name: each.trial(probe) for name, each in self.advisers.items()}
        return self._trials

    def filled(self, predictions: "Predictions", given: Rows) -> "Predictions":
        """``predictions`` of the rows ``given``, with the plan wherever those state no value.

        An input that the campaign gives a range is planned within that range.
        """
        gaps = {name: given.gaps(name) for name in self.advisers if given.gaps(name).any()}
        if not gaps:
            return predictions
        for name in (name for name in self.order(predictions.models) if name in gaps):
            values = self.advisers[name].values(predictions)
            if span := self._study.space.process.get(name):
                values = values.clip(span.low, span.high)
            predictions = with_input(predictions, name, np.where(gaps[name], values, np.nan))
        return predictions


def _can_advise(study: Study, constraint: Constraint) -> bool:
    """Whether the campaign predicts all that the constraint limits and that advice could read."""
    limited = (study.registry.quantities.get(each.quantity) for each in constraint.inequalities)
    return all(each and (each.hidden or each.name in study.quantities) for each in limited)


def with_input(predictions: "Predictions", name: str, values: Array) -> "Predictions":
    """The predictions with an input set wherever ``values`` is finite."""
    before = predictions.rows[name]
    values = np.where(np.isfinite(values), values, before)
    return predictions if np.array_equal(values, before) else predictions.at({name: values})


class _Intervals(Mapping[str, Interval]):
    """Every quantity's interval, worked out only if it is read."""

    def __init__(self, predictions: "Predictions") -> None:
        self._predictions, self._names = predictions, predictions.models.study.predictable
        self.read: dict[str, Interval] = {}

    def __getitem__(self, name: str) -> Interval:
        if name not in self.read:
            if name not in self._names:
                raise KeyError(name)
            self.read[name] = self._predictions.interval(name)
        return self.read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
