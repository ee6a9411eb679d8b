"""Events per unit of exposure."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from math import inf
from types import MappingProxyType

import numpy as np
from scipy import special

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec, column
from ci_accessor.data.rules import Rule, amount
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import LOG, Input, Method, independent_only, register
from ci_accessor.statistics.effective_size import effective_size
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.leverage import with_degrees_of_freedom
from ci_accessor.statistics.linearization import Linearized, with_errors
from ci_accessor.statistics.proportion import ROWS_FOR_DISPERSION
from ci_accessor.statistics.ratio_of_sums import RatioOfSums
from ci_accessor.statistics.skewness import corrected, ramp
from ci_accessor.statistics.student import Estimate


def _garwood(rate: Array, exposure: Array, level: Level, method: str) -> Bounds:
    """Garwood's (1936) exact interval for a Poisson count."""
    events, which = np.unique(rate * exposure, return_inverse=True)
    lower = np.where(events == 0, 0, special.gammaincinv(events, level.tail))
    upper = special.gammainccinv(events + 1, level.tail)
    return Bounds.of(rate, lower[which] / exposure, upper[which] / exposure, method).with_fields(
        std_error=np.sqrt(rate / exposure)
    )


_LEAST_DISPERSION = 0.5  # Deaths can vary less than Poisson counts. This only keeps equal counts from giving no width.
_LONG_TAILED = 2  # From this dispersion on, the counts may be more skewed than Garwood's interval allows for.
_EXPOSED = MomentSpec({"exposed": lambda c, ops: ops.where(c["exposure"] > 0, 1.0, 0.0)})
_SUMS = MomentSpec({role: column(role) for role in ("value", "exposure")})
_SANDWICH = with_errors(_SUMS) | _EXPOSED
_PEARSON = (
    _SUMS
    | _EXPOSED
    | MomentSpec({"square": lambda c, ops: c["value"] * c["value"] / ops.where(c["exposure"] > 0, c["exposure"], inf)})
)


def _dispersed(moments: Moments, factor: Array | float, level: Level, method: str) -> Bounds:
    """For counts whose variance is `factor` times their mean."""
    exposure = moments.n * moments.means["exposure"]
    return _garwood(moments.means["value"] / moments.means["exposure"], exposure / factor, level, method)


def _degrees_of_freedom(moments: Moments) -> Array:
    return np.asarray(np.rint(moments.n * moments.means["exposed"]) - 1)


def _sandwich_dispersion(moments: Moments) -> tuple[Array, Estimate]:
    """The variance of the events over their number, and the rate with its error.

    Unlike Pearson's statistic, it does not divide by each row's exposure, which for an early death is near zero.
    """
    events, exposure = (Linearized.mean(moments, name) for name in _SUMS.terms)
    n, df, rate = moments.n, _degrees_of_freedom(moments), events.over(exposure).estimate
    dispersion = (rate.error * exposure.value) ** 2 * (n - 1) / events.value * (df + 1) / df
    return np.where((events.value > 0) & (df > 0), dispersion, np.nan), rate


def _sandwich(moments: Moments, level: Level) -> Bounds:
    """Few rows cannot measure a dispersion, so they count as Poisson until they show that they are not."""
    (dispersion, rate), df = _sandwich_dispersion(moments), _degrees_of_freedom(moments)
    few = df + 1 < ROWS_FOR_DISPERSION
    shown = ramp((dispersion * df)[few], special.chdtri(df[few], 0.05))
    # Variance beyond Poisson's comes with long tails, so it takes up to twice the rows to measure.
    df = np.maximum(df / np.fmax(2 - 1 / dispersion, 1), np.minimum(df, 4))
    factor = dispersion * level.inflation(df) ** 2
    factor[few] = 1 + shown * (factor[few] - 1)
    factor = np.nan_to_num(np.maximum(factor, _LEAST_DISPERSION), nan=1)
    bounds, is_exact = _dispersed(moments, factor, level, "sandwich"), factor == 1
    bounds.method[is_exact] = "exact"
    if (weight := ramp(np.minimum(factor, dispersion), _LONG_TAILED)).any():
        bounds.upper += weight * np.fmax(corrected(rate, level, "").upper - bounds.upper, 0)
    return bounds.with_fields(
        std_error=np.where(is_exact, bounds.field("std_error"), rate.error), df=np.where(is_exact, np.nan, df)
    )


def _quasi_poisson(moments: Moments, level: Level) -> Bounds:
    """With Pearson's dispersion, as in a generalized linear model (Wedderburn, 1974)."""
    mean, df = moments.means, _degrees_of_freedom(moments)
    dispersion = moments.n * (mean["square"] * mean["exposure"] / mean["value"] - mean["value"]) / df
    return _dispersed(moments, np.fmax(dispersion * level.inflation(df) ** 2, 1), level, "quasi-poisson").with_fields(
        df=df
    )


def _exact(moments: Moments, level: Level) -> Bounds:
    dispersion, df = _sandwich_dispersion(moments)[0], _degrees_of_freedom(moments)
    overdispersed = (special.chdtrc(df, dispersion * df) < 0.01) & (dispersion > 1.5)
    return _dispersed(moments, 1, level, "exact").remark(
        overdispersed, "rows vary more than Poisson counts: it covers too rarely"
    )


@register("rate")
class Rate(RatioOfSums):
    limits = (0.0, inf)
    link = LOG
    inputs = MappingProxyType({"exposure": Input(default=1.0)})
    undefined = "the exposure sums to zero"
    comparisons = ("mover of closed forms", "poisson", "bootstrap")

    def rules(self, roles: Collection[str]) -> tuple[Rule, ...]:
        return (
            amount("value", "A rate counts events, which must be finite and not negative."),
            amount("exposure", "Exposure must be finite and not negative."),
        )

    def flags(self) -> tuple[str, ...]:
        return ("value",)

    def prefers_closed_form(self, sample: Sample) -> Array:
        return sample.total(sample["value"] > 0) < 20

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        plain = dict.fromkeys(("auto", "sandwich"), Method(_sandwich, _SANDWICH))
        plain |= {"exact": Method(_exact, _SANDWICH), "quasi-poisson": Method(_quasi_poisson, _PEARSON)}
        designed = dict.fromkeys(("auto", "quasi-poisson-widened"), Method(partial(self._under_a_design, True)))
        designed["quasi-poisson"] = Method(partial(self._under_a_design, False))
        return self.design_methods(roles) | designed | independent_only(roles, plain)

    def _under_a_design(self, balanced: bool, sample: Sample, level: Level) -> Bounds:
        rate, exposure, error, df = effective_size(self, sample, level, binomial=False, balanced=balanced)
        bounds, units = _garwood(rate, exposure, level, "quasi-poisson").with_fields(std_error=error), Units.of(sample)
        return remark_on_design(with_degrees_of_freedom(bounds, df, units), units)
