"""The commonest call, the default mean of one short column, with nothing around its formulas.

They run on NumPy scalars here. Batches of one group would take three times as long.
"""

from __future__ import annotations

from typing import cast

import numpy as np

from ci_accessor.analyses.estimates import Estimates
from ci_accessor.data.moments import Moments
from ci_accessor.data.segments import Array
from ci_accessor.interval import Interval
from ci_accessor.job import Job
from ci_accessor.procedures.closed_form import ClosedForm
from ci_accessor.statistics.mean import SPREAD, TOO_SKEWED, Mean, mean_estimate
from ci_accessor.statistics.normal import too_skewed

MOST_ROWS = 10_000  # For longer dot products BLAS wakes its threads.
_DEFAULT_MEAN = (ClosedForm(Mean()),)


def is_default_mean(job: Job) -> bool:
    analysis = job.analysis
    if not isinstance(analysis, Estimates) or len(job.roles) > 1 or analysis.procedures != _DEFAULT_MEAN:
        return False
    return analysis.levels[0].lower and analysis.levels[0].upper


@np.errstate(all="ignore")
def default_mean(job: Job, values: Array) -> Interval | None:
    """None if anything is unusual: a missing, infinite or extreme value, equal values, or what may be 0/1 data."""
    assert isinstance(job.analysis, Estimates)
    level, n = job.analysis.levels[0], cast(Array, np.float64(len(values)))
    if n < 2 or values[0] in (0, 1):
        return None
    centre = _total(values) / n
    moments = Moments.from_sums(SPREAD, n, {"value": centre}, SPREAD.sums(_total, {}, {"value": values - centre}))
    estimate = mean_estimate(moments)
    margin = level.t(estimate.df) * estimate.error
    mean, lower, upper = float(estimate.value), float(estimate.value - margin), float(estimate.value + margin)
    if not (lower < upper and moments.is_in_range("value")):
        return None
    note = TOO_SKEWED if too_skewed(moments.shape, n) else None
    return Interval(mean, lower, upper, len(values), level.confidence, "t", note)


def _total(values: Array, times: Array | None = None) -> Array:
    total: Array = np.add.reduce(values) if times is None else values.dot(times)
    return total
