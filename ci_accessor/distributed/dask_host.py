"""Dask frames, Series and group-bys. The result is shaped as in pandas, and has one partition."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dask.base import tokenize
from dask.dataframe.api import GroupBy, new_collection
from dask.dataframe.utils import has_known_categories

from ci_accessor.data.columns import Column, Kind, kind_of, plain_type
from ci_accessor.data.sample import COVARIATE
from ci_accessor.distributed import plan
from ci_accessor.distributed.dask_backend import DaskBackend, to_table
from ci_accessor.distributed.exchange import Layout
from ci_accessor.distributed.plan import on_workers
from ci_accessor.engine.job import Request
from ci_accessor.hosts.arrays import to_column
from ci_accessor.hosts.base import PRIVATE, Host, HostMaker, by_name, refuse_name, suitable_columns, unknown_column


@dataclass(frozen=True)
class _Source:
    """What a frame or group-by holds. `selected` is None where the user has not chosen columns."""

    data: Any
    keys: list[Any]
    selected: list[Hashable] | None
    is_series: bool
    dropna: bool = True
    observed: bool = True

    @classmethod
    def of(cls, obj: Any) -> _Source:
        if not isinstance(obj, GroupBy):
            return cls(obj, [], None, obj.ndim == 1)
        data, chosen = obj.obj, obj._slice  # Dask has no public name for the selection.
        is_list = pd.api.types.is_list_like(chosen)
        selected = None if chosen is None else list(chosen) if is_list else [chosen]
        is_series = data.ndim == 1 or (chosen is not None and not is_list)
        return cls(data, obj.by, selected, is_series, obj.dropna is not False, obj.observed)

    def column(self, given: Any, argument: str) -> Any:
        """The Series that a key, a selection or a companion stands for."""
        data = self.data
        if isinstance(given, dd.Series):
            return given.to_series() if isinstance(given, dd.Index) else given
        if not isinstance(given, Hashable) or callable(given):
            raise TypeError(f"{argument} takes a column's name or a Dask Series, not {type(given).__name__}.")
        if data.ndim == 2 and given in data.columns:
            return data[given]
        if given != data.index.name:
            unknown_column(argument, given, data.columns if data.ndim == 2 else [])
        return data.index.to_series()

    def key_columns(self) -> list[Any]:
        keys = [
            self.column(new_collection(key) if hasattr(key, "npartitions") else key, "groupby") for key in self.keys
        ]
        if not self.observed and any(isinstance(key.dtype, pd.CategoricalDtype) for key in keys):
            raise ValueError("On Dask, .ci gives only the categories that occur. Group with observed=True.")
        return keys


@dataclass(frozen=True)
class DaskHost(Host):
    obj: Any
    picked: list[Hashable] | None = None

    def select(self, columns: Any) -> Host:
        source = _Source.of(self.obj)
        if source.is_series:
            return super().select(columns)
        names = list(columns) if isinstance(columns, list | pd.Index) else [columns]
        if not names:
            raise ValueError(".ci[[]] picks no column. Name at least one.")
        for name in names:
            source.column(name, ".ci[...]")
        return replace(self, picked=names)

    def run(self, request: Request) -> Any:
        source, companions = _Source.of(self.obj), {}
        for role, given in request.companions.items():
            if source.is_series and isinstance(given, str):
                refuse_name(role, given)
            companions[role] = source.column(given, f"`{role}`")
        keys = source.key_columns()
        values = self._value_columns(source, request, [each.name for each in (*keys, *companions.values())])
        if request.picks == "all":
            dtypes = [
                each.dtype if each.dtype != "category" or has_known_categories(each) else "category" for each in values
            ]
            request = on_workers(request, [each.name for each in values], dtypes, is_series=source.is_series)
        job = request.bind(
            [(each.name, _travelling_type(each, is_label=request.holds_labels(None))) for each in values],
            {key: _companion_type(each, key, is_label=request.holds_labels(key)) for key, each in companions.items()},
        )
        key_types = [
            pa.int64() if _categories(key) is not None else _travelling_type(key, is_label=True) for key in keys
        ]
        layout = Layout.of(job, key_types, dropna=source.dropna)
        by = by_name(getattr(companions.get("by"), "name", None))
        names = layout.names([key.name for key in keys], by, column=not source.is_series)
        columns = dict(zip(layout.rows.names, [*keys, *values, *companions.values()], strict=True))
        categories = {name: found for name, each in columns.items() if (found := _categories(each)) is not None}
        declared = {name: to_column(categories[name]) for name in job.labelled if name in categories}
        frame, sources = _projected(source.data, columns)
        read = _Reader(layout, sources, {key: categories[key] for key in layout.keys if key in categories})
        key_dtypes = {
            name: columns[name].dtype if name in categories else _key_dtype(columns[name]) for name in layout.keys
        }
        shape = _Shaper(layout, names, key_dtypes, [each.name for each in values])
        result = plan.run(DaskBackend(frame, read), layout, declared)
        meta = shape.of_table(layout.schema.empty_table())
        return result.map_partitions(
            shape, meta=meta, enforce_metadata=False, clear_divisions=True, token="ci-accessor"
        )

    def _value_columns(self, source: _Source, request: Request, taken: list[Hashable]) -> list[Any]:
        if request.picks == "none":
            return []
        if source.data.ndim == 1:
            return [source.data]
        names = self.picked or source.selected
        if names is None:
            types = {name: _arrow_type(dtype) for name, dtype in source.data.dtypes.items()}
            names = suitable_columns(request, types, taken, taken[: len(source.keys)])
        elif self.picked is None:
            names = [name for name in names if name not in taken] or names
        return [source.column(name, ".ci[...]") for name in names]


def _categories(series: Any) -> pd.Index[Any] | None:
    known = isinstance(series.dtype, pd.CategoricalDtype) and has_known_categories(series)
    return series.dtype.categories if known else None


def _key_dtype(series: Any) -> Any:
    if isinstance(series.dtype, pd.IntervalDtype):  # These travel as text, which pandas cannot parse.
        return None
    return "category" if isinstance(series.dtype, pd.CategoricalDtype) else series.dtype


def _travelling_type(series: Any, *, is_label: bool) -> pa.DataType:
    """The type that every partition's column is cast to. Dask's dtype is only a guess at theirs."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype) and _categories(series) is None:
        # Unknown categories claim to be text. The column that they were made from knows better.
        for step in map(new_collection, series.expr.walk()):
            own = step[series.name] if isinstance(step, dd.DataFrame) and series.name in step.columns else step
            is_source = isinstance(own, dd.Series) and own.name == series.name
            if is_source and (own.dtype != "category" or has_known_categories(own)):
                return _arrow_type(own.dtype)
    # After a merge or `where`, some partitions of an integer column hold floats.
    return pa.float64() if isinstance(dtype, np.dtype) and dtype.kind in "iu" and not is_label else _arrow_type(dtype)


