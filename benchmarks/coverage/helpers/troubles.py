"""Simulated data with the trouble that each default is meant for, and the true value in each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import optimize, signal, special, stats

from benchmarks.calls import Call

ROWS = (20, 50, 200)
CLUSTERS = (8, 20, 50)
RARE = 0.03
TRIM = 0.1
SKEWED = stats.lognorm(0.75)
GAMMA = stats.gamma(4)


@dataclass(frozen=True)
class Design:
    """`draw(rng, samples, size)` gives columns: matrices with a sample in every row, or one row for all."""

    trouble: str
    draw: Callable
    truths: tuple  # Pairs of a call and the value that it estimates.
    sizes: tuple = ROWS
    unit: str = "rows"


def independent(distribution, rng, samples, n):
    return {"x": distribution.rvs((samples, n), random_state=rng).astype(float)}


def _clusters(count):
    """Each row's cluster. The sizes are lognormal quantiles: from 1 to about 30 rows among 50 clusters."""
    sizes = np.ceil(stats.lognorm(0.9, scale=3.5).ppf((np.arange(count) + 0.5) / count)).astype(int)
    return np.repeat(np.arange(count), sizes)


def clustered(rng, samples, count):
    cluster = _clusters(count)
    shared = rng.standard_normal((samples, count))[:, cluster]
    return {"x": 0.6 * shared + 0.8 * rng.standard_normal(shared.shape), "cluster": cluster}


def clustered_events(rng, samples, count):
    columns = clustered(rng, samples, count)
    return columns | {"x": columns["x"] < special.ndtri(0.1)}


def clustered_clicks(rng, samples, count):
    """Users with their own click rates around 0.2, each put in one of two arms."""
    cluster = _clusters(count)
    views = 1 + rng.poisson(5, (samples, len(cluster)))
    clicks = rng.binomial(views, rng.beta(2, 8, (samples, count))[:, cluster])
    arm = rng.permuted(np.tile(np.arange(count) % 2, (samples, 1)), axis=1)[:, cluster]
    return {"x": clicks, "other": views, "cluster": cluster, "arm": arm}


def weighted(rng, samples, n):
    """Rows with large values are under-sampled; weighted, they are standard normal again."""
    tilt, noise = rng.standard_normal((2, samples, n))
    x = tilt - 0.5
    return {"x": x, "weights": np.exp(0.5 * x + 0.7 * noise)}


def weighted_events(rng, samples, n):
    columns = weighted(rng, samples, n)
    return columns | {"x": columns["x"] < special.ndtri(0.1)}


