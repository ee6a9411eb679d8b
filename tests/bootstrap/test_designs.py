"""Weights, counts, clusters, strata and blocks change which rows a resample holds."""

from functools import partial

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import ndtri

from ci_accessor import ci
from tests.bootstrap import naive
from tests.bootstrap.naive import Problem


def assert_standard_error(want, x, statistic="mean", **design):
    """The normal interval and the replicates both show this standard error."""
    call = partial(ci(x).bootstrap, statistic, method="normal", n_resamples=5000, **design)
    from_bounds = np.mean([call(seed=seed).width for seed in range(4)]) / (2 * ndtri(0.975))
    tolerance = naive.SIGMAS * naive.SPREAD / np.sqrt(2 * 20_000)
    assert from_bounds == pytest.approx(want, rel=tolerance)
    assert naive.replicates(x, statistic, **design).std() == pytest.approx(want, rel=tolerance)


@pytest.mark.parametrize("method", ["percentile", "bca"])
@pytest.mark.parametrize("label", ["mean", "ratio", "geometric_mean"])
def test_rows_are_resampled_with_their_weights(label, method):
    problem = Problem.generate(label, 120)
    weights = problem.x * np.random.default_rng(0).lognormal(0, 0.5, 120)
    statistic = {
        "mean": lambda w, x: naive.ratio(w * x, w),
        "ratio": lambda w, x, y: naive.ratio(w * x, w * y),
        "geometric_mean": lambda w, x: np.exp(naive.ratio(w * np.log(x), w)),
    }[label]
    columns = (weights, *problem.columns)
    call = partial(problem.bootstrap, weights=weights)
    naive.assert_same_interval(call, method, statistic, columns, naive.resample(statistic, columns))


@pytest.mark.parametrize(("n", "largest"), [(6, 4), (45, 3)])
@pytest.mark.parametrize("label", ["mean", "std", "ratio", "median", "iqr", "trimmed_mean", "mad"])
def test_counts_are_repeated_rows(label, n, largest):
    problem = Problem.generate(label, n)
    counts = (np.arange(n) * 7 + 1) % (largest + 1)  # Some are zero.
    columns = [column.repeat(counts) for column in problem.columns]
    pool = naive.resample(problem.statistic, columns)
    naive.assert_same_distribution(problem.replicates(counts=counts), pool)
    call = partial(problem.bootstrap, counts=counts)
    lumpy = label in naive.LUMPY
    naive.assert_same_interval(call, "bca", problem.statistic, columns, pool, n_resamples=500, lumpy=lumpy)


def test_counts_reach_a_function():
    x, counts = np.array([3.0, 5, 6, 9, 12]), np.array([1, 2, 0, 3, 1])
    got = naive.replicates(x, lambda x: x.sum(), counts=counts)
    naive.assert_same_distribution(got, naive.resample(lambda x: x.sum(-1), [x.repeat(counts)]))


def test_counts_of_a_billion():
    x, counts = np.array([3.0, 5, 6, 9, 12]), np.array([1, 2, 1, 3, 1]) * 10**9
    centre = np.average(x, weights=counts)
    m2, m4 = (np.average((x - centre) ** power, weights=counts) for power in (2, 4))
    assert_standard_error(np.sqrt(m2 / counts.sum()), x, counts=counts)
    assert_standard_error(np.sqrt((m4 - m2**2) / counts.sum()), x, "var", counts=counts)
    # Exactly half of the rows are 6 or less, so a resample's median is 6 or 9.
    median = ci(x).bootstrap("median", method="percentile", counts=counts)
    assert (median.estimate, *median, median.n) == (7.5, 6, 9, 8 * 10**9)
    assert tuple(ci(x).bootstrap("p80", method="percentile", counts=counts)) == (9, 9)


@pytest.mark.parametrize(
    ("units", "rows"),
    [([2], 3), ([5], 4), ([61], 3), ([2] * 12, 1), ([2, 3, 4, 30], 1), ([3, 50, 70], 1), ([2, 3, 5], 4)],
    ids=str,
)
def test_clusters_and_strata_give_the_unbiased_variance(units, rows):
    """``units`` counts the sampling units in each stratum, and ``rows`` the rows in each unit."""
    rng = np.random.default_rng(sum(units))
    # Small strata vary most, so that a wrong factor for them shows.
    strata = [rng.normal(10 * h, 1 / m, (m, 1)) + rng.normal(0, 0.01, (m, rows)) for h, m in enumerate(units)]
    variance = sum((len(s) / sum(units)) ** 2 * naive.var(s.mean(1)) / len(s) for s in strata)
    design = {}
    if len(units) > 1:
        design["strata"] = np.repeat(range(len(units)), np.multiply(units, rows))
    if rows > 1:  # Cluster numbers start again in each stratum.
        design["cluster"] = np.concatenate([np.repeat(range(m), rows) for m in units])
    x = np.concatenate(strata).ravel()
    assert_standard_error(np.sqrt(variance), x, **design)
    assert naive.replicates(x, "mean", **design).mean() == pytest.approx(x.mean(), abs=0.05 * variance**0.5)


