"""Which rows and columns a result has."""

from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from tests.contract.checks import (
    EVERY_CALL,
    FIELDS,
    assert_same,
    bounds,
    close,
    numbers,
    sample,
    stack,
    t_interval,
    take,
)
from tests.harness import Pandas, call, plain_rows

LOW, HIGH = [3.0, 5, 6, 9], [20.0, 26, 35]
COMPARISON = ["arm_estimate", "control_estimate", "n_control", "effect"]
SHAPES = [
    (call.mean(), ["column", *FIELDS]),
    (call.bootstrap("median"), ["column", *FIELDS]),
    (call.mean(weights="y"), ["column", *FIELDS, "n_effective"]),
    (call.quantile([0.25, 0.5]), ["column", "q", *FIELDS]),
    (call.shares(), ["column", "value", *FIELDS]),
    (call.summary(["mean", "median"]), ["column", "statistic", *FIELDS]),
    (call.compare("flag", False), ["flag", "column", *FIELDS, *COMPARISON]),
    (call.replicates("mean", n_resamples=5), ["column", "replicate", "estimate"]),
]


@pytest.mark.parametrize(
    ("ask", "names", "keys"),
    [
        pytest.param(ask, names, keys, marks=[pytest.mark.quick] * (bool(keys) or ask.name in ("shares", "compare")))
        for ask, names in SHAPES
        for keys in ([], ["g"])
    ],
)
def test_keys_come_first_then_the_fields(host, ask, names, keys):
    result = host.start(sample(20, 20), ask, keys, "events")
    assert host.columns(result) == list(host.collect(result)[0]) == [*keys, *names]


@pytest.mark.parametrize(("ask", "names"), SHAPES)
def test_an_empty_frame_gives_an_empty_table_with_every_column(host, ask, names):
    result = host.start(pa.table(sample(5)).slice(0, 0), ask, "g", "events")
    assert host.columns(result) == ["g", *names]
    assert host.collect(result) == []


def test_an_ungrouped_empty_column_is_one_empty_group(host):
    row = host.one({"x": pa.array([], pa.float64())}, call.mean())
    assert (*numbers(row), row["n"]) == (None, None, None, 0)
    assert row["note"]


def test_fields_have_their_types(any_host):
    row = any_host.one({"x": [3, 5, 6, 8, 9]}, call.mean(0.9))
    assert list(row)[-7:] == FIELDS
    assert [type(row[name]) for name in FIELDS] == [float, float, float, int, float, str, type(None)]


@pytest.mark.parametrize(
    ("ask", "by", "selection", "expected"),
    [
        (call.mean(), (), None, ["events", "flag", "x", "y"]),
        (call.mean(), "events", None, ["flag", "x", "y"]),
        (call.mean(weights="y"), "g", None, ["events", "flag", "x"]),
        (call.median(counts="events"), "flag", None, ["x", "y"]),
        (call.corr("y"), "flag", None, ["events", "x"]),
        (call.mean(), "g", "y", ["y"]),
        (call.mean(), "g", ["y"], ["y"]),
        (call.median(), (), ["y", "x"], ["x", "y"]),
    ],
)
def test_which_columns_are_used(host, ask, by, selection, expected):
    data = sample(10, 10) | {"digits": ["1.5"] * 20, "wait": [timedelta(1)] * 20, "day": [date.min] * 20}
    assert sorted({row["column"] for row in host(data, ask, by, selection)}) == expected


@pytest.mark.quick
def test_each_column_drops_only_its_own_missing_rows(host):
    data = {"g": list("aaaabbbb"), "x": [*LOW, None, *HIGH], "y": [None, *HIGH, *LOW]}
    rows = host(data, call.mean(), "g", None)
    assert [(row["g"], row["column"]) for row in rows] == [("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")]
    for row, values in zip(rows, [LOW, HIGH, HIGH, LOW], strict=True):
        assert numbers(row) == close(*t_interval(values))


@pytest.mark.quick
@pytest.mark.parametrize("ask", [call.ratio("y"), call.mean(weights="y"), call.median(cluster="y")])
def test_a_row_missing_a_companion_is_left_out(any_host, ask):
    data = sample(30)
    holed = {"x": [None, 1e6, 1e6, *data["x"]], "y": [1e6, None, np.nan, *data["y"]]}
    rows = any_host(holed, ask)
    assert rows[0]["n"] == 30
    assert_same(rows, Pandas()(data, ask))


