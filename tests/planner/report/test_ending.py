"""A campaign's best specimen, its windows, and its write-up, each against the measurements."""

import base64
import csv
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from planner import Campaign
from planner.region.pareto import unbeaten
from planner.report import conclusions, plots, specification, standings
from planner.report.document import compose, write_up
from planner.report.views import Views
from planner.workflow.inputs import weekly_sheets
from tests.planner.report.campaigns import ENDING, ageing_campaign, wear_campaign


@pytest.fixture(scope="module", autouse=True)
def coarse():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("planner.workflow.workspace.SHARE_POINTS", 4096)
        patch.setattr("planner.analysis.slices.POINTS", 16)
        yield


@pytest.fixture(scope="module")
def wear(tmp_path_factory, coarse):
    return wear_campaign(tmp_path_factory.mktemp("wear"))


@pytest.fixture(scope="module")
def views(wear):
    return Views(wear)


@pytest.fixture(scope="module")
def sheet_rows():
    weeks = sorted(ENDING.glob("week_*.csv"))
    return [row for week in weeks for row in csv.DictReader(week.read_text().splitlines())]


def text_of(html):
    """The words of a document and of its plots."""
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', html)
    plots = (" ".join(ElementTree.fromstring(base64.b64decode(i)).itertext()) for i in images)
    body = re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", " ", html.replace("<wbr>", ""))
    return " ".join(" ".join([body, *plots]).split())


def meets_the_brief(row):
    is_sound = row["Ms_RA"] == "<50" and row["carbides_seen"] == "no"
    return is_sound and float(row["KV"]) >= 15 and float(row["HV"]) >= 480


def test_status_leads_with_the_best_specimen_that_met_the_brief(wear, sheet_rows, planner_cli):
    best = min(filter(meets_the_brief, sheet_rows), key=lambda row: float(row["wear"]))
    state = json.loads(planner_cli(f"-C {wear.folder} status --format json").stdout)
    assert (state["best"]["specimen"], state["best"]["wear"]) == (best["specimen"], 88.9)
    assert [row["wear"] for row in state["best_so_far"]] == [93.2, 91.5, 88.9]
    assert 0 <= state["expected_gain"]["wear"] < 10
    printed = " ".join(planner_cli(f"-C {wear.folder} status").stdout.split())
    assert printed.startswith("The campaign seeks the lowest wear. The best specimen that worked")
    assert "One more week" in printed and not re.search(r"\b(low|mid|high)\b", printed)


def test_other_objectives_rank_by_the_results_too(wear, sheet_rows):
    worked = list(filter(meets_the_brief, sheet_rows))
    nearest = min(worked, key=lambda row: abs(float(row["Ys"]) - 1250))
    assert wear.ranking(match={"Ys": 1250}).improvements[-1]["specimen"] == nearest["specimen"]
    assert wear.ranking(minimize="hold_s").improvements[-1]["hold_s"] == 17100
    unbeaten_rows = {
        row["specimen"]
        for row in worked
        if not any(
            float(other["wear"]) < float(row["wear"]) and float(other["KV"]) >= float(row["KV"])
            for other in worked
        )
    }
    front = wear.ranking(minimize="wear", maximize="KV").pareto
    assert {row["specimen"] for row in front} == unbeaten_rows


@given(arrays(float, st.tuples(st.integers(0, 12), st.integers(1, 3)), elements=st.integers(0, 3)))
def test_the_front_beats_all_else_and_nothing_beats_it(scores):
    front = scores[unbeaten(scores)]
    assert all((front >= row).all(axis=1).any() for row in scores)
    assert all((front >= row).all(axis=1).sum() == 1 for row in front)


def test_no_proposal_beats_the_pareto_set_beside_it(campaign):
    batch = campaign.propose(3, 1, maximize="Ys", minimize="cost", seed=3, dry_run=True)
    assert batch.pareto
    for row in batch.pareto:
        assert not any(
            new["predicted_Ys"] > 1.005 * row["predicted_Ys"]
            and new["predicted_cost"] < 0.995 * row["predicted_cost"]
            and new["p_accept"] >= row["p_accept"]
            for new in batch.rows
        )


def test_every_window_holds_what_worked_and_nothing_that_missed(views, sheet_rows):
    # Each of these has a specimen within a hair of a limit, where the models may err either way.
    for row in (row for row in sheet_rows if row["melt"] in ("M09", "M11", "M12", "M13", "M14")):
        stretches = views.window_of(row["melt"]).stretches
        is_inside = any(low <= float(row["T_iso"]) <= high for low, high in stretches)
        assert is_inside == meets_the_brief(row), row["specimen"]


def test_the_write_up_has_every_result_and_agrees_with_them(views, sheet_rows):
    text = text_of(write_up(views).html)
    assert "The best specimen that worked is M11-1, with wear 88.9 mm3" in text
    assert "M03-1 reached wear 83.9 mm3, but missed KV_limit (KV at least 15 J)" in text
    assert "10 of 15 tested melts" in text and "wear falls by" in text
    for row in sheet_rows:
        line = re.search(rf"{row['specimen']} {row['T_iso'][:3]} (.*?) (worked|missed)", text)
        assert {f"{float(row[n]):g}" for n in ("t90", "Ys", "KV", "wear")} <= {*line[1].split()}
        assert (line[2] == "worked") == meets_the_brief(row)
    assert all(word in text for word in ("Method", "Schuscha", "Licence", "around M11-1"))


