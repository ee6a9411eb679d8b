"""The difference and the ratio of two proportions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from ci_accessor.comparison.arms import Arms, paired_means
from ci_accessor.comparison.mover import correlation_of, mover
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.comparison.student import linearized_arms, moments_of_arms, remark_on_arms
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import Rule, zero_or_one
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Method
from ci_accessor.statistics.linearization import Linearized
from ci_accessor.statistics.proportion import Binomial, Proportion


def methods(setting: Setting) -> dict[str, Method]:
    if setting.paired and (setting.has_design or "trials" in setting.roles):
        return {}
    rules: tuple[Rule, ...] = ()
    if not hasattr(setting.statistic, "binomial"):  # A mean, which is compared so only when that is asked for.
        rules = (zero_or_one("value", "That method is for 0/1 data; leave method at 'auto'."),)
        setting = replace(setting, statistic=Proportion())
    statistic = cast(Proportion, setting.statistic)
    is_score = setting.is_ratio and not setting.paired and statistic.transform is None
    name = "miettinen-nurminen" if is_score else "mover" if setting.is_ratio else "newcombe"
    return dict.fromkeys(
        ("auto", name), Method(partial(_interval, setting, name), moments_of_binomials(setting), rules=rules)
    )


def moments_of_binomials(setting: Setting) -> MomentSpec | None:
    if setting.paired:
        return None if setting.has_design or "trials" in setting.roles else moments_of_arms(setting)
    return cast(Proportion, setting.statistic).moments(setting.roles)


def binomials(setting: Setting, arms: Arms[Any], level: Level) -> tuple[Binomial, Binomial, Array | float]:
    """Those of the arm and of the control, and the correlation of their errors."""
    statistic = cast(Proportion, setting.statistic)
    if arms.paired and isinstance(arms.arm, Moments):
        sides = zip(*(paired_means(arms.arm, name) for name in statistic.sums(setting.roles)), strict=True)
        arm, control = (statistic.pooled([mean.value for mean in means], arms.arm.n) for means in sides)
        correlation: Array | float = Linearized.correlation(*linearized_arms(setting, arms))
    else:
        sides_read = (
            arms if setting.has_design else arms.map(lambda side: side.moments(statistic.moments(setting.roles)))
        )
        arm, control = (statistic.binomial(side, level)[0] for side in sides_read)
        correlation = correlation_of(setting, arms)
    return arm, control, _corrected(correlation, arm, control)


def _interval(setting: Setting, name: str, arms: Arms[Any], level: Level) -> Bounds:
    arm, control, correlation = binomials(setting, arms, level)
    name = "mover" if arms.joint and setting.is_ratio else name
    first, second = (cast(Proportion, setting.statistic).mapped(own.interval(level)) for own in (arm, control))
    bounds = mover(first, second, name, ratio=setting.is_ratio, correlation=correlation)
    if name == "miettinen-nurminen":
        bounds = miettinen_nurminen(arm, control, level).with_fields(**bounds.extra)
    if setting.has_design:
        remark_on_arms(bounds, arms, arms.units(), few="cluster" in arms.arm)
    return with_arms(bounds.clipped(*setting.limits), first.estimate, second.estimate)


def _corrected(phi: Array | float, arm: Binomial, control: Binomial) -> Array:
    """With the continuity correction of Newcombe's (1998) method 10."""
    unit = np.sqrt(arm.p * (1 - arm.p) * control.p * (1 - control.p))
    corrected = np.where(phi > 0, np.maximum(phi - 1 / (2 * np.sqrt(arm.trials * control.trials) * unit), 0), phi)
    return np.where(unit > 0, corrected, 0)


def miettinen_nurminen(arm: Binomial, control: Binomial, level: Level) -> Bounds:
    """The ratios that the score test does not reject (Miettinen and Nurminen, 1985)."""
    # Trials beyond this stand for a census, whose infinity the formulas cannot take.
    (p1, n1), (p2, n2) = ((each.p, np.minimum(each.trials, 1e100)) for each in (arm, control))
    total, events = n1 + n2, p1 * n1 + p2 * n2

    def score(ratio: Array) -> tuple[Array, Array]:
        b = ratio * (n1 + p2 * n2) + n2 + p1 * n1
        # The control's proportion, if the ratio were true.
        fitted = 2 * events / (b + np.sqrt(np.maximum(b * b - 4 * total * ratio * events, 0)))
        return p1 - ratio * p2, ratio * fitted * ((1 - ratio * fitted) / n1 + ratio * (1 - fitted) / n2)

    lower, upper = invert_score_test(score, total, level)
    return Bounds.of(p1 / p2, np.where(p1 == 0, 0, lower), np.where(p2 == 0, np.inf, upper), "miettinen-nurminen")


def invert_score_test(score: Callable[[Array], tuple[Array, Array]], trials: Array, level: Level) -> Array:
    """Both bounds of a ratio, by bisection on its logarithm. `score` gives a ratio's statistic and variance."""
    z, middle = np.array([[1], [-1]]) * level.z, np.zeros((2, len(trials)))
    correction = trials / np.maximum(trials - 1, trials / 2)
    for step in 32 * 0.5 ** np.arange(52):
        gap, spread = score(np.exp(middle))
        too_low = np.where(gap == 0, z < 0, gap > z * np.sqrt(np.maximum(spread * correction, 0)))
        middle += np.where(too_low, step, -step)
    return np.where(np.isnan(trials), np.nan, np.exp(middle))
