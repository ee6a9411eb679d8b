"""How a sample is resampled: by rows, by clusters, within strata, or in blocks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ci_accessor.bounds import Bounds
from ci_accessor.data.lazy import lazy
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array
from ci_accessor.data.units import Units
from ci_accessor.resampling.blocks import Blocks, block_rows
from ci_accessor.resampling.draws import Draws, Pool, multinomial, tally
from ci_accessor.statistics.survey import FEW_UNITS, remark_on_design


class Scheme:
    """The resampling of each group of a sample, whose rows are already in their canonical order."""

    def __init__(self, sample: Sample, draws: Draws, *, rescale: bool = True) -> None:
        self.sample, self.draws = sample, draws
        self.units = Units.of(sample)
        self.knife = rescale and self.units.of_row is not None
        self.blocks = None if draws.plan.block is None else Blocks.of(sample, draws.plan.block)
        self.designed = sample.surveyed or self.blocks is not None
        # The number of rows that a resample stands for.
        self.n = sample.n if draws.plan.size is None else np.full(len(sample), float(draws.plan.size))

    @lazy
    def single_pool(self) -> Array:
        """The groups whose resamples are counts of equally likely units."""
        single: Array = (self.units.groups.sizes == 1) & (self.units.count == self.units.by_group.sizes)
        return single & (self.blocks is None)

    def pool(self, size: int, drawn: float | None = None) -> Pool:
        return Pool(size, self.draws.plan.size or int(drawn or size), self.knife)

    def group(self, index: int) -> GroupScheme:
        units, groups = self.units, self.sample.groups
        rows = slice(groups.starts[index], groups.stops[index])
        own = slice(units.by_group.starts[index], units.by_group.stops[index])
        strata = slice(units.groups.starts[index], units.groups.stops[index])
        sizes, counts = units.strata.sizes[strata].tolist(), units.per_stratum[strata].tolist()
        return GroupScheme(
            rows,
            own,
            [self.pool(size, count) for size, count in zip(sizes, counts, strict=True)],
            None if units.of_row is None else units.of_row[rows] - own.start,
            None if units.repeats is None or sizes == counts else units.repeats[own],
            None if self.blocks is None else int(self.blocks.length[index]),
        )

    @property
    def degrees_of_freedom(self) -> Array:
        if self.blocks is not None:
            return self.blocks.degrees_of_freedom
        return self.units.degrees_of_freedom

    @property
    def shortfall(self) -> Array:
        """The variance of a mean over the variance of its replicates."""
        if self.blocks is not None:
            return self.blocks.shortfall
        count = self.units.count
        return np.ones(len(count)) if self.knife else count / (count - 1)

    @property
    def effective_size(self) -> Array:
        """Independent rows that would be as informative, as far as the design tells."""
        return self.sample.effective_size if self.blocks is None else self.blocks.effective_size

    def remark(self, bounds: Bounds) -> None:
        if self.blocks is not None:
            short = (self.blocks.effective_size < FEW_UNITS) | (self.blocks.n < 5 * self.blocks.length)
            bounds.remark(short, "the series is short beside its memory: it may cover too rarely")
            bounds.withhold(self.blocks.n < 2 * self.blocks.length, "needs at least 2 blocks; use a shorter block=")
        remark_on_design(bounds, self.units)


@dataclass
class GroupScheme:
    """One group: its rows and units in the sample, and a pool for each stratum."""

    rows: slice
    units: slice
    pools: list[Pool]
    unit_of_row: Array | None
    repeats: Array | None
    block: int | None

    @property
    def size(self) -> int:
        return int(self.units.stop - self.units.start)

    def strata(self) -> Iterator[tuple[Pool, slice]]:
        """Each pool with its units, counted from the group's first."""
        start = 0
        for pool in self.pools:
            yield pool, slice(start, start := start + pool.size)

    def picks(self, rng: np.random.Generator, resamples: int) -> Array:
        """The units drawn for each of some independent resamples."""
        if self.block is not None:
            return block_rows(rng, self.size, self.block, resamples)
        if len(self.pools) == 1:
            return self.pools[0].picks(rng, resamples)
        picks = []
        for pool, starts in self._alike.items():
            within = pool.picks(rng, resamples * len(starts)).reshape(resamples, len(starts), -1)
            picks.append((within + np.array(starts)[:, None]).reshape(resamples, -1))
        return np.concatenate(picks, axis=1)

    @lazy
    def _alike(self) -> dict[Pool, list[int]]:
        alike: dict[Pool, list[int]] = {}
        for pool, units in self.strata():
            alike.setdefault(pool, []).append(units.start)
        return alike

    def counts(self, rng: np.random.Generator, resamples: int) -> Array:
        """How often each unit is drawn in each of some independent resamples."""
        if self.repeats is not None:
            strata = [multinomial(rng, pool.drawn, self.repeats[units], resamples) for pool, units in self.strata()]
            return np.concatenate(strata, axis=1)
        if len(self.pools) == 1 and self.block is None:
            return self.pools[0].counts(rng, resamples)
        return tally(self.picks(rng, resamples), self.size)
