"""Which rows of a table each group or window holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ci_accessor.data.segments import Array, Segments, ranges


@dataclass(slots=True)
class Groups:
    """Group `i` holds `sizes[i]` rows from `starts[i]` on, in `order` if there is one. Groups may overlap."""

    starts: Array
    sizes: Array
    order: Array | None = None
    min_rows: int = 0

    @classmethod
    def whole(cls, rows: int) -> Groups:
        return cls(np.zeros(1, np.intp), np.array([rows]))

    @classmethod
    def of_sizes(cls, sizes: Array) -> Groups:
        sizes = sizes.astype(np.intp, copy=False)
        return cls(sizes.cumsum() - sizes, sizes)

    @classmethod
    def of_codes(cls, codes: Array, count: int, first: int = 0) -> Groups:
        """Groups from each row's group number, counted from `first`. The number before that is no group."""
        from scipy.sparse import csc_array

        index = np.int32 if max(len(codes), count) < 2**31 - 1 else np.int64
        shifted = np.subtract(codes, first - 1, out=np.empty(len(codes), index), casting="unsafe")
        # Converting a sparse matrix from columns to rows is a stable counting sort.
        entries: Any = (np.ones(len(codes), np.int8), shifted, np.arange(len(codes) + 1, dtype=index))
        by_group = csc_array(entries, shape=(count + 1, len(codes))).tocsr()
        offsets = by_group.indptr[1:].astype(np.intp)
        return cls(offsets[:-1], np.diff(offsets), by_group.indices)

    @classmethod
    def of_integers(cls, keys: Array) -> tuple[Groups, Array] | None:
        """Groups and their ascending keys, if these lie close enough together to need no hashing."""
        if not len(keys) or keys.dtype not in (np.int32, np.int64):
            return None
        first, last = int(keys.min()), int(keys.max())
        if last - first > len(keys) or first == np.iinfo(keys.dtype).min:
            return None
        groups = cls.of_codes(keys, last - first + 1, first)
        present = groups.sizes.nonzero()[0]
        return groups[present], (present + first).astype(keys.dtype)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, which: slice | Array) -> Groups:
        return replace(self, starts=self.starts[which], sizes=self.sizes[which])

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
        return Groups(starts.ravel(), self.sizes.repeat(columns), order, self.min_rows)

    def span(self) -> Groups:
        """One group from the first row that any of these holds to the last."""
        first = self.starts.min(keepdims=True)
        return replace(self, starts=first, sizes=(self.starts + self.sizes).max() - first)

    def overlap(self) -> float:
        """How many groups hold a row, on average."""
        return 1.0 if len(self) < 2 else float(self.sizes.sum() / max(self.span().sizes[0], 1))

    def cut(self, most: int) -> tuple[Groups, Segments]:
        """The groups in pieces of at most `most` rows, and the pieces that make up each."""
        pieces = Segments(np.maximum(-(-self.sizes // most), 1))
        skipped = most * ranges(np.zeros_like(pieces.sizes), pieces.sizes)
        starts = self.starts.repeat(pieces.sizes) + skipped
        sizes = np.minimum(self.sizes.repeat(pieces.sizes) - skipped, most)
        return replace(self, starts=starts, sizes=sizes), pieces
