"""A forest plot: a labelled row for each group."""

import math
import textwrap

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import ScaledTranslation

from ci_accessor.report import canvas, panels, points, scales
from ci_accessor.report.chart import Chart, View
from ci_accessor.report.table import ROW_NUMBER, Rows

MOST_TICKS = 500
_LONGEST_LINE = 100
_TALL = 40


def draw(chart: Chart, view: View, ax: Axes | None) -> Axes:
    grid = panels.arrange(chart, view, has_axes=ax is not None)
    hue = [view.hue] if view.hue else []
    colors = panels.colors_of(chart, hue)
    places = [[_place(chart, view, panel.scale) for panel in line] for line in grid]
    marks = canvas.note_marks(chart)
    footnotes = canvas.footnote_lines(marks)
    levels = points.level_entries(chart, canvas.GREY if hue else "C0")
    if ax is None:
        texts = [text for line in places for _, labels, heading in line for text in (heading, *labels)]
        longest, columns = max(len(part) for text in texts for part in text.split("\n")), max(map(len, grid))
        width = (5.8 if columns == 1 else 0.4 + 3.3 * columns) + 0.085 * longest + 1.2 * bool(hue)
        heights = [max(_height(labels, len(colors)) for _, labels, _ in line) for line in places]
        axes = panels.new_axes(grid, width, heights, extra=0.16 * len(footnotes) + 0.2 + 0.2 * bool(levels))
    else:
        axes = [[ax]]
    for line, row, placed in zip(grid, axes, places, strict=True):
        for at, (panel, own, (slot_of, labels, heading)) in enumerate(zip(line, row, placed, strict=True)):
            ends = scales.value_axis(own, "x", chart, panel.scale, view.reference)
            points.draw(own, "x", chart, panel.rows, slot_of, ends, hue, colors)
            _label_rows(own, labels)
            if at and labels == placed[at - 1][1]:
                own.tick_params(axis="y", labelleft=False)
            else:
                _head_labels(own, heading)
            noted = [marks.get(chart.notes[each] or "", "") for each in panel.rows]
            _mark_notes(own, noted, [slot_of[each] for each in panel.rows])
    if hue or view.col:
        entries = points.color_entries(chart, hue, colors) + levels
        canvas.side_legend(axes[0][-1], entries, ", ".join(hue), gap=0.07 if marks else 0.02)
    elif levels:
        # A tall panel repeats its scale on top, and the legend must clear it.
        gap = 2.0 if len(places[0][0][1]) > _TALL else 0.0
        canvas.legend(
            axes[0][0], levels, ncols=len(levels), loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=gap
        )
    canvas.footnote(axes[-1][0], footnotes)
    return axes[0][0]


def _place(chart: Chart, view: View, rows: Rows) -> tuple[dict[int, int], list[str], str]:
    """The slot of each row, the label of each slot, and a heading for the labels."""
    apart, titled = [key for key in (view.hue, view.col) if key], chart.shared_measures(rows)
    keys = [key for key in chart.labels if key not in (*titled, *apart)]
    heading = [key for key in keys if not ROW_NUMBER.fullmatch(key)]
    keys = keys or [key for key in titled if key not in (*apart, chart.layout.fields.get("effect"))]
    slot_of, labels = points.slots(chart, rows, keys, apart)
    labels = [textwrap.fill(text, _LONGEST_LINE) if len(text) > _LONGEST_LINE else text for text in labels]
    return slot_of, labels, chart.name(heading, heading)


def _height(labels: list[str], colors: int) -> float:
    lines = max((label.count("\n") + 1 for label in labels), default=1)
    row = (0.32 if len(labels) <= 20 else 0.2) + 0.15 * (lines - 1)
    return 0.2 + max(row, 0.15 * min(colors, 8)) * min(len(labels), MOST_TICKS)


def _head_labels(ax: Axes, heading: str) -> None:
    ax.set_ylabel(heading, rotation=0, ha="right", va="bottom", fontsize="small", color=canvas.GREY, **canvas.PLAIN)
    ax.yaxis.set_label_coords(0, 1, ax.transAxes + ScaledTranslation(-6 / 72, 0, ax.figure.dpi_scale_trans))


def _label_rows(ax: Axes, labels: list[str]) -> None:
    count = max(len(labels), 1)
    ticks = range(0, len(labels), math.ceil(count / MOST_TICKS))
    # The caller's Axes cannot grow with the rows, so the labels shrink instead.
    room = 72 * ax.bbox.height / ax.figure.dpi / max(len(ticks), 1)
    size = min(FontProperties().get_size_in_points(), max(room, 2))
    ax.set_yticks(ticks, [labels[tick] for tick in ticks], fontsize=size, **canvas.PLAIN)
    ax.set_ylim(count - 0.4, -0.6)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.spines["left"].set_visible(False)
    if count > 20:
        ax.yaxis.grid(True, color="0.5", alpha=0.12, linewidth=0.6)
    if count > _TALL:
        ax.tick_params(axis="x", labeltop=True)
    if not labels:
        ax.text(0.5, 0.5, "no rows", transform=ax.transAxes, ha="center", va="center", color=canvas.GREY)


def _mark_notes(ax: Axes, marks: list[str], positions: list[int]) -> None:
    by_position: dict[int, set[str]] = {}
    for position, mark in zip(positions, marks, strict=True):
        if mark:
            by_position.setdefault(position, set()).add(mark)
    for position, found in by_position.items():
        ax.text(
            1.025,
            position,
            ",".join(sorted(found)),
            transform=ax.get_yaxis_transform(),
            va="center",
            fontsize="small",
            color=canvas.GREY,
        )
