import numpy as np
import pytest

from lab_data.notebook import contents_of
from lab_data.sheets import read_sheet
from planner import Campaign, File, Rows
from planner.analysis.simulation.truth import Truth
from planner_steel.labs.bainite_lab import BainiteLab
from scripts.benchmark_loop.judging import strongest_steel
from scripts.benchmark_loop.runs import Run
from scripts.benchmark_planners import peers
from scripts.benchmark_planners.peer_batches import Search
from scripts.benchmark_planners.peer_data import OUTCOMES, outcomes_of
from scripts.benchmark_planners.residuals import OnResiduals, hold_alone

SHEET = b"""melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,Ms,Bs,t90,Ms_RA,Ys
A,0.4,1.5,1,1,0,0,0,350,300,480,1080,<50,1200
A,0.4,1.5,1,1,0,0,0,500,,,>10800,290,1700
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Campaign.create(tmp_path_factory.mktemp("campaign")).study


def test_peers_get_margins_with_bounds_on_their_right_side(study):
    contents = contents_of(read_sheet(File("results.csv", SHEET), study.layout))
    good, slow = outcomes_of(contents, ["C", "T_iso"])[list(OUTCOMES)].to_numpy()
    assert good == pytest.approx([130, 50, 1, 100, 1200])
    assert slow == pytest.approx([-20, 200, -np.log10(1.5), -240, np.nan], nan_ok=True)


def test_a_peer_gets_a_melts_own_results_once_and_no_residual_of_a_bound_that_is_met(study):
    contents = contents_of(read_sheet(File("results.csv", SHEET), study.layout))
    inputs, told = {name: study.space.ranges[name] for name in ("C", "T_iso")}, []

    def mean(specimens):
        return hold_alone(specimens).assign(time_to_spare=-2.0, below_detection=30.0)

    OnResiduals(lambda _, data: told.append(data), mean, inputs, outcomes_of(contents, inputs))
    melts, specimens = told
    assert melts.to_dict("records") == [{"C": 0.4, "below_Bs": 480, "above_Ms": -300}]
    assert specimens["time_to_spare"].tolist() == pytest.approx([3, 0])
    assert specimens["below_detection"].tolist() == [70, -270]


def test_a_peers_lost_casting_reaches_the_models(campaign, monkeypatch):
    alloy = dict.fromkeys(campaign.study.space.elements, 0.0) | {"C": 0.5, "Si": 2.0}
    sheet = [{"melt": "A", "specimen": "A-1", **alloy, "T_iso": 350.0}]
    monkeypatch.setattr(peers, "our_evaluations", lambda _: 100)
    monkeypatch.setattr(peers, "batch", lambda *_: sheet)
    monkeypatch.setattr(BainiteLab, "cast", lambda *_: None)
    next(peers.peers_way(campaign.workspace, BainiteLab(1), Run("", "map", "BoFire", 1, 1)))
    assert [melt.status for melt in campaign.melts()] == ["failed"]


def test_the_search_finds_a_peers_best_melt_within_its_evaluations(study):
    scored = []

    def score(candidates):
        scored.append(len(candidates))
        return -(
            100 * (candidates["C"] - 0.7) ** 2 + (candidates["T_iso"] / 40 - 10) ** 2
        ).to_numpy()

    search = Search(study.space, 4000, np.random.default_rng(0))
    melt = search.ladder(score, unlike=np.empty((0, 7)))
    assert 3900 < sum(scored) <= 4000
    assert len(melt[list(study.space.elements)].drop_duplicates()) == 1
    assert melt["C"].between(0.68, 0.72).all()
    assert melt["T_iso"].mean() == pytest.approx(400, abs=5)
    assert melt["T_iso"].diff().min() == 15

    taken = study.space.positions(Rows.of(**melt[:1]))
    other = search.ladder(score, unlike=taken)
    assert np.linalg.norm(study.space.positions(Rows.of(**other[:1])) - taken) >= 0.25


def test_the_strongest_steel_of_a_lab_is_found_on_the_edge_of_what_works(study):
    class Lab:
        def truth(self, rows):
            holds = dict.fromkeys(study.constraints, rows["C"] <= 0.8)
            return holds | {"Ys": 1000 * rows["C"] + 100 * rows["Mn"] + 600 - rows["T_iso"]}

    assert strongest_steel(Truth(study, Lab())) == pytest.approx(1550, abs=5)