@pytest.mark.parametrize("statistic", ["mean", np.mean], ids=["named", "function"])
@pytest.mark.parametrize("n", [2, 8, 50])
def test_ten_equal_strata_are_drawn_independently(n, statistic):
    x = Problem.generate("mean", n).x
    want = np.sqrt(naive.var(x) / (10 * n))
    assert_standard_error(want, np.tile(x, 10), statistic, strata=np.repeat(range(10), n))


def test_weighted_strata():
    x = Problem.generate("mean", 12).x
    strata, weights = np.tile([0, 1, 2], 4), np.array([1.0, 3, 16])
    variance = sum((w / weights.sum()) ** 2 * naive.var(x[strata == h]) / 4 for h, w in enumerate(weights))
    assert_standard_error(np.sqrt(variance), x, strata=strata, weights=weights[strata])


@pytest.mark.parametrize("clusters", [25, 67])
def test_unequal_clusters(clusters):
    rng = np.random.default_rng(clusters)
    sizes = rng.geometric(0.25, clusters)
    cluster = np.repeat(range(clusters), sizes)
    x = rng.gamma(2, size=clusters)[cluster] + rng.normal(size=len(cluster))
    columns = np.bincount(cluster, x), sizes
    pool = naive.resample(naive.ratio, columns, draw=lambda rng, b: rng.integers(clusters, size=(b, clusters - 1)))
    call = partial(ci(x).bootstrap, "mean", cluster=cluster)
    naive.assert_same_interval(call, "percentile", naive.ratio, columns, pool)


@pytest.mark.parametrize("label", ["median", "trimmed_mean", "std"])
def test_whole_clusters_are_drawn_for_any_statistic(label):
    rng = np.random.default_rng(5)
    x = rng.normal(size=(30, 1)) + rng.normal(0, 0.3, (30, 5))
    problem = Problem(label, x.ravel())

    def draw(rng, batch):
        return (5 * rng.integers(30, size=(batch, 29, 1)) + np.arange(5)).reshape(batch, -1)

    want = naive.resample(problem.statistic, problem.columns, draw=draw).std()
    assert problem.replicates(cluster=np.repeat(range(30), 5)).std() == pytest.approx(want, rel=0.05)


def series(n):
    return 10 + lfilter([1], [1, -0.7], np.random.default_rng(n).normal(size=(2, n)))


def circular_blocks(n, length, rng, batch):
    starts = rng.integers(n, size=(batch, -(-n // length), 1))
    return (starts + np.arange(length)).reshape(batch, -1)[:, :n] % n


@pytest.mark.parametrize(("n", "length"), [(7, 3), (9, 8), (24, 6), (30, 1), (131, 20)])
@pytest.mark.parametrize("label", ["mean", "var", "ratio", "median"])
def test_circular_blocks(label, n, length):
    problem = Problem(label, *series(n))
    pool = naive.resample(problem.statistic, problem.columns, draw=partial(circular_blocks, n, length))
    naive.assert_same_distribution(problem.replicates(block=length), pool)
    if n > 100:
        call = partial(problem.bootstrap, block=length)
        lumpy = label in naive.LUMPY
        naive.assert_same_interval(call, "percentile", problem.statistic, problem.columns, pool, lumpy=lumpy)


@pytest.mark.parametrize(("n", "length"), [(7, 3), (50, 8)])
def test_a_function_sees_blocks_in_their_order(n, length):
    def rises(x, axis=-1):
        return np.maximum(np.diff(x, axis=axis), 0).sum(axis)

    x = series(n)[0]
    pool = naive.resample(rises, [x], draw=partial(circular_blocks, n, length))
    naive.assert_same_distribution(naive.replicates(x, rises, block=length), pool)
    naive.assert_same_distribution(naive.replicates(x, lambda x: rises(x), block=length), pool)
    assert ci(x).bootstrap(rises, method="percentile", block=length).estimate == pytest.approx(rises(x))
