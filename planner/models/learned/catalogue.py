"""The models that are compared with the planner's own, and that can serve as priors."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.optimize import Bounds, minimize
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from planner.spec.rows import Array
from planner.spec.template import Regressor

Make = Callable[[Sequence[str], Sequence[int]], Any]

_SEED: dict[str, Any] = {"random_state": 0}
_NETWORK = _SEED | {"hidden_layer_sizes": (32,), "solver": "lbfgs", "alpha": 1.0, "max_iter": 200}
_BOOSTING = _SEED | {"n_estimators": 200, "learning_rate": 0.06, "num_leaves": 15, "verbose": -1}
_PENALTIES = (0.01, 0.1, 1, 10, 100, 1000)
_TREE_ENSEMBLES = ("random-forest", "extra-trees", "gradient-boosting", "adaboost")
_ROWS_FOR_TUNING, _ROWS_FOR_FITTING = 250, 2_000  # Of a Gaussian process.
_HIDDEN, _WEIGHT_DECAY = 16, 0.03  # Of the monotone network.


class ClosestPair(ensemble.VotingRegressor):
    """The mean of the two predictions that agree best (Rahaman et al. 2019)."""

    def predict(self, points: Array) -> Array:
        ranked, row = np.sort(self.transform(points)), np.arange(len(points))
        lower = np.diff(ranked).argmin(axis=1)
        return (ranked[row, lower] + ranked[row, lower + 1]) / 2


class GaussianProcess(GaussianProcessRegressor):
    """Adds an RBF kernel and noise to ``kernel``. The cost is cubic, so it skips some rows."""

    kernel: Any

    def fit(self, points: Array, targets: Array) -> Self:
        kernel = ConstantKernel(0.5, (1e-3, 1e2)) * RBF(np.sqrt(points.shape[1]), (0.3, 30))
        kernel += WhiteKernel(0.1, (1e-3, 2))
        order = np.random.default_rng(0).permutation(len(points))
        few, many = order[:_ROWS_FOR_TUNING], order[:_ROWS_FOR_FITTING]
        tuning = GaussianProcessRegressor(kernel + self.kernel if self.kernel else kernel)
        self.kernel, self.optimizer = tuning.fit(points[few], targets[few]).kernel_, None
        return super().fit(points[many], targets[many])


class MonotoneNetwork(RegressorMixin, BaseEstimator):
    """One tanh layer. No output weight is negative, and an input's weights have its direction."""

    def __init__(self, directions: Sequence[int]) -> None:
        self.directions = directions

    def fit(self, points: Array, targets: Array) -> Self:
        # The parameters are a matrix with a column per hidden unit, and then the output's bias.
        signs = np.append(np.repeat([*self.directions, 0, 1], _HIDDEN), 0)
        start = np.random.default_rng(0).normal(0, 0.2, len(signs))
        start = np.where(signs, signs * np.abs(start), start)
        bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))

        def loss(parameters: Array) -> tuple[float, Array]:
            hidden, outward = _hidden(parameters, points)
            errors = hidden @ outward + parameters[-1] - targets
            back = errors[:, None] * outward * (1 - hidden**2)
            slopes = [(points.T @ back).ravel(), back.sum(axis=0), errors @ hidden, [errors.sum()]]
            total = errors @ errors + _WEIGHT_DECAY * parameters @ parameters
            return total / 2, np.concatenate(slopes) + _WEIGHT_DECAY * parameters

        self.best_ = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 250}).x
        return self

    def predict(self, points: Array) -> Array:
        hidden, outward = _hidden(self.best_, points)
        return hidden @ outward + self.best_[-1]


def _hidden(parameters: Array, points: Array) -> tuple[Array, Array]:
    """The hidden units' values, and their output weights."""
    matrix = parameters[:-1].reshape(-1, _HIDDEN)
    return np.tanh(points @ matrix[:-2] + matrix[-2]), matrix[-1]


def _scaled(*steps: Any) -> Any:
    return make_pipeline(StandardScaler(), *steps)


def _both_scaled(*steps: Any) -> Any:
    """With the targets standardized, as well as the inputs."""
    return TransformedTargetRegressor(_scaled(*steps), transformer=StandardScaler())


def _lightgbm(kind: str, monotone: bool, _: Sequence[str], directions: Sequence[int]) -> Any:
    import lightgbm

    make, constraints = getattr(lightgbm, f"LGBM{kind}"), list(directions) if monotone else None
    return make(min_child_samples=4, monotone_constraints=constraints, n_jobs=1, **_BOOSTING)


def _trees(kind: str, boosted_depth: int) -> dict[str, Make]:
    """The models of trees, as a ``Regressor`` or a ``Classifier``."""
    families = ("RandomForest", "ExtraTrees", "GradientBoosting", "AdaBoost")
    forest, extra, gradient, adaptive = (getattr(ensemble, name + kind) for name in families)
    single = getattr(tree, f"DecisionTree{kind}")(max_depth=boosted_depth)
    return {
        "random-forest": lambda *_: forest(60, **_SEED),
        "extra-trees": lambda *_: extra(60, **_SEED),
        "gradient-boosting": lambda *_: gradient(max_depth=4, **_SEED),
        "adaboost": lambda *_: adaptive(single, n_estimators=30, **_SEED),
        "lightgbm": partial(_lightgbm, kind, False),
        "lightgbm-monotone": partial(_lightgbm, kind, True),
    }


_LINEAR_MEAN = ConstantKernel(0.1, (1e-3, 10)) * DotProduct(1.0, "fixed")
_REGRESSORS: dict[str, Make] = {
    "linear": lambda *_: _scaled(linear_model.RidgeCV(_PENALTIES)),
    "polynomial": lambda *_: _scaled(PolynomialFeatures(2), linear_model.RidgeCV(_PENALTIES)),
    "gp": lambda *_: _both_scaled(GaussianProcess()),
    "gp-linear": lambda *_: _both_scaled(GaussianProcess(_LINEAR_MEAN)),
    **_trees("Regressor", boosted_depth=8),
    "svm": lambda *_: _both_scaled(svm.SVR(C=10, gamma="auto")),
    "knn": lambda *_: _scaled(neighbors.KNeighborsRegressor(3, weights="distance")),
    "mlp": lambda *_: _both_scaled(neural_network.MLPRegressor(**_NETWORK)),
    "monotone-network": lambda _, directions: _both_scaled(MonotoneNetwork(directions)),
    "rahaman": lambda *given: ClosestPair([(n, _REGRESSORS[n](*given)) for n in _TREE_ENSEMBLES]),
}
REGRESSORS = {name: Regressor(name, make) for name, make in _REGRESSORS.items()}

CLASSIFIERS: dict[str, Make] = _trees("Classifier", boosted_depth=3) | {
    "linear": lambda *_: _scaled(linear_model.LogisticRegression()),
    "polynomial": lambda *_: _scaled(PolynomialFeatures(2), linear_model.LogisticRegression()),
    "svm": lambda *_: _scaled(svm.SVC(C=10, gamma="auto")),
    "knn": lambda *_: _scaled(neighbors.KNeighborsClassifier(5, weights="distance")),
    "mlp": lambda *_: _scaled(neural_network.MLPClassifier(**_NETWORK)),
}
"""A model that is not listed here classifies by regression on 0 and 1."""
