"""The interface between the engine and every kind of call."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from ci_accessor.analyses.result_types import statistic_type
from ci_accessor.bounds import Bounds
from ci_accessor.data.columns import Kind
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array
from ci_accessor.data.texts import join_fields
from ci_accessor.statistics.base import Statistic

MOST_RESULT_ROWS = 100_000_000

Types = Mapping[str, pa.DataType]
Labels = Mapping[str, pa.Array]


@dataclass(slots=True)
class Rows:
    """Result rows, in the order of their groups: each one's group, its further keys, and its fields."""

    group: Array
    keys: dict[str, pa.Array]
    fields: dict[str, Any]  # Each an array, or `Texts`.

    @staticmethod
    def concatenate(parts: Sequence[Rows]) -> Rows:
        keys = {name: pa.concat_arrays([part.keys[name] for part in parts]) for name in parts[0].keys}
        return Rows(np.concatenate([part.group for part in parts]), keys, join_fields([part.fields for part in parts]))

    def take(self, which: Array) -> Rows:
        keys = {name: column.take(which) for name, column in self.keys.items()}
        return Rows(self.group[which], keys, join_fields([self.fields], lambda arrays: arrays[0][which]))


def interval_fields(bounds: Bounds, n: Array, confidence: float) -> dict[str, Any]:
    return {
        "estimate": bounds.estimate,
        "lower": bounds.lower,
        "upper": bounds.upper,
        "n": n,
        "confidence": np.full(len(n), confidence),
        "method": bounds.method,
        "note": bounds.note,
    }


def interval_types(value: pa.DataType, roles: Collection[str], **extra: pa.DataType) -> dict[str, pa.DataType]:
    return {
        **dict.fromkeys(("estimate", "lower", "upper"), value),
        "n": pa.int64(),
        "confidence": pa.float64(),
        **dict.fromkeys(("method", "note"), pa.large_string()),
        **extra,
        **({"n_effective": pa.float64()} if "weights" in roles else {}),
    }


class Analysis(ABC):
    label_roles: ClassVar[frozenset[str]] = frozenset()  # Columns whose distinct values become keys.
    needs_all_groups: ClassVar = False  # Whether a group's rows depend on what other groups hold.

    @property
    @abstractmethod
    def statistics(self) -> list[Statistic]: ...

    @property
    def tabular(self) -> bool:
        """Whether a group may get other than one row."""
        return True

    @property
    def preferred_kinds(self) -> tuple[tuple[Kind, ...], ...]:
        return self.statistics[0].preferred_kinds

    @property
    def threads(self) -> bool:
        return all(statistic.thread_safe for statistic in self.statistics)

    def value_type(self, types: Types) -> pa.DataType:
        """The type of the estimates; a `TypeError` if the columns do not suit the statistics."""
        first, *others = (statistic_type(statistic, types) for statistic in self.statistics)
        if any(other != first for other in others):
            names = ", ".join(statistic.name for statistic in self.statistics)
            raise TypeError(f"statistics={names} have different types on this column. Ask for them separately.")
        return first

    @abstractmethod
    def key_types(self, types: Types) -> dict[str, pa.DataType]: ...

    def field_types(self, types: Types) -> dict[str, pa.DataType]:
        return interval_types(self.value_type(types), types)

    @abstractmethod
    def rules(self, roles: Collection[str]) -> list[Rule]: ...

    def needs(self, roles: Collection[str]) -> Needs | None:
        """The moments that are enough for `rows`, or None if it needs the rows themselves."""
        return None

    def reads_only_ranks(self, roles: Collection[str]) -> bool:
        """Whether a few order statistics of each group are enough for `rows`."""
        return False

    def check_labels(self, labels: Labels) -> None:  # noqa: B027
        """Refuse a call that makes no sense with these labels, which are all that the data hold."""

    @abstractmethod
    def width(self, labels: Labels) -> int:
        """The most result rows that one group gets."""

    def resamples(self, roles: Collection[str]) -> int:
        """The replicates that one group takes, if any."""
        return 0

    def intervals_in(self, data: Sample | Moments) -> int:
        """How many intervals of one confidence these groups get."""
        return len(data) * self.width(data.labels if isinstance(data, Sample) else {})

    @abstractmethod
    def rows(self, data: Sample | Moments, shared_by: int) -> Rows:
        """`shared_by` intervals must hold together."""


def no_rows(data: Sample | Moments) -> Bounds:
    return Bounds.missing(np.full(len(data), np.nan), "none", "no usable rows")
