"""Degrees of freedom for clusters of very unequal size, in the manner of Bell and McCaffrey (2002)."""

from __future__ import annotations

import numpy as np

from ci_accessor.data.bounds import Bounds
from ci_accessor.data.design import Units
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.skewness import ramp

# A cluster's variance grows as its size if its rows are independent, and as the square if they move together.
_POWER = 1.5
_UNEQUAL = 2  # The design's own degrees of freedom stand unless they are this many times too many.
_ENOUGH, _FEWEST = 100, 3  # Beyond the first, t hardly changes. Under the second, the jackknife is wide already.


def balance(units: Units, sizes: Array | None = None) -> Array:
    """The share of a design's degrees of freedom that are left, given each cluster's sum of weights.

    A variance that a few large clusters decide is as uncertain as one of a few rows. Satterthwaite's formula counts
    them, from their sizes alone.
    """
    if "cluster" not in units.sample:
        return np.ones(len(units.sample))
    sizes = units.weighted_totals(None) if sizes is None else sizes
    variances = (sizes / units.by_group.broadcast(units.by_group.max(sizes))) ** _POWER
    first, second = (units.groups.sum(units.unsampled**k * units.strata.sum(variances**k)) for k in (1, 2))
    df = units.degrees_of_freedom
    excess = np.minimum(units.count * second / first**2, df / _FEWEST)
    return np.asarray(1 / (1 + np.fmax(excess - 1, 0) * ramp(excess, _UNEQUAL) * ramp(_ENOUGH * excess / df, 1)))


def with_degrees_of_freedom(bounds: Bounds, df: Array, units: Units) -> Bounds:
    """Where these are fewer than the design's own, the method says so."""
    bounds.method = bounds.method.formatted("{}-widened").where(df < units.degrees_of_freedom, bounds.method)
    return bounds.with_fields(df=df)
