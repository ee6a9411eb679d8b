"""What every kind of plot shares: figures, axes, legends and footnotes."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter, ScalarFormatter

from ci_accessor.report.chart import AxisUnit, Chart, Rows

# Labels come from the data, where "$" is a dollar and not the start of a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
GREY = "0.4"
_NO_EFFECT = {"difference": 0.0, "lift": 0.0, "ratio": 1.0}
_MOST_NOTES = 6


def new_panels(width: float, heights: Sequence[float], *, extra: float = 0, columns: int = 1) -> list[Axes]:
    """A figure with a row of panels for each height. Sizes are in inches; `extra` is for footnotes."""
    figure, grid = plt.subplots(
        len(heights),
        columns,
        figsize=(width, sum(heights) + 0.8 * len(heights) + extra),
        height_ratios=heights,
        squeeze=False,
    )
    figure.set_layout_engine("constrained", w_pad=0.1, h_pad=0.1)
    for ax in grid.flat:
        ax.spines[["top", "right"]].set_visible(False)
    return list(grid.flat)


def colors(count: int) -> list[Any]:
    """The style's own colours, unless they would repeat."""
    cycle = plt.rcParams["axes.prop_cycle"].by_key().get("color", [])
    return list(cycle[:count] if count <= len(cycle) else plt.get_cmap("turbo")(np.linspace(0, 1, count)))


def percent(level: float | None) -> str:
    return "" if level is None else f"{100 * level:.10g}%"


def set_unit(axis: Axis, unit: AxisUnit, *, bins: int = 6) -> None:
    if unit.is_date:
        locator = AutoDateLocator(unit.zone, minticks=3, maxticks=bins + 2)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator, unit.zone))  # type: ignore[no-untyped-call]
    elif axis.get_scale() == "linear":
        # An offset in the corner is easy to miss, so ticks are written in full and long ones get room.
        formatter = ScalarFormatter(useOffset=False)
        formatter.set_powerlimits((-6, 13))
        is_long = np.abs(axis.get_view_interval()).max() >= 1e7
        axis.set_major_locator(MaxNLocator(bins // 2 if is_long else bins, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(formatter)


def value_title(chart: Chart, rows: Rows) -> str:
    """What the rows estimate, such as "salary, median" or "lift in revenue"."""
    title = ", ".join(chart.labels[key][rows[0]] for key in chart.shared_measures(rows))
    if effect := chart.effect(rows):
        title = f"{effect} {'of' if effect == 'ratio' else 'in'} {title}" if title else effect
    elif title and chart.layout.is_shares:
        title = f"share by {title}"
    return (title or "estimate") + (f" ({chart.unit.name})" if chart.unit.name else "")


def value_axis(ax: Axes, which: Literal["x", "y"], chart: Chart, rows: Rows) -> tuple[float, float]:
    """Scale and title the axis of the values, and mark no effect. Return the ends, where open bounds go."""
    axis, rule = (ax.xaxis, ax.axvline) if which == "x" else (ax.yaxis, ax.axhline)
    effect = chart.effect(rows)
    values = chart.finite(rows)
    if effect in _NO_EFFECT:
        rule(_NO_EFFECT[effect], color=GREY, linewidth=1, linestyle="--", zorder=1)
        values = np.append(values, _NO_EFFECT[effect])
    if ax.has_data() and np.isfinite(earlier := axis.get_data_interval()).all():
        values = np.append(values, earlier)
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    span = high - low or (10 if chart.unit.is_date else abs(high) or 1)
    # An open side gets more room, so that its arrow reaches clearly past every real bound.
    start = low - span * (0.15 if np.isinf(chart.lower[rows]).any() else 0.05)
    end = high + span * (0.15 if np.isinf(chart.upper[rows]).any() else 0.05)
    if axis.get_scale() == "log" and low > 0:
        start, end = low / 1.25, high * 1.25
    ax.set(**{f"{which}lim": (start, end)})
    set_unit(axis, chart.unit)
    if effect == "lift":
        axis.set_major_formatter(PercentFormatter(1, decimals=0 if span > 0.06 else None))
    levels = chart.levels()
    level = f", {percent(levels[0])} CI" if len(levels) == 1 and levels[0] else ""
    axis.set_label_text(value_title(chart, rows) + level, **PLAIN)
    axis.grid(True, color="0.5", alpha=0.2, linewidth=0.6)
    ax.set_axisbelow(True)
    return start, end


def legend(ax: Axes, entries: Sequence[tuple[str, Artist]], title: str = "", **options: Any) -> None:
    # Labels are set afterwards, since matplotlib hides any that starts with an underscore.
    handles = [handle for _, handle in entries]
    box = ax.legend(handles, ["-"] * len(entries), frameon=False, fontsize="small", **options)
    for text, (label, _) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, **PLAIN)
    box.set_title(title)
    box.get_title().set(fontsize="small", **PLAIN)


def note_marks(chart: Chart) -> dict[str, str]:
    """A number for each distinct note, and a star for those that the footnotes have no room for."""
    notes = dict.fromkeys(note for note in chart.notes if note)
    return {note: str(i) if i <= _MOST_NOTES else "*" for i, note in enumerate(notes, 1)}


def footnote_lines(marks: Mapping[str, str]) -> list[str]:
    notes = [f"{mark}  {note}" for note, mark in list(marks.items())[:_MOST_NOTES]]
    if len(marks) > _MOST_NOTES:
        notes.append("*  for other notes, see the table")
    return [line for note in notes for line in textwrap.wrap(note, 76, subsequent_indent="    ")]


def footnote(ax: Axes, lines: Sequence[str]) -> None:
    if lines:
        ax.annotate(
            "\n".join(lines),
            (0, 0),
            xycoords=("axes fraction", ax.xaxis.label),
            xytext=(0, -8),
            textcoords="offset points",
            va="top",
            fontsize="small",
            color=GREY,
            annotation_clip=False,
            **PLAIN,
        )
