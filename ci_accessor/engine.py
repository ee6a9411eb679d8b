"""A job and groups of Arrow rows in, an Arrow table out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ci_accessor.analyses.base import MOST_RESULT_ROWS, Rows
from ci_accessor.analyses.comparison import Cells, Comparison
from ci_accessor.data.columns import Column, chunks, encode, kind_of, numbers, to_arrow
from ci_accessor.data.groups import Groups
from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array
from ci_accessor.inputs import Inputs, read
from ci_accessor.job import Job, ResultSchema
from ci_accessor.threads import each

_MOST_ROWS_TO_STACK = 20_000


@dataclass
class Result:
    """The result's own columns, with the group and the value column that each row belongs to."""

    group: Array
    column: Array
    keys: dict[str, Column]
    fields: dict[str, Column]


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

    if _can_stack(job, columns, groups):
        # Many short columns go as more groups of one long column, and so share each call's overhead.
        values = np.concatenate([numbers(column) for column in columns])
        stacked = Inputs(job, {"value": values}, {}, kind_of(columns[0].type))
        result = _in_order(
            [_evaluate(stacked, schema, groups.across(len(columns), len(columns[0])), shared_by)], schema
        )
        result.group, result.column = np.divmod(result.group, len(columns))
        return result

    def of_column(column: Column) -> Result:
        return _evaluate(shared.with_column("value", column), schema, groups, shared_by, len(columns))

    return _in_order(each(of_column, columns, threads=analysis.threads), schema)


def _can_stack(job: Job, columns: Sequence[Column], groups: Groups) -> bool:
    if len(columns) < 2 or len(columns[0]) > _MOST_ROWS_TO_STACK or groups.overlap() > 1:
        return False
    is_alone = job.roles == {"value", *job.constants} and not job.analysis.label_roles
    return is_alone and len({kind_of(column.type) for column in columns}) == 1


def _evaluate(inputs: Inputs, schema: ResultSchema, groups: Groups, shared_by: int, columns: int = 1) -> Result:
    analysis = inputs.job.analysis
    _check_result_size(len(groups) * columns * analysis.width(inputs.labels))

    def work(data: Sample | Moments) -> Result:
        return _to_arrow(_respect_min_rows(analysis.rows(data, shared_by), groups.min_rows), schema)

    return _concatenate([replace(part, group=positions[part.group]) for positions, part in inputs.map(groups, work)])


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
