"""Bootstrap replicates: a histogram for each group, with the percentile bounds marked."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ci_accessor.report import canvas
from ci_accessor.report.chart import Chart, Floats

_MOST_GROUPS = 24
_CAPTION = "Dashed lines: 95% percentile bounds."


def draw(chart: Chart, ax: Axes | None) -> Axes:
    hidden = [chart.layout.inner_key("replicate"), *chart.shared_measures(chart.rows)]
    keys = [key for key in chart.labels if key not in hidden]
    groups = chart.split(chart.rows, keys)
    if len(groups) > _MOST_GROUPS:
        raise ValueError(
            f"These replicates are of {len(groups)} groups, and plot() draws at most {_MOST_GROUPS} "
            "histograms. Filter the table first, or plot the intervals from .ci.bootstrap()."
        )
    if ax is None:
        axes, corner = _new_grid(len(groups))
        colors = canvas.colors(1) * len(groups)
    else:
        axes, corner = [ax] * len(groups), ax
        colors = canvas.colors(len(groups))
    # Groups are easiest to compare on one scale.
    is_shared = ax is None and len(chart.split(chart.rows, chart.measures)) == 1
    for panel, (name, rows), color in zip(axes, groups.items(), colors, strict=True):
        _draw_histogram(panel, chart.estimate[rows], color)
        panel.set_xlabel(canvas.value_title(chart, rows if ax is None else chart.rows), **canvas.PLAIN)
        if ax is None:
            parts = [text for key, text in zip(keys, name, strict=True) if key not in chart.measures]
            panel.set_title(textwrap.fill(", ".join(parts), 40), fontsize="medium", **canvas.PLAIN)
        if is_shared and panel is not axes[0]:
            panel.sharex(axes[0])
    for panel in axes:
        panel.autoscale(axis="x")
        canvas.set_unit(panel.xaxis, chart.unit, bins=6 if len(groups) <= 3 else 4)
    if ax is not None and len(groups) > 1:
        patches = [Patch(color=color, alpha=0.5) for color in colors]
        canvas.legend(ax, list(zip(map(", ".join, groups), patches, strict=True)), ", ".join(keys))
    lines = [_CAPTION]
    if lost := int((~np.isfinite(chart.estimate)).sum()):
        lines.append(f"Missing or infinite, and not drawn: {lost:,}.")
    canvas.footnote(corner, lines)
    return axes[0]


def _new_grid(count: int) -> tuple[list[Axes], Axes]:
    """The panels, and the one at the bottom left."""
    columns = 1 if count <= 3 else 2 if count <= 8 else 3
    heights = [3.2 if count == 1 else 1.6] * math.ceil(count / columns)
    grid = canvas.new_panels(max(6.4, 3.6 * columns), heights, extra=0.3, columns=columns)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count], grid[-columns]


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
