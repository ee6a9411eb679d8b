"""The arithmetic and geometric means."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from ci_accessor.arguments import positive_number
from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.rules import Rule, zero_or_one
from ci_accessor.data.sample import SURVEY_ROLES, Sample
from ci_accessor.data.segments import Array
from ci_accessor.statistics.base import LOG, Unit, register
from ci_accessor.statistics.normal import Estimate, is_skewed, too_skewed
from ci_accessor.statistics.sums import MeanOrRatio, Terms, mean_terms
from ci_accessor.statistics.survey import SURVEY_DESIGNS, SURVEY_METHODS, Survey, check_independent

# Smaller groups have too few distinct resamples for a pivot's tails.
FEWEST_TO_STUDENTIZE = 5
TOO_SKEWED = 'too skewed for t: use bootstrap("mean")'


def _not_binary(columns: Mapping[str, Any], where: object) -> Any:
    return (columns["value"] != 0) & (columns["value"] != 1)


SPREAD = Needs(("value",))
_SPREAD_AND_OUTCOMES = Needs(("value",), flags={"not 0/1": _not_binary})


def mean_estimate(moments: Moments) -> Estimate:
    df = moments.n - 1
    return Estimate(moments.mean["value"], moments.spread["value"] / np.sqrt(df), df)


@register("mean")
@dataclass(frozen=True)
class Mean(MeanOrRatio):
    sigma: float | None = None

    unit = Unit.LOCATION
    methods = ("t", "z", "wilson", "wilson-cluster", *SURVEY_METHODS)
    designs = SURVEY_DESIGNS
    bootstrap_default = "studentized-limited"

    def __post_init__(self) -> None:
        if self.sigma is not None:
            object.__setattr__(self, "sigma", positive_number("sigma", self.sigma))

    def check_method(self, method: str, roles: Collection[str]) -> None:
        if method == "z" and self.sigma is None:
            raise ValueError("method='z' needs the population's standard deviation: give sigma=, or use method='t'.")
        if self.sigma is not None and method not in ("auto", "z"):
            raise ValueError(f"sigma={self.sigma:g} is only for method='z', not {method!r}. Leave out one of them.")
        if self.sigma is not None or method == "t":
            check_independent("t" if self.sigma is None else "z", roles, allowed=["population"])

    def rules(self, roles: Collection[str], method: str) -> tuple[Rule, ...]:
        remedy = f"method={method!r} is for 0/1 data; leave method at 'auto'."
        return (zero_or_one("value", remedy),) if method.startswith("wilson") else ()

    def terms(self, sample: Sample) -> Terms:
        return mean_terms(sample["value"], sample.groups)

    def is_proportion(self, data: Sample | Moments, method: str) -> Array | None:
        if method.startswith("wilson"):
            return np.ones(len(data), bool)
        if method != "auto" or self.sigma is not None or data.kind.temporal:
            return None
        if isinstance(data, Moments):
            return ~data.flag["not 0/1"]
        return ~data.raises(_not_binary)

    def prefers_closed_form(self, sample: Sample) -> Array:
        binary = self.is_proportion(sample, "auto")
        return (sample.n < FEWEST_TO_STUDENTIZE) | (False if binary is None else binary)

    def refine(self, bounds: Bounds, sample: Sample, level: Level) -> None:
        """On its short side a sample's extreme is past the mean all but 2^-n of the time, so amounts stay positive."""
        ranks, n = sample.ranks(), sample.n
        least, most = ranks.at(0 * n), ranks.at(n)
        sure, leans_left = 0.5**n < level.tail / 10, bounds.estimate - least < most - bounds.estimate
        bounds.lower = np.where(sure & leans_left, np.maximum(bounds.lower, least), bounds.lower)
        bounds.upper = np.where(sure & ~leans_left, np.minimum(bounds.upper, most), bounds.upper)

    def caution(self, sample: Sample, bounds: Bounds) -> None:
        # With k equal values apart from all the others, the squared skew is about n / k.
        skew, n = Moments.of(sample, SPREAD).shape, sample.n
        if np.count_nonzero(dominated := n < 4 * skew * skew):
            bounds.remark(dominated & is_skewed(skew, n), "a few rows dominate the mean: it may cover too rarely")

    def needs(self, roles: Collection[str], method: str) -> Needs | None:
        if method not in ("auto", "t", "z", "wilson") or not SURVEY_ROLES.isdisjoint(roles):
            return None
        return _SPREAD_AND_OUTCOMES if method == "auto" else SPREAD

    def from_moments(self, moments: Moments, level: Level, method: str) -> Bounds:
        if self.sigma is not None:
            return Bounds.around(moments.mean["value"], level.z * self.sigma / np.sqrt(moments.n), "z")
        bounds = mean_estimate(moments).student(level, "t")
        return bounds.remark(too_skewed(moments.shape, moments.n), TOO_SKEWED)

    def from_rows(self, sample: Sample, level: Level, method: str) -> Bounds:
        if self.sigma is not None:
            error = self.sigma * np.sqrt(Survey(sample).unsampled / sample.n)
            return Bounds.around(self.estimate(sample), level.z * error, "z")
        return Survey(sample).interval(sample["value"], None, level, method)


@register("geometric_mean")
class GeometricMean(MeanOrRatio):
    limits = (0.0, inf)
    link = LOG
    unit = Unit.AMOUNT
    undefined = "a geometric mean needs values above zero; filter the others out, or use mean()"
    methods = ("t", *SURVEY_METHODS)
    designs = SURVEY_DESIGNS - {"population"}
    bootstrap_default = "studentized-limited"

    def check_method(self, method: str, roles: Collection[str]) -> None:
        Mean().check_method(method, roles)

    def terms(self, sample: Sample) -> Terms:
        return replace(mean_terms(np.log(sample["value"]), sample.groups), logarithmic=True)

    def prefers_closed_form(self, sample: Sample) -> Array:
        return sample.n < FEWEST_TO_STUDENTIZE

    def from_rows(self, sample: Sample, level: Level, method: str) -> Bounds:
        logs = np.log(sample["value"])
        if sample.surveyed or method in SURVEY_METHODS:
            return Survey(sample).interval(logs, None, level, method).mapped(np.exp)
        moments = Moments.of(sample.with_columns(value=logs), SPREAD)
        bounds = mean_estimate(moments).student(level, "t").mapped(np.exp)
        return bounds.remark(too_skewed(moments.shape, moments.n), "the logs are too skewed for t: use bootstrap()")
