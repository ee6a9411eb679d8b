"""The last step of every interval: no missing or empty interval goes without its reason."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.design import Units
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Data, Statistic

# Under this many units, intervals under a design fell below 90% in the coverage benchmark.
FEW_UNITS = 30
BIASED = "the statistic is biased in resamples, which repeat rows: it may cover too rarely"
CENSUS = "the whole population was measured"


def explain(bounds: Bounds, level: Level, statistic: Statistic, fewest: Array, infinite: Callable[[], Array]) -> Bounds:
    """Give a note to each interval that is missing, infinite or of no width, and has none yet."""
    width = bounds.upper - bounds.lower
    ordinary = (width > 0) & (width < np.inf)
    if np.count_nonzero(ordinary) == len(ordinary):
        return bounds
    # Ties may rightly leave a quantile no room, and at a one-sided half both sides meet.
    if len(statistic.quantiles) != 1 and np.all(level.tail != 0.5):
        bounds.remark(
            (width == 0) & ~bounds.note.mentions(CENSUS) & ~bounds.note.mentions(BIASED),
            "no width: the values are equal, or nearly all are",
        )
    failed = np.isnan(bounds.lower) | np.isnan(bounds.upper) | (np.isinf(bounds.estimate) & bounds.unremarked())
    bounds.explain(failed & (bounds.unremarked() | bounds.note.mentions("cover too rarely")), statistic.undefined)
    bounds.explain(failed & (fewest == 1), "needs at least 2 rows")
    is_open = (np.isinf(bounds.lower) & level.lower) | (np.isinf(bounds.upper) & level.upper)
    bounds.remark(
        is_open & ~bounds.note.mentions("bound") & ~bounds.note.mentions("too few"),
        "these rows leave a bound open; needs more rows",
    )
    overflowed = np.isinf(bounds.estimate) & (bounds.lower == bounds.upper)
    bounds.withhold(overflowed, "too large for a float; rescale the column")
    spoilt = ~np.isfinite(width) & infinite()
    return bounds.explain(spoilt, "the values include an infinity; filter it out")


def open_unwanted(bounds: Bounds, level: Level, limits: tuple[float, float]) -> Bounds:
    """Put the unused side of a one-sided interval at the end of the statistic's range."""
    if not level.lower:
        bounds.lower = np.where(np.isnan(bounds.lower) & np.isnan(bounds.upper), np.nan, limits[0])
    if not level.upper:
        bounds.upper = np.where(np.isnan(bounds.lower) & np.isnan(bounds.upper), np.nan, limits[1])
    return bounds


def finish(bounds: Bounds, statistic: Statistic, data: Data, level: Level) -> Bounds:
    return open_unwanted(explain(bounds, level, statistic, data.n, data.has_infinity), level, statistic.limits)


def remark_on_design(bounds: Bounds, units: Units, *, few: bool = True) -> Bounds:
    """Say where a design has too few units to estimate a variance well."""
    sample = units.sample
    noun = "clusters" if "cluster" in sample else "rows"
    if few and "weights" in sample:
        remark_on_weights(bounds, sample.effective_size)
    if few and "cluster" in sample:
        bounds.remark(units.count < FEW_UNITS, f"under {FEW_UNITS} clusters: it may cover too rarely")
    if "strata" in sample:
        lonely = units.groups.any((units.sampled == 1) & (units.unsampled > 0))
        bounds.remark(lonely, f"a stratum has under 2 {noun}, so its variance is unknown; merge it with another")
    if "population" in sample:
        bounds.explain(units.groups.sum(units.unsampled) == 0, CENSUS)
    within = " in some stratum" if "strata" in sample else ""
    return bounds.withhold(units.degrees_of_freedom < 1, f"needs at least 2 {noun}{within}")


def remark_on_weights(bounds: Bounds, effective_size: Array) -> Bounds:
    note = f"the weights leave under {FEW_UNITS} effective rows: it may cover too rarely"
    return bounds.remark(effective_size < FEW_UNITS, note)
