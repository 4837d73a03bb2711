"""What is really so in a simulated lab, and how good a campaign's work is by that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lab_data.elements import ELEMENTS
from lab_data.errors import Refusal
from planner._util.tables import Record
from planner.acquisition.objectives import Objectives
from planner.problem.study import Condition, Study
from planner.region.assessment import TOLERANCES
from planner.spec.rows import Array, Rows
from planner.spec.virtual_lab import VirtualLab

_DISTINCT = 0.25
"""Alloys count as different from this distance on, with each element's range as its unit."""


@dataclass(frozen=True)
class Truth:
    """The lab's own equations, and the prior's mean for what the lab does not measure."""

    study: Study
    lab: VirtualLab

    def given(self, rows: Rows) -> Rows:
        """The rows as the lab gets them: with the settings, and with optional inputs' defaults.

        An input that advice would plan has no default here. Where it is open, the lab chooses it.
        """
        variables = self.study.space.variables.items()
        defaults = {n: v.default for n, v in variables if v.default is not None}
        advised = {name for known in self.study.constraints.values() for name in known.advice}
        kept = {name: value for name, value in defaults.items() if name not in advised}
        return rows.filled(kept | self.study.all_settings)

    def inputs(self, sheet: Sequence[Record]) -> Rows:
        """The inputs of a sheet's rows. An empty cell is an optional input at its default."""
        space = self.study.space
        names = ELEMENTS | space.variables.keys()
        stated = [{n: v for n, v in row.items() if n in names and v is not None} for row in sheet]
        return self.given(space.rows(stated).filled(dict.fromkeys(space.variables, np.nan)))

    def measures(self, specimens: Rows, objectives: Objectives) -> dict[str, float]:
        """How many of the specimens work, how many alloys those are, and the best of them."""
        good = specimens.take(self.good(specimens))
        distinct: list[Array] = []
        for alloy in self.study.space.positions(good):
            if all(np.linalg.norm(alloy - other) >= _DISTINCT for other in distinct):
                distinct.append(alloy)
        measures = {"good_share": _ratio(good.count, specimens.count)}
        measures["distinct_alloys"] = len(distinct)
        for name in objectives.names:
            values = self.of(name, good) if good.count else np.array([np.nan])
            measures[f"best_{name}"] = float(values[objectives.merit(name, values).argmax()])
        return measures

    def of(self, name: str, rows: Rows) -> Array:
        """One quantity in its own unit, or an input."""
        rows = self.given(rows)
        return self._of(name, rows, self.lab.truth(rows))

    def holds(self, rows: Rows) -> dict[str, Array]:
        """Where each of the campaign's constraints holds. The lab may say so under its name."""
        rows = self.given(rows)
        known = self.lab.truth(rows)
        verdicts = {name: known[name] > 0 for name in self.study.constraints if name in known}
        for condition in (each for each in self.study.conditions if each.constraint not in known):
            meets = self._meets(condition, rows, known)
            verdicts[condition.constraint] = verdicts.get(condition.constraint, True) & meets
        return verdicts

    def good(self, rows: Rows) -> Array:
        """Which rows meet all the constraints."""
        return np.all([np.ones(rows.count, dtype=bool), *self.holds(rows).values()], axis=0)

    def _meets(self, condition: Condition, rows: Rows, known: Mapping[str, Array]) -> Array:
        name, at = condition.quantity, condition.at
        value = self.of(name, rows.having(at)) if at else self._of(name, rows, known)
        limit = condition.threshold(rows) - condition.sign * condition.margin
        return condition.sign * (value - (0.5 if self.study.quantities[name].yes_no else limit)) > 0

    def _of(self, name: str, rows: Rows, known: Mapping[str, Array]) -> Array:
        if name not in self.study.quantities:
            return known[name] if name in known else self.study.space.with_defaults(rows)[name]
        quantity = self.study.quantities[name]
        if name in known and not (quantity.prior and np.isnan(known[name]).any()):
            return known[name]
        if quantity.prior is None:
            raise Refusal(
                f"The lab or table does not know {name}, and no prior stands in for it. "
                "Simulate a campaign that has no limit or objective on it."
            )
        rows = self.study.space.with_defaults(rows)
        for column, need in quantity.needs.items():
            at = {key: value(rows) if callable(value) else value for key, value in need.at.items()}
            rows = rows.having({column: self.of(need.quantity, rows.having(at))})
        mean = quantity.prior.mean(rows)
        supposed = (mean > 0).astype(float) if quantity.yes_no else quantity.scale.back(mean, rows)
        return np.where(np.isnan(known[name]), supposed, known[name]) if name in known else supposed


def map_measures(true: Array, grade: Array) -> dict[str, float]:
    """Compares the models' grades of some points with the mask of those that truly work.

    The map error is 1 less the intersection over the union of the likely and the true region.
    """
    low, mid, high = (grade >= least for least in TOLERANCES.values())
    return {
        "map_error": 1 - _ratio((mid & true).sum(), (mid | true).sum()),
        "undecided": float(np.mean(high & ~low)),
        "true_kept": _ratio((high & true).sum(), true.sum()),
    }


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
