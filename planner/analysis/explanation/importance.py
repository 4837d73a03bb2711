"""What drives a quantity: how much each input moves it, and the rules of models that have some."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lab_data.errors import Refusal
from planner._util.tables import Record, Result
from planner._util.threads import CHUNK, in_threads
from planner.calibration.calibrated import Models
from planner.models.learned.scale import working_scale, working_unit
from planner.problem.guards import blamed
from planner.problem.study import Study
from planner.spec.quantity import Variable
from planner.spec.rows import Array, Formula, Rows

CHANCE = "chance of yes"
"""The unit in which a yes or no is predicted."""
_POINTS, _BACKGROUND = 128, 24
_STEADY = 0.7
"""The correlation between an input and its part from which its trend counts as one-way."""


@dataclass(frozen=True)
class Importance(Result):
    quantity: str
    unit: str
    at: Mapping[str, float | str]
    inputs: list[Record]
    """Largest first. ``effect`` is the mean size of the input's SHAP value, and ``share`` its
    share of all effects, negative where more of the input lowers the quantity."""
    rules: dict[str, str]
    """By model, for those that can state theirs."""


def importance(models: Models, name: str, stated: Mapping[str, float | str]) -> Importance:
    """The SHAP values of a quantity over the design space, with the ``stated`` inputs fixed."""
    study = models.study
    inputs = [*study.space.elements, *sorted(study.inputs(name))]
    at = _fixed(study, name, inputs, stated)
    if models[name].blind:
        raise Refusal(f"{name} has neither a prior nor results yet. Ingest some first.")
    points, background = _drawn(models, _POINTS, 1).having(at), _drawn(models, _BACKGROUND, 2)
    names = [input_ for input_ in inputs if np.ptp(points.get(input_, [0]))]
    if not names:
        raise Refusal(f"Every input of {name} is fixed, so nothing moves it. Leave one free.")
    centre, unit = centre_of(models, name)
    parts = shapley(centre, points, background, names)
    # The background is small, and its luck shifts all of an input's parts alike.
    parts -= parts.mean(axis=0)
    effects = np.abs(parts).mean(axis=0).round(9)
    records = []
    for index in np.argsort(-effects, kind="stable"):
        varied, effect, sign, trend = names[index], float(effects[index]), 1, "differs by name"
        if effect and not study.space.choices(varied):
            correlation = np.corrcoef(points[varied].argsort().argsort(), parts[:, index])[0, 1]
            sign, way = (1, "raises") if correlation > 0 else (-1, "lowers")
            trend = way if abs(correlation) > _STEADY else f"both ways, mostly {way}"
        share, trend = sign * effect / float(effects.sum() or 1), trend if effect else "none"
        records.append({"input": varied, "share": share, "effect": effect, "trend": trend})
    return Importance(name, unit, study.space.values(at), records, rules_of(models, name))


def shapley(formula: Formula, rows: Rows, background: Rows, names: Sequence[str]) -> Array:
    """SHAP values (rows, names). Those of a row sum to its value minus the background's mean.

    Each background row is turned into the row one input at a time, in a random order and in its
    reverse. That is exact where at most two inputs interact, and costs only as many steps as there
    are inputs. Columns that are not named keep the row's values.
    """
    count, size = background.count, len(names)
    ranks = np.random.default_rng(0).permuted(np.tile(np.arange(size), (count, 1)), axis=1)
    ranks = np.concatenate([ranks, size - 1 - ranks])
    starts = np.tile(background.matrix(names), (2, 1))
    switched = ranks[:, None, :] < np.arange(size + 1)[:, None]
    paths = np.where(switched, rows.matrix(names)[:, None, None, :], starts[:, None, :])
    walked = rows.take(np.arange(rows.count).repeat(2 * count * (size + 1)))
    walked = walked.having(dict(zip(names, paths.reshape(-1, size).T, strict=True)))
    chunks = walked.chunks(CHUNK)
    values = np.concatenate(list(in_threads(formula, chunks)))
    steps = np.diff(values.reshape(paths.shape[:-1]), axis=2)
    return np.take_along_axis(steps, ranks[None], axis=2).mean(axis=1)


def centre_of(models: Models, name: str) -> tuple[Formula, str]:
    """A quantity's predicted centre, and its unit: decades where effects multiply."""
    scale = working_scale(models.study, name)

    def centre(rows: Rows) -> Array:
        return scale.forward(models.at(rows).interval(name).centre, rows)

    is_chance = models.study.quantities[name].yes_no
    return centre, CHANCE if is_chance else working_unit(models.study, name)


def rules_of(models: Models, name: str) -> dict[str, str]:
    """By model, the rules of a quantity's learned prior, and of the whole that it is part of.

    A whole's models are fitted on the campaign's rows for this, whether or not one is the prior.
    """
    study, quantity = models.study, models.study.quantities[name]
    if not (quantity.part_of or name in study.config.priors):
        return {}
    # This loads scikit-learn.
    from planner.models.learned.cases import Learned, quantity_cases, regressors

    seen, scale = models[name].observations, working_scale(study, name)
    cases = quantity_cases(study, models.data, quantity, seen, scale)
    joint = {label: each for label, each in regressors(study, cases).items() if each.joint}
    estimators, texts = {}, {}
    for label, regressor in joint.items():
        with suppress(Refusal):  # Too few rows for it, so far.
            estimators[label] = cases.fitted(regressor).estimator
    if isinstance(mean := models[name].correction.prior.mean, Learned):
        estimators[mean.model] = mean.estimator
    for label in (label for label, each in estimators.items() if hasattr(each, "rules")):
        state = blamed(estimators[label].rules, f"The rules of the model {label}")
        if label in joint and cases.whole:
            texts[f"{label}, for the {quantity.part_of}"] = str(state(list(cases.whole[1])))
        else:
            texts[f"{label}, for {name}"] = str(state())
    return texts


def _fixed(
    study: Study, name: str, inputs: list[str], stated: Mapping[str, float | str]
) -> dict[str, float]:
    """The inputs that the user fixes, checked and as numbers."""
    at = {}
    for fixed, value in stated.items():
        if fixed not in inputs:
            raise Refusal(f"{fixed} is not an input of {name}. Choose from {', '.join(inputs)}.")
        variable = study.space.variable(fixed) or Variable(fixed, "wt.%", "", (0, 100))
        at[fixed], (least, most) = variable.number(value), variable.plausible
        if not least <= at[fixed] <= most:
            raise Refusal(f"Keep {fixed} within {least:g} to {most:g}.")
    for missing in sorted(study.inputs(name) - study.space.variables.keys() - at.keys()):
        raise Refusal(f"{name} depends on {missing}. Fix it with --at {missing}=VALUE.")
    return at


def _drawn(models: Models, count: int, seed: int) -> Rows:
    """From the space. An optional input has no range, so it varies as the lab has varied it."""
    space, found = models.study.space, models.data.rows
    random = np.random.default_rng(seed)
    optional = sorted(space.variables.keys() - space.process.keys())
    varied = [name for name in optional if found.count and np.ptp(found[name])]
    rows = space.sample(count, random)
    return rows.having({name: random.choice(found[name], count) for name in varied})
