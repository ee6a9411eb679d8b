"""Slopes, and the correlations of all pairs.

The recorded figures are from statsmodels' `ols("mpg ~ wt")` on mtcars, its `wls` with the weights `hp`, and
`ols("weight ~ time")` on ChickWeight with `cov_type="cluster"` and `use_correction=False`.
"""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ci_accessor import ci
from tests.contract.checks import assert_same, close, numbers, sample, take
from tests.harness import Pandas, call

CARS, CHICKS = (
    pd.read_csv(Path(__file__).parents[1] / "statistics/reference/data" / name)
    for name in ("mtcars.csv", "chickweight.csv")
)


def test_equal_variances_as_in_statsmodels(any_host):
    row = any_host.one({"x": CARS["mpg"], "wt": CARS["wt"]}, call.slope(other="wt", method="t"))
    assert numbers(row) == close(-5.344471572722678, -6.486308237418261, -4.202634908027094)


def test_the_default_is_near_hc3():
    assert CARS["mpg"].ci.slope(CARS["wt"], details=True).std_error == pytest.approx(0.7381064462366206, rel=0.05)
    error = CHICKS["weight"].ci.slope(CHICKS["time"], details=True).std_error
    assert error == pytest.approx(0.28162796053335865, rel=0.002)


def test_weights_and_clusters_as_in_statsmodels():
    weighted = CARS["mpg"].ci.slope(CARS["wt"], weights=CARS["hp"], method="linearized", details=True)
    assert (weighted.estimate, weighted.std_error) == close(-4.568777279331847, 0.6528857516740709 * np.sqrt(32 / 31))
    clustered = CHICKS["weight"].ci.slope(CHICKS["time"], cluster=CHICKS["chick"], method="linearized", details=True)
    assert (clustered.estimate, clustered.std_error) == close(8.803039267694675, 0.524456257802239 * np.sqrt(50 / 49))


def test_clusters_are_deleted_in_turn_by_default():
    rest = (CHICKS[CHICKS["chick"] != chick] for chick in CHICKS["chick"].unique())
    changes = np.array([np.polyfit(own["time"], own["weight"], 1)[0] for own in rest]) - 8.803039267694675
    interval = CHICKS["weight"].ci.slope(CHICKS["time"], cluster=CHICKS["chick"])
    margin = stats.t.ppf(0.975, 49) * np.sqrt(49 * np.mean(changes**2))
    assert interval.upper - interval.estimate == pytest.approx(margin)


@pytest.mark.parametrize("dtype", [pa.date32(), pa.timestamp("ms", "Asia/Tokyo"), pa.duration("s")], ids=str)
def test_times_give_a_slope_per_day(any_host, dtype):
    days = np.arange(19_000, 19_040, dtype=np.int32)
    x = np.random.default_rng(0).normal(0.5 * days, 3)
    times = days if dtype == pa.date32() else days * np.int64(86_400 * (1000 if dtype.unit == "ms" else 1))
    row = any_host.one({"x": x, "t": pa.array(times).cast(dtype)}, call.slope(other="t"))
    assert row["estimate"] == pytest.approx(stats.linregress(days, x).slope)
    assert_same([row], Pandas()({"x": x, "t": days}, call.slope("t")), rel=1e-7)


def test_groups_without_a_slope_get_notes(two_hosts):
    data = {"g": [*"aaabbcccc"], "x": [1, 2, 4, 1, 2, 1, 3, 2, 5], "t": [7, 7, 7, 1, 2, 1, 2, 3, 4]}
    flat, short, fine = two_hosts(data, call.slope("t"), "g")
    assert (numbers(flat), numbers(short)) == ((None, None, None), close(1, None, None))
    assert "to vary" in flat["note"]
    assert (short["note"], fine["note"]) == ("needs at least 3 rows", None)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.floats(-1e5, 1e5))
def test_a_slope_follows_changes_of_unit_and_trend(trend, scale, origin):
    x, t = CARS["mpg"].to_numpy(), CARS["wt"].to_numpy()
    plain, moved = (numbers(own.to_dict()) for own in (ci(x).slope(t), ci(x + trend * t).slope(scale * (t + origin))))
    assert tuple(scale * end - trend for end in moved) == close(*plain, abs=1e-4)


def test_corr_gives_every_pair_from_its_own_complete_rows(host):
    data = sample(40, 50)
    data["y"][::7] = np.nan
    rows = host(data, call.corr(), "g", ["x", "y", "events"])
    pairs = combinations(["x", "y", "events"], 2)
    assert {(row["g"], row["column"], row["other"]) for row in rows} == {(g, *pair) for pair in pairs for g in "ab"}
    for row in rows:
        own = take(data, data["g"] == row["g"])
        assert row["estimate"] == pytest.approx(pd.DataFrame(own)[row["column"]].corr(pd.Series(own[row["other"]])))
        assert_same([row], Pandas()(own, call.corr(row["other"]), (), row["column"]))


def test_corr_of_one_column_names_the_remedy():
    with pytest.raises(TypeError, match="Give the other column"):
        CARS["mpg"].ci.corr()
