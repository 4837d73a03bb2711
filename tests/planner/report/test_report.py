import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from planner import Campaign, Refusal
from planner.problem import registry
from planner.report import plots, words
from planner.report.conclusions import conclusions
from planner.report.document import compose
from planner.report.plots.review import by_week
from planner.report.views import Views

ALLOY = {"C": 0.4, "Si": 1.5, "Mn": 1, "Cr": 1, "Al": 0, "Mo": 0.5, "V": 0}


@pytest.fixture(autouse=True)
def coarse_slices(monkeypatch, few_points):
    monkeypatch.setattr("planner.analysis.slices.POINTS", 12)


def texts_of_plots(html):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', html)
    return [" ".join(ElementTree.fromstring(base64.b64decode(i)).itertext()) for i in images]


@pytest.mark.parametrize("template", sorted(registry.load().templates.keys() - {"blank"}))
def test_every_template_has_a_whole_report(template, tmp_path):
    campaign = Campaign.create(tmp_path, template)
    rows = campaign.propose(melts=1, specimens=2).rows
    html = compose(Views(campaign)).html
    assert all(row["specimen"] in html and row["why"] in html for row in rows)
    assert f"{campaign.charges()[0].grams['pure iron']:.2f} g" in html
    window, slices = texts_of_plots(html)
    assert all(name in window for name in campaign.study.constraints)
    assert "likely" in slices and any(row["specimen"] in slices for row in rows)
    assert not re.findall(r'(?:src|href)="(?!data:)|url\(|@import', html)


def test_names_stay_text_and_never_become_paths(campaign, results_sheet, planner_cli, tmp_path):
    name = "../<b>$x^$"
    campaign.ingest(results_sheet(f"{name},0.4,1.5,1,1,0,0.5,0,375,310,,240,<50"))
    output, saved = tmp_path / "report.html", tmp_path / "plots"
    planner_cli(f"-C {campaign.folder} report -o {output} --plots {saved} --plot-format svg")
    html = output.read_text()
    assert "../&lt;b&gt;$x^$" in html
    assert name not in html
    assert len(list(saved.glob("*.svg"))) == len(texts_of_plots(html)) == 4


def test_the_conclusions_say_what_the_results_show(campaign, results_sheet):
    def said():
        found = conclusions(Views(campaign))
        return {c.topic: " ".join([c.text, *c.details]).replace("\xa0", " ") for c in found}

    good, slow = "G1,0.4,1.5,1,1,0,0.5,0", "S1,0.8,2,3,2,0,0.5,0"
    campaign.ingest(
        results_sheet(
            f"{good},300,330,,400,<50",
            f"{good},360,330,,300,<50",
            f"{good},450,330,,300,220",
            f"{slow},250,,,>10800,",
            "U1,0.5,1.5,1,1,0,0.5,0,,290,,,",
        )
    )
    missed = [(row["T_iso"], row["missed"]) for row in campaign.tested()]
    assert missed == [
        (300, ["martensite_start"]),
        (360, []),
        (450, ["stable_austenite"]),
        (250, ["bainite_time"]),
    ]
    text = said()
    assert text["What worked"].startswith("1 of 2 tested melts")
    assert "S1 failed on bainite_time (t90 below hold_s and 10800 s)" in text["What worked"]
    window = re.search(
        r"worked at T_iso 360 °C. Its window is T_iso (\d+) to (\d+) °C", text["What worked"]
    )
    assert 330 < int(window[1]) < 360 < int(window[2]) < 450
    assert "C 0.4, Si 1.5, Mn 1, Cr 1, Mo 0.5 wt.%" in text["What worked"]
    assert "came out as predicted" in text["Predictions"]
    assert text["What cuts most"].startswith("stable_austenite (Ms_RA below 50 °C)")
    assert "Al 0 to 0.97" in text["Not yet tried"]
    assert text["Next"].startswith("Nothing is planned")


def test_a_report_overwrites_no_other_kind_of_file(campaign, planner_cli):
    notebook = campaign.folder / "lab.sqlite"
    assert ".html" in planner_cli(f"-C {campaign.folder} report -o {notebook}", status=2).stderr


def test_a_step_in_the_results_over_time_is_named(campaign, planner_cli):
    campaign.ingest(Path(__file__).parents[1] / "models" / "cases" / "drift_weeks.csv")
    (step,) = campaign.status()["drift"]
    assert step.startswith("Ms stepped up") and "2025-03-03" in step
    assert "Ms stepped up" in planner_cli(f"-C {campaign.folder} status").stderr
    assert "Ms stepped up" in compose(Views(campaign)).html


def test_rounding_makes_nothing_certain_or_impossible():
    assert [words.chance(share)[:-2] for share in (0.005, 0.006, 0.995)] == ["<1", "1", ">99"]


def test_a_sweep_shows_the_results_of_its_own_alloy_only(campaign, results_sheet, tmp_path):
    own, other = "A1,0.4,1.5,1,1,0,0.5,0", "A2,0.6,1.5,1,1,0,0.5,0"
    campaign.ingest(results_sheet(f"{own},375,,,240,", f"{own},450,,,>900,", f"{other},350,,,700,"))

    def points(along, alloy):
        rows = campaign.sweep(alloy, along, points=5)
        figure = plots.sweep_figure(campaign.study, rows, along, campaign.results())
        (panel,) = (axes for axes in figure.axes if axes.get_title("left") == "t90, s")
        lines = (line for line in panel.lines if len(line.get_xdata()) == 1)
        return figure, [(*line.get_xydata()[0], line.get_marker()) for line in lines]

    assert points("C", ALLOY | {"T_iso": 350})[1] == [(0.6, 700, "o")]
    figure, shown = points("T_iso", ALLOY)
    assert shown == [(375, 240, "o"), (450, 900, "^")]
    plots.save(figure, tmp_path / "sweep.PNG")
    assert (tmp_path / "sweep.PNG").read_bytes().startswith(b"\x89PNG")
    boxes = [axes.bbox for axes in figure.axes]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    with pytest.raises(Refusal, match=r"\.png, \.svg"):
        plots.save(figure, tmp_path / "sweep.csv")


def test_progress_shows_the_start_and_the_end_of_each_week():
    days = ["01-04", "01-05", "01-08", "01-12", "01-14", "02-01"]
    calibrations = [{"created": f"2027-{day}T12:00"} for day in days]
    assert by_week(calibrations) == [calibrations[index] for index in (0, 2, 4, 5)]
    assert by_week(calibrations[:3]) == calibrations[:3]
