"""A design describes the whole frame: groups, arms and the rows that have a value are subgroups of one sample.

Literal values are from R's survey package, by linearization.
"""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import csv
from scipy import stats

from tests.contract.checks import REFUSAL, assert_same, bounds, close, midhinge, numbers, take
from tests.harness import Pandas, PolarsExpr, call, plain_rows

DATA = Path(__file__).parents[1] / "statistics" / "reference" / "data"
LINEARIZED = {"method": "linearized", "details": True}
BY_TYPE = {"strata": "stype", "population": "schools", **LINEARIZED}
SURVEY = {"weights": "w", "cluster": "village", "strata": "region"}


def read(name):
    table = csv.read_csv(DATA / f"{name}.csv")
    return {column: table[column].to_numpy() for column in table.column_names}


def apistrat():
    data = read("apistrat")
    return data | {"schools": np.array([{"E": 4421, "H": 755, "M": 1018}[kind] for kind in data["stype"]])}


def halves():
    """Strata that differ much, each half in the subgroup."""
    h, c = np.divmod(np.arange(60), 6)
    return {"h": h, "g": c < 3, "x": 100.0 * (h % 2) + c % 2}


def survey(n=400):
    """Subgroups `g` and arms that cut across regions and miss some villages, with missing values."""
    rng = np.random.default_rng(0)
    village = rng.integers(60, size=n)
    x = rng.lognormal(village % 4 / 4 + rng.normal(0, 0.3, 60)[village], 0.3)
    return {
        "region": np.array(list("nesw"))[village % 4],
        "village": village // 4,
        "villages": 20 + 30 * (village % 4),
        "g": rng.choice(list("abc"), n),
        "arm": rng.random(n) < 0.5,
        "w": rng.uniform(1, 4, n),
        "x": np.where(rng.random(n) < 0.1, np.nan, x),
        "y": x + rng.uniform(1, 2, n),
        "flag": x + rng.normal(0, 0.5, n) > 1.6,
        "events": rng.poisson(x),
    }


def total_error(values, strata, population=None):
    """The textbook standard error of a stratified sum of the units' weighted values."""
    by_stratum = pd.Series(values).groupby(strata)
    n = by_stratum.size()
    unsampled = 1 if population is None else 1 - n / pd.Series(population).groupby(strata).first()
    return np.sqrt((n * by_stratum.var() * unsampled).sum())


def average(x, weights):
    return x @ weights / weights.sum()


def test_a_subgroup_has_a_random_size_in_each_stratum(host):
    row = host(halves(), call.mean(strata="h", **LINEARIZED), "g")[1]
    assert (*numbers(row), row["df"]) == close(50.3333, 35.5820, 65.0846, 20, abs=5e-5)


