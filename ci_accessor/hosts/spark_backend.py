"""Folds, exchanges and aggregates as Spark queries."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from ci_accessor.data.columns import numbers
from ci_accessor.hosts.aggregates import Aggregation
from ci_accessor.hosts.partitioned.layout import PARCELS, Exchange, Fold, Layout, position_of
from ci_accessor.hosts.partitioned.sums import MomentPlan
from ci_accessor.hosts.spark_internals import from_arrow, to_arrow

ROWS_IN_A_CHUNK = 2**19  # Spark's own batches are too small to hide the cost of a call.
_SURVEY = "survey"
_BOX = pa.schema({"box": pa.large_binary()})

Batches = Iterable[pa.RecordBatch]


class SparkDialect:
    constant = staticmethod(sf.lit)
    count = staticmethod(sf.count)
    mean = staticmethod(sf.avg)
    max = staticmethod(sf.max)
    any = staticmethod(sf.bool_or)
    spread = staticmethod(sf.stddev_pop)

    def where(self, condition: Column, then: Any, otherwise: Any) -> Column:
        return sf.when(condition, then).otherwise(otherwise)

    def is_present(self, column: Column) -> Column:
        return column.isNotNull() & ~sf.isnan(column)

    # In ANSI mode a division by zero is an error, hence try_divide.
    def skew(self, column: Column) -> Column:
        """From a plain mean of cubes, which costs far less than `skewness`. Null where an offset would swamp it."""
        mean, spread = self.mean(column), self.spread(column)
        third = self.mean(column * column * column) - mean * (3 * spread * spread + mean * mean)
        return sf.when(sf.abs(mean) < 1e4 * spread, sf.try_divide(third, spread * spread * spread))

    def correlation(self, first: Column, second: Column) -> Column:
        return sf.try_divide(sf.covar_pop(first, second), self.spread(first) * self.spread(second))


@dataclass(frozen=True)
class SparkBackend:
    rows: DataFrame
    layout: Layout

    def fold(self, fold: Fold[Any]) -> DataFrame:
        summaries = _mapped(self.rows, partial(_summarise, fold, self.layout.rows), _BOX)
        return _mapped(summaries.repartition(1), partial(_finish, fold), fold.schema)

    def exchange(self, exchange: Exchange) -> DataFrame:
        # The low bits of this id count a partition's rows, so only its first carries the survey.
        is_first = sf.monotonically_increasing_id() % 2**33 == 0
        survey = sf.when(is_first, self.fold(exchange.survey).scalar())
        sent = _mapped(self.rows.withColumn(_SURVEY, survey), partial(_send, exchange, self.layout.rows), PARCELS)
        gathered = sent.repartition("address").sortWithinPartitions("address")
        gathered = gathered.withColumn(
            _SURVEY, survey if exchange.receiver_needs_survey else sf.lit(None).cast("binary")
        )
        return _mapped(gathered, partial(_receive, exchange), exchange.schema)

    def aggregate(self) -> DataFrame:
        """Moments by Spark's own aggregation, so that no row goes through Python."""
        layout, plan = self.layout, MomentPlan(self.layout, {})
        companions = {role: sf.col(role).cast("double") for role in layout.companions if role != "by"}
        columns = [
            Aggregation(layout.job).expressions({"value": sf.col(name).cast("double"), **companions}, SparkDialect())
            for name in layout.values
        ]
        aggregates = chain.from_iterable(own.values() for own in columns)
        cells = self.rows.groupBy(*plan.cell_keys).agg(*(each.alias(f"sum{at}") for at, each in enumerate(aggregates)))
        together = layout.job.adjust or bool(layout.labelled)
        finish = partial(_of_aggregates, plan, list(columns[0]), np.inf if together else ROWS_IN_A_CHUNK)
        return _mapped(cells.repartition(1) if together else cells, finish, layout.schema)


def _mapped(frame: DataFrame, work: Callable[[Batches], Iterator[pa.Table]], schema: pa.Schema) -> DataFrame:
    in_spark = from_arrow(schema)
    large = frame.sparkSession.conf.get("spark.sql.execution.arrow.useLargeVarTypes", "false") == "true"
    expected = pa.schema(to_arrow(in_spark, large=large))

    def run(batches: Batches) -> Iterator[pa.RecordBatch]:
        for table in work(batches):
            yield from table.cast(expected).to_batches()

    return frame.mapInArrow(run, in_spark)


def _chunks(batches: Batches, rows: float = ROWS_IN_A_CHUNK) -> Iterator[tuple[pa.Table, int]]:
    """Tables of about this many rows, each with its position."""
    context = TaskContext.get()
    assert context is not None
    position, waiting, count = position_of(context.partitionId()), [], 0
    for batch in batches:
        waiting.append(batch)
        if (count := count + len(batch)) >= rows:
            yield pa.Table.from_batches(waiting).combine_chunks(), position
            position, waiting, count = position + count, [], 0
    if count:
        yield pa.Table.from_batches(waiting).combine_chunks(), position


def _merged(fold: Fold[Any], summaries: Iterable[Any]) -> list[Any]:
    """One summary of all these, or none if there are none."""
    waiting = []
    for summary in summaries:
        waiting.append(summary)
        if len(waiting) == 8:
            waiting = [fold.merge(waiting)]
    return [fold.merge(waiting)] if len(waiting) > 1 else waiting


def _summarise(fold: Fold[Any], schema: pa.Schema, batches: Batches) -> Iterator[pa.Table]:
    for summary in _merged(fold, (fold.summarise(chunk.cast(schema), at) for chunk, at in _chunks(batches))):
        yield pa.table([[pickle.dumps(summary)]], schema=_BOX)


def _finish(fold: Fold[Any], batches: Batches) -> Iterator[pa.Table]:
    return map(fold.finish, _merged(fold, (pickle.loads(box.as_py()) for batch in batches for box in batch["box"])))


def _send(exchange: Exchange, schema: pa.Schema, batches: Batches) -> Iterator[pa.Table]:
    survey = b""
    for chunk, position in _chunks(batches):
        survey = survey or chunk[_SURVEY][0].as_py()
        yield exchange.send(chunk.drop_columns(_SURVEY).cast(schema), position, survey)


def _receive(exchange: Exchange, batches: Batches) -> Iterator[pa.Table]:
    survey = None
    for _, found in groupby((row for batch in batches for row in batch.to_pylist()), lambda row: row["address"]):
        rows = list(found)
        survey = survey or rows[0][_SURVEY]
        yield exchange.receive([row["parcel"] for row in rows], survey)


def _of_aggregates(plan: MomentPlan, names: list[str], rows: float, batches: Batches) -> Iterator[pa.Table]:
    layout, keys = plan.layout, plan.cell_keys
    types = dict(zip(layout.rows.names, layout.rows.types, strict=True))
    for cells, _ in _chunks(batches, rows):
        aggregates = map(numbers, cells.columns[len(keys) :])
        moments = [
            Aggregation(layout.job).moments(dict(zip(names, aggregates, strict=False)), types | {"value": types[name]})
            for name in layout.values
        ]
        yield plan.finish(cells, moments)
