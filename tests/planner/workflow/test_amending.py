"""Runs that come twice, results that are changed, and what the scorecard makes of them."""

import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from lab_data.sheets import read_sheet
from lab_data.store import view
from lab_data.tables import read_file
from planner import Campaign, File, Refusal
from planner.web.app import create_app

pytestmark = pytest.mark.usefixtures("rough_shares")

RUNS = Path(__file__).with_name("runs")
CORRECTIONS = Path(__file__).parents[2] / "lab_data" / "corrections"
RECIPE = "0.45,2.2,1.6,0.6,0.5,0.2,0"
ALLOY = dict(zip(["C", "Si", "Mn", "Cr", "Al", "Mo", "V"], RECIPE.split(","), strict=True))
NAMED = "melt,specimen,C,Si,Mn,Cr,Al,Mo,V,T_iso,Ms,t90,Ms_RA"


@pytest.fixture
def cast(tmp_path, monkeypatch):
    """A campaign with the melt L7."""
    monkeypatch.setattr("planner.workflow.workspace.SHARE_POINTS", 256)
    campaign = Campaign.create(tmp_path / "campaign", reference=False)
    with campaign.workspace.notebook() as notebook:
        notebook.add(read_sheet(read_file(RUNS / "melt.csv"), campaign.study.layout))
    return campaign


def found(campaign, quantity):
    return [row for row in campaign.results() if row["quantity"] == quantity]


def test_a_run_counts_once_and_its_longest_export_is_read(cast, tmp_path):
    cast.ingest(RUNS / "L7_partial.csv")
    cast.export(tmp_path / "export")  # Signatures are not exported, as format 1 had none.
    campaign = Campaign.restore(tmp_path / "export", tmp_path / "restored")
    campaign.ingest(RUNS / "L7_good.csv")
    assert not campaign.ingest(RUNS / "L7_good_tabs.txt", RUNS / "L7_partial.csv").results
    (t90,) = found(campaign, "t90")
    assert (t90["specimen"], t90["measured"]) == ("L7#1", pytest.approx(600, rel=0.05))
    assert [run["file"] for run in campaign.runs()] == ["L7_good.csv"]
    campaign.retract("L7_partial.csv")
    assert not campaign.ingest(RUNS / "L7_good_tabs.txt", correct=True).results
    campaign.unretract("L7_good.csv")
    assert found(campaign, "t90") == [t90]


def test_a_run_is_read_again_and_its_specimen_takes_its_ms_along(cast):
    cast.ingest(RUNS / "L7_above_Bs.csv")
    (tangent,) = found(cast, "Ms")
    cast.reread("L7_above_Bs.csv", "offset")
    (offset,) = found(cast, "Ms")
    assert 0 < abs(offset["measured"] - tangent["measured"]) < 20
    assert offset["predicted"] == tangent["predicted"]
    cast.retract("L7#1")
    assert cast.results() == []


def test_one_wild_reading_of_ms_is_outvoted_and_can_be_edited(cast):
    cast.ingest(*RUNS.glob("L7_quench?.csv"), RUNS / "L7_above_Bs.csv")
    *others, last = found(cast, "Ms")
    cast.edit(last["id"], value=150)
    assert [row["measured"] for row in found(cast, "Ms")] == [*(r["measured"] for r in others), 150]
    assert cast.predict(ALLOY | {"melt": "L7", "T_iso": 400})[0]["Ms"] == pytest.approx(355, abs=12)


