"""The last step of every interval: no missing or empty interval goes without its reason."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.quantile import Quantile

Data = Sample | Moments


def explain(bounds: Bounds, level: Level, statistic: Statistic, fewest: Array, infinite: Callable[[], Array]) -> Bounds:
    """Give a note to each interval that is missing, infinite or of no width, and has none yet."""
    width = bounds.upper - bounds.lower
    ordinary = (width > 0) & (width < np.inf)
    if np.count_nonzero(ordinary) == len(ordinary):
        return bounds
    # Ties may rightly leave a quantile no room, and at a one-sided half both sides meet.
    if not isinstance(statistic, Quantile) and level.tail != 0.5:
        bounds.remark(width == 0, "no width: the values are equal, or nearly all are")
    failed = np.isnan(bounds.lower) | np.isnan(bounds.upper) | (np.isinf(bounds.estimate) & bounds.unremarked())
    bounds.remark(failed & bounds.unremarked(), statistic.undefined)
    bounds.remark(failed & (fewest == 1), "needs at least 2 rows")
    is_open = (np.isinf(bounds.lower) & level.lower) | (np.isinf(bounds.upper) & level.upper)
    bounds.remark(is_open & bounds.unremarked(), "these rows leave a bound open; needs more rows")
    overflowed = np.isinf(bounds.estimate) & (bounds.lower == bounds.upper)
    bounds.withhold(overflowed, "too large for a float; rescale the column")
    spoilt = ~np.isfinite(width) & infinite()
    return bounds.remark(spoilt, "the values include an infinity; filter it out")


def open_unwanted(bounds: Bounds, level: Level, limits: tuple[float, float]) -> Bounds:
    """Put the unused side of a one-sided interval at the end of the statistic's range."""
    if not level.lower:
        bounds.lower = np.where(np.isnan(bounds.lower) & np.isnan(bounds.upper), np.nan, limits[0])
    if not level.upper:
        bounds.upper = np.where(np.isnan(bounds.lower) & np.isnan(bounds.upper), np.nan, limits[1])
    return bounds


def finish(bounds: Bounds, statistic: Statistic, data: Data, level: Level) -> Bounds:
    return open_unwanted(explain(bounds, level, statistic, data.n, data.has_infinity), level, statistic.limits)
