"""Consecutive runs of one flat array: how the core works on many groups without a loop."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

CHUNK_ROWS = 2**18  # Enough that threads seldom wait for Python's lock, and few enough for the cache.
_FLOAT = np.dtype(float)
_LONG_RUN = 2**13  # From here on, a call for each run costs less than writing out its products.


class Segments:
    """Runs of the given sizes, laid end to end."""

    __slots__ = ("sizes", "starts", "stops")

    def __init__(self, sizes: Array) -> None:
        self.sizes = sizes
        self.stops = sizes.cumsum()
        self.starts = self.stops - sizes

    @classmethod
    def of(cls, owner: Array, count: int) -> Segments:
        """The runs of `owner`, an ascending array of numbers below `count`."""
        return cls(np.bincount(owner, minlength=count))

    def __len__(self) -> int:
        return len(self.sizes)

    def sum(self, values: Array) -> Array:
        return self._reduce(np.add, values)

    def dot(self, values: Array, others: Array | None) -> Array:
        """Each run's sum of `values * others`; without `others`, of `values`."""
        if others is None:
            return self.sum(values)
        if len(values) < _LONG_RUN * len(self.sizes) or not values.dtype == others.dtype == _FLOAT:
            return self.sum(values * others)
        if len(self.sizes) == 1:
            return np.array([np.dot(values, others)])
        return np.array([np.dot(values[a:b], others[a:b]) for a, b in zip(self.starts, self.stops, strict=True)])

    def max(self, values: Array) -> Array:
        return self._reduce(np.maximum, values)

    def min(self, values: Array) -> Array:
        return self._reduce(np.minimum, values)

    def any(self, flags: Array) -> Array:
        return self._reduce(np.logical_or, flags)

    def _reduce(self, operation: np.ufunc, values: Array) -> Array:
        """One value for each run, and zero for an empty one."""
        if len(self.sizes) == 1 and len(values):
            return operation.reduce(values, keepdims=True)  # type: ignore[no-any-return]
        if np.count_nonzero(self.sizes) == len(self.sizes):
            return operation.reduceat(values, self.starts)
        filled = self.sizes > 0
        reduced = operation.reduceat(values, self.starts[filled])
        result = np.zeros(len(self), reduced.dtype)
        result[filled] = reduced
        return result

    def cumsum(self, values: Array) -> Array:
        """Running sums that start anew in each run."""
        running = np.empty(len(values))
        for size, members in self.by_size():
            starts = self.starts[members]
            stretches(running, size)[starts] = stretches(values, size)[starts].cumsum(axis=1)
        return running

    def broadcast(self, values: Array) -> Array:
        """A value for each run, as one that broadcasts against the rows."""
        return values if len(self.sizes) == 1 else values.repeat(self.sizes)

    def deviations(self, values: Array, centres: Array) -> Array:
        """Each row less its run's centre."""
        spread = self.broadcast(centres)
        deviations: Array = np.subtract(values, spread, out=None if spread is centres else spread)
        return deviations

    def owner(self) -> Array:
        """The run that each row is in."""
        return np.zeros(self.sizes[0], np.intp) if len(self) == 1 else np.arange(len(self)).repeat(self.sizes)

    def magnitude(self, values: Array, centre: Array | float = 0.0) -> Array:
        """A power of two near each run's farthest value. Dividing by it is exact and averts overflow."""
        return power_of_two(np.maximum(self.max(values) - centre, centre - self.min(values)))

    def middle(self, values: Array) -> Array:
        """A value of each run that one outlier cannot move: its median, if the run is sorted."""
        return median_of_three(values[self.starts], values[self.starts + self.sizes // 2], values[self.stops - 1])

    def cut(self, most: int) -> tuple[Segments, Segments]:
        """The runs in parts of at most `most` rows, and the parts that make up each."""
        parts = Segments(np.maximum(-(-self.sizes // most), 1))
        sizes = np.full(parts.sizes.sum(), most)
        sizes[parts.stops - 1] = self.sizes - most * (parts.sizes - 1)
        return Segments(sizes), parts

    def by_size(self) -> Iterator[tuple[int, Array]]:
        """Each size above zero, with the runs that have it."""
        for members in classes(self.sizes):
            if size := int(self.sizes[members[0]]):
                yield size, members


def classes(keys: Array) -> list[Array]:
    """The positions of each distinct key, in the keys' order."""
    if len(keys) < 2:
        return [np.arange(1)] * len(keys)
    order = keys.argsort(kind="stable")
    return [order[run] for run in runs(keys[order])]


def runs(keys: Array) -> list[slice]:
    """The stretches of equal keys; without keys, one that is empty."""
    if len(keys) < 2:
        return [slice(0, len(keys))]
    edges = ((keys[1:] != keys[:-1]).nonzero()[0] + 1).tolist()
    return [slice(start, stop) for start, stop in pairwise([0, *edges, len(keys)])]


def stable_order(codes: Array, count: int) -> Array:
    """The order that sorts codes below `count`. In the narrowest type, NumPy uses a radix sort."""
    return codes.astype(np.min_scalar_type(count)).argsort(kind="stable")


def batches(costs: Array, budget: float) -> list[slice]:
    """Consecutive slices that cost about `budget` each, or more where one item does."""
    return runs(costs.cumsum() // budget)


def split(count: int, most: int) -> list[slice]:
    return [slice(start, min(start + most, count)) for start in range(0, count, most)]


def length(part: slice) -> int:
    return int(part.stop - part.start)


def ranges(starts: Array, sizes: Array) -> Array:
    """The integers of each range, end to end."""
    positions: Array = (starts - (sizes.cumsum() - sizes)).repeat(sizes)
    positions += np.arange(len(positions))
    return positions


def stretches(values: Array, size: int) -> Array:
    """A view whose last two axes hold every stretch of `size` values, by its start."""
    values = np.ascontiguousarray(values)
    shape = (*values.shape[:-1], values.shape[-1] - size + 1, size)
    # Ten times quicker to make than sliding_window_view, which counts with thousands of sizes.
    return np.ndarray(shape, values.dtype, values, 0, (*values.strides, values.itemsize))


def occurs(codes: Array, count: int) -> Array:
    """Whether each number below `count` is among the codes. A code of -1 is none."""
    present = np.zeros(count + 1, bool)
    for some in (codes[:_LONG_RUN], codes[_LONG_RUN:]):  # Of few numbers, the first rows most often show all.
        present[some] = True
        if present[:-1].all():
            break
    return present[:-1]


def dense(keys: Array) -> tuple[Array, Array]:
    """The distinct values of non-negative integers, and each one's position among them."""
    if len(keys) == 1:
        return keys, np.zeros(1, np.intp)
    if len(keys) == 0 or (largest := int(keys.max())) > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = occurs(keys, largest + 1)
    distinct = present.nonzero()[0]
    if len(distinct) == len(present):
        return distinct, keys.astype(np.intp, copy=False)
    return distinct, (present.cumsum() - 1)[keys]


def nest(outer: Array, count: int, codes: Array) -> tuple[Array, Segments, Array]:
    """Number the distinct (outer, code) pairs. Also the run of numbers in each of `count` outers, and their codes."""
    width = int(codes.max(initial=0)) + 1
    pairs, number = dense(codes if count == 1 else outer * width + codes)
    return number, Segments.of(pairs // width, count), pairs % width


def median_of_three(a: Array, b: Array, c: Array) -> Array:
    median: Array = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return median


def power_of_two(values: Array) -> Array:
    power: Array = np.ldexp(0.5, np.frexp(values)[1])
    return power
