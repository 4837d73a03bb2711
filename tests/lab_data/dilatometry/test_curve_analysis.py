"""Simulated runs, whose true readings are known."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab_data.dilatometry import Curve, Kind, analyze, plot
from lab_data.errors import Refusal
from scripts.simulated_runs import Instrument, Steel, Treatment, simulate

ROUGH = Instrument(
    noise=1e-5, drift=8e-5, curvature=8e-9, spikes=6, rebound=12, dip=1e-4, valve_step=3e-5
)
STEEL = Steel(Ms=280, Ms_RA=120, t90=300)


def run(steel=STEEL, instrument=ROUGH, **treatment):
    return simulate(steel, Treatment(**treatment), instrument)


def number(value):
    assert value.relation == "="
    assert value.uncertainty > 0
    return value.number


@given(
    decades=st.floats(1.3, 4),
    avrami=st.floats(1, 4),
    ms_ra=st.floats(40, 400),
    watched=st.floats(3, 12),
    final_rate=st.sampled_from([None, 1, 20]),
)
def test_a_finished_hold_gives_t90_and_ms_ra(decades, avrami, ms_ra, watched, final_rate):
    steel = Steel(Ms=400, Ms_RA=ms_ra, t90=10**decades, avrami=avrami)
    analysis = analyze(run(steel, holds=((440, watched * steel.t90),), final_rate=final_rate))
    assert analysis.kind == Kind.HOLD
    assert analysis.process == {"T_iso": pytest.approx(440, abs=1)}
    assert np.log10(number(analysis.results["t90"])) == pytest.approx(decades, abs=0.04)
    assert number(analysis.results["Ms_RA"]) == pytest.approx(ms_ra, abs=10)
    assert "Ms" not in analysis.results


def test_the_programme_is_read_from_the_curve():
    analysis = analyze(run(holds=((350, 1500),), cooling_rate=35, soak=(920, 600)))
    expected = {"T_soak": 920, "soak_s": 600, "cooling_rate": 35, "T_iso": 350, "hold_s": 1500}
    for name, value in (expected | {"Ac1": STEEL.Ac1, "Ac3": STEEL.Ac3}).items():
        assert number(analysis[name]) == pytest.approx(value, rel=0.01)


@pytest.mark.parametrize("method", ["tangent", "offset"])
def test_a_curved_baseline_is_no_martensite(method):
    analysis = analyze(run(replace(STEEL, Ms_RA=-50), end=30), method)
    bound = analysis.results["Ms_RA"]
    assert bound.relation == "<"
    assert 30 < bound.number < 40


def test_small_spikes_in_a_noisy_final_cooling_are_no_martensite():
    rng = np.random.default_rng(0)
    for seed in range(25):
        instrument = Instrument(noise=3e-5, kelvins_per_row=2)
        curve = simulate(Steel(), Treatment(), instrument, seed)
        curve.strain[-rng.integers(1, 300, 6)] += rng.uniform(-3e-4, 3e-4, 6)
        assert analyze(curve)["Ms_RA"].relation == "<"


@given(share=st.floats(0.6, 1.1), avrami=st.floats(1, 4))
def test_an_unfinished_hold_bounds_t90_and_gives_the_state_at_its_end(share, avrami):
    analysis = analyze(run(replace(STEEL, avrami=avrami), holds=((350, share * STEEL.t90),)))
    t90, ms_ra = analysis.results["t90"], analysis.results["Ms_RA"]
    assert analysis.kind == Kind.UNFINISHED_HOLD
    assert t90.relation == ">"
    assert 0.4 * STEEL.t90 < t90.number < STEEL.t90
    seconds, steel = analysis.conditions["hold_s"], replace(STEEL, avrami=avrami)
    assert seconds == pytest.approx(share * STEEL.t90, abs=2)
    assert number(ms_ra) == pytest.approx(280 - 160 * steel.progress(seconds), abs=6)
    gained = number(analysis.results["dilatation"])
    assert gained == pytest.approx(steel.dilatation(350, seconds), abs=0.02)


@pytest.mark.parametrize("soak", [(880, 600), (1135, 2), (900, 0.01), (700, 600), (620, 300)])
@pytest.mark.parametrize("holds", [((350, 1500),), ()])
def test_the_soak_is_read_however_short_or_cold(soak, holds):
    analysis = analyze(run(instrument=Instrument(period=0.5), soak=soak, holds=holds))
    assert analysis.conditions["T_soak"] == pytest.approx(soak[0], abs=3)


def test_an_export_that_starts_on_the_quench_shows_no_soak():
    curve = run()
    rows = slice(np.argmax((curve.time > 400) & (curve.temperature < 940)), None)
    cut = Curve(curve.time[rows], curve.temperature[rows], strain=curve.strain[rows])
    assert analyze(cut)["T_soak"] is None


@pytest.mark.parametrize("watched", [2.5, 4, 6, 12, 40])
@pytest.mark.parametrize(("exponent", "tail"), [(1.2, 1), (1.6, 1), (1.1, 3), (2.3, 1)])
def test_a_slow_tail_is_not_taken_for_drift(exponent, tail, watched):
    steel = replace(STEEL, avrami=exponent, tail=tail)
    t90 = analyze(run(steel, Instrument(), holds=((350, watched * 300),))).results["t90"]
    assert t90.relation == "=" or watched < 40
    assert abs(t90.number - 300) < 30 if t90.relation == "=" else 150 < t90.number < 310


@pytest.mark.parametrize(("gain", "relation"), [(-4e-4, "="), (1.5e-4, "="), (8e-4, ">")])
def test_a_straight_tail_is_drift_only_where_an_instrument_could_cause_it(gain, relation):
    curve = run(instrument=Instrument())
    creep = gain * np.clip((curve.time - 500) / 1500, 0, 1)
    t90 = analyze(replace(curve, strain=curve.strain + creep)).results["t90"]
    assert t90.relation == relation
    assert 230 < t90.number < 310


@pytest.mark.parametrize("final_rate", [None, 1])
def test_bainite_from_a_pause_in_the_cooling_leaves_no_ms(final_rate):
    curve = run(replace(STEEL, t90=6), holds=((380, 3.5),), final_rate=final_rate)
    assert not {"Ms", "Ms_cct", "cooling_start"} & set(analyze(curve).results)


def test_a_slow_final_cooling_is_no_plateau_of_a_short_hold():
    steel = replace(STEEL, t90=45, avrami=2.6)
    analysis = analyze(run(steel, holds=((400, 45),), final_rate=0.3))
    assert analysis.kind == Kind.UNFINISHED_HOLD
    assert analysis["hold_s"].number == pytest.approx(45, abs=1.5)


def test_an_idle_hold_leaves_the_ms_of_the_alloy():
    analysis = analyze(run(replace(STEEL, bainite=0)))
    assert analysis.kind == Kind.NO_TRANSFORMATION
    assert number(analysis.results["Ms"]) == pytest.approx(280, abs=3)
    bound = analysis.results["t90"]
    assert (bound.relation, bound.number) == (">", pytest.approx(1500, abs=1))
    assert analysis["Ms_RA"] is None


@pytest.mark.parametrize(
    ("steel", "holds", "kind", "proven"),
    [
        (STEEL, ((250, 1500),), Kind.HOLD_BELOW_MS, {"Ms"}),
        (STEEL, ((230, 20), (400, 1500)), Kind.QUENCH_AND_PARTITION, {"Ms"}),
        (STEEL, ((420, 100), (330, 1500)), Kind.STEPPED_HOLD, set()),
        (
            replace(STEEL, on_cooling=(680, 560, 0.3)),
            ((350, 1500),),
            Kind.TRANSFORMED_BEFORE_HOLD,
            {"pearlite_seen"},
        ),
    ],
)
def test_other_treatments_never_pass_as_ordinary_holds(steel, holds, kind, proven):
    analysis = analyze(run(steel, holds=holds))
    assert analysis.kind == kind
    assert set(analysis.results) == {"Ac1", "Ac3"} | proven
    assert analysis["t90"].relation == ">"
    assert analysis["Ms_RA"] is None


@pytest.mark.parametrize("holds", [((380, 40), (350, 1500)), ((320, 30), (355, 1500))])
def test_a_brief_step_close_to_the_hold_is_a_hold_of_its_own(holds):
    analysis = analyze(run(holds=holds))
    found = [(hold.temperature, hold.duration) for hold in analysis.programme.holds]
    np.testing.assert_allclose(found, holds, atol=2)
    assert set(analysis.results) == {"Ac1", "Ac3"}


def test_a_swinging_controller_makes_no_holds_of_a_slow_cooling():
    swinging = Instrument(ripple=5, ripple_period=13, period=1)
    assert not analyze(run(instrument=swinging, holds=(), cooling_rate=0.2)).programme.holds


def test_a_hold_that_peaks_and_shrinks_proves_no_t90():
    curve = run()
    lost = 2e-6 * np.clip(curve.time - 1000, 0, 1000)
    analysis = analyze(replace(curve, strain=curve.strain - lost))
    assert analysis.kind == Kind.SHRINKING_HOLD
    assert set(analysis.results) == {"Ac1", "Ac3"}


def test_the_offset_lies_where_koistinen_and_marburger_put_it():
    steel = replace(STEEL, koistinen=0.002)
    curve = run(steel, Instrument(noise=1e-6, curvature=0), holds=())
    gap = steel.gap - (22.5e-6 - 14.5e-6) * (steel.Ms - 20)
    undercooling = -np.log(1 - 1e-4 / gap) / steel.koistinen
    assert number(analyze(curve, "offset")["Ms"]) == pytest.approx(280 - undercooling, abs=1.5)
    assert number(analyze(curve)["Ms"]) == pytest.approx(280, abs=2)


@pytest.mark.parametrize("timed", [True, False])
@pytest.mark.parametrize("start", [400, 520, 700])
def test_bainite_or_ferrite_on_cooling_is_never_ms(start, timed):
    steel = Steel(Ms=200, on_cooling=(start, start - 120, 0.6))
    curve = run(steel, holds=(), cooling_rate=0.5)
    analysis = analyze(curve if timed else replace(curve, time=None))
    assert "Ms" not in analysis.results
    assert analysis.process == ({"cooling_rate": pytest.approx(0.5)} if timed else {})
    # The tangent in the middle of this S-curve meets the baseline a sixth of the way down.
    assert number(analysis.results["cooling_start"]) == pytest.approx(start - 20, abs=6)
    assert number(analysis.results["cooling_finish"]) == pytest.approx(start - 120, abs=10)
    assert number(analysis["Ms_secondary"]) == pytest.approx(200, abs=5)
    assert analysis.results["Ms_cct"] == analysis["Ms_secondary"]
    first, second = analysis.transformations
    assert (first.martensite, second.martensite) == (False, True)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_the_lever_rule_shares_out_what_transformed(share):
    steel = Steel(Ms=400, koistinen=0.02, on_cooling=(700, 580, share))
    curve = run(steel, replace(ROUGH, curvature=0), holds=(), cooling_rate=20)
    ferrite, martensite = analyze(curve).transformations
    assert number(ferrite.fraction) == pytest.approx(share, abs=0.04)
    assert number(martensite.fraction) == pytest.approx(1 - share, abs=0.04)


@pytest.mark.parametrize(
    ("stage", "lowest", "highest"), [((680, 560), 44, 48), ((470, 370), 380, 480)]
)
def test_a_cooling_without_martensite_bounds_its_start(stage, lowest, highest):
    steel = Steel(Ms=380, on_cooling=(*stage, 1))
    bound = analyze(run(steel, holds=(), cooling_rate=1, end=40)).results["Ms_cct"]
    assert bound.relation == "<"
    assert lowest < bound.number < highest


def test_without_time_there_are_only_temperatures():
    analysis = analyze(replace(run(), time=None))
    assert set(analysis.readings) == {"T_soak", "Ac1", "Ac3", "T_iso", "Ms_RA"}


def test_a_ramp_that_stops_short_of_ac3_gives_a_bound():
    curve = run()
    rows = slice(np.argmax(curve.temperature > 815))
    analysis = analyze(Curve(curve.time[rows], curve.temperature[rows], strain=curve.strain[rows]))
    assert analysis.kind == Kind.HEATING_ONLY
    assert analysis["Ac3"].relation == ">"
    assert analysis.process == {}


def test_a_specimen_of_unstated_length_reads_the_same():
    curve = run()
    short = analyze(Curve(curve.time, curve.temperature, length=curve.strain * 4000))
    assert short.results["Ms_RA"].number == pytest.approx(120, abs=3)
    assert short.results["t90"].number == pytest.approx(300, rel=0.03)


def test_an_unknown_method_is_refused():
    with pytest.raises(Refusal, match="tangent or offset"):
        analyze(run(), "eye")


@pytest.mark.filterwarnings("error")
@settings(max_examples=100)
@given(
    corners=st.lists(st.sampled_from([20, 21, 100, 350, 352, 700, 960]), min_size=2, max_size=8),
    rows=st.sampled_from([20, 60, 900]),
    slope=st.sampled_from([2e-5, 0, -2e-5]),
    wander=st.sampled_from([0, 2e-4]),
    method=st.sampled_from(["tangent", "offset"]),
)
def test_any_programme_is_analyzed_or_refused(corners, rows, slope, wander, method):
    temperature = np.interp(np.linspace(0, len(corners) - 1, rows), range(len(corners)), corners)
    strain = slope * temperature + np.random.default_rng(0).normal(0, wander, rows).cumsum()
    try:
        summary = analyze(Curve(np.arange(rows), temperature, strain=strain), method).summary()
    except Refusal as refusal:
        assert "columns" in str(refusal)
    else:
        assert json.loads(json.dumps(summary, allow_nan=False)) == summary


def test_the_plot_shows_every_reading_and_takes_a_name_as_text():
    analysis = analyze(replace(run(), name=r"$\nonsense$.asc"))
    figure = plot(analysis)
    figure.savefig(io.BytesIO(), dpi=30)
    words = [text.get_text() for axes in figure.axes for text in (*axes.texts, axes.title)]
    for name in ("Ac1", "Ac3", "T_iso", "t90", "Ms_RA"):
        assert f"{name} {analysis[name]}" in " ".join(words)
    lines = [line for line in figure.axes[0].lines if line.get_label() == "construction"]
    assert len(lines) == len(analysis.constructions) >= 4