def test_a_campaign_with_slips_ends_as_one_without(cast, results_sheet, tmp_path):
    first = [f"L7,a,{RECIPE},350,310,600,<50", f"L7,b,{RECIPE},400,,250,"]
    second = ["L8,c,0.6,2.2,1.6,0.6,0.5,0.2,0,375,280,900,<50"]
    spoilt = f"L7,d,{RECIPE},425,330,20,"
    cast.ingest(results_sheet(first[0].replace("350", "530"), first[1], spoilt, header=NAMED))
    cast.ingest(results_sheet(second[0].replace("0.6,2.2", "0.8,2.2"), header=NAMED))
    cast.retract("d")
    cast.ingest(results_sheet(*first, spoilt, *second, header=NAMED), correct=True)
    clean = Campaign.create(tmp_path / "clean", reference=False)
    for lines in (first, second):
        clean.ingest(results_sheet(*lines, header=NAMED))

    def outcome(campaign):
        rows = campaign.results()
        return {
            (r["specimen"], r["T_iso"], r["quantity"], r["measured"]): r["predicted"] for r in rows
        }

    assert outcome(cast) == pytest.approx(outcome(clean), rel=0.002)
    ours, theirs = (each.predict(ALLOY | {"T_iso": 375})[0] for each in (cast, clean))
    for name in ("Ms", "Bs", "t90", "Ms_RA"):
        assert ours[name] == pytest.approx(theirs[name], rel=0.002)


@pytest.mark.parametrize("seed", range(3))
def test_any_history_predicts_as_the_final_truth_alone_would(seed, cast, results_sheet, tmp_path):
    chance = random.Random(seed)
    recipes = {"L7": RECIPE, "L8": "0.6,2,1.2,0.8,0.3,0.2,0"}
    holds, times = (iter(chance.sample(range(*span), 20)) for span in ((330, 450, 5), (200, 900)))
    lines, retracted = {}, set()

    def sheet(names):
        rows = (lines[name] | {"recipe": recipes[lines[name]["melt"]]} for name in names)
        text = "{melt},{name},{recipe},{hold},{Ms},{t90},<50"
        return results_sheet(*(text.format(**row) for row in rows), header=NAMED)

    def slips():
        melt, ms = chance.choice(list(recipes)), chance.randrange(270, 320)
        return {"melt": melt, "hold": next(holds), "Ms": ms, "t90": next(times)}

    lines |= {name: {"name": name} | slips() for name in "abc"}
    cast.ingest(sheet(lines))
    for action in chance.sample(["add", "retract", "melt", "hold", "Ms", "t90"], 6):
        name = chance.choice([name for name in lines if name not in retracted])
        if action == "add":
            lines["d"] = {"name": "d"} | slips()
        elif action == "retract":
            retracted.add(name)
            cast.retract(name)
        else:
            lines[name][action] = slips()[action]
        cast.ingest(latest := sheet(lines), replaces=latest.name)
    clean = Campaign.create(tmp_path / "clean", reference=False)
    clean.ingest(sheet(name for name in lines if name not in retracted))

    keys = ("melt", "specimen", "T_iso", "quantity", "measured")
    ours, theirs = (sorted(str([r[k] for k in keys]) for r in c.results()) for c in (cast, clean))
    assert ours == theirs
    ours, theirs = (each.predict(ALLOY | {"T_iso": 375})[0] for each in (cast, clean))
    for name in ("Ms", "Bs", "t90", "Ms_RA"):
        assert ours[name] == pytest.approx(theirs[name], rel=0.002)


def test_one_result_is_edited_and_its_sheet_does_not_undo_that(cast, results_sheet, planner_cli):
    sheet = results_sheet(f"L7,a,{RECIPE},530,,,300", f"L7,b,{RECIPE},400,,250,", header=NAMED)
    wrong, other = (row["id"] for row in cast.ingest(sheet).results)
    with pytest.raises(Refusal, match="t90 of L7/b is already 250"):
        cast.edit(wrong, quantity="t90", specimen="b")
    with pytest.raises(Refusal, match=r"^Ms_RA: 'hot' is not a number"):
        cast.edit(wrong, value="hot")
    planner_cli(f"-C {cast.folder} edit {wrong} quantity=t90 T_iso=350")
    planner_cli(f"-C {cast.folder} retract --result {other}")
    cast.ingest(File("again.csv", sheet.content.replace(b"530", b"350")))
    (row,) = planner_cli(f"-C {cast.folder} results --format csv").rows
    assert (row["specimen"], row["quantity"], float(row["T_iso"])) == ("a", "t90", 350)


