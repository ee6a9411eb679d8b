"""The method of variance estimates recovery: a contrast's interval from each arm's own."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.comparison.arms import Arms
from ci_accessor.comparison.resampling import by_resampling
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.data.bounds import Bounds, Level, piecewise
from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.data.texts import Texts
from ci_accessor.kernels.segments import Array, power_of_two
from ci_accessor.statistics.base import Method
from ci_accessor.statistics.closed_form import ClosedForm
from ci_accessor.statistics.linearization import by_influence
from ci_accessor.statistics.proportion import Binomial
from ci_accessor.statistics.quantile import Quantile, widen_past
from ci_accessor.statistics.ranking import delong_error
from ci_accessor.statistics.skewness import corrected, ramp

_ROWS_IN_A_TAIL = 50  # With this many beyond the quantile in each arm, the percentile interval covers well.
_UNITS_THAT_DIFFER = 10  # From this many, the linearized difference met the benchmark's target on its tuning set.


def of_closed_forms(setting: Setting) -> dict[str, Method]:
    each_arm = ClosedForm(setting.statistic, setting.roles)
    moments = None if setting.paired else each_arm.moments

    def default(arms: Arms[Any], level: Level) -> Bounds:
        combine = _of_own_intervals if setting.is_ratio or not arms.dependent else _of_differences
        return combine(setting, each_arm, arms, level)

    return {"auto": Method(default, moments), "mover": Method(partial(_of_own_intervals, setting, each_arm), moments)}


def _of_differences(setting: Setting, each_arm: ClosedForm, arms: Arms[Sample], level: Level) -> Bounds:
    """Where arms share their units, what their own intervals allow for skew and for rare events mostly cancels.

    So the interval is Student's on each unit's difference in influence, which for two AUCs is DeLong's. Where few units
    make up that variance it is itself uncertain, and the interval reaches out to the MOVER's.
    """
    arm, control = (by_influence(setting.statistic, units) for units in arms.units())
    first, second = (each_arm.bounds(side, level) for side in arms)
    by_mover = _combined(setting, first, second, _shrunk(arm.correlation(control), arms))
    difference = arm.plus(control, -1)
    own = corrected(replace(difference.estimate, value=by_mover.estimate), level, "linearized")
    count = difference.influences[0].effective_units
    reach = np.where(count > 0, ramp(_UNITS_THAT_DIFFER / count, 1), 1)
    # An arm at the end of its range has no influence to show.
    reach[(arm.estimate.error == 0) | (control.estimate.error == 0) | ~np.isfinite(by_mover.upper - by_mover.lower)] = 1
    for side, beyond in (("lower", np.minimum), ("upper", np.maximum)):
        near, far = getattr(own, side), getattr(by_mover, side)
        near = np.where(np.isnan(near), far, near)
        setattr(by_mover, side, np.where(reach == 1, beyond(near, far), near + reach * (beyond(near, far) - near)))
    by_mover.method = own.method.where(reach == 0, by_mover.method)
    return by_mover.with_fields(**own.extra).clipped(*setting.limits)


def of_placements(setting: Setting) -> dict[str, Method]:
    """DeLong's difference of two AUCs."""
    each_arm = ClosedForm(setting.statistic, setting.roles)

    def delong(arms: Arms[Sample], level: Level) -> Bounds:
        arm, control = (each_arm.bounds(side, level) for side in arms)
        error = np.hypot(arm.field("std_error"), control.field("std_error"))
        if arms.paired:
            pulls = np.subtract(*(cast(Array, setting.statistic.influence(side)) for side in arms))
            error = delong_error(arms.arm, pulls)
        bounds = Bounds.around(arm.estimate - control.estimate, level.z * error, "delong")
        return _of_both(setting, bounds.with_fields(std_error=error), arm, control)

    return {} if setting.is_ratio or setting.has_design else {"delong": Method(delong)}


def of_bootstraps(setting: Setting) -> dict[str, Method]:
    if setting.paired or (setting.is_ratio and setting.statistic.limits[0] < 0):
        return {}
    each_arm = Bootstrap(setting.statistic, setting.roles, "auto", setting.plan)

    def interval(arms: Arms[Sample], level: Level) -> Bounds:
        if arms.joint:  # The arms' own intervals do not tell how they vary together.
            return by_resampling(setting, "auto", arms, level)
        return _of_own_intervals(setting, each_arm, arms, level)

    return dict.fromkeys(("auto", "mover"), Method(interval, resamples=2 * each_arm.resamples))


