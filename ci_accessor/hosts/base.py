"""What a host is, and the choices that all hosts of tables make alike."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence, ValuesView
from functools import singledispatch
from typing import Any, NoReturn, TypeVar, cast

import polars as pl
import pyarrow as pa

from ci_accessor.data.checks import suggestion
from ci_accessor.data.columns import Kind, kind_of
from ci_accessor.engine.job import Request, ResultSchema
from ci_accessor.hosts.arrays import COLUMN_TYPES
from ci_accessor.report.caption import Caption
from ci_accessor.report.text_table import TextTable

PRIVATE = "__ci_accessor_"  # Starts the name of each column that we add to a user's frame.
METRICS_NAME_COLUMNS = (
    "Each Metric names its own column, so pick none. Call the method on the whole frame or its group-by, as in "
    "df.ci.summary(metrics) or df.ci.compare(by, control, metrics)."
)

Name = TypeVar("Name", bound=Hashable)


class Host(ABC):
    """One object of a dataframe library. Making one must be cheap, and must not fail."""

    picked: Any = None  # What `select` was given.

    @abstractmethod
    def run(self, request: Request) -> Any:
        """The request's result, in the library's own type."""

    def select(self, columns: Any) -> Host:
        """The same host, with these as its value columns."""
        raise TypeError(
            ".ci[...] picks columns of a frame, and this is one column already. Leave it out, or put it after the "
            "whole frame or its group-by."
        )

    def result_table(self) -> pa.Table:
        """This object as a table to format or plot."""
        raise TypeError(
            "format() and plot() are for a result table in memory. Compute or collect the intervals first. For one "
            'column, .ci.summary("mean") gives a table.'
        )

    def caption(self) -> Caption:
        """What is still known of the call that made this result table."""
        return Caption()

    def with_text(self, text: TextTable) -> Any:
        """Some keys and rows of `result_table`, followed by columns of text."""
        raise NotImplementedError


@singledispatch
def host_for(obj: object) -> Host:
    raise TypeError(f"ci() cannot work on {type(obj).__name__}. {_way_in(obj)}")


def _way_in(obj: object) -> str:
    library = type(obj).__module__.partition(".")[0].lstrip("_")
    if isinstance(obj, pa.Table | pa.RecordBatch):
        return "Give it to polars, and use .ci on that frame: pl.from_arrow(table).ci."
    if isinstance(obj, pa.TableGroupBy):
        return "Group in polars: pl.from_arrow(table).group_by(...).ci."
    if library == "duckdb":
        return "Fetch the rows as a frame, and use .ci on that: relation.pl().ci, or relation.df().ci for pandas."
    if isinstance(obj, Mapping):
        return "Make a frame of it: pd.DataFrame(columns).ci."
    if isinstance(obj, Iterator | ValuesView):
        return "Make a list of it: ci(list(values))."
    return (
        "Give a pandas or polars object, a list, or a NumPy or Arrow array. For Dask or Spark, first import "
        "ci_accessor.dask or ci_accessor.spark."
    )


def suitable_columns(
    request: Request,
    types: Mapping[Name, pa.DataType],
    taken: Collection[Hashable] = (),
    keys: Collection[Hashable] = (),
) -> list[Name]:
    """Without a selection: the columns whose type suits the statistic, but for those `taken` as companions."""
    if request.picks == "none" or (request.picks == "all" and types.keys() - keys):
        return [name for name in types if name not in keys] if request.picks == "all" else []
    kinds = {name: kind_of(dtype) for name, dtype in types.items() if name not in taken}
    labels = request.companions.get("labels")
    if request.task.analysis.statistics[0].reads_classes and isinstance(labels, str) and labels in types:
        are_text = kind_of(types[cast(Name, labels)]) is Kind.TEXT  # Predicted classes are written as the true ones.
        kinds = {name: kind for name, kind in kinds.items() if (kind is Kind.TEXT) == are_text} or kinds
    for preferred in (*request.preferred_kinds, (Kind.NULL,)):
        if chosen := [name for name, kind in kinds.items() if kind in preferred]:
            return chosen
    found = ", ".join(f"{name!r} holds {kind.value}" for name, kind in list(kinds.items())[:10]) or "there is none"
    raise TypeError(
        f"No column suits {request.task.analysis.statistics[0].name}: besides keys and companions, {found}. "
        'Pick one with .ci["name"], which also works for durations and datetimes.'
    )


def unknown_column(argument: str, name: object, known: Iterable[object]) -> NoReturn:
    argument = re.sub(r"_\d+`$", "`", argument)  # Further columns in one role have numbered keys.
    raise KeyError(f"{argument}: there is no column {name!r}. {suggestion(name, known)}")


def refuse_name(role: str, name: object) -> NoReturn:
    if role.startswith("column"):
        raise TypeError(METRICS_NAME_COLUMNS)
    raise TypeError(
        f"{role}={name!r} is a column name, but a single Series has no other columns. Pass the column itself, "
        'or call .ci["name"] on the frame or on its group-by.'
    )


def check_length(role: str, length: int, rows: int) -> None:
    if length != rows:
        raise ValueError(f"`{role}` has {length:,} values for {rows:,} rows. Give one for each row.")


def by_name(by: Any) -> Any:
    """The name of the result's key for the arms: that of the name, Series or expression given as `by`."""
    if isinstance(by, pl.Expr):
        name = by.meta.output_name(raise_if_undetermined=False)
    else:
        name = getattr(by, "name", None) if isinstance(by, COLUMN_TYPES) else by
    return "by" if name in (None, "") else name


def result_names(schema: ResultSchema, keys: Sequence[Hashable], by: Hashable, *, column: bool) -> dict[str, Any]:
    """The name in the table of each result column, in order. Keys keep theirs; a clash takes `ci_`."""
    names: dict[str, Any] = {}
    if "by" in schema.keys:
        if by in keys:
            raise ValueError(f"by={by!r} is also a group key, so no group would hold two arms. Group without it.")
        names["by"] = by
    for own in [*({"control"} & schema.keys.keys()), *(schema.named if column else ()), *schema.keys, *schema.fields]:
        name = own
        while own not in names and (name in keys or name in names.values()):
            name = f"ci_{name}"
        names.setdefault(own, name)
    return names


HostMaker = Callable[[Any], Host]
