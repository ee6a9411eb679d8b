"""Proportions of booleans, of 0/1 data, or of counts out of trials."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import ClassVar

import numpy as np
from scipy import special

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.columns import Kind
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import Rule, count, zero_or_one
from ci_accessor.data.sample import DESIGN_ROLES, Sample
from ci_accessor.data.windows import Windows
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import LOGIT, Data, Input, Method, Resampling, register
from ci_accessor.statistics.effective_size import allowing_for_rare_events, effective_size, jackknife_error
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.leverage import with_degrees_of_freedom
from ci_accessor.statistics.linearization import with_errors
from ci_accessor.statistics.ratio_of_sums import RatioOfSums

# From this many rows of counts, their variance can be measured instead of assumed.
ROWS_FOR_DISPERSION = 10

_Ends = tuple[Array, Array]


def _wilson(p: Array, n: Array, level: Level) -> _Ends:
    pull = level.z**2 / n
    centre, margin = p + pull / 2, level.z * np.sqrt((p * (1 - p) + pull / 4) / n)
    return (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)


def _wald(p: Array, n: Array, level: Level) -> _Ends:
    margin = level.z * np.sqrt(p * (1 - p) / n)
    return p - margin, p + margin


def _agresti_coull(p: Array, n: Array, level: Level) -> _Ends:
    padded = n + level.z**2
    return _wald((p * n + level.z**2 / 2) / padded, padded, level)


def _beta(near: float) -> Callable[[Array, Array, Level], _Ends]:
    """Beta quantiles with `near` added on each bound's own side: 0 is Clopper-Pearson, a half is Jeffreys."""

    def ends(p: Array, n: Array, level: Level) -> _Ends:
        # The quantiles are slow, and in small groups the same counts recur.
        counts = p * n + 1j * (1 - p) * n
        distinct, which = (counts, slice(None)) if np.ndim(level.tail) else np.unique(counts, return_inverse=True)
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
    error: Array
    clumped: Array | bool = False  # Whether the trials come in clusters.
    df: Array | None = None  # Under a design, those of the error.

    @classmethod
    def of(cls, p: Array, trials: Array) -> Binomial:
        return cls(p, trials, np.sqrt(p * (1 - p) / trials))

    def interval(self, level: Level, method: str = "wilson") -> Bounds:
        p, name = self.p, "wilson" if method in ("auto", "wilson-cluster") else method
        census = np.isinf(self.trials)
        lower, upper = (np.where(census, p, end) for end in BINOMIAL[name](p, self.trials, level))
        bounds = Bounds.of(p, np.where(p == 0, 0, lower), np.where(p == 1, 1, upper), name).clipped(0, 1)
        if (
            name == "wilson"
            and np.any(self.clumped)
            and (few := self.clumped * (3 - np.minimum(p, 1 - p) * self.trials).clip(0, 1) * ~census).any()
        ):
            # Under three events Wilson's inner bound misses too often (Brown, Cai and DasGupta, 2001, section 4.1).
            exact = self.interval(level, "exact")
            bounds.lower += np.where(p < 0.5, few * np.fmin(exact.lower - bounds.lower, 0), 0)
            bounds.upper += np.where(p > 0.5, few * np.fmax(exact.upper - bounds.upper, 0), 0)
        if name == "wald":
            bounds.remark(np.minimum(p, 1 - p) * self.trials < 10, "under 10 of one outcome: it covers too rarely")
        return bounds.with_fields(std_error=self.error)


