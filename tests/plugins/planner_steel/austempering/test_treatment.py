"""Each specimen is judged as it is really treated. The sheets in ``treatment/`` are made up."""

from pathlib import Path

import pandas as pd
import pytest

from planner import Campaign, Refusal
from scripts.simulated_runs import Instrument, Steel, Treatment, as_dil805, simulate

CASES = Path(__file__).with_name("treatment")
A = {"C": 0.6, "Si": 1.8, "Mn": 1.5, "Cr": 1, "Al": 0, "Mo": 0.2, "V": 0, "T_iso": 320}
"""Its t90 is about 2,500 s."""
HIGH_SILICON = {"C": 0.8, "Si": 2.5, "Mn": 0.8, "Cr": 0.8, "Mo": 0.5, "V": 0.1}
SHARES = ("f_bainite", "f_martensite", "RA")


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    return Campaign.create(tmp_path_factory.mktemp("fresh"))


def searching(folder, line, **options):
    """A campaign with one more line under [process]."""
    Campaign.create(folder, **options)
    path = folder / "campaign.toml"
    path.write_text(path.read_text("utf-8").replace("[process]", f"[process]\n{line}", 1), "utf-8")
    return Campaign(folder)


def test_a_hold_of_ten_seconds_leaves_martensite(fresh):
    (row,) = fresh.predict(A | {"hold_s": 10})
    assert (row["bainite_time"], row["stable_austenite"]) == ("rejected", "rejected")
    assert row["HV"] == pytest.approx(750, abs=30)
    assert row["f_martensite"] > 85
    assert row["Ms_RA"] == pytest.approx(row["Ms"], abs=2)
    assert row["dilatation"] < 0.01
    assert (row["UTS"], row["UEL"], row["withheld"]) == (None, None, "Ys, UTS, UEL")
    assert "hold_s (10 s)" in fresh.study.statement("bainite_time", row)


def test_the_properties_follow_the_hold(fresh):
    rows = pd.DataFrame(list(fresh.sweep(A, "hold_s", (10, 10_000), 12)))
    for name in ("f_bainite", "dilatation"):
        assert rows[name].is_monotonic_increasing
    for name in ("f_martensite", "Ms_RA", "HV"):
        assert rows[name].diff().max() < 1  # A long hold loses a trace of carbon to carbides.
    assert rows["HV"].iloc[-1] == pytest.approx(460, abs=20)
    assert list(rows[list(SHARES)].sum(axis=1)) == pytest.approx([100] * 12, abs=0.01)


def test_with_no_hold_or_soak_the_prediction_is_that_of_the_plan(fresh):
    (planned,) = fresh.predict(A | {"Mn": 0.8})
    assert 2.5 * planned["t90"] < planned["hold_s"] < 10_800
    assert planned["T_soak"] > planned["T_austenite_high"]
    stated = {name: planned[name] for name in ("hold_s", "T_soak")}
    assert fresh.predict(A | {"Mn": 0.8} | stated)[0] == pytest.approx(planned)


def test_the_shortest_safe_hold_is_where_the_verdict_turns(fresh):
    alloy = A | {"Mn": 1.0}
    (shortest,) = {row["shortest_hold_s"] for row in fresh.sweep(alloy, "hold_s", points=3)}
    early, safe = fresh.predict([alloy | {"hold_s": share * shortest} for share in (0.8, 1)])
    assert (early["bainite_time"], safe["bainite_time"]) == ("likely", "accepted")


def test_a_specification_has_only_holds_that_finish(tmp_path):
    campaign = searching(tmp_path, "hold_s = { low = 60, high = 600, step = 10 }")
    found = campaign.specify(maximize=["Ys"])
    (row,) = campaign.predict(found.aim)
    assert row["t90"] < found.aim["hold_s"]
    if found.ranges:
        assert row["t90_high"] < found.ranges["hold_s"][0]


def test_bath_time_can_be_minimized(fresh):
    rows = fresh.propose(melts=1, specimens=2, minimize=["hold_s"], dry_run=True).rows
    assert min(row["hold_s"] for row in rows) <= 600
    assert all(row["hold_s"] > row["predicted_t90"] for row in rows)


