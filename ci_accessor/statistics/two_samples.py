"""Formulas for the difference or ratio of two proportions, or of any two estimates with intervals."""

from __future__ import annotations

import numpy as np

from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.segments import Array, power_of_two
from ci_accessor.statistics.proportion import Binomial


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
    return Bounds.of(estimate, end(arm.lower, control.upper, -1), end(arm.upper, control.lower, 1), method)


def paired_correlation(both: Array, first: Array, second: Array, n: Array) -> Array:
    """Phi of two paired proportions, with the continuity correction of Newcombe's (1998) method 10."""
    covariance = both - first * second
    covariance = np.where(covariance > 0, np.maximum(covariance - 1 / (2 * n), 0), covariance)
    variances = first * (1 - first) * second * (1 - second)
    return np.where(variances > 0, covariance / np.sqrt(variances), 0)


def miettinen_nurminen(arm: Binomial, control: Binomial, level: Level) -> Bounds:
    """The ratios that the score test does not reject, by bisection on their logarithm."""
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
