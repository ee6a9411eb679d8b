"""What type checkers must infer for `ci(obj)`. Nothing here is run."""

from typing import assert_type

import numpy as np
import pandas as pd
import polars as pl
import polars.selectors as cs
from matplotlib.axes import Axes

from ci_accessor import Interval, Metric, ci, from_stats


def arrays(values: np.typing.NDArray[np.float64]) -> None:
    assert_type(ci([1, 2]).mean(), Interval)
    assert_type(ci(range(3)).median(), Interval)
    assert_type(ci(values).bootstrap(np.mean), Interval)
    assert_type(ci(values).summary("mean"), pd.DataFrame)
    assert_type(from_stats(mean=4.8, std=0.4, n=30), Interval)
    lower, _ = ci(values).mean()
    assert_type(lower, float)


def every_method(x: "pd.Series[float]") -> None:
    assert_type(ci(x).mean(), Interval)
    assert_type(ci(x).proportion(), Interval)
    assert_type(ci(x).median(), Interval)
    assert_type(ci(x).quantile(0.9), Interval)
    assert_type(ci(x).var(), Interval)
    assert_type(ci(x).std(), Interval)
    assert_type(ci(x).geometric_mean(), Interval)
    assert_type(ci(x).trimmed_mean(0.1), Interval)
    assert_type(ci(x).rate(), Interval)
    assert_type(ci(x).ratio(x), Interval)
    assert_type(ci(x).corr(x), Interval)
    assert_type(ci(x).auc(x), Interval)
    assert_type(ci(x).total(population=100), Interval)
    assert_type(ci(x).slope(x), Interval)
    assert_type(ci(x).score("f1", labels=x), Interval)
    assert_type(ci(x).score(["precision", "recall"], labels=x), pd.DataFrame)
    assert_type(ci(x).apply(len), pd.DataFrame)
    assert_type(ci(x).compare(against=x, effect=["difference", "lift"]), pd.DataFrame)
    assert_type(ci(x).mean(sequential=1000, details=True).std_error, float | None)
    assert_type(ci(x).bootstrap("median"), Interval)
    assert_type(ci(x).quantile([0.5, 0.9]), pd.DataFrame)
    assert_type(ci(x).shares(), pd.DataFrame)
    assert_type(ci(x).compare(x, 0), pd.DataFrame)
    assert_type(ci(x).summary(["mean", "p90"], [0.8, 0.95]), pd.DataFrame)
    assert_type(ci(x).replicates("mean"), pd.DataFrame)


def pandas_hosts(df: pd.DataFrame, x: "pd.Series[float]") -> None:
    assert_type(ci(df["x"]).mean(), Interval)
    assert_type(ci(df).mean(), pd.DataFrame)
    assert_type(ci(df)["x"].mean(), pd.DataFrame)
    assert_type(ci(df.groupby("g")).mean(), pd.DataFrame)
    assert_type(ci(df.groupby("g")["x"]).mean(), pd.DataFrame)
    assert_type(ci(x.groupby(level=0)).mean(), pd.DataFrame)
    assert_type(ci(df.resample("h")).mean(), pd.DataFrame)
    assert_type(ci(x.rolling(5)).mean(), pd.DataFrame)
    assert_type(ci(df.expanding()).mean(), pd.DataFrame)
    assert_type(ci(df.groupby("g").resample("h")).mean(), pd.DataFrame)
    assert_type(ci(df.groupby("g").rolling(5)).mean(), pd.DataFrame)
    assert_type(ci(df)[x > 0].proportion(), pd.DataFrame)
    assert_type(ci(df)["x"].score("f1", labels="y"), pd.DataFrame)
    assert_type(ci(df).corr(), pd.DataFrame)
    assert_type(ci(df).summary({"pay": Metric("x", "median")}), pd.DataFrame)
    assert_type(ci(df).compare("arm", "A", {"pay": Metric("x", covariates="before")}), pd.DataFrame)
    assert_type(ci(df).format({"pay": "${:.0f}".format, "share": ".1%"}, across="arm", arms=True), pd.DataFrame)
    assert_type(ci(df).plot(x="week", hue="arm", reference=0), Axes)


def polars_hosts(df: pl.DataFrame, lf: pl.LazyFrame) -> None:
    assert_type(ci(df["x"]).mean(), Interval)
    assert_type(ci(df["x"]).shares(), pl.DataFrame)
    assert_type(ci(df).mean(), pl.DataFrame)
    assert_type(ci(df).format(), pl.DataFrame)
    assert_type(ci(df.group_by("g"))["x"].mean(), pl.DataFrame)
    assert_type(ci(df.group_by_dynamic("t", every="1h")).mean(), pl.DataFrame)
    assert_type(ci(df.rolling("t", period="1h")).mean(), pl.DataFrame)
    assert_type(ci(lf).mean(), pl.LazyFrame)
    assert_type(ci(lf.group_by("g")).summary("mean"), pl.LazyFrame)
    assert_type(ci(lf.group_by("g")).apply(margin=pl.col("x").sum()), pl.LazyFrame)
    assert_type(ci(lf)["x"].total(weights="w"), pl.LazyFrame)
    assert_type(ci(df["x"]).score(["f1"], labels=df["y"]), pl.DataFrame)
    assert_type(ci(pl.col("x")).slope("y"), pl.Expr)
    assert_type(ci(pl.col("x")).mean(), pl.Expr)
    assert_type(ci(cs.numeric()).quantile([0.5, 0.9]), pl.Expr)


def wrong_calls(df: pl.DataFrame) -> None:
    """Strict mypy reports an ignore that is not needed, so each of these must be an error."""
    ci(df).mean("x")  # type: ignore[arg-type]
    ci(df).mean(alternative="both")  # type: ignore[arg-type]
    ci(df).std(weights="w")  # type: ignore[arg-type]
    ci(df).median(sequential=1000)  # type: ignore[arg-type]
    ci(df).compare("arm", effect="odds")  # type: ignore[arg-type]
    ci(df).score("f1")  # type: ignore[call-overload]
    ci(3.5)  # type: ignore[call-overload]
