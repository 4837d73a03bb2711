import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from planner import Campaign, Interval, Refusal, Rows
from planner.cli import main
from planner_steel.austenitization.constraint import planner_quantities
from planner_steel.austenitization.retraining import fit_window, read_windows
from planner_steel.austenitization.soak import planned_temperature

EDGE, WIDTH = planner_quantities()[:2]
S3 = Rows.of(C=0.41, Si=1.49, Mn=0.89, Cr=1.2, Al=0.1, Mo=0.68, V=0.1)


def advice(edge, half_interval, width, furnace_limit):
    edge, width = np.array([edge]), np.array([width])
    intervals = {
        "T_austenite": Interval(edge, edge - half_interval, edge + half_interval),
        "austenite_window": Interval(width, width, width),
    }
    return planned_temperature(intervals, {"furnace_limit": furnace_limit}).item()


def invented_table(count=1500):
    """Two carbides and a solidus, as straight lines. The window shuts at high C and Ni."""
    carbon, nickel = np.random.default_rng(0).uniform((0.1, 0), (1, 5), (count, 2)).T
    solvi = np.array([800 + 400 * carbon, 900 + 60 * nickel])
    table = pd.DataFrame({"C": carbon, "Ni": nickel, "Mo": 0.0, "T_low_C": solvi.max(axis=0)})
    table["T_high_C"] = 1450 - 250 * carbon - 30 * nickel
    table["low_limit"] = np.array(["A", "B"])[solvi.argmax(axis=0)]
    table.loc[table.T_low_C > table.T_high_C, "T_low_C":] = None
    return table.round(3)


@pytest.mark.parametrize("limit", [960, 1050, 1100, 1200, 1300])
def test_the_shipped_surrogate_agrees_with_the_published_table(shared_data, limit):
    table = pd.read_csv(shared_data / "calphad" / "austenite_windows.csv")
    rows = Rows.of(**table.loc[:, "C":"V"], undissolved=0)
    passes = (EDGE.prior.mean(rows) < limit) & (WIDTH.prior.mean(rows) > 0)
    assert np.mean(passes == (table.T_low_C < limit)) > 0.993


def test_the_shipped_surrogate_knows_graphite():
    assert EDGE.prior.mean(Rows.of(C=0.93, Si=3.55, Al=0.7)) == pytest.approx(984, abs=4)


def test_microalloy_carbides_that_may_stay_neither_fail_nor_overheat_an_alloy(campaign):
    alloy = {"C": 0.7, "Si": 1.5, "Mn": 1.5, "Cr": 0.5, "Al": 0, "Mo": 0, "V": 0.2, "Nb": 0.03}
    settings = campaign.folder / "campaign.toml"
    text = settings.read_text("utf-8").replace("furnace_limit = 1200", "furnace_limit = 950")
    settings.write_text(text, "utf-8")
    [pinned] = campaign.predict(alloy | {"T_iso": 300})
    assert pinned["austenitization"] == "accepted"
    settings.write_text(text.replace("undissolved = 0.25", "undissolved = 0"), "utf-8")
    [dissolved] = campaign.predict(alloy | {"Nb": 0, "T_iso": 300})
    assert dissolved["austenitization"] == "rejected"


def test_carbides_that_may_stay_change_nothing_where_ferrite_goes_last():
    rows = Rows.of(C=0.25, Si=3, Mn=1, Al=0.5, V=0.2, undissolved=[0, 0.25])
    assert np.ptp(EDGE.prior.mean(rows)) == np.ptp(WIDTH.prior.mean(rows)) == 0


def test_a_real_melt_is_austenitic_where_its_makers_held_it():
    assert EDGE.prior.mean(S3) < 960 < EDGE.prior.mean(S3) + WIDTH.prior.mean(S3)
    assert 10 < EDGE.prior.spread(S3) < 16


@pytest.mark.parametrize("quantity", [EDGE, WIDTH], ids=lambda quantity: quantity.name)
@pytest.mark.parametrize(
    ("change", "least", "most"),
    [
        ({"P": 0.01, "S": 0.005, "Cu": 0.03, "Fe": 95.0, "T_iso": 350.0}, 1, 1.05),
        ({"C": 0.9}, 1.5, 3),
        ({"Al": 4.0}, 1.1, 2),
        ({"Si": 0.2}, 3, 10),
        ({"Ni": 3.0}, 10, 30),
        ({"Nb": 0.04, "Ti": 0.02, "N": 0.006}, 1, 1.05),
        ({"Nb": 0.04, "undissolved": 0.0}, 10, 30),
        ({"Mn": 4.0, "Cr": 4.0, "Mo": 4.0}, 10, 30),
    ],
)
def test_the_spread_grows_with_what_is_unknown(quantity, change, least, most):
    assert least <= quantity.prior.stretch(S3.having(change)) < most


