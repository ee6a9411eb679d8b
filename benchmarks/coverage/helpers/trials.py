"""Simulated experiments whose arm is `effect` above its control, as a lift.

Each gives its columns, as matrices with a sample in every row, and then the true values of the arm and the control.
"""

import numpy as np
import polars as pl
from scipy import special

from ci_accessor import ci


def arms(rng, samples, n, share):
    return rng.random((samples, n)) < share


def normal(rng, arm, effect):
    """The arm changes the slope too."""
    pre = rng.normal(size=arm.shape)
    return {"x": 5 + pre + arm * effect * (5 + 3 * pre) + rng.normal(size=arm.shape), "pre": pre}, 5 + 5 * effect, 5


def revenue(rng, arm, effect):
    """Most users pay nothing, and a third are new, with no past."""
    habit = rng.gamma(0.25, 4, arm.shape)
    pre, x = (rng.poisson(0.4 * habit) * rng.gamma(2, 10, arm.shape) for _ in range(2))
    pre[rng.random(arm.shape) < 1 / 3] = np.nan
    return {"x": x * (1 + arm * effect), "pre": pre}, 8 * (1 + effect), 8


def conversion(rng, arm, effect):
    """The covariate has eight categories, some of them rare."""
    shares, rates = 0.6 ** np.arange(8) / np.sum(0.6 ** np.arange(8)), np.linspace(0.05, 0.75, 8)
    pre = rng.choice(8, arm.shape, p=shares)
    x = rng.random(arm.shape) < rates[pre] * (1 + arm * effect)
    return {"x": x, "pre": np.array(list("abcdefgh"))[pre]}, shares @ rates * (1 + effect), shares @ rates


def orders(rng, arm, effect):
    """Orders per visit."""
    visits, habit = 1 + rng.poisson(2, arm.shape), rng.beta(2, 6, arm.shape)
    x = rng.binomial(visits, np.minimum(habit * (1 + arm * effect), 1))
    return {"x": x, "visits": visits, "pre": rng.binomial(10, habit)}, 0.25 * (1 + effect), 0.25


def cohorts(rng, arm, effect):
    """The covariate is a year, and so rarely missing that an arm often has no row without it."""
    columns, *truths = normal(rng, arm, effect)
    return columns | {"pre": np.where(rng.random(arm.shape) < 0.02, np.nan, 2015 + 3 * columns["pre"])}, *truths


def stores(rng, arm, effect):
    """Clusters of ten rows, each in one arm, which overwrites `arm`."""
    arm[:] = arm[:, ::10].repeat(10, axis=1)
    level, luck = (rng.normal(size=arm[:, ::10].shape).repeat(10, axis=1) for _ in range(2))
    pre = level + rng.normal(size=arm.shape) / 2
    x = 5 * (1 + arm * effect) + level + luck / 2 + rng.normal(size=arm.shape)
    return {"x": x, "pre": pre, "store": np.arange(arm.shape[1]) // 10}, 5 + 5 * effect, 5


def regions(rng, arm, effect):
    """As `stores`, but the covariate is a store's region, one of four."""
    columns, *truths = stores(rng, arm, effect)
    region = rng.integers(4, size=arm[:, ::10].shape).repeat(10, axis=1)
    return columns | {"x": columns["x"] + region - 1.5, "pre": np.array(list("abcd"))[region]}, *truths


def flags(rng, arm, rate, odds_ratio):
    return rng.random(arm.shape) < special.expit(special.logit(rate) + arm * np.log(odds_ratio))


def grouped(columns):
    """The accessor of `x`, with a group for each sample."""
    samples, n = columns["x"].shape
    flat = {name: np.broadcast_to(values, (samples, n)).ravel() for name, values in columns.items()}
    frame = pl.DataFrame({"sample": np.repeat(np.arange(samples), n), **flat}, nan_to_null=True)
    return ci(frame.group_by("sample"))["x"]


def compared(columns, **keywords):
    """Lower and upper bounds, in the order of the samples."""
    table = grouped(columns).compare("arm", False, **keywords).sort("sample")
    return table["lower"].to_numpy(), table["upper"].to_numpy()


def at_looks(columns, looks, **keywords):
    """Bounds by (side, look, sample) at evenly spaced looks."""
    n = columns["x"].shape[1]
    seen = (
        {name: values[..., :end] for name, values in columns.items()} for end in np.arange(1, looks + 1) * n // looks
    )
    return np.stack([compared(rows, **keywords) for rows in seen], axis=1)
