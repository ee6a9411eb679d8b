"""Folds and exchanges as Dask graphs. Between steps, a partition is a frame of Arrow columns."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cloudpickle
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
from dask.dataframe.dask_expr._expr import Blockwise
from dask.dataframe.dask_expr._shuffle import BaseSetIndexSortValues

from ci_accessor.distributed.exchange import SHUFFLE_BLOCKS, Exchange, Fold, position_of

Read = Callable[[Any], pa.Table]


def to_frame(table: pa.Table) -> pd.DataFrame:
    return pd.DataFrame({name: pd.arrays.ArrowExtensionArray(table[name]) for name in table.column_names}, copy=False)


def to_table(frame: pd.DataFrame, schema: pa.Schema) -> pa.Table:
    return pa.table([pa.array(frame[name].array) for name in schema.names], schema=schema)


def _boxed(*objects: object) -> pd.DataFrame:
    return to_frame(pa.table({"box": pa.array(map(pickle.dumps, objects), pa.large_binary())}))


def _unboxed(frame: pd.DataFrame) -> list[Any]:
    return [pickle.loads(box) for box in frame["box"]]


def _mapped(frame: Any, work: Callable[..., pd.DataFrame], meta: pd.DataFrame, *others: Any) -> Any:
    """Each of `others` has one partition, which every task gets."""
    options = {"align_dataframes": False, "clear_divisions": True, "enforce_metadata": False}
    return frame.map_partitions(work, *others, meta=meta, token="ci-accessor", **options)


@dataclass(frozen=True)
class DaskBackend:
    """`read` makes a chunk of a partition of `frame`."""

    frame: Any
    read: Read

    def fold(self, fold: Fold[Any]) -> Any:
        summaries = _mapped(self.frame, partial(_summarise, fold, self.read), _boxed())
        merge = partial(_merge, fold)
        merged = summaries.reduction(_unchanged, combine=merge, aggregate=merge, meta=_boxed())
        return _mapped(merged, partial(_finish, fold), to_frame(fold.schema.empty_table()))

    def exchange(self, exchange: Exchange) -> Any:
        source = self._rereading()
        prescan = source.fold(exchange.prescan)
        sent = _mapped(
            source.frame, partial(_send, exchange, source.read), to_frame(SHUFFLE_BLOCKS.empty_table()), prescan
        )
        gathered = sent.shuffle("address", ignore_index=True, npartitions=self._partitions())
        meta = to_frame(exchange.schema.empty_table())
        return _mapped(gathered, partial(_receive, exchange), meta, prescan).repartition(npartitions=1)

    def _partitions(self) -> int:
        """A sorted frame would run a job to count its own, so there the sources' stand in."""
        steps = list(self.frame.expr.walk())
        if any(isinstance(step, BaseSetIndexSortValues) for step in steps):
            return sum(step.npartitions for step in steps if not step.dependencies())
        return int(self.frame.npartitions)

    def _rereading(self) -> DaskBackend:
        """Dask keeps every partition from its first use to its last. Where each comes straight from a file,
        let it keep the task that reads it instead."""
        steps = list(self.frame.expr.walk())
        if not all(isinstance(step, Blockwise) for step in steps):
            return self
        fused = self.frame.optimize()
        graph = fused.dask
        tasks = [graph[key] for key in fused.__dask_keys__()]
        if len(graph) > len(tasks) or not all(callable(task) and not task.dependencies for task in tasks):
            return self
        recipes = dd.from_map(
            _boxed, [cloudpickle.dumps(task) for task in tasks], meta=_boxed(), enforce_metadata=False
        )
        return DaskBackend(recipes, partial(_reread, self.read))


def _reread(read: Read, recipe: pd.DataFrame) -> pa.Table:
    return read(pickle.loads(*_unboxed(recipe))())


def _unchanged(frame: pd.DataFrame) -> pd.DataFrame:
    return frame


def _summarise(fold: Fold[Any], read: Read, partition: Any, partition_info: Any = None) -> pd.DataFrame:
    chunk = read(partition)
    return _boxed(fold.summarise(chunk, position_of(partition_info["number"]))) if len(chunk) else _boxed()


def _merge(fold: Fold[Any], boxes: pd.DataFrame) -> pd.DataFrame:
    return _boxed(fold.merge(_unboxed(boxes))) if len(boxes) > 1 else boxes


def _finish(fold: Fold[Any], box: pd.DataFrame) -> pd.DataFrame:
    return to_frame(fold.finish(*_unboxed(box)) if len(box) else fold.schema.empty_table())


def _send(exchange: Exchange, read: Read, partition: Any, prescan: Any, partition_info: Any = None) -> pd.DataFrame:
    chunk = read(partition)
    if not len(chunk):
        return to_frame(SHUFFLE_BLOCKS.empty_table())
    return to_frame(exchange.send(chunk, position_of(partition_info["number"]), prescan.iat[0, 0]))


def _receive(exchange: Exchange, shuffle_blocks: pd.DataFrame, prescan: Any) -> pd.DataFrame:
    tables = [
        exchange.receive(own.tolist(), prescan.iat[0, 0])
        for _, own in shuffle_blocks.groupby("address")["shuffle_block"]
    ]
    return to_frame(pa.concat_tables([exchange.schema.empty_table(), *tables]))
