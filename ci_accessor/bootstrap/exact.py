"""The exact bootstrap distribution of a quantile, with no Monte Carlo error.

A resample's quantile interpolates between its k-th and (k + 1)-th smallest values. These are the sample's
i-th and j-th, with chances that depend on n alone and that are negligible unless i and j are close.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import special

from ci_accessor.bootstrap.distribution import Ends
from ci_accessor.kernels.ranks import Ranks, between, quantile_rank
from ci_accessor.kernels.segments import Array, classes, dense, power_of_two, split
from ci_accessor.kernels.sorting import pack_positions
from ci_accessor.statistics.binomial_ranks import first_true

MOST_FOR_MOMENTS = 100_000_000  # `std` and `share_below` visit about sqrt(n) ranks.
_ROUNDING = 1e-12
_WIDEST_GAP = 32  # A gap of d ranks has a chance of about exp(-d).


def _at_most(n: Array, k: Array, i: Array) -> Array:
    """The chance that a resample's k-th smallest is at most the sample's i-th."""
    chance: Array = special.betainc(k, n - k + 1, np.minimum(np.maximum(i / n, 0), 1))
    return chance


def _rank_at(n: Array, k: Array, share: Array | float) -> Array:
    """The sample's rank at which `_at_most` reaches `share`."""
    p, z = k / (n + 1), special.ndtri(share).clip(-7.5, 7.5)
    guess = n * (p + z * np.sqrt(p * (1 - p) / (n + 2)) + (z * z - 1) * (1 - 2 * p) / (3 * (n + 3)))
    return first_true(lambda i: _at_most(n, k, i) >= share - _ROUNDING, guess, 1, n)


def _log_ends_at(n: Array, k: Array, i: Array) -> Array:
    """log of C(n, k) [(i/n)^k - ((i-1)/n)^k]: some k draws are at most the i-th, and one is the i-th."""
    ways = -np.log1p(n) - special.betaln(k + 1, n - k + 1)
    chance = ways + k * np.log(i / n) + np.log(-np.expm1(k * np.log1p(-1 / i)))
    return np.where((i >= 1) & (i <= n), chance, -np.inf)


def _apart(n: Array, k: Array, i: Array, j: Array) -> Array:
    """The chance of the pair (i, j) where j > i, and zero elsewhere."""
    rest = n - k
    starts_at = rest * np.log1p((1 - j) / n) + np.log(-np.expm1(rest * np.log1p(-1 / (n - j + 1))))
    chance: Array = np.exp(_log_ends_at(n, k, i) + np.where(j <= n, starts_at, -np.inf))
    return np.where(j > i, chance, 0)


def _together(n: Array, k: Array, first: Array, count: int) -> Array:
    """The chance of the pair (i, i), for `count` ranks from `first` on, along the last axis."""
    i = first + np.arange(-1, count)
    next_is_beyond = np.exp(_log_ends_at(n, k, i) + (n - k) * np.log1p(-np.minimum(i / n, 1)))
    return np.asarray(np.maximum(np.diff(_at_most(n, k, i)) - next_is_beyond[..., 1:], 0))


