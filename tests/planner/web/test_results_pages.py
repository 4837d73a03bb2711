"""The Results and Notebook pages in Chromium. All results here are made up or simulated."""

import csv
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect

from planner import Campaign
from scripts.simulated_runs import Instrument, Steel, Treatment, as_dil805, simulate
from tests.planner.web.browsing import ALLOY, downloaded, press, rows_of, without_plots

TYPED = {350: 1200, 375: 500}
ON_FEW_POINTS = """
from planner.analysis import slices
from planner.cli import main
from planner.web import service
from planner.workflow import workspace

workspace.SHARE_POINTS, slices.POINTS = 512, 12
service._LOOK_EVERY_S = 0.25
main()
"""


@pytest.fixture(scope="module")
def run():
    return as_dil805(simulate(Steel(t90=2000), Treatment(holds=((325, 9000),)), Instrument()))


def in_force(campaign):
    return [
        (r["specimen"], r.get("T_iso"), r["quantity"], r["measured"]) for r in campaign.results()
    ]


def test_a_slip_is_edited_retracted_and_brought_back(lab, page):
    campaign = lab(
        "austempering", ("[properties]", '[properties]\nKV = { unit = "J", per = "specimen" }')
    )
    campaign.ingest([{"melt": "A1", **ALLOY}])
    without_plots(page)
    page.goto("/results")
    page.get_by_text("Type a result").click()
    form = page.locator("#type")
    for name, text in {"melt": "A1", "specimen": "a", "T_iso": "530", "KV": "tough"}.items():
        form.locator(f"[name={name}]").fill(text)
    expect(form.get_by_label("Replace stored values")).to_be_hidden()
    press(form, "Store")
    expect(form.locator(".failure")).to_contain_text("Nothing was stored. KV: 'tough'")
    form.get_by_label("KV, J").fill("31,5")
    form.get_by_label("carbides_seen").select_option("no")
    form.get_by_label("Operator").fill("Kim")
    press(form, "Store")
    form.locator("tr", has_text="KV").get_by_role("link", name="Edit").click()

    card = page.locator(".editing")
    card.get_by_label("T_iso").fill("350")
    card.get_by_label("Quantity").select_option("RA")
    press(card, "Save")
    expect(page.locator("#said")).to_contain_text("Changed RA")
    assert set(in_force(campaign)) == {("a", 350, "RA", 31.5), ("a", 350, "carbides_seen", "no")}
    expect(page.locator(".results")).to_contain_text("Kim")

    page.locator(".results tr", has_text="carbides_seen").get_by_role("link").click()
    card.get_by_label("Reason").fill("etched badly")
    press(page, "Retract this result")
    expect(page.locator("#history")).to_contain_text("etched badly")
    assert in_force(campaign) == [("a", 350, "RA", 31.5)]
    press(page.locator("#history"), "Bring back")
    expect(page.locator(".results")).to_contain_text("carbides_seen")


@pytest.fixture
def tested(lab, page):
    """A campaign in which specimen a of melt A1 has two results, with that melt's page open."""
    campaign = lab()
    campaign.ingest([{"melt": "A1", "specimen": "a", **ALLOY, "T_iso": 350, "t90": 600, "HV": 500}])
    without_plots(page)
    page.goto("/melt?name=A1")
    return campaign


def test_enter_in_the_reason_saves_the_edit_with_its_reason(tested, page):
    page.locator(".results tr", has_text="HV").get_by_role("link").click()
    card = page.locator(".editing")
    card.get_by_label("Reason").fill("misread")
    card.get_by_label("Reason").press("Enter")
    expect(card.locator(".problem")).to_contain_text("Nothing was changed")
    card.get_by_label("Value").fill("510")
    card.get_by_label("Reason").press("Enter")
    expect(page.locator("#change-2")).to_contain_text("misread")
    assert [row["measured"] for row in tested.results()] == [600, 510]


def test_a_retracted_specimen_comes_back_whole(tested, page):
    before = in_force(tested)
    press(page.locator("#specimen-a"), "Retract")
    press(page, "Bring them all back")
    expect(page.locator("#specimen-a")).to_be_visible()
    assert in_force(tested) == before


