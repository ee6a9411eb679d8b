"""The interface between the engine and every kind of call."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias, cast

import numpy as np
import pyarrow as pa

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.cells import Cells
from ci_accessor.data.columns import Kind, kind_of, result_type
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import DESIGN_ROLES, Sample
from ci_accessor.data.texts import Texts, join_fields
from ci_accessor.data.windows import Windows
from ci_accessor.engine.result_types import statistic_type
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Data, Statistic

MOST_RESULT_ROWS = 100_000_000

Types = Mapping[str, pa.DataType]
Labels = Mapping[str, pa.Array]
Batch: TypeAlias = "Sample | Windows | Cells[Moments]"


@dataclass(slots=True)
class Rows:
    """Result rows, in the order of their groups: each one's group, its further keys, and its fields."""

    group: Array
    keys: dict[str, pa.Array]
    fields: dict[str, Any]  # Each an array, or `Texts`.
    rank: Array | None = None  # Within a group, the rows of several columns are merged in this order.

    @staticmethod
    def concatenate(parts: Sequence[Rows]) -> Rows:
        if len(parts) == 1:
            return parts[0]
        keys = {name: pa.concat_arrays([part.keys[name] for part in parts]) for name in parts[0].keys}
        ranks = [part.rank for part in parts if part.rank is not None]
        fields = join_fields([part.fields for part in parts])
        return Rows(
            np.concatenate([part.group for part in parts]), keys, fields, np.concatenate(ranks) if ranks else None
        )

    def take(self, which: Array) -> Rows:
        keys = {name: column.take(which) for name, column in self.keys.items()}
        return Rows(self.group[which], keys, join_fields([self.fields], lambda arrays: arrays[0][which]))


def interval_fields(bounds: Bounds, n: Array, level: Level) -> dict[str, Any]:
    if level.planned is not None:
        # Revenue often starts with a run of zeros. One wrong look would be enough, so no bound may rest on a guess.
        tied = bounds.note.mentions("no width") | bounds.note.mentions("assumes 0/1")
        bounds.withhold(tied, "sequential= needs values that vary, or booleans")
    fields = {
        "estimate": bounds.estimate,
        "lower": bounds.lower,
        "upper": bounds.upper,
        "n": n,
        "confidence": np.full(len(n), level.confidence),
        "method": bounds.method,
        "note": bounds.note,
    }
    if level.details:
        known = ~np.isnan(bounds.lower) | ~np.isnan(bounds.upper)
        fields |= {name: np.where(known, bounds.field(name), np.nan) for name in ("std_error", "df", "design_effect")}
        fields["block"] = np.nan_to_num(bounds.field("block"))
    return fields if level.adjust is None else fields | {"adjust": Texts.same(len(n), level.adjust)}


def interval_types(value: pa.DataType, roles: Collection[str], **extra: pa.DataType) -> dict[str, pa.DataType]:
    return {
        **dict.fromkeys(("estimate", "lower", "upper"), value),
        "n": pa.int64(),
        "confidence": pa.float64(),
        **dict.fromkeys(("method", "note"), pa.large_string()),
        **extra,
        **({"n_effective": pa.float64()} if "weights" in roles else {}),
    }


def optional_types(
    value: pa.DataType, roles: Collection[str], level: Level, *, blocks: bool = False
) -> dict[str, pa.DataType]:
    """Of the fields that `details`, `adjust` and `sequential` add."""
    types = {}
    if level.details:
        types = {
            "std_error": result_type(value, elapsed=True) if kind_of(value).temporal else value,
            "df": pa.float64(),
        }
        types |= {} if DESIGN_ROLES.isdisjoint(roles) else {"design_effect": pa.float64()}
        types |= {"block": pa.int64()} if blocks else {}
    return types if level.adjust is None else types | {"adjust": pa.large_string()}


