"""The two operations that an engine supplies, and the columns that pass through them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from ci_accessor.data.columns import Column, plain_type
from ci_accessor.engine.inputs import Reader
from ci_accessor.engine.job import Job
from ci_accessor.engine.result import Result
from ci_accessor.hosts.base import result_names

SHUFFLE_BLOCKS = pa.schema({"address": pa.int64(), "shuffle_block": pa.large_binary()})

T = TypeVar("T")


@dataclass(frozen=True)
class Fold(Generic[T]):
    """Summarise each chunk, merge the summaries in any grouping, and make a table of the last one.

    A chunk comes with the position of its first row, which grows with the partition's number.
    """

    summarise: Callable[[pa.Table, int], T]
    merge: Callable[[Sequence[T]], T]
    finish: Callable[[T], pa.Table]
    schema: pa.Schema


@dataclass(frozen=True)
class Exchange:
    """Given `prescan`'s value, `send` makes `SHUFFLE_BLOCKS` of a chunk, and `receive` takes those of an address."""

    prescan: Fold[Any]
    send: Callable[[pa.Table, int, bytes], pa.Table]
    receive: Callable[[Sequence[bytes], bytes | None], pa.Table]
    receiver_needs_prescan: bool
    schema: pa.Schema


class Backend(Protocol):
    """Lazy operations on rows with the columns of `Layout.rows`. With no keys there is at least one row."""

    def fold(self, fold: Fold[Any]) -> Any: ...
    def exchange(self, exchange: Exchange) -> Any: ...


def position_of(partition: int, row: int = 0) -> int:
    return (partition << 36) + row


@dataclass(frozen=True)
class Layout:
    """The columns of one call, under names of our own, so that the user's never meet an engine's parser."""

    job: Job
    keys: list[str]
    rows: pa.Schema  # The keys, and then the job's columns.
    dropna: bool  # Whether a row with a missing key is in no group.

    @classmethod
    def of(cls, job: Job, keys: Sequence[pa.DataType], *, dropna: bool = False) -> Layout:
        named = {f"key{at}": dtype for at, dtype in enumerate(keys)}
        rows = pa.schema({name: plain_type(dtype) for name, dtype in {**named, **job.types}.items()})
        return cls(job, list(named), rows, dropna)

    @property
    def schema(self) -> pa.Schema:
        """Of a result, in which the names of picked columns are their positions."""
        keys, result = {name: self.rows.field(name).type for name in self.keys}, self.job.schema
        return pa.schema({**keys, **dict.fromkeys(result.named, pa.int32()), **result.keys, **result.fields})

    def names(self, keys: Sequence[Hashable], by: Hashable, *, column: bool) -> dict[str, Any]:
        """The user's name for each column of `schema` that is shown, in order."""
        return dict(zip(self.keys, keys, strict=True)) | result_names(self.job.schema, keys, by, column=column)

    def in_groups(self, chunk: pa.Table) -> pa.Table:
        for key in self.keys if self.dropna else ():
            chunk = chunk.filter(chunk[key].is_valid()) if chunk[key].null_count else chunk
        return chunk

    def reader(self, chunk: pa.Table) -> Reader:
        return Reader({key: chunk[key] for key in self.job.types}, complete=False)

    def table(self, groups: pa.Table, result: Result) -> pa.Table:
        """From a row with the keys of each group."""
        keys = {name: groups[name].take(result.group) for name in self.keys}
        named = {name: pa.array(result.named(name)) for name in result.schema.named}
        return pa.table({**keys, **named, **result.arrows()}).cast(self.schema)


def with_labels(column: Column, labels: pa.Array | None) -> Column:
    """As a categorical, so that the core sees the labels that other partitions hold too."""
    if labels is None or pa.types.is_null(labels.type):
        return column
    codes = pa.chunked_array([pc.index_in(comparable(column), labels.cast(column.type), skip_nulls=True)])
    return pa.DictionaryArray.from_arrays(codes.combine_chunks(), labels.cast(column.type))


def comparable(column: Column) -> Column:
    """As one array in which equal values have equal bits, as -0.0 and 0.0 do not."""
    if pa.types.is_floating(column.type):
        column = pc.add(column.cast(pa.float64()), 0.0).cast(column.type)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