def _companion_type(series: Any, key: str, *, is_label: bool) -> pa.DataType:
    """A categorical covariate must show that it is one, also if its categories are numbers."""
    dtype = _travelling_type(series, is_label=is_label)
    return pa.dictionary(pa.int32(), dtype) if key.startswith(COVARIATE) and series.dtype == "category" else dtype


def _arrow_type(dtype: Any) -> pa.DataType:
    """Dask cannot tell what objects a column holds, so they count as text."""
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = dtype.categories.dtype
    found = plain_type(to_column(pd.Series([], dtype=dtype)).type)
    return pa.large_string() if pa.types.is_null(found) and not isinstance(dtype, pd.ArrowDtype) else found


def _projected(data: Any, columns: dict[str, Any]) -> tuple[Any, dict[str, Hashable]]:
    """A frame of only these Series, and the name of each in it."""
    frame = data.to_frame(PRIVATE) if data.ndim == 1 else data
    sources, added = {}, {}
    for name, series in columns.items():
        is_own = data.ndim == 2 and series.name in data.columns and tokenize(series) == tokenize(data[series.name])
        sources[name] = series.name if is_own else PRIVATE + name
        if not is_own:
            added[PRIVATE + name] = series
    return (frame.assign(**added) if added else frame)[list(dict.fromkeys(sources.values()))], sources


