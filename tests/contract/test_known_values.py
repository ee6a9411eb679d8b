"""Intervals that a textbook, SciPy or a pencil gives."""

import numpy as np
import pytest
from scipy import special, stats

from tests.contract.checks import (
    BOOTSTRAP_METHODS,
    FIELDS,
    INF,
    assert_same,
    bounds,
    close,
    numbers,
    sample,
    stack,
    t_interval,
)
from tests.harness import call

FIVE = [3, 5, 6, 9, 12]
THIRTY = 4.8 + 0.4 * stats.zscore(np.arange(30), ddof=1)
TIED = [1, 2, 3, 3, 3, 3, 4, 5, 9]


@pytest.mark.parametrize(
    ("values", "ask", "expected", "digits"),
    [
        (THIRTY, call.mean(), (4.8, 4.65, 4.95), 2),
        (THIRTY, call.mean(sigma=0.5), (4.8, *stats.norm.interval(0.95, 4.8, 0.5 / 30**0.5)), 10),
        (FIVE, call.mean(0.95), (7, 2.6101, 11.3899), 4),
        ([0.0011, 0.0023, 0.0031, 0.0019, 0.0027], call.mean(), (0.00222, 0.001265, 0.003175), 6),
        (TIED, call.median(), (3, 2, 5), 10),
    ],
)
def test_textbook_interval(any_host, values, ask, expected, digits):
    row = any_host.one({"x": values}, ask)
    assert numbers(row) == close(*expected, abs=0.5 * 10**-digits)
    assert (row["n"], row["confidence"]) == (len(values), 0.95)


@pytest.mark.quick
def test_grouped_means_with_a_single_row_group(any_host):
    a, b, c = any_host(stack(a=[10, 14], b=[20, 26, 35], c=[9]), call.mean(), by="g")
    assert [row["g"] for row in (a, b, c)] == ["a", "b", "c"]
    assert numbers(a) == close(12, -13.4124, 37.4124, abs=5e-5)
    assert numbers(b) == close(27, 8.2452, 45.7548, abs=5e-5)
    assert numbers(c) == (9, None, None)
    assert c["note"]


@pytest.mark.quick
@pytest.mark.parametrize("missing", [None, np.nan])
def test_null_and_nan_are_left_out(any_host, missing):
    row = any_host.one({"x": [1, 2, missing, 4, 8]}, call.mean())
    assert numbers(row) == close(3.75, -1.1759, 8.6759, abs=5e-5)
    assert row["n"] == 4


@pytest.mark.parametrize("method", ["auto", "bca"])
def test_bootstrap_of_a_tied_median_is_finite(any_host, method):
    row = any_host.one({"x": TIED}, call.bootstrap("median", method=method))
    assert 1 <= row["lower"] <= row["estimate"] == 3 <= row["upper"] <= 9
    assert row["lower"] < row["upper"]


@pytest.mark.parametrize("kind", [bool, int, float])
@pytest.mark.parametrize("ask", [call.mean(), call.proportion(), call.bootstrap("mean")])
def test_all_successes_or_none_still_give_a_width(any_host, ask, kind):
    ones, zeros = any_host(stack(a=[kind(1)] * 12, b=[kind(0)] * 7), ask, by="g")
    assert numbers(ones) == (1, pytest.approx(0.7575, abs=5e-5), 1)
    assert numbers(zeros) == (0, 0, pytest.approx(0.35433, abs=5e-6))
    if kind is not bool and ask.name != "proportion":
        assert "0/1" in ones["note"]


@pytest.mark.quick
def test_zero_one_data_are_recognised_group_by_group(any_host):
    data = stack(a=[0, 1, 0, 0, 0, 1], b=[0, 1, 2, 0, 1], c=[0, 0.5, 1, 1])
    a, b, c = any_host(data, call.mean(), by="g")
    assert bounds(a) == close(*stats.binomtest(2, 6).proportion_ci(method="wilson"))
    assert numbers(b) == close(*t_interval([0, 1, 2, 0, 1]))
    assert numbers(c) == close(*t_interval([0, 0.5, 1, 1]))


