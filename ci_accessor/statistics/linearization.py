"""The variance of any formula of sums, written once.

To first order, an estimate's error is a sum of independent contributions, its *influence*. For independent rows
that follows from co-moments. Under a design it follows from each unit's totals of the row terms, by linearization
or by the jackknife (Wolter, 2007, chapters 4 and 6). A contrast of estimates has the same contrast of influences.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, combinations_with_replacement
from operator import mul
from typing import Any, Self, cast

import numpy as np

from ci_accessor.data.design import Units
from ci_accessor.data.moments import NOISE, Moments, MomentSpec, Product
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.chunks import RowChunks, dominant_rows, without_each
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, power_of_two
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.leverage import balance
from ci_accessor.statistics.student import Estimate, Quotient
from ci_accessor.statistics.sums import RATIO, Comoments, Means, SumStatistic, Terms, Transform, gradient, mean_terms

VARIANCE_METHODS = ("jackknife", "linearized")
_MANY_UNITS = 200_000  # From here on, unequal sizes skew a ratio too little to be worth a pass over them.


class Influence(ABC):
    """The contributions of one sample's units to an error, in multiples of `scale`."""

    scale: Array

    @property
    @abstractmethod
    def source(self) -> object:
        """The same object for influences of the same units. Others are independent of each other."""

    @abstractmethod
    def scaled(self, factor: Array | float) -> Self: ...

    @abstractmethod
    def plus(self, other: Self) -> Self: ...

    @abstractmethod
    def covariance(self, other: Self) -> Array:
        """In multiples of both scales."""

    @abstractmethod
    def estimate(self, value: Array) -> Estimate: ...


@dataclass
class RowInfluence(Influence):
    """A row's contribution is a weighted sum of products of its standardized terms."""

    moments: Moments
    loadings: dict[Product, Array]
    scale: Array
    fitted: Array | float = 1  # The parameters that were fitted to these rows.
    independent: object = None  # Stands for the source of an error that is unrelated to the rows' others.

    @classmethod
    def of(cls, moments: Moments, loadings: Mapping[Product, Array], fitted: Array | float = 1) -> RowInfluence:
        scale = power_of_two(reduce(np.maximum, map(np.abs, loadings.values())))
        return cls(moments, {product: loading / scale for product, loading in loadings.items()}, scale, fitted)

    @property
    def source(self) -> object:
        return self.moments if self.independent is None else self.independent

    def scaled(self, factor: Array | float) -> RowInfluence:
        return replace(self, scale=self.scale * factor)

    def plus(self, other: RowInfluence) -> RowInfluence:
        loadings = {product: loading * self.scale for product, loading in self.loadings.items()}
        for product, loading in other.loadings.items():
            loadings[product] = loadings.get(product, 0) + loading * other.scale
        return replace(
            RowInfluence.of(self.moments, loadings, np.maximum(self.fitted, other.fitted)), independent=self.independent
        )

    def covariance(self, other: RowInfluence) -> Array:
        return np.asarray(sum(self._cross_terms(other)) / (self.moments.n - self.fitted))

    def _cross_terms(self, other: RowInfluence) -> list[Array]:
        comoment = self.moments.comoment
        return [
            a * b * (comoment(*first, *second) - (comoment(*first) * comoment(*second) if len(first) > 1 else 0))
            for first, a in self.loadings.items()
            for second, b in other.loadings.items()
        ]

    def _third_cumulant(self, products: Sequence[Product]) -> Array:
        comoment, (a, b, c) = self.moments.comoment, products
        if len(a) == len(b) == len(c) == 1:
            return comoment(*a, *b, *c)
        pairs = comoment(*a) * comoment(*b, *c) + comoment(*b) * comoment(*a, *c) + comoment(*c) * comoment(*a, *b)
        return np.asarray(comoment(*a, *b, *c) - pairs + 2 * comoment(*a) * comoment(*b) * comoment(*c))

    def estimate(self, value: Array) -> Estimate:
        n, terms, skew = self.moments.n, self._cross_terms(self), np.zeros(1)
        spread = sum(terms[1:], terms[0])
        if len(terms) > 1:
            spread = np.where(spread < NOISE * sum(map(np.abs, terms)), 0, spread)
        triples = list(combinations_with_replacement(self.loadings, 3))
        if all(tuple(sorted(sum(triple, ()))) in self.moments.comoments for triple in triples):
            for triple in triples:
                loading = reduce(mul, (self.loadings[product] for product in triple), (1, 3, 6)[len(set(triple)) - 1])
                skew = skew + loading * self._third_cumulant(triple)
        root = np.sqrt(spread)
        skew = np.where(spread > 0, skew / (spread * root * np.sqrt(n)), 0) * np.sign(self.scale)
        return Estimate(value, np.abs(self.scale) * root / np.sqrt(n - self.fitted), n - self.fitted, skew, n)


