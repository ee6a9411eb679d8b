"""How often the defaults for experiments hold the truth, in simulated A/A and A/B tests.

A row's label is like "covariates | revenue | 2000 | 50% | A/B | lift".
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from benchmarks import console
from benchmarks.console import Table, number, percent, verdict
from benchmarks.coverage.helpers import trials
from benchmarks.coverage.helpers.families import generator
from benchmarks.coverage.helpers.simulation import covers
from ci_accessor import ci

TESTS = {"A/A": 0.0, "A/B": 0.2}
KEYWORDS = {
    trials.orders: {"statistic": "ratio", "other": "visits"},
    trials.stores: {"cluster": "store"},
    trials.regions: {"cluster": "store"},
}
ADJUSTED = {
    trials.normal: [(40, 0.5), (400, 0.1)],
    trials.revenue: [(400, 0.5), (1000, 0.1)],
    trials.conversion: [(200, 0.5), (1000, 0.2)],
    trials.orders: [(100, 0.5), (500, 0.1)],
    trials.cohorts: [(200, 0.2)],
    trials.stores: [(400, 0.5)],
    trials.regions: [(400, 0.5)],
}
WATCHED = [
    (trials.normal, 0.5, None),
    (trials.conversion, 0.5, None),
    (trials.revenue, 0.5, None),
    (trials.revenue, 0.1, None),
    (trials.orders, 0.5, "pre"),
]
WATCHED_EFFECTS = [("A/A", "difference"), ("A/B", "difference"), ("A/B", "lift")]
LOOKS, PLANNED = 100, 1000
SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape) - 1,
}


def draw(data, samples, n, share, test):
    rng = generator(f"{data.__name__} {test}", n)
    arm = trials.arms(rng, samples, n, share)
    columns, treated, control = data(rng, arm, TESTS[test])
    return columns | {"arm": arm}, {"difference": treated - control, "lift": treated / control - 1}


def width(bounds):
    return np.nanmedian(bounds[1] - bounds[0])


def covariates(samples, wanted):
    for (data, sizes), test, effect in product(ADJUSTED.items(), TESTS, ("difference", "lift")):
        for n, share in sizes:
            if wanted(*(label := (data.__name__, str(n), f"{share:.0%}", test, effect))):
                columns, truths = draw(data, samples, n, share, test)
                keywords = KEYWORDS.get(data, {}) | {"effect": effect}
                adjusted = trials.compared(columns, covariates="pre", **keywords)
                covered = covers(*adjusted, truths[effect]).mean()
                relative = width(adjusted) / width(trials.compared(columns, **keywords))
                yield label, covered, f"{relative:.2f} of unadjusted", 0.93 <= covered <= 0.97


def at_all_looks(lower, upper, truth, plain):
    # The first looks may have too few rows for bounds. That decides nothing, so only at the last is it a miss.
    covered = (covers(lower[-1], upper[-1], truth) & ~((lower > truth) | (upper < truth)).any(axis=0)).mean()
    relative = width((lower[-1], upper[-1])) / width(plain)
    return covered, f"{relative:.2f} of one look's", covered >= 0.94 and relative <= 1.65


def sequential(samples, wanted):
    for (data, share, covariate), (test, effect) in product(WATCHED, WATCHED_EFFECTS):
        name = data.__name__ + ", adjusted" * bool(covariate)
        if wanted(*(label := (name, str(PLANNED), f"{share:.0%}", test, effect))):
            columns, truths = draw(data, samples, PLANNED, share, test)
            columns = {name: values for name, values in columns.items() if name != "pre" or covariate}
            keywords = KEYWORDS.get(data, {}) | {"effect": effect, "covariates": covariate}
            lower, upper = trials.at_looks(columns, LOOKS, sequential=PLANNED, **keywords)
            yield label, *at_all_looks(lower, upper, truths[effect], trials.compared(columns, **keywords))


def expanding(samples, wanted):
    """One mean, with a look after every row."""
    for data in (trials.normal, trials.conversion, trials.revenue):
        if wanted(*(label := (data.__name__, str(PLANNED), "", "one arm", "mean"))):
            columns, _, truth = data(generator(data.__name__, PLANNED), np.zeros((samples, PLANNED), bool), 0)
            frame = pd.DataFrame({"x": columns["x"].ravel(), "sample": np.arange(samples).repeat(PLANNED)})
            groups = frame.groupby("sample")["x"]
            table, plain = ci(groups.expanding()).mean(sequential=PLANNED), ci(groups).mean()
            lower, upper = (table[side].to_numpy().reshape(samples, PLANNED).T for side in ("lower", "upper"))
            yield label, *at_all_looks(lower, upper, truth, (plain["lower"], plain["upper"]))


def odds_ratio(samples, wanted):
    for rate, (n, share), (test, truth) in product((0.05, 0.4), [(100, 0.5), (1000, 0.1)], [("A/A", 1), ("A/B", 2)]):
        if wanted(*(label := (f"rate of {rate:.0%}", str(n), f"{share:.0%}", test, "odds_ratio"))):
            arm = trials.arms(rng := generator(" ".join(label), n), samples, n, share)
            bounds = trials.compared({"x": trials.flags(rng, arm, rate, truth), "arm": arm}, effect="odds_ratio")
            covered = covers(*bounds, truth).mean()
            yield label, covered, number(width(bounds)), covered >= 0.925


def hedges_g(samples, wanted):
    for shape, (n, share), (test, truth) in product(SHAPES, [(40, 0.5), (400, 0.1)], [("A/A", 0), ("A/B", 0.8)]):
        if wanted(*(label := (shape, str(n), f"{share:.0%}", test, "hedges_g"))):
            arm = trials.arms(rng := generator(" ".join(label), n), samples, n, share)
            bounds = trials.compared({"x": SHAPES[shape](rng, arm.shape) + arm * truth, "arm": arm}, effect="hedges_g")
            covered = covers(*bounds, truth).mean()
            yield label, covered, number(width(bounds)), covered >= 0.925


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--samples", type=int, default=2000, help="samples in a cell (2000)")
    options = parser.parse_args()
    console.print_machine()
    print(
        "\nDefault 95% intervals. The targets are 93% to 97% with covariates; 94% at all of"
        f" {LOOKS} looks together, with at most 1.65 times the width; and otherwise 92.5%."
    )
    met = []
    for part in (covariates, odds_ratio, hedges_g, sequential, expanding):
        name = part.__name__
        table = Table(name, "Data", "Rows", "In the arm", "Test", "Effect", "Coverage", "Median width", "Met")
        for label, covered, wide, is_met in part(options.samples, partial(console.selected, options.filters, name)):
            met.append(is_met)
            table.add(*label, percent(covered), wide, verdict(is_met))
    print(f"\n{sum(met)} of {len(met)} cells meet the target.")


if __name__ == "__main__":
    main()
