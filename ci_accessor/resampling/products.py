"""Resampled sums without n x B work.

A resample is a vector of counts, and its sums are counts @ terms. Small pools use one matrix of
independent counts. In larger ones, every cyclic shift of a multinomial vector is again multinomial, so
B / n draws give B resamples, and all their sums are one cross-correlation by FFT. Each replicate is an
ordinary resample, but those of one draw are not independent of each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

import numpy as np
from scipy import fft

from ci_accessor.data.segments import Array, stretches
from ci_accessor.resampling.draws import Draws, Pool, Purpose, length, multinomial, split
from ci_accessor.threads import check_in, each

MOST_FOR_MATRIX = 40
# A resample lacks all of this many rows once in 1e14 times.
_DOMINANT_ROWS = 32
_NEGLIGIBLE = 1e-5
_BLOCKS_IN_A_TURN = 64  # Their spectra are held together.

# glibc returns freed memory to the system until it has seen one large block freed. Until then each bootstrap
# faults in its few megabytes anew, which doubles its time. This block is never touched, so it costs nothing.
np.empty(2**24, np.uint8)


@dataclass
class Shifts:
    """Resample `d * shifts + s` counts unit `shuffle[i]` as often as `counts[d, i + s]`."""

    shuffle: Array
    counts: Array
    shifts: int

    @classmethod
    def draw(cls, draws: Draws, pool: Pool, piece: slice) -> Shifts:
        rng = draws.stream(Purpose.COUNTS, *pool, piece.start)
        vectors = -(-length(piece) // pool.size)
        shifts = -(-length(piece) // vectors)
        counts = pool.counts(rng, vectors).astype(np.int32)
        # Neighbours in sorted data are alike, so without the shuffle neighbouring shifts would be too.
        return cls(rng.permutation(pool.size), np.concatenate([counts, counts[:, : shifts - 1]], axis=1), shifts)


def resampled_means(pools: Sequence[tuple[Pool, Array]], draws: Draws, piece: slice) -> Array:
    """From each pool's terms by (term, group, unit), the means of all by (term, group, resample)."""
    parts = []
    for shape, same in groupby(pools, lambda pair: likeness(pair[0].size, length(piece))):
        if shape > MOST_FOR_MATRIX:
            parts.append(_by_fft(list(same), draws, piece)[..., : length(piece)])
            continue
        for pool, terms in same:
            means = (terms / pool.drawn).reshape(-1, pool.size) @ count_matrix(draws, pool, piece, float).T
            parts.append(means.reshape(*terms.shape[:2], -1))
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def likeness(size: int, resamples: int) -> int:
    """Equal for sizes that can be computed together: by FFT, those that take as many count vectors."""
    if size <= MOST_FOR_MATRIX or size >= resamples:
        return size
    return (resamples - 1) // (-(-resamples // size) - 1)  # The largest of them.


def count_matrix(draws: Draws, pool: Pool, piece: slice, dtype: type) -> Array:
    """Independent counts, by (resample, unit)."""

    def make() -> Array:
        return pool.counts(draws.stream(Purpose.COUNTS, *pool, piece.start), length(piece)).astype(dtype, copy=False)

    return draws.shared((Purpose.COUNTS, pool, piece.start, dtype), make)


