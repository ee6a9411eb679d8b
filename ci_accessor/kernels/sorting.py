"""Sorting within the rows of a matrix, with as little work on long rows as will do."""

from __future__ import annotations

from math import sqrt

import numpy as np

from ci_accessor.kernels.segments import Array, median_of_three

_LARGE = 1e308


def reach(n: float, q: float, errors: float = 9) -> float:
    """How many ranks from a quantile its interval or a resample can lie. Nine errors leave a chance under 1e-17."""
    return errors * sqrt(n * q * (1 - q)) + 80


def sort_near(matrix: Array, q: float) -> None:
    """Sort just the ranks that an interval for the quantile `q`, or a resample of it, can reach, and the ends."""
    size = matrix.shape[1]
    first, last = max(int(size * q - reach(size, q)), 0), min(int(size * q + reach(size, q)), size - 1)
    if 4 * (last - first) > size:
        return matrix.sort()
    matrix.partition(last)
    matrix[:, :last].partition(first)
    matrix[:, first:last].sort()
    matrix[:, 0], matrix[:, -1] = matrix[:, : first + 1].min(axis=1), matrix[:, last:].max(axis=1)
    return None


def select(matrix: Array, positions: Array) -> Array:
    """The value that each row would have at its position if it were sorted. The rows are reordered."""
    first, last = int(positions.min()), int(positions.max())
    matrix.partition(last)
    if first < last:
        matrix[:, :last].partition(first)
        matrix[:, first:last].sort()
    return np.asarray(matrix[np.arange(len(matrix)), positions])


def inner_extremes(values: Array, cut: int) -> tuple[Array, Array]:
    """The least and greatest of the values once `cut` are taken from each end, without a sort of them all."""
    some = np.sort(values[:: max(len(values) // (64 * (cut + 1)), 1)])  # Their extremes lie no farther out.
    low, high = np.sort(values.compress(values <= some[cut])), np.sort(values.compress(values >= some[-1 - cut]))
    return low[[cut]], high[[-1 - cut]]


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
    keys.sort()
    follows = np.zeros(matrix.size + 1, bool)  # Whether a key equals the one before, but for the position.
    np.less_equal((order[:, 1:] ^ order[:, :-1]).view(np.uint64), last_bits, out=follows[:-1].reshape(-1, size)[:, 1:])
    order &= last_bits
    if len(unsure := (follows[:-1] | follows[1:]).nonzero()[0]):
        found = order.take(unsure)
        cells = found + unsure // size * size
        columns = (each.take(cells) for each in (*reversed(tie_breakers), matrix))
        order.put(unsure, found[np.lexsort([*columns, (~follows[unsure]).cumsum()])])
    return order
