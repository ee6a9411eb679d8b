"""Order statistics of overlapping windows, in time that does not grow with their length.

A wavelet matrix (Claude, Navarro and Ordonez, 2015) splits the rows by each bit of their rank, highest
first. A window stays one range at every level, so its k-th smallest is found in a step for each bit.
"""

from __future__ import annotations

import numpy as np

from ci_accessor.kernels.segments import Array


class WaveletMatrix:
    def __init__(self, values: Array) -> None:
        order = values.argsort()
        rank = np.empty(len(values), np.int32)
        rank[order] = np.arange(len(values))
        self._zeros_before = []
        for bit in reversed(range(len(values).bit_length())):
            is_zero = rank & (1 << bit) == 0
            self._zeros_before.append(np.append(np.int32(0), is_zero.cumsum(dtype=np.int32)))
            rank = np.concatenate([rank.compress(is_zero), rank.compress(~is_zero)])
        self._values = values[order[rank]]

    def find(self, start: Array, stop: Array, rank: Array) -> Array:
        start, stop, skip = (each.astype(np.int32) for each in np.broadcast_arrays(start, stop, rank - 1))
        for zeros_before in self._zeros_before:
            first, last = zeros_before.take(start, mode="wrap"), zeros_before.take(stop, mode="wrap")
            zeros = last - first
            is_one = (skip >= zeros).astype(np.int32)  # Arithmetic, since a branch here cannot be predicted.
            skip -= zeros * is_one
            start = first + is_one * (zeros_before[-1] + start - 2 * first)
            stop = last + is_one * (zeros_before[-1] + stop - 2 * last)
        found: Array = self._values[start]
        return found
