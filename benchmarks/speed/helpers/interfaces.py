"""The public ways to make a call, each from a frame to the finished result."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

WINDOW = 100  # Rows, which are a second apart.
PERIOD = f"{WINDOW}s"


@dataclass(frozen=True)
class Interface:
    """`run` takes the frame, its keys, the value columns and the call."""

    host: str
    form: str
    run: Callable

    def __str__(self):
        return f"{self.host} {self.form}"


def _series(frame, keys, values, call):
    return call.on(frame[values[0]].ci)


def _frame(frame, keys, values, call):
    return call.on(frame.ci[values])


def _pandas_group_by(frame, keys, values, call):
    return call.on(frame.groupby(keys).ci[values])


def _polars_group_by(frame, keys, values, call):
    return call.on(frame.group_by(keys).ci[values])


def _expression(frame, keys, values, call):
    expression = call.on(pl.col(values).ci)
    return frame.group_by(keys).agg(expression) if keys else frame.select(expression)


def _over(frame, keys, values, call):
    return frame.select(call.on(pl.col(values).ci).over(keys))


def _lazy(frame, keys, values, call):
    return (_polars_group_by if keys else _frame)(frame.lazy(), keys, values, call).collect()


def _window(make):
    return lambda frame, keys, values, call: call.on(make(frame).ci[values])


SERIES = (Interface("pandas", "Series", _series), Interface("polars", "Series", _series))
FRAMES = (Interface("pandas", "frame", _frame), Interface("polars", "frame", _frame))
GROUP_BYS = (
    Interface("pandas", "group-by", _pandas_group_by),
    Interface("polars", "group-by", _polars_group_by),
)
DEFERRED = (Interface("polars", "expression", _expression), Interface("polars", "lazy", _lazy))
OVER = Interface("polars", "over", _over)
ROLLING = (
    Interface("pandas", "rolling", _window(lambda frame: frame.rolling(PERIOD, on="time"))),
    Interface("polars", "rolling", _window(lambda frame: frame.rolling("time", period=PERIOD))),
)
PERIODS = (
    Interface("pandas", "resample", _window(lambda frame: frame.resample(PERIOD, on="time"))),
    Interface("polars", "group_by_dynamic", _window(lambda frame: frame.group_by_dynamic("time", every=PERIOD))),
)
EXPANDING = (Interface("pandas", "expanding", _window(lambda frame: frame[["x"]].expanding())),)


def usual(shape, call):
    """The plainest way to make the call, on pandas and on polars."""
    if shape.key:
        return GROUP_BYS
    return FRAMES if call.companions or shape.columns > 1 else SERIES
