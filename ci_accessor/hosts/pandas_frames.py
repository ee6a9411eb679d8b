"""Result tables as pandas frames, and such frames back as tables to format or plot."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ci_accessor.data.columns import Column, Kind, chunks, kind_of
from ci_accessor.data.segments import Array
from ci_accessor.engine import Result
from ci_accessor.hosts.arrays import to_column


def to_frame(result: Result, labels: dict[str, Any], keys: pd.Index[Any] | None, names: list[Hashable]) -> pd.DataFrame:
    """Indexed by the groups' keys and the result's own, in the order of `labels`."""
    index = [] if keys is None else [(keys, result.group)]
    for own, label in labels.items():
        if own == "column":
            index.append((pd.Index(names, name=label, tupleize_cols=False), result.column))
        elif own in result.keys:
            index.append((pd.Index(_values(result.keys[own]), name=label), np.arange(len(result.group))))
    # Each column is let go as it is copied, since a table of windows can be as large as the data.
    frame = pd.DataFrame({labels[name]: _values(result.fields.pop(name)) for name in list(result.fields)}, copy=False)
    if len(index) > 1:
        frame.index = joined(*(_repeated(*level) for level in index))
    elif index:
        frame.index = index[0][0]  # With no other key, each has one row.
    return frame


def _values(column: Column) -> Any:
    if kind_of(column.type) is Kind.NUMBER:  # Joining makes a copy, which unlike Arrow's memory can be written to.
        return np.concatenate([chunk.to_numpy(zero_copy_only=False) for chunk in chunks(column)])
    return column.to_pandas().array


def _repeated(keys: pd.Index[Any], positions: Array) -> pd.MultiIndex:
    if not isinstance(keys, pd.MultiIndex) and keys.is_unique and not keys.hasnans:
        level: Any = keys, positions
        return pd.MultiIndex([level[0]], [level[1]], names=keys.names, verify_integrity=False)
    return (keys if isinstance(keys, pd.MultiIndex) else pd.MultiIndex.from_arrays([keys])).take(positions)


def joined(*indexes: pd.Index[Any]) -> pd.MultiIndex:
    """One index with the levels of all."""
    parts: list[Any] = [
        each if isinstance(each, pd.MultiIndex) else pd.MultiIndex.from_arrays([each]) for each in indexes
    ]
    return pd.MultiIndex(
        [level for part in parts for level in part.levels],
        [codes for part in parts for codes in part.codes],
        names=[name for part in parts for name in part.names],
        verify_integrity=False,
    )


def to_table(frame: pd.DataFrame) -> pa.Table:
    """With the index as leading columns, unless it only numbers the rows of a table whose keys are columns."""
    index = frame.index
    keys_are_columns = len(frame.columns) > 0 and frame.columns[0] not in ("estimate", "ci_estimate")
    numbers_rows = index.names == [None] and index.dtype.kind == "i" and (keys_are_columns or len(index) == 1)
    levels = [] if numbers_rows else [index.get_level_values(level) for level in range(index.nlevels)]
    names = [f"level_{at}" if level.name is None else level.name for at, level in enumerate(levels)]
    columns = [_for_display(column) for column in (*levels, *(column for _, column in frame.items()))]
    return pa.table(columns, names=[str(name) for name in (*names, *frame.columns)])


def _for_display(values: Any) -> Column:
    return to_column(pd.PeriodIndex(values).to_timestamp() if isinstance(values.dtype, pd.PeriodDtype) else values)