@dataclass(frozen=True)
class _Reader:
    """From a partition to a chunk. Keys with known categories travel as codes, which suits any kind of label."""

    layout: Layout
    sources: dict[str, Hashable]
    coded: dict[str, pd.Index[Any]]

    def __call__(self, partition: pd.DataFrame) -> pa.Table:
        schema, keys = self.layout.rows, self.layout.keys
        if not len(partition):  # A blank row gives an ungrouped frame its one group.
            return pa.table([pa.nulls(0 if keys else 1, dtype) for dtype in schema.types], schema=schema)
        return pa.table([self._column(partition, name) for name in schema.names], schema=schema)

    def _column(self, partition: pd.DataFrame, name: str) -> Column:
        series, wanted = partition[self.sources[name]], self.layout.rows.field(name).type
        if name in self.coded:
            codes = series.astype("category").cat.set_categories(self.coded[name]).cat.codes.to_numpy()
            column, fits = pa.array(codes, mask=codes < 0), (codes < 0).sum() == series.isna().sum()
        else:
            column = to_column(series)
            if pa.types.is_floating(column.type) and (name in self.layout.keys or column.type != wanted):
                column = pc.if_else(pc.is_nan(column), None, column)
            if column.null_count == len(column):
                return pa.nulls(len(column), wanted)
            fits = _fits(column, wanted)
        if not fits:
            raise TypeError(
                f"A partition of {str(series.name).removeprefix(PRIVATE)!r} holds {series.dtype} values that do not "
                "fit the dtype that Dask declares. Set the dtype with astype(), use 'Int64' for long ids before a "
                "merge or where(), or call .cat.as_known() on a categorical."
            )
        return column.cast(wanted, safe=not pa.types.is_floating(wanted))  # Values may round; labels may not.


def _fits(column: Column, wanted: pa.DataType) -> bool:
    """Whether a cast keeps the meaning of each value."""
    if pa.types.is_floating(column.type) and pa.types.is_integer(wanted):  # Past 2^53, ids have already merged.
        return bool(pc.all(pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))).as_py())
    if kind_of(wanted) is Kind.TEXT and not pa.types.is_dictionary(column.type):  # Objects count as text.
        return True
    return kind_of(column.type) is kind_of(wanted) or (kind_of(column.type), kind_of(wanted)) == (
        Kind.BOOLEAN,
        Kind.NUMBER,
    )


@dataclass(frozen=True)
class _Shaper:
    """From all the result's rows to a frame with the keys, in order, as its index."""

    layout: Layout
    names: dict[str, Any]
    key_dtypes: dict[str, Any]
    value_names: list[Hashable]

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        return self.of_table(to_table(rows, self.layout.schema))

    def of_table(self, table: pa.Table) -> pd.DataFrame:
        fields = list(self.layout.job.schema.fields)
        if self.layout.keys:
            table = table.sort_by([(key, "ascending") for key in self.layout.keys])
        frame: pd.DataFrame = table.select(fields).to_pandas(use_threads=False)
        frame.columns = pd.Index([self.names[field] for field in fields])
        levels = [self._level(table, name).rename(label) for name, label in self.names.items() if name not in fields]
        if levels:
            frame.index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
        return frame

    def _level(self, table: pa.Table, name: str) -> pd.Index[Any]:
        column, dtype = table[name], self.key_dtypes.get(name)
        if name in self.layout.job.schema.named:
            return pd.Index(self.value_names, tupleize_cols=False).take(column.to_numpy())
        if isinstance(dtype, pd.CategoricalDtype):
            return pd.CategoricalIndex(pd.Categorical.from_codes(column.fill_null(-1).to_numpy(), dtype=dtype))
        values = column.to_pandas(integer_object_nulls=True)  # Through floats, long integers would lose digits.
        if column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
            values = values.convert_dtypes()
            dtype = None if isinstance(dtype, np.dtype) else dtype  # NumPy's integers and booleans have no null.
        level: pd.Index[Any] = pd.Index(values, dtype=dtype)
        return level


HOSTS: dict[type, HostMaker] = dict.fromkeys((dd.DataFrame, dd.Series, GroupBy), DaskHost)
