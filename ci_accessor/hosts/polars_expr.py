"""polars expressions: one Python call serves all the groups of a batch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from ci_accessor import engine
from ci_accessor.analyses.base import interval_types
from ci_accessor.hosts.aggregates import Aggregation, can_aggregate
from ci_accessor.hosts.arrays import arrow_type, to_column, to_polars
from ci_accessor.hosts.base import Host, by_name, result_names
from ci_accessor.hosts.polars_columns import PolarsDialect, as_floats, interruptible, named, to_series, unlisted
from ci_accessor.job import Job, Request, ResultSchema

# The result's type follows the input's, so polars must ask for it, by calling on made-up values. This one,
# sent along with real data, tells the two kinds of call apart.
_REAL = 271_828


@dataclass(frozen=True)
class ExprHost(Host):
    expr: pl.Expr

    def run(self, request: Request) -> pl.Expr:
        job = request.job
        if job.adjust or job.analysis.needs_all_groups:
            raise TypeError(
                f"{'adjust=' if job.adjust else 'shares()'} needs all groups at once, and an expression sees only "
                'some. Call it on the frame or group-by, as in df.group_by(...).ci["x"].'
            )
        inputs = {"value": self.expr} | {role: _expression(role, given) for role, given in request.companions.items()}
        by, marker = by_name(inputs.get("by")), pl.lit(_REAL)
        if (
            not can_aggregate(job) or "other" in job.roles
        ):  # A ratio's aggregates can overflow, with no second pass here.
            lists = [expr.implode() for expr in inputs.values()]
            # Without `first`, the streaming engine would hand over the whole list once for each row.
            return pl.map_batches([*lists, marker], _Callback(job, tuple(inputs), by), is_elementwise=True).first()
        floats = {role: expr.cast(pl.Float64, strict=False) for role, expr in inputs.items()}
        aggregates = Aggregation(job).expressions(floats, PolarsDialect())
        typed = [expr.max() for expr in inputs.values()]  # Only for their types, and the output's name.
        callback = _Callback(job, tuple(inputs), by, tuple(aggregates))
        return pl.map_batches([*typed, *aggregates.values(), marker], callback, is_elementwise=True)


def _expression(role: str, given: Any) -> pl.Expr:
    if isinstance(given, str):
        return named(given)
    return (
        given if isinstance(given, pl.Expr) else pl.lit(to_polars(getattr(given, "name", role), to_column(given, role)))
    )


@dataclass(frozen=True)
class _Callback:
    """Gets a column for each role, then any aggregates, then the marker."""

    job: Job
    roles: tuple[str, ...]
    by: str
    aggregates: tuple[str, ...] = ()

    def __call__(self, inputs: Sequence[pl.Series], **_: object) -> pl.Series:
        job, by_role = self.job, dict(zip(self.roles, inputs, strict=False))
        types = {role: arrow_type(getattr(each.dtype, "inner", each.dtype)) for role, each in by_role.items()}
        count = len(inputs[0])
        is_real = count > 0 and inputs[-1][0] == _REAL
        try:
            schema = job.schema(
                [(inputs[0].name or None, types["value"])], {role: types[role] for role in self.roles[1:]}
            )
        except TypeError:
            if is_real:
                raise
            # polars would hide the message now, so the call on real data gets to give it.
            return pl.Series(pa.nulls(count, pa.struct(interval_types(pa.float64(), ()))))
        if not is_real:
            return pl.Series(pa.nulls(count, self._type(schema)))
        if self.aggregates:
            values = dict(zip(self.aggregates, map(as_floats, inputs[len(self.roles) :]), strict=False))
            result = engine.evaluate_moments(job, schema, [Aggregation(job).moments(values, types)])
        else:
            (column, *companions), groups = unlisted(by_role)
            others = dict(zip(self.roles[1:], companions, strict=True))
            with interruptible():
                result = engine.evaluate(job, schema, [column], others, groups, complete=False)
        names = result_names(schema, [], self.by, column=False)
        rows = pl.DataFrame([to_series(result, own, name) for own, name in names.items()]).to_struct("rows")
        if not job.analysis.tabular:
            return rows
        return (
            pl.DataFrame([pl.Series("group", result.group), rows]).group_by("group", maintain_order=True).all()["rows"]
        )

    def _type(self, schema: ResultSchema) -> pa.DataType:
        types, names = schema.keys | schema.fields, result_names(schema, [], self.by, column=False)
        row = pa.struct([(name, types[own]) for own, name in names.items()])
        return pa.large_list(row) if self.job.analysis.tabular else row
