"""A first reading of the rows, for what no partition can know alone: sizes, labels and a count of intervals."""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import encode
from ci_accessor.data.groups import Groups
from ci_accessor.data.sample import Sample, usable
from ci_accessor.data.segments import Array
from ci_accessor.hosts.partitioned.keys import ROWS, distinct, grouped, hashed
from ci_accessor.hosts.partitioned.layout import Fold, Layout, with_labels
from ci_accessor.inputs import read
from ci_accessor.oversized.split import Limit, Split

GROUP = "group"  # A hash of the keys.


@dataclass(frozen=True)
class Facts:
    labels: dict[str, pa.Array] = field(default_factory=dict)
    shared_by: int = 1
    splits: dict[int, list[Split]] = field(default_factory=dict)  # Of each oversized group, for each value column.
    gathered: int = 0  # The rows of the other groups.


@dataclass(frozen=True)
class _Count:
    cells: pa.Table  # The distinct groups and labels.
    pilot: pa.Table


def samples(layout: Layout, rows: pa.Table) -> list[Sample]:
    """Some rows of one group, checked, for each value column. Clusters get codes that all chunks share."""
    shared = read(layout.job, {role: rows[role] for role in layout.companions})
    if "cluster" in shared.columns:
        codes = np.where(shared.columns["cluster"] < 0, -1, hashed(rows, ["cluster"]))
        shared = replace(shared, columns=shared.columns | {"cluster": codes}, labels={})
    return [shared.with_column("value", rows[name]).sample(Groups.whole(len(rows))) for name in layout.values]


@dataclass(frozen=True)
class Census:
    layout: Layout
    declared: Mapping[str, pa.Array]
    limit: Limit

    def fold(self) -> Fold[_Count]:
        return Fold(self._count, self._merge, self._finish, pa.schema({"facts": pa.large_binary()}))

    def _count(self, chunk: pa.Table, position: int) -> _Count:
        layout = self.layout
        chunk = chunk.append_column(GROUP, pa.array(hashed(chunk, layout.keys)))
        cells = chunk.select([GROUP, *layout.labelled])
        if layout.job.adjust and "by" in layout.companions:  # An arm gets a row only where it has usable data.
            shared = read(layout.job, {role: chunk[role] for role in layout.companions})
            for name in layout.values:
                _, keep = shared.with_column("value", chunk[name]).rows(Groups.whole(len(chunk)))
                cells = cells.append_column(
                    name, pa.array(np.where(True if keep is None else keep, np.zeros(len(chunk)), np.nan))
                )
        rng = np.random.default_rng(position)
        sampled = rng.choice(len(chunk), rng.binomial(len(chunk), self.limit.rate), replace=False)
        return _Count(distinct(cells), chunk.drop_columns(layout.keys).take(sampled))

    def _merge(self, counts: Sequence[_Count]) -> _Count:
        cells = distinct(pa.concat_tables(count.cells for count in counts))
        return _Count(cells, pa.concat_tables(count.pilot for count in counts).combine_chunks())

    @np.errstate(all="ignore")
    def _finish(self, count: _Count) -> pa.Table:
        layout, job, cells = self.layout, self.layout.job, count.cells
        labels = {
            name: encode(with_labels(cells[name], self.declared.get(name)), declared=True)[1]
            for name in layout.labelled
        }
        job.analysis.check_labels(labels)
        sizes = distinct(cells.select([GROUP, ROWS]))
        groups, rows = sizes[GROUP].to_numpy(), sizes[ROWS].to_numpy()
        self.limit.check(rows.max(initial=0))
        splits = {
            group: [Split.of(job, sample, self.limit) for sample in samples(layout, pilot)]
            for group, pilot in rows_of(
                groups[rows > self.limit.rows], count.pilot, count.pilot[GROUP].to_numpy()
            ).items()
        }
        shared_by = self._intervals(cells, labels) if job.adjust else 1
        facts = Facts(labels, shared_by, splits, int(rows[rows <= self.limit.rows].sum()))
        return pa.table({"facts": pa.array([pickle.dumps(facts)], pa.large_binary())})

    def _intervals(self, cells: pa.Table, labels: Mapping[str, pa.Array]) -> int:
        """The cells get as many intervals as the rows that they stand for."""
        job, groups, total = self.layout.job, grouped(cells, [GROUP])[0], 0
        shared = read(job, {"by": with_labels(cells["by"], labels["by"])} if "by" in labels else {})
        for name in self.layout.values:
            column = cells[name] if name in cells.column_names else pa.nulls(len(cells))
            inputs = shared.with_column("value", with_labels(column, labels.get(name)))
            columns, segments = groups.gather(inputs.columns)
            total += job.analysis.intervals_in(Sample(columns, segments, labels=inputs.labels).filter(usable(columns)))
        return total


def rows_of(groups: Array, table: pa.Table, own: Array) -> dict[int, pa.Table]:
    """The rows of each of these groups, given each row's `own`."""
    chosen = np.isin(own, groups).nonzero()[0]
    chosen = chosen[own[chosen].argsort(kind="stable")]
    starts, stops = (own[chosen].searchsorted(groups, side) for side in ("left", "right"))
    return {
        int(group): table.take(chosen[start:stop]) for group, start, stop in zip(groups, starts, stops, strict=True)
    }
