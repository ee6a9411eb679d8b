"""Statistics that are a function of the means of a few row terms.

The same finishing step gives the estimate, every bootstrap replicate and the jackknife.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array, Segments
from ci_accessor.statistics.base import Statistic

Means = Sequence[Array]

# A variance this small beside its second moment is rounding noise.
NOISE = 1e-13
# Stands for a variance of zero, so that a pivot is zero or huge but never NaN.
NO_VARIANCE = 1e-280


@dataclass(frozen=True)
class Formula:
    """`finish(means, n)` is the statistic. If it has a standard error, its square is `spread / (n - 1)`.

    `spread` also gets the means of `extend(terms)`, after those of the terms.
    """

    finish: Callable[[Means, Array], Array]
    extend: Callable[[Means], list[Array]] | None = None
    spread: Callable[[Means, Array], Array] | None = None


@dataclass
class Terms:
    """Row terms, centred and scaled so that their sums neither cancel nor overflow, and the way back."""

    rows: list[Array]
    formula: Formula
    location: Array
    scale: Array
    logarithmic: bool = False

    @classmethod
    def unitless(cls, rows: list[Array], formula: Formula, groups: int) -> Terms:
        return cls(rows, formula, np.zeros(groups), np.ones(groups))

    def restore(self, standard: Array, groups: Array | slice = slice(None)) -> Array:
        """The statistic in the data's units. `groups` indexes the arrays that have a value for each group."""
        values: Array = standard * self.scale[groups]
        values += self.location[groups]
        return np.exp(values) if self.logarithmic else values


class SumStatistic(Statistic):
    @abstractmethod
    def terms(self, sample: Sample) -> Terms: ...

    def has_error(self, designed: bool) -> bool:
        """Whether there is a standard error to studentize with, for independent rows or for a design."""
        return False

    def estimate(self, sample: Sample) -> Array:
        terms = self.terms(sample)
        return terms.restore(terms.formula.finish([sample.average(term) for term in terms.rows], sample.n))


class MeanOrRatio(SumStatistic):
    """Its formula is `MEAN` or `RATIO`, so a design's totals give it a standard error too."""

    def has_error(self, designed: bool) -> bool:
        return True


def centre_and_scale(values: Array, groups: Segments) -> tuple[Array, Array]:
    centre = groups.middle(values)
    centre[np.isinf(centre)] = 0
    return centre, groups.magnitude(values, centre)


def standardized(values: Array, groups: Segments) -> tuple[Array, Array, Array]:
    """Deviations of about unit size, with each group's centre and scale."""
    centre, scale = centre_and_scale(values, groups)
    deviations = values - groups.spread(centre)
    deviations /= groups.spread(scale)
    return deviations, centre, scale


def variance(first: Array, second: Array) -> Array:
    """From the first two raw moments; exactly zero for equal values."""
    central: Array = second - first * first
    central[~(central > NOISE * second)] = 0
    return central


def third_central(m: Means) -> Array:
    moment: Array = m[2] - m[0] * (3 * m[1] - 2 * m[0] * m[0])
    return moment


def fourth_central(m: Means) -> Array:
    moment: Array = m[3] - m[0] * (4 * m[2] - m[0] * (6 * m[1] - 3 * m[0] * m[0]))
    return moment


def _positive(variances: Array) -> Array:
    return variances.clip(NO_VARIANCE, np.inf, out=variances)


def _mean_spread(m: Means, n: Array) -> Array:
    squares = np.square(m[0])
    return _positive(np.subtract(m[1], squares, out=squares))


def _ratio_spread(m: Means, n: Array) -> Array:
    ratio = m[0] / m[1]
    spread: Array = _positive(m[2] + ratio * (ratio * m[4] - 2 * m[3])) / np.square(m[1])
    return spread


MEAN = Formula(lambda m, n: m[0], lambda t: [t[0] * t[0] * (1 - NOISE)], _mean_spread)
RATIO = Formula(
    lambda m, n: m[0] / m[1], lambda t: [t[0] * t[0] * (1 - NOISE), t[0] * t[1], t[1] * t[1]], _ratio_spread
)


def mean_terms(values: Array, groups: Segments) -> Terms:
    deviations, centre, scale = standardized(values, groups)
    return Terms([deviations], MEAN, centre, scale)


def ratio_terms(top: Array, bottom: Array, groups: Segments) -> Terms:
    # Residuals from a provisional ratio. Of two candidates the smaller is the one no outlier has inflated.
    overall, typical = groups.sum(top) / groups.sum(bottom), groups.middle(top) / groups.middle(bottom)
    centre = np.where(np.abs(typical) < np.abs(overall), typical, overall)
    centre[~np.isfinite(centre)] = 0
    residuals = groups.spread(-centre) * bottom
    residuals += top
    top_scale, bottom_scale = groups.magnitude(residuals), groups.magnitude(bottom)
    residuals /= groups.spread(top_scale)
    return Terms([residuals, bottom / groups.spread(bottom_scale)], RATIO, centre, top_scale / bottom_scale)
