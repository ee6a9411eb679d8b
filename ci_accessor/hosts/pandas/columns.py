"""What may stand for a column of a pandas object: a name, a Series, an array, a function of the frame or `pd.col`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from pandas.core.common import apply_if_callable  # type: ignore[import-not-found]

from ci_accessor.data.columns import Column
from ci_accessor.hosts.arrays import COLUMN_TYPES, to_column
from ci_accessor.hosts.base import check_length, refuse_name, unknown_column
from ci_accessor.hosts.pandas.groups import IS_PANDAS_2
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array

_PICK = ".ci[...]"


@dataclass(frozen=True)
class ColumnFinder:
    """Gives columns in the order of `data`, which a Grouper may have sorted."""

    data: Any
    find_rows: Callable[[], Array | slice | None]

    @lazy
    def _original(self) -> Array | slice | None:
        """The position that each row had in the user's frame; None if pandas has lost it."""
        return self.find_rows()

    def picked(self, picks: Sequence[Any]) -> list[pd.Series[Any]]:
        found, made = [], []
        for pick in picks:
            if is_made(self.data, pick):
                found += (own := self._made(pick))
                made += [each.name for each in own]
            else:
                found += _all_named(self.data, pick, _PICK)
        if not found:
            raise ValueError(f"{_PICK} was given a frame without columns. Pick at least one.")
        counts = Counter(each.name for each in found)
        if repeated := [name for name in made if counts[name] > 1]:
            raise ValueError(
                f"{_PICK} has several columns named {repeated[0]!r}, whose rows could not be told apart. Give each "
                'its own name with .rename("...").'
            )
        return found

    def companion(self, role: str, given: Any) -> tuple[Any, Column]:
        """Also what stands for it in names and messages: the argument itself, or the name of what it computed."""
        data = self.data
        original: Array | slice | None
        if _is_computed(data, given):
            values, original = self._computed(f"`{role}`", given)
            name = getattr(values, "name", None)
        elif isinstance(given, COLUMN_TYPES) and not _is_name(data, given):
            name, values, original = given, given, self._original
        else:
            return given, _named_companion(data, role, given)
        column, rows = to_column(values, role), self._rows(role, values, original)
        return name, column if isinstance(rows, slice) else column.take(pa.array(rows, mask=rows < 0))

    def _made(self, pick: Any) -> list[pd.Series[Any]]:
        values, original = self._computed(_PICK, pick) if callable(pick) else (pick, self._original)
        rows, made = self._rows(_PICK, values, original), []
        for column in [each for _, each in values.items()] if isinstance(values, pd.DataFrame) else [values]:
            own = pd.Series(column).array
            own = own if isinstance(rows, slice) else own.take(rows, allow_fill=True)
            name = getattr(column, "name", None)
            made.append(pd.Series(own, self.data.index, name="value" if name is None else name, copy=False))
        return made

    def _computed(self, argument: str, function: Any) -> tuple[Any, Array | slice]:
        """As in `assign`, the function gets a copy of the whole frame, in the user's order."""
        data, original = self.data, slice(None) if self._original is None else self._original
        frame = data.copy(deep=IS_PANDAS_2) if isinstance(original, slice) else data.take(original.argsort())
        values = apply_if_callable(function, frame)  # pandas has no public way to evaluate `pd.col`.
        if not isinstance(values, COLUMN_TYPES) and not (argument == _PICK and isinstance(values, pd.DataFrame)):
            raise TypeError(
                f"{argument} must give a value for each row, and gave a {type(values).__name__}. For the interval "
                "of a function's result, use .ci.apply(f)."
            )
        return values, original

    def _rows(self, role: str, values: Any, original: Array | slice | None) -> Array | slice:
        """The position in `values` of each row of the data, with -1 where it has none."""
        rows = original
        if isinstance(values, pd.Series | pd.DataFrame) and isinstance(self.data, pd.Series | pd.DataFrame):
            rows = _aligned(self.data, original, role, values)
        else:
            check_length(role, len(values), len(self.data))
        if rows is None:
            raise ValueError(
                f"`{role}` cannot be matched to the rows by position: a pd.Grouper(sort=True) may have sorted them, "
                "and pandas keeps no record of it. Make it a column of the frame and pass its name, or pass a "
                "Series with a unique index."
            )
        return rows


