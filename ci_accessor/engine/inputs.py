"""A job's Arrow columns as NumPy arrays, each converted once for all its tasks, and checked rows of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import Column, Kind, compact_numbers, encode, kind_of
from ci_accessor.data.design import DESIGN_COLUMNS, Design
from ci_accessor.data.groups import Groups
from ci_accessor.data.rules import DESIGN_RULES, MOST_COUNTS
from ci_accessor.data.sample import Sample, usable
from ci_accessor.data.windows import Windows
from ci_accessor.engine.job import Job, Task
from ci_accessor.engine.result_types import LABEL_ROLES
from ci_accessor.kernels.segments import Array, nest


@dataclass
class Inputs:
    """The columns of one task by role. Numbers become floats when they are served, a cache's worth at a time."""

    task: Task
    columns: dict[str, Array]
    labels: dict[str, pa.Array]
    kind: Kind

    def checked(self, given: Mapping[str, Array], rows: int) -> tuple[dict[str, Array], Array | None]:
        """Some rows as a sample holds them, and which of them are usable."""
        task = self.task
        columns = {role: own if task.holds_labels(role) else np.asarray(own, float) for role, own in given.items()}
        for role, constant in task.constants.items():
            columns[role] = np.full(rows, constant)
        for rule in task.rules:
            rule.check(columns)
        return columns, usable(columns)

    def rows(self, groups: Groups) -> tuple[Sample, Array | None]:
        """All the rows of the groups, and which of them are usable."""
        columns, segments = groups.gather(self.columns)
        columns, keep = self.checked(columns, int(segments.sizes.sum()))
        if self.task.is_survey and "sampled" not in columns:
            columns["sampled"] = Design.sampled_within(segments, columns)
        return Sample(columns, segments, self.kind, self.labels), keep

    def sample(self, groups: Groups) -> Sample:
        sample, keep = self.rows(groups)
        return sample.filter(keep)

    def windows(self, groups: Groups) -> Windows:
        span = groups.span()
        rows, keep = self.rows(span)
        starts = groups.starts - span.starts[0]
        stops = starts + groups.sizes
        if keep is None:
            return Windows.of(rows, starts, stops)
        kept_before = np.append(0, keep.cumsum())
        return Windows.of(rows.filter(keep), kept_before[starts], kept_before[stops])


class Reader:
    """Unless `complete`, these are some of the rows, and columns that are labelled must declare all their labels."""

    def __init__(self, columns: Mapping[str, Column], *, complete: bool = True) -> None:
        self.columns, self._complete = columns, complete
        self.rows = len(next(iter(columns.values())))
        self._numbers: dict[str, Array] = {}
        self._labels: dict[tuple[str, ...], tuple[Array, pa.Array]] = {}

    def inputs(self, task: Task, *, cells: bool = True) -> Inputs:
        """Without `cells`, the columns that split the groups are not read."""
        columns, labels = {}, {}
        for role, keys in task.sources.items():
            if not cells and role in task.analysis.split_by:
                continue
            if task.holds_labels(role):
                columns[role], labels[role] = self.labels(role, keys, declared=role in task.analysis.split_by)
            else:
                columns[role] = self._as_numbers(role, keys[0])
        return Inputs(task, columns, labels, kind_of(self.columns[task.sources["value"][0]].type))

    def _as_numbers(self, role: str, key: str) -> Array:
        if key not in self._numbers:
            self._numbers[key] = compact_numbers(self.columns[key])
            if role == "counts" and (total := np.nansum(self._numbers[key], dtype=float)) > MOST_COUNTS:
                raise ValueError(f"`counts` add up to {total:.3g}, and the limit is {MOST_COUNTS:.0e}. Use weights=.")
        return self._numbers[key]

    def labels(self, role: str, keys: tuple[str, ...], *, declared: bool) -> tuple[Array, pa.Array]:
        """Each row's code, -1 if missing, and the labels. Those of several columns are only numbered."""
        if keys not in self._labels:
            codes, labels = encode(self.columns[keys[0]], declared=declared)
            for key in keys[1:]:
                own = encode(self.columns[key], declared=False)[0]
                pairs = nest(codes + 1, int(codes.max(initial=0)) + 2, own + 1)[0]
                codes = np.where((codes < 0) | (own < 0), -1, pairs)
            if role == "by" and self._complete and pa.types.is_dictionary(self.columns[keys[0]].type):
                codes, labels = occurring(codes, labels)
            self._labels[keys] = codes, labels
        return self._labels[keys]


def occurring(codes: Array, labels: pa.Array) -> tuple[Array, pa.Array]:
    """Without the categories that no row has."""
    present = np.zeros(len(labels) + 1, bool)
    present[codes] = True
    if present[:-1].all():
        return codes, labels
    return np.append(present[:-1].cumsum() - 1, -1)[codes], labels.filter(present[:-1])


def design_columns(inputs: Inputs) -> dict[str, Array]:
    """Those that say how the rows were drawn, checked."""
    rows = len(inputs.columns["value"])
    given = inputs.columns | {role: np.full(rows, value) for role, value in inputs.task.constants.items()}
    columns = {
        role: given[role] if role in LABEL_ROLES else np.asarray(given[role], float)
        for role in DESIGN_COLUMNS
        if role in given
    }
    for rule in DESIGN_RULES:
        if rule.role in columns:
            rule.check(columns)
    return columns


def all_labels(job: Job, key: str, distinct: Column) -> pa.Array:
    """Those of a labelled column, from its distinct values."""
    role = next(role for task in job.tasks for role, keys in task.sources.items() if keys == (key,))
    return Reader({key: distinct}).labels(role, (key,), declared=True)[1]
