"""Functions of whole frames, and polars expressions."""

import re
import tracemalloc
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from ci_accessor import ci
from ci_accessor.kernels import progress
from tests.contract.checks import assert_same, bounds, close, sample
from tests.harness import Pandas, Polars, PolarsLazy, PolarsStreaming, call

DATA, FEW = sample(40, 60), {"n_resamples": 99}
Means = namedtuple("Means", ["x", "y"])
on_polars = pytest.mark.parametrize("polars", [Polars(), PolarsLazy(), PolarsStreaming()], ids=lambda own: own.name)


def margin(rows):
    return 1 - rows["y"].to_numpy().sum() / rows["x"].to_numpy().sum()


def line(rows):
    return dict(zip(("slope", "intercept"), np.polyfit(rows["x"].to_numpy(), rows["y"].to_numpy(), 1), strict=True))


def means(rows):
    return Means(rows["x"].to_numpy().mean(), rows["y"].to_numpy().mean())


@pytest.mark.parametrize(
    ("library", "function", "terms"),
    [
        (pd, lambda rows: rows["x"].mean(), ["value"]),
        (pd, lambda rows: np.array(rows["x"].mean()), ["value"]),
        (pd, lambda rows: means(rows)._asdict(), ["x", "y"]),
        (pd, means, ["x", "y"]),
        (pd, lambda rows: np.array(means(rows)), ["0", "1"]),
        (pd, lambda rows: pd.Series(means(rows), [("x", 1), ("y", 2)]), ["x, 1", "y, 2"]),
        (pd, lambda rows: pd.DataFrame([means(rows)]), ["x", "y"]),
        (pl, lambda rows: rows.mean(), ["x", "y"]),
        (pl, lambda rows: pl.Series(means(rows)), ["0", "1"]),
    ],
)
def test_every_kind_of_result(library, function, terms):
    table = library.DataFrame({"x": DATA["x"], "y": DATA["y"]}).ci.apply(function, n_resamples=40)
    assert list(table.index if library is pd else table["term"]) == terms
    assert list(table["estimate"]) == pytest.approx(list(means(pd.DataFrame(DATA)))[: len(terms)])


@pytest.mark.parametrize("function", [lambda rows: "high", lambda rows: rows, lambda rows: np.eye(2)])
def test_other_results_are_refused(function):
    with pytest.raises(TypeError, match="must return a number"):
        pd.DataFrame(DATA).ci.apply(function)


@pytest.mark.parametrize("design", [{}, {"cluster": "events"}, {"strata": "flag"}, {"block": 4}], ids=str)
def test_every_host_gives_the_same_numbers(host, design):
    ask = call.apply(margin, n_resamples=40, **design)
    rows = host(DATA, ask, "g", ["x", "y"])
    assert list(rows[0])[:3] == ["g", "term", "estimate"]
    assert_same(rows, Pandas()(DATA, ask, "g", ["x", "y"]))


def test_bounds_agree_with_scipy():
    def slope(x, y, axis):
        x = x - x.mean(axis, keepdims=True)
        return (x * y).sum(axis) / (x * x).sum(axis)

    expected = stats.bootstrap((DATA["x"], DATA["y"]), slope, paired=True, random_state=0).confidence_interval
    row = Polars().one(DATA, call.apply(pl.cov("x", "y") / pl.col("x").var(), method="bca"), column=None)
    assert bounds(row) == close(*expected, abs=0.03 * np.ptp(expected))


