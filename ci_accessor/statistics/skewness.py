"""Corrections of Student's interval for skew, by Hall's (1992) cubic transformation of t.

A sample that lacks its population's long tail has a low mean and a low variance, so t misses on that side. The
thresholds here were chosen on the tuning set of the coverage benchmark.
"""

from __future__ import annotations

from functools import reduce

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.student import Estimate, skew_variance

# Student's interval stands while the estimate's skew is under this, or within the noise of normal samples. That
# leaves it exactly on about 88% of them, at any size.
_HARMLESS_SKEW = 0.05
_ERRORS_OF_ONE_SAMPLE, _ERRORS_OF_TWO = 1.6, 1.9
# The least and greatest multiples of t. Past 2.5 the cube root turns vertical; 1.15 keeps equal arms near Welch's.
_SHORT_SIDE, _LONG_SIDE, _LONG_SIDE_OF_TWO = 0.95, 2.5, 1.15
_SIGNS = np.array([[-1], [1]])  # Below the estimate, the skew acts the other way.


def ramp(size: Array, start: Array | float) -> Array:
    """Zero up to `start`, and one from a quarter past it, so that no correction sets in with a jump."""
    return np.asarray(np.fmin(np.fmax(4 * (size / start - 1), 0), 1))


def _noise(n: Array) -> Array:
    """The standard deviation of the estimated skew of the mean of `n` normal values."""
    return np.where(n > 2, np.sqrt(skew_variance(n) / n), np.inf)


def _hall(t: Array, skew: Array, least: float, most: float) -> Array:
    """The critical value above the estimate: the inverse of the transformation, at t."""
    shifted = t + skew / 6
    root = np.cbrt(1 - skew * shifted)
    multiple, is_long = 3 * shifted / (1 + root + root * root) / t, skew * t > 0
    return np.asarray(t * np.fmax(np.fmin(multiple, np.where(is_long, most, 1)), np.where(is_long, 1, least)))


def critical_values(estimate: Estimate, level: Level) -> tuple[Array, Array, Array]:
    """Those below and above the estimate, and where they are not Student's."""
    t, skew = level.t(estimate.df), estimate.skew
    if not np.count_nonzero(matters := np.abs(skew) > _HARMLESS_SKEW):
        return t, t, matters
    if estimate.parts:
        noises = ((own.error / estimate.error) ** 3 * np.minimum(_noise(own.units), 1) for own in estimate.parts)
        seen, noise, least, most = skew, _ERRORS_OF_TWO * reduce(np.hypot, noises), 1.0, _LONG_SIDE_OF_TWO
    else:
        seen, units = estimate.evidence or (skew, estimate.units)
        noise, least, most = _ERRORS_OF_ONE_SAMPLE * _noise(units), _SHORT_SIDE, _LONG_SIDE
    weight = np.minimum(ramp(np.abs(seen), np.maximum(noise, _HARMLESS_SKEW)), ramp(np.abs(skew), _HARMLESS_SKEW))
    some, sides = weight.nonzero()[0], np.array([t, t])
    sides[:, some] += weight[some] * (_hall(t[some], _SIGNS * skew[some].clip(-1, 1), least, most) - t[some])
    return sides[0], sides[1], weight > 0


def corrected(estimate: Estimate, level: Level, method: str) -> Bounds:
    estimate = estimate.balanced()
    below, above, changed = critical_values(estimate, level)
    value, error = estimate.value, estimate.error
    bounds = Bounds.of(value, value - below * error, value + above * error, method)
    return named_corrected(bounds, changed | (estimate.balance < 1), method).with_fields(
        std_error=error, df=estimate.df
    )


def named_corrected(bounds: Bounds, changed: Array, method: str) -> Bounds:
    if np.count_nonzero(changed):
        bounds.method[changed] = f"{method}-hall"
    return bounds


def unseen_tail(arm: Estimate, control: Estimate, t: Array) -> tuple[Array, Array]:
    """For each arm, a further standard error, signed as the tail that it stands for.

    A small arm often lacks the tail that both arms show together. With no buyer at all it has no error for a critical
    value to multiply. So it is moved as Wilson's interval moves a proportion, by the rate at which its variance would
    grow with its mean. Half of Wilson's move was enough to keep each side's misses under 4%.
    """
    error, sides = np.hypot(arm.error, control.error), (arm, control)
    squares = [(own.error / error) ** 2 * own.units * (own.units - 1) for own in sides]
    cubes = sum(total**1.5 * own.skew for total, own in zip(squares, sides, strict=True))
    noise = np.hypot(
        *(total**1.5 * np.minimum(_noise(own.units), 1) for total, own in zip(squares, sides, strict=True))
    )
    growth = cubes / sum(squares) * np.abs(1 / arm.units - 1 / control.units)
    weight = ramp(np.abs(cubes), _ERRORS_OF_TWO * noise) * ramp(np.abs(growth), _HARMLESS_SKEW)
    step = np.where(weight > 0, weight * growth * error * np.maximum(t, 0) / 4, 0)
    return step * (arm.units < control.units), step * (arm.units > control.units)
