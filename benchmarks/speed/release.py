"""Bootstraps beside those of an earlier commit, by default version 0.1.0. Needs the git history.

A row's label is like "To reach | bootstrap(median, weights) | 100,000 rows | polars frame".
"""

import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

from benchmarks import console
from benchmarks.calls import Call
from benchmarks.console import Table, duration, number, verdict
from benchmarks.speed.helpers import interfaces
from benchmarks.speed.helpers.array_statistics import TRIM, root_mean_square
from benchmarks.speed.helpers.shapes import one_group

ROOT = Path(__file__).parents[2]
LONG = one_group(100_000)


def bootstrap(statistic, **keywords):
    return Call("bootstrap", statistic, **keywords)


SECTIONS = {
    "To reach": [
        (bootstrap("median", weights="weights"), LONG, 10),
        (bootstrap("median", cluster="cluster"), LONG, 10),
        (bootstrap("p90", cluster="alike rows"), LONG, 10),
        (bootstrap("trimmed_mean", trim=TRIM), LONG, 10),
        (bootstrap("mean", strata="2,000 strata"), one_group(2_000_000), 8),
    ],
    "To hold": [
        (call, LONG, 1 / 1.4)
        for call in (
            *map(
                bootstrap, ("std", "geometric_mean", "skew", "kurtosis", "cv", "iqr", "mad", "gini", root_mean_square)
            ),
            bootstrap("ratio", other="other"),
            bootstrap("corr", other="other"),
            bootstrap("corr", other="other", kind="spearman", n_resamples=1999),
            bootstrap("auc", labels="labels"),
            bootstrap("mean", method="bca"),
            bootstrap("mean", weights="weights"),
            bootstrap("mean", cluster="cluster"),
            bootstrap("mean", counts="counts"),
            bootstrap("mean", strata="strata"),
            bootstrap("mean", block=10),
            bootstrap("median", strata="strata", n_resamples=1999),
            Call("compare", by="arm", control=0, statistic="median"),
            Call("compare", by="arm", control=0, method="percentile"),
        )
    ],
}
CASES = [
    (title, call, shape, goal, interface)
    for title, cases in SECTIONS.items()
    for call, shape, goal in cases
    for interface in interfaces.FRAMES[: 2 if title == "To reach" else 1]
]


def load(folder):
    sys.path.insert(0, str(folder))
    assert Path(import_module("ci_accessor").__file__).is_relative_to(folder)


def run(place, seed, rows=None):
    """In the process of one version: the seconds that a case takes, and its bounds."""
    _, call, shape, _, interface = CASES[place]
    frame = shape.shortened(rows or shape.cells).frame(interface.host, ["x", *call.companions], seed)
    start = time.perf_counter()
    table = interface.run(frame, [], ["x"], call)
    return time.perf_counter() - start, next(iter(table["lower"])), next(iter(table["upper"]))


def measure(version, place, repeats):
    """The median time of calls on new data, and the bounds of the first. A call of seconds is made only once."""
    version.submit(run, place, 0, 5000).result()
    runs = [version.submit(run, place, 1).result()]
    runs += [version.submit(run, place, seed).result() for seed in range(2, repeats + 1) if runs[0][0] < 1]
    return statistics.median(seconds for seconds, *_ in runs), *runs[0][1:]


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--commit", default="ba48065", help="the earlier commit (that of 0.1.0)")
    parser.add_argument("--repeats", type=int, default=7, help="timed calls for each median (7)")
    options = parser.parse_args()
    console.print_machine()
    columns = ("Call", "Data", "Interface", "Now", "Then", "Times faster", "Target", "Met", "Bounds apart")
    tables = {title: Table(title, *columns) for title in SECTIONS}
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", options.commit, "ci_accessor"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        spawn = multiprocessing.get_context("spawn")
        with (
            ProcessPoolExecutor(1, spawn, load, (ROOT,)) as now,
            ProcessPoolExecutor(1, spawn, load, (folder,)) as then,
        ):
            for place, (title, call, shape, goal, interface) in enumerate(CASES):
                label = (str(call), f"{shape.cells:,} rows", str(interface))
                if console.selected(options.filters, title, *label):
                    (ours, lower, upper), (theirs, *old) = (measure(own, place, options.repeats) for own in (now, then))
                    apart = max(abs(lower - old[0]), abs(upper - old[1])) / (old[1] - old[0])
                    ratio = theirs / ours
                    cells = duration(ours), duration(theirs), number(ratio), number(goal), verdict(ratio >= goal)
                    tables[title].add(*label, *cells, f"{apart:.0%}")


if __name__ == "__main__":
    main()
