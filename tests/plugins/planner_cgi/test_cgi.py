import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planner import Campaign, File, Rows
from planner.testing import check_plugin
from planner_cgi import matrix, plugin
from planner_cgi.metamodel import Metamodel

PARTS = list(matrix.PATHS)
ELEMENTS = ["C", "Si", "Mn", "Cr", "Sn", "Cu", "Ni", "Mo"]
PLAIN = dict.fromkeys(ELEMENTS, 0) | {"C": 3.5, "Si": 2.5, "Mn": 0.05, "wall": 12}
AUSFERRITIC = PLAIN | {"Cu": 0.49, "Mo": 2.42}
MELTS = pd.read_csv(plugin.planner_templates()[0].reference)


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    return Campaign.create(tmp_path_factory.mktemp("cgi"), "cgi")


@pytest.fixture
def fresh(tmp_path, few_points):
    return Campaign.create(tmp_path, "cgi")


def width(row, name):
    return row[f"{name}_high"] - row[f"{name}_low"]


def words(alloy):
    return " ".join(f"{name}={value}" for name, value in alloy.items())


def test_the_plugin_keeps_the_contract():
    check_plugin("planner_cgi.plugin", "cgi")


@given(st.lists(st.floats(0, 25), min_size=8, max_size=8), st.floats(1, 300))
def test_the_forks_share_out_the_whole_matrix(contents, wall):
    rows = Rows.of(**dict(zip(ELEMENTS, contents, strict=True)), wall=wall)
    odds = {fork: matrix.log_odds(terms) for fork, terms in matrix.forks(rows).items()}
    shares = np.array([matrix.percentage(part, odds) for part in PARTS])
    assert shares.min() >= 0
    assert shares.sum() == pytest.approx(100)


def test_predictions_are_percentages_that_sum_to_100(untouched):
    intervals = untouched.intervals(untouched.study.space.sample(200), *PARTS).values()
    assert sum(interval.centre for interval in intervals) == pytest.approx(100)
    for interval in intervals:
        assert np.all((interval.low >= 0) & (interval.low <= interval.centre))
        assert np.all((interval.centre <= interval.high) & (interval.high <= 100))


def test_only_the_molybdenum_iron_is_taken_for_ausferritic(untouched):
    rows = untouched.predict([AUSFERRITIC, PLAIN, PLAIN | {"Ni": 9}])
    assert [row["ausferritic"] for row in rows] == ["accepted", "rejected", "rejected"]


@pytest.mark.parametrize("addition", [{"Sn": 0.1}, {"Cr": 0.4}, {"Cu": 2}, {"V": 0.4}])
def test_an_addition_that_no_such_melt_had_is_not_vouched_for(untouched, addition):
    known, changed = (untouched.predict(AUSFERRITIC | more)[0] for more in ({}, addition))
    assert width(changed, "ausferrite") > 2 * width(known, "ausferrite")
    assert changed["verdict"] != "accepted"


def test_a_melt_teaches_what_the_prior_had_wrong(fresh):
    alloy = PLAIN | {"Ni": 1, "Mo": 1}
    before = fresh.predict(alloy)[0]
    found = dict(zip(PARTS, (4, 4, 2, 0, 90, 0), strict=True))
    sheet = pd.DataFrame(
        {"melt": "A", **alloy, "wall": wall, **found} for wall in (6, 12, 24)
    ).rename(columns={"wall": "wall_mm"})
    fresh.ingest(File("A.csv", sheet.to_csv(index=False).encode()))
    after = fresh.predict(alloy)[0]
    assert before["ausferrite"] < 60
    assert after["ausferrite"] > 80
    assert width(after, "ausferrite") < width(before, "ausferrite") / 2


def test_a_proposal_filled_in_is_ingested(fresh):
    sheet = pd.DataFrame(fresh.propose(melts=1, specimens=2, goal="find").rows)
    assert sheet.p_accept.min() > 0.5
    sheet[PARTS] = [2, 1, 3, 0, 94, 0]
    fresh.ingest(File("week.csv", sheet.to_csv(index=False).encode()))
    assert (fresh.status()["measurements"], fresh.status()["pending"]) == (12, 0)


def test_explain_shows_the_rules_of_the_tree(untouched, planner_cli):
    shown = planner_cli(f"-C {untouched.folder} explain {words(AUSFERRITIC)}").stdout
    assert "Ni ≤ 3.29 and Mo > 0.955: about 92 % ausferrite" in shown


def test_the_metamodel_finds_the_published_groups_from_nickel_and_molybdenum():
    inputs = [*ELEMENTS, "wall"]
    model = Metamodel(inputs).fit(MELTS[inputs].to_numpy(), MELTS[PARTS].to_numpy(float))
    assert {inputs[index] for index in np.flatnonzero(model.tree_.feature_importances_)} == {
        "Ni",
        "Mo",
    }
    published = MELTS["melt"].str[:-1]
    assert len(set(zip(published, model.groups_.labels_, strict=True))) == published.nunique()
    predicted = model.predict(MELTS[inputs].to_numpy())
    assert predicted.sum(axis=1) == pytest.approx(100)
    assert np.abs(predicted - MELTS[PARTS].to_numpy()).mean() < 2


def test_the_metamodel_copes_with_fewer_microstructures_than_groups():
    parts = np.array([[60.0, 40], [60, 40]])
    model = Metamodel(["C"]).fit(np.array([[3.0], [3.5]]), parts)
    assert model.predict(np.array([[3.2]])) == pytest.approx(parts[:1], abs=0.5)
    assert model.rules(["a", "b"]) == "Always: about 60 % a, 40 % b (2 specimens)"


def test_the_default_beats_extra_trees_on_melts_left_out(untouched, planner_cli):
    line = "validate ausferrite --model default --model extra-trees --folds 3 --format csv"
    rows = planner_cli(f"-C {untouched.folder} {line}").rows
    errors = {row["model"]: float(row["MAE"]) for row in reversed(rows)}
    assert errors["default"] < errors["extra-trees"]


def test_the_reference_sheet_is_the_published_table(shared_data):
    published = pd.read_csv(shared_data / "measured" / "cgi_matrix.csv")
    assert np.array_equal(published.iloc[:, 1:], MELTS.iloc[:, 1:])
