"""Resampled sums without n x B work.

A resample is a vector of counts, and its sums are counts @ terms. Small pools use one matrix of counts.
In larger ones, the sums of all shifts of a vector are one cross-correlation by FFT.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

import numpy as np
from scipy import fft

from ci_accessor.bootstrap.draws import Draws, Purpose, StratumDraw, below, multinomial, random_bits
from ci_accessor.bootstrap.shifts import ShiftBlocks, Shifts, largest_alike, vectors_and_shifts
from ci_accessor.kernels.segments import Array, length, split, stretches
from ci_accessor.kernels.threads import check_in, each

MOST_FOR_MATRIX = 40
# A resample lacks all of this many rows once in 1e14 times.
_DOMINANT_ROWS = 32
_NEGLIGIBLE = 1e-5
_SMALLEST_RING, _FEWEST_RINGS = 4096, 4


@dataclass(frozen=True)
class Summands:
    """Terms with a value for each unit, and the way to further ones, which are made only for the units at hand."""

    rows: Sequence[Array]
    extend: Callable[[Sequence[Array]], list[Array]] | None = None

    def part(self, units: slice) -> Summands:
        return Summands([row[units] for row in self.rows], self.extend)

    def at(self, units: Array) -> Array:
        """All terms, along a new first axis."""
        rows = [np.asarray(row.take(units, mode="wrap"), float) for row in self.rows]
        return np.array(rows if self.extend is None else rows + self.extend(rows))

    def means(self) -> Array:
        further = [] if self.extend is None else self.extend(self.rows)
        return np.array([row.mean() for row in (*self.rows, *further)])


def resampled_means(
    terms: Summands, pools: Sequence[tuple[StratumDraw, Array]], draws: Draws, resample_range: slice
) -> Array:
    """Means by (term, group, resample), from each pool with the starts of its groups among the units."""
    parts = []
    for size, same in groupby(pools, lambda pair: batch_key(pair[0].size, length(resample_range))):
        if MOST_FOR_MATRIX < size < _FEWEST_RINGS * _ring(resample_range):
            parts.append(_by_shifts(terms, list(same), draws, resample_range))
            continue
        for pool, starts in same:
            if size <= MOST_FOR_MATRIX:
                shares = terms.at(starts[:, None] + np.arange(size)).reshape(-1, size) / pool.drawn
                parts.append(
                    (shares @ count_matrix(draws, pool, resample_range, float)).reshape(
                        -1, len(starts), length(resample_range)
                    )
                )
            else:
                parts += [
                    _by_rings(terms.part(slice(start, None)), pool, draws, resample_range) for start in starts.tolist()
                ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def batch_key(size: int, resamples: int) -> int:
    """Equal for sizes that can be computed together."""
    return size if size <= MOST_FOR_MATRIX else largest_alike(size, resamples)


def count_matrix(draws: Draws, pool: StratumDraw, resample_range: slice, dtype: type) -> Array:
    """Counts by (unit, resample).

    Drawing them is dear, so a vector serves in a new random order for every five units. Two such resamples
    correlate by about one over the units, which adds a few percent to the Monte Carlo error of a bound.
    """

    def make() -> Array:
        rng, orders = draws.stream(Purpose.COUNTS, *pool, resample_range.start), max(pool.size // 5, 1)
        vectors: Array = pool.counts(rng, -(-length(resample_range) // orders)).T.astype(dtype, order="C")
        shuffles = rng.permuted(np.arange(pool.size).repeat(orders).reshape(-1, orders), axis=0)
        return vectors.take(shuffles, axis=0).reshape(pool.size, -1)[:, : length(resample_range)]

    return draws.shared((Purpose.COUNTS, pool, resample_range.start, dtype), make)


def repeated_sums(summands: Summands, repeats: Array, draws: Draws, pool: StratumDraw, resample_range: slice) -> Array:
    """Sums by (term, resample), for units that each stand for too many to write out."""
    rng, terms = draws.stream(Purpose.COUNTS, *pool, resample_range.start), summands.at(np.arange(pool.size))
    sums = np.empty((len(terms), length(resample_range)))
    for chunk in split(length(resample_range), max(2**18 // len(repeats), 1)):
        check_in()
        sums[:, chunk] = terms @ multinomial(rng, pool.drawn, repeats, length(chunk)).T
    return sums


def _by_shifts(terms: Summands, alike: list[tuple[StratumDraw, Array]], draws: Draws, resample_range: slice) -> Array:
    pools, starts = [pool for pool, _ in alike], np.concatenate([starts for _, starts in alike])
    which = np.arange(len(pools)).repeat([len(starts) for _, starts in alike])
    sizes, drawn = np.array([pool[:2] for pool in pools])[which].T
    shifts = vectors_and_shifts(pools[0].size, length(resample_range))[1]
    found = Shifts.draw(draws, pools, resample_range, _points([pool.size for pool in pools], shifts))
    own = terms.at(found.units[which] + starts[:, None])
    own /= drawn[:, None]
    spectra, direct = _cross_spectra(own, sizes, found.counts, which, shifts)
    means = fft.irfft(spectra, own.shape[2], overwrite_x=True)[..., :shifts]
    for position, exact in direct.items():
        means[:, position] += exact
    return np.asarray(means.reshape(len(own), len(starts), -1)[..., : length(resample_range)])


def _ring(resample_range: slice) -> int:
    return int(fft.next_fast_len(max(length(resample_range), _SMALLEST_RING), real=True))


def _by_rings(terms: Summands, pool: StratumDraw, draws: Draws, resample_range: slice) -> Array:
    """Among so many units, one that sits out would change nothing, so none does."""
    rng, shifts = draws.stream(Purpose.SHIFTS, *pool, resample_range.start), length(resample_range)
    rings = ShiftBlocks.deal(rng, pool.size, _ring(resample_range))
    drawn = rng.multinomial(pool.drawn, [rings.size(batch) / pool.size for batch in rings.batches])

    def sums(batch: int) -> Array:
        own_rng = draws.stream(Purpose.RINGS, *pool, resample_range.start, batch)
        units = rings.units(own_rng, rings.batches[batch])
        count, size = units.shape
        points = _points([size], shifts)
        picks = below(units.size, random_bits(own_rng, drawn[batch]))
        counts = np.bincount(picks, minlength=count * points).reshape(count, 1, points)
        own = terms.at(units if points == size else np.resize(units, (1, points)))
        spectra, direct = _cross_spectra(own, np.full(count, size), counts, np.arange(count), shifts)
        return np.asarray(sum(direct.values(), fft.irfft(spectra.sum(axis=1), points)[..., :shifts]))

    total: Array = reduce(np.add, each(sums, range(len(drawn))))
    return total / pool.drawn


def _points(sizes: list[int], shifts: int) -> int:
    """The length of the transforms: that of the pool itself if it is a quick one, or else room to shift in."""
    if len(sizes) == 1 and fft.next_fast_len(sizes[0]) == sizes[0]:
        return sizes[0]
    return int(fft.next_fast_len(max(sizes) + shifts - 1, real=True))


def _cross_spectra(
    terms: Array, sizes: Array, counts: Array, which: Array, shifts: int
) -> tuple[Array, dict[int, Array]]:
    """The transform of the sums by (term, pool, vector, shift), and for some pools a part to add to its inverse.

    Terms are by (term, pool, point), and pool `p` has the vectors `counts[which[p]]`.
    """
    dominant = np.ceil(_DOMINANT_ROWS * terms.shape[2] / sizes)  # A row recurs if the points outnumber the rows.
    direct = {
        pool: _take_out_largest(terms[:, pool], int(dominant[pool]), counts[which[pool]], shifts)
        for pool in _uneven(terms, dominant)
    }
    of_counts = fft.rfft(counts)
    np.conjugate(of_counts, out=of_counts)
    of_terms = fft.rfft(terms, overwrite_x=True)[:, :, None]
    return of_terms * (of_counts if len(counts) in (1, len(which)) else of_counts[which]), direct


def _uneven(terms: Array, dominant: Array) -> list[int]:
    """The pools where the FFT's noise, which follows the largest term, could swamp a resample's sum."""
    sizes = np.abs(terms)
    least = _NEGLIGIBLE * sizes.max(axis=2, keepdims=True)
    for some in (sizes[..., : 4 * int(dominant.max())], sizes):  # A few rows most often settle it.
        uneven = (some >= least).sum(axis=2).min(axis=0) < dominant
        if not np.count_nonzero(uneven):
            return []
    pools: list[int] = uneven.nonzero()[0].tolist()
    return pools


def _take_out_largest(terms: Array, count: int, counts: Array, shifts: int) -> Array:
    """Zero the largest of each term, and return their part of the sums, computed directly."""
    points = np.unique(np.abs(terms).argpartition(-count, axis=1)[:, -count:])
    points = points[terms[:, points].any(axis=0)]
    backwards = np.concatenate([counts, counts], axis=1)[:, ::-1].astype(float)
    sums: Array = terms[:, points] @ stretches(backwards, shifts)[:, terms.shape[1] - 1 - points]
    terms[:, points] = 0
    return sums.swapaxes(0, 1)
