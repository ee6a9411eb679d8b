"""Intervals over time: a line with a band, in a colour for each other key."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ci_accessor.report import canvas
from ci_accessor.report.chart import ROW_NUMBER, Chart, Floats, Rows, to_numbers
from ci_accessor.report.forest import MOST_TICKS

_OPACITY = 0.2
_MOST_IN_LEGEND = 24


def time_key(chart: Chart) -> str | None:
    """The key that the rows run along, if the table is one of times or windows."""
    inner = [chart.layout.inner_key(name) for name in ("q", "value")]
    keys = [key for key in reversed(chart.labels) if key not in inner]
    candidates = [key for key in keys if _is_time(chart, key)] or [k for k in keys if _is_window(chart, k)]
    points = len(chart.split(chart.rows, list(chart.labels)))
    for key in candidates:
        # Some line must have two points.
        if len(chart.split(chart.rows, [other for other in chart.labels if other != key])) < points:
            return key
    return None


def _is_time(chart: Chart, key: str) -> bool:
    dtype = chart.layout.column(key).type
    return bool(pa.types.is_timestamp(dtype) or pa.types.is_date(dtype) or pa.types.is_duration(dtype))


def _is_window(chart: Chart, key: str) -> bool:
    """Numbers name groups too, so they count as windows only on more evidence."""
    dtype = chart.layout.column(key).type
    if not (pa.types.is_integer(dtype) or pa.types.is_floating(dtype)):
        return False
    if any("min_periods" in note for note in chart.notes if note):
        return True
    looks_rolled = ROW_NUMBER.fullmatch(key) or _fills_up(chart.layout.optional("n"))
    return len(set(chart.labels[key])) > (12 if looks_rolled else MOST_TICKS)


def _fills_up(sizes: list[int | None]) -> bool:
    """Rolling windows gain a row at a time until they are full, and then most stay full."""
    counts = Counter(size for size in sizes if size)
    full = max(counts, default=0)
    return full > 2 and len(counts) == full and counts[full] > len(sizes) / 2


def draw(chart: Chart, key: str, ax: Axes | None) -> Axes:
    (times,), unit = to_numbers([chart.layout.column(key)])
    panels = chart.panels() if ax is None else [chart.rows]
    footnotes = canvas.footnote_lines(dict.fromkeys(canvas.note_marks(chart), "○"))
    if np.isnan(times).any():
        footnotes.append(f"Rows with no {key} are not drawn.")
    heights = [3.4 if len(panels) == 1 else 2.2] * len(panels)
    axes = canvas.new_panels(8, heights, extra=0.16 * len(footnotes)) if ax is None else [ax]
    # The same keys name the lines of every panel, so that a group keeps its colour.
    titled = set.intersection(*(set(chart.shared_measures(rows)) for rows in panels))
    keys = [other for other in chart.labels if other != key and other not in titled]
    names = chart.split(chart.rows, keys)
    colors = dict(zip(names, canvas.colors(len(names)), strict=True))
    listed = None
    for panel, rows in zip(axes, panels, strict=True):
        ends = canvas.value_axis(panel, "y", chart, rows)
        series = chart.split(rows, keys)
        for name, part in series.items():
            in_order = [part[i] for i in np.argsort(times[part]) if np.isfinite(times[part[i]])]
            _draw_series(panel, chart, in_order, times, ends, colors[name])
        if set(series) != listed:
            _legend(panel, chart, {name: colors[name] for name in series if name}, ", ".join(keys))
            listed = set(series)
        if panel is not axes[0]:
            panel.sharex(axes[0])
    canvas.set_unit(axes[0].xaxis, unit, bins=8)
    title = key if not ROW_NUMBER.fullmatch(key) else "time" if _is_time(chart, key) else "row"
    axes[-1].set_xlabel(title + (f" ({unit.name})" if unit.name else ""), **canvas.PLAIN)
    canvas.footnote(axes[-1], footnotes)
    return axes[0]


def _draw_series(ax: Axes, chart: Chart, rows: Rows, times: Floats, ends: tuple[float, float], color: Any) -> None:
    levels = [[row for row in rows if chart.confidence[row] == level] for level in chart.levels()]
    for part in levels:
        x, lower, upper = times[part], chart.lower[part], chart.upper[part]
        bottom, top = np.clip(lower, *ends), np.clip(upper, *ends)
        ax.fill_between(x, bottom, top, color=color, alpha=_OPACITY, linewidth=0)
        # A band needs two neighbours, so an interval between gaps gets a bar.
        if (alone := _alone(top - bottom)).any():
            ax.vlines(x[alone], bottom[alone], top[alone], color=color, alpha=2 * _OPACITY, linewidth=3)
        for bound, edge, arrow in ((lower, ends[0], "v"), (upper, ends[1], "^")):
            if (at := x[np.isinf(bound)]).size:
                at = at[:: at.size // 40 + 1]
                ax.plot(at, np.full(at.size, edge), arrow, color=color, markersize=5, clip_on=False)
    # Every level repeats the estimate.
    fullest = max(levels, key=len)
    x, estimate = times[fullest], chart.estimate[fullest]
    dots = np.isfinite(estimate) if len(x) <= 40 else _alone(estimate)
    ax.plot(x, estimate, color=color, linewidth=1.5, marker="o", markersize=3.5, markevery=dots.tolist())
    if noted := [row for row in rows if chart.notes[row]]:
        size = 5 if len(x) <= 100 else 2.5  # Crowded marks would hide the line.
        ax.plot(times[noted], chart.estimate[noted], "o", color=color, markerfacecolor="white", markersize=size)


def _alone(values: Floats) -> Any:
    present = np.pad(np.isfinite(values), 1)
    return present[1:-1] & ~present[:-2] & ~present[2:]


def _legend(ax: Axes, chart: Chart, colors: dict[tuple[str, ...], Any], title: str) -> None:
    entries: list[tuple[str, Artist]] = []
    if len(colors) <= _MOST_IN_LEGEND:
        entries += [(", ".join(name), Line2D([], [], color=color)) for name, color in colors.items()]
    if len(levels := chart.levels()) > 1:
        # Nested bands darken where they overlap.
        shade = canvas.GREY if colors else "C0"
        for depth, level in enumerate(levels, 1):
            band = Patch(facecolor=shade, alpha=1 - (1 - _OPACITY) ** depth)
            entries.append((f"{canvas.percent(level)} CI", band))
    if entries:
        columns = 1 + (len(entries) > 12)
        canvas.legend(ax, entries, title, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns)
