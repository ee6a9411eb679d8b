"""Hosts that are one column, and give an `Interval`."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from ci_accessor.data.columns import Column, kind_of, to_arrow
from ci_accessor.data.groups import Groups
from ci_accessor.engine.job import Job
from ci_accessor.engine.run import evaluate
from ci_accessor.interval import Interval

_DETAILS = ("std_error", "df", "design_effect", "block")


def interval(job: Job, columns: Sequence[Column]) -> Interval:
    if job.adjust:
        raise TypeError("adjust= makes the rows of a table hold together, and this is one interval. Leave it out.")
    fields = evaluate(job, columns, Groups.whole(len(columns[0]))).rows.fields
    values = {name: fields[name].item() for name in job.schema.fields}
    for name, dtype in job.schema.fields.items():
        if kind_of(dtype).temporal:
            value = to_arrow(fields[name], dtype).to_pandas()[0]
            values[name] = None if value is pd.NaT else value
    details = tuple(name for name in _DETAILS if name in values)
    values |= {name: None for name in details if pd.isna(values[name])}
    values |= {name: int(values[name]) for name in ("n", "block") if values.get(name) is not None}
    return Interval(**values, _asked=details)