@given(
    st.dictionaries(st.sampled_from(["C", "Si", "Cr", "V", "Ni"]), st.floats(0, 100), min_size=1)
)
def test_any_composition_gets_finite_answers(contents):
    rows = Rows.of(**contents)
    for prior in (EDGE.prior, WIDTH.prior):
        assert np.isfinite([prior.mean(rows), prior.spread(rows)]).all()


@pytest.mark.parametrize(
    ("edge", "half_interval", "width", "expected"),
    [
        (921, 20, 400, 980),
        (921, 71, 400, 995),
        (921, np.inf, 400, 1000),
        (760, 20, 600, 850),
        (1150, 20, 20, 1160),
        (1190, 20, 100, 1200),
        (1200, 20, -20, 1170),
    ],
)
def test_the_advice_keeps_a_margin_without_melting_the_specimen(
    edge, half_interval, width, expected
):
    assert advice(edge, half_interval, width, 1200) == expected


@given(st.floats(750, 1300), st.floats(0, 300), st.floats(10, 600), st.floats(900, 1400))
def test_the_advice_can_be_set_and_lies_in_a_reachable_window(edge, half_interval, width, limit):
    temperature = advice(edge, half_interval, width, limit)
    assert temperature % 5 == 0
    assert temperature <= min(limit, edge + width)
    assert temperature > edge or edge > limit - 5


def test_a_labs_result_corrects_like_melts_and_does_not_vouch_for_nickel(tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(main, ["-C", *map(str, (tmp_path / "lab", *arguments))])
        assert result.exit_code == 0, result.output
        return result.stdout

    others = ["bainite_start", "martensite_start", "bainite_time", "stable_austenite"]
    others += ["quenchable", "carbide_free"]
    run("init", tmp_path / "lab", "--no-reference", *(f"--without={name}" for name in others))
    sheet = pd.DataFrame(S3).assign(melt="M1", T_iso=350, Ni=0)
    sheet.assign(T_austenite=885).to_csv(tmp_path / "results.csv", index=False)
    pd.concat([sheet, sheet.assign(melt="M2", Ni=3)]).to_csv(tmp_path / "alloys.csv", index=False)
    run("ingest", tmp_path / "results.csv")

    like, nickel = json.loads(run("predict", tmp_path / "alloys.csv", "--format", "json"))
    assert 875 < like["T_austenite"] < 885
    assert like["austenitization"] == "accepted"
    assert nickel["T_austenite"] == pytest.approx(EDGE.prior.mean(S3).item(), abs=10)
    assert nickel["T_austenite_high"] - nickel["T_austenite_low"] > 500


def test_retraining_learns_another_element_and_where_the_window_shuts(tmp_path):
    invented_table().to_csv(tmp_path / "windows.csv", index=False)
    arguments = [str(tmp_path / "windows.csv"), "--steps", "700", "--assessed", "Ni", "2"]
    result = CliRunner().invoke(fit_window, arguments, obj=tmp_path, catch_exceptions=False)
    assert 'T_austenite = { file = "austenite_window.json" }' in result.stderr

    figures = json.loads((tmp_path / "austenite_window.json").read_text())
    edge, width = EDGE.refit(figures), WIDTH.refit(figures)
    rows = Rows.of(C=[0.45, 0.2, 0.95], Ni=[0.5, 4, 4.5])
    assert edge.mean(rows)[:2] == pytest.approx([980, 1140], abs=5)
    assert list(width.mean(rows) > 0) == [True, True, False]
    assert edge.stretch(rows)[0] == 1 < 2 < edge.stretch(rows)[1]
    assert edge.stretch(rows.having({"Mo": 2.0})).min() > 10

    settings = Campaign.create(tmp_path).folder / "campaign.toml"
    lines = "\n".join(result.stderr.splitlines()[-2:])
    settings.write_text(
        settings.read_text("utf-8").replace("[priors]", f"[priors]\n{lines}"), "utf-8"
    )
    (row,) = Campaign(tmp_path).predict({"C": 0.45, "Si": 0, "Mn": 0, "Ni": 0.5, "T_iso": 350})
    assert row["T_austenite"] == pytest.approx(980, abs=5)

    again = CliRunner().invoke(fit_window, arguments, obj=tmp_path)
    assert "exists" in str(again.exception)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.head(100), "the fit needs 500"),
        (lambda table: table.drop(columns="T_high_C"), "both as numbers"),
        (lambda table: table.assign(T_high_C=700), "T_low_C below T_high_C"),
        (lambda table: table.assign(Ni=table.Ni.mask(table.index == 3)), "row 5 gives no Ni"),
        (lambda table: table.assign(low_limit=table.index), "over 30 phases"),
    ],
)
def test_a_table_that_cannot_teach_is_refused(tmp_path, spoil, message):
    spoil(invented_table(700)).to_csv(tmp_path / "windows.csv", index=False)
    with pytest.raises(Refusal, match=message):
        read_windows(tmp_path / "windows.csv")
