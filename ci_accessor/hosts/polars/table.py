"""From what polars gathered or aggregated for each group, through the core, to the result frame."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import product
from math import prod
from operator import and_

import numpy as np
import polars as pl
import pyarrow as pa

from ci_accessor.data.columns import Column, Kind, kind_of, label_code
from ci_accessor.data.groups import Codes, Groups
from ci_accessor.data.moments import Moments
from ci_accessor.data.texts import interleave, join_fields
from ci_accessor.engine.analysis import Labels
from ci_accessor.engine.inputs import all_labels
from ci_accessor.engine.job import Job
from ci_accessor.engine.result import Result
from ci_accessor.engine.run import evaluate, evaluate_cells
from ci_accessor.hosts.aggregates import Aggregation, can_aggregate
from ci_accessor.hosts.arrays import to_column, to_polars
from ci_accessor.hosts.captions import remember
from ci_accessor.hosts.polars.columns import PolarsDialect, as_floats, interruptible, repeated, to_series, unlisted
from ci_accessor.hosts.polars.groups import Grouping
from ci_accessor.kernels.lazy import lazy
from ci_accessor.report.caption import Caption

_MOST_CELLS = 32  # Each arm or category takes its own aggregates.


@dataclass(frozen=True)
class Resolved:
    name: str
    expr: pl.Expr
    type: pa.DataType


@dataclass(frozen=True)
class TableQuery:
    """`inputs` are the job's columns. Each frame that comes in holds the groups' keys, and then what was asked."""

    job: Job
    grouping: Grouping
    labels: dict[str, str]
    picked: list[Resolved]
    inputs: list[Resolved]
    caption: Caption

    def build(self) -> pl.DataFrame | pl.LazyFrame:
        job, grouping, expressions = self.job, self.grouping, self._expressions
        if (rows := grouping.rows(list(expressions.values()), whole=job.survey is not None)) is not None:
            keys, result = rows[0], self._evaluate(*rows[1:])
            del rows  # The groups of windows are twice as large as the data.
            return self._frame(keys, result)
        if job.survey is not None and not (grouping.is_rolling or grouping.holds_every_row):
            raise TypeError(
                "A design describes the whole frame, and these groups hide some of its rows. Leave out having() and "
                "filter the result, or add any expressions with with_columns() and collect() before grouping."
            )
        if job.tasks[0].sequential and grouping.is_rolling:
            raise ValueError(
                "sequential= is for rows that accumulate, and these windows may drop theirs. Add any expressions with "
                "with_columns(), collect() the frame, and give a period that reaches back to the first row."
            )
        lists = self._lists  # Made now, because a pickled lazy result no longer has its group-by.
        # Aggregates of anything but lone columns copy overlapping windows too, and only lists have a limit on that.
        is_lone = all(len(task.sources) == 1 for task in job.tasks) and all(
            own.meta.is_column() for own in expressions.values()
        )
        if not can_aggregate(job) or (grouping.is_rolling and not is_lone) or (job.labelled and not grouping.is_lazy):
            return grouping.finished(lists, self._of_lists, self._schema)
        if job.labelled:
            return grouping.finished(grouping.distinct(expressions[job.labelled[0]]), self._of_labels, self._schema)
        first = [Aggregation(task) for task in job.tasks]
        return grouping.finished(self._query(first, {}), partial(self._of_aggregates, first, {}), self._schema)

    @property
    def _expressions(self) -> dict[str, pl.Expr]:
        return {key: own.expr for key, own in zip(self.job.types, self.inputs, strict=True)}

    @lazy
    def _lists(self) -> pl.LazyFrame:
        return self.grouping.lists(list(self._expressions.values()))

    @property
    def _schema(self) -> pl.Schema:
        schema = self.job.schema
        types = {**dict.fromkeys(schema.named, pa.large_string()), **schema.keys, **schema.fields}
        own = {label: to_polars(label, pa.nulls(0, types[name])).dtype for name, label in self.labels.items()}
        return pl.Schema({**self.grouping.keys, **own})

    def _asked(self, frame: pl.DataFrame) -> list[pl.Series]:
        return frame.get_columns()[len(self.grouping.keys) :]

    def _of_lists(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self._frame(frame, self._evaluate(*unlisted(dict(zip(self.job.types, self._asked(frame), strict=True)))))

    def _by_gathering(self) -> pl.DataFrame:
        return self._of_lists(self.grouping.collect(self._lists))

    def _evaluate(self, columns: Sequence[Column], groups: Groups | Codes) -> Result:
        if isinstance(groups, Groups) and self.job.survey is not None:
            groups.are_windows = self.grouping.is_rolling
        with interruptible():
            return evaluate(self.job, columns, groups)

    def _of_labels(self, first: pl.DataFrame) -> pl.DataFrame:
        """A lazy group-by cannot take one more key, so a first pass finds the labels and a second aggregates each."""
        job, grouping = self.job, self.grouping
        if grouping.obj is None:
            return self._by_gathering()
        found = [first, *(grouping.collect(grouping.distinct(self._expressions[key])) for key in job.labelled[1:])]
        labels = {
            key: all_labels(job, key, to_column(own.to_series())) for key, own in zip(job.labelled, found, strict=True)
        }
        cells = (prod(len(labels[key]) for key in task.cell_keys) for task in job.tasks)
        if not all(map(len, labels.values())) or max(cells) > _MOST_CELLS:
            return self._by_gathering()
        aggregations = [Aggregation(task) for task in job.tasks]
        return self._of_aggregates(aggregations, labels, grouping.collect(self._query(aggregations, labels)))

    def _cells(self, aggregation: Aggregation, labels: Labels) -> list[dict[Hashable, pl.Expr]]:
        """The aggregates of each combination of labels."""
        task, expressions = aggregation.task, self._expressions

        def equals(key: str, codes: Iterable[int]) -> list[pl.Expr]:
            values = to_polars(key, labels[key])
            column, values = expressions[key].cast(values.dtype).to_physical(), values.to_physical()
            return [column == pl.lit(values[code], values.dtype) if code >= 0 else column != column for code in codes]

        choices, floats = [equals(key, range(len(labels[key]))) for key in task.cell_keys], {}
        for role, (key, *_) in task.sources.items():
            if role in task.flags:
                floats[role] = equals(key, [label_code(labels[key], task.positive)])[0].cast(pl.Float64)
                if pa.types.is_floating(labels[key].type):
                    floats[role] = pl.when(expressions[key].is_not_nan()).then(floats[role])
            elif not task.holds_labels(role):
                floats[role] = expressions[key].cast(pl.Float64)
        return [
            aggregation.expressions(floats, PolarsDialect(), reduce(and_, own) if own else None)
            for own in product(*choices)
        ]

    def _query(self, aggregations: Sequence[Aggregation], labels: Labels) -> pl.LazyFrame:
        return self.grouping.query(
            [expr for own in aggregations for cell in self._cells(own, labels) for expr in cell.values()]
        )

    def _of_aggregates(self, aggregations: Sequence[Aggregation], labels: Labels, frame: pl.DataFrame) -> pl.DataFrame:
        columns, cells, trusted = map(as_floats, self._asked(frame)), [], True
        for aggregation in aggregations:
            task = aggregation.task
            found = [dict(zip(cell, columns, strict=False)) for cell in self._cells(aggregation, labels)]
            parts, is_trusted = aggregation.moments(
                join_fields(found, interleave),
                Kind.BOOLEAN if "value" in task.flags else kind_of(self.job.types[task.sources["value"][0]]),
            )
            shape = [len(frame), *(len(labels[key]) for key in task.cell_keys)]
            group, *codes = np.unravel_index(np.arange(len(parts)), shape)
            cells.append(task.cells(parts, group, len(frame), dict(zip(task.cell_keys, codes, strict=True)), labels))
            trusted &= is_trusted
        if trusted:
            return self._frame(frame, evaluate_cells(self.job, cells))
        if self.grouping.obj is None or any(own.centres for own in aggregations):
            return self._by_gathering()
        # Values far from zero, such as years, most often lie near one centre for all groups.
        centred = [replace(own, centres=_centres(found.data)) for own, found in zip(aggregations, cells, strict=True)]
        if not any(own.centres for own in centred):
            return self._by_gathering()
        return self._of_aggregates(centred, labels, self.grouping.collect(self._query(centred, labels)))

    def _frame(self, keys: pl.DataFrame, result: Result) -> pl.DataFrame:
        one_each = len(result.group) == len(keys) and not result.schema.keys
        series = [key if one_each else key[result.group] for key in keys.get_columns()[: len(self.grouping.keys)]]
        for own, label in self.labels.items():
            if own in result.schema.named:
                series.append(repeated(label, [each.name for each in self.picked], result.named(own)))
            else:
                series.append(to_series(result, own, label))
        frame = pl.DataFrame({each.name: each for each in series})  # From a list, polars would rename a key named "".
        remember(frame, self.caption)
        return frame


def _centres(moments: Moments) -> dict[str, float]:
    finite = {name: means[np.isfinite(means)] for name, means in moments.means.items()} if len(moments.stds) > 1 else {}
    return {name: float(np.median(means)) if len(means) else 0.0 for name, means in finite.items()}
