"""What must hold on Dask and on Spark, beyond the shared contract."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from tests.contract.checks import close, midhinge, numbers, sample
from tests.distributed.checks import assert_as_pandas, uneven
from tests.harness import Pandas, call

BONFERRONI = {"adjust": "bonferroni"}


def lopsided():
    """Only the last rows hold arm c and the rarest event counts. Group a has no arm, and b no usable one in y."""
    data = sample(12, 40, 60)
    arm = np.where(data["g"] == "a", "a", np.resize(["a", "b"], 112))
    arm[-9:] = np.where(data["g"][-9:] == "a", "a", "c")
    data["y"][(data["g"] == "b") & (arm != "a")] = np.nan
    return data | {"arm": arm, "w": data["events"] + 1, "debt": -1 - data["events"]}


@pytest.mark.parametrize(
    ("ask", "columns"),
    [
        (call.median(**BONFERRONI), ["x", "y"]),
        (call.shares(**BONFERRONI), ["arm", "flag"]),
        (call.shares(weights="w", **BONFERRONI), ["arm", "flag"]),
        (call.compare("arm", "a", **BONFERRONI), ["x", "y", "flag", "debt"]),
        (call.compare("arm", "a", "median", n_resamples=999, **BONFERRONI), ["x", "y", "debt"]),
        (call.compare("arm", "a", "rate", exposure="w"), "events"),
        (call.compare("flag", True, counts="w"), "y"),
    ],
    ids=str,
)
def test_facts_about_all_groups_reach_every_partition(engine, ask, columns):
    assert_as_pandas(engine, lopsided(), ask, "g", columns)


@pytest.mark.parametrize("partitions", [1, 11])
def test_partitioning_changes_no_number(engine, partitions):
    data = sample(1, 30, 200)
    data["x"] += 1e6
    engine.partitions = partitions
    assert_as_pandas(engine, data, call.bootstrap("mean"))
    assert_as_pandas(engine, data, call.mean(counts="events"))


@pytest.mark.parametrize("ask", [call.mean(), call.median()])
@pytest.mark.parametrize("by", [(), "g"], ids=["whole", "grouped"])
def test_no_rows(engine, ask, by):
    data = pa.table(sample(5)).slice(0, 0)
    assert engine(data, ask, by) == Pandas()(data, ask, by)


@pytest.mark.parametrize("ask", [call.ratio("*"), call.median(cluster="*")])
def test_odd_names_and_keys_of_every_kind(engine, ask):
    keys = {
        "a.b": ["u", None, "v"],
        "`": [2**62, 2**62 + 1, None],
        "n": [0.0, -0.0, None],
        "the day": [date(2024, 1, 1), None, date(2024, 1, 2)],
        "group": [datetime(2024, 1, 1, tzinfo=UTC)] * 3,
    }
    data = {name: values * 6 for name, values in keys.items()}
    data |= {"key0": [Decimal(at) / 4 for at in range(18)], "*": np.arange(18) % 5 + 1}
    data["`"] = [2**62, 2**62 + 1, 7] * 6
    rows, expected = (host(data, ask, list(keys), "key0") for host in (engine, Pandas()))
    assert [list(row.values())[:6] for row in rows] == [list(row.values())[:6] for row in expected]
    assert [list(row) for row in rows] == [list(row) for row in expected]
    assert [numbers(row) for row in rows] == [close(*numbers(row)) for row in expected]


@pytest.mark.parametrize("ask", [call.mean(), call.median()])
@pytest.mark.parametrize("start", [timedelta(0), datetime(2024, 1, 1, tzinfo=UTC)], ids=["duration", "datetime"])
def test_times_stay_times(engine, ask, start):
    data = {"x": [start + timedelta(seconds=at * at) for at in range(12)]}
    row, expected = engine.one(data, ask), Pandas().one(data, ask)
    assert all(abs(a - b) <= timedelta(microseconds=1) for a, b in zip(numbers(row), numbers(expected), strict=True))


@pytest.mark.parametrize(("ask", "extreme"), [(call.mean(), 1e200), (call.ratio("y"), 1e100)])
def test_hard_groups_stop_nothing(engine, ask, extreme):
    base = np.array([1.0, 2, 4, 9])
    groups = [base * 1e-70, base / extreme, base * extreme, base * 0, base * np.nan, np.append(base[:3], np.inf)]
    data = {"g": np.arange(6).repeat(4), "x": np.concatenate(groups), "y": np.tile([1.0, 3, 2, 2], 6)}
    rows, expected = engine(data, ask, "g"), Pandas()(data, ask, "g")
    assert [numbers(row) for row in rows] == [close(*numbers(row)) for row in expected]


def test_skew_is_corrected_at_any_scale(engine):
    scales, x = [1e-90, 1e-55, 1e-30, 1e-17, 1, 1e39, 1e55, 1e90], sample(30)["x"] ** 3
    rows = engine({"g": np.repeat(scales, len(x)), "x": np.outer(scales, x).ravel()}, call.mean(), "g")
    expected = Pandas().one({"x": x}, call.mean())
    assert expected["method"] == "t-hall"
    assert [numbers(row) for row in rows] == [close(*np.multiply(numbers(expected), scale)) for scale in scales]


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (call.proportion(), "needs booleans"),
        (call.compare("arm", "z"), "control='z' is not a value"),
        (call.compare("arm", "z", "median"), "control='z' is not a value"),
    ],
    ids=str,
)
def test_what_only_the_data_can_show_is_raised_when_they_are_read(engine, ask, words):
    result = engine.start(lopsided(), ask, "g")
    with pytest.raises(Exception, match=words):
        engine.collect(result)


def test_a_lazy_table_is_not_formatted(engine):
    result = engine.start(sample(5), call.mean())
    for show in (result.ci.format, result.ci.plot):
        with pytest.raises(TypeError, match="Compute or collect"):
            show()


@pytest.mark.usefixtures("low_limits")
class TestOversizedGroups:
    @pytest.mark.parametrize(
        ("ask", "by"),
        [(call.summary(["mean", "p1", "median"], **BONFERRONI), "g"), (call.bootstrap("p95"), ())],
        ids=str,
    )
    def test_quantiles_are_exact(self, engine, ask, by):
        assert_as_pandas(engine, uneven(), ask, by, ["x", "tied", "sparse"])

    @pytest.mark.parametrize("ask", [call.bootstrap("mean"), call.bootstrap("mean", cluster="user")])
    def test_bootstraps_of_sums_name_their_buckets(self, engine, ask):
        data = uneven()
        data["x"] += data["user"] % 20
        (large, small), (wanted, same) = engine(data, ask, "g"), Pandas()(data, ask, "g")
        assert numbers(small) == close(*numbers(same)) and small["method"] == same["method"]
        assert large["method"] == wanted["method"] + "-buckets" and large["n"] == wanted["n"]
        assert large["estimate"] == pytest.approx(wanted["estimate"], rel=1e-12)
        assert numbers(large) == close(*numbers(wanted), abs=0.05 * (wanted["upper"] - wanted["lower"]))

    def test_what_cannot_be_split_is_refused(self, engine):
        result = engine.start(uneven(), call.bootstrap(midhinge), "g")
        with pytest.raises(Exception, match=r"A group has 30,000 rows.*at most 10,000"):
            engine.collect(result)
