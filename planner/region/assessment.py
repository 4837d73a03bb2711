"""Rows judged against the constraints, as read through the calibrated intervals."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array

from planner.calibration.calibrated import Models, Predictions
from planner.calibration.conformal import normal_width
from planner.models.lines import MELT
from planner.problem.conditions import Condition
from planner.problem.study import Study
from planner.region.orthant import log_orthant
from planner.spec.rows import Array, Rows

VERDICTS = ("rejected", "possible", "likely", "accepted")
"""A grade is an index into this: the number of tolerances at which a row passes."""
TOLERANCES = {"low": 3, "mid": 2, "high": 1}
_CONFIRMED = 2  # So many bounds settle that a melt misses a condition, if none of its own meets it.


class Margin:
    """By how much rows pass one condition, on its quantity's scale. Negative fails."""

    def __init__(self, predictions: Predictions, condition: Condition) -> None:
        models, name, at = predictions.models, condition.quantity, predictions.at(condition.at)
        self.condition, self.model, self.inflation = condition, models[name], models.inflation(name)
        self.posterior = posterior = at.posterior(name)
        """The quantity's posterior, which calibration widens by ``inflation``."""
        self.threshold = condition.threshold(at.rows)
        """What the quantity must pass in each row, in its own unit."""
        self.known = at.has_width(name)
        """The rows at which the interval is finite."""
        normal = normal_width(models.study.coverage)
        self.edge = normal if models.width(name).deviations else np.inf
        """The ``z`` beyond which the whole interval lies on one side; infinite if it is unknown."""
        with np.errstate(divide="ignore", invalid="ignore"):
            scaled = self.model.quantity.scale.forward(self.threshold, posterior.rows)
        # A limit that the scale cannot hold, such as 0 on a logarithmic one, lies below everything.
        scaled = np.nan_to_num(scaled, nan=-1e30, neginf=-1e30, posinf=1e30)
        centre = condition.sign * (posterior.mean - scaled) * (not self.model.blind)
        self.centre = np.where(at.withheld(name), np.minimum(centre, 0), centre)
        # A normal posterior leaks across a bound, however many specimens have proven it.
        met, missed = votes(models, at.rows, condition, bounds_only=True)
        if (refuted := (missed >= _CONFIRMED) & (met == 0)).any():
            rejected = np.minimum(centre, -1.01 * normal * self.inflation * posterior.spread)
            self.centre = np.where(refuted, rejected, self.centre)

    @cached_property
    def z(self) -> Array:
        """The margin in calibrated standard deviations of a new measurement."""
        spread = self.posterior.spread_towards(-self.condition.sign * self.centre)
        return (self.centre / (self.inflation * np.maximum(spread, 1e-12))).clip(-1e6, 1e6)

    @property
    def grade(self) -> Array:
        edge = np.where(self.known, self.edge, np.inf)
        return (self.z > -edge).astype(np.int8) + (self.z > 0) + (self.z > edge)

    def correlation(self, other: "Margin") -> Array:
        """The correlation with the margin on another quantity, row by row."""
        sign = self.condition.sign * other.condition.sign
        covariance = self.posterior.row_covariance(other.posterior)
        spreads = np.maximum(self.posterior.spread * other.posterior.spread, 1e-24)
        return (sign * covariance / spreads).clip(-1, 1)


