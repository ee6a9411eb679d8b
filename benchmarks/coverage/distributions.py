"""How often the default 95% intervals hold the truth, beside SciPy's default bootstrap on the same samples.

A row's label is like "bootstrap(mean) | lognormal | n=30 |" or "mean() | lognormal | n=30 |".
"""

import math
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import console
from benchmarks.calls import Call
from benchmarks.console import Table, number, percent, verdict
from benchmarks.coverage.helpers.families import QUANTILES, SETS
from benchmarks.coverage.helpers.scipy_bounds import scipy_bounds
from benchmarks.coverage.helpers.simulation import CONFIDENCE, covers, our_bounds

SIZES = (10, 30, 100, 300, 1000)
CALLS = (
    ("mean", Call("bootstrap", "mean")),
    ("ratio", Call("bootstrap", "ratio", other="other")),
    ("std", Call("bootstrap", "std")),
    ("var", Call("bootstrap", "var")),
    *((name, Call("bootstrap", name)) for name in QUANTILES),
    ("corr", Call("bootstrap", "corr", other="other")),
    ("mean", Call("mean")),
    ("median", Call("median")),
    ("p90", Call("quantile", 0.9)),
    ("p99", Call("quantile", 0.99)),
    ("std", Call("std")),
    ("corr", Call("corr", other="other")),
)
RANGES = {"std": (0, np.inf), "var": (0, np.inf), "corr": (-1, 1)}

# The targets. Statistics without a limit on their gap have a floor under every continuous cell instead.
MOST_GAP_RATIO = {"mean": 0.5, "ratio": 0.5, "std": 0.5, "var": 0.5}
LEAST_COVERAGE = 0.9
MOST_WIDTH_RATIO = {"mean": 1.25, "ratio": 1.25, "std": 1.6, "corr": 1.5} | dict.fromkeys(QUANTILES, 1.5)
MOST_NOTES = 0.05
NOTES_FROM_ROWS = 15


def measure(statistic, call, family, n, options):
    columns, truth = family.samples(statistic, options.samples, n), family.truth(statistic)
    lower, upper, noted = our_bounds(columns, call)
    least, most = RANGES.get(statistic, (-np.inf, np.inf))
    cell = {
        "call": str(call),
        "statistic": statistic,
        "bootstrap": call.name == "bootstrap",
        "family": family.name,
        "continuous": family.continuous,
        "well_behaved": family.well_behaved,
        "n": n,
        "coverage": covers(lower, upper, truth).mean(),
        "open": ((lower == least) | (upper == most)).mean(),
        "missing": (np.isnan(lower) | np.isnan(upper)).mean(),
        "notes": noted.mean(),
        "scipy_coverage": math.nan,
        "scipy_missing": math.nan,
        "width_ratio": math.nan,
    }
    if cell["bootstrap"] and not options.ours_only:
        theirs = scipy_bounds(statistic, columns, options.resamples, options.peer_cache)
        cell["scipy_coverage"] = covers(*theirs, truth).mean()
        cell["scipy_missing"] = np.isnan(theirs).any(axis=0).mean()
        cell["width_ratio"] = width_ratio(upper - lower, theirs[1] - theirs[0])
    return cell


def width_ratio(ours, theirs):
    """Our median width over SciPy's, among the samples where both are finite."""
    finite = np.isfinite(ours) & np.isfinite(theirs)
    if not finite.any() or np.median(theirs[finite]) == 0:
        return math.nan
    return np.median(ours[finite]) / np.median(theirs[finite])


def gap(coverage):
    return (coverage - CONFIDENCE).abs().mean()


def lowest(cells):
    if cells.empty:
        return "-"
    cell = cells.loc[cells["coverage"].idxmin()]
    return f"{percent(cell['coverage'])} ({cell['family']}, n={cell['n']})"


def judged(value, limit):
    return "-" if math.isnan(value) or math.isnan(limit) else f"at most {limit}: {verdict(value <= limit)}"


def summarize_bootstraps(cells):
    table = Table(
        "Default bootstraps against the targets",
        *("Statistic", "Mean gap from 95%", "SciPy's", "Gap ratio", "Lowest continuous cell", "SciPy's"),
        *("Coverage target", "Width ratio: median cell", "Widest cell", "Width target", "Open", "Notes"),
    )
    for statistic, rows in cells.groupby("statistic", sort=False):
        ours, theirs = gap(rows["coverage"]), gap(rows["scipy_coverage"])
        continuous, widths = rows[rows["continuous"]], rows["width_ratio"].dropna()
        if statistic in MOST_GAP_RATIO:
            target = judged(ours / theirs, MOST_GAP_RATIO[statistic])
        else:
            met = (continuous["coverage"] >= LEAST_COVERAGE).all()
            target = f"no continuous cell under {LEAST_COVERAGE:.0%}: {verdict(met)}"
        table.add(
            *(statistic, percent(ours), percent(theirs), number(ours / theirs)),
            *(lowest(continuous), percent(continuous["scipy_coverage"].min()), target),
            *(number(widths.median()), number(widths.max())),
            judged(widths.median(), MOST_WIDTH_RATIO.get(statistic, math.nan)),
            *(percent(rows["open"].mean()), percent(rows["notes"].mean())),
        )


