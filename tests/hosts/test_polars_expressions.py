"""`.ci` on a polars expression, in each context and on both engines."""

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

from ci_accessor import ci
from ci_accessor.engine.estimates import Estimates
from tests.contract.checks import FIELDS, REFUSAL, assert_same, close, sample, t_interval
from tests.harness import Polars, call, plain_rows, sorted_rows

DATA = sample(12, 25, 1, 30)
LAZY = pl.LazyFrame(DATA)
CALLS = [call.mean(), call.median(), call.ratio("y"), call.bootstrap("mean", n_resamples=199)]
table = Polars()
x = pl.col("x")


@pytest.fixture(params=["in-memory", "streaming"])
def collect(request):
    return lambda lazy: lazy.collect(engine=request.param)


@pytest.mark.parametrize("ask", CALLS)
def test_select_gives_one_struct_named_after_its_input(collect, ask):
    result = collect(LAZY.select(ask(ci(x))))
    assert result.columns == ["x"]
    assert result["x"].struct.fields == FIELDS
    assert result.schema == LAZY.select(ask(x.ci)).collect_schema()
    assert_same(plain_rows(result["x"]), table(DATA, ask))


@pytest.mark.parametrize("ask", CALLS)
def test_with_columns_repeats_the_interval_on_every_row(collect, ask):
    result = collect(LAZY.with_columns(interval=ask(x.ci)))
    assert_same(plain_rows(result["interval"]), table(DATA, ask) * len(result))
    assert result["x"].to_list() == list(DATA["x"])


@pytest.mark.parametrize("ask", CALLS)
def test_over_gives_each_row_the_interval_of_its_group(collect, ask):
    by_group = {row["g"]: row for row in table(DATA, ask, "g")}
    result = collect(LAZY.select(ask(x.ci).over("g")))
    assert_same(plain_rows(result["x"]), [by_group[key] for key in DATA["g"]])


@pytest.mark.parametrize("ask", [call.mean(), call.median(), call.mean(weights="events")])
@pytest.mark.parametrize("columns", [cs.float(), pl.col("x", "y")], ids=["selector", "names"])
def test_several_columns_give_a_struct_each(collect, columns, ask):
    whole = collect(LAZY.select(ask(columns.ci)))
    grouped = collect(LAZY.group_by("g").agg(ask(columns.ci).name.suffix("_ci"), pl.len()).sort("g"))
    assert (whole.columns, grouped.columns) == (["x", "y"], ["g", "x_ci", "y_ci", "len"])
    for name in "xy":
        assert_same(plain_rows(whole[name]), table(DATA, ask, column=name))
        assert_same(plain_rows(grouped[f"{name}_ci"]), table(DATA, ask, "g", name))


def test_it_composes_with_other_expressions(collect):
    flagged = collect(LAZY.select(x.filter("flag").log().ci.mean().struct.field("estimate", "lower", "upper")))
    assert flagged.row(0) == close(*t_interval(np.log(DATA["x"][DATA["flag"]])))
    above = collect(LAZY.filter(x > x.ci.mean(method="t").struct.field("upper")))
    assert len(above) == np.sum(DATA["x"] > t_interval(DATA["x"])[2])


@pytest.mark.parametrize("ask", [call.mean(), call.median(0.5)])
def test_in_overlapping_windows(collect, ask):
    windows = LAZY.with_row_index().rolling("index", period="10i")
    result = collect(windows.agg(ask(x.ci)).sort("index"))
    for end in (1, 10, 68):
        window = {"x": DATA["x"][max(end - 10, 0) : end]}
        assert_same(plain_rows([result["x"][end - 1]]), table(window, ask))


def test_fields_taken_apart_come_from_one_draw(collect):
    interval = x.ci.bootstrap("mean", n_resamples=199, seed=None)
    result = collect(LAZY.group_by("g").agg(interval, interval.struct.field("lower", "upper")))
    for name in ("lower", "upper"):
        assert result[name].to_list() == result["x"].struct.field(name).to_list()


def test_a_long_column_is_not_broadcast_before_the_call(collect):
    sizes = []

    def mean(values):
        sizes.append(len(values))
        return values.mean()

    interval = x.ci.bootstrap(mean, method="percentile", n_resamples=99)
    assert len(collect(pl.LazyFrame(sample(300)).with_columns(interval))) == 300
    assert set(sizes) == {300}
    assert len(sizes) < 1000


@pytest.mark.parametrize(
    "ask",
    [
        call.quantile([0.25, 0.5]),
        call.summary(["mean", "median"], [0.8, 0.9]),
        call.compare("flag", False),
    ],
)
def test_several_rows_for_a_group_are_a_list_of_structs(collect, ask):
    data = sample(30, 40)
    lazy = pl.LazyFrame(data)
    for by, result in [((), lazy.select(ask(x.ci))), ("g", lazy.group_by("g").agg(ask(x.ci)))]:
        assert isinstance(result.collect_schema()["x"], pl.List)
        rows = [{"g": group.get("g")} | row for group in collect(result).to_dicts() for row in group["x"]]
        assert_same(sorted_rows(rows), table(data, ask, by))


def test_replicates_are_a_list_of_structs(collect):
    ask = call.replicates("mean", n_resamples=20)
    rows = collect(LAZY.select(ask(x.ci))).item().to_list()
    assert list(rows[0]) == ["replicate", "estimate"]
    assert [row["estimate"] for row in rows] == pytest.approx([row["estimate"] for row in table(DATA, ask)])


@pytest.mark.parametrize(("ask", "word"), [(call.shares(), "shares"), (call.mean(adjust="bonferroni"), "adjust")])
def test_calls_that_need_the_whole_table_are_refused(ask, word):
    with pytest.raises(REFUSAL, match=word):
        ask(x.ci)


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_the_core_is_not_called_for_each_group(monkeypatch, engine, statistic):
    calls, rows = [], Estimates.rows
    monkeypatch.setattr(Estimates, "rows", lambda *arguments: calls.append(1) or rows(*arguments))
    frame = pl.LazyFrame({"g": [*range(1000)] * 3, "x": range(3000)})
    interval = getattr(ci(pl.col("x")), statistic)()
    frame.group_by("g").agg(interval).collect(engine=engine)
    frame.select(interval.over("g")).collect(engine=engine)
    assert 2 <= len(calls) < 200
