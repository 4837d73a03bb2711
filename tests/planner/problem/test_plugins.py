import sys
from importlib.metadata import entry_points

import pytest

from planner import Campaign, Refusal
from planner.problem import registry
from planner.testing import check_plugin

ALLOY = {"C": 0.4, "Si": 1.5, "Mn": 0.9, "Cr": 1.2, "Al": 0.1, "Mo": 0.7, "V": 0.1, "T_iso": 375}


def plugin(quantities, limit=1.0):
    return f"""
    @hookimpl
    def planner_quantities():
        return [{quantities}]

    @hookimpl
    def planner_constraints():
        below = Inequality("X", "<", {limit})
        return [Constraint("small", "Small", [below], joins=("austempering",))]
    """


def quantity(prior, more="", name="X"):
    return f'Quantity("{name}", "%", "Something", (-1000, 1000), {prior}, {more})'


def test_a_fixed_rule_has_no_doubt(install_plugin, tmp_path):
    install_plugin(plugin(quantity('Prior(lambda r: r["C"] + r["Mn"] / 6)'), limit=0.6))
    campaign = Campaign.create(tmp_path / "c")
    rows = campaign.predict([ALLOY, ALLOY | {"C": 0.46}])
    assert [row["small"] for row in rows] == ["accepted", "rejected"]
    assert rows[0]["X_low"] == rows[0]["X"] == rows[0]["X_high"] == 0.55


def test_a_formula_on_other_quantities_inherits_their_doubt(install_plugin, tmp_path):
    needs = 'needs={"Ms": Need("Ms"), "Bs": Need("Bs")}'
    install_plugin(plugin(quantity('Prior(lambda r: r["Bs"] - r["Ms"])', needs)))
    near, far = Campaign.create(tmp_path / "c").predict([ALLOY, ALLOY | {"Al": 3.5, "Mn": 3}])
    assert near["X"] == pytest.approx(near["Bs"] - near["Ms"], abs=0.1)
    assert 20 < near["X_high"] - near["X_low"] < far["X_high"] - far["X_low"]


def test_a_new_quantity_is_ingested_learned_and_planned_for(
    install_plugin, tmp_path, results_sheet, few_points
):
    install_plugin(
        plugin(quantity('Prior(lambda r: 10 * r["C"], residual=2, lab=4, noise=0.5)'), 9)
    )
    campaign = Campaign.create(tmp_path / "c")
    lines = [f"A{n},{c},1.5,0.9,1.2,0.1,0.7,0.1,375,{10 * c + 4}" for n, c in enumerate([0.3, 0.5])]
    campaign.ingest(results_sheet(*lines, header="melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,X"))
    assert campaign.predict(ALLOY)[0]["X"] == pytest.approx(8, abs=0.5)
    assert campaign.propose(1, 1).rows[0]["X"] is None


def test_installing_a_plugin_leaves_existing_campaigns_alone(campaign, install_plugin):
    install_plugin(plugin(quantity('Prior(lambda r: r["C"])')))
    assert "small" not in Campaign(campaign.folder).predict(ALLOY)[0]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import a_library_that_is_missing", "a_library_that_is_missing"),
        ("@hookimpl\ndef planner_constraint(): ...", "planner_constraint"),
        ("@hookimpl\ndef planner_quantities(): return ['Ms']", "must give Quantity"),
        (plugin(quantity(None, name="Ms")), "taken by the plugin martensite_start"),
        (plugin(quantity(None, name="Mn")), "element"),
    ],
)
def test_a_plugin_that_cannot_load_is_named_and_adds_nothing(
    install_plugin, planner_cli, source, cause
):
    install_plugin(source)
    listed = {row["name"]: row for row in planner_cli("plugins --format csv").rows}
    assert cause in listed["outsider"]["status"]
    assert listed["bainite_time"]["status"] == "ok"
    assert "small" not in registry.load().constraints


WRAPPER = """
    from dataclasses import replace

    @hookimpl(wrapper=True)
    def planner_constraints():
        answers = yield
        return [[replace(c, description={text}) for c in answer] for answer in answers]
"""


def test_a_wrapper_sees_every_plugin_and_one_that_fails_is_left_out(install_plugin):
    assert "ZeroDivisionError" in install_plugin(WRAPPER.format(text="1 / 0"), "broken").error
    assert install_plugin(WRAPPER.format(text="'Wrapped'")).error is None
    plugins = registry.load()
    assert plugins.constraints["bainite_time"].description == "Wrapped"
    assert plugins.owners["constraints", "bainite_time"].name == "bainite_time"


def test_hooks_are_called_in_the_order_that_they_ask_for(install_plugin):
    for name, option in [("early", "tryfirst=True"), ("plain", ""), ("late", "trylast=True")]:
        hook = f"def planner_regressors(): return [Regressor('{name}', print)]"
        install_plugin(f"@hookimpl({option})\n{hook}", name)
    order = list(registry.load().regressors)
    assert (order[0], order[1], order[-1]) == ("early", "plain", "late")


