"""Tell a result table's keys from its fields, whatever the user has done to it since."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

_VALUES = ("estimate", "lower", "upper")
_OPTIONAL = ("n", "confidence", "note", "effect")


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
        """The estimates or a bound, as float64, durations or timestamps."""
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


def columns_read(names: Sequence[str]) -> list[int]:
    """The positions of the keys and fields, so that a host need not convert what a user has added after them."""
    values = [names.index(name) for field in _VALUES if (name := _find(field, names))]
    fields = {_find(field, names) for field in (*_VALUES, *_OPTIONAL)}
    return [at for at, name in enumerate(names) if at < min(values, default=len(names)) or name in fields]


def read_table(table: pa.Table) -> ResultTable:
    """Find the keys and fields. Keys are the columns before the estimate and its bounds."""
    names = table.column_names
    fields = {field: name for field in _VALUES if (name := _find(field, names))}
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
        if not _holds_values(table[name].type):
            raise ValueError(
                f"This is not a table of intervals: column {name!r} holds {table[name].type}, not numbers. "
                "Use the table as it was computed, before turning its numbers into text."
            )
    fields |= {field: name for field in _OPTIONAL if (name := _find(field, names[start:]))}
    return ResultTable(table, keys, fields)


def _find(field: str, names: Sequence[str]) -> str | None:
    # A result column takes the prefix when a key has its name, and it always follows that key.
    return next((name for name in reversed(names) if re.fullmatch(f"(ci_)*{field}", name)), None)


def _holds_values(dtype: pa.DataType) -> bool:
    kinds = ("floating", "integer", "decimal", "duration", "timestamp", "date", "null")
    return any(getattr(pa.types, f"is_{kind}")(dtype) for kind in kinds)
