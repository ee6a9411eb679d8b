import re
import runpy
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.contract.checks import sample
from tests.distributed.checks import assert_as_pandas, on
from tests.distributed.sessions import connected
from tests.harness import Pandas, Spark, call

sf = pytest.importorskip("pyspark.sql.functions", reason="Spark is skipped: pyspark is not installed")
pytestmark = on(Spark)


@pytest.fixture
def remote(engine):
    with connected(engine.session) as client:
        yield Spark(client, partitions=3)


@pytest.fixture(params=["engine", "remote"], ids=["classic", "connect"])
def either(request, engine):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("ask", "by"), [(call.mean(), ()), (call.shares(), "g"), (call.compare("flag", True, "median"), "g")], ids=str
)
def test_connect_gives_the_numbers_of_pandas(remote, ask, by):
    assert_as_pandas(remote, sample(20, 30), ask, by, "flag" if ask.name == "shares" else "x")


def test_sessions_are_those_of_spark(either):
    seconds = {"u": [0, 5, 10, 100, 104], "v": [7, 50]}
    start = datetime(2024, 1, 1, tzinfo=UTC)
    rows = [{"g": g, "t": start + timedelta(seconds=x), "x": x} for g, own in seconds.items() for x in own]
    frame, window = either.load(pa.Table.from_pylist(rows)), sf.session_window("t", "6 seconds")
    for key, ask in ((window, call.mean()), (window.alias("visit"), call.median())):
        groups = frame.groupBy("g", key)
        found = sorted((*row[:2], row["estimate"], row["n"]) for row in ask(groups.ci["x"]).collect())
        assert found == sorted(map(tuple, groups.agg(sf.avg("x"), sf.count("x")).collect()))
        assert [row[2:] for row in found] == [(5, 3), (102, 2), (7, 1), (50, 1)]


@pytest.mark.parametrize(
    ("ask", "by", "column"),
    [
        (call.median(), "g", "x"),
        (call.compare("arm", "A"), "g", "x"),
        (call.mean(cluster="user", strata="g"), (), "x"),
        (call.shares(), (), "arm"),
    ],
    ids=str,
)
def test_collated_labels_are_equal_as_in_spark(engine, ask, by, column):
    at = np.arange(48)
    labels = {
        "g": np.array(["D", "E"])[at // 24],
        "arm": np.array(["A", "B"])[at % 2],
        "user": [f"U{i // 4}" for i in at],
    }
    mixed = {name: np.where(at % 3, np.char.lower(own), own) for name, own in labels.items()}
    frame = engine.load(pa.table(mixed | {"x": at**1.5}))
    frame = frame.withColumns({name: sf.collate(name, "UTF8_LCASE") for name in labels})
    rows = engine.collect(ask((frame.groupBy(by) if by else frame).ci[column]))
    expected = Pandas()(labels | {"x": at**1.5}, ask, by, column)
    assert sorted(rows, key=str) == [pytest.approx(row) for row in sorted(expected, key=str)]


def test_a_collated_field_of_a_key(either):
    frame = either.load(pa.table({"g": ["a", "A", "a", "b", None], "x": [1.0, 2, 6, 4, 5]}))
    rows = frame.groupBy(sf.struct(sf.collate("g", "UTF8_LCASE"))).ci["x"].median().collect()
    assert {row[0][0]: row["estimate"] for row in rows} == {"A": 2, "b": 4, None: 5}


def test_a_column_named_ci_gets_a_remedy(either):
    frame = either.load(pa.table({"ci": [1.0, 2, 6]}))
    with pytest.warns(UserWarning, match=r'Write df\["ci"\]') as caught:
        accessor = frame.ci
    assert caught[0].filename == __file__
    assert accessor[frame["ci"]].mean().first()["estimate"] == 3


def test_a_missing_private_attribute_raises(either):
    groups = either.session.range(3).groupBy("id")
    del groups._df
    with pytest.raises(AttributeError, match="_df"):
        groups.ci.mean()


def test_an_old_spark_is_refused_at_import(engine, monkeypatch):
    from ci_accessor.distributed import spark_internals

    monkeypatch.setattr("pyspark.__version__", "3.5.1")
    with pytest.raises(ImportError, match=r"needs pyspark 4\.0 or later, and this is 3\.5\.1"):
        runpy.run_path(spark_internals.__file__)


def test_keys_and_columns_may_be_expressions(either):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    frame = either.load(pa.table({"t": [start + timedelta(hours=at) for at in range(48)], "x": np.arange(48.0)}))
    groups = frame.groupBy(sf.window("t", "1 day"), (sf.col("x") % 2).alias("x"))
    rows = groups.ci[(sf.col("x") * 2).alias("twice")].median().collect()
    found = {(row["window"]["start"].day, row["x"], row["column"]): row["estimate"] for row in rows}
    assert sorted(found.values()) == [22, 24, 70, 72] and {key[1:] for key in found} == {(0, "twice"), (1, "twice")}


def test_null_and_nan_keys_stay_apart(engine):
    rows = engine.start({"g": [None, np.nan, np.nan], "x": [1.0, 2, 4]}, call.median(), "g").collect()
    assert {str(row["g"]): row["n"] for row in rows} == {"None": 1, "nan": 2}


def test_groups_that_span_chunks_arrive_whole(engine):
    n = 1_200_000
    frame = engine.session.range(n, numPartitions=1).select((sf.col("id") % 5).alias("g"), sf.col("id").alias("x"))
    rows = frame.groupBy("g").ci.median().collect()
    assert sorted((row["g"], row["n"], row["estimate"]) for row in rows) == [
        (g, n / 5, g + 599_997.5) for g in range(5)
    ]


def test_what_spark_cannot_give_is_refused(either):
    frame = either.load(pa.table(sample(5)))
    for groups in (frame.rollup("g"), frame.cube("g"), frame.groupBy("g").pivot("flag", [True])):
        with pytest.raises(TypeError, match="rollup"):
            groups.ci.mean()
    for ask in (call.bootstrap("mean", block=2), call.replicates("mean", block="auto")):
        with pytest.raises(TypeError, match="rows in order"):
            ask(frame.ci["x"])
    with pytest.raises(TypeError, match="Spark Column"):
        frame.ci["x"].ratio(np.ones(5))


def test_a_call_starts_no_job_and_reads_only_the_columns_used(engine, tmp_path, capsys):
    pd.DataFrame(sample(50, 50)).to_parquet(tmp_path / "rows.parquet")
    groups = engine.session.read.parquet(str(tmp_path)).groupBy("g")
    tracker = engine.session.sparkContext.statusTracker()
    before = set(tracker.getJobIdsForGroup())
    for ask in (call.compare("flag", True), call.compare("flag", True, "median", adjust="bonferroni")):
        ask(groups.ci["x"]).explain("formatted")
        assert set(re.findall(r"ReadSchema: (.*)", capsys.readouterr().out)) == {
            "struct<g:string,x:double,flag:boolean>"
        }
    assert set(tracker.getJobIdsForGroup()) <= before
