"""What people type first fails with a remedy, and that remedy, run as the message writes it, does the job."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ci_accessor import Interval, Metric, ci
from tests.contract.checks import REFUSAL, sample

DATA = sample(20, 20)
df = pd.DataFrame(DATA).assign(tries=20, guess=lambda rows: rows["x"] > 8)
NAMES = {"pd": pd, "pl": pl, "ci": ci, "Metric": Metric, "by": "g", "control": "a", "metrics": {"pay": Metric("x")}}
NAMES |= {"df": df, "pf": pl.from_pandas(df), "table": pa.table(df), "columns": DATA, "array": DATA["x"]}
NAMES |= {"x": df.ci["x"], "events": df.ci["events"], "guess": df.ci["guess"], "values": iter([1, 2, 4])}

# The wrong call; the code that its error offers; that code's place in a call; and what to put for each `...`.
CASES = [
    ("x.sum()", "total(population=...)", "x.{}", "1000"),
    ("x.sum()", "total(weights=...)", "x.{}", "'y'"),
    ("events.sum()", "rate()", "events.{}"),
    ("x.bootstrap('sum')", "total(population=...)", "x.{}", "1000"),
    ("x.max()", "quantile(0.99)", "x.{}"),
    ("x.describe()", 'summary(["mean", "median"])', "x.{}"),
    ("events.value_counts()", "shares()", "events.{}"),
    ("x.sem()", "mean(details=True)", "x.{}"),
    ("x.ttest()", "compare(by, control)", "x.{}"),
    ("x.skew()", "bootstrap('skew')", "x.{}"),
    ("x.p75()", "bootstrap('p75')", "x.{}"),
    ("guess.f1()", "score('f1', labels=...)", "guess.{}", "'flag'"),
    ("df.groupby('g').ci.x", ".ci['x']", "df.groupby('g'){}.mean()"),
    ("df.ci(0.95)", ".ci.mean(0.95)", "df{}"),
    ("df.ci.mean(df.x)", '.ci["x"].mean()', "df{}"),
    ("df.x.ci.mean().ci", 'summary("mean")', "df.x.ci.{}"),
    ("df.x.ci.plot()", '.ci.summary("mean")', "df.x{}"),
    # Keywords
    (
        "events.compare(by, control, trials='tries')",
        "compare(by, control, 'proportion', trials=...)",
        "events.{}",
        "20",
    ),
    ("events.mean(trials='tries')", "proportion(trials=...)", "events.{}", "'tries'"),
    ("events.summary('mean', exposure='y')", "summary('rate', exposure=...)", "events.{}", "'y'"),
    ("x.bootstrap('mean', other='y')", "bootstrap('ratio', other=...)", "x.{}", "'y'"),
    ("x.mean(trim=0.1)", "trimmed_mean(trim=...)", "x.{}", "0.1"),
    ("x.median(q=0.9)", "quantile(q=...)", "x.{}", "0.9"),
    ("x.mean(by='g')", "compare(by, control)", "x.{}"),
    ("x.mean(alpha=0.1)", "confidence=", "x.mean({}0.9)"),
    ("x.bootstrap('mean', random_state=1)", "seed", "x.bootstrap('mean', {}=1)"),
    ("x.bootstrap('mean', n_boot=999)", "n_resamples", "x.bootstrap('mean', {}=999)"),
    ("x.corr('y', method='spearman')", "kind='spearman'", "x.corr('y', {})"),
    # Between closed forms and bootstraps
    ("x.quantile(0.7, method='bca')", "bootstrap('quantile', q=..., method='bca')", "x.{}", "0.7"),
    ("x.slope('y', method='bca')", "bootstrap('slope', other=..., method='bca')", "x.{}", "'y'"),
    ("events.shares(method='bca')", "bootstrap('proportion', positive=..., method='bca')", "events.{}", "3"),
    ("x.corr('y', cluster='events')", "bootstrap('corr', other=..., cluster=...)", "x.{}", "'y'", "'events'"),
    ("x.trimmed_mean(0.1, weights='y')", "bootstrap('trimmed_mean', trim=..., weights=...)", "x.{}", "0.1", "'y'"),
    ("x.median(block=4)", "bootstrap('median', block=...)", "x.{}", "4"),
    ("x.bootstrap('p70', method='order')", "quantile(q=..., method='order')", "x.{}", "0.7"),
    (
        "guess.bootstrap('f1', labels='flag', method='wilson')",
        "score('f1', labels=..., method='wilson')",
        "guess.{}",
        "'flag'",
    ),
    # Metrics
    ("x.summary(metrics)", "df.ci.summary(metrics)", "{}"),
    ("pf.ci['y'].compare(by, control, metrics)", "df.ci.compare(by, control, metrics)", "{}"),
    ("df.groupby('g')['x'].ci.summary(metrics)", "df.ci.summary(metrics)", "{}"),
    ("pf['x'].ci.summary(metrics)", "df.ci.summary(metrics)", "{}"),
    (
        "x.compare(by, control, ['mean', 'median'])",
        'df.ci.compare(by, control, {"mean": Metric("x"), "median": Metric("x", "median")})',
        "{}",
    ),
    # Picking columns
    ("df.ci['x', 'y']", ".ci[['x', 'y']]", "df{}.mean()"),
    ("df.ci[array]", "pd.Series(array, index=df.index)", "df.ci[{}].mean()"),
    ("df.ci[pl.col('x') > 0]", 'lambda df: df["x"] > 0', "df.ci[{}].mean()"),
    ("pf.ci[pf['x'] > 0]", '.ci[pl.col("x") > 0]', "pf{}.mean()"),
    ("df.ci[[df.x > 5, df.x > 9]].mean()", '.rename("...")', "df.ci[[df.x > 5, (df.x > 9){}]].mean()", "high"),
    ("df.ci[df.x.set_axis(df.g)].mean()", ".set_axis(df.index)", "df.ci[df.x.set_axis(df.g){}].mean()"),
    # Other containers
    ("ci(table)", "pl.from_arrow(table).ci", "{}.mean()"),
    ("ci(table.group_by('g'))", "pl.from_arrow(table).group_by(...).ci", "{}.mean()", "'g'"),
    ("ci(columns)", "pd.DataFrame(columns).ci", "{}.mean()"),
    ("ci(values)", "ci(list(values))", "{}.mean()"),
]


def check(wrong, remedy, place, *fills, **names):
    with pytest.raises((*REFUSAL, AttributeError)) as error:
        eval(wrong, NAMES | names)
    assert remedy in error.value.args[0]
    for fill in fills:
        remedy = remedy.replace("...", fill, 1)
    result = eval(place.format(remedy), NAMES | names)
    assert np.isfinite(result.lower if isinstance(result, Interval) else result["lower"].to_numpy()).all()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_the_remedy_does_the_job(case):
    check(*case)


@pytest.mark.parametrize("remedy", ["relation.pl().ci", "relation.df().ci"])
def test_a_duckdb_relation(remedy):
    with pytest.importorskip("duckdb").connect() as connection:
        check("ci(relation)", remedy, "{}.mean()", relation=connection.from_arrow(pa.table(DATA)))


@pytest.mark.parametrize("place", ["df.x.ci.bootstrap({}, 0.8", "x.compare(by, control, {}, 0.8"])
def test_a_function_that_expects_a_series(place):
    place += ", n_resamples=99)"
    check(place.format("f"), "lambda x: f(pd.Series(x))", place, f=lambda series: series.median())


@pytest.mark.parametrize("wrong", ["x.bootstrap(f)", "df.ci[f].mean()"])
def test_a_function_that_sums_up_a_frame(wrong):
    def f(rows):
        return rows["x"].sum()

    with pytest.raises(REFUSAL, match=r"\.ci\.apply\(f\)"):
        eval(wrong, NAMES | {"f": f})
    assert df.ci.apply(f, 0.8, n_resamples=99)["estimate"].item() == pytest.approx(DATA["x"].sum())
