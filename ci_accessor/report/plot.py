"""Choose the picture that fits a result table."""

from __future__ import annotations

import math
from datetime import date, datetime, time, timedelta
from importlib import import_module
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ci_accessor.data.checks import is_number
from ci_accessor.report.caption import Caption
from ci_accessor.report.table import is_continuous, read_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ci_accessor.report.chart import AxisUnit


def plot_table(
    table: pa.Table,
    ax: Axes | None = None,
    *,
    x: object = None,
    hue: object = None,
    col: object = None,
    reference: object = None,
    caption: Caption | None = None,
) -> Axes:
    """Draw a result table on `ax`, or on a new figure, and return the first panel."""
    layout = read_table(table)
    given = {"x": x, "hue": hue, "col": col}
    keys = {role: layout.find_key(role, name, ("effect", "adjust")) for role, name in given.items() if name is not None}
    try:
        import_module("matplotlib")
    except ImportError as error:
        raise ImportError(
            "plot() needs matplotlib, which comes with the extra 'plot': pip install matplotlib"
        ) from error
    from matplotlib.axes import Axes

    from ci_accessor.report import categories, forest, histogram, lines
    from ci_accessor.report.chart import View, read_chart

    if ax is not None and not isinstance(ax, Axes):
        remedy = f" To name a key, write x={ax!r}." if isinstance(ax, str) else ""
        raise TypeError(f"ax must be one matplotlib Axes or None, not {type(ax).__name__}.{remedy}")
    if ax is not None and col is not None:
        raise ValueError("col= draws several panels, and ax= is one. Leave out ax=, or give that key as hue=.")
    chart = read_chart(layout, caption or Caption(), list(keys.values()))
    view = View(**keys, reference=None if reference is None else _position(reference, chart.unit))
    if layout.is_replicates and len(table):
        return histogram.draw(chart, view, ax)
    key = view.x or lines.time_key(chart, view)
    if key is None or not len(table):
        return forest.draw(chart, view, ax)
    # Categories stay categories, even if they are numbers.
    is_line = view.x is None or is_continuous(table[key].type)
    if is_line and key == view.x and key in (view.hue, view.col):
        raise ValueError(f"x={key!r} is also hue= or col=, which leaves each line one point. Name another key there.")
    return lines.draw(chart, view, key, ax) if is_line else categories.draw(chart, view, key, ax)


def _position(reference: Any, unit: AxisUnit) -> float:
    """Where a value lies along the axis of the values."""
    from matplotlib.dates import date2num

    if unit.is_date:
        if not isinstance(reference, date):
            raise TypeError(f"reference={reference!r} is not a datetime, as the estimates are. Give a datetime.")
        moment = reference if isinstance(reference, datetime) else datetime.combine(reference, time())
        position = date2num(moment.replace(tzinfo=moment.tzinfo or unit.zone))  # type: ignore[no-untyped-call]
    elif unit.name:
        if not isinstance(reference, timedelta):
            raise TypeError(f"reference={reference!r} is not a duration, as the estimates are. Give a timedelta.")
        position = reference / timedelta(seconds=1) / unit.seconds
    elif is_number(reference):
        position = reference
    else:
        raise TypeError(f"reference={reference!r} is not a number. Give one value, such as 0.05 for 5%.")
    if not math.isfinite(position):
        raise ValueError(f"reference={reference!r} has no place on an axis. Give a finite value.")
    return float(position)
