"""How a sample is resampled: by rows, by clusters, within strata, or in blocks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ci_accessor.bootstrap.blocks import Blocks, block_rows
from ci_accessor.bootstrap.draws import Draws, StratumDraw, below, multinomial, random_bits, tally
from ci_accessor.data.bounds import Bounds
from ci_accessor.data.design import Units
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, Segments
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.explanations import FEW_UNITS, remark_on_design
from ci_accessor.statistics.leverage import balance


@dataclass
class Scheme:
    """The resampling of each group of a sample, whose rows are already in their canonical order."""

    sample: Sample
    draws: Draws
    shared_units: Units | None
    blocks: Blocks | None
    leave_one_out: bool
    together: Sequence[Sample]  # This sample, and any other that must get the same resamples.

    @staticmethod
    def of(
        samples: Sequence[Sample], units: Sequence[Units] | None, draws: Draws, statistic: Statistic, *, rescale: bool
    ) -> list[Scheme]:
        blocks = None
        if draws.plan.block is not None:
            blocks = Blocks.of(statistic, units or [Units.of(own) for own in samples], draws.plan.block)
        leave_one_out = rescale and ("cluster" in samples[0] or "strata" in samples[0])
        if units is None:
            return [Scheme(sample, draws, None, blocks, leave_one_out, [sample]) for sample in samples]
        pairs = zip(samples, units, strict=True)
        return [Scheme(sample, draws, own, blocks, leave_one_out, samples) for sample, own in pairs]

    @lazy
    def units(self) -> Units:
        return self.shared_units or Units.of(self.sample)

    @property
    def n(self) -> Array:
        """The number of rows that a resample stands for."""
        size = self.draws.plan.size
        return self.sample.n if size is None else np.full(len(self.sample), float(size))

    def width(self, index: int) -> int:
        """The rows that size a group's chunks. Draws follow the chunks, so dependent arms need one width."""
        return max(int(sample.groups.sizes[index]) for sample in self.together)

    @property
    def designed(self) -> bool:
        return self.sample.has_design or self.blocks is not None

    @property
    def is_survey(self) -> bool:
        return "sampled" in self.units.design

    @lazy
    def unsampled(self) -> Array:
        """Each group's mildest finite population correction, by which all its replicates are shrunk."""
        return self.units.groups.max(self.units.unsampled)

    @lazy
    def _damping(self) -> Array:
        mildest = self.unsampled.repeat(self.units.groups.sizes)
        return np.divide(self.units.unsampled, mildest, out=np.ones(len(mildest)), where=mildest > 0)

    @lazy
    def single_pool(self) -> Array:
        """The groups whose resamples are counts of equally likely units."""
        single: Array = (self.units.groups.sizes == 1) & (self.units.count == self.units.by_group.sizes)
        return np.asarray(
            single & (self.units.groups.sum(self.units.sampled) == self.units.count) & (self.blocks is None)
        )

    def pool(self, size: int, drawn: float | None = None) -> StratumDraw:
        return StratumDraw(size, self.draws.plan.size or int(drawn or size), self.leave_one_out)

    def group(self, index: int) -> GroupScheme:
        units, groups = self.units, self.sample.groups
        rows = slice(groups.starts[index], groups.stops[index])
        own = slice(units.by_group.starts[index], units.by_group.stops[index])
        strata = slice(units.groups.starts[index], units.groups.stops[index])
        sizes, counts = units.strata.sizes[strata].tolist(), units.present[strata].tolist()
        return GroupScheme(
            rows,
            own,
            [self.pool(size, count) for size, count in zip(sizes, counts, strict=True)],
            None if units.of_row is None else units.of_row[rows] - own.start,
            None if units.repeats is None or sizes == counts else units.repeats[own],
            None if self.blocks is None else int(self.blocks.length[index]),
            (units.sampled - units.present)[strata],
            self._damping[strata] if (self._damping[strata] < 1).any() else None,
        )

    @lazy
    def degrees_of_freedom(self) -> Array:
        if self.blocks is not None:
            return self.blocks.degrees_of_freedom
        return np.asarray(self.units.degrees_of_freedom * balance(self.units))

    @property
    def shortfall(self) -> Array:
        """The variance of a mean over the variance of its replicates."""
        if self.blocks is not None:
            return self.blocks.shortfall
        count = self.units.count
        return np.ones(len(count)) if self.leave_one_out or self.is_survey else count / (count - 1)

    @property
    def effective_size(self) -> Array:
        """Independent rows that would be as informative, as far as the design tells."""
        return self.sample.effective_size if self.blocks is None else self.blocks.effective_size

    def remark(self, bounds: Bounds) -> None:
        if self.blocks is not None:
            short = (self.blocks.effective_size < FEW_UNITS) | (self.blocks.n < 5 * self.blocks.length)
            bounds.remark(short, "the series is short beside its memory: it may cover too rarely")
            bounds.withhold(self.blocks.n < 2 * self.blocks.length, "needs at least 2 blocks; use a shorter block=")
        if self.blocks is not None:
            bounds.with_fields(block=self.blocks.length.astype(float))
        if self.sample.has_design:
            remark_on_design(bounds, self.units)
        else:
            bounds.withhold(self.sample.n < 2, "needs at least 2 rows")