def summarize_closed_forms(cells, samples):
    table = Table("Closed forms", "Call", "Mean gap from 95%", "Lowest cell", "Open", "Notes", "Target")
    floor = CONFIDENCE - 3 * math.sqrt(CONFIDENCE * (1 - CONFIDENCE) / samples)
    for (call, statistic), rows in cells.groupby(["call", "statistic"], sort=False):
        met = (rows["coverage"] >= floor).all()
        target = f"95% in every cell, to 3 standard errors ({percent(floor)}): {verdict(met)}"
        table.add(
            *(call, percent(gap(rows["coverage"])), lowest(rows)),
            *(percent(rows["open"].mean()), percent(rows["notes"].mean())),
            target if statistic in QUANTILES else "-",
        )


def summarize_notes(cells):
    """An open bound must have a note, so only the other notes count as false alarms."""
    cells = cells.assign(alarms=(cells["notes"] - cells["open"]).clip(lower=0))
    sizes = sorted(set(cells["n"]))
    table = Table(
        "Notes on well-behaved data, in the family with the most, beyond the rows with an open bound",
        *("Call", *(f"n={n}" for n in sizes), f"Under {MOST_NOTES:.0%}"),
    )
    for call, rows in cells.groupby("call", sort=False):
        alarms = rows.groupby("n")["alarms"].max()
        table.add(call, *map(percent, alarms.reindex(sizes)), verdict(alarms.max() < MOST_NOTES))


def plan(options):
    """The cells to run. Well-behaved families get one more size, which serves only to count notes."""
    for (statistic, call), family in product(CALLS, SETS[options.set]):
        for n in sorted({*SIZES, NOTES_FROM_ROWS} if family.well_behaved else SIZES):
            if console.selected(options.filters, str(call), family.name, f"n={n} |"):
                yield statistic, call, family, n


def fill_cache(options):
    for statistic, call, family, n in plan(options):
        if call.name == "bootstrap":
            columns = family.samples(statistic, options.samples, n)
            scipy_bounds(statistic, columns, options.resamples, options.peer_cache)
            print(statistic, family.name, n, flush=True)


def measure_all(options):
    shares = ("coverage", "scipy_coverage", "open", "missing", "scipy_missing", "notes")
    table = Table(
        "Every cell",
        *("Call", "Family", "n", "Coverage", "SciPy's", "Open", "Missing", "SciPy's", "Notes", "Width ratio"),
    )
    for statistic, call, family, n in plan(options):
        cell = measure(statistic, call, family, n, options)
        if not options.summary_only:
            table.add(call, family.name, n, *(percent(cell[s]) for s in shares), number(cell["width_ratio"]))
        yield cell


def parse():
    parser = console.parser(__doc__)
    parser.add_argument("--set", choices=SETS, default="report", help="the distributions (report)")
    parser.add_argument("--samples", type=int, default=2000, help="samples in a cell (2000)")
    parser.add_argument("--resamples", type=int, default=999, help="SciPy's resamples (999)")
    parser.add_argument("--peer-cache", type=Path, metavar="DIR", help="keep SciPy's bounds here for reruns")
    side = parser.add_mutually_exclusive_group()
    side.add_argument("--ours-only", action="store_true", help="skip SciPy")
    side.add_argument("--peer-only", action="store_true", help="only fill the folder given by --peer-cache")
    parser.add_argument("--summary-only", action="store_true", help="do not print every cell")
    parser.add_argument("--figure", type=Path, metavar="PATH", help="draw the bootstraps' coverage")
    parser.add_argument("--cells", type=Path, metavar="PATH", help="write every cell as CSV")
    options = parser.parse_args()
    if options.peer_only and not options.peer_cache:
        parser.error("--peer-only needs --peer-cache")
    if not any(plan(options)):
        parser.error("no cell matches -k")
    return options


def main():
    options = parse()
    if options.peer_only:
        fill_cache(options)
        return
    console.print_machine()
    print(
        f"\nThe {options.set} set, {options.samples:,} samples a cell. Ours has its default options; SciPy's"
        f" BCa has {options.resamples:,} resamples (its default is 9,999). A missing bound is a miss."
    )
    cells = pd.DataFrame(measure_all(options))
    if options.cells:
        cells.to_csv(options.cells, index=False)
    grid = cells[cells["n"].isin(SIZES)]
    summarize_bootstraps(grid[grid["bootstrap"]])
    summarize_closed_forms(grid[~grid["bootstrap"]], options.samples)
    summarize_notes(cells[cells["well_behaved"] & (cells["n"] >= NOTES_FROM_ROWS)])
    if options.figure and grid["bootstrap"].any():
        from benchmarks.coverage.helpers.figure import draw  # Only the figure needs matplotlib.

        draw(grid[grid["bootstrap"]], options.figure)


if __name__ == "__main__":
    main()
