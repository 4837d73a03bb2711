from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from scipy.constants import R
from scipy.optimize import brentq

from planner import Refusal, Rows
from planner_calphad.windows import (
    END_OF_SCAN,
    AusteniteWindow,
    austenite_window,
    austenite_windows,
    scan_windows,
)


def celsius_at_root(function):
    return pytest.approx(brentq(function, 900, 1800) - 273.15, abs=0.11)


def per_iron(content, mass):
    return content / mass / ((100 - content) / 55.847)


@pytest.fixture
def matcalc(shared_data):
    pytest.importorskip("pycalphad")
    return shared_data / "calphad" / "mc_fe_v2.059.pycalphad.tdb"


def test_ideal_solutions_appear_where_their_activities_sum_to_one(ideal):
    nickel = 1 - 1 / (1 + per_iron(5, 58.69))

    def excess(iron_energy, nickel_energy, kelvin):
        return (
            np.exp(-np.array([iron_energy, nickel_energy]) / R / kelvin) @ [1 - nickel, nickel] - 1
        )

    assert austenite_window(ideal, Ni=5) == AusteniteWindow(
        celsius_at_root(lambda t: excess(2 * t - 2400, 9000, t)),
        celsius_at_root(lambda t: excess(17000 - 10 * t, 12000 - 10 * t, t)),
        "ferrite",
        "liquid",
    )


def test_a_carbide_dissolves_at_its_solubility_product(ideal):
    y = per_iron(1.5, 12.011)
    window = austenite_window(ideal, C=1.5)
    assert window.low_limit == "CEMENTITE_D011"
    assert window.low == celsius_at_root(lambda t: R * t * np.log(y * (1 - y) ** 2) + 30000)


def test_a_named_rival_competes(ideal):
    y = per_iron(1.5, 12.011)
    [window] = austenite_windows(ideal, Rows.of(C=1.5), rivals=["diamond"])
    assert window.low == celsius_at_root(lambda t: R * t * np.log(y / (1 - y)) + 32000)


def test_an_alloy_is_the_same_alone_and_among_others_with_more_elements(ideal):
    alloys = Rows.of(C=[1.5, 0, 6], Ni=[0, 5, 0], Mo=0, T_iso=300)
    alone = [austenite_window(ideal, C=1.5), austenite_window(ideal, Ni=5), None]
    assert austenite_window(ideal, C=6) is None
    assert austenite_windows(ideal, alloys) == alone


def test_the_scan_gives_the_coolest_window_and_says_where_it_ran_out():
    def second_phase(contents, celsius):
        inside = (contents[:, 0] < celsius) & (celsius < contents[:, 1]) | (celsius > 1450)
        return np.where(inside, "", np.where(celsius < 1000, "carbide", "melt")).astype(object)

    assert scan_windows(second_phase, np.array([[912.3, 1104.6], [0, 800], [0, 0]])) == [
        AusteniteWindow(pytest.approx(912.3), pytest.approx(1104.6), "carbide", "melt"),
        AusteniteWindow(700, 800, END_OF_SCAN, "carbide"),
        AusteniteWindow(1450, 1500, "melt", END_OF_SCAN),
    ]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"C": -0.1}, "none negative"),
        ({"C": float("nan")}, "C=nan"),
        ({"C": 40}, "at most 7"),
        ({"Ni": 80}, "at most 50"),
        ({"Xy": 1}, "Xy is not a chemical element"),
        ({"Mo": 1}, "ideal.tdb has no Mo"),
        ({"S": 0.1}, "does not dissolve S"),
    ],
)
def test_impossible_alloys_are_refused(ideal, contents, message):
    with pytest.raises(Refusal, match=message):
        austenite_window(ideal, **contents)


def test_a_database_without_a_liquid_is_refused(ideal):
    ideal.write_text(ideal.read_text().replace("LIQUID", "MELT"))
    with pytest.raises(Refusal, match=r"no phase LIQUID.*MELT"):
        austenite_window(ideal, C=0.4)


def test_a_database_saved_on_windows_reads_the_same(ideal):
    expected = austenite_window(ideal, Ni=5)
    text = "$ Größe\n" + ideal.read_text().replace("17000-", "17000\n   -")
    ideal.write_text(text, encoding="cp1252", newline="\r\n")
    assert austenite_window(ideal, Ni=5) == expected


def test_iron_carbon_has_its_known_points(matcalc):
    carbon = np.append(0.2, np.arange(0.66, 0.705, 0.002))
    lower = np.array([window.low for window in austenite_windows(matcalc, Rows.of(C=carbon))])
    assert lower[0] == pytest.approx(836.5, abs=0.5)
    # The eutectoid with graphite, which is more stable than cementite.
    assert lower.min() == pytest.approx(738, abs=1)
    assert carbon[lower.argmin()] == pytest.approx(0.68, abs=0.01)


def test_graphite_outlasts_the_carbides_in_a_lean_silicon_steel(matcalc):
    alloys = Rows.of(C=0.93, Si=3.55, Al=0.7, Mn=[0, 1], Cr=[0, 1], Mo=[0, 1], V=[0, 0.1])
    lean, _ = austenite_windows(matcalc, alloys)
    assert (lean.low, lean.low_limit) == (pytest.approx(984, abs=1), "graphite")


def test_steels_agree_with_the_table(matcalc):
    table = pd.read_csv(matcalc.with_name("austenite_windows.csv"), nrows=80)
    windows = austenite_windows(matcalc, Rows.of(**table.loc[:, "C":"V"]))
    edges = [(w.low, w.high) if w else (np.nan, np.nan) for w in windows]
    np.testing.assert_allclose(edges, table[["T_low_C", "T_high_C"]], atol=1)
    assert [w.low_limit for w in windows if w] == list(table.low_limit.dropna())


def test_a_database_with_a_pressure_model_gives_the_window_of_plain_steel():
    """Its energies have powers of negative numbers, which evaluate to complex ones."""
    database = files(pytest.importorskip("pycalphad")) / "tests/databases/cfe_broshe.tdb"
    window = austenite_window(str(database), C=0.4)
    # The iron-carbon diagram has A3 near 785 °C and the solidus near 1450 °C.
    assert (window.low, window.high) == pytest.approx((785, 1450), abs=15)
    assert (window.low_limit, window.high_limit) == ("ferrite", "liquid")
