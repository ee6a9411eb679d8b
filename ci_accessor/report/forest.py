"""A forest plot: a labelled row for each group."""

import math
import textwrap
from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D

from ci_accessor.report import canvas
from ci_accessor.report.chart import Chart, Rows

MOST_TICKS = 500
_LONGEST_LINE = 100
_TALL = 40


def draw(chart: Chart, ax: Axes | None) -> Axes:
    panels = chart.panels() if ax is None else [chart.rows]
    places = [_place(chart, rows) for rows in panels]
    marks = canvas.note_marks(chart)
    footnotes = canvas.footnote_lines(marks)
    levels = chart.levels()
    if ax is None:
        lines = [line for _, labels in places for label in labels for line in label.split("\n")]
        width = 5.8 + 0.085 * max(map(len, lines), default=0)
        extra = 0.16 * len(footnotes) + (0.3 if len(levels) > 1 else 0)
        axes = canvas.new_panels(width, [_height(labels) for _, labels in places], extra=extra)
    else:
        axes = [ax]
    for panel, rows, (positions, labels) in zip(axes, panels, places, strict=True):
        _draw_bars(panel, chart, rows, positions)
        _label_rows(panel, labels)
        _mark_notes(panel, [marks.get(chart.notes[row] or "", "") for row in rows], positions)
    if len(levels) > 1:
        entries = [
            (f"{canvas.percent(level)} CI", Line2D([], [], color="C0", linewidth=_thickness(rank)))
            for rank, level in enumerate(levels)
        ]
        # A tall panel repeats its scale on top, and the legend must clear it.
        gap = 2.0 if len(places[0][1]) > _TALL else 0.0
        canvas.legend(
            axes[0],
            entries[::-1],
            ncols=len(entries),
            loc="lower right",
            bbox_to_anchor=(1, 1),
            borderaxespad=gap,
        )
    canvas.footnote(axes[-1], footnotes)
    return axes[0]


def _place(chart: Chart, rows: Rows) -> tuple[list[int], list[str]]:
    """The position of each row, and the label of each position. A group's levels share one."""
    titled = chart.shared_measures(rows)
    keys = [key for key in chart.labels if key not in titled] or titled
    seen: Counter[object] = Counter()
    slots: dict[tuple[tuple[str, ...], int], int] = {}
    positions = []
    for row in rows:
        texts = tuple(chart.labels[key][row] for key in keys)
        # Rows that agree in keys and level, as after a concat, must not hide each other.
        seen[texts, chart.confidence[row]] += 1
        positions.append(slots.setdefault((texts, seen[texts, chart.confidence[row]]), len(slots)))
    labels = [", ".join(texts) for texts, _ in slots]
    return positions, [textwrap.fill(x, _LONGEST_LINE) if len(x) > _LONGEST_LINE else x for x in labels]


def _height(labels: list[str]) -> float:
    lines = max((label.count("\n") + 1 for label in labels), default=1)
    row = (0.32 if len(labels) <= 20 else 0.2) + 0.15 * (lines - 1)
    return 0.2 + row * min(len(labels), MOST_TICKS)


def _thickness(rank: int) -> float:
    return 1.6 + 2.2 * rank


def _draw_bars(ax: Axes, chart: Chart, rows: Rows, positions: list[int]) -> None:
    start, end = canvas.value_axis(ax, "x", chart, rows)
    y = np.array(positions)
    estimate, lower, upper = chart.estimate[rows], chart.lower[rows], chart.upper[rows]
    # A bar with one bound missing runs from the estimate to the other.
    left, right = (np.clip(np.where(np.isnan(x), estimate, x), start, end) for x in (lower, upper))
    levels = chart.levels()
    widths = [_thickness(levels.index(chart.confidence[row])) for row in rows]
    ax.hlines(y, left, right, color="C0", linewidth=widths)
    for bound, edge, arrow in ((lower, start, "<"), (upper, end, ">")):
        if (at := y[np.isinf(bound)]).size:
            ax.plot(np.full(at.size, edge), at, arrow, color="C0", clip_on=False, scalex=False)
    noted = np.array([bool(chart.notes[row]) for row in rows], dtype=bool)
    size = 3.5 + _thickness(max(len(levels) - 1, 0))
    for shown, fill in ((~noted, "C0"), (noted, "white")):
        if (shown := shown & np.isfinite(estimate)).any():
            ax.plot(estimate[shown], y[shown], "o", color="C0", markerfacecolor=fill, markersize=size)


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
