"""Long data are summed in place or in pieces, and get what the same rows would get by the short way."""

import numpy as np
import pyarrow as pa
import pytest

from tests.contract.checks import CLOSED_FORMS, assert_same, close, numbers, sample, t_interval, take
from tests.harness import Array, Pandas, Polars, call

array = Array()
OF_MOMENTS = [
    ("x", call.mean()),
    ("x", call.mean(counts="events")),
    ("x", call.var(method="chi-square")),
    ("x", call.geometric_mean()),
    ("x", call.ratio("y")),
    ("x", call.corr("y", method="fisher")),
    ("debt", call.mean()),
    ("flag", call.mean()),
    ("flag", call.proportion()),
    ("events", call.rate(exposure="y")),
]


@pytest.fixture(params=[Pandas, Polars], scope="module")
def eager(request):
    return request.param()


def scattered(keys):
    """Groups of 1 to 20,000 rows, among them one that is constant, one with an infinity and one all missing."""
    data = sample(20_000, 9000, 1, 2, 30, 30, 30, 30)
    group = np.unique(data["g"], return_inverse=True)[1]
    data["x"][::50] = np.nan
    data["x"][group == 1] += 1e6
    data["x"][group == 4] = 0.1
    data["x"][group == 5] = np.nan
    data["x"][(group == 6).argmax()] = np.inf
    return data | {"g": np.array(keys)[group], "debt": -data["events"].astype(np.int8)}


@pytest.mark.parametrize("keys", [range(8), [-90, -3, 0, 1, 5, 70, 71, 900], list("abcdefgh")], ids=str)
@pytest.mark.parametrize(("column", "ask"), OF_MOMENTS)
def test_scattered_groups_get_what_they_would_get_alone(eager, column, ask, keys):
    data = scattered(keys)
    assert_same(eager(data, ask, "g", column), array(data, ask, "g", column), rel=1e-8)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_one_scattered_group_near_the_limits_of_a_float(eager, scale):
    data = sample(30_000, 40)
    own = data["x"][data["g"] == "b"]
    expected = {"t": t_interval(own), "auto": numbers(array.one({"x": own}, call.mean()))}
    data["x"][data["g"] == "b"] *= scale
    data["g"] = (data["g"] == "b").astype(int)
    for method, unscaled in expected.items():
        assert numbers(eager(data, call.mean(method=method), "g")[1]) == close(*np.multiply(unscaled, scale))


def test_a_rule_holds_for_the_rows_in_a_group_and_no_others():
    x = np.resize([0, 1, 1], 30_000)
    x[-1] = 7
    frame = pa.table({"g": pa.array(np.zeros(len(x), int), mask=x == 7), "x": x}).to_pandas()
    assert frame.groupby("g")["x"].ci.proportion()["n"].tolist() == [len(x) - 1]
    with pytest.raises(ValueError, match="holds 7"):
        frame.groupby("g", dropna=False)["x"].ci.proportion()


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: x,
        lambda x: x + 1e9,
        lambda x: np.sort(x) - 50,
        lambda x: np.append(x, 1e12),
        lambda x: np.where(np.arange(len(x)) % 1024, x + 1e6, 0),
    ],
    ids=["plain", "far from zero", "sorted", "outlier", "periodic"],
)
@pytest.mark.parametrize("n", [2**16, 2**19 + 2**16])
def test_a_long_mean_is_scipys(shape, n):
    x = shape(np.random.default_rng(0).lognormal(size=n))
    estimate, lower, upper = t_interval(x)
    row = array.one({"x": x}, call.mean(method="t"))
    assert numbers(row) == close(estimate, lower, upper, rel=0, abs=1e-4 * (upper - lower))


@pytest.mark.parametrize(
    ("column", "ask"),
    [
        *CLOSED_FORMS,
        ("x", call.mean(weights="y")),
        ("x", call.mean(strata="flag")),
        ("x", call.mean(cluster="events", weights="y")),
        ("x", call.mean(population=10**6)),
    ],
)
def test_long_groups_get_what_their_counts_get(column, ask):
    data = sample(60, 3, 40)
    counts = np.random.default_rng(0).integers(4000, 6000, len(data["x"]))
    long = take(data, np.random.default_rng(1).permutation(np.arange(len(counts)).repeat(counts)))
    expected = Pandas()(data | {"k": counts}, ask.using(counts="k"), "g", column)
    assert_same(Pandas()(long, ask, "g", column), expected, rel=1e-8)
