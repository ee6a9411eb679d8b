"""The targets for memory, growth and import time, each measured in a fresh process. Needs Linux's /proc.

A row's label is like "Memory and growth | bootstrap(mean) | 10,000 groups of 200 to 1,800 | pandas group-by".
"""

import multiprocessing
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import ci_accessor  # noqa: F401  (registers .ci)
from benchmarks import console
from benchmarks.calls import Call
from benchmarks.console import Table, duration, number, verdict
from benchmarks.speed.helpers.array_statistics import root_mean_square
from benchmarks.speed.helpers.interfaces import FRAMES, GROUP_BYS, ROLLING, SERIES, Interface
from benchmarks.speed.helpers.shapes import Shape, grouped, one_group

MB = 1e6
MEMORY_PER_INPUT, MEMORY_ALLOWANCE = 6, 300 * MB
MOST_GROWTH = 15
MOST_IMPORT_SECONDS = 0.4
REPEAT_UNDER_SECONDS = 2
LONG_WINDOW = 10_000

IMPORT_SCRIPT = """
import time, pandas, polars, pyarrow
values = pandas.Series(range(1000)) ** 0.5
start = time.perf_counter()
import ci_accessor
imported = time.perf_counter()
values.ci.bootstrap("mean")
called = time.perf_counter()
(values + 1).ci.bootstrap("mean")
print(imported - start, called - imported, time.perf_counter() - called)
"""


@dataclass(frozen=True)
class Case:
    """A call on `shape`, whose time is set against that on a tenth of it unless `grows` is false."""

    call: Call
    shape: Shape
    interface: Interface
    grows: bool = True
    also_reads: tuple = ()

    @property
    def label(self):
        shape = self.shape
        groups = f"{shape.groups:,} groups of {shape.smallest:,} to {shape.largest:,}"
        return str(self.call), groups if shape.key else f"{shape.cells:,} rows", str(self.interface)

    def frame(self, shape):
        return shape.frame(self.interface.host, ["x", *self.call.companions, *self.also_reads])

    def seconds(self, frame):
        start = time.perf_counter()
        self.interface.run(frame, self.shape.keys, ["x"], self.call)
        return time.perf_counter() - start


def _long_windows(frame, keys, values, call):
    return call.on(frame["x"].rolling(LONG_WINDOW).ci)


MEAN, MEDIAN = Call("bootstrap", "mean"), Call("bootstrap", "median")
MILLION, LARGE_GROUPS, SMALL_GROUPS = one_group(10**6), grouped(10_000, 200, 1800), grouped(200_000, 5, 30)
PANDAS, POLARS = 0, 1
CASES = (
    Case(MEAN, MILLION, SERIES[PANDAS]),
    Case(MEDIAN, MILLION, SERIES[POLARS]),
    Case(MEAN.using(method="bca"), MILLION, SERIES[POLARS]),
    Case(MEDIAN.using(method="bca"), MILLION, SERIES[PANDAS]),
    Case(Call("bootstrap", "corr", other="other"), MILLION, FRAMES[PANDAS]),
    Case(MEAN.using(cluster="cluster"), MILLION, FRAMES[POLARS]),
    Case(Call("bootstrap", "gini", method="bca", n_resamples=199), MILLION, SERIES[PANDAS]),
    Case(Call("bootstrap", root_mean_square, method="bca", n_resamples=999), one_group(200_000), SERIES[PANDAS]),
    Case(Call("bootstrap", "kurtosis"), one_group(10**7), SERIES[POLARS]),
    Case(Call("corr", other="other", kind="spearman"), one_group(10**7), FRAMES[PANDAS]),
    Case(MEAN, LARGE_GROUPS, GROUP_BYS[POLARS]),
    Case(MEDIAN, LARGE_GROUPS, GROUP_BYS[PANDAS]),
    Case(MEAN, SMALL_GROUPS, GROUP_BYS[PANDAS]),
    Case(MEDIAN, SMALL_GROUPS, GROUP_BYS[POLARS]),
    Case(Call("mean"), one_group(10**8), SERIES[PANDAS]),
    Case(Call("mean"), grouped(10**6, 50, 150), GROUP_BYS[POLARS]),
    Case(Call("median"), grouped(10**6, 50, 150), GROUP_BYS[PANDAS]),
    *(Case(Call("mean"), one_group(10**7), form, also_reads=("time",)) for form in ROLLING),
    Case(Call("median"), one_group(200_000), Interface("pandas", f"rolling({LONG_WINDOW})", _long_windows)),
    *(Case(call.using(n_resamples=10**7), one_group(1000), SERIES[PANDAS], grows=False) for call in (MEAN, MEDIAN)),
    *(
        Case(call.using(counts="a billion"), one_group(1000), FRAMES[POLARS], grows=False)
        for call in (Call("mean"), Call("median"), MEAN, MEDIAN)
    ),
)


