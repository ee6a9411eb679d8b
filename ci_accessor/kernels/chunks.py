"""Row formulas over long runs, a chunk at a time: no term is then held whole, and threads share the work.

A formula is a plain function of arrays. It gets a chunk of each of `rows`, and then each of `constants`, which
have a value for each run, broadcast against that chunk.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ci_accessor.kernels.segments import CHUNK_ROWS, Array, Segments, batches
from ci_accessor.kernels.threads import each

_ROWS = CHUNK_ROWS // 8  # Several terms must fit the cache together.

Arrays: TypeAlias = Sequence[Array]


@dataclass(slots=True)
class _Chunk:
    """Some consecutive rows, as parts that each lie within one run."""

    rows: slice
    parts: Segments
    places: slice  # Of these parts, among those of all chunks.
    runs: Array | slice  # The run that each part lies in.
    repeats: Array | None

    def arguments(self, rows: Arrays, constants: Arrays) -> list[Array]:
        return [*(own[self.rows] for own in rows), *(self.parts.broadcast(own[self.runs]) for own in constants)]


class RowChunks:
    """`repeats` is how many rows each row stands for."""

    def __init__(self, runs: Segments, repeats: Array | None) -> None:
        self._parts: Segments | None = None
        self._chunks = [_Chunk(slice(None), runs, slice(None), slice(None), repeats)]
        if len(runs) and runs.stops[-1] > 2 * _ROWS:
            short, self._parts = runs.cut(_ROWS)
            owners, self._chunks = self._parts.owner(), []
            for some in batches(short.sizes, _ROWS):
                rows = slice(short.starts[some.start], short.stops[some.stop - 1])
                own = None if repeats is None else repeats[rows]
                self._chunks.append(_Chunk(rows, Segments(short.sizes[some]), some, owners[some], own))

    def sums(self, terms: Callable[..., Arrays], rows: Arrays, constants: Arrays = ()) -> list[Array]:
        """Each run's total of each term."""
        totals = self._sums_of_parts(terms, rows, constants)
        return totals if self._parts is None else [self._parts.sum(total) for total in totals]

    def map(self, term: Callable[..., Array], rows: Arrays, constants: Arrays = ()) -> Array:
        """One term for all rows."""
        return self._filled(lambda chunk: term(*chunk.arguments(rows, constants)))

    def leave_one_out(
        self, terms: Callable[..., Arrays], rows: Arrays, constants: Arrays, formula: Callable[..., Array]
    ) -> Array:
        """For each row, `formula(totals, *constants)` of its run's totals of the terms without that row."""
        parts, others = list[Array](), list[Array]()
        if self._parts is not None:
            parts = self._sums_of_parts(terms, rows, constants)
            others = [without_each(total, self._parts, None) for total in parts]

        def rest_of(at: int, term: Array, chunk: _Chunk) -> Array:
            if not parts:
                return without_each(term, chunk.parts, chunk.repeats)
            own, other = parts[at][chunk.places], others[at][chunk.places]
            if (np.abs(own) < 999 * np.abs(other)).all():  # A row that outweighed all others would show in its part.
                return np.asarray(chunk.parts.broadcast(own + other) - term)
            return np.asarray(without_each(term, chunk.parts, chunk.repeats) + chunk.parts.broadcast(other))

        def of_chunk(chunk: _Chunk) -> Array:
            arguments = chunk.arguments(rows, constants)
            rest = [rest_of(at, term, chunk) for at, term in enumerate(terms(*arguments))]
            return formula(rest, *arguments[len(rows) :])

        return self._filled(of_chunk)

    def _filled(self, compute: Callable[[_Chunk], Array]) -> Array:
        if self._parts is None:
            return compute(self._chunks[0])
        values = np.empty(self._chunks[-1].rows.stop)
        each(lambda chunk: np.copyto(values[chunk.rows], compute(chunk)), self._chunks)
        return values

    def _sums_of_parts(self, terms: Callable[..., Arrays], rows: Arrays, constants: Arrays) -> list[Array]:
        def of_chunk(chunk: _Chunk) -> list[Array]:
            return [chunk.parts.dot(term, chunk.repeats) for term in terms(*chunk.arguments(rows, constants))]

        found = each(of_chunk, self._chunks)
        return found[0] if len(found) == 1 else [np.concatenate(totals) for totals in zip(*found, strict=True)]


def without_each(term: Array, runs: Segments, repeats: Array | None) -> Array:
    """For each row, its run's total of `term` with that row left out."""
    term = np.asarray(term, float)
    rest: Array = runs.broadcast(runs.dot(term, repeats)) - term
    if (dominant := dominant_rows(term, runs, repeats)) is None:
        return rest
    return np.where(dominant, runs.broadcast(runs.dot(np.where(dominant, 0, term), repeats)), rest)


def dominant_rows(term: Array, runs: Segments, repeats: Array | None) -> Array | None:
    """Any so large that to subtract one from its run's total would leave only rounding noise."""
    size = np.abs(term)
    limit = 0.999 * runs.dot(size, repeats)
    return size > runs.broadcast(limit) if (runs.max(size) > limit).any() else None
