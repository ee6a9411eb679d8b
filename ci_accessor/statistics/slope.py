"""The least-squares slope of one column on another."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from types import MappingProxyType

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec, column
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Input, Method, Unit, independent_only, register
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.linearization import VARIANCE_METHODS, SmoothStatistic, with_errors
from ci_accessor.statistics.student import Estimate
from ci_accessor.statistics.sums import Comoments


@register("slope")
class Slope(SmoothStatistic):
    unit = Unit.SLOPE
    inputs = MappingProxyType({"other": Input()})
    undefined = "a slope needs `other` to vary, in more than one row"

    def spec(self, roles: Collection[str]) -> MomentSpec:
        return MomentSpec({role: column(role) for role in ("value", "other")}, frozenset({("other", "value")}))

    def formula(self, m: Comoments) -> Array:
        return m.slope("value", "other")

    def residuals(self, sample: Sample) -> Array:
        broadcast, other = sample.groups.broadcast, sample["other"]
        trend = broadcast(self.estimate(sample)) * (other - broadcast(sample.mean(other)))
        return np.asarray(super().residuals(sample) - trend)

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        def by_units(method: str, sample: Sample, level: Level) -> Bounds:
            bounds = self.linearized(sample, roles, method).estimate.student(level, method)
            return remark_on_design(bounds, Units.of(sample))

        methods = {name: Method(partial(by_units, name)) for name in VARIANCE_METHODS}
        sandwich = Method(self._sandwich, with_errors(self.spec(roles)))
        plain = {"auto": sandwich, "sandwich": sandwich, "t": Method(self._equal_variances, self.spec(roles))}
        return {"auto": methods["jackknife"], **methods} | independent_only(roles, plain)

    def _sandwich(self, moments: Moments, level: Level) -> Bounds:
        """HC3 (MacKinnon and White, 1985), with each row's leverage replaced by their mean as the slope weighs them.

        The rows far out in `other` carry the variance, so their effective number gives the degrees of freedom.
        """
        n, estimate = moments.n, self.linearized(moments, (), "linearized").estimate
        share = moments.comoment("other", "other", "other", "other") / n
        error = estimate.error * np.sqrt(1 - 1 / n) / np.where(1 - 1 / n - share > 1e-9, 1 - 1 / n - share, np.nan)
        bounds = replace(estimate, error=error, df=np.clip(1 / share, 1, n - 2)).student(level, "sandwich")
        return bounds.withhold((n < 3) & (n > 1), "needs at least 3 rows")

    def _equal_variances(self, moments: Moments, level: Level) -> Bounds:
        n, r, ratio = moments.n, moments.comoment("value", "other"), moments.stds["value"] / moments.stds["other"]
        error = ratio * np.sqrt(np.maximum(1 - r * r, 0) / (n - 2))
        return (
            Estimate(r * ratio, error, n - 2, 0 * n, n)
            .student(level, "t")
            .withhold((n < 3) & (n > 1), "needs at least 3 rows")
        )
