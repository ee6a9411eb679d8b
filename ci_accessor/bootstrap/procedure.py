"""Intervals by resampling: the choice of method and of the way to compute replicates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from ci_accessor.bootstrap.by_counts import RankResampler
from ci_accessor.bootstrap.by_ranks import OrderResampler
from ci_accessor.bootstrap.by_rows import FunctionResampler, with_given_order
from ci_accessor.bootstrap.by_sums import SumResampler
from ci_accessor.bootstrap.draws import Draws, Plan
from ci_accessor.bootstrap.exact import MOST_FOR_MOMENTS
from ci_accessor.bootstrap.intervals import REFINED, bootstrap
from ci_accessor.bootstrap.resampler import Resampler
from ci_accessor.bootstrap.scheme import Scheme
from ci_accessor.data.bounds import Bounds, Level, piecewise
from ci_accessor.data.design import Units
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import DESIGN_ROLES, Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Data, Statistic
from ci_accessor.statistics.closed_form import ClosedForm
from ci_accessor.statistics.explanations import finish
from ci_accessor.statistics.quantile import Quantile, open_past, remark_on_constant
from ci_accessor.statistics.ratio_of_sums import FEWEST_TO_STUDENTIZE

# Rows with counts are written out while that is quicker than drawing each one's count, and still small.
MOST_REPEATS, MOST_REPEATED_ROWS = 64, 2_000_000
MOST_WRITTEN_ROWS = 20_000_000  # For functions and blocks, which cannot do without.
FEW_ROWS = 10

_RESAMPLERS: dict[str, Callable[[Any, Scheme], Resampler]] = {
    "sums": SumResampler,
    "ranks": RankResampler,
    "rows": FunctionResampler,
}


@dataclass(frozen=True)
class Bootstrap:
    """One of the bootstrap's methods, for the columns in `roles`."""

    statistic: Statistic
    roles: frozenset[str]
    name: str = "auto"
    plan: Plan = Plan()  # noqa: RUF009 (it is frozen)

    moments = None

    @property
    def is_designed(self) -> bool:
        return self.plan.block is not None or not DESIGN_ROLES.isdisjoint(self.roles)

    @property
    def is_exact(self) -> bool:
        return len(self.statistic.quantiles) == 1 and self.plan.count is None and not self.is_designed

    @property
    def has_error(self) -> bool:
        return self.statistic.has_error(self.is_designed)

    @property
    def reads_ranks(self) -> bool:
        return self.is_exact and "counts" not in self.roles

    @property
    def resamples(self) -> int:
        return 0 if self.is_exact else self.plan.resamples

    @property
    def needs_order(self) -> bool:
        return self.plan.block is not None

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.statistic.rules(self.roles)

    @property
    def method(self) -> str:
        """The one that "auto" stands for."""
        if self.name != "auto":
            return self.name
        default = self.statistic.resampling.default
        if self.plan.block is not None or (default == "percentile-widened" and self.is_designed):
            return "percentile-expanded"
        return "bca-expanded" if default == "studentized-limited" and not self.has_error else default

    def check_resamples(self, level: Level) -> None:
        needed = ceil(round(1 / min(level.tail, 1 - level.tail), 6))
        if self.plan.resamples < (needed := 2 if self.name == "normal" else needed):
            raise ValueError(
                f"n_resamples={self.plan.resamples} is too few for confidence={level.confidence!r}: each tail "
                f"holds {level.tail:.3g} of them. Give at least {needed:,}, lower the confidence, or use a closed form."
            )

    def arranged(self, sample: Sample, *, paired: bool = False) -> Sample:
        """Paired rows and time series keep their order; all others are sorted, so that order cannot matter."""
        in_order = paired or self.plan.block is not None
        if self._draws_ranks and not in_order:
            return sample
        if not in_order and self.statistic.computed_from == "rows":
            sample = with_given_order(sample)
        if not in_order and not ("cluster" in self.roles and self.has_error):  # Means need only clusters' sums.
            sample = sample.sorted()
        return self._written_out(sample) if "counts" in sample else sample

    @property
    def _draws_ranks(self) -> bool:
        return bool(self.statistic.quantiles) and not self.is_designed

    def resamplers(
        self, samples: Sequence[Sample], draws: Draws, units: Sequence[Units] | None = None
    ) -> list[Resampler]:
        """For samples that are `arranged`. With `units` in one numbering, they get the same resamples."""
        statistic: Any = self.statistic
        make = OrderResampler if self._draws_ranks and units is None else _RESAMPLERS[statistic.computed_from]
        schemes = Scheme.of(samples, units, draws, statistic, rescale=not self.method.startswith("studentized"))
        return [make(statistic, scheme) for scheme in schemes]

    def resampler(self, sample: Sample, draws: Draws) -> Resampler:
        return self.resamplers([self.arranged(sample)], draws)[0]

    def estimate(self, sample: Sample) -> Array:
        return self.resampler(sample, Draws(self.plan)).estimate

    def _written_out(self, sample: Sample) -> Sample:
        n, rows = sample.n, sample.groups.sizes
        if self.statistic.computed_from == "rows" or self.plan.block is not None:
            if n.sum() > MOST_WRITTEN_ROWS + rows.sum():
                raise ValueError(
                    f"`counts` add up to {n.sum():,.0f}, and a function or block= needs every row written out, at "
                    f"most {MOST_WRITTEN_ROWS:,}. Name a built-in statistic, without block=."
                )
            return sample.repeated(n > 0)
        if "cluster" in sample:
            return sample
        return sample.repeated((n <= MOST_REPEATS * rows) & (n <= np.maximum(MOST_REPEATED_ROWS, 3 * rows)))

    def bounds(self, data: Data, level: Level) -> Bounds:
        sample: Any = data  # Or windows, where only ranks are read.
        statistic, cases = self.statistic, []
        if self.name == "auto" and self.plan.block is None and statistic.methods(self.roles):
            cases.append((statistic.prefers_closed_form(sample), lambda some: self._by_formula(some, level)))
        if self.is_exact and self.name in ("normal", "bca", "bca-expanded"):
            simulated = replace(self, plan=replace(self.plan, count=self.plan.resamples))
            cases.append((sample.n > MOST_FOR_MOMENTS, lambda some: simulated.bounds(some, level)))
        return piecewise(sample, cases, lambda some: self._resampled(some, level))

    def _by_formula(self, sample: Sample, level: Level) -> Bounds:
        bounds = ClosedForm(self.statistic, self.roles).bounds(sample, level)
        by_student = np.isfinite(bounds.field("df")) & ~bounds.method.mentions("wilson") & (bounds.lower < bounds.upper)
        few = by_student & (sample.n < FEWEST_TO_STUDENTIZE)
        return bounds.remark(few, f"under {FEWEST_TO_STUDENTIZE} rows: assumes normal data")

    def _resampled(self, sample: Sample, level: Level) -> Bounds:
        statistic: Any = self.statistic
        if not self.is_exact:
            self.check_resamples(level)
        source, method = self.resampler(sample, Draws(self.plan)), self.method
        bounds = bootstrap(source, level, method, statistic, statistic.link, exact=self.is_exact)
        if method == statistic.resampling.default and not self.is_designed:
            statistic.refine(bounds, source.scheme.sample, level)
        if self.name == "auto" and self.needs_order and statistic.resampling.symmetric_in_blocks:
            factor = np.fmax(bounds.estimate / bounds.lower, bounds.upper / bounds.estimate)
            bounds.lower, bounds.upper = np.where(
                np.isfinite(factor), [bounds.estimate / factor, bounds.estimate * factor], [bounds.lower, bounds.upper]
            )
        if method in REFINED:
            bounds.clipped(*statistic.limits)
        if method not in REFINED or statistic.computed_from == "rows":  # A function's bounds end at its replicates.
            remark_on_textbook(bounds, sample.n, statistic.limits, level)
        statistic.caution(source.scheme.sample, bounds)
        source.remark(bounds)
        if len(statistic.quantiles) == 1:
            _bound_quantile(bounds, statistic, source, level, method)
        if self.name == "auto" and statistic.computed_from != "rows":
            bounds.holding_estimate(level)
        return finish(bounds, statistic, sample, level)