def test_the_report_finds_the_small_region_and_its_slices_show_it(wear, views):
    assert "No new alloy is accepted" not in next(conclusions.ruled_out(views))
    best = views.standings["best"]
    planes = wear.slices({name: best[name] for name in wear.study.space.ranges}, "wear")
    assert {"C", "T_iso"} <= {name for plane in planes for name in plane.axes}
    assert max((plane.grade >= 2).mean() for plane in planes) > 0.03


def test_properties_are_printed_for_the_test_temperature_that_is_named(tmp_path):
    campaign = Campaign.create(tmp_path, "hot-strength")
    alloy = {"C": 0.18, "Si": 0.3, "Mn": 0.8, "Cr": 2, "Mo": 1, "V": 0.2, "Ni": 0.2, "Cu": 0.1}
    hot, judged = campaign.predict([alloy | {"T_test": 700}, alloy | {"T_test": 550}])
    text = text_of(specification.page(campaign.specify(alloy | {"T_test": 700}), campaign.study))
    printed = re.search(r"properties at T_test 700 °C .*? yield_strength MPa (\d+)", text)
    assert float(printed[1]) == pytest.approx(hot["yield_strength"], abs=1)
    assert hot["yield_strength"] < 0.6 * judged["yield_strength"]
    rows = campaign.sweep(alloy | {"T_test": 700}, "Mo", (0.5, 1), points=2)
    figure = plots.sweep_figure(campaign.study, rows, "Mo")
    (panel,) = (axes for axes in figure.axes if axes.get_title("left").startswith("yield"))
    assert panel.lines[0].get_ydata()[-1] == pytest.approx(hot["yield_strength"], abs=1)
    assert "at T_test 700" in figure.texts[-1].get_text()


def test_the_printed_specification_says_what_a_foundry_needs(wear):
    spec = wear.specify(tolerance=dict.fromkeys(wear.study.space.elements, 0.01))
    text = text_of(specification.page(spec, wear.study))
    for wanted in ("objective is the lowest wear", "Fe wt.% balance", "P wt.%", "S wt.%"):
        assert wanted in text
    assert "not for a furnace load" in text and "Ms_RA Martensite start" in text
    rows = {r["quantity"]: r for r in specification.tables(spec, wear.study)["Expected properties"]}
    limits = {name: (row["accept min"], row["accept max"]) for name, row in rows.items()}
    assert limits["KV"] == (15, None) and limits["t90 †"] == (None, None)
    assert limits["Ys"][0] < rows["Ys"]["aim"] and limits["wear"][1] > rows["wear"]["aim"]


def test_a_window_starts_above_the_measured_ms_and_misses_are_given_in_figures(tmp_path):
    demo = Campaign.create(tmp_path, reference=False)
    for sheet in weekly_sheets(demo.study):
        demo.ingest(sheet)
    views = Views(demo)
    window = views.window_of("S5")
    ((low, high),) = window.stretches
    assert 300 < low <= 350 and 375 <= high < 425
    holds = {row["T_iso"]: row["hold_s"] for row in window.shortest}
    assert 1100 < holds[350] < 4 * 1100
    told, *details = conclusions.predictions(views, of_all=True)
    missed = [row for row in views.results if row["outcome"] in ("outside", "far outside")]
    assert "small" not in told and len(details) == min(len(missed), 3) > 0
    assert all("against a prediction of" in detail for detail in details)


def test_a_drawn_window_agrees_with_predict(campaign):
    alloy = {"C": 0.6, "Si": 1.8, "Mn": 1.5, "Cr": 1, "Al": 0, "Mo": 0.2, "V": 0}
    window = campaign.window(alloy)
    shortest = min(window.shortest, key=lambda row: row["hold_s"])
    safe, brief = campaign.predict([alloy | shortest, alloy | shortest | {"hold_s": 60}])
    assert (safe["bainite_time"], brief["verdict"]) == ("accepted", "rejected")
    column = window.plane.grade[np.searchsorted(window.plane.axes["T_iso"], shortest["T_iso"])]
    assert column[0] == 0 and column[-1] >= 2


@pytest.mark.parametrize("fixed", [False, True])
def test_another_metal_is_reported_in_its_own_words(tmp_path, fixed):
    rest = '[objective]\nmaximize = ["HB", "A"]\n' + "[limits]\nA = { min = 6 }" * (not fixed)
    campaign = ageing_campaign(tmp_path, rest, fixed)
    campaign.propose(melts=1, specimens=2)
    views = Views(campaign)
    text = text_of(compose(views).html) + text_of(write_up(views).html)
    assert not re.findall(r"(?i)steel|\bholds?\b|dilatom|\biron\b|\bFe\b|quench|literature", text)
    assert "medium, water to air" in text and "unbeaten" in text
    effects = {row["input"]: row for row in campaign.effects("HB")}
    truth = {"T_age": 2, "medium": -15, "age_h": 0} | ({} if fixed else {"Mg": 20})
    assert {name: row["effect"] for name, row in effects.items()} == pytest.approx(truth, abs=1.5)
    assert all(row["low"] - 0.3 <= truth[n] <= row["high"] + 0.3 for n, row in effects.items())


@pytest.mark.parametrize(("gain", "advice"), [(10.0, "Go on"), (0.5, "you can stop")])
def test_the_advice_follows_the_expected_gain(wear, gain, advice):
    state = wear.ranking().summary() | {"expected_gain": {"wear": gain}}
    sentence = standings.next_gain(state, wear.study)
    assert advice in sentence and f"{gain:g}\xa0mm3 lower" in sentence


@pytest.mark.parametrize(("undecided", "advice"), [(0.9, "Go on"), (0.3, "you can stop")])
def test_mapping_is_not_stopped_while_most_of_the_space_is_undecided(undecided, advice):
    assert advice in standings.next_shrinkage(0.001, undecided)