class ExactQuantile:
    def __init__(self, ranks: Ranks, q: float) -> None:
        self.ranks, self.n = ranks, ranks.n
        position = quantile_rank(ranks.n, q)
        self.k = np.floor(position)
        self.fraction = position - self.k

    def _values(self, groups: Array, ranks: Array) -> Array:
        groups = groups.reshape(-1, *[1] * (ranks.ndim - 1))
        return self.ranks.find(groups, np.minimum(np.maximum(ranks, 1), self.n[groups]))

    def quantiles(self, low: Array | float, high: Array | float) -> Ends:
        """Both ends at once. A case is a size with a share, and groups of one case have the same chances."""
        count = len(self.n)
        if isinstance(low, float):
            sizes, case = dense(self.n.astype(np.int64))
            example = np.empty(len(sizes), np.intp)
            example[case] = np.arange(count)
        else:
            example = case = np.arange(count)
        share = np.concatenate([np.full(len(example), end) for end in (low, high)])
        example, case = np.concatenate([example, example]), np.concatenate([case, case + len(example)])
        groups = np.arange(2 * count) % max(count, 1)
        n, k = self.n[example], self.k[example]
        # The answer lies between the same quantile of the k-th smallest and of the next.
        first, last = _rank_at(n, np.array([k, k + (self.fraction[example] > 0)]), np.fmax(share, 0))
        result = self._values(groups, first[case])
        unsettled = (result != self._values(groups, last[case])).nonzero()[0]
        for reach in (3, 7, 14, _WIDEST_GAP):
            if not len(unsettled):
                break
            settled = np.empty(len(unsettled), bool)
            for chunk in split(len(unsettled), 2**18 // (reach + 3) ** 2):
                chosen = unsettled[chunk]
                cases, which = dense(case[chosen])
                window = _Window(n[cases], k[cases], first[cases], last[cases], reach)
                result[chosen], settled[chunk] = self._search(groups[chosen], window, which, share[case[chosen]])
            unsettled = unsettled[~settled]
        return result[:count], result[count:]

    def _search(self, groups: Array, window: _Window, case: Array, share: Array) -> tuple[Array, Array]:
        """The quantile if the pairs outside the window lie above it, and whether that does not matter."""
        ranks, fraction = self._values(groups, window.ranks[case]), self.fraction[groups]
        order, rows = window.order(ranks, fraction), np.arange(len(groups))
        reached = window.chances.take(order + (case * order.shape[1])[:, None], mode="wrap").cumsum(axis=1)
        reached[:, -1] = np.inf
        needed = share - _ROUNDING - window.below[case]

        def value_at(needed: Array) -> Array:
            pair = order[rows, (reached >= needed[:, None]).argmax(axis=1)]
            return between(ranks[rows, window.i[pair]], ranks[rows, window.j[pair]], fraction)

        most, least = value_at(needed), value_at(needed - window.outside[case])
        return most, (most == least) & (window.inside[case] >= needed) & (needed > window.outside[case])

    def _atoms(self) -> Iterator[tuple[Array, Array, Array]]:
        """Some groups of one size, every value that their quantile can take, and its chance."""
        for members in classes(self.n):
            n, k, fraction = (values[members[:1]] for values in (self.n, self.k, self.fraction))
            first, last = _rank_at(n, k, np.array([2 * _ROUNDING, 1.0]))
            i = np.arange(first, last + 1)[:, None]
            if fraction[0] == 0:
                j, chances = i, _at_most(n, k, i) - _at_most(n, k, i - 1)
            else:
                j = i + np.arange(min(_WIDEST_GAP, n[0]))
                chances = _apart(n, k, i, j)
                chances[:, 0] = _together(n, k, first, len(i))
            for chunk in split(len(members), max(2**18 // chances.size, 1)):
                groups = members[chunk]
                values = between(self._values(groups, i[None]), self._values(groups, j[None]), fraction)
                possible = chances > 0
                yield groups, values[:, possible], chances[possible] / chances.sum()

    def std(self) -> Array:
        std = np.empty(len(self.n))
        for groups, values, chances in self._atoms():
            values = values - values[:, [chances.argmax()]]
            scale = power_of_two(np.abs(values).max(axis=1, keepdims=True))
            values /= scale
            std[groups] = scale[:, 0] * np.sqrt((values - (values @ chances)[:, None]) ** 2 @ chances)
        return std

    def share_below(self, value: Array) -> Array:
        share = np.empty(len(self.n))
        for groups, values, chances in self._atoms():
            centre = value[groups, None]
            rounding = 1e-15 * np.nan_to_num(np.abs(centre), posinf=0)
            share[groups] = ((values < centre - rounding) @ chances + (values <= centre + rounding) @ chances) / 2
        return share


class _Window:
    """For each case, the pairs that can lie between ranks `first` and `last` and are within `reach` of them."""

    def __init__(self, n: Array, k: Array, first: Array, last: Array, reach: int) -> None:
        width = int((last - first).max()) + 1
        self.ranks = first[:, None] + np.arange(-reach, width + reach)
        i, j = np.arange(reach + width)[:, None], np.arange(reach, 2 * reach + width)
        pairs = (i <= j) & (j - i <= reach + width)
        self.i, column = pairs.nonzero()
        self.j = j[column]
        chances = _apart(n[:, None, None], k[:, None, None], self.ranks[:, i], self.ranks[:, None, j])
        diagonal = np.arange(width)
        chances[:, reach + diagonal, diagonal] = _together(n[:, None], k[:, None], first[:, None], width)
        self.chances = np.ascontiguousarray(chances[:, pairs])
        self.below = _at_most(n, k + 1, first - 1)
        self.inside = self.chances.sum(axis=1)
        self.outside = np.maximum(_at_most(n, k, first + width - 1) - self.below - self.inside, 0)
        self._first = reach

    def order(self, values: Array, fraction: Array) -> Array:
        """The pairs in ascending order for each group, from its values at `ranks`. Those below `first` come anyhow."""
        gaps = values / 4 - values[:, self._first, None] / 4
        gaps = gaps if np.isfinite(gaps).all() else np.nan_to_num(gaps)
        keys = (gaps * (1 - fraction[:, None])).take(self.i, axis=1, mode="wrap")
        keys += (gaps * fraction[:, None]).take(self.j, axis=1, mode="wrap")
        order, last_bits = pack_positions(keys)
        order.sort()
        order &= last_bits
        return order
