"""Which rows of a table each group or window holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ci_accessor.kernels.segments import CHUNK_ROWS, Array, Segments, ranges, split, stable_order

_FEWEST_TO_COUNT = 10_000  # Fewer rows are sorted sooner than a sparse matrix is set up.


@dataclass(slots=True)
class Groups:
    """Group `i` holds `sizes[i]` rows from `starts[i]` on, in `order` if there is one. Groups may overlap."""

    starts: Array
    sizes: Array
    order: Array | None = None
    min_rows: int = 0
    are_windows: bool = False  # Rolling and expanding windows are samples of their own, not subgroups of one.

    @classmethod
    def whole(cls, rows: int) -> Groups:
        return cls(np.zeros(1, np.intp), np.array([rows]))

    @classmethod
    def of_sizes(cls, sizes: Array) -> Groups:
        sizes = sizes.astype(np.intp, copy=False)
        return cls(sizes.cumsum() - sizes, sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, which: slice | Array) -> Groups:
        return Groups(self.starts[which], self.sizes[which], self.order, self.min_rows, self.are_windows)

    def gather(self, columns: Mapping[str, Array]) -> tuple[dict[str, Array], Segments]:
        """The columns with the groups end to end."""
        segments = Segments(self.sizes)
        first = int(self.starts[0]) if len(self) else 0
        rows: slice | Array
        if len(self) < 2 or np.array_equal(self.starts - first, segments.starts):
            rows = slice(first, first + (segments.stops[-1] if len(self) else 0))
        else:
            rows = ranges(self.starts, self.sizes)
        if self.order is not None:
            rows = self.order[rows]
        if isinstance(rows, slice):
            return {role: values[rows] for role, values in columns.items()}, segments
        return {role: values.take(rows, mode="wrap") for role, values in columns.items()}, segments

    def across(self, columns: int, rows: int) -> Groups:
        """The groups of this many columns laid end to end: by group, then by column."""
        shifts = np.arange(columns)
        if self.order is None:
            starts, order = self.starts[:, None] + shifts * rows, None
        else:
            starts, order = (
                self.starts[:, None] + shifts * len(self.order),
                (shifts[:, None] * rows + self.order).ravel(),
            )
        return replace(self, starts=starts.ravel(), sizes=self.sizes.repeat(columns), order=order)

    def span(self) -> Groups:
        """One group from the first row that any of these holds to the last."""
        first = self.starts.min(keepdims=True)
        return replace(self, starts=first, sizes=(self.starts + self.sizes).max() - first)

    def is_whole(self, rows: int) -> bool:
        return len(self) == 1 and self.sizes[0] == rows and self.min_rows < 2

    def slide(self) -> bool:
        """Whether some group holds the end of the one before it, but not its start."""
        step = np.diff(self.starts)
        return bool(((step > 0) & (step < self.sizes[:-1])).any())

    def overlap(self) -> float:
        """How many groups hold a row, on average."""
        return 1.0 if len(self) < 2 else float(self.sizes.sum() / max(self.span().sizes[0], 1))


@dataclass(slots=True)
class Codes:
    """Groups as a number for each row: `count` numbers from `first` on. The one before them is no group.

    With `chosen`, only those positions among the numbers are groups, and -1 is an empty one.
    """

    numbers: Array
    count: int
    first: int = 0
    chosen: Array | None = None

    @classmethod
    def of_integers(cls, keys: Array) -> tuple[Codes, Array] | None:
        """The keys as their own codes, and the distinct ones in order; if they lie too far apart, None."""
        if not len(keys) or keys.dtype not in (np.int32, np.int64):
            return None
        first, last = int(keys.min()), int(keys.max())
        if last - first > len(keys) or first == np.iinfo(keys.dtype).min:
            return None
        codes, present = cls(keys, last - first + 1, first), np.zeros(last - first + 2, bool)
        for rows in split(len(keys), max(CHUNK_ROWS, codes.count)):
            present[codes.from_one(rows)] = True
            if present[1:].all():
                return codes, np.arange(first, last + 1, dtype=keys.dtype)
        codes.chosen = present[1:].nonzero()[0]
        return codes, (codes.chosen + first).astype(keys.dtype)

    @classmethod
    def whole(cls, rows: int) -> Codes:
        return cls(np.zeros(rows, np.int8), 1)

    def __len__(self) -> int:
        return self.count if self.chosen is None else len(self.chosen)

    def from_one(self, rows: slice, dtype: type = np.intp) -> Array:
        """The numbers of these rows counted from 1, with 0 for no group."""
        numbers = self.numbers[rows]
        return np.subtract(numbers, self.first - 1, out=np.empty(len(numbers), dtype), casting="unsafe")

    def sorted(self) -> Groups:
        rows = len(self.numbers)
        index = np.int32 if max(rows, self.count) < 2**31 - 1 else np.int64
        numbers = self.from_one(slice(None), index)
        if rows < _FEWEST_TO_COUNT:
            order, stops = stable_order(numbers, self.count + 1), Segments.of(numbers, self.count + 1).stops
        else:
            from scipy.sparse import csc_array

            # Converting a sparse matrix from columns to rows is a stable counting sort.
            entries: Any = (np.ones(rows, np.int8), numbers, np.arange(rows + 1, dtype=index))
            by_group = csc_array(entries, shape=(self.count + 1, rows)).tocsr()
            order, stops = by_group.indices, by_group.indptr[1:].astype(np.intp)
        if self.chosen is None:
            return Groups(stops[:-1], stops[1:] - stops[:-1], order)
        return Groups(stops[self.chosen], np.diff(stops, append=stops[-1])[self.chosen], order)