def test_a_run_that_moves_takes_its_edited_reading_along(cast):
    cast.ingest([{"melt": "L8", **ALLOY, "C": 0.5}], RUNS / "L7_good.csv")
    cast.edit(found(cast, "t90")[0]["id"], value=650)
    cast.ingest(RUNS / "L7_good.csv", melt="L8", correct=True)
    cast.reread("L7_good.csv", "offset")
    (t90,) = found(cast, "t90")
    assert (t90["melt"], t90["measured"]) == ("L8", 650) and t90["T_iso"]


def test_a_stored_run_that_is_renamed_to_another_melt_waits_in_the_drop_folder(cast):
    cast.ingest([{"melt": "L8", **ALLOY, "C": 0.5}], RUNS / "L7_good.csv")
    settings = cast.folder / "campaign.toml"
    settings.write_text(settings.read_text("utf-8").replace("seconds = 10", "seconds = 0"), "utf-8")
    cast.drop_folder.collect()
    (cast.folder / "inbox" / "L8.csv").write_bytes((RUNS / "L7_good.csv").read_bytes())
    (file,) = cast.drop_folder.drain()
    assert (file.state, "To move it to L8" in file.notes[0]) == ("waiting", True)
    assert cast.drop_folder.retry("L8.csv", correct=True).state == "stored"
    assert {row["melt"] for row in cast.results()} == {"L8"}


def test_a_files_own_unit_counts_over_a_remembered_one(cast):
    cast.ingest(CORRECTIONS / "map_1.csv", headings={"Zeit": "t90 [min]"})
    cast.ingest(CORRECTIONS / "map_2.csv")
    assert [row["measured"] for row in found(cast, "t90")] == [600, 400]


def test_the_command_line_replaces_edits_and_undoes(cast, planner_cli):
    def run(command):
        return planner_cli(f"-C {cast.folder} {command}")

    run(f"ingest {CORRECTIONS / 'rename_1.csv'}")
    run(f"ingest {CORRECTIONS / 'rename_2_melt.csv'} --replaces rename_1.csv")
    run("edit L01 C=0.43 Ni=0.2 lab=old --reason 'second burn'")
    run("edit L01/a T_iso=355")
    run("retract b --reason cracked")
    run("retract b --undo --reason 'only scale'")
    shown = {(r["melt"], r["C"], r["Ni"], r["T_iso"], r["lab"]) for r in cast.results()}
    assert shown == {("L01", 0.43, 0.2, 355, "old"), ("L01", 0.43, 0.2, 375, "old")}
    steps = next(row["steps"] for row in cast.history() if row["reason"] == "only scale")
    assert re.search(r"retracted in change 6: cracked; .* restored in change 7: only scale", steps)
    reasons = [row["reason"] for row in run("changes L01 --format csv").rows]
    assert reasons[1:] == ["second burn", "", "cracked", "only scale"]
    for _ in range(5):
        run("undo")
    assert {(r["melt"], r["C"], r.get("lab")) for r in cast.results()} == {("L1", 0.41, None)}
    assert len(cast.results()) == 6


def test_the_api_edits_an_analysis_and_undoes_that(cast):
    with TestClient(create_app(cast), base_url="http://127.0.0.1:8000") as client:
        change = client.patch("/api/melts/L7?reason=burn", json={"C": 0.5}).json()["change"]
        assert client.get("/api/changes?melt=L7").json()[-1]["reason"] == "burn"
        assert cast.melts()[0].composition["C"] == 0.5
        client.post("/api/undo", json={"change": change}).raise_for_status()
    assert cast.melts()[0].composition["C"] == 0.45


def test_a_preview_shows_analyses_and_what_leaves_the_plan(campaign):
    row = campaign.propose(1, 2, "find").rows[0]
    text = f"melt,specimen,C,t90\n{row['melt']},{row['specimen']},{row['C'] + 0.02:.2f},300\n"
    preview = campaign.ingest(File("week.csv", text.encode()), dry_run=True)
    (carbon,) = (each for each in preview.compositions if each["element"] == "C")
    assert (carbon["aim"], carbon["analysed"]) == pytest.approx((row["C"], row["C"] + 0.02))
    assert [each["specimen"] for each in preview.leaving] == [row["specimen"]]
    assert campaign.status()["pending"] == 2