class Analysis(ABC):
    """The rows that a call gives for each group of one column. Its procedures know the roles of their inputs."""

    needs_all_groups: ClassVar = False  # Whether a group's rows depend on what other groups hold.

    @property
    @abstractmethod
    def statistics(self) -> list[Statistic]: ...

    @property
    @abstractmethod
    def rules(self) -> list[Rule]: ...

    @property
    def split_by(self) -> tuple[str, ...]:
        """The roles whose labels split a group into cells. Every batch must know all of their labels."""
        return ("value", "labels") if self.statistics[0].reads_classes else ()

    @property
    def categorical(self) -> frozenset[str]:
        """Further roles that hold labels."""
        return frozenset()

    def for_types(self, types: Types) -> Analysis:
        """The same analysis, now that the type of each role's column is known."""
        return self

    def with_classes(self, data: Batch) -> Batch:
        """For statistics of classes, as a sample. Independent rows are counted by cell, whatever route they took."""
        if not self.statistics[0].reads_classes:
            return data
        if isinstance(data, Sample) and self.moments is not None:
            cells = Cells.of_rows(data, self.split_by)
            data = Cells(Moments(cells.data.n), cells.groups, cells.codes, cells.labels)
        sample = data.counted() if isinstance(data, Cells) else cast(Sample, data)
        return self.statistics[0].coded(sample)

    @property
    def moments(self) -> MomentSpec | None:
        """Those of each cell that are enough for `rows`, or None if it needs the rows themselves."""
        return None

    @property
    def slides(self) -> bool:
        """Whether moments and a few ranks are enough, so that windows need not be written out."""
        return False

    @property
    def resamples(self) -> int:
        """The replicates that one group takes, if any."""
        return 0

    @property
    def needs_order(self) -> bool:
        return False

    @property
    def tabular(self) -> bool:
        """Whether a group may get other than one row."""
        return True

    @property
    def preferred_kinds(self) -> tuple[tuple[Kind, ...], ...]:
        return self.statistics[0].preferred_kinds

    @property
    def threads(self) -> bool:
        """A user's function need not be safe across threads."""
        return all(statistic.computed_from != "rows" for statistic in self.statistics)

    def value_type(self, types: Types) -> pa.DataType:
        """The type of the estimates; a `TypeError` if the columns do not suit the statistics."""
        first, *others = (statistic_type(statistic, types) for statistic in self.statistics)
        if any(other != first for other in others):
            names = ", ".join(statistic.name for statistic in self.statistics)
            raise TypeError(f"statistics={names} have different types on this column. Ask for them separately.")
        return first

    @abstractmethod
    def key_types(self, types: Types) -> dict[str, pa.DataType]: ...

    @abstractmethod
    def field_types(self, types: Types) -> dict[str, pa.DataType]: ...

    def check_labels(self, labels: Labels) -> None:
        """Refuse a call that makes no sense with these labels, which are all that the data hold."""
        for statistic in self.statistics:
            statistic.check_classes(labels)

    def check_results(self, rows: Rows) -> None:
        """Refuse a call that failed on all of these groups, which are all that the data hold."""
        for statistic in self.statistics if "note" in rows.fields else ():
            statistic.check_results(rows.fields["estimate"], rows.fields["note"])

    @abstractmethod
    def width(self, labels: Labels) -> int:
        """The result rows that one group gets, as far as the labels tell."""

    def intervals_in(self, data: Batch) -> int:
        """How many intervals of one confidence these groups get."""
        return len(data) * self.width(data.labels if isinstance(data, Sample | Cells) else {})

    @abstractmethod
    def rows(self, data: Batch, family_size: int) -> Rows:
        """`family_size` intervals must hold together."""


def no_rows(data: Data) -> Bounds:
    return Bounds.missing(np.full(len(data), np.nan), "none", "no usable rows")


def check_result_size(rows: int) -> None:
    if rows > MOST_RESULT_ROWS:
        raise ValueError(
            f"The result would have {rows:,} rows, and the limit is {MOST_RESULT_ROWS:,}. Ask for fewer groups, "
            "columns, categories or n_resamples."
        )
