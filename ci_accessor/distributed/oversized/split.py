"""Which jobs can be split, past which size, and the way for each of their statistics."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.data.sample import DESIGN_ROLES, Sample
from ci_accessor.distributed.oversized.base import ByMoments, Gathered, Splitter
from ci_accessor.distributed.oversized.brackets import Bracket
from ci_accessor.distributed.oversized.buckets import Buckets
from ci_accessor.engine.analysis import Rows
from ci_accessor.engine.estimates import Estimates, Procedure, is_survey, own_columns
from ci_accessor.engine.job import Job, Task

SPLIT_PAST = 2_000_000  # Rows of a group, where the job can be split.
MOST_GATHERED = 20_000_000  # Where it cannot.
PILOT_ROWS = 4_000  # Sampled from a group of SPLIT_PAST rows, and more from a larger one.

_Maker = Callable[[Sample, float], Splitter]


def _maker(procedure: Procedure) -> _Maker | None:
    """What makes the procedure's splitter from a pilot and its rate, or None if there is no way."""
    statistic, roles = procedure.statistic, procedure.roles
    if procedure.moments is not None:
        return lambda pilot, rate: ByMoments(procedure)
    if "counts" in roles or procedure.needs_order or is_survey(roles, [statistic]):
        return None
    if len(statistic.quantiles) == 1 and DESIGN_ROLES.isdisjoint(roles) and procedure.name != "woodruff":
        return lambda pilot, rate: Bracket.of(statistic.quantiles[0], pilot["value"], rate)
    if isinstance(procedure, Bootstrap) and statistic.computed_from == "sums":
        return lambda pilot, rate: Buckets.of(procedure, pilot)
    return None


def _one_by_one(task: Task) -> list[Estimates]:
    """Each procedure of the task by itself; none if it is of another kind."""
    analysis = task.analysis
    if not isinstance(analysis, Estimates) or analysis.split_by:
        return []
    key = analysis.key
    return [
        replace(analysis, procedures=(each,), key=key and (key[0], (key[1][at],)))
        for at, each in enumerate(analysis.procedures)
    ]


@dataclass(frozen=True)
class Limit:
    """The most rows of one group that are gathered, and the share of all rows to sample for pilots."""

    rows: int
    rate: float

    @classmethod
    def of(cls, job: Job) -> Limit:
        parts = [_one_by_one(task) for task in job.tasks]
        can_split = all(own and all(_maker(each.procedures[0]) for each in own) for own in parts)
        return cls(SPLIT_PAST, min(PILOT_ROWS / SPLIT_PAST, 1)) if can_split else cls(MOST_GATHERED, 0)

    def check(self, largest: int) -> None:
        if largest > self.rows and not self.rate:
            raise ValueError(
                f"A group has {largest:,} rows. This call needs them all on one worker, and takes at most "
                f"{self.rows:,}. Group more finely, or sample the rows. Any size suits mean, proportion, rate, ratio "
                "and their comparisons (with up to four covariates of numbers), geometric_mean, slope, shares, "
                "quantiles and scores that do not rank, all without a design; and bootstrap() of sums, such as "
                "'mean', 'std' or 'corr', also with weights= or cluster=."
            )


@dataclass(frozen=True)
class Split:
    """A task on one oversized group. The codes of `cluster` must be alike in every chunk."""

    task: Task
    splitters: tuple[Splitter, ...]

    @classmethod
    def of(cls, task: Task, pilot: Sample, limit: Limit) -> Split:
        sparse = len(pilot["value"]) < limit.rate * limit.rows / 2
        splitters = []
        for each in _one_by_one(task):
            make = _maker(each.procedures[0])
            assert make is not None
            splitters.append(Gathered() if sparse else make(own_columns(pilot, each.procedures[0]), limit.rate))
        return cls(task, tuple(splitters))

    @np.errstate(all="ignore")
    def part(self, sample: Sample, position: int) -> list[Any]:
        """What to keep of one chunk of the group."""
        return [
            splitter.part(own_columns(sample, each.procedures[0]), position)
            if sample.n[0] or isinstance(splitter, Gathered)
            else None
            for splitter, each in zip(self.splitters, _one_by_one(self.task), strict=True)
        ]

    @np.errstate(all="ignore")
    def rows(self, parts: Sequence[list[Any]], family_size: int) -> Rows:
        """The group's result, from the part of every chunk."""
        found = [
            splitter.rows(each, [part[at] for part in parts if part[at] is not None], family_size)
            for at, (splitter, each) in enumerate(zip(self.splitters, _one_by_one(self.task), strict=True))
        ]
        return Rows.concatenate(found)
