"""What a notebook or a table proves of one quantity, dealt into folds for a regressor to learn."""

import threading
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.dummy import DummyRegressor

from lab_data.errors import Refusal
from planner.models.learned.catalogue import CLASSIFIERS, REGRESSORS, Make
from planner.models.learned.inputs import Inputs, Neighbours
from planner.models.split import Split
from planner.models.training_data import Observations, TrainingData
from planner.problem.guards import blamed
from planner.problem.study import Study
from planner.spec.quantity import Quantity, Scale
from planner.spec.rows import Array, Formula, Rows
from planner.spec.template import Regressor

_ONE_AT_A_TIME = threading.Lock()
"""scikit-learn swaps the process's warning filters as it works, and threads would lose them."""
_FEW_ROWS = 1000
"""Fits of so few rows are small enough to keep. The parts of a whole all ask for the same ones."""


@dataclass(frozen=True)
class Learned:
    """A regressor's predictions as a formula, with the estimator behind it for ``explain``."""

    formula: Formula
    model: str
    estimator: Any

    def __call__(self, rows: Rows) -> Array:
        return self.formula(rows)


@dataclass(frozen=True)
class Cases:
    """Rows with a target each: a quantity on some scale, or 1 and 0 for a constraint."""

    name: str
    rows: Rows
    lines: Array
    """The row of the training data that each comes from."""
    targets: Array
    censoring: Array
    """0 for a value, +1 if the truth lies above the target, -1 if below."""
    inputs: Inputs
    monotone: Mapping[str, int]
    is_constraint: bool = False
    whole: tuple[Rows, dict[str, Array], Array] | None = None
    """For a part of a whole: the rows that have every part, the parts by name, and their lines."""

    def split(self, data: TrainingData, count: int, *grouping: Any) -> Split:
        """Folds that each span the targets. A whole's parts get the same, and so share fits."""
        return Split.of(data.rows, self.lines, self.targets * (not self.whole), count, *grouping)

    def fitted(self, regressor: Regressor, without: tuple[int, ...] = ()) -> Learned:
        """The regressor, trained on the values but for those in the lines ``without``.

        It predicts the target, or for a constraint the chance of a 1. It cannot use a bound.
        """
        exact, inputs, make = self.censoring == 0, self.inputs, regressor.make
        rows, lines, parts = (
            self.rows.take(exact),
            self.lines[exact],
            {self.name: self.targets[exact]},
        )
        if regressor.joint and self.whole:
            rows, parts, lines = self.whole
        if self.is_constraint and make is REGRESSORS.get(regressor.name, regressor).make:
            make = CLASSIFIERS.get(regressor.name, make)
        table = np.column_stack([inputs.points(rows), *parts.values()])[~np.isin(lines, without)]
        directions = tuple(self.monotone.get(name, 0) for name in inputs.labels.values())
        fit, culprit = (
            _recent_fit if len(table) < _FEW_ROWS else _fit,
            f"The model {regressor.name}",
        )
        cells = tuple(map(tuple, table.tolist()))
        estimator = blamed(fit, culprit)(make, tuple(inputs.labels), directions, cells)

        def predicted(rows: Rows) -> Array:
            columns = _predict(estimator, inputs.points(rows), len(parts))
            return columns[:, list(parts).index(self.name)]

        return Learned(blamed(predicted, culprit), regressor.name, estimator)

    def distance(self, without: tuple[int, ...] = ()) -> Formula:
        """A formula for the distance from these rows, but for those in the lines ``without``."""
        return Neighbours(self.inputs, self.rows.take(~np.isin(self.lines, without))).distance

    def held_out(self, learn: Callable[..., Formula], *left_outs: tuple[int, ...]) -> Array:
        """Each row's value by the formula that ``learn`` makes without its set of lines; or NaN."""
        values = np.full(len(self.lines), np.nan)
        for lines in left_outs:
            out = np.isin(self.lines, lines)
            values[out] = learn(lines)(self.rows.take(out))
        return values


def _fit(make: Make, labels: tuple[str, ...], directions: tuple[int, ...], table: Any) -> Any:
    """A fitted estimator. The rows of ``table`` have the inputs first, and then the targets."""
    if not table:
        raise ValueError("no values are left to learn from")
    points, targets = np.hsplit(np.array(table), [len(labels)])
    targets = targets[:, 0] if targets.shape[1] == 1 else targets
    # Optimizers stop at fixed budgets, and held-out errors show whether that was enough.
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        is_constant = (targets == targets[0]).all()
        return (DummyRegressor() if is_constant else make(labels, directions)).fit(points, targets)


_recent_fit = lru_cache(maxsize=16)(_fit)


def _predict(estimator: Any, points: Array, targets: int) -> Array:
    """The estimator's predictions, checked, in the shape (points, targets)."""
    if not len(points):
        return np.zeros((0, targets))
    with _ONE_AT_A_TIME:
        if hasattr(estimator, "predict_proba"):
            return estimator.predict_proba(points)[:, 1:]
        if hasattr(estimator, "decision_function"):
            return expit(2 * estimator.decision_function(points))[:, None]
        predicted = np.column_stack([estimator.predict(points)]).astype(float)
    if predicted.shape != (len(points), targets):
        raise ValueError(f"it gave the shape {predicted.shape} for {len(points)} rows")
    if not np.isfinite(predicted).all():
        raise ValueError("it gave NaN or infinity")
    return predicted


def regressors(study: Study, cases: Cases) -> dict[str, Regressor]:
    """The built-in models and the plugins', as far as they apply to the cases."""
    known = REGRESSORS | study.registry.regressors
    return {name: model for name, model in known.items() if cases.whole or not model.joint}


def check_model(study: Study, name: str, also: str, where: str = "") -> None:
    """Refuses a name that is neither a regressor's nor ``also``."""
    known = [also, *(REGRESSORS | study.registry.regressors)]
    if name not in known:
        raise Refusal(f"{where}There is no model {name}. Choose from {', '.join(known)}.")


def parts_of(study: Study, whole: str) -> list[str]:
    return [name for name, quantity in study.quantities.items() if quantity.part_of == whole]


def quantity_cases(
    study: Study, data: TrainingData, quantity: Quantity, seen: Observations, scale: Scale
) -> Cases:
    """The observations of a quantity that ``scale`` can hold, with targets on that scale."""
    with np.errstate(divide="ignore", invalid="ignore"):
        targets = scale.forward(seen.values, seen.rows)
    seen, targets = seen.take(np.isfinite(targets)), targets[np.isfinite(targets)]
    variables, whole = study.inputs(quantity.name), None
    if quantity.part_of:
        parts = {name: data.written(name) for name in parts_of(study, quantity.part_of)}
        is_exact = [low == high for low, high, *_ in parts.values()]
        full = np.flatnonzero(np.all(is_exact, axis=0) & data.states(variables))
        whole = data.rows.take(full), {name: each[0, full] for name, each in parts.items()}, full
    found = seen.rows, seen.lines, targets, seen.censoring
    inputs = Inputs(study.space, seen.rows, variables)
    return Cases(quantity.name, *found, inputs, quantity.monotone, whole=whole)
