"""The type and memory layout of a column do not change its interval."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats

from tests.contract.checks import REFUSAL, assert_same, close, numbers, sample, t_interval
from tests.harness import call

# Their sums and squares overflow the narrow types, and their mean is inexact in the short floats.
VALUES = [101, 127, 90, 113, None, 120, 77, 126]
PRESENT = [value for value in VALUES if value is not None]
MINUTES = [3, 5, None, 6, 9, 12]
START = datetime(2024, 3, 31, 0, 55)

NUMBERS = {
    name: pa.array(VALUES).cast(name)
    for name in ["int8", "uint8", "int16", "int32", "int64", "uint64", "float32", "float64"]
} | {
    "float16": pa.array(np.array(VALUES, dtype=float).astype(np.float16)),
    "decimal": pa.array([value and Decimal(value) for value in VALUES], pa.decimal128(12, 3)),
}


@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_number_is_computed_in_float64(any_host, dtype):
    data = {"g": ["a"] * 8, "x": NUMBERS[dtype]}
    assert numbers(any_host.one(data, call.mean(), by="g")) == close(*t_interval(PRESENT))
    assert numbers(any_host.one(data, call.median())) == (113, 77, 127)
    assert any_host.one(data, call.var())["estimate"] == pytest.approx(np.var(PRESENT, ddof=1))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_number_is_selected_and_serves_as_a_companion(host, dtype):
    data = {"x": NUMBERS[dtype], "y": NUMBERS[dtype]}
    row = host.one(data, call.mean(weights="y"), column=None)
    assert (row["column"], row["estimate"]) == ("x", pytest.approx(np.average(PRESENT, weights=PRESENT)))


@pytest.mark.parametrize(
    ("dtype", "unit"), [pytest.param("int64", -(2**59), marks=pytest.mark.quick), ("uint64", 2**60)]
)
def test_integers_too_large_for_a_float_or_a_sum(any_host, dtype, unit):
    values = [unit * factor + 1 for factor in (3, 5, 6, 9, 12)]
    assert numbers(any_host.one({"x": pa.array(values, dtype)}, call.mean())) == close(*t_interval(values))


@pytest.mark.quick
@pytest.mark.parametrize("ask", [call.mean(), call.proportion()])
def test_booleans_with_nulls(any_host, ask):
    row = any_host.one({"x": [True, None, False, False, True, False]}, ask)
    assert numbers(row) == close(0.4, *stats.binomtest(2, 5).proportion_ci(method="wilson"))


def hidden_under_nulls(column):
    """The column with null rows added, whose slots hold infinity."""
    values = np.concatenate([column.to_numpy(), [np.inf] * 3])
    return pa.array(values, mask=np.isinf(values))


LAYOUTS = {
    "chunked": lambda table: pa.concat_tables([table[:7], table[7:7], table[7:8], table[8:]]),
    "sliced": lambda table: pa.concat_tables([table[:3], table, table[:5]]).combine_chunks()[3:-5],
    "masked": lambda table: pa.table(
        {
            "g": [*table["g"].to_pylist(), "a", "b", "a"],
            "x": hidden_under_nulls(table["x"]),
            "y": hidden_under_nulls(table["y"]),
        }
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_memory_layout_does_not_matter(any_host, layout):
    table = pa.table(sample(15, 20))
    for ask, by in [(call.mean(), ()), (call.ratio("y"), ()), (call.bootstrap("median"), "g")]:
        assert_same(any_host(LAYOUTS[layout](table), ask, by), any_host(table, ask, by))


def durations(unit="us"):
    return pa.array([value and timedelta(minutes=value) for value in MINUTES], pa.duration(unit))


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_give_durations(any_host, unit):
    row = any_host.one({"x": durations(unit)}, call.mean())
    minutes = tuple(value / timedelta(minutes=1) for value in numbers(row))
    assert minutes == close(7, 2.6101, 11.3899, abs=0.02 if unit == "s" else 1e-4)
    assert row["n"] == 5


@pytest.mark.parametrize("ask", [call.std(), call.median(0.8), call.trimmed_mean(0.2), call.bootstrap("mean")])
def test_statistics_with_the_unit_of_a_duration(host, ask):
    minutes = tuple(value / timedelta(minutes=1) for value in numbers(host.one({"x": durations()}, ask)))
    assert minutes == close(*numbers(host.one({"x": MINUTES}, ask)), abs=1e-6)


def test_an_open_bound_of_a_duration_is_missing(any_host):
    assert numbers(any_host.one({"x": durations()}, call.median())) == (timedelta(minutes=6), None, None)


@pytest.mark.parametrize(("unit", "zone"), [("us", None), ("ns", None), ("ms", "UTC"), ("us", "Europe/Paris")])
def test_datetimes_give_datetimes_in_their_zone(any_host, unit, zone):
    start = START.replace(tzinfo=UTC) if zone else START
    times = [value and start + timedelta(minutes=value) for value in MINUTES]
    row = any_host.one({"x": pa.array(times, pa.timestamp(unit, zone))}, call.mean())
    minutes = tuple((value - start) / timedelta(minutes=1) for value in numbers(row))
    assert minutes == close(7, 2.6101, 11.3899, abs=1e-4)
    assert str(row["lower"].tzinfo) == str(zone)


def test_the_spread_of_datetimes_is_a_duration(host):
    row = host.one({"x": [START + timedelta(hours=hours) for hours in (0, 1, 2)]}, call.std())
    assert row["estimate"] / timedelta(hours=1) == pytest.approx(1)


def test_dates_give_dates(any_host):
    row = any_host.one({"x": [date(2024, 1, day) for day in (1, 3, 4, 8, 9, 20, 31)]}, call.median())
    assert all(isinstance(value, date) for value in numbers(row))
    assert [pd.Timestamp(value) for value in numbers(row)] == [datetime(2024, 1, day) for day in (8, 1, 31)]


def test_one_table_cannot_mix_times_and_numbers(host):
    with pytest.raises(REFUSAL, match="wait"):
        host.start({"x": MINUTES, "wait": durations()}, call.mean(), column=["x", "wait"])
