import pytest

from planner import Campaign, Refusal, Rows
from planner.region.assessment import Assessment

ALLOY = {"C": 0.4, "Si": 1.5, "Mn": 0.9, "Cr": 1.2, "Al": 0.1, "Mo": 0.7, "V": 0.1, "T_iso": 375}


def edit(campaign, old, new):
    path = campaign.folder / "campaign.toml"
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("coverage = 0.9", "coverage = ", r"not valid TOML.*line \d+"),
        ("coverage = 0.9", "coverage = 90", "key coverage"),
        ("coverage = 0.9", "coverge = 0.9", "key coverge.*did you mean coverage"),
        ("Mn = { low = 0", "Xx = { low = 0", "Xx is not a chemical element"),
        ("Mn = { low = 0", "Mn = { low = -1", "key elements.Mn.low"),
        ("Mn = { low = 0", "Mn = { low = 5", "key elements.Mn.*swap"),
        ("sum_limit = 10", "sum_limit = 1", "lower bounds sum to 1.2"),
        ("high = 600", "high = 873", "key process.T_iso"),
        ("furnace_limit = 1200", 'furnace_limit = "hot"', "constraints.austenitization.furnace"),
        ("furnace_limit = 1200", "furnace = 1200", "takes: furnace_limit"),
        ("furnace_limit = 1200", "furnace_limit = nan", "furnace_limit"),
        ("[constraints.bainite_time]", "[constraints.bainite_tim]", "no working plugin"),
        ("[limits]", "[limits]\nYs = { min = 2, max = 1 }", "key limits.Ys"),
        ("[limits]", "[limits]\nYs = { min = 2, at = { T = 1 } }", "T is not an input"),
        ("[limits]", "[limits]\nToughness = { min = 2 }", "Toughness"),
        ("[priors]", '[priors]\nMs = { table = "../a.csv" }', "into the campaign's folder"),
        ('"inbox"', r'"D:\temp\runs"', "key service.drop_folder.*single quotes"),
        ('"inbox"', r'"C:\Users\lab"', "not valid TOML.*single quotes"),
        ("V = { low = 0,", "Nb = { low = 0, high = 0.1, least = 0.2 }\nV = { low = 0,", "least"),
        ("furnace_limit = 1200", "margin = -5", "0 or more"),
        ("longest_hold = 10800.0", "margin = 20000", "Make the margin smaller"),
        ("[constraints.carbide_free]", "[constraints.carbide_free]\nmargin = 1", "unknown setting"),
        ("T_iso = {", "# T_iso = {", "T_iso"),
        ("furnace_limit = 1200", "furnace_limit = 2000", "furnace_limit: keep it within 0 to 1450"),
        ("[prices]", "[prices]\nXx = 1", "key prices.Xx: Xx is not a chemical element"),
        ("[priors]", '[priors]\nMs = { file = "a.json" }', "Ms takes no prior file"),
        ("[limits]", "[limits]\nC = { max = 1 }", "C, which is an input"),
        ("[formulas]", '[formulas]\nT_austenite = "C"', "which austenitization builds on"),
    ],
)
def test_a_broken_file_is_refused_with_its_key(campaign, old, new, cause):
    edit(campaign, old, new)
    with pytest.raises(Refusal, match=cause) as refusal:
        campaign.status(), campaign.space(10)
    assert "campaign.toml" in str(refusal.value)


def test_a_setting_moves_its_constraint(campaign):
    assert campaign.predict(ALLOY)[0]["bainite_time"] == "accepted"
    edit(campaign, "longest_hold = 10800", "longest_hold = 10")
    assert campaign.predict(ALLOY)[0]["bainite_time"] == "rejected"


def test_a_margin_is_in_the_quantity_s_unit_also_on_a_log_scale(campaign):
    def clearance():
        with campaign.workspace.reading() as models:
            (margin,) = Assessment(models, Rows.of(**ALLOY)).margins_of("bainite_time")
            return margin.z[0]

    usual = clearance()
    edit(campaign, "longest_hold = 10800", "longest_hold = 900")
    shorter = clearance()
    edit(campaign, "longest_hold = 900", "margin = 9900\nlongest_hold = 10800")
    assert clearance() == pytest.approx(shorter) and shorter < usual - 1
    assert campaign.study.statement("bainite_time") == "t90 below hold_s and 10800 s by 9900 s"


def test_a_margin_moves_a_limit_that_is_a_variable(campaign):
    clear = ALLOY["T_iso"] - campaign.predict(ALLOY)[0]["Ms"]
    edit(campaign, "martensite_start]", f"martensite_start]\nmargin = {clear + 1}")
    above, below = campaign.predict([ALLOY | {"T_iso": 377}, ALLOY])
    assert (above["martensite_start"], below["martensite_start"]) == ("likely", "possible")


def test_each_quantity_of_a_constraint_takes_its_own_margin(campaign):
    edit(campaign, "furnace_limit = 1200", "margin = 20\nmargin_austenite_window = 50")
    assert campaign.study.statement("austenitization") == (
        "T_austenite below T_soak and 1200 °C by 20 K; T_austenite_end above T_soak by 20 K; "
        "austenite_window above 0 K by 50 K; the soak below 1200 °C by 20 K"
    )


def test_a_constraint_is_stated_with_its_conditions(tmp_path):
    study = Campaign.create(tmp_path, "hot-strength").study
    assert study.statement("hot_yield") == "yield_strength above 300 MPa at T_test 550 °C"


def test_any_quantity_takes_a_limit(campaign):
    edit(
        campaign, "[limits]", "[limits]\nYs = { min = 3000 }\ncost = { max = 50 }\nKV = { min = 1 }"
    )
    edit(campaign, "[properties]", '[properties]\nKV = { unit = "J" }')
    (row,) = campaign.predict(ALLOY)
    assert (row["unknown"], row["KV"]) == ("KV", None)
    assert (row["Ys_limit"], row["cost_limit"], row["KV_limit"]) == (
        "rejected",
        "accepted",
        "possible",
    )


def test_cost_is_the_weighted_price(campaign):
    prices = campaign.study.config.prices
    contents = {name: ALLOY[name] for name in campaign.study.space.elements}
    contents["Fe"] = 100 - sum(contents.values())
    expected = sum(prices[name] * content / 100 for name, content in contents.items())
    assert campaign.predict(ALLOY)[0]["cost"] == pytest.approx(expected, rel=1e-4)


def test_a_changed_file_recalibrates(campaign):
    campaign.ingest([ALLOY | {"melt": "A", "Ms": 320}])
    edit(campaign, "furnace_limit = 1200", "furnace_limit = 1000")
    assert "changed" in campaign.status()["notes"][0]
    campaign.space(100)
    *_, first, second = campaign.status()["calibrations"]
    assert second["mid"] < 0.7 * first["mid"]
    assert not campaign.status()["notes"]


def test_init_leaves_out_constraints_and_never_overwrites(tmp_path):
    campaign = Campaign.create(tmp_path, without=["bainite_time", "austenitization"])
    assert list(campaign.space(100)["constraints"]) == [
        "bainite_start",
        "martensite_start",
        "stable_austenite",
        "quenchable",
        "carbide_free",
    ]
    with pytest.raises(Refusal, match="already has"):
        Campaign.create(tmp_path)
    with pytest.raises(Refusal, match="has no constraint"):
        Campaign.create(tmp_path / "other", without=["nonsense"])
    assert not (tmp_path / "other").exists()
