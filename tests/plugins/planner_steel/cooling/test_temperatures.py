import numpy as np
import pandas as pd
import pytest

from planner import Rows
from planner_steel.cooling.temperatures import CCT_LINES, TEMPERATURES
from scripts.priors.cooling.literature import FOLDER, inputs

NONE = (-1, 0)


def centre(models, name, alloy, **inputs):
    return models.at(Rows.of(**alloy | inputs)).interval(name).centre


def test_a_phase_finishes_below_its_start_and_only_if_it_starts(untaught, austenitized):
    predictions = untaught.at(austenitized)
    for phase, names in CCT_LINES.items():
        start, finish = (predictions.interval(name).centre for name in names)
        assert start.any() and not start.all()
        assert np.all(np.where(start > 0, finish < start, finish == 0))
        assert phase == "martensite" or finish[start > 50].all()


def test_what_would_happen_below_the_coldest_reading_does_not_happen(untaught, austenitized):
    predictions = untaught.at(austenitized)
    for name in TEMPERATURES:
        found = predictions.interval(name)
        ends = np.array([found.centre, found.low, found.high])
        assert not ((ends > 0) & (ends < 50)).any()


def test_no_finish_has_a_higher_bound_than_its_start(untaught, austenitized):
    predictions = untaught.at(austenitized)
    for names in (*CCT_LINES.values(), ("cooling_start", "cooling_finish")):
        start, finish = map(predictions.interval, names)
        assert np.all(finish.high <= start.high) and np.all(finish.low <= start.low)


def test_martensite_does_not_come_back_where_pearlite_crowds_bainite_out(untaught, steel):
    lean = steel | {"C": 0.17, "Cr": 0.45, "Mo": 0.17}
    starts = centre(untaught, "Ms_cct", lean, cooling_rate=np.geomspace(1e-3, 100, 300))
    assert starts[0] == 0 < starts[-1]
    assert np.diff(starts).min() > -5


@pytest.mark.parametrize(
    "alloy",
    [
        {"C": 0.45, "Si": 0.25, "Mn": 0.75},
        {"C": 0.17, "Si": 0.35, "Mn": 1.4},
        {"C": 0.22, "Si": 0.25, "Mn": 1.25, "Cr": 0.2, "B": 0.003, "Ti": 0.035},
    ],
)
def test_a_trace_of_ferrite_or_pearlite_puts_no_notch_into_bainites_start(untaught, alloy):
    rates = np.geomspace(0.1, 1000, 400)
    ferrite, pearlite, bainite = (
        centre(untaught, name, alloy, cooling_rate=rates) for name in ("Fs", "Ps", "Bs_cct")
    )
    line = bainite[bainite > 0]
    assert np.diff(line[: line.argmax()]).min() > -1 and np.diff(line[line.argmax() :]).max() < 1
    for earlier in (ferrite, pearlite):
        assert np.all((earlier > bainite - 1)[earlier > 0])


def test_a_quench_gives_martensite_alone(untaught, steel):
    predictions = untaught.at(Rows.of(**steel, cooling_rate=3000))
    assert [predictions.interval(name).high[0] for name in ("Fs", "Pf", "Bs_cct")] == [0, 0, 0]
    for name in ("Ms_cct", "cooling_start"):
        assert predictions.interval(name).centre == pytest.approx(
            predictions.interval("Ms").centre, abs=0.1
        )


def test_ferrite_starts_later_with_coarse_grains_and_earlier_after_deformation(untaught, steel):
    state = {"T_soak": [900, 1050, 900], "strain": [0, 0, 0.5]}
    usual, coarse, deformed = centre(untaught, "Fs", steel, cooling_rate=0.3, **state)
    assert 0 < coarse < usual < deformed


def test_a_cct_table_teaches_where_a_phase_stops_forming(taught, untaught, steel):
    table = {0.5: 470, 1: 440, 2: 0, 3: 0, 5: 0}
    models = taught(*({"cooling_rate": rate, "Bs_cct": start} for rate, start in table.items()))
    assert centre(untaught, "Bs_cct", steel, cooling_rate=5) > 400
    assert centre(models, "Bs_cct", steel, cooling_rate=5) == 0
    assert centre(models, "Bf", steel, cooling_rate=5) == 0
    assert centre(models, "Bs_cct", steel, cooling_rate=0.5) == pytest.approx(470, abs=35)


@pytest.mark.parametrize("effect", [-30, 60])
def test_the_labs_results_set_the_strength_of_deformation(taught, untaught, steel, effect):
    rates = [0.1, 0.2, 0.4, 0.8]
    plain = centre(untaught, "Fs", steel, cooling_rate=rates).round()
    models = taught(
        *(
            {"cooling_rate": rate, "strain": strain, "Fs": start + effect * (strain > 0)}
            for rate, start in zip(rates, plain, strict=True)
            for strain in (0, 0.5)
        )
    )
    usual, deformed = centre(models, "Fs", steel, cooling_rate=0.3, strain=[0, 0.5])
    assert deformed - usual == pytest.approx(effect, abs=15)


@pytest.mark.parametrize(
    ("first_start", "proven"),
    [
        (720, {"Fs": [(0, 720)], "Ps": [(-1, 720)], "Bs_cct": []}),
        (470, {"Fs": [NONE], "Ps": [NONE], "Bs_cct": [(0, 470)]}),
        (335, {"Fs": [NONE], "Ps": [NONE], "Bs_cct": [NONE]}),
    ],
)
def test_a_runs_first_start_teaches_the_phase_that_it_belongs_to(taught, first_start, proven):
    models = taught({"cooling_rate": 2, "cooling_start": first_start, "Ms": 340})
    for name, expected in proven.items():
        seen = models[name].observations
        scale = models[name].quantity.scale
        # Just below a bound at the floor of its line, a phase does not form.
        below = scale.back(scale.forward(seen.values, seen.rows) - 1e-6, seen.rows)
        assert (
            list(zip(seen.censoring, np.where(below > 0, seen.values, 0), strict=True)) == expected
        )


def test_a_dilatometer_misses_a_trace_of_bainite(untaught, steel):
    rate = 0.9 * centre(untaught, "no_bainite_rate", steel, cooling_rate=1)
    names = ("Ms", "Bs_cct", "cooling_start", "cooling_finish")
    ms, bainite, start, finish = (centre(untaught, n, steel, cooling_rate=rate) for n in names)
    assert bainite > ms == pytest.approx(start)
    assert finish < ms - 100


def test_the_intervals_hold_on_another_labs_coolings(untaught):
    """Collins' three steels are in no fit."""
    runs = pd.read_csv(FOLDER / "collins.csv")
    found = untaught.at(inputs(runs)).interval("cooling_start")
    assert runs["cooling_start"].between(found.low, found.high).mean() >= 0.85
    assert np.abs(found.centre - runs["cooling_start"]).mean() < 60


def test_martensite_that_bainite_hides_still_forms_in_a_quench(taught, steel):
    lean = {"C": 0.08, "Si": 0.1, "Mn": 1.7, "Cr": 0.1, "Mo": 0.25}
    models = taught(*(lean | {"cooling_rate": r, "Ms_cct": "<120"} for r in (1, 10, 25, 40)))
    melt = steel | lean | {"melt": models.melt_numbers["M1"], "cooling_rate": 3000}
    assert centre(models, "Ms_cct", melt) == pytest.approx(centre(models, "Ms", melt), abs=40)
