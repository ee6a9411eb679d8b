"""Every statistic, method, design, interface and shape of data, beside the fastest peer or code by hand.

One axis varies at a time around four base calls: the mean and the median, closed and bootstrapped.
A row's label is like "Shapes | bootstrap(mean) | power-law sizes | polars group-by".
"""

import sys
from dataclasses import replace
from functools import cache
from itertools import count

import ci_accessor  # noqa: F401  (registers .ci)
from benchmarks import console
from benchmarks.console import Table, number
from benchmarks.speed.helpers import interfaces, native, peers, tasks
from benchmarks.speed.helpers.shapes import grouped, one_group
from benchmarks.speed.helpers.timing import Stopwatch

WORST, NOTICED = 10, 0.05  # The worst ratios are listed among the calls that take this many seconds.
HOSTS_TAKE_TURNS_ABOVE = 1_000_000
MOST_ROLLING_MEDIAN_ROWS = 1_000_000


def base_tasks(shape):
    closed = (tasks.CLOSED_MEAN, tasks.CLOSED_MEDIAN)
    if shape.key:
        closed = (
            replace(closed[0], peers=native.GROUPED_MEAN),
            replace(closed[1], peers=native.GROUPED_MEDIAN),
        )
    return (*closed, tasks.MEAN, tasks.MEDIAN)


def next_prime(number):
    return next(n for n in count(number) if all(n % d for d in range(2, int(n**0.5) + 1)))


def middling(rows, **options):
    """Groups of about 1,000 rows, or two groups where the rows are too few for that."""
    groups = max(2, rows // 1000)
    return grouped(groups, rows // groups // 2, rows // groups * 3 // 2, **options)


def by_interface(rows):
    ways = (
        ("one group", one_group(rows), (*interfaces.SERIES, *interfaces.FRAMES, *interfaces.DEFERRED)),
        ("groups", middling(rows), (*interfaces.GROUP_BYS, *interfaces.DEFERRED, interfaces.OVER)),
    )
    for name, shape, forms in ways:
        yield from ((task, name, shape, form) for task in base_tasks(shape) for form in forms)


def by_window(rows):
    looped = (tasks.MEAN, tasks.MEDIAN)
    ways = (
        (tasks.CLOSED_MEAN, native.PERIOD_MEAN, interfaces.PERIODS, rows),
        (tasks.CLOSED_MEDIAN, native.PERIOD_MEDIAN, interfaces.PERIODS, rows),
        (tasks.CLOSED_MEAN, native.ROLLING_MEAN, interfaces.ROLLING, rows),
        (tasks.CLOSED_MEDIAN, native.ROLLING_MEDIAN, interfaces.ROLLING, min(rows, MOST_ROLLING_MEDIAN_ROWS)),
        (tasks.CLOSED_MEAN, native.EXPANDING_MEAN, interfaces.EXPANDING, rows),
    )
    for task, others, forms, length in ways:
        timed = replace(task, peers=others, also_reads=("time",))
        yield from ((timed, "time series", one_group(length), form) for form in forms)
    # No peer bootstraps periods, so the peers get the same number of groups of the same size.
    periods = grouped(max(1, rows // interfaces.WINDOW), interfaces.WINDOW, interfaces.WINDOW)
    for task in looped:
        yield from ((replace(task, also_reads=("time",)), "periods", periods, form) for form in interfaces.PERIODS)


def by_shape(rows):
    shapes = {
        "a few large groups": grouped(4, rows // 5, rows * 3 // 10),
        "many tiny groups": grouped(max(1, rows // 10), 5, 15),
        "power-law sizes": grouped(max(4, rows // 100), min(100, rows // 4), min(100, rows // 4), power_law=True),
        "string keys": middling(rows, key="string"),
        "two key columns": middling(rows, key="two columns"),
        "10% nulls": middling(rows, nulls=True),
        "heavy ties": middling(rows, ties=True),
        "prime size": one_group(next_prime(rows)),
        "500 columns": one_group(max(100, rows // 500), columns=500),
    }
    for place, (name, shape) in enumerate(shapes.items()):
        for turn, task in enumerate(base_tasks(shape), start=place):
            forms = interfaces.usual(shape, task.call)
            if rows > HOSTS_TAKE_TURNS_ABOVE:
                forms = [forms[turn % 2]]
            yield from ((task, name, shape, form) for form in forms)


def by_statistic(rows, every_interface):
    """The hosts share nearly all that differs between statistics, so by default they take turns."""
    ways = [("one group", one_group(rows), form) for form in interfaces.FRAMES]
    ways += [("groups", middling(rows), form) for form in (*interfaces.GROUP_BYS, *interfaces.DEFERRED)]
    for turn, task in enumerate((*tasks.CLOSED_FORMS, *tasks.BOOTSTRAPS)):
        for name, shape, form in ways if every_interface else [ways[turn % 2]]:
            if form.form != "expression" or not task.call.needs_all_groups:
                yield task, name, shape, form


def plan(options):
    for rows in options.rows:
        yield f"Interfaces, {rows:,} rows", by_interface(rows)
        yield f"Windows of {interfaces.WINDOW}, {rows:,} rows", by_window(rows)
        yield f"Shapes, {rows:,} rows", by_shape(rows)
        yield f"Statistics, methods and designs, {rows:,} rows", by_statistic(rows, options.every_interface)


def parse():
    parser = console.parser(__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 100_000], help="100 100000; also 10000000")
    parser.add_argument("--every-interface", action="store_true", help="run each statistic in groups too, in four ways")
    parser.add_argument("--repeats", type=int, default=3, help="timed calls for each median, if quick (3)")
    parser.add_argument("--seconds", type=float, default=0.04, help="length of a scaled call's part (0.04)")
    return parser.parse_args()


def main():
    options = parse()
    stopwatch = Stopwatch(options.repeats, options.repeats * options.seconds, options.seconds, drop_factor=3)
    fastest_peer = cache(stopwatch.fastest_peer)
    console.print_machine(*peers.LIBRARIES)
    print(
        "\nOurs has its defaults; peers have 9,999 resamples and their cheapest method. A time marked *"
        " is scaled from part of the groups, columns, rows or resamples. Code by hand validates nothing and"
        ' writes no notes, and a peer marked "alone" gives no interval.'
    )
    columns = ("Call", "Data", "Values", "Interface", "Ours", "Fastest peer", "Its time", "Times faster")
    results, failed = [], False
    for title, cases in plan(options):
        table = Table(title, *columns)
        for task, name, shape, interface in cases:
            if not console.selected(options.filters, title, str(task.call), name, str(interface)):
                continue
            label = (task.call, name, f"{shape.cells:,}", interface)
            try:
                ours = stopwatch.ours(task, interface, shape)
                peer, theirs = fastest_peer(task, task.peers_on(interface.host), shape)
            except Exception as error:
                table.add(*label, console.failure(error))
                failed = True
                continue
            ratio = theirs.seconds / ours.seconds
            cells = (*label, ours, peer.name, theirs, number(ratio))
            table.add(*cells)
            results += [(task.resampled, ratio, cells)] * (ours.seconds > NOTICED)

    results.sort(key=lambda result: result[1])
    for title, wanted in (("Worst ratios: bootstraps", True), ("Worst ratios: closed forms", False)):
        table = Table(title, *columns)
        for cells in [cells for resampled, _, cells in results if resampled == wanted][:WORST]:
            table.add(*cells)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
