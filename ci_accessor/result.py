"""A result table, and how the rows of batches and columns come together in it."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ci_accessor.analyses.base import Rows
from ci_accessor.data.columns import Column, Kind, encode, kind_of, to_arrow
from ci_accessor.data.segments import Array
from ci_accessor.data.texts import Texts
from ci_accessor.job import ResultSchema


@dataclass
class Result:
    """The result's own columns, with the group and the value column that each row belongs to."""

    schema: ResultSchema
    rows: Rows
    column: Array

    @classmethod
    def of(cls, schema: ResultSchema, columns: Sequence[Rows]) -> Result:
        """From each value column's rows: by group, then by arm if there are arms, then by column."""
        columns = [
            replace(rows, keys={name: rows.keys[name].cast(dtype) for name, dtype in schema.keys.items()})
            for rows in columns
        ]
        if len(columns) == 1:
            rows, column = columns[0], np.zeros(len(columns[0].group), np.intp)
        else:
            rows = Rows.concatenate(columns)
            column = np.arange(len(columns)).repeat([len(each.group) for each in columns])
        if len(columns) > 1 and "by" in schema.keys:
            order = np.lexsort([encode(rows.keys["by"], declared=False)[0], rows.group])
        elif np.count_nonzero(rows.group[1:] < rows.group[:-1]):
            order = rows.group.argsort(kind="stable")
        else:
            return cls(schema, rows, column)
        return cls(schema, rows.take(order), column[order])

    @property
    def group(self) -> Array:
        return self.rows.group

    def arrow(self, name: str) -> Column:
        """A key or field, with null for what is missing."""
        if name in self.schema.keys:
            return self.rows.keys[name]
        field = self.rows.fields[name]
        return field.to_arrow() if isinstance(field, Texts) else to_arrow(field, self.schema.fields[name])

    def arrows(self) -> dict[str, Column]:
        return {name: self.arrow(name) for name in (*self.schema.keys, *self.schema.fields)}


class Collector:
    """Takes the rows of batches of groups, in any order and from any thread."""

    def __init__(self) -> None:
        self._parts: list[Rows] = []

    def add(self, positions: Array, rows: Rows) -> None:
        self._parts.append(replace(rows, group=positions[rows.group]))

    def rows(self) -> Rows:
        return Rows.concatenate(self._parts)


class OneRowEach:
    """A collector that puts each row straight in its place, since a table of windows is as long as the data."""

    def __init__(self, schema: ResultSchema, groups: int) -> None:
        self._lock, self._groups = threading.Lock(), groups
        self._fields: dict[str, Any] = {
            name: Texts.same(groups, None) if kind_of(dtype) is Kind.TEXT else np.empty(groups, _holder(dtype))
            for name, dtype in schema.fields.items()
        }

    def add(self, positions: Array, rows: Rows) -> None:
        is_run = len(positions) > 100 and (np.diff(positions) == 1).all()
        place = slice(positions[0], positions[-1] + 1) if is_run else positions
        with self._lock:
            for name, field in self._fields.items():
                field[place] = rows.fields[name]

    def rows(self) -> Rows:
        return Rows(np.arange(self._groups, dtype=np.int32), {}, self._fields)


def _holder(dtype: pa.DataType) -> type:
    return np.int64 if dtype == pa.int64() else float
