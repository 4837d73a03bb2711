from collections import defaultdict
from functools import partial

import numpy as np
import pytest

from planner import Results, Rows
from planner_steel.austempering import dilatation, evidence

INF = np.inf
NOTHING = (-INF, INF)
UNFINISHED = (10800, INF)
STABLE = (-INF, 50)
# Its Bs is 485 °C by the formula, and its t90 about 300 s.
STEEL = {"C": 0.41, "Si": 1.49, "Mn": 0.89, "Cr": 1.2, "Mo": 0.68, "melt": 0}


def results(holds, inputs=(), **found):
    """One melt. A result is a number, a (low, high) pair, None, or a list of these by hold."""
    holds, inputs = np.atleast_1d(holds), dict(inputs)
    low, high = (defaultdict(np.full(len(holds), end).copy) for end in NOTHING)
    for name, cells in found.items():
        for row, cell in enumerate(cells if isinstance(cells, list) else [cells] * len(holds)):
            low[name][row], high[name][row] = np.broadcast_to(NOTHING if cell is None else cell, 2)
    defaults = {"quench_rate": inputs.pop("usual_quench", 50), "hold_s": 3600}
    assumed = {f"{name}_assumed": name not in inputs for name in defaults}
    needs = {"Ms": 300, "Bs": 485, "carbides": -0.5}
    rows = Rows.of(T_iso=holds, **STEEL | needs | defaults | assumed | inputs)
    return Results(rows, low, high)


def estimates(function, hold, inputs=(), **found):
    """What the first specimen proves, with its standard deviation if the rule gives one."""
    return tuple(end[0] for end in function(results(hold, inputs, **found)))


def proves(function, hold, inputs=(), **found):
    return estimates(function, hold, inputs, **found)[:2]


@pytest.mark.parametrize(
    ("hold", "found", "proven"),
    [
        (400, {"t90": 300}, (400, INF)),
        (400, {"t90": (-INF, 20)}, (400, INF)),
        (400, {"dilatation": 0.2}, (400, INF)),
        (400, {"t90": UNFINISHED}, NOTHING),
        (400, {}, NOTHING),
        (400, {"Ms": 320, "Ms_RA": STABLE}, (400, INF)),
        (400, {"Ms": 320, "Ms_RA": 305}, NOTHING),
        (400, {"Ms_RA": STABLE}, (400, INF)),
        (400, {"Ms_RA": 230}, NOTHING),
        (400, {"t90": 300, "Bs": 390}, NOTHING),
        (400, {"t90": 300, "Bs": (-INF, 500)}, (400, INF)),
        (400, {"t90": 300, "pearlite_seen": 1}, NOTHING),
        (440, {"t90": UNFINISHED, "dilatation": -0.005}, (-INF, 445)),
        (470, {"t90": UNFINISHED}, (-INF, 490)),
        ([440, 460], {"t90": [UNFINISHED, 900], "dilatation": [0.0, 0.1]}, NOTHING),
        (np.nan, {"t90": 300}, NOTHING),
    ],
)
def test_what_a_hold_proves_of_bs(hold, found, proven):
    assert proves(evidence.bainite_start, hold, **found) == proven


def test_no_dilatation_in_a_sluggish_steel_is_slowness_and_not_bs():
    sluggish, found = {"C": 0.9, "Mn": 2.2}, {"t90": (3600, INF), "dilatation": 0.0, "Ms": 150}
    assert proves(evidence.bainite_start, 250, sluggish, **found) == NOTHING
    assert proves(evidence.bainite_time, 250, sluggish, **found) == (3600, INF)


def test_no_dilatation_in_a_fast_steel_teaches_nothing_of_t90():
    assert proves(evidence.bainite_time, 440, t90=UNFINISHED, dilatation=0.0) == NOTHING


@pytest.mark.parametrize("function", [evidence.bainite_time, evidence.stable_austenite])
@pytest.mark.parametrize(
    ("hold", "found", "counts"),
    [
        (295, {}, False),
        (300, {}, True),
        (295, {"Ms": 280}, True),
        (310, {"Ms": 320}, False),
        (310, {"Ms": (320, INF)}, False),
        (510, {}, True),
        (490, {"Bs": 485}, False),
        (350, {"pearlite_seen": 1}, False),
        (350, {"critical_rate": (50, INF)}, False),
        (350, {"critical_rate": 20}, True),
    ],
)
def test_only_holds_in_the_bainite_range_count(function, hold, found, counts):
    proven = proves(function, hold, t90=200, Ms_RA=200, **found)
    assert proven == ((200, 200) if counts else NOTHING)


