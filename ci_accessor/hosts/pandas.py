"""pandas Series, frames, group-bys, resamplers and windows; and plain arrays, whose tables are pandas'."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import typing as pandas_types

from ci_accessor import engine
from ci_accessor.data.columns import Column
from ci_accessor.data.groups import Groups
from ci_accessor.hosts import single
from ci_accessor.hosts.arrays import ARRAY_TYPES, COLUMN_TYPES, to_column
from ci_accessor.hosts.base import (
    Host,
    HostMaker,
    by_name,
    check_length,
    refuse_name,
    result_names,
    suitable_columns,
    unknown_column,
)
from ci_accessor.hosts.pandas_frames import to_frame, to_table
from ci_accessor.hosts.pandas_groups import Source, groups_of, source_of
from ci_accessor.job import Request

_WHOLE = (*COLUMN_TYPES, pd.DataFrame)


@dataclass(frozen=True)
class PandasHost(Host):
    obj: Any
    picked: list[Hashable] | None = None

    def select(self, columns: Any) -> Host:
        source = source_of(self.obj)
        if source.data.ndim == 1:
            return super().select(columns)
        names = list(columns) if isinstance(columns, list | pd.Index | np.ndarray) else [columns]
        if not names:
            raise ValueError(".ci[[]] picks no column. Name at least one.")
        for name in names:
            _locate(source.data, name, ".ci[...]")
        return PandasHost(self.obj, names)

    def run(self, request: Request) -> Any:
        source, job = self._source(), request.job
        companions = {role: _companion(source, role, given) for role, given in request.companions.items()}
        names, columns = self._value_columns(source, request)
        is_grouped = not isinstance(self.obj, _WHOLE)
        is_frame = isinstance(source.data, pd.DataFrame)
        if not (is_grouped or is_frame or job.analysis.tabular):
            return single.interval(job, names[0], columns[0], companions)
        types = [(name, column.type) for name, column in zip(names, columns, strict=True)]
        schema = job.schema(types, {role: column.type for role, column in companions.items()})
        groups, keys = groups_of(self.obj) if is_grouped else (Groups.whole(len(source.data)), None)
        is_series = not is_frame or (self.picked is None and _is_one_name(source.selection))
        by = by_name(request.companions.get("by"))
        labels = result_names(schema, [] if keys is None else keys.names, by, column=not is_series)
        result = engine.evaluate(job, schema, columns, companions, groups)
        del groups  # Those of windows are twice as large as the data.
        frame = to_frame(result, labels, keys, names)
        return frame if source.as_index else frame.reset_index(allow_duplicates=True)

    def _source(self) -> Source:
        return source_of(self.obj)

    def _value_columns(self, source: Source, request: Request) -> tuple[list[Hashable], list[Column]]:
        data, selection = source.data, source.selection
        if not isinstance(data, pd.DataFrame):
            return [getattr(data, "name", None)], [to_column(data)]
        picked = self.picked or ([selection] if _is_one_name(selection) else None)
        if picked is not None:
            series = [column for name in picked for column in _columns(data, name, ".ci[...]")]
            return [each.name for each in series], [to_column(each) for each in series]
        frame = data if selection is None else data[list(selection)]
        named = [
            (name, to_column(each)) for name, each in frame.items() if name not in source.keys or selection is not None
        ]
        taken = [_name_in(data, given) for given in request.companions.values()]
        if selection is None:
            chosen = set(suitable_columns(request.job, {name: column.type for name, column in named}, taken))
        else:
            chosen = {*frame.columns}.difference(taken) or {*frame.columns}
        named = [(name, column) for name, column in named if name in chosen]
        return [name for name, _ in named], [column for _, column in named]

    def result_table(self) -> pa.Table:
        if not isinstance(self.obj, pd.DataFrame):
            return super().result_table()
        return to_table(self.obj)

    def with_text(self, keys: list[str], name: str, text: pa.Array) -> Any:
        formatted = self.obj.loc[:, [str(column) in keys for column in self.obj.columns]].copy()
        formatted[name] = text.to_pandas().array
        return formatted


class ArrayHost(PandasHost):
    def _source(self) -> Source:
        return Source(to_column(self.obj))

    def select(self, columns: Any) -> Host:
        return Host.select(self, columns)


def _weighted_window(window: object) -> Host:
    return _WeightedWindow()


class _WeightedWindow(Host):
    def run(self, request: Request) -> Any:
        raise TypeError("Windows with win_type= or from ewm() weight their rows, which .ci does not. Use rolling().")

    def select(self, columns: Any) -> Host:
        return self


def _is_one_name(selection: object) -> bool:
    return selection is not None and isinstance(selection, Hashable)


def _locate(frame: pd.DataFrame, name: Any, argument: str) -> Any:
    if not isinstance(name, Hashable):
        raise TypeError(f"{argument} takes column names, not {type(name).__name__}. Give a name or a list of names.")
    if name not in frame.columns:
        unknown_column(argument, name, frame.columns)
    return frame.columns.get_loc(name)


def _columns(frame: pd.DataFrame, name: Any, argument: str) -> list[pd.Series[Any]]:
    """All of this name: several, if names repeat or it is the top level of a MultiIndex."""
    found = _locate(frame, name, argument)
    return [frame[name]] if isinstance(found, int) else [column for _, column in frame.iloc[:, found].items()]


def _name_in(frame: pd.DataFrame, given: Any) -> Hashable:
    """The column of the frame that a companion is, if any."""
    if isinstance(given, pd.Series):
        return given.name if given.name in frame.columns and given.equals(frame[given.name]) else object()
    return given if isinstance(given, Hashable) else object()


def _companion(source: Source, role: str, given: Any) -> Column:
    data = source.data
    is_frame = isinstance(data, pd.DataFrame)
    if not isinstance(given, COLUMN_TYPES) or (is_frame and isinstance(given, tuple) and given in data.columns):
        if not is_frame:
            refuse_name(role, given) if isinstance(given, str) else to_column(given, role)
        if isinstance(given, str) and given in data.index.names and given not in data.columns:
            return to_column(data.index.get_level_values(given))
        first, *others = _columns(data, given, f"`{role}`")
        if others:
            raise ValueError(f"{role}={given!r} names {len(others) + 1} columns. Give one, as a Series if need be.")
        return to_column(first)
    if isinstance(given, pd.Series) and isinstance(data, pd.Series | pd.DataFrame):
        return to_column(_aligned(source, role, given))
    column = to_column(given, role)
    check_length(role, len(column), len(data))
    return column if source.reordered is None else column.take(source.reordered)


def _aligned(source: Source, role: str, given: pd.Series[Any]) -> pd.Series[Any]:
    index = source.data.index
    if (
        source.reordered is not None
        and len(given) == len(index)
        and (moved := given.take(source.reordered)).index.equals(index)
    ):
        return moved
    if given.index.equals(index):
        return given
    if not given.index.is_unique or not index.isin(given.index).any():
        raise ValueError(
            f"`{role}` is a Series whose index cannot be aligned with the data's. To match by position, pass "
            "its .to_numpy()."
        )
    return given.reindex(index)


HOSTS: dict[type, HostMaker] = {
    **dict.fromkeys(
        (
            pd.Series,
            pd.DataFrame,
            pandas_types.SeriesGroupBy,
            pandas_types.DataFrameGroupBy,
            pandas_types.Resampler,
            pandas_types.Rolling,
            pandas_types.Expanding,
        ),
        PandasHost,
    ),
    **dict.fromkeys((pandas_types.Window, pandas_types.ExponentialMovingWindow), _weighted_window),
}
ARRAY_HOSTS: dict[type, HostMaker] = dict.fromkeys(ARRAY_TYPES, ArrayHost)
