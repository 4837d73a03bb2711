import pandas as pd
import pytest

from planner import Campaign, Refusal
from planner_steel.austempering.template import planner_templates

(TEMPLATE,) = planner_templates()
STEEL = {"C": 0.41, "Si": 1.49, "Mn": 0.89, "Cr": 1.2, "Al": 0.1, "Mo": 0.68, "V": 0.1}
MELT = "M1,0.41,1.49,0.89,1.2,0.1,0.68,0.1"


def test_each_constraint_rejects_the_hold_that_breaks_it(campaign):
    good, cold, warm, hot, sluggish = campaign.predict(
        [STEEL | {"T_iso": hold} for hold in (375, 250, 460, 580)]
        + [STEEL | {"C": 0.9, "Mn": 2.5, "T_iso": 250}]
    )
    assert good["verdict"] in ("accepted", "likely")
    assert cold["martensite_start"] == "rejected"
    assert warm["stable_austenite"] == "rejected"
    assert hot["bainite_start"] == "rejected"
    assert sluggish["bainite_time"] == "rejected"


@pytest.mark.parametrize("constraint", TEMPLATE.constraints)
def test_a_campaign_works_without_any_one_constraint(tmp_path, constraint):
    campaign = Campaign.create(tmp_path, without=[constraint], reference=False)
    (row,) = campaign.predict(STEEL | {"T_iso": 375})
    assert set(TEMPLATE.constraints) - set(row) == {constraint}
    assert row["t90_low"] < 240 < row["t90_high"]


def test_bainite_at_a_hold_raises_bs_and_a_bound_on_time_does_not(
    tmp_path, few_points, results_sheet
):
    def bs_after(folder, t90):
        campaign = Campaign.create(tmp_path / folder, reference=False)
        campaign.ingest(results_sheet(f"{MELT},520,320,,{t90},"))
        return campaign.predict(STEEL | {"T_iso": 375})[0]["Bs"]

    assert bs_after("slow", ">10800") < 505 < bs_after("finished", 400)


@pytest.mark.parametrize("cells", ["648,,,240,", "375,593,,,", "375,,758,,", "475,,,,573"])
def test_kelvin_is_refused(campaign, results_sheet, cells):
    with pytest.raises(Refusal, match="kelvin"):
        campaign.ingest(results_sheet(f"{MELT},{cells}"))


def test_shares_that_add_up_to_far_over_100_are_refused(campaign, results_sheet):
    header = "melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,f_bainite,f_martensite,RA"
    with pytest.raises(Refusal, match="130"):
        campaign.ingest(results_sheet(f"{MELT},350,80,30,20", header=header))


def test_the_reference_melts_are_the_published_ones(shared_data):
    files = [shared_data / "measured" / name for name in ("cfb_melts.csv", "cfb_melt_s7.csv")]
    published = pd.concat(map(pd.read_csv, files), ignore_index=True)
    assert pd.read_csv(TEMPLATE.reference).equals(published)
