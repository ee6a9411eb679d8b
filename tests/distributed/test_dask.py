import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.contract.checks import sample
from tests.distributed.checks import assert_as_pandas, on, uneven
from tests.distributed.sessions import dask_cluster
from tests.harness import Dask, call

dask = pytest.importorskip("dask", reason="Dask is skipped: it is not installed")
dd = pytest.importorskip("dask.dataframe", reason="Dask is skipped: it is not installed")
pytestmark = on(Dask)


def frame():
    df = pd.DataFrame(sample(20, 30, 40)).rename_axis("row")
    return df.assign(
        band=pd.cut(df["y"], [0, 5, 10, 20, 1000, 2000]),
        kind=pd.Categorical(df["g"], ["c", "z", "b", "a"]),
        month=pd.period_range("2024-01", periods=90, freq="D").asfreq("M"),
        gappy=df["events"].where(df["events"] > 1).astype("Int64") + 2**60,
    )


@pytest.mark.parametrize("ask", [call.mean(), call.median()])
@pytest.mark.parametrize(
    "accessor",
    [
        lambda df: df.ci,
        lambda df: df.groupby("g").ci,
        lambda df: df.groupby("g")["x"].ci,
        lambda df: df.groupby(["kind", "flag"], observed=True)[["x", "y"]].ci,
        lambda df: df.groupby("band", observed=True).ci["x"],
        lambda df: df.groupby("month").ci["x"],
        lambda df: df.groupby("gappy").ci["x"],
        lambda df: df.groupby("gappy", dropna=False).ci["x"],
        lambda df: df.groupby(df["events"] > 2).ci["x"],
        lambda df: df["x"].groupby(df["g"]).ci,
        lambda df: df.groupby("row").ci["x"],
        lambda df: df.groupby(df.index).ci["x"],
    ],
)
def test_results_are_shaped_as_in_pandas(engine, accessor, ask):
    result = ask(accessor(dd.from_pandas(frame(), npartitions=3)))
    computed = result.compute(scheduler="sync")
    pd.testing.assert_frame_equal(computed, ask(accessor(frame())), check_index_type=False)
    assert computed.dtypes.equals(result.dtypes) and computed.index.names == result._meta.index.names


def test_a_series_gives_one_row_and_takes_a_series_as_companion(engine):
    df, ddf = frame(), dd.from_pandas(frame(), npartitions=3)
    (row,) = ddf["x"].ci.ratio(ddf["y"] * 2).compute(scheduler="sync").to_dict("records")
    assert (row["lower"], row["upper"]) == pytest.approx(tuple(df["x"].ci.ratio(df["y"] * 2)))
    with pytest.raises(TypeError, match="column name"):
        ddf["x"].ci.ratio("y")
    with pytest.raises(TypeError, match="Dask Series"):
        ddf.ci["x"].ratio(np.ones(90))


@pytest.mark.parametrize("ask", [call.shares(), call.shares(weights="y")])
def test_shares_keep_declared_categories(engine, ask):
    result = ask(dd.from_pandas(frame(), npartitions=3).groupby("flag").ci["kind"])
    pd.testing.assert_frame_equal(result.compute(scheduler="sync"), ask(frame().groupby("flag").ci["kind"]))


def test_unknown_categories_are_keys(engine):
    ddf = dd.from_pandas(frame().sort_values("g", ignore_index=True), npartitions=3).astype({"g": "category"})
    result = ddf.groupby("g", observed=True)["x"].ci.median().compute(scheduler="sync")
    assert result["n"].to_dict() == {"a": 20, "b": 30, "c": 40}


def assert_same(result, expected):
    options = {"check_index_type": False, "check_dtype": False, "check_categorical": False}
    found, wanted = (each.reset_index().astype(object) for each in (result.compute(scheduler="sync"), expected))
    pd.testing.assert_frame_equal(found.where(found.notna(), None), wanted.where(wanted.notna(), None), **options)


LABEL_CALLS = [
    lambda df: df.groupby("k", observed=True).ci["x"].mean(),
    lambda df: df.groupby("k", observed=True, dropna=False).ci["x"].median(),
    lambda df: df.ci["k"].shares(),
    lambda df: df.ci["x"].compare("k", 2),
    lambda df: df.ci["x"].mean(cluster="k"),
    lambda df: df.ci["x"].mean(strata="k"),
]


def numbered():
    return pd.DataFrame({"id": range(60), "x": np.arange(60) ** 1.5, "k": np.resize([10, 2, 33], 60)})


@pytest.mark.parametrize("ask", [*LABEL_CALLS, lambda df: df.ci["k"].median(), lambda df: df.ci["x"].ratio("k")])
@pytest.mark.parametrize(
    "with_gaps",
    [
        lambda df: df[["id", "x"]].merge(numbered()[["id", "k"]][:30], how="left"),
        lambda df: df.assign(k=df["k"].where(df["id"] < 30)),
    ],
    ids=["merge", "where"],
)
def test_integers_that_some_partitions_hold_as_floats(engine, with_gaps, ask):
    assert_same(ask(with_gaps(dd.from_pandas(numbered(), npartitions=3))), ask(with_gaps(numbered())))


@pytest.mark.parametrize("ask", LABEL_CALLS)
@pytest.mark.parametrize("long_id", [33, 2**60 + 1])
def test_unknown_categories_keep_their_type(engine, ask, long_id):
    df = numbered().replace({"k": {33: long_id}}).sort_values("k", ignore_index=True)
    ddf = dd.from_pandas(df, npartitions=3).astype({"k": "category"})
    assert_same(ask(ddf[ddf["id"] > 0]), ask(df[df["id"] > 0].astype({"k": "category"})))