def test_an_analysis_and_a_treatment_are_edited_and_undone(tested, page):
    for place, field, text in (("#analysis", "C", "0.44"), ("#specimen-a", "T_iso", "360")):
        page.locator(f"{place} summary").click()
        page.locator(f"{place} [name={field}]").fill(text)
        press(page.locator(place), "Save")
        expect(page.locator("#said")).to_contain_text(f"is now {text}")
    assert [(row["C"], row["T_iso"]) for row in tested.results()] == [(0.44, 360)] * 2
    press(page.locator("#change-2"), "Undo")
    expect(page.locator("#said")).to_contain_text("Change 2 is undone")
    assert [(row["C"], row["T_iso"]) for row in tested.results()] == [(0.4, 360)] * 2


def test_a_casting_is_marked_as_failed_after_its_analysis(tested, page):
    press(page, "Retract all results")
    press(page, "The casting failed")
    expect(page.get_by_role("button", name="It was cast after all")).to_be_visible()
    assert tested.status()["failed"] == ["A1"]


def test_the_form_says_what_it_stored_and_speaks_of_no_sheet_or_command(tested, page):
    page.goto("/results")
    page.get_by_text("Type a result").click()
    form = page.locator("#type")
    for cells, answer in [
        ({"specimen": "a", "HV": "500"}, "nothing new"),
        ({"HV": "510"}, "HV of A1/a is 510, but was 500"),
        ({"specimen": "b"}, "but no T_iso"),
        ({"melt": "Z9", "T_iso": "350"}, "no composition"),
        ({"melt": "A1", "HV": ""}, "Stored the changes"),
    ]:
        for name, text in ({"melt": "A1"} | cells).items():
            form.locator(f"[name={name}]").fill(text)
        press(form, "Store")
        expect(form.locator(".answer")).to_contain_text(answer)
        text = form.locator(".answer").inner_text()
        assert not re.search(r"sheet|\brow\b|column|ingest|planner|--|typed 2|Stored 0", text), text


def test_a_sheets_notes_stay_off_the_run_that_was_dropped_with_it(lab, page, run):
    campaign = lab()
    campaign.drop_folder.collect()
    (campaign.folder / "inbox" / "A1.asc").write_bytes(run)
    (campaign.folder / "inbox" / "week.csv").write_text("melt,C,Si,Mn,colour\nA1,0.4,1.5,1,red\n")
    campaign.drop_folder.drain()
    without_plots(page)
    page.goto("/results")
    expect(page.locator("#dropped tr", has_text="week.csv")).to_contain_text("colour")
    expect(page.locator("#dropped tr", has_text="A1.asc")).not_to_contain_text("colour")


