"""The ways to bound a difference or a ratio. Each gives both sides, and the arms' own estimates as extras."""

from __future__ import annotations

from math import inf

import numpy as np

from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array
from ci_accessor.data.units import Units
from ci_accessor.procedures.arms import Arms
from ci_accessor.procedures.bootstrap import Bootstrap, remark_on_textbook
from ci_accessor.procedures.closed_form import ClosedForm
from ci_accessor.procedures.finish import Data
from ci_accessor.resampling.draws import Draws, Plan
from ci_accessor.resampling.effects import EffectSource
from ci_accessor.resampling.methods import METHODS, bootstrap
from ci_accessor.statistics.base import IDENTITY, LOG, Statistic
from ci_accessor.statistics.mean import Mean, mean_estimate
from ci_accessor.statistics.normal import Estimate, too_skewed
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.quantile import Quantile, open_past
from ci_accessor.statistics.ratio import Ratio, ratio_estimate
from ci_accessor.statistics.survey import Survey, remark_on_design, survey_method
from ci_accessor.statistics.two_samples import miettinen_nurminen, mover, paired_correlation


def with_arms(bounds: Bounds, arm: Array, control: Array) -> Bounds:
    bounds.extra = {"arm_estimate": arm, "control_estimate": control}
    return bounds


def effect_limits(statistic: Statistic, *, ratio: bool) -> tuple[float, float]:
    low, high = statistic.limits
    return (0.0 if low >= 0 else -inf, inf) if ratio else (low - high, high - low)


def by_standard_errors(arms: Arms[Data], level: Level, method: str, *, ratio: bool) -> Bounds:
    """Welch's interval or Fieller's, for means and for ratios of sums."""
    surveys = [Survey(side) for side in arms if isinstance(side, Sample)]
    moments = [side for side in arms if isinstance(side, Moments)]
    arm, control = [*(_of_survey(survey, method) for survey in surveys), *map(_of_moments, moments)]
    bounds = arm.over(control).fieller(level, method) if ratio else arm.minus(control).student(level, method)
    if moments and "other" not in moments[0].spread:
        skewed = _is_too_skewed(moments, arm.error, control.error * (bounds.estimate if ratio else 1))
        bounds.remark(skewed & bounds.unremarked(), "too skewed for its size: use method='studentized-limited'")
    for survey in surveys:
        remark_on_design(bounds, survey.units)
    return with_arms(bounds, arm.value, control.value)


def _of_survey(survey: Survey, method: str) -> Estimate:
    columns = survey.sample.columns
    return survey.ratio(columns["value"], columns.get("other"), survey_method(method, columns))


def _of_moments(moments: Moments) -> Estimate:
    return ratio_estimate(moments) if "other" in moments.spread else mean_estimate(moments)


def _is_too_skewed(sides: list[Moments], arm_error: Array, control_error: Array) -> Array:
    """The skews of two arms cancel in so far as their sizes and errors are alike."""
    arm, control = sides
    pooled = (np.nan_to_num(arm.shape) * arm.n + np.nan_to_num(control.shape) * control.n) / (arm.n + control.n)
    error, n = np.hypot(arm_error, control_error), np.minimum(arm.n, control.n)
    left = (arm_error / error) ** 3 * np.sqrt(n / arm.n) - (control_error / error) ** 3 * np.sqrt(n / control.n)
    return too_skewed(pooled * left, n)


def of_proportions(arms: Arms[Data], level: Level, method: str, *, ratio: bool, paired: bool) -> Bounds:
    arm, control = (Proportion().binomial(side, level) for side in arms)
    correlation: Array | float = 0.0
    if paired:
        assert isinstance(arms.arm, Sample) and isinstance(arms.control, Sample)
        both = arms.arm.average(arms.arm["value"] * arms.control["value"])
        correlation = paired_correlation(both, arm.p, control.p, arms.arm.n)
    if method == "miettinen-nurminen":
        bounds = miettinen_nurminen(arm, control, level)
    else:
        bounds = mover(arm.interval(level), control.interval(level), method, ratio=ratio, correlation=correlation)
    for side in arms:
        if isinstance(side, Sample) and side.surveyed:
            remark_on_design(bounds, Units.of(side), few="cluster" in side)
    return with_arms(bounds.clipped(*effect_limits(Proportion(), ratio=ratio)), arm.p, control.p)


def of_paired_means(arms: Arms[Sample], level: Level, method: str, plan: Plan, *, ratio: bool) -> Bounds:
    """A pair is one row: of differences, or of a numerator and a denominator."""
    arm, control = (side["value"] for side in arms)
    pairs = arms.arm.with_columns(other=control) if ratio else arms.arm.with_columns(value=arm - control)
    statistic = Ratio() if ratio else Mean()
    procedure = Bootstrap(statistic, method, plan) if method in METHODS else ClosedForm(statistic, method)
    return with_arms(procedure.bounds(pairs, level), *map(Mean().estimate, arms))


def by_own_intervals(arms: Arms[Data], level: Level, each_arm: ClosedForm | Bootstrap, *, ratio: bool) -> Bounds:
    arm, control = (each_arm.bounds(side, level) for side in arms)
    bounds = mover(arm, control, "mover", ratio=ratio)
    bounds.note = control.note.where(arm.unremarked(), arm.note)
    missing = np.isnan([arm.lower, arm.upper, control.lower, control.upper]).any(axis=0)
    bounds.lower[missing] = bounds.upper[missing] = np.nan
    return with_arms(bounds.clipped(*effect_limits(each_arm.statistic, ratio=ratio)), arm.estimate, control.estimate)


def by_resampling(
    arms: Arms[Sample], level: Level, procedure: Bootstrap, *, ratio: bool, paired: bool, textbook: bool
) -> Bounds:
    statistic, draws = procedure.statistic, Draws(procedure.plan)
    limits = effect_limits(statistic, ratio=ratio)
    procedure.check_resamples(level)
    arm, control = (procedure.resampler(side, draws, paired=paired) for side in arms)
    source = EffectSource(arm, control, ratio=ratio, paired=paired)
    bounds = bootstrap(source, level, procedure.method, statistic, LOG if limits[0] == 0 else IDENTITY)
    if textbook:
        remark_on_textbook(bounds, np.minimum(arms.arm.n, arms.control.n), limits, level)
    for side in arms:
        statistic.caution(side, bounds)
    source.remark(bounds)
    if not textbook and isinstance(statistic, Quantile):
        _open_where_an_arm_is(bounds, statistic, source, level)
    return with_arms(bounds if textbook else bounds.clipped(*limits), arm.estimate, control.estimate)


def _open_where_an_arm_is(bounds: Bounds, quantile: Quantile, source: EffectSource, level: Level) -> None:
    arm, control = source.arm, source.control
    rises_with = (control.estimate >= 0, arm.estimate < 0) if source.ratio else np.array([[True], [False]])
    for side, rises in zip((arm, control), rises_with, strict=True):
        own = Bounds.missing(side.estimate, "")
        quantile.open_short_sides(own, side.scheme.effective_size, level, open_past(level))
        below, above = np.isinf(own.lower), np.isinf(own.upper)
        bounds.lower[np.where(rises, below, above)] = -inf
        bounds.upper[np.where(rises, above, below)] = inf
        bounds.note = own.note.formatted("in an arm, {}").where(below | above, bounds.note)
