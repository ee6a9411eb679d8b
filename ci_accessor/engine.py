"""A job and groups of Arrow rows in, a result table out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ci_accessor.analyses.base import MOST_RESULT_ROWS, Rows
from ci_accessor.analyses.comparison import Cells, Comparison
from ci_accessor.data.columns import Column, kind_of, numbers
from ci_accessor.data.groups import Codes, Groups
from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array
from ci_accessor.inputs import Inputs, read
from ci_accessor.job import Job, ResultSchema
from ci_accessor.result import Collector, OneRowEach, Result
from ci_accessor.threads import each

_MOST_SHORT_ROWS = 20_000  # Up to here, the number of NumPy calls matters more than their work.


@np.errstate(all="ignore")
def evaluate(
    job: Job,
    schema: ResultSchema,
    columns: Sequence[Column],
    companions: Mapping[str, Column],
    groups: Groups | Codes,
    *,
    complete: bool = True,
    shared_by: int = 1,
) -> Result:
    """The job on each column. Unless `complete`, these are some of the groups, and `shared_by` counts for all."""
    analysis, shared, is_short = job.analysis, read(job, companions), len(columns[0]) <= _MOST_SHORT_ROWS
    if complete:
        analysis.check_labels(shared.labels)
    if isinstance(groups, Codes):
        if complete and not is_short and (moments := _scattered_moments(shared, columns, groups)):
            return evaluate_moments(job, schema, moments)
        groups = groups.sorted()
    if job.adjust and complete:
        inputs = (shared.with_column("value", column) for column in columns)
        shared_by = sum(sum(own.map(groups, lambda _, data: analysis.intervals_in(data))) for own in inputs)

    if is_short and _can_stack(job, columns, groups):
        # Many short columns go as more groups of one long column, and so share each call's overhead.
        values = np.concatenate([numbers(column) for column in columns])
        stacked = Inputs(job, {"value": values}, {}, kind_of(columns[0].type))
        result = Result.of(schema, [_rows(stacked, schema, groups.across(len(columns), len(columns[0])), shared_by)])
        result.rows.group, result.column = np.divmod(result.group, len(columns))
        return result

    def of_column(column: Column) -> Rows:
        return _rows(shared.with_column("value", column), schema, groups, shared_by, len(columns))

    return Result.of(schema, each(of_column, columns, threads=analysis.threads))


def _scattered_moments(shared: Inputs, columns: Sequence[Column], codes: Codes) -> list[Moments] | None:
    """Each column's, if moments are enough and the rows need not be sorted for them."""
    if (needs := shared.job.needs) is None:
        return None
    _check_result_size(len(codes) * len(columns) * shared.job.analysis.width({}))
    found = each(lambda column: shared.with_column("value", column).scattered_moments(codes, needs), columns)
    return [moments for moments in found if moments] if all(found) else None


def _can_stack(job: Job, columns: Sequence[Column], groups: Groups) -> bool:
    if len(columns) < 2 or groups.overlap() > 1:
        return False
    is_alone = job.roles == {"value", *job.constants} and not job.analysis.label_roles
    return is_alone and len({kind_of(column.type) for column in columns}) == 1


def _rows(inputs: Inputs, schema: ResultSchema, groups: Groups, shared_by: int, columns: int = 1) -> Rows:
    analysis = inputs.job.analysis
    _check_result_size(len(groups) * columns * analysis.width(inputs.labels))
    collector = Collector() if analysis.tabular else OneRowEach(schema, len(groups))

    def work(positions: Array, data: Sample | Moments) -> None:
        collector.add(positions, _respect_min_rows(analysis.rows(data, shared_by), groups.min_rows))

    inputs.map(groups, work)
    return collector.rows()


@np.errstate(all="ignore")
def evaluate_moments(job: Job, schema: ResultSchema, columns: Sequence[Moments]) -> Result:
    """The job on moments that are already aggregated, as `job.needs` describes."""
    shared_by = sum(map(job.analysis.intervals_in, columns)) if job.adjust else 1
    return Result.of(schema, [job.analysis.rows(moments, shared_by) for moments in columns])


@np.errstate(all="ignore")
def evaluate_cells(job: Job, schema: ResultSchema, columns: Sequence[Cells]) -> Result:
    """A comparison on the moments of each arm of each group, as `job.cell_needs` describes."""
    assert isinstance(job.analysis, Comparison)
    shared_by = sum(map(job.analysis.intervals_in, columns)) if job.adjust else 1
    return Result.of(schema, [job.analysis.compare_cells(cells, shared_by) for cells in columns])


@np.errstate(all="ignore")
def evaluate_one(job: Job, column: Column, companions: Mapping[str, Column]) -> dict[str, Any]:
    """The fields of a single interval, without the cost of a table."""
    inputs = read(job, companions).with_column("value", column)
    return inputs.map(Groups.whole(len(column)), lambda _, data: job.analysis.rows(data, 1))[0].fields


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
