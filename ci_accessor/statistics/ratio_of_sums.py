"""The commonest formula of sums: the mean of one row term, or its sum over that of another."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec, Term, column
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Method, Resampling, independent_only
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.linearization import (
    VARIANCE_METHODS,
    Linearized,
    linearize_units,
    variance_method,
    with_errors,
)
from ci_accessor.statistics.skewness import corrected
from ci_accessor.statistics.student import Estimate
from ci_accessor.statistics.sums import Comoments, SumStatistic, Terms, Transform, mean_terms, ratio_terms

# Smaller groups have too few distinct resamples for a pivot's tails.
FEWEST_TO_STUDENTIZE = 5


class RatioOfSums(SumStatistic):
    """It has a standard error under every design, and a bootstrap that can be studentized."""

    transform: Transform | None = None
    resampling = Resampling("studentized-limited")

    def sums(self, roles: Collection[str]) -> dict[str, Term]:
        """The numerator's term by name, and then that of the denominator if it has one."""
        return {role: column(role) for role in ("value", *self.inputs) if role in roles}

    def spec(self, roles: Collection[str]) -> MomentSpec:
        return MomentSpec(self.sums(roles))

    def formula(self, m: Comoments) -> Array:
        top, *bottom = (m.mean(name) for name in self.sums({"value", *filter(m.__contains__, self.inputs)}))
        ratio = top / bottom[0] if bottom else top
        return ratio if self.transform is None else self.transform.function(ratio)

    def terms(self, sample: Sample) -> Terms:
        top, *bottom = (np.asarray(own, float) for own in self.spec(sample.columns).evaluate(sample.columns).values())
        terms = ratio_terms(top, bottom[0], sample.groups) if bottom else mean_terms(top, sample.groups)
        return replace(terms, transform=self.transform)

    def has_error(self, designed: bool) -> bool:
        return True

    def prefers_closed_form(self, sample: Sample) -> Array:
        return sample.n < FEWEST_TO_STUDENTIZE

    def means(self, moments: Moments, roles: Collection[str]) -> list[Linearized]:
        return [Linearized.mean(moments, name) for name in self.sums(roles)]

    def linearized(self, moments: Moments, roles: Collection[str]) -> Linearized:
        """Before any transform."""
        return self.of_means(*self.means(moments, roles))

    @staticmethod
    def of_means(top: Linearized, bottom: Linearized | None = None) -> Linearized:
        return top if bottom is None else top.over(bottom)

    def mapped(self, bounds: Bounds) -> Bounds:
        """From the ratio's bounds to the statistic's."""
        if self.transform is not None:
            bounds = bounds.mapped(self.transform.function)
            bounds.with_fields(std_error=bounds.field("std_error") * self.transform.derivative(bounds.estimate))
        return bounds if self.limits == (-inf, inf) else bounds.clipped(*self.limits)

    def design_methods(self, roles: Collection[str]) -> dict[str, Method]:
        """Student's interval, with the variance that any design gives."""

        def by_units(
            method: str, interval: Callable[[Estimate, Level, str], Bounds], sample: Sample, level: Level
        ) -> Bounds:
            units = Units.of(sample)
            estimate = linearize_units(self.terms(sample), units, method).estimate
            return remark_on_design(self.mapped(interval(estimate, level, method)), units)

        methods = {name: Method(partial(by_units, name, Estimate.student)) for name in VARIANCE_METHODS}
        methods |= {f"{name}-hall": Method(partial(by_units, name, corrected)) for name in VARIANCE_METHODS}
        return {"auto": methods[f"{variance_method('auto', roles)}-hall"], **methods}

    def student_methods(self, roles: Collection[str]) -> dict[str, Method]:
        """Those of `design_methods`, and for independent rows Student's interval from their moments."""

        def by_moments(interval: Callable[[Estimate, Level, str], Bounds], moments: Moments, level: Level) -> Bounds:
            return self.mapped(interval(self.linearized(moments, roles).estimate, level, "t"))

        spec = with_errors(self.spec(roles))
        t, hall = (Method(partial(by_moments, interval), spec) for interval in (Estimate.student, corrected))
        return self.design_methods(roles) | independent_only(roles, {"auto": hall, "t": t, "t-hall": hall})
