from planner import Campaign


def test_an_open_test_temperature_is_the_one_that_is_judged(tmp_path):
    campaign = Campaign.create(tmp_path / "hot", "hot-strength")
    (row,) = campaign.predict(dict.fromkeys(campaign.study.space.elements, 0) | {"C": 0.12})
    assert row["T_test"] == campaign.study.judged_at["T_test"] > 400
