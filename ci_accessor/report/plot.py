"""Choose the picture that fits a result table."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

import pyarrow as pa

from ci_accessor.report.table import read_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_table(table: pa.Table, ax: Axes | None = None) -> Axes:
    """Draw a result table on `ax`, or on a new figure, and return the first panel."""
    layout = read_table(table)
    try:
        import_module("matplotlib")
    except ImportError as error:
        raise ImportError(
            "plot() needs matplotlib, which comes with the extra 'plot': pip install matplotlib"
        ) from error
    from matplotlib.axes import Axes

    from ci_accessor.report import forest, histogram, lines
    from ci_accessor.report.chart import read_chart

    if ax is not None and not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes or None, not {type(ax).__name__}.")
    chart = read_chart(layout)
    if layout.is_replicates and len(table):
        return histogram.draw(chart, ax)
    if key := lines.time_key(chart):
        return lines.draw(chart, key, ax)
    return forest.draw(chart, ax)
