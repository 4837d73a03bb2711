"""The page in Chromium, as a lab's members use it. All results here are made up or simulated."""

import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from planner import Campaign
from planner.report import words
from scripts.simulated_runs import Instrument, Steel, Treatment, as_dil805, simulate

ALLOY = {"C": 0.4, "Si": 1.5, "Mn": 1, "Cr": 1, "Al": 0, "Mo": 0.5, "V": 0}
WORKBOOKS = Path(__file__).parents[2] / "lab_data" / "sheet_cases"
PHONE = {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def run():
    return as_dil805(simulate(Steel(t90=2000), Treatment(holds=((325, 9000),)), Instrument()))


def press(place, name):
    place.get_by_role("button", name=name, exact=True).first.click()


def downloaded(page, control):
    with page.expect_download() as download:
        control.first.click()
    return download.value.path()


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def without_plots(page):
    page.context.route(re.compile("plot.svg|try/sweep.*narrow"), lambda route: route.abort())


def in_force(campaign):
    return [
        (r["specimen"], r.get("T_iso"), r["quantity"], r["measured"]) for r in campaign.results()
    ]


def expect_predicted(page, campaign, name, alloy):
    shown = page.locator("#prediction .predicted tr", has_text=re.compile(rf"^\s*{name},"))
    value = words.predicted(campaign.predict(alloy)[0][name], name, campaign.study)
    expect(shown.locator("b")).to_have_text(value)
    return value


def test_a_tried_alloy_keeps_its_melt_survives_back_and_follows_results(lab, page):
    campaign, melt = lab(), {"melt": "N1", **ALLOY, "Ni": 1.8, "Mn": 4.4, "T_iso": 350}
    long_name = "<b>" + "trial heat of the third week " * 3 + "x"
    campaign.ingest([melt | {"t90": 900}, {"melt": long_name, **ALLOY, "Ms": 310}])
    without_plots(page)
    page.goto("/try")
    prediction = page.locator("#prediction")
    expect(prediction).to_contain_text(long_name)
    chooser = page.get_by_label("Start from").bounding_box()
    assert chooser["x"] + chooser["width"] < prediction.bounding_box()["x"]

    page.get_by_label("Start from").select_option("N1")
    expect(prediction).to_contain_text("This is N1 already cast")
    expect(prediction).to_contain_text("Outside the campaign's range in Mn")
    before = expect_predicted(page, campaign, "t90", melt)
    campaign.ingest([melt | {"T_iso": 355, "t90": 4000}])
    assert expect_predicted(page, campaign, "t90", melt) != before

    page.get_by_label("C, wt.%").press("ArrowUp")
    page.get_by_role("link", name="Notebook").click()
    page.go_back()
    expect(page.get_by_label("C, wt.%")).to_have_value("0.41")
    expect(prediction).to_contain_text("no longer N1")
    expect_predicted(page, campaign, "t90", melt | {"C": 0.41})
    (row,) = rows_of(downloaded(page, page.get_by_text("Prediction as CSV")))
    assert (row["C"], row["Ni"]) == ("0.41", "1.8")


def test_a_verdict_says_where_it_is_judged_and_a_phone_can_read_the_plots(lab, page):
    lab("hot-strength")
    page.set_viewport_size(PHONE)
    page.goto("/try?C=0.18&Si=0.3&Mn=0.8&Cr=2&Mo=1&V=0.2&Ni=0.2&Cu=0.1&T_test=700")
    prediction = page.locator("#prediction")
    expect(prediction).to_contain_text("yield_strength above 300 MPa at T_test 550 °C")
    expect(prediction).to_contain_text(re.compile(r"Predicted at T_test 550\s°C: \d+\sMPa"))
    expect(prediction.locator(".verdict")).not_to_contain_text("700")

    image = page.locator("#sweep:not([aria-busy]) img")
    assert image.evaluate("i => i.decode().then(() => i.clientWidth / i.naturalWidth)") > 0.85
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for fmt, start in {"PNG": b"\x89PNG", "SVG": b"<?xml"}.items():
        saved = downloaded(page, page.get_by_role("button", name=fmt))
        assert saved.read_bytes().startswith(start)


def test_a_phase_that_does_not_form_is_none_and_can_surprise(lab, page):
    campaign = lab("continuous-cooling")
    lean = {"melt": "L1", **ALLOY, "C": 0.2, "Mn": 0.3, "Cr": 0, "Mo": 0, "cooling_rate": 0.2}
    campaign.ingest([lean | {"Fs": "none"}])
    without_plots(page)
    page.goto("/space")
    expect(page.locator(".conclusions")).to_contain_text("surprise: L1 at cooling_rate 0.2")
    expect(page.locator(".conclusions")).to_contain_text("Fs was none, against a prediction of")
    page.goto("/try?C=0.6&Si=2&Mn=3&Cr=2&Mo=1&cooling_rate=20&along=grain_size")
    assert expect_predicted(page, campaign, "Fs", lean | {"Mn": 3, "cooling_rate": 20}) == "none"
    swept = rows_of(downloaded(page, page.get_by_text("Sweep as CSV")))
    assert 1 <= float(swept[0]["grain_size"]) < float(swept[-1]["grain_size"]) <= 300

    page.goto("/try?C=0.3&Si=1.5&Mn=1.5&Cr=0.5&grain_size=5")
    swept = rows_of(downloaded(page, page.get_by_text("Sweep as CSV")))
    with_ferrite = {row["ferrite_free"] for row in swept if row["Fs"] not in ("none", "0.0")}
    assert with_ferrite == {"rejected", "possible"}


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

    page.get_by_label("T_iso").fill("350")
    page.get_by_label("Quantity").select_option("RA")
    press(page, "Save")
    expect(page.locator("#said")).to_contain_text("Changed RA")
    assert set(in_force(campaign)) == {("a", 350, "RA", 31.5), ("a", 350, "carbides_seen", "no")}
    expect(page.locator(".results")).to_contain_text("Kim")

    page.locator(".results tr", has_text="carbides_seen").get_by_role("link").click()
    page.get_by_label("Reason").fill("etched badly")
    press(page, "Retract this result")
    expect(page.locator("#history")).to_contain_text("etched badly")
    assert in_force(campaign) == [("a", 350, "RA", 31.5)]
    press(page.locator("#history"), "Bring back")
    expect(page.locator(".results")).to_contain_text("carbides_seen")


def test_a_week_is_proposed_once_and_dropped_work_comes_back(lab, page):
    campaign = lab()
    without_plots(page)
    colleague = page.context.new_page()
    colleague.route("**/state", lambda route: route.abort())
    for each in (colleague, page):
        each.goto("/")
        each.get_by_label("Melts", exact=True).fill("2")
        each.get_by_label("Specimens each").fill("1")
    page.get_by_label("Goal").select_option("find")
    page.get_by_text("Limits on this batch").click()
    page.get_by_label("Baths").fill("1")
    page.get_by_label("Mo, wt.%").fill("0")
    press(page, "Propose")
    expect(page.locator(".melt")).to_have_count(2)
    press(colleague, "Propose")
    expect(colleague.locator("#said")).to_contain_text("already proposed")
    colleague.close()
    sheet = rows_of(downloaded(page, page.get_by_text("Download the sheet")))
    assert len(sheet) == 2
    assert len({(row["T_iso"], row["Mo"]) for row in sheet}) == 1
    first, second = page.locator("#melt-M01"), page.locator("#melt-M02")
    expect(first).to_contain_text(re.compile(r"T_austenitize \d+\s°C"))
    expect(first).to_contain_text("hold_s")

    press(first, "The casting failed")
    expect(page.locator("#said .failure")).to_contain_text("M01")
    press(second, "Cancel this work")
    expect(page.locator("#off-plan .badge")).to_have_text(["cancelled", "failed"])
    press(page.locator("#off-M02"), "Undo")
    expect(second).to_contain_text("to cast")
    campaign.ingest([{"melt": "M02", "Ms": 300}])
    expect(second).to_contain_text("already cast")
    press(second, "Plan the rest again")
    expect(page.locator("#said .done")).to_contain_text("1 specimen of M02")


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


def test_an_alloy_is_specified_and_its_test_planned(lab, page):
    campaign = lab("austempering", ("low = 250, high = 600", "low = 360, high = 360"))
    without_plots(page)
    page.goto("/try?" + "&".join(f"{name}={value}" for name, value in ALLOY.items()))
    expect(page.get_by_label("along")).to_have_value("C")
    press(page, "Specify this alloy")
    expect(page.locator("#specification")).to_contain_text("t90 below 10800 s")
    page.get_by_label("Melts").fill("1")
    page.get_by_label("Specimens each").fill("1")
    press(page, "Plan a batch that tests it")
    expect(page.locator("#said .done")).to_be_visible()
    assert campaign.pending()[0]["Si"] == pytest.approx(1.5, abs=0.8)


@pytest.mark.parametrize("template", ["austempering", "continuous-cooling", "cgi", "hot-strength"])
def test_a_planned_melt_prints_on_one_page(lab, page, template):
    campaign = lab(template)
    campaign.propose(melts=1, specimens=4, goal="find")
    page.goto("/results")
    has_dilatometer = template in ("austempering", "continuous-cooling")
    assert ("dilatometer" in page.locator(".dropzone").inner_text()) == has_dilatometer
    page.goto("/")
    page.evaluate("document.querySelector('main').replaceChildren(document.querySelector('.melt'))")
    assert re.findall(rb"/Count (\d+)", page.pdf(format="A4")) == [b"1"]


SLOW_WRITER = """
import sys, time
content = sys.stdin.buffer.read()
with open(sys.argv[1], "wb", buffering=0) as file:
    for start in range(0, len(content), step := len(content) // 40):
        file.write(content[start : start + step])
        time.sleep(0.15)
"""


def test_the_real_service_takes_a_slow_run_and_a_workbook_from_its_folder(page, tmp_path, run):
    """The run comes first, so it must wait for its melt, which LibreOffice's workbook brings."""
    campaign = Campaign.create(tmp_path / "lab")
    settings, inbox = campaign.folder / "campaign.toml", campaign.folder / "inbox"
    text = settings.read_text("utf-8").replace("quiet_seconds = 10", "quiet_seconds = 1.5")
    settings.write_text(text, "utf-8")
    inbox.mkdir()
    without_plots(page)
    command = [sys.executable, "-m", "planner", "-C", campaign.folder, "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line)))
            page.goto(address + "results")
            writer = [sys.executable, "-c", SLOW_WRITER, inbox / "L7-slow.asc"]
            subprocess.run(writer, input=run, check=True)
            assert [file.state for file in campaign.drop_folder.files()] == []
            expect(page.locator("#dropped .waiting")).to_be_visible()
            shutil.copy(WORKBOOKS / "libreoffice.xlsx", inbox)
            expect(page.locator("#dropped .stored")).to_have_count(2)
        finally:
            server.terminate()
        assert "Traceback" not in server.stderr.read()
    expect(page.locator("#gone")).to_contain_text("does not answer")
    times = {r["T_iso"]: r["measured"] for r in campaign.results() if r["quantity"] == "t90"}
    assert times == {350: 1200, 375: 500, 325: pytest.approx(2000, rel=0.1)}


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
