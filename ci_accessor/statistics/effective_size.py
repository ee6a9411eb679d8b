"""How many independent trials, or how much exposure, a proportion or a rate is worth (Korn and Graubard, 1998)."""

from __future__ import annotations

import numpy as np

from ci_accessor.data.bounds import Level
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.linearization import Linearized, linearize_units
from ci_accessor.statistics.ratio_of_sums import RatioOfSums


def effective_size(
    statistic: RatioOfSums, sample: Sample, level: Level, *, binomial: bool, balanced: bool
) -> tuple[Array, Array, Array, Array]:
    """The estimate, the size that would give its variance, its standard error, and that error's degrees of freedom.

    A rare event's variance is often underestimated, so the size is capped at Kish's, times whatever strata and a
    finite population gain. It is then shrunk so that the normal quantile gives the width of Student's.
    """
    units, terms = Units.of(sample), statistic.terms(sample)
    estimate = linearize_units(terms, units, "jackknife").estimate
    df = estimate.balanced().df if balanced else estimate.df
    top, *bottom = (np.asarray(own, float) for own in statistic.spec(sample.columns).evaluate(sample.columns).values())
    value = np.where(sample.groups.any(top != 0), estimate.value, 0 * estimate.value)
    if binomial:  # Sums of weights can round to just past an end.
        value = np.where(sample.groups.any(top != (bottom[0] if bottom else 1)), value, 1 + 0 * value)
    cap = sample.n * sample.mean(bottom[0]) if bottom else sample.effective_size
    if bottom and sample.weights is not None:
        cap = cap * sample.mean(bottom[0]) / sample.mean(bottom[0] * sample.weights)
    varies = estimate.error > 1e-12 * value
    if "sampled" in sample:
        plain = linearize_units(terms, units.unstratified(), "jackknife").estimate
        unsampled = units.groups.sum(units.unsampled * units.present) / units.count
        cap = cap * np.fmax(np.where(varies, (plain.error / estimate.error) ** 2, 1 / unsampled), 1)
    size = value * (1 - value if binomial else 1) / estimate.error**2
    size = np.where(varies & (size > 0), np.fmin(size, cap), cap)
    if "cluster" not in sample:
        return value, size / level.inflation(df) ** 2, estimate.error, df
    trials, kish = bottom[0] if bottom else None, units.effective_count
    least = kish(trials) * (1 if binomial or trials is None else sample.mean(trials))
    with_events = np.minimum(kish(top), kish((1 if trials is None else trials) - top)) if binomial else kish(top)
    return value, allowing_for_rare_events(size, least, with_events, df, level), estimate.error, df


def allowing_for_rare_events(size: Array, least: Array, with_events: Array, df: Array, level: Level) -> Array:
    """The effective size of clusters, shrunk so that the normal quantile gives the width of Student's.

    Only clusters with events tell how events clump. They give 1.2 degrees of freedom each, which kept coverage over
    92% in the benchmark, and from 20 of them the design's own stand. With none, the size is `least`: that if each
    cluster were one row.
    """
    scarcity = ((20 - with_events) / 10).clip(0, 1) / np.maximum(1.2 * with_events, 1)
    floor = np.where(np.isinf(size), size, np.minimum(size, least)) / level.inflation(df) ** 2
    own = size / level.inflation(np.minimum(df, 1 / scarcity)) ** 2
    return np.asarray(np.where(with_events > 0, np.maximum(own, floor), floor))


def jackknife_error(moments: Moments, top: str, bottom: str) -> Array:
    """Nearly the jackknife's standard error of a ratio of sums, from moments up to the third.

    The jackknife divides each residual by one less its row's share of the denominator. Here all get the mean of
    those shares, weighted by the squared residuals, which is exact where the shares are equal.
    """
    n, denominator = moments.n, Linearized.mean(moments, bottom)
    ratio = Linearized.mean(moments, top).over(denominator)
    (influence,) = ratio.influences
    loadings = influence.loadings.items()
    lean = sum(a * b * moments.comoment(*first, *second, bottom) for first, a in loadings for second, b in loadings)
    lean = np.nan_to_num(lean / (influence.covariance(influence) * (n - 1)), posinf=0, neginf=0)
    share = ((1 + lean * moments.stds[bottom] / denominator.value) / n).clip(0, 0.9)
    return np.asarray(ratio.estimate.error * (1 - 1 / n) / (1 - share))
