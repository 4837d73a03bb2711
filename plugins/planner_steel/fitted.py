"""Turns the figures that ``scripts.priors`` saves into priors."""

import json
from collections import deque
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from planner import Array, Need, Prior, Rows

DATA = Path(__file__).with_name("data")

Terms = dict[str, Array]
"""The named terms of a formula, each to be multiplied by a fitted coefficient."""
Form = Callable[[Rows], Terms]
Figures = Mapping[str, Any]

_FADE = 0.4
"""wt.% Si over which local corrections fade out."""
_BLOCK = 2048


@cache
def load(name: str) -> Figures:
    return json.loads((DATA / f"{name}.json").read_bytes())


def needs(*names: str) -> dict[str, Need]:
    """These quantities as the needs of another, each under its own name."""
    return {name: Need(name) for name in names}


def features(terms: Form, rows: Rows) -> Array:
    """The terms side by side, shape (rows, terms)."""
    return np.array(list(terms(rows).values())).T


def weighted_sum(terms: Terms, coefficients: Mapping[str, float]) -> Array:
    return np.asarray(sum(coefficients[name] * term for name, term in terms.items()))


def remembering(function: Callable[[Array], Array], calls: int = 6) -> Callable[[Array], Array]:
    """``functools.lru_cache`` for a function of one array, which is quicker to compare than hash.

    A prior's mean, its basis and its sister quantities ask for the same rows in turn.
    """
    recent: deque[tuple[Array, Array]] = deque(maxlen=calls)

    def remembered(argument: Array) -> Array:
        for known, result in recent.copy():
            if all(np.array_equal(known[..., :n], argument[..., :n]) for n in (1, None)):
                return result.copy()
        result = function(argument)
        recent.appendleft((argument.copy(), result))
        return result.copy()

    return remembered


def in_blocks(function: Callable[[Array], Array], points: Array) -> Array:
    """A function of points (inputs, rows), on few enough rows to stay in the processor's cache."""
    starts = range(0, max(points.shape[1], 1), _BLOCK)
    return np.hstack([function(points[:, start : start + _BLOCK]) for start in starts])


def in_widths(rows: Rows, widths: Mapping[str, float]) -> Array:
    """Each input divided by its width, shape (inputs, rows)."""
    return np.array([rows[name] / width for name, width in widths.items()])


def bumps(points: Array, centres: Array) -> Array:
    """Gaussians of height and width 1, shape (centres, rows), at points of shape (inputs, rows)."""
    # -|x - c|² / 2 is (c, 1, -|c|²/2) · (x, -|x|²/2, 1), so one matrix product does the work.
    left = np.column_stack([centres, np.ones(len(centres)), -np.square(centres).sum(axis=1) / 2])
    right = np.vstack([points, -np.square(points).sum(axis=0) / 2, np.ones_like(points[0])])
    exponent = left.astype(points.dtype) @ right
    # Subnormal numbers are slow.
    return np.exp(exponent.clip(-60, 0, out=exponent), out=exponent)


def with_correction(terms: Form, figures: Figures) -> Form:
    """Adds the sum of the fitted bumps as one more term. It fades away from the data.

    It also fades out towards the figure ``silicon_limit``, beyond which it costs nothing.
    """
    centres, heights = np.array(figures["centres"]), np.array(figures["heights"], np.float32)
    total = remembering(partial(in_blocks, lambda points: heights @ bumps(points, centres)))

    def corrected(rows: Rows) -> Terms:
        share = np.clip((figures["silicon_limit"] - rows["Si"]) / _FADE, 0, 1)
        if share.any():
            share *= total(in_widths(rows, figures["widths"]).astype(np.float32))
        return terms(rows) | {"correction": share}

    return corrected


def regression_mean(terms: Form, figures: Figures, rows: Rows) -> Array:
    """A sum of terms. Each levels off beyond the figure ``spans``, and the sum beyond ``reach``."""
    found = terms(rows)
    spans = figures.get("spans", {})
    levelled = {name: level_off(found[name], *span) for name, span in spans.items()}
    total = weighted_sum(found | levelled, figures["coefficients"])
    return level_off(total, *figures["reach"]) if "reach" in figures else total


def regression_prior(terms: Form, figures: Figures) -> Prior:
    """The prior of a fitted formula. Any local correction is a term, so a lab can overrule it.

    Where the mean levels off, the uncertainty goes on growing.
    """
    if "correction" in figures["coefficients"]:
        terms = with_correction(terms, figures)
    return Prior.fitted(partial(regression_mean, terms, figures), partial(features, terms), figures)


def level_off(x: Array, low: float, high: float) -> Array:
    """``x`` from low to high. Beyond, it goes on smoothly for a tenth of that span at most."""
    if low <= x.min(initial=low) and x.max(initial=high) <= high:
        return x
    within, slack = np.clip(x, low, high), (high - low) / 10
    return within + slack * np.tanh((x - within) / slack)


def microalloys(rows: Rows) -> Terms:
    """Terms from 0 to 1: boron saturates the grain boundaries, and little niobium dissolves."""
    return {"any B": np.minimum(rows["B"] / 0.002, 1), "any Nb": np.minimum(rows["Nb"] / 0.03, 1)}


def linear(rows: Rows, elements: str) -> dict[str, Array]:
    """A constant, and one term for each of the elements in a spaced list."""
    return {"constant": np.ones(rows.count)} | {name: rows[name] for name in elements.split()}


def softplus(x: Array, width: float) -> Array:
    """``max(x, 0)`` with the corner rounded over ``width``. It never reaches zero."""
    return np.maximum(x, width * np.log1p(np.exp(np.clip(x / width, -60, 60))))
