"""A small network that stands in for a thermodynamic database: both edges of the austenite window.

Each phase that must dissolve has a head of its own, which is smooth in the composition. The lower
edge is the highest of them, so the kinks between phases stay sharp. The last head is the upper
edge, nearly always the solidus. Where an alloy has no window, the edges carry on and cross.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from planner import Array, Rows
from planner_steel.austenitization.microalloys import in_solution
from planner_steel.fitted import remembering

CENTRE, UNIT = 1150.0, 100.0
"""A head's value is in units of 100 K, from 1150 °C."""

_REACH = 0.35
"""How far trends are followed beyond the training data, as a share of each element's range."""
_CHUNK = 2048
"""Rows at a time, so that the hidden layers stay in the processor's cache."""


def features(contents: Array, highest: Array) -> Array:
    """Each content, and its logarithm as in a solubility product. Shape (2 × elements, rows)."""
    shares = (contents / highest[:, None]).astype(np.float32).clip(0)
    return np.concatenate([3 * shares - 1.5, np.log(shares + 0.03) + 1])


def heads(layers: Sequence[tuple[Any, Any]], inputs: Any, tanh: Any = np.tanh) -> Any:
    """The network's outputs, shape (heads, rows). Runs on arrays or, for fitting, on tensors."""
    *hidden, (weights, bias) = layers
    for hidden_weights, hidden_bias in hidden:
        inputs = hidden_weights @ inputs + hidden_bias
        # SiLU, which extrapolates along straight lines.
        inputs = inputs * (1 + tanh(inputs))
    return weights @ inputs + bias


@dataclass(frozen=True)
class WindowNetwork:
    ranges: Mapping[str, Sequence[float]]
    """The lowest and highest wt.% of each element that it was trained on."""
    phases: Sequence[str]
    """Of the lower heads. "" stands for all, where the table named none."""
    layers: Sequence[tuple[Array, Array]]

    @classmethod
    def of(cls, figures: Mapping[str, Any]) -> Self:
        """The network in a surrogate's JSON file."""
        layers = [
            (np.array(weights, np.float32), np.array(bias, np.float32)[:, None])
            for weights, bias in figures["layers"]
        ]
        return cls(figures["ranges"], figures["phases"], layers)

    def edges(self, rows: Rows) -> Array:
        """The lower and the upper edge in °C, with the microalloy carbides that may stay."""
        both = [rows.matrix(self.ranges).T, in_solution(rows).matrix(self.ranges).T]
        return self._remembered_edges(np.array(both, np.float32))

    @cached_property
    def _remembered_edges(self) -> Callable[[Array], Array]:
        return remembering(self._edges)

    def _edges(self, contents: Array) -> Array:
        """From the whole alloys and their matrices, shape (2, elements, rows)."""
        every = self._heads(contents[0])
        lower, upper = every[:-1].max(axis=0), every[-1]
        others = every[:-1][~np.isin(self.phases, ["MC", ""])].max(axis=0, initial=-np.inf)
        # Where MC is the last to go, only the rest of the alloy has to be austenite.
        last = np.flatnonzero(lower > others)
        matrix = self._heads(contents[1][:, last])[:-1].max(axis=0)
        lower[last] = matrix.clip(others[last], lower[last])
        return CENTRE + UNIT * np.array([lower, upper], float)

    def _heads(self, contents: Array) -> Array:
        """Shape (heads, rows)."""
        lowest, highest = np.array(list(self.ranges.values()), np.float32).T[..., None]
        reach = _REACH * (highest - lowest)
        inputs = features(contents.clip(lowest - reach, highest + reach), highest[:, 0])
        outputs = np.empty((len(self.phases) + 1, inputs.shape[1]), np.float32)
        for start in range(0, inputs.shape[1], _CHUNK):
            chunk = slice(start, start + _CHUNK)
            outputs[:, chunk] = heads(self.layers, inputs[:, chunk])
        return outputs

    def lower_edge(self, rows: Rows) -> Array:
        return self.edges(rows)[0]

    def width(self, rows: Rows) -> Array:
        lower, upper = self.edges(rows)
        return upper - lower