def test_weights_are_derived_before_grouping(host):
    row = np.arange(200)
    data = {"h": row // 100, "g": (row < 90) | (row >= 190), "x": 10 + 40 * (row // 100) + (-1) ** (row + 1)}
    found = host(data, call.mean(strata="h", population=1000, **LINEARIZED), "g")[1]
    assert numbers(found) == close(14, 11.9353, 16.0647, abs=5e-5)


@pytest.mark.quick
def test_subgroup_means_of_schools(host):
    no, yes = host(apistrat(), call.mean(**BY_TYPE), "awards", "enroll")
    assert numbers(no) == close(727.5958, 628.9591, 826.2325, abs=5e-5)
    assert numbers(yes) == close(520.5114, 475.3807, 565.6421, abs=5e-5)


def test_subgroup_totals_of_schools(host):
    no, yes = host(apistrat(), call.total(**BY_TYPE), "awards", "enroll")
    assert numbers(no) == close(1_627_217, 1_340_348, 1_914_086, abs=0.5)
    assert numbers(yes) == close(2_059_960, 1_780_641, 2_339_280, abs=0.5)


def test_arms_are_subgroups(host):
    row = host.one(apistrat(), call.compare("awards", "No", **BY_TYPE), column="enroll")
    assert (row["estimate"], row["std_error"]) == close(-207.0844, 59.5616, abs=5e-5)


def test_weights_come_from_rows_with_missing_values_too(any_host):
    data = apistrat()
    data["x"] = np.where(data["awards"] == "No", data["enroll"], np.nan)
    if isinstance(any_host, PolarsExpr):
        with pytest.raises(REFUSAL, match=r"strata|population"):
            any_host.one(data, call.mean(**BY_TYPE))
    else:
        assert numbers(any_host.one(data, call.mean(**BY_TYPE))) == close(727.5958, 628.9591, 826.2325, abs=5e-5)


def test_districts_in_several_arms(host):
    ask = call.compare("stype", "E", weights="pw", cluster="dnum", **LINEARIZED)
    row = host(read("apiclus1"), ask, column="api00")[1]
    assert (row["stype"], row["estimate"], row["std_error"]) == ("M", *close(-17.4281, 14.4816, abs=5e-5))


@pytest.mark.parametrize("method", ["linearized", "jackknife"])
def test_clusters_with_a_row_in_each_arm_give_the_paired_t(host, method):
    row = host.one(read("sleep"), call.compare("group", 1, cluster="id", method=method), column="extra")
    assert numbers(row) == close(1.58, 0.7001, 2.4599, abs=5e-5)


@pytest.mark.parametrize("ask", [call.mean(), call.median(), call.bootstrap("mean"), call.compare("arm", False)])
def test_a_subgroup_in_one_of_two_clusters_is_not_lonely(host, ask):
    row = np.arange(160)
    data = {"h": row // 8, "c": row // 4, "g": row // 4 != 0, "arm": row % 2 == 0, "x": np.sin(row)}
    found = host(data, ask.using(strata="h", cluster="c", details=True), "g")[1]
    assert found["lower"] < found["upper"]
    assert "merge" not in (found["note"] or "")


@pytest.mark.parametrize("library", ["pandas", "dask"])
def test_rows_with_a_null_key_stay_in_the_design(library):
    frame = pd.DataFrame(halves()).assign(g=lambda rows: np.where(rows["g"], 1.0, np.nan))
    if library == "dask":
        pytest.importorskip("ci_accessor.dask")
        frame = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)
    table = frame.groupby("g").ci["x"].mean(strata="h", **LINEARIZED)
    (row,) = (table.compute(scheduler="sync") if library == "dask" else table).to_dict("records")
    assert numbers(row) == close(50.3333, 35.5820, 65.0846, abs=5e-5)


def test_groups_that_having_drops_stay_in_the_design():
    frame, ask = pl.DataFrame(halves()).with_columns(wanted="g"), call.mean(strata="h", **LINEARIZED)
    (row,) = ask(frame.group_by("g").having(pl.col("wanted").all()).ci["x"]).to_dicts()
    assert numbers(row) == close(50.3333, 35.5820, 65.0846, abs=5e-5)
    with pytest.raises(TypeError, match="filter the result"):
        ask(frame.lazy().group_by("g").having(pl.col("wanted").all()).ci["x"])


def days():
    """The subgroup of `halves` is the first of two days."""
    frame = pd.DataFrame(halves()).sort_values("g", ascending=False, kind="stable")
    return frame.assign(t=pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(60) * 48, "min"))


TIME_BINS = {
    "resample": lambda frame: frame.resample("D", on="t"),
    "resample of an index": lambda frame: frame.set_index("t").resample("D"),
    "grouper": lambda frame: frame.groupby(pd.Grouper(key="t", freq="D")),
    "dynamic": lambda frame: pl.from_pandas(frame).group_by_dynamic("t", every="1d"),
    "lazy dynamic": lambda frame: pl.from_pandas(frame).lazy().group_by_dynamic("t", every="1d"),
}
WINDOWS = {
    "rolling": lambda frame: frame.rolling(30),
    "expanding": lambda frame: frame.expanding(),
    "polars": lambda frame: pl.from_pandas(frame).rolling("t", period="1d"),
    "lazy": lambda frame: pl.from_pandas(frame).lazy().rolling("t", period="1d"),
}


def records(table):
    return (
        plain_rows(table.to_dict("records")) if isinstance(table, pd.DataFrame) else table.lazy().collect().to_dicts()
    )


@pytest.mark.parametrize("bins", TIME_BINS)
def test_bins_of_time_are_subgroups(bins):
    row = records(TIME_BINS[bins](days()).ci["x"].mean(strata="h", **LINEARIZED))[0]
    assert numbers(row) == close(50.3333, 35.5820, 65.0846, abs=5e-5)


@pytest.mark.parametrize("ask", [call.mean(**LINEARIZED), call.total(**LINEARIZED), call.median()])
@pytest.mark.parametrize("windows", WINDOWS)
def test_windows_are_samples_of_their_own(windows, ask):
    frame, ask = days(), ask.using(strata="h", population=50)
    row = records(ask(WINDOWS[windows](frame).ci["x"]))[29]
    assert_same([row], records(ask(frame[:30].ci["x"])))


