"""Categories along the horizontal axis: standing bars, dodged by colour."""

import math
import textwrap

from matplotlib.axes import Axes

from ci_accessor.report import canvas, panels, points, scales
from ci_accessor.report.chart import Chart, View

_MOST_TICKS = 60
_CHARACTER = 0.085  # The width of one, in inches.


def draw(chart: Chart, view: View, key: str, ax: Axes | None) -> Axes:
    grid = panels.arrange(chart, view, has_axes=ax is not None)
    hue = panels.color_keys(chart, view, grid)
    colors = panels.colors_of(chart, hue)
    in_order = [row for rows in chart.ordered(chart.rows, [key]).values() for row in rows]
    slot_of, labels = points.slots(chart, in_order, [key], [other for other in chart.labels if other != key])
    footnotes = canvas.footnote_lines(dict.fromkeys(canvas.note_marks(chart), "○"))
    entries = points.color_entries(chart, hue, colors) + points.level_entries(chart, canvas.GREY if hue else "C0")
    columns = max(map(len, grid))
    width = min(max(len(labels) * (0.3 + 0.12 * len(colors)), 5 if columns == 1 else 3), 14 / columns)
    heights = [3.4 if len(grid) == 1 else 2.4] * len(grid)
    total = 1 + columns * width + 1.2 * bool(entries)
    axes = [[ax]] if ax else panels.new_axes(grid, total, heights, extra=0.16 * len(footnotes))
    for panel, own in panels.placed(grid, axes):
        ends = scales.value_axis(own, "y", chart, panel.scale, view.reference)
        points.draw(own, "y", chart, panel.rows, slot_of, ends, hue, colors)
        _label_slots(own, labels, own.bbox.width / own.figure.dpi if ax else width)
    panels.share_y(grid, axes)
    is_category = chart.layout.is_shares and key == chart.layout.keys[-1]
    for own in panels.lowest(axes):
        own.set_xlabel((is_category and chart.quantity(chart.rows).subject) or key, **canvas.PLAIN)
    canvas.side_legend(axes[0][-1], entries, ", ".join(hue))
    canvas.footnote(axes[-1][0], footnotes)
    return axes[0][0]


def _label_slots(ax: Axes, labels: list[str], inches: float) -> None:
    ticks = range(0, len(labels), math.ceil(max(len(labels), 1) / _MOST_TICKS))
    room = int(inches / max(len(ticks), 1) / _CHARACTER)
    texts = [textwrap.fill(labels[tick], max(room, 1), break_long_words=False) for tick in ticks]
    if all(text.count("\n") < 3 and max(map(len, text.split("\n"))) <= room for text in texts):
        ax.set_xticks(ticks, texts, **canvas.PLAIN)
    else:
        texts = [textwrap.fill(labels[tick], 30) for tick in ticks]
        ax.set_xticks(ticks, texts, rotation=45, ha="right", rotation_mode="anchor", **canvas.PLAIN)
    ax.set_xlim(-0.6, max(len(labels), 1) - 0.4)
    ax.tick_params(axis="x", length=0, pad=6)
