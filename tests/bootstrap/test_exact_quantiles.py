"""Without ``n_resamples``, a quantile's bootstrap distribution is exact."""

from functools import partial
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.special import factorial

from ci_accessor import ci
from tests.bootstrap import naive

METHODS = ["percentile", "basic", "normal", "bca"]
SAMPLES = [
    [4, 1, 11],
    [3, 13, 5, 8],
    [1, 2, 4, 8, 100],
    [0.3, -7.1, 2.9, 1.7, 19.3, 4.1],
    [1, 2, 3, 4, 5, 6],  # Different pairs have the same midpoint.
    [2, 2, 5, 5, 5, 11],
    [9.7, 0.2, 3.1, 1.3, 27.9, 5.3, 2.3],
    [1, 3, 3, 3, 3, 4, 9],
    [0, 0, 0, 0, 1, 1, 1],
]


def every_resample(n):
    """Each multiset of n rows, and its multinomial chance."""
    rows = np.array(list(combinations_with_replacement(range(n), n)))
    counts = (rows[:, :, None] == np.arange(n)).sum(1)
    return rows, factorial(n) / factorial(counts).prod(1) / n**n


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sample", SAMPLES, ids=str)
def test_equals_full_enumeration(sample, method):
    x = np.array(sample, float)
    rows, chances = every_resample(len(x))
    for q in (0.1, 0.25, 0.5, 0.62, 0.9):
        statistic = partial(naive.quantile, q=q)
        known = {"chances": chances, "influences": naive.influence(statistic, [x])}
        values = statistic(x[rows])
        for confidence in (0.7, 0.95):
            got = ci(x).bootstrap("quantile", confidence, q=q, method=method)
            want = naive.bounds(method, statistic(x), values, confidence=confidence, **known)
            assert got.estimate == pytest.approx(np.quantile(x, q))
            assert tuple(got) == pytest.approx(tuple(want), rel=1e-7, abs=1e-9), (q, confidence)


@pytest.mark.parametrize(
    ("n", "q", "decimals"), [(200, 0.5, 9), (301, 0.5, 9), (250, 0.9, 9), (400, 0.03, 9), (300, 0.5, 1)]
)
def test_agrees_with_a_large_naive_run(n, q, decimals):
    x = np.random.default_rng(n).lognormal(size=n).round(decimals)
    statistic = partial(naive.quantile, q=q)
    pool = naive.resample(statistic, [x])
    influences = naive.influence(statistic, [x])
    for method in METHODS:
        # Runs a fifth as long have 2.2 times the pool's error, so 100 of them span 5 such errors each way.
        interval = partial(naive.bounds, method, statistic(x), influences=influences)
        runs = naive.reruns(interval, pool, len(pool) // 5, count=100)
        got = ci(x).bootstrap("quantile", q=q, method=method)
        assert (runs.min(0) - 1e-9 <= tuple(got)).all(), method
        assert (runs.max(0) + 1e-9 >= tuple(got)).all(), method
        assert ci(x).bootstrap("quantile", q=q, method=method, seed=1) == got
