"""The difference and the ratio of two proportions."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ci_accessor.comparison.arms import Arms, paired_means
from ci_accessor.comparison.mover import correlation_of, mover
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.comparison.student import moments_of_arms, remark_on_arms
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.rules import zero_or_one
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Method
from ci_accessor.statistics.proportion import Binomial, Proportion


def methods(setting: Setting) -> dict[str, Method]:
    statistic = setting.statistic
    if setting.paired and (setting.has_design or not statistic.inputs.keys().isdisjoint(setting.roles)):
        return {}
    name = "newcombe" if not setting.is_ratio else "mover" if setting.paired else "miettinen-nurminen"
    moments = moments_of_arms(setting) if setting.paired else Proportion().moments(setting.roles)
    rules = (
        ()
        if "trials" in setting.roles
        else (zero_or_one("value", f"method={name!r} is for 0/1 data; leave method at 'auto'."),)
    )
    method = Method(partial(_interval, replace(setting, statistic=Proportion()), name), moments)
    return {"auto": method, name: replace(method, rules=rules)}


def _interval(setting: Setting, name: str, arms: Arms[Any], level: Level) -> Bounds:
    if arms.paired:
        means, n = paired_means(arms.arm, "value"), arms.arm.n
        arm, control = (Binomial.of(np.rint(mean.value * n) / n, n) for mean in means)
        correlation: Array | float = means[0].correlation(means[1])
    else:
        arm, control = (Proportion().binomial(side, level)[0] for side in arms)
        correlation = correlation_of(setting, arms)
    if arms.paired or arms.joint:
        name, correlation = "mover" if setting.is_ratio else name, _corrected(correlation, arm, control)
    bounds = mover(arm.interval(level), control.interval(level), name, ratio=setting.is_ratio, correlation=correlation)
    if name == "miettinen-nurminen":
        bounds = miettinen_nurminen(arm, control, level).with_fields(**bounds.extra)
    if isinstance(arms.arm, Sample):
        remark_on_arms(bounds, arms, arms.units(), few="cluster" in arms.arm)
    return with_arms(bounds.clipped(*setting.limits), arm.p, control.p)


def _corrected(phi: Array | float, arm: Binomial, control: Binomial) -> Array:
    """With the continuity correction of Newcombe's (1998) method 10."""
    unit = np.sqrt(arm.p * (1 - arm.p) * control.p * (1 - control.p))
    corrected = np.where(phi > 0, np.maximum(phi - 1 / (2 * np.sqrt(arm.trials * control.trials) * unit), 0), phi)
    return np.where(unit > 0, corrected, 0)


def miettinen_nurminen(arm: Binomial, control: Binomial, level: Level) -> Bounds:
    """The ratios that the score test does not reject, by bisection on their logarithm (Miettinen and Nurminen, 1985)."""
    # Trials beyond this stand for a census, whose infinity the formulas cannot take.
    (p1, n1), (p2, n2) = ((each.p, np.minimum(each.trials, 1e100)) for each in (arm, control))
    total, events = n1 + n2, p1 * n1 + p2 * n2
    correction = total / np.maximum(total - 1, total / 2)
    z = np.array([[level.z], [-level.z]])
    middle = np.zeros((2, len(p1)))
    for step in 32 * 0.5 ** np.arange(52):
        ratio = np.exp(middle)
        b = ratio * (n1 + p2 * n2) + n2 + p1 * n1
        # The control's proportion, if the ratio were true.
        fitted = 2 * events / (b + np.sqrt(np.maximum(b * b - 4 * total * ratio * events, 0)))
        variance = ratio * fitted * ((1 - ratio * fitted) / n1 + ratio * (1 - fitted) / n2) * correction
        gap = p1 - ratio * p2
        too_low = np.where(gap == 0, z < 0, gap > z * np.sqrt(np.maximum(variance, 0)))
        middle += np.where(too_low, step, -step)
    lower, upper = np.where(np.isnan(total), np.nan, np.exp(middle))
    return Bounds.of(p1 / p2, np.where(p1 == 0, 0, lower), np.where(p2 == 0, np.inf, upper), "miettinen-nurminen")
