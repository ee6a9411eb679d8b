"""The difference, ratio or lift of a statistic between two arms: the choice of method, and the last step."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from ci_accessor.bounds import Bounds, Level, piecewise
from ci_accessor.data.moments import Needs
from ci_accessor.data.sample import SURVEY_ROLES, Sample
from ci_accessor.data.segments import Array
from ci_accessor.procedures import effect_bounds
from ci_accessor.procedures.arms import Arms, share_a_cluster
from ci_accessor.procedures.bootstrap import Bootstrap
from ci_accessor.procedures.closed_form import ClosedForm, remark_on_assumed_binary
from ci_accessor.procedures.finish import Data, explain, open_unwanted
from ci_accessor.resampling.draws import Plan
from ci_accessor.resampling.methods import METHODS, TEXTBOOK
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.mean import GeometricMean, Mean
from ci_accessor.statistics.normal import UNBOUNDED
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.ratio import Rate, Ratio
from ci_accessor.statistics.survey import SURVEY_METHODS, survey_method
from ci_accessor.statistics.variance import Std

EFFECTS = ("difference", "ratio", "lift")
_FOR_PROPORTIONS = ("newcombe", "miettinen-nurminen")


@dataclass(frozen=True)
class Effect:
    statistic: Statistic
    effect: str = "difference"
    paired: bool = False
    method: str = "auto"
    plan: Plan = Plan()  # noqa: RUF009 (it is frozen)

    @property
    def ratio(self) -> bool:
        return self.effect != "difference"

    def methods(self, roles: Collection[str]) -> list[str]:
        """What may be named for this statistic, effect and design."""
        statistic, surveyed, names = self.statistic, not SURVEY_ROLES.isdisjoint(roles), []
        simple_pairs = self._pairs_are_rows(roles)
        if isinstance(statistic, Mean | Proportion) and not self.paired:
            names.append("miettinen-nurminen" if self.ratio else "newcombe")
        if simple_pairs and not surveyed:
            names += ["fieller"] if self.ratio else ["t", "newcombe"]
            names += ["mover"] if isinstance(statistic, Proportion) else []
        if isinstance(statistic, Mean | Ratio) and not self.paired:
            names.append("fieller" if self.ratio else "welch")
        if simple_pairs or (isinstance(statistic, Mean | Ratio) and not self.paired):
            names += SURVEY_METHODS
        if not self.paired and (not self.ratio or statistic.limits[0] >= 0):
            names.append("mover")
        has_error = simple_pairs or (not self.paired and self._each_arm.has_error(roles))
        return names + [
            name for name in METHODS if name != "percentile-widened" and (has_error or "studentized" not in name)
        ]

    def resolved(self, roles: Collection[str]) -> str:
        statistic, surveyed = self.statistic, not SURVEY_ROLES.isdisjoint(roles)
        if self.method != "auto":
            return self.method
        if isinstance(statistic, Proportion) and not (self.paired and (surveyed or "trials" in roles)):
            return ("mover" if self.paired else "miettinen-nurminen") if self.ratio else "newcombe"
        if isinstance(statistic, Mean | Proportion) and "trials" not in roles:
            if surveyed:
                return survey_method("auto", roles)
            return "fieller" if self.ratio else "t" if self.paired else "welch"
        if not self.paired and isinstance(statistic, Ratio) and surveyed:
            return survey_method("auto", roles)
        if not self.paired and isinstance(statistic, Rate | Std | GeometricMean):
            return "mover"
        default = self._each_arm.resolved(roles)
        if default == "percentile-widened":
            return "percentile"
        return "bca-expanded" if self.paired and default == "studentized-limited" else default

    def _pairs_are_rows(self, roles: Collection[str]) -> bool:
        return self.paired and isinstance(self.statistic, Mean | Proportion) and "trials" not in roles

    @property
    def _each_arm(self) -> Bootstrap:
        return Bootstrap(self.statistic, "auto", self.plan)

    @property
    def checked_as(self) -> str:
        """The one-sample method whose rules for the data apply."""
        return "wilson" if self.method in _FOR_PROPORTIONS else "auto"

    def needs(self, roles: Collection[str]) -> Needs | None:
        closed = self.resolved(roles) in ("welch", "fieller", "linearized", *_FOR_PROPORTIONS)
        closed |= self.resolved(roles) == "mover" and isinstance(self.statistic, Rate | Proportion)
        return self.statistic.needs(set(roles) - {"by"}, "auto") if closed and not self.paired else None

    def bounds(self, arms: Arms[Data], level: Level) -> Bounds:
        """No arm is empty. The arms' own estimates come as extras."""

        def as_proportions(arms: Arms[Data]) -> Bounds:
            bounds = replace(self, statistic=Proportion()).bounds(arms, level)
            first, second = bounds.extra.values()
            return remark_on_assumed_binary(bounds, (first == second) & (first % 1 == 0), arms.arm.kind)

        method = "wilson" if self.method in _FOR_PROPORTIONS else self.method
        first, second = (self.statistic.is_proportion(side, method) for side in arms)
        cases = [] if first is None or second is None else [(first & second, as_proportions)]
        return piecewise(arms, cases, lambda arms: self._finished(arms, level))

    def _compute(self, arms: Arms[Any], level: Level, roles: Collection[str]) -> Bounds:
        statistic, method, ratio, paired = self.statistic, self.resolved(roles), self.ratio, self.paired
        if method in _FOR_PROPORTIONS or (method == "mover" and paired):
            return effect_bounds.of_proportions(arms, level, method, ratio=ratio, paired=paired)
        if self._pairs_are_rows(roles):
            return effect_bounds.of_paired_means(arms, level, method, self.plan, ratio=ratio)
        if method == "mover":
            each_arm = ClosedForm(statistic) if isinstance(statistic, Rate | Proportion) else self._each_arm
            return effect_bounds.by_own_intervals(arms, level, each_arm, ratio=ratio)
        if method in METHODS:
            procedure, textbook = Bootstrap(statistic, method, self.plan), self.method in TEXTBOOK
            return effect_bounds.by_resampling(arms, level, procedure, ratio=ratio, paired=paired, textbook=textbook)
        return effect_bounds.by_standard_errors(arms, level, method, ratio=ratio)

    def _finished(self, arms: Arms[Any], level: Level) -> Bounds:
        roles = arms.arm.columns if isinstance(arms.arm, Sample) else ()
        limits = effect_bounds.effect_limits(self.statistic, ratio=self.ratio)
        bounds = self._compute(arms, level.both_sides(), roles)
        arm, control = bounds.extra.values()
        if self.ratio:
            bounds.estimate = arm / control
            _remark_on_unbounded(bounds, control, signed=limits[0] < 0)
        if "cluster" in roles and not self.paired:
            shared = share_a_cluster(arms) & bounds.unremarked()
            bounds.remark(shared, "a cluster is in both arms, which are taken as independent; see paired=")
        fewest = np.minimum(arms.arm.n, arms.control.n)
        explain(bounds, level, self.statistic, fewest, lambda: arms.arm.has_infinity() | arms.control.has_infinity())
        tied = bounds.lower == bounds.upper
        if self.paired:  # Pairs that differ alike, such as by 0.1, do so only to within rounding.
            size = abs(bounds.estimate) if self.ratio else np.maximum(abs(arm), abs(control))
            tied |= (bounds.upper - bounds.lower) * np.sqrt(fewest) < 1e-14 * size
        bounds.remark(tied & bounds.unremarked() & (level.tail != 0.5), "ties leave the interval no width")
        if self.effect == "lift":
            limits, sign = (limits[0] - 1, inf), np.where(control < 0, -1, 1)
            bounds = bounds.mapped(lambda ratio: sign * (ratio - 1))
            bounds.lower, bounds.upper = np.where(sign < 0, [bounds.upper, bounds.lower], [bounds.lower, bounds.upper])
        return open_unwanted(bounds, level, limits)


def _remark_on_unbounded(bounds: Bounds, control: Array, *, signed: bool) -> None:
    unbounded = (np.isinf(bounds.lower) | np.isinf(bounds.upper)) & bounds.unremarked()
    if signed:  # A set that passes through infinity comes back from the other side.
        unbounded |= control == 0
        bounds.lower[unbounded], bounds.upper[unbounded] = -inf, inf
    bounds.remark(unbounded, UNBOUNDED).remark((control == 0) & (not signed), "the control is zero: no upper bound")
