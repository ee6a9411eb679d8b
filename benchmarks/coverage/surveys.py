"""How often the defaults hold the truth in subgroups of surveys, by repeated sampling of California's schools.

A row's label is like "districts by size | 80 | enroll | total()".
"""

from itertools import product

from benchmarks import console
from benchmarks.console import Table, number, percent, verdict
from benchmarks.coverage.helpers.families import generator
from benchmarks.coverage.helpers.schools import (
    CLUSTERED,
    QUESTIONS,
    STRATIFIED,
    STRATIFIED_CLUSTERS,
    WITH_A_GIANT,
    coverage,
)

LEAST, MOST = 0.92, 0.98
# The smaller size leaves a little over 30 units in the smaller subgroup.
SIZES = {STRATIFIED: (80, 300), CLUSTERED: (70, 200), STRATIFIED_CLUSTERS: (50, 120), WITH_A_GIANT: (70,)}


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--samples", type=int, default=2000, help="samples in a cell (2000)")
    parser.add_argument("--resampled", type=int, default=500, help="samples in a cell of a bootstrap (500)")
    options = parser.parse_args()
    console.print_machine()
    print(f"\nDefault 95% intervals; a missing bound is a miss. The target is {LEAST:.0%} to {MOST:.0%}.")
    table = Table(
        *("Coverage in subgroups", "Survey", "Units drawn", "Column", "Call", "Subgroup", "Its units"),
        *("Coverage", "Median width", "With a note", "Met"),
    )
    met = []
    for survey, sizes in SIZES.items():
        for size, (column, call, truth) in product(sizes, QUESTIONS):
            label = (survey.name, str(size), column, str(call))
            if not console.selected(options.filters, *label):
                continue
            count = options.resampled if "n_resamples" in call.keywords else options.samples
            samples = survey.draw(generator(survey.name, size), count, size)
            for row in coverage(survey, samples, column, call, truth):
                met.append(LEAST <= row["coverage"] <= MOST)
                subgroup = ("poor" if row["poor"] else "not poor", number(row["units"]))
                figures = (percent(row["coverage"]), number(row["width"]), percent(row["noted"]))
                table.add(*label, *subgroup, *figures, verdict(met[-1]))
    print(f"\n{sum(met)} of {len(met)} cells meet the target.")


if __name__ == "__main__":
    main()
