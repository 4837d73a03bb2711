import numpy as np
import pandas as pd
import pytest

from planner import Campaign, Refusal, Rows
from planner_steel.cooling import diagrams
from planner_steel.cooling.diagrams import Alloy
from planner_steel.cooling.shares import SHARES

AISI_4140 = {"C": 0.4, "Si": 0.25, "Mn": 0.7, "Cr": 1.0, "Mo": 0.18}
EUTECTOID = {"C": 0.79, "Si": 0.25, "Mn": 0.76}
SUPERBAINITE = {"C": 0.79, "Si": 1.59, "Mn": 1.94, "Cr": 1.33, "Mo": 0.3, "V": 0.11}


def centres(models, rows, *names):
    predictions = models.at(rows)
    return np.array([predictions.interval(name).centre for name in names])


def test_the_shares_add_up_whatever_was_counted(taught, austenitized):
    models = taught(
        {"cooling_rate": 1, "f_bainite": 20},
        {"cooling_rate": 0.1, "f_ferrite": 5, "f_pearlite": 5, "f_martensite": 60},
        {"cooling_rate": 10, "RA": 15},
    )
    assert centres(models, austenitized, *SHARES).sum(axis=0) == pytest.approx(100)


@pytest.mark.parametrize(
    "counted",
    [
        {"f_bainite": 25},
        {"f_martensite": 65},
        {"f_ferrite": 0, "f_pearlite": 0, "f_bainite": 25, "f_martensite": 68, "RA": 7},
    ],
)
def test_counted_shares_move_the_others_and_the_hardness(taught, untaught, steel, counted):
    models = taught(*({"specimen": name, "cooling_rate": 0.7, **counted} for name in "abc"))
    rows = Rows.of(**steel, cooling_rate=0.7, melt=models.melt_numbers["M1"])
    names = ("f_bainite", "f_martensite", "HV")
    before, after = (centres(each, rows, *names)[:, 0] for each in (untaught, models))
    assert before[0] > 50
    assert after[:2] == pytest.approx([25, 66], abs=10)
    assert after[2] > before[2] + 30


def test_less_martensite_than_predicted_raises_the_likeliest_phase(taught, untaught, steel):
    models = taught({"cooling_rate": 8, "f_martensite": 40})
    rows = Rows.of(**steel, cooling_rate=8, melt=models.melt_numbers["M1"])
    names = ("f_martensite", "f_bainite", "f_pearlite")
    before, after = (centres(each, rows, *names)[:, 0] for each in (untaught, models))
    assert before[0] > 70
    assert after == pytest.approx([40, 50, 0], abs=15)


def test_silicon_keeps_austenite_in_the_bainite(untaught, steel):
    rows = Rows.of(**steel | {"Si": [0.2, 1.5], "Mo": 0.7}, cooling_rate=0.3)
    plain, carbide_free = centres(untaught, rows, "RA")[0]
    assert plain < 4 and 8 < carbide_free < 20


def test_a_plain_steels_slow_cooling_is_surely_ferrite_and_pearlite(untaught):
    predictions = untaught.at(Rows.of(C=0.45, Si=0.25, Mn=0.7, cooling_rate=0.1))
    pearlite = predictions.interval("f_pearlite")
    assert 35 < pearlite.low < pearlite.centre < pearlite.high < 90
    assert predictions.interval("f_martensite").high < 2


@pytest.mark.parametrize(
    ("alloy", "strengths"),
    [({"C": 0.2, "Mn": 0.85}, (483, 359)), (AISI_4140 | {"Mn": 0.88}, (1020, 655))],
)
def test_normalized_bars_have_their_handbook_strength(untaught, alloy, strengths):
    found = centres(untaught, Rows.of(**alloy | {"Si": 0.25}, cooling_rate=0.9), "UTS", "Ys")
    assert found[:, 0] == pytest.approx(strengths, rel=0.15)


def test_brittle_martensite_has_no_strength(untaught):
    found = centres(untaught, Rows.of(**EUTECTOID, cooling_rate=3000), "HV", "UTS", "Ys")
    assert found[0] > 750 and np.isnan(found[1:]).all()


def test_a_cold_soak_is_rejected_predicts_nothing_and_teaches_nothing(fresh, taught, steel):
    cold = {"cooling_rate": 20, "T_soak": 700}
    (row,) = fresh.predict(steel | cold)
    assert row["austenitization"] == "rejected" and {"HV", "f_bainite"} < {
        *row["withheld"].split(", ")
    }
    models = taught(cold | {"HV": 200, "f_ferrite": 60})
    for name in ("HV", "ferrite_extent", "no_ferrite_rate"):
        assert not len(models[name].observations.values)
    with pytest.raises(Refusal, match="700 °C does not turn this alloy into austenite"):
        diagrams.cct(fresh, Alloy(steel, {"T_soak": 700}), [1])
    with pytest.raises(Refusal, match="No soak is predicted"):
        diagrams.cct(fresh, Alloy(steel | {"Si": 4, "Al": 4}, {}), [1])


