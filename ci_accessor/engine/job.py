"""A checked call, without its data: what travels to wherever the rows are."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import combinations
from typing import Any, Literal

import pyarrow as pa

from ci_accessor.bootstrap.by_frames import FrameFunction
from ci_accessor.data.cells import Cells
from ci_accessor.data.columns import Kind, kind_of
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import DESIGN_RULES, Rule
from ci_accessor.engine.analysis import Analysis, Labels, Types
from ci_accessor.engine.estimates import is_survey
from ci_accessor.engine.result_types import LABEL_ROLES, check_companion, check_label
from ci_accessor.kernels.lazy import lazy, without_lazy
from ci_accessor.kernels.segments import Array

MOST_PAIRED_COLUMNS = 500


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
    flags: tuple[str, ...] = ()  # Roles that are read as whether they equal `positive`.
    positive: object = None
    keys: Mapping[str, str] = field(default_factory=dict)  # What tells its rows from other tasks', such as a metric.
    named: Mapping[str, int] = field(default_factory=dict)  # The same, as positions among the picked columns.
    sequential: bool = False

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
    def tabular(self) -> bool:
        return self.analysis.tabular or bool(self.keys)

    @property
    def is_survey(self) -> bool:
        return is_survey({*self.sources, *self.constants}, self.analysis.statistics)

    @property
    def cell_keys(self) -> tuple[str, ...]:
        return tuple(self.sources[role][0] for role in self.analysis.split_by)

    @property
    def flag_keys(self) -> list[str]:
        return [self.sources[role][0] for role in self.flags]

    def holds_labels(self, role: str) -> bool:
        return role in self._label_roles

    @lazy
    def _label_roles(self) -> frozenset[str]:
        return LABEL_ROLES.union(self.analysis.split_by, self.analysis.categorical)

    def cells(
        self, parts: Moments, group: Array, count: int, codes: Mapping[str, Array], labels: Labels
    ) -> Cells[Moments]:
        """From the moments that an engine summed, with each part's group. Codes and labels are by column key."""
        keys = {role: self.sources[role][0] for role in self.analysis.split_by}
        own_codes, own_labels = ({role: found[key] for role, key in keys.items()} for found in (codes, labels))
        return Cells.of_parts(parts, group, count, own_codes, own_labels)

    def typed(self, types: Types, names: Mapping[str, Any]) -> tuple[Task, ResultSchema]:
        """With what the columns' types decide, and its result's schema. `names` are the user's, for messages."""
        own = {role: types[keys[0]] for role, keys in self.sources.items()} | dict.fromkeys(
            self.constants, pa.float64()
        )
        for role in self.flags:
            check_label("positive", self.positive, "the column" if role == "value" else f"`{role}`", own[role])
            own[role] = pa.bool_()
        analysis = self.analysis.for_types(own)
        task = self if analysis is self.analysis else replace(self, analysis=analysis)
        for role, keys in task.sources.items():
            for key in keys if role != "value" and role not in self.flags else ():
                name = names.get(key) if isinstance(names.get(key), str) else None
                check_companion(role, types[key], labels=task.holds_labels(role), name=name)
        keys_of_task = dict.fromkeys(self.keys, pa.large_string())
        return task, ResultSchema(tuple(self.named), analysis.key_types(own) | keys_of_task, analysis.field_types(own))


@dataclass(frozen=True)
class Job:
    """`types` has every column that is read, by key: first the picked ones, and then the companions."""

    tasks: tuple[Task, ...]
    types: Mapping[str, pa.DataType]
    schema: ResultSchema
    adjust: bool = False

    @property
    def tabular(self) -> bool:
        return self.tasks[0].tabular

    @property
    def survey(self) -> Task | None:
        """A task that has the design of the whole frame, which all share."""
        return next((task for task in self.tasks if task.is_survey), None)

    @property
    def labelled(self) -> list[str]:
        """The columns whose distinct values every batch must know."""
        return list(dict.fromkeys(key for task in self.tasks for key in (*task.cell_keys, *task.flag_keys)))

    def by_cell_keys(self) -> dict[tuple[str, ...], list[Task]]:
        """The tasks that split their groups alike, and so can share one grouping."""
        alike: dict[tuple[str, ...], list[Task]] = {}
        for task in self.tasks:
            alike.setdefault(task.cell_keys, []).append(task)
        return alike


