"""Pearson's and Spearman's correlation."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Sequence
from types import MappingProxyType

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.checks import choice
from ci_accessor.data.moments import Moments, MomentSpec, column, variance
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.ranks import Ties, pick
from ci_accessor.kernels.segments import Array, stretches
from ci_accessor.kernels.sorting import order_rows
from ci_accessor.statistics.base import FISHER, Input, Method, Resampling, Statistic, Unit, independent_only, register
from ci_accessor.statistics.ordered import Counted, RankStatistic
from ci_accessor.statistics.sums import Comoments, SumStatistic, centre_and_scale
from ci_accessor.statistics.variance import skew_and_kurtosis

# Past this size, the pairwise term of Spearman's jackknife is replaced by its mean: it is n times
# smaller than the others, and exact values would cost n squared.
_MOST_FOR_PAIRS = 256
_TOO_FEW = "needs at least 4 rows"


@register("corr")
def correlation(kind: str = "pearson") -> Statistic:
    return Pearson() if choice("kind", kind, ("pearson", "spearman")) == "pearson" else Spearman()


def _within_range(r: Array) -> Array:
    """Rounding can leave a perfect correlation just short of 1, or just past it."""
    return r if (np.abs(r) <= 1 - 1e-14).all() else np.where(np.abs(r) > 1 - 1e-14, np.sign(r), r)


def _coefficient(covariance: Array, x_variance: Array, y_variance: Array) -> Array:
    product = x_variance * y_variance
    return _within_range(
        covariance / np.sqrt(product if product.min(initial=1) > 0 else np.where(product > 0, product, np.nan))
    )


class Correlation(Statistic):
    name = "corr"
    limits = (-1.0, 1.0)
    link = FISHER
    unit = Unit.SHAPE
    inputs = MappingProxyType({"other": Input()})
    undefined = "a correlation needs values that vary in both columns"
    resampling = Resampling("percentile-expanded")

    @abstractmethod
    def jackknife(self, sample: Sample) -> tuple[Array, Array, Sample]:
        """The estimate, and its value without each row of the sample that is returned: of values, or of ranks."""

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        fisher = Method(lambda sample, level: _fisher(self.estimate(sample), sample.n, level))
        methods = dict.fromkeys(("auto", "jackknife-widened", "fisher-widened"), Method(self._default))
        jackknife = Method(lambda sample, level: self._by_jackknife(*self.jackknife(sample), level))
        return independent_only(roles, methods | {"jackknife": jackknife, "fisher": fisher})

    def prefers_closed_form(self, sample: Sample) -> Array:
        """Resamples of flags never show a pair of outcomes that the sample lacks."""
        return np.asarray(_two_valued(sample, "value") & _two_valued(sample, "other"))

    def _default(self, sample: Sample, level: Level) -> Bounds:
        """With rare flags or heavy ties, no row may show how far the correlation can move. Three floors allow for it.

        The first is Fisher's width. The second moves the side that an unseen joint outlier would take, as Wilson's
        interval does, by half; the third gives a perfect correlation of flags a width.
        """
        r, left_out, ranked = self.jackknife(sample)
        bounds, n, z = self._by_jackknife(r, left_out, ranked, level), sample.n, max(level.z, 0)
        (x_skew, x_kurtosis), (y_skew, y_kurtosis) = (skew_and_kurtosis(ranked, role) for role in ("value", "other"))
        step, fisher = z * x_skew * y_skew / (4 * n), 1 / np.sqrt(n - 3)
        below, above = (z * np.maximum(np.hypot(step, fisher) + side * step, fisher) for side in (-1, 1))
        # The kurtosis is the squared skew plus one only for a column of two values.
        flags = (3 - 2 * np.maximum(x_kurtosis - x_skew**2, y_kurtosis - y_skew**2)).clip(0, 1)
        inner = r * n / (n + flags * z * z * (np.abs(x_skew * y_skew) + 2) / 2)
        lower, upper = np.tanh(np.arctanh(r) - below), np.tanh(np.arctanh(r) + above)
        return bounds.widened(np.minimum(lower, inner), np.maximum(upper, inner)) if z else bounds

    def _by_jackknife(self, r: Array, left_out: Array, sample: Sample, level: Level) -> Bounds:
        """Student's interval on Fisher's z, with the jackknife's error (Hinkley, 1978)."""
        n = sample.n
        changes = sample.means(lambda r, z: [change := _z(r) - z, change * change], [left_out], [_z(r)])
        error = np.sqrt((n - 1) * np.maximum(changes[1] - changes[0] ** 2, 0))
        is_flat = error * np.sqrt(n) < 1e-5  # In some patterns of a few ranks, every row changes r alike.
        is_known = np.isfinite(error) & ~is_flat
        bounds = _on_z_scale(r, np.where(is_known, level.t(n - 1) * error, level.z / np.sqrt(n - 3)), "jackknife")
        falls_back = ~is_known & (np.abs(r) < 1)
        bounds.method[falls_back] = "fisher"
        bounds.remark(falls_back & ~is_flat, "one row decides the correlation: assumes normal data")
        bounds.remark(falls_back & is_flat, "all rows pull the correlation alike: assumes normal data")
        return bounds.with_fields(std_error=error * (1 - r * r), df=n - 1).withhold(n < 4, _TOO_FEW)