def test_a_name_belongs_to_its_templates(install_plugin, tmp_path):
    def declare(value, template):
        declared = quantity(f"Prior(lambda r: {value} + 0 * r['C'])", f"templates=('{template}',)")
        return f"@hookimpl\ndef planner_quantities(): return [{declared}]"

    def limited(template):
        campaign = Campaign.create(tmp_path / template, template)
        path = campaign.folder / "campaign.toml"
        path.write_text(path.read_text().replace("[limits]", "[limits]\nX = { min = 0 }"))
        return campaign

    assert install_plugin(declare(1, "austempering"), "one").error is None
    assert install_plugin(declare(2, "cgi"), "two").error is None
    assert "taken by the plugin two" in install_plugin(declare(3, "cgi"), "three").error
    assert limited("austempering").predict(ALLOY)[0]["X"] == 1
    with pytest.raises(Refusal, match=r"X, which is for .*, not hot-strength") as refusal:
        limited("hot-strength").space(10)
    assert "X" not in str(refusal.value).partition("Available")[2]


def test_a_campaign_that_needs_a_failed_plugin_refuses_but_shows_its_status(
    campaign, install_plugin
):
    install_plugin("raise ImportError('no licence server')")
    with (campaign.folder / "campaign.toml").open("a") as settings:
        settings.write("\n[constraints.small]\n")
    with pytest.raises(Refusal, match=r"small.*outsider.*no licence server"):
        campaign.propose()
    assert campaign.status()["pending"] == 0
    assert "outsider" in campaign.status()["notes"][0]


@pytest.mark.parametrize(
    ("quantities", "cause"),
    [
        (quantity("Prior(lambda r: np.zeros(3))"), "shape"),
        (quantity('Prior(lambda r: np.where(r["C"] > 0.9, np.nan, 0))'), "NaN"),
        (quantity("Prior(lambda r: 1 / 0)"), "ZeroDivisionError"),
        (
            quantity(None, 'needs={"Z": Need("Z")}')
            + ","
            + quantity(None, 'needs={"X": Need("X")}', "Z"),
            "X needs Z needs X",
        ),
    ],
)
def test_wrong_output_and_cycles_are_refused_with_the_plugin_named(
    install_plugin, tmp_path, quantities, cause
):
    install_plugin(plugin(quantities))
    with pytest.raises(Refusal, match=f"plugin outsider.*{cause}"):
        Campaign.create(tmp_path / "c").space(1000)


def test_a_plugin_that_raises_halfway_through_an_ingest_stores_nothing(
    install_plugin, tmp_path, results_sheet, few_points
):
    install_plugin(plugin(quantity('Prior(lambda r: np.where(r["C"] > 1.1, np.nan, 0), noise=1)')))
    campaign = Campaign.create(tmp_path / "c")
    before = (campaign.folder / "lab.sqlite").read_bytes()
    sheet = results_sheet("A,1.2,1.5,1,1,0,0,0,300,0.1", header="melt,C,Si,Mn,Cr,Al,Mo,V,T_iso,X")
    with pytest.raises(Refusal, match="outsider"):
        campaign.ingest(sheet)
    assert (campaign.folder / "lab.sqlite").read_bytes() == before


def test_a_new_plugin_version_recalibrates(campaign, install_plugin):
    campaign.ingest([ALLOY | {"melt": "A", "Ms": 320}])
    for plugin in registry.load().plugins:
        plugin.version = "9.9"
    Campaign(campaign.folder).space(10)
    assert campaign.status()["calibrations"][-1]["reason"] == "settings or plugins changed"


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        ('Prior(lambda r: 5000 + r["C"])', "Is it in that unit"),
        ("Prior(lambda r: np.random.rand(r.count))", "not deterministic"),
        ('Prior(lambda r: r["C"] - r["C"].mean())', "alone"),
        ('Prior(lambda r: np.multiply(r["V"], 0.5, out=r["V"]))', "changes the rows"),
        ('Prior(lambda r: r["C"][:, None])', "shape"),
    ],
)
def test_the_contract_test_finds_faults(install_plugin, prior, cause):
    install_plugin(plugin(quantity(prior)))
    with pytest.raises(AssertionError, match=cause):
        check_plugin("outsider")


@pytest.mark.parametrize(
    "name",
    [
        "austenitization",
        "bainite_start",
        "martensite_start",
        "bainite_time",
        "stable_austenite",
        "carbide_free",
    ],
)
def test_our_own_plugins_keep_the_contract(name):
    assert check_plugin(entry_points(group="alloy_planner")[name].value) is None


def test_the_scaffold_passes_its_own_test(planner_cli, tmp_path, monkeypatch):
    planner_cli(f"new-plugin low_distortion {tmp_path}")
    package = tmp_path / "planner-low-distortion"
    monkeypatch.syspath_prepend(package)
    names = {}
    exec((package / "test_low_distortion.py").read_text(), names)
    names["test_the_plugin_keeps_the_contract"]()
    assert sys.modules.pop("planner_low_distortion")
    assert "already exists" in planner_cli(f"new-plugin low_distortion {tmp_path}", 1).stderr
    assert "cannot name" in planner_cli(f"new-plugin ../up {tmp_path}", 1).stderr
