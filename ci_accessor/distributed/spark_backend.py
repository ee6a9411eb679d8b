"""Folds, exchanges and aggregates as Spark queries."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from ci_accessor.data.columns import kind_of, numbers
from ci_accessor.distributed.exchange import SHUFFLE_BLOCKS, Exchange, Fold, Layout, position_of
from ci_accessor.distributed.fold import MomentFold, Tally
from ci_accessor.distributed.spark_internals import from_arrow, to_arrow
from ci_accessor.hosts.aggregates import Aggregation

ROWS_IN_A_CHUNK = 2**19  # Spark's own batches are too small to hide the cost of a call.
_PRESCAN = "prescan"
_BOX = pa.schema({"box": pa.large_binary()})

Batches = Iterable[pa.RecordBatch]


class SparkDialect:
    constant = staticmethod(sf.lit)
    count = staticmethod(sf.count)
    mean = staticmethod(sf.avg)
    max = staticmethod(sf.max)
    any = staticmethod(sf.bool_or)
    std = staticmethod(sf.stddev_pop)

    def where(self, condition: Column, then: Any, otherwise: Any) -> Column:
        return sf.when(condition, then).otherwise(otherwise)

    def is_present(self, column: Column) -> Column:
        return column.isNotNull() & ~sf.isnan(column)

    def skew(self, column: Column) -> Column:
        """Spark's own takes the sixth power of the spread, and in ANSI mode fails the job if that underflows.

        So it gets no tiny value, and outside its range a plain mean of cubes stands in.
        """
        mean, std = self.mean(column), self.std(column)
        own = sf.skewness(self.where(sf.abs(column) < 1e-30, 0.0, column))
        third = self.mean(column * column * column) - mean * (3 * std * std + mean * mean)
        plain = sf.when(sf.abs(mean) < 1e4 * std, sf.try_divide(third, std * std * std))
        return self.where(std.between(1e-18, 1e40), own, plain)


@dataclass(frozen=True)
class SparkBackend:
    rows: DataFrame
    layout: Layout

    def fold(self, fold: Fold[Any]) -> DataFrame:
        summaries = _mapped(self.rows, partial(_summarise, fold, self.layout.rows), _BOX)
        return _mapped(summaries.repartition(1), partial(_finish, fold), fold.schema)

    def exchange(self, exchange: Exchange) -> DataFrame:
        # The low bits of this id count a partition's rows, so only its first carries the prescan.
        is_first = sf.monotonically_increasing_id() % 2**33 == 0
        prescan = sf.when(is_first, self.fold(exchange.prescan).scalar())
        sent = _mapped(
            self.rows.withColumn(_PRESCAN, prescan), partial(_send, exchange, self.layout.rows), SHUFFLE_BLOCKS
        )
        gathered = sent.repartition("address").sortWithinPartitions("address")
        gathered = gathered.withColumn(
            _PRESCAN, prescan if exchange.receiver_needs_prescan else sf.lit(None).cast("binary")
        )
        return _mapped(gathered, partial(_receive, exchange), exchange.schema)

    def aggregate(self) -> DataFrame:
        """Moments by Spark's own aggregation, so that no row goes through Python."""
        layout, job = self.layout, self.layout.job
        columns = []
        for task in job.tasks:
            floats = {
                role: sf.col(keys[0]).cast("double")
                for role, keys in task.sources.items()
                if not task.holds_labels(role)
            }
            columns.append(Aggregation(task, rescue=True).expressions(floats, SparkDialect()))
        aggregates = (
            each.alias(f"sum{at}") for at, each in enumerate(chain.from_iterable(own.values() for own in columns))
        )
        cells = self.rows.groupBy(*layout.keys, *job.labelled).agg(*aggregates)
        together = job.adjust or bool(job.labelled)
        finish = partial(_of_aggregates, layout, list(map(list, columns)), np.inf if together else ROWS_IN_A_CHUNK)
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
    prescan = b""
    for chunk, position in _chunks(batches):
        prescan = prescan or chunk[_PRESCAN][0].as_py()
        yield exchange.send(chunk.drop_columns(_PRESCAN).cast(schema), position, prescan)


def _receive(exchange: Exchange, batches: Batches) -> Iterator[pa.Table]:
    prescan = None
    for _, found in groupby((row for batch in batches for row in batch.to_pylist()), lambda row: row["address"]):
        rows = list(found)
        prescan = prescan or rows[0][_PRESCAN]
        yield exchange.receive([row["shuffle_block"] for row in rows], prescan)


def _of_aggregates(layout: Layout, names: list[list[Hashable]], rows: float, batches: Batches) -> Iterator[pa.Table]:
    job = layout.job
    for cells, _ in _chunks(batches, rows):
        aggregates = map(numbers, cells.columns[len(layout.keys) + len(job.labelled) :])
        moments = [
            Aggregation(task, rescue=True).moments(
                dict(zip(own, aggregates, strict=False)), kind_of(job.types[task.sources["value"][0]])
            )[0]
            for task, own in zip(job.tasks, names, strict=True)
        ]
        yield MomentFold(layout, {}).finish({job.tasks[0].cell_keys: Tally(cells, moments)})
