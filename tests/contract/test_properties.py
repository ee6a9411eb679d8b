"""What must hold for any data."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.contract.checks import EVERY_CALL, assert_same, bounds, close, numbers, sample, take
from tests.harness import Array, Pandas, call

few_examples = settings(
    max_examples=8,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
array = Array()

LOCATIONS = [
    call.mean(),
    call.median(),
    call.trimmed_mean(0.2),
    call.bootstrap("median"),
    call.bootstrap("mean", n_resamples=499),
    call.bootstrap("mean", method="percentile", n_resamples=499),
]
SPREADS = [call.std(), call.std(method="chi-square"), call.bootstrap("std", n_resamples=499)]

# Whole numbers, often tied, that no shift or scale below turns into 0/1 data.
values = st.lists(st.integers(2, 9) | st.integers(2, 1000), min_size=5, max_size=40).filter(
    lambda drawn: len(set(drawn)) > 2
)


@st.composite
def samples(draw, groups=1):
    sizes = draw(st.lists(st.integers(12, 40) | st.integers(100, 160), min_size=groups, max_size=groups))
    data = sample(*sizes, seed=draw(st.integers(0, 999)))
    if draw(st.booleans()):
        data["x"] = np.ceil(data["x"]) + 1
    return data


@pytest.mark.parametrize("ask", LOCATIONS + SPREADS)
@few_examples
@given(x=values, shift=st.sampled_from([-4096, 3, 10**6]))
def test_a_shift_moves_a_location_and_leaves_a_spread(ask, x, shift):
    moved = shift if ask in LOCATIONS else 0
    expected = [value + moved for value in numbers(array.one({"x": x}, ask))]
    assert numbers(array.one({"x": np.add(x, shift)}, ask)) == close(*expected, abs=1e-6)


@pytest.mark.parametrize("ask", [*LOCATIONS, *SPREADS, call.geometric_mean()])
@few_examples
@given(x=values, scale=st.sampled_from([2.0**-40, 0.25, 2.0**40]))
def test_a_scale_scales_the_interval(ask, x, scale):
    expected = [value * scale for value in numbers(array.one({"x": x}, ask))]
    assert numbers(array.one({"x": np.multiply(x, scale)}, ask)) == close(*expected, abs=1e-9 * scale)


@pytest.mark.parametrize(("column", "ask"), EVERY_CALL)
class TestEveryCall:
    @few_examples
    @given(data=samples(), seed=st.integers(0, 999))
    def test_row_order_does_not_matter(self, column, ask, data, seed):
        shuffled = take(data, np.random.default_rng(seed).permutation(len(data["x"])))
        assert_same(array(shuffled, ask, column=column), array(data, ask, column=column))

    @few_examples
    @given(data=samples(), inner=st.floats(0.5, 0.89), outer=st.floats(0.9, 0.98))
    def test_more_confidence_widens_both_sides(self, column, ask, data, inner, outer):
        narrow, wide = (array.one(data, ask.using(confidence=c), column=column) for c in (inner, outer))
        for side, sign in [("lower", -1), ("upper", 1)]:
            if wide[side] is None:
                assert wide["note"]
            else:
                assert sign * wide[side] >= sign * narrow[side] - 1e-12

    @few_examples
    @given(data=samples(), level=st.sampled_from([0.8, 0.9, 0.95, 0.975]))
    def test_one_side_is_an_end_of_a_two_sided_interval(self, column, ask, data, level):
        greater, less, both = (
            array.one(data, ask.using(alternative=side, confidence=confidence), column=column)
            for side, confidence in [("greater", level), ("less", level), ("two-sided", 2 * level - 1)]
        )
        assert (greater["lower"], less["upper"]) == close(*bounds(both), abs=1e-12)

    @settings(few_examples, max_examples=4)
    @given(data=samples(groups=3))
    def test_a_group_gets_what_it_would_get_alone(self, column, ask, data):
        assert_same(Pandas()(data, ask, "g", column), array(data, ask, "g", column))

    @pytest.mark.quick
    def test_every_host_gives_one_answer(self, any_host, column, ask):
        data = sample(1, 4, 25, 25, 130)
        data["x"][::9] = np.nan
        data["y"] = data["y"].round()
        assert_same(any_host(data, ask, "g", column), array(data, ask, "g", column))


@settings(few_examples, max_examples=15, phases=["generate"])
@given(rows=st.lists(st.tuples(st.sampled_from("ab"), st.none() | st.floats(width=16)), min_size=1, max_size=20))
def test_hosts_agree_on_arbitrary_floats(host, rows):
    keys, x = zip(*rows, strict=True)
    data = {"g": list(keys), "x": np.array(x, dtype=float)}
    for ask in (call.mean(), call.median(), call.std()):
        assert_same(host(data, ask, "g"), array(data, ask, "g"), abs=1e-9)
