"""The arithmetic and geometric means, and the total."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import inf

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.checks import positive_number
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec, Term, column
from ci_accessor.data.rules import zero_or_one
from ci_accessor.data.sample import DESIGN_ROLES, Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import LOG, Data, Method, Resampling, Unit, register
from ci_accessor.statistics.closed_form import ClosedForm, remark_on_assumed_binary
from ci_accessor.statistics.explanations import remark_on_weights
from ci_accessor.statistics.linearization import linearize_moments, with_errors
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.ratio_of_sums import RatioOfSums
from ci_accessor.statistics.student import is_skewed
from ci_accessor.statistics.sums import EXP, MEAN, Comoments, Terms

VALUE_SKEW = with_errors(MomentSpec({"value": column("value")}))
NOT_BINARY = MomentSpec(flags={"not 0/1": lambda c, _: (c["value"] != 0) & (c["value"] != 1)})
_WEIGHTED = MomentSpec({role: column(role) for role in ("value", "weights")}, frozenset({("value", "weights")}))
_RARE = 10  # Effective events. From twice as many, a count is about normal.


def is_binary(data: Data) -> Array:
    """The groups that hold only 0 and 1."""
    return ~data.moments(NOT_BINARY).flags["not 0/1"] & (not data.kind.temporal)


def _sure_of_sides(sample: Sample, level: Level) -> Array:
    """On its short side a sample's extreme is past the mean all but 2^-n of the time."""
    return np.asarray(0.5**sample.n < level.tail / 10)


def _weighted(moments: Moments, level: Level) -> Bounds:
    """A weighted mean exceeds the plain one by the covariance of values and weights, over the mean weight."""

    def formula(m: Comoments) -> Array:
        shift = np.nan_to_num(m.slope("value", "weights") * m.std("weights"))
        return np.asarray(m.mean("value") + shift * (m.std("weights") / m.mean("weights")))

    bounds = linearize_moments(formula, _WEIGHTED, moments).estimate.student(level, "linearized")
    return remark_on_weights(bounds, moments.effective_size)


@register("mean")
@dataclass(frozen=True)
class Mean(RatioOfSums):
    sigma: float | None = None

    unit = Unit.LOCATION
    is_plain_ratio = True
    comparisons = ("student", "design", "binomial", "bootstrap", "mover")

    def __post_init__(self) -> None:
        if self.sigma is not None:
            object.__setattr__(self, "sigma", positive_number("sigma", self.sigma))

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        return self._methods(frozenset(roles))

    @lru_cache(maxsize=64)  # noqa: B019 (Making the table takes a fifth of a short call, and a mean holds no data.)
    def _methods(self, roles: frozenset[str]) -> dict[str, Method]:
        design = DESIGN_ROLES.intersection(roles)
        if self.sigma is not None:
            z = Method(self._z, None if design else VALUE_SKEW)
            return {"auto": z, "z": z} if design <= {"population"} else {}
        methods, proportion = self.student_methods(roles), Proportion().methods(roles)
        if design == {"population"}:
            methods["t"] = methods["linearized"]
        if design == {"weights"}:
            methods["linearized"] = Method(_weighted, with_errors(_WEIGHTED))
        for name in (name for name in proportion if name.startswith("wilson")):
            rule = zero_or_one("value", f"method={name!r} is for 0/1 data; leave method at 'auto'.")
            methods[name] = replace(proportion[name], rules=(rule,), binary=lambda data: np.ones(len(data), bool))
        moments = None if design else VALUE_SKEW | NOT_BINARY
        return methods | {"auto": replace(methods["auto"], moments=moments, binary=is_binary)}

    def flags(self) -> tuple[str, ...]:
        return ("value",)

    def _z(self, data: Sample | Moments, level: Level) -> Bounds:
        assert self.sigma is not None
        if isinstance(data, Moments):
            mean, error = data.means["value"], self.sigma / np.sqrt(data.n)
        else:
            mean, error = self.estimate(data), self.sigma * np.sqrt(Units.of(data).unsampled / data.n)
        return Bounds.around(mean, level.z * error, "z").with_fields(std_error=error)

    def prefers_closed_form(self, sample: Sample) -> Array:
        return super().prefers_closed_form(sample) | is_binary(sample)

    def refine(self, bounds: Bounds, sample: Sample, level: Level) -> None:
        """A bound stops at the sample's extreme on its short side, so amounts stay positive."""
        least, most = sample.groups.min(sample["value"]), sample.groups.max(sample["value"])
        sure, leans_left = _sure_of_sides(sample, level), bounds.estimate - least < most - bounds.estimate
        bounds.lower = np.where(sure & leans_left, np.maximum(bounds.lower, least), bounds.lower)
        bounds.upper = np.where(sure & ~leans_left, np.minimum(bounds.upper, most), bounds.upper)

    def caution(self, sample: Sample, bounds: Bounds) -> None:
        # With k equal values apart from all the others, the squared skew is about n / k.
        skew, n = sample.moments(VALUE_SKEW).comoment("value", "value", "value"), sample.n
        if np.count_nonzero(dominated := n < 4 * skew * skew):
            bounds.remark(dominated & is_skewed(skew, n), "a few rows dominate the mean: it may cover too rarely")


