"""What every kind of plot shares: colours, legends and footnotes."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ci_accessor.report.chart import Chart

# Labels come from the data, where "$" is a dollar and not the start of a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
GREY = "0.4"
MOST_IN_LEGEND = 24
_MOST_NOTES = 6

Entries = list[tuple[str, Artist]]


def colors(count: int) -> list[Any]:
    """The style's own colours, unless they would repeat."""
    cycle = plt.rcParams["axes.prop_cycle"].by_key().get("color", [])
    return list(cycle[:count] if count <= len(cycle) else plt.get_cmap("turbo")(np.linspace(0, 1, count)))


def percent(level: float | None) -> str:
    return "" if level is None else f"{100 * level:.10g}%"


def legend(ax: Axes, entries: Sequence[tuple[str, Artist]], title: str = "", **options: Any) -> None:
    # Labels are set afterwards, since matplotlib hides any that starts with an underscore.
    handles = [handle for _, handle in entries]
    box = ax.legend(handles, ["-"] * len(entries), frameon=False, fontsize="small", **options)
    for text, (label, _) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, **PLAIN)
    box.set_title(title)
    box.get_title().set(fontsize="small", **PLAIN)


def side_legend(ax: Axes, entries: Entries, title: str, *, gap: float = 0.02) -> None:
    if entries:
        legend(ax, entries, title, loc="upper left", bbox_to_anchor=(1 + gap, 1), ncols=1 + (len(entries) > 12))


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
