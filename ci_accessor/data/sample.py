"""The usable rows of a batch of groups."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import Kind
from ci_accessor.data.ranks import Ranks
from ci_accessor.data.segments import Array, Segments, ranges, stretches

SURVEY_ROLES = frozenset({"weights", "cluster", "strata", "population"})


def usable(columns: Mapping[str, Array]) -> Array | None:
    """Which rows are complete and count for something, or None if all are."""
    keep = None
    for role, values in columns.items():
        if role in ("counts", "weights", "trials"):
            good = values > 0
        else:
            good = values == values if values.dtype.kind == "f" else values >= 0
        keep = good if keep is None else keep & good
    return None if keep is None or np.count_nonzero(keep) == len(keep) else keep


@dataclass
class Sample:
    """Columns by role (`value` and its companions), with the groups end to end and nothing missing.

    Numbers are float64. Labels are integer codes into `labels[role]`.
    """

    columns: dict[str, Array]
    groups: Segments
    kind: Kind = Kind.NUMBER
    labels: Mapping[str, pa.Array] = field(default_factory=dict)
    is_sorted: bool = False

    def __len__(self) -> int:
        return len(self.groups)

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> Array:
        return self.columns[role]

    @property
    def surveyed(self) -> bool:
        return not SURVEY_ROLES.isdisjoint(self.columns)

    def total(self, values: Array) -> Array:
        """Each group's sum, as if its rows were repeated by `counts`."""
        return self.groups.sum(values * self["counts"] if "counts" in self else values)

    @cached_property
    def n(self) -> Array:
        return self.groups.sum(self["counts"]) if "counts" in self else self.groups.sizes.astype(float)

    @cached_property
    def weights(self) -> Array | None:
        """Sampling weights, scaled to average 1 in each group."""
        if "weights" not in self:
            return None
        weights = self["weights"] / self.groups.spread(self.groups.max(self["weights"]))
        scaled: Array = weights * self.groups.spread(self.n / self.total(weights))
        return scaled

    @cached_property
    def mass(self) -> Array | None:
        """How many rows each row stands for, or None if all stand for one."""
        if self.weights is None:
            return self.columns.get("counts")
        return self.weights * self["counts"] if "counts" in self else self.weights

    def average(self, values: Array) -> Array:
        mean: Array = self.groups.sum(values if self.mass is None else values * self.mass) / self.n
        return mean

    @cached_property
    def effective_size(self) -> Array:
        """Kish's: the number of equally weighted rows that would be as precise."""
        return self.n if self.weights is None else self.n / self.average(self.weights)

    def with_columns(self, **columns: Array) -> Sample:
        return replace(self, columns=self.columns | columns, is_sorted=False)

    def without(self, *roles: str) -> Sample:
        return replace(self, columns={role: self[role] for role in self.columns if role not in roles})

    def take_rows(self, rows: Array, groups: Segments, *, is_sorted: bool = False) -> Sample:
        columns = {role: values[rows] for role, values in self.columns.items()}
        return replace(self, columns=columns, groups=groups, is_sorted=is_sorted)

    def filter(self, keep: Array | None) -> Sample:
        if keep is None:
            return self
        return self.take_rows(keep, Segments(self.groups.sum(keep)), is_sorted=self.is_sorted)

    def take(self, which: Array) -> Sample:
        """Some of the groups, by position or by mask."""
        sizes = self.groups.sizes[which]
        rows = ranges(self.groups.starts[which], sizes)
        return self.take_rows(rows, Segments(sizes), is_sorted=self.is_sorted)

    def repeated(self, which: Array) -> Sample:
        """With the rows of the chosen groups written out `counts` times."""
        times = np.where(which.repeat(self.groups.sizes), self["counts"], 1).astype(np.intp)
        rows = np.arange(len(times)).repeat(times)
        spent = replace(self, columns=self.columns | {"counts": self["counts"] / times})
        longer = spent.take_rows(rows, Segments(self.groups.sum(times)), is_sorted=self.is_sorted)
        return longer.without("counts") if which.all() else longer

    def matrices(self, *columns: Array) -> Iterator[tuple[Array, list[Array]]]:
        """For each size, its groups and each column as a matrix with a group in each row."""
        for size, members in self.groups.by_size():
            starts = self.groups.starts[members]
            yield members, [stretches(values, size)[starts] for values in columns]

    def sorted(self) -> Sample:
        """With each group in one order, whatever the order its rows came in."""
        return self if self.is_sorted else self._sorted

    @cached_property
    def _sorted(self) -> Sample:
        value = self["value"]
        others = [self[role] for role in sorted(self.columns) if role != "value"]
        result = np.empty(len(value), np.intp if others else value.dtype)
        for members, (matrix,) in self.matrices(value):
            starts, size = self.groups.starts[members], matrix.shape[1]
            if others:
                matrix = _order(matrix, others, starts) + starts[:, None]
            else:
                matrix.sort()
            stretches(result, size)[starts] = matrix
        if others:
            return self.take_rows(result, self.groups, is_sorted=True)
        return replace(self, columns={"value": result}, is_sorted=True)

    def ranks(self) -> Ranks:
        ordered = self.sorted()
        return Ranks.of_segments(ordered["value"], ordered.mass, self.groups, self.n)


def _order(matrix: Array, tie_breakers: list[Array], starts: Array) -> Array:
    ordered = np.sort(matrix)
    if not (ordered[:, 1:] == ordered[:, :-1]).any():
        return matrix.argsort()
    keys = [stretches(values, matrix.shape[1])[starts] for values in tie_breakers]
    order: Array = np.lexsort([*reversed(keys), matrix])
    return order
