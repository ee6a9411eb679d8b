"""How often the default 95% intervals hold the truth where a textbook interval fails, and how much wider they are.

A row's label is like "unequal arms | gamma(2) | 20 and 300 | compare(by=arm, ...)".
"""

import math

import numpy as np
import pandas as pd

from benchmarks import console
from benchmarks.console import Table, number, percent, verdict
from benchmarks.coverage.distributions import gap, width_ratio
from benchmarks.coverage.helpers.cases import FAMILIES, TOPICS
from benchmarks.coverage.helpers.families import generator
from benchmarks.coverage.helpers.simulation import covers, our_bounds

_HALF_THE_GAP = {"gap ratio": (0, 0.5)}
# The range allowed for each of a topic's figures.
TARGETS = {
    **dict.fromkeys(("mean", "ratio", "geometric mean", "weighted mean", "clustered mean"), _HALF_THE_GAP),
    "normal data": {"unchanged": (0.85, 1)},
    "std": {"gap ratio": (0, 1)},
    "equal arms": {"lowest": (0.925, 1), "widest": (0, 1.1)},
    "unequal arms": {"lowest": (0.925, 1)},
    "tail quantiles": {"worst side": (0, 0.045)},
    "survival": {"lowest": (0.93, 1), "highest": (0, 0.97), "widest": (0, 1.15)},
    "overdispersed counts": {"lowest": (0.93, 1), "highest": (0, 0.97)},
    "independent flags": {"lowest": (0.93, 1)},
    "correlated flags": {"lowest": (0.85, 1)},
    "normal correlation": {"widest": (0, 1.15)},
    "rare events in clusters": {"lowest": (0.92, 1)},
    "rare events, clusters alike": {"lowest": (0.92, 1), "widest": (0, 1.15)},
    "very unequal clusters": {"lowest": (0.92, 1), "highest": (0, 0.98)},
    "rare totals": {"lowest": (0.92, 1)},
    "GARCH": {"lowest": (0.78, 1)},
    "AR(1)": {"lowest": (0.89, 1)},
}


def measure(case, least):
    """Closed forms of small samples are cheap, so they get more: chance would hide a gap of under half a point."""
    rows = case.draw(generator(), 1)["x"].size
    samples = least if "n_resamples" in case.call.keywords else int(np.clip(1000 * least // rows, least, 10 * least))
    columns = case.draw(generator(case.data, case.size), samples)
    lower, upper, noted = our_bounds(columns, case.call)
    covered = covers(lower, upper, case.truth)
    cell = {
        "coverage": covered.mean(),
        "too high": (lower > case.truth).mean(),
        "too low": (upper < case.truth).mean(),
        "with a note": noted.mean(),
        "coverage without a note": math.nan if noted.all() else covered[~noted].mean(),
        **dict.fromkeys(("textbook's coverage", "unchanged", "width ratio"), math.nan),
    }
    if case.textbook is not None:
        low, high, _ = our_bounds(columns, case.textbook)
        cell["textbook's coverage"] = covers(low, high, case.truth).mean()
        cell["unchanged"] = ((lower == low) & (upper == high)).mean()
        cell["width ratio"] = width_ratio(upper - lower, high - low)
    return cell | {"median width": np.nanmedian(upper - lower)}


def measure_all(options):
    table = None
    for topic, cases in TOPICS.items():
        for case in cases(options.set):
            label = {"topic": topic, "data": case.data, "size": case.size, "call": str(case.call)}
            if not console.selected(options.filters, *label.values()):
                continue
            cell = measure(case, options.samples)
            if not options.summary_only:
                table = table or Table("Every cell", *map(str.capitalize, label | cell))
                table.add(*label.values(), *((number if "width" in key else percent)(cell[key]) for key in cell))
            yield label | cell


def summarize(cells):
    table = Table(
        *("Against the targets", "Topic", "Cells", "Coverage", "Textbook's lowest", "Lowest without a note"),
        *("Worst side", "Mean gap", "Over the textbook's", "Width ratio: median cell", "Widest", "Least unchanged"),
        "Met",
    )
    for topic, rows in cells.groupby("topic", sort=False):
        coverage, textbook = rows["coverage"], rows["textbook's coverage"]
        figures = {
            "lowest": coverage.min(),
            "highest": coverage.max(),
            "worst side": rows[["too high", "too low"]].max(axis=None),
            "gap ratio": gap(coverage) / gap(textbook),
            "widest": rows["width ratio"].max(),
            "unchanged": rows["unchanged"].min(),
        }
        missed = [name for name, (least, most) in TARGETS[topic].items() if not least <= figures[name] <= most]
        table.add(
            *(topic, len(rows), f"{percent(figures['lowest'])} to {percent(figures['highest'])}"),
            *map(
                percent, (textbook.min(), rows["coverage without a note"].min(), figures["worst side"], gap(coverage))
            ),
            *map(number, (figures["gap ratio"], rows["width ratio"].dropna().median(), figures["widest"])),
            *(percent(figures["unchanged"]), f"{verdict(not missed)} {', '.join(missed)}".strip()),
        )
    weak = Table("Cells under 90%", "Topic", "Data", "Size", "Call", "Coverage", "Textbook's", "With a note")
    for _, cell in cells[cells["coverage"] < 0.9].iterrows():
        weak.add(*cell.iloc[:4], *map(percent, cell[["coverage", "textbook's coverage", "with a note"]]))


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--set", choices=FAMILIES, default="report", help="the distributions (report)")
    parser.add_argument("--samples", type=int, default=2000, help="the fewest samples in a cell (2000)")
    parser.add_argument("--summary-only", action="store_true", help="do not print every cell")
    options = parser.parse_args()
    console.print_machine()
    print(f"\nThe {options.set} set. A missing bound is a miss. Widths are over the textbook interval's.")
    cells = pd.DataFrame(measure_all(options))
    if cells.empty:
        parser.error("no cell matches -k")
    summarize(cells)


if __name__ == "__main__":
    main()
