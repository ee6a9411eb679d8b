"""Intervals by resampling: the choice of method and of the way to compute replicates."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from ci_accessor.bounds import Bounds, Level, piecewise
from ci_accessor.data.sample import SURVEY_ROLES, Sample
from ci_accessor.data.segments import Array
from ci_accessor.procedures.closed_form import ClosedForm
from ci_accessor.procedures.finish import Data, finish
from ci_accessor.resampling.by_counts import RankResampler
from ci_accessor.resampling.by_ranks import OrderResampler
from ci_accessor.resampling.by_rows import FunctionResampler
from ci_accessor.resampling.by_sums import SumResampler
from ci_accessor.resampling.draws import Draws, Plan
from ci_accessor.resampling.exact import MOST_FOR_MOMENTS
from ci_accessor.resampling.methods import REFINED, bootstrap
from ci_accessor.resampling.resampler import Resampler
from ci_accessor.resampling.scheme import Scheme
from ci_accessor.resampling.self_normalized import SelfNormalizedResampler
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.function import Function
from ci_accessor.statistics.mean import GeometricMean, Mean
from ci_accessor.statistics.ordered import OrderStatistic, RankStatistic
from ci_accessor.statistics.quantile import Quantile, open_past, remark_on_constant
from ci_accessor.statistics.sums import SumStatistic

# Rows with counts are written out while that is quicker than drawing each one's count, and still small.
MOST_REPEATS, MOST_REPEATED_ROWS = 64, 2_000_000
MOST_WRITTEN_ROWS = 20_000_000  # For functions and blocks, which cannot do without.
FEW_ROWS = 10


@dataclass(frozen=True)
class Bootstrap:
    statistic: Statistic
    method: str = "auto"
    plan: Plan = Plan()  # noqa: RUF009 (it is frozen)

    def needs(self, roles: Collection[str]) -> None:
        return None

    def is_designed(self, roles: Collection[str]) -> bool:
        return self.plan.block is not None or not SURVEY_ROLES.isdisjoint(roles)

    def is_exact(self, roles: Collection[str]) -> bool:
        return isinstance(self.statistic, Quantile) and self.plan.count is None and not self.is_designed(roles)

    def has_error(self, roles: Collection[str]) -> bool:
        return isinstance(self.statistic, SumStatistic) and self.statistic.has_error(self.is_designed(roles))

    def resolved(self, roles: Collection[str]) -> str:
        """The method that "auto" stands for."""
        if self.method != "auto":
            return self.method
        default = self.statistic.bootstrap_default
        if self.plan.block is not None or (default == "percentile-widened" and self.is_designed(roles)):
            return "percentile-expanded"
        return "bca-expanded" if default == "studentized-limited" and not self.has_error(roles) else default

    def check_resamples(self, level: Level) -> None:
        needed = ceil(round(1 / min(level.tail, 1 - level.tail), 6))
        if self.plan.resamples < (needed := 2 if self.method == "normal" else needed):
            raise ValueError(
                f"n_resamples={self.plan.resamples} is too few for confidence={level.confidence!r}: each tail "
                f"holds {level.tail:.3g} of them. Give at least {needed:,}, lower the confidence, or use a closed form."
            )

    def resampler(self, sample: Sample, draws: Draws, *, paired: bool = False) -> Resampler:
        """Paired rows and time series keep their order; all others are sorted, so that order cannot matter."""
        statistic, roles = self.statistic, sample.columns
        method = self.resolved(roles)
        in_order = paired or self.plan.block is not None
        if isinstance(statistic, OrderStatistic) and statistic.quantiles and not in_order and not sample.surveyed:
            return OrderResampler(statistic, Scheme(sample, draws))
        if not in_order and not ("cluster" in sample and self.has_error(roles)):  # Means need only clusters' sums.
            sample = sample.sorted()
        sample = self._written_out(sample) if "counts" in sample else sample
        scheme = Scheme(sample, draws, rescale=not method.startswith("studentized"))
        if isinstance(statistic, Mean | GeometricMean) and method == "studentized-limited" and not scheme.designed:
            return SelfNormalizedResampler(statistic, scheme)
        if isinstance(statistic, SumStatistic):
            return SumResampler(statistic, scheme)
        if isinstance(statistic, RankStatistic):
            return RankResampler(statistic, scheme)
        assert isinstance(statistic, Function)
        return FunctionResampler(statistic, scheme)

    def estimate(self, sample: Sample) -> Array:
        return self.resampler(sample, Draws(self.plan)).estimate

    def _written_out(self, sample: Sample) -> Sample:
        n, rows = sample.n, sample.groups.sizes
        if isinstance(self.statistic, Function) or self.plan.block is not None:
            if n.sum() > MOST_WRITTEN_ROWS + rows.sum():
                raise ValueError(
                    f"`counts` add up to {n.sum():,.0f}, and a function or block= needs every row written out, at "
                    f"most {MOST_WRITTEN_ROWS:,}. Name a built-in statistic, without block=."
                )
            return sample.repeated(n > 0)
        if "cluster" in sample:
            return sample
        return sample.repeated((n <= MOST_REPEATS * rows) & (n <= np.maximum(MOST_REPEATED_ROWS, 3 * rows)))

    def bounds(self, sample: Data, level: Level) -> Bounds:
        assert isinstance(sample, Sample)
        statistic, roles, cases = self.statistic, sample.columns, []
        designs = statistic.designs.issuperset(SURVEY_ROLES.intersection(roles)) and self.plan.block is None
        if self.method == "auto" and designs:
            cases.append((statistic.prefers_closed_form(sample), lambda s: ClosedForm(statistic).bounds(s, level)))
        if self.is_exact(roles) and self.method in ("normal", "bca", "bca-expanded"):
            simulated = replace(self, plan=replace(self.plan, count=self.plan.resamples))
            cases.append((sample.n > MOST_FOR_MOMENTS, lambda s: simulated.bounds(s, level)))
        return piecewise(sample, cases, lambda sample: self._resampled(sample, level))

    def _resampled(self, sample: Sample, level: Level) -> Bounds:
        statistic, method, exact = (
            self.statistic,
            self.resolved(sample.columns),
            self.is_exact(sample.columns),
        )
        if not exact:
            self.check_resamples(level)
        source = self.resampler(sample, Draws(self.plan))
        bounds = bootstrap(source, level, method, statistic, statistic.link, exact=exact)
        if method == statistic.bootstrap_default and not self.is_designed(sample.columns):
            statistic.refine(bounds, source.scheme.sample, level)
        if method in REFINED:
            bounds.clipped(*statistic.limits)
        else:
            remark_on_textbook(bounds, sample.n, statistic.limits, level)
        statistic.caution(source.scheme.sample, bounds)
        source.remark(bounds)
        if isinstance(statistic, Quantile):
            _bound_quantile(bounds, statistic, source, level, method)
        return finish(bounds, statistic, sample, level)


def remark_on_textbook(bounds: Bounds, n: Array, limits: tuple[float, float], level: Level) -> None:
    fine = bounds.unremarked()
    bounds.remark(fine & (n < FEW_ROWS), f"under {FEW_ROWS} rows this method covers too rarely; use 'auto'")
    outside = (level.lower & (bounds.lower < limits[0])) | (level.upper & (bounds.upper > limits[1]))
    bounds.remark(fine & outside, "a bound lies outside the statistic's range; use method='auto'")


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
        bounds.remark(short & (n > 1), "too few rows for this quantile: it covers too rarely; use method='auto'")
