"""Edited campaigns, empty results, and arguments as people write them."""

import json
import re
import warnings

import pandas as pd
import pytest

from planner import Campaign, Refusal

ALLOY = {"C": 0.45, "Si": 2.2, "Mn": 1.6, "Cr": 0.6, "Al": 0.5, "Mo": 0.2, "V": 0}


def edit(campaign, pattern, replacement):
    path = campaign.folder / "campaign.toml"
    path.write_text(re.sub(pattern, replacement, path.read_text("utf-8")), "utf-8")


def test_pending_melts_keep_an_element_that_has_left_the_space(campaign):
    campaign.propose(1, 1, "find", within={"Cr": 1})
    edit(campaign, r"\nCr = \{.*", "")
    assert campaign.pending()[0]["Cr"] == 1


@pytest.mark.usefixtures("rough_shares")
def test_a_cast_melt_is_still_known_after_an_element_is_added(campaign, results_sheet):
    campaign.ingest(results_sheet("A,0.45,2.2,1.6,0.6,0.5,0.2,0,350,310,500,600,<50"))
    edit(campaign, r"\[elements\]", "[elements]\nNi = { low = 0, high = 3 }")
    edit(campaign, r"\[prices\]", "[prices]\nNi = 15")
    cast, new = campaign.predict([ALLOY | {"melt": name, "Ni": 0, "T_iso": 350} for name in "AB"])
    assert cast["t90_high"] / cast["t90_low"] < new["t90_high"] / new["t90_low"]


def test_the_cheapest_alloy_is_sought_without_numerical_warnings(campaign):
    edit(campaign, r"Mo = 45", "Mo = 450")
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        (row,) = campaign.propose(1, 1, "optimize", minimize="cost", dry_run=True).rows
    assert row["Mo"] < 0.5


def test_an_alloy_outside_the_space_gets_a_caution(campaign):
    assert not campaign.read_alloys(ALLOY).notes
    (note,) = campaign.read_alloys([ALLOY, ALLOY | {"C": 0.05, "Cr": 18}]).notes
    assert "range in C, Cr:" in note


def test_no_alloys_are_refused_as_such(campaign):
    with pytest.raises(Refusal, match="no alloys"):
        campaign.predict([])


def test_a_sweep_takes_elements_in_any_letter_case(campaign):
    lower = {name.lower(): content for name, content in ALLOY.items()}
    assert campaign.sweep(lower, "C", points=2) == campaign.sweep(ALLOY, "C", points=2)


def test_a_refused_restore_leaves_no_folder(campaign, tmp_path):
    with pytest.raises(Refusal, match="not an export"):
        Campaign.restore(campaign.folder, tmp_path / "again")
    assert not (tmp_path / "again").exists()


@pytest.mark.parametrize("command", ["pending", "cancel", "history"])
def test_empty_csv_still_has_a_header(campaign, planner_cli, command):
    assert "melt,specimen" in planner_cli(f"-C {campaign.folder} {command} --format csv").stdout


@pytest.mark.usefixtures("rough_shares")
def test_a_data_frame_goes_in_wherever_a_sheet_does(campaign):
    rows = [ALLOY | {"melt": name, "T_iso": 350, "t90": 600} for name in "AB"]
    frame = pd.DataFrame(rows)
    assert campaign.predict(frame) == campaign.predict(rows)
    assert campaign.sweep(frame.iloc[0], "C", points=2) == campaign.sweep(rows[0], "C", points=2)
    assert len(campaign.ingest(frame).results) == 2
    assert campaign.results().to_pandas()["measured"].tolist() == [600, 600]


def test_tables_are_lists_that_convert_and_show(campaign, results_sheet):
    ingested = campaign.ingest(results_sheet("<b>,0.45,2.2,1.6,0.6,0.5,0.2,0,350,310,500,600,<50"))
    proposal, status = campaign.propose(1, 1), campaign.status()
    explanation = campaign.explain(ALLOY)
    tables = [ingested.results, proposal.rows, status["calibrations"], explanation.conditions]
    tables += [campaign.predict(ALLOY), campaign.pending(), campaign.history(), campaign.melts()]
    tables += [campaign.batches(), campaign.charges(), campaign.cancel()]
    for table in tables:
        assert isinstance(table, list) and len(table.to_pandas()) == len(table) > 0
    for result in (*tables, ingested, proposal, status, explanation, campaign.space(100)):
        assert "<table" in result._repr_html_() and "<b>" not in result._repr_html_()
    assert json.loads(json.dumps(proposal.rows)) == proposal.rows
