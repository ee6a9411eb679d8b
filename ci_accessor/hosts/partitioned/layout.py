"""The two operations that an engine supplies, and the columns that pass through them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from ci_accessor.data.columns import Column, plain_type
from ci_accessor.hosts.base import result_names
from ci_accessor.job import Job, ResultSchema
from ci_accessor.result import Result

PARCELS = pa.schema({"address": pa.int64(), "parcel": pa.large_binary()})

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
    """Once `survey` has given one binary value, `send` makes `PARCELS` of a chunk, and `receive` takes an address's."""

    survey: Fold[Any]
    send: Callable[[pa.Table, int, bytes], pa.Table]
    receive: Callable[[Sequence[bytes], bytes | None], pa.Table]
    receiver_needs_survey: bool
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
    result: ResultSchema
    keys: list[str]
    values: list[str]
    companions: list[str]
    rows: pa.Schema

    @classmethod
    def of(
        cls,
        job: Job,
        keys: Sequence[pa.DataType],
        values: Sequence[tuple[Hashable, pa.DataType]],
        companions: Mapping[str, pa.DataType],
    ) -> Layout:
        key_names, value_names = [f"key{at}" for at in range(len(keys))], [f"value{at}" for at in range(len(values))]
        types = [*keys, *(dtype for _, dtype in values), *companions.values()]
        rows = pa.schema(zip([*key_names, *value_names, *companions], map(plain_type, types), strict=True))
        return cls(job, job.schema(values, companions), key_names, value_names, list(companions), rows)

    @property
    def labelled(self) -> list[str]:
        """The columns whose distinct values become keys of the result."""
        roles = self.job.analysis.label_roles
        return [*(self.values if "value" in roles else []), *(role for role in self.companions if role in roles)]

    @property
    def schema(self) -> pa.Schema:
        """Of a result, in which `column` is a position among the value columns."""
        keys = {name: self.rows.field(name).type for name in self.keys}
        return pa.schema({**keys, "column": pa.int32(), **self.result.keys, **self.result.fields})

    def names(self, keys: Sequence[Hashable], by: Hashable, *, column: bool) -> dict[str, Any]:
        """The user's name for each column of `schema` that is shown, in order."""
        return dict(zip(self.keys, keys, strict=True)) | result_names(self.result, keys, by, column=column)

    def table(self, groups: pa.Table, result: Result) -> pa.Table:
        """From a row with the keys of each group."""
        keys = {name: groups[name].take(result.group) for name in self.keys}
        columns = {**keys, "column": pa.array(result.column, pa.int32()), **result.arrows()}
        return pa.table(columns).cast(self.schema)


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
