import itertools
import json

import numpy as np
import pytest

from planner import Campaign, Refusal
from planner.report.specification import tables

ALLOY = {"C": 0.6, "Si": 1.9, "Mn": 1.0, "Cr": 0.5, "Al": 0.1, "Mo": 0.5, "V": 0, "T_iso": 360}


def chances(campaign, spec):
    """At every corner and at points inside, with 0 for a point that is not accepted."""
    ranges = spec.ranges
    inside = np.random.default_rng(1).uniform(*np.transpose([*ranges.values()]), (100, len(ranges)))
    points = [*dict.fromkeys(itertools.product(*ranges.values())), *inside.round(4).tolist()]
    programme = {name: spec.treatment[name] for name in ("T_soak", "hold_s", "quench_rate")}
    rows = campaign.predict([dict(zip(ranges, point, strict=True)) | programme for point in points])
    return np.array([row["p_accept"] * (row["verdict"] == "accepted") for row in rows])


def test_the_ranges_are_the_tolerances_and_one_treatment_serves_every_corner(campaign):
    spec = campaign.specify(maximize="UTS", tolerance={"C": 0.03})
    assert spec.tolerances["C"] == 0.03 and spec.objective["maximize"] == ["UTS"]
    for name, (low, high) in spec.ranges.items():
        aim, room = spec.aim[name], spec.tolerances[name]
        assert (low, high) == pytest.approx((aim - room, aim + room))
        assert name in ("C", "T_iso") or not aim or room >= 0.008 + 0.03 * aim
    assert chances(campaign, spec).min() + 1e-3 >= spec.p_accept >= 0.9
    corners = itertools.product(*({*ends} for ends in spec.ranges.values()))
    planned = campaign.predict([dict(zip(spec.ranges, ends, strict=True)) for ends in corners])
    assert spec.treatment["T_soak"] >= max(row["T_soak"] for row in planned)


EDGE = """
@hookimpl
def planner_quantities():
    prior = Prior(lambda rows: 100 * rows["C"], residual=4, noise=3, lengthscales={"C": 1})
    return [Quantity("cracks", "", "", (0, 100), prior)]

@hookimpl
def planner_constraints():
    return [Constraint("sound", "", [Inequality("cracks", "<", 60)])]

@hookimpl
def planner_templates():
    return [Template("edge", "", {"C": Range(0.1, 1)}, {}, ("cracks",), ("sound",))]
"""


def test_an_objective_keeps_one_deviation_of_the_model_from_the_edge(install_plugin, tmp_path):
    """A result scatters by 5, of which 4 is the model's own: 60 − 1.645 × 5 − 4 = 47.8."""
    assert not install_plugin(EDGE).error
    campaign = Campaign.create(tmp_path / "edge", "edge")
    assert campaign.specify(maximize="C", tolerance={"C": 0.02}).ranges == {"C": [0.43, 0.47]}
    # An alloy that the lab states is only judged, and needs no reserve.
    assert campaign.specify({"C": 0.49}, tolerance={"C": 0.02}).ranges == {"C": [0.47, 0.51]}


def rules_alone(declare, folder, **sections):
    every = Campaign.create(folder / "all").study.constraints
    campaign = Campaign.create(folder / "none", without=list(every))
    declare(campaign, **sections)
    return campaign


def test_it_names_the_tolerance_that_would_have_to_tighten(declare, tmp_path):
    limits = "carbon = { min = 0.57, max = 0.64 }"
    campaign = rules_alone(declare, tmp_path, formulas='carbon = "C"', limits=limits)
    spec = campaign.specify(ALLOY)
    assert (spec.ranges, spec.needed) == ({}, {"C": 0.03})
    assert "C from ± 0.05 to ± 0.03" in spec.notes[-1]
    assert campaign.specify(ALLOY, tolerance=spec.needed).ranges["C"] == [0.57, 0.63]
    assert campaign.specify().needed.keys() == {"C"}


