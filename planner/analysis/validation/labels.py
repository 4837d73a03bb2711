"""Which rows are proven to meet a constraint, and which to fail it."""

import numpy as np

from planner.calibration.calibrated import Models
from planner.models.learned.cases import Cases
from planner.models.learned.inputs import Inputs
from planner.models.lines import MELT
from planner.problem.conditions import Condition
from planner.spec.rows import Array


def constraint_cases(models: Models, name: str) -> Cases:
    """The rows that meet all the constraint's conditions, as 1, and those that fail one, as 0.

    A condition on a quantity that no row gives is passed over. A column named after the constraint
    overrules the results.
    """
    study, data = models.study, models.data
    conditions = [condition for condition in study.conditions if condition.constraint == name]
    given = [c for c in conditions if c.quantity in data.readings] or conditions
    proven = np.min([_outcome(models, c) for c in given] or [np.zeros(data.rows.count)], axis=0)
    low, high, *_ = data.written(name)
    outcome = np.where(low == high, np.sign(low - 0.5), proven)

    variables, trends = set[str](), set[tuple[str, int]]()
    for condition in conditions:
        variables |= study.inputs(condition.quantity) - condition.at.keys()
        monotone = dict(study.quantities[condition.quantity].monotone)
        if isinstance(condition.limit, str):
            variables.add(condition.limit)
            monotone[condition.limit] = monotone.get(condition.limit, 0) - 1
        trends.update({(moved, np.sign(way * condition.sign)) for moved, way in monotone.items()})
    known = np.flatnonzero(outcome * data.states(variables))
    if not variables:
        known = known[np.unique(data.rows[MELT][known], return_index=True)[1]]
    rows, labels = data.rows.take(known), 1.0 * (outcome[known] > 0)
    # An input that helps one condition and harms another has no trend.
    monotone = {moved: ((moved, 1) in trends) - ((moved, -1) in trends) for moved, _ in trends}
    inputs = Inputs(study.space, rows, variables)
    return Cases(name, rows, known, labels, 0 * known, inputs, monotone, is_constraint=True)


def _outcome(models: Models, condition: Condition) -> Array:
    """+1 where a row is proven to meet the condition, -1 where to fail it, else 0."""
    quantity = models.study.quantities[condition.quantity]
    rows = models.at_rows_of(models.data).with_needs(quantity)
    low, high = models.data.proof(models.study, quantity, rows)
    outcome = condition.outcome(low, high, 0.5 if quantity.yes_no else condition.threshold(rows))
    for name, value in condition.at.items():
        outcome *= np.isclose(rows.get(name, np.nan), value)
    return outcome
