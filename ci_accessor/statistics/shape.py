"""Measures of spread and shape that have no closed form here, only a bootstrap."""

from __future__ import annotations

from collections.abc import Collection
from math import inf

import numpy as np

from ci_accessor.data.bounds import Bounds
from ci_accessor.data.moments import MomentSpec, column
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.ranks import Ranks, between, row_dot
from ci_accessor.kernels.segments import Array, power_of_two
from ci_accessor.statistics.base import LOGIT, Resampling, Unit, register
from ci_accessor.statistics.ordered import Counted, OrderStatistic, RankStatistic
from ci_accessor.statistics.student import is_skewed
from ci_accessor.statistics.sums import Comoments, SumStatistic
from ci_accessor.statistics.variance import skew_and_kurtosis


def _remark_on_mild_tails(bounds: Bounds, sample: Sample, rows_per_kurtosis: float) -> None:
    """These statistics lose coverage on milder tails than a standard deviation does."""
    n, (skew, kurtosis) = sample.n, skew_and_kurtosis(sample)
    not_normal = is_skewed(skew, n, errors=2.4) | (kurtosis > 3 + 3 * np.sqrt(24 / (n + 15)))
    doubtful = not_normal & (n < rows_per_kurtosis * (kurtosis - 1))
    bounds.remark(doubtful, "long tails for its size: it may cover too rarely")


def _powers(order: int) -> MomentSpec:
    return MomentSpec({"value": column("value")}, frozenset({("value",) * order}))


class _Shape(SumStatistic):
    unit = Unit.SHAPE
    undefined = "the statistic needs values that vary"

    def caution(self, sample: Sample, bounds: Bounds) -> None:
        _remark_on_mild_tails(bounds, sample, 1000)  # Its error rests on the sixth or eighth moment.


@register("skew")
class Skew(_Shape):
    resampling = Resampling(units_per_degree=10)

    def spec(self, roles: Collection[str]) -> MomentSpec:
        return _powers(3)

    def formula(self, m: Comoments) -> Array:
        return m.comoment("value", "value", "value")


@register("kurtosis")
class Kurtosis(_Shape):
    limits = (-2.0, inf)
    resampling = Resampling(units_per_degree=15)

    def spec(self, roles: Collection[str]) -> MomentSpec:
        return _powers(4)

    def formula(self, m: Comoments) -> Array:
        return m.comoment("value", "value", "value", "value") - 3

    def caution(self, sample: Sample, bounds: Bounds) -> None:
        bounds.remark(sample.n < 100, "under 100 rows seldom show a population's tails: it may cover too rarely")
        super().caution(sample, bounds)


@register("cv")
class CoefficientOfVariation(SumStatistic):
    unit = Unit.RELATIVE
    undefined = "the mean is zero"
    resampling = Resampling(units_per_degree=2)

    def spec(self, roles: Collection[str]) -> MomentSpec:
        return _powers(2)

    def formula(self, m: Comoments) -> Array:
        return np.asarray(m.std("value") * np.sqrt(m.n / (m.n - 1)) / m.mean("value"))

    def caution(self, sample: Sample, bounds: Bounds) -> None:
        _remark_on_mild_tails(bounds, sample, 40)
        bounds.remark(bounds.estimate**2 > sample.n / 4, "the mean cannot be told from zero: it may cover too rarely")


@register("iqr")
class InterquartileRange(OrderStatistic):
    quantiles = (0.25, 0.75)
    limits = (0.0, inf)
    unit = Unit.DISTANCE
    resampling = Resampling("percentile-expanded")

    def of_ranks(self, ranks: Ranks) -> Array:
        width: Array = ranks.quantile(0.75) - ranks.quantile(0.25)
        return width


@register("mad")
class MedianAbsoluteDeviation(OrderStatistic):
    chunk = 2**20  # Bisection takes many small steps, whatever the number of resamples.
    limits = (0.0, inf)
    unit = Unit.DISTANCE
    resampling = Resampling("percentile-expanded")

    def of_ranks(self, ranks: Ranks) -> Array:
        """The k values nearest the median are consecutive, so bisection finds where they start."""
        n, median = ranks.n, ranks.quantile(0.5)
        k = (n + 1) // 2

        def distance(rank: Array) -> Array:
            return np.where((rank < 1) | (rank > n), inf, np.abs(ranks.at(rank) - median))

        first, last = np.ones(len(n)), n - k + 1
        while (first < last).any():
            middle = (first + last) // 2
            slide = (median - ranks.at(middle) > ranks.at(middle + k) - median) & (first < last)
            first, last = np.where(slide, middle + 1, first), np.where(slide, last, middle)
        kth = np.maximum(distance(first), distance(first + k - 1))
        following = np.maximum(kth, np.minimum(distance(first - 1), distance(first + k)))
        return between(kth, following, np.where(n % 2, 0, 0.5))


@register("gini")
class Gini(RankStatistic):
    limits = (0.0, 1.0)
    link = LOGIT
    unit = Unit.RELATIVE
    undefined = "a Gini coefficient needs amounts that are not negative, and not all zero"

    def prepare(self, values: Array, *inputs: Array) -> Counted:
        values = np.where(values[:, :1] < 0, np.nan, values / power_of_two(values[:, -1:]))
        gaps = np.diff(values, append=values[:, -1:])

        def gini(counts: Array) -> Array:
            # A gap lies between every value up to it and every value past it.
            below = counts.cumsum(axis=1, dtype=counts.dtype).astype(float, copy=False)
            n = below[:, -1].copy()
            above = n[:, None] - below
            total = n * values[:, 0] + row_dot(above, gaps)
            below *= above
            coefficient: Array = row_dot(below, gaps) / (n * total)
            return coefficient

        return gini

    def caution(self, sample: Sample, bounds: Bounds) -> None:
        _remark_on_mild_tails(bounds, sample, 40)
