"""Groups of Arrow rows: numbered within a chunk, and hashed so that all chunks agree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ci_accessor.data.columns import Column
from ci_accessor.data.groups import Codes, Groups
from ci_accessor.data.segments import Array, dense
from ci_accessor.hosts.partitioned.layout import comparable

ROWS = "rows"  # How many rows a distinct one stands for.


def _encoded(columns: Sequence[Column]) -> Iterator[tuple[Array, pa.Array]]:
    """Each column's codes, with 0 for null, and its labels from 1 on. A struct counts as its fields."""
    for column in columns:
        if pa.types.is_struct(column.type):
            yield from _encoded([column.is_null(), *column.flatten()])
        elif not pa.types.is_null(column.type):
            encoded = pc.dictionary_encode(comparable(column))
            yield np.add(encoded.indices.fill_null(-1).to_numpy(), 1, dtype=np.intp), encoded.dictionary


def numbered(table: pa.Table, names: Sequence[str]) -> tuple[Array, int]:
    """Each row's group, and the number of groups."""
    codes, count = np.zeros(len(table), np.intp), min(len(table), 1)
    for own, labels in _encoded([table[name] for name in names]):
        found, codes = dense(own if count < 2 else codes * (len(labels) + 1) + own)
        count = len(found)
    return codes, count


def grouped(table: pa.Table, names: Sequence[str]) -> tuple[Groups, pa.Table]:
    """The groups of a table that has rows, and the first row of each."""
    if not names:
        return Groups.whole(len(table)), table.slice(0, 1).take([0])
    groups = Codes(*numbered(table, names)).sorted()
    assert groups.order is not None
    return groups, table.take(groups.order[groups.starts])


def distinct(table: pa.Table) -> pa.Table:
    """The distinct rows, with their number in `ROWS`, which is summed if it is there already."""
    names = [name for name in table.column_names if name != ROWS]
    codes, count = numbered(table, names)
    example = np.empty(count, np.intp)
    example[codes] = np.arange(len(codes))
    times = np.bincount(codes, table[ROWS].to_numpy() if ROWS in table.column_names else None, count)
    return table.select(names).take(example).append_column(ROWS, pa.array(times, pa.int64()))


def hashed(table: pa.Table, names: Sequence[str]) -> Array:
    """A number for each row that is not negative, and is equal for equal keys in every process."""
    hashes = np.zeros(len(table), np.uint64)
    for codes, labels in _encoded([table[name] for name in names]):
        is_plain = pa.types.is_integer(labels.type) or pa.types.is_floating(labels.type)
        if pa.types.is_temporal(labels.type):
            labels, is_plain = labels.view(pa.int32() if labels.type.bit_width == 32 else pa.int64()), True
        values = labels.to_numpy(zero_copy_only=False)
        own = pd.util.hash_array(values if is_plain else values.astype(object), categorize=False)
        hashes = pd.util.hash_array(hashes + np.append(np.uint64(1), own + np.uint64(2))[codes])
    return (hashes >> np.uint64(1)).astype(np.int64)
