"""Pearson's and Spearman's correlation."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from ci_accessor.arguments import choice
from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.pieces import Piece, RowTerms
from ci_accessor.data.ranks import Ties, pick
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array, stretches
from ci_accessor.data.sorting import order_rows
from ci_accessor.statistics.base import FISHER, Statistic, Unit, register
from ci_accessor.statistics.ordered import Counted, RankStatistic
from ci_accessor.statistics.sums import (
    Formula,
    Means,
    SumStatistic,
    Terms,
    centre_and_scale,
    standardized,
    variance,
)

# Past this size, the pairwise term of Spearman's jackknife is replaced by its mean: it is n times
# smaller than the others, and exact values would cost n squared.
_MOST_FOR_PAIRS = 256
_TOO_FEW = "needs at least 4 rows"


@register("corr")
def correlation(kind: str = "pearson") -> Statistic:
    return Pearson() if choice("kind", kind, ("pearson", "spearman")) == "pearson" else Spearman()


def _coefficient(covariance: Array, x_variance: Array, y_variance: Array) -> Array:
    product = x_variance * y_variance
    r: Array = covariance / np.sqrt(product)
    if (np.abs(r) <= 1 - 1e-14).all():
        return r
    return np.where(product > 0, np.where(np.abs(r) > 1 - 1e-14, np.sign(r), r), np.nan)


class Correlation(Statistic):
    name = "corr"
    limits = (-1.0, 1.0)
    link = FISHER
    unit = Unit.SHAPE
    partner = "other"
    undefined = "a correlation needs values that vary in both columns"
    methods = ("jackknife", "fisher")
    bootstrap_default = "percentile-expanded"

    @abstractmethod
    def jackknife(self, sample: Sample) -> tuple[Array, Callable[[Piece], Array], Sample]:
        """The estimate, and its value without each row in a piece of the sample that is returned."""

    def from_rows(self, sample: Sample, level: Level, method: str) -> Bounds:
        n = sample.n
        if method == "fisher":
            return _on_z_scale(self.estimate(sample), level.z / np.sqrt(n - 3), "fisher").withhold(n < 4, _TOO_FEW)
        r, left_out, sample = self.jackknife(sample)
        error = np.sqrt((n - 1) * _variance_of_z(sample, left_out, np.arctanh(r)))
        is_flat = error * np.sqrt(n) < 1e-5  # In some patterns of a few ranks, every row changes r alike.
        is_known = np.isfinite(error) & ~is_flat
        bounds = _on_z_scale(r, np.where(is_known, level.t(n - 1) * error, level.z / np.sqrt(n - 3)), "jackknife")
        falls_back = ~is_known & (np.abs(r) < 1)
        bounds.method[falls_back] = "fisher"
        bounds.remark(falls_back, "one row decides the correlation: assumes normal data")
        bounds.remark(falls_back & is_flat, "all rows pull the correlation alike: assumes normal data")
        return bounds.withhold(n < 4, _TOO_FEW)


def _on_z_scale(r: Array, margin: Array, method: str) -> Bounds:
    bounds = Bounds.around(np.arctanh(r), margin, method).mapped(np.tanh)
    bounds.estimate = r
    return bounds


def _variance_of_z(sample: Sample, left_out: Callable[[Piece], Array], z: Array) -> Array:
    def changes(piece: Piece) -> list[Array]:
        change = np.arctanh(left_out(piece)) - piece.spread(z)
        return [change, change * change]

    first, second = sample.averages(changes)
    return np.asarray(np.maximum(second - first * first, 0))


def _products(x: Array, y: Array) -> list[Array]:
    return [x, y, x * x, y * y, x * y]


def _pearson(m: Means, n: Array) -> Array:
    return _coefficient(m[4] - m[0] * m[1], variance(m[0], m[2]), variance(m[1], m[3]))


class Pearson(Correlation, SumStatistic):
    def terms(self, sample: Sample) -> Terms:
        x, y = (standardized(sample[role], sample.groups)[0] for role in ("value", "other"))
        return Terms.unitless(_products(x, y), Formula(_pearson), len(sample))

    def estimate(self, sample: Sample) -> Array:
        return _pearson(sample.averages(_in_pieces(sample)), sample.n)

    def jackknife(self, sample: Sample) -> tuple[Array, Callable[[Piece], Array], Sample]:
        terms, n = _in_pieces(sample), sample.n
        rest, share = sample.pieces.without_each(terms), 1 / (n - 1)

        def left_out(piece: Piece) -> Array:
            return _pearson([total * piece.spread(share) for total in rest(piece)], n)

        return _pearson(sample.averages(terms), n), left_out, sample


def _in_pieces(sample: Sample) -> RowTerms:
    columns = [(sample[role], *centre_and_scale(sample[role], sample.groups)) for role in ("value", "other")]
    return lambda piece: _products(
        *((piece[values] - piece.spread(centre)) / piece.spread(scale) for values, centre, scale in columns)
    )


class _RankPairs:
    """Rows sorted by x, with what it takes to rank y under any counts."""

    def __init__(self, x: Array, y: Array) -> None:
        self._order = order_rows(y, [])
        self._back = np.empty_like(self._order)
        np.put_along_axis(self._back, self._order, np.arange(y.shape[1]), axis=1)
        self.x_ties, self._y_ties = Ties(x), Ties(pick(y, self._order))

    def x_balance(self, counts: Array) -> Array:
        """Twice the centred midrank."""
        return self.x_ties.balance(counts)

    def y_balance(self, counts: Array) -> Array:
        return pick(self._y_ties.balance(pick(counts, self._order)), self._back)

    def untied(self, counts: Array) -> tuple[Array, Array]:
        """How many rows differ from each in x, and in y."""
        total = counts.sum(axis=1, keepdims=True)
        x_tied = np.subtract(*self.x_ties.around(counts))
        y_tied = np.subtract(*self._y_ties.around(pick(counts, self._order)))
        return total + x_tied, total + pick(y_tied, self._back)

    def sums(self, counts: Array) -> tuple[Array, Array, list[Array]]:
        # Running sums are several times quicker on whole numbers, and products on floats.
        a, b, counts = (
            each.astype(float, copy=False) for each in (self.x_balance(counts), self.y_balance(counts), counts)
        )
        counted = counts * a
        return a, b, [np.vecdot(counted, b), np.vecdot(counted, a), np.vecdot(counts * b, b)]


class Spearman(Correlation, RankStatistic):
    def prepare(self, values: Array, *partner: Array) -> Counted:
        pairs = _RankPairs(values, *partner)
        return lambda counts: _coefficient(*pairs.sums(counts)[2])

    def jackknife(self, sample: Sample) -> tuple[Array, Callable[[Piece], Array], Sample]:
        """Leaving out row i takes sign(x_j - x_i) from the balance of each row j; expand the products."""
        sample = sample.sorted()
        estimate, left_out = np.empty(len(sample)), np.empty(len(sample["value"]))
        for members, (counts, x, y) in sample.matrices(*self.counted_columns(sample)):
            pairs = _RankPairs(x, y)
            a, b, sums = pairs.sums(counts)
            estimate[members] = r = _coefficient(*sums)
            ab, aa, bb = (total[:, None] for total in sums)
            x_untied, y_untied = pairs.untied(counts)
            concordance = r[:, None] * np.sqrt(x_untied * y_untied)
            if (small := sample.n[members] <= _MOST_FOR_PAIRS).any():
                concordance[small] = _concordance(a[small], b[small], counts[small])
            rest = concordance, x_untied, y_untied  # Each becomes its sum without the row, in place to save memory.
            concordance += ab - a * b + pairs.x_balance(counts * b) + pairs.y_balance(counts * a)
            x_untied += aa - a * a + 2 * pairs.x_balance(counts * a)
            y_untied += bb - b * b + 2 * pairs.y_balance(counts * b)
            del a, b, pairs
            stretches(left_out, x.shape[1])[sample.groups.starts[members]] = _coefficient(*rest)
        return estimate, lambda piece: piece[left_out], sample


def _concordance(a: Array, b: Array, counts: Array) -> Array:
    """For each row, the rows that agree with it in order less those that disagree."""
    a, b, counts = (np.ascontiguousarray(matrix.T, np.int16) for matrix in (a, b, counts))
    total = np.zeros(a.shape, np.int16)
    for row in range(len(a)):
        total += np.sign(a - a[row]) * np.sign(b - b[row]) * counts[row]
    return total.T
