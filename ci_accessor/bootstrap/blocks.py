"""The circular block bootstrap of a time series."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log10, sqrt
from typing import Literal

import numpy as np
from scipy import fft

from ci_accessor.data.design import Units
from ci_accessor.kernels.segments import Array, Segments, stretches
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.sums import standardized


@dataclass
class Blocks:
    """Each group's block length, and how strongly a row's terms follow from the last one's."""

    n: Array
    length: Array
    persistence: Array
    missed: Array  # The correlation of the sums of neighbouring blocks, which resampling breaks.

    @classmethod
    def of(cls, statistic: Statistic, sides: Sequence[Units], block: int | Literal["auto"]) -> Blocks:
        """For one sample, or for two whose contrast is wanted.

        The statistic's own terms, such as squares for a variance, may have a memory that the values lack. They alone
        would understate it in a short series, so the longest memory among them, the values and their sizes counts.
        """
        groups, n, found = sides[0].by_group, sides[0].by_group.sizes, [_series(statistic, own) for own in sides]
        series = [np.nan_to_num(own[0] - sum(own[1:]), posinf=0, neginf=0) for own in zip(*found, strict=True)]
        series = [standardized(own, groups)[0] for own in series]
        series = [own - groups.broadcast(groups.sum(own) / n) for own in series]
        lengths, missed = np.empty(len(n), np.intp), np.empty(len(n))
        # A spread's memory is often too faint to be seen at any one lag, yet long enough to add up.
        least = np.cbrt(n) * statistic.resampling.symmetric_in_blocks
        for group, rows in enumerate(map(slice, groups.starts, groups.stops)):
            wanted = max(least[group], *(optimal_length(own[rows]) for own in series)) if block == "auto" else block
            lengths[group] = length = min(max(ceil(wanted), 1), n[group])
            sums = block_sums(series[0][rows], length)
            missed[group] = np.sum(sums * np.roll(sums, length)) / np.sum(sums * sums)
        correlation = np.max([_lag_one_correlation(own, groups) for own in series], axis=0)
        unbiased = correlation + (1 + 4 * correlation) / n  # Marriott and Pope (1954).
        return cls(n, lengths, np.clip(unbiased, 0, 0.995), np.nan_to_num(missed))

    @property
    def degrees_of_freedom(self) -> Array:
        df: Array = 1.5 * self.n / self.length - 1
        return df

    @property
    def shortfall(self) -> Array:
        """The variance of a mean over what blocks of this length capture of it: for an AR(1) series, or as seen."""
        rho, length = self.persistence, self.length
        captured = 1 - 2 * rho * (1 - rho**length) / (length * (1 - rho * rho))
        shortfall: Array = np.maximum(1 / captured, 1 + 2 * self.missed) / (1 - length / self.n)
        return shortfall

    @property
    def effective_size(self) -> Array:
        size: Array = self.n * (1 - self.persistence) / (1 + self.persistence)
        return size


def _series(statistic: Statistic, units: Units) -> list[Array]:
    """At each point in time: the statistic's own terms, the values' residuals, and the sizes of those."""
    sample = units.sample
    deviations = statistic.residuals(sample)
    own = statistic.influence(sample)
    if own is None:
        below = [sample["value"] <= sample.groups.broadcast(sample.ranks().quantile(q)) for q in statistic.quantiles]
        own = below[0] - sum(below[1:]) * 1.0 if below else deviations
    rows = (each - sample.groups.broadcast(sample.mean(each)) for each in (own, deviations, np.abs(deviations)))
    return [units.weighted_totals(each / sample.groups.broadcast(sample.n)) for each in rows]


def _lag_one_correlation(values: Array, groups: Segments) -> Array:
    products = values * np.roll(values, 1)
    products[groups.starts] = 0
    return np.nan_to_num(groups.sum(products) / groups.sum(values * values))


def block_sums(term: Array, length: int) -> Array:
    """The sum of a term over the circular block that starts at each position."""
    running = np.concatenate([[0], term, term[: length - 1]]).cumsum()
    sums: Array = running[length:] - running[:-length]
    return sums


def block_rows(rng: np.random.Generator, n: int, length: int, resamples: int) -> Array:
    """The rows of each resample: whole blocks from random starts, the last cut short."""
    starts = rng.integers(n, size=(resamples, -(-n // length)))
    blocks: Array = stretches(np.arange(n + length - 1) % n, length)[starts]
    return blocks.reshape(resamples, -1)[:, :n]


def optimal_length(series: Array) -> float:
    """Politis and White's (2004) block length, with the correction of Patton, Politis and White (2009)."""
    n = len(series)
    run = max(5, int(log10(n)))
    lags = min(ceil(sqrt(n)) + run, n - 1)
    points = fft.next_fast_len(n + lags, real=True)
    spectrum = fft.rfft(series - series.mean(), points)
    covariance = fft.irfft(spectrum.real**2 + spectrum.imag**2, points)[: lags + 1]
    if n < 2 or not covariance[0] > 0:
        return 1.0
    # The window is twice the lag from which `run` correlations in a row are insignificant.
    squares = np.square(series - series.mean())
    overlap = np.sqrt((covariance[0] - squares[:lags].cumsum()) * (covariance[0] - squares[::-1][:lags].cumsum()))
    quiet = np.abs(covariance[:-1]) < 2 * sqrt(log10(n) / n) * overlap
    settled = (np.convolve(quiet, np.ones(run), "valid") == run).nonzero()[0]
    window = min(2 * max(int(settled[0]), 1), lags) if len(settled) else lags
    lag = np.arange(1, window + 1)
    tapered = 2 * np.minimum(1, 2 * (1 - lag / window)) * covariance[lag]
    length = (1.5 * n * ((lag @ tapered) / (covariance[0] + tapered.sum())) ** 2) ** (1 / 3)
    return float(np.fmin(length, ceil(min(3 * sqrt(n), n / 3))))
