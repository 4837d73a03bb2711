import itertools
import json
import math
from dataclasses import replace

import pytest

from planner import File, Refusal, Rows
from planner.acquisition.objectives import Objectives
from planner.analysis.simulation.budget import Simulation
from planner.analysis.simulation.loop import run_weeks
from planner.analysis.simulation.plot import learning_curves
from planner_steel.labs.bainite_lab import BainiteLab

STEEL = {"C": 0.41, "Si": 1.5, "Mn": 0.9, "Cr": 1.2, "Al": 0.1, "Mo": 0.7, "V": 0.1}
SHEET = b"melt,C,Si,Mn,Cr,Al,Mo,V,Ni,T_iso,Ms,t90\nA,0.41,1.5,0.9,1.2,0.1,0.7,0.1,0.3,375,321,240\n"


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr("planner.workflow.proposing._POOL", 2048)
    monkeypatch.setattr("planner.analysis.simulation.loop.MAP_POINTS", 8192)


def test_the_command_continues_a_copy_and_labels_it_simulated(campaign, planner_cli, tmp_path):
    campaign.ingest(File("real.csv", SHEET))
    before = {path: path.read_bytes() for path in campaign.folder.iterdir()}
    plot = tmp_path / "curves.svg"
    options = "--weeks 1 --labs 1 --melts 1 --specimens 2 --goal find --no-recut --format json"
    result = planner_cli(f"-C {campaign.folder} simulate {options} --plot {plot}")
    start, end = json.loads(result.stdout)
    assert (start["melts"], end["melts"], end["lab"]) == (0, 1, "simulated mean")
    assert start["good_share"] is None
    shares = campaign.space(8192)
    assert start["undecided"] == pytest.approx(shares["high"] - shares["low"], abs=0.015)
    assert "not fitted to your results" in result.stderr
    assert "Simulated" in plot.read_text()
    assert {path: path.read_bytes() for path in campaign.folder.iterdir()} == before


def test_the_loop_ingests_what_the_lab_measured_and_recuts_a_real_melt(campaign):
    campaign.ingest(File("real.csv", SHEET))
    other = STEEL | {"C": 0.6}
    sheet = [
        {"melt": "A", "specimen": "A-2", **STEEL, "T_iso": 360},
        {"melt": "B", "specimen": "B-1", **other, "T_iso": 590},
    ]
    lab, twin = BainiteLab(1), BainiteLab(1)
    analysis = twin.cast(other)
    _, week = itertools.islice(
        run_weeks(campaign.workspace, lab, lambda _: sheet, Objectives({"Ys": 1}, {})), 2
    )

    with campaign.workspace.notebook() as notebook:
        melts = notebook.contents().melts
        stored = {
            (m.specimen or m.melt, m.quantity): m.value for m in notebook.contents().measurements
        }
    assert stored["A", "Ms"].number == 321
    assert melts["B"].composition == analysis != other
    assert melts["A"].composition["C"] == STEEL["C"]
    assert stored["B", "Ms"] == twin.measure(Rows.of(**analysis, T_iso=590))[0]["Ms"]
    assert str(stored["B-1", "t90"]) == ">10800"
    assert (week["melts"], week["good_share"]) == (1, 0.5)
    assert week["best_Ys"] == pytest.approx(lab.truth(Rows.of(**STEEL, T_iso=360))["Ys"][0])


class Unlucky(BainiteLab):
    def cast(self, aim):
        return None


def test_a_lost_casting_is_recorded_as_failed_and_counts_as_a_melt(campaign):
    sheet = campaign.propose(1, 2, "find").rows
    run = run_weeks(campaign.workspace, Unlucky(1), lambda _: sheet, Objectives({}, {}))
    _, week = itertools.islice(run, 2)
    assert (week["melts"], week["lost_castings"]) == (1, 1)
    assert [melt.status for melt in campaign.melts()] == ["failed"]


def test_pending_work_is_filled_in_as_a_sheet_that_can_be_ingested(campaign, planner_cli):
    with pytest.raises(Refusal, match="No work is pending"):
        campaign.simulate_pending()
    campaign.propose(2, 2, "find")
    result = planner_cli(f"-C {campaign.folder} simulate --fill --seed 1")
    assert "simulated" in result.stderr
    assert campaign.status()["measurements"] == 0
    campaign.ingest(File("results.csv", result.stdout.encode()))
    assert campaign.status()["pending"] == 2 * result.stderr.count("was lost") < 4


def test_an_aim_that_is_filled_in_again_gets_another_analysis(campaign):
    for _ in range(2):
        campaign.propose(1, 1, confirm={"aim": STEEL | {"T_iso": 360}, "ranges": {}})
        campaign.ingest(campaign.simulate_pending(seed=1).rows)
    first, second = campaign.melts()
    assert first.aim == second.aim and first.composition != second.composition


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "none"}, "no family of labs none"),
        ({"weeks": 1000}, "1 to 104 weeks"),
        ({"goal": "optimize"}, "takes quantities to maximize"),
        ({"goal": "optimize", "maximize": ["beauty"]}, "beauty is not a quantity"),
    ],
)
def test_a_bad_request_is_refused(campaign, options, message):
    with pytest.raises(Refusal, match=message):
        campaign.simulate(**options)


def test_a_template_without_a_lab_is_refused(campaign):
    campaign.study.template = replace(campaign.study.template, virtual_lab=None)
    with pytest.raises(Refusal, match="has no simulated lab"):
        campaign.simulate()


def test_means_skip_labs_without_a_value_and_are_drawn():
    def curve(best):
        return [{"week": week, "melts": 3 * week, "best_Ys": y} for week, y in enumerate(best)]

    curves = {0: curve([math.nan, math.nan, 1200]), 1: curve([math.nan, 1000, 1400])}
    simulation = Simulation(curves, {"Ys": "MPa"}, [])
    [axes] = learning_curves(simulation).axes
    assert axes.get_title("left") == "Best Ys that works (MPa)"
    assert axes.lines[-1].get_ydata() == pytest.approx([math.nan, 1000, 1300], nan_ok=True)
