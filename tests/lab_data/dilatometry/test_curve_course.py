"""A part of a run that no transformation explains gives no reading. All runs are simulated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from lab_data.dilatometry import Curve, Kind, analyze, read_curve
from lab_data.errors import Refusal
from lab_data.tables import read_file
from scripts.simulated_runs import Instrument, Steel, Treatment, simulate

STEEL = Steel(Ms=280, Ms_RA=120, t90=300)
HOLD_BEGINS = 935 / 5 + 300 + 610 / 50


def case(name):
    return analyze(read_curve(read_file(Path(__file__).parent / "cases" / name)))


def test_the_sound_run_of_the_cases_is_read():
    assert case("L1_good.csv").results["t90"].number == pytest.approx(600, abs=5)


@pytest.mark.parametrize(
    ("name", "where"),
    [("L1_gauge_sticks.csv", "s of the hold"), ("L1_rezeroed.csv", "350 °C of the cooling")],
)
def test_a_damaged_run_gives_only_its_heating_and_says_where(name, where):
    analysis = case(name)
    assert (analysis.kind, set(analysis.results)) == (Kind.UNEXPLAINED, {"Ac1", "Ac3"})
    assert analysis["t90"] is None
    assert where in " ".join(analysis.notes)


def test_a_gentle_first_stage_is_where_the_transformation_starts():
    start = case("start_after_turn.csv").results["cooling_start"]
    assert abs(start.number - 780) < start.uncertainty < 5


@pytest.mark.parametrize("noise", [0, 5e-6])
@pytest.mark.parametrize("share", [0.4, 0.7, 0.9])
@pytest.mark.parametrize("avrami", [1, 2, 3.5])
def test_a_rise_that_stops_dead_gives_no_t90(avrami, share, noise):
    steel = replace(STEEL, avrami=avrami)
    curve = simulate(steel, Treatment(), Instrument())
    held = np.clip(curve.time - HOLD_BEGINS, 0, None)
    stuck = (steel.progress(held) > share) & (held < 1500)
    scatter = np.random.default_rng(0).normal(0, noise, stuck.sum())
    curve.strain[stuck] = curve.strain[stuck][0] + scatter
    assert set(analyze(curve).results) == {"Ac1", "Ac3"}


@pytest.mark.parametrize("size", [-3e-3, 5e-4, 1e-3, 3e-3])
@pytest.mark.parametrize("period", [0.05, 0.3, 0.7, 1, 2])
def test_a_step_where_the_hold_begins_is_no_martensite(period, size):
    curve = simulate(STEEL, Treatment(), Instrument(period=period))
    curve.strain[curve.time >= HOLD_BEGINS] += size
    results = analyze(curve).results
    assert "Ms" not in results
    assert "t90" not in results or results["t90"].number == pytest.approx(300, rel=0.05)


@pytest.mark.parametrize("size", [-1e-3, 1e-3, 2e-3])
@pytest.mark.parametrize(
    ("begins", "lasts", "withheld"),
    [(130, 12, "Ac1"), (HOLD_BEGINS + 500, 200, "t90"), (HOLD_BEGINS + 1510, 15, "Ms_RA")],
)
def test_a_bump_withholds_the_part_that_it_lies_in(begins, lasts, withheld, size):
    curve = simulate(STEEL, Treatment(), Instrument())
    curve.strain[:] += size * np.sin(np.pi * np.clip((curve.time - begins) / lasts, 0, 1)) ** 2
    results = analyze(curve).results
    assert withheld not in results
    assert ("t90" in results) == (withheld != "t90")


@pytest.mark.parametrize("kelvins", [-40, -15, 50])
@pytest.mark.parametrize("seconds", [-5, 700, 1515])
def test_a_lasting_offset_of_the_thermocouple_withholds_what_follows(seconds, kelvins):
    curve = simulate(STEEL, Treatment(), Instrument())
    curve.temperature[curve.time > HOLD_BEGINS + seconds] += kelvins
    results = analyze(curve).results
    assert set(results) == {"Ac1", "Ac3"} | ({"t90", "dilatation"} if seconds > 1500 else set())


@pytest.mark.parametrize("gain", [0.1, 0.5, 2])
@pytest.mark.parametrize("seconds", [-10, 200, 1520])
def test_a_change_of_gain_gives_no_false_reading(seconds, gain):
    curve = simulate(STEEL, Treatment(), Instrument())
    curve.strain[curve.time > HOLD_BEGINS + seconds] *= gain
    true = {"t90": 300, "Ms_RA": 120, "dilatation": STEEL.dilatation(350, 1500)}
    results = analyze(curve).results
    assert "Ms" not in results
    for name in true.keys() & results.keys():
        assert results[name].number == pytest.approx(true[name], rel=0.05)


def test_martensite_that_formed_between_two_rows_leaves_no_ordinary_hold():
    curve = simulate(STEEL, Treatment(holds=((240, 20), (400, 1500))), Instrument(period=1))
    below = np.flatnonzero((curve.temperature < 390) & (curve.time > 480) & (curve.time < 600))
    rows = np.delete(np.arange(len(curve.time)), np.arange(below[1], below[-1] + 2))
    analysis = analyze(Curve(curve.time[rows], curve.temperature[rows], strain=curve.strain[rows]))
    assert (analysis.kind, set(analysis.results)) == (Kind.UNRESOLVED_HOLD, {"Ac1", "Ac3"})


def test_a_hold_in_two_stages_is_explained():
    curve = simulate(STEEL, Treatment(holds=((350, 6000),)), Instrument())
    held = np.clip(curve.time - HOLD_BEGINS, 0, 6000)
    curve.strain[:] += 1.5e-3 * Steel(t90=2500, avrami=3).progress(held)
    assert analyze(curve).kind == Kind.HOLD


@pytest.mark.parametrize(("celsius", "warming"), [(900, 0), (900, 25), (20, 5)])
def test_an_export_of_a_compression_alone_says_so(celsius, warming):
    time = np.linspace(0, 5, 500)
    true = np.clip(0.2 * (time - 1), 0, 0.5)
    curve = Curve(time, celsius + warming * true / 0.5, strain=np.expm1(-true))
    with pytest.raises(Refusal, match=r"a compression alone.*39 %.*with the cooling"):
        analyze(curve)
