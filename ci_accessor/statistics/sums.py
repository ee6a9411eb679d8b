"""Statistics that are a formula of the means and co-moments of a few row terms.

That one formula gives the estimate, every bootstrap replicate, the jackknife and the linearized error.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import mul
from typing import NamedTuple

import numpy as np

from ci_accessor.data.design import Units
from ci_accessor.data.moments import NOISE, Moments, MomentSpec, Product, shifted, variance
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array, Segments, length, split
from ci_accessor.statistics.base import Statistic

Means = Sequence[Array]

NO_VARIANCE = 1e-280  # Stands for a variance of zero, so that a pivot is zero or huge but never NaN.


@dataclass
class Comoments:
    """What a formula reads. `raw` holds the means of products of the terms, each less its centre and over its scale."""

    n: Array
    raw: Mapping[Product, Array]
    centres: Mapping[str, Array]
    scales: Mapping[str, Array]

    @classmethod
    def of(cls, moments: Moments) -> Comoments:
        raw = {(name,): 0 * moments.n if name in moments.stds else mean for name, mean in moments.means.items()}
        squares = {(name, name): moments.comoment(name, name) for name in moments.stds}
        return cls(moments.n, raw | squares | moments.comoments, moments.means, moments.stds)

    def __contains__(self, name: str) -> bool:
        return (name,) in self.raw

    def mean(self, name: str) -> Array:
        return self.centres[name] + self.scales[name] * self.raw[name,] if name in self.scales else self.raw[name,]

    def std(self, name: str) -> Array:
        """With the divisor n."""
        return np.asarray(self.scales[name] * np.sqrt(self._variance(name)))

    def comoment(self, *names: str) -> Array:
        """Standardized: of two terms their correlation, of one thrice its skew. NaN if a term is constant."""
        variances = {name: self._variance(name) for name in set(names)}
        unit = reduce(mul, (variances[name] for name in names))
        return np.where(unit > 0, self._central(names) / np.sqrt(unit), np.nan)

    def slope(self, name: str, on: str) -> Array:
        """That of the least-squares line. NaN if `on` is constant."""
        spread = self._variance(on)
        return np.where(spread > 0, self._central((name, on)) / spread * (self.scales[name] / self.scales[on]), np.nan)

    def _variance(self, name: str) -> Array:
        return variance(self.raw[name,], self.raw[name, name])

    def _central(self, names: Product) -> Array:
        return shifted(self.raw.__getitem__, {name: -self.raw[name,] for name in set(names)}, tuple(sorted(names)))


@dataclass(frozen=True)
class Formula:
    """`finish(means, n, *constants)` is the statistic. If it has a standard error, its square is `variance / (n - 1)`.

    `variance` also gets the means of `extend(terms)`, after those of the terms.
    """

    finish: Callable[..., Array]
    extend: Callable[[Means], list[Array]] | None = None
    variance: Callable[[Means, Array], Array] | None = None


class Transform(NamedTuple):
    """An increasing last step of a statistic, and its derivative in terms of the result."""

    function: Callable[[Array], Array]
    derivative: Callable[[Array], Array]


EXP = Transform(np.exp, np.asarray)


@dataclass
class Terms:
    """Row terms, centred and scaled so that their sums neither cancel nor overflow, and the way back."""

    rows: list[Array]
    formula: Formula
    location: Array
    scale: Array
    transform: Transform | None = None
    constants: tuple[Array, ...] = ()  # Like `location` and `scale`, each has a value for every group.
    is_total: bool = False

    def finish(self, means: Means, n: Array, groups: Array | slice = slice(None)) -> Array:
        """The statistic in the terms' units. `groups` indexes the arrays that have a value for each group."""
        return self.formula.finish(means, n, *(constant[groups] for constant in self.constants))

    def restore(self, standard: Array, groups: Array | slice = slice(None)) -> Array:
        """The statistic in the data's units."""
        values: Array = standard * self.scale[groups]
        values += self.location[groups]
        return values if self.transform is None else self.transform.function(values)

    def of_units(self, units: Units) -> Terms:
        """With a row for each unit of a design. A unit's size varies, so it becomes one more term."""
        rows, finish = [units.weighted_totals(row) for row in self.rows], self.formula.finish
        if self.is_total:
            return replace(self, rows=rows, scale=self.scale * units.count / units.sample.n)
        if self.formula is RATIO:
            return replace(self, rows=rows)
        per_size = Formula(lambda m, *constants: finish([mean / m[-1] for mean in m[:-1]], *constants))
        return replace(
            self, rows=[*rows, units.weighted_totals(None)], formula=RATIO if self.formula is MEAN else per_size
        )


