"""Arms that share clusters, or a series in time, are deleted and resampled together."""

import numpy as np
import pytest
from scipy import signal

from tests.contract.checks import assert_same, bounds, close, midhinge, take
from tests.harness import Pandas, call

STATISTICS = [
    *(("x", name, {}) for name in ("mean", "geometric_mean", "median", "p80", "std", "var", "iqr", "mad", "gini")),
    *(("x", name, {}) for name in ("cv", "skew", "kurtosis", midhinge)),
    ("x", "trimmed_mean", {"trim": 0.1}),
    ("x", "ratio", {"other": "y"}),
    ("x", "corr", {"other": "y"}),
    ("x", "corr", {"other": "y", "kind": "spearman"}),
    ("x", "auc", {"labels": "flag"}),
    ("flag", "proportion", {}),
    ("events", "proportion", {"trials": 50}),
    ("events", "rate", {"exposure": "y"}),
]
DESIGNS = {"clusters": {}, "strata": {"strata": "topic"}, "subgroup": {"population": 5000}}


def twins(questions, copies=1):
    """Two models that answer alike, ten times a question. The new one's rows come `copies` times."""
    rng = np.random.default_rng(questions)
    question = np.arange(10 * questions) // 10
    x = rng.lognormal(rng.normal(1, 0.5, questions)[question], 0.2)
    rows = {"question": question, "topic": question % 2, "x": x, "y": x + rng.lognormal(1, 0.5, len(x))}
    rows |= {"flag": x + rng.normal(size=len(x)) > 3, "events": rng.poisson(x), "g": question % 5 > 0}
    position = np.arange((1 + copies) * len(x))
    return take(rows, position % len(x)) | {"new": position >= len(x)}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("questions", [40, 300])
@pytest.mark.parametrize(("column", "statistic", "keywords"), STATISTICS)
def test_what_the_arms_share_cancels(column, statistic, keywords, questions, design):
    """Arms of unlike lengths must still get the same resamples."""
    host, data = Pandas(), twins(questions, copies=2)
    ask = call.compare("new", False, statistic, n_resamples=199, cluster="question", **keywords, **DESIGNS[design])
    by = "g" if design == "subgroup" else ()
    together = host(data, ask, by, column)[-1]
    apart = host(data | {"question": data["question"] + 1000 * data["new"]}, ask, by, column)[-1]
    assert together["estimate"] == pytest.approx(apart["estimate"])
    # These combine the arms' own bounds, which lean to one side, and that part does not cancel.
    share = 0.35 if statistic in ("proportion", "rate", "geometric_mean", "auc") else 0.1
    assert together["upper"] - together["lower"] < share * (apart["upper"] - apart["lower"])


@pytest.mark.parametrize(("statistic", "keywords"), [("geometric_mean", {}), ("auc", {"labels": "flag"})])
def test_resamples_of_equal_arms_cancel_exactly(statistic, keywords):
    ask = call.compare("new", False, statistic, method="percentile", n_resamples=199, cluster="question", **keywords)
    assert bounds(Pandas().one(twins(40, copies=2), ask)) == close(0, 0, abs=1e-6)


@pytest.mark.parametrize("method", ["percentile", "basic", "normal", "bca", "auto"])
@pytest.mark.parametrize("effect", ["difference", "lift"])
def test_resampling_shared_clusters_agrees_with_the_jackknife(two_hosts, effect, method):
    data = twins(150)
    data["x"] += data["new"] * np.random.default_rng(0).normal(0.2, 0.5, 150)[data["question"]]
    data = take(data, np.random.default_rng(1).random(3000) < 0.3)
    ask = call.compare("new", False, effect=effect, cluster="question")
    wanted = two_hosts.one(data, ask.using(method="jackknife"))
    row = two_hosts.one(data, ask.using(method=method))
    assert bounds(row) == close(*bounds(wanted), abs=0.08 * (wanted["upper"] - wanted["lower"]))


@pytest.mark.parametrize("statistic", ["mean", "median", "std", midhinge])
def test_shared_clusters_in_any_order_on_every_host(host, statistic):
    data = take(twins(40), np.random.default_rng(0).random(800) < 0.5)
    ask = call.compare("new", False, statistic, cluster="question", n_resamples=199)
    shuffled = take(data, np.random.default_rng(1).permutation(len(data["x"])))
    assert_same(host(shuffled, ask, "topic"), Pandas()(data, ask, "topic"))


def autoregressive(n, seed):
    return signal.lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=n))


AR_ERROR = 1 / (0.2 * np.sqrt(2000))  # Of the mean of 2,000 such values.


@pytest.mark.parametrize("block", [40, "auto"])
def test_blocks_keep_the_dependence_within_arms(host, block):
    data = {"x": autoregressive(4000, 0), "new": np.arange(4000) // 500 % 2 == 1}
    row = host.one(data, call.compare("new", False, block=block, n_resamples=999, details=True))
    assert row["estimate"] == pytest.approx(data["x"][data["new"]].mean() - data["x"][~data["new"]].mean())
    assert row["upper"] - row["lower"] == pytest.approx(2 * 1.96 * np.sqrt(2) * AR_ERROR, rel=0.3)
    assert row["block"] == 40 or block == "auto"


@pytest.mark.parametrize("statistic", ["mean", "median", "iqr", "std", midhinge])
def test_blocks_cancel_the_drift_of_arms_that_alternate(two_hosts, statistic):
    row = np.arange(3000)
    data = {"x": autoregressive(1000, 0).repeat(3) + 0.01 * np.sin(row), "new": row % 3 == 0}
    ask = call.compare("new", False, statistic, n_resamples=299)
    blocked, plain = two_hosts.one(data, ask.using(block=30)), two_hosts.one(data, ask)
    assert blocked["upper"] - blocked["lower"] < 0.5 * (plain["upper"] - plain["lower"])


@pytest.mark.parametrize("statistic", ["mean", lambda x: x.mean(axis=-1)], ids=["mean", "function"])
@pytest.mark.parametrize("days", [np.arange(2000), np.random.default_rng(0).permutation(2000)], ids=["ids", "any ids"])
def test_blocks_of_pairs_follow_the_order_of_the_rows(two_hosts, statistic, days):
    base, gain = np.random.default_rng(2).normal(size=2000), autoregressive(2000, 1)
    data = {"x": np.append(base, base + gain), "new": np.arange(4000) >= 2000, "day": np.tile(days, 2)}
    row = two_hosts.one(data, call.compare("new", False, statistic, paired="day", block=40, n_resamples=499))
    assert row["upper"] - row["lower"] == pytest.approx(2 * 1.96 * AR_ERROR, rel=0.3)
