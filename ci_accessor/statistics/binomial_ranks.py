"""Which order statistics bound a quantile: the binomial law that holds for any distribution."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil, log

import numpy as np
from scipy import special

from ci_accessor.kernels.segments import Array


def first_true(holds: Callable[[Array], Array], guess: Array, low: Array | float, high: Array) -> Array:
    """The least whole number from `low` to `high` where `holds` turns true, walking from a close guess."""
    rank: Array = np.minimum(np.maximum(np.ceil(guess), low), high)
    while True:
        before, here = holds(np.array([np.maximum(rank - 1, low), rank]))
        step = (~here & (rank < high)) * 1.0 - (here & before & (rank > low))
        if not step.any():
            return rank
        rank = rank + step


def miss(rank: Array, n: Array, q: float) -> Array:
    """The chance that this order statistic lies above the population's quantile."""
    chance: Array = np.where(rank < 1, 0, np.where(rank > n, 1, special.betainc(n - rank + 1, rank, 1 - q)))
    return chance


def lower_rank(n: Array, q: float, tail: float) -> Array:
    """The highest rank that misses at most `tail` of the time, or 0 if even the minimum misses more."""
    z = special.ndtri(tail)
    guess = n * q + z * np.sqrt(n * q * (1 - q)) + (z * z - 1) * (1 - 2 * q) / 6 - 0.5  # Cornish-Fisher.
    return first_true(lambda rank: miss(rank + 1, n, q) > tail * (1 + 1e-12), guess, 0, n)


def fractional_lower_rank(n: Array, q: float, tail: float) -> Array:
    """The interpolated rank that misses about `tail` of the time (Nyblom, 1992), and at least 1."""
    rank = lower_rank(n, q, tail)
    safe, unsafe = miss(np.array([rank, rank + 1]), n, q)
    odds = rank * (1 - q) * (unsafe - tail) / ((n - rank) * q * np.maximum(tail - safe, 0))
    return np.where((rank < 1) | (rank >= n), np.maximum(rank, 1), rank + 1 / (1 + odds))


def rows_needed(q: float, tail: float) -> int:
    """The fewest rows whose minimum misses at most `tail` of the time."""
    return max(ceil(log(tail) / np.log1p(-q) - 1e-9), 1)
