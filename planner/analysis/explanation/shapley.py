"""Each input's part in a prediction: SHAP values against alloys drawn from the design space."""

from collections.abc import Sequence

import numpy as np

from planner._util.threads import CHUNK, in_threads
from planner.calibration.calibrated import Models
from planner.models.learned.scale import working_scale, working_unit
from planner.spec.rows import Array, Formula, Rows

CHANCE = "chance of yes"
"""The unit in which a yes or no is predicted."""


def shapley(formula: Formula, rows: Rows, background: Rows, names: Sequence[str]) -> Array:
    """Shape (rows, names). A row's parts sum to its value minus the background's mean.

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
