"""What only pandas has: indexes, its options for groups, and its dtypes."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

from ci_accessor import ci
from tests.contract.checks import FIELDS, REFUSAL, close, sample, t_interval

VALUES = [3, 5, 6, 9, 12]


@pytest.fixture
def frame():
    """Keys of each kind, unsorted and with gaps, on an index with duplicates."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "text": rng.choice(np.array(["b", "a", None]), 60),
            "number": rng.choice([2.0, 1.0, np.nan], 60),
            "category": pd.Categorical(rng.choice(np.array(["z", "x", None]), 60), ["y", "z", "w", "x"]),
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.choice([0, 1, 4, 5], 60), unit="D"),
            "x": rng.normal(10, 2, 60),
            "w": rng.uniform(1, 3, 60),
        },
        index=pd.Index(rng.integers(0, 6, 60), name="label"),
    )


def assert_matches(result, native):
    assert_index_equal(result.index, native.index, exact=False)
    np.testing.assert_allclose(result["estimate"], native, rtol=1e-9)


@pytest.mark.parametrize("sort", [True, False], ids="sort={}".format)
@pytest.mark.parametrize("dropna", [True, False], ids="dropna={}".format)
@pytest.mark.parametrize("observed", [True, False], ids="observed={}".format)
@pytest.mark.parametrize("keys", [["text"], ["category"], ["text", "number"], ["category", "text"]], ids=str)
def test_pandas_decides_which_groups_appear_and_in_what_order(frame, keys, sort, dropna, observed):
    options = {"sort": sort, "dropna": dropna, "observed": observed}
    groups = frame.groupby(keys, **options)
    assert_matches(groups["x"].ci.mean(), groups["x"].mean())
    assert_matches(groups.ci["x"].median().droplevel("column"), groups["x"].median())
    assert list(groups["x"].ci.mean()["n"]) == list(groups["x"].count())

    flat = frame.groupby(keys, as_index=False, **options)
    native = flat["x"].mean()
    for result, names in [(flat["x"].ci.mean(), keys), (flat.ci["x"].mean(), [*keys, "column"])]:
        assert list(result.columns) == [*names, *FIELDS]
        assert_frame_equal(result[keys], native[keys])
        np.testing.assert_allclose(result["estimate"], native["x"])


GROUPINGS = {
    "function": lambda frame: frame.groupby(lambda label: label % 2),
    "mapping": lambda frame: frame.groupby({0: "low", 1: "low", 5: "high"}),
    "level": lambda frame: frame.groupby(level="label"),
    "level and column": lambda frame: frame.groupby(["label", "text"]),
    "levels": lambda frame: frame.set_index("text", append=True).groupby(level=[1, 0]),
    "array": lambda frame: frame.groupby(np.arange(60) % 3),
    "series": lambda frame: frame.groupby(frame["time"].dt.day),
    "bins": lambda frame: frame.groupby(pd.cut(frame["w"], [0, 0.5, 2, 3]), observed=False),
    "grouper": lambda frame: frame.groupby(pd.Grouper(key="time", freq="D")),
    "grouper and column": lambda frame: frame.groupby([pd.Grouper(key="time", freq="2D"), "text"]),
}


@pytest.mark.parametrize("kind", GROUPINGS)
def test_every_way_to_group(frame, kind):
    groups = GROUPINGS[kind](frame)
    assert_matches(groups["x"].ci.median(), groups["x"].median())
    sums = groups[["x", "w"]].sum(min_count=1)
    assert_matches(groups.ci["x"].ratio("w").droplevel("column"), sums["x"] / sums["w"])


@pytest.mark.parametrize("kind", ["level", "grouper"])
def test_a_series_companion_follows_its_rows_when_pandas_reorders_them(frame, kind):
    frame = frame.set_index(pd.RangeIndex(60), append=True)
    groups = GROUPINGS[kind](frame)
    by_name = groups.ci["x"].ratio("w").droplevel("column")
    assert_frame_equal(groups["x"].ci.ratio(frame["w"].iloc[::-1]), by_name)


def test_a_series_companion_is_aligned_and_an_array_is_not():
    x = pd.Series(VALUES, index=list("abcde"))
    weights = pd.Series([1, 3, 1, 2, 100], index=list("edcbz"))
    aligned = x.ci.mean(weights=weights)
    assert (aligned.estimate, aligned.n) == close(np.average(VALUES[1:], weights=[2, 1, 3, 1]), 4)
    assert x.ci.mean(weights=weights.to_numpy()).estimate == pytest.approx(np.average(VALUES, weights=weights))


def test_companions_on_duplicate_labels(frame):
    expected = pytest.approx(np.average(frame["x"], weights=frame["w"]))
    assert frame["x"].ci.mean(weights=frame["w"]).estimate == expected
    assert frame.ci["x"].mean(weights=frame["w"].to_numpy())["estimate"].item() == expected
    with pytest.raises(ValueError, match="weights"):
        frame.ci["x"].mean(weights=np.ones(7))


def test_one_series_refuses_a_companion_by_name(frame):
    for accessor in (frame["x"].ci, frame.groupby("text")["x"].ci):
        with pytest.raises(REFUSAL, match=r"\.ci\["):
            accessor.mean(weights="w")


