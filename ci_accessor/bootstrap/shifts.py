"""Many resamples from few draws.

Every cyclic shift of a multinomial vector of counts is again multinomial, so B / n vectors give B resamples.
Each is an ordinary resample, but those of one vector are not independent of each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from ci_accessor.bootstrap.draws import Draws, Purpose, StratumDraw, below, random_bits, tally
from ci_accessor.kernels.segments import Array, length, split

_RINGS_IN_A_BATCH = 6


def largest_alike(size: int, resamples: int) -> int:
    """The largest pool that takes as many vectors as this one."""
    return size if size >= resamples else (resamples - 1) // (-(-resamples // size) - 1)


def vectors_and_shifts(size: int, resamples: int) -> tuple[int, int]:
    vectors = -(-resamples // size)
    return vectors, -(-resamples // vectors)


@dataclass
class Shifts:
    """In pool `p`, shift `s` of vector `v` counts unit `units[p, i + s]` as often as `counts[p, v, i]`.

    The last axis is cyclic. Where it is longer than a pool, the units repeat and the counts are zero.
    """

    units: Array
    counts: Array

    @classmethod
    def draw(cls, draws: Draws, pools: Sequence[StratumDraw], resample_range: slice, points: int) -> Shifts:
        """For pools that take equally many vectors. They share their random numbers, which are the dearest part."""
        first, (sizes, drawn) = pools[0], np.array([pool[:2] for pool in pools]).T[:, :, None]
        largest, vectors = (
            largest_alike(first.size, length(resample_range)),
            vectors_and_shifts(first.size, length(resample_range))[0],
        )
        rng = draws.stream(Purpose.SHIFTS, largest, first.stratum, resample_range.start)
        # Neighbours in sorted data are alike, so without the shuffle neighbouring shifts would be too.
        shuffle = rng.permutation(largest)
        units = np.empty((len(pools), points), np.intp)
        for own, pool in zip(units, pools, strict=True):
            order = shuffle.compress(shuffle < pool.size)
            for lap in split(points, pool.size):
                own[lap] = order[: length(lap)]
        if first.drawn > 8 * largest:
            counts = np.zeros((len(pools), vectors, points), np.int64)
            for own, pool in zip(counts, pools, strict=True):
                own[:, : pool.size] = pool.counts(draws.stream(Purpose.COUNTS, *pool, resample_range.start), vectors)
            return cls(units, counts)
        bits = random_bits(rng, (1 + drawn.max()) * vectors).reshape(-1, vectors).T.astype(np.int64, order="C")
        picks = below(sizes[:, None] - first.leave_one_out, bits[:, 1:])
        if first.leave_one_out:
            picks += picks >= below(sizes[:, None], bits[:, :1])
        for own, pool in zip(picks, pools, strict=True):
            own[:, pool.drawn :] = points  # Picks that only a larger pool needs are tallied past the end.
        counts = tally(picks.reshape(len(pools) * vectors, -1), points + 1)
        return cls(units, counts.reshape(len(pools), vectors, -1)[..., :points])


@dataclass
class ShiftBlocks:
    """A long pool dealt into rings that fit the cache. A shift turns them all, and a batch holds a few of them.

    Each ring takes one unit from every stretch of neighbours, so the rings are alike, and it does not matter that
    a shift leaves the draws in each as many. Units left over join the last ring, which is a batch of its own.
    """

    pool_size: int
    starts: Array  # Of the stretches, shuffled.
    sizes: Array
    first: Array  # The unit of each that the first ring takes.
    shuffle: Array
    batches: list[slice]

    @classmethod
    def deal(cls, rng: np.random.Generator, size: int, ring: int) -> ShiftBlocks:
        sizes, shuffle = np.diff(np.arange(ring + 1) * size // ring), rng.permutation(ring)
        whole, left_over = divmod(size, ring)
        even = whole - (left_over > 0)
        halves = 2 * ceil(even / (2 * _RINGS_IN_A_BATCH))  # Equal shares for two threads.
        batches = split(even, ceil(even / halves)) + [slice(even, whole + 1)] * (left_over > 0)
        starts = (sizes.cumsum() - sizes)[shuffle]
        return cls(size, starts, sizes[shuffle], below(sizes[shuffle], random_bits(rng, ring)), shuffle, batches)

    def size(self, batch: slice) -> int:
        """How many units it holds."""
        ring = len(self.first)
        return min(batch.stop * ring, self.pool_size) - int(batch.start) * ring

    def units(self, rng: np.random.Generator, batch: slice) -> Array:
        """By (ring, point), each ring in a random order."""
        sizes, rings = self.sizes, np.arange(batch.start, batch.stop)[:, None]
        units: Array = self.first + rings
        units -= sizes * (units >= sizes)
        units += self.starts
        if batch.stop > sizes.min():
            return rng.permutation(units[rings < sizes])[None]
        for ring, turn in zip(units, rng.integers(len(sizes), size=len(units)).tolist(), strict=True):
            # A turn between two uses of one shuffle is as good as a new shuffle, and ten times cheaper.
            np.concatenate([ring[turn:], ring[:turn]]).take(self.shuffle, mode="wrap", out=ring)
        return units
