"""Bootstrap distributions, and the textbook ways to turn one into an interval."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy import special

from ci_accessor.data.bounds import Level
from ci_accessor.kernels.segments import Array, power_of_two
from ci_accessor.kernels.sorting import select

Ends = tuple[Array, Array]


class Distribution(Protocol):
    """One for each of some groups."""

    def quantiles(self, low: Array | float, high: Array | float) -> Ends: ...

    def std(self) -> Array: ...

    def share_below(self, value: Array) -> Array:
        """The chance of a replicate below `value`, with ties counted as half."""


class Replicates:
    """A group in each row of `values`. NaN, an undefined replicate, is left out."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.defined = np.full(len(values), values.shape[1])
        self._is_whole = not np.isnan(values.max())
        if not self._is_whole:
            self.defined = (values == values).sum(axis=1)
            values.sort()

    def quantiles(self, low: Array | float, high: Array | float) -> Ends:
        shares = np.empty((2, len(self.values)))
        shares[0], shares[1] = low, high
        positions = np.fmax(np.ceil((self.defined * shares).round(9)) - 1, 0).astype(np.intp)
        if self._is_whole:
            lower, upper = (select(self.values, position) for position in positions)
        else:
            lower, upper = self.values[np.arange(len(self.values)), positions]
        return (lower, upper) if isinstance(low, float) else (lower + 0 * low, upper + 0 * high)  # Keeps a NaN.

    def std(self) -> Array:
        deviations = self.values - self.values[:, :1]
        deviations[np.isnan(self.values)] = 0
        scale = power_of_two(np.abs(deviations).max(axis=1))
        deviations /= scale[:, None]
        squares = np.vecdot(deviations, deviations) - deviations.sum(axis=1) ** 2 / self.defined
        std: Array = scale * np.sqrt(squares / (self.defined - 1))
        return std

    def share_below(self, value: Array) -> Array:
        # Sums taken in another order tie only to within rounding.
        typical = np.sort(np.abs(self.values[:, :: self.values.shape[1] // 64 + 1] - value[:, None]))
        rounding = np.nan_to_num(1e-9 * typical[:, typical.shape[1] // 2] + 1e-15 * np.abs(value), posinf=0)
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
