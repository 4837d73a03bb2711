import math
import os
import signal
import subprocess
import sys

import pytest

from planner import Campaign, File, Refusal
from scripts.simulated_runs import Instrument, Steel, Treatment, as_dil805, simulate

RECIPE = "0.45,2.2,1.6,0.6,0.5,0.2,0"
ALLOY = dict(zip(["C", "Si", "Mn", "Cr", "Al", "Mo", "V"], RECIPE.split(","), strict=True))
WEEK = [f"A,{RECIPE},350,310,500,600,<50", f"A,{RECIPE},450,,,900,200"]


def predicted(campaign, hold=350):
    return campaign.predict(ALLOY | {"T_iso": hold})[0]


def width(row, name):
    return row[f"{name}_high"] - row[f"{name}_low"]


def test_results_move_and_narrow_the_predictions(campaign, results_sheet):
    before = predicted(campaign)
    outcome = campaign.ingest(results_sheet(*WEEK))
    after = predicted(campaign)
    assert abs(after["Bs"] - 500) < abs(before["Bs"] - 500)
    assert all(width(after, name) < width(before, name) for name in ("Ms", "Bs", "t90"))
    assert (
        outcome.after["high"] - outcome.after["low"]
        < outcome.before["high"] - outcome.before["low"]
    )
    frozen = {(row["quantity"], row["T_iso"]): row["predicted"] for row in outcome.results}
    assert frozen["Ms", None] == pytest.approx(before["Ms"], abs=0.1)
    assert frozen["t90", 350] == pytest.approx(before["t90"], rel=1e-3)


def test_a_result_that_its_model_cannot_use_is_named(campaign, results_sheet):
    notes = campaign.ingest(results_sheet(*WEEK, f"A,{RECIPE},200,,,5000,")).notes
    (note,) = (note for note in notes if "left out of a model" in note)
    assert note.endswith(": A#3 t90.")


def test_a_result_that_only_teaches_another_quantity_is_not_called_unused(campaign, results_sheet):
    header = "melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,pearlite_seen"
    notes = " ".join(campaign.ingest(results_sheet(f"A,{RECIPE},375,no", header=header)).notes)
    assert "bound critical_rate" in notes and "left out" not in notes


@pytest.mark.usefixtures("rough_shares")
def test_a_labs_own_melt_can_be_planned_again(campaign, results_sheet):
    campaign.ingest(results_sheet(f"A,{RECIPE},250,,,,", f"A,{RECIPE},375,,,,"))
    assert (campaign.status()["melts"], campaign.status()["pending"]) == (1, 2)
    rows = campaign.next("A").rows
    assert [row["specimen"] for row in rows] == ["A#1", "A#2"]
    assert min(row["T_iso"] for row in rows) > 250


def test_ingesting_again_or_as_a_dry_run_changes_nothing(campaign, results_sheet):
    assert len(campaign.ingest(results_sheet(*WEEK), dry_run=True).results) == 6
    assert campaign.status()["calibrations"] == []
    campaign.ingest(results_sheet(*WEEK))
    status = campaign.status()
    assert campaign.ingest(results_sheet(*WEEK)).after is None
    assert campaign.status() == status
    assert (status["melts"], status["measurements"]) == (1, 6)


@pytest.mark.usefixtures("rough_shares")
def test_one_bad_file_keeps_the_good_one_out(campaign, results_sheet):
    with pytest.raises(Refusal, match="neither a results sheet nor"):
        campaign.ingest(results_sheet(*WEEK), File("letter.txt", b"Dear colleague,\nno results.\n"))
    assert campaign.status()["measurements"] == 0


@pytest.mark.usefixtures("rough_shares")
def test_retracting_brings_the_earlier_predictions_back(campaign, results_sheet):
    before = predicted(campaign)
    campaign.ingest(results_sheet(*WEEK))
    assert len(campaign.retract("A", reason="mixed up").results) == 6
    assert predicted(campaign) == before
    assert {row["reason"] for row in campaign.history() if row["kind"] == "result"} == {"mixed up"}


