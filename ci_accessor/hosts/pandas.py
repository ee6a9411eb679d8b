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
    check_length,
    refuse_name,
    result_names,
    suitable_columns,
    unknown_column,
)
from ci_accessor.hosts.pandas_groups import Source, groups_of, joined, levels, source_of
from ci_accessor.job import ResultSchema
from ci_accessor.request import Request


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
            _positions(source.data, name, ".ci[...]")
        return PandasHost(self.obj, names)

    def run(self, request: Request) -> Any:
        source, job = self._source(), request.job
        companions = {role: _companion(source, role, given) for role, given in request.companions.items()}
        names, columns = self._value_columns(source, request)
        if self._is_one_column and not job.analysis.tabular:
            return single.interval(job, names[0], columns[0], companions)
        types = [(name, column.type) for name, column in zip(names, columns, strict=True)]
        schema = job.schema(types, {role: column.type for role, column in companions.items()})
        is_whole = self._is_one_column or isinstance(self.obj, pd.DataFrame)
        groups, keys = (Groups.whole(len(source.data)), None) if is_whole else groups_of(self.obj)
        by = request.companions.get("by")
        by = getattr(by, "name", None) if isinstance(by, COLUMN_TYPES) else by
        listed = self.picked is not None or np.ndim(source.values) == 2 if not self._is_one_column else False
        labels = result_names(
            schema, [] if keys is None else keys.names, "by" if by in (None, "") else by, column=listed
        )
        result = engine.evaluate(job, schema, columns, companions, groups)
        return _frame(result, schema, labels, keys, names, as_index=source.as_index)

    @property
    def _is_one_column(self) -> bool:
        return isinstance(self.obj, pd.Series)

    def _source(self) -> Source:
        return source_of(self.obj)

    def _value_columns(self, source: Source, request: Request) -> tuple[list[Hashable], list[Column]]:
        data = source.data
        if not isinstance(data, pd.DataFrame):
            return [getattr(data, "name", None)], [to_column(data)]
        if self.picked is not None:
            positions = [position for name in self.picked for position in _positions(data, name, ".ci[...]")]
        elif source.values.ndim == 1:
            positions = _positions(data, source.values.name, "The selection")
        elif source.selected:
            positions = data.columns.get_indexer_for(source.values.columns).tolist()
        else:
            positions = data.columns.isin(source.values.columns).nonzero()[0].tolist()
        series = [column for _, column in data.items()] if len(positions) > 8 else None
        columns = {at: to_column(series[at] if series else data.iloc[:, at]) for at in positions}
        if self.picked is None and source.values.ndim == 2:
            types = {data.columns[at]: column.type for at, column in columns.items()}
            taken = [_name_in(data, given) for given in request.companions.values()]
            if not source.selected or any(name not in taken for name in types):
                chosen = (
                    set(types).difference(taken)
                    if source.selected
                    else set(suitable_columns(request.job, types, taken))
                )
                positions = [at for at in positions if data.columns[at] in chosen]
        return [data.columns[at] for at in positions], [columns[at] for at in positions]

    def result_table(self) -> pa.Table:
        if not isinstance(self.obj, pd.DataFrame):
            return super().result_table()
        frame = self.obj
        index = [] if self._has_row_numbers else levels(frame.index)
        names = [f"level_{at}" if level.name is None else str(level.name) for at, level in enumerate(index)]
        columns = [*index, *(column for _, column in frame.items())]
        return pa.table([_for_display(column) for column in columns], names=names + list(map(str, frame.columns)))

    @property
    def _has_row_numbers(self) -> bool:
        """Whether the index only numbers the rows of a table whose keys are columns."""
        index, columns = self.obj.index, self.obj.columns
        keys_are_columns = len(columns) > 0 and columns[0] not in ("estimate", "ci_estimate")
        return index.names == [None] and index.dtype.kind == "i" and (keys_are_columns or len(index) == 1)

    def with_text(self, keys: list[str], name: str, text: pa.Array) -> Any:
        formatted = self.obj.loc[:, [str(column) in keys for column in self.obj.columns]].copy()
        formatted[name] = text.to_pandas().array
        return formatted


class ArrayHost(PandasHost):
    @property
    def _is_one_column(self) -> bool:
        return True

    def _source(self) -> Source:
        column = to_column(self.obj)
        return Source(column, column)

    def select(self, columns: Any) -> Host:
        return Host.select(self, columns)


def _weighted_window(window: object) -> Host:
    return _WeightedWindow()


class _WeightedWindow(Host):
    def run(self, request: Request) -> Any:
        raise TypeError("Windows with win_type= or from ewm() weight their rows, which .ci does not. Use rolling().")

    def select(self, columns: Any) -> Host:
        return self


def _positions(frame: pd.DataFrame, name: Any, argument: str) -> list[int]:
    if not isinstance(name, Hashable):
        raise TypeError(f"{argument} takes column names, not {type(name).__name__}. Give a name or a list of names.")
    if name not in frame.columns:
        unknown_column(argument, name, frame.columns)
    found = frame.columns.get_loc(name)
    return [found] if isinstance(found, int) else np.arange(frame.shape[1])[found].tolist()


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
        first, *others = _positions(data, given, f"`{role}`")
        if others:
            raise ValueError(f"{role}={given!r} names {len(others) + 1} columns. Give one, as a Series if need be.")
        return to_column(data.iloc[:, first])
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


def _frame(
    result: engine.Result,
    schema: ResultSchema,
    labels: dict[str, Any],
    keys: pd.Index[Any] | None,
    names: list[Hashable],
    *,
    as_index: bool,
) -> pd.DataFrame:
    index = []
    if keys is not None:
        one_each = len(result.group) == len(keys) and len(names) == 1 and not schema.keys
        index.append(keys if one_each else _repeated(keys, result.group))
    for own, label in labels.items():
        if own == "column":
            index.append(_repeated(pd.Index(names, name=label, tupleize_cols=False), result.column))
        elif own in schema.keys:
            index.append(pd.Index(result.keys[own].to_pandas(), name=label))
    frame: pd.DataFrame = pa.table(result.fields).to_pandas(split_blocks=len(result.group) > 10**6)
    frame = (
        frame.set_axis([labels[field] for field in schema.fields], axis=1)
        if any(labels[f] != f for f in schema.fields)
        else frame
    )
    if index:
        whole = joined(*index)
        frame.index = whole.get_level_values(0) if whole.nlevels == 1 else whole
    return frame if as_index else frame.reset_index(allow_duplicates=True)


def _repeated(keys: pd.Index[Any], positions: Any) -> pd.Index[Any]:
    """As a MultiIndex, whose codes are quicker to repeat than the keys are to encode again."""
    return (keys if isinstance(keys, pd.MultiIndex) else pd.MultiIndex.from_arrays([keys])).take(positions)


def _for_display(values: Any) -> Column:
    if isinstance(values.dtype, pd.PeriodDtype):
        return to_column(pd.PeriodIndex(values).to_timestamp())
    return to_column(values)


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
