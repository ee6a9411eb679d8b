"""A checked call, without its data: what travels to wherever the rows are."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import pyarrow as pa

from ci_accessor.analyses.base import Analysis, Types
from ci_accessor.analyses.comparison import Comparison
from ci_accessor.analyses.result_types import LABEL_ROLES, check_companion
from ci_accessor.data.columns import Kind, kind_of
from ci_accessor.data.lazy import lazy
from ci_accessor.data.moments import Needs
from ci_accessor.data.rules import DESIGN_RULES, Rule


@dataclass(frozen=True)
class ResultSchema:
    """The columns that the core adds to the groups' keys."""

    keys: dict[str, pa.DataType]
    fields: dict[str, pa.DataType]


@dataclass(frozen=True)
class Job:
    """`roles` names every column that the job reads; those in `constants` are one number for all rows."""

    analysis: Analysis
    roles: frozenset[str]
    constants: Mapping[str, float] = field(default_factory=dict)
    adjust: bool = False
    names: Mapping[str, str] = field(default_factory=dict)  # Of companions, for messages.

    @lazy
    def needs(self) -> Needs | None:
        """The moments of each group that are enough for this job, or None if it needs the rows."""
        return self.analysis.needs(self.roles)

    @property
    def cell_needs(self) -> Needs | None:
        """Like `needs`; but a comparison can also do with the moments of each arm of each group."""
        return self.analysis.cell_needs(self.roles) if isinstance(self.analysis, Comparison) else self.needs

    @lazy
    def rules(self) -> list[Rule]:
        return [rule for rule in DESIGN_RULES if rule.role in self.roles] + self.analysis.rules(self.roles)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is lazy, which holds functions that cannot be pickled."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def holds_labels(self, role: str) -> bool:
        return role in LABEL_ROLES or role in self.analysis.label_roles

    def schema(self, columns: Sequence[tuple[Hashable, pa.DataType]], companions: Types) -> ResultSchema:
        """The result's columns for these value columns, or a `TypeError` that names the one at fault."""
        for role, dtype in companions.items():
            check_companion(role, dtype, labels=role in LABEL_ROLES, name=self.names.get(role))
        schemas = {}
        for name, dtype in columns:
            if dtype not in schemas:
                types = {"value": dtype, **companions, **dict.fromkeys(self.constants, pa.float64())}
                try:
                    schemas[dtype] = ResultSchema(self.analysis.key_types(types), self.analysis.field_types(types))
                except TypeError as error:
                    named = "The column" if name is None else f"Column {name!r}"
                    raise TypeError(str(error).replace("The column", named, 1)) from None
        first, *others = schemas.values()
        for other in others:
            keys = {
                name: dtype if dtype == other.keys[name] else pa.large_string() for name, dtype in first.keys.items()
            }
            first = ResultSchema(
                keys,
                {name: _common(dtype, other.fields[name], columns) for name, dtype in first.fields.items()},
            )
        return first


@dataclass(frozen=True)
class Request:
    """A job, and its companion columns as the user gave them, for the host to find."""

    job: Job
    companions: Mapping[str, Any]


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
