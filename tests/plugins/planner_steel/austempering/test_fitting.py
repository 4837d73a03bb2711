import numpy as np
import pytest
from sklearn.linear_model import Ridge

from planner import Rows
from planner_steel.fitted import bumps, in_widths, load
from scripts.priors.bainite import austenite, tables
from scripts.priors.bainite.corrections import Corrections
from scripts.priors.bainite.fitting import fit
from scripts.priors.common import Normal, regress
from scripts.priors.ttt import read_diagrams


@pytest.mark.parametrize("errors", [np.full(40, 4.0), 4 * np.eye(40)])
def test_regression_with_zero_beliefs_is_ridge(errors):
    random = np.random.default_rng(0)
    features, target = random.normal(size=(40, 3)), random.normal(size=40)
    found = regress(features, target, [Normal(0, 0.5)] * 3, errors)
    assert found.coefficients == pytest.approx(
        Ridge(16, fit_intercept=False).fit(features, target).coef_
    )


def test_regression_keeps_signs_and_shrugs_off_a_slip():
    x = np.linspace(0, 1, 30)
    target = np.where(x == 1, 50, 2 * x)
    free, limited = (
        regress(x[:, None], target, [Normal(0, 10, sign)], np.full(30, 0.01)).coefficients[0]
        for sign in (0, -1)
    )
    assert free == pytest.approx(2, abs=0.1)
    assert limited == 0


def test_corrections_follow_the_data_only_as_far_as_the_trend_allows():
    rows = Rows.of(Cr=np.linspace(0, 4, 200))
    formula = -10 * rows["Cr"]
    target = formula + 30 * np.exp(-2 * (rows["Cr"] - 2) ** 2)
    corrections = Corrections({"Cr": 0.5}, 8, 20, lambda rows: np.ones(rows.count), {"Cr": -1})
    found = corrections.fit(lambda rows: -10 * rows["Cr"], rows, target)
    corrected = formula + found["heights"] @ bumps(
        in_widths(rows, found["widths"]), found["centres"]
    )
    assert np.diff(target).max() > 0 > np.diff(corrected).max()
    assert np.std(target - corrected) < 0.7 * np.std(target - formula)


def test_the_shipped_priors_are_what_the_script_fits(shared_data):

    for recipe, rows in tables.with_recipes(shared_data):
        shipped, fresh = recipe.prior(load(recipe.quantity)), recipe.prior(fit(recipe, rows))
        assert shipped.mean(rows) == pytest.approx(fresh.mean(rows), rel=1e-3, abs=1e-3)
        assert shipped.spread(rows) == pytest.approx(fresh.spread(rows), rel=1e-2)


def test_the_shipped_constants_of_ms_ra_are_what_the_script_fits():
    shipped, fresh = load("Ms_RA"), austenite.fit(tables.reference_melts())
    assert [shipped["c"], shipped["k"]] == pytest.approx([fresh["c"], fresh["k"]], rel=1e-3)


def test_the_reference_melts_stay_out_of_the_bs_prior(shared_data):
    elements = ["C", "Si", "Mn", "Cr"]
    fitted_on = tables.bainite_starts(shared_data).matrix(elements)
    reference = tables.reference_melts()[elements].to_numpy()
    assert np.abs(fitted_on[:, None] - reference).max(axis=2).min() > 0.05


def test_diagrams_are_cleaned(shared_data):
    diagrams = {diagram.name: diagram for diagram in read_diagrams(shared_data)}
    assert not {"HS2-9-1", "X100CrMoV5", "G28Mn6", "57", "17"} & set(diagrams)
    assert all({"C", "Si", "Mn"} <= set(diagram.composition) for diagram in diagrams.values())
    lines = [line for diagram in diagrams.values() for line in diagram.lines.values()]
    assert all((np.diff(line.temperature) >= 0).all() for line in lines)
