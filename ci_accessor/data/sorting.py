"""Sorting and selecting within the rows of a matrix, with as little work on long rows as will do.

NumPy sorts up to 256 values with a network, at about 2 ns each. Longer rows are partitioned first, which
on some processors (AMD's Zen 4) costs 25 times as much. So long rows are first cut down by cheaper means.
"""

from __future__ import annotations

from math import sqrt

import numpy as np

from ci_accessor.data.segments import Array, stretches

_NETWORK = 256
_BUCKETS = 2**16
_BUCKETED_SIZES = range(8192, 2**20)


def sort_rows(matrix: Array) -> None:
    if matrix.shape[1] in _BUCKETED_SIZES and matrix.dtype.kind == "f":
        for row in matrix:
            _bucket_sort(row)
    else:
        matrix.sort()


def _bucket_sort(values: Array) -> None:
    low, high = np.sort(values[:: len(values) // _NETWORK][:_NETWORK])[[0, -1]]
    if not 1e-290 < high - low < np.inf:
        return values.sort()
    bucket = np.clip((values - low) * ((_BUCKETS - 1) / (high - low)), 0, _BUCKETS - 1).astype(np.uint16)
    values[:] = values.take(bucket.argsort(kind="stable"), mode="wrap")  # A radix sort.
    # A bucket of at most half a network lies whole in one of two staggered blocks; fuller ones go alone.
    half = _NETWORK // 2
    for start in (0, half):
        stop = len(values) - (len(values) - start) % _NETWORK
        values[start:stop].reshape(-1, _NETWORK).sort()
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


def select(matrix: Array, *positions: Array) -> list[Array]:
    """For each of `positions`, the value that each row would have there if sorted. There is no NaN.

    A row's first values show roughly where a position falls, so only the tail up to there is searched.
    """
    size = matrix.shape[1]
    if size < 8 * _NETWORK:
        matrix = np.sort(matrix)
        return [matrix[np.arange(len(matrix)), position] for position in positions]
    pilot = np.sort(matrix[:, :_NETWORK])
    return [_select(matrix, pilot, position) for position in positions]


def _select(matrix: Array, pilot: Array, position: Array) -> Array:
    rows, size = matrix.shape
    low, high = int(position.min()), int(position.max())
    sign, depth = (1, position) if low + high < size else (-1, size - 1 - position)
    deepest = high if sign > 0 else size - 1 - low
    expected = _NETWORK * (deepest + 1) / size
    cut = min(int(expected + 3.5 * sqrt(expected) + 1), _NETWORK - 1)
    in_tail = (matrix <= pilot[:, cut, None] if sign > 0 else matrix >= pilot[:, -1 - cut, None]).ravel().nonzero()[0]
    edges = in_tail.searchsorted(np.arange(0, matrix.size + 1, size))
    found = edges[1:] - edges[:-1]
    if found.min() <= deepest:
        tails = matrix * sign
    else:
        width = int(found.max())
        tails = stretches(np.concatenate([matrix.take(in_tail, mode="wrap"), matrix[0, :width]]) * sign, width)[
            edges[:-1]
        ]
        tails[np.arange(width) >= found[:, None]] = np.inf
    tails.partition(deepest)
    if low < high:
        tails[:, :deepest].sort()
    value: Array = tails[np.arange(rows), depth] * sign
    return value
