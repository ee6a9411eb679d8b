"""Sorting within the rows of a matrix, with as little work on long rows as will do.

NumPy sorts up to 256 values with a network. Longer rows are partitioned first, which takes most processors
twice as long, and AMD's Zen 4 25 times. There, long rows are first cut down by cheaper means.
"""

from __future__ import annotations

from functools import cache, partial
from math import sqrt
from timeit import repeat

import numpy as np

from ci_accessor.data.segments import Array, median_of_three

NETWORK = 256
_LARGE = 1e308
_BUCKETS = 2**16
_BUCKETED_SIZES = range(8192, 2**20)


@cache
def partitions_slowly() -> bool:
    """Timed once, in under a millisecond. The answer changes no result."""
    values = np.sin(np.arange(8 * NETWORK))
    short, long = (min(repeat(partial(np.sort, rows), number=1)) for rows in (values.reshape(8, -1), values))
    return long > 4 * short


def sort_rows(matrix: Array) -> None:
    if matrix.shape[1] in _BUCKETED_SIZES and matrix.dtype.kind == "f" and partitions_slowly():
        for row in matrix:
            _bucket_sort(row)
    else:
        matrix.sort()


def _bucket_sort(values: Array) -> None:
    low, high = np.sort(values[:: len(values) // NETWORK][:NETWORK])[[0, -1]]
    if not 1e-290 < high - low < np.inf:
        return values.sort()
    bucket = np.clip((values - low) * ((_BUCKETS - 1) / (high - low)), 0, _BUCKETS - 1).astype(np.uint16)
    values[:] = values.take(bucket.argsort(kind="stable"), mode="wrap")  # A radix sort.
    # A bucket of at most half a network lies whole in one of two staggered blocks; fuller ones go alone.
    half = NETWORK // 2
    for start in (0, half):
        stop = len(values) - (len(values) - start) % NETWORK
        values[start:stop].reshape(-1, NETWORK).sort()
        values[stop:].sort()
    sizes = np.bincount(bucket)
    full = (sizes > half).nonzero()[0]
    for stop, size in zip(sizes.cumsum()[full].tolist(), sizes[full].tolist(), strict=True):
        values[stop - size : stop].sort()
    return None


def reach(n: float, q: float, errors: float = 9) -> float:
    """How many ranks from a quantile its interval or a resample can lie. Nine errors leave a chance under 1e-17."""
    return errors * sqrt(n * q * (1 - q)) + 80


def sort_near(matrix: Array, q: float) -> None:
    """Sort just the ranks that an interval for the quantile `q`, or a resample of it, can reach, and the ends."""
    size = matrix.shape[1]
    first, last = max(int(size * q - reach(size, q)), 0), min(int(size * q + reach(size, q)), size - 1)
    if 4 * (last - first) > size:
        return sort_rows(matrix)
    matrix.partition(last)
    matrix[:, :last].partition(first)
    matrix[:, first:last].sort()
    matrix[:, 0], matrix[:, -1] = matrix[:, : first + 1].min(axis=1), matrix[:, last:].max(axis=1)
    return None


def pack_positions(keys: Array) -> tuple[Array, int]:
    """Overwrite each float's last bits with its position in its row, since a sort is far quicker than an argsort.

    Returns the same memory as integers, and the mask of those bits.
    """
    packed, last_bits = keys.view(np.int64), 2 ** keys.shape[1].bit_length() - 1
    packed &= ~last_bits
    packed |= np.arange(keys.shape[1])
    return packed, last_bits


def order_rows(matrix: Array, tie_breakers: list[Array]) -> Array:
    """The order of each row; among ties, by the other matrices in turn."""
    size = matrix.shape[1]
    # Values far from zero differ only in their last bits, until a typical one is taken off.
    typical = median_of_three(matrix[:, :1], matrix[:, size // 2, None], matrix[:, -1:]).clip(-_LARGE, _LARGE)
    keys = (matrix - typical + 0.0).clip(-_LARGE, _LARGE)  # Adding zero joins -0.0 with 0.0.
    order, last_bits = pack_positions(keys)
    sort_rows(keys)
    follows = np.zeros(matrix.size + 1, bool)  # Whether a key equals the one before, but for the position.
    np.less_equal((order[:, 1:] ^ order[:, :-1]).view(np.uint64), last_bits, out=follows[:-1].reshape(-1, size)[:, 1:])
    order &= last_bits
    if len(unsure := (follows[:-1] | follows[1:]).nonzero()[0]):
        found = order.take(unsure)
        cells = found + unsure // size * size
        columns = (each.take(cells) for each in (*reversed(tie_breakers), matrix))
        order.put(unsure, found[np.lexsort([*columns, (~follows[unsure]).cumsum()])])
    return order
