"""A result table, and how the rows of batches and tasks come together in it."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import Column, to_arrow
from ci_accessor.data.texts import Texts
from ci_accessor.engine.analysis import Rows
from ci_accessor.engine.job import Job, ResultSchema, Task
from ci_accessor.kernels.segments import Array


@dataclass
class Result:
    """The result's own columns, with the group and the task that each row belongs to."""

    job: Job
    rows: Rows
    task: Array

    @classmethod
    def of(cls, job: Job, tasks: Sequence[Rows]) -> Result:
        """From each task's rows: by group, then by arm if there are arms, then by task."""
        types = job.schema.keys

        def with_keys(task: Task, rows: Rows) -> Rows:
            keys = rows.keys | {
                name: pa.repeat(pa.scalar(key, types[name]), len(rows.group)) for name, key in task.keys.items()
            }
            return replace(rows, keys={name: keys[name].cast(types[name]) for name in types})

        rows = Rows.concatenate(list(map(with_keys, job.tasks, tasks)))
        task = np.arange(len(tasks), dtype=np.int32).repeat([len(own.group) for own in tasks])
        if len(tasks) > 1 and rows.rank is not None:
            order = np.lexsort([rows.rank, rows.group])
        elif np.count_nonzero(rows.group[1:] < rows.group[:-1]):
            order = rows.group.argsort(kind="stable")
        else:
            return cls(job, rows, task)
        return cls(job, rows.take(order), task[order])

    @property
    def schema(self) -> ResultSchema:
        return self.job.schema

    @property
    def group(self) -> Array:
        return self.rows.group

    def named(self, key: str) -> Array:
        """For one of `schema.named`, each row's position among the picked columns."""
        return np.array([task.named[key] for task in self.job.tasks], np.int32)[self.task]

    def arrow(self, name: str) -> Column:
        """A key or field, with null for what is missing."""
        if name in self.schema.keys:
            return self.rows.keys[name]
        field = self.rows.fields[name]
        return field.to_arrow() if isinstance(field, Texts) else to_arrow(field, self.schema.fields[name])

    def arrows(self) -> dict[str, Column]:
        return {name: self.arrow(name) for name in (*self.schema.keys, *self.schema.fields)}


class Collector:
    """Takes the rows of batches of groups, in any order and from any thread.

    If each of `groups` gets one row, that goes straight to its place, since a table of windows is as long as the data.
    """

    def __init__(self, groups: int | None) -> None:
        self._lock, self._groups = threading.Lock(), groups
        self._parts: list[Rows] = []
        self._fields: dict[str, Any] = {}

    def add(self, positions: Array, rows: Rows) -> None:
        if self._groups is None or self._groups == len(positions):
            return self._parts.append(replace(rows, group=positions[rows.group]))
        is_run = len(positions) > 100 and (np.diff(positions) == 1).all()
        place = slice(positions[0], positions[-1] + 1) if is_run else positions
        with self._lock:
            for name, field in rows.fields.items():
                if name not in self._fields:
                    self._fields[name] = (
                        Texts.same(self._groups, None)
                        if isinstance(field, Texts)
                        else np.empty(self._groups, np.int64 if name == "n" else float)
                    )
                self._fields[name][place] = field
        return None

    def rows(self) -> Rows:
        return (
            Rows(np.arange(self._groups or 0, dtype=np.int32), {}, self._fields)
            if self._fields
            else Rows.concatenate(self._parts)
        )
