"""The statistics that no peer has built in, as a careful user would write them for SciPy and arch."""

import numpy as np
from scipy import stats

TRIM = 0.1


def _dot(a, b):
    """Without BLAS, whose threads cost more to wake than such a product takes."""
    return np.einsum("...i,...i->...", a, b)


def root_mean_square(x, axis=-1):
    return np.sqrt(np.mean(x * x, axis=axis))


def unbatched_root_mean_square(x):
    return np.sqrt(np.mean(x * x))


def trimmed_mean(x, axis=-1):
    cut = int(TRIM * x.shape[axis])
    return np.sort(x, axis=axis)[..., cut : x.shape[axis] - cut].mean(axis=axis)


def iqr(x, axis=-1):
    return np.subtract(*np.quantile(x, [0.75, 0.25], axis=axis))


def mad(x, axis=-1):
    return np.median(np.abs(x - np.median(x, axis=axis, keepdims=True)), axis=axis)


def gini(x, axis=-1):
    n = x.shape[axis]
    return _dot(np.sort(x, axis=axis), 2.0 * np.arange(n) + 1 - n) / (n * x.sum(axis=axis))


def cv(x, axis=-1):
    return x.std(axis=axis, ddof=1) / x.mean(axis=axis)


def auc(x, labels, axis=-1):
    positives = labels.sum(axis=axis)
    rank_sum = (stats.rankdata(x, axis=axis) * labels).sum(axis=axis)
    return (rank_sum - positives * (positives + 1) / 2) / (positives * (x.shape[axis] - positives))


def spearman(x, other, axis=-1):
    middle = (x.shape[axis] + 1) / 2
    a, b = (stats.rankdata(values, axis=axis) - middle for values in (x, other))
    return _dot(a, b) / np.sqrt(_dot(a, a) * _dot(b, b))


def stratified_mean(*strata, axis=-1):
    return sum(x.sum(axis=axis) for x in strata) / sum(x.shape[axis] for x in strata)


def weighted_median(x, weights):
    return np.quantile(x, 0.5, weights=weights, method="inverted_cdf")


def f1(x, labels, axis=-1):
    return 2 * (x * labels).sum(axis) / (x.sum(axis) + labels.sum(axis))