@dataclass(frozen=True)
class Request:
    """A job but for its columns. `companions` are as the user gave them, by key, for the host to find.

    `picks` says how the picked columns fill the tasks: "each" in turn, in "pairs", "all" together, or "none".
    """

    tasks: tuple[Task, ...]
    companions: Mapping[str, Any]
    adjust: bool = False
    picks: Literal["each", "pairs", "all", "none"] = "each"

    @property
    def task(self) -> Task:
        """The first, which has the kind of analysis and the design of all."""
        return self.tasks[0]

    @property
    def preferred_kinds(self) -> tuple[tuple[Kind, ...], ...]:
        if "value" in self.task.flags and isinstance(self.task.positive, str):
            return ((Kind.TEXT,),)
        return self.task.analysis.preferred_kinds

    def with_frames(self, make: Callable[[Any], FrameFunction]) -> Request:
        """For `apply`: with its function as the host calls it."""
        analysis: Any = self.task.analysis
        cluster = (self.companions[key] for key in self.task.sources.get("cluster", ()))
        function = replace(make(analysis.function), cluster=[name for name in cluster if isinstance(name, str)])
        return replace(self, tasks=(replace(self.task, analysis=replace(analysis, function=function)),))

    def holds_labels(self, key: str | None) -> bool:
        """Of a companion; without a key, of the picked columns."""
        roles = ((task, role) for task in self.tasks for role, keys in task.sources.items() if key in keys)
        return self.picks == "all" or any(
            task.holds_labels(role) or role in task.flags for task, role in (roles if key else [(self.task, "value")])
        )

    def bind(self, picked: Sequence[tuple[Hashable, pa.DataType]], companions: Types) -> Job:
        """The job on these value columns, or a `TypeError` that names the one at fault."""
        keys = [f"picked{at}" for at in range(len(picked))]
        types = {**dict(zip(keys, (dtype for _, dtype in picked), strict=True)), **companions}
        names = {**dict(zip(keys, (name for name, _ in picked), strict=True)), **self.companions}
        tasks, typed, schemas = [], dict[object, Task](), dict[object, ResultSchema]()
        for sources, named in self._fillings(keys):
            for at, template in enumerate(self.tasks):
                task = replace(template, sources={**sources, **template.sources}, named=named)
                alike = at, *(types[own[0]] for own in sources.values())
                if alike not in schemas:
                    try:
                        typed[alike], schemas[alike] = task.typed(types, names)
                    except TypeError as error:
                        name = names[task.sources["value"][0]]
                        subject = (
                            f"Column {name!r}" if isinstance(name, Hashable) and name is not None else "The column"
                        )
                        metric = f"Metric {task.keys['metric']!r}: " if "metric" in task.keys else ""
                        raise TypeError(metric + str(error).replace("The column", subject, 1)) from None
                tasks.append(
                    task if typed[alike].analysis is task.analysis else replace(task, analysis=typed[alike].analysis)
                )
        described = [(names[key], types[key]) for key in dict.fromkeys(task.sources["value"][0] for task in tasks)]
        return Job(tuple(tasks), types, reduce(partial(_merged, described), schemas.values()), self.adjust)

    def _fillings(self, keys: list[str]) -> list[tuple[dict[str, tuple[str, ...]], dict[str, int]]]:
        """For each use of the tasks, the roles that picked columns fill, and the result's keys that name them."""
        if self.picks == "each":
            return [({"value": (key,)}, {"column": at}) for at, key in enumerate(keys)]
        if self.picks != "pairs":
            return [({"value": tuple(keys)} if self.picks == "all" else {}, {})]
        if not 2 <= len(keys) <= MOST_PAIRED_COLUMNS:
            raise TypeError(
                f"corr() without `other` gives every pair of 2 to {MOST_PAIRED_COLUMNS:,} columns, and this is "
                f'{len(keys):,}. Give the other column, or pick some of a frame: df.ci[["x", "y", "z"]].corr().'
            )
        return [
            ({"value": (keys[a],), "other": (keys[b],)}, {"column": a, "other": b})
            for a, b in combinations(range(len(keys)), 2)
        ]


def _merged(columns: Sequence[tuple[Hashable, pa.DataType]], first: ResultSchema, other: ResultSchema) -> ResultSchema:
    keys = {name: dtype if dtype == other.keys[name] else pa.large_string() for name, dtype in first.keys.items()}
    fields = {name: _common(dtype, other.fields[name], columns) for name, dtype in first.fields.items()}
    return ResultSchema(first.named, keys, fields)


def _common(first: pa.DataType, second: pa.DataType, columns: Sequence[tuple[Hashable, pa.DataType]]) -> pa.DataType:
    if first == second:
        return first
    kind = kind_of(first)
    if kind.temporal and kind is kind_of(second) and (kind is Kind.DURATION or first.tz == second.tz):
        return first if first.unit == "ns" else second
    names = ", ".join(f"{name!r} ({dtype})" for name, dtype in columns[:10])
    raise TypeError(
        f"One table cannot mix results of types {first} and {second}. Pick columns of one kind from: {names}."
    )