@register("geometric_mean")
class GeometricMean(RatioOfSums):
    limits = (0.0, inf)
    link = LOG
    transform = EXP
    unit = Unit.AMOUNT
    undefined = "a geometric mean needs values above zero; filter the others out, or use mean()"
    comparisons = ("logs", "mover of closed forms", "student", "design", "bootstrap")

    def sums(self, roles: Collection[str]) -> dict[str, Term]:
        return {"log value": lambda c, ops: ops.log(c["value"])}

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        return self.student_methods(roles)


@register("total")
class PopulationTotal(RatioOfSums):
    """The Horvitz-Thompson (1952) estimator: the sum of the values, each times its sampling weight."""

    unit = Unit.AMOUNT
    is_total = True
    resampling = Resampling()
    comparisons = ("design", "bootstrap")

    def terms(self, sample: Sample) -> Terms:
        """Not centred, since the number of units in a subgroup is random too."""
        assert sample.sampling_weights is not None
        groups, scale = sample.groups, sample.groups.magnitude(sample["value"])
        rows, size = [sample["value"] / groups.broadcast(scale)], sample.total(sample.sampling_weights)
        return Terms(rows, MEAN, np.zeros(len(sample)), scale * size, is_total=True)

    def flags(self) -> tuple[str, ...]:
        return ("value",)

    def has_error(self, designed: bool) -> bool:
        """A resample's own error would miss the part that comes from its size."""
        return False

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        """Its jackknife equals its linearization."""
        methods = self.design_methods(roles)
        default = Method(partial(self._default, methods["linearized-hall"]))
        return methods | dict.fromkeys(("auto", "linearized-hall", "linearized-widened"), default)

    def prefers_closed_form(self, sample: Sample) -> Array:
        return super().prefers_closed_form(sample) | is_binary(sample)

    def _default(self, by_design: Method, sample: Sample, level: Level) -> Bounds:
        """A count of a rare outcome also holds its proportion's interval, times the size of the population."""
        assert sample.sampling_weights is not None
        bounds, size = by_design.interval(sample, level), sample.total(sample.sampling_weights)
        rarer = np.minimum(bounds.estimate, size - bounds.estimate).clip(0)
        events = np.where(rarer > 1e-12 * size, (rarer / bounds.field("std_error")) ** 2, 0)
        rarity = (2 - events / _RARE).clip(0, 1) * (bounds.estimate >= 0) * (bounds.estimate <= size * (1 + 1e-12))
        if (some := rarity.nonzero()[0]).size and (some := some[is_binary(sample.take(some))]).size:
            share = ClosedForm(Proportion(), frozenset(sample.columns)).bounds(sample.take(some), level.both_sides())
            down, up = np.zeros((2, len(sample)))
            down[some] = np.fmax(bounds.lower[some] - size[some] * share.lower, 0) * (share.estimate > 0.5)
            up[some] = np.fmax(size[some] * share.upper - bounds.upper[some], 0) * (share.estimate <= 0.5)
            bounds.lower, bounds.upper = bounds.lower - rarity * down, bounds.upper + rarity * up
            bounds.method[down + up > 0] = "linearized-widened"
            remark_on_assumed_binary(bounds, (down + up > 0) & (events == 0), sample.kind)
        if (negative := bounds.lower < 0).any():  # As for a mean, enough rows show that the values are amounts.
            amounts = (sample.groups.min(sample["value"]) >= 0) & (_sure_of_sides(sample, level) | is_binary(sample))
            bounds.lower[negative & amounts] = 0
        return bounds
