"""Which rows are the same alloy. Errors measured across near-duplicates flatter a model."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from lab_data.elements import ELEMENTS
from planner.spec.rows import Array, Rows

_ABSOLUTE, _RELATIVE = 0.02, 0.05


def alloy_groups(rows: Rows, near: bool = True, chained: bool = True) -> Array:
    """A number from 0 for each row, shared by equal or near-equal compositions.

    Near-equal means that no element differs by more than about 0.02 wt.% plus 5 % of its content:
    directly or through a chain of such rows, or without ``chained`` from the group's first member.
    Chains keep a test strict, but make one alloy of a whole series in small steps.
    """
    if not rows.count:
        return np.zeros(0, dtype=int)
    distinct, group = np.unique(_contents(rows, rows.keys()), axis=0, return_inverse=True)
    if not near:
        return group
    tree = KDTree(_in_tolerances(distinct))
    if chained:
        links = tree.sparse_distance_matrix(tree, 1.0, p=np.inf, output_type="coo_matrix")
        return connected_components(links, directed=False)[1][group]
    leaders = np.full(len(distinct), len(distinct))
    for index, point in enumerate(tree.data):
        if leaders[index] > index:
            close = tree.query_ball_point(point, 1.0, p=np.inf)
            leaders[close] = np.minimum(leaders[close], index)
    return np.unique(leaders, return_inverse=True)[1][group]


def among(rows: Rows, others: Rows) -> Array:
    """Whether each row's composition is near-equal to that of one of the others."""
    asked, known = (_in_tolerances(_contents(each, [*rows, *others])) for each in (rows, others))
    return KDTree(np.unique(known, axis=0)).query(asked, p=np.inf)[0] <= 1


def _contents(rows: Rows, names: Iterable[str]) -> Array:
    """The elements among ``names``, after a column of zeros for campaigns that have none."""
    return np.c_[np.zeros(rows.count), rows.matrix(sorted(ELEMENTS.intersection(names)))]


def _in_tolerances(contents: Array) -> Array:
    return np.log(contents + _ABSOLUTE / _RELATIVE) / _RELATIVE
