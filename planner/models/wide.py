"""Arrays of shape (rows, weights): single precision, and stored column by column.

There are far more rows than weights, so numpy's inner loops then run along the long side.
"""

from collections.abc import Sequence

import numpy as np

from planner.spec.rows import Array


def side_by_side(blocks: Sequence[Array]) -> Array:
    joined = np.empty((sum(block.shape[1] for block in blocks), len(blocks[0])), np.float32)
    return np.concatenate([block.T for block in blocks], out=joined).T


def product(wide: Array, matrix: Array) -> Array:
    return (matrix.mT @ wide.mT).mT


def dots(left: Array, right: Array) -> Array:
    """Of each row with the same row of the other."""
    return np.einsum("...j,...j->...", left, right)
