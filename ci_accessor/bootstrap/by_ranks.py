"""Replicates of quantiles at a cost that does not depend on the number of rows.

The k-th smallest of a resample is the sample's value at the k-th smallest of n uniform numbers, and
uniform order statistics can be drawn directly from beta distributions.
"""

from __future__ import annotations

import numpy as np

from ci_accessor.bootstrap.draws import Purpose
from ci_accessor.bootstrap.resampler import JackknifeValues, Resampler
from ci_accessor.bootstrap.scheme import Scheme
from ci_accessor.kernels.ranks import Ranks, quantile_rank
from ci_accessor.kernels.segments import Array, Segments, classes, length
from ci_accessor.statistics.ordered import OrderStatistic


class OrderResampler(Resampler):
    """For fixed quantiles of independent rows."""

    def __init__(self, statistic: OrderStatistic, scheme: Scheme) -> None:
        super().__init__(scheme)
        self.statistic = statistic
        # Resamples of another size spread over other ranks.
        self.ranks = scheme.sample.ranks() if self.draws.plan.size else statistic.ranks(scheme.sample)
        self.estimate = statistic.of_ranks(self.ranks)

    def _ranks_read(self, n: Array) -> Array:
        """By (group, rank), ascending."""
        positions = [quantile_rank(n, q) for q in self.statistic.quantiles]
        return np.sort(np.stack([end(position) for position in positions for end in (np.floor, np.ceil)], axis=1))

    def _draw(self, n: int, drawn: int, resample_range: slice) -> dict[float, Array]:
        """For each rank that is read in a resample, the sample's ranks that it falls on."""
        rng = self.draws.stream(Purpose.RANKS, n, drawn, resample_range.start)
        ranks = np.unique(self._ranks_read(np.array([drawn])))
        gaps = np.diff([0, *ranks, drawn + 1])
        running = np.cumsum([rng.standard_gamma(gap, length(resample_range)) for gap in gaps], axis=0)
        return dict(zip(ranks.tolist(), np.maximum(np.ceil(running[:-1] / running[-1] * n), 1), strict=True))

    def replicates(self, groups: Array, resample_range: slice) -> Array:
        result = np.empty((len(groups), length(resample_range)))
        for members in classes(self.ranks.n[groups]):
            result[members] = self._of_one_size(groups[members], resample_range)
        return result

    def _of_one_size(self, groups: Array, resample_range: slice) -> Array:
        n, drawn = int(self.ranks.n[groups[0]]), self.scheme.n[groups[:1]]
        falls_on = self.draws.shared(
            (Purpose.RANKS, n, resample_range.start), lambda: self._draw(n, int(drawn[0]), resample_range)
        )
        return self.statistic.of_ranks(
            Ranks(drawn, lambda _, rank: self.ranks.find(groups[:, None], falls_on[rank[0]]))
        )

    def jackknife(self) -> JackknifeValues:
        """All rows between two ranks that are read change the statistic alike when left out."""
        n = self.ranks.n
        edges = np.column_stack([np.zeros(len(n)), self._ranks_read(np.maximum(n - 1, 1)), n])
        classes_of_rows = Segments(np.full(len(n), edges.shape[1] - 1))
        owner, last = classes_of_rows.owner(), edges[:, 1:].ravel()
        rest = Ranks(
            np.maximum(n - 1, 1)[owner],
            lambda _, rank: self.ranks.find(owner, np.minimum(rank + (rank >= last), n[owner])),
        )
        change = self.statistic.of_ranks(rest) - self.estimate[owner]
        return JackknifeValues.of(change, classes_of_rows, classes_of_rows, np.diff(edges).ravel())
