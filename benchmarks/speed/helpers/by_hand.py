"""Closed-form 95% intervals of arrays, as a user would write them with SciPy and statsmodels."""

from itertools import combinations

import numpy as np
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint
from statsmodels.stats.rates import confint_poisson

from benchmarks.speed.helpers.array_statistics import TRIM
from benchmarks.speed.helpers.peers import arms

Z = stats.norm.ppf(0.975)


def t_bounds(estimate, error, df):
    half = stats.t.ppf(0.975, df) * error
    return estimate - half, estimate + half


def mean(x):
    return stats.t.interval(0.95, len(x) - 1, loc=x.mean(), scale=stats.sem(x))


def z_mean(x):
    return stats.norm.interval(0.95, loc=x.mean(), scale=2 / np.sqrt(len(x)))


def geometric_mean(x):
    return np.exp(mean(np.log(x)))


def trimmed_mean(x):
    return stats.mstats.trimmed_mean_ci(x, (TRIM, TRIM))


def quantile(x, q=0.5):
    ranks = np.clip(stats.binom.ppf([0.025, 0.975], len(x), q).astype(int) - [1, 0], 0, len(x) - 1)
    return np.partition(x, ranks)[ranks]


def chi_square(x):
    return (len(x) - 1) * x.var(ddof=1) / stats.chi2.ppf([0.975, 0.025], len(x) - 1)


def bonett(x):
    n, var = len(x), x.var(ddof=1)
    kurtosis = n * np.sum(np.square(np.square(x - stats.trim_mean(x, 0.5 / np.sqrt(n - 4))))) / ((n - 1) * var) ** 2
    c = n / (n - Z)
    return c * var * np.exp(np.array([-Z, Z]) * c * np.sqrt((kurtosis - (n - 3) / n) / (n - 1)))


def proportion(x, method="wilson"):
    return proportion_confint(x.sum(), len(x), method=method)


def shares(x):
    return proportion_confint(np.bincount(x), len(x), method="wilson")


def exact_rate(x, exposure):
    return confint_poisson(x.sum(), exposure.sum(), method="exact-c")


def quasi_poisson(x, exposure):
    expected = exposure * x.sum() / exposure.sum()
    dispersion = max(1, np.sum((x - expected) ** 2 / expected) / (len(x) - 1))
    return confint_poisson(x.sum() / dispersion, exposure.sum() / dispersion, method="exact-c")


def ratio(x, other):
    estimate = x.sum() / other.sum()
    return t_bounds(estimate, stats.sem(x - estimate * other) / other.mean(), len(x) - 1)


def weighted_mean(x, weights):
    return ratio(x * weights, weights)


def counted_mean(x, counts):
    n, estimate = counts.sum(), np.average(x, weights=counts)
    return t_bounds(estimate, np.sqrt(counts @ (x - estimate) ** 2 / (n - 1) / n), n - 1)


def clustered_mean(x, cluster):
    return ratio(np.bincount(cluster, x), np.bincount(cluster))


def stratified_mean(x, strata):
    sizes = np.bincount(strata)
    squares = np.bincount(strata, x * x) - np.bincount(strata, x) ** 2 / sizes
    return t_bounds(x.mean(), np.sqrt(np.sum(squares * sizes / (sizes - 1))) / len(x), len(x) - len(sizes))


def woodruff(x, weights):
    middle = np.quantile(x, 0.5, weights=weights, method="inverted_cdf")
    levels = np.clip(weighted_mean(x <= middle, weights), 0, 1)
    return np.quantile(x, levels, weights=weights, method="inverted_cdf")


def fisher(x, other):
    return stats.pearsonr(x, other).confidence_interval()


def jackknife_corr(x, other):
    n, a, b = len(x), x - x.mean(), other - other.mean()
    aa, bb, ab = (u @ v - u * v * n / (n - 1) for u, v in ((a, a), (b, b), (a, b)))
    error = np.sqrt((n - 1) * np.arctanh(ab / np.sqrt(aa * bb)).var())
    return np.tanh(t_bounds(np.arctanh(a @ b / np.sqrt((a @ a) * (b @ b))), error, n - 1))


def spearman(x, other):
    return jackknife_corr(stats.rankdata(x), stats.rankdata(other))


def delong(x, labels):
    positives, negatives = np.sort(x[labels]), np.sort(x[~labels])
    wins = np.searchsorted(negatives, positives) / len(negatives)
    losses = np.searchsorted(positives, negatives) / len(positives)
    return stats.norm.interval(0.95, wins.mean(), np.hypot(stats.sem(wins), stats.sem(losses)))


def welch(x, arm):
    return stats.ttest_ind(*arms(x, arm), equal_var=False).confidence_interval()


def lift(x, arm):
    a, b = arms(x, arm)
    estimate = a.mean() / b.mean()
    return t_bounds(estimate - 1, np.hypot(stats.sem(a), estimate * stats.sem(b)) / b.mean(), len(x) - 2)


def paired(x, arm, pair):
    return mean(np.bincount(pair, np.where(arm == 1, x, -x)))


def two_proportions(x, arm, **options):
    a, b = arms(x, arm)
    return confint_proportions_2indep(a.sum(), len(a), b.sum(), len(b), **options)


def slope(x, other):
    return ratio((x - x.mean()) * (other - other.mean()), (other - other.mean()) ** 2)


def cuped(x, arm, before):
    covariance = np.cov(x, before)
    return welch(x - covariance[0, 1] / covariance[1, 1] * before, arm)


def clustered_difference(x, cluster, arm):
    a, b = arms(x, arm)
    pulls = np.bincount(cluster, np.where(arm == 1, (x - a.mean()) / len(a), (b.mean() - x) / len(b)))
    return t_bounds(a.mean() - b.mean(), np.sqrt(pulls @ pulls), len(pulls) - 1)


def all_pairs(x, arm):
    samples = [x[arm == at] for at in range(arm.max() + 1)]
    return [stats.ttest_ind(a, b, equal_var=False).confidence_interval() for a, b in combinations(samples, 2)]


def of_confusion(x, labels):
    """Every score of classes costs the same: the count of the four cells."""
    cells = np.bincount(2 * x + labels, minlength=4)
    return proportion_confint(cells[3], cells[1:].sum(), method="wilson")


def average_precision(x, labels):
    ranks = labels[np.argsort(-x)].nonzero()[0] + 1
    return proportion_confint(np.sum(np.arange(1, len(ranks) + 1) / ranks), len(ranks), method="wilson")