def remark_on_textbook(bounds: Bounds, n: Array, limits: tuple[float, float], level: Level) -> None:
    fine = ~np.isnan(bounds.lower)
    bounds.remark(fine & (n < FEW_ROWS), f"under {FEW_ROWS} rows this method covers too rarely")
    outside = (level.lower & (bounds.lower < limits[0])) | (level.upper & (bounds.upper > limits[1]))
    bounds.remark(fine & outside, "a bound lies outside the statistic's range")


def _bound_quantile(bounds: Bounds, quantile: Quantile, source: Resampler, level: Level, method: str) -> None:
    """No resample goes past the extreme values, though the population's quantile may."""
    n = source.scheme.effective_size
    ranks = source.ranks if isinstance(source, OrderResampler) else source.scheme.sample.ranks()
    if method == "percentile-widened":
        quantile.widen_by_ranks(bounds, ranks, level)
    remark_on_constant(bounds, ranks)
    allowance = open_past(level)
    if method in REFINED:
        quantile.open_short_sides(bounds, n, level, allowance)
    else:
        no_lower, no_upper = quantile.short_sides(n, allowance)
        short = (no_lower & level.lower) | (no_upper & level.upper)
        bounds.remark(short & (n > 1), "too few rows for this quantile: it covers too rarely")
