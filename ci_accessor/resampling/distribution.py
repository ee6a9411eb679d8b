"""Bootstrap distributions, and the textbook ways to turn one into an interval."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil
from typing import Protocol

import numpy as np
from scipy import special

from ci_accessor.bounds import Level
from ci_accessor.data.segments import Array, power_of_two

Ends = tuple[Array, Array]


class Distribution(Protocol):
    """One for each of some groups."""

    def quantiles(self, low: Array | float, high: Array | float) -> Ends: ...

    def std(self) -> Array: ...

    def share_below(self, value: Array) -> Array:
        """The chance of a replicate below `value`, with ties counted as half."""


class Replicates:
    """A group in each row of `values`, which get reordered. NaN, an undefined replicate, is left out."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.defined = np.full(len(values), values.shape[1])
        self._sorted = False

    def _sort(self) -> Array:
        if not self._sorted:
            self.values.sort()
            if np.isnan(self.values[:, -1]).any():
                self.defined = (self.values == self.values).sum(axis=1)
            self._sorted = True
        return self.values

    def quantiles(self, low: Array | float, high: Array | float) -> Ends:
        values, count = self.values, self.values.shape[1]
        if isinstance(low, float) and isinstance(high, float) and not self._sorted:
            first, last = (max(ceil(round(count * share, 9)), 1) - 1 for share in (low, high))
            if first < last:  # Two selections take half the time of a sort.
                values.partition(last)
                values[:, :last].partition(first)
                if not np.isnan(values[:, last:].max()):
                    return values[:, first].copy(), values[:, last].copy()
        return self._at(low), self._at(high)

    def _at(self, share: Array | float) -> Array:
        values = self._sort()
        rank = np.ceil(np.round(self.defined * share, 9))
        found = values[np.arange(len(values)), np.fmax(rank - 1, 0).astype(np.intp)]
        return np.where(np.isnan(rank), np.nan, found)

    def std(self) -> Array:
        values = self._sort()
        deviations = values - self._at(0.5)[:, None]
        deviations[np.isnan(values)] = 0
        scale = power_of_two(np.abs(deviations).max(axis=1))
        deviations /= scale[:, None]
        squares = np.vecdot(deviations, deviations) - deviations.sum(axis=1) ** 2 / self.defined
        std: Array = scale * np.sqrt(squares / (self.defined - 1))
        return std

    def share_below(self, value: Array) -> Array:
        # Sums taken in another order tie only to within rounding.
        spread = np.nan_to_num(self._at(0.9) - self._at(0.1), posinf=0)
        rounding = 1e-9 * spread + 1e-15 * np.nan_to_num(np.abs(value), posinf=0)
        below = (self.values < (value - rounding)[:, None]).sum(axis=1)
        through = (self.values <= (value + rounding)[:, None]).sum(axis=1)
        return np.asarray(np.clip((below + through) / 2, 0.5, self.defined - 0.5) / self.defined)


def percentile(distribution: Distribution, estimate: Array, level: Level) -> Ends:
    return distribution.quantiles(level.tail, 1 - level.tail)


def basic(distribution: Distribution, estimate: Array, level: Level) -> Ends:
    low, high = percentile(distribution, estimate, level)
    return estimate + (estimate - high), estimate + (estimate - low)


def normal(distribution: Distribution, estimate: Array, level: Level) -> Ends:
    margin = level.z * distribution.std()
    return estimate - margin, estimate + margin


def bca(distribution: Distribution, estimate: Array, level: Level, acceleration: Array) -> Ends:
    """Efron (1987), equations 3.8 and 3.9."""
    bias = special.ndtri(np.clip(distribution.share_below(estimate), 1e-15, 1 - 1e-15))

    def share(z: float) -> Array:
        divisor = np.maximum(1 - acceleration * (bias + z), 0)  # Past its pole the level stays at the end.
        adjusted: Array = special.ndtr(bias + (bias + z) / divisor)
        return adjusted

    return distribution.quantiles(share(-level.z), share(level.z))


SIMPLE: dict[str, Callable[[Distribution, Array, Level], Ends]] = {
    "percentile": percentile,
    "basic": basic,
    "normal": normal,
}