@dataclass
class GroupScheme:
    """One group: its rows and units in the sample, and a pool for each stratum."""

    rows: slice
    units: slice
    pools: list[StratumDraw]
    unit_of_row: Array | None
    repeats: Array | None
    block: int | None
    absent: Array  # The units of each stratum that have no rows here, but may be drawn.
    damping: Array | None  # The share of each stratum's variance to keep, if their sampling fractions differ.

    @property
    def size(self) -> int:
        return int(self.units.stop - self.units.start)

    @lazy
    def rows_in_unit(self) -> Array:
        return (
            np.ones(self.size, np.intp)
            if self.unit_of_row is None
            else np.bincount(self.unit_of_row, minlength=self.size)
        )

    @lazy
    def may_be_empty(self) -> bool:
        """Whether a resample can miss every row of the group."""
        return bool(self.absent.any() or not self.rows_in_unit.all())

    @property
    def is_exchangeable(self) -> bool:
        """Whether the units of a stratum are alike to the draws, and always get the same number between them."""
        return self.repeats is None and self.block is None and not self.absent.any()

    @property
    def strata_sizes(self) -> Segments:
        return Segments(np.array([pool.size for pool in self.pools]))

    def strata(self) -> Iterator[tuple[StratumDraw, slice]]:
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
    def _alike(self) -> dict[StratumDraw, list[int]]:
        alike: dict[StratumDraw, list[int]] = {}
        for pool, units in self.strata():
            alike.setdefault(pool, []).append(units.start)
        return alike

    def counts(self, rng: np.random.Generator, resamples: int, *, whole: bool = False) -> Array:
        """How often each unit counts in each of some independent resamples.

        A damped stratum's counts move towards the sample's own, as by Rao, Wu and Yue (1992). Where they must stay
        `whole`, the stratum is left as it is in some resamples, which gives the same variance.
        """
        drawn = self._drawn(rng, resamples)
        if self.damping is None:
            return drawn
        share = rng.random((resamples, len(self.pools))) < self.damping if whole else np.sqrt(self.damping)
        own = 1 if self.repeats is None else self.repeats.astype(np.int64)
        return np.asarray(own + share.repeat([pool.size for pool in self.pools], axis=-1) * (drawn - own))

    def _drawn(self, rng: np.random.Generator, resamples: int) -> Array:
        if self.repeats is not None:
            strata = (
                multinomial(rng, pool.drawn + absent, np.append(self.repeats[units], absent), resamples)[:, :-1]
                for (pool, units), absent in zip(self.strata(), self.absent, strict=True)
            )
            return np.concatenate(list(strata), axis=1)
        if self.absent.any():
            return self._counts_in_subgroup(rng, resamples)
        if len(self.pools) == 1 and self.block is None:
            return self.pools[0].counts(rng, resamples)
        return tally(self.picks(rng, resamples), self.size)

    def _counts_in_subgroup(self, rng: np.random.Generator, resamples: int) -> Array:
        """A binomial number of each stratum's draws fall on the subgroup, and only those are made."""
        present = np.array([pool.size for pool in self.pools])
        sampled = present + self.absent.astype(int)
        left_out = np.where(sampled > 1, rng.integers(sampled, size=(resamples, len(present))), 1)
        eligible = present - (left_out < present)
        drawn = rng.binomial(sampled, eligible / np.maximum(sampled - 1, 1)).ravel()
        picks = below(eligible.ravel().repeat(drawn), random_bits(rng, drawn.sum()))
        picks += picks >= left_out.ravel().repeat(drawn)
        picks += (np.arange(resamples)[:, None] * self.size + (present.cumsum() - present)).ravel().repeat(drawn)
        return np.bincount(picks, minlength=resamples * self.size).reshape(resamples, -1)
