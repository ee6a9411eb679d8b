"""Spark frames and group-bys. The result is shaped as in polars."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkTypeError
from pyspark.sql import Column, DataFrame, GroupedData, Window
from pyspark.sql import functions as sf
from pyspark.sql.types import DataType, StructField

from ci_accessor.distributed import plan
from ci_accessor.distributed.exchange import Layout
from ci_accessor.distributed.plan import on_workers
from ci_accessor.distributed.spark_backend import SparkBackend
from ci_accessor.distributed.spark_internals import GROUP_BYS, frame_and_keys, from_arrow, to_arrow
from ci_accessor.engine.job import Request
from ci_accessor.hosts.aggregates import can_aggregate, one_reading_suffices
from ci_accessor.hosts.base import Host, HostMaker, by_name, suitable_columns, unknown_column


@dataclass(frozen=True)
class _Input:
    field: StructField
    column: Column

    @property
    def name(self) -> str:
        return str(self.field.name)

    @property
    def type(self) -> pa.DataType:
        return _arrow_type(self.field.dataType)


@dataclass(frozen=True)
class SparkHost(Host):
    obj: DataFrame | GroupedData
    picked: list[_Input] | None = None

    def select(self, columns: Any) -> Host:
        given = list(columns) if isinstance(columns, list | tuple) else [columns]
        if not given:
            raise ValueError(".ci[[]] picks no column. Name at least one.")
        frame = _frame_and_keys(self.obj)[0]
        return replace(self, picked=[_resolve(frame, each, ".ci[...]") for each in given])

    def run(self, request: Request) -> Any:
        frame, keys = _frame_and_keys(self.obj)
        if request.task.analysis.needs_order:
            raise TypeError(
                "block= needs the rows in order, and Spark's have none. Sort the series and call .ci on its toPandas()."
            )
        companions = {role: _resolve(frame, given, f"`{role}`") for role, given in request.companions.items()}
        values = [] if request.picks == "none" else self.picked
        if values is None:
            types = {field.name: _arrow_type(field.dataType) for field in frame.schema}
            taken = [each.name for each in (*keys, *companions.values())]
            values = [
                _resolve(frame, name, ".ci") for name in suitable_columns(request, types, taken, taken[: len(keys)])
            ]
        if request.picks == "all":
            request = on_workers(request, [each.name for each in values])
        job = request.bind(
            [(each.name, each.type) for each in values], {key: own.type for key, own in companions.items()}
        )
        layout = Layout.of(job, [key.type for key in keys])
        by = by_name(getattr(companions.get("by"), "name", None))
        names = layout.names([key.name for key in keys], by, column=True)
        rows = self._rows(frame, keys, [*values, *companions.values()], layout.rows)
        backend = SparkBackend(rows, layout)
        is_native = can_aggregate(job) and all(map(one_reading_suffices, job.tasks)) and len(job.by_cell_keys()) == 1
        result = backend.aggregate() if is_native else plan.run(backend, layout, {})
        for name in job.schema.named:
            result = result.withColumn(name, sf.get(sf.array(*(sf.lit(each.name) for each in values)), name))
        return result.select(*(sf.col(own).alias(name) for own, name in names.items()))

    def _rows(self, frame: DataFrame, keys: list[_Input], others: list[_Input], schema: pa.Schema) -> DataFrame:
        """The columns that a call reads, in which labels that Spark holds equal are equal in Arrow too."""
        inputs = dict(zip(schema.names, [*keys, *others], strict=True))
        columns = [each.column.alias(name) for name, each in inputs.items()]
        if any("spark.sessionWindow" in key.field.metadata for key in keys):
            # A row's session depends on the other rows, so only Spark's own aggregation finds it.
            sessions = self.obj.agg(sf.collect_list(sf.struct(*columns[len(keys) :])))
            names = schema.names[: len(keys)]
            rows = sessions.toDF(*names, "rows").select(*names, sf.inline("rows"))
        else:
            rows = frame.select(*columns)
        for name, each in inputs.items():
            if " collate " in each.field.dataType.simpleString():  # Each label takes its first spelling in byte order.
                spelling = sf.col(name).cast(from_arrow(schema)[name].dataType)
                rows = rows.withColumn(name, sf.min(spelling).over(Window.partitionBy(name)))
        if not keys:  # A blank row gives an empty frame its one group.
            rows = rows.unionByName(frame.sparkSession.range(0, 1, 1, 1).drop("id"), allowMissingColumns=True)
        return rows


def _frame_and_keys(obj: DataFrame | GroupedData) -> tuple[DataFrame, list[_Input]]:
    if isinstance(obj, DataFrame):
        return obj, []
    if not repr(obj).endswith("type: GroupBy]"):
        raise TypeError(".ci works on groupBy(), not on rollup(), cube(), groupingSets() or pivot().")
    frame, columns = frame_and_keys(obj)
    keys = [_resolve(frame, column, "groupBy") for column in columns]
    for key in keys:
        if pa.types.is_nested(key.type) and not pa.types.is_struct(key.type):
            raise TypeError(f"The key {key.name!r} holds {key.type}. Group by text, numbers, times or structs of them.")
    return frame, keys


def _resolve(frame: DataFrame, given: object, argument: str) -> _Input:
    if isinstance(given, str):
        if given not in frame.columns:
            unknown_column(argument, given, frame.columns)
        return _Input(frame.schema[given], sf.col(f"`{given.replace('`', '``')}`"))
    if not isinstance(given, Column):
        raise TypeError(f"{argument} takes a column's name or a Spark Column, not {type(given).__name__}.")
    field, *others = frame.select(given).schema
    if others:
        raise ValueError(f"{argument}: {given} stands for {len(others) + 1} columns. Give each by itself.")
    return _Input(field, given)


def _arrow_type(dtype: DataType) -> pa.DataType:
    try:
        return to_arrow(dtype)
    except PySparkTypeError:  # Refused as not numbers, if it is used.
        return pa.list_(pa.null())


def _frame_host(frame: DataFrame) -> Host:
    if "ci" in frame.columns:  # Spark's own error for `df.select(df.ci)` names no remedy.
        message = '`.ci` is the confidence-interval accessor, not this frame\'s column. Write df["ci"], or rename it.'
        warnings.warn(message, stacklevel=4)
    return SparkHost(frame)


HOSTS: dict[type, HostMaker] = {DataFrame: _frame_host, **dict.fromkeys(GROUP_BYS, SparkHost)}
