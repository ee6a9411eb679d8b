"""Groups split further by labels: into the arms of an experiment, or the categories of a column."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array, Segments, nest, stable_order

Held = TypeVar("Held", bound=Sample | Moments, covariant=True)


@dataclass
class Cells(Generic[Held]):
    """The rows or moments of each cell that has rows, ordered by group and then by `codes` into `labels`."""

    data: Held
    groups: Segments
    codes: dict[str, Array]
    labels: Mapping[str, pa.Array]

    def __len__(self) -> int:
        return len(self.groups)

    @staticmethod
    def of_rows(sample: Sample, roles: Sequence[str]) -> Cells[Sample]:
        cell, groups, codes = number_cells(sample.groups.owner(), len(sample), {role: sample[role] for role in roles})
        count = int(groups.sizes.sum())
        rows = sample.without(*roles).take_rows(stable_order(cell, count), Segments.of(cell, count))
        return Cells(rows, groups, codes, sample.labels)

    @staticmethod
    def of_groups(moments: Moments) -> Cells[Moments]:
        """Groups that are not split: each is one cell, even if it is empty."""
        return Cells(moments, Segments(np.ones(len(moments), np.intp)), {}, {})

    @staticmethod
    def of_parts(
        parts: Moments, group: Array, count: int, codes: Mapping[str, Array], labels: Mapping[str, pa.Array]
    ) -> Cells[Moments]:
        """From parts in any order, each with its group and codes. Those with no rows, group or label are left out."""
        if not codes and np.array_equal(group, np.arange(count)):
            return Cells.of_groups(parts)
        if not codes:
            order = stable_order(group, count)
            return Cells.of_groups(parts.take(order).merge(Segments.of(group, count)))
        kept = np.logical_and.reduce([parts.n > 0, group >= 0, *(own >= 0 for own in codes.values())]).nonzero()[0]
        cell, groups, found = number_cells(group[kept], count, {role: own[kept] for role, own in codes.items()})
        runs = Segments.of(cell, int(groups.sizes.sum()))
        ordered = parts.take(kept[stable_order(cell, len(runs))])
        return Cells(ordered if len(runs) == len(cell) else ordered.merge(runs), groups, found, labels)

    def counted(self) -> Sample:
        """As a sample with a row for each cell, which says all there is to say of rows that hold only labels."""
        return Sample({**self.codes, "counts": self.data.n}, self.groups, labels=self.labels)


def number_cells(group: Array, count: int, codes: Mapping[str, Array]) -> tuple[Array, Segments, dict[str, Array]]:
    """Each row's cell, the run of cells in each of `count` groups, and each cell's codes."""
    cell, owner, found = group, np.arange(count), dict[str, Array]()
    for role, own in codes.items():
        cell, runs, found_now = nest(cell, len(owner), own)
        owner, found = owner.repeat(runs.sizes), {name: found[name].repeat(runs.sizes) for name in found}
        found[role] = found_now
    return cell, Segments.of(owner, count), found
