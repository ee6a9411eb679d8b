"""The coverage figure: ours beside SciPy's by sample size, a panel for each statistic."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.coverage.helpers.simulation import CONFIDENCE

SIDES = (
    ("scipy_coverage", "SciPy's default (BCa)", "#d55e00", "s"),
    ("coverage", "ci_accessor", "#0072b2", "o"),
)
PANELS_ACROSS = 4


def draw(cells, path):
    statistics = cells.groupby("statistic", sort=False)
    across, down = min(len(statistics), PANELS_ACROSS), math.ceil(len(statistics) / PANELS_ACROSS)
    figure = Figure(figsize=(max(3 * across, 9), 2.8 * down + 1), layout="constrained")
    for place, (statistic, rows) in enumerate(statistics, start=1):
        _panel(figure.add_subplot(down, across, place, title=statistic), rows)
    figure.suptitle(
        "How often a default 95% bootstrap interval holds the truth\n"
        f"Lines: the mean of {cells['family'].nunique()} distributions. Bands: the lowest to the highest."
    )
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=130)


def _panel(axes, cells):
    axes.axhline(CONFIDENCE, color="black", linestyle="--", linewidth=0.8, label="95%")
    for column, label, color, marker in SIDES:
        if cells[column].notna().any():
            by_size = cells.groupby("n")[column].agg(["min", "mean", "max"])
            axes.fill_between(by_size.index, by_size["min"], by_size["max"], color=color, alpha=0.15, lw=0)
            axes.plot(by_size["mean"], color=color, marker=marker, markersize=4, label=label)
    # An open bound covers for free, so the figure must show where that is the reason.
    by_size = cells.groupby("n")[["coverage", "open"]].mean()
    mostly_open = by_size.loc[by_size["open"] > 0.5, "coverage"]
    axes.plot(mostly_open, "o", color="black", fillstyle="none", markersize=9, label="mostly an open bound")
    axes.set(xscale="log", xlabel="rows")
    axes.set_xticks(by_size.index, [f"{n:,}" for n in by_size.index])
    axes.minorticks_off()
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
