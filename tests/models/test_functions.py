"""What holds for any function, in `bootstrap` and in `apply`."""

import numpy as np
import pytest

from tests.contract.checks import assert_same, bounds, sample
from tests.harness import Pandas, call

RETURNS = np.random.default_rng(0).normal(0, 0.01, 300)
KINDS = np.random.default_rng(0).integers(50, size=100)


@pytest.fixture(params=["bootstrap", "apply"])
def run(request, two_hosts):
    def rows(values, function, by=(), **keywords):
        def of_frame(frame):
            return function(frame["x"].to_numpy())

        ask = call.bootstrap(function) if request.param == "bootstrap" else call.apply(of_frame)
        data = values if isinstance(values, dict) else {"x": values}
        return two_hosts(data, ask.using(n_resamples=199, **keywords), by)

    return rows


def drawdown(returns):
    wealth = np.cumprod(1 + returns)
    return (wealth / np.maximum.accumulate(wealth) - 1).min()


def distinct(values):
    return len(set(values))


def entropy(values):
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return -shares @ np.log(shares)


def test_a_function_of_the_order_asks_for_blocks(run):
    (plain,), (in_blocks,) = run(RETURNS, drawdown), run(RETURNS, drawdown, block=10)
    assert plain["estimate"] == in_blocks["estimate"] == drawdown(RETURNS)
    assert bounds(plain) == (None, None)
    assert "block=" in plain["note"]
    assert -1 < in_blocks["lower"] < in_blocks["estimate"] < in_blocks["upper"] < 0


def test_interleaved_groups_keep_their_order(run):
    rows = run({"x": RETURNS, "g": np.arange(300) % 2}, drawdown, "g")
    assert [row["estimate"] for row in rows] == [drawdown(RETURNS[::2]), drawdown(RETURNS[1::2])]


def test_the_order_of_rows_changes_no_other_function(run):
    assert_same(run(RETURNS[::-1], lambda x: x.std()), run(RETURNS, lambda x: x.std()))


def test_bounds_stay_in_the_functions_range(run):
    (row,) = run([1] * 9 + [0], lambda x: x.mean())
    assert 0 < row["lower"] < 0.8
    assert row["upper"] == 1


@pytest.mark.parametrize("function", [entropy, distinct])
@pytest.mark.parametrize("design", [{}, {"cluster": "c"}], ids=str)
def test_a_statistic_that_repeats_bias_gets_no_false_bounds(run, function, design):
    (row,) = run({"x": KINDS, "c": np.arange(100) // 4}, function, **design)
    assert row["estimate"] == pytest.approx(function(KINDS))
    assert "biased in resamples" in row["note"]
    assert row["lower"] is None or row["lower"] <= row["estimate"] <= row["upper"] > row["lower"]


def test_a_handful_of_rows_gets_a_note(run):
    assert "under 10 rows" in run(RETURNS[:4], lambda x: x.mean())[0]["note"]


def test_a_maximum_gets_a_note(run):
    assert "extremes" in run(RETURNS, lambda x: x.max())[0]["note"]


@pytest.mark.parametrize("function", [np.mean, np.nanmean, np.median, np.nanmedian])
def test_numpys_own_take_the_path_of_the_named_statistic(function):
    data, name = sample(30, 40), function.__name__.removeprefix("nan")
    assert Pandas()(data, call.bootstrap(function), "g") == Pandas()(data, call.bootstrap(name), "g")


def test_a_failure_in_one_group_is_a_note_and_in_all_an_error(run):
    short, long = run(sample(5, 30), lambda x: np.sort(x)[10], "g")
    assert (short["estimate"], long["note"]) == (None, None)
    assert "IndexError" in short["note"]
    with pytest.raises(ValueError, match=r"every group.*IndexError.*It was given"):
        run(sample(5, 30), lambda x: np.sort(x)[100], "g")
