"""A job and groups of Arrow rows in, a result table out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ci_accessor.data.cells import Cells
from ci_accessor.data.columns import Column
from ci_accessor.data.design import Design
from ci_accessor.data.groups import Codes, Groups
from ci_accessor.data.moments import Moments
from ci_accessor.engine.analysis import Batch, Rows, check_result_size
from ci_accessor.engine.inputs import Inputs, Reader, design_columns
from ci_accessor.engine.job import Job
from ci_accessor.engine.plan import MOST_SHORT_ROWS, Route, map_batches, route
from ci_accessor.engine.result import Collector, Result
from ci_accessor.engine.summing import sum_cells
from ci_accessor.kernels.segments import Array
from ci_accessor.kernels.threads import each


@dataclass(frozen=True)
class Whole:
    """What a batch of groups cannot know by itself."""

    family_size: int = 1
    sampled: Array | None = None  # For each row, the units drawn in its stratum; None if the groups are strata too.


@np.errstate(all="ignore")
def evaluate(job: Job, columns: Sequence[Column], groups: Groups | Codes, whole: Whole | None = None) -> Result:
    """The columns are those of `job.types`. With `whole`, these are only some of the frame's groups."""
    if job.tasks[0].sequential and isinstance(groups, Groups) and groups.slide():
        raise ValueError(
            "sequential= is for rows that accumulate, and rolling windows drop theirs. Use expanding(), or for all "
            'rolling windows at once adjust="bonferroni".'
        )
    reader = Reader(dict(zip(job.types, columns, strict=True)), complete=whole is None)
    tasks = [reader.inputs(task) for task in job.tasks]
    for inputs in tasks:
        check_result_size(len(groups) * len(tasks) * inputs.task.analysis.width(inputs.labels))
        if whole is None:
            inputs.task.analysis.check_labels(inputs.labels)
    if job.survey is not None and not (isinstance(groups, Groups) and groups.are_windows):
        _add_design(tasks, reader.rows, whole)
    summed = [inputs for inputs in tasks if route(inputs.task, groups, reader.rows) is Route.MOMENTS]
    cells = dict(
        zip(
            map(id, summed),
            sum_cells(summed, groups if isinstance(groups, Codes) else Codes.whole(reader.rows)),
            strict=True,
        )
    )
    if len(summed) == len(tasks):
        return evaluate_cells(job, list(cells.values()), whole)
    listed = groups.sorted() if isinstance(groups, Codes) else groups

    def intervals(inputs: Inputs) -> int:
        count = inputs.task.analysis.intervals_in
        return (
            count(cells[id(inputs)])
            if id(inputs) in cells
            else sum(map_batches(inputs, listed, lambda _, data: count(data)))
        )

    family_size = whole.family_size if whole else sum(map(intervals, tasks)) if job.adjust else 1

    def rows(inputs: Inputs) -> Rows:
        if id(inputs) in cells:
            return inputs.task.analysis.rows(cells[id(inputs)], family_size)
        return _in_batches(inputs, listed, family_size, is_whole=whole is None)

    if reader.rows <= MOST_SHORT_ROWS and _can_stack(tasks, listed):
        # Many short columns go as more groups of one long column, and so share each call's overhead.
        stacked = replace(
            tasks[0], columns={"value": np.concatenate([own.columns["value"] for own in tasks], dtype=float)}
        )
        found = _in_batches(stacked, listed.across(len(tasks), reader.rows), family_size, is_whole=whole is None)
        found.group, task = np.divmod(found.group, len(tasks))
        return Result(job, found, task)
    return Result.of(job, each(rows, tasks, threads=all(task.analysis.threads for task in job.tasks)))


@np.errstate(all="ignore")
def evaluate_cells(job: Job, cells: Sequence[Cells[Moments]], whole: Whole | None = None) -> Result:
    """From the moments that each task needs."""
    analyses = [task.analysis for task in job.tasks]
    family_size = whole.family_size if whole else 1
    if whole is None:
        for analysis, own in zip(analyses, cells, strict=True):
            analysis.check_labels(own.labels)
            check_result_size(len(own) * len(cells) * analysis.width(own.labels))
        if job.adjust:
            family_size = sum(analysis.intervals_in(own) for analysis, own in zip(analyses, cells, strict=True))
    return Result.of(job, each(lambda at: analyses[at].rows(cells[at], family_size), range(len(cells))))


def _add_design(tasks: Sequence[Inputs], rows: int, whole: Whole | None) -> None:
    surveys = [inputs for inputs in tasks if inputs.task.is_survey]
    sampled = None if whole is None else whole.sampled
    if whole is None and (design := Design.of(design_columns(surveys[0]), rows)) is not None:
        sampled = design.sampled_at(surveys[0].columns, rows)
    if sampled is not None:
        for inputs in surveys:
            inputs.columns["sampled"] = sampled


def _can_stack(tasks: Sequence[Inputs], groups: Groups) -> bool:
    first = tasks[0]
    if len(tasks) < 2 or groups.overlap() > 1 or len(first.columns) > 1 or first.labels:
        return False
    return all(
        own.task.analysis is first.task.analysis and own.kind is first.kind and not own.task.keys for own in tasks
    )


def _in_batches(inputs: Inputs, groups: Groups, family_size: int, *, is_whole: bool) -> Rows:
    analysis = inputs.task.analysis
    collector = Collector(None if analysis.tabular else len(groups))

    def work(positions: Array, data: Batch) -> None:
        collector.add(positions, _respect_min_rows(analysis.rows(data, family_size), groups.min_rows))

    map_batches(inputs, groups, work)
    rows = collector.rows()
    if is_whole:
        analysis.check_results(rows)
    return rows


def _respect_min_rows(rows: Rows, min_rows: int) -> Rows:
    fields = rows.fields
    if min_rows > 1 and "n" in fields and (short := fields["n"] < min_rows).any():
        for name in ("estimate", "lower", "upper"):
            fields[name] = np.where(short, np.nan, fields[name])
        fields["note"][short] = f"fewer rows than min_periods={min_rows}"
    return rows
