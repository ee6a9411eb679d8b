"""Data on which an interval is hard or impossible still get an honest row."""

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from tests.contract.checks import (
    BOOTSTRAP_METHODS,
    CLOSED_FORMS,
    EVERY_CALL,
    INF,
    assert_same,
    assert_usable,
    bounds,
    close,
    numbers,
    sample,
    stack,
    t_interval,
    take,
)
from tests.harness import Pandas, call

# Multiples of 1/64 stay exact beside an offset of 1e12.
ORDINARY = np.round(sample(40)["x"] * 64) / 64
LOCATIONS = [
    call.mean(),
    call.median(),
    call.trimmed_mean(0.1),
    call.bootstrap("mean"),
    call.bootstrap("p75"),
]
SPREADS = [call.std(), call.std(method="chi-square"), call.bootstrap("std")]
HARD = {
    "empty": [None, np.nan],
    "single": [9.0],
    "pair": [2.0, 3.0],
    "constant": [0.1] * 30,
    "tied": [5.0] * 199 + [6.0],
    "outlier": [*ORDINARY, 1e13],
    "infinite": [*ORDINARY, INF],
    "both infinities": [-INF, *ORDINARY, INF],
    "only infinite": [INF] * 6,
    "huge": ORDINARY * 1e300,
    "tiny": ORDINARY * 1e-300,
    "ordinary": ORDINARY,
}


@pytest.mark.parametrize(
    ("ask", "low", "high"),
    [(ask, -INF, INF) for ask in LOCATIONS]
    + [(ask, 0, INF) for ask in [*SPREADS, call.var(), call.bootstrap("var")]]
    + [(call.bootstrap("mean", method=method, n_resamples=499), -INF, INF) for method in BOOTSTRAP_METHODS]
    + [(call.bootstrap("median", method=method), -INF, INF) for method in BOOTSTRAP_METHODS[:4]]
    + [(call.bootstrap(name, n_resamples=499), 0, INF) for name in ("iqr", "mad")]
    + [(call.bootstrap(name, n_resamples=499), -INF, INF) for name in ("skew", "kurtosis", "cv")]
    + [(call.ratio("y"), -INF, INF), (call.bootstrap("ratio", other="y", n_resamples=499), -INF, INF)]
    + [(call.corr("y"), -1, 1), (call.bootstrap("corr", other="y", n_resamples=499), -1, 1)]
    + [(call.auc("flag"), 0, 1), (call.bootstrap("auc", labels="flag", n_resamples=499), 0, 1)],
)
def test_no_group_stops_or_corrupts_the_table(host, ask, low, high):
    data = stack(**HARD)
    n = len(data["x"])
    data |= {"y": sample(n)["y"], "flag": sample(n)["flag"]}
    rows = {row["g"]: row for row in host(data, ask, by="g")}
    assert set(rows) == set(HARD)
    for row in rows.values():
        assert_usable(row, low, high)
    assert all(rows[name]["note"] for name in ("empty", "single", "only infinite"))
    assert_same([rows["ordinary"]], host(pa.table(data)[-len(ORDINARY) :], ask))


@pytest.mark.parametrize(("ask", "high"), [(call.geometric_mean(), INF), (call.bootstrap("gini"), 1)])
def test_statistics_of_positive_values_stay_in_range(host, ask, high):
    rows = host(stack(**{name: HARD[name] for name in HARD if name != "both infinities"}), ask, by="g")
    assert len(rows) == len(HARD) - 1
    for row in rows:
        assert_usable(row, 0, high)


@pytest.mark.quick
@pytest.mark.parametrize("ask", [call.mean(), call.median(), call.bootstrap("mean"), call.bootstrap("median")])
def test_a_constant_group_has_no_width_and_says_so(any_host, ask):
    constant, ordinary = any_host(stack(a=[7.0] * 6, b=ORDINARY), ask, by="g")
    assert numbers(constant) == (7, 7, 7)
    assert constant["note"]
    assert_same([ordinary], Pandas()({"x": ORDINARY}, ask))


@pytest.mark.parametrize(("column", "ask"), EVERY_CALL)
def test_a_group_of_nulls_has_no_rows(host, column, ask):
    data = sample(5, 30)
    data[column] = pa.array(data[column], mask=data["g"] == "a")
    empty, full = host(data, ask, "g", column)
    assert (*numbers(empty), empty["n"], full["n"]) == (None, None, None, 0, 30)
    assert empty["note"]


def test_an_infinite_value_is_not_missing(any_host):
    data = {"x": [*range(1, 21), INF]}
    mean = any_host.one(data, call.mean())
    assert mean["n"] == 21
    assert mean["note"]
    assert numbers(any_host.one(data, call.median())) == (11, 6, 16)


