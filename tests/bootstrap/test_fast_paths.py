"""Each way of computing replicates agrees with the naive bootstrap, in its bounds and their spread."""

from functools import cache, partial

import numpy as np
import pytest
from scipy import stats

from ci_accessor import ci
from tests.bootstrap import naive
from tests.bootstrap.naive import Problem

SUMS = ["mean", "var", "std", "ratio", "rate", "corr", "skew", "kurtosis", "cv", "geometric_mean"]
RANKS = ["trimmed_mean", "mad", "gini", "auc", "spearman"]


@cache
def prepared(label, n, ties=False, count=naive.POOL):
    problem = Problem.generate(label, n, ties=ties)
    return problem, naive.resample(problem.statistic, problem.columns, count=count)


def check(problem, pool, method, **options):
    lumpy = problem.label in naive.LUMPY
    naive.assert_same_interval(
        problem.bootstrap, method, problem.statistic, problem.columns, pool, lumpy=lumpy, **options
    )


def test_naive_statistics_are_the_usual_ones():
    x, y = Problem.generate("auc", 30, ties=True).columns
    assert naive.skew(x) == pytest.approx(stats.skew(x))
    assert naive.kurtosis(x) == pytest.approx(stats.kurtosis(x))
    assert naive.trimmed_mean(x, 0.2) == pytest.approx(stats.trim_mean(x, 0.2))
    assert naive.auc(x, y) == pytest.approx(stats.mannwhitneyu(x[y == 1], x[y == 0]).statistic / 15**2)
    assert naive.gini(np.array([0.0, 0, 0, 1])) == 0.75
    assert Problem("mad", x).statistic(x) == stats.median_abs_deviation(x)
    assert Problem("iqr", x).statistic(x) == stats.iqr(x)
    assert Problem("spearman", x).statistic(x, y) == pytest.approx(stats.spearmanr(x, y).statistic)


@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
def test_naive_bounds_are_scipys(method):
    x = Problem.generate("std", 30).x
    options = {"n_resamples": 20_000, "method": method, "random_state": np.random.default_rng(0)}
    want = stats.bootstrap([x], lambda x, axis: naive.std(x), **options)
    influences = naive.influence(naive.std, [x])
    got = naive.bounds(method, naive.std(x), want.bootstrap_distribution, influences=influences)
    assert tuple(got) == pytest.approx(tuple(want.confidence_interval), rel=2e-3)


# Up to 40 rows are summed by a matrix product, more by FFT. 101 is prime.
@pytest.mark.parametrize(("n", "method"), [(20, "percentile"), (20, "bca"), (101, "percentile"), (101, "bca")])
@pytest.mark.parametrize("label", SUMS)
def test_sums(label, n, method):
    check(*prepared(label, n), method)


@pytest.mark.parametrize("n", [6, 40, 41, 128])
@pytest.mark.parametrize("method", ["basic", "normal"])
def test_mean_at_other_sizes(n, method):
    check(*prepared("mean", n), method)


@pytest.mark.parametrize("label", ["mean", "std", "ratio"])
def test_more_rows_than_resamples(label):
    check(*prepared(label, 601, count=15_000), "percentile", n_resamples=500)


@pytest.mark.parametrize("n", [12, 43])
def test_very_many_resamples(n):
    """Also fails if later batches repeat the draws of the first, since the spread then stops falling."""
    check(*prepared("mean", n, count=500_000), "normal", n_resamples=45_000, seeds=30)


@pytest.mark.parametrize("n", [12, 101])
def test_studentized_mean(n):
    x = Problem.generate("mean", n).x
    pivots = naive.resample(lambda r: (naive.mean(r) - x.mean()) / naive.std(r), [x])
    naive.assert_same_bounds(
        lambda seed: ci(x).bootstrap("mean", method="studentized", n_resamples=1000, seed=seed),
        lambda t: x.mean() + naive.std(x) * naive.bounds("basic", 0, t),
        pivots,
        1000,
    )


@pytest.mark.parametrize(("n", "method"), [(30, "percentile"), (30, "bca"), (45, "basic")])
@pytest.mark.parametrize("label", ["median", "p80", "iqr", *RANKS])
def test_ranks(label, n, method):
    check(*prepared(label, n, count=15_000), method, n_resamples=500)


