import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from planner import Range, Refusal, Variable
from planner.spec.space import Space

RATE = Variable("rate", "K/s", "Cooling rate", (0.01, 100), log=True)


def space_of(elements, sum_limit):
    return Space(elements, {"rate": Range(0.1, 25, 0.01)}, {"rate": RATE}, sum_limit)


ranges = st.builds(
    lambda low, width, step, least: Range(low, low + width, step, 0 if low else least),
    st.just(0) | st.floats(0, 2),
    st.just(0) | st.floats(0.3, 4),
    st.sampled_from([0.001, 0.01, 0.05, 0.25]),
    st.sampled_from([0, 0.1, 0.27]),
)


@given(
    st.dictionaries(st.sampled_from(["C", "Si", "Mn", "Cr"]), ranges, min_size=1), st.floats(0, 9)
)
def test_rounding_keeps_the_bounds_the_steps_and_the_sum_limit(elements, limit):
    assume(sum(span.low + span.step for span in elements.values()) < limit)
    space = space_of(elements, limit)
    rows = space.snap(space.sample(200))
    assert (rows.matrix(elements).sum(axis=1) <= limit).all()
    for name, span in space.ranges.items():
        assert ((span.low - 1e-9 <= rows[name]) & (rows[name] <= span.high + 1e-9)).all()
        assert ((rows[name] == 0) | (rows[name] >= span.least)).all()
        if span.low < span.high:
            np.testing.assert_allclose(rows[name] / span.step, (rows[name] / span.step).round())


def test_an_element_is_absent_or_worth_adding():
    space = space_of({"Mo": Range(0, 0.2, 0.05, least=0.12)}, 10)
    assert space.grid("Mo", 50).tolist() == [0, 0.15, 0.2]
    drawn = space.sample(500)["Mo"]
    assert drawn.min() == 0 and drawn[drawn > 0].min() >= 0.12
    assert space.narrowed({"Mo": (0.05, 0.2)}).grid("Mo", 50).tolist() == [0.15, 0.2]
    assert space.narrowed({"Mo": (0, 0.1)}).grid("Mo", 50).tolist() == [0]
    assert space.narrowed({"Mo": (0.05, 0.05)}).grid("Mo", 50).tolist() == [0.05]


def test_a_tight_sum_limit_is_sampled_uniformly():
    space = space_of(dict.fromkeys(["C", "Si", "Mn", "Cr", "Mo", "V"], Range(0, 10)), 0.1)
    rows = space.sample(4000)
    assert stats.kstest(rows["Mn"] / 0.1, stats.beta(1, 6).cdf).pvalue > 0.01


def test_a_logarithmic_variable_is_uniform_in_its_logarithm():
    rates = space_of({"C": Range(0, 1)}, 10).sample(4000)["rate"]
    assert stats.kstest(rates, stats.loguniform(0.1, 25).cdf).pvalue > 0.01


def test_lower_bounds_above_the_sum_limit_are_refused():
    with pytest.raises(Refusal, match="sum"):
        space_of({"C": Range(0, 1), "Si": Range(1, 2)}, 1.5).narrowed({"C": (0.9, 1)})
