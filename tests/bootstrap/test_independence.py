"""Wherever replicates are combined, their draws are independent, unless the rows are paired."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import ci_accessor  # noqa: F401
from tests.bootstrap import naive
from tests.bootstrap.naive import Problem

EFFECTS = {"difference": np.subtract, "ratio": np.divide, "lift": lambda a, b: (a - b) / np.abs(b)}


def assert_same_comparison(arm, control, label, method, interval, pool, **options):
    ids = [*range(len(arm)), *range(len(control))]
    frame = pd.DataFrame({"x": [*arm, *control], "arm": ["b"] * len(arm) + ["a"] * len(control), "id": ids})
    compare = partial(frame.sample(frac=1, random_state=0).ci["x"].compare, "arm", "a", label, **options)

    def fast(seed):
        table = compare(method=method, n_resamples=1000, seed=seed)
        return table["lower"].item(), table["upper"].item()

    naive.assert_same_bounds(fast, interval, pool, 1000, lumpy=label in naive.LUMPY, seeds=40)


@pytest.mark.parametrize(
    ("label", "sizes", "shift", "method", "effect"),
    [
        ("mean", (30, 30), 10, "percentile", "difference"),
        ("mean", (30, 30), 0, "percentile", "difference"),
        ("mean", (101, 101), 0, "basic", "difference"),
        ("mean", (12, 101), 1, "bca", "difference"),
        ("mean", (12, 101), 1, "percentile", "ratio"),
        ("mean", (61, 20), 1, "normal", "lift"),
        ("std", (61, 61), 10, "percentile", "ratio"),
        ("median", (30, 30), 0, "percentile", "difference"),
        ("median", (61, 40), 10, "percentile", "lift"),
        ("iqr", (40, 40), 0, "percentile", "difference"),
        ("mad", (30, 30), 0, "percentile", "difference"),
    ],
)
def test_arms_are_resampled_independently(label, sizes, shift, method, effect):
    """Arms of one size hold the same values but for the shift: shared draws would give no width."""
    arm, control = Problem.generate(label, sizes[0]).x + shift, Problem.generate(label, sizes[1]).x
    statistic, combine = naive.STATISTICS[label][3], EFFECTS[effect]
    pool = combine(naive.resample(statistic, [arm], seed=1), naive.resample(statistic, [control], seed=2))
    influences = np.append(
        naive.influence(lambda x: combine(statistic(x), statistic(control)), [arm]),
        naive.influence(lambda x: combine(statistic(arm), statistic(x)), [control]),
    )
    estimate = combine(statistic(arm), statistic(control))
    interval = partial(naive.bounds, method, estimate, influences=influences)
    assert_same_comparison(arm, control, label, method, interval, pool, effect=effect)


@pytest.mark.parametrize(
    ("label", "n", "method", "effect"),
    [
        ("mean", 15, "bca", "difference"),
        ("mean", 61, "percentile", "ratio"),
        ("std", 61, "percentile", "difference"),
        ("median", 40, "percentile", "difference"),
    ],
)
def test_paired_arms_are_resampled_as_pairs(label, n, method, effect):
    columns = Problem.generate("corr", n).columns
    of_arm = naive.STATISTICS[label][3]

    def statistic(arm, control):
        return EFFECTS[effect](of_arm(arm), of_arm(control))

    interval = partial(naive.bounds, method, statistic(*columns), influences=naive.influence(statistic, columns))
    pool = naive.resample(statistic, columns)
    assert_same_comparison(*columns, label, method, interval, pool, effect=effect, paired="id")


@pytest.mark.parametrize("n", [15, 101])
@pytest.mark.parametrize("statistic", ["mean", "median", "mad", np.mean], ids=["mean", "median", "mad", "function"])
def test_replicates_of_groups_are_independent(statistic, n):
    x = Problem.generate("mean", n).x
    frame = pd.DataFrame({"g": np.repeat([0, 1, 2], n), "x": np.concatenate([x, x + 10, x + 20])})
    table = frame.groupby("g")["x"].ci.replicates(statistic, 2000).reset_index()
    correlations = table.pivot(index="replicate", columns="g", values="estimate").corr().to_numpy()
    assert np.abs(correlations - np.eye(3)).max() < naive.SIGMAS * naive.SPREAD / np.sqrt(2000)


@pytest.mark.parametrize(("n", "size"), [(20, 4), (20, 150), (101, 10), (101, 200)])
@pytest.mark.parametrize("label", ["mean", "var", "ratio", "median", "iqr", "trimmed_mean"])
def test_size_sets_the_rows_in_a_resample(label, n, size):
    problem = Problem.generate(label, n)
    pool = naive.resample(
        problem.statistic, problem.columns, count=15_000, draw=lambda rng, b: rng.integers(n, size=(b, size))
    )
    naive.assert_same_distribution(problem.replicates(size=size), pool)