@pytest.mark.parametrize(
    "design",
    [
        {"cluster": "user"},
        {"strata": "flag"},
        {"strata": "g", "population": "size"},
        {"strata": "g", "cluster": "user"},
    ],
    ids=str,
)
@pytest.mark.parametrize("by", [(), "half"])
def test_a_design_gives_a_mean_its_textbook_error(design, by):
    # Group a is nearly a census. Equal weights let a plain mean stand for the survey's.
    data = DATA | {"user": DATA["x"].argsort().argsort() // 3, "size": np.where(DATA["g"] == "a", 41, 6000)}
    data |= {"half": np.arange(100) % 2, "one": np.ones(100), "x": DATA["x"] * np.where(DATA["g"] == "a", 5, 1)}
    data["x"] = data["x"] - np.where(DATA["g"] == "a", 30, 0)
    ours = Polars()(data, call.apply(pl.col("x").mean(), n_resamples=1999, details=True, **design), by, None)
    textbook = Polars()(data, call.mean(method="jackknife", weights="one", details=True, **design), by)
    assert [row["std_error"] for row in ours] == pytest.approx([row["std_error"] for row in textbook], rel=0.12)


def test_terms_share_their_resamples():
    table = pd.Series(DATA["x"]).ci.apply(lambda x: {"once": x.mean(), "twice": 2 * x.mean()}, **FEW)
    assert bounds(table.loc["twice"]) == close(*(2 * end for end in bounds(table.loc["once"])))


def visits():
    rng = np.random.default_rng(0)
    user = np.arange(40).repeat(rng.integers(1, 6, 40))
    return {"user": np.char.add("u", user.astype(str)), "x": rng.normal(5, 1, len(user)), "side": user % 2}


@pytest.mark.parametrize("design", [{}, {"strata": "side"}], ids=str)
@pytest.mark.parametrize("library", [pd, pl])
def test_a_cluster_that_is_drawn_twice_counts_as_two(library, design):
    def outputs(rows):
        user, x = rows["user"].to_numpy(), rows["x"].to_numpy()
        return {"per user": x.sum() / len(set(user)), "of one": x[user == "u3"].sum() + x.sum()}

    data, keywords = visits(), {"cluster": "user", "method": "percentile", **design, **FEW}
    data["own"] = np.where(data["user"] == "u3", data["x"], 0)
    data["share"] = 1 / pd.Series(data["x"]).groupby(data["user"]).transform("size").to_numpy()
    frame = library.DataFrame(data)
    table = frame.ci.apply(outputs, **keywords)
    unlabelled = frame.ci.apply(lambda r: [r["x"].sum() / r["share"].sum(), r["own"].sum() + r["x"].sum()], **keywords)
    for end in ("lower", "upper"):
        assert list(table[end]) == pytest.approx(list(unlabelled[end]))


def test_the_share_of_one_cluster_keeps_its_true_label():
    frame = pl.DataFrame({"user": np.arange(30).repeat(2)})
    table = frame.ci.apply((pl.col("user") < 10).mean(), cluster="user", n_resamples=999)
    assert table["upper"].item() - table["lower"].item() == pytest.approx(2 * 2.05 * np.sqrt(2 / 9 / 29), rel=0.15)


def test_pandas_columns_come_as_the_user_has_them():
    frame = pd.DataFrame(
        {
            "g": [1, 1, 1, 2, 2, 2],
            "size": pd.Categorical([*"SLSLSS"], [*"SML"], ordered=True),
            "text": ["a", None, "c", "d", "e", "f"],
            "count": pd.array([1, None, 3, 4, 5, 6], "Int8"),
            "when": pd.date_range("2024", periods=6, tz="Asia/Tokyo"),
            "tags": [[1], [], [2, 3], [4], [5], [6]],
            7: [1, "mixed", 2.5, None, (1, 2), b"x"],
        }
    )
    seen = []
    frame.groupby("g").ci.apply(lambda rows: seen.append(rows) or 1, n_resamples=40)
    pd.testing.assert_frame_equal(seen[0], frame.drop(columns="g").head(3))
    assert all(rows.dtypes.equals(seen[0].dtypes) for rows in seen)


@on_polars
def test_polars_columns_come_as_the_user_has_them(polars):
    columns = {"size": pl.Series([*"SLS"], dtype=pl.Enum([*"SML"])), "kind": pl.Series([*"xyx"], dtype=pl.Categorical)}
    columns |= {"count": pl.Series([1, None, 3], dtype=pl.Int8), "tags": [[1], [], [2]], "point": [{"a": 1}] * 3}
    frame = pl.DataFrame(columns | {"price": pl.Series([1, 2, 3], dtype=pl.Decimal(5, 2)), "text": ["a", None, "c"]})
    seen, given = [], frame if polars.name == "polars" else frame.lazy()
    polars.collect(given.ci.apply(lambda rows: seen.append(rows) or 1, n_resamples=40))
    assert seen[0].equals(frame)
    assert all(rows.schema == frame.schema for rows in seen)


def test_the_function_cannot_change_the_callers_data_or_later_resamples():
    def vandal(rows):
        value = margin(rows)
        rows.iloc[:, 0] = 0.0
        rows.drop(columns="y", inplace=True)
        return value

    frame = pd.DataFrame(DATA)[["x", "y"]].head(30)
    before = frame.copy()
    assert frame.ci.apply(vandal, **FEW).to_numpy()[0, :3].tolist() == list(frame.ci.apply(margin, **FEW).iloc[0, :3])
    pd.testing.assert_frame_equal(frame, before)


def test_absent_terms_and_failures_are_counted():
    counted = {"absent": 0, "failed": 0}

    def fit(rows):
        if len(rows) == 60 and rows["x"].nunique() < 60:  # A resample.
            if 0 not in set(rows["x"]) and 1 not in set(rows["x"]):
                counted["failed"] += 1
                raise np.linalg.LinAlgError("Singular matrix")
            counted["absent"] += 0 not in set(rows["x"])
        return {"always": rows["x"].mean()} | ({"rare": rows["x"].std()} if 0 in set(rows["x"]) else {})

    notes = pd.DataFrame({"x": range(60)}).ci.apply(fit, n_resamples=199)["note"]
    lost = [int(re.search(r"in (\d+) of 199 resamples", note)[1]) for note in notes]
    assert lost == [counted["failed"], counted["failed"] + counted["absent"]]
    assert "LinAlgError: Singular matrix" in notes["always"]


def test_memory_does_not_grow_with_the_resamples_of_a_wide_frame():
    frame = pd.DataFrame(np.random.default_rng(0).random((1000, 200)))
    tracemalloc.start()
    try:
        frame.ci.apply(lambda rows: rows.iat[0, 0] * 0, method="percentile", n_resamples=200)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100e6  # All resamples together are 320 MB.


def test_progress_moves_within_one_group(monkeypatch):
    shares = []
    monkeypatch.setattr(progress.Progress, "advance", lambda self, share: shares.append(share))
    frame = pl.DataFrame({"g": np.arange(6000) % 2, "x": np.arange(6000.0)})
    frame.group_by("g").ci.apply(pl.col("x").mean(), n_resamples=999)
    assert max(shares) < 0.05
    assert sum(shares) == pytest.approx(1)


@pytest.mark.parametrize("library", [pd, pl])
def test_ctrl_c_is_not_taken_for_a_failed_fit(library):
    calls = []

    def interrupted(rows):
        calls.append(len(rows))
        if len(calls) == 5:
            raise KeyboardInterrupt
        return 1

    with pytest.raises(KeyboardInterrupt):
        library.DataFrame(DATA).ci.apply(interrupted)
    assert len(calls) == 5


@on_polars
def test_expressions_give_what_a_function_does(polars):
    slope = pl.cov("x", "y") / pl.col("x").var()
    intercept = pl.col("y").mean() - slope * pl.col("x").mean()
    expected = Pandas()(DATA, call.apply(line, n_resamples=40), "g", ["x", "y"])
    for ask in (call.apply([slope.alias("slope")], intercept=intercept), call.apply(slope=slope, intercept=intercept)):
        rows = polars(DATA, ask.using(n_resamples=40), "g", ["x", "y"])
        assert [row["term"] for row in rows] == ["intercept", "slope"] * 2
        assert_same(rows, expected)


@pytest.mark.parametrize(
    ("wrong", "remedy"),
    [
        (lambda: pl.LazyFrame(DATA).ci.apply(pl.col("x") * 2), "must aggregate"),
        (lambda: pl.DataFrame(DATA).ci.apply(lambda rows: pl.col("x").mean()), "without a function"),
        (lambda: pl.DataFrame(DATA).select(pl.col("x").ci.apply(np.mean)), "on the frame or group-by"),
        (lambda: pd.DataFrame(DATA).ci.apply(pl.col("x").mean()), "are for polars"),
        (lambda: pd.DataFrame(DATA).ci.apply(margin, weights="y"), "use it there"),
        (lambda: ci(DATA["x"]).apply("mean"), r"bootstrap\(\)"),
    ],
)
def test_wrong_calls_name_the_remedy(wrong, remedy):
    with pytest.raises(TypeError, match=remedy):
        wrong()


def test_clusters_of_several_columns_count_twice_when_drawn_twice():
    user = np.arange(300) // 5
    df = pd.DataFrame({"user": user, "site": user // 6, "seat": user % 6, "x": np.sin(user) + np.cos(np.arange(300))})
    one, two = (
        df.ci.apply(lambda rows, keys=keys: rows.groupby(keys)["x"].mean().mean(), cluster=keys, n_resamples=199)
        for keys in (["user"], ["site", "seat"])
    )
    assert two[["lower", "upper"]].to_numpy() == pytest.approx(one[["lower", "upper"]].to_numpy())
