"""Intervals along times or numbers: a line with a band, in a colour for each other key."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ci_accessor.report import canvas, panels, scales
from ci_accessor.report.chart import Chart, Floats, View, to_numbers
from ci_accessor.report.forest import MOST_TICKS
from ci_accessor.report.table import ROW_NUMBER, Rows

_OPACITY = 0.2
_MOST_STEMS = 20
# A bound is off the scale if it lies this many usual widths, and ranges of the estimates, beyond all estimates.
_FAR = 4
# The ends of a finite range, by scale or statistic. An open bound lies there, and not at infinity.
_RANGES = {
    **dict.fromkeys(("proportion", "score"), (0, 1)),
    **dict.fromkeys(("proportion difference", "corr"), (-1, 1)),
    **dict.fromkeys(("ratio", "odds_ratio", "std", "var", "rate"), (0, np.inf)),
    "lift": (-1, np.inf),
}


def time_key(chart: Chart, view: View) -> str | None:
    """The key that the rows run along, if the table is one of times or windows."""
    taken = [view.hue, view.col, *(chart.layout.inner_key(name) for name in ("q", "value"))]
    keys = [key for key in reversed(chart.labels) if key not in taken]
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


def draw(chart: Chart, view: View, key: str, ax: Axes | None) -> Axes:
    chart, view = _with_open_ends(chart), replace(view, x=key)
    (times,), unit = to_numbers([chart.layout.column(key)])
    grid = panels.arrange(chart, view, has_axes=ax is not None)
    hue = panels.color_keys(chart, view, grid)
    colors = panels.colors_of(chart, hue)
    shown = {id(panel.scale): _on_scale(chart, panel.scale) for line in grid for panel in line}
    footnotes = canvas.footnote_lines(dict.fromkeys(canvas.note_marks(chart), "○"))
    if np.isinf([chart.lower, chart.upper]).any():
        footnotes.append("Arrows mark open bounds, where the band stops at the estimate.")
    if np.isnan(times).any():
        footnotes.append(f"Rows with no {key} are not drawn.")
    columns, heights = max(map(len, grid)), [3.4 if len(grid) == 1 else 2.2] * len(grid)
    width = 8 if columns == 1 else 1.8 + 3.3 * columns
    axes = [[ax]] if ax else panels.new_axes(grid, width, heights, extra=0.16 * len(footnotes))
    for panel, own in panels.placed(grid, axes):
        ends = scales.value_axis(own, "y", chart, panel.scale, view.reference, shown=shown[id(panel.scale)])
        for name, part in chart.split(panel.rows, hue).items():
            in_order = [part[i] for i in np.argsort(times[part], kind="stable") if np.isfinite(times[part[i]])]
            for series in _unrepeated(chart, in_order, key):
                _draw_series(own, chart, series, times, ends, colors[name])
        if own is not axes[0][0]:
            own.sharex(axes[0][0])
    panels.share_y(grid, axes)
    _legends(chart, grid, axes, hue, colors)
    axes[0][0].autoscale(axis="x")
    is_whole = pa.types.is_integer(chart.layout.column(key).type)
    scales.set_ticks(axes[0][0].xaxis, unit, bins=8 if columns == 1 else 5, whole=is_whole, key=True)
    title = key if not ROW_NUMBER.fullmatch(key) else "time" if _is_time(chart, key) else "row"
    for own in panels.lowest(axes):
        own.set_xlabel(title + (f" ({unit.name})" if unit.name else ""), **canvas.PLAIN)
    canvas.footnote(axes[-1][0], footnotes)
    return axes[0][0]


def _with_open_ends(chart: Chart) -> Chart:
    """With infinity for the bounds that lie at the end of the statistic's range, while the estimate does not."""
    ranges = {
        each: _RANGES.get(each.scale or each.effect or each.statistic or "", (-np.inf, np.inf))
        for each in set(chart.quantities)
    }
    least, most = np.reshape([ranges[each] for each in chart.quantities], (-1, 2)).T
    lower = np.where((chart.lower == least) & (chart.estimate > least), -np.inf, chart.lower)
    upper = np.where((chart.upper == most) & (chart.estimate < most), np.inf, chart.upper)
    return replace(chart, lower=lower, upper=upper)


