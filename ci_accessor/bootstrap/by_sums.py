"""Replicates of a statistic of sums: resample the sums of its terms, then finish."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ci_accessor.bootstrap.blocks import block_sums
from ci_accessor.bootstrap.draws import StratumDraw
from ci_accessor.bootstrap.products import Summands, batch_key, repeated_sums, resampled_means
from ci_accessor.bootstrap.resampler import JackknifeValues, Resampler
from ci_accessor.bootstrap.scheme import GroupScheme, Scheme
from ci_accessor.kernels.chunks import RowChunks
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, dense, length, runs
from ci_accessor.kernels.threads import check_in
from ci_accessor.statistics.sums import Means, SumStatistic

# A pivot beyond this comes from a resample with no variance at all.
_NO_VARIANCE_PIVOT = 1e100


class SumResampler(Resampler):
    """Works on terms with a value for each unit, whose means over a resample are the formula's input."""

    def __init__(self, statistic: SumStatistic, scheme: Scheme) -> None:
        super().__init__(scheme)
        sample, units = scheme.sample, scheme.units
        terms = statistic.terms(sample).of_units(units) if scheme.designed else statistic.terms(sample)
        self.formula, self.rows, self.terms, self.n = terms.formula, terms.rows, replace(terms, rows=[]), scheme.n
        self.drawn = scheme.n if self.draws.plan.size else units.count
        if scheme.blocks is not None:
            self.drawn = self.drawn / scheme.blocks.length
        self.means = [units.group_sums(row) / units.count for row in self.rows]
        self.standard = terms.finish(self.means, sample.n)
        self.estimate = terms.restore(self.standard)
        self.finite = np.isfinite(sum(self.means))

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

    def replicates(self, groups: Array, resample_range: slice) -> Array:
        standard = self.terms.finish(
            self._means(Summands(self.rows), groups, resample_range), self.n[groups, None], groups[:, None]
        )
        return self.terms.restore(standard, groups[:, None])

    def pivot_keys(self, groups: Array, resample_range: slice) -> Array:
        means, n = self._means(self._extended, groups, resample_range), self.n[groups, None]
        variances = self._variance(means, n)
        distance = self.formula.finish(means, n)
        distance -= self.standard[groups, None]
        return np.asarray(
            np.multiply(np.divide(distance, variances, out=variances), np.abs(distance, out=distance), out=variances)
        )

    def replicates_and_errors(self, groups: Array, resample_range: slice) -> tuple[Array, Array]:
        means, n = self._means(self._extended, groups, resample_range), self.n[groups, None]
        values = self.terms.restore(self.formula.finish(means, n), groups[:, None])
        return values, self._error(self._variance(means, n), values, groups[:, None])

    @lazy
    def error(self) -> Array:
        return self._error(self._own_variance, self.estimate, slice(None))

    def _error(self, variances: Array, value: Array, groups: Array | slice) -> Array:
        error: Array = np.sqrt(variances) * (self.terms.scale[groups] * self.pivot_unit[groups])
        return error if self.terms.transform is None else error * self.terms.transform.derivative(value)

    @lazy
    def pivot_unit(self) -> Array:
        return np.asarray(1 / np.sqrt(self.drawn - 1))

    def unpivot(self, pivot: Array) -> Array:
        std = np.sqrt(self._own_variance)
        pivot = np.where(np.abs(pivot) > _NO_VARIANCE_PIVOT, pivot * np.inf, pivot)
        constant = ((std < 1 / _NO_VARIANCE_PIVOT) | (self.standard == -np.inf)) & self.finite
        return self.terms.restore(np.where(constant, self.standard, self.standard - pivot * std))

    def _variance(self, means: Means, n: Array) -> Array:
        assert self.formula.variance is not None
        return self.formula.variance(means, n)

    @lazy
    def _own_variance(self) -> Array:
        """The sample's own: from the resample that draws every unit equally."""
        units, extend = self.scheme.units, self.formula.extend
        assert extend is not None
        further = self._chunks.sums(lambda *rows: extend(rows), self.rows)
        means = np.array([*self.means, *(total / units.count for total in further)])
        if "strata" in self.scheme.sample or self.scheme.blocks is not None:
            for group in (~self.scheme.single_pool).nonzero()[0].tolist():
                parts = (
                    self._within_stratum(pool, terms.means(repeats) * pool.drawn)
                    for pool, terms, repeats in self._pools(self._extended, self.scheme.group(group))
                )
                means[:, group] = sum(parts) / self.drawn[group]
        return self._variance(list(means), self.n)

    def _means(self, terms: Summands, groups: Array, resample_range: slice) -> Means:
        """By (term, group, resample)."""
        scheme, by_group = self.scheme, self.scheme.units.by_group
        if scheme.single_pool[groups].all():
            sizes, starts = by_group.sizes[groups], by_group.starts[groups]
            pools = [(scheme.pool(int(sizes[run.start])), starts[run]) for run in runs(sizes)]
            return list(resampled_means(terms, pools, self.draws, resample_range))
        return list(np.stack([self._means_of_pools(terms, group, resample_range) for group in groups.tolist()], axis=1))

    def _means_of_pools(self, terms: Summands, group: int, resample_range: slice) -> Array:
        sums = np.zeros(1)
        for position, (pool, own, repeats) in enumerate(self._pools(terms, self.scheme.group(group))):
            check_in()
            pool = pool._replace(stratum=position)
            if repeats is None:
                part = (
                    pool.drawn * resampled_means(own, [(pool, np.zeros(1, np.intp))], self.draws, resample_range)[:, 0]
                )
            else:
                part = repeated_sums(own, repeats, self.draws, pool, resample_range)
            sums = sums + self._within_stratum(pool, part)
        means: Array = sums / self.drawn[group]
        return means

    def _pools(self, terms: Summands, group: GroupScheme) -> Iterator[tuple[StratumDraw, Summands, Array | None]]:
        """Each pool of a group, with its units' terms and repeats."""
        terms = terms.part(group.units)
        if group.block is None:
            for pool, units in group.strata():
                yield pool, terms.part(units), None if group.repeats is None else group.repeats[units]
            return
        whole, rest = divmod(group.size, group.block)
        for drawn, block in [(whole, group.block), (1, rest)][: 2 if rest else 1]:
            yield (
                StratumDraw(group.size, drawn),
                replace(terms, rows=[block_sums(row, block) for row in terms.rows]),
                None,
            )

    def _within_stratum(self, pool: StratumDraw, sums: Array) -> Array:
        """Centre a stratum's sums of products, since differences between strata add no error."""
        count = len(self.rows)
        if "strata" not in self.scheme.sample or len(sums) == count:
            return sums
        assert self.formula.extend is not None
        centred = sums[count:] - np.stack(self.formula.extend(list(sums[:count]))) / pool.drawn
        return np.concatenate([sums[:count], centred * (pool.drawn / max(pool.drawn - 1, 1))])

    def jackknife(self) -> JackknifeValues:
        units, terms, count = self.scheme.units, self.terms, len(self.rows)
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
