"""Order statistics of overlapping windows, in time that does not grow with their length.

A wavelet matrix (Claude, Navarro and Ordonez, 2015) splits the rows by each bit of their rank, highest
first. A window stays one range at every level, so its k-th smallest is found in a step for each bit.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ci_accessor.data.ranks import Ranks
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array, Segments

SHORTEST_WINDOW = 100  # Shorter ones are quicker to copy and sort.


class _WaveletMatrix:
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


@dataclass
class SlidingSample(Sample):
    """Windows whose rows are never written out: all they can tell is their ranks."""

    starts: Array = field(kw_only=True)
    matrix: _WaveletMatrix = field(kw_only=True)

    @classmethod
    def of(cls, rows: Sample, starts: Array, stops: Array) -> SlidingSample:
        matrix = _WaveletMatrix(rows["value"])
        return cls({"value": np.empty(0)}, Segments(stops - starts), rows.kind, {}, True, starts=starts, matrix=matrix)

    def take(self, which: Array) -> SlidingSample:
        return replace(self, groups=Segments(self.groups.sizes[which]), starts=self.starts[which])

    def ranks(self, near: float | None = None) -> Ranks:
        starts, stops = self.starts, self.starts + self.groups.sizes
        return Ranks(self.n, lambda group, rank: self.matrix.find(starts[group], stops[group], rank))

    def has_infinity(self) -> Array:
        return np.asarray(np.isinf(self.ranks().at(np.stack([0 * self.n, self.n]))).any(axis=0))
