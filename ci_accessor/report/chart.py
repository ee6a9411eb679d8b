"""A result table as plain numbers and labels, ready to draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pyarrow as pa
from matplotlib.dates import date2num
from numpy.typing import NDArray

from ci_accessor.report.caption import Caption, quantile_name
from ci_accessor.report.quantities import Quantity, own_key, read_quantities
from ci_accessor.report.table import ResultTable, Rows, split
from ci_accessor.report.text import duration_unit

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class View:
    """What the user asked of the picture. `reference` is a position along the axis of the values."""

    x: str | None = None
    hue: str | None = None
    col: str | None = None
    reference: float | None = None


@dataclass(frozen=True)
class AxisUnit:
    """What the numbers along an axis stand for."""

    name: str = ""
    is_date: bool = False
    zone: tzinfo | None = None
    seconds: float = 1.0  # The length of a duration's unit.


@dataclass(frozen=True)
class Chart:
    """Missing values are NaN, and open bounds are infinite."""

    layout: ResultTable
    labels: dict[str, list[str]]  # The text of each key in each row.
    measures: list[str]  # The keys that say what was estimated, and so may change the scale.
    control: str | None  # The key of the control, in a comparison of all pairs.
    quantities: list[Quantity]
    estimate: Floats
    lower: Floats
    upper: Floats
    unit: AxisUnit
    confidence: list[float | None]
    notes: list[str | None]

    @property
    def rows(self) -> Rows:
        return list(range(len(self.estimate)))

    def split(self, rows: Rows, keys: Sequence[str]) -> dict[tuple[str, ...], Rows]:
        """The rows of each combination of keys, in order of appearance."""
        return split(rows, [self.labels[key] for key in keys])

    def ordered(self, rows: Rows, keys: Sequence[str]) -> dict[tuple[str, ...], Rows]:
        """The same, in the keys' own order."""
        ranks = [self.layout.ranks(key) for key in keys]
        return dict(sorted(self.split(rows, keys).items(), key=lambda part: [rank[part[1][0]] for rank in ranks]))

    def name(self, keys: Sequence[str], labels: Sequence[str]) -> str:
        """One combination of keys as text, such as "DE, B vs A"."""
        joints = ["", *(" vs " if key == self.control else ", " for key in keys[1:])]
        return "".join(joint + text for joint, text in zip(joints, labels, strict=False))

    def shared_measures(self, rows: Rows) -> list[str]:
        """The measure keys that are the same in all these rows, which can therefore title an axis."""
        return [key for key in self.measures if len(self.split(rows, [key])) == 1]

    def quantity(self, rows: Rows) -> Quantity:
        """What all these rows have in common."""
        return Quantity.common({self.quantities[row] for row in rows})

    def levels(self) -> list[float | None]:
        """The confidence levels, widest first."""
        return sorted(set(self.confidence), key=lambda level: -(level or 0))

    def finite(self, rows: Rows) -> Floats:
        """Every finite estimate and bound in these rows."""
        values = np.concatenate([self.estimate[rows], self.lower[rows], self.upper[rows]])
        return np.asarray(values[np.isfinite(values)])


def read_chart(layout: ResultTable, caption: Caption, asked: Sequence[str] = ()) -> Chart:
    """`asked` are the keys that the user named, which count even if they tell no rows apart."""
    fields = ["estimate"] * 3 if layout.is_replicates else ["estimate", "lower", "upper"]
    (estimate, lower, upper), unit = to_numbers([layout.values(field) for field in fields])
    if unit != AxisUnit():
        # Times have no infinity, so a missing bound beside a real one is an open side.
        lower = np.where(np.isnan(lower) & np.isfinite(upper), -np.inf, lower)
        upper = np.where(np.isnan(upper) & np.isfinite(lower), np.inf, upper)
    labels = layout.telling_labels()
    labels |= {key: layout.labels(key) for key in (*layout.varying("effect"), *asked) if key not in labels}
    for key in layout.varying("adjust"):
        labels[key] = [adjust or "unadjusted" for adjust in layout.optional("adjust")]
    if (effect := layout.fields.get("effect", "")) in labels:
        labels[effect] = [text.replace("_", " ") for text in labels[effect]]
    if q := own_key(layout, caption, "q"):
        labels[q] = [quantile_name(value) for value in layout.column(q).to_pylist()]
    # The pairs of a correlation matrix are all on one scale.
    names = ["statistic"] if own_key(layout, caption, "other") else ["column", "metric", "statistic", "term"]
    measures = [key for key in (*(own_key(layout, caption, name) for name in names), effect) if key and key in labels]
    return Chart(
        layout,
        labels,
        measures,
        own_key(layout, caption, "control"),
        read_quantities(layout, caption),
        estimate,
        lower,
        upper,
        unit,
        layout.optional("confidence"),
        layout.optional("note"),
    )


def to_numbers(columns: Sequence[pa.ChunkedArray]) -> tuple[list[Floats], AxisUnit]:
    """Columns of one kind as positions along an axis."""
    dtype = columns[0].type
    if pa.types.is_duration(dtype):
        seconds = [column.cast(dtype).to_numpy() / np.timedelta64(1, "s") for column in columns]
        name, size = duration_unit(np.nanmax(np.abs(seconds), initial=0))
        return [values / size for values in seconds], AxisUnit(name, seconds=size)
    if pa.types.is_timestamp(dtype) or pa.types.is_date(dtype):
        zone = pa.scalar(0, dtype).as_py().tzinfo if pa.types.is_timestamp(dtype) else None
        days = [date2num(column.cast(dtype).to_numpy()) for column in columns]  # type: ignore[no-untyped-call]
        return days, AxisUnit(is_date=True, zone=zone)
    return [column.cast(pa.float64(), safe=False).to_numpy() for column in columns], AxisUnit()
