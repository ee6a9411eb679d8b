"""The groups of a polars frame or group-by.

A lazy group-by is opaque, so everything goes through its `agg`. An eager one also shows its frame and its
options. Those attributes, and the query plan, are read only in this module.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from polars.dataframe.group_by import GroupBy, RollingGroupBy
from polars.lazyframe.group_by import LazyGroupBy

from ci_accessor.data.columns import Column
from ci_accessor.data.groups import Codes, Groups
from ci_accessor.hosts.arrays import to_column
from ci_accessor.hosts.base import PRIVATE, check_length
from ci_accessor.hosts.polars.columns import named, unlisted
from ci_accessor.kernels.lazy import lazy

_ROW = f"{PRIVATE}row"
# Below this, starting the streaming engine costs more than it saves.
_FEWEST_TO_STREAM = 100_000
# From here on, polars takes longer to plan the aggregates of each column than we take to read the rows.
_FEWEST_WIDE_COLUMNS = 32
MOST_COPIED_VALUES = 50_000_000  # Of all overlapping windows together. As floats, they take about 1 GB on the way.

Finish = Callable[[pl.DataFrame], pl.DataFrame]


def _numbered(expressions: Sequence[pl.Expr]) -> list[pl.Expr]:
    return [expr.alias(f"{PRIVATE}{index}") for index, expr in enumerate(expressions)]


def _listed(given: Any) -> Any:
    return list(given) if isinstance(given, Iterator) else given


def _is_elementwise(expr: pl.Expr) -> bool:
    """Whether each row's value is the same in every group. Older versions of polars can tell only for columns."""
    meta = expr.meta
    if meta.undo_aliases().meta.is_column() or meta.is_literal():
        return True
    return hasattr(meta, "is_row_separable") and meta.is_row_separable() and meta.is_length_preserving()


