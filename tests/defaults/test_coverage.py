"""Each default holds a known truth about as often as it claims. The coverage benchmark measures this more finely."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from tests.harness import call

SAMPLES = 600  # One standard error of the coverage is then 0.9 points.
GAMMA = stats.gamma(4)


def independent(rng, shape):
    """Gamma `x`, normal `z` and `y` with a correlation of 0.6, and rows in two arms that do not differ."""
    z, row, exposure = rng.normal(size=shape), np.arange(shape[1]), rng.uniform(0.5, 2, shape)
    flag = rng.random(shape) < 0.4
    return {
        "x": rng.gamma(4, size=shape),
        "z": z,
        "y": 5 + 0.6 * z + 0.8 * rng.normal(size=shape),
        "flag": flag,
        "score": z + flag,
        "exposure": exposure,
        "events": rng.poisson(exposure * rng.gamma(3, 1, shape)),
        "wins": rng.binomial(20, rng.beta(4, 6, shape)),
        "w": rng.uniform(1, 4, shape),
        "arm": row % 3 == 0,
        "side": row % 2 == 0,
        "pair": row // 2,
    }


def few_against_many(rng, shape):
    arm = np.arange(shape[1]) < 4
    return {"z": rng.normal(size=shape) * np.where(arm, 4, 1), "arm": arm}


def clustered(rng, shape):
    z = (rng.normal(size=(shape[0], shape[1] // 5)).repeat(5, axis=1) + rng.normal(size=shape)) / np.sqrt(2)
    user = np.arange(shape[1]) // 5
    return {"z": z, "flag": z > 0, "user": user, "arm": user % 2 == 0}


def autoregressive(rng, shape):
    return {"z": signal.lfilter([1], [1, -0.7], rng.normal(size=(shape[0], shape[1] + 50)))[:, 50:]}


def resampled(statistic, **keywords):
    return call.bootstrap(statistic, n_resamples=499, **keywords)


def compared(statistic, **keywords):
    return call.compare("arm", False, statistic, n_resamples=499, **keywords)


# The data, their rows, the column, the call, the truth, and the least coverage allowed.
CASES = [
    (independent, 40, "x", call.mean(), 4, 0.92),
    (independent, 40, "x", call.median(), GAMMA.median(), 0.93),
    (independent, 80, "x", call.quantile(0.9), GAMMA.ppf(0.9), 0.93),
    (independent, 60, "x", call.std(), 2, 0.91),
    (independent, 40, "x", call.geometric_mean(), np.exp(GAMMA.expect(np.log)), 0.92),
    (independent, 40, "z", call.trimmed_mean(0.2), 0, 0.92),
    (independent, 40, "x", call.ratio("y"), 0.8, 0.92),
    (independent, 40, "z", call.corr("y"), 0.6, 0.92),
    (independent, 60, "z", call.corr("y", kind="spearman"), 6 / np.pi * np.arcsin(0.3), 0.92),
    (independent, 80, "score", call.auc("flag"), stats.norm.cdf(0.5**0.5), 0.92),
    (independent, 60, "flag", call.proportion(), 0.4, 0.92),
    (independent, 30, "wins", call.proportion(trials=20), 0.4, 0.92),
    (independent, 40, "events", call.rate(exposure="exposure"), 3, 0.92),
    (independent, 60, "x", call.mean(weights="w"), 4, 0.92),
    (independent, 80, "x", call.median(weights="w"), GAMMA.median(), 0.92),
    (independent, 20, "x", resampled("mean"), 4, 0.92),
    (independent, 20, "x", resampled("ratio", other="y"), 0.8, 0.92),
    (independent, 40, "x", resampled("std"), 2, 0.92),
    (independent, 40, "x", call.bootstrap("median"), GAMMA.median(), 0.92),
    (independent, 60, "x", call.bootstrap("p90"), GAMMA.ppf(0.9), 0.92),
    (independent, 40, "z", resampled("corr", other="y"), 0.6, 0.92),
    (independent, 60, "x", resampled("iqr"), GAMMA.ppf(0.75) - GAMMA.ppf(0.25), 0.92),
    (independent, 60, "z", resampled("mad"), stats.norm.ppf(0.75), 0.92),
    (independent, 60, "z", resampled("skew"), 0, 0.93),
    (independent, 100, "z", resampled("kurtosis"), 0, 0.91),
    (independent, 60, "x", resampled("cv"), 0.5, 0.91),
    (independent, 60, "x", resampled("gini"), 35 / 128, 0.92),
    (few_against_many, 44, "z", compared("mean"), 0, 0.92),
    (independent, 90, "x", compared("mean", effect="lift"), 0, 0.92),
    (independent, 90, "flag", compared("mean"), 0, 0.92),
    (independent, 90, "flag", compared("mean", effect="ratio"), 1, 0.92),
    (independent, 90, "x", compared("ratio", other="y"), 0, 0.92),
    (independent, 90, "x", compared("median"), 0, 0.92),
    (independent, 90, "x", compared("std", effect="ratio"), 1, 0.92),
    (independent, 90, "events", compared("rate", exposure="exposure", effect="ratio"), 1, 0.92),
    (independent, 60, "x", call.compare("side", False, paired="pair"), 0, 0.92),
    (independent, 80, "flag", call.compare("side", False, paired="pair"), 0, 0.92),
    (clustered, 150, "z", call.mean(cluster="user"), 0, 0.92),
    (clustered, 150, "flag", call.proportion(cluster="user"), 0.5, 0.92),
    (clustered, 150, "z", call.median(cluster="user"), 0, 0.92),
    (clustered, 150, "z", resampled("mean", cluster="user"), 0, 0.92),
    (clustered, 200, "z", compared("mean", cluster="user"), 0, 0.92),
    (autoregressive, 200, "z", resampled("mean", block="auto"), 0, 0.91),
]


def simulate(draw, rows, samples=SAMPLES, seed=0):
    """A group-by with a sample in each group."""
    shape = (samples, rows)
    columns = draw(np.random.default_rng(seed), shape) | {"sample": np.arange(samples)[:, None]}
    frame = pd.DataFrame({name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()})
    return frame.groupby("sample")


def coverage(table, truth):
    return ((table["lower"] <= truth) & (truth <= table["upper"])).mean()


@pytest.mark.parametrize(("draw", "rows", "column", "ask", "truth", "least"), CASES)
def test_a_default_covers(draw, rows, column, ask, truth, least):
    assert least <= coverage(ask(simulate(draw, rows).ci[column]), truth) <= 0.99
