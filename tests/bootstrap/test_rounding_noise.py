"""An FFT's rounding noise grows with the largest term. It must not reach replicates made of small terms."""

import numpy as np
import pytest

from ci_accessor import ci
from tests.bootstrap import naive
from tests.bootstrap.naive import Problem


def log_variance_error(x):
    n = x.shape[-1]
    return np.sqrt((naive.kurtosis(x) + 3 - (n - 3) / n) / (n - 1))


@pytest.fixture(params=[1e5, 1e10, 1e12])
def x(request):
    """Over a third of the resamples miss the outlier."""
    return np.append(Problem.generate("mean", 60).x, request.param)


def studentized(x, statistic, seed):
    return tuple(ci(x).bootstrap(statistic, 0.9, method="studentized", n_resamples=1000, seed=seed))


def test_studentized_mean(x):
    naive.assert_same_bounds(
        lambda seed: studentized(x, "mean", seed),
        lambda t: x.mean() + naive.std(x) * naive.bounds("basic", 0, t, confidence=0.9),
        naive.resample(lambda r: (naive.mean(r) - x.mean()) / naive.std(r), [x]),
        1000,
        lumpy=True,
        seeds=20,
    )


def test_studentized_std(x):
    """The pivot is that of the log variance."""
    centre = np.log(naive.var(x))
    naive.assert_same_bounds(
        lambda seed: 2 * np.log(studentized(x, "std", seed)),
        lambda t: centre + log_variance_error(x) * naive.bounds("basic", 0, t, confidence=0.9),
        naive.resample(lambda r: (np.log(naive.var(r)) - centre) / log_variance_error(r), [x]),
        1000,
        lumpy=True,
        seeds=20,
    )


@pytest.mark.parametrize("label", ["mean", "std", "cv", "skew", "kurtosis", "corr"])
def test_replicates_with_an_outlier(x, label):
    problem = Problem(label, x, Problem.generate("corr", len(x)).y)
    naive.assert_same_distribution(problem.replicates(), naive.resample(problem.statistic, problem.columns))


@pytest.mark.parametrize("statistic", ["mean", "std"])
def test_default_bounds_with_an_outlier_are_ordered(x, statistic):
    got = ci(x).bootstrap(statistic)
    assert got.lower < got.estimate < got.upper


@pytest.mark.parametrize("label", ["mean", "std", "corr"])
def test_a_large_offset_costs_no_digits(label):
    x, y = (np.round(8 * column) for column in Problem.generate("corr", 101).columns)
    got = Problem(label, x + 1e12, y).replicates() - (1e12 if label == "mean" else 0)
    naive.assert_same_distribution(got, naive.resample(Problem(label, x).statistic, Problem(label, x, y).columns))


@pytest.mark.parametrize("empty_rows_count", [True, False], ids=["x-over-0", "0-over-0"])
def test_ratio_with_two_nonzero_denominators(empty_rows_count):
    """One resample in seven has no denominator. It may be dropped or infinite, but not a number."""
    x, y = Problem.generate("ratio", 500).x, np.zeros(500)
    y[[17, 400]] = 0.7, 1.9
    problem = Problem("ratio", x if empty_rows_count else x * (y > 0), y)
    pool = naive.resample(naive.ratio, problem.columns, count=10_000)
    finite = pool[np.isfinite(pool)]
    got = problem.replicates()
    naive.assert_same_distribution(got[np.isfinite(got)], finite)
    for method in ("auto", "percentile", "bca"):
        interval = problem.bootstrap(method=method)
        for bound in interval:
            if not np.isfinite(bound):
                assert interval.note, method
            elif method == "auto":  # It need not be one of the replicates.
                assert abs(bound) < 100 * finite.max()
            else:
                assert 0.8 * finite.min() < bound < 1.2 * finite.max(), method
