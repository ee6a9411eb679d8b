"""Sorting within the rows of a matrix, with as little work on long rows as will do.

NumPy sorts up to 256 values with a network, at about 2 ns each. Longer rows are partitioned first, which
on some processors (AMD's Zen 4) costs 25 times as much. So long rows are first cut down by cheaper means.
"""

from __future__ import annotations

from math import sqrt

import numpy as np

from ci_accessor.data.segments import Array

NETWORK = 256
_BUCKETS = 2**16
_BUCKETED_SIZES = range(8192, 2**20)


def sort_rows(matrix: Array) -> None:
    if matrix.shape[1] in _BUCKETED_SIZES and matrix.dtype.kind == "f":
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


def sort_near(matrix: Array, q: float) -> None:
    """Sort just the ranks that an interval for the quantile `q`, or a resample of it, can reach, and the ends."""
    size = matrix.shape[1]
    reach = 9 * sqrt(size * q * (1 - q)) + 80  # Ranks beyond it have a chance under 1e-17.
    first, last = max(int(size * q - reach), 0), min(int(size * q + reach), size - 1)
    if 4 * (last - first) > size:
        return sort_rows(matrix)
    matrix.partition(last)
    matrix[:, :last].partition(first)
    matrix[:, first:last].sort()
    matrix[:, 0], matrix[:, -1] = matrix[:, : first + 1].min(axis=1), matrix[:, last:].max(axis=1)
    return None


def order_rows(matrix: Array, tie_breakers: list[Array]) -> Array:
    """The order of each row; among ties, by the other matrices in turn."""
    order = matrix.argsort()
    ordered = matrix.take(order + np.arange(0, matrix.size, matrix.shape[1])[:, None], mode="wrap")
    if (ordered[:, 1:] == ordered[:, :-1]).any():
        order = np.lexsort([*reversed(tie_breakers), matrix])
    return order
