"""Any one column as Arrow: a pandas or polars Series, a NumPy or Arrow array, or a list."""

from __future__ import annotations

from datetime import date, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from ci_accessor.arguments import is_number
from ci_accessor.data.columns import Column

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
        return _from_pandas(pd.Series(values))
    return _from_numpy(values)


def _from_numpy(values: np.ndarray[Any, Any]) -> Column:
    kind = values.dtype.kind
    if kind in "cV":
        return pa.nulls(len(values), pa.binary())  # Refused as not numbers, if it is used.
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


def _from_objects(values: np.ndarray[Any, Any]) -> Column:
    """Numbers of any mixed types are floats; values that Arrow has no one type for are labels, as text."""
    inferred = pd.api.types.infer_dtype(values)
    if inferred in ("string", "boolean", "floating", "empty", "bytes"):
        return pa.array(values, pa.float64() if inferred == "floating" else None, from_pandas=True)
    missing = pd.isna(values)
    present = values[~missing]
    if not len(present):
        return pa.nulls(len(values))
    if all(is_number(value) or isinstance(value, bool | np.bool_) for value in present):
        # Ids that are too long for a float must stay apart.
        whole = inferred.startswith("integer") and max(map(abs, present)) < 2**63
        return pa.array(np.where(missing, 0, values).astype(np.int64 if whole else float), mask=missing)
    if all(isinstance(value, date | timedelta | np.datetime64 | np.timedelta64) for value in present):
        inferred_series = pd.Series(values).infer_objects()
        return pa.array(values, from_pandas=True) if inferred_series.dtype == object else _from_pandas(inferred_series)
    return pa.array(values.astype(str), mask=missing)


def readable_dtype(dtype: pl.DataType) -> pl.DataType:
    """The type that a polars column is cast to before Arrow gets it."""
    if dtype in (pl.Int128, pl.UInt128):
        return pl.Float64()
    # A Categorical's dictionary may hold other columns' categories; an Enum's is its own.
    return pl.String() if dtype == pl.Categorical else dtype


@lru_cache
def arrow_type(dtype: pl.DataType) -> pa.DataType:
    if dtype == pl.Object or dtype.is_nested():
        return pa.list_(pa.null()) if dtype.is_nested() else pa.binary()
    return _from_polars(pl.Series(dtype=dtype)).type


def _from_polars(values: pl.Series) -> Column:
    dtype = values.dtype
    if dtype == pl.Object:
        return _from_objects(values.to_numpy())
    if isinstance(dtype, pl.Enum):
        return pa.DictionaryArray.from_arrays(values.to_physical().rechunk().to_arrow(), dtype.categories.to_arrow())
    if dtype != (readable := readable_dtype(dtype)):
        values = values.cast(readable)
    # Exporting several chunks at once would merge them in the caller's own Series.
    return (
        values.to_arrow()
        if values.n_chunks() == 1
        else pa.chunked_array([chunk.to_arrow() for chunk in values.get_chunks()])
    )