def _on_scale(chart: Chart, rows: Rows) -> Floats:
    """The values that the axis must hold. The vast bounds of a few tiny windows would flatten all the others."""
    values, estimates = chart.finite(rows), chart.estimate[rows]
    estimates = estimates[np.isfinite(estimates)]
    bounded = np.array(rows, dtype=int)[np.isfinite(chart.lower[rows]) & np.isfinite(chart.upper[rows])]
    widths = chart.upper[bounded] - chart.lower[bounded]
    if not (estimates.size and widths.any()):
        return values
    reach = _FAR * max(np.ptp(estimates), np.median(widths[widths != 0]))
    return np.asarray(values[(values >= estimates.min() - reach) & (values <= estimates.max() + reach)])


def _unrepeated(chart: Chart, rows: Rows, key: str) -> list[Rows]:
    """Tables that were stacked with no key between them get a line each, in place of one zigzag."""
    seen: Counter[object] = Counter()
    lines: dict[int, Rows] = {}
    for row in rows:
        seen[place := (chart.labels[key][row], chart.confidence[row])] += 1
        lines.setdefault(seen[place], []).append(row)
    # Windows may repeat a few of their times, and those are still one line.
    return list(lines.values()) if len({len(line) for line in lines.values()}) == 1 else [rows]


def _draw_series(ax: Axes, chart: Chart, rows: Rows, times: Floats, ends: tuple[float, float], color: Any) -> None:
    levels = [[row for row in rows if chart.confidence[row] == level] for level in chart.levels()]
    for part in levels:
        x, lower, upper = times[part], chart.lower[part], chart.upper[part]
        # An open side would fill the panel and hide every other line.
        bottom, top = (np.clip(np.where(np.isinf(b), chart.estimate[part], b), *ends) for b in (lower, upper))
        ax.fill_between(x, bottom, top, color=color, alpha=_OPACITY, linewidth=0)
        # A band needs two neighbours, so an interval between gaps gets a bar.
        if (alone := _alone(top - bottom)).any():
            ax.vlines(x[alone], bottom[alone], top[alone], color=color, alpha=2 * _OPACITY, linewidth=3)
        for is_beyond, edge, arrow in zip((lower < ends[0], upper > ends[1]), ends, "v^", strict=True):
            if (at := x[is_beyond]).size:
                # Among closed bounds, a band that stops at the estimate could pass for a narrow one.
                if at.size <= min(len(x) / 2, _MOST_STEMS):
                    start = np.clip(chart.estimate[part][is_beyond], *ends)
                    ax.vlines(at, start, edge, color=color, alpha=3 * _OPACITY, linewidth=1, linestyle=":")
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


def _legends(chart: Chart, grid: panels.Grid, axes: list[list[Axes]], hue: list[str], colors: panels.Colors) -> None:
    """One beside each line of panels whose colours are not all listed yet."""
    listed: set[tuple[str, ...]] | None = None
    for line, row in zip(grid, axes, strict=True):
        present = {name for panel in line for name in chart.split(panel.scale, hue)}
        if listed is not None and present <= listed:
            continue
        listed = present
        entries: canvas.Entries = [
            (chart.name(hue, name), Line2D([], [], color=color))
            for name, color in colors.items()
            if name and name in present and len(present) <= canvas.MOST_IN_LEGEND
        ]
        if len(levels := chart.levels()) > 1:
            # Nested bands darken where they overlap.
            for depth, level in enumerate(levels, 1):
                band = Patch(facecolor=canvas.GREY if hue else "C0", alpha=1 - (1 - _OPACITY) ** depth)
                entries.append((f"{canvas.percent(level)} CI", band))
        canvas.side_legend(row[-1], entries, ", ".join(hue))