def of_poisson_counts(setting: Setting) -> dict[str, Method]:
    if setting.paired or setting.has_design:
        return {}
    each_arm = ClosedForm(setting.statistic, setting.roles, "exact")

    def exact(arms: Arms[Moments], level: Level) -> Bounds:
        bounds = _of_own_intervals(setting, each_arm, arms, level)
        if setting.is_ratio:  # Given their sum, the arm's events are binomial (Przyborowski and Wilenski, 1940).
            (first, second), exposures = (
                [side.n * side.means[name] for side in arms] for name in ("value", "exposure")
            )
            share = Binomial.of(first / (first + second), first + second).interval(level, "exact")
            bounds.lower, bounds.upper = (
                end / (1 - end) * exposures[1] / exposures[0] for end in (share.lower, share.upper)
            )
        bounds.method[:] = "exact"
        return bounds

    return {"exact": Method(exact, each_arm.moments)}


def of_tail_quantiles(setting: Setting) -> dict[str, Method]:
    """Resamples of a small arm seldom reach its population's tail, which that arm's own widened bounds allow for."""
    quantile = cast(Quantile, setting.statistic)
    if setting.paired or setting.has_design:
        return {}
    each_arm, beyond = Bootstrap(quantile, setting.roles, "auto", setting.plan), min(quantile.q, 1 - quantile.q)

    def by_mover(arms: Arms[Sample], level: Level) -> Bounds:
        own = [each_arm.bounds(side, level) for side in arms]
        for bounds, side in zip(own, arms, strict=True):
            bounds.note = Texts.same(len(side), None)
            quantile.open_short_sides(bounds, side.n, level, widen_past(level))
            bounds.note = bounds.note.formatted("in an arm, {}")
        return _combined(setting, own[0], own[1], 0.0)

    def default(arms: Arms[Sample], level: Level) -> Bounds:
        thin = (np.minimum(arms.arm.n, arms.control.n) * beyond < _ROWS_IN_A_TAIL) & (beyond < 0.25)
        return piecewise(
            arms, [(thin, lambda some: by_mover(some, level))], lambda some: by_resampling(setting, "auto", some, level)
        )

    return {
        "auto": Method(default, resamples=2 * setting.plan.resamples),
        "mover": Method(by_mover, resamples=2 * each_arm.resamples),
    }


def correlation_of(setting: Setting, arms: Arms[Any]) -> Array | float:
    """Of the errors of the two arms' estimates."""
    if not arms.dependent:
        return 0.0
    arm, control = (by_influence(setting.statistic, units) for units in arms.units())
    return arm.correlation(control)


def _shrunk(correlation: Array | float, arms: Arms[Any]) -> Array:
    """With few rows on which the arms disagree, the correlation is overstated. At a half, Newcombe corrects it so."""
    return np.where(
        correlation > 0, np.maximum(correlation - 2 / np.minimum(arms.arm.n, arms.control.n), 0), correlation
    )


def _of_own_intervals(setting: Setting, each_arm: ClosedForm | Bootstrap, arms: Arms[Any], level: Level) -> Bounds:
    arm, control = (each_arm.bounds(side, level) for side in arms)
    return _combined(setting, arm, control, _shrunk(correlation_of(setting, arms), arms))


def _combined(setting: Setting, arm: Bounds, control: Bounds, correlation: Array | float) -> Bounds:
    bounds = mover(arm, control, "mover", ratio=setting.is_ratio, correlation=correlation)
    if setting.is_ratio and setting.limits[0] < 0:
        bounds.lower, bounds.upper = _signed_ratio(arm, control)
    return _of_both(setting, bounds, arm, control)


def _of_both(setting: Setting, bounds: Bounds, arm: Bounds, control: Bounds) -> Bounds:
    """With the arms' estimates and notes, and missing where either's bounds are."""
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


def _signed_ratio(arm: Bounds, control: Bounds) -> tuple[Array, Array]:
    """The ratios r for which the interval of `arm - r * control` holds zero. Unbounded if the control's holds it."""
    unit = np.where(control.estimate < 0, -1, 1) * power_of_two(np.abs(control.estimate))
    (a, a_low, a_high), (c, c_low, c_high) = (
        (own.estimate / unit, *np.sort([own.lower / unit, own.upper / unit], axis=0)) for own in (arm, control)
    )

    def upper(a: Array, a_high: Array) -> Array:
        a_gap, c_gap = a_high - a, np.where(a_high > 0, c - c_low, c_high - c)
        root = np.sqrt(np.maximum((a * c_gap) ** 2 + (c * c - c_gap**2) * a_gap**2, 0))
        value = np.where(a >= 0, (a * c + root) / (c * c - c_gap**2), (a * a - a_gap**2) / (a * c - root))
        return np.where(np.isinf(a_gap), np.inf, np.where(np.isinf(c_gap) | ((a == 0) & (a_gap == 0)), 0, value))

    return np.where(c_low > 0, -upper(-a, -a_low), -np.inf), np.where(c_low > 0, upper(a, a_high), np.inf)