@pytest.mark.parametrize(
    "ask",
    [call.mean(strata="h"), call.median(population=100), call.total(weights="h"), call.bootstrap("mean", strata="h")],
)
def test_an_expression_refuses_a_design_that_it_cannot_see(ask):
    with pytest.raises(REFUSAL, match=r"group_by|frame"):
        PolarsExpr()(halves(), ask, "g")


@pytest.mark.quick
def test_a_population_that_varies_between_groups_makes_them_strata(host):
    data = apistrat()
    for row in host(data, call.mean(population="schools", **LINEARIZED), "stype", "enroll"):
        own = take(data, data["stype"] == row["stype"])
        error = stats.sem(own["enroll"]) * np.sqrt(1 - len(own["enroll"]) / own["schools"][0])
        assert (row["estimate"], row["std_error"]) == close(own["enroll"].mean(), error)


def test_a_population_that_varies_within_a_stratum_is_refused(host):
    with pytest.raises(Exception, match="several sizes"):
        host(apistrat(), call.mean(population="schools"), "awards", "enroll")


def test_a_population_smaller_than_the_whole_sample_is_refused(host):
    with pytest.raises(Exception, match="add its keys to strata="):
        host(halves(), call.mean(population=40), "g")


SURVEY_CALLS = [
    ("x", call.mean()),
    ("x", call.total()),
    ("x", call.geometric_mean()),
    ("x", call.ratio("y")),
    ("x", call.median()),
    ("flag", call.proportion()),
    ("flag", call.shares()),
    ("events", call.rate(exposure="y")),
    ("x", call.summary(["mean", "total", "p75"])),
    ("x", call.compare("arm", False)),
    ("x", call.compare("arm", False, "total", effect="lift")),
    ("flag", call.compare("arm", False)),
    *(("x", call.bootstrap(statistic, n_resamples=199)) for statistic in ("mean", "total", "std", "median", midhinge)),
    *(("x", call.compare("arm", False, statistic, n_resamples=199)) for statistic in ("std", "median", midhinge)),
]


def design_for(ask, **more):
    """A function takes no weights, and so no population that differs between strata."""
    return {"cluster": "village", "strata": "region"} if midhinge in ask.args else SURVEY | more


@pytest.mark.parametrize(("column", "ask"), SURVEY_CALLS)
def test_every_host_and_row_order_gives_the_same_numbers(host, column, ask):
    data, ask = survey(), ask.using(**design_for(ask, population="villages"))
    rows = host(take(data, np.random.default_rng(1).permutation(400)), ask, "g", column)
    assert_same(rows, Pandas()(data, ask, "g", column))
    assert all(row["lower"] < row["upper"] for row in rows)


@pytest.mark.quick
def test_a_resampled_survey_is_the_same_on_every_host(host):
    ask = call.summary(["mean", "median", "cv", "iqr"], n_resamples=199, population="villages", **SURVEY)
    data, ask = survey(), ask.using(cluster=["region", "village"])
    assert_same(host(data, ask, "g"), Pandas()(data, ask, "g"))


@pytest.mark.parametrize(("column", "ask"), [case for case in SURVEY_CALLS if case[0] == "x"])
def test_a_group_is_the_same_as_missing_values_elsewhere(two_hosts, column, ask):
    data, ask = survey(), ask.using(**design_for(ask))
    rows = [row for row in two_hosts(data, ask, "g") if row["g"] == "b"]
    assert_same(rows, two_hosts(data | {"x": np.where(data["g"] == "b", data["x"], np.nan)}, ask))


@pytest.mark.parametrize("ask", [call.mean(), call.total(), call.median(), call.compare("arm", False)])
def test_keys_among_the_strata_make_separate_surveys(host, ask):
    data, ask = survey(), ask.using(**SURVEY)
    rows = host(data, ask.using(strata=["g", "region"]), "g")
    assert_same(rows, [host.one(take(data, data["g"] == key), ask) for key in "abc"])


def test_a_list_of_names_stands_for_their_combinations(host):
    data = survey()
    data |= {"place": np.char.add(data["region"], data["village"].astype(str))}
    data |= {"east": np.isin(data["region"], ["n", "e"]), "up": np.isin(data["region"], ["n", "w"])}
    for several, one in [
        ({"cluster": ["region", "village"]}, {"cluster": "place"}),
        ({"strata": ["east", "up"]}, {"strata": "region"}),
    ]:
        assert_same(host(data, call.mean(**several), "g"), host(data, call.mean(**one), "g"))


