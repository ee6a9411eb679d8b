"""The effect of an arm on a statistic: its difference, ratio or lift against the control."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any

import numpy as np

from ci_accessor.comparison.arms import Arms, as_pairs, share_a_cluster
from ci_accessor.comparison.covariates import cannot_be_adjusted, without_covariates
from ci_accessor.comparison.methods import methods
from ci_accessor.comparison.setting import Setting
from ci_accessor.data.bounds import Bounds, Level, piecewise
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.lazy import lazy, without_lazy
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Method
from ci_accessor.statistics.closed_form import remark_on_assumed_binary
from ci_accessor.statistics.explanations import BIASED, CENSUS, explain, open_unwanted
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.student import UNBOUNDED

EFFECTS = ("difference", "ratio", "lift", "odds_ratio", "hedges_g")


@dataclass(frozen=True)
class Contrast:
    """One of the methods for a setting."""

    setting: Setting
    name: str = "auto"

    @lazy
    def method(self) -> Method:
        return methods(self.setting)[self.name]

    def __getstate__(self) -> dict[str, Any]:
        return without_lazy(self)

    def bounds(self, arms: Arms[Any], level: Level) -> Bounds:
        """No arm is empty. The arms' own estimates come as further fields."""
        method, setting = self.method, self.setting
        if method.moments is not None:
            if arms.paired and isinstance(arms.arm, Sample):
                pairs = as_pairs(arms, setting.statistic)
                arms = Arms(pairs, pairs, paired=True)
            arms = arms.map(lambda side: side.moments(method.moments))

        def as_proportions(arms: Arms[Any]) -> Bounds:
            bounds = replace(self, setting=replace(setting, statistic=Proportion())).bounds(arms, level)
            first, second = bounds.field("arm_estimate"), bounds.field("control_estimate")
            return remark_on_assumed_binary(bounds, (first == second) & (first % 1 == 0), arms.arm.kind)

        def finished(arms: Arms[Any]) -> Bounds:
            rows = arms.arm.n if "against" in setting.roles else np.add(*map(setting.statistic.size, arms))
            return self._finish(method.interval(arms, level.at(rows).both_sides()), arms, level)

        def unadjusted(arms: Arms[Any]) -> Bounds:
            roles, arms = setting.roles.difference(setting.covariates), arms.map(partial(without_covariates, setting))
            bounds = Contrast(replace(setting, roles=roles, covariates=())).bounds(arms, level)
            units = "clusters" if "cluster" in roles else "rows"
            note = f"too few {units} or events to fit the covariates, so it is not adjusted"
            return bounds.remark(~np.isnan(bounds.lower), note)

        cases: list[tuple[Array, Callable[[Arms[Any]], Bounds]]] = []
        if setting.covariates:
            cases.append((cannot_be_adjusted(setting, arms), unadjusted))
        elif method.binary is not None:
            cases.append((method.binary(arms.arm) & method.binary(arms.control), as_proportions))
        if not arms.paired and isinstance(arms.arm, Sample):
            if "sampled" in arms.arm or setting.plan.block is not None:
                arms = replace(arms, joint=True)
            elif "cluster" in arms.arm:
                cases.append((share_a_cluster(arms), lambda some: finished(replace(some, joint=True))))
        return piecewise(arms, cases, finished)

    def _finish(self, bounds: Bounds, arms: Arms[Any], level: Level) -> Bounds:
        setting, limits = self.setting, self.setting.limits
        arm, control = bounds.field("arm_estimate"), bounds.field("control_estimate")
        if setting.is_ratio:
            bounds.estimate = arm / control
            _remark_on_unbounded(bounds, control, signed=limits[0] < 0)
        if setting.effect == "odds_ratio":
            bounds.remark(np.isinf(bounds.upper) & level.upper, "an arm has only one outcome: no upper bound")
        fewest = np.minimum(arms.arm.n, arms.control.n)
        explain(bounds, level, setting.statistic, fewest, lambda: arms.arm.has_infinity() | arms.control.has_infinity())
        tied = bounds.lower == bounds.upper
        if arms.paired and setting.effect in EFFECTS[:3]:
            # Pairs that differ alike, such as by 0.1, do so only to within rounding.
            size = abs(bounds.estimate) if setting.is_ratio else np.maximum(abs(arm), abs(control))
            tied |= (bounds.upper - bounds.lower) * np.sqrt(fewest) < 1e-14 * size
        bounds.remark(
            tied
            & ~bounds.note.mentions("no width")
            & ~bounds.note.mentions(CENSUS)
            & ~bounds.note.mentions(BIASED)
            & (level.tail != 0.5),
            "ties leave the interval no width",
        )
        if setting.effect == "lift":
            limits, sign = (limits[0] - 1, inf), np.where(control < 0, -1, 1)
            bounds = bounds.mapped(lambda ratio: sign * (ratio - 1))
            bounds.lower, bounds.upper = np.where(sign < 0, [bounds.upper, bounds.lower], [bounds.lower, bounds.upper])
        return open_unwanted(bounds, level, limits)


def _remark_on_unbounded(bounds: Bounds, control: Array, *, signed: bool) -> None:
    unbounded = (np.isinf(bounds.lower) | np.isinf(bounds.upper)) & ~bounds.note.mentions(" need")
    if signed:  # A set that passes through infinity comes back from the other side.
        unbounded |= control == 0
        bounds.lower[unbounded], bounds.upper[unbounded] = -inf, inf
    bounds.remark(unbounded & (signed | (control != 0)), UNBOUNDED).remark(
        (control == 0) & (not signed), "the control is zero: no upper bound"
    )