@dataclass
class UnitInfluence(Influence):
    """Each unit's contribution, and for each stratum that of an absent unit. Their squares add up to the variance."""

    units: Units
    scores: Array
    absent: Array
    scale: Array
    sizes: Array | None = None  # Each unit's part of the denominator, where the estimate is one ratio of sums.

    @property
    def source(self) -> object:
        return self.units.strata

    def scaled(self, factor: Array | float) -> UnitInfluence:
        return replace(self, scale=self.scale * factor)

    def plus(self, other: UnitInfluence) -> UnitInfluence:
        scale, units = power_of_two(np.maximum(np.abs(self.scale), np.abs(other.scale))), self.units
        a, b = self.scale / scale, other.scale / scale
        scores = self.scores * units.by_group.broadcast(a) + other.scores * units.by_group.broadcast(b)
        absent = self.absent * units.groups.broadcast(a) + other.absent * units.groups.broadcast(b)
        return UnitInfluence(units, scores, absent, scale)

    def _sums(self, terms: Callable[..., list[Array]], *influences: UnitInfluence) -> list[Array]:
        units = self.units
        present = RowChunks(units.by_group, units.repeats).sums(terms, [each.scores for each in influences])
        absent = (
            units.groups.dot(own, units.sampled - units.present) for own in terms(*(each.absent for each in influences))
        )
        return [own + more for own, more in zip(present, absent, strict=True)]

    @property
    def effective_units(self) -> Array:
        """How many equal contributions would make a variance as uncertain as theirs (Satterthwaite, 1946)."""
        second, fourth = self._sums(lambda score: [squares := score * score, squares * squares], self)
        return np.asarray(second * second / fourth)

    def covariance(self, other: UnitInfluence) -> Array:
        return self._sums(lambda a, b: [a * b], self, other)[0]

    def estimate(self, value: Array) -> Estimate:
        second, third = self._sums(lambda score: [squares := score * score, squares * score], self)
        skew = np.where(second > 0, third / second**1.5, 0) * np.sign(self.scale)
        error = np.abs(self.scale) * np.sqrt(second)
        estimate, few = (
            Estimate(value, error, self.units.degrees_of_freedom, skew, self.units.count),
            self.units.count < _MANY_UNITS,
        )
        return estimate if self.sizes is None or not few.any() else self._with_sizes(estimate, np.sqrt(second), few)

    def _with_sizes(self, estimate: Estimate, root: Array, few: Array) -> Estimate:
        """Units of unequal weight or size skew a ratio by themselves, and make even normal data look skewed."""
        # A row's contribution grows as its weight. A cluster's grows as a power of its size between a half and one.
        units, power = self.units, 0.7 if "cluster" in self.units.sample else 1

        def terms(score: Array, size: Array, weight: Array, total: Array) -> list[Array]:
            own = np.where(weight > 0, score * (1 - weight / total) / weight**power, 0)
            return [
                size,
                score * size,
                squares := weight * weight,
                squares * squares,
                weight > 0,
                own,
                own * own,
                own * own * own,
            ]

        weights = units.weighted_totals(None)
        sums = RowChunks(units.by_group, units.repeats).sums(
            terms, [self.scores, cast(Array, self.sizes), weights], [units.sample.n]
        )
        size, cross, squares, fourths, n, *powers = sums
        first, second, third = (total / n for total in powers)
        seen = (third - first * (3 * second - 2 * first * first)) / (second - first * first) ** 1.5 / np.sqrt(n)
        lean = np.where(few & (root > 0), cross / (root * size), 0) * np.sign(self.scale)
        count = np.where(few, squares * squares / fourths, units.count)
        return replace(
            estimate,
            skew=estimate.skew + denominator_skew(lean),
            units=count,
            evidence=(np.where(few, seen, estimate.skew), n),
            balance=np.where(few, balance(units, weights), 1),
        )


