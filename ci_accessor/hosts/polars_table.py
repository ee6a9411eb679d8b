"""From what polars gathered or aggregated for each group, through the core, to the result frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa

from ci_accessor import engine
from ci_accessor.analyses.comparison import Cells
from ci_accessor.data.columns import Column, encode
from ci_accessor.data.groups import Codes, Groups
from ci_accessor.data.lazy import lazy
from ci_accessor.data.moments import Moments
from ci_accessor.data.segments import Segments
from ci_accessor.data.texts import interleave
from ci_accessor.hosts.aggregates import Aggregation
from ci_accessor.hosts.arrays import to_column, to_polars
from ci_accessor.hosts.polars_columns import PolarsDialect, as_floats, interruptible, repeated, to_series, unlisted
from ci_accessor.hosts.polars_groups import Grouping
from ci_accessor.job import Job, ResultSchema
from ci_accessor.result import Result

_MOST_ARMS_TO_AGGREGATE = 32  # Each arm takes its own aggregates.


@dataclass(frozen=True)
class Input:
    name: str
    expr: pl.Expr
    type: pa.DataType


@dataclass(frozen=True)
class Table:
    """Each frame that comes in holds the groups' keys, and then what was asked for each group."""

    job: Job
    schema: ResultSchema
    grouping: Grouping
    labels: dict[str, str]
    values: list[Input]
    companions: dict[str, Input]

    def build(self) -> pl.DataFrame | pl.LazyFrame:
        job, grouping = self.job, self.grouping
        if (rows := grouping.rows(self._inputs)) is not None:
            keys, result = rows[0], self._evaluate(*rows[1:])
            del rows  # The groups of windows are twice as large as the data.
            return self._frame(keys, result)
        lists = self._lists  # Made now, because a pickled lazy result no longer has its group-by.
        # Aggregates of anything but lone columns copy overlapping windows too, and only lists have a limit on that.
        copies = grouping.is_rolling and (self.companions or not all(expr.meta.is_column() for expr in self._inputs))
        if copies or job.cell_needs is None or "counts" in job.roles or ("by" in job.roles and not grouping.is_lazy):
            return grouping.finished(lists, self._of_lists, self._empty)
        if "by" in job.roles:
            return grouping.distinct(self.companions["by"].expr, self._of_arms, self._empty)
        return grouping.finished(grouping.query(self._aggregates()), self._of_aggregates, self._empty)

    @property
    def _inputs(self) -> list[pl.Expr]:
        return [each.expr for each in (*self.values, *self.companions.values())]

    @lazy
    def _lists(self) -> pl.LazyFrame:
        return self.grouping.lists(self._inputs)

    @property
    def _empty(self) -> pl.Schema:
        types = {"column": pa.large_string(), **self.schema.keys, **self.schema.fields}
        own = {label: to_polars(label, pa.nulls(0, types[name])).dtype for name, label in self.labels.items()}
        return pl.Schema({**self.grouping.keys, **own})

    def _gathered(self, frame: pl.DataFrame) -> list[pl.Series]:
        return frame.get_columns()[len(self.grouping.keys) :]

    def _of_lists(self, frame: pl.DataFrame) -> pl.DataFrame:
        roles = [*(f"column {at}" for at in range(len(self.values))), *self.companions]
        return self._frame(frame, self._evaluate(*unlisted(dict(zip(roles, self._gathered(frame), strict=True)))))

    def _evaluate(self, columns: Sequence[Column], groups: Groups | Codes) -> Result:
        count = len(self.values)
        companions = dict(zip(self.companions, columns[count:], strict=True))
        with interruptible():
            return engine.evaluate(self.job, self.schema, columns[:count], companions, groups)

    def _expressions(self, value: Input, arm: pl.Expr | None = None) -> dict[str, pl.Expr]:
        floats = {role: each.expr.cast(pl.Float64) for role, each in {"value": value, **self.companions}.items()}
        floats.pop("by", None)
        if arm is not None:
            floats["value"] = pl.when(arm).then(floats["value"])
        return Aggregation(self.job, careful=False).expressions(floats, PolarsDialect())

    def _aggregates(self, arms: Sequence[pl.Expr | None] = (None,)) -> list[pl.Expr]:
        return [expr for value in self.values for arm in arms for expr in self._expressions(value, arm).values()]

    def _moments(self, frame: pl.DataFrame, arms: int = 1) -> list[list[Moments]] | None:
        """By value column and arm; None if some values are so near the limits of a float that the rows are needed."""
        aggregation, gathered = Aggregation(self.job, careful=False), map(as_floats, self._gathered(frame))
        names = list(self._expressions(self.values[0]))
        found = [[dict(zip(names, gathered, strict=False)) for _ in range(arms)] for _ in self.values]
        if not all(aggregation.suffices(values) for column in found for values in column):
            return None
        types = {role: each.type for role, each in self.companions.items()}
        return [
            [aggregation.moments(values, {"value": value.type, **types}) for values in column]
            for value, column in zip(self.values, found, strict=True)
        ]

    def _by_gathering(self) -> pl.DataFrame:
        return self._of_lists(self.grouping.collect(self._lists))

    def _of_aggregates(self, frame: pl.DataFrame) -> pl.DataFrame:
        if (columns := self._moments(frame)) is None:
            return self._by_gathering()
        return self._frame(frame, engine.evaluate_moments(self.job, self.schema, [moments for (moments,) in columns]))

    def _of_arms(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A lazy group-by cannot take one more key, so a first pass finds the arms and a second aggregates each."""
        found = frame.to_series()
        labels = encode(to_column(found), declared=True)[1]
        if self.grouping.obj is None or not 0 < len(labels) <= _MOST_ARMS_TO_AGGREGATE:
            return self._by_gathering()
        self.job.analysis.check_labels({"by": labels})
        values = to_polars("by", labels)
        by, values = self.companions["by"].expr.cast(values.dtype).to_physical(), values.to_physical()
        arms = [by == pl.lit(value, values.dtype) for value in values]
        frame = self.grouping.collect(self.grouping.query(self._aggregates(arms)))
        if (columns := self._moments(frame, len(arms))) is None:
            return self._by_gathering()
        cells = []
        for column in columns:
            moments = Moments.combine(column, interleave)
            group, code = np.divmod(filled := moments.n.nonzero()[0], len(arms))
            cells.append(Cells(moments.take(filled), Segments.of(group, len(frame)), code, labels))
        return self._frame(frame, engine.evaluate_cells(self.job, self.schema, cells))

    def _frame(self, keys: pl.DataFrame, result: Result) -> pl.DataFrame:
        one_each = len(result.group) == len(keys) and not self.schema.keys
        series = [key if one_each else key[result.group] for key in keys.get_columns()[: len(self.grouping.keys)]]
        for own, label in self.labels.items():
            if own == "column":
                series.append(repeated(label, [each.name for each in self.values], result.column))
            else:
                series.append(to_series(result, own, label))
        return pl.DataFrame({each.name: each for each in series})  # From a list, polars would rename a key named "".
