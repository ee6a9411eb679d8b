"""Replicates of a difference or ratio between two arms."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ci_accessor.bounds import Bounds
from ci_accessor.data.segments import Array, power_of_two
from ci_accessor.resampling.by_sums import SumResampler
from ci_accessor.resampling.resampler import Resampler, Source
from ci_accessor.statistics.normal import Estimate
from ci_accessor.statistics.sums import NO_VARIANCE


class EffectSource(Source):
    """Paired arms share their draws. Otherwise one arm's replicates are shuffled, so the two are independent."""

    def __init__(self, arm: Resampler, control: Resampler, *, ratio: bool, paired: bool) -> None:
        self.arm, self.control, self.ratio, self.paired = arm, control, ratio, paired
        self.draws, self.threads = arm.draws, arm.threads
        self.estimate = arm.estimate / control.estimate if ratio else arm.estimate - control.estimate

    def _mixed(self, values: Array, piece: slice) -> Array:
        return values if self.paired else values.take(self.draws.arm_order(piece), axis=1)

    def replicates(self, groups: Array, piece: slice) -> Array:
        arm, control = (
            self._mixed(self.arm.replicates(groups, piece), piece),
            self.control.replicates(groups, piece),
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

    def pivot_keys(self, groups: Array, piece: slice) -> Array:
        """Welch's pivot; for a ratio, Fieller's."""
        first, second = self._studentized_arms()
        arm, arm_error = (self._mixed(values, piece) for values in first.replicates_and_errors(groups, piece))
        control, control_error = second.replicates_and_errors(groups, piece)
        times = self.estimate[groups, None] if self.ratio else 1.0
        change = (arm - first.estimate[groups, None]) - times * (control - second.estimate[groups, None])
        if self.ratio:
            change *= np.sign(second.estimate[groups, None])
        scale = power_of_two(first.error + np.abs(self._slope()) * second.error)[groups, None]
        change /= scale
        spread = np.square(arm_error / scale) + np.square(control_error * (times / scale))
        return np.asarray(change * np.abs(change) / np.maximum(spread, NO_VARIANCE))

    def unpivot(self, pivot: Array) -> Array:
        arm, control = (Estimate(each.estimate, each.error, each.drawn) for each in self._studentized_arms())
        if self.ratio:
            return arm.over(control).fieller_root(-pivot)
        pivot = np.where(np.abs(pivot) > 1e100, pivot * np.inf, pivot)
        bound: Array = self.estimate - pivot * arm.minus(control).error
        return bound

    def _slope(self) -> Array | float:
        """What the control's influence weighs beside the arm's."""
        return -self.estimate if self.ratio else -1.0

    def spread_and_acceleration(self) -> tuple[Array, Array]:
        factor = 1 / self.control.estimate if self.ratio else np.ones(len(self.estimate))
        if self.paired:
            arm, control = self.arm.influence(), self.control.influence()
            values = arm.values * arm.groups.spread(factor) + control.values * arm.groups.spread(factor * self._slope())
            return replace(arm, values=values).spread_and_acceleration()
        (first, first_skew), (second, second_skew) = (
            each.spread_and_acceleration() for each in (self.arm, self.control)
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

    def likeness(self) -> Array:
        return self.arm.likeness()

    def remark(self, bounds: Bounds) -> None:
        self.arm.remark(bounds)
        self.control.remark(bounds)
