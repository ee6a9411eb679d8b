"""Result tables as pandas frames, and such frames back as tables to format or plot."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ci_accessor.data.columns import Column, Kind, kind_of
from ci_accessor.data.texts import Texts
from ci_accessor.engine.result import Result
from ci_accessor.hosts.arrays import PYTHON_INT, to_column
from ci_accessor.kernels.segments import Array
from ci_accessor.report.table import columns_read
from ci_accessor.report.text_table import TextTable

_Level = tuple[Any, Array, Hashable]  # The distinct keys, each row's position among them, and the name.


def to_frame(result: Result, labels: dict[str, Any], keys: pd.Index[Any] | None, names: list[Hashable]) -> pd.DataFrame:
    """Indexed by the groups' keys and the result's own, in the order of `labels`."""
    levels = [] if keys is None else [(keys, result.group)]
    for own, label in labels.items():
        if own in result.schema.named:
            is_text = all(type(name) is str for name in names)
            columns = _header(tuple(names)) if is_text else pd.Index(names, tupleize_cols=False)
            levels.append((columns.rename(label), result.named(own)))
        elif own in result.schema.keys:
            own_keys = pd.Index(_labels(result.arrow(own)), name=label, copy=True)
            levels.append((own_keys, np.arange(len(own_keys))))
    index = _repeated(levels) if len(levels) > 1 else levels[0][0] if levels else None
    if index is not None and len(index) < len(result.group):  # A list of effects adds rows, but no key.
        index = index.take(levels[0][1])
    fields = _header(tuple(labels[name] for name in result.schema.fields))
    values = (_values(result, name, fields.dtype) for name in result.schema.fields)
    frame = pd.DataFrame(dict(enumerate(values)), index, copy=False)
    frame.columns = fields.copy()
    return frame


def _labels(column: Column) -> Any:
    if column.type == PYTHON_INT:
        return np.array([None if value is None else int(value) for value in column.to_pylist()], object)
    return column.to_pandas(integer_object_nulls=True)


@lru_cache
def _header(names: tuple[Hashable, ...]) -> pd.Index[Any]:
    """Kept, because pandas takes as long to make an index of text as the rest of a small frame. Use a copy."""
    return pd.Index(names)


def _values(result: Result, name: str, text: Any) -> Any:
    """`text` is the dtype that pandas gives to strings."""
    field, dtype = result.rows.fields[name], result.schema.fields[name]
    if isinstance(field, Texts):
        if isinstance(text, np.dtype):
            return np.array(list(field.words), object)[field.codes]
        return text.__from_arrow__(field.to_arrow())
    if kind_of(dtype) is Kind.NUMBER:
        return field.astype(dtype.to_pandas_dtype(), copy=False)
    return result.arrow(name).to_pandas().array.copy()  # Arrow's memory cannot be written to.


def _repeated(levels: list[tuple[pd.Index[Any], Array]]) -> pd.MultiIndex:
    """One index, from each level's keys and their position for each row."""
    parts: list[_Level] = []
    for keys, positions in levels:
        if not isinstance(keys, pd.MultiIndex) and (len(keys) == 1 or keys.is_unique) and not keys.hasnans:
            parts.append((keys, positions, keys.name))
        else:
            parts += [(distinct, codes[positions], name) for distinct, codes, name in _levels(keys)]
    return _index(parts)


def joined(*indexes: pd.Index[Any]) -> pd.MultiIndex:
    """One index with the levels of all."""
    return _index([level for index in indexes for level in _levels(index)])


def _levels(index: pd.Index[Any]) -> list[_Level]:
    multi: Any = index if isinstance(index, pd.MultiIndex) else pd.MultiIndex.from_arrays([index])
    return list(zip(multi.levels, multi.codes, multi.names, strict=True))


def _index(levels: list[_Level]) -> pd.MultiIndex:
    distinct, codes, names = map(list, zip(*levels, strict=True))
    return pd.MultiIndex(distinct, codes, names=names, verify_integrity=False)


def to_table(frame: pd.DataFrame) -> pa.Table:
    """With the keys of the index as leading columns."""
    frame = frame.iloc[:, columns_read([str(name) for name in frame.columns])]
    names = _index_keys(frame)
    levels = [frame.index.get_level_values(level) for level in range(len(names))]
    columns = [_for_display(column) for column in (*levels, *(column for _, column in frame.items()))]
    return pa.table(columns, names=[*names, *map(str, frame.columns)])


def to_text_frame(frame: pd.DataFrame, text: TextTable) -> pd.DataFrame:
    """Each key stays where the result table has it, in the index or among the columns."""
    levels = _index_keys(frame)
    formatted = frame.iloc[text.rows, [str(name) in text.keys for name in frame.columns]].copy()
    formatted.attrs = {}
    dropped: list[Hashable] = [at for at, name in enumerate(levels) if name not in text.keys]
    if dropped or len(formatted) < len(frame):
        is_bare = len(dropped) == len(levels)
        formatted = formatted.reset_index(drop=True) if is_bare else formatted.droplevel(dropped)
    if levels and text.effect is not None and text.effect in formatted.columns:
        formatted = formatted.set_index(text.effect, append=len(dropped) < len(levels))
    texts = {name: pa.array(cells, pa.string()).to_pandas().array for name, cells in text.columns.items()}
    return pd.concat([formatted, pd.DataFrame(texts, formatted.index)], axis=1)


def _index_keys(frame: pd.DataFrame) -> list[str]:
    """The names of the index's levels, unless it only numbers the rows of a table whose keys are columns."""
    index = frame.index
    keys_are_columns = len(frame.columns) > 0 and frame.columns[0] not in ("estimate", "ci_estimate")
    if index.names == [None] and index.dtype.kind == "i" and (keys_are_columns or len(index) == 1):
        return []
    return [f"level_{at}" if name is None else str(name) for at, name in enumerate(index.names)]


def _for_display(values: Any) -> Column:
    return to_column(pd.PeriodIndex(values).to_timestamp() if isinstance(values.dtype, pd.PeriodDtype) else values)
