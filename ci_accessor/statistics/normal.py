"""Intervals for estimates that are about normal, and for the ratio of two."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.segments import Array

UNBOUNDED = "unbounded: the denominator cannot be told from zero; use a difference or more rows"


@dataclass(slots=True)
class Estimate:
    value: Array
    error: Array
    df: Array

    def student(self, level: Level, method: str) -> Bounds:
        return Bounds.around(self.value, level.t(self.df) * self.error, method)

    def minus(self, other: Estimate, times: Array | float = 1.0) -> Estimate:
        """For an independent `other`, with Welch and Satterthwaite's degrees of freedom."""
        error = np.hypot(self.error, times * other.error)
        share = np.where(error > 0, (self.error / error) ** 2, 0.5)
        df = 1 / (share**2 / self.df + (1 - share) ** 2 / other.df)
        return Estimate(self.value - times * other.value, error, df)

    def over(self, other: Estimate) -> Quotient:
        """For an independent `other`."""
        ratio = self.value / other.value
        residual = self.minus(other, ratio)
        size = np.abs(other.value)
        slant = -ratio * other.error / residual.error
        return Quotient(ratio, residual.error / size, residual.df, other.error / size, slant)


@dataclass(slots=True)
class Quotient(Estimate):
    """A ratio with its linearized error.

    `doubt` is the denominator's relative error, and `slant` its correlation with the residual
    `numerator - ratio * denominator`.
    """

    doubt: Array
    slant: Array

    def fieller_root(self, t: Array) -> Array:
        """The ratio at which the residual is `t` standard errors below zero; infinite if there is none."""
        g = (t * self.doubt) ** 2
        slant = np.where(self.error > 0, self.slant, 0)
        step = (np.sqrt(1 - g * (1 - slant**2)) - t * slant * self.doubt) / (1 - g)
        return np.where(g >= 1, t * np.inf, self.value + t * self.error * step)

    def fieller(self, level: Level, method: str) -> Bounds:
        t = level.t(self.df)
        bounds = Bounds.of(self.value, self.fieller_root(-t), self.fieller_root(t), method)
        unbounded = (np.abs(t) * self.doubt >= 1) | np.isinf(self.value)
        bounds.lower[unbounded], bounds.upper[unbounded] = -np.inf, np.inf
        return bounds.remark(unbounded, UNBOUNDED)


def is_skewed(skew: Array, n: Array, errors: float = 2.9) -> Array:
    """Whether a skew is more standard errors from zero than normal samples of this size show."""
    noise, greatest = 6 * (n - 2) / ((n + 1) * (n + 3)), (n - 2) ** 2 / (n - 1)  # Of the squared skew.
    return np.asarray((skew * skew > np.minimum(errors**2 * noise, 0.9 * greatest)) & (n > 4))


def too_skewed(skew: Array, n: Array) -> Array:
    """A milder form of Cochran's rule for Student's t, kept from firing on the noise of small symmetric samples."""
    flagged: Array = n < 19 * skew * skew
    return flagged & is_skewed(skew, n) if np.count_nonzero(flagged) else flagged
