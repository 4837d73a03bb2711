"""What a campaign learns from results, all of them made up."""

import copy
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from planner import Campaign, Rows
from planner.calibration import drift
from planner.calibration.calibrated import Models
from planner.region.assessment import Assessment

ALLOY = {"C": 0.45, "Si": 2.2, "Mn": 1.6, "Cr": 0.6, "Al": 0.5, "Mo": 0.2, "V": 0}
ELEMENTS, RECIPE = ",".join(ALLOY), ",".join(map(str, ALLOY.values()))


def predicted(campaign, **changes):
    return campaign.predict(ALLOY | {"T_iso": 350} | changes)[0]


def series(campaign, count):
    """Alloys that differ, each with its predicted Ms and t90."""
    carbon, manganese = np.linspace(0.3, 0.7, count), np.resize([1.0, 1.8, 1.4], count)
    alloys = [ALLOY | {"C": c, "Mn": mn} for c, mn in zip(carbon.round(3), manganese, strict=True)]
    rows = campaign.predict([alloy | {"T_iso": 380} for alloy in alloys])
    return [(",".join(str(row[name]) for name in ALLOY), row) for row in rows]


def test_holds_that_disagree_are_not_accepted(campaign, results_sheet):
    times = ["560", "640", ">10800", ">10800", ">10800"]
    lines = [f"L7,s{n},{RECIPE},350,310,{time},<50" for n, time in enumerate(times)]
    campaign.ingest(results_sheet(*lines, header=f"melt,specimen,{ELEMENTS},T_iso,Ms,t90,Ms_RA"))
    for row in (predicted(campaign), predicted(campaign, melt="L7")):
        assert row["bainite_time"] != "accepted" and row["p_accept"] < 0.85
        assert row["t90_low"] < 560 and row["t90_high"] > 10800


@pytest.mark.parametrize("half_widths", [1.7, 2.1, 4])
def test_one_surprising_ms_makes_no_hold_accepted(campaign, results_sheet, half_widths):
    before = predicted(campaign)
    typed = before["Ms"] - half_widths * (before["Ms"] - before["Ms_low"])
    campaign.ingest(results_sheet(f"L7,{RECIPE},350,{typed:.0f},,600,<50"))
    for named in ({}, {"melt": "L7"}):
        assert predicted(campaign, T_iso=before["Ms"], **named)["martensite_start"] != "accepted"


@pytest.mark.parametrize(("element", "content"), [("W", 2), ("Zr", 0.05)])
def test_an_element_that_the_prior_lacks_widens_and_is_learned(
    campaign, results_sheet, element, content
):
    plain, dosed = predicted(campaign), predicted(campaign, **{element: content})
    assert dosed["t90_high"] / dosed["t90_low"] > 1.1 * plain["t90_high"] / plain["t90_low"]
    lines = [
        f"H{n}{added},{recipe},{added},380,{row['t90'] / (3 if added else 1):.0f}"
        for n, (recipe, row) in enumerate(series(campaign, 6))
        for added in (0, content)
    ]
    campaign.ingest(results_sheet(*lines, header=f"melt,{ELEMENTS},{element},T_iso,t90"))
    effect = predicted(campaign)["t90"] / predicted(campaign, **{element: content})["t90"]
    assert effect == pytest.approx(3, rel=0.25)


def test_another_lab_s_offset_stays_its_own(campaign, results_sheet):
    before, alloys = predicted(campaign)["Ms"], series(campaign, 15)
    old = [f"O{n},{recipe},{row['Ms'] + 25:.0f},old" for n, (recipe, row) in enumerate(alloys)]
    new = [f"N{n},{recipe},{row['Ms']:.0f}," for n, (recipe, row) in enumerate(alloys[3::4])]
    campaign.ingest(results_sheet(*old, *new, header=f"melt,{ELEMENTS},Ms,lab"))
    assert predicted(campaign)["Ms"] == pytest.approx(before, abs=5)


def test_an_unanalysed_element_is_not_taken_as_absent(campaign, results_sheet):
    before = predicted(campaign)["Ms"]
    campaign.ingest(results_sheet(f"A,{RECIPE},,{before:.0f},,,"))
    campaign.ingest(results_sheet(f"B,0.45,2.2,,0.6,0.5,0.2,0,,{before:.0f},,,"))
    assert predicted(campaign)["Ms"] == pytest.approx(before, abs=2)


