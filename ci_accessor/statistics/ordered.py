"""Statistics of sorted rows and of how many times each is counted."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from ci_accessor.data.sample import Sample
from ci_accessor.data.windows import Windows
from ci_accessor.kernels.ranks import Ranks
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Statistic

Counted = Callable[[Array], Array]


class RankStatistic(Statistic):
    computed_from = "ranks"
    chunk: ClassVar = 2**18  # How many counts to hand `prepare`'s function at once.

    @property
    def cuts(self) -> tuple[float, ...]:
        """The shares of the rows at which it reads single values, if of all other rows it needs only count and sum."""
        return self.quantiles

    @abstractmethod
    def prepare(self, values: Array, *inputs: Array) -> Counted:
        """A function from a matrix of counts to the statistic of each of its rows.

        The rows of `values` are sorted. There is one for each row of counts (groups), or one for all
        (resamples of a group).
        """

    def estimate(self, sample: Sample) -> Array:
        estimate = np.empty(len(sample))
        for members, (counts, *columns) in sample.matrices(*self.counted_columns(sample)):
            estimate[members] = self.prepare(*columns)(counts)
        return estimate

    def counted_columns(self, sample: Sample) -> list[Array]:
        """The sorted rows' counts, values and further inputs."""
        sample = sample.sorted()
        counts = np.ones(len(sample["value"])) if sample.mass is None else sample.mass
        return [counts, sample["value"], *(sample[role] for role in self.inputs)]


class OrderStatistic(RankStatistic):
    """A statistic that looks up only a few ranks."""

    @abstractmethod
    def of_ranks(self, ranks: Ranks) -> Array: ...

    def prepare(self, values: Array, *inputs: Array) -> Counted:
        return lambda counts: self.of_ranks(Ranks.of_matrix(values, counts))

    def estimate(self, sample: Sample) -> Array:
        return self.of_ranks(self.ranks(sample))

    def ranks(self, sample: Sample | Windows) -> Ranks:
        return sample.ranks(*self.quantiles) if len(self.quantiles) == 1 else sample.ranks()