def votes(
    models: Models, rows: Rows, condition: Condition, bounds_only: bool = False
) -> tuple[Array, Array]:
    """How many results of each row's own melt and treatment meet the condition, and how many miss.

    With ``bounds_only``, a value that misses is not counted.
    """
    seen, study = models[condition.quantity].observations, models.study
    own = np.flatnonzero(np.isin(seen.rows[MELT], rows[MELT][rows[MELT] >= 0]))
    if not (seen.censoring[own].any() if bounds_only else len(own)):
        return np.zeros(rows.count), np.zeros(rows.count)
    inputs = [MELT, *study.inputs(condition.quantity), *condition.at]
    both = np.r_[rows.having(condition.at).matrix(inputs), seen.rows.matrix(inputs)[own]]
    # Rows of equal bytes are at one place. Each row is paired with each result of its place.
    keys = both.astype(float, order="C").view(f"V{8 * len(inputs)}")
    places = np.unique(keys[:, 0], return_inverse=True)[1]
    at_place = csr_array((own + 1, (places[rows.count :], own)), (len(places), seen.rows.count))
    row, result = at_place[places[: rows.count]].nonzero()
    values, side = seen.values[result], seen.censoring[result]
    low, high = np.where(side < 0, -np.inf, values), np.where(side > 0, np.inf, values)
    outcome = condition.outcome(low, high, limits(study, rows, condition)[row])
    counted = outcome > 0, (outcome < 0) & ((side != 0) | (not bounds_only))
    met, missed = (np.bincount(row[each], minlength=rows.count) for each in counted)
    return met, missed


def limits(study: Study, rows: Rows, condition: Condition) -> Array:
    """The threshold of each row. Where it lacks the input that is its limit, the setting counts."""
    return condition.threshold(rows.filled(study.all_settings)).clip(-1e30, 1e30)


class Assessment:
    """Rows judged against all of a campaign's conditions, or only against the given ones."""

    def __init__(
        self,
        models: Models,
        rows: Rows | Predictions,
        conditions: Sequence[Condition] | None = None,
    ) -> None:
        self.predictions = rows if isinstance(rows, Predictions) else models.at(rows)
        self.count = self.predictions.rows.count
        conditions = models.study.conditions if conditions is None else conditions
        self.margins = [Margin(self.predictions, condition) for condition in conditions]

    @cached_property
    def grades(self) -> dict[str, Array]:
        """For each constraint, the grade of its worst condition."""
        names = self.predictions.models.study.constraints
        return {name: self._worst(m.grade for m in self.margins_of(name)) for name in names}

    @property
    def grade(self) -> Array:
        return self._worst(self.grades.values())

    @cached_property
    def log_chance(self) -> Array:
        """The log probability of passing everything, also what has no calibrated width yet."""
        return self._log_chance([margin.z for margin in self.margins])

    @property
    def unknown(self) -> list[str]:
        """The quantities that have too few results for their chance to be stated in some row."""
        return list(dict.fromkeys(m.condition.quantity for m in self.margins if not m.known.all()))

    @property
    def p_accept(self) -> Array:
        """The chance of passing every condition but those that are unknown in that row."""
        if not self.unknown:
            return np.exp(self.log_chance)
        return np.exp(self._log_chance([np.where(m.known, m.z, 1e6) for m in self.margins]))

    @property
    def slack(self) -> Array:
        """The tightest margin, in standard deviations."""
        return np.min([np.full(self.count, np.inf), *(margin.z for margin in self.margins)], axis=0)

    def margins_of(self, constraint: str) -> list[Margin]:
        return [margin for margin in self.margins if margin.condition.constraint == constraint]

    def _log_chance(self, z: Sequence[Array]) -> Array:
        """``z`` has an entry for each margin. The limits on one measurement make one window."""
        firsts: dict[tuple[str, str], Margin] = {}
        keys = [(m.condition.quantity, repr(m.condition.at)) for m in self.margins]
        sides = np.full((2, self.count, len(set(keys))), np.inf)
        for key, margin, each in zip(keys, self.margins, z, strict=True):
            is_opposite = margin.condition.sign != firsts.setdefault(key, margin).condition.sign
            side = sides[int(is_opposite), :, list(firsts).index(key)]
            np.minimum(side, each, out=side)
        correlation = np.tile(np.eye(len(firsts)), (self.count, 1, 1))
        for (i, left), (j, right) in combinations(enumerate(firsts.values()), 2):
            if left.posterior.roots.keys() & right.posterior.roots.keys():
                correlation[:, i, j] = correlation[:, j, i] = left.correlation(right)
        return log_orthant(sides[0], correlation, sides[1])

    def _worst(self, grades: Iterable[Array]) -> Array:
        return np.min([np.full(self.count, len(VERDICTS) - 1, dtype=np.int8), *grades], axis=0)