def test_t_by_name_is_t_even_on_zero_one_data(host):
    values = [0, 1, 0, 0, 0, 0]
    assert numbers(host.one({"x": values}, call.mean(method="t"))) == close(*t_interval(values))


@pytest.mark.parametrize(
    ("values", "ask", "expected", "rows_needed"),
    [
        ([3, 5, 8, 13], call.median(), (-INF, INF), "6"),
        (list(range(1, 21)), call.quantile(0.95), (17, INF), "72"),
    ],
)
def test_too_few_rows_leave_a_quantile_open(any_host, values, ask, expected, rows_needed):
    row = any_host.one({"x": values}, ask)
    assert bounds(row) == expected
    assert rows_needed in row["note"]


def test_default_bootstrap_does_not_close_a_tail_that_it_cannot_see(host):
    row = host.one(sample(50), call.bootstrap("p99"))
    assert row["upper"] == INF
    assert row["note"]


@pytest.mark.parametrize("ask", [call.quantile(0.9), call.bootstrap("p90")])
def test_quantiles_interpolate_linearly(any_host, ask):
    assert any_host.one({"x": [1, 2, 4, 8, 100]}, ask)["estimate"] == pytest.approx(63.2)


@pytest.mark.parametrize(
    "ask",
    [call.mean(), call.mean(sigma=3), call.median(), call.var(), call.std(method="chi-square")]
    + [call.bootstrap("mean", method=method) for method in ["auto", *BOOTSTRAP_METHODS]],
)
def test_five_rows_give_nested_intervals_with_one_schema(host, ask):
    inner, outer = (host.one({"x": FIVE}, ask.using(confidence=level)) for level in (0.8, 0.99))
    assert outer["lower"] <= inner["lower"] < inner["upper"] <= outer["upper"]
    assert list(inner) == list(outer) == ["column", *FIELDS]


@pytest.mark.parametrize(
    ("column", "ask", "low", "high"),
    [
        ("x", call.mean(), -INF, INF),
        ("x", call.median(), -INF, INF),
        ("x", call.var(), 0, INF),
        ("x", call.std(), 0, INF),
        ("x", call.geometric_mean(), 0, INF),
        ("x", call.corr("y"), -1, 1),
        ("x", call.auc("flag"), 0, 1),
        ("x", call.bootstrap("mean"), -INF, INF),
        ("x", call.bootstrap("std"), 0, INF),
        ("flag", call.proportion(), 0, 1),
        ("events", call.rate(), 0, INF),
    ],
)
def test_the_unused_side_is_the_end_of_the_range(host, column, ask, low, high):
    less, greater = (host.one(sample(60), ask.using(alternative=side), column=column) for side in ("less", "greater"))
    assert low == less["lower"] < less["estimate"] < less["upper"] < high
    assert low < greater["lower"] < greater["estimate"] < greater["upper"] == high


@pytest.mark.parametrize(
    ("column", "rows", "ask", "method"),
    [
        ("x", 60, call.mean(), "t-hall"),
        ("x", 60, call.mean(sigma=2), "z"),
        ("flag", 60, call.mean(), "wilson"),
        ("flag", 60, call.proportion(), "wilson"),
        ("events", 9, call.proportion(trials=20), "wilson"),
        ("events", 10, call.proportion(trials=20), "wilson-cluster"),
        ("x", 60, call.median(), "order"),
        ("x", 5, call.var(), "bonett"),
        ("x", 4, call.std(), "chi-square"),
        ("x", 60, call.geometric_mean(), "t"),
        ("x", 60, call.trimmed_mean(0.1), "tukey-mclaughlin"),
        ("events", 9, call.rate(), "exact"),
        ("events", 10, call.rate(), "sandwich"),
        ("x", 60, call.ratio("y"), "linearized-hall"),
        ("x", 60, call.corr("y"), "jackknife-widened"),
        ("x", 60, call.auc("flag"), "delong-logit"),
    ],
)
def test_a_documented_default_can_be_named_in_any_case(two_hosts, column, rows, ask, method):
    default = two_hosts.one(sample(rows), ask, column=column)
    named = two_hosts.one(sample(rows), ask.using(method=method.upper()), column=column)
    assert numbers(default) == close(*numbers(named))
    assert named["method"] == method


