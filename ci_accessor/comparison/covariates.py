"""Regression adjustment for covariates that the arms cannot have changed: CUPED, in the form of Lin (2013).

Each arm has its own least-squares slopes. Its adjusted mean is what they predict at the covariates' mean in both arms
together, which is a formula of sums like any other. A missing covariate counts as a category of its own.
"""

from __future__ import annotations

from functools import partial
from typing import Any, cast

import numpy as np

from ci_accessor.comparison.arms import Arms
from ci_accessor.comparison.regression import adjusted_moments, adjusted_rows, regressors
from ci_accessor.comparison.setting import Setting
from ci_accessor.comparison.student import interval, remark_on_arms
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec, Term
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array, nest, split
from ci_accessor.statistics.base import Method
from ci_accessor.statistics.linearization import VARIANCE_METHODS, variance_method, with_errors
from ci_accessor.statistics.mean import NOT_BINARY
from ci_accessor.statistics.ratio_of_sums import RatioOfSums

MOST_CATEGORIES = 100
_MOST_TO_STREAM = 4  # Their co-moments grow as the cube of the number of covariates.
_ROWS_PER_SLOPE = 3  # With fewer, fitting the slopes costs more than it gains.
_FEWEST_EVENTS = 10  # With fewer of one outcome, only a score interval covers.
_MOST_HELD = 2**22  # Entries of covariance matrices.


def methods(setting: Setting) -> dict[str, Method]:
    statistic = setting.statistic
    if not statistic.is_plain_ratio:
        raise ValueError(
            f"covariates= adjusts means, proportions and ratios, not {statistic.name}. Leave it out, or give it only "
            "to the metrics that take it."
        )
    if setting.effect not in ("difference", "ratio", "lift"):
        raise ValueError(
            f"covariates= is for a difference, ratio or lift. An adjusted {setting.effect} would be another quantity."
        )
    if setting.paired:
        raise ValueError(
            "covariates= cannot be combined with pairs, which are already alike in them. Leave out one of them."
        )
    base, names = "fieller" if setting.is_ratio else "welch", VARIANCE_METHODS if setting.has_design else ()
    default = variance_method("auto", setting.roles) if setting.has_design else base
    spec = None
    if not (setting.has_design or setting.categorical) and len(setting.covariates) <= _MOST_TO_STREAM:
        spec = with_errors(MomentSpec(_sums(setting) | regressors(setting.covariates))) | NOT_BINARY
    table = {
        name + end: Method(partial(_interval, setting, name + end), spec)
        for name in (base, *names)
        for end in ("", "-hall")
    }
    return {"auto": table[f"{default}-hall"], **table}


def _sums(setting: Setting) -> dict[str, Term]:
    return cast(RatioOfSums, setting.statistic).sums(setting.roles)


def without_covariates(setting: Setting, side: Sample | Moments) -> Sample | Moments:
    return side.without(*setting.covariates) if isinstance(side, Sample) else side


def cannot_be_adjusted(setting: Setting, arms: Arms[Any]) -> Array:
    too_few = np.zeros(len(arms), bool)
    for side in arms:
        moments = side.moments(MomentSpec(_sums(setting)) | NOT_BINARY)
        if isinstance(side, Moments):
            slopes = sum(side.stds[name] > 0 for name in regressors(setting.covariates))
        else:
            by_role = {role: _slopes_of(side, role, role in setting.categorical) for role in setting.covariates}
            slopes = sum(by_role.values())
            if "cluster" in side:
                too_few |= _too_few_clusters(side, by_role)
        too_few |= (side.n < _ROWS_PER_SLOPE * (1 + slopes)) | moments.has_infinity()
        hits, *trials = (moments.means[name] * side.n for name in _sums(setting))
        is_proportion = setting.statistic.limits[1] == 1 or (not trials and ~moments.flags["not 0/1"])
        too_few |= is_proportion & (np.minimum(hits, (trials[0] if trials else side.n) - hits) < _FEWEST_EVENTS - 0.5)
    return too_few


def _slopes_of(sample: Sample, role: str, is_categorical: bool) -> Array:
    if is_categorical:
        return nest(sample.groups.owner(), len(sample), sample[role] + 1)[1].sizes - 1
    return np.asarray(1 + sample.groups.any(~np.isfinite(sample[role])))


def _too_few_clusters(sample: Sample, slopes: dict[str, Array]) -> Array:
    """A covariate that is the same throughout each cluster has only the clusters to fit its slopes."""
    units, between = Units.of(sample), np.zeros(len(sample))
    for role, own in slopes.items():
        values, example = np.nan_to_num(sample[role]), np.empty(units.by_group.sizes.sum())
        example[units.of_row] = values
        between += own * ~sample.groups.any(values != example[units.of_row])
    return np.asarray((between > 0) & (units.by_group.sizes < _ROWS_PER_SLOPE * (1 + between)))


def _interval(setting: Setting, name: str, arms: Arms[Any], level: Level) -> Bounds:
    if isinstance(arms.arm, Moments):
        adjusted = adjusted_moments(list(_sums(setting)), setting.covariates, arms)
    else:
        width = len(setting.covariates) * 2 + sum(
            int(side[role].max()) for side in arms for role in setting.categorical
        )
        if len(arms) > (most := max(_MOST_HELD // width**2, 1)):
            parts = (np.arange(some.start, some.stop) for some in split(len(arms), most))
            return Bounds.combine([_interval(setting, name, arms.take(some), level.take(some)) for some in parts])
        adjusted = adjusted_rows(
            setting, MomentSpec(_sums(setting)), arms, variance_method(name.removesuffix("-hall"), setting.roles)
        )
    statistic = cast(RatioOfSums, setting.statistic)
    arm, control = (
        statistic.of_means(*(whole for whole, _ in side)).transformed(statistic.transform) for side in adjusted
    )
    own = [statistic.of_means(*(own for _, own in side)).transformed(statistic.transform).estimate for side in adjusted]
    bounds = interval(setting, name, arm, control, level, own).clipped(*setting.limits)
    return remark_on_arms(bounds, arms, arms.units()) if setting.has_design else bounds
