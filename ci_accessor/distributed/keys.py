"""Groups of Arrow rows: numbered within a chunk, and hashed so that all chunks agree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ci_accessor.data.columns import Column
from ci_accessor.data.groups import Codes
from ci_accessor.distributed.exchange import comparable
from ci_accessor.kernels.segments import Array, dense

ROWS = "rows"  # How many rows a distinct one stands for.


def _encoded(columns: Sequence[Column]) -> Iterator[tuple[Array, pa.Array]]:
    """Each column's codes, with 0 for null, and its labels from 1 on. A struct counts as its fields."""
    for column in columns:
        if pa.types.is_struct(column.type):
            yield from _encoded([column.is_null(), *column.flatten()])
        elif not pa.types.is_null(column.type):
            encoded = pc.dictionary_encode(comparable(column))
            yield np.add(encoded.indices.fill_null(-1).to_numpy(), 1, dtype=np.intp), encoded.dictionary


def first_rows(table: pa.Table, names: Sequence[str]) -> tuple[Codes, pa.Table]:
    """The groups by these columns, and a row of each."""
    codes, count = np.zeros(len(table), np.intp), min(len(table), 1)
    for own, labels in _encoded([table[name] for name in names]):
        found, codes = dense(own if count < 2 else codes * (len(labels) + 1) + own)
        count = len(found)
    example = np.empty(count, np.intp)
    example[codes] = np.arange(len(codes))
    return Codes(codes, count), table.select(names or table.column_names[:1]).take(example)


def distinct(table: pa.Table) -> pa.Table:
    """The distinct rows, with their number in `ROWS`, which is summed if it is there already."""
    names = [name for name in table.column_names if name != ROWS]
    codes, rows = first_rows(table, names)
    times = np.bincount(codes.numbers, table[ROWS].to_numpy() if ROWS in table.column_names else None, len(rows))
    return pa.table({**{name: rows[name] for name in names}, ROWS: pa.array(times, pa.int64())})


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
