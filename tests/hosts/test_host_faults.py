"""Rows, labels and columns reach the statistics as the host holds them."""

import pickle
import sys
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal

from ci_accessor import ci
from ci_accessor.hosts import arrays
from ci_accessor.hosts.polars import groups as polars_groups

FRAME = pl.DataFrame({"t": [0, 0, 1, 1, 2, 2], "g": list("ababab"), "x": [1.0, 100, 2, 101, 3, 102]})
X = pl.col("x")


@pytest.fixture(params=[pl.DataFrame.clone, pl.DataFrame.lazy], ids=["eager", "lazy"])
def load(request):
    return request.param


def done(result):
    return result.lazy().collect()


def test_expressions_are_those_of_agg(load):
    windows = load(FRAME).group_by_dynamic("t", every="3i", group_by="g")
    assert done(windows.ci[X.diff()].mean())["estimate"].to_list() == [1, 1]
    assert done(load(FRAME).ci[X.diff().drop_nulls()].mean())["n"].item() == 5


def test_iterators_are_not_used_up():
    groups = FRAME.group_by(name for name in "g").having(pl.len() > 1).having(X.max() > 50)
    for _ in range(2):
        assert groups.ci["x"].mean().select("g", "estimate").rows() == groups.agg(X.mean()).rows() == [("b", 101)]


def test_a_key_does_not_shadow_the_value(load):
    frame = load(pl.DataFrame({"d": [timedelta(minutes=1), timedelta(minutes=3)], "x": [1, 3], "g": "a"}))
    assert done(frame.group_by(pl.col("d").dt.total_hours()).ci["d"].mean())["estimate"].item() == timedelta(minutes=2)
    assert done(frame.group_by(x="g").ci["x"].mean())["estimate"].item() == 2
    with pytest.raises(KeyError, match="no column 'key'"):
        frame.group_by(key="g").ci["key"]


def test_a_key_with_an_empty_name(load):
    result = done(load(FRAME.rename({"g": ""})).group_by("").ci["x"].mean())
    assert result.columns[0] == result.ci.format().columns[0] == ""


@pytest.mark.parametrize("method", ["mean", "median", "compare"])
@pytest.mark.parametrize("group", [lambda f: f, lambda f: f.group_by("t"), lambda f: f.rolling("t", period="3i")])
def test_a_lazy_result_pickles(monkeypatch, method, group):
    monkeypatch.setitem(sys.modules, "cloudpickle", None)
    result = getattr(group(FRAME.lazy()).ci["x"], method)(*(["g", "a"] if method == "compare" else []))
    assert_frame_equal(pickle.loads(pickle.dumps(result)).collect(), result.collect(), check_row_order=False)


def test_long_lazy_windows_are_refused_before_they_are_copied():
    frame = pl.DataFrame({"t": range(100_000), "x": np.arange(100_000.0)})
    windows = frame.lazy().rolling("t", period="3000i")
    for result in (windows.ci["x"].median(), windows.ci["x"].ratio("t"), windows.ci[X.diff()].mean()):
        with pytest.raises(ValueError, match=r"collect\(\) the frame"):
            result.collect()


@pytest.mark.parametrize(
    ("group", "is_rolling", "holds_every_row"),
    [
        (lambda f: f, False, True),
        (lambda f: f.group_by("g"), False, True),
        (lambda f: f.group_by("g").having(pl.len() > 1), False, False),
        (lambda f: f.rolling("t", period="2i").agg(X.sum()).filter(X > 0).group_by(pl.lit(1)), False, True),
        (lambda f: f.rolling("t", period="2i"), True, True),
        (lambda f: f.rolling("t", period="2i").having(pl.len() > 1), True, False),
        (lambda f: f.group_by_dynamic("t", every="2i"), False, True),
        (lambda f: f.group_by_dynamic("t", every="2i", closed="both"), True, True),
        (lambda f: f.group_by_dynamic("t", every="2i", period="1i"), False, False),
        (lambda f: f.cast({"t": pl.Date}).group_by_dynamic("t", every="1w", period="1mo"), True, True),
        (lambda f: f.cast({"t": pl.Date}).group_by_dynamic("t", every="1mo", period="30d"), True, False),
    ],
)
def test_the_kind_of_polars_groups_is_known(load, group, is_rolling, holds_every_row):
    grouping = polars_groups.Grouping(group(load(FRAME)))
    assert (grouping.is_rolling, grouping.holds_every_row) == (is_rolling, holds_every_row)


@pytest.mark.parametrize("key", ["g", ~cs.float()])
def test_wide_group_bys(key):
    frame = FRAME.drop("t").with_columns((X + at).alias(f"x{at}") for at in range(40))
    results = [each.group_by(key, maintain_order=True).ci.mean() for each in (frame, frame.lazy())]
    assert_frame_equal(*map(done, results))


def check_ids(frame, ids, column):
    assert column(frame.ci["id"].shares(), "value") == ids
    assert column(frame.ci["x"].compare("id", ids[1]), "id") == [ids[0], *ids[2:]]
    assert column(frame.ci["id"].mean(), "estimate") == [pytest.approx(float(ids[0]))]
    for role in ("cluster", "strata"):
        long, short = (column(frame.ci["x"].mean(**{role: name}), "lower") for name in ("id", "small"))
        assert long == short
    long, short = (column(frame.ci["x"].compare("arm", 0, paired=name), "lower") for name in ("id", "small"))
    assert long == short


