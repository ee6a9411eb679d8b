"""What a call chooses when the user does not say."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import signal

from ci_accessor import Metric
from tests.harness import call


def rows(n=120):
    rng = np.random.default_rng(0)
    return {"x": rng.normal(size=n), "c": np.arange(n) // 3, "y": rng.random(n) < 0.5, "p": rng.random(n) < 0.5}


def test_a_summary_resamples_what_has_no_closed_form_under_its_design(host):
    mean, std = host(rows(), call.summary(["mean", "std"], cluster="c"))
    for row, ask in ((mean, call.mean(cluster="c")), (std, call.bootstrap("std", cluster="c"))):
        alone = host.one(rows(), ask)
        assert (row["lower"], row["upper"]) == pytest.approx((alone["lower"], alone["upper"]))


def test_a_summary_names_a_function_as_it_was_given(host):
    assert [row["statistic"] for row in host(rows(), call.summary([np.mean, np.nanmean]))] == ["mean", "nanmean"]


def test_a_score_picks_the_columns_that_can_hold_the_labels(host):
    found = host(rows() | {"name": ["a", "b"] * 60}, call.score("f1", labels="y"), column=None)
    assert [row["column"] for row in found] == ["p"]


def test_a_misspelt_metric_shows_no_inner_name(host):
    with pytest.raises(KeyError, match=r"`column`: there is no column 'z'"):
        host(rows(), call.summary({"x": Metric("x"), "z": Metric("z")}), column=None)


def test_a_trend_is_not_taken_for_memory():
    noise = signal.lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=300))
    df = pd.DataFrame({"flat": noise, "rising": noise + 0.05 * np.arange(300), "t": np.arange(300)})
    table = df.ci[["flat", "rising"]].bootstrap("slope", other="t", block="auto")
    flat, rising = table["upper"] - table["lower"]
    assert rising == pytest.approx(flat)


def test_sequential_bounds_are_refused_for_rolling_windows():
    series = pd.Series(rows()["x"])
    assert series.expanding().ci.mean(sequential=100)["lower"].notna().any()
    with pytest.raises(ValueError, match=r"Use expanding\(\)"):
        series.rolling(30).ci.mean(sequential=100)
    frame = pl.DataFrame({"x": series}).with_row_index("t")
    assert frame.rolling("t", period="500i").ci["x"].mean(sequential=100)["lower"].is_not_null().any()
    with pytest.raises(ValueError, match=r"collect\(\) the frame"):
        frame.lazy().rolling("t", period="30i").ci["x"].mean(sequential=100)