def test_keys_and_column_form_the_index(frame):
    result = frame.groupby("text").ci[["w", "x"]].mean()
    assert list(result.index) == [("a", "w"), ("a", "x"), ("b", "w"), ("b", "x")]
    assert (result.index.names, list(result.columns)) == (["text", "column"], FIELDS)
    assert_frame_equal(frame.groupby("text")[["w", "x"]].ci.mean(), result)
    assert_frame_equal(ci(frame.groupby("text"))[["w", "x"]].mean(), result)
    assert_frame_equal(ci(frame).mean(), frame.ci.mean())
    assert list(frame.ci.mean().index) == ["number", "x", "w"]


def test_a_series_gives_a_table_when_the_call_has_several_rows(frame):
    x = frame["x"]
    assert list(x.ci.quantile([0.25, 0.5])["estimate"]) == pytest.approx(list(x.quantile([0.25, 0.5])))
    assert list(x.ci.summary(["mean", "std"])["estimate"]) == pytest.approx([x.mean(), x.std()])
    assert len(x.ci.replicates("mean", n_resamples=7)) == 7
    assert frame["text"].ci.shares()["estimate"].sum() == pytest.approx(1)
    difference = x.groupby(frame["text"]).mean().diff()["b"]
    assert x.ci.compare(frame["text"], "a")["estimate"].item() == pytest.approx(difference)
    with pytest.raises(REFUSAL, match="adjust"):
        x.ci.mean(adjust="bonferroni")


COLUMNS = {
    dtype: pd.Series([*VALUES, None], dtype=dtype)
    for dtype in ["Int8", "UInt64", "Float32", "Float64", "int64[pyarrow]", "double[pyarrow]", "object"]
} | {
    "object with NA": pd.Series([3, 5.0, 6, 9, 12, pd.NA, np.nan], dtype=object),
    "object of mixed numbers": pd.Series([Decimal(3), 5.0, np.float32(6), np.int8(9), 12], dtype=object),
    "sparse": pd.Series([*VALUES, np.nan], dtype="Sparse[float]"),
    "longdouble": pd.Series(np.array(VALUES, dtype=np.longdouble)),
    "strided": pd.Series(np.repeat(VALUES, 2))[::2],
    "0/0 in Float64": pd.Series([*VALUES, 0], dtype="Float64") / np.array([1, 1, 1, 1, 1, 0]),
    "chunked": pd.concat([pd.Series(part, dtype="double[pyarrow]") for part in (VALUES[:2], VALUES[2:])]),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_every_kind_of_number(kind):
    interval = COLUMNS[kind].ci.mean()
    assert (interval.estimate, *interval, interval.n) == close(*t_interval(VALUES), 5)
    (row,) = COLUMNS[kind].to_frame("x").assign(g=0).groupby("g").ci.mean()[FIELDS[:3]].to_numpy()
    assert tuple(row) == close(*t_interval(VALUES))


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", "object"])
def test_every_kind_of_boolean(dtype):
    interval = pd.Series([True] * 12 + [None], dtype=dtype).ci.mean()
    assert (*interval, interval.note) == close(0.7575, 1, None, abs=5e-5)


def test_integers_beyond_64_bits():
    values = [value * 10**30 for value in VALUES]
    assert tuple(pd.Series(values, dtype=object).ci.mean()) == close(*t_interval(values)[1:])


@pytest.mark.parametrize(
    "column",
    [pd.Series([1, "2", 3]), pd.Series([1j, 2]), pd.Series(["1", "2"], dtype="category")],
    ids=["number and text", "complex", "categories of text"],
)
def test_what_is_not_a_number_is_refused(column):
    with pytest.raises(REFUSAL):
        column.ci.mean()


@pytest.mark.parametrize(
    "names",
    [[0, 1, 2], [1.5, "x", pd.Timestamp(0)], pd.MultiIndex.from_tuples([("k", "a"), ("v", "a"), ("v", "b")])],
    ids=["integers", "mixed", "multiindex"],
)
def test_column_names_that_are_not_strings(names):
    key, x, y = names
    frame = pd.DataFrame(np.array([[0.0, 2, 10], [0, 4, 30], [1, 6, 50]]), columns=names, copy=False)
    result = frame.groupby([key]).ci.mean()
    assert list(result.index.get_level_values("column")) == [x, y, x, y]
    assert list(result["estimate"]) == pytest.approx([3, 20, 6, 50])
    assert frame.ci[y].ratio(x)["estimate"].item() == pytest.approx(7.5)


def test_assigning_to_a_column_named_ci_writes_it():
    frame = pd.DataFrame({"ci": [1, 2, 3]})
    try:
        frame.ci = 9
    except (AttributeError, TypeError) as error:
        assert "ci" in str(error)
    else:
        assert list(frame["ci"]) == [9, 9, 9]
    assert frame.ci.mean()["estimate"].item() == frame["ci"].mean()


def test_a_column_named_ci_is_never_silently_misread():
    frame = pd.DataFrame({"ci": [1, 2, 3]})
    try:
        equal = frame.ci == 1
    except TypeError as error:
        assert "ci" in str(error)
    else:
        assert list(equal) == [True, False, False]


def test_the_accessor_sees_later_changes():
    frame = pd.DataFrame({"x": [2.0, 4]})
    assert frame.ci.mean()["estimate"].item() == 3
    frame["x"] *= 2
    assert frame.ci.mean()["estimate"].item() == 6


def test_the_frame_and_its_groups_are_left_as_they_were():
    frame = pd.DataFrame(sample(20, 20))
    groups = frame.groupby("g", as_index=False)
    native = groups.mean()
    groups.ci["x"].bootstrap("median", weights="y")
    frame["x"].ci.median()
    assert_frame_equal(frame, pd.DataFrame(sample(20, 20)))
    assert_frame_equal(groups.mean(), native)
