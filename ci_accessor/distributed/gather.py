"""Calls that need the rows: whole groups go to one worker, and of an oversized group only its parts.

Rows travel in blocks, one for each chunk and address, so that the engine shuffles a few large values.
"""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ci_accessor.distributed.exchange import SHUFFLE_BLOCKS, Exchange, Layout, with_labels
from ci_accessor.distributed.keys import first_rows, hashed
from ci_accessor.distributed.oversized.split import Limit, Split
from ci_accessor.distributed.prescan import Facts, Prescan, rows_of, samples, with_hashes
from ci_accessor.engine.result import Result
from ci_accessor.engine.run import Whole, evaluate
from ci_accessor.kernels.segments import Segments, stable_order

_ROWS_AT_AN_ADDRESS = 2**18
_FEWEST_ADDRESSES, _MOST_ADDRESSES = 4, 4096


@dataclass(frozen=True)
class _Parts:
    """What one chunk holds of an oversized group: its keys, and a part for each task."""

    keys: pa.Table
    splits: list[Split]
    parts: list[Any]


@dataclass
class _ShuffleBlock:
    position: int
    rows: pa.Table
    oversized: dict[int, _Parts] = field(default_factory=dict)


@dataclass(frozen=True)
class Gathering:
    layout: Layout
    declared: Mapping[str, pa.Array]

    def exchange(self) -> Exchange:
        layout = self.layout
        prescan = Prescan(layout, self.declared, Limit.of(layout.job)).fold()
        needs_prescan = layout.job.adjust or bool(layout.job.labelled) or layout.job.survey is not None
        return Exchange(prescan, self._send, self._receive, needs_prescan, layout.schema)

    def _send(self, chunk: pa.Table, position: int, prescan: bytes) -> pa.Table:
        layout, facts, chunk = self.layout, pickle.loads(prescan), self.layout.in_groups(chunk)
        count = min(max(facts.gathered // _ROWS_AT_AN_ADDRESS, _FEWEST_ADDRESSES), _MOST_ADDRESSES)
        groups, oversized = hashed(chunk, layout.keys), np.array(list(facts.splits), np.int64)
        whole = (~np.isin(groups, oversized)).nonzero()[0]
        addresses = groups[whole] % count
        order, runs = whole[stable_order(addresses, count)], Segments.of(addresses, count)
        shuffle_blocks = {
            address: _ShuffleBlock(position, chunk.take(order[runs.starts[address] : runs.stops[address]]))
            for address in runs.sizes.nonzero()[0].tolist()
        }
        for group, rows in rows_of(oversized, chunk, groups).items():
            if len(rows):
                splits = facts.splits[group]
                parts = [split.part(each, position) for split, each in zip(splits, samples(layout, rows), strict=True)]
                shuffle_block = shuffle_blocks.setdefault(
                    group % count, _ShuffleBlock(position, layout.rows.empty_table())
                )
                shuffle_block.oversized[group] = _Parts(rows.take([0]), splits, parts)
        return pa.table([list(shuffle_blocks), list(map(pickle.dumps, shuffle_blocks.values()))], schema=SHUFFLE_BLOCKS)

    def _receive(self, packed: Sequence[bytes], prescan: bytes | None) -> pa.Table:
        facts = Facts() if prescan is None else pickle.loads(prescan)
        # A shuffle delivers in any order. Blocks need the original one, and sums round alike in it.
        shuffle_blocks = sorted(map(pickle.loads, packed), key=lambda shuffle_block: shuffle_block.position)
        rows, oversized = (
            pa.concat_tables(shuffle_block.rows for shuffle_block in shuffle_blocks),
            dict[int, list[_Parts]](),
        )
        for shuffle_block in shuffle_blocks:
            for group, parts in shuffle_block.oversized.items():
                oversized.setdefault(group, []).append(parts)
        tables = [self._of_whole(rows, facts)] if len(rows) else []
        return pa.concat_tables(tables + [self._of_parts(chunks, facts) for chunks in oversized.values()])

    def _of_whole(self, rows: pa.Table, facts: Facts) -> pa.Table:
        layout, job, sampled = self.layout, self.layout.job, None
        if facts.design is not None and job.survey is not None:
            sampled = facts.design.sampled_at(
                with_hashes(layout.reader(rows).inputs(job.survey), rows).columns, len(rows)
            )
        groups, keys = first_rows(rows, layout.keys)
        columns = [with_labels(rows[key], facts.labels.get(key)) for key in job.types]
        return layout.table(keys, evaluate(job, columns, groups, Whole(facts.family_size, sampled)))

    def _of_parts(self, chunks: Sequence[_Parts], facts: Facts) -> pa.Table:
        columns = [
            split.rows([chunk.parts[at] for chunk in chunks], facts.family_size)
            for at, split in enumerate(chunks[0].splits)
        ]
        return self.layout.table(chunks[0].keys, Result.of(self.layout.job, columns))
