"""Inputs on which a textbook interval misleads, and what the default gives instead."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from benchmarks.coverage.helpers.cases import garch, survival
from ci_accessor import ci
from tests.defaults.test_coverage import coverage, simulate
from tests.harness import call

seeded = settings(max_examples=25, derandomize=True, deadline=None)


def ends(row):
    return (row["lower"], row["upper"]) if isinstance(row, dict) else (row.lower, row.upper)


def student(x):
    return tuple(stats.ttest_1samp(x, 0).confidence_interval())


def scores(n):
    return stats.norm.ppf((np.arange(n) + 0.5) / n)


def revenue(rng, shape):
    return {"x": rng.lognormal(3, 1, shape) * (rng.random(shape) < 0.05), "arm": np.arange(shape[1]) < 200}


def test_the_mean_of_revenue_covers_where_t_does_not():
    samples, truth = simulate(revenue, 300, 2000).ci["x"], 0.05 * np.exp(3.5)
    assert coverage(samples.mean(method="t"), truth) < 0.88
    assert 0.935 < coverage(table := samples.mean(), truth) < 0.98
    assert table["note"].isna().all()


@pytest.mark.parametrize(("effect", "textbook"), [("difference", "welch"), ("lift", "fieller")])
def test_a_small_holdout_seldom_shows_a_false_loss(effect, textbook):
    compare = partial(simulate(revenue, 2200).ci["x"].compare, "arm", False, effect=effect)
    assert (compare(method=textbook)["upper"] < 0).mean() > 0.09
    table = compare()
    assert (table["upper"] < 0).mean() < 0.04
    assert (table["lower"] > 0).mean() < 0.04


def test_a_trial_of_survival_has_the_power_of_its_deaths():
    def trial(rng, shape):
        arms = [survival(hazard, 200, rng, shape[0]) for hazard in (0.39 * 0.65, 0.39)]
        return {name: np.hstack([arm[name] for arm in arms]) for name in arms[0]} | {"arm": np.arange(400) < 200}

    compare = partial(simulate(trial, 400).ci["x"].compare, "arm", False, "rate", exposure="exposure", effect="ratio")
    for table in (compare(), compare(method="exact")):
        # Schoenfeld's formula gives 81% for the 183 deaths that are expected.
        assert 0.74 < (table["upper"] < 1).mean() < 0.86
        assert coverage(table, 0.65) > 0.93
        assert table["note"].isna().all()


def test_overdispersed_counts_cover_from_ten_rows():
    def counts(rng, shape):
        return {"x": rng.poisson(rng.gamma(1, 8, shape))}

    assert 0.93 < coverage(simulate(counts, 10, 4000).ci["x"].rate(), 8) < 0.97


@pytest.mark.parametrize("kind", ["pearson", "spearman"])
def test_rare_flags_that_never_meet_may_be_independent(any_host, kind):
    row = np.arange(60)
    found = any_host.one({"x": 1.0 * (row < 6), "y": 1.0 * (row // 6 == 1)}, call.corr("y", kind=kind))
    assert found["estimate"] == pytest.approx(-1 / 9)
    assert found["lower"] < 0 < found["upper"]


def test_clusters_without_an_event_count_once_each(any_host):
    found = any_host.one({"x": np.zeros(2000, bool), "c": np.arange(2000) // 50}, call.proportion(cluster="c"))
    wilson = stats.binomtest(0, 40).proportion_ci(method="wilson")
    assert ends(found) == pytest.approx(tuple(wilson), abs=0.006)


def test_the_p99_of_a_small_arm_seldom_shows_a_false_gain():
    def latencies(rng, shape):
        return {"x": rng.lognormal(0, 1, shape), "arm": np.arange(shape[1]) < 300}

    compare = partial(simulate(latencies, 5300, 200).ci["x"].compare, "arm", False, "p99", n_resamples=199)
    assert (compare(method="percentile")["upper"] < 0).mean() > 0.045
    table = compare()
    assert (table["upper"] < 0).mean() < 0.045
    assert (table["lower"] > 0).mean() < 0.045


def test_blocks_follow_the_memory_of_the_squares():
    samples = simulate(lambda rng, shape: garch(0.1, 0.85, shape[1], rng, shape[0]), 250, 400).ci["x"]
    assert coverage(samples.bootstrap("std", block="auto", n_resamples=199), 1) > 0.78


def test_the_std_of_long_tails_covers_where_bonett_does_not():
    samples = simulate(lambda rng, shape: {"x": rng.exponential(1, shape)}, 60, 2000).ci["x"]
    assert coverage(samples.std(method="bonett"), 1) < 0.92 < coverage(samples.std(), 1) < 0.98


def test_the_std_of_normal_data_is_bonett():
    assert ci(scores(50)).std() == ci(scores(50)).std(method="bonett")


def test_a_quantile_of_two_rows_holds_its_estimate(any_host):
    found = any_host.one({"x": [1.0, 2.0]}, call.quantile(0.99))
    assert found["lower"] <= found["estimate"] == pytest.approx(1.99)
    assert found["upper"] == np.inf


@pytest.mark.parametrize("n", [2, 3, 4])
def test_a_bootstrap_of_very_few_rows_says_what_it_assumes(any_host, n):
    found = any_host.one({"x": scores(n)}, call.bootstrap("mean"))
    assert ends(found) == pytest.approx(student(scores(n)))
    assert "assumes normal data" in found["note"]


def test_thirty_ordinary_rows_get_the_textbook_interval(any_host):
    found = any_host.one({"x": 4.8 + 0.4 * stats.zscore(scores(30), ddof=1)}, call.mean())
    assert (np.round(ends(found), 2).tolist(), found["method"]) == ([4.65, 4.95], "t")


@pytest.mark.quick
def test_a_named_method_stays_textbook_on_skewed_data(host):
    x, arm = np.exp(scores(60)), np.arange(60) % 4 == 3
    data, welch = {"x": x, "arm": arm}, stats.ttest_ind(x[arm], x[~arm], equal_var=False).confidence_interval()
    for ask, method, expected in [
        (call.mean(), "t", student(x)),
        (call.compare("arm", False), "welch", tuple(welch)),
    ]:
        named, default = host.one(data, ask.using(method=method)), host.one(data, ask)
        assert (ends(named), named["method"]) == (pytest.approx(expected), method)
        assert default["method"] == f"{method}-hall"
        assert default["upper"] > expected[1]
        assert host.one(data, ask.using(method=default["method"])) == default


def test_the_long_side_solves_halls_equation():
    x = stats.expon.ppf((np.arange(100) + 0.5) / 100)
    a, t = stats.skew(x) / np.sqrt(len(x)), stats.t.ppf(0.975, len(x) - 1)
    pivot = optimize.brentq(lambda u: u + a * u**2 / 3 + a**2 * u**3 / 27 + a / 6 + t, -10, 0)
    assert ci(x).mean().upper == pytest.approx(x.mean() - pivot * stats.sem(x))


@pytest.mark.parametrize("n", [5, 30, 300])
def test_most_normal_samples_get_exactly_t(n):
    samples = simulate(lambda rng, shape: {"x": rng.normal(size=shape)}, n, 3000).ci["x"]
    same = (samples.mean() == samples.mean(method="t"))[["lower", "upper", "method"]].all(axis=1)
    assert same.mean() > 0.85


def test_a_skew_too_small_to_matter_leaves_exactly_t():
    x = stats.gamma(2).ppf((np.arange(1000) + 0.5) / 1000)
    assert 1.3 < stats.skew(x) < 0.05 * np.sqrt(len(x))
    assert ends(ci(x).mean()) == pytest.approx(student(x), rel=1e-12)


@pytest.mark.parametrize(
    "ask",
    [
        call.mean(),
        call.mean(weights="w"),
        call.mean(cluster="c"),
        call.ratio("w"),
        call.std(),
        call.compare("arm", False),
        call.compare("arm", False, effect="lift"),
    ],
)
def test_a_correction_sets_in_without_a_jump(ask):
    """One row moves away in small steps. Steps a tenth as long would leave a jump in a bound as large."""
    row = np.arange(40)

    def drifting(rng, shape):
        x = np.tile(10 + rng.permutation(scores(40)), (shape[0], 1))
        x[:, 0] = np.linspace(10, 22, shape[0])
        return {"x": x, "w": 10 + row % 2, "c": row // 2, "arm": row < 12}

    table = ask(simulate(drifting, 40, 4000).ci["x"])
    fine, coarse = (table[["lower", "upper"]][::every].diff().abs().max() for every in (1, 10))
    assert table["method"].nunique() == 2
    assert (fine < 0.2 * coarse).all()


@seeded
@given(st.integers(0, 2**32), st.integers(3, 80), st.floats(0.1, 2.5))
def test_a_corrected_mean_mirrors_its_data_and_stays_near_t(seed, n, spread):
    x = np.random.default_rng(seed).lognormal(0, spread, n)
    found, margin = ci(x).mean(), student(x)[1] - x.mean()
    assert ends(ci(5 - 3 * x).mean()) == pytest.approx((5 - 3 * found.upper, 5 - 3 * found.lower))
    for side in (found.estimate - found.lower, found.upper - found.estimate):
        assert 0.949 < side / margin < 2.501


def clusters_of(sizes):
    cluster = np.arange(len(sizes)).repeat(sizes)
    x = np.resize([-1, 1, 0.5, -0.5], len(sizes))[cluster] + np.random.default_rng(0).normal(size=len(cluster))
    return {"x": x, "c": cluster, "arm": np.arange(len(x)) % 2 == 0}


@pytest.mark.parametrize(
    ("ask", "textbook"),
    [
        (call.mean(), "linearized"),
        (call.median(), "woodruff"),
        (call.proportion(), "wilson-cluster"),
        (call.rate(), "quasi-poisson"),
        (call.compare("arm", False), "linearized"),
    ],
)
def test_a_few_large_clusters_leave_few_degrees_of_freedom(host, ask, textbook):
    """Satterthwaite's formula counts 8 equal clusters beside negligible ones as 8."""
    ask, unequal = ask.using(cluster="c", details=True), clusters_of([400] * 8 + [2] * 32)
    if ask.name in ("proportion", "rate"):
        unequal["x"] = unequal["x"] > 0
    default = host.one(unequal, ask)
    assert default["df"] == pytest.approx(8, abs=0.3)
    assert host.one(unequal, ask.using(method=default["method"])) == default
    assert host.one(unequal, ask.using(method=textbook))["df"] == 39
    assert host.one(unequal | {"c": np.arange(len(unequal["c"])) // 82}, ask)["df"] == 39


def test_clusters_that_were_all_drawn_cost_no_degrees_of_freedom():
    frame = pd.DataFrame(clusters_of([400] * 3 + [4] * 40))
    frame = frame.assign(large=frame["c"] < 3, population=np.where(frame["c"] < 3, 3, 500))
    found = frame.ci["x"].mean(cluster="c", strata="large", population="population", details=True)
    assert found["df"].item() == 41


@pytest.mark.parametrize("ask", [call.total(), call.bootstrap("total")])
@pytest.mark.parametrize("outcome", [False, True])
def test_a_total_of_one_outcome_has_a_width(host, ask, outcome):
    found = host.one({"x": np.full(200, outcome), "w": np.full(200, 50.0)}, ask.using(weights="w"))
    wilson = stats.binomtest(200 * outcome, 200).proportion_ci(method="wilson")
    assert ends(found) == pytest.approx(10_000 * np.array(wilson), abs=3)
    assert found["note"] is None


def test_a_census_without_an_event_has_a_total_of_zero():
    assert ends(ci(np.zeros(50, bool)).total(population=50)) == (0, 0)


@seeded
@given(st.integers(0, 2**32), st.integers(10, 60), st.floats(0, 0.2), st.booleans())
def test_a_total_of_counts_or_amounts_is_never_negative(seed, n, share, is_amount):
    rng = np.random.default_rng(seed)
    x = rng.random(n) < share
    found = ci(x * rng.lognormal(size=n) if is_amount else x).total(weights=rng.uniform(1, 50, n))
    assert 0 <= found.lower <= found.estimate < found.upper


def test_a_total_of_signed_values_may_be_negative():
    assert ci(scores(40)).total(population=1000).lower < 0
