"""The readout of an experiment on Dask and on Spark."""

from ci_accessor import Metric
from tests.distributed.checks import assert_as_pandas
from tests.experiments.data import OF_MOMENTS, experiment
from tests.harness import call


def test_metrics_of_rows_equal_those_of_pandas(engine):
    metrics = {
        "by category": Metric("x", covariates=["plan", "gappy"]),
        "said yes": Metric("answer", positive="yes"),
        "p90": Metric("x", "p90"),
    }
    ask = call.compare("three", statistic=metrics, cluster="store", adjust="bonferroni", details=True)
    assert_as_pandas(engine, experiment(), ask, "g", None)


def test_columns_against_others_equal_those_of_pandas(engine):
    metrics = {"auc": Metric("x", "auc", labels="bought", against="pre"), "mean": Metric("x", against="gappy")}
    assert_as_pandas(engine, experiment(), call.compare(statistic=metrics), "g", None)


def test_metrics_of_moments_stream_however_large_the_group(engine, low_limits):
    ask = call.compare("three", statistic=OF_MOMENTS, effect=["difference", "lift"], sequential=50_000)
    assert_as_pandas(engine, experiment(24_000), ask, (), None)
