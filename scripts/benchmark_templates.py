"""Measures the cgi and hot-strength models, and writes docs/figures/templates.json."""

import copy
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import StandardScaler

from lab_data.records import Contents
from planner import Array, Campaign, Prior, Rows
from planner.calibration.calibrated import Models
from planner.calibration.conformal import conformal_width
from planner.models.learned.table import with_reference
from planner.models.split import stratified_folds
from planner.problem.study import Study
from planner_cgi import matrix
from planner_cgi.metamodel import Metamodel, Network
from planner_hot_strength.properties import PROPERTIES, prior
from planner_hot_strength.surface import Atlas
from scripts.figures import Figure, save
from scripts.priors.common import parser, rows_of
from scripts.priors.hot_strength import held_out, read_tests

PARTS = list(matrix.PATHS)
NAMES = [quantity.name for quantity in PROPERTIES]
FIVE_CHROME = {"C": 0.09, "Si": 0.31, "Mn": 0.54, "Ni": 0.08, "Cr": 4.91, "Mo": 0.52, "Cu": 0.13}
FIVE_CHROME_RESULTS = {450: (238, 382, 27, 74), 700: (89, 131, 65, 96)}


def cgi(folder: Path) -> list[Figure]:
    """Leaves each of the ten melts out in turn."""
    study = Campaign.create(folder, "cgi").study
    table = pd.read_csv(study.template.reference)
    measured, inputs = table[PARTS].to_numpy(float), list(study.space.elements)
    points = np.column_stack([table[inputs], np.log10(table.wall)])
    rivals = {
        "extra trees": ExtraTreesRegressor(300, random_state=0),
        "single network": Network(),
        "metamodel": Metamodel([*inputs, "log10 wall"]),
    }
    groups = {"groups": table["melt"], "cv": LeaveOneGroupOut()}
    centres = {n: cross_val_predict(m, points, measured, **groups) for n, m in rivals.items()}
    errors = {name: np.abs(centre - measured).mean() for name, centre in centres.items()}

    def error(priors: Mapping[str, Prior | None]) -> float:
        return np.abs(_without_each_melt(study, table, priors)[0] - measured).mean()

    redrawn = [error({p: matrix.prior(p, _disturbed(seed)) for p in PARTS}) for seed in range(10)]
    what, method = "Cast iron: error of the six fractions", "Each of ten melts left out."
    ours = f"{error({}):.1f} points"
    variants = {
        "with the prior's constants redrawn": np.mean(redrawn),
        "with no prior": error(dict.fromkeys(PARTS)),
    }
    return [
        *(
            Figure(what, ours, f"{miss:.1f} ({name})", method=method)
            for name, miss in errors.items()
        ),
        *(
            Figure(f"{what}, {how}", f"{x:.1f} points", method=method)
            for how, x in variants.items()
        ),
    ]


def _without_each_melt(
    study: Study, table: pd.DataFrame, priors: Mapping[str, Prior | None]
) -> Array:
    """Centre, low and high, shape (3, specimens, parts)."""
    study = copy.copy(study)
    changed = {name: replace(study.quantities[name], prior=prior) for name, prior in priors.items()}
    study.quantities = study.quantities | changed
    ends = np.zeros((3, len(table), len(PARTS)))
    for melt, specimens in table.groupby("melt"):
        kept = tuple(m for m in study.reference.measurements if m.melt != melt)
        others = with_reference(study, replace(study.reference, measurements=kept))
        predictions = Models(others, Contents()).at(rows_of(specimens))
        for column, interval in enumerate(map(predictions.interval, PARTS)):
            ends[:, specimens.index, column] = interval.centre, interval.low, interval.high
    return ends


def _disturbed(seed: int) -> Callable[[Rows], matrix.Forks]:
    """Every constant redrawn within its doubt, as someone might have set it without the melts."""

    def forks(rows: Rows) -> matrix.Forks:
        random = np.random.default_rng(seed)
        return {
            fork: {n: t._replace(effect=random.normal(t.effect, t.doubt)) for n, t in terms.items()}
            for fork, terms in matrix.forks(rows).items()
        }

    return forks


