import numpy as np
import pytest

from planner import Campaign, Refusal, Rows
from planner.acquisition.objectives import Objectives
from planner.analysis.simulation.truth import Truth, map_measures

STEEL = {"C": 0.4, "Si": 1.5, "Mn": 0.9, "Cr": 1.2, "Al": 0.1, "Mo": 0.7, "V": 0.1}


class FlatLab:
    """Holds from 300 to 400 °C work, and colder ones are stronger."""

    def truth(self, rows):
        flat = {"Ms": 300, "Bs": 500, "t90": 100}
        flat |= {"quenchable": 1, "carbide_free": 1}
        return Rows.of(**flat, Ms_RA=rows["T_iso"] - 350, Ys=2000 - rows["T_iso"])


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    return Truth(Campaign.create(tmp_path_factory.mktemp("campaign")).study, FlatLab())


def test_the_lab_decides_what_it_measures_and_the_prior_the_rest(truth):
    assert truth.good(Rows.of(**STEEL, T_iso=[290, 350, 410])).tolist() == [False, True, False]
    never_austenite = STEEL | {"C": 0.2, "Si": 4, "Al": 4}
    assert not truth.good(Rows.of(**never_austenite, T_iso=350)).any()


def test_a_lab_may_state_a_constraint_by_its_name(truth):
    class Stating(FlatLab):
        def truth(self, rows):
            return super().truth(rows) | {"bainite_time": rows["T_iso"] < rows["longest_hold"] / 30}

    rows = Rows.of(**STEEL, T_iso=[350, 370])
    assert Truth(truth.study, Stating()).good(rows).tolist() == [True, False]


def test_a_quantity_that_nobody_knows_is_refused(campaign):
    settings = campaign.folder / "campaign.toml"
    settings.write_text(settings.read_text("utf-8") + '\n[properties.wear]\nunit = "mg"\n', "utf-8")
    with pytest.raises(Refusal, match="does not know wear"):
        Truth(campaign.study, FlatLab()).of("wear", Rows.of(**STEEL, T_iso=350))


@pytest.mark.parametrize(("sign", "best"), [(1, 1680), (-1, 1620)])
def test_only_good_specimens_count(truth, sign, best):
    specimens = Rows.of(**(STEEL | {"C": [0.8, 0.4, 0.4, 0.6]}), T_iso=[250, 320, 380, 450])
    assert truth.measures(specimens, Objectives({"Ys": sign}, {})) == {
        "good_share": 0.5,
        "distinct_alloys": 1,
        "best_Ys": best,
    }


def test_without_a_good_specimen_there_is_no_best(truth):
    measures = truth.measures(Rows.of(**STEEL, T_iso=550), Objectives({"Ys": 1}, {}))
    assert measures["good_share"] == measures["distinct_alloys"] == 0
    assert np.isnan(measures["best_Ys"])


def test_alloys_differ_by_shares_of_each_range(truth):
    def count(**changes):
        specimens = Rows.of(**(STEEL | changes), T_iso=350)
        return truth.measures(specimens, Objectives({}, {}))["distinct_alloys"]

    assert count(C=[0.4, 0.61]) == 2
    assert count(Mn=[0.4, 0.61]) == 1
    assert count(Mn=[0, 0.6, 1.2, 1.8, 2.4]) == 3


def test_map_measures_of_known_intervals():
    x = np.arange(100)
    measures = map_measures((x >= 10) & (x < 50), np.sum([x < 5, x < 30, x < 40], axis=0))
    assert measures == pytest.approx({"map_error": 0.6, "undecided": 0.35, "true_kept": 0.75})
