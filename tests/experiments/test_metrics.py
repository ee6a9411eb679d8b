"""A dict of `Metric` in `compare` and `summary`."""

import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import polars as pl
import pytest

from ci_accessor import Metric
from ci_accessor.hosts.polars.table import TableQuery
from tests.distributed.checks import assert_as_pandas
from tests.experiments.data import OF_MOMENTS, assert_alike, ends, experiment, frame
from tests.harness import Pandas, PolarsStreaming, call

METRICS = OF_MOMENTS | {
    "gappy": Metric("gappy"),
    "said yes": Metric("answer", positive="yes", covariates="plan"),
    "p90": Metric("x", "p90", n_resamples=2999),
}


@pytest.mark.parametrize("design", [{}, {"cluster": "store", "weights": "w", "alternative": "less"}])
def test_each_metric_is_compared_as_it_would_be_alone(design):
    data, ask = experiment(), call.compare("arm", "a", effect="lift", details=True, **design)
    rows = Pandas()(data, ask.using(statistic=METRICS), "g", None)
    assert list(rows[0])[:4] == ["g", "arm", "metric", "estimate"]
    for name, metric in METRICS.items():
        alone = Pandas()(data, ask.using(statistic=metric.statistic, **metric.keywords), "g", metric.column)
        for row, other in zip([row for row in rows if row["metric"] == name], alone, strict=True):
            assert_alike(row, other)


def test_each_metric_leaves_out_only_its_own_missing_rows(host):
    data, metrics = (
        experiment(),
        {"all": Metric("x"), "some": Metric("gappy"), "two": Metric("x", "corr", other="gappy")},
    )
    some = np.count_nonzero(~np.isnan(data["gappy"]))
    for ask in (call.summary(metrics), call.compare("arm", "a", metrics, n_resamples=999)):
        assert [row["n"] for row in host(data, ask, column=None)] == [600, some, some]


def test_a_readout_is_the_same_on_every_host(host):
    ask = call.compare("three", statistic=METRICS, effect=["difference", "lift"], adjust="bonferroni", details=True)
    assert_as_pandas(host, experiment(), ask, "g", None)


def test_bonferroni_counts_groups_arms_metrics_and_effects():
    ask = call.compare("three", "a", OF_MOMENTS, effect=["difference", "lift"])
    table, by_hand = (
        own(frame().groupby("g").ci) for own in (ask.using(adjust="bonferroni"), ask.using(confidence=1 - 0.05 / 24))
    )
    assert table["upper"].tolist() == pytest.approx(by_hand["upper"].tolist())


@pytest.mark.parametrize(
    ("statistics", "keywords"),
    [({"a": Metric("answer", positive="yes")}, {}), (["mean"], {"positive": "yes"})],
    ids=["metrics", "positive"],
)
def test_a_summary_has_a_row_for_each_confidence(host, statistics, keywords):
    data = experiment()
    rows = host(data, call.summary(statistics, [0.8, 0.99], **keywords), "g", "answer" if keywords else None)
    alone = [host(data, call.proportion(confidence), "g", "bought") for confidence in (0.8, 0.99)]
    assert [ends(row) for row in rows] == [pytest.approx(ends(own[group])) for group in (0, 1) for own in alone]


def test_a_metrics_keyword_replaces_the_calls():
    df = frame()
    table = df.ci.compare("arm", "a", {"with": Metric("x"), "without": Metric("x", covariates=None)}, covariates="pre")
    alone = [df.ci["x"].compare("arm", "a", covariates=own)["lower"].item() for own in ("pre", None)]
    assert table["lower"].tolist() == pytest.approx(alone)


def test_positive_leaves_out_missing_answers(host):
    data = {"arm": list("aaaabbbb"), "x": ["yes", "no", "maybe", None, "yes", "yes", "no", "no"]}
    row = host.one(data, call.compare("arm", "a", positive="yes"))
    assert (row["arm_estimate"], row["control_estimate"], row["n"]) == (0.5, pytest.approx(1 / 3), 7)


@pytest.mark.parametrize("by", [(), "g"])
def test_metrics_of_moments_stream_on_lazy_polars(monkeypatch, by):
    monkeypatch.setattr(TableQuery, "_evaluate", lambda *_: pytest.fail("the rows were gathered"))
    ask = call.compare("arm", statistic=OF_MOMENTS | {"said yes": Metric("answer", positive="yes")}, sequential=900)
    assert_as_pandas(PolarsStreaming(), experiment(), ask.using(effect=["difference", "lift"]), by, None)


@pytest.mark.parametrize(
    "ask",
    [
        call.compare("three", covariates=["gappy", "plan"], effect=["difference", "lift"], sequential=900),
        call.compare(against="pre", statistic="auc", labels="bought"),
    ],
)
def test_an_expression_gives_the_frames_rows(ask):
    df = pl.DataFrame(experiment())
    table = df.group_by("g", maintain_order=True).agg(ask(pl.col("x").ci)).explode("x").unnest("x")
    assert table.to_dicts() == [
        pytest.approx(row) for row in ask(df.group_by("g", maintain_order=True).ci["x"]).drop("column").to_dicts()
    ]


def test_a_metric_is_a_frozen_value():
    names = ["pre"]
    metric = Metric("x", covariates=names)
    names.append("plan")
    metric.keywords["covariates"].append("plan")
    assert {metric, pickle.loads(pickle.dumps(metric))} == {Metric("x", "mean", covariates=["pre"])}
    assert repr(metric) == "Metric('x', 'mean', covariates=['pre'])"
    with pytest.raises(FrozenInstanceError):
        metric.column = "y"
