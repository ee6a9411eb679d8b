"""Effects on a scale of their own: the odds ratio of two proportions, and Hedges' g of two means."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, cast

import numpy as np
from scipy import special

from ci_accessor.comparison.arms import Arms
from ci_accessor.comparison.mover import mover
from ci_accessor.comparison.proportions import binomials, invert_score_test, moments_of_binomials
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.comparison.student import interval, linearized_arms, linearized_units, remark_on_arms
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.moments import Moments
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Method
from ci_accessor.statistics.linearization import linearize_moments, variance_method, with_errors
from ci_accessor.statistics.mean import VALUE_SKEW
from ci_accessor.statistics.proportion import Binomial, Proportion
from ci_accessor.statistics.variance import Std

_NO_SCALE = "Hedges' g needs values that vary within the arms"


def of_odds_ratio(setting: Setting) -> dict[str, Method]:
    statistic = setting.statistic
    if not hasattr(statistic, "binomial") or cast(Proportion, statistic).transform is not None:
        raise ValueError(f"effect='odds_ratio' is for proportions, not for {statistic.name}. Use effect='ratio'.")
    names = ("auto", "mover") if setting.paired else ("auto", "miettinen-nurminen", "mover", "woolf")
    return {name: Method(partial(_odds_ratio, setting, name), moments_of_binomials(setting)) for name in names}


def _odds_ratio(setting: Setting, name: str, arms: Arms[Any], level: Level) -> Bounds:
    arm, control, correlation = binomials(setting, arms, level)
    first, second = (own.error / (own.p * (1 - own.p)) for own in (arm, control))
    error = np.sqrt(first**2 + second**2 - 2 * correlation * first * second)
    log_ratio = special.logit(arm.p) - special.logit(control.p)
    if name == "woolf":  # Woolf (1955).
        bounds = Bounds.around(log_ratio, level.z * error, name).mapped(np.exp)
    elif name == "mover" or arms.paired or arms.joint:
        bounds = _by_logits(
            arm.interval(level).mapped(special.logit), control.interval(level).mapped(special.logit), correlation
        )
    else:
        bounds = _by_score(arm, control, level)
    if setting.has_design:
        remark_on_arms(bounds, arms, arms.units(), few="cluster" in arms.arm)
    bounds.estimate = np.exp(log_ratio)
    bounds.withhold((arm.p == control.p) & (arm.p % 1 == 0), "an odds ratio needs both outcomes")
    return with_arms(bounds, arm.p, control.p).with_fields(std_error=error * bounds.estimate)


def _by_logits(arm: Bounds, control: Bounds, correlation: Array | float) -> Bounds:
    """Donner and Zou (2012). With only one outcome in an arm, the far ends of both intervals stand in."""
    bounds = mover(arm, control, "mover", ratio=False, correlation=correlation)
    finite = np.isfinite(bounds.estimate)
    bounds.lower = np.where(finite, bounds.lower, arm.lower - control.upper)
    bounds.upper = np.where(finite, bounds.upper, arm.upper - control.lower)
    return bounds.mapped(np.exp)


def _by_score(arm: Binomial, control: Binomial, level: Level) -> Bounds:
    """Miettinen and Nurminen (1985)."""
    (p1, n1), (p2, n2) = ((own.p, np.minimum(own.trials, 1e100)) for own in (arm, control))
    events = p1 * n1 + p2 * n2

    def score(ratio: Array) -> tuple[Array, Array]:
        # The control's odds, if the ratio were true, solve a quadratic. Each form of its root avoids a cancellation.
        a, b = ratio * (n1 + n2 - events), ratio * (n1 - events) + n2 - events
        root = np.sqrt(b * b + 4 * a * events)
        odds = np.where(b > 0, 2 * events / (b + root), (root - b) / (2 * a))
        first, second = (n * own / (1 + own) ** 2 for n, own in ((n1, ratio * odds), (n2, odds)))
        return n1 * (p1 - (1 - p1) * ratio * odds) / (1 + ratio * odds), 1 / (1 / first + 1 / second)

    lower, upper = invert_score_test(score, n1 + n2, level)
    return Bounds.of(
        p1, np.where((p1 == 0) | (p2 == 1), 0, lower), np.where((p1 == 1) | (p2 == 0), inf, upper), "miettinen-nurminen"
    )


def of_hedges_g(setting: Setting) -> dict[str, Method]:
    if setting.statistic.name != "mean":
        raise ValueError(f"effect='hedges_g' is for means, not for {setting.statistic.name}. Use effect='difference'.")
    if setting.paired or setting.has_design:
        name = variance_method("auto", setting.roles) if setting.has_design else "t"
        return dict.fromkeys(("auto", name, f"{name}-hall"), Method(partial(_hedges_g, setting, f"{name}-hall")))
    methods = dict.fromkeys(
        ("auto", "welch", "welch-hall"), Method(partial(_hedges_g, setting, "welch-hall"), with_errors(Std().spec(())))
    )
    return methods | {"noncentral-t": Method(_noncentral_t, VALUE_SKEW)}


def _pooled(arms: Arms[Any], stds: Sequence[Array]) -> tuple[Array, list[Array], Array]:
    """The pooled standard deviation, each arm's share of the degrees of freedom, and Hedges' (1981) correction."""
    df = arms.arm.n + arms.control.n - 2
    shares = [(side.n - 1) / df for side in arms]
    pooled = np.hypot(*(np.nan_to_num(std) * np.sqrt(share) for std, share in zip(stds, shares, strict=True)))
    return pooled, shares, np.where(df > 1, special.poch((df - 1) / 2, 0.5) / np.sqrt(df / 2), np.nan)


def _hedges_g(setting: Setting, name: str, arms: Arms[Any], level: Level) -> Bounds:
    """The default interval of the difference in units of the pooled deviation, widened by the error of that."""
    if isinstance(arms.arm, Moments):
        means = linearized_arms(setting, arms)
        stds = [linearize_moments(Std().formula, Std().spec(()), side) for side in arms]
    else:
        units, method = arms.units(), variance_method("auto", setting.roles)
        means, stds = (linearized_units(statistic, units, method) for statistic in (setting.statistic, Std()))
    bounds = interval(setting, name, means[0], means[1], level)
    pooled, shares, correction = _pooled(arms, [std.value for std in stds])
    scale = stds[0].scaled(shares[0] * stds[0].value / pooled).plus(stds[1], shares[1] * stds[1].value / pooled)
    difference = means[0].plus(means[1], -1)
    g, plain = difference.value / pooled * correction, difference.estimate.error / pooled
    error = np.fmax(difference.over(replace(scale, value=pooled)).estimate.error, plain)
    bounds.lower, bounds.upper = (
        g + (end - bounds.estimate) / pooled * (error / plain) * correction for end in (bounds.lower, bounds.upper)
    )
    bounds.estimate = g
    if setting.has_design:
        remark_on_arms(bounds, arms, arms.units())
    return bounds.with_fields(std_error=error * correction).withhold(pooled == 0, _NO_SCALE)


def _noncentral_t(arms: Arms[Moments], level: Level) -> Bounds:
    """For normal data with equal variances (Steiger and Fouladi, 1997)."""
    pooled, _, correction = _pooled(arms, [side.stds["value"] * np.sqrt(side.n / (side.n - 1)) for side in arms])
    (arm, control), df = (side.means["value"] for side in arms), arms.arm.n + arms.control.n - 2
    d, unit = (arm - control) / pooled, np.sqrt(1 / arms.arm.n + 1 / arms.control.n)
    lower, upper = (
        correction * unit * special.nctdtrinc(df, share, d / unit) for share in (1 - level.tail, level.tail)
    )
    bounds = Bounds.of(correction * d, lower, upper, "noncentral-t").with_fields(df=df)
    return with_arms(bounds, arm, control).withhold(pooled == 0, _NO_SCALE)
