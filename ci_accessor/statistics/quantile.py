"""The median and other quantiles."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from math import inf

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.checks import number
from ci_accessor.data.design import Units
from ci_accessor.data.sample import Sample
from ci_accessor.data.windows import Windows
from ci_accessor.kernels.ranks import Ranks
from ci_accessor.kernels.segments import Array, dense
from ci_accessor.statistics.base import Method, Resampling, Unit, independent_only, register
from ci_accessor.statistics.binomial_ranks import fractional_lower_rank, lower_rank, rows_needed
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.leverage import with_degrees_of_freedom
from ci_accessor.statistics.linearization import linearize_units
from ci_accessor.statistics.ordered import OrderStatistic
from ci_accessor.statistics.sums import mean_terms


def widen_past(level: Level) -> float:
    """How often a default bootstrap bound may miss before it is moved outwards, as tuned in the coverage benchmark."""
    return float(min(1.3 * level.tail, (1 + level.tail) / 2))


def open_past(level: Level) -> float:
    """How often even the extreme value may miss before the bound is left open."""
    return float(min(2 * level.tail, (1 + level.tail) / 2))


@register("quantile")
class Quantile(OrderStatistic):
    unit = Unit.LOCATION
    comparisons = ("tails", "bootstrap", "mover")
    resampling = Resampling("percentile-widened")

    def __init__(self, q: float) -> None:
        self.q = number("q", q)
        if not 0 < self.q < 1:
            hint = f"write q={self.q / 100:g}" if 1 < self.q < 100 else "the 90th percentile is q=0.9"
            raise ValueError(f"q={q!r} must lie strictly between 0 and 1: {hint}.")
        self.quantiles = (self.q,)

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        order = Method(self._order, ranks="counts" not in roles)
        designed = dict.fromkeys(("auto", "woodruff-widened"), Method(partial(self._woodruff, balanced=True)))
        return (
            designed | {"woodruff": Method(self._woodruff)} | independent_only(roles, {"auto": order, "order": order})
        )

    def of_ranks(self, ranks: Ranks) -> Array:
        return ranks.quantile(self.q)

    def _order(self, data: Sample | Windows, level: Level) -> Bounds:
        """The distribution-free interval between two order statistics (Conover, 1999, section 3.2)."""
        ranks = self.ranks(data)
        low, from_top = self._from_each_end(lower_rank, ranks.n, level.tail)
        bounds = Bounds.of(self.of_ranks(ranks), ranks.at(low), ranks.at(ranks.n + 1 - from_top), "order")
        bounds.holding_estimate(level)
        return self.open_short_sides(remark_on_constant(bounds, ranks), ranks.n, level, level.tail)

    def widen_by_ranks(self, bounds: Bounds, ranks: Ranks, level: Level) -> None:
        """The binomial law shows when a bound misses too often, whatever the distribution."""
        low, from_top = self._from_each_end(fractional_lower_rank, ranks.n, widen_past(level))
        lower, upper = ranks.interpolate(low), ranks.interpolate(ranks.n + 1 - from_top)
        moved = (level.lower & (lower < bounds.lower)) | (level.upper & (upper > bounds.upper))
        bounds.lower, bounds.upper = np.minimum(bounds.lower, lower), np.maximum(bounds.upper, upper)
        bounds.method[~moved] = "percentile"

    def _from_each_end(self, rank: Callable[[Array, float, float], Array], n: Array, tail: float) -> list[Array]:
        """A lower bound's rank, and an upper bound's counted from the top."""
        sizes, which = dense(n.astype(np.int64))
        found = {q: rank(sizes, q, tail)[which] for q in {self.q, 1 - self.q}}
        return [found[self.q], found[1 - self.q]]

    def short_sides(self, n: Array, allowance: float) -> tuple[Array, Array]:
        """Where even the minimum, and the maximum, would miss more than `allowance` of the time."""
        return n < rows_needed(self.q, allowance), n < rows_needed(1 - self.q, allowance)

    def open_short_sides(self, bounds: Bounds, n: Array, level: Level, allowance: float) -> Bounds:
        no_lower, no_upper = self.short_sides(n, allowance)
        if not np.count_nonzero(no_lower | no_upper):
            return bounds
        bounds.lower, bounds.upper = (
            np.where(no_lower, -np.inf, bounds.lower),
            np.where(no_upper, np.inf, bounds.upper),
        )
        no_lower, no_upper = no_lower & level.lower, no_upper & level.upper
        below, above = rows_needed(self.q, allowance), rows_needed(1 - self.q, allowance)
        bounds.remark(no_lower & ~no_upper, f"the lower bound needs {below} rows")
        bounds.remark(no_upper & ~no_lower, f"the upper bound needs {above} rows")
        return bounds.remark(no_lower & no_upper, f"both bounds need {max(below, above)} rows")

    def _woodruff(self, sample: Sample, level: Level, *, balanced: bool = False) -> Bounds:
        """Invert an interval for the share of the population that lies below the quantile (Woodruff, 1952)."""
        sample = sample.sorted()
        units, ranks, q = Units.of(sample), sample.ranks(), self.q
        estimate = self.of_ranks(ranks)
        below = (sample["value"] <= sample.groups.broadcast(estimate)).astype(float)
        share = linearize_units(mean_terms(below, sample.groups), units, "linearized").estimate
        share = share.balanced() if balanced else share
        size = share.value * (1 - share.value) / share.error**2
        size = np.where((share.error > 1e-12) & (size > 0), size, sample.effective_size)
        size[units.groups.sum(units.unsampled) == 0] = inf
        margin = level.t(share.df) * np.sqrt(q * (1 - q) / size)
        lower, upper = (ranks.step(q + side * margin) for side in (-1, 1))
        bounds = remark_on_constant(Bounds.of(estimate, lower, upper, "woodruff").holding_estimate(level), ranks)
        bounds.with_fields(std_error=(upper - lower) / (2 * level.t(share.df)), design_effect=sample.n / size)
        with_degrees_of_freedom(bounds, share.df, units)
        no_lower, no_upper = q - margin <= 0, q + margin >= 1
        bounds.lower[no_lower], bounds.upper[no_upper] = -np.inf, np.inf
        remark_on_design(bounds, units)
        is_open = ((no_lower & level.lower) | (no_upper & level.upper)) & (share.df > 0)
        return bounds.remark(is_open, "too few effective rows to bound this quantile")


def remark_on_constant(bounds: Bounds, ranks: Ranks) -> Bounds:
    """Ties alone may rightly give a quantile an interval of no width; only a constant group is doubtful."""
    flat = bounds.lower == bounds.upper
    if np.count_nonzero(flat):
        bounds.remark(flat & (ranks.at(np.ones(len(flat))) == ranks.at(ranks.n)), "all values are equal")
    return bounds


@register("median")
class Median(Quantile):
    def __init__(self) -> None:
        super().__init__(0.5)
