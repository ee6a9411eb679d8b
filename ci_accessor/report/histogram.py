"""Bootstrap replicates: a histogram for each group, with the percentile bounds marked."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ci_accessor.report import canvas, panels, scales
from ci_accessor.report.chart import Chart, Floats, View
from ci_accessor.report.panels import MOST_PANELS, Panel

_CAPTION = "Dashed lines: 95% percentile bounds."


def draw(chart: Chart, view: View, ax: Axes | None) -> Axes:
    if view.x is not None:
        raise ValueError("A histogram has the replicates along x. Give that key as hue= or col=.")
    hidden = [chart.layout.inner_key("replicate"), *chart.shared_measures(chart.rows)]
    keys = [key for key in chart.labels if key not in hidden]
    if (count := len(chart.split(chart.rows, keys))) > MOST_PANELS:
        raise ValueError(
            f"These replicates are of {count} groups, and plot() draws at most {MOST_PANELS} "
            "histograms. Filter the table first, or plot the intervals from .ci.bootstrap()."
        )
    hue = keys if ax else [key for key in keys if key == view.hue]
    colors, apart = panels.colors_of(chart, hue), [key for key in keys if key not in hue]
    parts = [
        Panel(rows, rows, ", ".join(text for key, text in zip(apart, name, strict=True) if key not in chart.measures))
        for name, rows in chart.split(chart.rows, apart).items()
    ]
    columns = min(len(parts), 3) if view.col else 1 if len(parts) <= 3 else 2 if len(parts) <= 8 else 3
    grid = [parts[at : at + columns] for at in range(0, len(parts), columns)]
    heights = [3.2 if len(parts) == 1 else 1.6] * len(grid)
    axes = [[ax]] if ax else panels.new_axes(grid, max(6.4, 3.6 * columns), heights, extra=0.3)
    # Groups are easiest to compare on one scale.
    is_shared = len(chart.split(chart.rows, [key for key in chart.measures if key in apart])) == 1
    for panel, own in panels.placed(grid, axes):
        for name, rows in chart.split(panel.rows, hue).items():
            _draw_histogram(own, chart.estimate[rows], colors[name])
        scales.mark_reference(own, "x", view.reference)
        own.set_xlabel(scales.value_title(chart, panel.rows), **canvas.PLAIN)
        if is_shared and own is not axes[0][0]:
            own.sharex(axes[0][0])
    for panel, own in panels.placed(grid, axes):
        own.autoscale(axis="x")
        scales.set_ticks(own.xaxis, chart.unit, chart.quantity(panel.rows).scale, bins=6 if columns == 1 else 4)
    if len(colors) > 1:
        patches = [(chart.name(hue, name), Patch(color=color, alpha=0.5)) for name, color in colors.items()]
        canvas.legend(axes[0][-1], patches, ", ".join(hue))
    lines = [_CAPTION]
    if lost := int((~np.isfinite(chart.estimate)).sum()):
        lines.append(f"Missing or infinite, and not drawn: {lost:,}.")
    canvas.footnote(axes[-1][0], lines)
    return axes[0][0]


def _draw_histogram(ax: Axes, replicates: Floats, color: Any) -> None:
    ax.set_ylabel("density")
    ordered = np.sort(replicates[~np.isnan(replicates)])
    finite = ordered[np.isfinite(ordered)]
    if not finite.size:
        return
    # A density, so that a theoretical curve can be drawn over it.
    ax.hist(finite, _edges(finite).tolist(), density=True, color=color, alpha=0.5)
    for p in (0.025, 0.975):
        bound = ordered[math.ceil(round(ordered.size * p, 9)) - 1]
        if np.isfinite(bound):
            ax.axvline(bound, color=color, linestyle="--", linewidth=1.3)


def _edges(ordered: Floats) -> Floats:
    low, high = ordered[0], ordered[-1]
    size = max(abs(low), abs(high))
    if high - low <= 1e-13 * size:
        return np.asarray(low + np.array([-0.01, 0.01]) * (size or 1))
    # Replicates of counts lie on a lattice, and bins that straddle it unevenly would show false spikes.
    gaps = np.diff(ordered)
    step = gaps[gaps > 1e-6 * (high - low)].min(initial=high - low)
    bins = min(50, 2 * math.isqrt(ordered.size))
    width = step * math.ceil((high - low) / bins / step)
    return np.asarray(low - step / 2 + width * np.arange((high - low + step / 2) // width + 2))
