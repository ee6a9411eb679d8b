"""The textbook bootstrap, with no shortcuts, and the checks that hold a fast path to it.

Every statistic here reduces the last axis of its columns.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtr, ndtri

import ci_accessor

SIGMAS = 4.5  # A right answer strays this many Monte Carlo errors in about one check of 100,000.
SPREAD = 1.5  # Cyclic shifts are not independent: their Monte Carlo error may be this much larger.
SEEDS = 60
POOL = 30_000


def mean(x):
    return x.mean(-1)


def var(x):
    return x.var(-1, ddof=1)


def std(x):
    return x.std(-1, ddof=1)


def quantile(x, q):
    x = np.sort(x, -1)
    position = q * (x.shape[-1] - 1)
    below, above = x[..., int(np.floor(position))], x[..., int(np.ceil(position))]
    return below + position % 1 * (above - below)


median = partial(quantile, q=0.5)


def ratio(x, y):
    with np.errstate(divide="ignore", invalid="ignore"):
        return x.sum(-1) / y.sum(-1)


def standardized(x):
    return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)


def corr(x, y):
    return mean(standardized(x) * standardized(y))


def skew(x):
    z = standardized(x)
    return mean(z * z * z)


def kurtosis(x):
    return mean(np.square(np.square(standardized(x)))) - 3


def trimmed_mean(x, trim):
    cut = int(trim * x.shape[-1])
    return mean(np.sort(x, -1)[..., cut : x.shape[-1] - cut])


def gini(x):
    return np.abs(x[..., :, None] - x[..., None, :]).mean((-1, -2)) / (2 * mean(x))


def auc(x, labels):
    pairs = labels[..., :, None] > labels[..., None, :]
    wins = (np.sign(x[..., :, None] - x[..., None, :]) + 1) / 2
    return (wins * pairs).sum((-1, -2)) / pairs.sum((-1, -2))


# Label: the package's name, its keywords, the keyword of the second column, and the naive statistic.
STATISTICS = {
    "mean": ("mean", {}, None, mean),
    "var": ("var", {}, None, var),
    "std": ("std", {}, None, std),
    "ratio": ("ratio", {}, "other", ratio),
    "rate": ("rate", {}, "exposure", ratio),
    "corr": ("corr", {}, "other", corr),
    "skew": ("skew", {}, None, skew),
    "kurtosis": ("kurtosis", {}, None, kurtosis),
    "cv": ("cv", {}, None, lambda x: std(x) / mean(x)),
    "geometric_mean": ("geometric_mean", {}, None, lambda x: np.exp(mean(np.log(x)))),
    "median": ("median", {}, None, median),
    "p80": ("p80", {}, None, partial(quantile, q=0.8)),
    "iqr": ("iqr", {}, None, lambda x: quantile(x, 0.75) - quantile(x, 0.25)),
    "trimmed_mean": ("trimmed_mean", {"trim": 0.2}, None, partial(trimmed_mean, trim=0.2)),
    "mad": ("mad", {}, None, lambda x: median(np.abs(x - median(x)[..., None]))),
    "gini": ("gini", {}, None, gini),
    "auc": ("auc", {}, "labels", auc),
    "spearman": (
        "corr",
        {"kind": "spearman"},
        "other",
        lambda x, y: corr(stats.rankdata(x, axis=-1), stats.rankdata(y, axis=-1)),
    ),
}
# Statistics whose replicates fall on few values, so that a bound jumps instead of drifting.
LUMPY = {"median", "p80", "iqr", "mad"}


@dataclass
class Problem:
    """Data for one statistic, and the same question put to the package and to the naive code."""

    label: str
    x: np.ndarray
    y: np.ndarray | None = None

    @classmethod
    def generate(cls, label, n, *, ties=False):
        """Skewed, positive and sorted: sorted rows are the worst case for cyclic shifts."""
        rng = np.random.default_rng(n)
        x = np.sort(1 + rng.gamma(3, size=n))
        y = (x + rng.gamma(3, size=n)) / 2
        if label == "auc":
            y = (y > np.median(y)).astype(int)
        if ties or label == "rate":
            x = x.round()
        return cls(label, x, y.round() if ties else y)

    @property
    def statistic(self):
        return STATISTICS[self.label][3]

    @property
    def columns(self):
        return (self.x, self.y) if STATISTICS[self.label][2] else (self.x,)

    def arguments(self):
        name, keywords, companion, _ = STATISTICS[self.label]
        return name, keywords | ({companion: self.y} if companion else {})

    def bootstrap(self, **options):
        name, keywords = self.arguments()
        return ci_accessor.ci(self.x).bootstrap(name, **keywords, **options)

    def replicates(self, **options):
        name, keywords = self.arguments()
        return replicates(self.x, name, **keywords, **options)


def replicates(x, statistic, **options):
    """The package's replicates, from four seeds."""
    tables = [pd.Series(x).ci.replicates(statistic, 5000, seed=seed, **options) for seed in range(4)]
    return np.concatenate([table["estimate"].to_numpy(float) for table in tables])


