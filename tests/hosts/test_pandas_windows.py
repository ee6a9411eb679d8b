"""A pandas window gives what the plain call gives on its rows."""

import tracemalloc
from itertools import compress

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_index_equal

from ci_accessor import ci
from tests.contract.checks import FIELDS, assert_same, close, sample, t_interval
from tests.harness import call, plain_rows

CALLS = [
    call.mean(0.9),
    call.median(0.6),
    call.std(),
    call.ratio("y"),
    call.bootstrap("mean", n_resamples=199),
]
BINS = {
    "resample": lambda frame: frame.resample("8h"),
    "closed right": lambda frame: frame.resample("8h", closed="right", label="right"),
    "offset": lambda frame: frame.resample("12h", offset="5h"),
    "on": lambda frame: frame.reset_index().resample("8h", on="time"),
    "unsorted": lambda frame: frame.sample(frac=1, random_state=0).resample("8h"),
    "missing times": lambda frame: frame.set_axis(frame.index.where(frame["row"] % 7 > 0)).resample("8h"),
    "zoned": lambda frame: frame.tz_localize("Asia/Tokyo").resample("D"),
    "grouped": lambda frame: frame.groupby("g").resample("8h"),
}
WINDOWS = {
    "rows": lambda frame: frame.rolling(5),
    "min_periods": lambda frame: frame.rolling(8, min_periods=4),
    "center": lambda frame: frame.rolling(6, center=True, min_periods=1),
    "closed": lambda frame: frame.rolling(5, closed="left", min_periods=0),
    "step": lambda frame: frame.rolling(6, step=4, min_periods=2),
    "time": lambda frame: frame.rolling("9h"),
    "time centered": lambda frame: frame.rolling("9h", center=True, closed="both"),
    "time closed": lambda frame: frame.rolling("9h", closed="neither", min_periods=3),
    "on": lambda frame: frame.reset_index().rolling("9h", on="time"),
    "forward": lambda frame: frame.rolling(pd.api.indexers.FixedForwardWindowIndexer(window_size=5)),
    "expanding": lambda frame: frame.expanding(3),
    "grouped": lambda frame: frame.groupby("g").rolling(6, min_periods=3),
    "grouped time": lambda frame: frame.groupby("g", sort=False).rolling("15h"),
    "grouped on": lambda frame: frame.reset_index().groupby("g").rolling("15h", on="time"),
    "grouped expanding": lambda frame: frame.groupby("g").expanding(),
}


@pytest.fixture
def frame():
    """Uneven times with ties and a long gap, and some missing values."""
    hours = np.cumsum(np.random.default_rng(0).integers(0, 3, 30)) + 24 * (np.arange(30) >= 18)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(hours, unit="h")
    frame = pd.DataFrame(sample(14, 16), index=times.rename("time"))[["g", "x", "y"]]
    return frame.assign(x=frame["x"].where(np.arange(30) % 11 != 7), row=np.arange(30))


def plain_call(ask, rows):
    return plain_rows(ask(rows.ci["x"]).to_dict("records"))


@pytest.mark.parametrize("ask", CALLS)
@pytest.mark.parametrize("kind", BINS)
def test_bins(frame, kind, ask):
    bins = BINS[kind](frame)
    members = bins["row"].agg(lambda rows: tuple(rows))
    result = ask(bins.ci["x"])
    assert_index_equal(result.index.droplevel("column"), members.index, exact=False)
    expected = [plain_call(ask, frame.iloc[list(rows)])[0] for rows in members]
    assert_same(plain_rows(result.to_dict("records")), expected)


@pytest.mark.parametrize("ask", CALLS)
@pytest.mark.parametrize("kind", WINDOWS)
def test_windows(frame, kind, ask):
    windows = WINDOWS[kind](frame)
    rows = plain_rows(ask(windows.ci["x"]).to_dict("records"))
    is_full = windows["x"].mean().notna().tolist()
    assert all(row["note"] for row, full in zip(rows, is_full, strict=True) if not full)
    members = list(compress(windows, is_full))
    copies = pd.concat(members, keys=range(len(members))).groupby(level=0)
    assert_same(list(compress(rows, is_full)), plain_call(ask, copies))


@pytest.mark.parametrize(
    "window",
    [
        lambda x: x.resample("8h"),
        lambda x: x.rolling(5, min_periods=1, step=2),
        lambda x: x.expanding(),
        lambda x: x.groupby(np.arange(30) % 2).resample("8h"),
        lambda x: x.groupby(np.arange(30) % 2).rolling(4, min_periods=1),
    ],
    ids=["resample", "rolling", "expanding", "grouped resample", "grouped rolling"],
)
def test_the_window_of_a_series_has_the_native_index_and_no_column(frame, window):
    result, native = ci(window(frame["x"])).median(), window(frame["x"]).median()
    assert list(result.columns) == FIELDS
    assert_index_equal(result.index, native.index, exact=False)
    np.testing.assert_allclose(result["estimate"], native)


@pytest.mark.parametrize("window", [BINS["resample"], WINDOWS["time"], WINDOWS["grouped time"]])
def test_several_columns_follow_each_window(frame, window):
    result, native = window(frame)[["y", "x"]].ci.mean(), window(frame)[["y", "x"]].mean()
    assert list(result.index.get_level_values("column")) == ["y", "x"] * len(native)
    assert list(result.index.droplevel("column")) == list(native.index.repeat(2))
    np.testing.assert_allclose(result["estimate"], native.to_numpy().ravel())


def test_several_quantiles_of_each_bin(frame):
    bins = frame.resample("8h")
    result = bins.ci["x"].quantile([0.5, 0.99])
    np.testing.assert_allclose(result["estimate"], np.ravel([bins["x"].quantile(q) for q in (0.5, 0.99)], "F"))


@pytest.mark.parametrize("spike", [1e15, np.inf])
def test_a_spike_is_forgotten_once_it_leaves_the_window(spike):
    x = np.append(spike, sample(40)["x"])
    textbook, default = (pd.Series(x).rolling(10).ci.mean(method=method)[FIELDS[:3]] for method in ("t", "auto"))
    for end in (11, 25, 41):
        assert tuple(textbook.iloc[end - 1]) == close(*t_interval(x[end - 10 : end]))
        assert tuple(default.iloc[end - 1])[1:] == close(*ci(x[end - 10 : end]).mean())


def test_a_weighted_window_is_not_taken_for_a_plain_one(frame):
    with pytest.raises((AttributeError, TypeError, ValueError)):
        frame["x"].rolling(5, win_type="triang").ci.mean()


@pytest.mark.parametrize(("ask", "n", "length"), [(call.mean(), 100_000, 20_000), (call.median(), 30_000, 2000)])
def test_memory_does_not_grow_as_rows_times_window_length(ask, n, length):
    x = pd.Series(sample(n)["x"])
    tracemalloc.start()
    try:
        result = ask(x.rolling(length).ci)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert tuple(result[["lower", "upper"]].iloc[-1]) == close(*ask(x.iloc[-length:].ci))
    assert peak < 200e6