def test_limits_on_formulas_and_within_hold_at_every_corner(declare, tmp_path):
    campaign = rules_alone(
        declare,
        tmp_path,
        formulas='SiAl = "Si + Al"\nadditions = "count(Cr, Al, Mo, V)"',
        limits="SiAl = { min = 1.9 }\nadditions = { max = 0 }",
    )
    spec = campaign.specify(minimize="Si", within={"C": (0.3, 0.5), "Mn": (1.0, 1.1)})
    assert [spec.ranges[name] for name in ("Cr", "Al", "Mo", "V")] == [[0, 0]] * 4
    assert 1.9 <= spec.ranges["Si"][0] < 1.95
    assert 0.3 <= spec.ranges["C"][0] < spec.ranges["C"][1] <= 0.5
    assert spec.ranges["Mn"] == [1.0, 1.1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": {"Cu": 0.1}}, "Cu takes no tolerance"),
        ({"tolerance": {"C": -0.1}}, "0 or more"),
        ({"tolerance": {"C": 0.1}, "within": {"C": (0.55, 0.65)}}, "does not fit"),
        ({"within": {"C": (0.2, 0.4)}}, "not within 0.2 to 0.4"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(campaign, options, message):
    with pytest.raises(Refusal, match=message):
        campaign.specify(ALLOY, **options)


def test_a_hold_that_does_not_finish_is_never_specified(campaign):
    spec = campaign.specify(ALLOY | {"hold_s": 60})
    assert not spec.ranges and spec.treatment["hold_s"] == 60
    assert {row["constraint"]: row["verdict"] for row in spec.constraints}[
        "bainite_time"
    ] == "rejected"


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
    near, far = "<u>,0.6,1.9,1,0.5,0.1,0.5,0,360,,,700,<50", "B,0.3,1.5,2,1,0,0,0,400,,,300,"
    campaign.ingest(results_sheet(far, near))
    words = " ".join(f"{name}={value}" for name, value in ALLOY.items() if name != "T_iso")
    page = tmp_path / "spec.html"
    words += " Ni=0.1 S=0.004"
    line = f"-C {campaign.folder} specify {words} --within T_iso=360 -o {page} --format json"
    spec = json.loads(planner_cli(line).stdout)
    assert spec["ranges"].keys() == spec["aim"].keys() == {*ALLOY, "Ni", "S"}
    assert spec["ranges"]["S"][0] == 0 < spec["ranges"]["Ni"][0]
    assert [row["melt"] for row in spec["support"]] == ["<u>", "B"]
    assert spec["support"][0]["measured"] == {"t90": 700, "Ms_RA": "<50"}
    assert "&lt;u&gt;" in page.read_text("utf-8") and "<u>" not in page.read_text("utf-8")

    (tmp_path / "draft.json").write_text(json.dumps(spec))
    again = planner_cli(f"-C {campaign.folder} specify {tmp_path}/draft.json --format json").stdout
    assert json.loads(again)["aim"] == spec["aim"]


def test_a_specimen_that_failed_is_not_shown_as_support(campaign, results_sheet):
    campaign.ingest(results_sheet("B,0.3,1.5,2,1,0,0,0,420,,,300,120"))
    (row,) = tables(campaign.specify(ALLOY), campaign.study)["Nearest tested melts"]
    assert row["verdict"] == "missed stable_austenite"


def test_a_test_temperature_is_no_part_of_a_recipe(tmp_path):
    campaign = Campaign.create(tmp_path, "hot-strength")
    spec, searched = campaign.specify(), campaign.study.space.elements
    assert spec.ranges.keys() == searched.keys() and "at T_test 550 °C" in spec.notes[-1]
    assert all(spec.aim[name] < span.high for name, span in searched.items())
    hot = campaign.specify(spec.aim | {"T_test": 700})
    (predicted,) = campaign.predict(spec.aim | {"T_test": 700})
    (strength,) = (row for row in hot.properties if row["quantity"] == "yield_strength")
    assert hot.tested_at == {"T_test": 700}
    assert strength["centre"] == pytest.approx(predicted["yield_strength"], rel=0.01)
