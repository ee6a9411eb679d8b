"""`bootstrap` and `replicates`: statistics, seeds and the user's own functions."""

import _thread
import itertools
import signal
import threading
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

import ci_accessor
from tests.contract.checks import (
    REFUSAL,
    assert_same,
    assert_usable,
    bounds,
    close,
    midhinge,
    numbers,
    sample,
    stack,
    t_interval,
)
from tests.harness import call, plain_rows


def replicates(host, data, statistic, **keywords):
    return np.array([row["estimate"] for row in host(data, call.replicates(statistic, **keywords))])


@pytest.mark.parametrize(
    ("ask", "expected", "rel"),
    [
        (call.bootstrap("MEAN"), lambda x, y: x.mean(), 1e-9),
        (call.bootstrap("var"), lambda x, y: x.var(ddof=1), 1e-9),
        (call.bootstrap("P95"), lambda x, y: np.quantile(x, 0.95), 1e-9),
        (call.bootstrap("p2.5"), lambda x, y: np.quantile(x, 0.025), 1e-9),
        (call.bootstrap("quantile", q=0.3), lambda x, y: np.quantile(x, 0.3), 1e-9),
        (call.bootstrap("geometric_mean"), lambda x, y: stats.gmean(x), 1e-9),
        (call.bootstrap("trimmed_mean", trim=0.1), lambda x, y: stats.trim_mean(x, 0.1), 1e-9),
        (call.bootstrap("ratio", other="y"), lambda x, y: x.sum() / y.sum(), 1e-9),
        (call.bootstrap("corr", other="y"), lambda x, y: np.corrcoef(x, y)[0, 1], 1e-9),
        (call.bootstrap("corr", other="y", kind="spearman"), lambda x, y: stats.spearmanr(x, y)[0], 1e-9),
        (call.bootstrap("iqr"), lambda x, y: stats.iqr(x), 1e-9),
        (call.bootstrap("mad"), lambda x, y: stats.median_abs_deviation(x), 1e-9),
        (call.bootstrap("cv"), lambda x, y: stats.variation(x, ddof=1), 1e-9),
        # These three hold with or without the usual small-sample corrections.
        (call.bootstrap("skew"), lambda x, y: stats.skew(x), 0.01),
        (call.bootstrap("kurtosis"), lambda x, y: stats.kurtosis(x), 0.02),
        (call.bootstrap("gini"), lambda x, y: np.abs(x - x[:, None]).mean() / (2 * x.mean()), 0.002),
    ],
)
def test_the_estimate_is_the_statistic_of_the_data(two_hosts, ask, expected, rel):
    data = sample(800)
    row = two_hosts.one(data, ask.using(n_resamples=499))
    assert row["estimate"] == pytest.approx(expected(data["x"], data["y"]), rel=rel)
    assert row["lower"] < row["estimate"] < row["upper"]
    assert row["method"] != "auto"


def test_the_default_for_a_quantile_is_a_percentile_interval(host):
    assert host.one(sample(60), call.bootstrap("median"))["method"] in ("percentile", "percentile-widened")


@pytest.mark.parametrize("values", [[1, 2, 4, 8, 16], [1, 2, 2, 8, 16, 17]])
def test_the_exact_bootstrap_is_that_of_all_possible_resamples(host, values):
    medians = np.median(list(itertools.product(values, repeat=len(values))), axis=1)
    row = host.one({"x": values}, call.bootstrap("median", 0.7, method="percentile", seed=None))
    assert bounds(row) == close(*np.quantile(medians, [0.15, 0.85], method="inverted_cdf"))


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("statistic", ["mean", "median", "std", midhinge])
def test_percentiles_of_1000_resamples_are_the_25th_and_975th(host, statistic, n):
    ordered = np.sort(replicates(host, sample(n), statistic, n_resamples=1000, seed=3))
    row = host.one(sample(n), call.bootstrap(statistic, method="percentile", n_resamples=1000, seed=3))
    assert bounds(row) == close(ordered[24], ordered[974], rel=1e-12)


@pytest.mark.quick
def test_the_same_values_give_the_same_bounds_reversed_or_beside_others(any_host):
    values = sample(30)["x"]
    alone = any_host({"x": values}, call.bootstrap("mean"))
    rows = any_host(stack(a=values[:20] + 1, b=values[::-1], c=values * 3), call.bootstrap("mean"), by="g")
    assert_same(rows[1:2], alone)


def test_the_seed_decides_the_bounds(any_host):
    def draw(seed):
        return bounds(any_host.one(sample(30), call.bootstrap("mean", n_resamples=499, seed=seed)))

    assert draw(1) == draw(1) != draw(2)
    assert draw(np.random.default_rng(1)) == draw(np.random.default_rng(1)) != draw(np.random.default_rng(2))
    assert draw(None) != draw(None)


@pytest.mark.quick
def test_fresh_entropy_is_drawn_once_when_the_call_is_made(host):
    result = host.start(sample(30), call.bootstrap("mean", seed=None))
    assert plain_rows(host.collect(result)) == plain_rows(host.collect(result))


