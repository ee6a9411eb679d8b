"""The difference or ratio of a statistic between two arms."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from ci_accessor.bounds import Bounds, Level, piecewise
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.sample import SURVEY_ROLES, Sample
from ci_accessor.data.segments import Array
from ci_accessor.data.units import Units
from ci_accessor.procedures.arms import Arms, share_a_cluster
from ci_accessor.procedures.bootstrap import Bootstrap, remark_on_textbook
from ci_accessor.procedures.closed_form import ClosedForm, remark_on_assumed_binary
from ci_accessor.procedures.finish import Data, explain, open_unwanted
from ci_accessor.resampling.draws import Draws, Plan
from ci_accessor.resampling.effects import EffectSource
from ci_accessor.resampling.methods import METHODS, REFINED, bootstrap
from ci_accessor.statistics.base import IDENTITY, LOG, Statistic
from ci_accessor.statistics.mean import GeometricMean, Mean, mean_estimate
from ci_accessor.statistics.normal import UNBOUNDED, Estimate, too_skewed
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.quantile import OPEN_PAST, Quantile
from ci_accessor.statistics.ratio import Rate, Ratio, ratio_estimate
from ci_accessor.statistics.survey import SURVEY_METHODS, Survey, remark_on_design, survey_method
from ci_accessor.statistics.two_samples import miettinen_nurminen, mover, paired_correlation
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

    @property
    def limits(self) -> tuple[float, float]:
        """Of the difference or ratio; a lift is derived from the ratio last."""
        low, high = self.statistic.limits
        return (0.0 if low >= 0 else -inf, inf) if self.ratio else (low - high, high - low)

    def methods(self, roles: Collection[str]) -> list[str]:
        """What may be named for this statistic, effect and design."""
        statistic, surveyed, names = self.statistic, not SURVEY_ROLES.isdisjoint(roles), []
        simple_pairs = self.paired and isinstance(statistic, Mean | Proportion) and "trials" not in roles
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

        method = self.checked_as if self.method == "auto" or self.checked_as == "wilson" else self.method
        first, second = (self.statistic.is_proportion(side, method) for side in arms)
        cases = [] if first is None or second is None else [(first & second, as_proportions)]
        return piecewise(arms, cases, lambda arms: self._finished(arms, level))

    def _finished(self, arms: Arms[Data], level: Level) -> Bounds:
        roles = arms.arm.columns if isinstance(arms.arm, Sample) else ()
        method = self.resolved(roles)
        bounds, arm, control = self._compute(method, roles)(arms, level.both_sides(), method)
        bounds.extra = {"arm_estimate": arm, "control_estimate": control}
        if self.ratio:
            bounds.estimate = arm / control
            if self.limits[0] < 0:  # A set that passes through infinity comes back from the other side.
                unbounded = np.isinf(bounds.lower) | np.isinf(bounds.upper) | (control == 0)
                unbounded &= bounds.unremarked() | (control == 0)
                bounds.lower[unbounded], bounds.upper[unbounded] = -inf, inf
                bounds.remark(unbounded, UNBOUNDED)
            else:
                bounds.remark(np.isinf(bounds.upper) & bounds.unremarked(), UNBOUNDED)
                bounds.remark(control == 0, "the control is zero, so the ratio has no upper bound")
        if "cluster" in roles and not self.paired:
            shared = share_a_cluster(arms) & bounds.unremarked()  # type: ignore[arg-type]
            bounds.remark(shared, "a cluster is in both arms, which are taken as independent; see paired=")
        explain(
            bounds,
            level,
            self.statistic,
            np.minimum(arms.arm.n, arms.control.n),
            lambda: arms.arm.has_infinity() | arms.control.has_infinity(),
        )
        bounds.remark(
            (bounds.lower == bounds.upper) & bounds.unremarked() & (level.tail != 0.5),
            "ties leave the interval no width",
        )
        limits = self.limits
        if self.effect == "lift":
            limits, sign = (limits[0] - 1, inf), np.where(control < 0, -1, 1)
            bounds = bounds.mapped(lambda ratio: sign * (ratio - 1))
            bounds.lower, bounds.upper = np.where(sign < 0, [bounds.upper, bounds.lower], [bounds.lower, bounds.upper])
        return open_unwanted(bounds, level, limits)

    def _compute(self, method: str, roles: Collection[str]) -> Callable[[Any, Level, str], tuple[Bounds, Array, Array]]:
        if method in _FOR_PROPORTIONS or (method == "mover" and self.paired):
            return self._proportions
        if self.paired and isinstance(self.statistic, Mean | Proportion) and "trials" not in roles:
            return self._paired_means
        if method == "mover":
            return self._mover
        return self._resampled if method in METHODS else self._normal

    def _normal(self, arms: Arms[Data], level: Level, method: str) -> tuple[Bounds, Array, Array]:
        """Welch's interval or Fieller's, on each arm's standard error."""
        surveys = [Survey(side) for side in arms if isinstance(side, Sample)]
        estimates: list[Estimate] = [
            survey.ratio(
                survey.sample["value"],
                survey.sample.columns.get("other"),
                survey_method(method, survey.sample.columns),
            )
            for survey in surveys
        ]
        moments = [side for side in arms if isinstance(side, Moments)]
        estimates += [ratio_estimate(side) if "other" in side.spread else mean_estimate(side) for side in moments]
        arm, control = estimates
        bounds = arm.over(control).fieller(level, method) if self.ratio else arm.minus(control).student(level, method)
        if moments and isinstance(self.statistic, Mean):
            # The skews of two arms cancel in so far as their sizes and spreads are alike.
            total = arm.minus(control, bounds.estimate if self.ratio else 1.0).error
            second = control.error * (bounds.estimate if self.ratio else 1.0)
            pooled = sum(np.nan_to_num(side.shape) * side.n for side in moments) / sum(side.n for side in moments)
            skew = sum(
                pooled / np.sqrt(side.n) * (error / total) ** 3
                for side, error in zip(moments, (arm.error, -second), strict=True)
            )
            n = np.minimum(*(side.n for side in moments))
            doubtful = too_skewed(skew * np.sqrt(n), n) & bounds.unremarked()
            bounds.remark(doubtful, "too skewed for its size: use method='studentized-limited'")
        for survey in surveys:
            remark_on_design(bounds, survey.units)
        return bounds, arm.value, control.value

    def _proportions(self, arms: Arms[Data], level: Level, method: str) -> tuple[Bounds, Array, Array]:
        arm, control = (Proportion().binomial(side, level) for side in arms)
        correlation: Array | float = 0.0
        if self.paired:
            assert isinstance(arms.arm, Sample) and isinstance(arms.control, Sample)
            both = arms.arm.average(arms.arm["value"] * arms.control["value"])
            correlation = paired_correlation(both, arm.p, control.p, arms.arm.n)
        if method == "miettinen-nurminen":
            bounds = miettinen_nurminen(arm, control, level)
        else:
            bounds = mover(
                arm.interval(level),
                control.interval(level),
                method,
                ratio=self.ratio,
                correlation=correlation,
            )
        for side in arms:
            if isinstance(side, Sample) and side.surveyed:
                remark_on_design(bounds, Units.of(side), few="cluster" in side)
        return bounds.clipped(*self.limits), arm.p, control.p

    def _paired_means(self, arms: Arms[Sample], level: Level, method: str) -> tuple[Bounds, Array, Array]:
        """A pair is one row: of differences, or of a numerator and a denominator."""
        arm, control = (side["value"] for side in arms)
        pairs = arms.arm.with_columns(other=control) if self.ratio else arms.arm.with_columns(value=arm - control)
        statistic = Ratio() if self.ratio else Mean()
        procedure = Bootstrap(statistic, method, self.plan) if method in METHODS else ClosedForm(statistic, method)
        return procedure.bounds(pairs, level), Mean().estimate(arms.arm), Mean().estimate(arms.control)

    def _mover(self, arms: Arms[Data], level: Level, method: str) -> tuple[Bounds, Array, Array]:
        closed = isinstance(self.statistic, Rate | Proportion)
        arm, control = ((ClosedForm(self.statistic) if closed else self._each_arm).bounds(side, level) for side in arms)
        bounds = mover(arm, control, method, ratio=self.ratio)
        bounds.note = np.where(arm.unremarked(), control.note, arm.note)
        missing = np.isnan([arm.lower, arm.upper, control.lower, control.upper]).any(axis=0)
        bounds.lower[missing] = bounds.upper[missing] = np.nan
        return bounds.clipped(*self.limits), arm.estimate, control.estimate

    def _resampled(self, arms: Arms[Sample], level: Level, method: str) -> tuple[Bounds, Array, Array]:
        procedure, draws = Bootstrap(self.statistic, method, self.plan), Draws(self.plan)
        procedure.check_resamples(level)
        arm, control = (procedure.resampler(side, draws, paired=self.paired) for side in arms)
        source = EffectSource(arm, control, ratio=self.ratio, paired=self.paired)
        bounds = bootstrap(source, level, method, self.statistic, LOG if self.limits[0] == 0 else IDENTITY)
        if method in REFINED or self.method == "auto":
            bounds.clipped(*self.limits)
        else:
            remark_on_textbook(bounds, np.minimum(arms.arm.n, arms.control.n), self.limits, level)
        for side in arms:
            self.statistic.caution(side, bounds)
        source.remark(bounds)
        if isinstance(self.statistic, Quantile) and (method in REFINED or self.method == "auto"):
            self._open_where_an_arm_is(bounds, self.statistic, source, level)
        return bounds, arm.estimate, control.estimate

    def _open_where_an_arm_is(self, bounds: Bounds, quantile: Quantile, source: EffectSource, level: Level) -> None:
        arm, control = source.arm, source.control
        rises_with = (control.estimate >= 0, arm.estimate < 0) if self.ratio else np.array([[True], [False]])
        for side, rises in zip((arm, control), rises_with, strict=True):
            own = Bounds.missing(side.estimate, "")
            quantile.open_short_sides(own, side.scheme.effective_size, level, min(OPEN_PAST * level.tail, 0.9))
            below, above = np.isinf(own.lower), np.isinf(own.upper)
            bounds.lower[np.where(rises, below, above)] = -inf
            bounds.upper[np.where(rises, above, below)] = inf
            bounds.note[below | above] = "in an arm, " + own.note[below | above]
