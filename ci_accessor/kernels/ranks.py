"""Order statistics of many sorted groups, whose rows may each stand for several."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ci_accessor.kernels.segments import Array, Segments

# Scaled weights that add up to a rank's midpoint, but for rounding, are taken to reach it exactly.
_ROUNDING = 1e-7
_MOST_RUNNING = 2**26  # Past this, a sum that runs on through all groups is rounded by more than that.


@dataclass(frozen=True, slots=True)
class Ranks:
    """`find(groups, ranks)` gives the values of those ranks, counted from 1 up to the groups' `n`."""

    n: Array
    find: Callable[[Array, Array], Array]

    @classmethod
    def of_segments(cls, values: Array, mass: Array | None, groups: Segments, n: Array) -> Ranks:
        if mass is None:
            before = groups.starts - 1
            return cls(n, lambda group, rank: values[before[group] + np.rint(rank).astype(np.intp)])
        running = mass.cumsum()
        if len(groups) > 1 and running[-1] > _MOST_RUNNING:
            return cls._by_bisection(values, groups.cumsum(mass), groups, n)
        return cls._weighted(n, running, running[groups.starts] - mass[groups.starts], values.__getitem__)

    @classmethod
    def _by_bisection(cls, values: Array, running: Array, groups: Segments, n: Array) -> Ranks:
        def value_at(group: Array, mass: Array) -> Array:
            first, last = groups.starts[group], groups.stops[group] - 1
            for _ in range(int(groups.sizes.max()).bit_length()):
                middle = (first + last) // 2
                is_past = (running[middle] < mass) & (middle < last)
                first, last = np.where(is_past, middle + 1, first), np.where(is_past, last, middle)
            return np.asarray(values[first])

        return cls(n, lambda group, rank: _at_midpoint(partial(value_at, group), rank))

    @classmethod
    def of_matrix(cls, values: Array, counts: Array) -> Ranks:
        """A group in each row of `counts`. `values` has as many rows, or one for all."""
        running = counts.cumsum(dtype=counts.dtype)
        stops = running[counts.shape[1] - 1 :: counts.shape[1]]
        before = np.insert(stops[:-1], 0, 0)
        flat = values.ravel()
        return cls._weighted(np.rint(stops - before), running, before, lambda row: flat[row % len(flat)])

    @classmethod
    def _weighted(cls, n: Array, running: Array, before: Array, value_of: Callable[[Array], Array]) -> Ranks:
        def find(group: Array, rank: Array) -> Array:
            if running.dtype.kind == "i":
                return value_of(running.searchsorted(before[group] + rank.astype(running.dtype)))
            return _at_midpoint(lambda mass: value_of(running.searchsorted(before[group] + mass)), rank)

        return cls(n, find)

    def at(self, rank: Array) -> Array:
        """One rank for each group, held within the group."""
        return self.find(np.arange(len(self.n)), np.minimum(np.maximum(rank, 1), self.n))

    def step(self, share: Array) -> Array:
        """The least value that has this share of its group at or below it."""
        return self.find(np.arange(len(self.n)), np.clip(np.nan_to_num(share) * self.n, 1e-3, self.n - 1e-3) + 0.5)

    def interpolate(self, rank: Array) -> Array:
        return interpolate(self.at, rank)

    def quantile(self, q: float) -> Array:
        return self.interpolate(quantile_rank(self.n, q))


def _at_midpoint(value_at: Callable[[Array], Array], rank: Array) -> Array:
    return between(value_at(rank - 0.5 - _ROUNDING), value_at(rank - 0.5 + _ROUNDING), 0.5)


def quantile_rank(n: Array, q: float) -> Array:
    """The fractional rank of the linearly interpolated quantile."""
    rank = (n - 1) * q + 1
    whole = np.rint(rank)
    return np.asarray(np.where(np.abs(rank - whole) <= 4e-16 * rank, whole, rank))


def interpolate(at: Callable[[Array], Array], rank: Array) -> Array:
    below = np.floor(rank)
    return between(at(below), at(np.ceil(rank)), rank - below)


def between(low: Array, high: Array, share: Array | float) -> Array:
    """Linear interpolation that is exact for ties and keeps an infinite end."""
    value: Array = low + (high - low) * share
    if np.isfinite(value).all():
        return value
    weighted = np.where((low == high) | (share == 0), low, low * (1 - share) + high * share)
    return np.where(np.isfinite(value), value, weighted)


class Ties:
    """The runs of equal values in each row of a sorted matrix."""

    def __init__(self, values: Array) -> None:
        differs = values[:, 1:] != values[:, :-1]
        self._edges: tuple[Array, Array] | None = None
        if not differs.all():
            column = np.arange(1, values.shape[1])
            first = np.zeros(values.shape, np.intp)
            first[:, 1:] = np.maximum.accumulate(column * differs, axis=1)
            stop = np.full(values.shape, values.shape[1])
            stop[:, :-1] = np.minimum.accumulate(np.where(differs, column, stop[:, 1:])[:, ::-1], axis=1)[:, ::-1]
            self._edges = first, stop

    def around(self, counts: Array) -> tuple[Array, Array]:
        """For each value, the total of `counts` strictly below it, and up to its last tie."""
        running = np.zeros((len(counts), counts.shape[1] + 1), counts.dtype)
        counts.cumsum(axis=1, dtype=counts.dtype, out=running[:, 1:])
        if self._edges is None:
            return running[:, :-1], running[:, 1:]
        return pick(running, self._edges[0]), pick(running, self._edges[1])

    def balance(self, counts: Array) -> Array:
        """For each value, the total of `counts` below it less the total above it."""
        below, through = self.around(counts)
        balance: Array = below + through
        balance -= through[:, -1:]
        return balance


def pick(matrix: Array, columns: Array) -> Array:
    """Each row's entries at `columns`, which has as many rows or one for all."""
    if len(columns) == 1:
        return np.asarray(matrix.take(columns[0], axis=1, mode="wrap"))
    return np.take_along_axis(matrix, columns, axis=1)


def row_dot(matrix: Array, values: Array) -> Array:
    """Each row's dot product with `values`, which has as many rows or one for all."""
    # Unlike `@`, `dot` frees Python's lock however few the rows.
    dot: Array = np.dot(matrix, values[0]) if len(values) == 1 else np.vecdot(matrix, values)
    return dot
