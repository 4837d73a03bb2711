"""Needs this package installed, and uses only the planner's public names."""

import numpy as np
import pytest

from c7_kinetics import kinetics
from planner import Campaign, File, Rows
from planner.testing import check_plugin

STEEL = {"C": 0.3, "Si": 1.5, "Mn": 1.0, "Cr": 1.0, "Al": 0.0, "Mo": 0.5, "V": 0.0}


@pytest.fixture
def campaign(tmp_path):
    return Campaign.create(tmp_path, "continuous-cooling")


def bainite_rate(campaign):
    return campaign.intervals(Rows.of(**STEEL, cooling_rate=1), "bainite_rate")["bainite_rate"]


def ingest(campaign, headings, *lines):
    melt = f"M1,{','.join(map(str, STEEL.values()))}"
    text = "\n".join([f"melt,{','.join(STEEL)},{headings}", *(f"{melt},{x}" for x in lines)])
    return campaign.ingest(File("week.csv", text.encode()))


def test_it_keeps_the_plugin_contract():
    check_plugin("c7_kinetics.plugin", "continuous-cooling")


def test_it_joins_new_cooling_campaigns_only(tmp_path, campaign):
    older = Campaign.create(tmp_path / "older", "continuous-cooling", ["bainite_on_cooling"])
    assert "bainite_on_cooling" in campaign.study.constraints
    assert "bainite_rate" in campaign.study.measured
    assert "bainite_on_cooling" not in Campaign(older.folder).study.constraints
    assert "bainite_on_cooling" not in Campaign.create(tmp_path / "holds").study.constraints


@pytest.mark.parametrize("carbon", [0.2, 0.4, 0.6])
def test_the_quadrature_agrees_with_stepping_through_the_cooling(campaign, carbon):
    """Scheil's sum, kelvin by kelvin, on the planner's own t90 and Ms_RA."""
    holds = np.arange(600.0, 150, -1)
    rows = Rows.of(**STEEL | {"C": carbon}, cooling_rate=1, T_iso=holds)
    found = campaign.intervals(rows, "t90", "Ms_RA", "Ms", "bainite_rate")
    t90, ms_ra, ms, rate = (interval.centre for interval in found.values())
    useful = (ms_ra < kinetics.STABLE_BELOW) & (holds > ms - 30)
    integral = rate[0] / 10 ** kinetics.FIT["offset"]
    assert integral == pytest.approx(np.sum(1 / t90[useful]), rel=0.25)


def test_an_alloy_that_turns_to_martensite_before_it_is_stable_is_rejected(campaign):
    rich = STEEL | {"Mn": 3.5, "Cr": 3}
    lean, rich = campaign.predict([alloy | {"cooling_rate": 0.1} for alloy in (STEEL, rich)])
    assert lean["bainite_on_cooling"] in ("likely", "accepted")
    assert rich["bainite_on_cooling"] == "rejected"


def test_doubt_about_a_sluggish_alloy_does_not_make_it_a_good_bet(campaign):
    sluggish = STEEL | {"C": 0.39, "Si": 1, "Mn": 2.5, "Al": 3.4, "Mo": 0.9, "cooling_rate": 0.2}
    (row,) = campaign.predict(sluggish)
    assert row["bainite_rate"] < 0.02 and row["bainite_rate_high"] < 2
    assert row["p_accept"] < 0.12


def test_runs_recalibrate_it_unless_ferrite_came_first(campaign):
    before = bainite_rate(campaign)
    runs = ["0.05,700,300", "1.5,480,<30", "3,470,180", "30,340,340"]
    notes = ingest(campaign, "cooling_rate,cooling_start,Ms_cct", *runs).notes
    after = bainite_rate(campaign)
    assert before.centre < 1 < after.centre < 3
    assert after.high / after.low < before.high / before.low
    (bounds,) = (note for note in notes if "bainite_rate" in note)
    assert "1.5" in bounds and "0.05" not in bounds


def test_slow_holds_lower_it(campaign):
    before = bainite_rate(campaign).centre
    ingest(campaign, "cooling_rate,T_iso,t90", "25,375,600", "25,400,500", "25,425,500")
    assert bainite_rate(campaign).centre < before / 2
