"""Calls that need the rows: whole groups go to one worker, and of an oversized group only its parts."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pyarrow as pa

from ci_accessor import engine
from ci_accessor.hosts.partitioned.census import Census, Facts, rows_of, samples
from ci_accessor.hosts.partitioned.keys import grouped, hashed
from ci_accessor.hosts.partitioned.layout import GROUP, Exchange, Layout, with_labels
from ci_accessor.oversized.split import Limit

_POSITION, _PART = "position", "part"


@dataclass(frozen=True)
class GatherPlan:
    layout: Layout
    declared: Mapping[str, pa.Array]

    @property
    def _sent(self) -> pa.Schema:
        """A row is one of the data, or holds the keys and a part of an oversized group."""
        added = {GROUP: pa.int64(), _POSITION: pa.int64(), _PART: pa.large_binary()}
        return pa.schema([*self.layout.rows, *pa.schema(added)])

    def exchange(self) -> Exchange:
        layout = self.layout
        survey = Census(layout, self.declared, Limit.of(layout.job)).fold()
        needs_survey = layout.job.adjust or bool(layout.labelled)
        return Exchange(survey, self._send, self._sent, self._receive, needs_survey, layout.schema)

    def _send(self, chunk: pa.Table, position: int, survey: bytes) -> pa.Table:
        layout, splits = self.layout, pickle.loads(survey).splits
        groups, oversized = hashed(chunk, layout.keys), np.array(list(splits), np.int64)
        added = [pa.array(groups), pa.array(position + np.arange(len(chunk))), pa.nulls(len(chunk), pa.large_binary())]
        chunk = pa.table([*chunk.columns, *added], self._sent.names)
        if not splits:
            return chunk
        sent = [chunk.filter(~np.isin(groups, oversized))]
        for group, rows in rows_of(oversized, chunk).items():
            if len(rows):
                columns = zip(splits[group], samples(layout, rows), strict=True)
                part = pickle.dumps([(split, split.part(sample, position)) for split, sample in columns])
                first = rows.select([*layout.keys, GROUP, _POSITION]).take([0])
                sent.append(first.append_column(_PART, pa.array([part], pa.large_binary())))
        return pa.concat_tables(sent, promote_options="default")

    def _receive(self, rows: pa.Table, survey: bytes | None) -> pa.Table:
        facts = Facts({}, 1, {}) if survey is None else pickle.loads(survey)
        # A shuffle delivers in any order. Blocks need the original one, and sums round alike in it.
        rows = rows.take(rows[_POSITION].to_numpy().argsort(kind="stable"))
        parts = rows.filter(rows[_PART].is_valid())
        whole = rows.filter(rows[_PART].is_null()) if len(parts) else rows
        tables = [self._of_whole(whole, facts)] if len(whole) else []
        tables += [self._of_parts(own, facts) for own in rows_of(np.unique(parts[GROUP].to_numpy()), parts).values()]
        return pa.concat_tables(tables)

    def _of_whole(self, rows: pa.Table, facts: Facts) -> pa.Table:
        layout = self.layout
        groups, keys = grouped(rows, layout.keys)
        values = [with_labels(rows[name], facts.labels.get(name)) for name in layout.values]
        companions = {role: with_labels(rows[role], facts.labels.get(role)) for role in layout.companions}
        result = engine.evaluate(
            layout.job, layout.result, values, companions, groups, complete=False, shared_by=facts.shared_by
        )
        return layout.table(keys, result)

    def _of_parts(self, rows: pa.Table, facts: Facts) -> pa.Table:
        columns = zip(*map(pickle.loads, rows[_PART].to_pylist()), strict=True)
        found = [own[0][0].rows(list(map(itemgetter(1), own)), facts.shared_by) for own in columns]
        return self.layout.table(rows, engine.assemble(self.layout.result, found))
