"""The circular block bootstrap of a time series."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log10, sqrt
from typing import Literal

import numpy as np
from scipy import fft

from ci_accessor.data.design import Units
from ci_accessor.kernels.segments import Array, stretches
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.sums import standardized


@dataclass
class Blocks:
    """Each group's block length, and its correlation from one row to the next."""

    n: Array
    length: Array
    persistence: Array

    @classmethod
    def of(cls, statistic: Statistic, sides: Sequence[Units], block: int | Literal["auto"]) -> Blocks:
        sample = sides[0].sample
        groups, n = sides[0].by_group, sides[0].by_group.sizes
        values = sides[0].totals(np.nan_to_num(standardized(sample["value"], sample.groups)[0], posinf=0, neginf=0))
        values -= groups.broadcast(groups.sum(values) / n)
        if block == "auto":
            lengths = np.ceil([optimal_length(values[rows]) for rows in map(slice, groups.starts, groups.stops)])
        else:
            lengths = np.full(len(n), block)
        products = values * np.roll(values, 1)
        products[groups.starts] = 0
        correlation = np.nan_to_num(groups.sum(products) / groups.sum(values * values))
        unbiased = correlation + (1 + 4 * correlation) / n  # Marriott and Pope (1954).
        return cls(n, np.clip(lengths, 1, n).astype(np.intp), np.clip(unbiased, 0, 0.995))

    @property
    def degrees_of_freedom(self) -> Array:
        df: Array = 1.5 * self.n / self.length - 1
        return df

    @property
    def shortfall(self) -> Array:
        """The variance of a mean over what blocks of this length capture of it, for an AR(1) series."""
        rho, length = self.persistence, self.length
        captured = 1 - 2 * rho * (1 - rho**length) / (length * (1 - rho * rho))
        shortfall: Array = 1 / (captured * (1 - length / self.n))
        return shortfall

    @property
    def effective_size(self) -> Array:
        size: Array = self.n * (1 - self.persistence) / (1 + self.persistence)
        return size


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
