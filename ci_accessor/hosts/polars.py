"""polars Series, frames and group-bys, eager and lazy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
from polars.dataframe.group_by import DynamicGroupBy, GroupBy, RollingGroupBy
from polars.lazyframe.group_by import LazyGroupBy

from ci_accessor import engine
from ci_accessor.data.columns import Column
from ci_accessor.data.groups import Groups
from ci_accessor.hosts import single
from ci_accessor.hosts.aggregates import Aggregation, can_aggregate
from ci_accessor.hosts.arrays import COLUMN_TYPES, arrow_type, to_column
from ci_accessor.hosts.base import (
    Host,
    HostMaker,
    check_length,
    refuse_name,
    result_names,
    suitable_columns,
    unknown_column,
)
from ci_accessor.hosts.polars_columns import PolarsDialect, as_floats, named, unlisted
from ci_accessor.hosts.polars_expr import ExprHost
from ci_accessor.hosts.polars_groups import PRIVATE, Grouping
from ci_accessor.job import Job, ResultSchema
from ci_accessor.request import Request


@dataclass(frozen=True)
class SeriesHost(Host):
    series: pl.Series

    def run(self, request: Request) -> Any:
        job, column, companions = request.job, to_column(self.series), {}
        for role, given in request.companions.items():
            if isinstance(given, str | pl.Expr):
                refuse_name(role, given)
            companions[role] = to_column(given, role)
            check_length(role, len(companions[role]), len(column))
        name = self.series.name or None
        if not job.analysis.tabular:
            return single.interval(job, name, column, companions)
        schema = job.schema([(name, column.type)], {role: each.type for role, each in companions.items()})
        table = _Table(job, schema, [], result_names(schema, [], _by_name(request), column=False), [], {})
        return table.of_columns(pl.DataFrame(), [column], companions, Groups.whole(len(column)))


@dataclass(frozen=True)
class FrameHost(Host):
    obj: Any
    picked: tuple[Any, ...] | None = None

    def select(self, columns: Any) -> Host:
        picked = tuple(columns) if isinstance(columns, list | tuple) else (columns,)
        if not picked or not all(isinstance(each, str | pl.Expr) for each in picked):
            raise TypeError(f".ci[{columns!r}] must be column names, expressions or selectors, and at least one.")
        grouping = Grouping(self.obj)
        for each in picked:
            _resolve(grouping, each, ".ci[...]")
        return FrameHost(self.obj, picked)

    def run(self, request: Request) -> Any:
        job, grouping, companions = request.job, Grouping(self.obj), {}
        for role, given in request.companions.items():
            if isinstance(given, COLUMN_TYPES):
                grouping, given = grouping.with_column(role, pl.Series(to_column(given, role)))
            elif not isinstance(given, str | pl.Expr):
                to_column(given, role)
            companions[role], *others = _resolve(grouping, given, f"`{role}`")
            if others:
                raise ValueError(f"`{role}` stands for {len(others) + 1} columns. Give one.")
        values = self._value_columns(grouping, request)
        types = {role: each.type for role, each in companions.items()}
        schema = job.schema([(each.name, each.type) for each in values], types)
        labels = result_names(schema, list(grouping.keys), _by_name(request), column=True)
        table = _Table(job, schema, list(grouping.keys), labels, [(each.name, each.type) for each in values], types)
        inputs = [each.expr for each in (*values, *companions.values())]
        if (rows := grouping.rows(inputs)) is not None:
            return table.of_flat(*rows)
        if not can_aggregate(job):
            return grouping.aggregate([expr.implode() for expr in inputs], table.of_lists, table.empty)
        floats = {role: each.expr.cast(pl.Float64) for role, each in companions.items()}
        aggregates = [
            Aggregation(job).expressions({"value": each.expr.cast(pl.Float64), **floats}, PolarsDialect())
            for each in values
        ]
        finish = partial(table.of_aggregates, list(aggregates[0]))
        return grouping.aggregate([expr for own in aggregates for expr in own.values()], finish, table.empty)

    def _value_columns(self, grouping: Grouping, request: Request) -> list[_Input]:
        if self.picked is not None:
            return [found for each in self.picked for found in _resolve(grouping, each, ".ci[...]")]
        taken = set()
        for given in request.companions.values():
            if isinstance(given, pl.Expr):
                taken.update(given.meta.root_names())
            elif isinstance(given, str | pl.Series):
                taken.add(given if isinstance(given, str) else given.name)
        types = {name: arrow_type(dtype) for name, dtype in grouping.columns.items() if not name.startswith(PRIVATE)}
        return [_Input(name, named(name), types[name]) for name in suitable_columns(request.job, types, taken)]

    def result_table(self) -> pa.Table:
        if not isinstance(self.obj, pl.DataFrame):
            return super().result_table()
        return pa.table({series.name: to_column(series) for series in self.obj})

    def with_text(self, keys: list[str], name: str, text: pa.Array) -> Any:
        return pl.DataFrame([*(self.obj[key] for key in keys), pl.Series(name, text)])


@dataclass(frozen=True)
class _Input:
    name: str
    expr: pl.Expr
    type: pa.DataType


def _resolve(grouping: Grouping, given: str | pl.Expr, argument: str) -> list[_Input]:
    """Each column that a name, an expression or a selector stands for."""
    known = {**grouping.keys, **grouping.columns}
    for name in (
        [given] if isinstance(given, str) else [] if given.meta.has_multiple_outputs() else given.meta.root_names()
    ):
        if name not in known:
            unknown_column(argument, name, known)
    if isinstance(given, str):
        return [_Input(given, named(given), arrow_type(known[given]))]
    found = grouping.expand(given)
    if not found:
        raise KeyError(f"{argument}: {given} matches no column. Choose from: {', '.join(grouping.columns)}.")
    return [_Input(name, expr, arrow_type(dtype)) for name, expr, dtype in found]


def _by_name(request: Request) -> str:
    by = request.companions.get("by")
    if isinstance(by, pl.Expr):
        return by.meta.output_name(raise_if_undetermined=False) or "by"
    return by if isinstance(by, str) else str(getattr(by, "name", None) or "by")


@dataclass(frozen=True)
class _Table:
    """Makes the result from what polars gathered: a frame of the keys, then lists or aggregates."""

    job: Job
    schema: ResultSchema
    keys: list[str]
    labels: dict[str, str]
    columns: list[tuple[str, pa.DataType]]
    companions: dict[str, pa.DataType]

    def empty(self, keys: pl.Schema) -> pl.Schema:
        types = {"column": pa.large_string(), **self.schema.keys, **self.schema.fields}
        return pl.Schema(
            {
                **keys,
                **{label: pl.Series(pa.nulls(0, types[own])).dtype for own, label in self.labels.items()},
            }
        )

    def of_lists(self, frame: pl.DataFrame) -> pl.DataFrame:
        roles = [*(f"column {at}" for at in range(len(self.columns))), *self.companions]
        return self.of_flat(frame, *unlisted(dict(zip(roles, frame.get_columns()[len(self.keys) :], strict=True))))

    def of_flat(self, keys: pl.DataFrame, columns: Sequence[Column], groups: Groups) -> pl.DataFrame:
        count = len(self.columns)
        return self.of_columns(keys, columns[:count], dict(zip(self.companions, columns[count:], strict=True)), groups)

    def of_columns(
        self, keys: pl.DataFrame, values: Sequence[Column], companions: dict[str, Column], groups: Groups
    ) -> pl.DataFrame:
        return self._frame(keys, engine.evaluate(self.job, self.schema, values, companions, groups))

    def of_aggregates(self, names: list[str], frame: pl.DataFrame) -> pl.DataFrame:
        aggregates = map(as_floats, frame.get_columns()[len(self.keys) :])
        moments = [
            Aggregation(self.job).moments(
                dict(zip(names, aggregates, strict=False)), {"value": dtype, **self.companions}
            )
            for _, dtype in self.columns
        ]
        return self._frame(frame, engine.evaluate_moments(self.job, self.schema, moments))

    def _frame(self, keys: pl.DataFrame, result: engine.Result) -> pl.DataFrame:
        one_each = len(result.group) == len(keys) and not self.schema.keys
        series = [key if one_each else key.gather(result.group) for key in keys.get_columns()[: len(self.keys)]]
        for own, label in self.labels.items():
            if own == "column":
                series.append(pl.Series(label, [name for name, _ in self.columns]).gather(result.column))
            else:
                series.append(pl.Series(label, result.keys[own] if own in result.keys else result.fields[own]))
        return pl.DataFrame(series)


HOSTS: dict[type, HostMaker] = {
    pl.Series: SeriesHost,
    pl.Expr: ExprHost,
    **dict.fromkeys((pl.DataFrame, pl.LazyFrame, GroupBy, DynamicGroupBy, RollingGroupBy, LazyGroupBy), FrameHost),
}
