"""Divide a table among panels: a row of them for each scale, and a column for each value of `col`."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from ci_accessor.report import canvas
from ci_accessor.report.chart import Chart, View
from ci_accessor.report.table import Rows, is_continuous

# Measures share an axis while the narrowest still gets this much of it.
_LEAST_SHARE = 1 / 15
MOST_PANELS = 24
_MOST_METRICS_APART = 12

Colors = dict[tuple[str, ...], Any]


@dataclass(frozen=True)
class Panel:
    rows: Rows
    scale: Rows  # The rows of all panels that share its axis of values.
    title: str = ""


Grid = list[list[Panel]]


def arrange(chart: Chart, view: View, *, has_axes: bool) -> Grid:
    """The lines of panels. The caller's own Axes is one panel."""
    scales = [chart.rows] if has_axes else _scales(chart, view)
    if view.col is None or not chart.rows:
        return [[Panel(rows, rows)] for rows in scales]
    parts = chart.ordered(chart.rows, [view.col])
    if len(parts) > MOST_PANELS:
        raise ValueError(
            f"col={view.col!r} has {len(parts):,} values, and plot() draws at most {MOST_PANELS} panels. "
            "Filter the table first, or give that key as x= or hue=."
        )
    dtype = chart.layout.column(view.col).type
    # A bare number or boolean would not say what it stands for.
    prefix = f"{view.col} = " if is_continuous(dtype) or dtype == "bool" or view.col == chart.control else ""
    panels = [
        Panel(sorted(shared), scale, prefix + name)
        for scale in scales
        for (name,), rows in parts.items()
        if (shared := set(scale).intersection(rows))
    ]
    titles = [prefix + name for (name,) in parts]
    # Panels follow each other, whatever their scales, until a value of `col` comes round again.
    rounds: list[dict[int, Panel]] = []
    for panel in panels:
        place = titles.index(panel.title)
        if not rounds or place in rounds[-1]:
            rounds.append({})
        rounds[-1][place] = panel
    return [line for each in rounds for line in _wrapped([each[place] for place in sorted(each)])]


def _wrapped(panels: list[Panel]) -> Grid:
    columns = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3 if len(panels) <= 9 else 4
    return [panels[at : at + columns] for at in range(0, len(panels), columns)]


def _scales(chart: Chart, view: View) -> list[Rows]:
    """Split the rows so that no axis mixes units, and no measure is squeezed flat by another."""
    keys = [key for key in chart.measures if key not in (view.x, view.hue)]
    effect = [key for key in keys if key == chart.layout.fields.get("effect")]
    measures = [rows for part in chart.split(chart.rows, effect).values() for rows in chart.split(part, keys).values()]
    has_few = len({each.subject for each in set(chart.quantities)}) <= _MOST_METRICS_APART
    scales: list[tuple[object, list[Rows]]] = []
    for rows in measures:
        quantity = chart.quantity(rows)
        # Each metric has a unit of its own, while columns and statistics may well share one.
        unit = (
            quantity.scale,
            quantity.effect,
            not quantity.scale and quantity.is_metric and has_few and quantity.subject,
        )
        for other, members in scales:
            if other == unit and (quantity.scale or _fit_together(chart, [*members, rows])):
                members.append(rows)
                break
        else:
            scales.append((unit, [rows]))
    return [sorted(row for rows in members for row in rows) for _, members in scales] or [[]]


def _fit_together(chart: Chart, measures: Iterable[Rows]) -> bool:
    values = [finite for rows in measures if (finite := chart.finite(rows)).size]
    if not values:
        return True
    narrowest = min(np.ptp(part) or abs(part[0]) or math.inf for part in values)
    return bool(narrowest >= _LEAST_SHARE * np.ptp(np.concatenate(values)))


def color_keys(chart: Chart, view: View, grid: Grid) -> list[str]:
    """With a key along x: `hue`, and then every key that nothing else shows, so that no row hides another."""
    titled = set.intersection(*(set(chart.shared_measures(panel.scale)) for line in grid for panel in line))
    left = [key for key in chart.labels if key not in (view.x, view.hue, view.col, *titled)]
    if view.hue is None:
        return left
    # A key that follows from the others, as a constant one does, would only lengthen the legend.
    shown = [key for key in (view.hue, view.col, *titled) if key]
    count = len(chart.split(chart.rows, shown))
    needed = [key for key in left if len(chart.split(chart.rows, [*shown, key])) > count]
    return [key for key in chart.labels if key in (view.hue, *needed)]


def colors_of(chart: Chart, keys: Sequence[str]) -> Colors:
    """The same for all panels, so that a group keeps its colour."""
    names = chart.ordered(chart.rows, keys)
    return dict(zip(names, canvas.colors(len(names)), strict=True))


def new_axes(grid: Grid, width: float, heights: Sequence[float], *, extra: float = 0) -> list[list[Axes]]:
    """A figure with an Axes for each panel. Sizes are in inches, and `extra` is for footnotes."""
    columns, has_titles = max(map(len, grid)), any(panel.title for panel in grid[0])
    size = width, sum(heights) + (1.1 if has_titles else 0.8) * len(heights) + extra
    figure, axes = plt.subplots(len(grid), columns, figsize=size, height_ratios=heights, squeeze=False)
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
    for line, row in zip(grid, axes, strict=True):
        for spare in row[len(line) :]:
            spare.remove()
        for panel, ax in zip(line, row, strict=False):
            ax.spines[["top", "right"]].set_visible(False)
            ax.set_title(textwrap.fill(panel.title, 36), fontsize="medium", **canvas.PLAIN)
    return [list(row[: len(line)]) for line, row in zip(grid, axes, strict=True)]


def placed(grid: Grid, axes: list[list[Axes]]) -> list[tuple[Panel, Axes]]:
    return [pair for line, row in zip(grid, axes, strict=True) for pair in zip(line, row, strict=True)]


def share_y(grid: Grid, axes: list[list[Axes]]) -> None:
    """Panels of one scale move together, and only the leftmost of them is labelled."""
    first: dict[int, Axes] = {}
    for line, row in zip(grid, axes, strict=True):
        for at, (panel, ax) in enumerate(zip(line, row, strict=True)):
            if first.setdefault(id(panel.scale), ax) is not ax:
                ax.sharey(first[id(panel.scale)])
            if at and line[at - 1].scale is panel.scale:
                ax.tick_params(axis="y", labelleft=False)
                ax.set_ylabel("")


def lowest(axes: list[list[Axes]]) -> list[Axes]:
    """The panels with none beneath them."""
    return [ax for row, below in zip(axes, [*axes[1:], []], strict=True) for ax in row[len(below) :]]