def test_a_cast_iron_is_refused(fresh, steel):
    with pytest.raises(Refusal, match="cast iron"):
        fresh.predict(steel | {"C": 3.6, "cooling_rate": 1})


@pytest.mark.parametrize("alloy", [AISI_4140, EUTECTOID, SUPERBAINITE])
def test_a_ttt_agrees_with_itself_and_with_t90(fresh, alloy):
    diagram = diagrams.ttt(fresh, Alloy(alloy, {}), 10)
    bainitic = [row for row in diagram.table if row["bainite_start"] and row["bainite_finish"]]
    holds = [row["T_iso"] for row in bainitic]
    t90 = fresh.intervals(Rows.of(**alloy, T_iso=holds), "t90")["t90"].centre
    assert [row["bainite_finish"] for row in bainitic] == pytest.approx(t90, rel=0.01)
    assert max(holds) < diagram.properties["Bs"]
    assert all(row["bainite_start"] < row["bainite_finish"] / 3 for row in bainitic)
    assert all(row["bainite_finish"] <= (row["pearlite_finish"] or np.inf) for row in bainitic)
    assert all(row["pearlite_start"] for row in diagram.table if row["pearlite_finish"])
    assert not any(row["ferrite_start"] for row in diagram.table if row["T_iso"] < 500)
    # The atlases' lines of pearlite end between 450 and 500 °C.
    assert not any(row["pearlite_start"] for row in diagram.table if row["T_iso"] < 450)


@pytest.mark.parametrize("alloy", [{"C": 0.45, "Si": 0.25, "Mn": 0.7}, EUTECTOID])
def test_a_plain_steels_ttt_is_one_c_curve(fresh, alloy):
    table = [row for row in diagrams.ttt(fresh, Alloy(alloy, {}), 5).table if row["T_iso"] < 660]
    names = ("ferrite_start", "pearlite_start", "bainite_start")
    start = np.log10([min(row[name] or np.inf for name in names) for row in table])
    for line in (start, np.log10([row["finish"] for row in table])):
        assert np.abs(np.diff(line)).max() < 0.25
        assert 500 < table[line.argmin()]["T_iso"] < 640


def test_a_eutectoid_steels_t90_is_that_of_the_british_atlas(fresh):
    en_42 = Rows.of(C=0.75, Si=0.33, Mn=0.7, Cr=0.17, Ni=0.2, T_iso=[460, 350, 250])
    ratios = fresh.intervals(en_42, "t90")["t90"].centre / [55, 300, 3000]
    assert np.abs(np.log10(ratios)).max() < np.log10(1.8)


def test_a_melts_ttt_has_all_that_the_melt_has_shown(tmp_path, fresh, steel, store):
    campaign, melt = Campaign.create(tmp_path, "continuous-cooling"), steel | {"melt": "M1"}
    store(campaign, [melt | {"Ms": 300, "cooling_rate": 1, "f_ferrite": 0, "f_bainite": 0}])
    (row,) = campaign.predict(melt | {"cooling_rate": 1})
    taught, unknown = (diagrams.ttt(c, Alloy(steel, {}, "M1"), 10) for c in (campaign, fresh))
    assert taught.properties["Ms"] == pytest.approx(row["Ms"], abs=0.1)
    noses = [min(r["bainite_start"] or np.inf for r in each.table) for each in (taught, unknown)]
    assert noses[0] > 3 * noses[1]


def test_shares_that_add_up_to_far_over_100_are_refused(fresh, steel):
    counted = {"melt": "M1", "cooling_rate": 1, "f_bainite": 80, "f_martensite": 60}
    with pytest.raises(Refusal, match="add up to 140"):
        fresh.ingest(pd.DataFrame([steel | counted]), dry_run=True)


def test_a_silicon_steels_ttt_has_one_ferrite_line_and_a_bainite_nose(fresh):
    table = diagrams.ttt(fresh, Alloy({"C": 0.4, "Si": 1.9, "Mn": 0.58, "Cr": 1.34}, {}), 5).table
    assert {*np.diff([row["T_iso"] for row in table if row["ferrite_start"]])} == {-5}
    starts = [row["bainite_start"] for row in table if row["bainite_start"]]
    assert starts[0] > 2 * min(starts) < starts[-1]


@pytest.mark.parametrize(
    ("alloy", "seconds"),
    [
        ({"C": 0.38, "Mn": 0.64, "Cr": 0.99, "Mo": 0.16, "Ni": 0.08, "Cu": 0.17}, 200),
        ({"C": 0.41, "Mn": 0.67, "Cr": 1.01, "Mo": 0.23, "Ni": 0.2}, 320),
    ],
)
def test_4140s_pearlite_finishes_as_in_the_german_and_british_atlases(fresh, alloy, seconds):
    table = diagrams.ttt(fresh, Alloy(alloy | {"Si": 0.23}, {}), 10).table
    nose = min(row["pearlite_finish"] or np.inf for row in table)
    assert seconds / 1.7 < nose < 1.7 * seconds
