from datetime import UTC, datetime, timedelta
from math import inf, nan
from typing import Any

import pyarrow as pa
import pytest

from ci_accessor.report.text import format_interval
from ci_accessor.report.text_table import format_table

NOON = datetime(2024, 3, 10, 12)
HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ((4.8, 4.6506, 4.9494), "4.80 [4.65, 4.95]"),
        ((0.0022, 0.0004, 0.012), "0.0022 [0.0004, 0.0120]"),
        ((0.0022, 0.0011, 1.0), "0.0022 [0.0011, 1.0000]"),
        ((4000000007, 4000000005.5, 4000000008.5), "4000000007.0 [4000000005.5, 4000000008.5]"),
        ((52310.4, 50100.2, 54520.6), "52310 [50100, 54521]"),
        ((0.25, -0.0003, 0.5), "0.2500 [-0.0003, 0.5000]"),
        ((-1e-17, -0.3, 0.3), "0.000 [-0.300, 0.300]"),
        ((2e-12, 1e-12, 3e-12), "2.00e-12 [1.00e-12, 3.00e-12]"),
        ((2e30, 1e30, 3e30), "2.00e+30 [1.00e+30, 3.00e+30]"),
        ((0.0, 0.0, 0.0), "0 [0, 0]"),
        ((4.8, 4.65, inf), "4.80 [4.65, inf]"),
        ((0.0022, -inf, inf), "0.0022 [-inf, inf]"),
        ((4000000007, nan, None), "4000000007 [n/a, n/a]"),
        ((inf, 1.25, inf), "inf [1.25, inf]"),
        ((None, nan, nan), "n/a [n/a, n/a]"),
        ((4.8 * HOUR, 4.65 * HOUR, 4.95 * HOUR), "4.80 [4.65, 4.95] h"),
        ((HOUR, HOUR / 2, None), "60.0 [30.0, open] min"),
        ((timedelta(0), None, None), "0 [n/a, n/a] s"),
        ((NOON, NOON - HOUR, NOON + HOUR), "2024-03-10 12:00 [2024-03-10 11:00, 2024-03-10 13:00]"),
        ((NOON, NOON - 240 * HOUR, None), "2024-03-10 [2024-02-29, open]"),
        ((NOON.replace(tzinfo=UTC), None, None), "2024-03-10 12:00:00 [n/a, n/a] UTC"),
    ],
)
def test_digits_follow_the_width(values: tuple[Any, Any, Any], text: str) -> None:
    assert format_interval(*values) == text


@pytest.mark.parametrize(
    ("values", "spec", "text"),
    [
        ((0.123, 0.1, inf), ".1%", "12.3% [10.0%, inf]"),
        ((0.123, 0.101, 0.145), "+%", "+12.3% [+10.1%, +14.5%]"),
        ((52310.4, nan, 54520.6), ",.0f", "52,310 [n/a, 54,521]"),
        ((52310.4, 50100.2, 54520.6), ",", "52,310 [50,100, 54,521]"),
        ((5 * HOUR, 4 * HOUR, 6 * HOUR), ".0f", "5 [4, 6] h"),
        ((NOON, NOON - HOUR, NOON + HOUR), "%H:%M", "12:00 [11:00, 13:00]"),
    ],
)
def test_spec(values: tuple[Any, Any, Any], spec: str, text: str) -> None:
    assert format_interval(*values, spec) == text


@pytest.mark.parametrize(("value", "spec"), [(1.0, "%.2f"), (NOON, ".1%")])
def test_wrong_spec(value: Any, spec: str) -> None:
    with pytest.raises(ValueError, match=r"is not a format for .* Try"):
        format_interval(value, value, value, spec)


def test_table_keeps_keys_notes_and_several_levels() -> None:
    table = pa.table(
        {
            "dept": ["a", None],
            "estimate": [4.8, 5.0],
            "lower": [4.65, None],
            "upper": [4.95, nan],
            "confidence": [0.8, 0.95],
            "note": pa.array([None, "one row"]).dictionary_encode(),
        }
    )
    text = format_table(table)
    assert text.keys == ["dept", "confidence"]
    assert text.columns == {"interval": ["4.80 [4.65, 4.95]", "5 [n/a, n/a] (one row)"]}
    assert format_table(table.slice(0, 1)).keys == ["dept"]
    assert format_table(table.slice(0, 0)).columns == {"interval": []}


def test_nanoseconds_survive() -> None:
    values = {"estimate": 50, "lower": 40, "upper": 60}
    table = pa.table({name: pa.array([value], pa.duration("ns")) for name, value in values.items()})
    assert format_table(table).columns["interval"] == ["50.0 [40.0, 60.0] ns"]


def test_replicates_are_refused() -> None:
    with pytest.raises(ValueError, match="bootstrap"):
        format_table(pa.table({"replicate": [0], "estimate": [1.0]}))


def test_whole_days_show_no_clock() -> None:
    days = (datetime(2024, 3, day) for day in (9, 6, 13))
    assert format_interval(*days) == "2024-03-09 [2024-03-06, 2024-03-13]"