def test_a_list_of_names_makes_pairs(host):
    data = read("sleep")
    data |= {"ward": data["id"] % 3, "bed": data["id"] // 3}
    row = host.one(data, call.compare("group", 1, paired=["ward", "bed"], method="t"), column="extra")
    assert numbers(row) == close(1.58, 0.7001, 2.4599, abs=5e-5)


def pairs_in_strata():
    """The strata differ in their effect. One pair is incomplete, but was drawn all the same."""
    person, after = np.tile(np.arange(60), 2), np.arange(120) >= 60
    x = np.random.default_rng(0).normal(size=120) + 10 * after * (person % 2)
    x[[5, 65]] = np.nan
    return {"id": person, "after": after, "h": person % 2, "g": person < 40, "k": 1 + person % 3, "x": x}


def assert_pairs_are_the_units(host, **design):
    data = pairs_in_strata()
    gains = take(data, data["after"]) | {"x": data["x"][60:] - data["x"][:60]}
    rows = host(data, call.compare("after", False, paired="id", **design, **LINEARIZED), "g")
    wanted = Pandas()(gains, call.mean(**design, **LINEARIZED), "g")
    assert [numbers(row) for row in rows] == [close(*numbers(row)) for row in wanted]


@pytest.mark.parametrize("design", [{"strata": "h"}, {"population": 70}, {"strata": "h", "population": 40}], ids=str)
def test_a_pair_is_one_unit_of_a_design(host, design):
    assert_pairs_are_the_units(host, **design)


@pytest.mark.quick
def test_a_pair_has_one_count(host):
    assert_pairs_are_the_units(host, strata="h", population=100, counts="k")


@pytest.mark.parametrize("design", [{"strata": "region", "population": 5000}, SURVEY], ids=["rows", "clusters"])
@pytest.mark.parametrize(
    ("column", "ask"), [case for case in SURVEY_CALLS if "n_resamples" not in case[1].keywords], ids=str
)
def test_counts_in_a_survey_are_repeated_rows(two_hosts, column, ask, design):
    data, ask = survey() | {"k": np.arange(400) % 4}, ask.using(**design)
    repeated = take(data, np.arange(400).repeat(data["k"]))
    assert_same(two_hosts(data, ask.using(counts="k"), "g", column), two_hosts(repeated, ask, "g", column))


@pytest.mark.parametrize("column", ["y", "flag"])
def test_the_groups_of_a_total_are_subgroups_without_strata(host, column):
    data = survey()
    for row in host(data, call.total(weights="w", **LINEARIZED), "g", column):
        terms = data["w"] * data[column] * (data["g"] == row["g"])
        assert (row["estimate"], row["std_error"]) == close(terms.sum(), total_error(terms, np.zeros(400)))
        assert row["df"] == row["n"] - 1


def test_a_total_needs_a_scale(host):
    with pytest.raises(TypeError, match="weights="):
        host(survey(), call.total(strata="region"))


@pytest.mark.parametrize("statistic", ["mean", "total", average])
@pytest.mark.parametrize("design", [{}, {"cluster": "village"}, {"counts": "k"}, {"population": 150}], ids=str)
def test_replicates_of_a_subgroup_vary_as_the_design_says(two_hosts, statistic, design):
    data = survey() | {"region": np.arange(400) % 4, "k": np.arange(400) % 5, "one": np.ones(400)}
    data["x"] += data["region"]
    design = design | {"strata": "region"} | {"weights": "one"}
    closed = two_hosts(data, getattr(call, "total" if statistic == "total" else "mean")(**design, **LINEARIZED), "g")
    drawn = pd.DataFrame(
        two_hosts.collect(two_hosts.start(data, call.replicates(statistic, n_resamples=2000, **design), "g"))
    )
    for row, (_, values) in zip(closed, drawn.groupby("g")["estimate"], strict=True):
        assert values.std() == pytest.approx(row["std_error"], rel=0.07)
        assert values.mean() == pytest.approx(row["estimate"], abs=0.15 * row["std_error"])


@pytest.mark.parametrize("population", [200, 220, 400])
@pytest.mark.parametrize(
    ("statistic", "keywords"), [("trimmed_mean", {"trim": 0.001}), (average, {})], ids=["ranks", "rows"]
)
def test_each_stratum_is_resampled_with_its_own_correction(statistic, keywords, population):
    """The stratum that varies most is all or largely measured, so one correction for both would be far off."""
    h = np.arange(400) % 2
    x = np.random.default_rng(0).normal(0, np.where(h, 60, 1))
    frame = pd.DataFrame({"x": x, "h": h, "N": np.where(h, population, 4000)})
    error = frame["x"].ci.mean(strata=h, population=frame["N"], **LINEARIZED).std_error
    drawn = frame.ci["x"].replicates(statistic, strata="h", population="N", n_resamples=4000, **keywords)
    assert drawn["estimate"].std() == pytest.approx(error, rel=0.07)


def test_details_of_a_design(any_host):
    data = {"x": np.tile([2.0, 6, 13, 7], 10), "user": np.tile([0, 1, 2, 3], 10)}
    row = any_host.one(data, call.mean(cluster="user", **LINEARIZED))
    error = stats.sem([2, 6, 13, 7])
    assert (row["std_error"], row["df"]) == close(error, 3)
    assert row["design_effect"] == pytest.approx((error / stats.sem(data["x"])) ** 2)


def test_details_of_independent_rows(any_host):
    data = survey()
    row = any_host.one(data, call.mean(method="t", details=True), column="y")
    assert (row["std_error"], row["df"], row.get("design_effect")) == close(stats.sem(data["y"]), 399, None)
    row = any_host.one(data, call.median(details=True), column="y")
    assert (row.get("std_error"), row.get("df")) == (None, None)
    assert "std_error" not in any_host.one(data, call.mean(), column="y")


def test_details_give_the_length_of_blocks(any_host):
    row = any_host.one(survey(), call.bootstrap("mean", block=7, n_resamples=199, details=True), column="y")
    assert row["block"] == 7
    assert isinstance(row["block"], int)


@pytest.mark.parametrize("dtype", [pa.duration("us"), pa.timestamp("us")], ids=str)
def test_the_standard_error_of_times_is_a_duration(any_host, dtype):
    micros = np.array([1, 5, 6, 12]) * 10**6
    row = any_host.one({"x": pa.array(micros, dtype), "c": [1, 2, 3, 4]}, call.mean(cluster="c", **LINEARIZED))
    assert abs(row["std_error"] - timedelta(microseconds=stats.sem(micros))) <= timedelta(microseconds=1)
    assert row["design_effect"] == pytest.approx(1)


@pytest.mark.parametrize(("column", "ask"), SURVEY_CALLS)
def test_details_add_fields_and_change_none(two_hosts, column, ask):
    data, ask = survey(), ask.using(**design_for(ask))
    for row, plain in zip(
        two_hosts(data, ask.using(details=True), "g", column), two_hosts(data, ask, "g", column), strict=True
    ):
        assert list(row) == [*plain, "std_error", "df", "design_effect"]
        assert {name: row[name] for name in plain} == plain
        assert row["df"] is None or 5 < row["df"] <= 56  # Unequal clusters have fewer than the design's 56.
        assert row["design_effect"] is None or 0.2 < row["design_effect"] < 10
        assert row["std_error"] is None or 3 < (row["upper"] - row["lower"]) / row["std_error"] < 6.5


@pytest.mark.parametrize("ask", [call.mean(), call.compare("arm", False), call.summary(["mean", "median"])])
def test_an_adjusted_table_says_so(host, ask):
    assert {row["adjust"] for row in host(survey(), ask.using(adjust="bonferroni", **SURVEY), "g")} == {"bonferroni"}
    assert "adjust" not in host(survey(), ask, "g")[0]


def test_a_note_gives_every_doubt_and_the_gravest_first(host):
    data = {"x": np.sin(np.arange(18)), "c": np.arange(18) // 2, "h": np.arange(18) // 8, "w": 1 + np.arange(18) % 3}
    note = host.one(data, call.mean(cluster="c", strata="h", weights="w"))["note"]
    assert note.index("merge it") < note.index("under 30 clusters")
    assert "effective rows" in note


def test_a_census_has_no_error(host):
    for ask in (call.mean(), call.total(), call.median(), call.bootstrap("mean"), call.bootstrap("iqr")):
        for row in host(halves(), ask.using(strata="h", population=6), "g"):
            assert bounds(row) == close(row["estimate"], row["estimate"], abs=0.5 if ask.name == "median" else 0)
            assert "whole population" in row["note"]
