"""What polars frames and expressions share: aggregates, and lists as Arrow groups."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import polars as pl

from ci_accessor.data.columns import Column
from ci_accessor.data.groups import Groups
from ci_accessor.data.texts import Texts
from ci_accessor.engine.result import Result
from ci_accessor.hosts.arrays import to_column, to_polars
from ci_accessor.hosts.base import check_length
from ci_accessor.kernels.segments import Array
from ci_accessor.kernels.threads import polling


class PolarsDialect:
    constant = staticmethod(pl.lit)
    log = staticmethod(pl.Expr.log)
    abs = staticmethod(pl.Expr.abs)
    count = staticmethod(pl.Expr.count)
    mean = staticmethod(pl.Expr.mean)
    max = staticmethod(pl.Expr.max)
    any = staticmethod(pl.Expr.any)
    skew = staticmethod(pl.Expr.skew)
    is_present = staticmethod(pl.Expr.is_not_nan)  # Null for a null, which `when` takes as false.

    def where(self, condition: pl.Expr, then: Any, otherwise: Any) -> pl.Expr:
        return pl.when(condition).then(then).otherwise(otherwise)

    def filled(self, column: pl.Expr) -> pl.Expr:
        return self.where(column.is_finite(), column, 0.0)

    def missing(self, column: pl.Expr) -> pl.Expr:
        return self.where(column.is_finite(), 0.0, 1.0)

    def std(self, column: pl.Expr) -> pl.Expr:
        return column.std(ddof=0)


def interruptible() -> AbstractContextManager[None]:
    """For callbacks on polars' threads: once a query is interrupted, any polars call raises KeyboardInterrupt."""
    return polling(pl.Series([0]).sum)


def named(name: str) -> pl.Expr:
    """The column of exactly this name, which `pl.col` could take for a pattern."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return pl.col(f"^{re.escape(name)}$" if is_pattern else name)


def as_floats(aggregate: pl.Series) -> Array:
    return aggregate.cast(pl.Float64).to_numpy()


def to_series(result: Result, own: str, name: str) -> pl.Series:
    """A key or field of the result. In polars, the rows of one text share its bytes."""
    if isinstance(field := result.rows.fields.get(own), Texts):
        return repeated(name, list(field.words), field.codes)
    return to_polars(name, result.arrow(own))


def repeated(name: str, words: list[Any], codes: Array) -> pl.Series:
    series = pl.Series(name, words, pl.String)
    return series.new_from_index(0, len(codes)) if len(words) == 1 else series[codes]


def unlisted(lists: Mapping[Any, pl.Series]) -> tuple[list[Column], Groups]:
    """List columns with a group in each row, as flat columns."""
    columns, sizes = [], None
    for role, series in lists.items():
        own = series.list.len().fill_null(0).to_numpy().astype(np.intp)
        if sizes is not None and len(differs := (own != sizes).nonzero()[0]):
            check_length(str(role), int(own[differs[0]]), int(sizes[differs[0]]))
        flat = series.explode(empty_as_null=False, keep_nulls=False)
        columns.append(to_column(flat))
        sizes = own
    assert sizes is not None
    return columns, Groups.of_sizes(sizes)
