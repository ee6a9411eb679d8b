"""pandas Series, frames, group-bys, resamplers and windows; and plain arrays, whose tables are pandas'."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.api import typing as pandas_types

from ci_accessor.data.groups import Groups
from ci_accessor.engine.job import Request
from ci_accessor.engine.run import evaluate
from ci_accessor.hosts import captions, single
from ci_accessor.hosts.arrays import ARRAY_TYPES, COLUMN_TYPES, pandas_type, to_column
from ci_accessor.hosts.base import (
    Host,
    HostMaker,
    by_name,
    result_names,
    suitable_columns,
)
from ci_accessor.hosts.pandas.columns import ColumnFinder, is_made, name_in, picks_of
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
    picked: list[Any] | None = None

    def select(self, columns: Any) -> Host:
        source = source_of(self.obj)
        if source.data.ndim == 1:
            return super().select(columns)
        return PandasHost(self.obj, picks_of(source.data, columns))

    def run(self, request: Request) -> Any:
        source = self._source()
        finder = ColumnFinder(source.data, self._original_rows)
        found = {role: finder.companion(role, given) for role, given in request.companions.items()}
        request = replace(request, companions={role: name for role, (name, _) in found.items()})
        companions = {role: column for role, (_, column) in found.items()}
        values = self._values(source, finder, request)
        names, columns = [getattr(each, "name", None) for each in values], [to_column(each) for each in values]
        is_grouped = not isinstance(self.obj, _WHOLE)
        is_frame = isinstance(source.data, pd.DataFrame)
        is_series = not is_frame or (self.picked is None and _is_one_name(source.selection))
        if request.picks == "all":
            data = source.data
            if any(is_made(data, pick) for pick in self.picked or ()):
                data = pd.concat(values, axis=1)
            elif is_frame:
                data = data[names[0] if is_series else list(dict.fromkeys(names))]
            held = data if isinstance(data, pd.Series | pd.DataFrame) else None
            request = request.with_frames(lambda function: PandasFunction(function, names, held, is_series=is_series))
        types = [(name, column.type) for name, column in zip(names, columns, strict=True)]
        job = request.bind(types, {key: column.type for key, column in companions.items()})
        columns += companions.values()
        if not (is_grouped or is_frame or job.tabular):
            return single.interval(job, columns)
        groups, keys = groups_of(self.obj) if is_grouped else (Groups.whole(len(source.data)), None)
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

    def _values(self, source: PandasSource, finder: ColumnFinder, request: Request) -> list[Any]:
        data, selection = source.data, source.selection
        if request.picks == "none":
            return []
        if not isinstance(data, pd.DataFrame):
            return [data]
        picked = self.picked or ([selection] if _is_one_name(selection) else None)
        if picked is not None:
            return finder.picked(picked)
        frame = data if selection is None else data[list(selection)]
        named = [(name, each) for name, each in frame.items() if name not in source.keys or selection is not None]
        taken = [name_in(data, given) for given in request.companions.values()]
        if selection is None or request.picks == "all":
            chosen = set(suitable_columns(request, {name: pandas_type(each) for name, each in named}, taken))
        else:
            chosen = {*frame.columns}.difference(taken) or {*frame.columns}
        return [column for name, column in named if name in chosen]

    def _original_rows(self) -> Array | slice | None:
        return original_rows(self.obj)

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
