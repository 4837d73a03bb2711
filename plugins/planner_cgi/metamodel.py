"""The three-step metamodel of Gumienny et al., Coatings 12 (2022) 1676, and its single network."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from planner import ELEMENTS, Array

_GROUPS = 4
_DEPTH = 4
_WORTH_NAMING = 5  # Per cent of a group's matrix.
_POINTS_PER_UNIT = 25  # Brings percentages to the size that a network's weights start at.


class Network(RegressorMixin, BaseEstimator):
    """One small tanh layer that predicts all parts of a whole. They sum to 100."""

    def __init__(self, hidden: int = 8) -> None:
        self.hidden = hidden

    def fit(self, points: Array, parts: Array) -> Self:
        network = MLPRegressor(
            hidden_layer_sizes=self.hidden,
            activation="tanh",
            solver="lbfgs",
            alpha=0.1,
            random_state=0,
        )
        self.network_, self.mean_ = make_pipeline(StandardScaler(), network), parts.mean(axis=0)
        # On a few dozen rows, further steps would only fit their noise.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.network_.fit(points, (parts - self.mean_) / _POINTS_PER_UNIT)
        return self

    def predict(self, points: Array) -> Array:
        parts = (self.mean_ + _POINTS_PER_UNIT * self.network_.predict(points)).clip(1e-9)
        return 100 * parts / parts.sum(axis=1, keepdims=True)


class Metamodel(RegressorMixin, BaseEstimator):
    """k-means groups the microstructures, a tree picks the group, and its network predicts."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self.inputs = inputs

    def fit(self, points: Array, parts: Array) -> Self:
        count = min(_GROUPS, len(np.unique(parts, axis=0)))
        self.groups_ = KMeans(count, n_init=10, random_state=0).fit(parts)
        group = self.groups_.labels_
        self.elements_ = [index for index, name in enumerate(self.inputs) if name in ELEMENTS]
        self.tree_ = DecisionTreeClassifier(max_depth=_DEPTH, random_state=0)
        self.tree_.fit(points[:, self.elements_], group)
        self.networks_ = [
            Network(hidden=4).fit(points[group == index], parts[group == index])
            for index in range(count)
        ]
        return self

    def predict(self, points: Array) -> Array:
        group = self.tree_.predict(points[:, self.elements_])
        parts = np.empty((len(points), self.groups_.n_features_in_))
        for index in np.unique(group):
            parts[group == index] = self.networks_[index].predict(points[group == index])
        return parts

    def rules(self, parts: Sequence[str]) -> str:
        """A line for each leaf of the tree, with the mean of its group's ``parts``."""
        tree, lines = self.tree_.tree_, []
        for leaf, conditions in self._leaves(0, ()):
            centre = self.groups_.cluster_centers_[tree.value[leaf].argmax()]
            main = [index for index in np.argsort(-centre) if centre[index] >= _WORTH_NAMING]
            matrix = ", ".join(f"{centre[index]:.0f} % {parts[index]}" for index in main)
            where = " and ".join(conditions) or "Always"
            lines.append(f"{where}: about {matrix} ({tree.n_node_samples[leaf]} specimens)")
        return "\n".join(lines)

    def _leaves(self, node: int, path: tuple[str, ...]) -> Iterator[tuple[int, tuple[str, ...]]]:
        tree = self.tree_.tree_
        if tree.children_left[node] < 0:
            yield node, path
            return
        element = self.inputs[self.elements_[tree.feature[node]]]
        for child, relation in ((tree.children_left[node], "≤"), (tree.children_right[node], ">")):
            # A later limit on the same side of an element is the tighter one.
            start = f"{element} {relation}"
            kept = (condition for condition in path if not condition.startswith(start))
            yield from self._leaves(child, (*kept, f"{start} {tree.threshold[node]:.3g}"))
