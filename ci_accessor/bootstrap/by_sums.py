"""Replicates of a statistic of sums: resample the sums of its terms, then finish."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

import numpy as np

from ci_accessor.bootstrap.blocks import block_sums
from ci_accessor.bootstrap.draws import Purpose, StratumDraw
from ci_accessor.bootstrap.products import Summands, batch_key, repeated_sums, resampled_means
from ci_accessor.bootstrap.resampler import JackknifeValues, Resampler
from ci_accessor.bootstrap.rescaling import rescaled, with_random_size
from ci_accessor.bootstrap.scheme import GroupScheme, Scheme
from ci_accessor.kernels.chunks import RowChunks
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, dense, length, runs
from ci_accessor.kernels.threads import check_in
from ci_accessor.statistics.sums import Means, SumStatistic, gradient

# A pivot beyond this comes from a resample with no variance at all.
_NO_VARIANCE_PIVOT = 1e100


class SumResampler(Resampler):
    """Works on terms with a value for each unit, whose means over a resample are the formula's input."""

    def __init__(self, statistic: SumStatistic, scheme: Scheme) -> None:
        super().__init__(scheme)
        sample, units, self.limits = scheme.sample, scheme.units, statistic.limits
        terms = statistic.terms(sample).of_units(units) if scheme.designed else statistic.terms(sample)
        self.means = [units.group_sums(row) / units.count for row in terms.rows]
        self.standard = terms.finish(self.means, sample.n)
        self.estimate = terms.restore(self.standard)
        self.finite = np.isfinite(sum(self.means))
        self.drifts: list[Array] | None = None
        self.pool = scheme
        if scheme.is_survey:
            terms, self.drifts = rescaled(terms, units)
            self.pool = replace(scheme, shared_units=units.unstratified(), leave_one_out=False)
        self.formula, self.rows, self.terms, self.n = terms.formula, terms.rows, replace(terms, rows=[]), scheme.n
        self.drawn = scheme.n if self.draws.plan.size else units.count
        if scheme.blocks is not None:
            self.drawn = self.drawn / scheme.blocks.length

    def batch_key(self) -> Array:
        sizes, which = dense(super().batch_key())
        return np.array([batch_key(size, length(self.draws.ranges[0])) for size in sizes.tolist()], int)[which]

    def tiles(self) -> list[Array]:
        tiles = super().tiles()
        return tiles if self.finite.all() else [kept for tile in tiles if len(kept := tile[self.finite[tile]])]

    @lazy
    def _chunks(self) -> RowChunks:
        return RowChunks(self.scheme.units.by_group, self.scheme.units.repeats)

    @property
    def _extended(self) -> Summands:
        return Summands(self.rows, self.formula.extend)

    def _finish(self, means: Means, groups: Array, resample_range: slice) -> Array:
        if self.drifts is not None and (varies := np.any([drift[groups] != 0 for drift in self.drifts], axis=0)).any():
            growth = np.ones((len(groups), length(resample_range)))
            sizes, which = dense(self.drawn[groups][varies].astype(np.int64))
            growth[varies] = np.array([self._growth(size, resample_range) for size in sizes.tolist()])[which]
            centres, drifts = ([own[groups, None] for own in each] for each in (self.means, self.drifts))
            means = with_random_size(means, centres, drifts, growth)
        return self.terms.finish(means, self.n[groups, None], groups[:, None])

    def _growth(self, size: int, resample_range: slice) -> Array:
        """A subgroup's units in each resample, over those in the sample. It is like a Poisson count, but never 0."""
        rng = self.draws.stream(Purpose.SIZES, size, resample_range.start)
        return rng.gamma(size, 1 / size, length(resample_range))

    def replicates(self, groups: Array, resample_range: slice) -> Array:
        standard = self._finish(self._means(Summands(self.rows), groups, resample_range), groups, resample_range)
        values = self.terms.restore(standard, groups[:, None])
        return values if self.drifts is None else values.clip(*self.limits)  # Rescaled weights can be negative.

    def pivot_keys(self, groups: Array, resample_range: slice) -> Array:
        means = self._means(self._extended, groups, resample_range)
        variances = self._variance(means, self.n[groups, None], groups[:, None])
        distance = self._finish(means, groups, resample_range)
        distance -= self.standard[groups, None]
        np.divide(distance, variances, out=variances)
        return np.asarray(np.multiply(variances, np.abs(distance, out=distance), out=variances))

    def replicates_and_errors(self, groups: Array, resample_range: slice) -> tuple[Array, Array]:
        means = self._means(self._extended, groups, resample_range)
        variances = self._variance(means, self.n[groups, None], groups[:, None])
        values = self.terms.restore(self._finish(means, groups, resample_range), groups[:, None])
        return values, self._error(variances, values, groups[:, None])

    @property
    def error(self) -> Array:
        return self._error(self._own_variance, self.estimate, slice(None))

    def _error(self, variances: Array, value: Array, groups: Array | slice) -> Array:
        error: Array = np.sqrt(variances) * (self.terms.scale[groups] * self.pivot_unit[groups])
        return error if self.terms.transform is None else error * self.terms.transform.derivative(value)

    @lazy
    def pivot_unit(self) -> Array:
        return np.asarray(1 / np.sqrt(self.drawn - (self.drifts is None)))  # Rescaled terms have no bias left.

    def unpivot(self, pivot: Array) -> Array:
        std = np.sqrt(self._own_variance)
        pivot = np.where(np.abs(pivot) > _NO_VARIANCE_PIVOT, pivot * np.inf, pivot)
        constant = ((std < 1 / _NO_VARIANCE_PIVOT) | (self.standard == -np.inf)) & self.finite
        return self.terms.restore(np.where(constant, self.standard, self.standard - pivot * std))

    def _variance(self, means: Means, n: Array, groups: Array | slice) -> Array:
        assert self.formula.variance is not None
        variances = self.formula.variance(means, n)
        return variances if self.drifts is None else variances + self._variance_of_size[groups]

    @lazy
    def _variance_of_size(self) -> Array:
        slopes = gradient(lambda means: self.terms.finish(means, self.n), self.means)
        return np.asarray(np.square(sum(slope * drift for slope, drift in zip(slopes, self.drifts or (), strict=True))))

    @lazy
    def _own_variance(self) -> Array:
        """The sample's own: from the resample that draws every unit equally."""
        scheme, extend = self.pool, self.formula.extend
        assert extend is not None
        further = self._chunks.sums(lambda *rows: extend(rows), self.rows)
        means = np.array([*self.means, *(total / scheme.units.count for total in further)])
        for group in range(len(self.estimate)) if scheme.blocks is not None else ():
            parts = (terms.means() * pool.drawn for pool, terms in self._blocks(self._extended, scheme.group(group)))
            means[:, group] = sum(parts) / self.drawn[group]
        return self._variance(list(means), self.n, slice(None))

    def _means(self, terms: Summands, groups: Array, resample_range: slice) -> Means:
        """By (term, group, resample)."""
        scheme, by_group = self.pool, self.pool.units.by_group
        if scheme.single_pool[groups].all():
            sizes, starts = by_group.sizes[groups], by_group.starts[groups]
            pools = [(scheme.pool(int(sizes[run.start])), starts[run]) for run in runs(sizes)]
            return list(resampled_means(terms, pools, self.draws, resample_range))
        sums = (self._sums(terms, scheme.group(group), resample_range) / self.drawn[group] for group in groups.tolist())
        return list(np.stack(list(sums), axis=1))

    def _sums(self, terms: Summands, group: GroupScheme, resample_range: slice) -> Array:
        check_in()
        if group.repeats is not None:
            return repeated_sums(terms.part(group.units), group.repeats, self.draws, group.pools[0], resample_range)
        pools = [(group.pools[0], terms.part(group.units))] if group.block is None else self._blocks(terms, group)
        first = np.zeros(1, np.intp)
        parts = (pool.drawn * resampled_means(own, [(pool, first)], self.draws, resample_range) for pool, own in pools)
        return reduce(np.add, parts)[:, 0]

    def _blocks(self, terms: Summands, group: GroupScheme) -> list[tuple[StratumDraw, Summands]]:
        """A resample is some whole blocks and one that is cut short. Each kind is a pool of the sums of blocks."""
        assert group.block is not None
        terms, (whole, rest) = terms.part(group.units), divmod(group.size, group.block)
        return [
            (
                StratumDraw(group.size, drawn, stratum=at),
                replace(terms, rows=[block_sums(row, rows) for row in terms.rows]),
            )
            for at, (drawn, rows) in enumerate([(whole, group.block), (1, rest)][: 2 if rest else 1])
        ]

    def jackknife(self) -> JackknifeValues:
        units, terms, count = self.pool.units, self.terms, len(self.rows)
        n = self.scheme.sample.n * (1 - 1 / units.count)

        def change(rest: Means, others: Array, standard: Array, *arguments: Array) -> Array:
            return np.asarray(self.formula.finish([total / others for total in rest], *arguments) - standard)

        constants = [units.count - 1, self.standard, n, *terms.constants]
        changes = self._chunks.leave_one_out(lambda *own: own[:count], self.rows, constants, change)
        changes *= units.by_group.broadcast(terms.scale)
        if terms.transform is not None:
            inner = units.by_group.broadcast(terms.location + terms.scale * self.standard)
            changes = terms.transform.function(inner + changes) - terms.transform.function(inner)
        return JackknifeValues.of(changes, units.strata, units.by_group, units.repeats)