@pytest.mark.parametrize(
    ("label", "n", "ties"),
    [
        *((label, 101, False) for label in SUMS),
        *((label, 33, True) for label in ["mean", "median", "p80", "iqr", *RANKS]),
        *((label, n, False) for label in ["median", "p80", "iqr"] for n in (2, 3, 4, 7, 200)),
        *((label, 4, False) for label in ["mean", "var", "mad", "gini"]),
    ],
)
def test_replicates_have_the_naive_distribution(label, n, ties):
    problem, pool = prepared(label, n, ties) if ties else prepared(label, n)
    naive.assert_same_distribution(problem.replicates(), pool)


def midhinge(x, axis):
    return np.quantile(x, [0.25, 0.75], axis=axis).mean(0)


@pytest.mark.parametrize("method", ["percentile", "bca"])
@pytest.mark.parametrize(
    ("function", "companion", "statistic"),
    [
        (lambda x: x.dot(x), None, lambda x: (x * x).sum(-1)),
        (lambda x, axis: np.log(x).sum(axis), None, lambda x: np.log(x).sum(-1)),
        (lambda x, y: x.dot(x) / x.dot(y), "other", lambda x, y: naive.ratio(x * x, x * y)),
        (lambda y, x, axis: (x / y).sum(axis), "labels", lambda x, y: (x / y).sum(-1)),
    ],
    ids=["plain", "axis", "other", "labels-axis"],
)
def test_functions(function, companion, statistic, method):
    x, y = Problem.generate("ratio", 25).columns
    columns, keywords = ((x, y), {companion: y}) if companion else ((x,), {})
    call = partial(ci(x).bootstrap, function, **keywords)
    pool = naive.resample(statistic, columns)
    naive.assert_same_interval(call, method, statistic, columns, pool, n_resamples=400)


@pytest.mark.parametrize("statistic", ["mean", "std", "median", "gini", midhinge])
def test_bounds_keep_to_the_seed(statistic):
    bootstrap = partial(ci(Problem.generate("mean", 101).x).bootstrap, statistic, method="normal", n_resamples=400)
    assert bootstrap(seed=1) == bootstrap(seed=1) != bootstrap(seed=2)


LONG_COLUMNS = {
    "skewed": lambda rng, n: rng.lognormal(size=n),
    "evenly spaced": lambda rng, n: np.arange(n) / n,
    "two values": lambda rng, n: np.arange(n) % 2 * 5.0,
    "outlier": lambda rng, n: np.append(rng.normal(size=n - 1), 1e3),
}


# From 16,384 rows a column is dealt into rings. They come out even in the first, and 41,011 is prime.
@pytest.mark.parametrize("n", [16_384, 41_011])
@pytest.mark.parametrize("shape", LONG_COLUMNS)
def test_long_columns_have_the_error_of_theory(shape, n):
    x = LONG_COLUMNS[shape](np.random.default_rng(0), n)
    got = np.array([tuple(ci(x).bootstrap("mean", method="normal", n_resamples=1000, seed=s)) for s in range(40)])
    errors = np.ptp(got, axis=1) / (2 * stats.norm.ppf(0.975)) / (x.std() / np.sqrt(n))
    independent = np.sqrt((2 + (stats.kurtosis(x) + 3) / n) / 4000)  # The error of a standard deviation of 1,000.
    assert errors.mean() == pytest.approx(1, abs=naive.SIGMAS * naive.SPREAD * independent / np.sqrt(len(errors)))
    assert 0.5 < errors.std(ddof=1) / independent < naive.SPREAD


def test_a_huge_row_of_a_long_column_is_drawn_as_often_as_any():
    x = np.append(np.random.default_rng(0).normal(size=41_010), 1e18)
    means = naive.replicates(x, "mean")
    times = np.rint(means * len(x) / 1e18)
    naive.assert_same_distribution(times, np.random.default_rng(1).poisson(size=naive.POOL).astype(float))
    assert means[times == 0].std() == pytest.approx(1 / np.sqrt(len(x)), rel=0.1)  # No noise of the FFT in these.