def test_interrupted_holds_teach(campaign):
    campaign.ingest(CASES / "hold_series.csv")
    short, finished = campaign.predict([A | {"melt": "S2", "hold_s": s} for s in (60, 10_800)])
    assert short["HV"] == pytest.approx(780, abs=25)
    assert short["RA"] == pytest.approx(12, abs=3)
    assert finished["HV"] == pytest.approx(465, abs=15)


def test_metallography_teaches_the_shares_and_the_hardness(campaign, fresh):
    hold = A | {"hold_s": 1500}
    campaign.ingest(pd.DataFrame([hold | {"melt": f"M{n}", "f_bainite": 15} for n in range(3)]))
    (before,), (after,) = fresh.predict(hold), campaign.predict(hold)
    assert before["f_bainite"] > 35
    assert after["f_bainite"] == pytest.approx(15, abs=5)
    assert after["HV"] > before["HV"] + 60
    assert sum(after[name] for name in SHARES) == pytest.approx(100, abs=0.01)


def test_a_result_that_states_no_hold_is_of_a_finished_one(campaign):
    slow = A | {"Mn": 2, "melt": "M1"}
    campaign.ingest(pd.DataFrame([slow | {"T_iso": t, "t90": 6000, "HV": 500} for t in (310, 320)]))
    assert campaign.predict(slow | {"hold_s": 30_000})[0]["HV"] == pytest.approx(500, abs=20)


@pytest.mark.parametrize(
    ("template", "process"),
    [("austempering", {"T_iso": 340}), ("continuous-cooling", {"cooling_rate": 5})],
)
def test_a_soak_outside_the_austenite_window_is_rejected(tmp_path, template, process):
    campaign = searching(tmp_path, "T_soak = { low = 700, high = 1250 }", template=template)
    soaks = [HIGH_SILICON | process | {"T_soak": soak} for soak in (700, 1000, 1400)]
    cold, good, melting = campaign.predict(soaks)
    verdicts = [row["austenitization"] for row in (cold, good, melting)]
    assert verdicts == ["rejected", "accepted", "rejected"]
    assert cold["HV"] is None
    assert "T_soak (700 °C)" in campaign.study.statement("austenitization", cold)


def test_a_soak_must_be_long_enough_and_within_the_furnace_limit(fresh):
    soaks = [(830, 900), (830, 0), (1200, 900), (1205, 900)]
    rows = fresh.predict([A | {"T_soak": hot, "soak_s": long} for hot, long in soaks])
    assert [row["austenitization"] for row in rows] == ["accepted", "rejected"] * 2
    usual, flash = fresh.predict([A, A | {"soak_s": 1}])
    assert flash["T_soak"] > usual["T_soak"] + 50


def test_a_campaign_without_the_soaks_constraint_still_plans_a_soak(tmp_path):
    campaign = Campaign.create(tmp_path, without=["austenitization"])
    assert campaign.predict(A | {"Si": 3.5, "Al": 2})[0]["HV"]


def test_the_effect_of_the_soak_is_learned(tmp_path):
    campaign = searching(tmp_path, "T_soak = { low = 700, high = 1250 }")
    campaign.ingest(pd.read_csv(CASES / "soak_series.csv").drop(columns="KV"))
    steel = {"C": 0.58, "Si": 1.95, "Mn": 1.2, "Cr": 0.55, "Mo": 0.3, "T_iso": 320}
    cool, hot = campaign.predict([steel | {"T_soak": soak} for soak in (880, 1100)])
    assert hot["t90"] / cool["t90"] == pytest.approx(3, rel=0.15)
    assert cool["Ys"] - hot["Ys"] == pytest.approx(200, abs=35)


def test_a_soak_that_the_lab_overwrites_is_stored_and_judged(campaign):
    sheet = pd.DataFrame(campaign.propose(melts=1, specimens=1).rows)
    assert sheet["T_soak"][0] >= 850
    campaign.ingest(sheet.drop(columns="T_soak").assign(T_austenitize=700, HV=250))
    (tested,) = campaign.tested()
    assert tested["T_soak"] == 700
    assert tested["supposed"]["austenitization"] == "rejected"


