"""A job and groups of Arrow rows in, an Arrow table out. Work goes in batches of groups that fit the cache."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from ci_accessor.analyses.base import MOST_RESULT_ROWS, Rows
from ci_accessor.analyses.comparison import Cells, Comparison
from ci_accessor.data.columns import Column, Kind, encode, kind_of, numbers, to_arrow
from ci_accessor.data.groups import Groups
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.rules import MOST_COUNTS
from ci_accessor.data.sample import Sample, usable
from ci_accessor.data.segments import Array, batches, stable_order
from ci_accessor.data.sliding import can_slide, sliding_moments
from ci_accessor.job import Job, ResultSchema
from ci_accessor.procedures.bootstrap import MOST_REPEATS
from ci_accessor.resampling.draws import split
from ci_accessor.threads import each

ROWS_IN_A_BATCH = 2**17
MOST_WINDOW_ROWS = 20_000_000_000  # The rows of all windows together, where each must be gathered.

T = TypeVar("T")


@dataclass
class Result:
    """The result's own columns, with the group and the value column that each row belongs to."""

    group: Array
    column: Array
    keys: dict[str, Column]
    fields: dict[str, Column]


@dataclass
class Inputs:
    """One value column with its companions, as NumPy arrays by role."""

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
            values = numbers(column)
        if role == "counts" and (total := np.nansum(values)) > MOST_COUNTS:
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
        for role, constant in self.job.constants.items():
            columns[role] = np.full(len(columns["value"]), constant)
        for rule in self.job.rules:
            rule.check(columns)
        return Sample(columns, segments, self.kind, self.labels), usable(columns)

    def sample(self, groups: Groups) -> Sample:
        sample, keep = self.rows(groups)
        return sample.filter(keep)

    def moments(self, groups: Groups, needs: Needs) -> Moments:
        if len(groups) > 1 and groups.sizes.sum() > 4 * (span := groups.span()).sizes[0]:
            rows, keep = self.rows(span)
            if can_slide(rows.columns, needs):
                starts = groups.starts - span.starts[0]
                stops = starts + groups.sizes
                if keep is not None:
                    kept_before = np.append(0, keep.cumsum())
                    starts, stops = kept_before[starts], kept_before[stops]
                return sliding_moments(rows.filter(keep), starts, stops, needs)
        if groups.sizes.sum() <= 2 * ROWS_IN_A_BATCH:
            return Moments.of(self.sample(groups), needs)
        pieces, parts = groups.cut(ROWS_IN_A_BATCH)
        work = batches(pieces.sizes, ROWS_IN_A_BATCH)
        moments = Moments.combine(each(lambda some: Moments.of(self.sample(pieces[some]), needs), work))
        return moments if len(pieces) == len(groups) else moments.merge(parts)

    def map(self, groups: Groups, work: Callable[[Sample | Moments], T]) -> list[tuple[Array, T]]:
        """For each batch: the positions of its groups, and the outcome of `work` on them."""
        needs, analysis = self.job.needs, self.job.analysis

        def run(positions: Array) -> tuple[Array, T]:
            some = groups if len(positions) == len(groups) else groups[positions]
            return positions, work(self.sample(some) if needs is None else self.moments(some, needs))

        if len(groups) < 2:
            return [run(np.arange(len(groups)))]
        return each(run, self._batches(groups), threads=analysis.threads)

    def _batches(self, groups: Groups) -> list[Array]:
        job, order = self.job, np.arange(len(groups))
        if job.needs is not None:  # Sliding windows read a batch's span once, so it must outweigh one window.
            most = max(ROWS_IN_A_BATCH, int(groups.sizes.max()) // 4)
            return [order[some] for some in split(len(groups), most)]
        if (rows := groups.sizes.sum()) > MOST_WINDOW_ROWS:
            raise ValueError(
                f"These windows hold {rows:.3g} rows together, and this statistic takes at most "
                f"{MOST_WINDOW_ROWS:.0e}. Use shorter or fewer windows (step=, or resample), or mean()."
            )
        resamples = job.analysis.resamples(job.roles)
        weight = MOST_REPEATS if resamples and "counts" in job.roles else 1
        costs = groups.sizes * weight + 4 * job.analysis.width(self.labels) + resamples // 32
        if costs.sum() <= ROWS_IN_A_BATCH:
            return [order]
        # Groups of one size are sorted together, and share their draws.
        order = stable_order(groups.sizes, int(groups.sizes.max()))
        return [order[some] for some in batches(costs[order], ROWS_IN_A_BATCH)]


def read(job: Job, companions: Mapping[str, Column]) -> Inputs:
    inputs = Inputs(job, {}, {})
    for role, column in companions.items():
        inputs = inputs.with_column(role, column)
    return inputs


@np.errstate(all="ignore")
def evaluate(
    job: Job,
    schema: ResultSchema,
    columns: Sequence[Column],
    companions: Mapping[str, Column],
    groups: Groups,
    *,
    complete: bool = True,
    shared_by: int = 1,
) -> Result:
    """The job on each column. Unless `complete`, these are some of the groups, and `shared_by` counts for all."""
    analysis, shared = job.analysis, read(job, companions)
    if complete:
        analysis.check_labels(shared.labels)
    if job.adjust and complete:
        counts = (shared.with_column("value", column).map(groups, analysis.intervals_in) for column in columns)
        shared_by = sum(count for batch in counts for _, count in batch)

    def of_column(column: Column) -> Result:
        inputs = shared.with_column("value", column)
        _check_result_size(len(groups) * len(columns) * analysis.width(inputs.labels))

        def work(data: Sample | Moments) -> Result:
            return _to_arrow(_respect_min_rows(analysis.rows(data, shared_by), groups.min_rows), schema)

        return _concatenate(
            [replace(part, group=positions[part.group]) for positions, part in inputs.map(groups, work)]
        )

    return _in_order(each(of_column, columns, threads=analysis.threads), schema)


@np.errstate(all="ignore")
def evaluate_moments(job: Job, schema: ResultSchema, columns: Sequence[Moments]) -> Result:
    """The job on moments that a host has aggregated itself, as `job.needs` describes."""
    shared_by = sum(map(job.analysis.intervals_in, columns)) if job.adjust else 1
    return assemble(schema, [job.analysis.rows(moments, shared_by) for moments in columns])


@np.errstate(all="ignore")
def evaluate_cells(job: Job, schema: ResultSchema, columns: Sequence[Cells]) -> Result:
    """A comparison on the moments of each arm of each group, as `job.cell_needs` describes."""
    assert isinstance(job.analysis, Comparison)
    shared_by = sum(map(job.analysis.intervals_in, columns)) if job.adjust else 1
    return assemble(schema, [job.analysis.compare_cells(cells, shared_by) for cells in columns])


def assemble(schema: ResultSchema, columns: Sequence[Rows]) -> Result:
    """One table from the rows that an analysis gave for each column."""
    return _in_order([_to_arrow(rows, schema) for rows in columns], schema)


@np.errstate(all="ignore")
def evaluate_one(job: Job, column: Column, companions: Mapping[str, Column]) -> dict[str, Array]:
    """The fields of a single interval, without the cost of a table."""
    inputs = read(job, companions).with_column("value", column)
    return inputs.map(Groups.whole(len(column)), lambda data: job.analysis.rows(data, 1))[0][1].fields


def _check_result_size(rows: int) -> None:
    if rows > MOST_RESULT_ROWS:
        raise ValueError(
            f"The result would have {rows:,} rows, and the limit is {MOST_RESULT_ROWS:,}. Ask for fewer groups, "
            "columns, categories or n_resamples."
        )


def _respect_min_rows(rows: Rows, min_rows: int) -> Rows:
    fields = rows.fields
    if min_rows > 1 and "n" in fields and (short := fields["n"] < min_rows).any():
        for name in ("estimate", "lower", "upper"):
            fields[name] = np.where(short, np.nan, fields[name])
        fields["note"][short] = f"fewer rows than min_periods={min_rows}"
    return rows


def _to_arrow(rows: Rows, schema: ResultSchema) -> Result:
    keys = {name: rows.keys[name].cast(dtype) for name, dtype in schema.keys.items()}
    fields = {name: to_arrow(rows.fields[name], dtype) for name, dtype in schema.fields.items()}
    return Result(rows.group, np.broadcast_to(0, len(rows.group)), keys, fields)


def _concatenate(parts: Sequence[Result]) -> Result:
    if len(parts) == 1:
        return parts[0]

    def join(columns: list[dict[str, Column]]) -> dict[str, Column]:
        def chunks(column: Column) -> list[pa.Array]:
            return column.chunks if isinstance(column, pa.ChunkedArray) else [column]

        return {name: pa.chunked_array([c for part in columns for c in chunks(part[name])]) for name in columns[0]}

    group = np.concatenate([part.group for part in parts])
    return Result(group, np.broadcast_to(0, len(group)), join([p.keys for p in parts]), join([p.fields for p in parts]))


def _in_order(columns: Sequence[Result], schema: ResultSchema) -> Result:
    """One table, by group, then by arm if there are arms, then by column."""
    result = _concatenate(columns)
    if len(columns) > 1:
        result.column = np.arange(len(columns)).repeat([len(part.group) for part in columns])
    if len(columns) > 1 and "by" in schema.keys:
        order = np.lexsort([encode(result.keys["by"], declared=False)[0], result.group])
    elif (result.group[1:] < result.group[:-1]).any():
        order = result.group.argsort(kind="stable")
    else:
        return result
    keys, fields = (
        {name: column.take(order) for name, column in part.items()} for part in (result.keys, result.fields)
    )
    return Result(result.group[order], result.column[order], keys, fields)