def test_an_ms_above_a_planned_hold_advises_next_and_changes_no_plan(campaign):
    row = campaign.propose(1, 2, "find").rows[0]
    plan = campaign.pending()
    lines = ["melt,specimen,Ms", *(f"{row['melt']},,{row['T_iso'] + n}" for n in (5, 7, 9))]
    outcome = campaign.ingest(File("ms.csv", "\n".join(lines).encode()))
    assert any(f"planner next {row['melt']}" in note for note in outcome.notes)
    assert campaign.pending() == plan


def test_old_results_keep_their_headings_lab_and_remarks(cast, planner_cli, tmp_path):
    header = "Schmelze,Bad,Zeit,Ms,Bs,pearlite_seen,operator\n"
    (tmp_path / "old.csv").write_text(f"{header}L7,350,10,335,,no,Ann\n")
    mapping = "--map Schmelze=melt --map Bad=T_iso --map 'Zeit=t90 [min]'"
    planner_cli(f"-C {cast.folder} ingest {tmp_path / 'old.csv'} {mapping} --lab old")
    assert (cast.status()["scorecard"], cast.status()["chances"]) == ([], [])
    cast.ingest(File("new.csv", f"{header}L7,400,>180,310,500,no,Bo\n".encode()))
    shown = {(r["measured"], r["lab"], r["operator"]) for r in cast.results()}
    old, new = (600, 335, "no"), (">10800", 310, 500, "no")
    assert shown == {(v, "old", "Ann") for v in old} | {(v, None, "Bo") for v in new}
    assert "no" in {row["number"] for row in cast.history()}
    status = cast.status()
    counts = {row["quantity"]: (row["scored"], row["bounds"]) for row in status["scorecard"]}
    assert counts == {"Ms": (1, 0), "Bs": (1, 0), "t90": (1, 0)}
    chance = found(cast, "pearlite_seen")[1]["predicted"]
    assert status["chances"][0]["brier"] == pytest.approx(chance**2, abs=0.002)
    cast.export(tmp_path / "export")
    copy = Campaign.create(tmp_path / "copy", reference=False)
    copy.ingest(tmp_path / "export" / "results.csv")
    assert {(r["measured"], r["lab"], r["operator"]) for r in copy.results()} == shown


def test_a_miss_is_judged_on_the_quantitys_own_scale(cast, results_sheet):
    row = cast.predict(ALLOY | {"T_iso": 400})[0]
    width = row["t90_high"] / row["t90"]
    lines = [f"N{n},{RECIPE},400,,,{row['t90'] * width**n:.4g}," for n in (1.8, -2.5)]
    outcome = cast.ingest(results_sheet(*lines))
    assert [result["outcome"] for result in outcome.results] == ["outside", "far outside"]


def test_a_phase_that_fails_to_form_is_a_surprise(tmp_path, few_points):
    campaign = Campaign.create(tmp_path / "cooling", "continuous-cooling")
    text = b"melt,C,Si,Mn,Cr,Al,Mo,V,cooling_rate,Fs\nM1,0.2,1.5,0.5,0,0,0,0,1,0\n"
    outcome = campaign.ingest(File("week.csv", text))
    assert [result["outcome"] for result in outcome.results] == ["far outside"]
    (card,) = campaign.status()["scorecard"]
    assert (card["scored"], card["inside"]) == (1, 0)


def test_the_notebook_is_read_whole_only_after_anothers_change(cast, monkeypatch, results_sheet):
    cast.propose(1, 2, "find")
    asked, read = [], view._read
    monkeypatch.setattr(view, "_read", lambda db, melts: asked.append(melts) or read(db, melts))
    cast.cancel(cast.pending()[0]["specimen"])
    cast.ingest(results_sheet(f"L7,{RECIPE},350,310,,,"))
    status = cast.status()
    assert (status["pending"], len(status["cancelled"]), None in asked) == (1, 1, False)
    Campaign(cast.folder).cancel()
    assert cast.status()["pending"] == 0
    with closing(sqlite3.connect(cast.folder / "lab.sqlite")) as browser, browser:
        browser.execute("update statements set number = 311 where name = 'Ms'")
    assert found(cast, "Ms")[0]["measured"] == 311