def test_a_slip_is_pointed_out_and_can_be_corrected(campaign, results_sheet):
    before = predicted(campaign)
    outcome = campaign.ingest(results_sheet(f"A,{RECIPE},350,31,,,"))
    assert any("far outside" in note for note in outcome.notes)
    assert predicted(campaign)["Ms"] == pytest.approx(before["Ms"], abs=5)
    with pytest.raises(Refusal, match="310"):
        campaign.ingest(results_sheet(f"A,{RECIPE},350,310,,,"))
    campaign.ingest(results_sheet(f"A,{RECIPE},350,310,,,"), correct=True)
    assert width(predicted(campaign), "Ms") < width(before, "Ms")


def test_a_surprise_that_widens_the_space_is_said(campaign, results_sheet):
    lines = [f"B{n},0.5,2,{1 + n / 2},1,0,0.5,0,400,,{600 - 20 * n},{60 + n},<50" for n in range(4)]
    assert any("widened" in note for note in campaign.ingest(results_sheet(*lines)).notes)


@pytest.mark.usefixtures("rough_shares")
def test_a_hold_below_ms_teaches_nothing_of_t90(campaign, results_sheet):
    campaign.ingest(results_sheet(f"A,{RECIPE},260,310,500,,"))
    before = predicted(campaign)
    outcome = campaign.ingest(results_sheet(f"A,{RECIPE},260,310,500,15,"))
    assert predicted(campaign)["t90"] == pytest.approx(before["t90"], rel=1e-3)
    assert outcome.results[0]["outcome"] is None


@pytest.mark.usefixtures("rough_shares")
def test_published_melts_that_the_lab_ingests_count_once(campaign, tmp_path):
    without = Campaign.create(tmp_path / "without", reference=False)
    for each in (campaign, without):
        each.ingest(each.study.template.reference)
    assert predicted(campaign)["t90"] == pytest.approx(predicted(without)["t90"], rel=1e-3)


@pytest.mark.usefixtures("rough_shares")
def test_a_run_fills_its_pending_specimen(campaign):
    row = campaign.propose(1, 2, "find").rows[1]
    steel = Steel(Ms=row["T_iso"] - 60, t90=300, Ms_RA=120)
    curve = as_dil805(simulate(steel, Treatment(holds=((row["T_iso"], 1500),)), Instrument()))
    outcome = campaign.ingest(File("run.asc", curve), melt=row["melt"])
    found = {result["quantity"]: result for result in outcome.results}
    assert found["t90"]["specimen"] == row["specimen"]
    assert found["t90"]["measured"] == pytest.approx(300, rel=0.1)
    assert campaign.status()["pending"] == 1
    assert campaign.ingest(File("renamed.asc", curve), melt=row["melt"]).results == []


@pytest.mark.usefixtures("rough_shares")
def test_an_export_rebuilds_the_same_campaign(campaign, results_sheet, tmp_path):
    campaign.ingest(results_sheet(*WEEK))
    campaign.export(tmp_path / "export")
    rebuilt = Campaign.restore(tmp_path / "export", tmp_path / "rebuilt")
    assert predicted(rebuilt) == predicted(campaign)
    assert rebuilt.status() == campaign.status()


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([f"A{n},{RECIPE},{350 + 5 * n},,,>10800,<50" for n in range(12)], id="bounds"),
        pytest.param([f"A{n},{RECIPE},350,310,500,600,<50" for n in range(40)], id="identical"),
        pytest.param(
            [
                f"A{n},{RECIPE},350,{200 + n % 2 * 140},500,{['30', '>10800'][n % 2]},"
                for n in range(8)
            ],
            id="contradictory",
        ),
        pytest.param(["A,1.9,0.1,9,12,0,6,2,350,60,380,>10800,"], id="outside the space"),
        pytest.param([f"A,{RECIPE},,310,,,"], id="no specimen"),
    ],
)
@pytest.mark.usefixtures("rough_shares")
def test_awkward_results_bring_no_nan_and_no_false_certainty(campaign, results_sheet, lines):
    campaign.ingest(results_sheet(*lines))
    row = predicted(campaign)
    for name in ("Ms", "Bs", "t90", "Ms_RA"):
        assert all(math.isfinite(row[name + end]) for end in ("", "_low", "_high"))
    assert width(row, "Ms") > 8
    assert row["t90_high"] > 1.15 * row["t90_low"]
    assert all(0 <= row["p_accept"] <= 1 for row in campaign.propose(1, 2).rows)


