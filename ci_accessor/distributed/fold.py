"""Calls that need only the moments of each cell, so that memory follows the groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from ci_accessor.data.cells import Cells
from ci_accessor.data.columns import encode
from ci_accessor.data.moments import Moments
from ci_accessor.distributed.exchange import Fold, Layout, with_labels
from ci_accessor.distributed.keys import first_rows
from ci_accessor.engine.inputs import all_labels
from ci_accessor.engine.job import Task
from ci_accessor.engine.run import evaluate_cells
from ci_accessor.engine.summing import sum_moments


@dataclass(frozen=True)
class Tally:
    """For some tasks that are split alike: a row of keys and labels for each cell, and each task's moments."""

    cells: pa.Table
    moments: list[Moments]


_Tallies: TypeAlias = dict[tuple[str, ...], Tally]


@dataclass(frozen=True)
class MomentFold:
    layout: Layout
    declared: Mapping[str, pa.Array]

    def fold(self) -> Fold[_Tallies]:
        return Fold(self._summarise, self._merge, self.finish, self.layout.schema)

    def _names(self, cell_keys: tuple[str, ...]) -> list[str]:
        return [*self.layout.keys, *cell_keys]

    @np.errstate(all="ignore")
    def _summarise(self, chunk: pa.Table, position: int) -> _Tallies:
        chunk, tallies = self.layout.in_groups(chunk), {}
        reader = self.layout.reader(chunk)
        # The labels of a column that is read as flags are tallied too, to tell whether the positive one occurs.
        flagged: dict[tuple[str, ...], list[Task]] = {
            (key,): [] for task in self.layout.job.tasks for key in task.flag_keys
        }
        for keys, tasks in (flagged | self.layout.job.by_cell_keys()).items():
            codes, cells = first_rows(chunk, self._names(keys))
            tallies[keys] = Tally(cells, sum_moments([reader.inputs(task, cells=False) for task in tasks], codes))
        return tallies

    @np.errstate(all="ignore")
    def _merge(self, summaries: Sequence[_Tallies]) -> _Tallies:
        merged = {}
        for keys in summaries[0]:
            codes, cells = first_rows(pa.concat_tables(own[keys].cells for own in summaries), self._names(keys))
            tasks = map(Moments.combine, zip(*(own[keys].moments for own in summaries), strict=True))
            merged[keys] = Tally(cells, [Cells.of_parts(own, codes.numbers, len(cells), {}, {}).data for own in tasks])
        return merged

    @np.errstate(all="ignore")
    def finish(self, tallies: _Tallies) -> pa.Table:
        layout, job = self.layout, self.layout.job
        stacked = pa.concat_tables((tally.cells for tally in tallies.values()), promote_options="default")
        numbers, groups = first_rows(stacked, layout.keys)
        parts = np.split(numbers.numbers, np.cumsum([len(tally.cells) for tally in tallies.values()])[:-1])
        group, moments = (
            dict(zip(tallies, parts, strict=True)),
            {keys: iter(own.moments) for keys, own in tallies.items()},
        )
        labels = {key: all_labels(job, key, with_labels(stacked[key], self.declared.get(key))) for key in job.labelled}
        cells = []
        for task in job.tasks:
            keys, own = task.cell_keys, tallies[task.cell_keys].cells
            codes = {key: encode(with_labels(own[key], labels[key]), declared=True)[0] for key in keys}
            cells.append(task.cells(next(moments[keys]), group[keys], len(groups), codes, labels))
        return layout.table(groups, evaluate_cells(job, cells))
