"""Which jobs can be split, past which size, and the way for each of their statistics."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ci_accessor.analyses.base import Rows
from ci_accessor.analyses.estimates import Estimates, Procedure
from ci_accessor.data.sample import SURVEY_ROLES, Sample
from ci_accessor.job import Job
from ci_accessor.oversized.base import ByMoments, Splitter, Whole
from ci_accessor.oversized.brackets import Bracket
from ci_accessor.oversized.buckets import Buckets
from ci_accessor.procedures.bootstrap import Bootstrap
from ci_accessor.statistics.quantile import Quantile
from ci_accessor.statistics.sums import SumStatistic

SPLIT_PAST = 2_000_000  # Rows of a group, where the job can be split.
MOST_GATHERED = 20_000_000  # Where it cannot.
PILOT_ROWS = 4_000  # Sampled from a group of SPLIT_PAST rows, and more from a larger one.

_Maker = Callable[[Sample, float], Splitter]


def _maker(procedure: Procedure, roles: Collection[str]) -> _Maker | None:
    """What makes the procedure's splitter from a pilot and its rate, or None if there is no way."""
    statistic = procedure.statistic
    if procedure.needs(roles) is not None:
        return lambda pilot, rate: ByMoments(procedure)
    if "counts" in roles or (isinstance(procedure, Bootstrap) and procedure.plan.block is not None):
        return None
    if isinstance(statistic, Quantile) and SURVEY_ROLES.isdisjoint(roles) and procedure.method != "woodruff":
        return lambda pilot, rate: Bracket.of(statistic.q, pilot["value"], rate)
    if isinstance(procedure, Bootstrap) and isinstance(statistic, SumStatistic) and "strata" not in roles:
        return lambda pilot, rate: Buckets.of(procedure, pilot)
    return None


def _one_by_one(job: Job) -> list[tuple[Estimates, frozenset[str]]]:
    """Each procedure of the job by itself, with the roles that only the others use."""
    analysis = job.analysis
    if not isinstance(analysis, Estimates):
        return []
    return [
        (
            replace(analysis, procedures=(each,), key=analysis.key and (analysis.key[0], (analysis.key[1][at],))),
            analysis.unused_by(each),
        )
        for at, each in enumerate(analysis.procedures)
    ]


@dataclass(frozen=True)
class Limit:
    """The most rows of one group that are gathered, and the share of all rows to sample for pilots."""

    rows: int
    rate: float

    @classmethod
    def of(cls, job: Job) -> Limit:
        makers = [_maker(each.procedures[0], job.roles - unused) for each, unused in _one_by_one(job)]
        return cls(SPLIT_PAST, min(PILOT_ROWS / SPLIT_PAST, 1)) if makers and all(makers) else cls(MOST_GATHERED, 0)

    def check(self, largest: int) -> None:
        if largest > self.rows and not self.rate:
            raise ValueError(
                f"A group has {largest:,} rows. This call needs them all on one worker, and takes at most "
                f"{self.rows:,}. Group more finely, or sample the rows. Any size suits mean, proportion, rate, ratio "
                "and their comparisons, shares and quantiles, all without a design; and bootstrap() of sums, such as "
                "'mean', 'std' or 'corr', also with weights= or cluster=."
            )


@dataclass(frozen=True)
class Split:
    """A job on one column of one oversized group. The codes of `cluster` must be alike in every chunk."""

    job: Job
    splitters: tuple[Splitter, ...]

    @classmethod
    def of(cls, job: Job, pilot: Sample, limit: Limit) -> Split:
        sparse = len(pilot["value"]) < limit.rate * limit.rows / 2
        splitters = []
        for each, unused in _one_by_one(job):
            make = _maker(each.procedures[0], job.roles - unused)
            assert make is not None
            splitters.append(Whole() if sparse else make(pilot.without(*unused), limit.rate))
        return cls(job, tuple(splitters))

    @np.errstate(all="ignore")
    def part(self, sample: Sample, position: int) -> list[Any]:
        """What to keep of one chunk of the group."""
        return [
            splitter.part(sample.without(*unused), position) if sample.n[0] or isinstance(splitter, Whole) else None
            for splitter, (_, unused) in zip(self.splitters, _one_by_one(self.job), strict=True)
        ]

    @np.errstate(all="ignore")
    def rows(self, parts: Sequence[list[Any]], shared_by: int) -> Rows:
        """The group's result, from the part of every chunk."""
        found = [
            splitter.rows(each, [part[at] for part in parts if part[at] is not None], shared_by)
            for at, (splitter, (each, _)) in enumerate(zip(self.splitters, _one_by_one(self.job), strict=True))
        ]
        return Rows.concatenate(found)
