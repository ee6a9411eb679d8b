"""The method of variance estimates recovery: a contrast's interval from each arm's own."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.comparison.arms import Arms
from ci_accessor.comparison.resampling import by_resampling
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.comparison.student import linearized_units
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array, power_of_two
from ci_accessor.statistics.base import Method
from ci_accessor.statistics.closed_form import ClosedForm


def of_closed_forms(setting: Setting) -> dict[str, Method]:
    if setting.paired:
        return {}
    each_arm = ClosedForm(setting.statistic, setting.roles)
    return dict.fromkeys(("auto", "mover"), Method(partial(_of_own_intervals, setting, each_arm), each_arm.moments))


def of_bootstraps(setting: Setting) -> dict[str, Method]:
    if setting.paired or (setting.is_ratio and setting.statistic.limits[0] < 0):
        return {}
    each_arm = Bootstrap(setting.statistic, setting.roles, "auto", setting.plan)

    def interval(arms: Arms[Sample], level: Level) -> Bounds:
        if arms.joint:  # The arms' own intervals do not tell how they vary together.
            return by_resampling(setting, "auto", arms, level)
        return _of_own_intervals(setting, each_arm, arms, level)

    return dict.fromkeys(("auto", "mover"), Method(interval, resamples=2 * each_arm.resamples))


def correlation_of(setting: Setting, arms: Arms[Any]) -> Array | float:
    if not arms.joint:
        return 0.0
    arm, control = linearized_units(setting.statistic, arms.units(), "linearized")
    return arm.correlation(control)


def _of_own_intervals(setting: Setting, each_arm: ClosedForm | Bootstrap, arms: Arms[Any], level: Level) -> Bounds:
    arm, control = (each_arm.bounds(side, level) for side in arms)
    bounds = mover(arm, control, "mover", ratio=setting.is_ratio, correlation=correlation_of(setting, arms))
    bounds.remark(~control.unremarked(), control.note).remark(~arm.unremarked(), arm.note)
    missing = np.isnan([arm.lower, arm.upper, control.lower, control.upper]).any(axis=0)
    bounds.lower[missing] = bounds.upper[missing] = np.nan
    return with_arms(bounds.clipped(*setting.limits), arm.estimate, control.estimate)


def mover(arm: Bounds, control: Bounds, method: str, *, ratio: bool, correlation: Array | float = 0.0) -> Bounds:
    """Recover each side's variance from the arms' own intervals (Zou and Donner, 2008).

    On Wilson's intervals this is Newcombe's. A ratio needs estimates that cannot be negative.
    """
    scale = power_of_two(np.maximum(np.abs(arm.estimate), np.abs(control.estimate)))
    a, c = arm.estimate / scale, control.estimate / scale

    def end(a_bound: Array, c_bound: Array, side: int) -> Array:
        a_gap, c_gap = side * (a_bound / scale - a), side * (c - c_bound / scale)
        if not ratio:
            margin = np.sqrt(a_gap**2 + c_gap**2 - 2 * correlation * np.nan_to_num(a_gap * c_gap, posinf=0))
            difference: Array = scale * (a - c + side * np.sign(a_gap + c_gap) * margin)
            return difference
        # The root of (a - r c)^2 = a_gap^2 - 2 r correlation a_gap c_gap + (r c_gap)^2.
        half, top, bottom = a * c - correlation * a_gap * c_gap, a * a - a_gap**2, c * c - c_gap**2
        x, y = a * c_gap, c * a_gap  # half^2 - top * bottom, expanded so that narrow intervals do not cancel.
        far = half + np.sqrt(
            np.maximum(x * x + y * y - 2 * correlation * x * y - (1 - correlation**2) * (a_gap * c_gap) ** 2, 0)
        )
        root = np.where(side * (a_gap + c_gap) > 0, far / bottom, top / far)
        is_open = np.isinf(a_gap) | np.isinf(c_gap) | ((bottom if side > 0 else top) <= 0)
        return np.where(is_open, np.inf if side > 0 else 0, root)

    estimate = arm.estimate / control.estimate if ratio else arm.estimate - control.estimate
    bounds = Bounds.of(estimate, end(arm.lower, control.upper, -1), end(arm.upper, control.lower, 1), method)
    first, second = arm.field("std_error"), control.field("std_error") * (estimate if ratio else 1)
    error = np.sqrt(first**2 + second**2 - 2 * correlation * first * second)
    return bounds.with_fields(std_error=error / control.estimate if ratio else error)