class SumStatistic(Statistic):
    computed_from = "sums"

    def spec(self, roles: Collection[str]) -> MomentSpec:
        """The row terms, and the products of them, that `formula` reads. Write both, or else `terms`."""
        raise NotImplementedError

    def formula(self, m: Comoments) -> Array:
        raise NotImplementedError

    def terms(self, sample: Sample) -> Terms:
        spec = self.spec(sample.columns)
        names, products = spec.centred, spec.all_products
        rows: dict[Product, Array] = {(name,): values for name, values in spec.evaluate(sample.columns).items()}
        centres, scales = {}, {}
        for name in names:
            rows[name,], centres[name], scales[name] = standardized(rows[name,], sample.groups)
        for product in products:
            rows[product] = rows[product[:-1]] * rows[product[-1:]]
        keys = list(rows)

        def finish(means: Means, n: Array, *constants: Array) -> Array:
            own = (dict(zip(names, part, strict=True)) for part in (constants[: len(names)], constants[len(names) :]))
            return self.formula(Comoments(n, dict(zip(keys, means, strict=False)), *own))

        plain, constants = np.zeros(len(sample)), (*centres.values(), *scales.values())
        return Terms(list(rows.values()), Formula(finish), plain, plain + 1, constants=constants)

    def estimate(self, sample: Sample) -> Array:
        terms = self.terms(sample)
        return terms.restore(terms.finish(sample.means(lambda *rows: rows, terms.rows), sample.n))

    def influence(self, sample: Sample) -> Array:
        terms, broadcast = self.terms(sample), sample.groups.broadcast
        means = sample.means(lambda *rows: rows, terms.rows)
        slopes, scale = gradient(lambda means: terms.finish(means, sample.n), means), terms.scale
        if terms.transform is not None:
            scale = scale * terms.transform.derivative(terms.restore(terms.finish(means, sample.n)))
        parts = (
            (row - broadcast(mean)) * broadcast(slope)
            for row, mean, slope in zip(terms.rows, means, slopes, strict=True)
        )
        return np.asarray(reduce(np.add, parts) * broadcast(scale))


def gradient(formula: Callable[[Means], Array], at: Means) -> list[Array]:
    """Each partial derivative, by a complex step (Squire and Trapp, 1998), which has no cancellation.

    The arguments must be of about unit size. The step's square is then below rounding.
    """
    step, slopes = 2.0**-30, list[Array]()
    for some in split(len(at), max(2**20 // (len(at) * len(at[0]) + 1), 1)):
        steps = 1j * step * np.eye(len(at), length(some), -some.start)[:, :, None]
        slopes += list(formula([value + own for value, own in zip(at, steps, strict=True)]).imag / step)
    return slopes


def centre_and_scale(values: Array, groups: Segments) -> tuple[Array, Array]:
    centre = groups.middle(values)
    centre[np.isinf(centre)] = 0
    return centre, groups.magnitude(values, centre)


def standardized(values: Array, groups: Segments) -> tuple[Array, Array, Array]:
    """Deviations of about unit size, with each group's centre and scale."""
    values = np.asarray(values, float)
    centre, scale = centre_and_scale(values, groups)
    deviations = values - groups.broadcast(centre)
    deviations /= groups.broadcast(scale)
    return deviations, centre, scale


def _positive(variances: Array) -> Array:
    return variances.clip(NO_VARIANCE, np.inf, out=variances)


def _variance_of_mean(m: Means, n: Array) -> Array:
    squares = np.square(m[0])
    return _positive(np.subtract(m[1], squares, out=squares))


def _variance_of_ratio(m: Means, n: Array) -> Array:
    ratio = m[0] / m[1]
    residual: Array = _positive(m[2] + ratio * (ratio * m[4] - 2 * m[3])) / np.square(m[1])
    return residual


# The squares are shrunk by rounding's worth, so that a resample of equal values has no variance at all.
MEAN = Formula(lambda m, n: m[0], lambda t: [t[0] * t[0] * (1 - NOISE)], _variance_of_mean)
RATIO = Formula(
    lambda m, n: m[0] / m[1], lambda t: [t[0] * t[0] * (1 - NOISE), t[0] * t[1], t[1] * t[1]], _variance_of_ratio
)


def mean_terms(values: Array, groups: Segments) -> Terms:
    deviations, centre, scale = standardized(values, groups)
    return Terms([deviations], MEAN, centre, scale)


def ratio_terms(top: Array, bottom: Array, groups: Segments) -> Terms:
    # Residuals from a provisional ratio. Of two candidates the smaller is the one no outlier has inflated.
    overall, typical = groups.sum(top) / groups.sum(bottom), groups.middle(top) / groups.middle(bottom)
    centre = np.where(np.abs(typical) < np.abs(overall), typical, overall)
    centre[~np.isfinite(centre)] = 0
    residuals = groups.broadcast(-centre) * bottom
    residuals += top
    top_scale, bottom_scale = groups.magnitude(residuals), groups.magnitude(bottom)
    residuals /= groups.broadcast(top_scale)
    return Terms([residuals, bottom / groups.broadcast(bottom_scale)], RATIO, centre, top_scale / bottom_scale)
