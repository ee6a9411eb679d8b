"""The variance and the standard deviation."""

from __future__ import annotations

from math import inf
from typing import ClassVar

import numpy as np
from scipy import special

from ci_accessor.bounds import Bounds, Level, piecewise
from ci_accessor.data.moments import Moments
from ci_accessor.data.pieces import Piece
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array, dense
from ci_accessor.statistics.base import LOG, Unit, register
from ci_accessor.statistics.mean import SPREAD
from ci_accessor.statistics.normal import is_skewed
from ci_accessor.statistics.sums import (
    Formula,
    Means,
    SumStatistic,
    Terms,
    centre_and_scale,
    fourth_central,
    standardized,
    third_central,
    variance,
)

FEWEST_FOR_KURTOSIS = 5


def _log_variance(m: Means, n: Array) -> Array:
    logs: Array = np.log(variance(m[0], m[1]) * (n / (n - 1)))
    return logs


def _spread_of_log(kurtosis: Array, n: Array) -> Array:
    """Bonett (2006), equation 3."""
    spread: Array = kurtosis - (n - 3) / n
    return spread


def _spread(m: Means, n: Array) -> Array:
    kurtosis = fourth_central(m) / np.square(m[1] - m[0] * m[0])
    return _spread_of_log(np.fmin(np.fmax(kurtosis, 1), n), n)  # Its range; only noise lies outside.


LOG_VARIANCE = Formula(_log_variance, lambda t: [t[0] * t[1], t[1] * t[1]], _spread)


@register("std")
class Std(SumStatistic):
    power: ClassVar = 1

    limits = (0.0, inf)
    link = LOG
    unit = Unit.DISTANCE
    methods = ("bonett", "chi-square")
    bootstrap_default = "studentized-limited"
    pivot_range = (0.0, 1.75)

    def terms(self, sample: Sample) -> Terms:
        deviations, _, scale = standardized(sample["value"], sample.groups)
        half = np.full(len(sample), self.power / 2)
        return Terms([deviations, deviations**2], LOG_VARIANCE, self.power * np.log(scale), half, logarithmic=True)

    def has_error(self, designed: bool) -> bool:
        return not designed

    def prefers_closed_form(self, sample: Sample) -> Array:
        return (sample.n < FEWEST_FOR_KURTOSIS) & (not sample.surveyed)

    def from_rows(self, sample: Sample, level: Level, method: str) -> Bounds:
        def chi_square(sample: Sample) -> Bounds:
            bounds = _chi_square(sample, level)
            assumed = (sample.n > 1) & (method == "auto")
            return bounds.remark(assumed, f"under {FEWEST_FOR_KURTOSIS} rows: assumes normal data")

        small = sample.n < FEWEST_FOR_KURTOSIS if method == "auto" else np.full(len(sample), method != "bonett")
        bounds = piecewise(sample, [(small, chi_square)], lambda s: _bonett(s, level))
        return bounds.mapped(lambda std: std**self.power)

    def refine(self, bounds: Bounds, sample: Sample, level: Level) -> None:
        """A small sample's resamples are too light-tailed, which Bonett's interval allows for."""
        bonett = _bonett(sample, level).mapped(lambda std: std**self.power)
        bounds.lower, bounds.upper = np.fmin(bounds.lower, bonett.lower), np.fmax(bounds.upper, bonett.upper)

    def caution(self, sample: Sample, bounds: Bounds) -> None:
        _remark_on_tails(bounds, sample.n, *skew_and_kurtosis(sample))


@register("var")
class Var(Std):
    power = 2
    unit = Unit.REFUSED


def _powers(sample: Sample, centre: Array, offset: Array, scale: Array) -> list[Array]:
    """The means of the first four powers of `(value - centre) / scale - offset`."""

    def powers(piece: Piece) -> list[Array]:
        deviations = (piece[sample["value"]] - piece.spread(centre)) / piece.spread(scale) - piece.spread(offset)
        squares = deviations * deviations
        return [deviations, squares, squares * deviations, squares * squares]

    return sample.averages(powers)


def _shape(m: Means) -> tuple[Array, Array]:
    second = variance(m[0], m[1])
    return third_central(m) / second**1.5, fourth_central(m) / second**2


def skew_and_kurtosis(sample: Sample) -> tuple[Array, Array]:
    centre, scale = centre_and_scale(sample["value"], sample.groups)
    return _shape(_powers(sample, centre, np.zeros(len(sample)), scale))


def _remark_on_tails(bounds: Bounds, n: Array, skew: Array, kurtosis: Array) -> Bounds:
    """With long tails, a spread rests on rows that a sample of this size often lacks."""
    long_tailed = (is_skewed(skew, n) & (np.abs(skew) > 1.3)) | (kurtosis > 7.5)
    doubtful = long_tailed & (n < 40 * (kurtosis - 1)) & bounds.unremarked()
    return bounds.remark(doubtful, 'long tails for its size: it may cover too rarely; "iqr" is more robust')


def _chi_square(sample: Sample, level: Level) -> Bounds:
    n = sample.n
    spread = Moments.of(sample, SPREAD).spread["value"]
    df, which = dense(n.astype(np.int64) - 1)
    high, low = (2 * inverse(df / 2, level.tail)[which] for inverse in (special.gammainccinv, special.gammaincinv))
    estimate, lower, upper = (spread * np.sqrt(n / divisor) for divisor in (n - 1, high, low))
    return Bounds.of(estimate, lower, upper, "chi-square")


def _about_trimmed_mean(sample: Sample) -> tuple[list[Array], Array]:
    """The means of the first four powers of the deviations from Bonett's trimmed mean, and their scale."""
    n, values = sample.n, sample["value"]
    cut = np.minimum(np.floor(n / (2 * np.sqrt(np.maximum(n - 4, 1)))), (n - 1) // 2)
    low, high = sample.at_ranks(cut + 1, n - cut)
    scale = sample.groups.magnitude(values, low)

    def winsorized(piece: Piece) -> list[Array]:
        least = piece.spread(low)
        return [(piece[values].clip(least, piece.spread(high)) - least) / piece.spread(scale)]

    (total,) = sample.pieces.sums(winsorized)
    return _powers(sample, low, (total - cut * ((high - low) / scale)) / (n - 2 * cut), scale), scale


def _bonett(sample: Sample, level: Level) -> Bounds:
    n, z, (m, scale) = sample.n, level.z, _about_trimmed_mean(sample)
    second = variance(m[0], m[1])
    kurtosis = np.where(second == 0, 1, m[3] / second**2)
    std, adjustment = scale * np.sqrt(second * n / (n - 1)), n / (n - z)
    margin = z * adjustment * np.sqrt(_spread_of_log(kurtosis, n) / (n - 1))
    lower, upper = (std * np.sqrt(adjustment * np.exp(side * margin)) for side in (-1, 1))
    bounds = Bounds.of(std, lower, upper, "bonett")
    hopeless = ((n <= z) | np.isinf(np.exp(margin))) & np.isfinite(std)
    bounds.lower[hopeless], bounds.upper[hopeless] = 0, inf
    bounds.remark(hopeless, "too few rows for this confidence")
    bounds.withhold(n < FEWEST_FOR_KURTOSIS, f"method='bonett' needs {FEWEST_FOR_KURTOSIS} rows")
    return _remark_on_tails(bounds, n, *_shape(m))
