"""Intervals for estimates that are about normal, and for the ratio of two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.kernels.segments import Array

UNBOUNDED = "unbounded: the denominator cannot be told from zero; use a difference or more rows"


@dataclass(slots=True)
class Estimate:
    """`skew` is that of the contributions of its `units`. `parts` are the independent errors that make it up."""

    value: Array
    error: Array
    df: Array
    skew: Array
    units: Array
    parts: Sequence[Estimate] = ()

    @staticmethod
    def of_parts(value: Array, parts: Sequence[Estimate]) -> Estimate:
        """With Welch's (1947) and Satterthwaite's (1946) degrees of freedom."""
        if len(parts) == 1:
            return parts[0]
        error, units = reduce(np.hypot, (part.error for part in parts)), np.sum([part.units for part in parts], axis=0)
        shares = [np.where(error > 0, (part.error / error) ** 2, 1 / len(parts)) for part in parts]
        df = 1 / np.sum([share**2 / part.df for share, part in zip(shares, parts, strict=True)], axis=0)
        skews = [
            part.skew * np.sqrt(units / part.units) * share**1.5 for share, part in zip(shares, parts, strict=True)
        ]
        return Estimate(value, error, df, np.sum(skews, axis=0), units, parts)

    def student(self, level: Level, method: str) -> Bounds:
        return Bounds.around(self.value, level.t(self.df) * self.error, method).with_fields(
            std_error=self.error, df=self.df
        )


@dataclass(slots=True)
class Quotient:
    """A ratio with its linearized error, and what Fieller's (1954) interval takes besides.

    `residual_correlation` is between the denominator and `numerator - ratio * denominator`.
    """

    ratio: Estimate
    denominator_cv: Array
    residual_correlation: Array

    def fieller_root(self, t: Array) -> Array:
        """The ratio at which the residual is `t` standard errors below zero; infinite if there is none."""
        g, correlation = (t * self.denominator_cv) ** 2, self.residual_correlation
        step = (np.sqrt(1 - g * (1 - correlation**2)) - t * correlation * self.denominator_cv) / (1 - g)
        return np.where(g >= 1, t * np.inf, self.ratio.value + t * self.ratio.error * step)

    def fieller(self, level: Level, method: str) -> Bounds:
        ratio, t = self.ratio, level.t(self.ratio.df)
        bounds = Bounds.of(ratio.value, self.fieller_root(-t), self.fieller_root(t), method)
        unbounded = (np.abs(t) * self.denominator_cv >= 1) | np.isinf(ratio.value)
        bounds.lower[unbounded], bounds.upper[unbounded] = -np.inf, np.inf
        return bounds.remark(unbounded, UNBOUNDED).with_fields(std_error=ratio.error, df=ratio.df)


def is_skewed(skew: Array, n: Array, errors: float = 2.9) -> Array:
    """Whether a skew is more standard errors from zero than normal samples of this size show."""
    noise, greatest = 6 * (n - 2) / ((n + 1) * (n + 3)), (n - 2) ** 2 / (n - 1)  # Of the squared skew.
    return np.asarray((skew * skew > np.minimum(errors**2 * noise, 0.9 * greatest)) & (n > 4))


def too_skewed(skew: Array, n: Array) -> Array:
    """A milder form of Cochran's rule for Student's t, kept from firing on the noise of small symmetric samples."""
    flagged: Array = n < 19 * skew * skew
    return flagged & is_skewed(skew, n) if np.count_nonzero(flagged) else flagged