def _z(r: Array) -> Array:
    """Fisher's. The logarithm is three times quicker than `arctanh`."""
    return np.asarray(np.log((1 + r) / (1 - r)) / 2)


def _two_valued(sample: Sample, role: str) -> Array:
    values, groups = sample[role], sample.groups
    return ~groups.any(
        (values != groups.broadcast(groups.min(values))) & (values != groups.broadcast(groups.max(values)))
    )


def _on_z_scale(r: Array, margin: Array, method: str) -> Bounds:
    bounds = Bounds.around(np.arctanh(r), margin, method).mapped(np.tanh)
    bounds.estimate = r
    return bounds


def _fisher(r: Array, n: Array, level: Level) -> Bounds:
    """Fisher (1921), for normal data."""
    bounds = _on_z_scale(r, level.z / np.sqrt(n - 3), "fisher")
    return bounds.with_fields(std_error=(1 - r * r) / np.sqrt(n - 3)).withhold(n < 4, _TOO_FEW)


class Pearson(Correlation, SumStatistic):
    def spec(self, roles: Collection[str]) -> MomentSpec:
        return MomentSpec({role: column(role) for role in ("value", "other")}, frozenset({("other", "value")}))

    def formula(self, m: Comoments) -> Array:
        return _within_range(m.comoment("value", "other"))

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        def fisher(moments: Moments, level: Level) -> Bounds:
            varies = (moments.stds["value"] > 0) & (moments.stds["other"] > 0)
            return _fisher(
                np.where(varies, _within_range(moments.comoment("value", "other")), np.nan), moments.n, level
            )

        return super().methods(roles) | independent_only(roles, {"fisher": Method(fisher, self.spec(roles))})

    def jackknife(self, sample: Sample) -> tuple[Array, Array, Sample]:
        rows, n = [sample["value"], sample["other"]], sample.n
        constants = [n - 1, *(each for row in rows for each in centre_and_scale(row, sample.groups))]

        def terms(x: Array, y: Array, _: Array, x0: Array, x_scale: Array, y0: Array, y_scale: Array) -> list[Array]:
            x, y = (x - x0) / x_scale, (y - y0) / y_scale
            return [x, y, x * x, y * y, x * y]

        def of_totals(totals: Sequence[Array], n: Array, *_: Array) -> Array:
            x, y, xx, yy, xy = (total / n for total in totals)
            return _coefficient(xy - x * y, variance(x, xx), variance(y, yy))

        r = of_totals(sample.chunks.sums(terms, rows, constants), n)
        return r, sample.chunks.leave_one_out(terms, rows, constants, of_totals), sample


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
    def prepare(self, values: Array, *inputs: Array) -> Counted:
        pairs = _RankPairs(values, *inputs)
        return lambda counts: _coefficient(*pairs.sums(counts)[2])

    def jackknife(self, sample: Sample) -> tuple[Array, Array, Sample]:
        """Leaving out row i takes sign(x_j - x_i) from the balance of each row j; expand the products."""
        sample = sample.sorted()
        estimate, left_out = np.empty(len(sample)), np.empty(len(sample["value"]))
        ranked = {role: np.empty(len(left_out)) for role in ("value", "other")}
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
            for ranks, balance in zip(ranked.values(), (a, b), strict=True):
                stretches(ranks, x.shape[1])[sample.groups.starts[members]] = balance
            del a, b, pairs, balance
            stretches(left_out, x.shape[1])[sample.groups.starts[members]] = _coefficient(*rest)
        return estimate, left_out, sample.with_columns(**ranked)


def _concordance(a: Array, b: Array, counts: Array) -> Array:
    """For each row, the rows that agree with it in order less those that disagree."""
    a, b, counts = (np.ascontiguousarray(matrix.T, np.int16) for matrix in (a, b, counts))
    total = np.zeros(a.shape, np.int16)
    for row in range(len(a)):
        total += np.sign(a - a[row]) * np.sign(b - b[row]) * counts[row]
    return total.T
