"""The value at one position of each row of a matrix, with few passes over it."""

from __future__ import annotations

from math import sqrt

import numpy as np

from ci_accessor.data.segments import Array, stretches
from ci_accessor.data.sorting import NETWORK, partitions_slowly

_FEW = 50_000  # Values that are partitioned before their tails could be found.


def select(matrix: Array, position: Array) -> Array:
    """The value that each row would have at its `position` if it were sorted. There is no NaN.

    The extremes of a few hundred sets of a row's values show roughly where a position falls, so only the
    tail up to there is searched.
    """
    rows, size = matrix.shape
    low, high = int(position.min()), int(position.max())
    sign, depth, deepest = (1, position, high) if low + high < size else (-1, size - 1 - position, size - 1 - low)
    is_dear = size >= 8 * NETWORK and (matrix.size > _FEW or partitions_slowly())
    tails = _tails(matrix, deepest + 1, sign) if is_dear else None
    tails = matrix * sign if tails is None else tails
    if low == high and NETWORK < tails.shape[1] <= 2 * NETWORK and partitions_slowly():
        return _select_in_halves(tails, deepest) * sign
    tails.partition(deepest)
    if low < high:
        tails[:, :deepest].sort()
    return np.asarray(tails[np.arange(rows), depth] * sign)


def _select_in_halves(matrix: Array, position: int) -> Array:
    """Sort each half with a network. Of all ways to take enough from the two, the best has the least largest value."""
    halves = np.full((2, len(matrix), max(position + 2, NETWORK + 1)), np.inf)
    halves[:, :, 0] = -np.inf
    for half, values in zip(halves, (matrix[:, :NETWORK], matrix[:, NETWORK:]), strict=True):
        half[:, 1 : 1 + values.shape[1]] = values
    halves[:, :, 1 : NETWORK + 1].sort()
    found: Array = np.maximum(halves[0, :, : position + 2], halves[1, :, position + 1 :: -1]).min(axis=1)
    return found


def _few_true(flags: Array) -> Array:
    """`nonzero` for a few in a hundred. NumPy would branch at each, which it does not where they are dense."""
    words = flags.view(np.uint64)
    some = (words != 0).nonzero()[0]
    within = words.take(some).view(bool).nonzero()[0]
    positions: Array = (some << 3).take(within >> 3) + (within & 7)
    return positions


def _tails(matrix: Array, count: int, sign: int) -> Array | None:
    """At least the `count` smallest of each row of `sign * matrix`, padded with infinity; or rarely None."""
    rows, size = matrix.shape
    in_a_set = max(min(size // NETWORK, size // count) // 3, 1)
    sets = matrix[:, : in_a_set * NETWORK].reshape(rows, in_a_set, NETWORK)
    extremes = sets.min(axis=1) if sign > 0 else -sets.max(axis=1)
    extremes.sort()
    reached = 1 - (1 - count / size) ** in_a_set
    rank = NETWORK * reached + 3.6 * sqrt(NETWORK * reached * (1 - reached)) + 1
    cut = extremes[:, min(int(rank), NETWORK - 1), None]
    flags = np.empty(matrix.size + -matrix.size % 8, bool)
    flags[matrix.size :] = False
    (np.less_equal if sign > 0 else np.greater_equal)(matrix, sign * cut, out=flags[: matrix.size].reshape(rows, size))
    inside = _few_true(flags)
    edges = inside.searchsorted(np.arange(0, matrix.size + 1, size))
    found = edges[1:] - edges[:-1]
    if found.min() < count:
        return None
    width = int(found.max())
    values = np.empty(len(inside) + width)
    np.multiply(matrix.take(inside, mode="wrap"), sign, out=values[: len(inside)])
    tails: Array = stretches(values, width)[edges[:-1]]
    np.putmask(tails, np.arange(width) >= found[:, None], np.inf)
    return tails