def test_bca_of_a_long_column_needs_little_memory(two_hosts):
    values = np.arange(1_500_000)
    tracemalloc.start()
    try:
        row = two_hosts.one({"x": values}, call.bootstrap("mean", method="bca"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert numbers(row) == close(*t_interval(values), abs=0.25 * stats.sem(values))
    assert peak < 50 * values.nbytes


@pytest.mark.parametrize("size", [None, 10, 400])
def test_replicates_of_a_mean_spread_as_theory_says(host, size):
    x = sample(50)["x"]
    means = replicates(host, {"x": x}, "mean", n_resamples=2000, size=size)
    error = x.std() / np.sqrt(size or 50)
    assert len(means) == 2000
    assert means.mean() == pytest.approx(x.mean(), abs=0.1 * error)
    assert means.std() == pytest.approx(error, rel=0.08)


def test_there_are_9999_replicates_unless_told(two_hosts):
    assert len(replicates(two_hosts, sample(10), "median")) == 9999


@pytest.mark.quick
@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_replicates_of_different_groups_are_independent(host, statistic):
    x = sample(40)["x"]
    rows = host(stack(a=x, b=x + 10), call.replicates(statistic, n_resamples=1000), by="g")
    a, b = ({row["replicate"]: row["estimate"] for row in rows if row["g"] == key} for key in "ab")
    assert list(a) == list(b)
    assert len(a) == 1000
    assert abs(np.corrcoef(list(a.values()), list(b.values()))[0, 1]) < 0.15


def precision(truth, predicted):
    return np.sum((truth == 1) & (predicted == 1)) / np.sum(predicted == 1)


def test_labels_come_first_as_in_scikit_learn(any_host):
    data = {"x": [1] * 20 + [0] * 20, "y": [1] * 15 + [0] * 5 + [1] * 15 + [0] * 5}
    row = any_host.one(data, call.bootstrap(precision, labels="y", n_resamples=199))
    assert row["lower"] < row["estimate"] == 0.75 < row["upper"]


def test_a_scikit_learn_metric(two_hosts):
    metrics = pytest.importorskip("sklearn.metrics")
    data = sample(40)
    predicted = (data["x"] > 6).astype(int)
    ask = call.bootstrap(metrics.precision_score, 0.8, labels="flag", n_resamples=49)
    row = two_hosts.one(data | {"x": predicted}, ask)
    assert row["estimate"] == pytest.approx(metrics.precision_score(data["flag"], predicted))


def test_other_comes_second_and_keeps_its_rows(any_host):
    x = np.arange(2.0, 32)
    ask = call.bootstrap(lambda x, y: np.max(y - x), other="y", n_resamples=199)
    assert numbers(any_host.one({"x": x[::-1], "y": x[::-1] + 5}, ask)) == (5, 5, 5)


def test_a_function_with_an_axis_is_called_on_batches():
    calls = []

    def mean(values, axis=-1):
        calls.append(values.shape)
        return values.mean(axis=axis)

    x = sample(200)["x"]
    interval = ci_accessor.ci(x).bootstrap(mean, method="percentile")
    assert len(calls) < 1000
    assert tuple(interval) == close(*t_interval(x)[1:], abs=0.25 * stats.sem(x))


def raises(values):
    raise ValueError("my own words")


def returns_an_array(values):
    return np.array([values.min(), values.max()])


def returns_text(values):
    return "many"


def returns_nan(values):
    return np.nan


def sometimes_nan(values):
    return values.mean() if values.min() == 0 else np.nan


def sometimes_raises(values):
    return values.mean() if values.min() == 0 else raises(values)


@pytest.mark.parametrize(
    "function", [raises, returns_an_array, returns_text, returns_nan, sometimes_nan, sometimes_raises]
)
def test_a_function_that_misbehaves_gets_an_error_or_a_note(host, function):
    try:
        row = host.one({"x": np.arange(20.0)}, call.bootstrap(function, n_resamples=199))
    except REFUSAL as error:
        complaint = str(error)
    else:
        assert_usable(row)
        complaint = row["note"]
    assert complaint
    assert "my own words" in complaint or function not in (raises, sometimes_raises)


def test_a_function_that_changes_its_argument_harms_nothing(host):
    def vandal(values):
        result = midhinge(values)
        values[:] = 0
        return result

    frame = host.load(pa.table(sample(30)))
    try:
        rows = plain_rows(host.collect(host.apply(frame, call.bootstrap(vandal, n_resamples=199), [], "x")))
    except REFUSAL as error:
        assert "read-only" in str(error)
    else:
        assert_same(rows, host(sample(30), call.bootstrap(midhinge, n_resamples=199)))
    assert [row["x"] for row in host.collect(frame)] == list(sample(30)["x"])


def test_an_interrupt_stops_the_work_and_its_threads():
    calls = itertools.count()

    def interrupted(values):
        if next(calls) == 100:
            _thread.interrupt_main()
        return values.mean()

    threads = set(threading.enumerate())
    # A test run in the background inherits an ignored SIGINT.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            ci_accessor.ci(sample(500)["x"]).bootstrap(interrupted, n_resamples=1_000_000)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert next(calls) < 200_000
    assert set(threading.enumerate()) <= threads
