"""Turns a lab's list of candidates into whole specimens, few enough to be scored for every melt."""

import numpy as np

from planner.acquisition.context import Context
from planner.acquisition.search import MeltSearch, MeltValue
from planner.spec.rows import Array, Rows

# Sized by the time that a proposal may take.
_MOST_POINTS = 2048
_SPARE = 13  # Candidates whose open inputs are searched, beyond the melts that are wanted.
_GUESSES = 768  # At those inputs, for all of them together.
_MOST_PAIRS = 8192  # Of listed treatments and melts.


def points_of(context: Context, rows: Rows, own: Array, good: Array) -> Array:
    """The rows as points, with NaN for what they leave open.

    A treatment without an alloy is tried on the lab's ``own`` melts, and on ``good`` new ones.
    """
    unstated = dict.fromkeys(context.space.variables.keys() - rows.keys(), np.nan)
    points = rows.having(unstated).matrix(context.columns)
    if not (alone := np.isnan(points[:, -1])).any():
        return points
    return np.vstack([points[~alone], _on_melts(context, points[alone], np.vstack([own, good]))])


def _on_melts(context: Context, treatments: Array, melts: Array) -> Array:
    """Listed treatments (n, columns), each on as many of the melts (m, columns) as time allows."""
    melts = melts[: max(_MOST_PAIRS // len(treatments), 1)]
    of_melt = np.isin(context.columns, context.space.of_melt)
    of_melt[-1] = True
    pairs = np.where(of_melt & np.isnan(treatments), melts[:, None], treatments)
    # A treatment may state a variable of the melt, which a melt that exists must have already.
    agrees = (pairs == melts[:, None])[..., of_melt].all(axis=2) | (pairs[..., -1] < 0)
    pairs, names = pairs[agrees], np.flatnonzero(of_melt)
    numbers = np.unique(pairs[:, names], axis=0, return_inverse=True)[1]
    pairs[:, -1] = np.where(pairs[:, -1] < 0, -1.0 - numbers, pairs[:, -1])
    return pairs


def stated(context: Context, points: Array) -> list[str]:
    """The specimens' variables that the listed points state, and that the search does not set."""
    rows, space = context.decode(points), context.space
    names = (name for name, variable in space.variables.items() if variable.per == "specimen")
    return [n for n in names if not (np.any if n in space.free else np.all)(rows.gaps(n))]


def shortlist(
    search: MeltSearch, value: MeltValue, listed: Array, good: Array, melts: int
) -> Array:
    """The best of the listed points (n, columns), with values for the inputs that they leave open.

    ``good`` points give the first guess at those inputs. ``melts`` is the size of the batch.
    """
    context = search.context
    points = context.filled_from(listed, good, neighbours=7)
    order, most = np.arange(len(points)), melts + _SPARE
    if len(points) > most:
        order = np.lexsort(-search.scored(points[:, None], value).scores.T[::-1])
    is_open = np.isnan(listed) & ~np.isnan(points)
    unsettled = order[is_open[order].any(axis=1)][:most]
    tried = unsettled.repeat(_GUESSES // max(len(unsettled), 1))
    anywhere = context.encode(context.space.snap(context.space.sample(len(tried), context.random)))
    # Where many inputs are open, a guess changes about two of them.
    redrawn = context.random.random(is_open[tried].shape) < 2 / is_open[tried].sum(1, keepdims=True)
    guesses = np.where(is_open[tried] & redrawn, anywhere.numpy(), points[tried])
    kept = order[: most if is_open.any(axis=1).all() else _MOST_POINTS]
    return np.vstack([points[kept], guesses])
