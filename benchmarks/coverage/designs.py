"""How often the other defaults hold the truth, on data with the trouble that each is meant for.

A row's label is like "unequal clusters | mean(cluster) | 20 clusters".
"""

import math
import sys
import time

import numpy as np

from benchmarks import console
from benchmarks.console import Table, percent, verdict
from benchmarks.coverage.helpers.families import generator
from benchmarks.coverage.helpers.simulation import CONFIDENCE, covers, our_bounds
from benchmarks.coverage.helpers.troubles import DESIGNS

LEAST_COVERAGE = 0.9
PROMISED_FROM = {"rows": 50, "pairs": 50, "clusters": 20}
FIRST_BATCH = 100


def simulate(design, call, truth, size, options):
    """For each sample, whether it was covered and whether it had a note. A slow call gets fewer samples."""
    columns = design.draw(generator(design.trouble, size), options.samples, size)
    covered, noted = np.empty(0, bool), np.empty(0, bool)
    batch, start = FIRST_BATCH, time.perf_counter()
    while batch >= min(FIRST_BATCH, options.samples - len(covered)) > 0:
        rows = slice(len(covered), len(covered) + batch)
        part = {name: values[rows] if values.ndim == 2 else values for name, values in columns.items()}
        lower, upper, notes = our_bounds(part, call)
        covered, noted = np.append(covered, covers(lower, upper, truth)), np.append(noted, notes)
        affordable = len(covered) * options.seconds / (time.perf_counter() - start)
        batch = int(min(affordable, options.samples)) - len(covered)
    return covered, noted


def judge(covered, noted):
    if covered.mean() >= LEAST_COVERAGE:
        return "yes"
    if (covered | noted).mean() >= CONFIDENCE or covered[~noted].mean() >= LEAST_COVERAGE:
        return "by its notes"
    return verdict(False)


def cells(covered, noted):
    coverage = covered.mean()
    error = math.sqrt(coverage * (1 - coverage) / len(covered))
    silent = covered[~noted].mean() if not noted.all() else math.nan
    return f"{len(covered):,}", percent(coverage), percent(error), percent(noted.mean()), percent(silent)


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--samples", type=int, default=2000, help="samples in a cell (2000)")
    parser.add_argument("--seconds", type=float, default=2, help="cut a cell short after this; inf for never (2)")
    options = parser.parse_args()
    console.print_machine()
    print(
        "\nDefault 95% intervals; a missing bound is a miss. From 20 clusters or 50 rows the target is"
        ' 90%, or a note: "by its notes" means that the rows without a note reach 90%, or that at most 5% of'
        " all rows miss without one."
    )
    table = Table(
        *("Coverage of the other defaults", "Data", "Call", "Size", "Samples", "Coverage", "Standard error"),
        *("With a note", "Coverage without a note", "Met"),
    )
    verdicts, failed = [], False
    for design in DESIGNS:
        for (call, truth), size in ((pair, size) for pair in design.truths for size in design.sizes):
            label = (design.trouble, str(call), f"{size} {design.unit}")
            if not console.selected(options.filters, *label):
                continue
            try:
                outcome = simulate(design, call, truth, size, options)
            except Exception as error:
                table.add(*label, console.failure(error))
                failed = True
                continue
            verdicts.append(judge(*outcome) if size >= PROMISED_FROM[design.unit] else "-")
            table.add(*label, *cells(*outcome), verdicts[-1])
    judged = len(verdicts) - verdicts.count("-")
    print(f"\nOf {judged} cells with a target, {verdicts.count('yes')} reach 90% and", end=" ")
    print(f"{verdicts.count('by its notes')} more meet it by their notes.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
