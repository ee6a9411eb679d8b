"""Peers of the closed forms that use the hosts' own group-bys and windows, on the column "x"."""

import numpy as np
import polars as pl
from scipy import stats

from benchmarks.speed.helpers.by_hand import Z, mean, t_bounds
from benchmarks.speed.helpers.interfaces import PERIOD, WINDOW
from benchmarks.speed.helpers.peers import Peer


def _pandas_t(groups):
    table = groups.agg(["mean", "sem", "count"])
    return np.column_stack(t_bounds(table["mean"], table["sem"], table["count"] - 1))


def _polars_moments(groups):
    x = pl.col("x")
    return groups.agg(mean=x.mean(), std=x.std(), skew=x.skew(), count=x.count())


def _pandas_rolling_mean(frame, keys):
    windows = frame["x"].rolling(WINDOW)
    return t_bounds(windows.mean(), windows.std() / np.sqrt(WINDOW), WINDOW - 1)


def _polars_rolling_mean(frame, keys):
    x = pl.col("x")
    estimate, half = (
        x.rolling_mean(WINDOW),
        x.rolling_std(WINDOW) * stats.t.ppf(0.975, WINDOW - 1) / WINDOW**0.5,
    )
    return frame.select(lower=estimate - half, upper=estimate + half)


def _pandas_expanding_mean(frame, keys):
    windows = frame["x"].expanding()
    count = windows.count()
    return t_bounds(windows.mean(), windows.std() / np.sqrt(count), count - 1)


def _native(host, name, run):
    return Peer(name, lambda frame, keys, *_: run(frame, keys), host, divisible=False)


def _series_mean(frame, keys):
    return [mean(frame["x"].to_numpy())]


_LEVELS = (0.5 - Z / 2 / WINDOW**0.5, 0.5, 0.5 + Z / 2 / WINDOW**0.5)

SERIES_MEAN = tuple(_native(host, "t.interval, sem", _series_mean) for host in ("pandas", "polars"))
GROUPED_MEAN = (
    _native("pandas", "agg, t.ppf", lambda frame, keys: _pandas_t(frame.groupby(keys)["x"])),
    _native("polars", "native moments alone", lambda frame, keys: _polars_moments(frame.group_by(keys))),
)
GROUPED_MEDIAN = (
    _native("pandas", "native median alone", lambda frame, keys: frame.groupby(keys)["x"].median()),
    _native("polars", "native median alone", lambda frame, keys: frame.group_by(keys).agg(pl.median("x"))),
)
PERIOD_MEAN = (
    _native("pandas", "agg, t.ppf", lambda frame, _: _pandas_t(frame.resample(PERIOD, on="time")["x"])),
    _native(
        "polars",
        "native moments alone",
        lambda frame, _: _polars_moments(frame.group_by_dynamic("time", every=PERIOD)),
    ),
)
PERIOD_MEDIAN = (
    _native("pandas", "native median alone", lambda frame, _: frame.resample(PERIOD, on="time")["x"].median()),
    _native(
        "polars",
        "native median alone",
        lambda frame, _: frame.group_by_dynamic("time", every=PERIOD).agg(pl.median("x")),
    ),
)
ROLLING_MEAN = (
    _native("pandas", "rolling mean, std", _pandas_rolling_mean),
    _native("polars", "rolling mean, std", _polars_rolling_mean),
)
ROLLING_MEDIAN = (
    _native(
        "pandas",
        "3 rolling quantiles",
        lambda frame, _: [frame["x"].rolling(WINDOW).quantile(q) for q in _LEVELS],
    ),
    _native(
        "polars",
        "3 rolling quantiles",
        lambda frame, _: frame.select(
            pl.col("x").rolling_quantile(q, window_size=WINDOW).alias(str(q)) for q in _LEVELS
        ),
    ),
)
EXPANDING_MEAN = (_native("pandas", "expanding mean, std, t.ppf", _pandas_expanding_mean),)
