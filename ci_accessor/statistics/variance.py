"""The variance and the standard deviation."""

from __future__ import annotations

from collections.abc import Callable, Collection
from math import inf
from typing import Any, ClassVar

import numpy as np
from scipy import special

from ci_accessor.data.bounds import Bounds, Level, piecewise
from ci_accessor.data.moments import Moments, MomentSpec, column, shifted, variance
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array, dense
from ci_accessor.statistics.base import LOG, Method, Resampling, Unit, independent_only, register
from ci_accessor.statistics.skewness import ramp
from ci_accessor.statistics.student import is_skewed, skew_variance
from ci_accessor.statistics.sums import (
    EXP,
    Comoments,
    Formula,
    Means,
    SumStatistic,
    Terms,
    centre_and_scale,
    standardized,
)

FEWEST_FOR_KURTOSIS = 5  # Bonett's trimmed mean is not defined for fewer.
# Bonett's interval stands within this many standard errors of a normal shape, or if it would grow by a harmless share.
_NOT_NORMAL, _HARMLESS, _MOST_WIDENING = 1.9, 0.1, 0.75
_SQUARES = MomentSpec({"value": column("value")}, frozenset({("value", "value")}))


def _log_variance(m: Means, n: Array) -> Array:
    logs: Array = np.log(variance(m[0], m[1]) * (n / (n - 1)))
    return logs


def _variance_of_log(kurtosis: Array, n: Array) -> Array:
    """Bonett (2006), equation 3."""
    return np.asarray(kurtosis - (n - 3) / n)


def _pivot_variance(m: Means, n: Array) -> Array:
    kurtosis = _central(m, 4) / np.square(m[1] - m[0] * m[0])
    return _variance_of_log(np.fmin(np.fmax(kurtosis, 1), n), n)  # Its range; only noise lies outside.


def _central(m: Means, order: int) -> Array:
    return shifted(lambda product: m[len(product) - 1], {"x": -m[0]}, ("x",) * order)


LOG_VARIANCE = Formula(_log_variance, lambda t: [t[0] * t[1], t[1] * t[1]], _pivot_variance)


@register("std")
class Std(SumStatistic):
    power: ClassVar = 1

    limits = (0.0, inf)
    link = LOG
    unit = Unit.DISTANCE
    # Its error rests on the fourth moment, of which each cluster or block tells little.
    resampling = Resampling("studentized-limited", (0.0, 1.75), units_per_degree=5, symmetric_in_blocks=True)
    comparisons = ("mover", "bootstrap")

    def spec(self, roles: Collection[str]) -> MomentSpec:
        return _SQUARES

    def formula(self, m: Comoments) -> Array:
        return np.asarray((m.std("value") * np.sqrt(m.n / (m.n - 1))) ** self.power)

    def terms(self, sample: Sample) -> Terms:
        """The pivot is nearest to normal on the scale of the log variance."""
        deviations, _, scale = standardized(sample["value"], sample.groups)
        half = np.full(len(sample), self.power / 2)
        return Terms([deviations, deviations**2], LOG_VARIANCE, self.power * np.log(scale), half, EXP)

    def has_error(self, designed: bool) -> bool:
        return not designed

    def prefers_closed_form(self, sample: Sample) -> Array:
        return sample.n < FEWEST_FOR_KURTOSIS

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        def powered(interval: Callable[[Any, Level], Bounds]) -> Callable[[Any, Level], Bounds]:
            return lambda data, level: interval(data, level).mapped(lambda std: std**self.power)

        methods = dict.fromkeys(("auto", "bonett-widened"), Method(powered(_default)))
        methods["bonett"] = Method(powered(_bonett))
        return independent_only(roles, methods | {"chi-square": Method(powered(_chi_square), _SQUARES)})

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


def _default(sample: Sample, level: Level) -> Bounds:
    def assuming_normal(sample: Sample) -> Bounds:
        bounds = _chi_square(sample.moments(_SQUARES), level)
        return bounds.remark(sample.n > 1, f"under {FEWEST_FOR_KURTOSIS} rows: assumes normal data")

    few = sample.n < FEWEST_FOR_KURTOSIS
    return piecewise(sample, [(few, assuming_normal)], lambda rows: _bonett(rows, level, widened=True))


def _powers(values: Array, centre: Array, scale: Array, offset: Array | float = 0) -> list[Array]:
    deviations = (values - centre) / scale - offset
    return [deviations, squares := deviations * deviations, squares * deviations, squares * squares]


