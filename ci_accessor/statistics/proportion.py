"""Proportions of booleans, of 0/1 data, or of counts out of trials."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
from scipy import special

from ci_accessor.bounds import Bounds, Level, piecewise
from ci_accessor.data.columns import Kind
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.rules import Rule, whole_number, zero_or_one
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array
from ci_accessor.statistics.base import LOGIT, register
from ci_accessor.statistics.sums import MeanOrRatio, Terms, mean_terms, ratio_terms
from ci_accessor.statistics.survey import SURVEY_DESIGNS, SURVEY_METHODS, Survey, remark_on_design

# From this many rows of counts, their spread can be measured instead of assumed.
ROWS_FOR_DISPERSION = 10

Ends = tuple[Array, Array]


def _wilson(p: Array, n: Array, level: Level) -> Ends:
    pull = level.z**2 / n
    centre, margin = p + pull / 2, level.z * np.sqrt((p * (1 - p) + pull / 4) / n)
    return (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)


def _wald(p: Array, n: Array, level: Level) -> Ends:
    margin = level.z * np.sqrt(p * (1 - p) / n)
    return p - margin, p + margin


def _agresti_coull(p: Array, n: Array, level: Level) -> Ends:
    padded = n + level.z**2
    return _wald((p * n + level.z**2 / 2) / padded, padded, level)


def _beta(near: float) -> Callable[[Array, Array, Level], Ends]:
    """Beta quantiles with `near` added on each bound's own side: 0 is Clopper-Pearson, a half is Jeffreys."""

    def ends(p: Array, n: Array, level: Level) -> Ends:
        # The quantiles are slow, and in small groups the same counts recur.
        distinct, which = np.unique(p * n + 1j * (1 - p) * n, return_inverse=True)
        hits, misses = distinct.real, distinct.imag
        lower = special.betaincinv(hits + near, misses + 1 - near, level.tail)
        return lower[which], special.betainccinv(hits + 1 - near, misses + near, level.tail)[which]

    return ends


BINOMIAL = {
    "wilson": _wilson,
    "exact": _beta(0),
    "jeffreys": _beta(0.5),
    "agresti-coull": _agresti_coull,
    "wald": _wald,
}


@dataclass(slots=True)
class Binomial:
    """Proportions with the number of independent trials that each is worth."""

    p: Array
    trials: Array

    def interval(self, level: Level, method: str = "wilson") -> Bounds:
        p, name = self.p, "wilson" if method in ("auto", "wilson-cluster") else method
        census = np.isinf(self.trials)
        lower, upper = (np.where(census, p, end) for end in BINOMIAL[name](p, self.trials, level))
        bounds = Bounds.of(p, np.where(p == 0, 0, lower), np.where(p == 1, 1, upper), name).clipped(0, 1)
        if name == "wald":
            bounds.remark(np.minimum(p, 1 - p) * self.trials < 10, "under 10 of one outcome: use method='wilson'")
        return bounds.remark(census, "the whole population was measured")


@register("proportion")
class Proportion(MeanOrRatio):
    limits = (0.0, 1.0)
    link = LOGIT
    partner = "trials"
    partner_optional = True
    preferred_kinds = ((Kind.BOOLEAN,), (Kind.NUMBER,))
    methods = (*BINOMIAL, "wilson-cluster", *SURVEY_METHODS)
    designs = SURVEY_DESIGNS

    def rules(self, roles: Collection[str], method: str) -> tuple[Rule, ...]:
        if "trials" not in roles:
            return (zero_or_one("value", "A proportion needs booleans or 0 and 1; for counts, give trials=."),)
        return (
            whole_number("trials", "Trials must be whole numbers, not negative."),
            whole_number("value", "Successes must be whole numbers, not negative."),
            Rule("value", lambda c: c["value"] > c["trials"], "Successes cannot exceed `trials`."),
        )

    def size(self, sample: Sample) -> Array:
        return sample.total(sample["trials"]) if "trials" in sample else sample.n

    def terms(self, sample: Sample) -> Terms:
        if "trials" in sample:
            return ratio_terms(sample["value"], sample["trials"], sample.groups)
        return mean_terms(sample["value"], sample.groups)

    def prefers_closed_form(self, sample: Sample) -> Array:
        return np.ones(len(sample), bool)

    def needs(self, roles: Collection[str], method: str) -> Needs | None:
        plain = {"value", "counts"}.issuperset(roles) and (method == "auto" or method in BINOMIAL)
        return Needs(terms={"value": lambda c, where: c["value"]}) if plain else None

    def from_moments(self, moments: Moments, level: Level, method: str) -> Bounds:
        return self.binomial(moments, level).interval(level, method)

    def from_rows(self, sample: Sample, level: Level, method: str) -> Bounds:
        if method in SURVEY_METHODS:
            bounds = Survey(sample).interval(sample["value"], sample.columns.get("trials"), level, method)
            return bounds.clipped(*self.limits)

        def clustered(sample: Sample) -> Bounds:
            survey = Survey(sample)
            bounds = self._effective(survey, level).interval(level, method)
            bounds.method = bounds.method.formatted("{}-cluster")
            return remark_on_design(bounds, survey.units, few="cluster" in sample)

        return piecewise(
            sample,
            [(self._is_clustered(sample, method), clustered)],
            lambda s: self._pooled(s).interval(level, method),
        )

    def binomial(self, sample: Sample | Moments, level: Level) -> Binomial:
        """What the default interval is built on."""
        if isinstance(sample, Moments):
            return Binomial(np.rint(sample.mean["value"] * sample.n) / sample.n, sample.n)
        binomial = self._pooled(sample)
        if (clustered := self._is_clustered(sample, "auto")).any():
            effective = self._effective(Survey(sample.take(clustered)), level)
            binomial.p[clustered], binomial.trials[clustered] = effective.p, effective.trials
        return binomial

    def _is_clustered(self, sample: Sample, method: str) -> Array:
        if method == "auto" and "trials" in sample and not sample.surveyed:
            return sample.n >= ROWS_FOR_DISPERSION
        return np.full(len(sample), method == "wilson-cluster" or sample.surveyed)

    def _pooled(self, sample: Sample) -> Binomial:
        trials = self.size(sample).copy()
        return Binomial(sample.total(sample["value"]) / trials, trials)

    def _effective(self, survey: Survey, level: Level) -> Binomial:
        sample = survey.sample
        p, trials = survey.effective_size(sample["value"], sample.columns.get("trials"), binomial=True)
        # Wilson's interval with t is Wilson's with z on fewer trials.
        return Binomial(p, trials / level.inflation(survey.units.degrees_of_freedom) ** 2)
