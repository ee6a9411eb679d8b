"""Replicates computed one group at a time from how often each unit is drawn."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from ci_accessor.bootstrap.counts import CountMatrix, Counts, ShiftedCounts
from ci_accessor.bootstrap.draws import Draws, Purpose
from ci_accessor.bootstrap.products import MOST_FOR_MATRIX, count_matrix
from ci_accessor.bootstrap.resampler import JackknifeValues, Resampler
from ci_accessor.bootstrap.scheme import GroupScheme, Scheme
from ci_accessor.bootstrap.shifts import Shifts, vectors_and_shifts
from ci_accessor.bootstrap.shortcuts import NearCuts, Projection, Route, SortedRows
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, Segments, length, split
from ci_accessor.kernels.threads import each
from ci_accessor.statistics.ordered import Counted, RankStatistic

CHUNK, _MOST_HELD = 2**16, 2**23  # Resampled rows held at once: by a thread, and by all.
# Past this many units, the jackknife leaves out random folds of them, so that it stays linear.
_MOST_FOR_JACKKNIFE, _FOLDS = 1000, 256  # A unit's last byte is its fold.
_FEWEST_SHIFTS = 128  # With fewer, the sums of a vector's shifts cost more than new draws.
FEWEST_FOR_SHORTCUTS = 500  # With fewer rows, they seldom apply and save little.
# A projection stands in for a statistic if, in this many resamples, the two differ by under this share of the standard
# error. By chance alone, 9,999 resamples move a 95% bound by 0.027 standard errors.
_PILOT, _NEGLIGIBLE = 32, 0.02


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

    def _evaluator(self, group: GroupScheme) -> Counted:
        rows = SortedRows.of(self.statistic, self.scheme.sample, group)
        return lambda counts: rows.of_counts(counts.take(rows.unit, axis=1, mode="wrap"))

    def _group_replicates(self, index: int, resample_range: slice) -> Array:
        group, draws = self.scheme.group(index), self.draws
        route, pool = self._route(index, group), group.pools[0]
        if not self.scheme.single_pool[index]:
            if group.is_exchangeable and min(own.size for own in group.pools) >= _FEWEST_SHIFTS:
                return self._of_shifted_strata(route, group, resample_range)
            return self._of_new_draws(route, group, Purpose.UNITS, resample_range)
        if pool.size <= MOST_FOR_MATRIX:
            matrix = np.ascontiguousarray(count_matrix(draws, pool, resample_range, _whole(group)).T)
            return self._of_counts(route, CountMatrix(matrix))
        drawn, resamples = Shifts.draw(draws, [pool], resample_range, pool.size), length(resample_range)
        vectors, shifts = drawn.counts[0].astype(_whole(group)), vectors_and_shifts(pool.size, resamples)[1]
        return self._of_counts(route, ShiftedCounts(vectors, drawn.units[0], group.strata_sizes, shifts, resamples))

    def _of_shifted_strata(self, route: Route, group: GroupScheme, resample_range: slice) -> Array:
        strata, resamples, start = group.strata_sizes, length(resample_range), resample_range.start
        count, shifts = vectors_and_shifts(int(strata.sizes.min()), resamples)
        shuffle = self.draws.stream(Purpose.SHIFTS, start).permutation
        position = np.concatenate([shuffle(pool.size) + units.start for pool, units in group.strata()])

        def of_vectors(chunk: slice) -> Array:
            vectors = group.counts(self.draws.stream(Purpose.UNITS, start + chunk.start), length(chunk))
            return self._of_counts(route, ShiftedCounts(vectors, position, strata, shifts, length(chunk) * shifts))

        return in_chunks(of_vectors, count, group.size, threads=True)[:resamples]

    def _of_counts(self, route: Route, counts: Counts) -> Array:
        evaluate, resamples = route.replicates(counts), np.arange(len(counts))
        most = 3 * CHUNK // 2 if isinstance(route, NearCuts) else self.statistic.chunk  # It holds more arrays at once.
        return in_chunks(lambda chunk: evaluate(resamples[chunk]), len(counts), route.width, threads=True, most=most)

    def _of_new_draws(self, route: Route, group: GroupScheme, purpose: Purpose, resample_range: slice) -> Array:
        """Draws follow the chunks, which follow the units, so arms that share their units get the same ones."""

        def of_chunk(chunk: slice) -> Array:
            rng = self.draws.stream(purpose, resample_range.start + chunk.start)
            return self._of_counts(route, CountMatrix(group.counts(rng, length(chunk))))

        return in_chunks(of_chunk, length(resample_range), group.size, threads=True, most=self.statistic.chunk)

    def _route(self, index: int, group: GroupScheme) -> Route:
        rows = SortedRows.of(self.statistic, self.scheme.sample, group)
        if rows.width < FEWEST_FOR_SHORTCUTS:
            return rows
        if self.statistic.cuts and group.block is None and self.draws.plan.size is None:
            return NearCuts.of(rows) or rows
        if "labels" in self.statistic.inputs and self.draws.resamples > 8 * _PILOT:
            influence = self._influence[group.rows][rows.order]
            projection = Projection.of(rows, self.estimate[index], influence)
            exact, projected = (
                self._of_new_draws(own, group, Purpose.PILOT, slice(0, _PILOT)) for own in (rows, projection)
            )
            if np.sqrt(np.mean((projected - exact) ** 2)) < _NEGLIGIBLE * exact.std():
                return projection
        return rows

    @lazy
    def _influence(self) -> Array:
        influence = self.statistic.influence(self.scheme.sample)
        assert influence is not None
        return influence
