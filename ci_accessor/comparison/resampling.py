"""The bootstrap of a difference or ratio between two arms."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from math import inf
from typing import cast

import numpy as np

from ci_accessor.bootstrap.by_sums import SumResampler
from ci_accessor.bootstrap.draws import Draws
from ci_accessor.bootstrap.intervals import METHODS, TEXTBOOK, bootstrap
from ci_accessor.bootstrap.procedure import Bootstrap, remark_on_textbook
from ci_accessor.bootstrap.resampler import ReplicateSource, Resampler
from ci_accessor.comparison.arms import Arms
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.comparison.student import remark_on_arms
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array, power_of_two
from ci_accessor.statistics.base import IDENTITY, LOG, Method
from ci_accessor.statistics.mean import Mean
from ci_accessor.statistics.quantile import Quantile, widen_past
from ci_accessor.statistics.ratio import Ratio
from ci_accessor.statistics.ratio_of_sums import RatioOfSums
from ci_accessor.statistics.student import Quotient
from ci_accessor.statistics.sums import NO_VARIANCE


def methods(setting: Setting) -> dict[str, Method]:
    procedure = Bootstrap(setting.statistic, setting.roles, plan=setting.plan)
    has_error = procedure.has_error and (not setting.paired or _pairs_are_rows(setting))
    names = (name for name in METHODS if name != "percentile-widened" and (has_error or "studentized" not in name))
    resamples = 2 * setting.plan.resamples
    return {name: Method(partial(by_resampling, setting, name), resamples=resamples) for name in ("auto", *names)}


def _pairs_are_rows(setting: Setting) -> bool:
    """Whether the statistic is the plain mean of its column, so that a pair is one difference."""
    statistic = setting.statistic
    return (
        setting.paired
        and statistic.has_error(True)
        and list(cast(RatioOfSums, statistic).sums(setting.roles)) == ["value"]
    )


def by_resampling(setting: Setting, name: str, arms: Arms[Sample], level: Level) -> Bounds:
    statistic, textbook = setting.statistic, name in TEXTBOOK
    if _pairs_are_rows(setting):
        return _of_pairs(setting, name, arms, level)
    procedure, together = Bootstrap(statistic, setting.roles, name, setting.plan), arms.paired or arms.joint
    if name == "auto":
        name = {"percentile-widened": "percentile"}.get(procedure.method, procedure.method)
    procedure = replace(procedure, name="bca-expanded" if together and "studentized" in name else name)
    procedure.check_resamples(level)
    arms = arms.map(partial(procedure.arranged, paired=arms.paired))
    arm, control = procedure.resamplers([*arms], Draws(setting.plan), arms.units() if together else None)
    source = EffectSource(arm, control, ratio=setting.is_ratio, paired=together)
    bounds = bootstrap(source, level, procedure.name, statistic, LOG if setting.limits[0] == 0 else IDENTITY)
    if textbook:
        remark_on_textbook(bounds, np.minimum(arms.arm.n, arms.control.n), setting.limits, level)
    for side in arms:
        statistic.caution(side, bounds)
    source.remark(bounds)
    if arms.joint and setting.has_design:
        remark_on_arms(bounds, arms, [])
    if not textbook and len(statistic.quantiles) == 1:
        _open_where_an_arm_is(bounds, cast(Quantile, statistic), source, level)
    return with_arms(bounds if textbook else bounds.clipped(*setting.limits), arm.estimate, control.estimate)


def _of_pairs(setting: Setting, name: str, arms: Arms[Sample], level: Level) -> Bounds:
    arm, control = (side["value"] for side in arms)
    pairs = arms.arm.with_columns(other=control) if setting.is_ratio else arms.arm.with_columns(value=arm - control)
    procedure = Bootstrap(Ratio() if setting.is_ratio else Mean(), frozenset(pairs.columns), name, setting.plan)
    return with_arms(replace(procedure, name=procedure.method).bounds(pairs, level), *map(Mean().estimate, arms))


def _open_where_an_arm_is(bounds: Bounds, quantile: Quantile, source: EffectSource, level: Level) -> None:
    arm, control = source.arm, source.control
    rises_with = (control.estimate >= 0, arm.estimate < 0) if source.ratio else np.array([[True], [False]])
    for side, rises in zip((arm, control), rises_with, strict=True):
        own = Bounds.missing(side.estimate, "")
        quantile.open_short_sides(own, side.scheme.effective_size, level, widen_past(level))
        below, above = np.isinf(own.lower), np.isinf(own.upper)
        bounds.lower[np.where(rises, below, above)] = -inf
        bounds.upper[np.where(rises, above, below)] = inf
        bounds.remark(below | above, own.note.formatted("in an arm, {}"))


class EffectSource(ReplicateSource):
    """Arms with the same units share their draws. Otherwise one's replicates are shuffled, to be independent."""

    def __init__(self, arm: Resampler, control: Resampler, *, ratio: bool, paired: bool) -> None:
        self.arm, self.control, self.ratio, self.paired = arm, control, ratio, paired
        self.draws, self.threads = arm.draws, arm.threads
        self.estimate = arm.estimate / control.estimate if ratio else arm.estimate - control.estimate

    def _mixed(self, values: Array, resample_range: slice) -> Array:
        return values if self.paired else values.take(self.draws.arm_order(resample_range), axis=1)

    def replicates(self, groups: Array, resample_range: slice) -> Array:
        arm, control = (
            self._mixed(self.arm.replicates(groups, resample_range), resample_range),
            self.control.replicates(groups, resample_range),
        )
        if not self.ratio:
            return np.subtract(arm, control, out=arm)
        # On its way to the other sign, a denominator takes the ratio through infinity.
        sign = np.where(self.control.estimate[groups, None] < 0, -1.0, 1.0)
        ratio: Array = arm * sign / np.maximum(control * sign, 0)
        return ratio

    def _studentized_arms(self) -> tuple[SumResampler, SumResampler]:
        assert isinstance(self.arm, SumResampler) and isinstance(self.control, SumResampler)
        return self.arm, self.control

    def pivot_keys(self, groups: Array, resample_range: slice) -> Array:
        """Welch's pivot; for a ratio, Fieller's."""
        first, second = self._studentized_arms()
        arm, arm_error = (
            self._mixed(values, resample_range) for values in first.replicates_and_errors(groups, resample_range)
        )
        control, control_error = second.replicates_and_errors(groups, resample_range)
        times = self.estimate[groups, None] if self.ratio else 1.0
        change = (arm - first.estimate[groups, None]) - times * (control - second.estimate[groups, None])
        if self.ratio:
            change *= np.sign(second.estimate[groups, None])
        scale = power_of_two(first.error + np.abs(self._slope()) * second.error)[groups, None]
        change /= scale
        spread = np.square(arm_error / scale) + np.square(control_error * (times / scale))
        return np.asarray(change * np.abs(change) / np.maximum(spread, NO_VARIANCE))

    @property
    def error(self) -> Array:
        arm, control = self._studentized_arms()
        return np.asarray(
            np.hypot(arm.error, self._slope() * control.error) / (np.abs(control.estimate) if self.ratio else 1)
        )

    def unpivot(self, pivot: Array) -> Array:
        (arm, control), error = self._studentized_arms(), self.error
        if self.ratio:
            return Quotient.of(arm.estimate, control.estimate, (arm.error, control.error)).fieller_root(-pivot)
        pivot = np.where(np.abs(pivot) > 1e100, pivot * np.inf, pivot)
        bound: Array = self.estimate - pivot * error
        return bound

    def _slope(self) -> Array | float:
        """What the control's influence weighs beside the arm's."""
        return -self.estimate if self.ratio else -1.0

    def error_and_acceleration(self) -> tuple[Array, Array]:
        factor = 1 / self.control.estimate if self.ratio else np.ones(len(self.estimate))
        if self.paired:
            arm, control = self.arm.jackknife(), self.control.jackknife()
            values = arm.values * arm.groups.broadcast(factor) + control.values * arm.groups.broadcast(
                factor * self._slope()
            )
            return replace(arm, values=values).error_and_acceleration()
        (first, first_skew), (second, second_skew) = (
            each.error_and_acceleration() for each in (self.arm, self.control)
        )
        first, second = first * factor, second * factor * self._slope()
        spread = np.hypot(first, second)
        return spread, np.nan_to_num(first_skew * (first / spread) ** 3 + second_skew * (second / spread) ** 3)

    def small_sample(self) -> tuple[Array, Array]:
        (arm_df, arm_short), (control_df, control_short) = (
            self.arm.small_sample(),
            self.control.small_sample(),
        )
        if self.paired:
            return arm_df, arm_short
        share = control_df / (arm_df + control_df)  # Of the variance, if the arms' units vary alike.
        df = 1 / (share**2 / arm_df + (1 - share) ** 2 / control_df)
        return df, share * arm_short + (1 - share) * control_short

    def batch_key(self) -> Array:
        return self.arm.batch_key()

    def remark(self, bounds: Bounds) -> None:
        self.arm.remark(bounds)
        self.control.remark(bounds)
