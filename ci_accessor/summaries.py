"""Intervals from figures that are already summarised."""

from __future__ import annotations

from math import inf, isfinite, sqrt

import numpy as np

from ci_accessor.calls import arguments
from ci_accessor.calls.keywords import Call
from ci_accessor.data.checks import choice, number, whole_number
from ci_accessor.data.moments import Moments
from ci_accessor.data.rules import MOST_COUNTS
from ci_accessor.interval import Interval
from ci_accessor.statistics.mean import VALUE_SKEW, Mean


@np.errstate(all="ignore")
def from_stats(
    mean: float,
    std: float | None = None,
    n: int | None = None,
    confidence: float = 0.95,
    *,
    sigma: float | None = None,
    method: str = "auto",
    alternative: str = "two-sided",
) -> Interval:
    """The interval for a mean, from a sample's mean, standard deviation and size.

    Parameters
    ----------
    mean
        The sample's mean.
    std
        The sample's standard deviation, with divisor n - 1. Gives Student's t interval.
    n
        The number of rows.
    confidence
        The share of such intervals that should hold the true mean.
    sigma
        The population's standard deviation, if known, in place of `std`. Gives the z interval.
    method
        "auto", "t" or "z".
    alternative
        "two-sided", "less" (an upper bound only) or "greater" (a lower bound only).

    Examples
    --------
    >>> import ci_accessor
    >>> f"{ci_accessor.from_stats(mean=4.8, std=0.4, n=30):.2f}"
    '4.80 [4.65, 4.95]'
    """
    level, call = arguments.level(confidence, alternative), Call("from_stats", {"sigma": sigma})
    method = choice("method", method, ("auto", "t", "z"))
    procedure = call.closed_form(Mean(sigma), "t" if method == "auto" and sigma is None else method)
    if (std is None) == (sigma is None):
        raise TypeError(
            f"std={std!r} and sigma={sigma!r}: give the sample's std or the population's sigma, not both or neither."
        )
    rows = whole_number("n", n, 1, MOST_COUNTS)
    if not isfinite(centre := number("mean", mean)):
        raise ValueError(f"mean={mean!r} must be a finite number.")
    spread = 0.0 if std is None else number("std", std)
    if not 0 <= spread < inf:
        raise ValueError(f"std={std!r} must be a finite number, not negative.")
    one = np.ones(1)
    stds, skew = {"value": spread * sqrt(1 - 1 / rows) * one}, dict.fromkeys(VALUE_SKEW.comoments, 0 * one)
    bounds = procedure.bounds(Moments(rows * one, {"value": centre * one}, stds, skew), level)
    return Interval(
        centre,
        bounds.lower.item(),
        bounds.upper.item(),
        rows,
        level.confidence,
        bounds.method.item(),
        bounds.note.item(),
    )
