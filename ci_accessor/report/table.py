"""Tell a result table's keys from its fields, whatever the user has done to it since."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

import pyarrow as pa

from ci_accessor.data.checks import suggestion

_VALUES = ("estimate", "lower", "upper")
_OPTIONAL = ("n", "confidence", "method", "note", "arm_estimate", "control_estimate", "effect", "adjust")

# What pandas, polars and Arrow call a row number that has no name of its own.
ROW_NUMBER = re.compile(r"index|level_\d+|__index_level_\d+__")
# These effects are pure numbers, while a difference has the unit of the data.
UNITLESS_EFFECTS = ("ratio", "lift", "odds_ratio", "hedges_g")

Rows = list[int]


@dataclass(frozen=True)
class ResultTable:
    """A result table, with the names of its keys and the column that holds each field."""

    table: pa.Table
    keys: list[str]
    fields: dict[str, str]

    @property
    def is_replicates(self) -> bool:
        return "lower" not in self.fields

    @property
    def is_shares(self) -> bool:
        return self.keys[-2:] == [self.inner_key("column"), self.inner_key("value")]

    def inner_key(self, name: str) -> str | None:
        """The column of a key that the library adds, such as `statistic`, if the table has it."""
        return _find(name, self.keys)

    def column(self, name: str) -> pa.ChunkedArray:
        column = self.table[name]
        return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column

    def values(self, field: str) -> pa.ChunkedArray:
        """The estimates, a bound or an arm's values, as float64, durations or timestamps."""
        column = self.column(self.fields[field])
        if pa.types.is_null(column.type):
            column = column.cast(self.column(self.fields["estimate"]).type)
        if pa.types.is_date(column.type):
            return column.cast(pa.timestamp("ms"))
        return column if pa.types.is_temporal(column.type) else column.cast(pa.float64(), safe=False)

    def optional(self, field: str) -> list[Any]:
        """A field's value in each row: None where it is missing, or if the field was dropped."""
        if field not in self.fields:
            return [None] * len(self.table)
        return [value if value == value else None for value in self.table[self.fields[field]].to_pylist()]

    def varying(self, *fields: str) -> list[str]:
        """The columns of those fields that differ between rows, and so count as keys."""
        return [self.fields[field] for field in fields if len(set(self.optional(field))) > 1]

    def labels(self, key: str) -> list[str]:
        """The text of a key in each row."""
        return [label(value) for value in self.column(key).to_pylist()]

    def telling_labels(self) -> dict[str, list[str]]:
        """The labels of each key, but for the old row numbers that reset_index() puts in front."""
        labels = {key: self.labels(key) for key in self.keys}
        fields = [self.optional(field) for field in ("confidence", "effect", "adjust")]
        for key in self.keys[:-1]:
            if not (ROW_NUMBER.fullmatch(key) and pa.types.is_integer(self.column(key).type)):
                break
            others = [texts for other, texts in labels.items() if other != key]
            if len(set(zip(*fields, *others, strict=True))) == len(self.table):
                del labels[key]
        return labels

    def ranks(self, key: str) -> list[int]:
        """Each row's place in the order of a key: sorted for numbers, times and categories, and else as it appears."""
        column = self.table[key].combine_chunks()
        if pa.types.is_dictionary(column.type):
            column = column.indices
        values = [value if value == value else None for value in column.to_pylist()]
        if not is_continuous(column.type):
            values = [None if value is None else label(value) for value in values]
        distinct = list(dict.fromkeys(value for value in values if value is not None))
        place = {value: at for at, value in enumerate(sorted(distinct) if is_continuous(column.type) else distinct)}
        return [place.get(value, len(place)) for value in values]

    def find_key(self, argument: str, name: object, fields: Sequence[str]) -> str:
        """The key that a user's argument names. These fields count as keys too."""
        known = [*self.keys, *(self.fields[field] for field in fields if field in self.fields)]
        if not isinstance(name, str | int) or isinstance(name, bool):
            raise TypeError(f"{argument} takes the name of a key, not {type(name).__name__}. {suggestion('', known)}")
        if str(name) not in known:
            remedy = suggestion(name, known) if self.keys else "It has none: group by that column first."
            raise KeyError(f"{argument}={name!r} is not a key of this table. {remedy}")
        return str(name)


def label(value: Any) -> str:
    if value is None or value != value:
        return "(missing)"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)


def is_continuous(dtype: pa.DataType) -> bool:
    """Whether values of this type have a place along an axis."""
    kinds = ("floating", "integer", "decimal", "duration", "timestamp", "date")
    return any(getattr(pa.types, f"is_{kind}")(dtype) for kind in kinds)


def split(rows: Iterable[int], columns: Sequence[Sequence[Any]]) -> dict[tuple[Any, ...], Rows]:
    """The rows of each combination of these columns' values, in order of appearance."""
    parts: dict[tuple[Any, ...], Rows] = {}
    for row in rows:
        parts.setdefault(tuple(column[row] for column in columns), []).append(row)
    return parts


def value_columns(names: Sequence[str]) -> dict[str, str]:
    """The columns of the estimate and its bounds, as far as there are any."""
    return {field: name for field in _VALUES if (name := _find(field, names))}


def columns_read(names: Sequence[str]) -> list[int]:
    """The positions of the keys and fields, so that a host need not convert what a user has added after them."""
    values = [names.index(name) for name in value_columns(names).values()]
    fields = {_find(field, names) for field in (*_VALUES, *_OPTIONAL)}
    return [at for at, name in enumerate(names) if at < min(values, default=len(names)) or name in fields]


def read_table(table: pa.Table) -> ResultTable:
    """Find the keys and fields. Keys are the columns before the estimate and its bounds."""
    names = table.column_names
    fields = value_columns(names)
    start = min(map(names.index, fields.values()), default=0)
    keys = names[:start]
    is_replicates = list(fields) == ["estimate"] and _find("replicate", keys)
    if len(fields) < len(_VALUES) and not is_replicates:
        for column in table.schema:
            if pa.types.is_struct(column.type) and column.type.get_field_index("estimate") >= 0:
                raise ValueError(f"The intervals are packed in a struct. Call .unnest({column.name!r}) first.")
        absent = ", ".join(repr(field) for field in _VALUES if field not in fields)
        raise ValueError(
            f"This is not a table of intervals: it has no column {absent}. "
            "Compute intervals first, as in df.ci.mean().ci.format(), and keep those columns."
        )
    for name in fields.values():
        if not (is_continuous(table[name].type) or pa.types.is_null(table[name].type)):
            raise ValueError(
                f"This is not a table of intervals: column {name!r} holds {table[name].type}, not numbers. "
                "Use the table as it was computed, before turning its numbers into text."
            )
    fields |= {field: found for field in _OPTIONAL if (found := _find(field, names[start:]))}
    return ResultTable(table, keys, fields)


def _find(field: str, names: Sequence[str]) -> str | None:
    # A result column takes the prefix when a key has its name, and it always follows that key.
    return next((name for name in reversed(names) if name.endswith(field) and _is_named(name, field)), None)


def _is_named(name: str, field: str) -> bool:
    return not name.removesuffix(field).replace("ci_", "")
