"""Intervals that hold at all looks at once."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from tests.experiments.data import ends, experiment, frame, only
from tests.harness import call


def boundary(n, planned, alpha, *, one_sided=False):
    """In standard errors: where the likelihood ratio, mixed over normal or half-normal means, reaches 1 / alpha."""
    twice_log = -2 * np.log(alpha * (1 + one_sided))
    spread = (twice_log + np.log1p(twice_log)) * n / planned

    def mixture(z):
        both = np.exp(z * z * spread / (2 * (1 + spread))) / np.sqrt(1 + spread)
        return both * (2 * stats.norm.cdf(z * np.sqrt(spread / (1 + spread))) if one_sided else 1)

    return optimize.brentq(lambda z: mixture(z) - 1 / alpha, 0, 20)


@pytest.mark.parametrize("planned", [100, 600, 10_000])
def test_a_mean_follows_the_normal_mixture(any_host, planned):
    data = experiment()
    row = any_host.one(data, call.mean(method="t", sequential=planned))
    tail = stats.norm.sf(boundary(600, planned, 0.05))
    assert (row["lower"], row["upper"]) == pytest.approx(
        stats.ttest_1samp(data["x"], 0).confidence_interval(1 - 2 * tail)
    )
    assert (row["confidence"], row["adjust"]) == (0.95, "sequential")


def test_one_side_is_just_outside_the_half_normal_mixture():
    row = only(frame().ci["x"].mean(method="t", sequential=600, alternative="greater", details=True))
    z = stats.norm.isf(stats.t.sf((row["estimate"] - row["lower"]) / row["std_error"], row["df"]))
    assert 1 <= z / boundary(600, 600, 0.05, one_sided=True) < 1.01
    assert row["upper"] == np.inf


@pytest.mark.parametrize(
    ("column", "ask"),
    [
        ("bought", call.proportion()),
        ("orders", call.ratio("visits")),
        ("x", call.mean(weights="w")),
        ("x", call.compare("arm", "a", covariates="pre", effect="lift")),
        ("x", call.compare("arm", "a", cluster="store")),
        ("bought", call.compare("arm", "a")),
        ("x", call.compare(against="pre")),
    ],
)
def test_it_is_the_plain_interval_at_the_boundarys_confidence(column, ask):
    confidence = 1 - 2 * stats.norm.sf(boundary(600, 2000, 0.05))
    row, plain = (
        only(own(frame().ci[column])) for own in (ask.using(sequential=2000), ask.using(confidence=confidence))
    )
    assert ends(row) == pytest.approx(ends(plain))


def test_bonferroni_divides_the_chance_of_any_miss():
    both = frame().ci["x"].compare("three", sequential=600, adjust="bonferroni")
    by_hand = frame().ci["x"].compare("three", confidence=1 - 0.05 / 3, sequential=600)
    assert both["lower"].tolist() == pytest.approx(by_hand["lower"].tolist())
    assert set(both["adjust"]) == {"bonferroni, sequential"}


@pytest.mark.parametrize("ask", [call.mean(), call.compare("arm", "a"), call.compare(against="pre")])
def test_expanding_gives_every_look(ask):
    df, ask = frame(200), ask.using(sequential=150)
    table = ask(df.expanding().ci["x"])
    for n in (30, 200):
        assert ends(only(table.iloc[[n - 1]])) == pytest.approx(ends(only(ask(df[:n].ci["x"]))))


@pytest.mark.parametrize("ask", [call.mean(sequential=100), call.compare("arm", "a", sequential=100)])
def test_a_run_of_equal_values_decides_nothing_unless_they_are_booleans(host, ask):
    arm = list("ab") * 10
    for value in (0.0, 9.99):
        row = host.one({"x": [value] * 20, "arm": arm}, ask)
        assert (row["lower"], row["upper"]) == (None, None)
        assert "values that vary" in row["note"]
    assert 0 < host.one({"x": [False] * 20, "arm": arm}, ask)["upper"] < 1


def test_looking_after_every_row_misleads_only_without_it():
    samples, n = 500, 300
    df = pd.DataFrame({"x": np.random.default_rng(0).normal(size=samples * n), "g": np.arange(samples).repeat(n)})

    def ever_wrong(**keywords):
        table = df.groupby("g")["x"].expanding().ci.mean(**keywords)
        return ((table["lower"] > 0) | (table["upper"] < 0)).groupby("g").any().mean()

    assert ever_wrong(sequential=50) <= 0.05
    assert ever_wrong() > 0.4