def test_the_preview_shows_all_and_accept_outlives_a_cut_and_a_save(lab, page, tmp_path):
    campaign = lab()
    (row,) = campaign.propose(melts=1, specimens=1, goal="find").rows
    path, carbon = tmp_path / "week.csv", round(row["C"] + 0.03, 2)
    path.write_text(f"melt,specimen,C,t90\nM01,M01-1,{carbon},700\n")
    without_plots(page)
    page.goto("/results")
    page.set_input_files("#files", path)
    card = page.locator("#uploads form")
    expect(card.locator(".compositions")).to_contain_text(
        re.compile(rf"analysis\s*{carbon}[^a-z]*aim\s*{row['C']}")
    )
    expect(card).to_contain_text("These will leave the plan: M01-1")
    assert campaign.results() == []

    page.context.set_offline(True)
    press(card, "Accept")
    expect(card.locator(".problem")).to_contain_text("does not answer")
    expect(page.locator("#gone")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#gone")).to_be_hidden()
    path.write_text("melt,specimen,t90\nM01,M01-1,99999\n")
    press(card, "Accept")
    expect(card).to_contain_text("Stored 1 new result")
    expect(card).to_contain_text("saved again")
    assert in_force(campaign) == [("M01-1", row["T_iso"], "t90", 700)]


def test_a_run_is_accepted_at_the_first_click_and_read_again(lab, page):
    run = as_dil805(simulate(Steel(Ms=300), Treatment(holds=()), Instrument()))
    campaign = lab()
    campaign.ingest([{"melt": name, **ALLOY} for name in ("A1", "B1")])
    without_plots(page)
    page.goto("/results")
    page.set_input_files("#files", {"name": "A1.asc", "mimeType": "text/plain", "buffer": run})
    card = page.locator("#uploads form")
    expect(card).to_contain_text("Accepting will store")
    card.get_by_label("Melt").fill("B1")
    press(card, "Accept")
    expect(card).to_contain_text("Stored")
    (tangent,) = campaign.results()
    assert (tangent["melt"], tangent["quantity"]) == ("B1", "Ms")

    page.goto("/melt?name=B1")
    page.get_by_label("Method").select_option("offset")
    press(page, "Accept")
    expect(page.locator(".is-stored")).to_be_visible()
    (offset,) = campaign.results()
    assert 0 < abs(offset["measured"] - tangent["measured"]) < 30
    assert [run["file"] for run in campaign.runs()] == ["A1.asc"]


def test_waiting_files_keep_their_fields_and_come_back_from_aside(lab, page, run):
    campaign = lab()
    campaign.ingest([{"melt": "A1", **ALLOY}])
    campaign.drop_folder.collect()
    (campaign.folder / "inbox" / "&lt;run.asc").write_bytes(run)
    (campaign.folder / "inbox" / "!list.txt").write_text("Remember the crucibles.\n")
    campaign.drop_folder.drain()
    without_plots(page)
    page.goto("/results")
    note, curve = (page.locator("#dropped form.card", has_text=n) for n in ("!list", "&lt;run"))
    curve.get_by_label("Melt").fill("A7")
    press(note, "Set aside")
    expect(note).to_have_count(0)
    expect(curve.get_by_label("Melt")).to_have_value("A7")
    press(curve, "Try again")
    expect(page.locator("#said .failure")).to_contain_text("could not be stored")
    press(page, "Bring back")
    expect(note.get_by_label("Melt")).to_have_value("")
    curve.get_by_label("Melt").fill("A1")
    press(curve, "Try again")
    expect(page.locator("#dropped .stored")).to_be_visible()
    assert [run["file"] for run in campaign.runs()] == ["&lt;run.asc"]


SLOW_WRITER = """
import sys, time
content = sys.stdin.buffer.read()
with open(sys.argv[1], "wb", buffering=0) as file:
    for start in range(0, len(content), step := len(content) // 20):
        file.write(content[start : start + step])
        time.sleep(0.15)
"""


def test_the_real_service_takes_a_slow_run_and_a_workbook_from_its_folder(page, tmp_path, run):
    """The run comes first, so it must wait for its melt, which the workbook brings."""
    campaign = Campaign.create(tmp_path / "lab")
    settings, inbox = campaign.folder / "campaign.toml", campaign.folder / "inbox"
    text = settings.read_text("utf-8").replace("quiet_seconds = 10", "quiet_seconds = 1.5")
    settings.write_text(text, "utf-8")
    inbox.mkdir()
    without_plots(page)
    command = [sys.executable, "-c", ON_FEW_POINTS, "-C", campaign.folder, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line)))
            page.goto(address + "results")
            writer = [sys.executable, "-c", SLOW_WRITER, inbox / "L7-slow.asc"]
            subprocess.run(writer, input=run, check=True)
            assert [file.state for file in campaign.drop_folder.files()] == []
            expect(page.locator("#dropped .waiting")).to_be_visible()
            rows = [{"melt": "L7", **ALLOY, "T_iso": t, "t90": s} for t, s in TYPED.items()]
            pd.DataFrame(rows).to_excel(inbox / "week.xlsx", index=False)
            expect(page.locator("#dropped .stored")).to_have_count(2)
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()
    expect(page.locator("#gone")).to_contain_text("does not answer")
    times = {r["T_iso"]: r["measured"] for r in campaign.results() if r["quantity"] == "t90"}
    assert times == TYPED | {325: pytest.approx(2000, rel=0.1)}


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice's soffice on the PATH")
def test_the_downloaded_sheet_comes_back_from_libreoffice(lab, page, tmp_path):
    campaign = lab("cgi")
    campaign.propose(melts=1, specimens=2, goal="find")
    without_plots(page)
    page.goto("/")
    rows = rows_of(downloaded(page, page.get_by_text("Download the sheet")))
    rows[0]["ausferrite"] = "=80+7.5"
    with (filled := tmp_path / "filled.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path]
    subprocess.run([*convert, filled], check=True, capture_output=True)

    page.goto("/results")
    page.set_input_files("#files", filled.with_suffix(".xlsx"))
    press(page, "Accept")
    expect(page.locator("#uploads")).to_contain_text("Stored 1 new result")
    assert in_force(campaign) == [("M01-1", None, "ausferrite", 87.5)]
    assert [row["specimen"] for row in campaign.pending()] == ["M01-2"]
