"""What every way to split a group offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.engine.analysis import Rows
from ci_accessor.engine.estimates import Estimates, Procedure
from ci_accessor.kernels.segments import Segments


class Splitter(ABC):
    """For one column of one group. `estimates` has a single procedure, and every sample a single group."""

    @abstractmethod
    def part(self, sample: Sample, position: int) -> Any:
        """What to keep of a chunk that has usable rows. No two chunks have the same `position`."""

    @abstractmethod
    def rows(self, estimates: Estimates, parts: Sequence[Any], family_size: int) -> Rows: ...


class Gathered(Splitter):
    """For a column that is mostly missing, whose usable rows are few enough to gather."""

    def part(self, sample: Sample, position: int) -> Sample:
        return sample

    def rows(self, estimates: Estimates, parts: Sequence[Sample], family_size: int) -> Rows:
        return estimates.rows(joined(parts), family_size)


@dataclass(frozen=True)
class ByMoments(Splitter):
    procedure: Procedure

    def part(self, sample: Sample, position: int) -> Moments:
        assert self.procedure.moments is not None
        return sample.moments(self.procedure.moments)

    def rows(self, estimates: Estimates, parts: Sequence[Moments], family_size: int) -> Rows:
        return estimates.rows(Moments.combine(parts).merge(one_run(len(parts))), family_size)


def one_run(size: int) -> Segments:
    return Segments(np.array([size]))


def joined(samples: Sequence[Sample]) -> Sample:
    """One group with the rows of all these."""
    columns = {role: np.concatenate([sample[role] for sample in samples]) for role in samples[0].columns}
    return replace(samples[0], columns=columns, groups=one_run(len(columns["value"])), is_sorted=False)
