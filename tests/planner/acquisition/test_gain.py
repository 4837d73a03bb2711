"""The expected gain, in a campaign where the time is 100 s times 10 to the Mn."""

import numpy as np
import pytest


def measure(toy, *contents):
    alloy = {"C": 0.5, "T_bath": 350, "floor": 300}
    toy.ingest([alloy | {"melt": f"A{mn}", "Mn": mn, "took": 100 * 10**mn} for mn in contents])


def test_it_is_what_the_models_promise_and_what_luck_may_add(toy):
    assert toy.expected_gain(minimize="Mn") == {"Mn": None}
    measure(toy, 1.0, 1.4)
    luck = 0.3 * 0.2 * np.log(14 / 2)
    assert toy.expected_gain(minimize="Mn")["Mn"] == pytest.approx(1.0 + luck, abs=0.01)
    listed = [{"C": 0.5, "Mn": 0.8, "T_bath": 370}]
    among = toy.expected_gain(minimize="Mn", candidates=listed)["Mn"]
    assert among == pytest.approx(0.2 + luck, abs=0.01)


def test_a_small_batch_gains_less_but_still_what_is_sure(toy):
    measure(toy, *np.linspace(1, 1.9, 10).round(1))
    small, large = (toy.expected_gain(minimize="took", melts=n, specimens=1) for n in (1, 12))
    assert 800 < small["took"] < large["took"]  # From 1,000 s to about 100 s.


def test_it_falls_once_the_best_is_found(toy):
    measure(toy, 0.4, 0.5)
    early = toy.expected_gain(minimize="took")["took"]
    measure(toy, 0.0, 0.05, 0.1, 0.15)
    assert 0 < toy.expected_gain(minimize="took")["took"] < early / 2


def test_a_larger_batch_settles_more_but_never_all(toy):
    measure(toy, 0.4, 1.0, 1.6)
    small, large = (toy.expected_gain(melts=count)["undecided"] for count in (1, 10))
    shares = toy.space(4096)
    assert 0 < small < large < shares["high"] - shares["low"]
