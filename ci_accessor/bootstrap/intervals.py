"""From a source of replicates to bounds, by each bootstrap method."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import special

from ci_accessor.bootstrap.by_ranks import OrderResampler
from ci_accessor.bootstrap.distribution import SIMPLE, Distribution, Ends, Replicates, bca
from ci_accessor.bootstrap.exact import ExactQuantile
from ci_accessor.bootstrap.resampler import ReplicateSource
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.kernels.segments import Array
from ci_accessor.kernels.threads import each
from ci_accessor.statistics.base import Link, Statistic
from ci_accessor.statistics.explanations import BIASED

TEXTBOOK = ("percentile", "basic", "normal", "bca", "studentized")
REFINED = ("studentized-limited", "percentile-widened", "percentile-expanded", "bca-expanded")
METHODS = TEXTBOOK + REFINED

# In standard errors. Past it, resamples are too unlike the sample for a correction, as for a count of distinct values.
_MOST_BIAS = 1.0
SOME_UNDEFINED = "undefined on some resamples, which were left out"
TOO_BIASED = "the statistic is biased in resamples, which repeat rows, and too much so to give bounds"
_AT_AN_EXTREME = "no resample passes the estimate on one side, as for extremes, so that bound cannot be trusted"

Compute = Callable[[Array, slice], Array]


def all_replicates(source: ReplicateSource, compute: Compute, groups: Array) -> Array:
    ranges = source.draws.ranges
    if len(ranges) == 1:
        return compute(groups, ranges[0])
    values = np.empty((len(groups), source.draws.resamples))

    def fill(resample_range: slice) -> None:
        values[:, resample_range] = compute(groups, resample_range)

    each(fill, ranges, threads=source.threads)
    return values


def bootstrap(
    source: ReplicateSource, level: Level, method: str, statistic: Statistic, link: Link, *, exact: bool = False
) -> Bounds:
    """With `exact`, the source is a single quantile whose distribution is computed, not simulated."""
    family, _, refinement = method.partition("-")
    estimate = source.estimate
    acceleration = source.error_and_acceleration()[1] if family == "bca" else estimate

    error, is_function = np.full(len(estimate), np.nan), statistic.computed_from == "rows"
    least, greatest, below = (np.full(len(estimate), np.nan) for _ in range(3))

    def ends(distribution: Distribution, groups: Array | slice) -> Ends:
        if level.details and family != "studentized":
            error[groups] = distribution.std()
        if is_function and isinstance(distribution, Replicates):
            least[groups], greatest[groups] = (
                extreme.reduce(distribution.values, axis=1) for extreme in (np.fmin, np.fmax)
            )
            below[groups] = distribution.share_below(estimate[groups])
        if family == "bca":
            return bca(distribution, estimate[groups], level, acceleration[groups])
        return SIMPLE["percentile" if family == "studentized" else family](distribution, estimate[groups], level)

    if exact:
        assert isinstance(source, OrderResampler)
        bounds = Bounds.of(
            estimate, *ends(ExactQuantile(source.ranks, *source.statistic.quantiles), slice(None)), method
        )
    else:
        bounds = _simulate(source, source.pivot_keys if family == "studentized" else source.replicates, ends, method)
    if family == "studentized":
        _unpivot(bounds, source, level, statistic.resampling.pivot_range if refinement else None)
    elif refinement == "expanded":
        _expand(bounds, source, level, link, statistic.resampling.units_per_degree)
    if is_function:
        _heed_replicates(bounds, level, least, greatest, below, is_refined=bool(refinement))
    if level.details:
        df, shortfall = source.small_sample()
        error = (
            source.error if family == "studentized" else error * np.sqrt(shortfall if refinement == "expanded" else 1)
        )
        bounds.with_fields(std_error=error, df=df if refinement in ("limited", "expanded") else df * np.nan)
    return bounds


def _heed_replicates(
    bounds: Bounds, level: Level, least: Array, greatest: Array, below: Array, *, is_refined: bool
) -> None:
    """All that is known of a function is what its replicates show. `below` is their share under the estimate."""
    estimate, known = bounds.estimate, ~np.isnan(bounds.lower)
    biased = known & (np.abs(special.ndtri(below)) > _MOST_BIAS)
    bounds.remark(known & ((least == estimate) != (greatest == estimate)) & ~biased, _AT_AN_EXTREME)
    bounds.remark(biased, BIASED)
    if is_refined:
        bounds.lower, bounds.upper = np.clip([bounds.lower, bounds.upper], least, greatest)
        holds = (bounds.lower <= estimate) & (estimate <= bounds.upper) & (bounds.lower < bounds.upper)
        bounds.withhold(biased & ~holds & (level.tail < 0.25), TOO_BIASED)


def _simulate(
    source: ReplicateSource, compute: Compute, ends: Callable[[Distribution, Array], Ends], method: str
) -> Bounds:
    bounds = Bounds.missing(source.estimate, method)
    defined = np.full(len(bounds), source.draws.resamples)

    def run(groups: Array) -> None:
        replicates = Replicates(all_replicates(source, compute, groups))
        bounds.lower[groups], bounds.upper[groups] = ends(replicates, groups)
        defined[groups] = replicates.defined

    # Many replicates are many megabytes: then one group's are held at a time, and its ranges are shared out.
    each(run, source.tiles(), threads=source.threads and source.draws.resamples < 1_000_000)
    bounds.remark(defined < source.draws.resamples, SOME_UNDEFINED)
    return bounds.withhold(defined < source.draws.resamples / 2, "undefined on most resamples; needs more rows")


def _unpivot(bounds: Bounds, source: ReplicateSource, level: Level, limits: tuple[float, float] | None) -> None:
    low, high = source.pivot_of(np.array([bounds.lower, bounds.upper]))
    if limits is not None:
        t = level.t(source.small_sample()[0])
        least, most = np.where(t > 0, limits[0] * t, 2 * t - 1), limits[1] * np.maximum(t, 1)
        least, most = least * source.pivot_unit, most * source.pivot_unit
        low, high = -np.minimum(np.maximum(-low, least), most), np.minimum(np.maximum(high, least), most)
    bounds.lower, bounds.upper = source.unpivot(np.array([high, low]))
    if limits is None:
        is_open = (np.isinf(bounds.lower) & level.lower) | (np.isinf(bounds.upper) & level.upper)
        bounds.remark(is_open, "too many resamples have no variance to bound it")


def _expand(bounds: Bounds, source: ReplicateSource, level: Level, link: Link, units_per_degree: int) -> None:
    """Stretch the interval as Student's t stretches a z interval whose variance is biased low."""
    df, shortfall = source.small_sample()
    stretch = level.inflation(np.maximum(df / units_per_degree, np.minimum(df, 4))) * np.sqrt(shortfall)
    centre = link.forward(bounds.estimate)

    def stretched(end: Array) -> Array:
        linked = link.inverse(centre + stretch * (link.forward(end) - centre))
        plain = bounds.estimate + stretch * (end - bounds.estimate)
        return np.where(np.isfinite(centre), linked, np.where(np.isfinite(bounds.estimate), plain, end))

    bounds.lower, bounds.upper = stretched(bounds.lower), stretched(bounds.upper)
