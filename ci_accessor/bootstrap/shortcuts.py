"""Replicates of a rank statistic of one group: from all its rows, or in a long group mostly from resampled sums."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ci_accessor.bootstrap.counts import Counts
from ci_accessor.bootstrap.scheme import GroupScheme
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, length, runs
from ci_accessor.statistics.ordered import Counted, RankStatistic

# A cut moves past this many standard deviations, and the spare rows, in one resample in 2,000. That one reads all rows.
_REACH, _SPARE_ROWS = 3.5, 16


class Route(Protocol):
    @property
    def width(self) -> int:
        """The rows that it reads for each resample."""

    def replicates(self, counts: Counts) -> Callable[[Array], Array]:
        """From the numbers of some resamples to the statistic of each."""


@dataclass
class SortedRows:
    """The route that reads every row."""

    statistic: RankStatistic
    group: GroupScheme
    order: Array | slice  # Of the group's rows in the sample.
    columns: list[Array]  # The values, and the statistic's further inputs.
    unit: Array
    copies: Array | None  # How many rows each stands for whenever its unit is drawn.
    weights: Array | None

    @classmethod
    def of(cls, statistic: RankStatistic, sample: Sample, group: GroupScheme) -> SortedRows:
        order = slice(None) if sample.is_sorted else sample["value"][group.rows].argsort(kind="stable")

        def arranged(column: Array) -> Array:
            return column[group.rows][order]

        return cls(
            statistic,
            group,
            order,
            [arranged(sample[role]) for role in ("value", *statistic.inputs)],
            (np.arange(group.size) if group.unit_of_row is None else group.unit_of_row)[order],
            arranged(sample["counts"]).astype(np.int64) if "counts" in sample and "cluster" in sample else None,
            None if sample.weights is None else arranged(sample.weights),
        )

    @property
    def width(self) -> int:
        return len(self.unit)

    @lazy
    def mass(self) -> Array:
        """What each row adds whenever its unit is drawn."""
        copies = np.ones(self.width) if self.copies is None else self.copies.astype(float)
        return copies if self.weights is None else copies * self.weights

    @lazy
    def _of_masses(self) -> Counted:
        return self.statistic.prepare(*(column[None] for column in self.columns))

    def totals(self, values: Array, rows: Array | slice = slice(None)) -> Array:
        """Each unit's sum of the values, which are those of these rows."""
        return np.bincount(self.unit[rows], values, self.group.size)

    def of_counts(self, counts: Array) -> Array:
        """From how often each row's unit is drawn, by (resample, row)."""
        counts = counts if self.copies is None else counts * self.copies
        empty = counts.sum(axis=1) == 0 if self.group.may_be_empty else None
        counts = counts if empty is None else counts + empty[:, None]
        if self.weights is not None:
            weighted = counts * self.weights
            weighted *= (counts.sum(axis=1) / weighted.sum(axis=1))[:, None]
            counts = weighted
        return self._of_masses(counts) if empty is None else np.where(empty, np.nan, self._of_masses(counts))

    def replicates(self, counts: Counts) -> Callable[[Array], Array]:
        read = counts.reader(self.unit)
        return lambda resamples: self.of_counts(read(resamples))


