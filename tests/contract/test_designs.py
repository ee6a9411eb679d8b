"""Keywords that say how the rows were drawn, and `adjust`."""

import numpy as np
import pytest
from scipy import signal, stats

from tests.contract.checks import (
    BOOTSTRAPS,
    CLOSED_FORMS,
    assert_same,
    bounds,
    close,
    numbers,
    sample,
    t_interval,
    take,
)
from tests.harness import call

WEIGHTED = {"x": [3, 5, 6, 9, 12], "w": [1, 2, 1, 3, 1]}


def counted(*sizes):
    """Rows with a count `k`, some of them zero, and the same rows repeated."""
    data = sample(*sizes)
    data["k"] = np.random.default_rng(1).integers(0, 5, sum(sizes))
    return data, take(data, np.repeat(np.arange(sum(sizes)), data["k"]))


@pytest.mark.quick
def test_counts_are_frequencies(any_host):
    row = any_host.one(WEIGHTED, call.mean(counts="w"))
    assert numbers(row) == close(7.25, 4.7720, 9.7280, abs=5e-5)
    assert row["n"] == 8


@pytest.mark.parametrize("scale", [1, 1e-6, 1e9])
def test_the_scale_of_weights_does_not_matter(any_host, scale):
    data = WEIGHTED | {"w": np.multiply(WEIGHTED["w"], scale)}
    row = any_host.one(data, call.mean(weights="w", method="linearized"))
    assert numbers(row) == close(7.25, 3.5689, 10.9311, abs=5e-5)
    assert row["n"] == 5
    assert row["n_effective"] > 0


@pytest.mark.quick
@pytest.mark.parametrize("users", [["ann", "bo", "cy"], [7, 2**62, 2**62 + 1]], ids=["text", "integer"])
def test_copies_within_a_cluster_add_nothing(any_host, users):
    row = any_host.one({"x": [2, 6, 13] * 10, "user": users * 10}, call.mean(cluster="user"))
    assert numbers(row) == close(7, -6.8311, 20.8311, abs=5e-5)
    assert row["n"] == 30
    assert row["note"]


@pytest.mark.parametrize(
    ("column", "ask"),
    [
        *CLOSED_FORMS,
        ("x", call.bootstrap("median")),
        ("x", call.ratio("y", method="fieller")),
        ("x", call.compare("flag", False)),
        ("x", call.summary(["mean", "p25", "std"])),
        ("events", call.proportion(trials=20)),
        ("flag", call.shares()),
    ],
)
def test_counts_give_what_repeated_rows_give(host, column, ask):
    data, repeated = counted(20, 40)
    assert_same(host(data, ask.using(counts="k"), "g", column), host(repeated, ask, "g", column))


@pytest.mark.parametrize(("column", "ask"), BOOTSTRAPS[1:])
def test_counts_give_the_bootstrap_of_repeated_rows(two_hosts, column, ask):
    data, repeated = counted(150)
    ask = ask.using(confidence=0.8, method="percentile", n_resamples=4999)
    row = two_hosts.one(data, ask.using(counts="k"), column=column)
    expected = two_hosts.one(repeated, ask, column=column)
    assert (row["estimate"], row["n"]) == close(expected["estimate"], expected["n"])
    assert bounds(row) == close(*bounds(expected), abs=0.15 * (expected["upper"] - expected["lower"]))


def test_counts_too_large_to_repeat(two_hosts):
    n = 8 * 10**12
    data = WEIGHTED | {"w": np.multiply(WEIGHTED["w"], 10**12)}
    error = np.std(np.repeat(WEIGHTED["x"], WEIGHTED["w"])) / np.sqrt(n)
    for ask in (call.mean(), call.bootstrap("mean")):
        row = two_hosts.one(data, ask.using(counts="w"))
        assert bounds(row) == close(*stats.norm.interval(0.95, 7.25, error), rel=0, abs=0.2 * error)
        assert row["n"] == n
    for ask in (call.quantile(0.7), call.bootstrap("p70")):
        assert numbers(two_hosts.one(data, ask.using(counts="w"))) == close(9, 9, 9)


@pytest.mark.parametrize("block", [40, "auto"])
def test_blocks_keep_the_dependence_of_a_series(host, block):
    # The mean of an AR(1) series with coefficient 0.8 has the standard error 1 / (0.2 sqrt(n)).
    series = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=2000))
    row = host.one({"x": series}, call.bootstrap("mean", block=block, n_resamples=999))
    assert row["estimate"] == pytest.approx(series.mean())
    assert row["upper"] - row["lower"] == pytest.approx(2 * 1.96 / (0.2 * np.sqrt(2000)), rel=0.3)


@pytest.mark.quick
def test_bonferroni_counts_every_group_and_column(host):
    data = sample(10, 20, 30)
    rows = host(data, call.mean(0.9, method="t", adjust="bonferroni"), "g", ["x", "y"])
    assert len(rows) == 6
    for row in rows:
        assert numbers(row) == close(*t_interval(data[row["column"]][data["g"] == row["g"]], 1 - 0.1 / 6))


@pytest.mark.parametrize(
    ("column", "ask"),
    [
        ("x", call.mean(alternative="greater")),
        ("x", call.quantile([0.25, 0.5])),
        ("x", call.bootstrap("mean")),
        ("x", call.summary(["mean", "std"])),
        ("x", call.compare("flag", False)),
        ("events", call.shares()),
    ],
)
def test_bonferroni_divides_the_risk_among_the_rows(host, column, ask):
    data = sample(40, 50, 60)
    rows = host(data, ask.using(adjust="bonferroni"), "g", column)
    stricter = host(data, ask.using(confidence=1 - 0.05 / len(rows)), "g", column)
    assert [bounds(row) for row in rows] == [close(*bounds(row)) for row in stricter]


def test_bonferroni_treats_each_confidence_apart(host):
    data = sample(20, 30)
    rows = host(data, call.summary(["mean"], [0.8, 0.9], adjust="bonferroni"), "g")
    expected = [host.one(take(data, data["g"] == key), call.mean(level)) for key in "ab" for level in (0.9, 0.95)]
    assert [numbers(row) for row in rows] == [close(*numbers(row)) for row in expected]
