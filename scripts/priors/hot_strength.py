"""Fits the four priors of the hot-strength template: python -m scripts.priors.hot_strength

The centre is a Gaussian process over composition and temperature, imitated by a small network so
that no steel is shipped. The spread is fitted to that network's errors on steels, and on whole
grades, that it had not seen.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

from planner import Array, Quantity, Rows, Scores
from planner.models.alloys import alloy_groups
from planner.models.split import stratified_folds
from planner_hot_strength.properties import (
    DATA,
    LENGTHSCALES,
    PROPERTIES,
    TENSILE_TESTS,
    VARIABLES,
    ripples,
)
from planner_hot_strength.surface import KNOTS, Atlas, positions
from scripts.priors.common import parser, rows_of, same, save

_TYPOS = [626, 680, 891]
_DOUBTFUL = [646, 665]
"""Yield strengths a third of their neighbours'. No model learns from them, but they are scored."""

_HIDDEN, _STEPS, _CLUSTERS = 112, 300, 16
# The network is taught at points scattered about each steel, and with less care across the box.
_NEAR, _BLUR = 10, 0.1  # Points for each steel, and their scatter in widths.
_FAR, _FAR_WEIGHT = 300, 0.05

# The process's sizes, in standard deviations of the property, rounded from one maximum-likelihood
# fit to all four. Each pair is the part that holds at all temperatures, and the part that varies.
_TREND, _BUMPS, _STEEL = (0.2, 0.08), (0.35, 0.35), (0.15, 0.1)
_COMMON_CURVE, _NOISE = 2.0, 0.14
_TEMPERATURE_SCALE = 170  # K.


def read_tests(data: Path) -> pd.DataFrame:
    """The tests under the template's names, with each one's ``steel`` and ``grade``."""
    table = pd.read_csv(data / TENSILE_TESTS.downloads[0].file).rename(columns=str.strip)
    table.columns = ["steel", *table.columns[1:-5], "T_test", *(q.name for q in PROPERTIES)]
    table = table.drop(index=_TYPOS, columns=["Ceq", "Nb + Ta"])
    defaults = {v.name: v.default for v in VARIABLES if v.default is not None}
    return table.assign(grade=table.steel.str[:2], doubtful=table.index.isin(_DOUBTFUL), **defaults)


