import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner.models.learned.catalogue import CLASSIFIERS, REGRESSORS, ClosestPair
from planner.models.split import stratified_folds


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.integers(2, 12))
def test_a_group_is_never_split_and_no_fold_is_empty(groups, count):
    groups = np.array(groups)
    folds = stratified_folds(groups, np.arange(len(groups), dtype=float), count)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))


def test_each_fold_gets_one_row_of_each_rank_of_the_target():
    targets = np.random.default_rng(0).permutation(100).astype(float)
    folds = stratified_folds(np.arange(100), targets, 10)
    for fold in range(10):
        assert sorted(targets[folds == fold] // 10) == list(range(10))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", REGRESSORS)
def test_every_model_learns_a_plain_trend(name):
    points = np.random.default_rng(0).random((90, 2))
    targets = 500 - 300 * points[:, 0] + 50 * points[:, 1]
    model = REGRESSORS[name].make(["C", "Si"], [-1, 0]).fit(points[:70], targets[:70])
    assert np.abs(model.predict(points[70:]) - targets[70:]).mean() < 0.2 * targets.std()
    if name in CLASSIFIERS:
        model = CLASSIFIERS[name](["C", "Si"], [-1, 0]).fit(points[:70], targets[:70] > 375)
        assert (model.predict(points[70:]) == (targets[70:] > 375)).mean() >= 0.85


@pytest.mark.parametrize("name", ["lightgbm-monotone", "monotone-network"])
def test_monotone_models_keep_their_direction_against_the_data(name):
    points = np.random.default_rng(0).random((80, 2))
    model = REGRESSORS[name].make(["C", "Si"], [-1, 0]).fit(points, np.sin(6 * points[:, 0]))
    along = model.predict(np.column_stack([np.linspace(-1, 2, 60), np.full(60, 0.5)]))
    assert (np.diff(along) <= 1e-9).all() and along[0] > along[-1] + 0.5


def test_the_ensemble_averages_the_two_closest_predictions():
    from sklearn.dummy import DummyRegressor

    members = [(str(c), DummyRegressor(strategy="constant", constant=c)) for c in (30, 1, 12, 10)]
    assert ClosestPair(members).fit([[0]], [0]).predict([[0]]) == [11]