def _shape(m: Means) -> tuple[Array, Array]:
    second = variance(m[0], m[1])
    return _central(m, 3) / second**1.5, _central(m, 4) / second**2


def skew_and_kurtosis(sample: Sample, role: str = "value") -> tuple[Array, Array]:
    return _shape(sample.means(_powers, [sample[role]], centre_and_scale(sample[role], sample.groups)))


def _remark_on_tails(bounds: Bounds, n: Array, skew: Array, kurtosis: Array) -> Bounds:
    """With long tails, a spread rests on rows that a sample of this size often lacks."""
    long_tailed = (is_skewed(skew, n) & (np.abs(skew) > 1.3)) | (kurtosis > 7.5)
    doubtful = long_tailed & (n < 40 * (kurtosis - 1)) & ~np.isnan(bounds.lower)
    return bounds.remark(doubtful, "long tails for its size: it may cover too rarely")


def _chi_square(moments: Moments, level: Level) -> Bounds:
    n, std = moments.n, moments.stds["value"]
    df, which = dense(n.astype(np.int64) - 1)
    high, low = (2 * inverse(df / 2, level.tail)[which] for inverse in (special.gammainccinv, special.gammaincinv))
    estimate, lower, upper = (std * np.sqrt(n / divisor) for divisor in (n - 1, high, low))
    return Bounds.of(estimate, lower, upper, "chi-square").with_fields(df=n - 1)


def _about_trimmed_mean(sample: Sample) -> tuple[list[Array], Array]:
    """The means of the first four powers of the deviations from Bonett's trimmed mean, and their scale."""
    n, values = sample.n, sample["value"]
    cut = np.minimum(np.floor(n / (2 * np.sqrt(np.maximum(n - 4, 1)))), (n - 1) // 2)
    low, high = sample.tails(cut)
    scale = sample.groups.magnitude(values, low)
    (winsorized,) = sample.means(
        lambda x, low, high, unit: [(x.clip(low, high) - low) / unit], [values], [low, high, scale]
    )
    trimmed = (n * winsorized - cut * ((high - low) / scale)) / (n - 2 * cut)
    return sample.means(_powers, [values], [low, scale, trimmed]), scale


def _unseen_tail(n: Array, skew: Array, kurtosis: Array) -> Array:
    """The share by which the upper margin grows: twice the variance's relative error, unless the rows look normal.

    The mean and variances of a normal sample's skew and kurtosis are Pearson's (1930).
    """
    skew_noise = np.sqrt(skew_variance(n))
    kurtosis_noise = np.sqrt(24 * n * (n - 2) * (n - 3) / ((n + 3) * (n + 5))) / (n + 1)
    errors = np.maximum(np.abs(skew) / skew_noise, (kurtosis - 3 * (n - 1) / (n + 1)) / kurtosis_noise)
    share = np.minimum(2 * np.sqrt((kurtosis - 1) / n), _MOST_WIDENING)
    return np.asarray(ramp(errors, _NOT_NORMAL) * ramp(share, _HARMLESS) * np.nan_to_num(share))


def _bonett(sample: Sample, level: Level, *, widened: bool = False) -> Bounds:
    """Bonett (2006), which allows for the kurtosis."""
    n, z, (m, scale) = sample.n, level.z, _about_trimmed_mean(sample)
    second = variance(m[0], m[1])
    kurtosis = np.where(second == 0, 1, m[3] / second**2)
    std, adjustment = scale * np.sqrt(second * n / (n - 1)), n / (n - z)
    margin = z * adjustment * np.sqrt(_variance_of_log(kurtosis, n) / (n - 1))
    lower, upper = (std * np.sqrt(adjustment * np.exp(side * margin)) for side in (-1, 1))
    bounds = Bounds.of(std, lower, upper, "bonett")
    shape = _shape(m)
    if widened:
        bounds.widened(lower, upper * np.exp(_unseen_tail(n, *shape) * margin / 2))
    hopeless = ((n <= z) | np.isinf(np.exp(margin))) & np.isfinite(std)
    bounds.lower[hopeless], bounds.upper[hopeless] = 0, inf
    bounds.remark(hopeless, "too few rows for this confidence")
    bounds.withhold(n < FEWEST_FOR_KURTOSIS, f"method='bonett' needs {FEWEST_FOR_KURTOSIS} rows")
    return _remark_on_tails(bounds, n, *shape)