def picks_of(frame: pd.DataFrame, given: Any) -> list[Any]:
    """What `.ci[given]` picks, with its names checked."""
    has_values = isinstance(given, np.ndarray) and given.dtype.kind in "biuf" and given.shape == (len(frame),)
    if has_values and not all(each in frame.columns for each in given):
        raise TypeError(f"{_PICK} reads an array as names. For values, give pd.Series(array, index=df.index).")
    picks = list(given) if isinstance(given, list | pd.Index | np.ndarray) else [given]
    if not picks:
        raise ValueError(".ci[[]] picks no column. Name at least one.")
    for pick in picks:
        if not is_made(frame, pick):
            _locate(frame, pick, _PICK)
    return picks


def is_made(frame: pd.DataFrame, pick: Any) -> bool:
    """Whether a pick brings its own values."""
    return isinstance(pick, pd.Series | pd.DataFrame) or _is_computed(frame, pick)


def _is_computed(data: Any, given: Any) -> bool:
    """Whether this is a function of the frame. `pd.col` makes one too."""
    return callable(given) and isinstance(data, pd.DataFrame) and not _is_name(data, given)


def _is_name(data: Any, given: Any) -> bool:
    return isinstance(data, pd.DataFrame) and pd.api.types.is_hashable(given) and given in data.columns


def _locate(frame: pd.DataFrame, name: Any, argument: str) -> Any:
    if isinstance(name, pl.Expr):
        raise TypeError(
            f"{argument} got a polars expression, and this is a pandas frame. Give a name, a Series or a function "
            'of the frame, such as lambda df: df["x"] > 0.'
        )
    if not pd.api.types.is_hashable(name):
        raise TypeError(f"{argument} takes column names, not {type(name).__name__}. Give a name or a list of names.")
    if name not in frame.columns:
        if argument == _PICK and isinstance(name, tuple) and all(each in frame.columns for each in name):
            raise KeyError(f"There is no column {name!r}. For several columns, write .ci[{list(name)!r}].")
        unknown_column(argument, name, frame.columns)
    return frame.columns.get_loc(name)


def _all_named(frame: pd.DataFrame, name: Any, argument: str) -> list[pd.Series[Any]]:
    """All of this name: several, if names repeat or it is the top level of a MultiIndex."""
    found = _locate(frame, name, argument)
    return [frame[name]] if isinstance(found, int) else [column for _, column in frame.iloc[:, found].items()]


def name_in(frame: pd.DataFrame, given: Any) -> Hashable:
    """The column of the frame that a companion is, if any."""
    if isinstance(given, pd.Series):
        if given.name not in frame.columns:
            return object()
        own = frame[given.name]
        # A Grouper may have sorted the frame.
        is_same = given.equals(own) or (given.index.is_unique and given.reindex(own.index).equals(own))
        return given.name if is_same else object()
    return given if isinstance(given, Hashable) else object()


def _named_companion(data: Any, role: str, given: Any) -> Column:
    if not isinstance(data, pd.DataFrame):
        refuse_name(role, given) if isinstance(given, str) else to_column(given, role)
    if isinstance(given, str) and given in data.index.names and given not in data.columns:
        return to_column(data.index.get_level_values(given))
    first, *others = _all_named(data, given, f"`{role}`")
    if others:
        raise ValueError(f"{role}={given!r} names {len(others) + 1} columns. Give one, as a Series if need be.")
    return to_column(first)


def _aligned(data: Any, original: Array | slice | None, role: str, given: Any) -> Array | slice | None:
    """The position in `given` of each row of the data, with -1 where it has none."""
    index = data.index
    if isinstance(original, np.ndarray) and len(given) == len(index) and given.index.take(original).equals(index):
        return original
    if given.index.equals(index):
        is_own = data.ndim == 2 and name_in(data, given) in data.columns
        return slice(None) if original is not None or is_own or index.is_unique else None
    if not given.index.is_unique or (len(index) and not index.isin(given.index).any()):
        raise ValueError(
            f"`{role}` is a Series whose index cannot be aligned with the data's. To match by position, pass "
            "its .to_numpy()."
            if role != _PICK
            else f"The index of what {_PICK} was given cannot be aligned with the frame's. To match by position, "
            "give it that index: .set_axis(df.index)."
        )
    return np.asarray(given.index.get_indexer(index))
