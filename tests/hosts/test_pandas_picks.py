"""On pandas, a Series, a function of the frame or `pd.col` stands for the column that `assign` would make of it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy import stats

import ci_accessor

HAS_COL = hasattr(pd, "col")
FORMS = {
    "series": lambda df: df["ms"] > 500,
    "function": lambda df: lambda rows: rows["ms"] > 500,
    "array from a function": lambda df: lambda rows: np.where(rows["ms"] > 500, True, False),
    **({"pd.col": lambda df: pd.col("ms") > 500} if HAS_COL else {}),
}
OBJECTS = {
    "frame": lambda df: df,
    "group-by": lambda df: df.groupby("route"),
    "as_index=False": lambda df: df.groupby("route", as_index=False),
    "sorting Grouper": lambda df: df.groupby(pd.Grouper(key="route", sort=True)),
    "resampler": lambda df: df.resample("10D", on="day"),
    "grouped resampler": lambda df: df.groupby("route").resample("10D", on="day"),
    "rolling": lambda df: df.rolling(8),
    "expanding": lambda df: df.expanding(3),
    "grouped rolling": lambda df: df.groupby("route").rolling(5),
}


@pytest.fixture
def df():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.permutation(40), unit="D")
    return pd.DataFrame({"route": rng.choice(["b", "a"], 40), "day": days, "ms": rng.uniform(0, 1000, 40)})


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", OBJECTS)
def test_as_an_assigned_column(df, kind, form):
    name, before = "value" if form.startswith("array") else "ms", df.copy()
    expected = OBJECTS[kind](df.assign(**{name: df["ms"] > 500})).ci[name].proportion()
    assert_frame_equal(OBJECTS[kind](df).ci[FORMS[form](df)].proportion(), expected)
    assert_frame_equal(df, before)


def test_against_scipy(df):
    row = df.groupby("route").ci[df["ms"] > 500].proportion().loc["a", "ms"]
    slow = df.loc[df["route"] == "a", "ms"] > 500
    expected = stats.binomtest(slow.sum(), len(slow)).proportion_ci(method="wilson")
    assert (row["lower"], row["upper"]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("labels", [np.arange(40), np.arange(40) % 3], ids=["unique", "repeated"])
def test_a_function_gets_the_rows_in_the_users_order(df, labels):
    df.index = labels
    found = df.resample("10D", on="day").ci[lambda rows: rows["ms"].diff()].mean()
    expected = df.assign(ms=df["ms"].diff()).resample("10D", on="day")["ms"].mean()
    np.testing.assert_allclose(found["estimate"], expected)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 11), min_size=1, unique=True))
def test_a_series_is_aligned_by_its_labels(labels):
    df, flags = pd.DataFrame({"g": [0, 1, 2] * 4}), pd.Series([label > 4 for label in labels], labels)
    found, expected = df.groupby("g").ci[flags].proportion(), flags.astype(float).reindex(df.index).groupby(df["g"])
    np.testing.assert_allclose(found["estimate"], expected.mean())
    assert found["n"].tolist() == expected.count().tolist()


def test_several_at_once(df):
    picks = ["ms", (df["ms"] > 500).rename("slow"), lambda rows: rows[["ms"]].add_suffix("/2") / 2]
    found = df.ci[picks].mean()["estimate"].to_dict()
    assert found == pytest.approx({"ms": df["ms"].mean(), "slow": (df["ms"] > 500).mean(), "ms/2": df["ms"].mean() / 2})


@pytest.mark.parametrize("form", ["function", *["pd.col"] * HAS_COL])
def test_companions_take_the_same_forms(df, form):
    df["x"] = np.arange(40.0)
    made = FORMS[form](df)
    assert_frame_equal(df.ci["x"].compare(made, False), df.assign(ms=df["ms"] > 500).ci["x"].compare("ms", False))
    found = df.ci.summary({"slow": ci_accessor.Metric(made)})
    assert found["estimate"].item() == pytest.approx((df["ms"] > 500).mean())


def test_a_list_of_series_is_several_columns(df):
    df["shift"] = np.arange(40) % 7
    found = df.ci["ms"].mean(cluster=[df["route"], lambda rows: rows["shift"]])
    assert_frame_equal(found, df.ci["ms"].mean(cluster=df["route"] + df["shift"].astype(str)))


def test_a_series_suits_a_frame_that_a_filter_has_emptied(df):
    assert df[df["ms"] < 0].ci[df["ms"] > 500].proportion()["n"].item() == 0


def test_apply_gets_the_made_columns(df):
    def slow_time(rows):
        return rows.loc[rows["slow"], "ms"].sum()

    found = df.ci[["ms", (df["ms"] > 500).rename("slow")]].apply(slow_time, 0.8, n_resamples=99)
    assert found["estimate"].item() == pytest.approx(df.loc[df["ms"] > 500, "ms"].sum())


def test_a_function_cannot_change_the_frame(df):
    def vandal(rows):
        rows.loc[:, "ms"] = 0.0
        rows["new"] = 1
        return rows["ms"]

    before = df.copy()
    df.ci[vandal].mean()
    assert_frame_equal(df, before)


def test_a_label_that_can_be_called_is_still_a_name():
    assert pd.DataFrame({max: [1, 2, 6]}).ci[max].mean()["estimate"].item() == 3