@register("proportion")
class Proportion(RatioOfSums):
    limits = (0.0, 1.0)
    link = LOGIT
    inputs: Mapping[str, Input] = MappingProxyType({"trials": Input(required=False)})
    preferred_kinds: ClassVar[tuple[tuple[Kind, ...], ...]] = ((Kind.BOOLEAN,), (Kind.NUMBER,))
    resampling = Resampling()
    is_plain_ratio = True
    comparisons = ("binomial", "design", "student", "bootstrap", "mover of closed forms")

    def rules(self, roles: Collection[str]) -> tuple[Rule, ...]:
        if "trials" not in roles:
            return (zero_or_one("value", "A proportion needs booleans or 0 and 1; for counts, give trials=."),)
        return (
            count("trials", "Trials must be whole numbers, not negative."),
            count("value", "Successes must be whole numbers, not negative."),
            Rule("value", lambda c: c["value"] > c["trials"], "Successes cannot exceed `trials`."),
        )

    def size(self, data: Data) -> Array:
        if isinstance(data, Moments):
            return np.nan_to_num(np.rint(data.n * data.means["trials"])) if "trials" in data.means else data.n
        rows = data.rows if isinstance(data, Windows) else data
        return self.size(data.moments(self.spec(rows.columns))) if "trials" in rows else data.n

    def flags(self) -> tuple[str, ...]:
        return ("value",)

    def prefers_closed_form(self, sample: Sample) -> Array:
        return np.ones(len(sample), bool)

    def moments(self, roles: Collection[str]) -> MomentSpec | None:
        """What `binomial` reads, or None if it needs the rows."""
        if not DESIGN_ROLES.isdisjoint(roles):
            return None
        return with_errors(self.spec(roles)) if "trials" in roles else self.spec(roles)

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        def interval(method: str, data: Sample | Moments, level: Level) -> Bounds:
            binomial, clustered = self.binomial(data, level, method)
            bounds = self.mapped(binomial.interval(level, method))
            bounds.method = bounds.method.formatted("{}-cluster").where(clustered, bounds.method)
            if isinstance(data, Sample) and binomial.df is not None:
                units = Units.of(data)
                remark_on_design(with_degrees_of_freedom(bounds, binomial.df, units), units, few="cluster" in data)
            return bounds

        moments = self.moments(roles)
        methods = {name: Method(partial(interval, name), moments) for name in ("auto", *BINOMIAL)}
        clustered = Method(partial(interval, "wilson-cluster"), moments if "trials" in roles else None)
        if "cluster" in roles:
            methods["wilson-cluster-widened"] = methods["auto"]
        return self.design_methods(roles) | methods | {"wilson-cluster": clustered}

    @staticmethod
    def pooled(means: Sequence[Array], n: Array) -> Binomial:
        """From the mean successes of a row, and its mean trials if it can have other than one."""
        hits, *tried = (np.rint(mean * n) for mean in means)
        return Binomial.of(hits / (tried[0] if tried else n), tried[0] if tried else n)

    def binomial(self, data: Sample | Moments, level: Level, method: str = "auto") -> tuple[Binomial, Array]:
        """What the interval is built on, and the groups whose variance was measured instead of assumed."""
        if isinstance(data, Sample):
            p, size, error, df = effective_size(self, data, level, binomial=True, balanced=method == "auto")
            return Binomial(p, size, error, "cluster" in data, df), np.ones(len(data), bool)
        pooled = self.pooled([data.means[name] for name in self.sums(data.means)], data.n)
        trials = pooled.trials
        if "trials" not in data.means or method in BINOMIAL:
            return pooled, np.zeros(len(data), bool)
        measured, p = (data.n >= ROWS_FOR_DISPERSION) | (method != "auto"), pooled.p
        error = jackknife_error(data, "value", "trials")
        size = np.where((error > 1e-12 * p) & (p > 0) & (p < 1), np.fmin(p * (1 - p) / error**2, trials), trials)
        (hits, tried), (hit_std, tried_std) = (
            [own[name] for name in ("value", "trials")] for own in (data.means, data.stds)
        )
        miss_variance = hit_std**2 + tried_std**2 - 2 * hit_std * tried_std * data.comoment("value", "trials")
        least, with_hits, with_misses = (
            np.nan_to_num(data.n / (1 + spread / mean**2)) * (mean > 0)
            for spread, mean in ((tried_std**2, tried), (hit_std**2, hits), (miss_variance, tried - hits))
        )
        size = allowing_for_rare_events(size, least, np.minimum(with_hits, with_misses), data.n - 1, level)
        return Binomial(
            p, np.where(measured, size, trials), np.where(measured, error, pooled.error), measured
        ), measured
