"""How far the main cases are from the least that any method could take: one pass, or one sort, of the column."""

import statistics
import time

import numpy as np

from benchmarks import console
from benchmarks.console import Table, duration, number
from benchmarks.speed.helpers import interfaces, tasks
from benchmarks.speed.helpers.shapes import one_group
from benchmarks.speed.helpers.timing import Stopwatch
from benchmarks.speed.targets import MAIN_SHAPES, MANY_GROUPS, describe

CASES = (
    *((task, shape, np.sort) for task in (tasks.MEDIAN, tasks.MEAN) for shape in MAIN_SHAPES[1:]),
    (tasks.CLOSED_MEAN, one_group(10_000_000), np.sum),
    (tasks.CLOSED_MEAN, MANY_GROUPS, np.sum),
    (tasks.CLOSED_MEDIAN, MANY_GROUPS, np.sort),
)


def seconds(operation, rows):
    times = []
    for seed in range(5):
        column = np.random.default_rng(seed).lognormal(size=rows)
        start = time.perf_counter()
        operation(column)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    options = console.parser(__doc__).parse_args()
    console.print_machine()
    table = Table(
        "Beside one thread of NumPy, which ignores the groups", "Call", "Data", "Ours", "Floor", "Its time", "Ratio"
    )
    for task, shape, operation in CASES:
        if console.selected(options.filters, str(task.call), describe(shape)):
            interface, *_ = interfaces.usual(shape, task.call)
            ours, floor = Stopwatch(5, 5, 1).ours(task, interface, shape), seconds(operation, shape.cells)
            cells = (ours, f"np.{operation.__name__}", duration(floor), number(ours.seconds / floor))
            table.add(str(task.call), describe(shape), *cells)


if __name__ == "__main__":
    main()
