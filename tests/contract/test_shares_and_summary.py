"""Calls that give several rows for each group."""

import pyarrow as pa
import pytest
from scipy import stats

from tests.contract.checks import assert_same, close, numbers, sample, stack
from tests.harness import call

VOTES = stack(north=["red"] * 6 + ["blue"] * 3 + [None], south=["red"] * 2 + ["green"] * 5)


@pytest.mark.quick
@pytest.mark.parametrize(("method", "in_scipy"), [("auto", "wilson"), ("exact", "exact")])
def test_every_category_has_a_share_in_every_group(host, method, in_scipy):
    rows = host(VOTES, call.shares(0.9, method=method), by="g")
    keys = [(row["g"], row["value"]) for row in rows]
    assert keys == [(g, value) for g in ("north", "south") for value in ("blue", "green", "red")]
    for row, votes, n in zip(rows, [3, 0, 6, 0, 5, 2], [9, 9, 9, 7, 7, 7], strict=True):
        assert numbers(row) == close(votes / n, *stats.binomtest(votes, n).proportion_ci(0.9, in_scipy))
        assert row["n"] == n


@pytest.mark.parametrize(
    "categories",
    [pa.array([2, 10]), pa.array([False, True]), pa.array(["a", "b"]).dictionary_encode()],
    ids=["integer", "boolean", "categorical"],
)
def test_categories_keep_their_values(host, categories):
    rows = host({"x": categories.take([1, 0, 1, 1])}, call.shares())
    assert {row["value"]: row["estimate"] for row in rows} == dict(
        zip(categories.to_pylist(), [0.25, 0.75], strict=True)
    )


def test_shares_of_a_group_of_nulls(host):
    rows = host(stack(a=[None, None], b=["yes", "no"]), call.shares(), by="g")
    assert [(row["g"], row["n"], row["estimate"]) for row in rows] == [("a", 0, None)] * 2 + [("b", 2, 0.5)] * 2
    assert rows[0]["note"]


def test_shares_of_several_columns_have_their_own_categories(host):
    rows = host({"x": ["a", "b"], "y": ["c", "c"]}, call.shares(), column=["x", "y"])
    shares = [(row["column"], row["value"], row["estimate"]) for row in rows]
    assert shares == [("x", "a", 0.5), ("x", "b", 0.5), ("y", "c", 1)]


@pytest.mark.parametrize("design", [{"weights": "y"}, {"cluster": "events"}, {"strata": "g"}], ids=str)
def test_a_share_is_the_proportion_of_its_category(host, design):
    data = sample(30, 40)
    _, yes = host(data | {"x": ["yes" if flag else "no" for flag in data["flag"]]}, call.shares(**design))
    assert_same([yes], host(data, call.proportion(**design), column="flag"))


@pytest.mark.quick
def test_a_summary_holds_the_separate_calls(host):
    data, columns = sample(3, 40, 60), ["x", "y"]
    separate = {"mean": call.mean(), "p90": call.quantile(0.9), "iqr": call.bootstrap("iqr")}
    rows = host(data, call.summary(list(separate), [0.8, 0.95]), "g", columns)
    assert len(rows) == 3 * 2 * 3 * 2
    for name, ask in separate.items():
        for level in (0.8, 0.95):
            part = [row for row in rows if (row["statistic"], row["confidence"]) == (name, level)]
            assert_same(part, host(data, ask.using(confidence=level), "g", columns))


@pytest.mark.parametrize(
    ("summary", "alone"),
    [
        (call.summary("median"), call.median()),
        (call.summary("std", 0.9, alternative="less"), call.std(0.9, alternative="less")),
        (call.summary(["ratio"], other="y"), call.ratio("y")),
        (call.summary(["trimmed_mean"], trim=0.2), call.trimmed_mean(0.2)),
        (call.summary(["mean"], weights="y"), call.mean(weights="y")),
    ],
)
def test_a_summary_passes_keywords_on(host, summary, alone):
    assert_same(host(sample(40), summary), host(sample(40), alone))
