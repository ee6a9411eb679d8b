import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.contract.checks import sample
from tests.engines.checks import on
from tests.hosts import Spark, call

sf = pytest.importorskip("pyspark.sql.functions", reason="Spark is skipped: pyspark is not installed")
pytestmark = on(Spark)


def test_keys_and_columns_may_be_expressions(engine):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    frame = engine.load(pa.table({"t": [start + timedelta(hours=at) for at in range(48)], "x": np.arange(48.0)}))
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


def test_what_spark_cannot_give_is_refused(engine):
    frame = engine.load(pa.table(sample(5)))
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
