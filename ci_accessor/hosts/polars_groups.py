"""The groups of a polars frame or group-by.

A lazy group-by is opaque, so everything goes through its `agg`. An eager one also shows its frame and its
options, in attributes that are read only in this module.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from polars.dataframe.group_by import GroupBy
from polars.lazyframe.group_by import LazyGroupBy

from ci_accessor.data.columns import Column
from ci_accessor.data.groups import Codes, Groups
from ci_accessor.data.lazy import lazy
from ci_accessor.hosts.arrays import to_column
from ci_accessor.hosts.base import PRIVATE, check_length
from ci_accessor.hosts.polars_columns import named

_ROW = f"{PRIVATE}row"
# Below this, starting the streaming engine costs more than it saves.
_FEWEST_TO_STREAM = 100_000

Finish = Callable[[pl.DataFrame], pl.DataFrame]


def _numbered(expressions: Sequence[pl.Expr]) -> list[pl.Expr]:
    return [expr.alias(f"{PRIVATE}{index}") for index, expr in enumerate(expressions)]


@dataclass
class Grouping:
    obj: Any

    def __post_init__(self) -> None:
        if isinstance(self.obj, LazyGroupBy):  # A later `having` would change it in place.
            self.obj = copy.copy(self.obj)

    @property
    def _is_frame(self) -> bool:
        return isinstance(self.obj, pl.DataFrame | pl.LazyFrame)

    @property
    def is_lazy(self) -> bool:
        return isinstance(self.obj, pl.LazyFrame | LazyGroupBy)

    def _on(self, frame: pl.DataFrame) -> Any:
        """The same eager object over another frame."""
        if self._is_frame:
            return frame
        other = copy.copy(self.obj)
        other.df = frame
        return other

    def _query(self, expressions: Sequence[pl.Expr]) -> pl.LazyFrame:
        obj = self.obj
        if self._is_frame:
            query: pl.LazyFrame = obj.lazy().select(expressions)
        elif self.is_lazy:
            query = obj.agg(expressions)
        elif isinstance(obj, GroupBy):
            lazy = obj.df.lazy().group_by(*obj.by, **obj.named_by, maintain_order=obj.maintain_order)
            query = (lazy.having(obj.predicates) if obj.predicates else lazy).agg(expressions)
        else:  # Windows are read as rows, so only the schema of this is needed.
            query = self._on(obj.df.head(1)).agg(expressions).lazy()
        return query

    @lazy
    def keys(self) -> pl.Schema:
        if self._is_frame:
            return pl.Schema()
        return pl.Schema(list(self._query(_numbered([pl.len()])).collect_schema().items())[:-1])

    @lazy
    def columns(self) -> dict[str, pl.DataType]:
        """Those that are not keys."""
        if self.is_lazy and not self._is_frame:
            return {
                name: dtype
                for name, dtype in self._query([pl.all().first()]).collect_schema().items()
                if name not in self.keys
            }
        schema = self.obj.collect_schema() if self._is_frame else self.obj.df.schema
        return {name: dtype for name, dtype in schema.items() if name not in self.keys}

    def expand(self, expr: pl.Expr) -> list[tuple[str, pl.Expr, pl.DataType]]:
        """The name, expression and type of each column that `expr` stands for."""
        several = expr.meta.has_multiple_outputs()
        probe = pl.LazyFrame(schema=self.columns if several else {**self.keys, **self.columns})
        schema = probe.select(expr).collect_schema()
        if not several:
            return [(name, expr, dtype) for name, dtype in schema.items()]
        if expr.meta.is_column_selection():
            return [(name, named(name), dtype) for name, dtype in schema.items()]
        return [(name, pl.struct(expr).struct[at], dtype) for at, (name, dtype) in enumerate(schema.items())]

    def with_column(self, role: str, series: pl.Series) -> tuple[Grouping, str]:
        """With a companion that the user gave as values, and the name it goes under."""
        name = f"{PRIVATE}{role}"
        if isinstance(self.obj, LazyGroupBy):
            raise TypeError(
                f"`{role}` is an array, which cannot be matched to the rows of a lazy group-by. Add it with "
                "with_columns() before grouping, and pass its name."
            )
        if self.is_lazy:
            return Grouping(self.obj.with_columns(series.alias(name))), name
        frame = self.obj if self._is_frame else self.obj.df
        check_length(role, len(series), len(frame))
        return Grouping(self._on(frame.with_columns(series.alias(name)))), name

    def rows(self, expressions: Sequence[pl.Expr]) -> tuple[pl.DataFrame, list[Column], Groups | Codes] | None:
        """The keys, the expressions as whole columns, and the groups' places in them; if these can be had.

        This copies nothing, where lists would copy each row once for every window that holds it.
        """
        if self.is_lazy:
            return None
        frame = self.obj if self._is_frame else self.obj.df
        are_columns = all(expr.meta.is_column() for expr in expressions)
        found: tuple[pl.DataFrame, Groups | Codes]
        if self._is_frame:
            found = pl.DataFrame(), Groups.whole(len(frame))
        elif not isinstance(self.obj, GroupBy):
            found = self._windows()
        elif are_columns and (numbered := self._integer_groups()):  # Other expressions may depend on their group.
            found = numbered
        else:
            return None
        if are_columns:
            series = [frame[expr.meta.output_name()] for expr in expressions]
        else:  # Beside the frame's own columns, constants get a value for each row.
            series = frame.with_columns(_numbered(expressions)).get_columns()[-len(expressions) :]
        return found[0], [to_column(each) for each in series], found[1]

    def _integer_groups(self) -> tuple[pl.DataFrame, Codes] | None:
        obj = self.obj
        by = obj.by[0] if len(obj.by) == 1 and isinstance(obj.by[0], list | tuple) else obj.by
        is_column = len(by) == 1 and (isinstance(by[0], str) or (isinstance(by[0], pl.Expr) and by[0].meta.is_column()))
        if not is_column or len(self.keys) != 1 or obj.maintain_order or obj.predicates:
            return None
        key = obj.df[next(iter(self.keys))]
        found = (
            Codes.of_integers(key.to_numpy())
            if key.dtype.is_signed_integer() and key.dtype != pl.Int128 and not key.has_nulls()
            else None
        )
        return found and (pl.Series(key.name, found[1]).to_frame(), found[0])

    def _windows(self) -> tuple[pl.DataFrame, Groups]:
        numbered = self.obj.df.with_columns(pl.int_range(pl.len(), dtype=pl.get_index_type()).alias(_ROW))
        windows = self._on(numbered).agg(_numbered([pl.col(_ROW).first(), pl.len()]))
        starts, sizes = (
            windows.drop_in_place(name).fill_null(0).to_numpy().astype(np.intp) for name in windows.columns[-2:]
        )
        if self.obj.group_by is None or not len(numbered):
            return windows, Groups(starts, sizes)
        # A window's rows are consecutive among those of its own group.
        order = numbered.group_by(self.obj.group_by).agg(_ROW)[_ROW].explode(empty_as_null=False).to_numpy()
        position = np.empty(len(order), np.intp)
        position[order] = np.arange(len(order))
        return windows, Groups(position[starts], sizes, order)

    def collect(self, expressions: Sequence[pl.Expr]) -> pl.DataFrame:
        """The keys and these aggregates of all groups."""
        is_small = not self.is_lazy and len(self.obj.df) < _FEWEST_TO_STREAM
        return self._query(_numbered(expressions)).collect(engine="in-memory" if is_small else "streaming")

    def aggregate(
        self, expressions: Sequence[pl.Expr], finish: Finish, schema: pl.Schema
    ) -> pl.DataFrame | pl.LazyFrame:
        """`finish` of what `collect` gives: now, or when a lazy result is collected."""
        if self.is_lazy:
            return _when_collected(self._query(_numbered(expressions)), finish, schema)
        return finish(self.collect(expressions))

    def distinct(self, expr: pl.Expr, finish: Finish, schema: pl.Schema) -> pl.LazyFrame:
        """`finish` of one column with the distinct values of `expr`, when a lazy result is collected."""
        if self._is_frame:  # Unlike `unique` in a select, a group-by does not hold every row.
            found = self.obj.group_by(expr.alias(_ROW)).agg()
        else:
            found = self.obj.agg(expr.unique().alias(_ROW)).select(pl.col(_ROW).explode(empty_as_null=False).unique())
        return _when_collected(found, finish, schema)


def _when_collected(query: pl.LazyFrame, finish: Finish, schema: pl.Schema) -> pl.LazyFrame:
    return query.map_batches(
        finish, schema=schema, predicate_pushdown=False, projection_pushdown=False, slice_pushdown=False
    )