def fit_atlas(tests: pd.DataFrame) -> Atlas:
    tests = tests[~tests.doubtful]
    rows = rows_of(tests)
    targets = np.column_stack([q.scale.forward(rows[q.name], rows) for q in PROPERTIES])
    means, sizes = targets.mean(axis=0), targets.std(axis=0)
    steels = np.unique(positions(rows), axis=0)
    least, most = steels.min(axis=0), steels.max(axis=0)
    random = np.random.default_rng(0)
    near = random.normal(np.repeat(steels, _NEAR, axis=0), _BLUR).clip(least, most)
    points = np.vstack([near, random.uniform(least, most, (_FAR, len(least)))])
    taught = _process(rows, (targets - means) / sizes, points)

    network = MLPRegressor(
        hidden_layer_sizes=(_HIDDEN,),
        activation="tanh",
        solver="lbfgs",
        alpha=0.01,
        max_iter=_STEPS,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        main_shapes = PCA(10, random_state=0).fit_transform(np.hstack(list(taught)))
        network.fit(points - (least + most) / 2, main_shapes)
    atlas = Atlas(least, most, _clusters(steels), network.coefs_[0], network.intercepts_[0], {})
    features, last_layer = atlas.features(points).astype(float), Ridge(1e-4, fit_intercept=False)
    care = np.where(np.arange(len(points)) < len(near), 1, _FAR_WEIGHT)
    curves = {
        quantity.name: last_layer.fit(features, mean + size * wanted, care).coef_.T
        for quantity, wanted, mean, size in zip(PROPERTIES, taught, means, sizes, strict=True)
    }
    return replace(atlas, curves=curves)


def _clusters(steels: Array) -> Array:
    """A cluster of one or two would give its steels away, and is too thin to vouch for others."""
    clusters = KMeans(_CLUSTERS, n_init=3, random_state=0).fit(steels)
    return clusters.cluster_centers_[np.bincount(clusters.labels_) >= 3]


def _process(rows: Rows, targets: Array, points: Array) -> Array:
    """The Gaussian process's mean, shape (properties, points, knots)."""
    known, temperatures = positions(rows), rows["T_test"][:, None] / _TEMPERATURE_SCALE
    middle = known.mean(axis=0)

    def in_composition(points: Array) -> list[Array]:
        trends, bumps = (points - middle) @ (known - middle).T, _matern(points, known)
        return [
            _COMMON_CURVE**2 + t**2 * trends + b**2 * bumps
            for t, b in zip(_TREND, _BUMPS, strict=True)
        ]

    same_steel = same(np.unique(known, axis=0, return_inverse=True)[1])
    level, varying = in_composition(known)
    covariance = level + _STEEL[0] ** 2 * same_steel + _NOISE**2 * np.eye(rows.count)
    covariance += (varying + _STEEL[1] ** 2 * same_steel) * _matern(temperatures, temperatures)
    weights = np.linalg.solve(covariance, targets).T[:, :, None]
    level, varying = in_composition(points)
    to_knots = _matern(temperatures, KNOTS[:, None] / _TEMPERATURE_SCALE)
    return level @ weights + varying @ (weights * to_knots)


def _matern(left: Array, right: Array) -> Array:
    reach = np.sqrt(3) * cdist(left, right)
    return (1 + reach) * np.exp(-reach)


def held_out(tests: pd.DataFrame, folds: Array) -> pd.DataFrame:
    """The tests with each property's prediction from the other folds, on its scale."""
    parts = []
    for fold in np.unique(folds):
        fitted, left_out = fit_atlas(tests[folds != fold]), tests[folds == fold]
        rows = rows_of(left_out)
        centres = {f"centre_{name}": fitted.centre(name, rows) for name in fitted.curves}
        remoteness = fitted.remoteness(rows)
        parts.append(left_out.assign(remoteness=remoteness, **centres))
    return pd.concat(parts).loc[tests.index]


def fit_spread(quantity: Quantity, trials: list[pd.DataFrame]) -> dict[str, Any]:
    """The sizes under which each held-out steel's curve of errors is most likely."""
    steels = [rows_of(s) for t in trials for _, s in t[~t.doubtful].groupby("steel")]
    errors = [
        quantity.scale.forward(s[quantity.name], s) - s[f"centre_{quantity.name}"] for s in steels
    ]
    size = float(np.concatenate(errors).std())
    guess = {
        "residual": size / 2,
        "growth": 10,
        "shape": size / 4,
        "melt": size / 4,
        "noise": size / 3,
    }

    def sizes(logs: Array) -> dict[str, float]:
        return dict(zip(guess, np.exp(logs) * list(guess.values()), strict=True))

    def covariance(steel: Rows, at: dict[str, float]) -> Array:
        apart = np.subtract.outer(steel["T_test"], steel["T_test"]) / LENGTHSCALES["T_test"]
        shape = at["shape"] * ripples(steel["T_test"])
        smooth = at["residual"] ** 2 * np.exp(-(apart**2) / 2) + shape.T @ shape
        stretch = 1 + at["growth"] * steel["remoteness"][0]
        return stretch * smooth + at["melt"] ** 2 + at["noise"] ** 2 * np.eye(len(apart))

    def misfit(logs: Array) -> float:
        total, at = logs @ logs, sizes(logs)
        for steel, error in zip(steels, errors, strict=True):
            matrix = covariance(steel, at)
            total += error @ np.linalg.solve(matrix, error) + np.linalg.slogdet(matrix)[1]
        return total

    best = sizes(minimize(misfit, np.zeros(len(guess)), method="L-BFGS-B", tol=1e-5).x)
    scaled = [
        e / np.sqrt(covariance(s, best).diagonal()) for s, e in zip(steels, errors, strict=True)
    ]
    return best | {"scores": vars(Scores.of(np.concatenate(scaled), trials[0].steel.nunique()))}


def main() -> None:
    tests = read_tests(parser(__doc__).parse_args().data)
    rows = rows_of(tests)
    near = stratified_folds(alloy_groups(rows), rows["yield_strength"])
    trials = [held_out(tests, folds) for folds in (near, tests.grade.to_numpy())]
    fitted = fit_atlas(tests)
    save({key: x for key, x in vars(fitted).items() if key != "curves"}, DATA / "atlas.json")
    for quantity in PROPERTIES:
        name, figures = quantity.name, fit_spread(quantity, trials)
        # The data is one institute's. Another lab is taken to differ as its steels do near by.
        figures["lab"] = np.hypot(figures["residual"], figures["melt"])
        # Past the last knot the slope is in doubt by half of what it was before it.
        hot = [fitted.centre(name, rows.having({"T_test": knot})) for knot in KNOTS[-2:]]
        figures["doubt_per_kelvin"] = np.abs(hot[1] - hot[0]).mean() / np.diff(KNOTS)[-1] / 2
        print(quantity.name, {k: round(float(v), 4) for k, v in figures.items() if k != "scores"})
        save(figures | {"curves": fitted.curves[name].round(5)}, DATA / f"{quantity.name}.json")


if __name__ == "__main__":
    main()
