"""One sum over another: ratios, and rates of events."""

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
from ci_accessor.statistics.base import LOG, Input, Method, Unit, independent_only, register
from ci_accessor.statistics.effective_size import effective_size
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.linearization import with_errors
from ci_accessor.statistics.proportion import ROWS_FOR_DISPERSION
from ci_accessor.statistics.ratio_of_sums import RatioOfSums
from ci_accessor.statistics.student import Quotient


@register("ratio")
class Ratio(RatioOfSums):
    unit = Unit.QUOTIENT
    inputs = MappingProxyType({"other": Input()})
    undefined = "the denominator sums to zero, or rests on a single row or cluster"
    comparisons = ("design", "bootstrap", "student", "mover")

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        def quotient(moments: Moments) -> Quotient:
            top, bottom = self.means(moments, roles)
            return top.quotient(bottom)

        def linearized(moments: Moments, level: Level) -> Bounds:
            found = quotient(moments)
            bounds = found.ratio.student(level, "linearized")
            return bounds.remark(found.denominator_cv > 0.3, "the denominator is uncertain: use method='fieller'")

        spec = with_errors(self.spec(roles))
        methods = dict.fromkeys(("auto", "linearized"), Method(linearized, spec))
        methods["fieller"] = Method(lambda moments, level: quotient(moments).fieller(level, "fieller"), spec)
        return self.design_methods(roles) | independent_only(roles, methods)


def _garwood(rate: Array, exposure: Array, level: Level, method: str) -> Bounds:
    """Garwood's (1936) exact interval for a Poisson count."""
    events, which = np.unique(rate * exposure, return_inverse=True)
    lower = np.where(events == 0, 0, special.gammaincinv(events, level.tail))
    upper = special.gammainccinv(events + 1, level.tail)
    return Bounds.of(rate, lower[which] / exposure, upper[which] / exposure, method)


_PEARSON = MomentSpec(
    {
        "value": column("value"),
        "exposure": column("exposure"),
        "exposed": lambda c, ops: ops.where(c["exposure"] > 0, 1.0, 0.0),
        "square": lambda c, ops: c["value"] * c["value"] / ops.where(c["exposure"] > 0, c["exposure"], inf),
    }
)


def _poisson(method: str, moments: Moments, level: Level) -> Bounds:
    mean, n = moments.means, moments.n
    rate, exposure = mean["value"] / mean["exposure"], n * mean["exposure"]
    exposed = np.rint(n * mean["exposed"])
    quasi = exposed >= ROWS_FOR_DISPERSION if method == "auto" else np.full(len(n), method != "exact")
    dispersion = n * (mean["square"] / rate - mean["value"]) / (exposed - 1)
    factor = np.fmax(dispersion * level.inflation(exposed - 1) ** 2, 1)
    bounds = _garwood(rate, exposure / np.where(quasi, factor, 1), level, "exact")
    bounds.method[quasi] = "quasi-poisson"
    overdispersed = special.chdtrc(exposed - 1, dispersion * (exposed - 1)) < 0.01
    return bounds.remark(overdispersed & ~quasi, "rows vary more than Poisson counts: use method='quasi-poisson'")


@register("rate")
class Rate(RatioOfSums):
    limits = (0.0, inf)
    link = LOG
    inputs = MappingProxyType({"exposure": Input(default=1.0)})
    undefined = "the exposure sums to zero"
    comparisons = ("mover of closed forms", "bootstrap")

    def rules(self, roles: Collection[str]) -> tuple[Rule, ...]:
        return (
            amount("value", "A rate counts events, which must be finite and not negative."),
            amount("exposure", "Exposure must be finite and not negative."),
        )

    def prefers_closed_form(self, sample: Sample) -> Array:
        return sample.total(sample["value"] > 0) < 20

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        plain = {name: Method(partial(_poisson, name), _PEARSON) for name in ("auto", "quasi-poisson", "exact")}
        designed = dict.fromkeys(("auto", "quasi-poisson"), Method(self._under_a_design))
        return self.design_methods(roles) | designed | independent_only(roles, plain)

    def _under_a_design(self, sample: Sample, level: Level) -> Bounds:
        (rate, exposure, error), units = effective_size(self, sample, level, binomial=False), Units.of(sample)
        bounds = _garwood(rate, exposure, level, "quasi-poisson")
        return remark_on_design(bounds.with_fields(std_error=error, df=units.degrees_of_freedom), units)
