"""Any one column as Arrow: a pandas or polars Series, a NumPy or Arrow array, or a list."""

from __future__ import annotations

from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from ci_accessor.data.checks import is_number
from ci_accessor.data.columns import Column
from ci_accessor.kernels.segments import CHUNK_ROWS

ARRAY_TYPES = (
    list,
    tuple,
    range,
    np.ndarray,
    pa.Array,
    pa.ChunkedArray,
    pd.Index,
    pd.api.extensions.ExtensionArray,
)
COLUMN_TYPES = (pd.Series, pl.Series, *ARRAY_TYPES)

# Arrow has no integers past 64 bits, so they travel as decimals. The precision tells which type they come back as.
PYTHON_INT = pa.decimal256(76)
_WIDE_INTEGERS: dict[Any, pa.DataType] = {pl.Int128: pa.decimal256(39), pl.UInt128: pa.decimal256(40)}
_NOT_NUMBERS = pa.binary()  # Stands for a type that is refused if it is used.
_FEW_LABELS = 6


def to_column(values: Any, role: str = "value") -> Column:
    if isinstance(values, pl.Series):
        return _from_polars(values)
    if isinstance(values, pd.Series | pd.Index):
        return _from_pandas(values)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if not isinstance(values, ARRAY_TYPES):
        raise TypeError(f"{role}={values!r} is not a column. Give a column's name, a Series or an array.")
    if not isinstance(values, np.ndarray):
        return _from_pandas(pd.Series(values, dtype=object if isinstance(values, list | tuple) else None))
    if values.ndim != 1:
        raise ValueError(f"The {role} array has shape {values.shape}. Give one dimension, or make a DataFrame of it.")
    if isinstance(values, np.ma.MaskedArray):
        return _from_numpy(values.data).take(pa.array(np.arange(len(values)), mask=np.ma.getmaskarray(values)))
    return _from_numpy(values)


def _from_numpy(values: np.ndarray[Any, Any]) -> Column:
    kind = values.dtype.kind
    if kind in "cV":
        return pa.nulls(len(values), _NOT_NUMBERS)
    if kind == "O":
        return _from_objects(values)
    if kind == "f" and values.dtype.itemsize != 4:
        values = values.astype(float, copy=False)
    elif kind in "mM" and np.datetime_data(values.dtype)[0] not in ("s", "ms", "us", "ns"):
        values = values.astype(f"{kind}8[s]")
    return pa.array(values if values.dtype.isnative else values.astype(values.dtype.newbyteorder()))


def _from_pandas(values: pd.Series[Any] | pd.Index[Any]) -> Column:
    dtype = values.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return _from_numpy(np.asarray(values.values))
    if isinstance(dtype, pd.CategoricalDtype):
        codes = np.asarray(values.array.codes)
        labels = pa.chunked_array([_from_pandas(dtype.categories)]).combine_chunks()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels)
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        return _from_objects(np.asarray(values, object))
    return pa.array(values.array)


