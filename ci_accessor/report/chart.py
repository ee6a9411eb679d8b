"""A result table as plain numbers and labels, ready to draw."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, tzinfo
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.dates import date2num
from numpy.typing import NDArray

from ci_accessor.report.table import ResultTable
from ci_accessor.report.text import duration_unit

Floats = NDArray[np.float64]
Rows = list[int]

# What pandas, polars and Arrow call a row number that has no name of its own.
ROW_NUMBER = re.compile(r"index|level_\d+|__index_level_\d+__")
# Measures share an axis while the narrowest still gets this much of it.
_LEAST_SHARE = 1 / 15


@dataclass(frozen=True)
class AxisUnit:
    """What the numbers along an axis stand for."""

    name: str = ""
    is_date: bool = False
    zone: tzinfo | None = None


@dataclass(frozen=True)
class Chart:
    """Missing values are NaN, and open bounds are infinite."""

    layout: ResultTable
    labels: dict[str, list[str]]  # the text of each key in each row
    measures: list[str]  # the keys that say what was estimated, and so may change the scale
    estimate: Floats
    lower: Floats
    upper: Floats
    unit: AxisUnit
    confidence: list[float | None]
    notes: list[str | None]
    effects: list[str | None]

    @property
    def rows(self) -> Rows:
        return list(range(len(self.estimate)))

    def split(self, rows: Rows, keys: Sequence[str]) -> dict[tuple[str, ...], Rows]:
        """The rows of each combination of keys, in order of appearance."""
        parts: dict[tuple[str, ...], Rows] = {}
        for row in rows:
            parts.setdefault(tuple(self.labels[key][row] for key in keys), []).append(row)
        return parts

    def shared_measures(self, rows: Rows) -> list[str]:
        """The measure keys that are the same in all these rows, which can therefore title an axis."""
        return [key for key in self.measures if len(self.split(rows, [key])) == 1]

    def levels(self) -> list[float | None]:
        """The confidence levels, widest first."""
        return sorted(set(self.confidence), key=lambda level: -(level or 0))

    def effect(self, rows: Rows) -> str | None:
        effects = {self.effects[row] for row in rows}
        return effects.pop() if len(effects) == 1 else None

    def finite(self, rows: Rows) -> Floats:
        """Every finite estimate and bound in these rows."""
        values = np.concatenate([self.estimate[rows], self.lower[rows], self.upper[rows]])
        return np.asarray(values[np.isfinite(values)])

    def panels(self) -> list[Rows]:
        """Split the rows so that no measure is squeezed flat by one of another scale."""
        panels: list[list[Rows]] = []
        for measure in self.split(self.rows, self.measures).values():
            if panel := next((panel for panel in panels if self._fit_together([*panel, measure])), None):
                panel.append(measure)
            else:
                panels.append([measure])
        return [sorted(row for measure in panel for row in measure) for panel in panels] or [[]]

    def _fit_together(self, measures: Iterable[Rows]) -> bool:
        values = [finite for rows in measures if (finite := self.finite(rows)).size]
        if not values:
            return True
        narrowest = min(np.ptp(part) or abs(part[0]) or np.inf for part in values)
        return bool(narrowest >= _LEAST_SHARE * np.ptp(np.concatenate(values)))


def read_chart(layout: ResultTable) -> Chart:
    fields = ["estimate"] * 3 if layout.is_replicates else ["estimate", "lower", "upper"]
    (estimate, lower, upper), unit = to_numbers([layout.values(field) for field in fields])
    if unit != AxisUnit():
        # Times have no infinity, so a missing bound beside a real one is an open side.
        lower = np.where(np.isnan(lower) & np.isfinite(upper), -np.inf, lower)
        upper = np.where(np.isnan(upper) & np.isfinite(lower), np.inf, upper)
    confidence = layout.optional("confidence")
    labels = {key: [_label(value) for value in layout.column(key).to_pylist()] for key in layout.keys}
    # reset_index() puts old row numbers in front, and they say nothing if other keys tell the rows apart.
    for key in layout.keys[:-1]:
        if not (ROW_NUMBER.fullmatch(key) and pa.types.is_integer(layout.column(key).type)):
            break
        others = [texts for other, texts in labels.items() if other != key]
        if len(set(zip(confidence, *others, strict=True))) == len(confidence):
            del labels[key]
    measures = list(filter(None, map(layout.inner_key, ("column", "statistic"))))
    notes, effects = layout.optional("note"), layout.optional("effect")
    return Chart(layout, labels, measures, estimate, lower, upper, unit, confidence, notes, effects)


def to_numbers(columns: Sequence[pa.ChunkedArray]) -> tuple[list[Floats], AxisUnit]:
    """Columns of one kind as positions along an axis."""
    dtype = columns[0].type
    if pa.types.is_duration(dtype):
        seconds = [column.cast(dtype).to_numpy() / np.timedelta64(1, "s") for column in columns]
        name, size = duration_unit(np.nanmax(np.abs(seconds), initial=0))
        return [values / size for values in seconds], AxisUnit(name)
    if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype):
        zone = pa.scalar(0, dtype).as_py().tzinfo if pa.types.is_timestamp(dtype) else None
        days = [date2num(column.cast(dtype).to_numpy()) for column in columns]  # type: ignore[no-untyped-call]
        return days, AxisUnit(is_date=True, zone=zone)
    return [column.cast(pa.float64(), safe=False).to_numpy() for column in columns], AxisUnit()


def _label(value: Any) -> str:
    if value is None or value != value:
        return "(missing)"
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value)
