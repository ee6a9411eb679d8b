"""Sums of row terms over long runs, a piece at a time: no term is then held whole, and threads share the work."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ci_accessor.data.segments import PIECE_ROWS, Array, Segments, batches
from ci_accessor.threads import each

_ROWS = PIECE_ROWS // 4  # Several terms must fit the cache together.


@dataclass(slots=True)
class Piece:
    """Some consecutive rows, as runs that each lie within one of the whole."""

    rows: slice
    runs: Segments
    places: slice  # Of these runs, among those of all pieces.
    owners: Array | slice  # The run of the whole that each lies in.
    repeats: Array | None

    def __getitem__(self, values: Array) -> Array:
        return values[self.rows]

    def spread(self, values: Array) -> Array:
        """A value for each run of the whole, as one that broadcasts against these rows."""
        return self.runs.spread(values[self.owners])

    def total(self, term: Array) -> Array:
        return self.runs.dot(term, self.repeats)


RowTerms: TypeAlias = Callable[[Piece], Sequence[Array]]


class Pieces:
    """`repeats` is how many rows each row stands for."""

    def __init__(self, runs: Segments, repeats: Array | None) -> None:
        self._parts: Segments | None = None
        self._pieces = [Piece(slice(None), runs, slice(None), slice(None), repeats)]
        if len(runs) and runs.stops[-1] > PIECE_ROWS:
            short, self._parts = runs.cut(_ROWS)
            owners, self._pieces = self._parts.owner(), []
            for some in batches(short.sizes, _ROWS):
                rows = slice(short.starts[some.start], short.stops[some.stop - 1])
                own = None if repeats is None else repeats[rows]
                self._pieces.append(Piece(rows, Segments(short.sizes[some]), some, owners[some], own))

    def sums(self, terms: RowTerms) -> list[Array]:
        """Each run's total of each term."""
        totals = self._of_parts(terms)
        return totals if self._parts is None else [self._parts.sum(total) for total in totals]

    def rows(self, term: Callable[[Piece], Array]) -> Array:
        """One term for all rows."""
        if self._parts is None:
            return term(self._pieces[0])
        values = np.empty(self._pieces[-1].rows.stop)
        each(lambda piece: np.copyto(piece[values], term(piece)), self._pieces)
        return values

    def without_each(self, terms: RowTerms) -> RowTerms:
        """For each row, its run's total of each term with that row left out."""
        if self._parts is None:
            return lambda piece: [without_each(term, piece.runs, piece.repeats) for term in terms(piece)]
        others = [without_each(total, self._parts, None) for total in self._of_parts(terms)]
        return lambda piece: [
            without_each(term, piece.runs, piece.repeats) + piece.runs.spread(other[piece.places])
            for term, other in zip(terms(piece), others, strict=True)
        ]

    def _of_parts(self, terms: RowTerms) -> list[Array]:
        found = each(lambda piece: [piece.total(term) for term in terms(piece)], self._pieces)
        return found[0] if len(found) == 1 else [np.concatenate(totals) for totals in zip(*found, strict=True)]


def without_each(term: Array, runs: Segments, repeats: Array | None) -> Array:
    """For each row, its run's total of `term` with that row left out."""

    def total(values: Array) -> Array:
        return runs.spread(runs.sum(values if repeats is None else values * repeats))

    rest: Array = total(term) - term
    size = np.abs(term)
    dominant = size > 0.999 * total(size)  # Subtracting such a row would leave only rounding noise.
    return np.where(dominant, total(np.where(dominant, 0, term)), rest) if dominant.any() else rest