def pandas_type(values: pd.Series[Any] | pd.Index[Any]) -> pa.DataType:
    """A type of the kind that `to_column` would give, found without converting the column."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return pandas_type(dtype.categories)
    if not pd.api.types.is_object_dtype(dtype):
        return _pandas_type(dtype)
    inferred = pd.api.types.infer_dtype(values)
    if inferred in ("string", "boolean"):
        return pa.string() if inferred == "string" else pa.bool_()
    if inferred in ("integer", "floating", "mixed-integer-float", "decimal") and values.notna().any():
        return pa.float64()
    found = pa.null()
    for value in np.asarray(values)[~np.asarray(values.isna())]:
        if pd.api.types.is_list_like(value) or isinstance(value, bytes | date | timedelta):
            return _NOT_NUMBERS
        if not _is_numeric(value):
            return pa.string()
        found = pa.float64()
    return found


@lru_cache
def _pandas_type(dtype: Any) -> pa.DataType:
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        return pa.string()
    with suppress(pa.ArrowException, TypeError, ValueError):  # Arrow does not know every extension type.
        return _from_pandas(pd.Series([], dtype=dtype)).type
    return _NOT_NUMBERS


def _is_numeric(value: object) -> bool:
    return is_number(value) or isinstance(value, bool | np.bool_)


def _from_numbers(values: np.ndarray[Any, Any], missing: np.ndarray[Any, Any]) -> Column:
    """Python numbers, as floats only if that cannot merge long ids."""
    types = set(map(type, values[~missing]))
    values = np.where(missing, 0, values)
    if all(issubclass(each, Integral) for each in types):
        with suppress(OverflowError):
            return pa.array(values.astype(np.int64), mask=missing)
        digits = pa.array([str(int(value)) for value in values], mask=missing)
        return digits.cast(PYTHON_INT) if max(map(abs, values)) < 10**PYTHON_INT.precision else digits
    floats = values.astype(float)
    if types == {Decimal} or any(isinstance(value, Integral | Decimal) for value in values[np.abs(floats) >= 2**53]):
        with suppress(pa.ArrowException, TypeError):  # No decimal type holds an infinity, or over 76 digits.
            exact = [Decimal(int(value) if isinstance(value, Integral) else value) for value in values]
            return pa.array(exact, mask=missing)
    return pa.array(floats, mask=missing)


def _from_objects(values: np.ndarray[Any, Any]) -> Column:
    """Values that Arrow has no one type for are labels, as text."""
    inferred = pd.api.types.infer_dtype(values)
    if inferred in ("string", "boolean", "floating", "empty", "bytes"):
        return pa.array(values, pa.float64() if inferred == "floating" else None, from_pandas=True)
    missing = pd.isna(values)
    present = values[~missing]
    if not len(present):
        return pa.nulls(len(values))
    if all(map(_is_numeric, present)):
        return _from_numbers(values, missing)
    if all(isinstance(value, date | timedelta | np.datetime64 | np.timedelta64) for value in present):
        inferred_series = pd.Series(values).infer_objects()
        return pa.array(values, from_pandas=True) if inferred_series.dtype == object else _from_pandas(inferred_series)
    return pa.array(list(map(str, values)), mask=missing)


@lru_cache
def arrow_type(dtype: pl.DataType) -> pa.DataType:
    if dtype.is_nested():
        return pa.list_(pa.null())
    if dtype == pl.Object or isinstance(dtype, pl.BaseExtension):
        return _NOT_NUMBERS
    return _from_polars(pl.Series(dtype=dtype)).type


def to_polars(name: str, column: Column) -> pl.Series:
    """The way back from `to_column`."""
    if not pa.types.is_decimal256(column.type):
        return pl.Series(name, column)
    # polars has no decimals of this width.
    dtype = pl.UInt128 if column.type == _WIDE_INTEGERS[pl.UInt128] else pl.Int128
    digits = pl.Series(name, column.cast(pa.string()))
    return digits.cast(pl.Float64 if column.type.scale else dtype)


def _from_polars(values: pl.Series) -> Column:
    dtype = values.dtype
    if dtype == pl.Object:
        return _from_objects(values.to_numpy())
    if isinstance(dtype, pl.Enum):
        return pa.DictionaryArray.from_arrays(values.to_physical().rechunk().to_arrow(), dtype.categories.to_arrow())
    if dtype.is_integer() and dtype.base_type() in _WIDE_INTEGERS:
        return values.cast(pl.String).to_arrow().cast(_WIDE_INTEGERS[dtype.base_type()])
    if dtype == pl.Categorical:  # Its dictionary may hold other columns' categories; an Enum's is its own.
        values = values.cast(pl.String)
    if values.dtype == pl.String and len(values) > CHUNK_ROWS and (labelled := _with_few_labels(values)) is not None:
        return labelled
    # Exporting several chunks at once would merge them in the caller's own Series.
    return (
        values.to_arrow()
        if values.n_chunks() == 1
        else pa.chunked_array([chunk.to_arrow() for chunk in values.get_chunks()])
    )


def _with_few_labels(values: pl.Series) -> Column | None:
    """Text that holds only the few labels of its first rows, as an experiment's arms do, with those in order.

    To compare every row with one label takes a fifteenth of the time that exporting and hashing the text would.
    """
    labels = values.head(1000).unique().sort()
    if len(labels) > _FEW_LABELS or values.has_nulls():
        return None
    matches = [values == label for label in labels]
    if sum(own.sum() for own in matches) < len(values):
        return None
    codes = sum(
        (own.to_numpy() * np.int8(code) for code, own in enumerate(matches) if code), np.zeros(len(values), np.int8)
    )
    return pa.DictionaryArray.from_arrays(codes, labels.to_arrow(), safe=False)