@pytest.mark.usefixtures("rough_shares")
def test_contradictory_replicates_give_an_interval_that_holds_both(campaign, results_sheet):
    campaign.ingest(results_sheet(*(f"A{n},{RECIPE},350,{250 + n % 2 * 90},,," for n in range(8))))
    row = predicted(campaign)
    assert row["Ms_low"] <= 255 and row["Ms_high"] >= 335


@pytest.mark.usefixtures("rough_shares")
def test_a_quantity_without_a_prior_is_unbounded_until_nine_alloys(campaign, results_sheet):
    settings = campaign.folder / "campaign.toml"
    own = '[properties]\nKV = { unit = "J", per = "specimen" }\n'
    text = settings.read_text("utf-8")
    settings.write_text(text.replace("[properties]\n", own), "utf-8")

    def ingest(melts):
        lines = [f"H{n},{0.2 + n / 15:.2f},2,1,1,0,0,0,350,{400 + 20 * n + n % 3}" for n in melts]
        campaign.ingest(results_sheet(*lines, header="melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,KV"))
        return campaign.predict(
            ALLOY | {"Si": 2, "Mn": 1, "Cr": 1, "Al": 0, "Mo": 0, "T_iso": 350}
        )[0]

    assert predicted(campaign)["KV"] is None
    assert ingest(range(8))["KV_high"] == math.inf
    row = ingest(range(8, 12))
    assert 400 < row["KV_low"] < 476 < row["KV_high"] < 550


@pytest.mark.usefixtures("rough_shares")
def test_an_ingest_leaves_the_calibration_up_to_date(campaign, results_sheet):
    campaign.ingest(results_sheet(*WEEK))
    reopened = Campaign(campaign.folder)
    with reopened.notebook() as notebook:
        assert reopened.calibrated(notebook).reason == "ingest"


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_before_the_commit_stores_nothing(campaign, results_sheet, tmp_path):
    (tmp_path / "week.csv").write_bytes(results_sheet(*WEEK).content)
    program = f"""
import os, signal
from lab_data.notebook import Notebook
from planner import Campaign

def dying(write):
    def wrapper(*arguments):
        write(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)
    return wrapper

Notebook.add_forecasts = dying(Notebook.add_forecasts)
Notebook.add_batch = dying(Notebook.add_batch)
campaign = Campaign({str(campaign.folder)!r})
campaign.workspace.share_points = 512
import planner.workflow.proposing
if os.fork() == 0:
    campaign.ingest({str(tmp_path / "week.csv")!r})
assert os.wait()[1] == signal.SIGKILL
campaign.propose(1, 1)
"""
    empty = campaign.status()
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert campaign.status() == empty
    assert len(campaign.ingest(tmp_path / "week.csv").results) == 6


@pytest.mark.usefixtures("rough_shares")
def test_a_lab_that_reads_high_is_soon_covered_again(campaign, results_sheet):
    for week in range(3):
        alloys = [ALLOY | {"C": 0.3 + 0.05 * (3 * week + n), "T_iso": 450} for n in range(3)]
        if not week:
            offset = 1.5 * width(predicted(campaign), "Ms") / 2
        fresh = Campaign.create(campaign.folder.parent / f"fresh{week}").predict(alloys)
        lines = [
            f"W{week}{n},{row['C']},{RECIPE.partition(',')[2]},450,{row['Ms'] + offset},,,"
            for n, row in enumerate(fresh)
        ]
        campaign.ingest(results_sheet(*lines))
    (card,) = campaign.status()["scorecard"]
    assert (card["scored"], card["inside"], card["recent"]) == (9, 6, 1)


def test_alloys_far_outside_get_no_false_certainty(campaign):
    iron = dict.fromkeys(ALLOY, 0) | {"T_iso": 400}
    pure, stainless = campaign.predict([iron, iron | {"C": 0.3, "Cr": 18}])
    assert pure["T_austenite_low"] < 912 < pure["T_austenite_high"]
    assert width(stainless, "Bs") > 100 and stainless["t90_high"] > 10 * stainless["t90_low"]