def test_held_out_errors_are_those_of_a_lab_without_the_fold(campaign, results_sheet, tmp_path):
    lines = [
        f"A{n},{recipe},380,{row['Ms'] + 9 * n:.0f},{row['Bs'] + 20:.0f},{row['t90'] * 2:.0f},"
        for n, (recipe, row) in enumerate(series(campaign, 3))
    ]
    campaign.ingest(results_sheet(*lines))
    other = Campaign.create(tmp_path / "other")
    other.ingest(results_sheet(*lines[1:]))
    with campaign.workspace.reading() as models, other.workspace.reading() as without:
        errors = Models(models.study, models.contents).folds().errors("t90")[0]
        first = Rows.of(**models.contents.melts["A0"].composition, T_iso=380)
        posterior = without.at(without.study.space.with_defaults(first)).posterior("t90")
    error = np.log10(float(lines[0].split(",")[-2])) - posterior.mean
    assert errors[0] == pytest.approx(error[0] / posterior.spread_towards(error)[0], abs=0.01)


def test_an_interval_says_what_it_rests_on(campaign):
    intervals = campaign.space(1000)["intervals"]
    assert [intervals[name]["basis"] for name in ("Ms", "T_austenite", "cost")] == [
        "conformal",
        "stated",
        "exact",
    ]


def test_castings_are_expected_to_fail_near_one_that_did(campaign):
    rows = campaign.propose(1, 1).rows
    here = Rows.of(**{name: rows[0][name] for name in ALLOY})
    far = here.having({"C": 1.2 - here["C"], "Si": 5 - here["Si"], "Cr": 4 - here["Cr"]})
    with campaign.workspace.reading() as models:
        assert models.log_chance_of_casting(here) > -0.3
    campaign.cancel(rows[0]["melt"], failed=True)
    with campaign.workspace.reading() as models:
        near, away = (np.exp(models.log_chance_of_casting(at)) for at in (here, far))
    assert near < 0.55 < 0.65 < away


def test_pearlite_on_every_specimen_is_believed(campaign):
    leaner, richer = ALLOY | {"Mn": 1.3}, ALLOY | {"Mn": 2.6, "Cr": 1.6}
    assert predicted(campaign, **leaner)["quenchable"] == "accepted"
    seen = ALLOY | {"melt": "M01", "pearlite_seen": "yes"}
    campaign.ingest([seen | {"T_iso": hold} for hold in (320, 340, 360, 380)])
    for row in (predicted(campaign, melt="M01"), predicted(campaign, **leaner)):
        assert row["pearlite_seen"] > 0.8 and row["quenchable"] in ("possible", "rejected")
    failed = predicted(campaign, melt="M01")
    assert failed["quenchable"] == "rejected" and failed["p_accept"] < 0.05
    assert predicted(campaign, melt="M01", quench_rate=1000)["quenchable"] != "rejected"
    assert predicted(campaign, **richer)["pearlite_seen"] < 0.1


@pytest.mark.parametrize("alloy", [ALLOY, ALLOY | {"Mn": 3.5, "Cr": 2.5}])
def test_one_failure_that_was_seen_withholds_accepted(campaign, alloy):
    """However far the prior is from it, and however many holds of the melt were clean."""
    clean = [{"specimen": f"c{n}", "T_iso": 300 + n, "pearlite_seen": "no"} for n in range(8)]
    failed = {"specimen": "f", "T_iso": 350, "pearlite_seen": "yes"}
    campaign.ingest([alloy | {"melt": "M01"} | row for row in (*clean, failed)])
    assert predicted(campaign, **alloy, melt="M01")["quenchable"] in ("likely", "possible")


@pytest.mark.parametrize(("below", "within", "width"), [(45, 6, 52), (70, 10, 64)])
def test_readings_that_agree_are_no_outliers(campaign, below, within, width):
    found = round(predicted(campaign)["Bs"] - below)
    holds = [{"specimen": f"s{n}", "T_iso": 340 + n, "Bs": found + n - 2} for n in range(4)]
    campaign.ingest([ALLOY | {"melt": "M01"} | hold for hold in holds])
    row = predicted(campaign)
    assert row["Bs"] == pytest.approx(found, abs=within) and row["Bs_high"] - row["Bs_low"] < width


def test_counts_of_zero_meet_a_limit_of_zero(campaign, declare, cases):
    declare(campaign, "properties", "pores = { plausible = [0, 100] }")
    declare(campaign, "limits", "pores = { max = 0 }")
    campaign.ingest(cases / "pores.csv")
    row = predicted(campaign, Mn=1.4, Mo=0.3)
    assert (row["pores_high"], row["pores_limit"]) == (0, "accepted")


