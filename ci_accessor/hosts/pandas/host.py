"""pandas Series, frames, group-bys, resamplers and windows; and plain arrays, whose tables are pandas'."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import typing as pandas_types

from ci_accessor.data.columns import Column
from ci_accessor.data.groups import Groups
from ci_accessor.engine.job import Request
from ci_accessor.engine.run import evaluate
from ci_accessor.hosts import captions, single
from ci_accessor.hosts.arrays import ARRAY_TYPES, COLUMN_TYPES, pandas_type, to_column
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
from ci_accessor.hosts.pandas.frames import to_frame, to_table, to_text_frame
from ci_accessor.hosts.pandas.function import PandasFunction
from ci_accessor.hosts.pandas.groups import PandasSource, groups_of, original_rows, source_of, window_times
from ci_accessor.kernels.segments import Array
from ci_accessor.report.caption import Caption
from ci_accessor.report.text_table import TextTable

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
        source = self._source()
        companions = {role: self._companion(source.data, role, given) for role, given in request.companions.items()}
        names, columns = self._value_columns(source, request)
        is_grouped = not isinstance(self.obj, _WHOLE)
        is_frame = isinstance(source.data, pd.DataFrame)
        if request.picks == "all":
            is_one = not is_frame or (self.picked is None and _is_one_name(source.selection))
            data = source.data if not is_frame else source.data[names[0] if is_one else list(dict.fromkeys(names))]
            held = data if isinstance(data, pd.Series | pd.DataFrame) else None
            request = request.with_frames(lambda function: PandasFunction(function, names, held, is_series=is_one))
        types = [(name, column.type) for name, column in zip(names, columns, strict=True)]
        job = request.bind(types, {key: column.type for key, column in companions.items()})
        columns += companions.values()
        if not (is_grouped or is_frame or job.tabular):
            return single.interval(job, columns)
        groups, keys = groups_of(self.obj) if is_grouped else (Groups.whole(len(source.data)), None)
        is_series = not is_frame or (self.picked is None and _is_one_name(source.selection))
        by = by_name(request.companions.get("by"))
        times = window_times(self.obj)
        key_names = [name for index in (keys, times) if index is not None for name in index.names]
        labels = result_names(job.schema, key_names, by, column=not is_series)
        result = evaluate(job, columns, groups)
        del groups  # Those of windows are twice as large as the data.
        frame = to_frame(result, labels, keys, names)
        if times is not None:
            frame.insert(0, times.name, times.array.take(result.group))
        captions.attach(frame, captions.caption_of(request, job, names, labels))
        return frame if source.as_index else frame.reset_index(allow_duplicates=True)

    def _source(self) -> PandasSource:
        return source_of(self.obj)

    def _value_columns(self, source: PandasSource, request: Request) -> tuple[list[Hashable], list[Column]]:
        data, selection = source.data, source.selection
        if request.picks == "none":
            return [], []
        if not isinstance(data, pd.DataFrame):
            return [getattr(data, "name", None)], [to_column(data)]
        picked = self.picked or ([selection] if _is_one_name(selection) else None)
        if picked is not None:
            series = [column for name in picked for column in _columns(data, name, ".ci[...]")]
            return [each.name for each in series], [to_column(each) for each in series]
        frame = data if selection is None else data[list(selection)]
        named = [(name, each) for name, each in frame.items() if name not in source.keys or selection is not None]
        taken = [_name_in(data, given) for given in request.companions.values()]
        if selection is None or request.picks == "all":
            chosen = set(suitable_columns(request, {name: pandas_type(each) for name, each in named}, taken))
        else:
            chosen = {*frame.columns}.difference(taken) or {*frame.columns}
        named = [(name, column) for name, column in named if name in chosen]
        return [name for name, _ in named], [to_column(column) for _, column in named]

    def _original_rows(self) -> Array | slice | None:
        return original_rows(self.obj)

    def _companion(self, data: Any, role: str, given: Any) -> Column:
        is_frame = isinstance(data, pd.DataFrame)
        if not isinstance(given, COLUMN_TYPES) or (is_frame and isinstance(given, tuple) and given in data.columns):
            return _named_companion(data, role, given)
        column, rows = to_column(given, role), self._original_rows()
        if isinstance(given, pd.Series) and isinstance(data, pd.Series | pd.DataFrame):
            rows = _aligned(data, rows, role, given)
        else:
            check_length(role, len(column), len(data))
        if rows is None:
            raise ValueError(
                f"`{role}` cannot be matched to the rows by position: a pd.Grouper(sort=True) may have sorted them, "
                "and pandas keeps no record of it. Make it a column of the frame and pass its name, or pass a "
                "Series with a unique index."
            )
        return column if isinstance(rows, slice) else column.take(pa.array(rows, mask=rows < 0))

    def result_table(self) -> pa.Table:
        if not isinstance(self.obj, pd.DataFrame):
            return super().result_table()
        return to_table(self.obj)

    def caption(self) -> Caption:
        return captions.attached(self.obj)

    def with_text(self, text: TextTable) -> Any:
        return to_text_frame(self.obj, text)


class ArrayHost(PandasHost):
    def _source(self) -> PandasSource:
        return PandasSource(to_column(self.obj))

    def _original_rows(self) -> slice:
        return slice(None)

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
        if given.name not in frame.columns:
            return object()
        own = frame[given.name]
        # A Grouper may have sorted the frame.
        is_same = given.equals(own) or (given.index.is_unique and given.reindex(own.index).equals(own))
        return given.name if is_same else object()
    return given if isinstance(given, Hashable) else object()


def _named_companion(data: Any, role: str, given: Any) -> Column:
    if not isinstance(data, pd.DataFrame):
        refuse_name(role, given) if isinstance(given, str) else to_column(given, role)
    if isinstance(given, str) and given in data.index.names and given not in data.columns:
        return to_column(data.index.get_level_values(given))
    first, *others = _columns(data, given, f"`{role}`")
    if others:
        raise ValueError(f"{role}={given!r} names {len(others) + 1} columns. Give one, as a Series if need be.")
    return to_column(first)


def _aligned(data: Any, original: Array | slice | None, role: str, given: pd.Series[Any]) -> Array | slice | None:
    """The position in `given` of each row of the data, with -1 where it has none."""
    index = data.index
    if isinstance(original, np.ndarray) and len(given) == len(index) and given.index.take(original).equals(index):
        return original
    if given.index.equals(index):
        is_own = data.ndim == 2 and _name_in(data, given) in data.columns
        return slice(None) if original is not None or is_own or index.is_unique else None
    if not given.index.is_unique or not index.isin(given.index).any():
        raise ValueError(
            f"`{role}` is a Series whose index cannot be aligned with the data's. To match by position, pass "
            "its .to_numpy()."
        )
    return given.index.get_indexer(index)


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
