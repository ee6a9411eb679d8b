"""The axis of the values: its range, ticks, title and reference lines."""

import math
import textwrap
from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ci_accessor.report import canvas
from ci_accessor.report.caption import agreed
from ci_accessor.report.chart import AxisUnit, Chart, Floats
from ci_accessor.report.table import Rows

Which = Literal["x", "y"]

_NO_EFFECT = {"difference": 0.0, "lift": 0.0, "hedges_g": 0.0, "ratio": 1.0, "odds_ratio": 1.0}
_RATIOS = ("ratio", "odds_ratio")
# The ticks in each decade of a log axis, by the greatest ratio of its ends.
_LOG_STEPS = {8: (1, 1.5, 2, 3, 5, 7), 300: (1, 2, 5), math.inf: (1,)}
# For each scale: the factor, the suffix, and whether a positive number gets its sign.
_TICKS = {"lift": (100, "%", True), "proportion": (100, "%", False), "proportion difference": (100, " pp", True)}


class _Numbers(ticker.Formatter):
    """Ticks in full, since an offset in the corner is easy to miss, and all with the same decimals."""

    def __init__(self, factor: float = 1, suffix: str = "", signed: bool = False, *, separated: bool = True) -> None:
        self.factor, self.suffix, self.signed, self.separator = factor, suffix, signed, "," if separated else ""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self._text(x, ".10g")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        steps = np.abs(np.diff(values)) * self.factor
        largest = np.abs(values).max(initial=0) * self.factor
        # The ticks of a wide log axis each need their own decimals.
        if not (steps.any() and 1e-6 < largest < 1e15 and steps.max() < 1.1 * steps.min()):
            return [self(x) for x in values]
        decimals = max(-math.floor(math.log10(steps[0]) + 1e-3), 0)
        return [self._text(x, f".{decimals}f") for x in values]

    def _text(self, x: float, digits: str) -> str:
        text = format(x * self.factor, f"z{self.separator}{digits}")
        sign = "+" if self.signed and x > 0 and text.strip("0.") else ""
        return self.fix_minus(sign + text) + self.suffix


def set_ticks(
    axis: Axis, unit: AxisUnit, scale: str | None = None, *, bins: int = 6, whole: bool = False, key: bool = False
) -> None:
    """`whole` is for integers, and `key` for the values of a key."""
    low, high = sorted(axis.get_view_interval())
    largest = max(abs(low), abs(high))
    if unit.is_date:
        locator = AutoDateLocator(unit.zone, minticks=3, maxticks=bins + 2)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator, unit.zone))  # type: ignore[no-untyped-call]
        return
    if axis.get_scale() == "log" and high > 2.5 * low:
        steps = next(steps for ratio, steps in _LOG_STEPS.items() if high / low <= ratio)
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=bins + 2))
    else:
        if largest >= 1e6 and axis is axis.axes.xaxis:
            bins = bins // 2 + (largest < 1e9)  # Long numbers side by side need room.
        axis.set_major_locator(ticker.MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=min(bins, 3)))
    # A key of four digits is most often a year.
    axis.set_major_formatter(_Numbers(*_TICKS.get(scale or "", (1, "", False)), separated=not key or largest >= 1e4))
    axis.set_minor_locator(ticker.NullLocator())


def value_title(chart: Chart, rows: Rows) -> str:
    return chart.quantity(rows).title() + (f" ({chart.unit.name})" if chart.unit.name else "")


def value_axis(
    ax: Axes, which: Which, chart: Chart, rows: Rows, reference: float | None, *, shown: Floats | None = None
) -> tuple[float, float]:
    """Scale and title the axis, to fit `shown` or else all values. Return the ends, where open bounds go."""
    axis, quantity = ax.xaxis if which == "x" else ax.yaxis, chart.quantity(rows)
    values = chart.finite(rows) if shown is None else shown
    if ax.has_data() and np.isfinite(earlier := axis.get_data_interval()).all():
        values = np.append(values, earlier)
    neutral = 0.0 if quantity.statistic == "corr" and not quantity.effect else _NO_EFFECT.get(quantity.effect or "")
    # A ratio of values with different signs has no place on a log axis.
    if quantity.effect in _RATIOS and (values >= 0).all() and (reference is None or reference > 0):
        ax.set(**{f"{which}scale": "log"})
    if neutral is not None and neutral != reference:
        (ax.axvline if which == "x" else ax.axhline)(neutral, color=canvas.GREY, linewidth=1, linestyle="--", zorder=1)
    mark_reference(ax, which, reference)
    values = np.append(values, [line for line in (neutral, reference) if line is not None])
    is_log = axis.get_scale() == "log"
    values = np.log(values[values > 0]) if is_log else values
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    span = high - low or (10 if chart.unit.is_date else abs(high) or 1)
    # An open side gets more room, so that its arrow reaches clearly past every real bound.
    is_open_below = np.isinf(chart.lower[rows]) | (is_log & (chart.lower[rows] <= 0))
    start = low - span * (0.15 if is_open_below.any() else 0.05)
    end = high + span * (0.15 if np.isinf(chart.upper[rows]).any() else 0.05)
    if quantity.scale == "proportion":
        start, end = max(start, min(low, 0) - 0.03 * span), min(end, max(high, 1) + 0.03 * span)
    start, end = np.exp(np.clip([start, end], -700, 700)) if is_log else (start, end)
    ax.set(**{f"{which}lim": (start, end)})
    inches = (ax.bbox.width if which == "x" else ax.bbox.height) / ax.figure.dpi
    set_ticks(axis, chart.unit, quantity.scale, bins=6 if which == "y" or inches > 3.8 else 4)
    axis.set_label_text(_fitted(value_title(chart, rows), _coverage(chart, rows), inches), **canvas.PLAIN)
    axis.grid(True, color="0.5", alpha=0.2, linewidth=0.6)
    ax.set_axisbelow(True)
    return start, end


def mark_reference(ax: Axes, which: Which, reference: float | None) -> None:
    if reference is not None:
        (ax.axvline if which == "x" else ax.axhline)(reference, color="0.15", linewidth=1.3, linestyle=":", zorder=1)


def _coverage(chart: Chart, rows: Rows) -> str:
    """Such as "95% CI (Bonferroni)". Several levels are in the legend."""
    adjustments = chart.layout.optional("adjust")
    level, adjust = agreed(chart.confidence), agreed(adjustments[row] for row in rows)
    text = f"{canvas.percent(level)} CI" if level else ""
    return f"{text or 'CI'} ({adjust.replace('bonferroni', 'Bonferroni')})" if adjust else text


def _fitted(title: str, coverage: str, inches: float) -> str:
    """On one line if there is room, and otherwise with the coverage on a line of its own."""
    room = max(int(14 * inches), 28)
    if len(line := ", ".join(filter(None, (title, coverage)))) <= room:
        return line
    return "\n".join([*textwrap.wrap(title, room), *textwrap.wrap(coverage, room)])
