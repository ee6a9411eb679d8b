"""Long frames are summed chunk by chunk, in one of four ways by the number of cells. Short ones are not."""

import numpy as np
import pandas as pd
import pytest

from ci_accessor import Metric
from ci_accessor.engine import plan, summing
from tests.experiments.data import OF_MOMENTS, experiment
from tests.harness import call

CALLS = [
    (None, call.compare("arm", "a", OF_MOMENTS, effect=["difference", "lift"], details=True)),
    (None, call.summary({"x": Metric("gappy"), "yes": Metric("answer", positive="yes"), "huge": Metric("huge")})),
    ("x", call.compare("three", sequential=1000, adjust="bonferroni")),
    ("x", call.compare("arm", "a", effect="hedges_g", counts="visits")),
    ("x", call.compare(against="gappy")),
    ("tiny", call.compare("arm", "a", covariates="late")),
    ("bought", call.compare("arm", "a", effect="odds_ratio")),
    ("orders", call.proportion(trials="visits")),
    ("orders", call.rate(exposure="visits")),
    ("x", call.slope("gappy")),
    ("x", call.score(["r2", "rmse"], labels="gappy")),
    ("bought", call.score(["f1", "mcc"], labels="high")),
]


@pytest.mark.parametrize("groups", [1, 2, 20, 300])
@pytest.mark.parametrize(("column", "ask"), CALLS)
def test_chunks_give_the_numbers_of_whole_groups(monkeypatch, groups, column, ask):
    df = pd.DataFrame(experiment(9000))
    df = df.assign(g=df.index % groups, huge=df["x"] * 1e200, tiny=df["x"] * 1e-200, high=df["pre"] > 5)
    df["late"] = np.where(df.index < 3000, np.nan, df["pre"])  # The first chunks have none, and the last lack none.
    accessor = df.groupby("g").ci if groups > 1 else df.ci
    accessor = accessor if column is None else accessor[column]
    whole = ask(accessor)
    with monkeypatch.context() as patch:
        patch.setattr(plan, "MOST_SHORT_ROWS", 0)
        patch.setattr(summing, "_ROWS", 500)
        pd.testing.assert_frame_equal(ask(accessor), whole, rtol=1e-7, atol=0)
