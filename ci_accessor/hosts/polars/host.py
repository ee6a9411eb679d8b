"""polars Series, frames and group-bys, eager and lazy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa
from polars.dataframe.group_by import DynamicGroupBy, GroupBy, RollingGroupBy
from polars.lazyframe.group_by import LazyGroupBy

from ci_accessor.engine.job import Request
from ci_accessor.hosts import captions, single
from ci_accessor.hosts.arrays import COLUMN_TYPES, arrow_type, to_column, to_polars
from ci_accessor.hosts.base import (
    PRIVATE,
    Host,
    HostMaker,
    by_name,
    check_length,
    refuse_name,
    result_names,
    suitable_columns,
    unknown_column,
)
from ci_accessor.hosts.polars.columns import named
from ci_accessor.hosts.polars.expr import ExprHost
from ci_accessor.hosts.polars.function import PolarsFunction
from ci_accessor.hosts.polars.groups import Grouping
from ci_accessor.hosts.polars.table import Resolved, TableQuery
from ci_accessor.report.caption import Caption
from ci_accessor.report.table import columns_read
from ci_accessor.report.text_table import TextTable


@dataclass(frozen=True)
class SeriesHost(Host):
    series: pl.Series

    def run(self, request: Request) -> Any:
        series = self.series
        for role, given in request.companions.items():
            if isinstance(given, str | pl.Expr):
                refuse_name(role, given)
        if request.task.tabular or request.picks != "each":
            return FrameHost(series.to_frame(), (series.name,), names_columns=False).run(request)
        companions = {role: to_column(given, role) for role, given in request.companions.items()}
        for role, column in companions.items():
            check_length(role, len(column), len(series))
        values = to_column(series)
        job = request.bind([(series.name or None, values.type)], {key: own.type for key, own in companions.items()})
        return single.interval(job, [values, *companions.values()])


@dataclass(frozen=True)
class FrameHost(Host):
    obj: Any
    picked: tuple[Any, ...] | None = None
    names_columns: bool = True

    def select(self, columns: Any) -> Host:
        picked = tuple(columns) if isinstance(columns, list | tuple) else (columns,)
        if not picked or not all(isinstance(each, str | pl.Expr) for each in picked):
            raise TypeError(
                "On polars, .ci[...] takes one or more column names, selectors or expressions, such as "
                '.ci[pl.col("x") > 0]. Add a Series to the frame with with_columns() first.'
            )
        grouping = Grouping(self.obj)
        for each in picked:
            _resolve(grouping, each, ".ci[...]")
        return FrameHost(self.obj, picked)

    def run(self, request: Request) -> Any:
        grouping, companions = Grouping(self.obj), {}
        for role, given in request.companions.items():
            if isinstance(given, COLUMN_TYPES):
                grouping, given = grouping.with_column(role, to_polars(role, to_column(given, role)))
            elif not isinstance(given, str | pl.Expr):
                to_column(given, role)
            companions[role], *others = _resolve(grouping, given, f"`{role}`")
            if others:
                raise ValueError(f"`{role}` stands for {len(others) + 1} columns. Give one.")
        values = self._value_columns(grouping, request)
        if request.picks == "all":
            names = [each.name for each in values]
            dtypes = [
                grouping.schema[own.name] if own.expr.meta.is_column() else grouping.expand(own.expr)[0][2]
                for own in values
            ]
            request = request.with_frames(
                lambda function: PolarsFunction(function, names, dtypes, not self.names_columns)
            )
        types = {role: each.type for role, each in companions.items()}
        job = request.bind([(each.name, each.type) for each in values], types)
        by = str(by_name(request.companions.get("by")))
        labels = result_names(job.schema, list(grouping.keys), by, column=self.names_columns)
        caption = captions.caption_of(request, job, [each.name for each in values], labels)
        return TableQuery(job, grouping, labels, values, [*values, *companions.values()], caption).build()

    def _value_columns(self, grouping: Grouping, request: Request) -> list[Resolved]:
        if self.picked is not None and request.picks != "none":
            return [found for each in self.picked for found in _resolve(grouping, each, ".ci[...]")]
        function = getattr(request.task.analysis, "function", None)
        expressions = function if isinstance(function, list) else []
        read = dict.fromkeys(name for own in expressions for name in own.meta.root_names())
        if read and not any(own.meta.has_multiple_outputs() for own in expressions):
            return [found for name in read for found in _resolve(grouping, name, "apply")]
        taken = set()
        for given in request.companions.values():
            if isinstance(given, pl.Expr):
                taken.update(given.meta.root_names())
            elif isinstance(given, str | pl.Series):
                taken.add(given if isinstance(given, str) else given.name)
        types = {name: arrow_type(dtype) for name, dtype in grouping.columns.items() if not name.startswith(PRIVATE)}
        return [Resolved(name, named(name), types[name]) for name in suitable_columns(request, types, taken)]

    def result_table(self) -> pa.Table:
        if not isinstance(self.obj, pl.DataFrame):
            return super().result_table()
        read = map(self.obj.to_series, columns_read(self.obj.columns))
        return pa.table({series.name: to_column(series) for series in read})

    def caption(self) -> Caption:
        return captions.recall(self.obj)

    def with_text(self, text: TextTable) -> Any:
        keys = {key: self.obj[key].gather(text.rows) for key in text.keys}
        return pl.DataFrame(keys | {name: pl.Series(cells, dtype=pl.String) for name, cells in text.columns.items()})


def _resolve(grouping: Grouping, given: str | pl.Expr, argument: str) -> list[Resolved]:
    """Each column that a name, an expression or a selector stands for."""
    known = grouping.schema
    for name in (
        [given] if isinstance(given, str) else [] if given.meta.has_multiple_outputs() else given.meta.root_names()
    ):
        if name not in known:
            unknown_column(argument, name, known)
    if isinstance(given, str):
        return [Resolved(given, named(given), arrow_type(known[given]))]
    found = grouping.expand(given)
    if not found:
        raise KeyError(f"{argument}: {given} matches no column. Choose from: {', '.join(grouping.columns)}.")
    return [Resolved(name, expr, arrow_type(dtype)) for name, expr, dtype in found]


HOSTS: dict[type, HostMaker] = {
    pl.Series: SeriesHost,
    pl.Expr: ExprHost,
    **dict.fromkeys((pl.DataFrame, pl.LazyFrame, GroupBy, DynamicGroupBy, RollingGroupBy, LazyGroupBy), FrameHost),
}
