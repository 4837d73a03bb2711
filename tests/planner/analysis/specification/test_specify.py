import itertools
import json

import numpy as np
import pytest

from planner import Campaign, Refusal
from planner.report.specification import tables

ALLOY = {"C": 0.6, "Si": 1.9, "Mn": 1.0, "Cr": 0.5, "Al": 0.1, "Mo": 0.5, "V": 0, "T_iso": 360}


def chances(campaign, ranges):
    """At every corner and at points inside, with 0 for a point that is not accepted."""
    inside = np.random.default_rng(1).uniform(*np.transpose([*ranges.values()]), (100, len(ranges)))
    points = [*itertools.product(*ranges.values()), *inside.round(4).tolist()]
    rows = campaign.predict([dict(zip(ranges, point, strict=True)) for point in points])
    return np.array([row["p_accept"] * (row["verdict"] == "accepted") for row in rows])


def test_the_ranges_hold_throughout_and_cannot_be_wider(campaign):
    spec = campaign.specify(ALLOY)
    assert spec.aim == ALLOY and spec.ranges.keys() == ALLOY.keys()
    assert all(low <= ALLOY[name] <= high for name, (low, high) in spec.ranges.items())
    assert chances(campaign, spec.ranges).min() + 1e-4 >= spec.p_accept >= 0.9
    low, high = spec.ranges["C"]
    assert chances(campaign, spec.ranges | {"C": [low - 0.02, high]}).min() < 0.9
    assert chances(campaign, spec.ranges | {"C": [low, high + 0.02]}).min() < 0.9
    assert spec.treatment["hold_s"] >= spec.treatment_at_aim["hold_s"]
    assert spec.treatment["largest_section_mm"] <= spec.treatment_at_aim["largest_section_mm"]


def test_rules_alone_give_their_exact_box(declare, tmp_path):
    every = Campaign.create(tmp_path / "all").study.constraints
    campaign = Campaign.create(tmp_path / "none", without=list(every))
    declare(
        campaign,
        formulas='SiAl = "Si + Al"\ncarbon = "C"\nadded = "count(Mo, V)"',
        limits="SiAl = { min = 1.9 }\ncarbon = { min = 0.57, max = 0.64 }\nadded = { max = 1 }",
    )
    spec = campaign.specify(ALLOY)
    assert (spec.ranges["C"], spec.binding["C"]) == ([0.57, 0.64], ["carbon_limit"] * 2)
    assert spec.ranges["Si"][0] + spec.ranges["Al"][0] == pytest.approx(1.9)
    assert (spec.ranges["V"], spec.ranges["T_iso"], spec.p_accept) == ([0, 0], [250, 600], 1)


def test_an_objective_and_the_baths_choose_the_aim(campaign):
    baths = {"T_iso": {320, 370}}
    strong, soft = (
        campaign.specify(within=baths, **{way: "Ys"}) for way in ("maximize", "minimize")
    )
    assert {strong.aim["T_iso"], soft.aim["T_iso"]} <= baths["T_iso"]
    first, second = campaign.predict([strong.aim, soft.aim])
    assert strong.ranges and soft.ranges and first["Ys"] > second["Ys"] + 100


def test_it_says_why_there_are_no_ranges_yet(declare, campaign):
    failing = campaign.specify(ALLOY | {"T_iso": 580})
    assert not failing.ranges and failing.p_accept < 0.1 and "Least sure is" in failing.notes[0]
    declare(campaign, properties='KV = { unit = "J" }', limits="KV = { min = 27 }")
    unknown = campaign.specify(ALLOY)
    assert (unknown.ranges, unknown.p_accept) == ({}, None) and "results of KV" in unknown.notes[0]
    with pytest.raises(Refusal, match="One alloy"):
        campaign.specify([ALLOY, ALLOY])


def test_json_and_the_page_name_the_supporting_melts(
    campaign, planner_cli, results_sheet, tmp_path
):
    near, far = "<i>,0.6,1.9,1,0.5,0.1,0.5,0,360,,,700,<50", "B,0.3,1.5,2,1,0,0,0,400,,,300,"
    campaign.ingest(results_sheet(far, near))
    words = " ".join(f"{name}={value}" for name, value in ALLOY.items() if name != "T_iso")
    page = tmp_path / "spec.html"
    words += " Ni=0.1 S=0.004"
    line = f"-C {campaign.folder} specify {words} --within T_iso=360 -o {page} --format json"
    spec = json.loads(planner_cli(line).stdout)
    assert spec["ranges"].keys() == spec["aim"].keys() == {*ALLOY, "Ni", "S"}
    assert spec["ranges"]["S"][0] == 0 < spec["ranges"]["Ni"][0]
    assert [row["melt"] for row in spec["support"]] == ["<i>", "B"]
    assert spec["support"][0]["measured"] == {"t90": 700, "Ms_RA": "<50"}
    assert "&lt;i&gt;" in page.read_text("utf-8") and "<i>" not in page.read_text("utf-8")

    (tmp_path / "draft.json").write_text(json.dumps(spec))
    again = planner_cli(f"-C {campaign.folder} specify {tmp_path}/draft.json --format json").stdout
    assert json.loads(again)["aim"] == spec["aim"]


def test_a_specimen_that_failed_is_not_shown_as_support(campaign, results_sheet):
    campaign.ingest(results_sheet("B,0.3,1.5,2,1,0,0,0,420,,,300,120"))
    (row,) = tables(campaign.specify(ALLOY))["Nearest tested melts"]
    assert row["verdict"] == "missed stable_austenite"


def test_a_test_temperature_is_no_part_of_a_recipe(tmp_path):
    campaign = Campaign.create(tmp_path, "hot-strength")
    spec, searched = campaign.specify(), campaign.study.space.elements
    assert spec.ranges.keys() == searched.keys() and "at T_test 550 °C" in spec.notes[-1]
    assert all(spec.aim[name] < span.high for name, span in searched.items())
