"""The trimmed mean."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.checks import number
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.ranks import row_dot
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Method, Resampling, Unit, independent_only, register
from ci_accessor.statistics.mean import VALUE_SKEW
from ci_accessor.statistics.ordered import Counted, RankStatistic
from ci_accessor.statistics.student import Estimate


@register("trimmed_mean")
@dataclass(frozen=True)
class TrimmedMean(RankStatistic):
    trim: float

    unit = Unit.LOCATION
    resampling = Resampling("percentile-expanded")

    def __post_init__(self) -> None:
        if not 0 <= number("trim", self.trim) < 0.5:
            raise ValueError(
                f"trim={self.trim!r} must be at least 0 and under 0.5: it is the share cut from each tail, such as 0.1."
            )

    @property
    def cuts(self) -> tuple[float, ...]:
        return self.trim, 1 - self.trim

    def prepare(self, values: Array, *inputs: Array) -> Counted:
        middle = values[:, values.shape[1] // 2]
        centre = np.where(np.isinf(middle), 0, middle)
        deviations, has_infinity = values - centre[:, None], np.isinf(values[:, [0, -1]]).any()

        def trimmed_mean(counts: Array) -> Array:
            running = counts.cumsum(axis=1, dtype=counts.dtype)
            n = running[:, -1:].copy()
            cut = np.floor(self.trim * np.rint(n)).astype(running.dtype)
            np.minimum(np.maximum(running, cut, out=running), n - cut, out=running)
            kept, flat = np.empty(running.shape), running.ravel()
            np.subtract(flat[1:], flat[:-1], out=kept.ravel()[1:])
            kept[:, :1] = running[:, :1] - cut
            total = row_dot(kept, np.where(kept > 0, deviations, 0) if has_infinity else deviations)
            mean: Array = centre + total / (n - 2 * cut)[:, 0]
            return mean

        return trimmed_mean

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        return independent_only(roles, dict.fromkeys(("auto", "tukey-mclaughlin"), Method(self._tukey_mclaughlin)))

    def _tukey_mclaughlin(self, sample: Sample, level: Level) -> Bounds:
        """Student's interval with the winsorized variance (Tukey and McLaughlin, 1963)."""
        sample, n = sample.sorted(), sample.n
        cut, ranks, broadcast = np.floor(self.trim * n), sample.ranks(), sample.groups.broadcast
        winsorized = np.clip(sample["value"], broadcast(ranks.at(cut + 1)), broadcast(ranks.at(n - cut)))
        error = (
            sample.with_columns(value=winsorized).moments(VALUE_SKEW).stds["value"]
            / np.sqrt(n - 1)
            / (1 - 2 * self.trim)
        )
        bounds = Estimate(self.estimate(sample), error, n - 2 * cut - 1, 0 * n, n).student(level, "tukey-mclaughlin")
        return bounds.withhold((n - 2 * cut < 2) & (n > 1), "needs at least 2 rows after trimming")
