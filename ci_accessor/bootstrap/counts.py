"""How often each unit of a group is drawn, in each of some resamples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from scipy import fft

from ci_accessor.bootstrap.draws import Draws, StratumDraw
from ci_accessor.bootstrap.shifts import Shifts, vectors_and_shifts
from ci_accessor.kernels.segments import Array, length
from ci_accessor.kernels.threads import each

_LONG = 2**13  # From this many units on, a call for each resample costs less than an index for each count.


class Counts(Protocol):
    def __len__(self) -> int:
        """The number of resamples."""

    def reader(self, units: Array) -> Callable[[Array], Array]:
        """From the numbers of some resamples to the counts of these units, by (resample, unit)."""

    def sums(self, terms: Sequence[Array]) -> Array:
        """By (resample, term), for terms with a value for each unit."""


class CountMatrix:
    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix

    def __len__(self) -> int:
        return len(self._matrix)

    def reader(self, units: Array) -> Callable[[Array], Array]:
        return lambda resamples: self._matrix[resamples].take(units, axis=1, mode="wrap")

    def sums(self, terms: Sequence[Array]) -> Array:
        matrix = self._matrix.astype(float)
        return np.column_stack([np.dot(matrix, term) for term in terms])


class ShiftedCounts:
    """The cyclic shifts of a few vectors, which are never written out."""

    def __init__(self, draws: Draws, pool: StratumDraw, resample_range: slice, dtype: type) -> None:
        drawn = Shifts.draw(draws, [pool], resample_range, pool.size)
        self._resamples = length(resample_range)
        self._shifts = vectors_and_shifts(pool.size, self._resamples)[1]
        self._position, vectors = drawn.units[0], drawn.counts[0].astype(dtype)
        self._vectors = np.concatenate([vectors, vectors[:, : self._shifts - 1]], axis=1)

    def __len__(self) -> int:
        return self._resamples

    def reader(self, units: Array) -> Callable[[Array], Array]:
        positions, flat = self._position[units], self._vectors.ravel()

        def read(resamples: Array) -> Array:
            vector, shift = np.divmod(resamples, self._shifts)
            counts = np.empty((len(resamples), len(units)), flat.dtype)
            starts = vector * self._vectors.shape[1] + shift
            if len(units) < _LONG:
                return flat.take(starts[:, None] + positions, mode="wrap", out=counts)
            for start, row in zip(starts.tolist(), counts, strict=True):
                flat[start:].take(positions, mode="wrap", out=row)
            return counts

        return read

    def sums(self, terms: Sequence[Array]) -> Array:
        """The sums of all shifts are one cross-correlation."""
        points = fft.next_fast_len(self._vectors.shape[1], real=True)
        spectra = fft.rfft(self._vectors.astype(float), points)

        def of_term(term: Array) -> Array:
            placed = np.zeros(points)
            placed[self._position] = term
            sums: Array = fft.irfft(spectra * fft.rfft(placed, overwrite_x=True).conj(), points, overwrite_x=True)
            return sums[:, : self._shifts].flatten()[: self._resamples]

        return np.column_stack(each(of_term, terms))
