import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from planner import Rows
from planner_steel.bars import NEWTON_SPAN
from planner_steel.cooling import austenite, curves
from planner_steel.cooling.rates import shipped_figures
from planner_steel.cooling.temperatures import first_start_scale, height_scale
from planner_steel.cooling.transformation import Transformation

FIGURES = shipped_figures()


@pytest.fixture
def rows(steel):
    return Rows.of(**steel, Bs=520, Ms=340, no_ferrite_rate=2, no_bainite_rate=20)


@pytest.mark.parametrize("phase", curves.PHASES)
def test_a_cooling_reaches_the_isothermal_line_where_scheils_sum_says(rows, phase):
    line = Transformation(rows, FIGURES).line(phase)
    temperatures = np.linspace(line.top[0], line.floor[0], 2001)
    # An exponential cooling slows down on its way.
    per_kelvin = 10 ** -line.decades(temperatures) * NEWTON_SPAN / (temperatures - 20)
    rates = cumulative_trapezoid(per_kelvin, -temperatures)[100:1000]
    assert line.reached(np.log10(rates)) == pytest.approx(temperatures[101:1001], abs=6)
    assert np.trapezoid(per_kelvin, -temperatures) == pytest.approx(10**line.critical, rel=0.1)


def test_the_shares_make_a_whole_and_begin_at_their_rates(rows):
    rates = np.array([1e-3, 0.1, 2, 20, 3000])
    rows = rows.take(np.zeros(len(rates), int)).having({"cooling_rate": rates})
    cooled = Transformation(rows, FIGURES)
    shares = cooled.shares
    assert np.min(list(shares.values())) > -1e-12 and sum(shares.values()) == pytest.approx(1)
    left = shares["martensite"] + shares["austenite"]
    assert (left[0], left[-1]) == pytest.approx((0, 1), abs=1e-3)
    first = np.maximum(shares["ferrite"], shares["pearlite"])
    assert (first[2], cooled.progress("bainite")[3]) == pytest.approx((0.01, 0.01), rel=0.02)


def test_the_first_starts_scale_undoes_itself_across_the_noses(rows):
    decades = np.linspace(-2, 3, 41)
    rows = rows.take(np.zeros(len(decades), int)).having({"cooling_rate": 7})
    scale = first_start_scale(FIGURES)
    temperatures = scale.back(decades, rows)
    assert np.diff(temperatures).min() > 0 and np.diff(temperatures).max() > 80
    assert scale.forward(temperatures, rows) == pytest.approx(decades, abs=1e-4)


@pytest.mark.parametrize("phase", curves.PHASES)
def test_the_scale_of_a_start_rises_and_undoes_itself(rows, phase):
    scale, heights = height_scale(phase, FIGURES), np.linspace(-5, 1, 50)
    temperatures = scale.back(heights, rows)
    assert temperatures[0] < 0 < np.diff(temperatures).min()
    assert scale.forward(temperatures, rows) == pytest.approx(heights)


def test_grains_grow_with_the_soak_unless_they_are_measured():
    soaks = Rows.of(
        C=0.4,
        T_soak=[900, 900, 1100, 1100],
        soak_s=[1800, 9000, 1800, 1800],
        grain_size=[0, 0, 0, 12],
    )
    usual, longer, hotter, measured = 22.5 * 10 ** austenite.coarseness(soaks)
    assert (usual, measured) == pytest.approx((22.5, 12))
    assert usual < longer < hotter


def test_a_soak_just_above_a_high_ac3_does_not_coarsen():
    plain, silicon = austenite.coarseness(Rows.of(C=0.3, Mn=1, Si=[0.2, 3.5], T_soak=1000))
    assert plain > 0.2 and silicon == 0


def test_stored_energy_is_that_of_taylors_dislocations():
    rows = Rows.of(
        strain=[0, 0.5, 0.5, 0.5], strain_rate=[1, 1, 10, 1], T_deform=[900, 900, 900, 1100]
    )
    burgers, stress = 2.5e-10, austenite.flow_stress(rows)
    density = (stress / (3.11 * 0.15 * 79e9 * burgers)) ** 2
    assert austenite.stored_energy(rows) == pytest.approx(79e9 * burgers**2 * density / 2 * 7.1e-6)
    none, usual, faster, hotter = stress / 1e6
    assert 0 == none < hotter < usual < faster < 300
