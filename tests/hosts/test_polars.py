"""What only polars has: laziness, its options for groups, its windows and its dtypes."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import polars.selectors as cs
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from ci_accessor import ci
from tests.contract.checks import FIELDS, REFUSAL, assert_same, close, midhinge, sample, t_interval
from tests.harness import Array, Polars, PolarsLazy, PolarsStreaming, call, plain_rows

DATA = pa.table(sample(12, 3, 20, 1, 14))
TABLE_CALLS = [call.mean(), call.median(), call.summary(["mean"])]


@pytest.fixture(params=[Polars, PolarsLazy, PolarsStreaming])
def polars(request):
    return request.param()


@pytest.fixture
def frame(polars):
    return polars.load(DATA)


def fetch(polars, result, name):
    return [row[name] for row in polars.collect(result)]


@pytest.mark.parametrize("ask", TABLE_CALLS)
def test_maintain_order_and_having_decide_the_groups(polars, frame, ask):
    def groups():
        return frame.group_by("g", maintain_order=True).having(pl.len() > 5)

    result, native = ask(groups().ci["x"]), groups().agg(pl.len())
    assert type(result) is type(frame)
    assert fetch(polars, result, "g") == fetch(polars, native, "g")
    assert fetch(polars, result, "n") == fetch(polars, native, "len")


@pytest.mark.parametrize("ask", TABLE_CALLS)
def test_groups_keep_their_order_with_several_columns(polars, frame, ask):
    rows = polars.collect(ask(frame.group_by("g", maintain_order=True).ci[["y", "x"]]))
    keys = dict.fromkeys(DATA["g"].to_pylist())
    assert [(row["g"], row["column"]) for row in rows] == [(key, name) for key in keys for name in "yx"]


@pytest.mark.parametrize(
    "key",
    [
        pl.col("events") % 2,
        (pl.col("x") > 8).alias("high"),
        cs.string() | cs.boolean(),
        pl.col("g").cast(pl.Enum(list("zedcba"))),
        pl.struct("g", "flag"),
        pl.when(pl.col("flag")).then(None).otherwise(pl.col("events").cast(float).sqrt() * 0 / pl.col("events")),
    ],
    ids=["arithmetic", "alias", "selector", "enum", "struct", "null, nan and zero"],
)
def test_keys_that_are_expressions(polars, frame, key):
    groups = frame.group_by(key, maintain_order=True)
    result = groups.ci["x"].median().drop("column", *FIELDS[1:])
    assert_frame_equal(result, groups.agg(estimate=pl.col("x").median()))


@pytest.mark.parametrize(
    ("selection", "names"),
    [
        (cs.float(), ["x", "y"]),
        (pl.col("y", "x"), ["y", "x"]),
        (pl.col("x").log().alias("log"), ["log"]),
        (["y", (pl.col("x") > 8).alias("high")], ["y", "high"]),
    ],
    ids=["selector", "columns", "expression", "list"],
)
def test_columns_picked_by_expression(polars, frame, selection, names):
    (means,) = polars.collect(frame.select(selection).mean())
    for source in (frame, frame.with_columns(k=0).group_by("k")):
        result = ci(source)[selection].mean()
        assert fetch(polars, result, "column") == names
        assert fetch(polars, result, "estimate") == pytest.approx(list(means.values()))


@pytest.mark.parametrize("kind", ["expression", "series", "array"])
def test_companions_that_are_not_names(polars, frame, kind):
    weights = DATA["y"].to_numpy() ** 2
    given = {"expression": pl.col("y") ** 2, "series": pl.Series(weights), "array": weights}[kind]
    for by in ((), "g"):
        expected = polars(DATA.append_column("w", pa.array(weights)), call.mean(weights="w"), by)
        if by and kind != "expression" and isinstance(polars.start(DATA, call.mean()), pl.LazyFrame):
            with pytest.raises(TypeError, match="with_columns"):  # A lazy group-by hides its frame.
                polars.start(DATA, call.mean(weights=given), by)
        else:
            assert_same(polars(DATA, call.mean(weights=given), by), expected)


def test_a_missing_bound_is_null(polars):
    (row,) = polars.collect(polars.start({"x": [9.0]}, call.mean()))
    assert (row["lower"], row["upper"]) == (None, None)


@pytest.mark.parametrize(
    "ask",
    [
        *TABLE_CALLS,
        call.bootstrap(midhinge, n_resamples=99),
        call.mean(adjust="bonferroni"),
        call.shares(),
        call.compare("flag", False),
        call.replicates("mean", n_resamples=3),
    ],
)
def test_nothing_runs_before_collect_and_the_schema_is_true(ask):
    reads = []

    def spy(batch):
        reads.append(len(batch))
        return batch

    lazy = pl.from_arrow(DATA).lazy().map_batches(spy)
    results = [ask(source.ci["events"]) for source in (lazy, lazy.group_by("g"))]
    schemas = [result.collect_schema() for result in results]
    assert reads == []
    assert [result.collect().schema for result in results] == schemas
    assert reads


@pytest.mark.parametrize(
    "ask", [call.mean(), call.mean(adjust="bonferroni"), call.shares(), call.compare("flag", False)]
)
def test_later_steps_of_a_lazy_query_do_not_change_the_intervals(ask):
    lazy = ask(pl.from_arrow(DATA).lazy().group_by("g", maintain_order=True).ci["events"])
    for step in (lambda table: table.filter(g="c").select("lower"), lambda table: table.head(1)):
        assert_frame_equal(step(lazy).collect(), step(lazy.collect()))


@pytest.mark.parametrize(
    ("dtype", "unit"), [(pl.Int128, -(10**30)), (pl.UInt128, 10**30), (pl.Decimal(38, 2), 10**30)], ids=str
)
def test_numbers_of_128_bits(dtype, unit):
    values = [unit * factor for factor in (3, 5, 6, 9, 12)]
    series = pl.Series("x", map(str, values)).cast(dtype)
    expected = close(*t_interval(values)[1:])
    assert tuple(series.ci.mean()) == expected
    assert series.to_frame().ci.mean().select("lower", "upper").row(0) == expected
    assert series.to_frame().select(pl.col("x").ci.median()).item()["estimate"] == pytest.approx(6.0 * unit)


@pytest.mark.parametrize(
    "series",
    [pl.Series([object()], dtype=pl.Object), pl.Series([[1, 2]]), pl.Series(["1"], dtype=pl.Categorical)],
    ids=["object", "list", "categorical"],
)
def test_what_is_not_a_number_is_refused(series):
    with pytest.raises(REFUSAL):
        series.ci.mean()


def test_a_series_keeps_its_chunks_and_gives_tables_of_polars():
    series = pl.concat([pl.Series("x", [9.0, 3]), pl.Series("x", [6.0, 5, 12])], rechunk=False)
    assert series.ci.median().estimate == 6
    assert series.ci.quantile([0.25, 0.5])["estimate"].to_list() == [5, 6]
    assert isinstance(series.ci.summary(["mean"]), pl.DataFrame)
    assert (series.n_chunks(), series.to_list()) == (2, [9, 3, 6, 5, 12])
    with pytest.raises(REFUSAL, match=r"\.ci\["):
        series.ci.mean(weights="w")


WINDOWS = {
    "dynamic": lambda frame: frame.group_by_dynamic("time", every="8h"),
    "overlapping": lambda frame: frame.group_by_dynamic("time", every="5h", period="12h", closed="both"),
    "boundaries": lambda frame: frame.group_by_dynamic("time", every="8h", include_boundaries=True),
    "grouped dynamic": lambda frame: frame.group_by_dynamic("time", every="1d", group_by="flag"),
    "rolling": lambda frame: frame.rolling("time", period="9h"),
    "empty windows": lambda frame: frame.rolling("time", period="6h", closed="left"),
    "grouped rolling": lambda frame: frame.rolling("time", period="15h", group_by="flag"),
}


@pytest.mark.parametrize(
    "ask", [call.mean(0.9), call.median(0.6), call.ratio("y"), call.bootstrap("mean", n_resamples=199)]
)
@pytest.mark.parametrize("kind", WINDOWS)
def test_a_window_gives_what_the_plain_call_gives_on_its_rows(polars, kind, ask):
    hours = np.cumsum(np.random.default_rng(0).integers(0, 3, 30)) + 24 * (np.arange(30) >= 18)
    data = sample(30) | {"time": [datetime(2024, 1, 1) + timedelta(hours=int(hour)) for hour in hours]}
    data["x"][7::11] = np.nan
    frame = polars.load(pa.table(data))
    windows = polars.collect(WINDOWS[kind](frame).agg("x", "y"))
    rows = plain_rows(polars.collect(ask(WINDOWS[kind](frame).ci["x"])))

    keys = list(windows[0])[:-2]
    assert list(rows[0]) == [*keys, "column", *FIELDS]
    for records in (rows, windows):
        records.sort(key=lambda record: [record[key] for key in keys])
    for row, window in zip(rows, windows, strict=True):
        assert [row[key] for key in keys] == [window[key] for key in keys]
        assert_same([row], Array()({name: np.array(window[name], dtype=float) for name in "xy"}, ask))


@pytest.mark.parametrize("last", ["treatment", "holdout", None])
def test_long_text_of_few_labels_gives_what_pandas_gives(last):
    arms = (
        pl.Series(["treatment", "control", "b"])
        .gather(np.arange(300_000) % 3)
        .append(pl.Series([last] * 5, dtype=pl.String))
    )
    df = pl.DataFrame({"arm": arms, "x": np.sin(np.arange(len(arms)))})
    for ask in (call.compare("arm", "control"), call.compare("arm", statistic="median"), call.mean(strata="arm")):
        ours, theirs = ask(df.ci["x"]), ask(df.to_pandas().ci["x"]).reset_index()
        for name in {"arm", "control", "n", "upper"} & {*ours.columns}:
            assert ours[name].to_list() == pytest.approx(theirs[name].tolist())
    shares = df["arm"].ci.shares()
    assert shares.dtypes[0] == pl.String
    assert shares.to_series().to_list() == sorted(set(arms.drop_nulls()))