@dataclass
class NearCuts:
    """A quantile or a trimmed mean reads single rows only near its cuts. Of each gap between, it needs two sums.

    So the gap's mass is shared between its first and last row, in the shares that keep any mean. The replicates are
    those that all rows would give, from about the square root of their number.
    """

    rows: SortedRows
    kept: Array  # The rows near a cut, and the ends of the gaps.
    ends: Array  # Their places among the kept, by (gap, end).
    terms: list[Array]  # Each unit's mass at each of those ends, and last its number of rows.

    @classmethod
    def of(cls, rows: SortedRows) -> NearCuts | None:
        """None if it would not save most of the work."""
        group, values = rows.group, rows.columns[0]
        repeats = np.ones(group.size) if group.repeats is None else group.repeats
        running = (rows.mass * repeats[rows.unit]).cumsum()
        near = np.zeros(rows.width, bool)
        for cut in rows.statistic.cuts:
            target = cut * running[-1]
            std = np.sqrt(repeats @ rows.totals(rows.mass * ((running <= target) - cut)) ** 2)
            first, last = running.searchsorted([target - _REACH * std, target + _REACH * std])
            near[max(first - _SPARE_ROWS, 0) : last + _SPARE_ROWS] = True
        gaps = [run for run in runs(near) if not near[run.start] and length(run) > 2]
        if sum(map(length, gaps)) < 0.75 * rows.width or not np.isfinite(values[near]).all():
            return None
        kept, terms = np.ones(rows.width, bool), []
        for gap in gaps:
            kept[gap.start + 1 : gap.stop - 1] = False
            own = values[gap] / 2  # Halves cannot overflow when subtracted.
            upper = rows.mass[gap] * np.nan_to_num((own - own[0]) / (own[-1] - own[0])) * (not rows.statistic.quantiles)
            terms += [rows.totals(rows.mass[gap] - upper, gap), rows.totals(upper, gap)]
        places = kept.nonzero()[0]
        ends = places.searchsorted([(gap.start, gap.stop - 1) for gap in gaps])
        return cls(
            rows, places, ends, [*terms, rows.totals(np.ones(rows.width) if rows.copies is None else rows.copies)]
        )

    @property
    def width(self) -> int:
        return len(self.kept)

    def replicates(self, counts: Counts) -> Callable[[Array], Array]:
        rows, cuts = self.rows, np.array(self.rows.statistic.cuts)[:, None, None]
        sums, read, mass = counts.sums(self.terms), counts.reader(rows.unit[self.kept]), rows.mass[self.kept]
        of_masses, in_full = rows.statistic.prepare(rows.columns[0][None, self.kept]), rows.replicates(counts)
        # The kept rows fall into stretches: before the first gap, that gap, up to the next gap, and so on.
        edges = (self.ends + np.array([0, 1])).ravel()
        starts = np.setdiff1d([0, *edges], [self.width])
        if rows.statistic.quantiles and rows.weights is None and rows.group.damping is None:
            # The masses are then whole numbers, which add up quicker.
            sums, mass = np.rint(sums), mass.astype(np.int32 if sums[:, -1].max() < 2**20 else np.int64)

        def evaluate(resamples: Array) -> Array:
            masses, n = read(resamples) * mass, sums[resamples, -1:]
            masses[:, self.ends.ravel()] = np.maximum(sums[resamples, :-1], 0)
            masses[n[:, 0] < 1] = 1  # An empty resample is settled below, like one whose cut is in a gap.
            by_stretch = np.add.reduceat(masses, starts, axis=1, dtype=masses.dtype)
            running = np.insert(by_stretch, 0, 0, axis=1).cumsum(axis=1)
            scale = np.maximum(n, 1) / running[:, -1:]
            ranks = running[:, starts.searchsorted(edges)] * scale
            values = of_masses(masses if rows.weights is None else np.multiply(masses, scale, out=masses))
            # Rounding and interpolation take a cut up to two ranks from its share of the rows.
            in_gap = ((ranks[:, ::2] < cuts * n + 2) & (cuts * n - 2 < ranks[:, 1::2])).any(axis=(0, 2))
            for at in in_gap.nonzero()[0]:
                values[at] = in_full(resamples[at : at + 1])[0]
            return values

        return evaluate


@dataclass
class Projection:
    """A score of two classes, by the mean influence of each class's rows (Hájek, 1968). It reads no single row.

    What that leaves out shrinks as the classes grow. The caller must check that it is negligible.
    """

    estimate: float
    limits: tuple[float, float]
    terms: Sequence[Array]  # Each unit's mass in each class, and then its influence in each.
    totals: Array  # The sample's own.

    width = 1

    @classmethod
    def of(cls, rows: SortedRows, estimate: float, influence: Array) -> Projection:
        group, labels = rows.group, rows.columns[1]
        masses = [rows.mass * labels, rows.mass * (1 - labels)]
        terms = [*map(rows.totals, masses), *(rows.totals(mass * influence) for mass in masses)]
        totals = np.array([term.sum() if group.repeats is None else term @ group.repeats for term in terms])
        return cls(estimate, rows.statistic.limits, terms, totals)

    def replicates(self, counts: Counts) -> Callable[[Array], Array]:
        (masses, pulls), (own_masses, own_pulls) = np.hsplit(counts.sums(self.terms), 2), np.split(self.totals, 2)
        within = (pulls / masses) @ (own_masses / own_masses.sum())
        between = (masses / masses.sum(axis=1, keepdims=True)) @ (own_pulls / own_masses)
        values: Array = np.clip(self.estimate + within + between, *self.limits)
        return values.__getitem__