def stratified(rows_each, rng, samples, n):
    """Strata of equal weight and unequal spread, whose means lie evenly around 0."""
    strata = np.arange(n) // rows_each
    place = np.linspace(-1, 1, n // rows_each)[strata]
    return {"x": 3 * place + (1 + np.abs(place)) * rng.standard_normal((samples, n)), "strata": strata}


def overdispersed_trials(rng, samples, n):
    trials = 1 + rng.poisson(rng.gamma(2, 15, (samples, n)))
    return {"x": rng.binomial(trials, rng.beta(2, 8, trials.shape)), "trials": trials}


def events_in_time(rate, overdispersed, rng, samples, n):
    exposure = rng.uniform(0.5, 3, (samples, n))
    frailty = rng.gamma(1, 1, exposure.shape) if overdispersed else 1
    return {"x": rng.poisson(rate * exposure * frailty), "exposure": exposure}


def autoregressive(phi, rng, samples, n):
    shocks = rng.standard_normal((samples, n))
    shocks[:, 0] /= np.sqrt(1 - phi**2)
    return {"x": signal.lfilter([1], [1, -phi], shocks)}


def two_arms(control, treated, treated_share, rng, samples, n):
    arm = (np.arange(n) < treated_share * n).astype(int)
    values = [independent(distribution, rng, samples, n)["x"] for distribution in (treated, control)]
    return {"x": np.where(arm == 1, *values), "arm": arm}


def pairs(rng, samples, count):
    pair, arm = np.divmod(np.arange(2 * count), 2)
    level = rng.lognormal(0, 1, (samples, count))[:, pair]
    return {"x": level * rng.lognormal(0, 0.3, level.shape), "arm": arm, "pair": pair}


def scores(positive_share, rng, samples, n):
    labels = np.arange(n) < positive_share * n
    return {"x": rng.standard_normal((samples, n)) + 1.2 * labels, "labels": labels}


def amounts_per_unit(rng, samples, n):
    other = rng.gamma(2, 1, (samples, n))
    return {"x": other * SKEWED.rvs(other.shape, random_state=rng), "other": other}


def bootstrap(statistic, **keywords):
    return Call("bootstrap", statistic, **keywords)


def compare(statistic="mean", **keywords):
    return Call("compare", by="arm", control=0, statistic=statistic, **keywords)


def both(statistic, truth, **keywords):
    return (Call(statistic, **keywords), truth), (bootstrap(statistic, **keywords), truth)


def shape_truths(distribution):
    mean, var, skew, kurtosis = distribution.stats("mvsk")
    low, high, median = distribution.ppf([TRIM, 1 - TRIM, 0.5])
    mad = optimize.brentq(lambda d: distribution.cdf(median + d) - distribution.cdf(median - d) - 0.5, 0, 100)
    return (
        *both("trimmed_mean", distribution.expect(lb=low, ub=high, conditional=True), trim=TRIM),
        (Call("geometric_mean"), np.exp(distribution.expect(np.log))),
        (bootstrap("iqr"), distribution.ppf(0.75) - distribution.ppf(0.25)),
        (bootstrap("mad"), mad),
        (bootstrap("cv"), np.sqrt(var) / mean),
        (bootstrap("gini"), distribution.expect(lambda x: x * (2 * distribution.cdf(x) - 1)) / mean),
        (bootstrap("skew"), skew),
        (bootstrap("kurtosis"), kurtosis),  # The excess, as in pandas, polars and SciPy.
    )


_BY_CLUSTER = {"sizes": CLUSTERS, "unit": "clusters"}
_EVENT = stats.bernoulli(0.1)
_AUC = both("auc", special.ndtr(1.2 / np.sqrt(2)), labels="labels")
_LIFTS = ((compare(), 1), (compare(effect="lift"), 0.1), (compare("median"), 1))
DESIGNS = (
    Design(
        "unequal clusters",
        clustered,
        (*both("mean", 0, cluster="cluster"), *both("median", 0, cluster="cluster")),
        **_BY_CLUSTER,
    ),
    Design(
        "unequal clusters, events",
        clustered_events,
        ((Call("proportion", cluster="cluster"), 0.1),),
        **_BY_CLUSTER,
    ),
    Design(
        "unequal clusters, clicks",
        clustered_clicks,
        both("ratio", 0.2, other="other", cluster="cluster"),
        **_BY_CLUSTER,
    ),
    Design(
        "uneven weights",
        weighted,
        (*both("mean", 0, weights="weights"), *both("median", 0, weights="weights")),
    ),
    Design("uneven weights, events", weighted_events, ((Call("proportion", weights="weights"), 0.1),)),
    Design("strata of 2 rows", partial(stratified, 2), both("mean", 0, strata="strata")),
    Design(
        "strata of 10 rows",
        partial(stratified, 10),
        (*both("mean", 0, strata="strata"), (Call("median", strata="strata"), 0)),
        (50, 200),
    ),
    Design(
        "rare events",
        partial(independent, stats.bernoulli(RARE)),
        ((Call("proportion"), RARE), *both("mean", RARE)),
    ),
    Design(
        "rare events in time",
        partial(events_in_time, RARE, False),
        ((Call("rate", exposure="exposure"), RARE),),
    ),
    Design("overdispersed trials", overdispersed_trials, ((Call("proportion", trials="trials"), 0.2),)),
    Design("overdispersed rates", partial(events_in_time, 3, True), ((Call("rate", exposure="exposure"), 3),)),
    *(
        Design(
            f"AR(1), {phi}",
            partial(autoregressive, phi),
            ((bootstrap("mean", block="auto"), 0),),
            (50, 200, 1000),
        )
        for phi in (0.3, 0.8)
    ),
    Design("unequal arms and spreads", partial(two_arms, stats.norm(10, 1), stats.norm(11, 3), 0.2), _LIFTS),
    Design("A/A, skewed", partial(two_arms, SKEWED, SKEWED, 0.5), ((compare(), 0), (compare("median"), 0))),
    Design(
        "A/A, skewed, unequal arms",
        partial(two_arms, SKEWED, SKEWED, 0.2),
        ((compare(), 0), (compare("median"), 0)),
    ),
    Design(
        "A/A, events, unequal arms",
        partial(two_arms, _EVENT, _EVENT, 0.2),
        ((compare("proportion"), 0), (compare("proportion", effect="ratio"), 1)),
    ),
    Design(
        "A/A, clicks by user",
        clustered_clicks,
        ((compare("ratio", other="other", cluster="cluster"), 0),),
        **_BY_CLUSTER,
    ),
    Design(
        "A/A, paired",
        pairs,
        ((compare(paired="pair"), 0), (compare("median", paired="pair"), 0)),
        (20, 50),
        "pairs",
    ),
    Design("gamma(4)", partial(independent, GAMMA), shape_truths(GAMMA)),
    Design("lognormal", partial(independent, SKEWED), shape_truths(SKEWED), (50,)),
    Design("skewed amounts per unit", amounts_per_unit, ((Call("ratio", other="other"), SKEWED.mean()),)),
    Design("balanced classes", partial(scores, 0.5), _AUC),
    Design("10% positives", partial(scores, 0.1), _AUC, (50, 200)),
)
