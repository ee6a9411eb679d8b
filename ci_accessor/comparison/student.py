"""Welch's, Student's and Fieller's intervals, for statistics that are a mean or a ratio of sums."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np

from ci_accessor.comparison.arms import Arms, paired_means, paired_terms
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.sample import Sample
from ci_accessor.statistics.base import Method, Statistic
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.linearization import (
    VARIANCE_METHODS,
    Linearized,
    linearize_units,
    variance_method,
    with_errors,
)
from ci_accessor.statistics.mean import TOO_SKEWED
from ci_accessor.statistics.ratio_of_sums import RatioOfSums
from ci_accessor.statistics.student import too_skewed
from ci_accessor.statistics.sums import SumStatistic


def for_independent_rows(setting: Setting) -> dict[str, Method]:
    name = "fieller" if setting.is_ratio else "t" if setting.paired else "welch"
    if setting.has_design:
        return {} if setting.paired else {name: Method(partial(_by_units, setting, name))}
    spec = moments_of_arms(setting)
    methods = {own: Method(partial(_by_moments, setting, own), spec) for own in (name, "linearized")}
    return {"auto": methods[name], **methods}


def for_designs(setting: Setting) -> dict[str, Method]:
    methods = {name: Method(partial(_by_units, setting, name)) for name in VARIANCE_METHODS}
    return methods | ({"auto": methods[variance_method("auto", setting.roles)]} if setting.has_design else {})


def moments_of_arms(setting: Setting) -> MomentSpec:
    terms = cast(RatioOfSums, setting.statistic).sums(setting.roles)
    return with_errors(MomentSpec(paired_terms(terms) if setting.paired else terms))


def linearized_arms(setting: Setting, arms: Arms[Moments]) -> list[Linearized]:
    statistic = cast(RatioOfSums, setting.statistic)
    if arms.paired:
        means = list(zip(*(paired_means(arms.arm, name) for name in statistic.sums(setting.roles)), strict=True))
    else:
        means = [tuple(statistic.means(side, setting.roles)) for side in arms]
    return [statistic.of_means(*own).transformed(statistic.transform) for own in means]


def linearized_units(statistic: Statistic, units: Sequence[Units], method: str) -> list[Linearized]:
    terms = [cast(SumStatistic, statistic).terms(own.sample) for own in units]
    return [linearize_units(*pair, method).transformed(pair[0].transform) for pair in zip(terms, units, strict=True)]


def _interval(setting: Setting, name: str, arm: Linearized, control: Linearized, level: Level) -> Bounds:
    if not setting.is_ratio:
        bounds = arm.plus(control, -1).estimate.student(level, name)
    elif setting.paired and name != "fieller":
        bounds = arm.over(control).estimate.student(level, name)
    else:
        bounds = arm.quotient(control).fieller(level, name)
    return with_arms(bounds, arm.value, control.value)


def _by_moments(setting: Setting, name: str, arms: Arms[Moments], level: Level) -> Bounds:
    arm, control = linearized_arms(setting, arms)
    bounds = _interval(setting, name, arm, control, level)
    if setting.statistic.inputs or (arms.paired and setting.is_ratio):
        return bounds
    if arms.paired:
        return bounds.remark(too_skewed(arm.plus(control, -1).estimate.skew, arms.arm.n), TOO_SKEWED)
    first, second = arm.estimate, control.estimate
    errors, n = (
        (first.error, second.error * (bounds.estimate if setting.is_ratio else 1)),
        np.minimum(first.units, second.units),
    )
    pooled = (first.skew * first.units + second.skew * second.units) / (first.units + second.units)
    left = ((errors[0] ** 3) * np.sqrt(n / first.units) - errors[1] ** 3 * np.sqrt(n / second.units)) / np.hypot(
        *errors
    ) ** 3
    return bounds.remark(
        too_skewed(pooled * left, n) & bounds.unremarked(), "too skewed for its size: use method='studentized-limited'"
    )


def _by_units(setting: Setting, name: str, arms: Arms[Sample], level: Level) -> Bounds:
    units = arms.units()
    arm, control = linearized_units(setting.statistic, units, variance_method(name, setting.roles))
    bounds = _interval(setting, name, arm, control, level)
    return remark_on_arms(bounds, arms, units)


def remark_on_arms(bounds: Bounds, arms: Arms[Sample], units: Sequence[Units], *, few: bool = True) -> Bounds:
    """Each arm needs enough units of its own, whatever it shares."""
    for own in map(Units.of, arms) if arms.joint else units:
        remark_on_design(bounds, own, few=few)
    return bounds
