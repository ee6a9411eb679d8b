"""Standard errors of means and ratios under weights, clusters, strata and a finite population."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.sample import SURVEY_ROLES, Sample
from ci_accessor.data.segments import Array
from ci_accessor.data.units import Units
from ci_accessor.statistics.normal import Estimate, too_skewed
from ci_accessor.statistics.sums import mean_terms, ratio_terms, without_each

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
        given, stratum, drawn = self.sample["population"], self.units.stratum_of_row, self.units.per_stratum
        population = np.empty(len(drawn))
        population[stratum] = given
        if (varies := population[stratum] != given).any():
            raise ValueError(
                f"`population` holds both {given[varies][0]:g} and {population[stratum[varies][0]]:g} in one "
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
        return self._estimate(*self._unit_totals(top, bottom), method)

    def _estimate(self, value: Array, scale: Array, residuals: Array, sizes: Array, method: str) -> Estimate:
        units = self.units
        deviate = self._jackknife if method == "jackknife" else self._linearized
        n = units.per_stratum
        variances = np.where(
            n > 1,
            units.stratum_sums(deviate(residuals, sizes) ** 2),
            # A stratum of one unit is measured against the whole group.
            (units.stratum_sums(residuals) / units.groups.spread(units.group_sums(sizes))) ** 2,
        )
        error = scale * np.sqrt(units.groups.sum(self.unsampled * variances))
        return Estimate(value, error, units.degrees_of_freedom)

    def _unit_totals(self, top: Array, bottom: Array | None) -> tuple[Array, Array, Array, Array]:
        """The ratio, and each unit's residual (in units of the scale) and share of the denominator."""
        sample, groups = self.sample, self.sample.groups
        terms = mean_terms(top, groups) if bottom is None else ratio_terms(top, bottom, groups)
        rows = [terms.rows[0], np.ones(len(top)) if bottom is None else terms.rows[1]]
        tops, sizes = (self.units.totals(row if sample.weights is None else row * sample.weights) for row in rows)
        standard = self.units.group_sums(tops) / self.units.group_sums(sizes)
        return (
            terms.restore(standard),
            terms.scale,
            tops - self.units.by_group.spread(standard) * sizes,
            sizes,
        )

    def _linearized(self, residuals: Array, sizes: Array) -> Array:
        units, n = self.units, self.units.per_stratum
        centred = residuals - units.strata.spread(units.stratum_sums(residuals) / n)
        factor = np.sqrt(n / (n - 1)) / units.groups.spread(units.group_sums(sizes))
        deviations: Array = centred * units.strata.spread(factor)
        return deviations

    def _jackknife(self, residuals: Array, sizes: Array) -> Array:
        """Delete each unit, and let the rest of its stratum make up for it."""
        units, n = self.units, self.units.per_stratum
        stretch = units.strata.spread(n / (n - 1))

        def replicate_total(values: Array) -> Array:
            total = without_each(values, units.strata, units.repeats)
            total *= stretch
            total += units.strata.spread(without_each(units.stratum_sums(values), units.groups, None))
            return total

        deviations: Array = replicate_total(residuals) / replicate_total(sizes) / np.sqrt(stretch)
        return deviations

    def interval(self, top: Array, bottom: Array | None, level: Level, method: str) -> Bounds:
        method = survey_method(method, self.units.sample.columns)
        value, scale, residuals, sizes = self._unit_totals(top, bottom)
        return self._remark(self._estimate(value, scale, residuals, sizes, method).student(level, method), residuals)

    def _remark(self, bounds: Bounds, residuals: Array) -> Bounds:
        units = self.units
        residuals -= units.strata.spread(units.stratum_sums(residuals) / units.per_stratum)
        squares = residuals * residuals
        skew = np.sqrt(units.count) * units.group_sums(squares * residuals) / units.group_sums(squares) ** 1.5
        bounds.remark(too_skewed(skew, units.count), "too skewed for its size: use bootstrap()")
        bounds.remark(units.groups.sum(self.unsampled) == 0, "the whole population was measured")
        return remark_on_design(bounds, units)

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
        exposure = np.ones(len(top)) if bottom is None else bottom
        cap = sample.n * sample.average(exposure)
        if sample.weights is not None:
            cap *= sample.average(exposure) / sample.average(exposure * sample.weights)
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
