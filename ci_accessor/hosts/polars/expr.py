"""polars expressions: one Python call serves all the groups of a batch."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
import pyarrow as pa

from ci_accessor.data.cells import Cells
from ci_accessor.data.columns import kind_of, nanoseconds_in
from ci_accessor.engine.analysis import interval_types
from ci_accessor.engine.job import Request
from ci_accessor.engine.run import Whole, evaluate, evaluate_cells
from ci_accessor.hosts.aggregates import Aggregation, one_reading_suffices
from ci_accessor.hosts.arrays import arrow_type, to_column, to_polars
from ci_accessor.hosts.base import Host, by_name, result_names
from ci_accessor.hosts.polars.columns import PolarsDialect, as_floats, interruptible, named, to_series, unlisted

# The result's type follows the input's, so polars must ask for it, by calling on made-up values. This one,
# sent along with real data, tells the two kinds of call apart.
_REAL = 271_828


@dataclass(frozen=True)
class ExprHost(Host):
    expr: pl.Expr

    def run(self, request: Request) -> pl.Expr:
        task = request.task
        if request.picks != "each":
            raise TypeError(
                "This call works on several columns, and an expression is one. Call it on the frame or group-by, "
                "as in df.group_by(...).ci."
            )
        if request.adjust or task.analysis.needs_all_groups or task.is_survey:
            subject = (
                "adjust="
                if request.adjust
                else "A design with strata=, population= or a total"
                if task.is_survey
                else "shares()"
            )
            raise TypeError(
                f"{subject} needs all groups at once, and an expression sees only some. Call it on the frame or "
                'group-by, as in df.group_by(...).ci["x"].'
            )
        inputs = {"value": self.expr} | {key: _expression(key, given) for key, given in request.companions.items()}
        callback, marker = (
            _Callback(replace(request, companions=dict.fromkeys(request.companions)), by_name(inputs.get("by"))),
            pl.lit(_REAL),
        )
        if request.companions or len(request.tasks) > 1 or not one_reading_suffices(task):
            # Without `first`, the streaming engine would hand over the whole list once for each row.
            lists = [expr.implode() for expr in inputs.values()]
            return pl.map_batches([*lists, marker], callback, is_elementwise=True).first()
        floats = {"value": self.expr.cast(pl.Float64, strict=False)}
        aggregates = Aggregation(task, rescue=True).expressions(floats, PolarsDialect())
        typed = self.expr.max()  # Only for its type, and the output's name.
        callback = replace(callback, aggregates=tuple(aggregates))
        return pl.map_batches([typed, *aggregates.values(), marker], callback, is_elementwise=True)


def _expression(role: str, given: Any) -> pl.Expr:
    if isinstance(given, str):
        return named(given)
    return (
        given if isinstance(given, pl.Expr) else pl.lit(to_polars(getattr(given, "name", role), to_column(given, role)))
    )


@dataclass(frozen=True)
class _Callback:
    """Gets the values and each companion, then any aggregates, then the marker."""

    request: Request
    by: str
    aggregates: tuple[Hashable, ...] = ()

    def __call__(self, inputs: Sequence[pl.Series], **_: object) -> pl.Series:
        given = dict(zip(("value", *self.request.companions), inputs, strict=False))
        types = {key: arrow_type(getattr(each.dtype, "inner", each.dtype)) for key, each in given.items()}
        count, dtype = len(inputs[0]), types.pop("value")
        is_real = count > 0 and inputs[-1][0] == _REAL
        try:
            job = self.request.bind([(inputs[0].name or None, dtype)], types)
        except TypeError:
            if is_real:
                raise
            # polars would hide the message now, so the call on real data gets to give it.
            return pl.Series(pa.nulls(count, pa.struct(interval_types(pa.float64(), ()))))
        names = result_names(job.schema, [], self.by, column=False)
        if not is_real:
            row = pa.struct([(name, (job.schema.keys | job.schema.fields)[own]) for own, name in names.items()])
            return pl.Series(pa.nulls(count, pa.large_list(row) if job.tabular else row))
        if self.aggregates:
            found = dict(zip(self.aggregates, map(as_floats, inputs[1:]), strict=False))
            moments = Aggregation(job.tasks[0], rescue=True).moments(found, kind_of(dtype))[0]
            for own in (moments.means, moments.stds):  # polars casts a time to its ticks.
                own.update({name: ticks * nanoseconds_in(dtype) for name, ticks in own.items()})
            result = evaluate_cells(job, [Cells.of_groups(moments)], Whole())
        else:
            with interruptible():
                result = evaluate(job, *unlisted(given), Whole())
        rows = pl.DataFrame([to_series(result, own, name) for own, name in names.items()]).to_struct("rows")
        if not job.tabular:
            return rows
        return (
            pl.DataFrame([pl.Series("group", result.group), rows]).group_by("group", maintain_order=True).all()["rows"]
        )
