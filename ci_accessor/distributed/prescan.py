"""A first reading of the rows, for what no partition can know alone: sizes, labels, design and family size."""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import encode
from ci_accessor.data.design import Design
from ci_accessor.data.groups import Groups
from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.distributed.exchange import Fold, Layout, with_labels
from ci_accessor.distributed.keys import ROWS, distinct, first_rows, hashed
from ci_accessor.distributed.oversized.split import Limit, Split
from ci_accessor.engine.inputs import Inputs, all_labels, design_columns
from ci_accessor.kernels.segments import Array

GROUP = "group"  # A hash of the keys.


@dataclass(frozen=True)
class Facts:
    labels: dict[str, pa.Array] = field(default_factory=dict)
    family_size: int = 1
    design: Design | None = None  # Its strata are hashes.
    splits: dict[int, list[Split]] = field(default_factory=dict)  # Of each oversized group, for each task.
    gathered: int = 0  # The rows of the other groups.


@dataclass(frozen=True)
class _Count:
    cells: pa.Table  # The distinct groups and labels.
    units: pa.Table  # The distinct strata, clusters, pairs and populations.
    pilot: pa.Table


def with_hashes(inputs: Inputs, rows: pa.Table) -> Inputs:
    """With codes for clusters, strata and pairs that all chunks share."""
    columns = dict(inputs.columns)
    for role in columns.keys() & {"cluster", "strata", "paired"}:
        columns[role] = np.where(columns[role] < 0, -1, hashed(rows, inputs.task.sources[role]))
    return replace(inputs, columns=columns)


def samples(layout: Layout, rows: pa.Table) -> list[Sample]:
    """Some rows of one group, checked, for each task."""
    reader = layout.reader(rows)
    return [with_hashes(reader.inputs(task), rows).sample(Groups.whole(len(rows))) for task in layout.job.tasks]


@dataclass(frozen=True)
class Prescan:
    layout: Layout
    declared: Mapping[str, pa.Array]
    limit: Limit

    def fold(self) -> Fold[_Count]:
        return Fold(self._count, self._merge, self._finish, pa.schema({"facts": pa.large_binary()}))

    @np.errstate(all="ignore")
    def _count(self, chunk: pa.Table, position: int) -> _Count:
        layout, job, units = self.layout, self.layout.job, {ROWS: np.zeros(0)}
        if job.survey is not None:
            units = design_columns(with_hashes(layout.reader(chunk).inputs(job.survey), chunk))
            # The rows of a pair share one count, so theirs must not be added up.
            counts = None if "paired" in units else units.pop("counts", None)
            units[ROWS] = np.ones(len(chunk)) if counts is None else np.nan_to_num(counts)
        chunk = layout.in_groups(chunk)
        chunk = chunk.append_column(GROUP, pa.array(hashed(chunk, layout.keys)))
        cells, reader = chunk.select([GROUP, *job.labelled]), layout.reader(chunk)
        for at, task in enumerate(job.tasks if job.adjust else ()):  # An arm gets a row only where it has usable data.
            inputs = reader.inputs(task)
            keep = inputs.checked(inputs.columns, len(chunk))[1] if task.cell_keys else None
            cells = cells.append_column(f"usable{at}", pa.array(np.ones(len(chunk), bool) if keep is None else keep))
        rng = np.random.default_rng(position)
        sampled = rng.choice(len(chunk), rng.binomial(len(chunk), self.limit.rate), replace=False)
        return _Count(distinct(cells), distinct(pa.table(units)), chunk.drop_columns(layout.keys).take(sampled))

    def _merge(self, counts: Sequence[_Count]) -> _Count:
        cells, units = (distinct(pa.concat_tables(getattr(own, name) for own in counts)) for name in ("cells", "units"))
        return _Count(cells, units, pa.concat_tables(own.pilot for own in counts).combine_chunks())

    @np.errstate(all="ignore")
    def _finish(self, count: _Count) -> pa.Table:
        layout, job, cells = self.layout, self.layout.job, count.cells
        labels = {key: all_labels(job, key, with_labels(cells[key], self.declared.get(key))) for key in job.labelled}
        codes = {key: encode(with_labels(cells[key], labels[key]), declared=True)[0] for key in job.labelled}
        (numbers, firsts), family_size = first_rows(cells, [GROUP]), 0
        for at, task in enumerate(job.tasks):
            n = cells[f"usable{at}"].to_numpy().astype(float) if job.adjust else np.ones(len(cells))
            own = task.cells(Moments(n), numbers.numbers, len(firsts), codes, labels)
            task.analysis.check_labels(own.labels)
            family_size += task.analysis.intervals_in(own) if job.adjust else 0
        groups, rows = firsts[GROUP].to_numpy(), np.bincount(numbers.numbers, cells[ROWS].to_numpy()).astype(np.int64)
        self.limit.check(rows.max(initial=0))
        splits = {
            group: [
                Split.of(task, sample, self.limit)
                for task, sample in zip(job.tasks, samples(layout, pilot), strict=True)
            ]
            for group, pilot in rows_of(
                groups[rows > self.limit.rows], count.pilot, count.pilot[GROUP].to_numpy()
            ).items()
        }
        units = {name: count.units[name].to_numpy() for name in count.units.column_names}
        if "paired" not in units:
            units["counts"] = units[ROWS]
        design = None if job.survey is None else Design.of(units, len(count.units))
        facts = Facts(labels, family_size, design, splits, int(rows[rows <= self.limit.rows].sum()))
        return pa.table({"facts": pa.array([pickle.dumps(facts)], pa.large_binary())})


def rows_of(groups: Array, table: pa.Table, own: Array) -> dict[int, pa.Table]:
    """The rows of each of these groups, given each row's `own`."""
    chosen = np.isin(own, groups).nonzero()[0]
    chosen = chosen[own[chosen].argsort(kind="stable")]
    starts, stops = (own[chosen].searchsorted(groups, side) for side in ("left", "right"))
    return {
        int(group): table.take(chosen[start:stop]) for group, start, stop in zip(groups, starts, stops, strict=True)
    }
