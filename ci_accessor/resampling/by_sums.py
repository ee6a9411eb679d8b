"""Replicates of a statistic of sums: resample the sums of its terms, then finish."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ci_accessor.data.lazy import lazy
from ci_accessor.data.pieces import Piece, Pieces
from ci_accessor.data.segments import Array, dense, length, runs
from ci_accessor.resampling.blocks import block_sums
from ci_accessor.resampling.draws import Pool
from ci_accessor.resampling.products import Summands, likeness, repeated_sums, resampled_means
from ci_accessor.resampling.resampler import Influence, Resampler
from ci_accessor.resampling.scheme import GroupScheme, Scheme
from ci_accessor.statistics.sums import MEAN, RATIO, Formula, Means, SumStatistic
from ci_accessor.threads import check_in

# A pivot beyond this comes from a resample with no variance at all.
_NO_VARIANCE_PIVOT = 1e100


class SumResampler(Resampler):
    """Works on terms with a value for each unit, whose means over a resample are the formula's input."""

    def __init__(self, statistic: SumStatistic, scheme: Scheme) -> None:
        super().__init__(scheme)
        sample, units = scheme.sample, scheme.units
        terms = statistic.terms(sample)
        self.formula, rows, self.n = terms.formula, terms.rows, scheme.n
        self.drawn = scheme.n if self.draws.plan.size else units.count
        if scheme.blocks is not None:
            self.drawn = self.drawn / scheme.blocks.length
        if scheme.designed:
            # A unit's size varies, so it becomes one more term, and a mean becomes a ratio.
            rows = rows if terms.formula is RATIO else [*rows, np.ones(len(rows[0]))]
            rows = [units.totals(row if sample.weights is None else row * sample.weights) for row in rows]
            self.formula = RATIO if terms.formula in (MEAN, RATIO) else _per_size(terms.formula)
        self.rows, self.terms = rows, replace(terms, rows=[])
        self.means = [units.group_sums(row) / units.count for row in rows]
        self.standard = self.formula.finish(self.means, sample.n)
        self.estimate = terms.restore(self.standard)
        self.finite = np.isfinite(sum(self.means))

    def likeness(self) -> Array:
        sizes, which = dense(super().likeness())
        return np.array([likeness(size, length(self.draws.pieces[0])) for size in sizes.tolist()], int)[which]

    def tiles(self) -> list[Array]:
        tiles = super().tiles()
        return tiles if self.finite.all() else [kept for tile in tiles if len(kept := tile[self.finite[tile]])]

    @lazy
    def _pieces(self) -> Pieces:
        return Pieces(self.scheme.units.by_group, self.scheme.units.repeats)

    @property
    def _extended(self) -> Summands:
        return Summands(self.rows, self.formula.extend)

    def replicates(self, groups: Array, piece: slice) -> Array:
        standard = self.formula.finish(self._means(Summands(self.rows), groups, piece), self.n[groups, None])
        return self.terms.restore(standard, groups[:, None])

    def pivot_keys(self, groups: Array, piece: slice) -> Array:
        means, n = self._means(self._extended, groups, piece), self.n[groups, None]
        spread = self._spread(means, n)
        distance = self.formula.finish(means, n)
        distance -= self.standard[groups, None]
        return np.asarray(
            np.multiply(np.divide(distance, spread, out=spread), np.abs(distance, out=distance), out=spread)
        )

    def replicates_and_errors(self, groups: Array, piece: slice) -> tuple[Array, Array]:
        means, n = self._means(self._extended, groups, piece), self.n[groups, None]
        values = self.terms.restore(self.formula.finish(means, n), groups[:, None])
        return values, self._error(self._spread(means, n), values, groups[:, None])

    @lazy
    def error(self) -> Array:
        return self._error(self._own_spread, self.estimate, slice(None))

    def _error(self, spread: Array, value: Array, groups: Array | slice) -> Array:
        error: Array = np.sqrt(spread) * (self.terms.scale[groups] * self.pivot_unit[groups])
        return error * value if self.terms.logarithmic else error

    @lazy
    def pivot_unit(self) -> Array:
        return np.asarray(1 / np.sqrt(self.drawn - 1))

    def unpivot(self, pivot: Array) -> Array:
        spread = np.sqrt(self._own_spread)
        pivot = np.where(np.abs(pivot) > _NO_VARIANCE_PIVOT, pivot * np.inf, pivot)
        constant = ((spread < 1 / _NO_VARIANCE_PIVOT) | (self.standard == -np.inf)) & self.finite
        return self.terms.restore(np.where(constant, self.standard, self.standard - pivot * spread))

    def _spread(self, means: Means, n: Array) -> Array:
        assert self.formula.spread is not None
        return self.formula.spread(means, n)

    @lazy
    def _own_spread(self) -> Array:
        """The sample's own: from the resample that draws every unit equally."""
        units, extend = self.scheme.units, self.formula.extend
        assert extend is not None
        further = self._pieces.sums(lambda piece: extend([piece[row] for row in self.rows]))
        means = np.array([*self.means, *(total / units.count for total in further)])
        if "strata" in self.scheme.sample or self.scheme.blocks is not None:
            for group in (~self.scheme.single_pool).nonzero()[0].tolist():
                parts = (
                    self._within_stratum(pool, terms.means(repeats) * pool.drawn)
                    for pool, terms, repeats in self._pools(self._extended, self.scheme.group(group))
                )
                means[:, group] = sum(parts) / self.drawn[group]
        return self._spread(list(means), self.n)

    def _means(self, terms: Summands, groups: Array, piece: slice) -> Means:
        """By (term, group, resample)."""
        scheme, by_group = self.scheme, self.scheme.units.by_group
        if scheme.single_pool[groups].all():
            sizes, starts = by_group.sizes[groups], by_group.starts[groups]
            pools = [(scheme.pool(int(sizes[run.start])), starts[run]) for run in runs(sizes)]
            return list(resampled_means(terms, pools, self.draws, piece))
        return list(np.stack([self._means_of_pools(terms, group, piece) for group in groups.tolist()], axis=1))

    def _means_of_pools(self, terms: Summands, group: int, piece: slice) -> Array:
        sums = np.zeros(1)
        for position, (pool, own, repeats) in enumerate(self._pools(terms, self.scheme.group(group))):
            check_in()
            pool = pool._replace(stratum=position)
            if repeats is None:
                part = pool.drawn * resampled_means(own, [(pool, np.zeros(1, np.intp))], self.draws, piece)[:, 0]
            else:
                part = repeated_sums(own, repeats, self.draws, pool, piece)
            sums = sums + self._within_stratum(pool, part)
        means: Array = sums / self.drawn[group]
        return means

    def _pools(self, terms: Summands, group: GroupScheme) -> Iterator[tuple[Pool, Summands, Array | None]]:
        """Each pool of a group, with its units' terms and repeats."""
        terms = terms.part(group.units)
        if group.block is None:
            for pool, units in group.strata():
                yield pool, terms.part(units), None if group.repeats is None else group.repeats[units]
            return
        whole, rest = divmod(group.size, group.block)
        for drawn, block in [(whole, group.block), (1, rest)][: 2 if rest else 1]:
            yield Pool(group.size, drawn), replace(terms, rows=[block_sums(row, block) for row in terms.rows]), None

    def _within_stratum(self, pool: Pool, sums: Array) -> Array:
        """Centre a stratum's sums of products, since differences between strata add no error."""
        count = len(self.rows)
        if "strata" not in self.scheme.sample or len(sums) == count:
            return sums
        assert self.formula.extend is not None
        centred = sums[count:] - np.stack(self.formula.extend(list(sums[:count]))) / pool.drawn
        return np.concatenate([sums[:count], centred * (pool.drawn / max(pool.drawn - 1, 1))])

    def influence(self) -> Influence:
        units = self.scheme.units
        rest = self._pieces.without_each(lambda piece: [piece[row] for row in self.rows])
        share, n = 1 / (units.count - 1), self.scheme.sample.n * (1 - 1 / units.count)

        def change(piece: Piece) -> Array:
            spread = piece.spread
            left_out = self.formula.finish([total * spread(share) for total in rest(piece)], spread(n))
            change: Array = (left_out - spread(self.standard)) * spread(self.terms.scale)
            return np.expm1(change) * spread(self.estimate) if self.terms.logarithmic else change

        return Influence.of(self._pieces.rows(change), units.strata, units.by_group, units.repeats)


def _per_size(formula: Formula) -> Formula:
    return Formula(lambda m, n: formula.finish([mean / m[-1] for mean in m[:-1]], n))
