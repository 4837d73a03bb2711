"""Campaigns that a lab declares in campaign.toml alone."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from planner import Campaign, Refusal

ALLOYS = "Si = { low = 5, high = 11, step = 0.1 }\nMg = { low = 0.2, high = 0.8 }"
ONE_ALLOY = "Si = { low = 7, high = 7 }\nMg = { low = 0.4, high = 0.4 }"
AGEING = """T_age = { low = 140, high = 240, step = 5 }
age_h = { low = 1, high = 100, log = true }
quench = { choices = ["water", "air"] }"""
MOULD = 'mould = { choices = ["sand", "die"], per = "melt" }'


@pytest.fixture
def blank(tmp_path, few_points):
    def make(elements, process, more=""):
        campaign = Campaign.create(tmp_path, "blank")
        (tmp_path / "campaign.toml").write_text(
            f'template = "blank"\nbalance = "Al"\n[elements]\n{elements}\n[process]\n{process}\n'
            f"[properties]\nHB = {{}}\n{more}"
        )
        return campaign

    return make


def column(rows, name, melt=None):
    return [row[name] for row in rows if melt in (None, row["melt"])]


def hardness(row):
    peak = (row["T_age"] - 185) / 40 + np.log10(row["age_h"] / 8) / 2
    return round(
        110 - 30 * peak**2 - (row["T_age"] - 170) ** 2 / 200 - 15 * (row["quench"] == "air"), 1
    )


def measure(campaign, rows):
    given = ["melt", "specimen", *campaign.study.space.ranges]
    campaign.ingest([{n: row[n] for n in given} | {"HB": hardness(row)} for row in rows])


@pytest.mark.parametrize("options", [{}, {"goal": "find"}, {"maximize": "HB"}])
def test_a_first_batch_spreads_over_every_variable(blank, options):
    rows = blank(ALLOYS, f"{AGEING}\n{MOULD}").propose(**options).rows
    assert np.ptp(column(rows, "Si")) > 1.2 and np.ptp(column(rows, "Mg")) > 0.12
    assert len({(row["melt"], row["mould"]) for row in rows}) == 3
    for melt in set(column(rows, "melt")):
        assert np.ptp(column(rows, "T_age", melt)) >= 40
        assert np.ptp(np.log10(column(rows, "age_h", melt))) > 0.8
        assert set(column(rows, "quench", melt)) == {"water", "air"}


def test_choices_alone_are_crossed_and_can_be_narrowed_by_name(blank):
    campaign = blank(
        ALLOYS,
        'quench = { choices = ["water", "oil", "air"] }\npeened = { choices = ["shot", "not"] }',
    )
    rows = campaign.propose(1, 6, dry_run=True).rows
    assert len({(row["quench"], row["peened"]) for row in rows}) == 6
    proposal = campaign.propose(1, 4, within={"quench": ["Water", "air"], "peened": "not"})
    assert sorted(column(proposal.rows, "quench")) == ["air", "water"]
    assert "fewer specimens" in " ".join(proposal.notes)
    with pytest.raises(Refusal, match="one of water, oil, air"):
        campaign.propose(within={"quench": "brine"})


@pytest.mark.parametrize("elements", [ONE_ALLOY, ""])
def test_one_alloy_is_cast_once_and_its_best_treatment_found(blank, elements):
    campaign, tested = blank(elements, AGEING, '[objective]\nmaximize = ["HB"]'), []
    for _ in range(3):
        tested += (rows := campaign.propose(2, 4).rows)
        measure(campaign, rows)
    assert set(column(tested, "melt")) == {"M01"} and campaign.batches()[-1].goal == "optimize"
    assert len({(row["T_age"], row["age_h"], row["quench"]) for row in tested}) == 24
    assert max(map(hardness, tested)) > 107
    assert 0 <= campaign.expected_gain()["HB"] < 10


def test_one_alloy_is_cast_again_only_for_another_mould(blank):
    campaign = blank(ONE_ALLOY, f"{AGEING}\n{MOULD}")
    rows = campaign.propose().rows + campaign.propose().rows
    assert len(rows) == 24 and len({(row["melt"], row["mould"]) for row in rows}) == 2
    treatments = [
        [
            row["T_age"] / 100,
            np.log10(row["age_h"]) / 2,
            row["quench"] == "air",
            row["mould"] == "die",
        ]
        for row in rows
    ]
    assert pdist(treatments).min() > 0.1


def test_the_campaigns_objective_yields_to_the_request(blank):
    campaign = blank(ALLOYS, AGEING, '[objective]\nmaximize = ["HB"]')
    assert campaign.propose(1, 1, minimize="age_h").rows[0]["age_h"] < 1.5
    campaign.propose(1, 1, "find")
    assert [batch.goal for batch in campaign.batches()] == ["optimize", "find"]


def test_next_plans_a_choice_again_by_its_name(blank):
    campaign = blank(ALLOYS, f"{AGEING}\n{MOULD}")
    first, *others = campaign.propose(1, 3).rows
    measure(campaign, [first])
    rows = campaign.next("M01", within={"quench": "air"}).rows
    assert column(rows, "specimen") == column(others, "specimen")
    assert {(row["quench"], row["mould"]) for row in rows} == {("air", first["mould"])}
