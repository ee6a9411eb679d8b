"""A job's Arrow columns as NumPy arrays, each converted once for all its tasks, and checked rows of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ci_accessor.bootstrap.by_rows import GIVEN_ORDER
from ci_accessor.data.checks import suggestion
from ci_accessor.data.columns import Column, Kind, compact_numbers, encode, kind_of, label_code
from ci_accessor.data.design import DESIGN_COLUMNS, Design
from ci_accessor.data.groups import Groups
from ci_accessor.data.rules import DESIGN_RULES, MOST_COUNTS
from ci_accessor.data.sample import COVARIATE, Sample, usable
from ci_accessor.data.windows import Windows
from ci_accessor.engine.apply import Applied
from ci_accessor.engine.job import Job, Task
from ci_accessor.engine.result_types import LABEL_ROLES
from ci_accessor.kernels.segments import Array, nest, occurs
from ci_accessor.statistics.base import Unit

_NANOSECONDS_IN_A_DAY = 86_400e9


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
        whole = {role: own for role, own in given.items() if own.dtype.kind == "i"}  # Integers are quicker to check.
        for rule in task.rules:
            rule.check(columns | whole)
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
        columns: dict[str, Array] = {}
        labels, kind = {}, kind_of(self.columns[task.sources["value"][0]].type)
        for role, keys in task.sources.items():
            if not cells and role in task.analysis.split_by:
                continue
            if role == "value" and isinstance(task.analysis, Applied):
                held = [self.columns[key] for key in keys]
                task = replace(task, analysis=replace(task.analysis, frame=task.analysis.function.load(held)))
                columns |= {"value": _row_ranks(held), GIVEN_ORDER: np.arange(self.rows)}
            elif role in task.flags:
                columns[role], kind = self.flags(task, role), Kind.BOOLEAN if role == "value" else kind
            elif task.holds_labels(role):
                columns[role], labels[role] = self.labels(role, keys, declared=role in task.analysis.split_by)
            else:
                columns[role] = self._as_numbers(role, keys[0])
                if task.analysis.statistics[0].unit is Unit.SLOPE and kind_of(self.columns[keys[0]].type).temporal:
                    columns[role] = columns[role] / _NANOSECONDS_IN_A_DAY
        return Inputs(task, columns, labels, kind)

    def flags(self, task: Task, role: str) -> Array:
        """1 where the column holds the positive value, 0 where it holds another, and NaN where none."""
        codes, labels = self.labels(role, task.sources[role], declared=True)
        code = label_code(labels, task.positive)
        # A model may never predict it, and a column of one value shows no misspelling.
        if self._complete and code < 0 and len(labels) > 1 and role == task.flags[-1]:
            raise ValueError(
                f"positive={task.positive!r} does not occur. {suggestion(task.positive, labels[:1000].to_pylist())}"
            )
        return np.append(np.arange(len(labels)) == code, np.float32(np.nan))[codes]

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
            if (
                (role == "by" or role.startswith(COVARIATE))
                and self._complete
                and pa.types.is_dictionary(self.columns[keys[0]].type)
            ):
                codes, labels = occurring(codes, labels)
            self._labels[keys] = codes, labels
        return self._labels[keys]


def _row_ranks(columns: Sequence[Column]) -> Array:
    """Numbers that put rows in one order by what they hold, whatever the order they came in."""
    ranks = np.zeros(len(columns[0]), np.intp)
    for own in columns:
        if (count := int(ranks.max(initial=0)) + 1) < len(ranks) and not pa.types.is_nested(own.type):
            ranks = nest(ranks, count, encode(own, declared=False)[0] + 1)[0]
    return ranks


def occurring(codes: Array, labels: pa.Array) -> tuple[Array, pa.Array]:
    """Without the categories that no row has."""
    if (present := occurs(codes, len(labels))).all():
        return codes, labels
    return np.append(present.cumsum() - 1, -1)[codes], labels.filter(present)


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
    reader = Reader({key: distinct})
    uses = [(task, role) for task in job.tasks for role, keys in task.sources.items() if keys == (key,)]
    for task, role in uses:
        if role in task.flags:
            reader.flags(task, role)
    return reader.labels(uses[0][1], (key,), declared=True)[1]