KEYS = {
    "text": pa.array(["", "é"]),
    "integer": pa.array([-1, 2**62 + 1]),
    "float": pa.array([0.5, 1.5]),
    "boolean": pa.array([False, True]),
    "date": pa.array([date(2024, 1, 1), date(2024, 2, 1)]),
    "datetime": pa.array([datetime(2024, 1, 1), datetime(2024, 2, 1)]),
    "null": pa.array(["a", None]),
    "null integer": pa.array([1, None]),
    "categorical": pa.DictionaryArray.from_arrays([2, 1], ["unused", "z", "a"]),
}


@pytest.mark.parametrize("ask", [call.mean(), call.bootstrap("median")])
@pytest.mark.parametrize("kind", KEYS)
def test_keys_of_any_type_label_their_own_rows(host, kind, ask):
    data = {"g": KEYS[kind].take([1, 0, 1, 0, 1, 0, 0]), "x": [20, 3, 26, 5, 35, 6, 8]}
    rows = host(data, ask, by="g")
    assert [row["g"] for row in rows] == KEYS[kind].to_pylist()
    assert [row["estimate"] for row in rows] == pytest.approx([5.5, 27 if ask.name == "mean" else 26])


@pytest.mark.quick
def test_several_keys_keep_the_order_given(host):
    data = {"h": [1, 1, 2, 2, 1, 1], "g": ["a", "a", "a", "a", None, None], "x": [2, 4, 6, 8, 10, 12]}
    rows = host(data, call.median(), by=["g", "h"])
    assert [list(row.values())[:4] for row in rows] == [
        ["a", 1, "x", 3],
        ["a", 2, "x", 7],
        [None, 1, "x", 11],
    ]


@pytest.mark.parametrize("ask", [call.mean(), call.median()])
@pytest.mark.parametrize("key", ["column", *FIELDS])
def test_a_key_named_like_a_result_column_keeps_its_name(host, key, ask):
    rows = host(stack(key, a=LOW, b=HIGH), ask, by=key)
    expected = host(stack(a=LOW, b=HIGH), ask, by="g")
    assert list(rows[0]) == [key, *(f"ci_{name}" if name == key else name for name in ["column", *FIELDS])]
    assert [list(row.values()) for row in rows] == [list(row.values()) for row in expected]


@pytest.mark.parametrize(
    ("key", "ask"),
    [
        ("q", call.quantile([0.5])),
        ("value", call.shares()),
        ("statistic", call.summary(["mean"])),
        ("replicate", call.replicates("mean", n_resamples=3)),
        ("effect", call.compare("flag", False)),
    ],
)
def test_added_columns_also_give_way_to_keys(host, key, ask):
    data = sample(10, 10)
    rows = host(data | {key: data["g"]}, ask, key, "events")
    assert {row[key] for row in rows} == {"a", "b"}
    assert f"ci_{key}" in rows[0]


@pytest.mark.quick
@pytest.mark.parametrize("ask", [call.mean(), call.median()])
def test_a_value_column_may_have_any_name(host, ask):
    names = sorted(["ci", "n", "estimate", "column", "a.b `c`"])
    data = {"g k.": ["a"] * 3} | {name: np.add([2, 4, 6], at) for at, name in enumerate(names)}
    found = [(row["g k."], row["column"], row["estimate"], row["n"]) for row in host(data, ask, "g k.", names)]
    assert found == [("a", name, 4 + at, 3) for at, name in enumerate(names)]


def test_a_column_named_ci_on_any_host(any_host):
    assert numbers(any_host.one({"ci": LOW}, call.mean(), column="ci")) == close(*t_interval(LOW))


@pytest.mark.quick
def test_a_list_of_quantiles_gives_a_row_each(host):
    data = sample(80, 120)
    rows = host(data, call.quantile([0.25, 0.9]), by="g")
    assert [(row["g"], row["q"]) for row in rows] == [("a", 0.25), ("a", 0.9), ("b", 0.25), ("b", 0.9)]
    for row in rows:
        values = take(data, data["g"] == row["g"])["x"]
        assert row["estimate"] == pytest.approx(np.quantile(values, row["q"]))
        assert bounds(row) == close(*stats.quantile_test(values, p=row["q"]).confidence_interval())


@pytest.mark.parametrize(("column", "ask"), EVERY_CALL)
def test_the_callers_frame_is_not_changed(host, column, ask):
    frame = host.load(pa.table(sample(15, 15)))
    before = plain_rows(host.collect(frame))
    for keys in ([], ["g"]):
        host.collect(host.apply(frame, ask, keys, column))
    assert plain_rows(host.collect(frame)) == before