def test_a_run_soaked_cooler_than_planned_is_stored_and_judged(campaign, tmp_path):
    rich = {"C": 0.6, "Si": 2, "Mn": 0.6, "Cr": 0.5, "Al": 0, "Mo": 2, "V": 0}
    (plan,) = campaign.propose(candidates=pd.DataFrame([rich]), melts=1, specimens=1).rows
    assert plan["T_soak"] > 1050
    treatment = Treatment(holds=((plan["T_iso"], 1500),), soak=(880, 600))
    (tmp_path / "run.asc").write_bytes(as_dil805(simulate(Steel(Ms=230), treatment, Instrument())))
    campaign.ingest(pd.DataFrame([rich | {"melt": plan["melt"]}]))
    campaign.ingest(tmp_path / "run.asc", melt=plan["melt"])
    (tested,) = campaign.tested()
    assert tested["T_soak"] == pytest.approx(880, abs=2)
    assert tested["supposed"]["austenitization"] == "rejected"


def test_a_hold_far_below_ms_forms_little_bainite(tmp_path):
    campaign = Campaign.create(tmp_path, without=["martensite_start"])
    (row,) = campaign.predict({"C": 0.3, "Si": 2, "Mn": 1.5, "Cr": 0.8, "Mo": 0.3, "T_iso": 160})
    assert row["f_martensite"] == pytest.approx(85, abs=5)
    assert row["dilatation"] < 0.1


def test_a_hold_above_bs_has_the_strength_of_martensite(fresh):
    (row,) = fresh.predict({"C": 0.4, "Si": 2, "Mn": 1.5, "Cr": 0.8, "Mo": 0.3, "T_iso": 525})
    assert row["HV"] == pytest.approx(600, abs=30)
    assert row["UTS"] == pytest.approx(2100, rel=0.08)
    assert row["UEL"] is None


def test_a_steel_that_stays_austenite_does_not_get_the_elongation_of_bainite(fresh):
    (hadfield,) = fresh.predict({"C": 1.2, "Si": 0.4, "Mn": 13, "T_iso": 300})
    assert hadfield["RA"] > 95
    assert (hadfield["UEL"], hadfield["withheld"]) == (None, "UEL")


def test_a_stainless_steel_has_no_bainite_start_below_freezing(fresh):
    (row,) = fresh.predict({"C": 0.05, "Si": 0.5, "Mn": 1.5, "Cr": 18, "Ni": 9, "T_iso": 300})
    assert 0 <= row["Bs"] < 100
    assert row["bainite_start"] != "accepted"


@pytest.mark.parametrize(
    ("grade", "practice"),
    [({"C": 0.6, "Si": 0.25, "Mn": 0.88, "Cr": 0.8}, 15), ({"C": 0.6, "Si": 1.8, "Mn": 0.8}, 8)],
)
def test_the_largest_section_is_near_that_of_practice(fresh, grade, practice):
    advice = fresh.specify(grade | {"T_iso": 315}).treatment
    assert practice / 2 < advice["largest_section_mm"] < 1.5 * practice
    assert advice["largest_section_mm_low"] < practice < advice["largest_section_mm_high"]


def test_a_nanobainite_takes_days_at_200_degrees(fresh):
    steel = {"C": 0.79, "Si": 1.56, "Mn": 1.98, "Cr": 1.01, "Mo": 0.24, "Co": 1.51, "Al": 1.01}
    cold, warm = fresh.predict([steel | {"T_iso": hold} for hold in (200, 300)])
    assert cold["t90"] > 86_400
    assert 6 < cold["t90"] / warm["t90"] < 15


@pytest.mark.parametrize("template", ["austempering", "continuous-cooling", "hot-strength"])
def test_a_cast_iron_is_refused_as_no_steel(tmp_path, template):
    with pytest.raises(Refusal, match="--template cgi"):
        Campaign.create(tmp_path, template=template).predict({"C": 3.6, "Si": 2.5, "Mn": 0.3})


def test_the_words_of_a_verdict_name_the_stated_quench(fresh):
    (row,) = fresh.predict(A | {"quench_rate": 0.5})
    assert "quench_rate (0.5 K/s)" in fresh.study.statement("quenchable", row)
    assert "50 K/s" not in fresh.study.statement("quenchable", row)


def test_a_limit_on_a_withheld_property_never_passes(tmp_path):
    Campaign.create(tmp_path)
    path = tmp_path / "campaign.toml"
    text = path.read_text("utf-8").replace("[limits]", "[limits]\nHV = { min = 200 }", 1)
    path.write_text(text, "utf-8")
    good, unsoaked = Campaign(tmp_path).predict([A, A | {"T_soak": 700}])
    assert (good["HV_limit"], unsoaked["HV_limit"]) == ("accepted", "possible")
