"""Replicates computed one group at a time from how often each unit is drawn."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from ci_accessor.bootstrap.draws import Draws, Purpose
from ci_accessor.bootstrap.products import MOST_FOR_MATRIX, count_matrix
from ci_accessor.bootstrap.resampler import JackknifeValues, Resampler
from ci_accessor.bootstrap.scheme import GroupScheme, Scheme
from ci_accessor.bootstrap.shifts import Shifts, vectors_and_shifts
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, Segments, length, split, stretches
from ci_accessor.kernels.threads import each
from ci_accessor.statistics.ordered import Counted, RankStatistic

CHUNK, _MOST_HELD = 2**16, 2**23  # Resampled rows held at once: by a thread, and by all.
# Past this many units, the jackknife leaves out random folds of them, so that it stays linear.
_MOST_FOR_JACKKNIFE, _FOLDS = 1000, 256  # A unit's last byte is its fold.


def in_chunks(work: Callable[[slice], Array], count: int, width: int, *, threads: bool, most: int = CHUNK) -> Array:
    """Compute `count` values that each take `width` rows, a cache's worth at a time."""
    chunks = split(count, max(most // width, 1))
    return np.concatenate(each(work, chunks, threads=threads, at_once=max(_MOST_HELD // max(most, width), 1)))


def _whole(group: GroupScheme) -> type:
    """The type for counts. The narrower is twice as quick, and safe while no unit is drawn 64 times."""
    is_small = group.pools[0].drawn <= group.pools[0].size and length(group.rows) < 2**24
    return np.int32 if is_small else np.int64


def jackknife_folds(group: GroupScheme, draws: Draws) -> tuple[Array, Array, list[int]]:
    """How often each unit occurs, the fold in which it is left out, and the number of folds in each stratum."""
    repeats = np.ones(group.size, _whole(group)) if group.repeats is None else group.repeats.astype(np.int64)
    fold, strata = np.arange(group.size), [pool.size for pool in group.pools]
    if group.size > _MOST_FOR_JACKKNIFE:
        fold, strata = fold.astype(np.uint8), [_FOLDS]
        draws.stream(Purpose.FOLDS, group.size).shuffle(fold)
    return repeats, fold, strata


class GroupResampler(Resampler):
    """A resampler that can evaluate its statistic on any counts of a group's units."""

    @abstractmethod
    def _evaluator(self, group: GroupScheme) -> Counted:
        """From counts by (resample, unit) to the statistic."""

    @abstractmethod
    def _group_replicates(self, index: int, resample_range: slice) -> Array: ...

    def replicates(self, groups: Array, resample_range: slice) -> Array:
        values = np.stack(
            each(lambda index: self._group_replicates(index, resample_range), groups.tolist(), threads=self.threads)
        )
        if "population" not in self.scheme.sample:
            return values
        estimate = self.estimate[groups, None]
        return np.asarray(estimate + self._shrinkage[groups, None] * (values - estimate))

    @lazy
    def _shrinkage(self) -> Array:
        return np.sqrt(self.scheme.unsampled)

    def jackknife(self) -> JackknifeValues:
        parts = each(self._jackknife, range(len(self.estimate)), threads=self.threads)
        left_out, strata, repeats = (np.concatenate(column) for column in zip(*parts, strict=True))
        return JackknifeValues.of(
            left_out, Segments(strata), Segments(np.array([len(part[0]) for part in parts])), repeats
        )

    def _jackknife(self, index: int) -> tuple[Array, Array, Array]:
        """The change without each unit or fold, the sizes of their strata, and their repeats."""
        group = self.scheme.group(index)
        repeats, fold, strata = jackknife_folds(group, self.draws)
        folds = np.arange(sum(strata), dtype=fold.dtype)
        left_out = np.full(len(folds), np.nan)
        if repeats.sum() > 1 and not np.isnan(self.estimate[index]):
            evaluate = self._evaluator(group)
            left_out = in_chunks(
                lambda chunk: evaluate(repeats - (fold == folds[chunk, None])),
                len(folds),
                length(group.rows),
                threads=self.threads,
            )
        return (
            left_out - self.estimate[index],
            np.array(strata),
            np.bincount(fold, repeats) / np.bincount(fold),
        )


class RankResampler(GroupResampler):
    """Sorts each group once; a resample is then only its counts."""

    def __init__(self, statistic: RankStatistic, scheme: Scheme) -> None:
        super().__init__(scheme)
        self.statistic = statistic
        self.estimate = statistic.estimate(scheme.sample)

    def _evaluator(self, group: GroupScheme, position: Array | None = None) -> Counted:
        """With `position`, unit `u` has its counts in column `position[u]`."""
        sample, statistic = self.scheme.sample, self.statistic
        columns = {role: values[group.rows] for role, values in sample.columns.items()}
        if sample.weights is not None:
            columns["weights"] = sample.weights[group.rows]
        column = group.unit_of_row
        if not sample.is_sorted:
            order = columns["value"].argsort(kind="stable")
            columns = {role: values[order] for role, values in columns.items()}
            column = order if column is None else column[order]
        if position is not None:
            column = position if column is None else position[column]
        roles = ["value", *statistic.inputs]
        of_counts = statistic.prepare(*(columns[role][None] for role in roles))
        copies = columns["counts"].astype(np.int64) if "counts" in sample and "cluster" in sample else None

        def evaluate(counts: Array) -> Array:
            counts = counts if column is None else counts.take(column, axis=1, mode="wrap")
            counts = counts if copies is None else counts * copies
            empty = counts.sum(axis=1) == 0 if group.may_be_empty else None
            counts = counts if empty is None else counts + empty[:, None]
            if sample.weights is not None:
                weighted = counts * columns["weights"]
                counts = weighted * (counts.sum(axis=1) / weighted.sum(axis=1))[:, None]
            return of_counts(counts) if empty is None else np.where(empty, np.nan, of_counts(counts))

        return evaluate

    def _group_replicates(self, index: int, resample_range: slice) -> Array:
        group, draws, position = self.scheme.group(index), self.draws, None
        pool = group.pools[0]
        if not self.scheme.single_pool[index]:

            def counts(chunk: slice) -> Array:
                return group.counts(draws.stream(Purpose.UNITS, resample_range.start + chunk.start), length(chunk))

        elif pool.size <= MOST_FOR_MATRIX:
            matrix = np.ascontiguousarray(count_matrix(draws, pool, resample_range, _whole(group)).T)

            def counts(chunk: slice) -> Array:
                return matrix[chunk]
        else:
            drawn = Shifts.draw(draws, [pool], resample_range, pool.size)
            shifts = vectors_and_shifts(pool.size, length(resample_range))[1]
            position, vectors = drawn.units[0], drawn.counts[0].astype(_whole(group))
            del drawn
            shifted = stretches(np.concatenate([vectors, vectors[:, : shifts - 1]], axis=1), pool.size)

            def counts(chunk: slice) -> Array:
                if length(chunk) == 1:  # A view, since long rows are dear to copy.
                    vector, shift = divmod(chunk.start, shifts)
                    return shifted[vector, shift : shift + 1]
                return shifted[np.divmod(np.arange(chunk.start, chunk.stop), shifts)]

        evaluate = self._evaluator(group, position)
        return in_chunks(
            lambda chunk: evaluate(counts(chunk)),
            length(resample_range),
            self.scheme.width(index),
            threads=True,
            most=self.statistic.chunk,
        )
