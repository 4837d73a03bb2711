import numpy as np
import pytest

from planner import Rows


def hardness(models, alloy, rates):
    return models.at(Rows.of(**alloy, cooling_rate=rates)).interval("HV")


@pytest.mark.parametrize(
    ("carbon", "manganese", "brinell"),
    [(0.15, 0.45, (111, 121)), (0.2, 0.45, (111, 131)), (0.51, 0.75, (187, 217))],
)
def test_plain_steels_have_their_handbook_hardness(untaught, carbon, manganese, brinell):
    """SAE 1015, 1020 and 1050, annealed and normalized."""
    found = hardness(untaught, {"C": carbon, "Mn": manganese, "Si": 0.2}, [0.005, 0.8]).centre
    assert found == pytest.approx(1.05 * np.array(brinell), rel=0.09)


@pytest.mark.parametrize(("carbon", "least", "most"), [(0.2, 400, 520), (0.6, 720, 880)])
def test_martensite_has_the_hardness_of_its_carbon(untaught, carbon, least, most):
    assert least < hardness(untaught, {"C": carbon, "Mn": 0.7, "Si": 0.25}, 3000).centre < most


def test_it_rises_with_the_rate_and_its_interval_stops_near_martensite(untaught, steel):
    found = hardness(untaught, steel, np.geomspace(0.01, 300, 100))
    assert np.diff(found.centre).min() > 0
    assert found.high.max() < 1.25 * found.centre[-1]


def test_austenite_that_stays_is_soft(untaught, steel):
    rich = steel | {"C": 1, "Mn": 4, "Cr": 3}
    assert hardness(untaught, rich, 25).centre < hardness(untaught, rich | {"C": 0.4}, 25).centre


def test_a_melts_runs_correct_it(taught, untaught, steel):
    measured = (0.9 * hardness(untaught, steel, [0.2, 1, 5, 25]).centre).round()
    runs = ({"cooling_rate": r, "HV": hv} for r, hv in zip([0.2, 1, 5, 25], measured, strict=True))
    models = taught(*runs)
    before = hardness(untaught, steel, 50)
    after = hardness(models, steel | {"melt": models.melt_numbers["M1"]}, 50)
    assert after.centre / before.centre == pytest.approx(0.9, abs=0.04)


def test_a_labs_offset_carries_over_to_a_new_melt(taught, untaught, steel):
    rates, new = [0.2, 1, 5, 25], steel | {"C": 0.5, "Si": 2.2, "Mn": 2, "Cr": 0.2, "Mo": 0}
    melts = {"A": steel, "B": steel | {"C": 0.2, "Mn": 2}, "C": steel | {"C": 0.4, "Cr": 2}}
    models = taught(
        *(
            {"melt": name, **alloy, "cooling_rate": rate, "HV": round(1.1 * value)}
            for name, alloy in melts.items()
            for rate, value in zip(rates, hardness(untaught, alloy, rates).centre, strict=True)
        )
    )
    ratio = hardness(models, new, rates).centre / hardness(untaught, new, rates).centre
    assert 1.07 < ratio.mean() < 1.12
