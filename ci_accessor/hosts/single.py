"""Hosts that are one column, and give an `Interval`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ci_accessor import engine, shortcut
from ci_accessor.data.columns import Column, Kind, kind_of, numbers, to_arrow
from ci_accessor.interval import Interval
from ci_accessor.job import Job


def interval(job: Job, name: Any, column: Column, companions: Mapping[str, Column]) -> Interval:
    if job.adjust:
        raise TypeError("adjust= makes the rows of a table hold together, and this is one interval. Leave it out.")
    dtype, is_number = None, kind_of(column.type) is Kind.NUMBER
    is_short = is_number and len(column) <= shortcut.MOST_ROWS
    if is_short and shortcut.is_default_mean(job) and (found := shortcut.default_mean(job, numbers(column))):
        return found
    if companions or not is_number:  # Numbers alone suit any statistic, and give floats.
        types = {role: each.type for role, each in companions.items()}
        dtype = job.schema([(name, column.type)], types).fields["estimate"]
    fields = engine.evaluate_one(job, column, companions)
    values = {field: array.item() for field, array in fields.items()}
    if dtype is not None and kind_of(dtype).temporal:
        for field in ("estimate", "lower", "upper"):
            value = to_arrow(fields[field], dtype).to_pandas()[0]
            values[field] = None if value is pd.NaT else value
    values["n"] = int(values["n"])
    return Interval(**values)
