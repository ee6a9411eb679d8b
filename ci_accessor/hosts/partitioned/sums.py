"""Calls that need only a few sums of each group, so that memory follows the groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ci_accessor import engine
from ci_accessor.analyses.comparison import Cells, Comparison
from ci_accessor.analyses.shares import Shares
from ci_accessor.data.columns import encode
from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import SURVEY_ROLES
from ci_accessor.data.segments import Segments
from ci_accessor.hosts.partitioned.keys import ROWS, distinct, grouped, numbered
from ci_accessor.hosts.partitioned.layout import Fold, Layout, with_labels
from ci_accessor.inputs import read
from ci_accessor.job import Job


@dataclass(frozen=True)
class _Tally:
    """A row of keys for each cell, and each value column's moments."""

    cells: pa.Table
    moments: list[Moments]


@dataclass(frozen=True)
class MomentPlan:
    """`declared` holds the categories of the columns that have their own."""

    layout: Layout
    declared: Mapping[str, pa.Array]

    @property
    def cell_keys(self) -> list[str]:
        return [*self.layout.keys, *self.layout.labelled]

    def fold(self) -> Fold[_Tally]:
        return Fold(
            self._summarise, self._merge, lambda tally: self.finish(tally.cells, tally.moments), self.layout.schema
        )

    @np.errstate(all="ignore")
    def _summarise(self, chunk: pa.Table, position: int) -> _Tally:
        layout, needs = self.layout, self.layout.job.cell_needs
        assert needs is not None
        groups, cells = grouped(chunk.select(self.cell_keys or layout.values), self.cell_keys)
        shared = read(layout.job, {role: chunk[role] for role in layout.companions if role != "by"})
        return _Tally(
            cells, [shared.with_column("value", chunk[name]).moments(groups, needs) for name in layout.values]
        )

    @np.errstate(all="ignore")
    def _merge(self, tallies: Sequence[_Tally]) -> _Tally:
        groups, cells = grouped(pa.concat_tables(tally.cells for tally in tallies), self.cell_keys)
        order = slice(None) if groups.order is None else groups.order
        columns = zip(*(tally.moments for tally in tallies), strict=True)
        return _Tally(cells, [Moments.combine(parts).take(order).merge(Segments(groups.sizes)) for parts in columns])

    @np.errstate(all="ignore")
    def finish(self, cells: pa.Table, moments: Sequence[Moments]) -> pa.Table:
        """For a comparison or with `adjust`, these must be all the cells."""
        layout, job = self.layout, self.layout.job
        if not isinstance(job.analysis, Comparison):
            return layout.table(cells, engine.evaluate_moments(job, layout.result, moments))
        arm, labels = encode(with_labels(cells["by"], self.declared.get("by")), declared=True)
        job.analysis.check_labels({"by": labels})
        group, count = numbered(cells, layout.keys)
        order, columns = np.lexsort([arm, group]), []
        for own in moments:
            kept = order[(own.n[order] > 0) & (arm[order] >= 0)]
            columns.append(Cells(own.take(kept), Segments.of(group[kept], count), arm[kept], labels))
        result = engine.evaluate_cells(job, layout.result, columns)
        return layout.table(cells.take(np.unique(group, return_index=True)[1]), result)


@dataclass(frozen=True)
class CountPlan:
    """Shares, from the number of rows in each category of each group."""

    layout: Layout
    declared: Mapping[str, pa.Array]

    @staticmethod
    def suits(job: Job) -> bool:
        return isinstance(job.analysis, Shares) and job.roles.isdisjoint({"counts", *SURVEY_ROLES})

    def fold(self) -> Fold[list[pa.Table]]:
        return Fold(self._summarise, self._merge, self._finish, self.layout.schema)

    def _summarise(self, chunk: pa.Table, position: int) -> list[pa.Table]:
        return [distinct(chunk.select([*self.layout.keys, name])) for name in self.layout.values]

    def _merge(self, summaries: Sequence[list[pa.Table]]) -> list[pa.Table]:
        return [distinct(pa.concat_tables(parts)) for parts in zip(*summaries, strict=True)]

    def _finish(self, counted: list[pa.Table]) -> pa.Table:
        layout = self.layout
        rows = pa.concat_tables(counted, promote_options="default")  # A column is null in the others' rows.
        groups, keys = grouped(rows, layout.keys)
        job = replace(layout.job, roles=layout.job.roles | {"counts"})
        values = [with_labels(rows[name], self.declared.get(name)) for name in layout.values]
        return layout.table(keys, engine.evaluate(job, layout.result, values, {"counts": rows[ROWS]}, groups))