@dataclass
class Linearized:
    """An estimate with its influences: one for each independent sample that it rests on."""

    value: Array
    influences: list[Any]

    @classmethod
    def mean(cls, moments: Moments, name: str) -> Linearized:
        return cls(moments.means[name], [RowInfluence(moments, {(name,): np.ones(1)}, moments.stds[name])])

    def scaled(self, factor: Array | float, value: Array | None = None) -> Linearized:
        """`factor` times the estimate; or by the delta method, a function of it with this value and derivative."""
        value = self.value * factor if value is None else value
        return Linearized(value, [influence.scaled(factor) for influence in self.influences])

    def plus(self, other: Linearized, times: Array | float = 1.0) -> Linearized:
        merged = {id(influence.source): influence for influence in self.influences}
        for influence in other.scaled(times).influences:
            key = id(influence.source)
            merged[key] = merged[key].plus(influence) if key in merged else influence
        return Linearized(self.value + times * other.value, list(merged.values()))

    def over(self, other: Linearized) -> Linearized:
        ratio = self.value / other.value
        return self.plus(other, -ratio).scaled(1 / other.value, ratio)

    def transformed(self, transform: Transform | None) -> Linearized:
        if transform is None:
            return self
        value = transform.function(self.value)
        return self.scaled(transform.derivative(value), value)

    @lazy
    def estimate(self) -> Estimate:
        return Estimate.of_parts(self.value, [influence.estimate(self.value) for influence in self.influences])

    def correlation(self, other: Linearized) -> Array:
        """Zero where either has no error."""
        total = np.zeros(len(self.value))
        for own in self.influences:
            for theirs in (each for each in other.influences if each.source is own.source):
                total += (
                    own.covariance(theirs) * (own.scale / self.estimate.error) * (theirs.scale / other.estimate.error)
                )
        return np.where(np.isfinite(total), total.clip(-1, 1), 0)

    def quotient(self, other: Linearized) -> Quotient:
        ratio = self.over(other)
        denominator_cv = other.estimate.error / np.abs(other.value)
        return Quotient(ratio.estimate, denominator_cv, ratio.correlation(other) * np.sign(other.value))


def denominator_skew(lean: Array) -> Array:
    """What acts on t as a skew, given the covariance of the standardized error and the denominator's relative one."""
    return -3 * lean


def with_errors(spec: MomentSpec, *, skew: bool = False) -> MomentSpec:
    """The moments that the error of a formula takes. With `skew`, or for one of means alone, those of its skew too."""
    read = [*((name,) for name in spec.terms), *spec.all_products]
    some = combinations_with_replacement(read, 3 if skew or not spec.products else 2)
    return replace(spec, products=frozenset(tuple(sorted(chain(*products))) for products in some))


def linearize_moments(formula: Callable[[Comoments], Array], spec: MomentSpec, moments: Moments) -> Linearized:
    """For independent rows, whose moments are those of `with_errors(spec)`."""
    read = [*((name,) for name in spec.terms), *spec.all_products]
    at = [moments.comoment(*product) for product in read]

    def of_means(means: Means) -> Array:
        return formula(Comoments(moments.n, dict(zip(read, means, strict=True)), moments.means, moments.stds))

    return Linearized(of_means(at), [RowInfluence.of(moments, dict(zip(read, gradient(of_means, at), strict=True)))])


