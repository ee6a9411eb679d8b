"""The route of a job: how its rows reach its analyses.

| Route | When | How |
|---|---|---|
| `MOMENTS` | Moments are enough | Each cell's are summed in one pass, here or by the host's engine |
| `WINDOWS` | Windows overlap, and moments or ranks are enough | They slide, and no window is written out |
| `ROWS` | Otherwise, and for few rows | Groups are gathered in batches that fit the cache |
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import TypeVar

import numpy as np

from ci_accessor.bootstrap.procedure import MOST_REPEATS
from ci_accessor.data.groups import Codes, Groups
from ci_accessor.data.sample import Sample
from ci_accessor.data.windows import Windows
from ci_accessor.engine.inputs import Inputs
from ci_accessor.engine.job import Job, Task
from ci_accessor.kernels.segments import CHUNK_ROWS, Array, batches, split, stable_order
from ci_accessor.kernels.threads import each

T = TypeVar("T")

MOST_SHORT_ROWS = 20_000  # Up to here, the number of NumPy calls matters more than their work.
MOST_WINDOW_ROWS = 20_000_000_000  # The rows of all windows together, where each must be gathered.
# With less overlap than this, windows are quicker to copy than to slide: for their sums, and for their ranks.
_OVERLAP_FOR_SUMS, _OVERLAP_FOR_RANKS = 4, 100


class Route(Enum):
    MOMENTS = auto()
    WINDOWS = auto()
    ROWS = auto()


def route(task: Task, groups: Groups | Codes | None = None, rows: int = 0) -> Route:
    """Without `groups`, for a host whose rows are not in memory."""
    if groups is None:
        return Route.ROWS if task.moments is None else Route.MOMENTS
    if isinstance(groups, Groups) and not groups.is_whole(rows):
        least = _OVERLAP_FOR_RANKS if task.moments is None else _OVERLAP_FOR_SUMS
        return Route.WINDOWS if task.analysis.slides and groups.overlap() > least else Route.ROWS
    return Route.MOMENTS if task.moments is not None and rows > MOST_SHORT_ROWS else Route.ROWS


def streams(job: Job) -> bool:
    """Whether an engine can run the job in memory that follows the groups, not the rows."""
    return all(route(task) is Route.MOMENTS for task in job.tasks)


def map_batches(inputs: Inputs, groups: Groups, work: Callable[[Array, Sample | Windows], T]) -> list[T]:
    """`work` for each batch, on the positions of its groups and their data."""
    slides = route(inputs.task, groups) is Route.WINDOWS

    def run(positions: Array) -> T:
        some = groups if len(positions) == len(groups) else groups[positions]
        return work(positions, inputs.windows(some) if slides else inputs.sample(some))

    if len(groups) < 2:
        return [run(np.arange(len(groups)))]
    if not slides:
        return each(run, _batches(inputs, groups), threads=inputs.task.analysis.threads)
    # Sliding windows read a batch's span once, so a batch must outweigh one window.
    most = max(CHUNK_ROWS // 4, int(groups.sizes.max()) // 4)
    return each(lambda some: run(np.arange(some.start, some.stop)), split(len(groups), most))


def _batches(inputs: Inputs, groups: Groups) -> list[Array]:
    analysis = inputs.task.analysis
    if (rows := groups.sizes.sum()) > MOST_WINDOW_ROWS:
        raise ValueError(
            f"These windows hold {rows:.3g} rows together, and this statistic takes at most "
            f"{MOST_WINDOW_ROWS:.0e}. Use shorter or fewer windows (step=, or resample), or a mean or quantile."
        )
    resamples = analysis.resamples
    weight = MOST_REPEATS if resamples and "counts" in inputs.columns else 1
    # A result row takes about the memory of 32 input rows, or 4 from moments, and 32 replicates that of one.
    costs = (
        groups.sizes * weight
        + (32 if analysis.moments is None else 4) * analysis.width(inputs.labels)
        + resamples // 32
    )
    if costs.sum() <= CHUNK_ROWS:
        return [np.arange(len(groups))]
    budget = (costs.sum() + 1) / (2 * np.ceil(costs.sum() / (2 * CHUNK_ROWS)))  # Even shares for two threads.
    # Groups of one size are sorted together, and share their draws.
    order = stable_order(groups.sizes, int(groups.sizes.max())) if analysis.moments is None else np.arange(len(groups))
    return [order[some] for some in batches(costs[order], budget)]
