"""Calls that need the rows: whole groups go to one worker, and of an oversized group only its parts.

Rows travel in parcels, one for each chunk and address, so that the engine shuffles a few large values.
"""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from ci_accessor import engine
from ci_accessor.data.segments import Segments, stable_order
from ci_accessor.hosts.partitioned.census import Census, Facts, rows_of, samples
from ci_accessor.hosts.partitioned.keys import grouped, hashed
from ci_accessor.hosts.partitioned.layout import PARCELS, Exchange, Layout, with_labels
from ci_accessor.oversized.split import Limit, Split
from ci_accessor.result import Result

_ROWS_AT_AN_ADDRESS = 2**18
_FEWEST_ADDRESSES, _MOST_ADDRESSES = 4, 4096


@dataclass(frozen=True)
class _Parts:
    """What one chunk holds of an oversized group: its keys, and a part for each value column."""

    keys: pa.Table
    splits: list[Split]
    parts: list[Any]


@dataclass
class _Parcel:
    position: int
    rows: pa.Table
    oversized: dict[int, _Parts] = field(default_factory=dict)


@dataclass(frozen=True)
class GatherPlan:
    layout: Layout
    declared: Mapping[str, pa.Array]

    def exchange(self) -> Exchange:
        layout = self.layout
        survey = Census(layout, self.declared, Limit.of(layout.job)).fold()
        needs_survey = layout.job.adjust or bool(layout.labelled)
        return Exchange(survey, self._send, self._receive, needs_survey, layout.schema)

    def _send(self, chunk: pa.Table, position: int, survey: bytes) -> pa.Table:
        layout, facts = self.layout, pickle.loads(survey)
        count = min(max(facts.gathered // _ROWS_AT_AN_ADDRESS, _FEWEST_ADDRESSES), _MOST_ADDRESSES)
        groups, oversized = hashed(chunk, layout.keys), np.array(list(facts.splits), np.int64)
        whole = (~np.isin(groups, oversized)).nonzero()[0]
        addresses = groups[whole] % count
        order, runs = whole[stable_order(addresses, count)], Segments.of(addresses, count)
        parcels = {
            address: _Parcel(position, chunk.take(order[runs.starts[address] : runs.stops[address]]))
            for address in runs.sizes.nonzero()[0].tolist()
        }
        for group, rows in rows_of(oversized, chunk, groups).items():
            if len(rows):
                splits = facts.splits[group]
                parts = [split.part(each, position) for split, each in zip(splits, samples(layout, rows), strict=True)]
                parcel = parcels.setdefault(group % count, _Parcel(position, layout.rows.empty_table()))
                parcel.oversized[group] = _Parts(rows.take([0]), splits, parts)
        return pa.table([list(parcels), list(map(pickle.dumps, parcels.values()))], schema=PARCELS)

    def _receive(self, packed: Sequence[bytes], survey: bytes | None) -> pa.Table:
        facts = Facts() if survey is None else pickle.loads(survey)
        # A shuffle delivers in any order. Blocks need the original one, and sums round alike in it.
        parcels = sorted(map(pickle.loads, packed), key=lambda parcel: parcel.position)
        rows, oversized = pa.concat_tables(parcel.rows for parcel in parcels), dict[int, list[_Parts]]()
        for parcel in parcels:
            for group, parts in parcel.oversized.items():
                oversized.setdefault(group, []).append(parts)
        tables = [self._of_whole(rows, facts)] if len(rows) else []
        return pa.concat_tables(tables + [self._of_parts(chunks, facts) for chunks in oversized.values()])

    def _of_whole(self, rows: pa.Table, facts: Facts) -> pa.Table:
        layout = self.layout
        groups, keys = grouped(rows, layout.keys)
        values = [with_labels(rows[name], facts.labels.get(name)) for name in layout.values]
        companions = {role: with_labels(rows[role], facts.labels.get(role)) for role in layout.companions}
        result = engine.evaluate(
            layout.job, layout.result, values, companions, groups, complete=False, shared_by=facts.shared_by
        )
        return layout.table(keys, result)

    def _of_parts(self, chunks: Sequence[_Parts], facts: Facts) -> pa.Table:
        columns = [
            split.rows([chunk.parts[at] for chunk in chunks], facts.shared_by)
            for at, split in enumerate(chunks[0].splits)
        ]
        return self.layout.table(chunks[0].keys, Result.of(self.layout.result, columns))
