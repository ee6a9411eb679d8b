"""The parts of an oversized group against the whole, with no engine."""

import numpy as np
import pyarrow as pa
import pytest

from ci_accessor import Accessor
from ci_accessor.data.sample import Sample, usable
from ci_accessor.distributed.oversized.base import one_run
from ci_accessor.distributed.oversized.split import Limit, Split
from ci_accessor.hosts.base import Host
from tests.contract.checks import close, midhinge, numbers
from tests.distributed.checks import uneven
from tests.harness import Pandas, call

DATA = uneven(60_000)
DATA |= {"far": DATA["x"] + 1e9, "rising": np.sort(DATA["y"]), "constant": np.full(60_300, 2.5)}
DATA |= {"two": DATA["flag"] * 5.0, "rare": (np.arange(60_300) % 9000 == 0) * 1.0}
LIMIT = Limit(20_000, 0.1)


class Requests(Host):
    def run(self, request):
        return request


def bound(request):
    return request.bind([("x", pa.float64())], dict.fromkeys(request.companions, pa.float64()))


def chunk(request, column, rows, data):
    names = {"value": column, **request.companions}
    columns = {role: data[name][rows].astype(int if role == "cluster" else float) for role, name in names.items()}
    size = len(columns["value"])
    columns |= {role: np.full(size, value) for role, value in request.task.constants.items()}
    return Sample(columns, one_run(size)).filter(usable(columns))


def in_parts(ask, column, parts=7, data=DATA, reorder=np.asarray):
    request, rows = ask(Accessor(Requests())), np.arange(len(DATA["x"]))
    pilot = chunk(request, column, np.random.default_rng(0).random(len(rows)) < LIMIT.rate, DATA)
    split = Split.of(bound(request).tasks[0], pilot, LIMIT)
    chunks = [chunk(request, column, reorder(some), data) for some in np.array_split(rows, parts)]
    fields = split.rows([split.part(each, at) for at, each in enumerate(chunks)], 1).fields
    return {name: field.item() for name, field in fields.items()}


@pytest.mark.parametrize("column", ["x", "tied", "rising", "constant", "two", "sparse"])
@pytest.mark.parametrize(
    "ask",
    [
        call.median(),
        call.quantile(0.99999),
        call.quantile(0.01, 0.999999),
        call.bootstrap("p95"),
        call.bootstrap("median", n_resamples=999),
        *(call.bootstrap("median", method=method) for method in ("bca", "normal", "basic")),
    ],
)
def test_quantiles_are_those_of_the_whole(ask, column):
    row, expected = in_parts(ask, column), Pandas().one(DATA, ask, column=column)
    assert numbers(row) == close(*numbers(expected))
    assert [row[name] for name in ("n", "method", "note")] == [expected[name] for name in ("n", "method", "note")]


@pytest.mark.parametrize("parts", [1, 40])
@pytest.mark.parametrize(
    ("column", "ask"),
    [
        *(("x", call.bootstrap(name)) for name in ("mean", "std", "var", "geometric_mean", "cv", "skew")),
        ("far", call.bootstrap("std", method="studentized")),
        ("rising", call.bootstrap("mean", method="percentile")),
        ("two", call.bootstrap("mean", method="bca")),  # Identical rows must spread over the buckets.
        ("x", call.bootstrap("ratio", other="y")),
        ("x", call.bootstrap("corr", other="y")),
        ("events", call.bootstrap("rate")),
        ("x", call.bootstrap("mean", weights="y")),
        ("x", call.bootstrap("mean", cluster="user")),
    ],
)
def test_buckets_agree_within_monte_carlo_error(column, ask, parts):
    row, expected = in_parts(ask, column, parts), Pandas().one(DATA, ask, column=column)
    assert row["method"].endswith("-buckets") and row["n"] == expected["n"]
    assert row["estimate"] == pytest.approx(expected["estimate"], rel=1e-9)
    assert row.get("n_effective", 0) == pytest.approx(expected.get("n_effective", 0))
    # Two runs of 9,999 resamples, and the buckets, make a bound vary by about 1.1% of the width.
    assert numbers(row) == close(*numbers(expected), rel=0, abs=0.045 * (expected["upper"] - expected["lower"]))


@pytest.mark.parametrize(("column", "name"), [("flag", "mean"), ("flag", "proportion"), ("rare", "rate")])
def test_a_default_that_is_a_closed_form_stays_one(column, name):
    row, expected = in_parts(call.bootstrap(name), column), Pandas().one(DATA, call.bootstrap(name), column=column)
    assert numbers(row) == close(*numbers(expected)) and row["method"] == expected["method"]


def test_a_task_run_again_on_reordered_rows_gives_the_same_part():
    ask = call.bootstrap("ratio", other="y")
    assert in_parts(ask, "tied") == in_parts(ask, "tied", reorder=np.flip)


def test_rows_that_changed_since_the_pilot_are_noticed():
    with pytest.raises(RuntimeError, match="changed between two readings"):
        in_parts(call.median(), "x", data=DATA | {"x": DATA["x"] * 3})


@pytest.mark.parametrize(
    "ask",
    [
        call.bootstrap(midhinge),
        call.bootstrap("mean", block=10),
        call.bootstrap("mean", strata="g"),
        call.bootstrap("mean", counts="events"),
        call.median(weights="y"),
        call.summary(["median", "gini"]),
        call.compare("arm", 0, "median"),
    ],
)
def test_what_cannot_be_split_is_refused_past_the_limit(ask):
    limit = Limit.of(bound(ask(Accessor(Requests()))))
    limit.check(20_000_000)
    with pytest.raises(ValueError, match="at most 20,000,000"):
        limit.check(20_000_001)
