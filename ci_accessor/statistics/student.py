"""Intervals for estimates that are about normal, and for the ratio of two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.kernels.segments import Array

UNBOUNDED = "unbounded: the denominator cannot be told from zero; use a difference or more rows"


@dataclass(slots=True)
class Estimate:
    """`skew` is that of the estimate itself, as seen in this many `units`. `parts` are its independent errors."""

    value: Array
    error: Array
    df: Array
    skew: Array
    units: Array
    parts: Sequence[Estimate] = ()
    # The skew and number of the units put on one scale, where these tell better whether the data are skewed at all.
    evidence: tuple[Array, Array] | None = None
    balance: Array | float = 1.0  # The share of `df` that a default keeps, where clusters are very unequal.

    @staticmethod
    def of_parts(value: Array, parts: Sequence[Estimate]) -> Estimate:
        """With Welch's (1947) and Satterthwaite's (1946) degrees of freedom."""
        if len(parts) == 1:
            return parts[0]
        error, units = reduce(np.hypot, (part.error for part in parts)), np.sum([part.units for part in parts], axis=0)
        shares = [np.where(error > 0, (part.error / error) ** 2, 1 / len(parts)) for part in parts]
        noises = [share**2 / part.df for share, part in zip(shares, parts, strict=True)]
        balance = sum(noises) / sum(noise / part.balance for noise, part in zip(noises, parts, strict=True))
        skews = [part.skew * share**1.5 for share, part in zip(shares, parts, strict=True)]
        return Estimate(value, error, 1 / np.sum(noises, axis=0), np.sum(skews, axis=0), units, parts, balance=balance)

    def balanced(self) -> Estimate:
        return replace(self, df=self.df * np.fmin(self.balance, 1))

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

    @classmethod
    def of(cls, top: Array, bottom: Array, errors: tuple[Array, Array], correlation: Array | float = 0.0) -> Quotient:
        """From the two estimates and their standard errors."""
        ratio, size, unknown = top / bottom, np.abs(bottom), np.full(len(top), np.nan)
        along = correlation * errors[0] - ratio * errors[1]
        residual = np.hypot(along, np.sqrt(1 - np.square(correlation)) * errors[0])
        estimate = Estimate(ratio, residual / size, unknown, unknown, unknown)
        return cls(estimate, errors[1] / size, np.where(residual > 0, along / residual, 0))

    def fieller_root(self, t: Array) -> Array:
        """The ratio at which the residual is `t` standard errors below zero; infinite if there is none."""
        reach, correlation = t * self.denominator_cv, self.residual_correlation
        divisor = np.sqrt(1 - reach**2 * (1 - correlation**2)) + reach * correlation
        return np.where(np.isnan(reach) | (divisor > 0), self.ratio.value + t * self.ratio.error / divisor, t * np.inf)

    def fieller(self, level: Level, method: str, critical: tuple[Array, Array] | None = None) -> Bounds:
        """With Student's critical value, or these below and above."""
        ratio, t = self.ratio, level.t(self.ratio.df)
        below, above = critical or (t, t)
        bounds = Bounds.of(ratio.value, self.fieller_root(-below), self.fieller_root(above), method)
        unbounded = (np.abs(t) * self.denominator_cv >= 1) | np.isinf(ratio.value)
        bounds.lower[unbounded], bounds.upper[unbounded] = -np.inf, np.inf
        is_open = (np.isinf(bounds.lower) & level.lower) | (np.isinf(bounds.upper) & level.upper)
        return bounds.remark(is_open, UNBOUNDED).with_fields(std_error=ratio.error, df=ratio.df)


def skew_variance(n: Array) -> Array:
    """That of the skew of `n` normal values (Pearson, 1930)."""
    return np.asarray(6 * (n - 2) / ((n + 1) * (n + 3)))


def is_skewed(skew: Array, n: Array, errors: float = 2.9) -> Array:
    """Whether a skew is more standard errors from zero than normal samples of this size show."""
    noise, greatest = skew_variance(n), (n - 2) ** 2 / (n - 1)  # Of the squared skew.
    return np.asarray((skew * skew > np.minimum(errors**2 * noise, 0.9 * greatest)) & (n > 4))
