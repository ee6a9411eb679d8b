"""A checked call, without its data: what travels to wherever the rows are."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import pyarrow as pa

from ci_accessor.data.cells import Cells
from ci_accessor.data.columns import Kind, kind_of
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import DESIGN_RULES, Rule
from ci_accessor.engine.analysis import Analysis, Labels, Types
from ci_accessor.engine.estimates import is_survey
from ci_accessor.engine.result_types import LABEL_ROLES, check_companion
from ci_accessor.kernels.lazy import lazy, without_lazy
from ci_accessor.kernels.segments import Array


@dataclass(frozen=True)
class ResultSchema:
    """The columns that the core adds to the groups' keys. The keys in `named` hold names of the picked columns."""

    named: tuple[str, ...]
    keys: dict[str, pa.DataType]
    fields: dict[str, pa.DataType]


@dataclass(frozen=True)
class Task:
    """One analysis of one column. `sources` has the keys of the columns behind each role; labels may take several."""

    analysis: Analysis
    sources: Mapping[str, tuple[str, ...]]
    constants: Mapping[str, float] = field(default_factory=dict)  # Roles that are one number for all rows.
    named: Mapping[str, int] = field(default_factory=dict)  # Positions among the picked columns, by result key.

    def __getstate__(self) -> dict[str, Any]:
        return without_lazy(self)

    @lazy
    def moments(self) -> MomentSpec | None:
        return self.analysis.moments

    @lazy
    def rules(self) -> list[Rule]:
        return [
            rule for rule in DESIGN_RULES if rule.role in self.sources or rule.role in self.constants
        ] + self.analysis.rules

    @property
    def is_survey(self) -> bool:
        return is_survey({*self.sources, *self.constants}, self.analysis.statistics)

    @property
    def cell_keys(self) -> tuple[str, ...]:
        return tuple(self.sources[role][0] for role in self.analysis.split_by)

    def holds_labels(self, role: str) -> bool:
        return role in LABEL_ROLES or role in self.analysis.split_by

    def cells(
        self, parts: Moments, group: Array, count: int, codes: Mapping[str, Array], labels: Labels
    ) -> Cells[Moments]:
        """From the moments that an engine summed, with each part's group. Codes and labels are by column key."""
        keys = {role: self.sources[role][0] for role in self.analysis.split_by}
        own_codes, own_labels = ({role: found[key] for role, key in keys.items()} for found in (codes, labels))
        return Cells.of_parts(parts, group, count, own_codes, own_labels)

    def schema(self, types: Types) -> ResultSchema:
        own = {role: types[keys[0]] for role, keys in self.sources.items()} | dict.fromkeys(
            self.constants, pa.float64()
        )
        return ResultSchema(tuple(self.named), self.analysis.key_types(own), self.analysis.field_types(own))


@dataclass(frozen=True)
class Job:
    """`types` has every column that is read, by key: first the picked ones, and then the companions."""

    tasks: tuple[Task, ...]
    types: Mapping[str, pa.DataType]
    schema: ResultSchema
    adjust: bool = False

    @property
    def tabular(self) -> bool:
        return self.tasks[0].analysis.tabular

    @property
    def survey(self) -> Task | None:
        """A task that has the design of the whole frame, which all share."""
        return next((task for task in self.tasks if task.is_survey), None)

    @property
    def labelled(self) -> list[str]:
        """The columns whose distinct values every batch must know."""
        return list(dict.fromkeys(key for task in self.tasks for key in task.cell_keys))

    def by_cell_keys(self) -> dict[tuple[str, ...], list[Task]]:
        """The tasks that split their groups alike, and so can share one grouping."""
        alike: dict[tuple[str, ...], list[Task]] = {}
        for task in self.tasks:
            alike.setdefault(task.cell_keys, []).append(task)
        return alike


@dataclass(frozen=True)
class Request:
    """A job but for its columns. `companions` are as the user gave them, by key, for the host to find."""

    task: Task
    companions: Mapping[str, Any]
    adjust: bool = False

    def holds_labels(self, key: str) -> bool:
        return any(key in keys and self.task.holds_labels(role) for role, keys in self.task.sources.items())

    def bind(self, picked: Sequence[tuple[Hashable, pa.DataType]], companions: Types) -> Job:
        """The job on these value columns, or a `TypeError` that names the one at fault."""
        for role, keys in self.task.sources.items():
            for key in keys:
                name = self.companions[key] if isinstance(self.companions[key], str) else None
                check_companion(role, companions[key], labels=self.task.holds_labels(role), name=name)
        types = {f"value{at}": dtype for at, (_, dtype) in enumerate(picked)}
        tasks = [
            replace(self.task, sources={"value": (key,), **self.task.sources}, named={"column": at})
            for at, key in enumerate(types)
        ]
        types, schemas = {**types, **companions}, dict[pa.DataType, ResultSchema]()
        for task, (name, dtype) in zip(tasks, picked, strict=True):
            try:
                schemas[dtype] = schemas.get(dtype) or task.schema(types)
            except TypeError as error:
                named = "The column" if name is None else f"Column {name!r}"
                raise TypeError(str(error).replace("The column", named, 1)) from None
        return Job(tuple(tasks), types, reduce(partial(_merged, picked), schemas.values()), self.adjust)


def _merged(columns: Sequence[tuple[Hashable, pa.DataType]], first: ResultSchema, other: ResultSchema) -> ResultSchema:
    keys = {name: dtype if dtype == other.keys[name] else pa.large_string() for name, dtype in first.keys.items()}
    fields = {name: _common(dtype, other.fields[name], columns) for name, dtype in first.fields.items()}
    return ResultSchema(first.named, keys, fields)


def _common(first: pa.DataType, second: pa.DataType, columns: Sequence[tuple[Hashable, pa.DataType]]) -> pa.DataType:
    if first == second:
        return first
    kind = kind_of(first)
    if kind is kind_of(second) and (kind is Kind.DURATION or first.tz == second.tz):
        return first if first.unit == "ns" else second
    names = ", ".join(f"{name!r} ({dtype})" for name, dtype in columns[:10])
    raise TypeError(
        f"One table cannot mix results of types {first} and {second}. Pick columns of one kind from: {names}."
    )
