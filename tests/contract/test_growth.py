"""Inputs on which a careless route takes quadratic time or fails. Only the values are checked."""

import numpy as np
import pandas as pd
import pytest

from tests.contract.checks import assert_same, close, numbers
from tests.harness import call, plain_rows


def assert_windows_are_plain_calls(frame, ask, column, ends):
    table = ask(frame.expanding().ci[column])
    for end in ends:
        wanted = ask(frame[: end + 1].ci[column])
        assert_same(*(plain_rows(own.to_dict("records")) for own in (table.loc[[end]], wanted)))


def test_an_expanding_mean_with_one_tiny_value():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(40_000)})
    frame.loc[100, "x"] = 1e-100
    assert_windows_are_plain_calls(frame, call.mean(), "x", [99, 100, 101, 39_999])


@pytest.mark.parametrize("ask", [call.summary(["mean", "median"]), call.proportion(trials="trials")])
def test_expanding_windows_slide(ask):
    rng = np.random.default_rng(0)
    trials = rng.integers(1, 30, 220_000)
    frame = pd.DataFrame({"trials": trials, "x": rng.binomial(trials, rng.beta(2, 3, len(trials)))})
    assert_windows_are_plain_calls(frame, ask, "x", [7, 20, 5000, 219_999])


def test_a_rolling_median_with_huge_counts():
    frame = pd.DataFrame({"x": np.random.default_rng(0).random(300), "k": 10**12 + 1})
    table = frame.rolling(100).ci["x"].median(counts="k")
    for end in (99, 200, 299):
        low, high = np.sort(frame["x"][end - 99 : end + 1])[49:51]
        assert numbers(table.iloc[end]) == close((low + high) / 2, low, high)
        assert table["n"].iloc[end] == 100 * (10**12 + 1)


def test_weighted_shares_of_many_categories_in_many_groups(two_hosts):
    rng = np.random.default_rng(0)
    data = {"g": rng.integers(200, size=10_000), "x": rng.integers(800, size=10_000), "w": rng.uniform(1, 4, 10_000)}
    table = two_hosts.start(data, call.shares(weights="w"), "g")
    table = table.reset_index() if isinstance(table, pd.DataFrame) else table.collect().to_pandas()
    table = table.set_index(["g", "value"])
    assert len(table) == 200 * 800
    for value in (data["x"][0], np.setdiff1d(data["x"], data["x"][data["g"] == data["g"][0]])[0]):
        wanted = two_hosts(data | {"x": data["x"] == value}, call.proportion(weights="w"), "g")
        assert [numbers(table.loc[row["g"], value]) for row in wanted] == [close(*numbers(row)) for row in wanted]
