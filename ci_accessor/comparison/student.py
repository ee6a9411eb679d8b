"""Welch's, Student's and Fieller's intervals, for statistics that are a mean or a ratio of sums."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from ci_accessor.comparison.arms import Arms, paired_means, paired_terms
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Method, Statistic
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.linearization import (
    VARIANCE_METHODS,
    Linearized,
    linearize_units,
    variance_method,
    with_errors,
)
from ci_accessor.statistics.ratio_of_sums import RatioOfSums
from ci_accessor.statistics.skewness import corrected, critical_values, named_corrected, unseen_tail
from ci_accessor.statistics.student import Estimate, Quotient
from ci_accessor.statistics.sums import EXP, SumStatistic


def for_independent_rows(setting: Setting) -> dict[str, Method]:
    name = "fieller" if setting.is_ratio and not _by_logs(setting) else "t" if setting.paired else "welch"
    if setting.has_design:
        return {} if setting.paired else {name: Method(partial(_by_units, setting, name))}
    spec = moments_of_arms(setting)
    methods = {own: Method(partial(_by_moments, setting, own), spec) for own in (name, f"{name}-hall", "linearized")}
    return {"auto": methods[f"{name}-hall"], **methods}


def for_designs(setting: Setting) -> dict[str, Method]:
    names = (*VARIANCE_METHODS, *(f"{name}-hall" for name in VARIANCE_METHODS))
    methods = {name: Method(partial(_by_units, setting, name)) for name in names}
    return methods | ({"auto": methods[f"{variance_method('auto', setting.roles)}-hall"]} if setting.has_design else {})


def for_logs(setting: Setting) -> dict[str, Method]:
    return for_independent_rows(setting) | for_designs(setting) if _by_logs(setting) else {}


def _by_logs(setting: Setting) -> bool:
    """The ratio of two geometric means is a difference of mean logarithms."""
    return setting.is_ratio and cast(RatioOfSums, setting.statistic).transform is EXP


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


def interval(
    setting: Setting, name: str, arm: Linearized, control: Linearized, level: Level, own: Sequence[Estimate] = ()
) -> Bounds:
    """A name that ends in "-hall" is corrected for skew, and keeps that ending where this changes it.

    `own` are the errors of each arm's rows alone, where an estimate rests on the other arm's too.
    """
    name, corrects = name.removesuffix("-hall"), name.endswith("-hall")
    if _by_logs(setting):
        first, second = (own.scaled(1 / own.value, np.log(own.value)) for own in (arm, control))
        bounds = _difference(setting, name, corrects, first, second, level, _unpaired(setting, first, second)).mapped(
            np.exp
        )
        bounds.with_fields(std_error=bounds.field("std_error") * bounds.estimate)
    elif not setting.is_ratio:
        bounds = _difference(setting, name, corrects, arm, control, level, own or _unpaired(setting, arm, control))
    elif corrects:
        bounds = _corrected_ratio(setting, name, arm, control, level, own or _unpaired(setting, arm, control))
    elif setting.paired and name != "fieller":
        bounds = arm.over(control).estimate.student(level, name)
    else:
        bounds = arm.quotient(control).fieller(level, name)
    return with_arms(bounds, arm.value, control.value)


def _unpaired(setting: Setting, arm: Linearized, control: Linearized) -> Sequence[Estimate]:
    return () if setting.paired else (arm.estimate, control.estimate)


def _of_arms(contrast: Estimate, arms: Sequence[Estimate], setting: Setting) -> Estimate:
    """Arms of one design have one error. Rows lie in one arm each, so there the arms' errors are still its parts.

    Clusters may lie in both, and their error is as uncertain as that of the less balanced arm.
    """
    if contrast.parts or not arms:
        return contrast
    if "cluster" not in setting.roles:
        return replace(contrast, parts=arms)
    return replace(contrast, balance=np.minimum(arms[0].balance, arms[1].balance))


def _difference(
    setting: Setting,
    name: str,
    corrects: bool,
    arm: Linearized,
    control: Linearized,
    level: Level,
    own: Sequence[Estimate],
) -> Bounds:
    estimate = arm.plus(control, -1).estimate
    if not corrects:
        return estimate.student(level, name)
    estimate = _of_arms(estimate, own, setting)
    bounds, t = corrected(estimate, level, name), level.t(estimate.balanced().df)
    if own and np.count_nonzero(step := np.subtract(*unseen_tail(own[0], own[1], t))):
        centre, margin = estimate.value + t * step, t * np.hypot(estimate.error, step)
        _reach(bounds, step != 0, centre - margin, centre + margin, name)
    return bounds


def _corrected_ratio(
    setting: Setting, name: str, arm: Linearized, control: Linearized, level: Level, own: Sequence[Estimate]
) -> Bounds:
    quotient = arm.quotient(control)
    ratio = quotient.ratio = _of_arms(quotient.ratio, own, setting).balanced()
    (below, above, changed), t = critical_values(ratio, level), level.t(ratio.df)
    bounds = named_corrected(quotient.fieller(level, name), changed | (ratio.balance < 1), name)
    if changed.any():  # Near its pole Fieller's root would magnify the correction, so a bound moves at most linearly.
        lower = np.maximum(quotient.fieller_root(-below), bounds.lower - (below - t) * ratio.error)
        upper = np.minimum(quotient.fieller_root(above), bounds.upper + (above - t) * ratio.error)
        _reach(bounds, changed, lower, upper, name)
    steps = unseen_tail(own[0], own[1], t) if own else (0 * t, 0 * t)
    if np.count_nonzero(moved := np.add(*steps) != 0):
        errors = np.hypot(arm.estimate.error, steps[0]), np.hypot(control.estimate.error, steps[1])
        quotient = Quotient.of(arm.value + t * steps[0], control.value + t * steps[1], errors, arm.correlation(control))
        _reach(bounds, moved, quotient.fieller_root(-t), quotient.fieller_root(t), name)
    return bounds


def _reach(bounds: Bounds, where: Array, lower: Array, upper: Array, name: str) -> None:
    bounds.lower = np.where(where & (lower < bounds.lower), lower, bounds.lower)
    bounds.upper = np.where(where & (upper > bounds.upper), upper, bounds.upper)
    named_corrected(bounds, where, name)


def _by_moments(setting: Setting, name: str, arms: Arms[Moments], level: Level) -> Bounds:
    arm, control = linearized_arms(setting, arms)
    return interval(setting, name, arm, control, level)


def _by_units(setting: Setting, name: str, arms: Arms[Sample], level: Level) -> Bounds:
    units = arms.units()
    arm, control = linearized_units(
        setting.statistic, units, variance_method(name.removesuffix("-hall"), setting.roles)
    )
    return remark_on_arms(interval(setting, name, arm, control, level), arms, units)


def remark_on_arms(bounds: Bounds, arms: Arms[Sample], units: Sequence[Units], *, few: bool = True) -> Bounds:
    """Each arm needs enough units of its own, whatever it shares."""
    for own in map(Units.of, arms) if arms.joint else units:
        remark_on_design(bounds, own, few=few)
    return bounds