@pytest.mark.parametrize("ask", LOCATIONS + SPREADS)
def test_a_large_offset_costs_no_precision(host, ask):
    near, far = host(stack(a=ORDINARY, b=ORDINARY + 1e12), ask, by="g")
    offset = 1e12 if ask in LOCATIONS else 0
    assert tuple(value - offset for value in numbers(far)) == close(*numbers(near), abs=2e-3)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
@pytest.mark.parametrize("ask", [*LOCATIONS, *SPREADS, call.geometric_mean()])
def test_squares_neither_overflow_nor_vanish(host, ask, scale):
    plain, scaled = host(stack(a=ORDINARY, b=ORDINARY * scale), ask, by="g")
    assert numbers(scaled) == close(*(value * scale for value in numbers(plain)), rel=1e-6)


@pytest.mark.parametrize("n", [40, 500])
def test_an_outlier_does_not_drown_the_resamples_that_lack_it(two_hosts, n):
    values = np.append(sample(n)["x"], 1e13)
    # Over a third of all resamples lack the outlier, so the lower percentile is of ordinary size.
    for name, statistic in [("mean", np.mean), ("std", np.std)]:
        row = two_hosts.one({"x": values}, call.bootstrap(name, method="percentile"))
        assert 0.6 < row["lower"] / statistic(values[:-1]) < 1
        default = two_hosts.one({"x": values}, call.bootstrap(name))
        assert default["lower"] <= default["estimate"] <= default["upper"]


@pytest.mark.parametrize("method", ["auto", "percentile", "bca"])
def test_a_ratio_with_few_denominators_has_no_bound_made_of_rounding_noise(host, method):
    data = {"x": sample(500)["x"], "y": [1.0, 2.0] + [0.0] * 498}
    row = host.one(data, call.bootstrap("ratio", other="y", method=method))
    assert row["estimate"] == pytest.approx(data["x"].sum() / 3)
    for bound in bounds(row):
        assert row["note"] if bound in (None, -INF, INF) else abs(bound) < 100 * data["x"].sum()


@pytest.mark.parametrize("confidence", [0.5, 0.999999, 1 - 1e-9])
def test_any_confidence_from_a_half_to_almost_one(host, confidence):
    data = sample(60)
    row = host.one(data, call.mean(confidence, method="t"))
    assert numbers(row) == close(*t_interval(data["x"], confidence), rel=1e-6)
    for column, ask in [*CLOSED_FORMS, ("x", call.bootstrap("median"))]:
        row = host.one(data, ask.using(confidence=confidence), column=column)
        assert row["lower"] < row["upper"], ask
        assert row["confidence"] == confidence


def flights():
    """Many uneven groups of delays in whole minutes, and of cancellations that most groups lack."""
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(60), rng.integers(15, 120, 60))
    return {"g": g, "x": np.round(rng.exponential(3, len(g))) - 2, "cancelled": rng.random(len(g)) < 0.008}


@pytest.mark.quick
@pytest.mark.parametrize("ask", [call.median(), call.bootstrap("median"), call.bootstrap("median", method="bca")])
def test_every_group_of_tied_values_gets_bounds(host, ask):
    data = flights()
    rows = host(data, ask, by="g")
    assert len(rows) == 60
    for row in rows:
        values = take(data, data["g"] == row["g"])["x"]
        assert values.min() <= row["lower"] <= row["upper"] <= values.max()
        assert row["estimate"] == np.median(values)


@pytest.mark.quick
@pytest.mark.parametrize("ask", [call.mean(), call.proportion(), call.bootstrap("mean")])
def test_every_group_of_rare_events_gets_a_width(host, ask):
    data = flights()
    rows = host(data, ask, "g", "cancelled")
    assert sum(row["estimate"] == 0 for row in rows) > 20
    for row in rows:
        events = data["cancelled"][data["g"] == row["g"]]
        expected = stats.binomtest(events.sum(), len(events)).proportion_ci(method="wilson")
        assert bounds(row) == close(*expected)


@pytest.mark.parametrize("y", [[2, 1, 4, 3], [2, 1, 4, 3, 6, 5, 8, 7], [7, 8, 5, 6, 3, 4, 1, 2]])
def test_a_correlation_that_every_row_changes_alike_still_has_width(two_hosts, y):
    x = np.arange(len(y))
    row = two_hosts.one({"x": x, "y": y}, call.corr("y", kind="spearman"))
    assert bounds(row) == close(*stats.pearsonr(x, y).confidence_interval())
    assert row["method"] == "fisher" and "alike" in row["note"]


@pytest.mark.parametrize(("gain", "noted"), [([0.1] * 4, True), ([0.1, 0.1, 0.1, 0.1 + 1e-9], False)])
def test_pairs_that_differ_alike_but_for_rounding_get_a_note(two_hosts, gain, noted):
    before = np.array([0.2, 0.3, 0.7, 1.3])
    data = stack("arm", a=before, b=before + gain) | {"id": [*range(4)] * 2}
    assert ("no width" in (two_hosts.one(data, call.compare("arm", "a", paired="id"))["note"] or "")) == noted
