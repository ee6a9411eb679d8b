"""Arrow columns to NumPy numbers or codes, and numbers back to Arrow."""

from __future__ import annotations

from enum import Enum
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ci_accessor.kernels.segments import Array, dense

Column: TypeAlias = "pa.Array | pa.ChunkedArray"

_FLOAT = pa.float64()
_COMPACT = frozenset(map(pa.from_numpy_dtype, "?bBhHiIqQf"))
# Every temporal column is read as nanoseconds, so that its unit cannot change a result.
NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0}


class Kind(Enum):
    NUMBER = "numbers"
    BOOLEAN = "booleans"
    DURATION = "durations"
    DATETIME = "datetimes"
    TEXT = "text"
    NULL = "only missing values"
    OTHER = "values that are not numbers"

    @property
    def temporal(self) -> bool:
        return self is Kind.DURATION or self is Kind.DATETIME


@lru_cache
def kind_of(dtype: pa.DataType) -> Kind:
    types = pa.types
    if types.is_floating(dtype) or types.is_integer(dtype) or types.is_decimal(dtype):
        return Kind.NUMBER
    if types.is_dictionary(dtype):
        return kind_of(dtype.value_type)
    if types.is_boolean(dtype):
        return Kind.BOOLEAN
    if types.is_duration(dtype):
        return Kind.DURATION
    if types.is_timestamp(dtype) or types.is_date(dtype):
        return Kind.DATETIME
    if types.is_string(dtype) or types.is_large_string(dtype) or types.is_string_view(dtype):
        return Kind.TEXT
    return Kind.NULL if types.is_null(dtype) else Kind.OTHER


def plain_type(dtype: pa.DataType) -> pa.DataType:
    """The type without dictionary encoding, and with one layout for text."""
    if kind_of(dtype) is Kind.TEXT:
        return pa.large_string()
    return dtype.value_type if pa.types.is_dictionary(dtype) else dtype


def nanoseconds_in(dtype: pa.DataType) -> float:
    """In one tick of a temporal type; 1 for any other."""
    if pa.types.is_date(dtype):
        return NANOSECONDS["ms"] if pa.types.is_date64(dtype) else 86_400 * NANOSECONDS["s"]
    return NANOSECONDS[dtype.unit] if kind_of(dtype).temporal else 1.0


def numbers(column: Column) -> Array:
    """The column as float64, with NaN for null. It may share the caller's memory: never write to it."""
    factor = 1.0
    if column.type != _FLOAT:
        column = column.cast(plain_type(column.type))
        factor = nanoseconds_in(column.type)
        if kind_of(column.type).temporal:
            column = column.cast(pa.int32() if pa.types.is_date32(column.type) else pa.int64())
        elif pa.types.is_decimal(column.type):
            column = column.cast(pa.string())  # The direct cast is not correctly rounded, which breaks ties.
        column = column.cast(pa.float64(), safe=False)
    values: Array = np.ascontiguousarray(column.to_numpy(zero_copy_only=False))
    return values if factor == 1 else values * factor


def compact_numbers(column: Column) -> Array:
    """Like `numbers`, but plain numbers and booleans keep their type, to be converted a cache's worth at a time."""
    if column.type in _COMPACT and not column.null_count:
        values: Array = column.to_numpy(zero_copy_only=False)
        return values
    return numbers(column)


def encode(column: Column, *, declared: bool) -> tuple[Array, pa.Array]:
    """Each row's position in the sorted labels (-1 if missing), and those labels.

    With `declared`, a categorical column keeps its own categories and their order.
    """
    plain = plain_type(column.type)
    if pa.types.is_null(plain):
        return np.full(len(column), -1), pa.nulls(0)
    if (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)) and len(column) and not column.null_count:
        values = column.to_numpy(zero_copy_only=False)
        if values.min() >= 0:
            labels, codes = dense(values.view(np.uint8) if values.dtype == bool else values)
            return codes, pa.array(labels).cast(plain)
    if not pa.types.is_dictionary(column.type):
        declared = False
        if pa.types.is_floating(plain):
            values = numbers(column) + 0.0  # Joins -0.0 with 0.0.
            column = pa.array(values, mask=np.isnan(values))
        column = pc.dictionary_encode(column)
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    labels = column.dictionary.cast(plain)
    indices = column.indices.cast(pa.int64()).fill_null(-1) if column.null_count else column.indices
    codes = indices.to_numpy().astype(np.intp, copy=False)
    if declared:
        return codes, labels
    order = pc.sort_indices(labels).to_numpy()
    position = np.full(len(order) + 1, -1)
    position[order] = np.arange(len(order))
    return position[codes], labels.take(order)


@lru_cache
def result_type(dtype: pa.DataType, *, elapsed: bool) -> pa.DataType:
    """The type for a statistic in the units of a temporal column; with `elapsed`, for a distance in it."""
    dtype = plain_type(dtype)
    # Bounds fall between the ticks of a coarse column, so they get microseconds.
    unit = "ns" if getattr(dtype, "unit", None) == "ns" else "us"
    if elapsed or pa.types.is_duration(dtype):
        return pa.duration(unit)
    return pa.timestamp(unit, getattr(dtype, "tz", None))


def to_arrow(values: Array, dtype: pa.DataType) -> pa.Array:
    """Numbers as `dtype`, with null for NaN and for what a temporal type cannot hold."""
    if dtype == pa.int64():
        return pa.array(values.astype(np.int64, copy=False))
    if not kind_of(dtype).temporal:
        return pa.array(values, dtype, from_pandas=True)
    ticks = np.rint(values / NANOSECONDS[dtype.unit])
    fits = np.abs(ticks) < 2.0**63
    return pa.array(np.where(fits, ticks, 0).astype(np.int64), mask=~fits).view(dtype)


def holds_categories(dtype: pa.DataType) -> bool:
    return pa.types.is_dictionary(dtype) or kind_of(dtype) is Kind.TEXT


def label_code(labels: pa.Array, label: object) -> int:
    """Its position among the labels, or -1. Those that Arrow has no type for, such as intervals, are their text."""
    label, values = str(label) if kind_of(labels.type) is Kind.TEXT else label, labels.to_pylist()
    return values.index(label) if label in values else -1