def test_only_a_skewed_sample_reaches_past_t(any_host):
    normal = stats.norm.ppf(np.linspace(0.02, 0.98, 30))
    even, skewed = any_host(stack(a=normal + 5, b=np.exp(2.5 * normal)), call.mean(), by="g")
    assert numbers(even) == close(*t_interval(normal + 5))
    assert (even["method"], even["note"], skewed["method"]) == ("t", None, "t-hall")
    mean, lower, upper = t_interval(np.exp(2.5 * normal))
    assert lower <= skewed["lower"] < mean
    assert skewed["upper"] - mean > 1.5 * (upper - mean)


def test_spread_of_under_five_rows_has_a_note(host):
    row = host.one({"x": [3, 5, 8, 13]}, call.var())
    assert bounds(row) == close(*(56.75 / stats.chi2.ppf([0.975, 0.025], 3)))
    assert row["note"]


@pytest.mark.parametrize(("ask", "pooled"), [(call.rate(), "exact"), (call.proportion(trials=100), "wilson")])
def test_overdispersed_rows_widen_the_default(host, ask, pooled):
    data = {"x": [0, 1, 40, 2, 0, 75, 3, 1, 22, 0] * 3}
    default, narrow = host.one(data, ask), host.one(data, ask.using(method=pooled))
    assert default["estimate"] == pytest.approx(narrow["estimate"])
    assert default["upper"] - default["lower"] > 3 * (narrow["upper"] - narrow["lower"])


@pytest.mark.parametrize(("ask", "name", "number"), [(call.rate(), "exposure", 2.5), (call.proportion(), "trials", 20)])
def test_a_number_stands_for_a_constant_column(any_host, ask, name, number):
    data = {"x": [3, 0, 7, 2], "constant": [number] * 4}
    rows = any_host(data, ask.using(**{name: number}))
    assert rows[0]["estimate"] == pytest.approx(3 / number)
    assert_same(rows, any_host(data, ask.using(**{name: "constant"})))


def test_spearman_gives_ties_their_mean_rank(host):
    data = {name: sample(40)[name].round() for name in "xy"}
    row = host.one(data, call.corr("y", kind="spearman"))
    assert row["estimate"] == pytest.approx(stats.spearmanr(data["x"], data["y"]).statistic)
    assert row["lower"] < row["estimate"] < row["upper"]


def test_delong_on_the_logit_scale(host):
    data = sample(80)
    wins = data["x"][data["flag"], None] > data["x"][~data["flag"]]
    auc = wins.mean()
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1))) / (auc * (1 - auc))
    expected = special.expit(stats.norm.interval(0.95, special.logit(auc), error))
    row = host.one(data, call.auc("flag", method="delong-logit"))
    assert numbers(row) == close(auc, *expected)
    assert row["note"] is None


def test_auc_with_one_positive_row_has_no_bounds(any_host):
    row = any_host.one({"x": [0.1, 0.6, 0.3, 0.5], "y": [0, 0, 0, 1]}, call.auc("y"))
    assert numbers(row) == close(2 / 3, None, None)
    assert row["note"]


def test_auc_of_a_perfect_score_has_an_inner_bound_by_default_alone(host):
    score = np.arange(50.0)
    data = stack(right=score, wrong=-score) | {"y": np.tile(score >= 25, 2)}
    right, wrong = host(data, call.auc("y", method="delong-logit"), by="g")
    assert (numbers(right), numbers(wrong)) == ((1, None, 1), (0, 0, None))
    assert right["note"] and wrong["note"]
    right, wrong = host(data, call.auc("y"), by="g")
    # Between the exact bounds for 25 pairs in order, which are independent, and for all 625, which are not.
    assert 0.025 ** (1 / 25) <= right["lower"] < 0.025 ** (1 / 625)
    assert (right["upper"], *bounds(wrong)) == close(1, 0, 1 - right["lower"])


def test_auc_of_a_small_class_has_a_note(host):
    row = host.one({"x": np.arange(57), "y": np.arange(57) % 3 == 0}, call.auc("y"))
    assert 0 < row["lower"] < row["upper"] < 1
    assert row["note"]
