"""SciPy's default (BCa) bootstrap interval for each of many samples.

``scipy.stats.bootstrap`` does the resampling, the jackknife and the interval. It is handed row numbers, as
it does itself for ``paired=True``, and a statistic that evaluates those rows in many samples at once. That
gives the bounds of the plain call (but for how rounding breaks ties with the estimate) without ever
building the samples x resamples x rows array.
"""

import warnings
import zlib
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.coverage.helpers.families import QUANTILES, generator

# The samples of one call share their resamples: several calls let the Monte Carlo error average out.
SAMPLES_PER_CALL = 100
RESAMPLES_PER_BATCH = 250


def _sums(rows, *terms):
    """For each matrix of terms, the sum over the drawn rows: samples x resamples."""
    n = terms[0].shape[1]
    cells = rows + n * np.arange(len(rows))[:, None]
    counts = np.bincount(cells.ravel(), minlength=n * len(rows)).reshape(-1, n).astype(float)
    return [term @ counts.T for term in terms]


def _mean(rows, x):
    return _sums(rows, x)[0] / rows.shape[1]


def _ratio(rows, x, other):
    return np.divide(*_sums(rows, x, other))


def _var(rows, x):
    n = rows.shape[1]
    total, squares = _sums(rows, x, x * x)
    return np.maximum(n * squares - total**2, 0) / (n * (n - 1))


def _std(rows, x):
    return np.sqrt(_var(rows, x))


def _corr(rows, x, other):
    n = rows.shape[1]
    sx, sy, sxx, syy, sxy = _sums(rows, x, other, x * x, other * other, x * other)
    spread = (n * sxx - sx**2) * (n * syy - sy**2)
    constant = spread <= 1e-13 * n * n * sxx * syy
    return np.where(constant, np.nan, (n * sxy - sx * sy) / np.sqrt(spread))


def _quantile(rows, x, q):
    """In sorted samples, the k-th smallest value drawn is at the k-th smallest row number drawn."""
    rank, fraction = divmod(q * (rows.shape[1] - 1), 1)
    rows, x = np.sort(rows.astype(np.int32)), np.sort(x)
    below, above = x[:, rows[:, int(rank)]], x[:, rows[:, int(rank) + 1]]
    return below + fraction * (above - below)


STATISTICS = {
    "mean": _mean,
    "ratio": _ratio,
    "std": _std,
    "var": _var,
    **{name: partial(_quantile, q=q) for name, q in QUANTILES.items()},
    "corr": _corr,
}


def _one_call(statistic, columns, resamples, rng):
    def evaluate(rows, axis):
        values = STATISTICS[statistic](np.atleast_2d(rows), **columns)
        return values if rows.ndim > 1 else values[:, 0]

    rows = np.arange(columns["x"].shape[1])
    with warnings.catch_warnings(action="ignore"):
        result = stats.bootstrap((rows,), evaluate, n_resamples=resamples, batch=RESAMPLES_PER_BATCH, rng=rng)
    return np.array(result.confidence_interval)


def scipy_bounds(statistic, columns, resamples, cache=None):
    """The lower and the upper bounds. In the folder `cache` they are filed under a checksum of the data."""
    count, n = columns["x"].shape
    checksum = zlib.crc32(np.stack(list(columns.values())))
    name = f"{statistic}-{count}x{n}-{resamples}-{checksum:08x}.npy"
    if cache and (cache / name).exists():
        return np.load(cache / name)

    rng = generator(name)
    parts = (
        {column: values[start : start + SAMPLES_PER_CALL] for column, values in columns.items()}
        for start in range(0, count, SAMPLES_PER_CALL)
    )
    bounds = np.hstack([_one_call(statistic, part, resamples, rng) for part in parts])
    if cache:
        cache.mkdir(parents=True, exist_ok=True)
        np.save(cache / f"unfinished-{name}", bounds)
        (cache / f"unfinished-{name}").replace(cache / name)
    return bounds
