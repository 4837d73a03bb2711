import numpy as np
import pytest

from planner import Rows
from planner_steel import martensite_start

PRIOR = martensite_start.prior()


@pytest.mark.parametrize(
    ("added", "least", "most"),
    [({"Co": 1}, 3, 10), ({"Cu": 1}, -15, -4), ({"Ni": 3}, -75, -30), ({"B": 0.003}, -5, 2)],
)
def test_additions_move_it_as_the_published_formulas_do(steel, added, least, most):
    plain, alloyed = Rows.of(**steel), Rows.of(**steel | added)
    assert least < PRIOR.mean(alloyed) - PRIOR.mean(plain) < most
    assert PRIOR.spread(alloyed) > PRIOR.spread(plain)


def test_undissolved_carbides_do_not_raise_it_without_end():
    """D2 has an Ms near 200 °C after its usual soak, and a lower one after a hotter soak."""
    assert PRIOR.mean(Rows.of(C=1.5, Si=0.3, Mn=0.3, Cr=12, Mo=0.8, V=0.9)) < 230


def test_aluminiums_effect_levels_off_but_not_the_doubt(steel):
    rows = Rows.of(**steel | {"Al": [0, 1, 3, 4]})
    first, _, last = np.diff(PRIOR.mean(rows))
    assert first > 5 and 0 <= last < 1
    assert np.diff(PRIOR.spread(rows)).min() > 0
