"""One sum over another: ratios, and rates of events."""

from __future__ import annotations

from collections.abc import Collection
from math import inf

import numpy as np
from scipy import special

from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.rules import Rule, amount
from ci_accessor.data.sample import SURVEY_ROLES, Sample
from ci_accessor.data.segments import Array
from ci_accessor.statistics.base import LOG, Unit, register
from ci_accessor.statistics.mean import FEWEST_TO_STUDENTIZE
from ci_accessor.statistics.normal import Quotient
from ci_accessor.statistics.proportion import ROWS_FOR_DISPERSION
from ci_accessor.statistics.sums import NOISE, MeanOrRatio, Terms, ratio_terms
from ci_accessor.statistics.survey import (
    SURVEY_DESIGNS,
    SURVEY_METHODS,
    Survey,
    check_independent,
    remark_on_design,
)

BOTH_SPREADS = Needs(("value", "other"))


def ratio_estimate(moments: Moments) -> Quotient:
    bottom, df = moments.mean["other"], moments.n - 1
    ratio = moments.mean["value"] / bottom
    correlation = np.where(np.isfinite(moments.shape), moments.shape, 0)
    # The residual's spread, in units that keep its square in range.
    scale = np.hypot(moments.spread["value"], ratio * moments.spread["other"])
    x, y = moments.spread["value"] / scale, ratio * moments.spread["other"] / scale
    variance = 1 - 2 * correlation * x * y
    residual = np.sqrt(np.where((scale == 0) | (variance < NOISE), 0, variance))
    per_row = 1 / (np.abs(bottom) * np.sqrt(df))
    slant = (correlation * x - y) / residual
    return Quotient(ratio, scale * residual * per_row, df, moments.spread["other"] * per_row, slant)


@register("ratio")
class Ratio(MeanOrRatio):
    unit = Unit.QUOTIENT
    partner = "other"
    undefined = "the denominator sums to zero, or rests on a single row or cluster"
    methods = (*SURVEY_METHODS, "fieller")
    designs = SURVEY_DESIGNS
    bootstrap_default = "studentized-limited"

    def check_method(self, method: str, roles: Collection[str]) -> None:
        if method == "fieller":
            check_independent(method, roles)

    def terms(self, sample: Sample) -> Terms:
        return ratio_terms(sample["value"], sample["other"], sample.groups)

    def prefers_closed_form(self, sample: Sample) -> Array:
        return sample.n < FEWEST_TO_STUDENTIZE

    def needs(self, roles: Collection[str], method: str) -> Needs | None:
        return BOTH_SPREADS if method != "jackknife" and SURVEY_ROLES.isdisjoint(roles) else None

    def from_moments(self, moments: Moments, level: Level, method: str) -> Bounds:
        estimate = ratio_estimate(moments)
        if method == "fieller":
            return estimate.fieller(level, method)
        noisy = estimate.doubt > 0.3
        return estimate.student(level, "linearized").remark(noisy, "the denominator is uncertain: use method='fieller'")

    def from_rows(self, sample: Sample, level: Level, method: str) -> Bounds:
        return Survey(sample).interval(sample["value"], sample["other"], level, method)


def _poisson(rate: Array, exposure: Array, level: Level, method: str) -> Bounds:
    """Garwood's exact interval."""
    events, which = np.unique(rate * exposure, return_inverse=True)
    lower = np.where(events == 0, 0, special.gammaincinv(events, level.tail))
    upper = special.gammainccinv(events + 1, level.tail)
    return Bounds.of(rate, lower[which] / exposure, upper[which] / exposure, method)


_PEARSON = Needs(
    terms={
        "value": lambda c, where: c["value"],
        "exposure": lambda c, where: c["exposure"],
        "exposed": lambda c, where: where(c["exposure"] > 0, 1.0, 0.0),
        "square": lambda c, where: c["value"] * c["value"] / where(c["exposure"] > 0, c["exposure"], inf),
    }
)


@register("rate")
class Rate(MeanOrRatio):
    limits = (0.0, inf)
    link = LOG
    partner = "exposure"
    partner_default = 1.0
    undefined = "the exposure sums to zero"
    methods = ("quasi-poisson", "exact", *SURVEY_METHODS)
    designs = SURVEY_DESIGNS - {"population"}
    bootstrap_default = "studentized-limited"

    def rules(self, roles: Collection[str], method: str) -> tuple[Rule, ...]:
        return (
            amount("value", "A rate counts events, which must be finite and not negative."),
            amount("exposure", "Exposure must be finite and not negative."),
        )

    def check_method(self, method: str, roles: Collection[str]) -> None:
        if method == "exact":
            check_independent(method, roles)

    def terms(self, sample: Sample) -> Terms:
        return ratio_terms(sample["value"], sample["exposure"], sample.groups)

    def prefers_closed_form(self, sample: Sample) -> Array:
        return sample.total(sample["value"] > 0) < 20

    def needs(self, roles: Collection[str], method: str) -> Needs | None:
        return _PEARSON if method not in SURVEY_METHODS and SURVEY_ROLES.isdisjoint(roles) else None

    def from_moments(self, moments: Moments, level: Level, method: str) -> Bounds:
        mean, n = moments.mean, moments.n
        rate, exposure = mean["value"] / mean["exposure"], n * mean["exposure"]
        exposed = np.rint(n * mean["exposed"])
        quasi = exposed >= ROWS_FOR_DISPERSION if method == "auto" else np.full(len(n), method != "exact")
        dispersion = n * (mean["square"] / rate - mean["value"]) / (exposed - 1)
        factor = np.fmax(dispersion * level.inflation(exposed - 1) ** 2, 1)
        bounds = _poisson(rate, exposure / np.where(quasi, factor, 1), level, "exact")
        bounds.method[quasi] = "quasi-poisson"
        overdispersed = special.chdtrc(exposed - 1, dispersion * (exposed - 1)) < 0.01
        return bounds.remark(overdispersed & ~quasi, "rows vary more than Poisson counts: use method='quasi-poisson'")

    def from_rows(self, sample: Sample, level: Level, method: str) -> Bounds:
        survey = Survey(sample)
        if method in SURVEY_METHODS:
            return survey.interval(sample["value"], sample["exposure"], level, method).clipped(*self.limits)
        rate, exposure = survey.effective_size(sample["value"], sample["exposure"], binomial=False)
        exposure /= level.inflation(survey.units.degrees_of_freedom) ** 2
        return remark_on_design(_poisson(rate, exposure, level, "quasi-poisson"), survey.units)