def repeated_sums(terms: Array, repeats: Array, draws: Draws, pool: Pool, piece: slice) -> Array:
    """Sums by (term, resample), for units that each stand for too many to write out."""
    rng = draws.stream(Purpose.COUNTS, *pool, piece.start)
    sums = np.empty((len(terms), length(piece)))
    for chunk in split(length(piece), max(2**18 // len(repeats), 1)):
        check_in()
        sums[:, chunk] = terms @ multinomial(rng, pool.drawn, repeats, length(chunk)).T
    return sums


def _by_fft(pools: list[tuple[Pool, Array]], draws: Draws, piece: slice) -> Array:
    """The pools take equally many count vectors. Zeros make up for their different sizes."""
    drawn = [Shifts.draw(draws, pool, piece) for pool, _ in pools]
    counts, shifts = _padded([each.counts[:, None] for each in drawn]).swapaxes(0, 1), drawn[0].shifts
    pool_of = np.arange(len(pools)).repeat([terms.shape[1] for _, terms in pools])
    shares = 1 / np.array([pool.drawn for pool, _ in pools])[pool_of, None]
    terms, shuffle, direct = pools[0][1], None, {}
    if len(pool_of) == 1 and not _uneven_groups(terms):  # It may be long, so it is shuffled a block at a time.
        shuffle = drawn[0].shuffle
    else:
        terms = _padded(
            [own.take(each.shuffle, axis=2, mode="wrap") for (_, own), each in zip(pools, drawn, strict=True)]
        )
        direct = {group: _take_out_dominant(terms[:, group], drawn[pool_of[group]]) for group in _uneven_groups(terms)}
    # Long pools go in blocks that fit the cache. Their spectra add up, so one inverse serves all.
    size = terms.shape[2]
    blocks = split(size, -(-size // max(round(size / (2.5 * max(shifts, 4096))), 1)))
    points = fft.next_fast_len(length(blocks[0]) + shifts - 1, real=True)

    def cross_spectrum(some: list[slice]) -> Array:
        own = _spectra(
            [terms[..., rows] if shuffle is None else terms.take(shuffle[rows], axis=2, mode="wrap") for rows in some],
            points,
        )
        own = np.conjugate(own, out=own) * shares
        shifted = _spectra([counts[..., rows.start : rows.stop + shifts - 1] for rows in some], points)
        product = own[:, :, :, None] * (shifted if len(pools) in (1, len(pool_of)) else shifted[:, pool_of])[:, None]
        return np.asarray(product.sum(axis=0) if len(product) > 1 else product[0])

    def of_turn(turn: slice) -> Array:
        return reduce(np.add, each(cross_spectrum, [blocks[turn][part] for part in split(length(turn), 4)]))

    spectrum = reduce(np.add, map(of_turn, split(len(blocks), _BLOCKS_IN_A_TURN)))
    sums: Array = fft.irfft(spectrum, points, overwrite_x=True)[..., :shifts].reshape(*terms.shape[:2], -1)
    for group, exact in direct.items():
        sums[:, group] += exact * shares[group]
    return sums


def _padded(arrays: list[Array]) -> Array:
    """Joined along the middle one of three axes, with zeros to fill the last."""
    if len(arrays) == 1:
        return arrays[0]
    joined = np.zeros((len(arrays[0]), sum(each.shape[1] for each in arrays), max(each.shape[2] for each in arrays)))
    start = 0
    for array in arrays:
        joined[:, start : (start := start + array.shape[1]), : array.shape[2]] = array
    return joined


def _spectra(blocks: list[Array], points: int) -> Array:
    """Transforms done in one call share vector instructions."""
    padded = np.zeros((len(blocks), *blocks[0].shape[:-1], points))
    for target, block in zip(padded, blocks, strict=True):
        target[..., : block.shape[-1]] = block
    spectra: Array = fft.rfft(padded, overwrite_x=True)
    return spectra


def _uneven_groups(terms: Array) -> list[int]:
    """The groups where the FFT's noise, which follows the largest term, could swamp a resample's sum."""
    least = _NEGLIGIBLE * np.maximum(terms.max(axis=2, keepdims=True), -terms.min(axis=2, keepdims=True))
    for step in (max(terms.shape[2] // (4 * _DOMINANT_ROWS), 1), 1):  # A few rows most often settle it.
        uneven = (np.abs(terms[:, :, ::step]) >= least).sum(axis=2).min(axis=0) < _DOMINANT_ROWS
        if not uneven.any():
            return []
    groups: list[int] = uneven.nonzero()[0].tolist()
    return groups


def _take_out_dominant(terms: Array, drawn: Shifts) -> Array:
    """Zero the largest rows of each term, and return their part of the sums, computed directly."""
    rows = np.unique(np.abs(terms).argpartition(-_DOMINANT_ROWS, axis=1)[:, -_DOMINANT_ROWS:])
    rows = rows[terms[:, rows].any(axis=0)]
    counts = stretches(drawn.counts, drawn.shifts)[:, rows].astype(float)
    sums: Array = (terms[:, rows] @ counts).transpose(1, 0, 2).reshape(len(terms), -1)
    terms[:, rows] = 0
    return sums
