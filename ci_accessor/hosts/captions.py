"""The caption of a result table, and where each library keeps it."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from ci_accessor.engine.job import Job, Request, Task
from ci_accessor.report.caption import Caption, agreed, quantile_name
from ci_accessor.report.table import label, value_columns
from ci_accessor.statistics.base import Statistic

_ATTRIBUTE = "ci_accessor"
# At three numbers a row, these limits keep at most 24 MB alive.
_MOST_TABLES, _MOST_ROWS = 100, 10_000

# A polars frame has no metadata, and every method, even collect(), makes a new frame. A row's estimate and bounds do
# outlast all that, so recent results are kept here and recognized by those numbers.
_recent: deque[tuple[list[pl.Series], Caption]] = deque(maxlen=_MOST_TABLES)


def caption_of(request: Request, job: Job, names: Sequence[Hashable], labels: Mapping[str, Hashable]) -> Caption:
    """`names` are those of the picked columns, and `labels` those of the result's own."""
    columns = {**dict(zip(job.types, names, strict=False)), **request.companions}

    def column_name(task: Task, role: str) -> str:
        given = columns.get(task.sources[role][0]) if role in task.sources else None
        name = given if isinstance(given, str | int | tuple) else getattr(given, "name", None)
        return str(name) if isinstance(name, str | int | tuple) else ""

    statistics, partners, booleans = {}, {}, []
    for task in job.tasks:
        subject = task.keys.get("metric") or column_name(task, "value")
        statistics[subject] = agreed(map(_name, task.analysis.statistics)) or ""
        # In a table of all pairs, a key names the partner.
        if "other" not in task.named:
            partners[subject] = column_name(task, "other") or column_name(task, "exposure")
        if is_flag := "value" in task.flags:
            partners[subject] = label(task.positive)
        if is_flag or pa.types.is_boolean(job.types[task.sources["value"][0]]):
            booleans.append(subject)
    first = job.tasks[0]
    control = getattr(first.analysis, "control", None)
    keys = [str(name) for own, name in labels.items() if own != "by" and own not in job.schema.fields]
    control = (column_name(first, "against") or None) if control is None else label(control)
    return Caption(statistics, partners, booleans, control, keys)


def _name(statistic: Statistic) -> str:
    if statistic.name == "quantile":
        return quantile_name(statistic.quantiles[0])
    return "" if statistic.name == "<lambda>" else statistic.name


def attach(frame: pd.DataFrame, caption: Caption) -> None:
    frame.attrs[_ATTRIBUTE] = caption.to_json()


def attached(frame: pd.DataFrame) -> Caption:
    return Caption.from_json(frame.attrs.get(_ATTRIBUTE))


def remember(frame: pl.DataFrame, caption: Caption) -> None:
    if len(frame) <= _MOST_ROWS:
        _recent.append((_numbers(frame), caption))


def recall(frame: pl.DataFrame) -> Caption:
    """What the results that hold these rows agree on, since two calls can give the same numbers."""
    if not (numbers := _numbers(frame)) or not (numbers[0].dtype.is_float() or numbers[0].dtype.is_temporal()):
        return Caption()
    # Rows without an estimate look alike in every table.
    is_known = numbers[0].to_physical().cast(pl.Float64).is_not_nan().fill_null(False)
    rows = _fingerprints([column.filter(is_known) for column in numbers])
    found = [(np.isin(rows, _fingerprints(own)), caption) for own, caption in _recent.copy()]
    found = [(held, caption) for held, caption in found if held.any()]
    if not (found and np.any([held for held, _ in found], axis=0).all()):
        return Caption()
    # If no one result holds them all, the frame was stacked from several.
    return Caption.common([caption for held, caption in found if held.all()] or [caption for _, caption in found])


def _numbers(frame: pl.DataFrame) -> list[pl.Series]:
    return [frame.get_column(name) for name in value_columns(frame.columns).values()]


def _fingerprints(numbers: list[pl.Series]) -> np.ndarray[tuple[int, ...], np.dtype[np.uint64]]:
    return pl.DataFrame(numbers).hash_rows().to_numpy()
