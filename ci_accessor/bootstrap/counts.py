"""How often each unit of a group is drawn, in each of some resamples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from scipy import fft

from ci_accessor.kernels.segments import Array, Segments, stretches
from ci_accessor.kernels.threads import each


class Counts(Protocol):
    def __len__(self) -> int:
        """The number of resamples."""

    def reader(self, units: Array) -> Callable[[Array], Array]:
        """From the numbers of some consecutive resamples to the counts of these units, by (resample, unit)."""

    def sums(self, terms: Sequence[Array]) -> Array:
        """By (resample, term), for terms with a value for each unit."""


class CountMatrix:
    def __init__(self, matrix: Array) -> None:
        self._matrix = matrix

    def __len__(self) -> int:
        return len(self._matrix)

    def reader(self, units: Array) -> Callable[[Array], Array]:
        def read(resamples: Array) -> Array:
            return self._matrix[resamples[0] : resamples[-1] + 1].take(units, axis=1, mode="wrap")

        return read

    def sums(self, terms: Sequence[Array]) -> Array:
        matrix = self._matrix.astype(float)
        return np.column_stack([np.dot(matrix, term) for term in terms])


class ShiftedCounts:
    """The cyclic shifts of a few vectors, which are never written out.

    Each stratum turns within itself. So its part of a vector is followed by its own start again, to shift into.
    """

    def __init__(self, vectors: Array, position: Array, strata: Segments, shifts: int, resamples: int) -> None:
        """`position` is each unit's place in the vectors, within its own stratum's part."""
        parts = (vectors[:, start:stop] for start, stop in zip(strata.starts, strata.stops, strict=True))
        self._vectors = np.concatenate([own for part in parts for own in (part, part[:, : shifts - 1])], axis=1)
        self._position = position + strata.broadcast(np.arange(len(strata)) * (shifts - 1))
        self._shifts, self._resamples = shifts, resamples

    def __len__(self) -> int:
        return self._resamples

    def reader(self, units: Array) -> Callable[[Array], Array]:
        positions, shifted = self._position[units], stretches(self._vectors, self._vectors.shape[1] - self._shifts + 1)

        def read(resamples: Array) -> Array:
            vector, shift = np.divmod(resamples, self._shifts)
            if 2 * len(units) > shifted.shape[2]:  # Then a copy of all counts is cheaper than an index for each.
                return np.asarray(shifted[vector, shift].take(positions, axis=1, mode="wrap"))
            places: Array = (vector * self._vectors.shape[1] + shift)[:, None] + positions
            return self._vectors.take(places, mode="wrap")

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