@pytest.mark.parametrize(
    ("found", "proven"),
    [
        ({"t90": UNFINISHED, "Ms_RA": 200}, (-INF, 200)),
        ({"t90": UNFINISHED, "Ms_RA": (200, INF)}, NOTHING),
        ({"Ms_RA": 200}, (200, 200)),
        ({"Ms_RA": STABLE, "carbides_seen": 1}, NOTHING),
    ],
)
def test_what_a_hold_proves_of_ms_ra(found, proven):
    assert proves(evidence.stable_austenite, 350, **found) == proven


@pytest.mark.parametrize(
    ("inputs", "found", "proven"),
    [
        ({}, {"t90": 300}, (-INF, 50)),
        ({"quench_rate": 5}, {"t90": 300}, (-INF, 5)),
        ({"usual_quench": 5}, {"t90": 300}, (-INF, 50)),
        ({"usual_quench": 5}, {"pearlite_seen": 1}, (5, INF)),
        ({}, {"pearlite_seen": 0}, (-INF, 50)),
        ({}, {"pearlite_seen": 1, "t90": 300}, (50, INF)),
        ({}, {"critical_rate": (50, INF), "t90": 300}, NOTHING),
        ({}, {"t90": UNFINISHED}, NOTHING),
        ({}, {"t90": 300, "pearlite_seen": [None, 1]}, NOTHING),
    ],
)
def test_what_a_quench_proves_of_the_critical_rate(inputs, found, proven):
    assert proves(evidence.critical_rate, [350, 380], inputs, **found) == proven


def test_pearlite_from_a_hot_hold_says_nothing_of_the_quench():
    assert proves(evidence.critical_rate, 580, pearlite_seen=1) == NOTHING


@pytest.mark.parametrize(
    ("inputs", "found", "counts"),
    [
        ({}, {}, True),
        ({"hold_s": 900}, {"t90": 300}, True),
        ({"hold_s": 900}, {"t90": (900, INF)}, True),
        ({}, {"t90": (900, INF)}, False),
        ({"hold_s": 900, "t90": 4000}, {}, True),
        ({"t90": 9000}, {}, True),
        ({"hold_s": 900}, {"t90": (500, INF), "t90_estimate": 520}, True),
        ({}, {"pearlite_seen": 1}, False),
    ],
)
def test_any_sound_hold_of_known_length_teaches_properties(inputs, found, counts):
    proven = proves(partial(evidence.property_as_written, "Ys"), 350, inputs, Ys=1200, **found)
    assert proven == ((1200, 1200) if counts else NOTHING)


@pytest.mark.parametrize("bs", [440, 485, 520])
@pytest.mark.parametrize("law", [np.tanh, lambda x: -np.expm1(-x)])
def test_dilatations_dwindle_to_bs(bs, law):
    holds = np.array([350, 400, 450, 500])
    grown = list(0.55 * law(np.maximum(bs - holds, 0) / 70))
    low, high, spread = estimates(dilatation.bainite_start, holds, dilatation=grown)
    assert low == high == pytest.approx(bs, abs=12)
    assert spread < 15


def test_cold_holds_and_a_typed_bs_give_no_estimate_of_bs():
    assert proves(dilatation.bainite_start, [310, 325], dilatation=[0.55, 0.54]) == NOTHING
    typed = proves(dilatation.bainite_start, [400, 450], dilatation=[0.4, 0.2], Bs=480)
    assert typed == NOTHING


def test_the_bend_of_an_interrupted_curve_gives_the_rate():
    found = {"t90": (800, INF), "t90_estimate": 1700}
    assert estimates(evidence.extrapolated_time, 350, **found) == (1700, 1700, pytest.approx(255))


def test_growth_alone_says_nothing_of_the_quench():
    assert proves(evidence.critical_rate, 350, dilatation=0.4) == NOTHING


@pytest.mark.parametrize(
    "function", [evidence.bainite_time, evidence.stable_austenite, evidence.critical_rate]
)
def test_a_specimen_that_never_was_austenite_teaches_nothing(function):
    found = {"t90": 300, "Ms_RA": 100, "pearlite_seen": int(function is evidence.critical_rate)}
    assert proves(function, 350, {"T_soak": 950}, **found) != NOTHING
    assert proves(function, 350, {"T_soak": 740}, **found) == NOTHING


def test_ms_ra_after_a_hold_of_known_length_counts_as_written():
    found = {"t90": (900, INF), "Ms_RA": 200}
    assert estimates(evidence.stable_austenite, 350, {"hold_s": 900}, **found) == (200, 200, 20)