def resident_bytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def measure(place):
    """In a fresh process: bytes of input, peak bytes beyond them, seconds, and seconds for a tenth."""
    case = CASES[place]
    if case.grows:
        case.seconds(case.frame(case.shape.part(0).shortened(2000)))
    frame = case.frame(case.shape)
    size = frame.estimated_size() if case.interface.host == "polars" else frame.memory_usage().sum()
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak that making the data reached.
    before = resident_bytes("VmRSS")
    seconds = case.seconds(frame)
    peak = resident_bytes("VmHWM") - before
    if not case.grows:
        return size, peak, seconds, None
    del frame
    if seconds < REPEAT_UNDER_SECONDS:  # The first call also paid for fresh pages, unlike the tenth's median.
        seconds = statistics.median([seconds, *(case.seconds(case.frame(case.shape)) for _ in range(2))])
    tenth = case.shape.part(0.1) if case.shape.key else case.shape.shortened(case.shape.cells // 10)
    return size, peak, seconds, statistics.median(case.seconds(case.frame(tenth)) for _ in range(3))


def cells(size, peak, seconds, tenth):
    limit = MEMORY_PER_INPUT * size + MEMORY_ALLOWANCE
    memory = (
        number(size / MB),
        number(peak / MB),
        number(limit / MB),
        verdict(peak <= limit),
        duration(seconds),
    )
    if tenth is None:
        return memory
    return (*memory, duration(tenth), number(seconds / tenth), verdict(seconds / tenth <= MOST_GROWTH))


def report_import():
    runs = [subprocess.check_output([sys.executable, "-c", IMPORT_SCRIPT], text=True).split() for _ in range(5)]
    imported, first, second = (statistics.median(map(float, times)) for times in zip(*runs, strict=True))
    table = Table("Import", "After pandas, polars and pyarrow", "Target", "Met", "First bootstrap", "Second")
    table.add(
        *(duration(imported), duration(MOST_IMPORT_SECONDS), verdict(imported <= MOST_IMPORT_SECONDS)),
        *(duration(first), duration(second)),
    )


def main():
    options = console.parser(__doc__).parse_args()
    console.print_machine()
    print(
        f"\nPeak memory beyond the input may be {MEMORY_PER_INPUT} times the columns used plus"
        f" {MEMORY_ALLOWANCE / MB:.0f} MB. Ten times the data may cost {MOST_GROWTH} times the time."
    )
    if console.selected(options.filters, "import"):
        report_import()
    title = "Memory and growth"
    table = Table(
        *(title, "Call", "Data", "Interface", "Input, MB", "Peak beyond it", "Limit", "Met"),
        *("Time", "For a tenth", "Growth", "Met"),
    )
    failed = False
    for place, case in enumerate(CASES):
        if console.selected(options.filters, title, *case.label):
            try:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    table.add(*case.label, *cells(*fresh.submit(measure, place).result()))
            except Exception as error:
                table.add(*case.label, console.failure(error))
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
