"""A small network that stands in for a thermodynamic database: both edges of the austenite window.

Each phase that must dissolve has a head of its own, which is smooth in the composition. The lower
edge is the highest of them, so the kinks between phases stay sharp. The last head is the upper
edge, nearly always the solidus. Where an alloy has no window, the edges carry on and cross.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planner import Array, Rows
from planner_steel.austenitization.soak import in_solution
from planner_steel.fitted import Figures, in_blocks, remembering

CENTRE, UNIT = 1150.0, 100.0
"""A head's value is in units of 100 K, from 1150 °C."""
_REACH = 0.35
"""How far trends are followed beyond the training data, as a share of each element's range."""


def features(contents: Array, highest: Array) -> Array:
    """Each content, and its logarithm as in a solubility product. Shape (2 × elements, rows)."""
    shares = (contents / highest).astype(np.float32).clip(0)
    return np.concatenate([3 * shares - 1.5, np.log(shares + 0.03) + 1])


def heads(layers: Sequence[Sequence[Any]], inputs: Any, tanh: Any = np.tanh) -> Any:
    """The network's outputs, shape (heads, rows). Runs on arrays or, for fitting, on tensors."""
    *hidden, (weights, bias) = layers
    for hidden_weights, hidden_bias in hidden:
        inputs = hidden_weights @ inputs + hidden_bias[:, None]
        inputs = inputs * (1 + tanh(inputs))  # SiLU, which extrapolates along straight lines.
    return weights @ inputs + bias[:, None]


class WindowNetwork:
    """The network that a surrogate's JSON file describes."""

    def __init__(self, figures: Figures) -> None:
        self._ranges = dict(figures["ranges"])
        self._layers = [[np.array(x, np.float32) for x in layer] for layer in figures["layers"]]
        # A head without a name stands for all phases, where the table named none.
        self._not_microalloyed = ~np.isin(figures["phases"], ["MC", ""])
        self._remembered_edges = remembering(self._edges)

    def edges(self, rows: Rows) -> Array:
        """The lower and the upper edge in °C, with the microalloy carbides that may stay."""
        both = [each.matrix(self._ranges).T for each in (rows, in_solution(rows))]
        return self._remembered_edges(np.array(both, np.float32))

    def _edges(self, contents: Array) -> Array:
        """From the whole alloys and what of them dissolves, shape (2, elements, rows)."""
        every = self._heads(contents[0])
        lower, upper = every[:-1].max(axis=0), every[-1]
        others = every[:-1][self._not_microalloyed].max(axis=0, initial=-np.inf)
        # Where MC is the last to go, only the rest of the alloy has to be austenite.
        last = np.flatnonzero(lower > others)
        matrix = self._heads(contents[1][:, last])[:-1].max(axis=0)
        lower[last] = matrix.clip(others[last], lower[last])
        return CENTRE + UNIT * np.array([lower, upper], float)

    def _heads(self, contents: Array) -> Array:
        lowest, highest = np.array(list(self._ranges.values()), np.float32).T[..., None]
        reach = _REACH * (highest - lowest)
        within = contents.clip(lowest - reach, highest + reach)
        return in_blocks(lambda block: heads(self._layers, features(block, highest)), within)