def linearize_units(terms: Terms, units: Units, method: str) -> Linearized:
    """Under any design, and before the terms' last transform."""
    terms, n, sampled = terms.of_units(units), units.sample.n, units.sampled
    totals = [units.stratum_sums(row) for row in terms.rows]
    means = [units.groups.sum(total) / units.count for total in totals]
    standard, lonely = terms.finish(means, n), sampled < 2
    chunks, by_stratum = RowChunks(units.strata, units.repeats), partial(np.repeat, repeats=units.groups.sizes)
    if method == "linearized" or lonely.any():
        slopes = [by_stratum(slope / units.count) for slope in gradient(lambda m: terms.finish(m, n), means)]
        stratum_score = _dot(totals, slopes)
    if method == "linearized":
        factor, count = np.sqrt(units.unsampled * sampled / (sampled - 1)), len(totals)
        absent = -factor * stratum_score / sampled
        constants = [*(slope * factor for slope in slopes), absent]
        scores = chunks.map(lambda *own: _dot(own[:count], own[count:-1]) + own[-1], terms.rows, constants)
    else:
        scores, absent = _jackknife(terms, units, totals, [by_stratum(own) for own in (standard, n, *terms.constants)])
    if lonely.any():  # A stratum of one unit is measured against the whole group, as by R's "adjust".
        scores[units.strata.starts[lonely]], absent[lonely] = (stratum_score * np.sqrt(units.unsampled))[lonely], 0
    absent[units.present == sampled] = 0
    return Linearized(
        terms.location + terms.scale * standard,
        [UnitInfluence(units, scores, absent, terms.scale, terms.rows[1] if terms.formula is RATIO else None)],
    )


def by_influence(statistic: Statistic, units: Units) -> Linearized:
    """The error of any statistic whose rows' pulls are known: that of their mean. Its value is zero."""
    pulls = statistic.influence(units.sample)
    assert pulls is not None
    return linearize_units(mean_terms(np.nan_to_num(pulls), units.sample.groups), units, "linearized")


def _dot(values: Sequence[Array], slopes: Sequence[Array]) -> Array:
    return reduce(np.add, map(np.multiply, values, slopes))


def _jackknife(terms: Terms, units: Units, totals: list[Array], constants: list[Array]) -> tuple[Array, Array]:
    """Delete each unit in turn, and let the rest of its stratum make up for it."""
    sampled, count, size = units.sampled, len(totals), units.count.repeat(units.groups.sizes)
    others = [without_each(total, units.groups, None) / size for total in totals]
    constants = [
        *others,
        sampled / (sampled - 1) / size,
        np.sqrt(units.unsampled * (sampled - 1) / sampled),
        *constants,
    ]

    def score(rest: Sequence[Array], *own: Array) -> Array:
        growth, factor, standard, *arguments = own[count:]
        means = [other + growth * total for other, total in zip(own, rest, strict=False)]
        return np.asarray(factor * (standard - terms.formula.finish(means, *arguments)))

    def by_subtraction(*own: Array) -> Array:
        return score(list(map(np.subtract, own[-count:], own[:count])), *own[count:-count])

    chunks = RowChunks(units.strata, units.repeats)
    # In small strata some unit often outweighs the rest, which is harmless unless it outweighs its whole group.
    if "strata" in units.sample and all(
        dominant_rows(row, units.by_group, units.repeats) is None for row in terms.rows
    ):
        scores = chunks.map(by_subtraction, terms.rows, [*constants, *totals])
    else:
        scores = chunks.leave_one_out(lambda *own: own[:count], terms.rows, constants, score)
    return scores, score(totals, *constants)


def variance_method(method: str, roles: Collection[str]) -> str:
    """As named, or the default. Linearization understates the error where units differ much in weight or size."""
    if method in VARIANCE_METHODS:
        return method
    return "jackknife" if "weights" in roles or "cluster" in roles else "linearized"


class SmoothStatistic(SumStatistic):
    """A formula of co-moments whose closed form follows from its linearization, under any design."""

    comparisons = ("mover of closed forms", "bootstrap")

    def linearized(self, data: Sample | Moments, roles: Collection[str], method: str) -> Linearized:
        if isinstance(data, Moments):
            return linearize_moments(self.formula, self.spec(roles), data)
        return linearize_units(self.terms(data), Units.of(data), method)