def _may_exceed(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """For two of polars' durations, which start with months, weeks, days and nanoseconds."""
    months, weeks, days, nanoseconds = (one - other for one, other in zip(first[:4], second[:4], strict=True))
    hours = 24 * (months * (31 if months > 0 else 28) + 7 * weeks + days)
    clock_change = any((months, weeks, days)) and nanoseconds != 0
    return (hours + clock_change) * 3600 * 10**9 + nanoseconds > 0


@dataclass
class Grouping:
    obj: Any

    def __post_init__(self) -> None:
        obj = self.obj
        if isinstance(obj, LazyGroupBy):  # A later `having` would change it in place.
            self.obj = copy.copy(obj)
        elif not self._is_frame:
            # polars keeps iterators, which one query uses up. Lists in their place leave the user's group-by usable.
            obj.predicates = _listed(obj.predicates)
            if isinstance(obj, GroupBy):
                obj.by = tuple(map(_listed, obj.by))
            else:
                obj.group_by = _listed(obj.group_by)

    def __getstate__(self) -> dict[str, Any]:
        """A lazy result is pickled with its grouping, and neither a lazy group-by nor its plan can be."""
        state = {name: value for name, value in vars(self).items() if name != "_plan"}
        return state | ({"obj": None} if isinstance(self.obj, LazyGroupBy) else {})

    @property
    def _is_frame(self) -> bool:
        return isinstance(self.obj, pl.DataFrame | pl.LazyFrame)

    @lazy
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
        if self._is_frame or self.is_lazy:
            query: pl.LazyFrame = obj.lazy().select(expressions) if self._is_frame else obj.agg(expressions)
            return query
        frame: pl.LazyFrame = obj.df.lazy()
        if isinstance(obj, GroupBy):
            groups = frame.group_by(*obj.by, **obj.named_by, maintain_order=obj.maintain_order)
        else:
            shared = {"period": obj.period, "offset": obj.offset, "closed": obj.closed, "group_by": obj.group_by}
            if isinstance(obj, RollingGroupBy):
                groups = frame.rolling(obj.time_column, **shared)
            else:
                own = {name: getattr(obj, name) for name in ("every", "include_boundaries", "label", "start_by")}
                groups = frame.group_by_dynamic(obj.time_column, **shared, **own)
        return (groups.having(obj.predicates) if obj.predicates else groups).agg(expressions)

    @lazy
    def _plan(self) -> tuple[bool, Any, Any]:
        """Whether there is a `having`, and the options of rolling and of dynamic windows, or None for each."""
        if self._is_frame or isinstance(self.obj, GroupBy):
            return not self._is_frame and bool(self.obj.predicates), None, None
        plan: Any = self.query([pl.len()])._ldf.visit()
        has_having = False
        while (step := type(plan.view_current_node()).__name__) in ("SimpleProjection", "Filter"):
            has_having |= step == "Filter"
            plan.set_node(plan.get_inputs()[0])
        if step != "GroupBy":  # polars plans a group-by on a constant as a select.
            return has_having, None, None
        options = plan.view_current_node().options
        return has_having, options.rolling, options.dynamic

    @property
    def is_rolling(self) -> bool:
        """Whether a row may lie in several groups: in rolling windows, or in dynamic ones that overlap."""
        _, rolling, dynamic = self._plan
        if dynamic is None:
            return rolling is not None
        touch = dynamic.closed_window == "both" and not _may_exceed(dynamic.every, dynamic.period)
        return touch or _may_exceed(dynamic.period, dynamic.every)

    @property
    def holds_every_row(self) -> bool:
        """False with `having`, and for dynamic windows that may leave rows out."""
        has_having, _, dynamic = self._plan
        if has_having or dynamic is None:
            return not has_having
        starts_late = dynamic.start_by != "window_bound" and (
            dynamic.closed_window == "right" or any(dynamic.offset[:4])
        )
        return not (starts_late or dynamic.closed_window == "none" or _may_exceed(dynamic.every, dynamic.period))

    @lazy
    def keys(self) -> pl.Schema:
        if self._is_frame:
            return pl.Schema()
        return pl.Schema(list(self.query([pl.len()]).collect_schema().items())[:-1])

    @lazy
    def schema(self) -> dict[str, pl.DataType]:
        """The columns that `agg` can read. A key of the same name may have another type, or be no column at all."""
        if not isinstance(self.obj, LazyGroupBy):
            return dict((self.obj if self._is_frame else self.obj.df).collect_schema())
        schema = dict(self._query([pl.all().first()]).collect_schema())
        for name in self.keys:
            del schema[name]
            with suppress(pl.exceptions.ColumnNotFoundError):
                schema[name] = self.query([named(name).first()]).collect_schema().dtypes()[-1]
        return schema

    @lazy
    def columns(self) -> dict[str, pl.DataType]:
        """Those that are not keys."""
        return {name: dtype for name, dtype in self.schema.items() if name not in self.keys}

    def expand(self, expr: pl.Expr) -> list[tuple[str, pl.Expr, pl.DataType]]:
        """The name, expression and type of each column that `expr` stands for."""
        several = expr.meta.has_multiple_outputs()
        probe = pl.LazyFrame(schema=self.columns if several else self.schema)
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
        grouping = Grouping(self._on(frame.with_columns(series.alias(name))))
        if grouping.keys != self.keys:
            raise TypeError(f"`{role}` is an array, which the selector of the keys would pick too. Name the keys.")
        return grouping, name

    def rows(
        self, expressions: Sequence[pl.Expr], *, whole: bool
    ) -> tuple[pl.DataFrame, list[Column], Groups | Codes] | None:
        """The keys, the expressions as whole columns, and the groups' places in them; if these can be had.

        This copies nothing, where lists would copy each row once for every window that holds it. With `whole`,
        the rows outside every group are wanted too.
        """
        if self.is_lazy or not all(map(_is_elementwise, expressions)) or not expressions[0].meta.root_names():
            return None
        frame = self.obj if self._is_frame else self.obj.df
        are_columns = all(expr.meta.is_column() for expr in expressions)
        found: tuple[pl.DataFrame, Groups | Codes] | None
        if self._is_frame:
            found = pl.DataFrame(), Groups.whole(len(frame))
        elif not isinstance(self.obj, GroupBy):
            found = self._windows()
        else:
            found = self._integer_groups() if are_columns else None
            found = found or (self._listed_groups() if whole or len(expressions) >= _FEWEST_WIDE_COLUMNS else None)
        if found is None:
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

    def _with_row_numbers(self) -> Grouping | None:
        """None if a selector would take the numbers for one more key."""
        numbered = Grouping(self._on(self.obj.df.with_row_index(_ROW)))
        return numbered if numbered.keys == self.keys else None

    def _listed_groups(self) -> tuple[pl.DataFrame, Groups] | None:
        if (numbered := self._with_row_numbers()) is None:
            return None
        keys = self.collect(numbered.query([pl.col(_ROW)]))
        (order,), groups = unlisted({_ROW: keys.drop_in_place(keys.columns[-1])})
        return keys, Groups(groups.starts, groups.sizes, order.to_numpy().astype(np.intp))

    def _windows(self) -> tuple[pl.DataFrame, Groups] | None:
        if (grouping := self._with_row_numbers()) is None:
            return None
        numbered = grouping.obj.df
        windows = grouping.obj.agg(_numbered([pl.col(_ROW).first(), pl.len()]))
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

    def query(self, aggregates: Sequence[pl.Expr]) -> pl.LazyFrame:
        """The keys and these aggregates of all groups."""
        return self._query(_numbered(aggregates))

    def lists(self, expressions: Sequence[pl.Expr]) -> pl.LazyFrame:
        """The keys, and each expression's values in each group."""
        query = self.query([expr.implode() for expr in expressions])
        if not self.is_rolling:
            return query
        copied = self.query([pl.len()]).select(pl.last().cast(pl.Int64).sum() * len(expressions))
        return _when_collected(copied, partial(_unless_too_many, query), query.collect_schema())

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        is_small = not self.is_lazy and len(self.obj if self._is_frame else self.obj.df) < _FEWEST_TO_STREAM
        return query.collect(engine="in-memory" if is_small else "streaming")

    def finished(self, query: pl.LazyFrame, finish: Finish, schema: pl.Schema) -> pl.DataFrame | pl.LazyFrame:
        """`finish` of the query's result: now, or when a lazy result is collected."""
        return _when_collected(query, finish, schema) if self.is_lazy else finish(self.collect(query))

    def distinct(self, expr: pl.Expr) -> pl.LazyFrame:
        """One column with the distinct values of `expr`, for a lazy frame or group-by."""
        if self._is_frame:  # Unlike `unique` in a select, a group-by does not hold every row.
            found: pl.LazyFrame = self.obj.group_by(expr.alias(_ROW)).agg()
            return found
        return self.query([expr.unique()]).select(pl.last().explode(empty_as_null=False).unique())


def _unless_too_many(query: pl.LazyFrame, copied: pl.DataFrame) -> pl.DataFrame:
    if copied.item() > MOST_COPIED_VALUES:
        raise ValueError(
            f"polars would copy {copied.item():,} values into these windows, and the limit is {MOST_COPIED_VALUES:,}. "
            "Add any expressions with with_columns() and collect() the frame before making windows: columns of an "
            "eager frame are not copied."
        )
    return query.collect()


def _when_collected(query: pl.LazyFrame, finish: Finish, schema: pl.Schema) -> pl.LazyFrame:
    return query.map_batches(
        finish, schema=schema, predicate_pushdown=False, projection_pushdown=False, slice_pushdown=False
    )