OTHERS = {"x": [1.0, 5, 2, 9, 3, 4, 8, 7], "small": [0, 1, 2, 3] * 2, "arm": [0] * 4 + [1] * 4}


@pytest.mark.parametrize(
    ("first", "dtype"),
    [(10**18, pl.Int128), (-(2**127), pl.Int128), (2**128 - 9, pl.UInt128), (Decimal(10**18), pl.Decimal(38, 0))],
)
def test_long_polars_ids(load, first, dtype):
    ids = [first + at for at in range(4)]
    frame = load(pl.DataFrame({"id": pl.Series(ids * 2, dtype=dtype), **OTHERS}))
    check_ids(frame, ids, lambda result, name: done(result)[name].to_list())
    assert done(frame.ci["id"].shares())["value"].dtype == dtype


@pytest.mark.parametrize("first", [10**18, 2**63, 2**200, Decimal(10**18)])
def test_long_python_ids(first):
    ids = [first + at for at in range(4)]
    frame = pd.DataFrame({"id": pd.Series(ids * 2, dtype=object), **OTHERS})
    check_ids(frame, ids, lambda result, name: result.reset_index()[name].tolist())
    assert type(frame.ci["id"].shares().reset_index()["value"].tolist()[0]) is type(first)


def test_ids_with_gaps_stay_apart():
    x, small = pd.Series(OTHERS["x"]), np.ma.masked_array(OTHERS["small"], [0] * 7 + [1])
    expected = x.ci.mean(cluster=small)
    assert x.ci.mean(cluster=small + 10**18) == x.ci.mean(cluster=pd.Series(small.data[:7] + 10**18)) == expected


def test_unused_pandas_columns_are_not_converted(monkeypatch):
    odd = {"lists": [[1], [2, 3], []], "arrays": [np.ones(2), np.ones(3), None], "mixed": [1, "a", (2,)]}
    frame = pd.DataFrame({**odd, "x": [1, 2, 4], "objects": pd.Series([1, 2.5, None], dtype=object)})
    assert frame.ci.mean().index.tolist() == ["x", "objects"]
    result = frame.ci.mean().assign(extra=[[1], [2, 3]], other=[1, "a"])[["estimate", "lower", "upper", "extra"]]
    monkeypatch.setattr(arrays, "_from_objects", lambda values: arrays.pa.array(list(values), arrays.pa.string()))
    assert len(result.ci.format()) == 2
    assert len(frame.drop(columns="objects").ci.mean()) == 1


def test_unused_polars_columns_are_not_converted(load):
    odd = [
        pl.Series("object", [object()] * 6),
        pl.Series("list", [[1]] * 6, pl.List(pl.Int128)),
        pl.Series("struct", [{"a": 1}] * 6),
        pl.Series("bytes", [b"a"] * 6),
        pl.Series("extension", [1] * 6).ext.to(pl.Extension("unit", pl.Int64)),
    ]
    frame = load(FRAME.with_columns(odd))
    for groups in (frame, frame.group_by("g"), frame.rolling("t", period="2i")):
        result = done(groups.ci.mean())
        assert set(result["column"]) <= {"t", "x"}
    assert len(result.with_columns(odd).ci.format()) == 6


def test_positional_weights_under_a_grouper():
    frame, weights = pd.DataFrame({"g": list("baba"), "x": [1, 10, 3, 30]}), np.array([1, 1, 9, 9])
    grouper = pd.Grouper(key="g", sort=True)
    for rows in ([0, 1, 2, 3], [2, 1, 0, 3]):
        groups = frame.take(rows).reset_index(drop=True).groupby(grouper)
        assert groups.ci["x"].mean(weights=weights[rows])["estimate"].tolist() == pytest.approx([28, 2.8])
    for groups in (frame.groupby(grouper).rolling(2), frame.sort_values("g").groupby(grouper)):
        with pytest.raises(ValueError, match="pass its name"):
            groups.ci["x"].mean(weights=weights)
        assert groups.ci["x"].mean(weights=pd.Series(weights))["estimate"].iloc[-1] == pytest.approx(2.8)


def test_pandas_windows_on_a_column():
    frame = pd.DataFrame(FRAME.to_dict(as_series=False)).assign(t=pd.date_range("2024", periods=6))
    for windows in (frame[["t", "x"]].rolling("2D", on="t"), frame.groupby("g").rolling("3D", on="t")):
        ours = windows.ci.mean().droplevel("column").rename(columns={"estimate": "x"})
        pd.testing.assert_frame_equal(ours[["t", "x"]], windows.mean())
    bins = frame.groupby("g").resample("4D", on="t")[["x"]]
    assert ci(bins).mean()["estimate"].tolist() == bins.mean()["x"].tolist()


def test_a_missing_private_attribute_raises():
    windows = pd.DataFrame(OTHERS).groupby("arm").rolling(2)
    del windows._as_index
    with pytest.raises(AttributeError, match="_as_index"):
        windows.ci.mean()