def resample(statistic, columns, *, count=POOL, draw=None, seed=2718):
    """Replicates from independent resamples. ``draw(rng, batch)`` gives a matrix of row numbers."""
    rng = np.random.default_rng(seed)
    n = len(columns[0])
    batches = []
    for _ in range(count // 250):
        rows = draw(rng, 250) if draw else rng.integers(n, size=(250, n))
        batches.append(statistic(*(column[rows] for column in columns)))
    return np.concatenate(batches, axis=-1)


def influence(statistic, columns):
    """Jackknife influence values divided by n: Efron and Tibshirani (1993), 14.15 and 15.36."""
    n = len(columns[0])
    rows = np.array([np.delete(np.arange(n), i) for i in range(n)])
    left_out = statistic(*(column[rows] for column in columns))
    return (n - 1) / n * (left_out.mean() - left_out) * (np.ptp(left_out) > 0)


def bounds(method, estimate, values, *, confidence=0.95, influences=None, chances=None):
    """The interval from replicates, or from every possible value and its chance."""
    order = np.argsort(values)
    values = values[order]
    chances = np.full(len(values), 1 / len(values)) if chances is None else chances[order]
    tails = np.array([1 - confidence, 1 + confidence]) / 2
    if method == "normal":
        return estimate + ndtri(tails) * np.sqrt(np.sum(chances * (values - np.sum(chances * values)) ** 2))
    if method == "bca":
        tied = np.isclose(values, estimate, rtol=1e-12, atol=0)
        bias = ndtri(chances[(values < estimate) & ~tied].sum() + chances[tied].sum() / 2)
        acceleration = np.sum(influences**3) / (6 * np.sum(influences**2) ** 1.5) if influences.any() else 0
        z = bias + ndtri(tails)
        tails = ndtr(bias + z / (1 - acceleration * z))
    ends = values[np.searchsorted(np.cumsum(chances), tails - 1e-11)]
    return 2 * estimate - ends[::-1] if method == "basic" else ends


def reruns(interval, pool, n_resamples, count=200):
    """The bounds of many naive bootstraps, each with replicates drawn from one large pool."""
    rng = np.random.default_rng(31)
    return np.array([interval(rng.choice(pool, n_resamples)) for _ in range(count)])


def assert_same_bounds(fast, interval, pool, n_resamples, *, lumpy=False, seeds=SEEDS):
    """Over seeds, ``fast(seed)`` has the mean and the spread of ``interval`` on naive replicates."""
    got = np.array([tuple(fast(seed)) for seed in range(seeds)])
    want = reruns(interval, pool, n_resamples)
    assert np.isfinite(got).all()
    got_spread, want_spread = got.std(0, ddof=1), want.std(0, ddof=1)

    # Three sources of error: the seeds, the reruns, and the pool that the reruns share.
    spread = np.maximum(got_spread, want_spread)
    error = spread * np.sqrt(1 / seeds + 1 / len(want) + n_resamples / len(pool))
    bias = np.abs(got.mean(0) - want.mean(0))
    assert (bias <= SIGMAS * error + 1e-9 * np.abs(want.mean(0))).all(), (got.mean(0), want.mean(0), error)

    if lumpy:  # Rare jumps make the spread itself too noisy to hold closely.
        assert (got_spread <= 3 * want_spread + 0.05 * np.ptp(want.mean(0))).all(), (got_spread, want_spread)
    else:
        # The naive spread is itself measured, to about a tenth.
        relative = np.sqrt(np.prod(got_spread / want_spread))
        assert 0.4 < relative < 1.1 * SPREAD, (got_spread, want_spread)


def assert_same_interval(call, method, statistic, columns, pool, *, n_resamples=1000, **options):
    """``call``, which takes the keywords of ``bootstrap``, agrees with a naive pool of replicates."""
    estimate = statistic(*columns)
    influences = influence(statistic, columns) if method == "bca" else None
    fast = partial(call, method=method, n_resamples=n_resamples)
    first = fast(seed=0)
    np.testing.assert_allclose(first.estimate, estimate, rtol=1e-9)
    assert first.method == method
    interval = partial(bounds, method, estimate, influences=influences)
    assert_same_bounds(lambda seed: fast(seed=seed), interval, pool, n_resamples, **options)


def assert_same_distribution(got, want):
    """Two sets of replicates put the same share below each of a range of points."""
    points = np.quantile(want, np.linspace(0.01, 0.99, 25), method="lower")
    points += 1e-7 * np.abs(points) + 1e-12  # Clear of ties that differ by rounding.
    got_share, want_share = (np.searchsorted(np.sort(v), points, "right") / len(v) for v in (got, want))
    share = (got_share + want_share) / 2
    error = np.sqrt(share * (1 - share) * (SPREAD**2 / len(got) + 1 / len(want)))
    assert (np.abs(got_share - want_share) <= SIGMAS * error).all(), (got_share, want_share)