def test_partitions_that_differ_from_the_declared_dtype(engine):
    df = numbered()
    ddf = dd.from_pandas(df, npartitions=3)

    def with_k(change, dtype):
        return ddf.assign(k=ddf["k"].map_partitions(change, meta=pd.Series([], dtype=dtype, name="k")))

    assert_same(with_k(lambda k: k / 4, int).ci["k"].mean(), df.assign(k=df["k"] / 4).ci["k"].mean())
    reordered = with_k(lambda k: k.astype(pd.CategoricalDtype([33, 10, 2])), pd.CategoricalDtype([2, 10, 33]))
    assert_same(reordered.groupby("k", observed=True).ci["x"].mean(), df.groupby("k").ci["x"].mean())
    for wrong in (
        with_k(lambda k: k / 4, int),
        with_k(lambda k: k + 2.0**60, int),
        with_k(lambda k: k, bool),
        with_k(lambda k: k.astype("category"), pd.CategoricalDtype([2, 10])),
        ddf.assign(
            k=ddf["k"]
            .astype(str)
            .map_partitions(lambda k: k.astype(int).astype("category"), meta=ddf["k"].astype("category")._meta)
        ),
    ):
        with pytest.raises(TypeError, match=r"A partition of 'k'.*astype"):
            wrong.groupby("k", observed=True).ci["x"].mean().compute(scheduler="sync")


def test_a_missing_private_attribute_raises(engine):
    groups = dd.from_pandas(numbered(), npartitions=2).groupby("k")[["x"]]
    del groups._slice
    with pytest.raises(AttributeError, match="_slice"):
        groups.ci.mean()


def test_unobserved_categories_are_refused(engine):
    with pytest.raises(ValueError, match="observed=True"):
        dd.from_pandas(frame(), npartitions=2).groupby("kind", observed=False).ci.mean()


def test_blocks_keep_the_order_of_the_rows(engine):
    engine.partitions = 7
    assert_as_pandas(engine, sample(200, 300), call.bootstrap("mean", block=5))


@pytest.mark.parametrize(
    "ask", [call.mean(adjust="bonferroni"), call.shares(), call.median(), call.compare("flag", True, "median")]
)
def test_a_call_computes_nothing(engine, ask):
    def refuse(*args, **keywords):
        raise AssertionError("A job started.")

    ddf = dd.from_pandas(frame(), npartitions=3)
    with dask.config.set(scheduler=refuse):
        for source in (ddf, ddf.set_index("y")):
            ask(source.groupby("g").ci["events"])


@pytest.mark.parametrize(("ask", "readings"), [(call.ratio("y"), 1), (call.median(weights="y"), 2)])
def test_only_the_columns_used_are_read_and_no_partition_is_kept(engine, ask, readings, tmp_path, monkeypatch):
    from dask.dataframe.io.parquet.arrow import ArrowDatasetEngine

    df, read, original = pd.DataFrame(sample(50, 50)), [], ArrowDatasetEngine.read_partition.__func__

    def spy(cls, fs, pieces, columns, *args, **keywords):
        read.append(sorted(columns))
        return original(cls, fs, pieces, columns, *args, **keywords)

    df.to_parquet(tmp_path / "rows.parquet")
    monkeypatch.setattr(ArrowDatasetEngine, "read_partition", classmethod(spy))
    result = ask(dd.read_parquet(tmp_path).groupby("g").ci["x"]).compute(scheduler="sync")
    pd.testing.assert_frame_equal(result, ask(df.groupby("g").ci["x"]), check_index_type=False)
    assert read == [["g", "x", "y"]] * readings


def test_persisted_and_shuffled_frames(engine):
    df = frame()[["g", "x"]]
    ddf, expected = dd.from_pandas(df, npartitions=3), df.groupby("g").ci.median()
    with engine.client.as_current():
        for source in (engine.client.persist(ddf), ddf.shuffle("x")):
            result = source.groupby("g").ci.median().compute(scheduler=engine.client)
            pd.testing.assert_frame_equal(result, expected, check_index_type=False)


def die_on_second_reading(partition, directory, partition_info=None):
    """The prescan reads each partition first, so the worker dies while rows are being sent."""
    if partition_info["number"] == 3:
        seen, died = Path(directory, "seen"), Path(directory, "died")
        if seen.exists() and not died.exists():
            died.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        seen.touch()
    return partition


@pytest.mark.usefixtures("low_limits")
def test_a_worker_killed_in_mid_job_changes_no_number(engine, tmp_path):
    df = pd.DataFrame(uneven())[["g", "x"]]
    for at, rows in enumerate(np.array_split(np.arange(len(df)), 6)):
        df.iloc[rows].to_parquet(tmp_path / f"{at}.parquet", index=False)
    ddf = dd.read_parquet(tmp_path / "*.parquet")
    ddf = ddf.map_partitions(die_on_second_reading, str(tmp_path), meta=ddf._meta)
    with dask_cluster(tmp_path / "cluster", workers=2) as client, client.as_current():
        result = ddf.groupby("g").ci.summary(["mean", "median"], method="percentile")
        disturbed = result.compute(scheduler=client)
        assert (tmp_path / "died").exists()
        pd.testing.assert_frame_equal(disturbed, result.compute(scheduler=client), check_exact=True)
