import itertools

import numpy as np
import pytest

from planner import Campaign, Refusal

ELEMENTS = ["C", "Si", "Mn", "Cr", "Al", "Mo", "V"]


def recipes(rows):
    return {row["melt"]: tuple(row[name] for name in ELEMENTS) for row in rows}


def distance(campaign, first, second):
    widths = [span.high - span.low for span in campaign.study.space.elements.values()]
    return np.linalg.norm(np.subtract(first, second) / widths)


@pytest.mark.parametrize(
    "goal", [{}, {"goal": "find"}, {"goal": "optimize", "maximize": ["Ys"], "minimize": ["cost"]}]
)
def test_a_batch_can_be_cast_and_is_the_same_for_the_same_seed(campaign, goal):
    rows = campaign.propose(2, 3, seed=5, dry_run=True, **goal).rows
    assert not campaign.pending()
    assert campaign.propose(2, 3, seed=5, **goal).rows == rows == campaign.pending()
    assert len({(row["melt"], row["T_iso"]) for row in rows}) == 6
    assert len({(row["melt"], *(row[name] for name in ELEMENTS)) for row in rows}) == 2
    for row in rows:
        assert sum(row[name] for name in ELEMENTS) <= 10
        assert row["T_iso"] % 5 == 0 and row["T_soak"] <= 1200 and row["why"]
        for name, span in campaign.study.space.ranges.items():
            assert span.low <= row[name] <= span.high and row[name] == round(row[name], 2)
    assert "rejected" not in {row["verdict"] for row in campaign.predict(rows)}


def test_pending_and_failed_melts_are_kept_away_from(campaign):
    (first,) = recipes(campaign.propose(1, 2, "find").rows).values()
    (second,) = recipes(campaign.propose(1, 2, "find").rows).values()
    assert distance(campaign, first, second) > 0.25
    assert len(campaign.cancel("M01", failed=True)) == len(campaign.cancel()) == 2
    assert campaign.status()["pending"] == 0
    third = recipes(campaign.propose(1, 2, "find").rows)
    assert distance(campaign, first, third["M03"]) >= 0.34
    largest = np.argsort(first)[-3:]
    assert np.abs(np.subtract(first, third["M03"]))[largest].max() > 0.08


def test_find_proposes_likely_and_different_alloys(campaign):
    rows = campaign.propose(3, 2, "find", dry_run=True).rows
    assert min(row["p_accept"] for row in rows) > 0.7
    pairs = itertools.combinations(recipes(rows).values(), 2)
    assert min(distance(campaign, *pair) for pair in pairs) > 0.25


def test_optimize_follows_its_objective_and_shows_the_trade_offs(campaign):
    def strength(**aim):
        return campaign.propose(1, 1, "optimize", dry_run=True, **aim).rows[0]["predicted_Ys"]

    assert strength(maximize=["ys"]) > strength(minimize=["Ys"]) + 400
    front = campaign.propose(1, 1, "optimize", maximize=["Ys", "UEL"], dry_run=True).pareto
    assert len(front) > 1
    for stronger, weaker in itertools.pairwise(front):
        assert stronger["predicted_Ys"] >= weaker["predicted_Ys"]
        assert stronger["predicted_UEL"] <= weaker["predicted_UEL"]


def test_inputs_can_be_fixed_or_narrowed_for_a_week(campaign):
    rows = campaign.propose(
        2, 2, dry_run=True, within={"Mo": (0, 0), "C": (0.3, 0.4), "T_iso": (350, 420)}
    ).rows
    assert all(
        row["Mo"] == 0 and 0.3 <= row["C"] <= 0.4 and 350 <= row["T_iso"] <= 420 for row in rows
    )


def test_a_cast_melt_gets_further_holds_when_no_new_melt_is_better(campaign, results_sheet):
    recipe = [0.45, 2.2, 1.6, 0.6, 0.5, 0.2, 0]
    campaign.ingest(results_sheet(f"A,{','.join(map(str, recipe))},350,310,500,600,<50"))
    fixed = {name: (content, content) for name, content in zip(ELEMENTS, recipe, strict=True)}
    with pytest.raises(Refusal, match="already cast"):
        campaign.propose(1, 3, within=fixed, recut=False)
    rows = campaign.propose(1, 3, within=fixed).rows
    assert [row["melt"] for row in rows] == ["A"] * 3
    assert 350 not in [row["T_iso"] for row in rows]


def test_an_empty_region_is_said_plainly(campaign):
    with pytest.raises(Refusal, match=r"Nothing in the space can pass.*bainite_start"):
        campaign.propose(within={"T_iso": (595, 600), "Mn": (3.5, 4), "Cr": (3, 4)})
    assert campaign.status()["pending"] == 0


def test_it_says_when_more_melts_would_teach_little(tmp_path, few_points):
    without = ["bainite_start", "martensite_start", "bainite_time", "stable_austenite"]
    without += ["quenchable", "carbide_free"]
    campaign = Campaign.create(tmp_path, without=without)
    assert any("teach little" in note for note in campaign.propose(1, 1, dry_run=True).notes)


@pytest.mark.parametrize(
    "options",
    [
        {"melts": 51},
        {"specimens": 0},
        {"goal": "optimize"},
        {"goal": "find", "maximize": ["Ys"]},
        {"goal": "win"},
        {"replicates": 3},
        {"baths": 0},
        {"hours": float("nan")},
        {"within": {"Mo": "0,3"}},
        {"within": {"T_iso": {300, 900}}},
        {"goal": "optimize", "match": {"Ys": -5}},
        {"goal": "optimize", "match": {"Ys": 900}, "maximize": "Ys"},
        {"confirm": {"aim": 3}},
    ],
)
def test_a_request_that_makes_no_sense_is_refused(campaign, options):
    with pytest.raises(Refusal):
        campaign.propose(**options)


def test_optimize_can_aim_at_a_value(campaign):
    rows = campaign.propose(1, 2, "optimize", match={"Ys": 1150}, dry_run=True).rows
    assert min(abs(row["predicted_Ys"] - 1150) for row in rows) <= 20


@pytest.mark.parametrize("searched", ["", "T_soak = { low = 850, high = 1150, step = 10 }"])
def test_one_melts_soak_is_one_figure(tmp_path, few_points, searched):
    campaign = Campaign.create(tmp_path, "continuous-cooling")
    settings = tmp_path / "campaign.toml"
    text = settings.read_text("utf-8").replace("\n[process]", f"\n[process]\n{searched}\n")
    settings.write_text(text, "utf-8")
    rows = campaign.propose(1, 3, dry_run=True).rows
    assert len({row["T_soak"] for row in rows}) == 1
    assert rows[0]["T_soak"] > campaign.predict(rows)[0]["T_austenite"]


def test_the_shortest_hold_that_works_can_be_sought(campaign):
    rows = campaign.propose(1, 2, minimize="hold_s", dry_run=True).rows
    assert min(row["hold_s"] for row in rows) < 400
    assert all(row["predicted_t90"] < 2 * row["hold_s"] and row["p_accept"] > 0.15 for row in rows)
