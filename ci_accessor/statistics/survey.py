"""Standard errors of means and ratios under weights, clusters, strata and a finite population."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.pieces import Piece, Pieces, RowTerms, without_each
from ci_accessor.data.sample import SURVEY_ROLES, Sample
from ci_accessor.data.segments import Array
from ci_accessor.data.units import Units
from ci_accessor.statistics.normal import Estimate, too_skewed
from ci_accessor.statistics.sums import Terms, mean_terms, ratio_terms

SURVEY_METHODS = ("jackknife", "linearized")
SURVEY_DESIGNS = SURVEY_ROLES | {"counts"}
FEW_UNITS = 30


def check_independent(method: str, roles: Collection[str], allowed: Collection[str] = ()) -> None:
    """Refuse a method that would have to ignore a design."""
    if clash := sorted(SURVEY_ROLES.intersection(roles).difference(allowed)):
        raise ValueError(
            f"method={method!r} assumes independent, equally weighted rows, so it cannot take {clash[0]}=. "
            "Leave method at 'auto', or use bootstrap()."
        )


def survey_method(method: str, roles: Collection[str]) -> str:
    """The way to estimate the variance: as named, or the default."""
    if method in SURVEY_METHODS:
        return method
    return "jackknife" if "weights" in roles or "cluster" in roles else "linearized"


def remark_on_design(bounds: Bounds, units: Units, *, few: bool = True) -> Bounds:
    """Say where a design has too few units to estimate a variance well."""
    sample = units.sample
    noun = "clusters" if "cluster" in sample else "rows"
    if few and "weights" in sample:
        light = sample.effective_size < FEW_UNITS
        bounds.remark(light, f"the weights leave under {FEW_UNITS} effective rows: it may cover too rarely")
    if few and "cluster" in sample:
        bounds.remark(units.count < FEW_UNITS, f"under {FEW_UNITS} clusters: it may cover too rarely")
    if "strata" in sample:
        lonely = units.groups.any(units.per_stratum == 1)
        bounds.remark(lonely, f"a stratum has under 2 {noun}, so its variance is unknown; merge it with another")
    within = " in some stratum" if "strata" in sample else ""
    return bounds.withhold(units.degrees_of_freedom < 1, f"needs at least 2 {noun}{within}")


class Survey:
    """The design of each group of a sample. Formulas as in Wolter, Introduction to Variance Estimation."""

    def __init__(self, sample: Sample) -> None:
        self.units = units = Units.of(sample)
        self.unsampled = np.ones(len(units.strata))
        self.sample = sample
        if "population" in sample:
            population = self._population()
            self.unsampled = 1 - units.per_stratum / population
            if "strata" in sample and "weights" not in sample:
                self.sample = sample.with_columns(weights=(population / units.per_stratum)[units.stratum_of_row])

    def _population(self) -> Array:
        given, drawn = self.sample["population"], self.units.per_stratum
        population, most = self.units.least_and_most(given)
        if (varies := population != most).any():
            raise ValueError(
                f"`population` holds both {population[varies][0]:g} and {most[varies][0]:g} in one "
                "group or stratum. Give each one size, and name the strata with strata=."
            )
        if (short := population < drawn).any():
            raise ValueError(
                f"`population` is {population[short][0]:g} where {drawn[short][0]:g} were sampled. Give the "
                "number of rows (with cluster=, of clusters) in the population of each group or stratum."
            )
        return population

    def ratio(self, top: Array, bottom: Array | None, method: str) -> Estimate:
        """The weighted total of `top` over that of `bottom`; without a `bottom`, the mean."""
        return self._estimate_and_skew(top, bottom, method)[0]

    def interval(self, top: Array, bottom: Array | None, level: Level, method: str) -> Bounds:
        units, method = self.units, survey_method(method, self.units.sample.columns)
        estimate, skew = self._estimate_and_skew(top, bottom, method)
        bounds = estimate.student(level, method)
        bounds.remark(too_skewed(skew, units.count), "too skewed for its size: use bootstrap()")
        bounds.remark(units.groups.sum(self.unsampled) == 0, "the whole population was measured")
        return remark_on_design(bounds, units)

    def _estimate_and_skew(self, top: Array, bottom: Array | None, method: str) -> tuple[Estimate, Array]:
        units, n, pieces = self.units, self.units.per_stratum, Pieces(self.units.strata, self.units.repeats)
        terms, tops, sizes = self._unit_totals(top, bottom)
        stratum_sizes = units.stratum_sums(sizes)
        size = units.groups.sum(stratum_sizes)
        standard = units.group_sums(tops) / size
        standards, sizes_of_group = (values.repeat(units.groups.sizes) for values in (standard, size))

        def residuals(piece: Piece) -> list[Array]:
            return [piece[tops] - piece.spread(standards) * piece[sizes]]

        def centred_powers(piece: Piece) -> list[Array]:
            centred = residuals(piece)[0] - piece.spread(stratum_residuals / n)
            squares = centred * centred
            return [squares, squares * centred]

        (stratum_residuals,) = pieces.sums(residuals)
        second, third = pieces.sums(centred_powers)
        if method == "jackknife":
            variances = self._jackknife(
                pieces, lambda piece: [*residuals(piece), piece[sizes]], [stratum_residuals, stratum_sizes]
            )
        else:
            variances = second * n / (n - 1) / sizes_of_group**2
        # A stratum of one unit is measured against the whole group.
        variances = np.where(n > 1, variances, (stratum_residuals / sizes_of_group) ** 2)
        error = terms.scale * np.sqrt(units.groups.sum(self.unsampled * variances))
        skew = np.sqrt(units.count) * units.groups.sum(third) / units.groups.sum(second) ** 1.5
        return Estimate(terms.restore(standard), error, units.degrees_of_freedom), skew

    def _unit_totals(self, top: Array, bottom: Array | None) -> tuple[Terms, Array, Array]:
        """Each unit's share of the numerator, in the units of the terms, and of the denominator."""
        sample, groups = self.sample, self.sample.groups
        terms = mean_terms(top, groups) if bottom is None else ratio_terms(top, bottom, groups)
        if sample.weights is not None:
            for row in terms.rows:
                row *= sample.weights
        tops, sizes = terms.rows[0], sample.weights if bottom is None else terms.rows[1]
        return terms, self.units.totals(tops), self.units.sizes() if sizes is None else self.units.totals(sizes)

    def _jackknife(self, pieces: Pieces, terms: RowTerms, totals: list[Array]) -> Array:
        """Each stratum's variance, from residuals and sizes: delete each unit, and let the rest make up for it."""
        n, rest = self.units.per_stratum, pieces.without_each(terms)
        others = [without_each(total, self.units.groups, None) * (n - 1) / n for total in totals]

        def squares(piece: Piece) -> list[Array]:
            residual, size = (own + piece.spread(other) for own, other in zip(rest(piece), others, strict=True))
            return [np.square(residual / size)]

        variances: Array = pieces.sums(squares)[0] * (n - 1) / n
        return variances

    def effective_size(
        self, top: Array, bottom: Array | None, *, binomial: bool, method: str = "jackknife"
    ) -> tuple[Array, Array]:
        """A proportion or rate, and the independent trials or exposure that would give its variance.

        A rare event's variance is often underestimated, so the size is capped at Kish's, times whatever
        strata and a finite population gain.
        """
        sample = self.sample
        estimate = self.ratio(top, bottom, method)
        if binomial:  # Sums of weights can round to just past an end.
            everyone = ~sample.groups.any(top != (1 if bottom is None else bottom))
            estimate.value = np.where(everyone, 1, estimate.value)
        value = np.where(sample.groups.any(top != 0), estimate.value, 0)
        cap = sample.effective_size.copy() if bottom is None else sample.n * sample.average(bottom)
        if bottom is not None and sample.weights is not None:
            cap *= sample.average(bottom) / sample.average(bottom * sample.weights)
        varies = estimate.error > 1e-12 * value
        if "strata" in sample or "population" in sample:
            unstratified = sample.without("strata", "population")
            if "cluster" in sample and self.units.of_row is not None:  # Labels may recur across strata.
                unstratified = unstratified.with_columns(cluster=self.units.of_row)
            plain = Survey(unstratified).ratio(top, bottom, method)
            unsampled = self.units.groups.sum(self.unsampled * self.units.per_stratum) / self.units.count
            cap *= np.fmax(np.where(varies, (plain.error / estimate.error) ** 2, 1 / unsampled), 1)
        size = value * (1 - value if binomial else 1) / estimate.error**2
        return value, np.where(varies & (size > 0), np.fmin(size, cap), cap)
