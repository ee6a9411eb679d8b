"""The speed targets: our public call beside the fastest peer.

A row's label is like "bootstrap(median) | 1,000 groups of 200 to 1,800 | polars group-by".
"""

import sys
from dataclasses import dataclass, replace
from functools import cache

import ci_accessor  # noqa: F401  (registers .ci)
from benchmarks import console
from benchmarks.console import Table, number, verdict
from benchmarks.speed.helpers import interfaces, native, peers, tasks
from benchmarks.speed.helpers.agreement import agrees, disagreement
from benchmarks.speed.helpers.shapes import Shape, grouped, one_group
from benchmarks.speed.helpers.tasks import Task
from benchmarks.speed.helpers.timing import Stopwatch

CHECKED_ROWS = 20_000
CHECKED_HEAVY_ROWS = 2000


@dataclass(frozen=True)
class Target:
    """How many times faster than the fastest peer the task must be, on pandas and on polars."""

    task: Task
    shape: Shape
    goal: float


SHORT, LONG = one_group(1000), one_group(100_000)
MAIN_SHAPES = (SHORT, LONG, grouped(1000, 200, 1800), grouped(20_000, 5, 30))
MANY_GROUPS = grouped(100_000, 50, 150)
SERIES_MEAN = replace(tasks.CLOSED_MEAN, peers=native.SERIES_MEAN, method="t")
SECTIONS = {
    "Bootstrap of the median and the mean": [
        Target(task, shape, times)
        for task, targets in ((tasks.MEDIAN, (80, 4000, 1500, 2000)), (tasks.MEAN, (8, 150, 40, 18)))
        for shape, times in zip(MAIN_SHAPES, targets, strict=True)
    ],
    "Closed forms": [
        Target(SERIES_MEAN, SHORT, 1),
        Target(SERIES_MEAN, one_group(10_000_000), 2),
        Target(replace(tasks.CLOSED_MEAN, peers=native.GROUPED_MEAN, method="t"), MANY_GROUPS, 1.5),
    ],
}


def describe(shape):
    if shape.key:
        return f"{shape.groups:,} groups of {shape.smallest:,} to {shape.largest:,}"
    return f"{shape.cells:,} rows"


def check(task, interface, peer, shape):
    """Whether both give the same interval, and the cell that says so."""
    if task.method is None:
        return True, "peer gives none"
    if not task.resampled:
        peer = task.peers[0]  # The polars group-by alone gives no interval; the one in pandas does.
    part = shape.part(0).shortened(CHECKED_HEAVY_ROWS if task.heavy else CHECKED_ROWS)
    difference = disagreement(task, interface, peer, part)
    return agrees(task, difference), f"{verdict(agrees(task, difference))} ({difference:.0%})"


def measure(target, interface, stopwatch, fastest_peer):
    task, shape, goal = target.task, target.shape, target.goal
    ours = stopwatch.ours(task, interface, shape)
    peer, theirs = fastest_peer(task, task.peers_on(interface.host), shape)
    same, remark = check(task, interface, peer, shape)
    ratio = theirs.seconds / ours.seconds
    met = same and ratio >= goal
    return met, (ours, peer.name, theirs, number(ratio), number(goal), verdict(met), remark)


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="timed calls for each median (3)")
    parser.add_argument("--seconds", type=float, default=0.2, help="length of a scaled call's part (0.2)")
    options = parser.parse_args()
    stopwatch = Stopwatch(options.repeats, 2 * options.repeats * options.seconds, options.seconds)
    fastest_peer = cache(stopwatch.fastest_peer)

    console.print_machine(*peers.LIBRARIES)
    print(
        "\nLognormal data in shuffled rows, new for every call. Ours has its defaults; peers have 9,999"
        " resamples and their cheapest method. A time marked * is scaled from some groups or resamples."
        ' "Same interval" gives both the peer\'s method on a part of the data, and shows how far apart the'
        " bounds are as a share of the width."
    )
    results, failed = [], False
    for title, targets in SECTIONS.items():
        table = Table(
            *(title, "Call", "Data", "Interface", "Ours", "Fastest peer", "Its time"),
            *("Times faster", "Target", "Met", "Same interval"),
        )
        for target in targets:
            for interface in interfaces.usual(target.shape, target.task.call):
                label = (str(target.task.call), describe(target.shape), str(interface))
                if not console.selected(options.filters, title, *label):
                    continue
                try:
                    met, cells = measure(target, interface, stopwatch, fastest_peer)
                except Exception as error:
                    met, cells, failed = False, [console.failure(error)], True
                table.add(*label, *cells)
                results.append(met)
    print(f"\n{sum(results)} of {len(results)} targets met.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