def test_two_limits_on_one_quantity_have_the_closed_form(campaign, declare):
    declare(campaign, "limits", "HV = { min = 449, max = 451 }")
    with campaign.workspace.reading() as models:
        window = [condition for condition in models.study.conditions if condition.quantity == "HV"]
        judged = Assessment(models, Rows.of(**ALLOY, T_iso=[300, 330, 380]), window)
        hardness, inflation = judged.predictions.posterior("HV"), models.inflation("HV")
        scale = models.study.quantities["HV"].scale
    ends = scale.forward(np.array([[449.0], [451.0]]), hardness.rows)
    spread = inflation * hardness.spread_towards(ends - hardness.mean)
    below, above = stats.norm.cdf(ends, hardness.mean, spread)
    np.testing.assert_allclose(judged.p_accept, above - below, rtol=0.01)


def test_a_step_over_time_is_named_and_another_lab_cures_it(campaign, cases, tmp_path):
    rows = pd.read_csv(cases / "drift_weeks.csv")
    campaign.ingest(rows)
    with campaign.workspace.reading() as models:
        (note,) = drift.steps(models)
    size = re.match(r"Ms stepped up by (\d+) °C on 2025-03-03", note)
    assert int(size[1]) == pytest.approx(25, abs=2)

    cured = Campaign.create(tmp_path / "cured")
    cured.ingest(rows.assign(lab=np.where(rows["date"] < "2025-03-03", "old", "")))
    with cured.workspace.reading() as models:
        assert not list(drift.steps(models))
    newest = rows.iloc[-1]
    row = cured.predict(newest[list(ALLOY)].to_dict() | {"T_iso": 350})[0]
    assert row["Ms"] == pytest.approx(newest["Ms"], abs=6)


@pytest.mark.parametrize("named", ["melt", "specimen"])
def test_a_step_in_a_control_melt_is_not_taken_for_noise(campaign, named):
    """The control alloy is cast again each week, or one melt of it is cut again."""
    dates = pd.date_range("2025-01-06", periods=16, freq="7D").strftime("%Y-%m-%d")
    found = [310 + week % 3 + 30 * (week >= 8) for week in range(16)]
    campaign.ingest(pd.DataFrame(ALLOY | {"melt": "K", named: dates, "date": dates, "Ms": found}))
    with campaign.workspace.reading() as models:
        assert re.match("Ms stepped up by 3[01] °C on 2025-03-03", next(drift.steps(models)))


def test_a_typing_slip_is_no_step(campaign, cases):
    rows = pd.read_csv(cases / "drift_weeks.csv")[:24]
    rows.loc[23, "Ms"] += 200
    campaign.ingest(rows)
    with campaign.workspace.reading() as models:
        assert not list(drift.steps(models))


def test_a_need_that_can_only_lower_a_quantity_does_not_raise_its_interval(campaign, declare):
    ms = predicted(campaign)["Ms"]
    declare(campaign, "formulas", f'capped = "min(Ms, {ms})"')
    row = predicted(campaign)
    assert row["capped_high"] == pytest.approx(ms, abs=0.1)
    assert row["capped_low"] < ms - 0.75 * (ms - row["Ms_low"])  # A formula has no noise.


def test_an_uncorrected_quantity_is_scored_but_not_moved(campaign):
    before = predicted(campaign)["Ms"]
    found = [row | {"Ms": row["Ms"] + 60} for _, row in series(campaign, 8)]
    campaign.ingest(
        [{name: row[name] for name in (*ALLOY, "Ms")} | {"melt": f"M{row['C']}"} for row in found]
    )
    with campaign.workspace.reading() as models:
        study = copy.copy(models.study)
        study.quantities = study.quantities | {
            "Ms": replace(study.quantities["Ms"], corrected=False)
        }
        interval = Models(study, models.contents).at(Rows.of(**ALLOY, T_iso=350)).interval("Ms")
    assert interval.centre == pytest.approx(study.quantities["Ms"].prior.mean(Rows.of(**ALLOY)))
    assert interval.high[0] > before + 50


@pytest.mark.parametrize(
    ("template", "treatment"),
    [("austempering", {"T_iso": 350, "hold_s": 7200}), ("continuous-cooling", {"cooling_rate": 1})],
)
def test_a_counted_share_is_forecast_and_used(tmp_path, few_points, template, treatment):
    campaign = Campaign.create(tmp_path, template)
    (before,) = campaign.predict(ALLOY | treatment)
    stored = campaign.ingest(
        [ALLOY | treatment | {"melt": "A", "f_martensite": 40, "f_bainite": 50}]
    )
    for row in stored.results:
        assert row["predicted"] == pytest.approx(before[row["quantity"]], abs=0.1)
    assert not any("left out" in note for note in stored.notes)
    (after,) = campaign.predict(ALLOY | treatment | {"melt": "A"})
    assert abs(after["f_martensite"] - 40) < abs(before["f_martensite"] - 40)