def hot_strength(folder: Path, data: Path) -> list[Figure]:
    """R² on steels left out, with all models on the same folds; and the intervals' coverage."""
    tests, study = read_tests(data), Campaign.create(folder, "hot-strength").study
    rows = rows_of(tests)
    steels, strength = pd.factorize(tests.steel)[0], rows["yield_strength"]
    splits = {
        "Steels": stratified_folds(steels, strength, seed=11),
        "Whole grades": tests.grade.to_numpy(),
    }
    figures = []
    for split, folds in splits.items():
        r2, coverage = _prior_scores(study, held_out(tests, folds))
        trees = _rival_r2(ExtraTreesRegressor(100, random_state=0), tests, folds)
        method = f"{split} of the NIMS tests left out."
        figures += [
            Figure(
                f"Hot strength: R² of `{name}`",
                f"{ours:.2f}",
                f"{rival:.2f} (extra trees)",
                method=method,
            )
            for name, ours, rival in zip(NAMES, r2, trees, strict=True)
        ]
        least, what = (
            float(min(coverage)),
            "Hot strength: tests inside their 90 % intervals, worst of the four",
        )
        figures.append(Figure(what, f"{100 * least:.0f} %", "", "90 %", method, met=least >= 0.9))
    return figures


def _prior_scores(study: Study, trial: pd.DataFrame) -> tuple[list[float], list[float]]:
    """The spread is the shipped one, taken at each steel's remoteness when it was left out."""
    rows, r2, coverage = rows_of(trial), [], []
    for quantity in PROPERTIES:
        centre, measured = rows[f"centre_{quantity.name}"], rows[quantity.name]
        r2.append(r2_score(measured, quantity.scale.back(centre, rows)))
        shipped = prior(quantity.name, _Remembered())
        none = np.zeros(0, dtype=int)
        half = conformal_width(none, none, none, shipped.scores, study.coverage) * shipped.spread(
            rows
        )
        coverage.append((np.abs(quantity.scale.forward(measured, rows) - centre) <= half).mean())
    return r2, coverage


class _Remembered(Atlas):
    def __init__(self) -> None:
        """Only the spread is asked of it, which needs no fit."""

    def remoteness(self, rows: Rows) -> Array:
        return rows["remoteness"]


def _rival_r2(model: Any, tests: pd.DataFrame, folds: Array) -> list[float]:
    """A model for each property, on all twelve elements of the file."""
    points = tests.loc[:, "C":"T_test"].to_numpy()
    splits = [
        (np.flatnonzero((folds != fold) & ~tests.doubtful), np.flatnonzero(folds == fold))
        for fold in np.unique(folds)
    ]
    scaled = TransformedTargetRegressor(model, transformer=StandardScaler())
    return [
        r2_score(tests[n], cross_val_predict(scaled, points, tests[n], cv=splits)) for n in NAMES
    ]


def five_chrome(folder: Path) -> list[Figure]:
    campaign, steel = Campaign.create(folder, "hot-strength"), FIVE_CHROME | {"V": 0}
    rows = campaign.predict([steel | {"T_test": test} for test in FIVE_CHROME_RESULTS])
    pairs = [
        (row, name, measured)
        for row, results in zip(rows, FIVE_CHROME_RESULTS.values(), strict=True)
        for name, measured in zip(NAMES, results, strict=True)
    ]
    error = np.mean([abs(row[name] / measured - 1) for row, name, measured in pairs])
    inside = sum(row[f"{n}_low"] <= measured <= row[f"{n}_high"] for row, n, measured in pairs)
    method = "It lies far outside the data."
    return [
        Figure(
            "Hot strength: error on a 5Cr-0.5Mo steel",
            f"{100 * error:.0f} %",
            method=method,
            in_view=False,
        ),
        Figure(
            f"Of {len(pairs)} results of a 5Cr-0.5Mo steel, those inside their intervals",
            str(inside),
            method=method,
            in_view=False,
        ),
    ]


def main() -> None:
    data = parser(__doc__).parse_args().data
    with tempfile.TemporaryDirectory() as place:
        iron, hot, chrome = (Path(place, name) for name in ("iron", "hot", "chrome"))
        save("templates", [*cgi(iron), *hot_strength(hot, data), *five_chrome(chrome)])


if __name__ == "__main__":
    main()
