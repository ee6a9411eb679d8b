"""Points with bars, lying or standing, and dodged by colour."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ci_accessor.report import canvas
from ci_accessor.report.chart import Chart, Floats
from ci_accessor.report.panels import Colors
from ci_accessor.report.scales import Which
from ci_accessor.report.table import Rows


def slots(chart: Chart, rows: Rows, keys: Sequence[str], apart: Sequence[str]) -> tuple[dict[int, int], list[str]]:
    """The slot of each row, and each slot's label. Rows share one if they differ only in level or in `apart`."""
    seen: Counter[object] = Counter()
    found: dict[tuple[tuple[str, ...], int], int] = {}
    slot_of = {}
    for row in rows:
        texts = tuple(chart.labels[key][row] for key in keys)
        # Rows that agree in keys and level, as after a concat, must not hide each other.
        identity = texts, chart.confidence[row], *(chart.labels[key][row] for key in apart)
        seen[identity] += 1
        slot_of[row] = found.setdefault((texts, seen[identity]), len(found))
    return slot_of, [chart.name(keys, texts) for texts, _ in found]


def draw(
    ax: Axes,
    which: Which,
    chart: Chart,
    rows: Rows,
    slot_of: dict[int, int],
    ends: tuple[float, float],
    hue: Sequence[str],
    colors: Colors,
) -> None:
    """`which` is the axis of the values."""
    parts, step = chart.split(rows, hue), min(0.7 / max(len(colors), 1), 0.22)
    for at, (name, color) in enumerate(colors.items()):
        if own := parts.get(name):
            places = np.array([slot_of[row] for row in own]) + step * (at - (len(colors) - 1) / 2)
            _draw_bars(ax, which, chart, own, places, ends, color)


def _draw_bars(
    ax: Axes, which: Which, chart: Chart, rows: Rows, places: Floats, ends: tuple[float, float], color: Any
) -> None:
    def mark(values: Floats, at: Floats, marker: str, **style: Any) -> None:
        if at.size:
            ax.plot(*((values, at) if which == "x" else (at, values)), marker, color=color, **style)

    estimate, lower, upper = chart.estimate[rows], chart.lower[rows], chart.upper[rows]
    # A bar with one bound missing runs from the estimate to the other.
    start, end = (np.clip(np.where(np.isnan(bound), estimate, bound), *ends) for bound in (lower, upper))
    levels = chart.levels()
    widths = [_thickness(levels.index(chart.confidence[row])) for row in rows]
    (ax.hlines if which == "x" else ax.vlines)(places, start, end, color=color, linewidth=widths)
    arrows = "<>" if which == "x" else "v^"
    for is_beyond, edge, arrow in zip((lower < ends[0], upper > ends[1]), ends, arrows, strict=True):
        mark(np.full(is_beyond.sum(), edge), places[is_beyond], arrow, clip_on=False)
    noted = np.array([bool(chart.notes[row]) for row in rows], dtype=bool)
    is_inside = (ends[0] <= estimate) & (estimate <= ends[1])
    for shown, fill in ((is_inside & ~noted, color), (is_inside & noted, "white")):
        mark(estimate[shown], places[shown], "o", markerfacecolor=fill, markersize=3.5 + _thickness(len(levels) - 1))


def color_entries(chart: Chart, hue: Sequence[str], colors: Colors) -> canvas.Entries:
    if not hue or len(colors) > canvas.MOST_IN_LEGEND:
        return []
    return [(chart.name(hue, name), Line2D([], [], color=color, marker="o")) for name, color in colors.items()]


def level_entries(chart: Chart, color: str) -> canvas.Entries:
    levels = chart.levels()
    return [
        (f"{canvas.percent(level)} CI", Line2D([], [], color=color, linewidth=_thickness(rank)))
        for rank, level in reversed(list(enumerate(levels)))
        if len(levels) > 1
    ]


def _thickness(rank: int) -> float:
    return 1.6 + 2.2 * rank
