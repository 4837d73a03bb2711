import numpy as np
import pytest

from planner import Campaign, Refusal
from planner_steel import bars
from planner_steel.cooling import diagrams

DIAMETER = "diameter_mm = { low = 20, high = 120, step = 5 }"
MEDIUM = 'medium = { choices = ["still air", "forced air", "oil"] }'


def with_process(folder, *lines):
    if not (path := folder / "campaign.toml").exists():
        Campaign.create(folder, "continuous-cooling")
    text = path.read_text("utf-8").replace("\ncooling_rate =", "\n".join(["", *lines, "#"]))
    path.write_text(text, "utf-8")
    return Campaign(folder)


def test_bars_in_still_air_cool_as_measured():
    """0.89 K/s at 25 mm, and 0.36 to 0.46 K/s at 45 to 50 mm."""
    rates = bars.centre_rate(np.array([25, 50]), bars.MEDIA["still air"])
    assert rates == pytest.approx([0.89, 0.41], rel=0.15)


def test_a_campaign_of_bars_predicts_as_one_of_rates_does(tmp_path, fresh, steel):
    campaign = with_process(tmp_path, DIAMETER, MEDIUM)
    found = campaign.predict([steel | {"diameter_mm": 60, "medium": m} for m in bars.MEDIA])
    expected = fresh.predict([steel | {"cooling_rate": row["cooling_rate"]} for row in found])
    assert [row["HV"] for row in found] == pytest.approx([row["HV"] for row in expected], abs=1)
    assert [row["ferrite_free"] for row in found] == [row["ferrite_free"] for row in expected]
    assert found[0]["HV"] < found[1]["HV"] < found[2]["HV"]
    of_bars, of_rates = (
        diagrams.cct(each, diagrams.Alloy(steel, {}), [0.1, 10]).table for each in (campaign, fresh)
    )
    assert all(a == pytest.approx(b, abs=1) for a, b in zip(of_bars, of_rates, strict=True))


def test_runs_at_stated_rates_still_teach_once_the_campaign_turns_to_bars(tmp_path, steel, store):
    before = Campaign.create(tmp_path, "continuous-cooling")
    store(before, [steel | {"melt": "M1", "cooling_rate": 20, "Fs": 700, "HV": 300}])
    (expected,) = before.predict(steel | {"cooling_rate": bars.centre_rate(50, bars.MEDIA["oil"])})
    after = with_process(tmp_path, DIAMETER, MEDIUM)
    (found,) = after.predict(steel | {"diameter_mm": 50, "medium": "oil"})
    for name in ("critical_rate", "HV"):
        assert found[name] == pytest.approx(expected[name], rel=0.01)


def test_a_bars_rate_is_shown_even_if_no_constraint_names_it(tmp_path, steel):
    Campaign.create(tmp_path, "continuous-cooling", ["ferrite_free"])
    bar = steel | {"diameter_mm": 25, "medium": "still air"}
    (row,) = with_process(tmp_path, DIAMETER, MEDIUM).predict(bar)
    assert row["cooling_rate"] == pytest.approx(0.9, rel=0.05)


def test_a_diameter_needs_its_medium(tmp_path):
    with pytest.raises(
        Refusal, match="either cooling_rate, or in its place diameter_mm and medium"
    ):
        with_process(tmp_path, DIAMETER).study  # noqa: B018
