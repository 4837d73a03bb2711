"""Simulated runs on instruments that misbehave."""

from dataclasses import replace

import numpy as np
import pytest

from lab_data.dilatometry import Curve, Kind, analyze, read_curve
from lab_data.errors import Refusal
from lab_data.records import File
from scripts.simulated_runs import Dropout, Instrument, Steel, Treatment, simulate
from scripts.simulated_trials import draw, run_trial

STEEL = Steel(Ms=280, Ms_RA=120, t90=300)
RUN = simulate(STEEL, Treatment(), Instrument())
IN_THE_RISE, ON_THE_QUENCH, AFTER_THE_HOLD = 0.68, 0.55, 0.88
"""Shares of the rows of ``RUN``."""

FAULTS = {
    "sinks by 20 K": {"hold_drift": -20},
    "swings by 8 K": {"ripple": 8, "ripple_period": 120},
    "cooling water": {"wobble": (3e-5, 200)},
    "long open circuit": {"dropouts": (Dropout("temperature", IN_THE_RISE, 150, 1372),)},
    "dead at the end": {"dropouts": (Dropout("temperature", 0.97, 500, 1372),)},
    "frozen thermocouple": {"dropouts": (Dropout("temperature", ON_THE_QUENCH, 60),)},
    "gauge at its stop": {"dropouts": (Dropout("strain", IN_THE_RISE, 20, 0.05),)},
    "frozen gauge": {"dropouts": (Dropout("strain", AFTER_THE_HOLD, 40),)},
    "missing rows": {"dropouts": (Dropout("both", IN_THE_RISE, 20),)},
    "slip in the rise": {"slips": ((IN_THE_RISE, 8e-4),)},
    "slip on the quench": {"slips": ((ON_THE_QUENCH, 8e-4),)},
    "slip after the hold": {"slips": ((AFTER_THE_HOLD, 8e-4),)},
    "a row every 3 s": {"period": 3},
    "uneven": {"period": 0.5, "jitter": 0.6},
    "coarse digits": {"resolution": (1, 2e-5)},
    "no noise": {"noise": 0, "temperature_noise": 0},
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_leaves_the_readings_as_they_are(fault):
    results = analyze(simulate(STEEL, Treatment(), Instrument(**fault))).results
    assert {value.relation for value in results.values()} == {"="}
    assert "Ms" not in results
    assert results["t90"].number == pytest.approx(300, rel=0.04)
    assert results["Ms_RA"].number == pytest.approx(120, abs=5)
    assert results["dilatation"].number == pytest.approx(STEEL.dilatation(350, 1500), rel=0.03)


def test_random_faults_are_read_right_or_owned_up_to():
    trials = [run_trial(0, number) for number in range(48)]
    assert sum(each.right for each in trials) >= 40
    assert not [each.wrong for each in trials if each.wrong]


@pytest.mark.parametrize("period", [0.1, 0.5, 2, 5])
@pytest.mark.parametrize("below", [6, 12, 25])
def test_a_hold_just_below_ms_is_not_ordinary(period, below):
    treatment = Treatment(holds=((STEEL.Ms - below, 1500),))
    results = analyze(simulate(STEEL, treatment, Instrument(period=period))).results
    assert set(results) <= {"Ac1", "Ac3", "Ms"}


@pytest.mark.parametrize("rate", [0.3, 3, 20])
@pytest.mark.parametrize("stage", [(300, 230, 0.25), (320, 230, 0.8)])
def test_low_bainite_is_not_ms(rate, stage):
    steel = Steel(Ms=230, on_cooling=stage)
    results = analyze(simulate(steel, Treatment(holds=(), cooling_rate=rate), Instrument())).results
    assert "Ms" not in results
    after = results["Ms_cct"]
    assert abs(after.number - 230) < 10 if after.relation == "=" else after.number > 230


@pytest.mark.parametrize("kelvins_per_row", [8, 15, 30])
@pytest.mark.parametrize(
    ("ms", "stage", "rate"),
    [(391, (478, 392, 0.7), 19), (328, (389, 311, 0.8), 10), (186, (270, 183, 0.7), 9)],
)
def test_a_sparse_log_does_not_pass_low_bainite_off_as_ms(ms, stage, rate, kelvins_per_row):
    instrument = Instrument(period=kelvins_per_row / rate)
    curve = simulate(Steel(Ms=ms, on_cooling=stage), Treatment((), cooling_rate=rate), instrument)
    results = analyze(curve).results
    assert "Ms" not in results
    after = results["Ms_cct"]
    assert abs(after.number - ms) < 10 if after.relation == "=" else after.number > ms


@pytest.mark.parametrize(("ms", "stage"), [(198, (274, 192, 0.5)), (251, (320, 246, 0.5))])
def test_low_bainite_that_runs_into_martensite_is_not_ms(ms, stage):
    curve = simulate(Steel(Ms=ms, on_cooling=stage), Treatment((), cooling_rate=3), Instrument())
    assert "Ms" not in analyze(curve).results


@pytest.mark.parametrize("number", [169, 317, 320, 905])
def test_bends_turns_and_valve_steps_are_no_martensite(number):
    assert run_trial(1, number).right


@pytest.mark.parametrize(
    ("number", "damage"),
    [(81, None), (573, None), (1296, None), (1, "stuck gauge"), (480, "stuck gauge")],
)
def test_a_slip_or_a_stuck_gauge_does_not_pass_for_a_transformation(number, damage):
    assert not run_trial(4180627, number, damage).wrong


def test_what_lies_between_two_spikes_of_the_thermocouple_is_kept():
    _, _, (steel, treatment, instrument), *_ = draw(5, 626, 0.25)
    held = analyze(simulate(steel, treatment, instrument, 626))["T_iso"]
    assert held.number == pytest.approx(treatment.holds[0][0], abs=4)


def test_a_sparse_log_of_a_gentle_quench_still_gives_plain_martensite():
    curve = simulate(STEEL, Treatment(holds=(), cooling_rate=15), Instrument(period=0.7))
    assert analyze(curve).results["Ms"].number == pytest.approx(280, abs=4)


def test_a_failed_thermocouple_does_not_make_the_gauge_look_failed():
    _, rng, (steel, treatment, instrument), *_ = draw(1, 792)
    analysis = analyze(simulate(steel, treatment, instrument, rng.integers(2**32)))
    assert analysis["hold_s"].number == pytest.approx(treatment.holds[0][1], abs=5)


@pytest.mark.parametrize("size", [-5e-4, 5e-4])
@pytest.mark.parametrize("seconds", [7, 11, 30, 45])
def test_a_slip_early_in_a_fast_hold_is_taken_out(seconds, size):
    steel = replace(STEEL, t90=80)
    curve = simulate(steel, Treatment(), Instrument(period=4))
    began = 935 / 5 + 300 + 610 / 50
    slipped = replace(curve, strain=curve.strain + size * (curve.time > began + seconds))
    found = analyze(slipped).results["dilatation"]
    assert found.number == pytest.approx(steel.dilatation(350, 1500), rel=0.04)


@pytest.mark.parametrize("rows", [2, 5])
def test_a_gauge_that_repeats_rows_is_read_as_a_sparser_log(rows):
    curve = simulate(STEEL, Treatment(), Instrument(period=0.5))
    stale = curve.strain[np.arange(len(curve.time)) // rows * rows]
    results = analyze(replace(curve, strain=stale)).results
    assert results["dilatation"].number == pytest.approx(STEEL.dilatation(350, 1500), rel=0.03)
    assert results["Ms_RA"].number == pytest.approx(120, abs=5)


def test_a_sparse_log_gives_ms_and_the_ends_of_austenitizing():
    curve = simulate(STEEL, Treatment(holds=(), cooling_rate=26), Instrument(period=3))
    analysis = analyze(curve)
    found = {name: analysis[name].number for name in ("Ms", "Ac1", "Ac3")}
    assert found == pytest.approx({"Ms": 280, "Ac1": 740, "Ac3": 830}, abs=6)


@pytest.mark.parametrize("period", [0.5, 4])
def test_a_heating_without_a_contraction_gives_no_ac1(period):
    run = simulate(STEEL, Treatment(holds=()), Instrument(period=period))
    strain = 15e-6 * run.temperature + np.random.default_rng(0).normal(0, 2e-5, len(run.time))
    assert not {"Ac1", "Ac3"} & set(analyze(replace(run, strain=strain)).results)


def test_minutes_are_told_by_a_soak_too_short_to_see_in_seconds():
    slow = Treatment(holds=(), cooling_rate=1, heating_rate=2, soak=(960, 200))
    run = simulate(STEEL, slow, Instrument())
    np.testing.assert_allclose(
        unlabelled(run.time / 60, run.temperature, run.strain).time, run.time
    )


@pytest.mark.parametrize("number", [139, 1012])
def test_a_gauge_briefly_at_its_stop_moves_neither_ac1_nor_ac3(number):
    assert run_trial(496812, number).right


def test_a_slip_before_ac1_does_not_make_austenite_look_incomplete():
    assert run_trial(496812, 1181).right


def test_a_faint_step_in_the_first_rows_leaves_an_idle_hold_idle():
    assert run_trial(33550336, 363).right


def test_a_gap_over_t90_leaves_a_true_bound():
    start = RUN.time[np.argmax((RUN.temperature < 351) & (RUN.time > 400))]
    kept = (RUN.time < start + 220) | (RUN.time > start + 700)
    t90 = analyze(Curve(RUN.time[kept], RUN.temperature[kept], strain=RUN.strain[kept]))["t90"]
    assert t90.relation == ">"
    assert t90.number < 300


def test_a_first_row_within_the_dip_is_not_the_zero_of_the_hold():
    steel, began = replace(STEEL, t90=1000), 935 / 5 + 300 + 610 / 50
    curve = simulate(steel, Treatment(holds=((350, 6000),)), Instrument(period=2, dip=2e-4))
    assert 0.5 < curve.time[curve.time > began][0] - began < 1.5
    gained = analyze(curve).results["dilatation"].number
    assert gained == pytest.approx(steel.dilatation(350, 6000), abs=0.008)


def test_a_hold_that_is_over_within_a_row_proves_nothing():
    curve = simulate(replace(STEEL, t90=6), Treatment(), Instrument(period=15))
    assert not {"t90", "dilatation", "Ms_RA"} & set(analyze(curve).results)


@pytest.mark.parametrize("tail", [1.5, 1e6])
def test_a_hold_past_its_inflection_gives_an_estimate_beside_the_bound(tail):
    def results(seconds):
        treatment = Treatment(holds=((350, seconds),))
        return analyze(simulate(replace(STEEL, tail=tail), treatment, Instrument())).results

    late = results(290)
    assert late["t90"].relation == ">"
    assert abs(late["t90_estimate"].number - 300) < 2 * late["t90_estimate"].uncertainty < 180
    assert "t90_estimate" not in results(70)


@pytest.mark.parametrize("millimetres", [4, 10, 25])
def test_austenite_measures_a_specimen_of_unstated_length(millimetres):
    curve = Curve(RUN.time, RUN.temperature, RUN.strain * 1000 * millimetres)
    guessed, stated = (
        analyze(replace(curve, specimen_mm=length))["dilatation"] for length in (None, millimetres)
    )
    assert stated.number == pytest.approx(STEEL.dilatation(350, 1500), rel=0.01)
    assert abs(guessed.number - stated.number) < guessed.uncertainty > stated.uncertainty


def test_without_a_length_or_a_quench_there_is_no_dilatation():
    rows = slice(np.argmax((RUN.temperature < 351) & (RUN.time > 400)), None)
    analysis = analyze(Curve(RUN.time[rows], RUN.temperature[rows], RUN.strain[rows] * 1e4))
    assert set(analysis.results) == {"t90", "Ms_RA"}


@pytest.mark.parametrize("stage", [(690, 600, 0.06), (540, 440, 0.5)])
def test_a_little_ferrite_or_much_bainite_on_the_quench_is_no_pearlite_seen(stage):
    analysis = analyze(simulate(replace(STEEL, on_cooling=stage), Treatment(), Instrument()))
    assert "pearlite_seen" not in analysis.results


def unlabelled(time, temperature, strain):
    rows = "".join(
        f"{t},{k},{1e4 * x}\n" for t, k, x in zip(time, temperature, strain, strict=True)
    )
    return read_curve(File("bare.csv", f"Time,Temperature,dL\n{rows}".encode()))


def test_hours_and_fahrenheit_are_told_by_the_run():
    curve = unlabelled(RUN.time / 3600, RUN.temperature * 1.8 + 32, RUN.strain)
    np.testing.assert_allclose([curve.time, curve.temperature], [RUN.time, RUN.temperature])


def test_a_unit_that_the_run_does_not_settle_is_refused():
    slow = simulate(STEEL, Treatment(holds=(), cooling_rate=1), Instrument())
    rows = slice(np.argmax(slow.time > 500), None)
    with pytest.raises(Refusal, match=r"no unit of time.*in s or in min.*--columns"):
        unlabelled(slow.time[rows], slow.temperature[rows], slow.strain[rows])
    rows = slice(np.argmax(RUN.time > 400), np.argmax(RUN.time > 1500))
    with pytest.raises(Refusal, match=r"no unit of temperature.*in °C or in K"):
        unlabelled(RUN.time[rows], RUN.temperature[rows], RUN.strain[rows])


def compressed(curve, blows):
    """Each blow is a start and a true strain, at 0.1 per second."""
    true = sum(np.clip(0.1 * (curve.time - start), 0, strain) for start, strain in blows)
    return replace(curve, strain=(1 + curve.strain) * np.exp(-true) - 1)


@pytest.mark.parametrize("blows", [[(470, 0.5)], [(440, 0.2), (470, 0.3)]])
def test_a_compression_is_recorded_and_the_cooling_after_it_is_read(blows):
    steel = Steel(Ms=300, on_cooling=(700, 580, 0.5))
    plain = simulate(steel, Treatment(holds=(), cooling_rate=5), Instrument())
    analysis = analyze(compressed(plain, blows))
    expected = {"strain": 0.5, "strain_rate": 0.1, "T_deform": 960, "T_soak": 960, "soak_s": 300}
    assert analysis.conditions == pytest.approx(expected, rel=0.03)
    assert analysis.process == {"cooling_rate": pytest.approx(5, rel=0.02)}
    undeformed = analyze(plain)
    for name in ("cooling_start", "Ms_cct"):
        assert analysis.results[name].number == pytest.approx(undeformed[name].number, abs=3)


def test_deformed_austenite_teaches_nothing_of_an_ordinary_hold():
    analysis = analyze(compressed(RUN, [(470, 0.3)]))
    assert analysis.kind == Kind.DEFORMED_HOLD
    assert set(analysis.results) == {"Ac1", "Ac3"}
