"""A job's columns as NumPy arrays, served in batches of groups that fit the cache."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import Column, Kind, compact_numbers, encode, kind_of
from ci_accessor.data.groups import Codes, Groups
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.rules import MOST_COUNTS
from ci_accessor.data.sample import Sample, usable
from ci_accessor.data.scattered_moments import scattered_moments
from ci_accessor.data.segments import PIECE_ROWS, Array, batches, split, stable_order
from ci_accessor.data.sliding_moments import can_slide, sliding_moments
from ci_accessor.data.sliding_ranks import SHORTEST_WINDOW, SlidingSample
from ci_accessor.job import Job
from ci_accessor.procedures.bootstrap import MOST_REPEATS
from ci_accessor.threads import each

MOST_WINDOW_ROWS = 20_000_000_000  # The rows of all windows together, where each must be gathered.

T = TypeVar("T")


@dataclass
class Inputs:
    """One value column with its companions, as NumPy arrays by role. Numbers become floats when they are served."""

    job: Job
    columns: dict[str, Array]
    labels: dict[str, pa.Array]
    kind: Kind = Kind.NUMBER

    def with_column(self, role: str, column: Column) -> Inputs:
        labels = self.labels
        if self.job.holds_labels(role):
            values, found = encode(column, declared=role in self.job.analysis.label_roles)
            labels = labels | {role: found}
        else:
            values = compact_numbers(column)
        if role == "counts" and (total := np.nansum(values, dtype=float)) > MOST_COUNTS:
            raise ValueError(f"`counts` add up to {total:.3g}, and the limit is {MOST_COUNTS:.0e}. Use weights=.")
        return Inputs(
            self.job,
            self.columns | {role: values},
            labels,
            kind_of(column.type) if role == "value" else self.kind,
        )

    def rows(self, groups: Groups) -> tuple[Sample, Array | None]:
        """All the rows of the groups, checked, and which of them are usable."""
        columns, segments = groups.gather(self.columns)
        columns, keep = self._checked(columns)
        return Sample(columns, segments, self.kind, self.labels), keep

    def _checked(self, given: Mapping[str, Array]) -> tuple[dict[str, Array], Array | None]:
        """These rows as a sample holds them, and which are usable."""
        job = self.job
        columns = {role: own if job.holds_labels(role) else np.asarray(own, float) for role, own in given.items()}
        for role, constant in job.constants.items():
            columns[role] = np.full(len(columns["value"]), constant)
        for rule in job.rules:
            rule.check(columns)
        return columns, usable(columns)

    def sample(self, groups: Groups) -> Sample:
        sample, keep = self.rows(groups)
        return sample.filter(keep)

    def _windows(self, groups: Groups) -> tuple[Sample, Array, Array]:
        """The usable rows that the groups span, and where each group starts and stops in them."""
        span = groups.span()
        rows, keep = self.rows(span)
        starts = groups.starts - span.starts[0]
        stops = starts + groups.sizes
        if keep is None:
            return rows, starts, stops
        kept_before = np.append(0, keep.cumsum())
        return rows.filter(keep), kept_before[starts], kept_before[stops]

    def moments(self, groups: Groups, needs: Needs) -> Moments:
        if groups.overlap() > 4 and can_slide((windows := self._windows(groups))[0].columns, needs):
            return sliding_moments(*windows, needs)
        if groups.sizes.sum() <= 2 * PIECE_ROWS:
            return Moments.of(self.sample(groups), needs)
        pieces, parts = groups.cut(PIECE_ROWS)
        work = batches(pieces.sizes, PIECE_ROWS)
        moments = Moments.combine(each(lambda some: Moments.of(self.sample(pieces[some]), needs), work))
        return moments if len(pieces) == len(groups) else moments.merge(parts)

    def scattered_moments(self, codes: Codes, needs: Needs) -> Moments | None:
        """The moments without sorting the rows into their groups, if they can be had that way."""

        def read(rows: slice) -> tuple[dict[str, Array], Array]:
            group, given = codes.from_one(rows), {role: values[rows] for role, values in self.columns.items()}
            if self.job.rules and not group.all():  # A row outside every group breaks no rule.
                group, given = group[group > 0], {role: values[group > 0] for role, values in given.items()}
            columns, keep = self._checked(given)
            return columns, group if keep is None else group * keep

        moments = scattered_moments(read, len(codes.numbers), codes.count, needs, self.kind)
        return moments if moments is None or codes.chosen is None else moments.padded().take(codes.chosen)

    def map(self, groups: Groups, work: Callable[[Array, Sample | Moments], T]) -> list[T]:
        """`work` for each batch, on the positions of its groups and their data."""
        needs, analysis = self.job.needs, self.job.analysis
        slides = needs is None and groups.overlap() > SHORTEST_WINDOW and analysis.reads_only_ranks(self.job.roles)

        def run(positions: Array) -> T:
            some = groups if len(positions) == len(groups) else groups[positions]
            if needs is not None:
                return work(positions, self.moments(some, needs))
            return work(positions, SlidingSample.of(*self._windows(some)) if slides else self.sample(some))

        if len(groups) < 2:
            return [run(np.arange(len(groups)))]
        if needs is None and not slides:
            return each(run, self._batches(groups), threads=analysis.threads)
        # Sliding windows read a batch's span once, so a batch must outweigh one window.
        most = max(PIECE_ROWS // 4, int(groups.sizes.max()) // 4)
        return each(lambda some: run(np.arange(some.start, some.stop)), split(len(groups), most))

    def _batches(self, groups: Groups) -> list[Array]:
        job = self.job
        if (rows := groups.sizes.sum()) > MOST_WINDOW_ROWS:
            raise ValueError(
                f"These windows hold {rows:.3g} rows together, and this statistic takes at most "
                f"{MOST_WINDOW_ROWS:.0e}. Use shorter or fewer windows (step=, or resample), or a mean or quantile."
            )
        resamples = job.analysis.resamples(job.roles)
        weight = MOST_REPEATS if resamples and "counts" in job.roles else 1
        costs = groups.sizes * weight + 32 * job.analysis.width(self.labels) + resamples // 32
        if costs.sum() <= PIECE_ROWS:
            return [np.arange(len(groups))]
        budget = (costs.sum() + 1) / (2 * np.ceil(costs.sum() / (2 * PIECE_ROWS)))  # Even shares for two threads.
        # Groups of one size are sorted together, and share their draws.
        order = stable_order(groups.sizes, int(groups.sizes.max()))
        return [order[some] for some in batches(costs[order], budget)]


def read(job: Job, companions: Mapping[str, Column]) -> Inputs:
    inputs = Inputs(job, {}, {})
    for role, column in companions.items():
        inputs = inputs.with_column(role, column)
    return inputs
