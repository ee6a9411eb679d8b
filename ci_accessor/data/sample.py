"""The usable rows of a batch of groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import Kind
from ci_accessor.data.lazy import lazy
from ci_accessor.data.pieces import Pieces, RowTerms
from ci_accessor.data.ranks import Ranks
from ci_accessor.data.segments import Array, Segments, ranges, stretches
from ci_accessor.data.selection import select
from ci_accessor.data.sorting import order_rows, sort_near, sort_rows

_LONG = 5_000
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

    def total(self, values: Array, times: Array | None = None) -> Array:
        """Each group's sum of `values`, or of `values * times`, as if its rows were repeated by `counts`."""
        if "counts" in self.columns:
            times = self["counts"] if times is None else times * self["counts"]
        return self.groups.dot(values, times)

    @lazy
    def n(self) -> Array:
        return self.groups.sum(self["counts"]) if "counts" in self else self.groups.sizes.astype(float)

    @lazy
    def weights(self) -> Array | None:
        """Sampling weights, scaled to average 1 in each group."""
        if "weights" not in self:
            return None
        weights: Array = self["weights"] / self.groups.spread(self.groups.max(self["weights"]))
        weights *= self.groups.spread(self.n / self.total(weights))
        return weights

    @lazy
    def mass(self) -> Array | None:
        """How many rows each row stands for, or None if all stand for one."""
        if self.weights is None:
            return self.columns.get("counts")
        return self.weights * self["counts"] if "counts" in self else self.weights

    def average(self, values: Array) -> Array:
        mean: Array = self.groups.dot(values, self.mass) / self.n
        return mean

    @lazy
    def pieces(self) -> Pieces:
        return Pieces(self.groups, self.mass)

    def averages(self, terms: RowTerms) -> list[Array]:
        return [total / self.n for total in self.pieces.sums(terms)]

    @lazy
    def effective_size(self) -> Array:
        """Kish's: the number of equally weighted rows that would be as precise."""
        return self.n if self.weights is None else self.n / self.average(self.weights)

    def raises(self, flag: Callable[[Mapping[str, Array], Any], Array]) -> Array:
        """The groups in which some row raises the flag. Most often their first rows settle it."""
        groups = self.groups
        if np.count_nonzero(groups.sizes) == len(groups):
            raised = flag({role: values[groups.starts] for role, values in self.columns.items()}, np.where)
            if np.count_nonzero(raised) == len(raised):
                return raised
        return groups.any(flag(self.columns, np.where))

    def has_infinity(self) -> Array:
        flags = [np.isinf(self[role]) for role in ("value", "other") if role in self]
        return self.groups.any(np.logical_or.reduce(flags))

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
        """For each size, its groups and each column as a matrix with a group in each row. Not to be written to."""
        for size, members in self.groups.by_size():
            starts = self.groups.starts[members]
            rows = slice(starts[0], starts[0] + 1) if len(starts) == 1 else starts  # One group may be long.
            yield members, [stretches(values, size)[rows] for values in columns]

    def sorted(self) -> Sample:
        """With each group in one order, whatever the order its rows came in."""
        return self if self.is_sorted else self._sorted

    @lazy
    def _sorted(self) -> Sample:
        if len(self.columns) == 1:
            return replace(self, columns={"value": self._arranged(sort_rows)}, is_sorted=True)
        order = np.empty(len(self["value"]), np.intp)
        others = (self[role] for role in sorted(self.columns) if role != "value")
        for members, (matrix, *tie_breakers) in self.matrices(self["value"], *others):
            starts = self.groups.starts[members]
            stretches(order, matrix.shape[1])[starts] = order_rows(matrix, tie_breakers) + starts[:, None]
        return self.take_rows(order, self.groups, is_sorted=True)

    def _arranged(self, arrange: Callable[[Array], None]) -> Array:
        """A copy of the values, with each group's arranged in place as a row of a matrix."""
        values = self["value"].copy()
        for size, members in self.groups.by_size():
            rows, starts = stretches(values, size), self.groups.starts[members]
            if starts[-1] - starts[0] == size * (len(starts) - 1):
                arrange(rows[starts[0] : starts[-1] + 1 : size])
            else:
                arrange(matrix := rows[starts])
                rows[starts] = matrix
        return values

    def at_ranks(self, *ranks: Array) -> list[Array]:
        """Each group's value at these ranks. In one long group, ranks near its ends are found without a sort."""
        if len(self) == len(self.columns) == 1 and not self.is_sorted and self.n[0] > _LONG:
            return [select(self["value"][None], rank.astype(np.intp) - 1) for rank in ranks]
        return list(map(self.ranks().at, ranks))

    def ranks(self, near: float | None = None) -> Ranks:
        """With `near`, they need only be right around that quantile."""
        if near is not None and len(self.columns) == 1 and not self.is_sorted:
            return Ranks.of_segments(self._arranged(partial(sort_near, q=near)), None, self.groups, self.n)
        ordered = self.sorted()
        return Ranks.of_segments(ordered["value"], ordered.mass, self.groups, self.n)
