"""Data, calls and assertions that the tests share."""

import numpy as np
import pytest
from scipy import stats

from tests.harness import call

FIELDS = ["estimate", "lower", "upper", "n", "confidence", "method", "note"]
REFUSAL = (ValueError, TypeError, KeyError)
BOOTSTRAP_METHODS = ["percentile", "basic", "normal", "bca", "studentized"]
INF = float("inf")


def midhinge(values):
    low, high = np.sort(values)[[len(values) // 4, 3 * len(values) // 4]]
    return (low + high) / 2


# Each statistic and each way to resample, with the column of `sample` that suits it.
CLOSED_FORMS = [
    ("x", call.mean()),
    ("x", call.mean(sigma=2)),
    ("x", call.median()),
    ("x", call.quantile(0.75)),
    ("x", call.var()),
    ("x", call.std()),
    ("x", call.geometric_mean()),
    ("x", call.trimmed_mean(0.2)),
    ("x", call.ratio("y")),
    ("x", call.corr("y")),
    ("x", call.corr("y", kind="spearman")),
    ("x", call.auc("flag")),
    ("flag", call.proportion()),
    ("events", call.rate(exposure="y")),
]
BOOTSTRAPS = [
    ("x", call.bootstrap("median")),
    ("x", call.bootstrap("mean", n_resamples=499)),
    ("x", call.bootstrap("std", n_resamples=499)),
    ("x", call.bootstrap("iqr", n_resamples=499)),
    ("x", call.bootstrap("gini", n_resamples=499)),
    ("x", call.bootstrap("ratio", other="y", n_resamples=499)),
    ("x", call.bootstrap(midhinge, n_resamples=199)),
]
EVERY_CALL = CLOSED_FORMS + BOOTSTRAPS


def sample(*sizes, seed=0):
    """Skewed positive `x` and `y`, boolean `flag` and counts `events`, in shuffled groups `g`: a, b, ..."""
    rng = np.random.default_rng(seed)
    n = sum(sizes)
    x = rng.lognormal(2, 0.5, n)
    return {
        "g": rng.permutation(np.repeat(list("abcdefgh"[: len(sizes)]), sizes)),
        "x": x,
        "y": x / 2 + rng.lognormal(1, 0.5, n),
        "flag": x + rng.normal(0, 4, n) > 8,
        "events": rng.poisson(3, n),
    }


def take(data, rows):
    return {name: np.asarray(values)[rows] for name, values in data.items()}


def stack(key="g", /, **groups):
    """A column `x` of the groups' values, beside a column of their names."""
    return {
        key: [name for name, values in groups.items() for _ in values],
        "x": [value for values in groups.values() for value in values],
    }


def bounds(row):
    return row["lower"], row["upper"]


def numbers(row):
    return row["estimate"], row["lower"], row["upper"]


def close(*expected, rel=1e-9, abs=0):
    """Equal to a tuple of about these numbers. None matches only None."""
    return tuple(None if value is None else pytest.approx(value, rel=rel, abs=abs) for value in expected)


def t_interval(values, confidence=0.95):
    """The mean and its bounds, from SciPy."""
    values = np.asarray(values, dtype=float)
    return values.mean(), *stats.ttest_1samp(values, 0).confidence_interval(confidence)


def assert_same(rows, expected, rel=1e-9, abs=1e-12):
    """The same fields in each row, whatever the keys."""
    assert len(rows) == len(expected) > 0
    for row, wanted in zip(rows, expected, strict=True):
        assert numbers(row) == close(*numbers(wanted), rel=rel, abs=abs)
        assert [row[name] for name in FIELDS[3:]] == [wanted[name] for name in FIELDS[3:]]


def assert_usable(row, low=-INF, high=INF):
    """Bounds are in order and in range, and a missing one is explained."""
    present = [bound for bound in bounds(row) if bound is not None]
    assert [low, *present, high] == sorted([low, *present, high]), row
    assert len(present) == 2 or row["note"], row
    assert row["method"] != "auto"
