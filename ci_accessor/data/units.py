"""The sampling units of a design: clusters or rows, within strata, within groups."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ci_accessor.data.lazy import lazy
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array, Segments, dense, stable_order


@dataclass
class Units:
    """Units are numbered by group, then stratum, then label (clusters) or position (rows)."""

    sample: Sample
    of_row: Array | None  # None when the rows are the units, in order.
    strata: Segments  # Runs of units.
    groups: Segments  # Runs of strata.
    repeats: Array | None  # How many units each one stands for.

    @classmethod
    def of(cls, sample: Sample) -> Units:
        rows, counts = sample.groups, sample.columns.get("counts")
        groups = Segments(np.ones(len(rows), np.intp))
        if "strata" not in sample and "cluster" not in sample:
            return cls(sample, None, rows, groups, counts)
        stratum, count = rows.owner(), len(rows)
        if "strata" in sample:
            stratum, groups, _ = nest(stratum, count, sample["strata"])
            count = int(groups.sizes.sum())
        if "cluster" in sample:
            unit, strata, _ = nest(stratum, count, sample["cluster"])
            return cls(sample, unit, strata, groups, None)
        order = stable_order(stratum, count)
        unit = np.empty_like(order)
        unit[order] = np.arange(len(order))
        return cls(sample, unit, Segments.of(stratum, count), groups, None if counts is None else counts[order])

    def totals(self, values: Array) -> Array:
        """Each unit's sum of a row term."""
        if self.of_row is None:
            return values
        if "cluster" in self.sample and "counts" in self.sample:
            values = values * self.sample["counts"]
        return np.bincount(self.of_row, values)

    def sizes(self) -> Array:
        """Each unit's number of rows. Not to be written to."""
        if "cluster" not in self.sample:
            return np.broadcast_to(1.0, len(self.sample["value"]))
        assert self.of_row is not None
        return np.bincount(self.of_row, self.sample.columns.get("counts")).astype(float, copy=False)

    def least_and_most(self, values: Array) -> tuple[Array, Array]:
        """Of the rows of each stratum."""
        runs = self.sample.groups
        if "strata" in self.sample:
            stratum, count = self.stratum_of_row, len(self.strata)
            values, runs = values[stable_order(stratum, count)], Segments.of(stratum, count)
        return runs.min(values), runs.max(values)

    def stratum_sums(self, values: Array) -> Array:
        return self.strata.dot(values, self.repeats)

    def group_sums(self, values: Array) -> Array:
        sums = self.stratum_sums(values)
        return sums if len(self.strata) == len(self.groups) else self.groups.sum(sums)

    @lazy
    def by_group(self) -> Segments:
        """Runs of units, one for each group."""
        return Segments(self.groups.sum(self.strata.sizes))

    @lazy
    def stratum_of_row(self) -> Array:
        return self.strata.owner() if self.of_row is None else self.strata.owner()[self.of_row]

    @lazy
    def per_stratum(self) -> Array:
        return self.strata.sizes.astype(float) if self.repeats is None else self.strata.sum(self.repeats)

    @lazy
    def count(self) -> Array:
        return self.groups.sum(self.per_stratum)

    @lazy
    def degrees_of_freedom(self) -> Array:
        df: Array = self.count - self.groups.sizes
        return df


def nest(outer: Array, count: int, codes: Array) -> tuple[Array, Segments, Array]:
    """Number the distinct (outer, code) pairs. Also the run of numbers in each of `count` outers, and their codes."""
    width = int(codes.max(initial=0)) + 1
    pairs, number = dense(codes if count == 1 else outer * width + codes)
    return number, Segments.of(pairs // width, count), pairs % width
