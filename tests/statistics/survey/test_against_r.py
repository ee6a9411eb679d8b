"""Closed forms against values that make_expected.R computed in R."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import ci_accessor  # noqa: F401

HERE = Path(__file__).parent
CASES = json.loads((HERE / "expected.json").read_text())
QUANTILES = [case for case in CASES if case["call"] == "quantile"]
OTHERS = [case for case in CASES if case["call"] != "quantile"]


def name(case):
    keywords = [f"{key}={value}" for key, value in case["keywords"].items()]
    group = [f"per-{case['group']}"] if "group" in case else []
    return "-".join([case["call"], case["data"], case["column"], *keywords, *group])


@cache
def load(data):
    if data == "households":
        return pd.read_csv(HERE / "households.csv")
    frame = pd.read_csv(HERE.parent / "reference" / "data" / f"{data}.csv")
    if data == "apistrat":
        schools = frame["stype"].map({"E": 4421, "H": 755, "M": 1018})
        return frame.assign(schools=schools, awards=frame["awards"] == "Yes")
    return frame[frame["service"] > 0] if data == "ships" else frame


@pytest.fixture(params=["pandas", "polars"])
def run(request):
    """Makes a case's call on one host, and gives the rows in the order of their groups."""

    def run(case, **options):
        frame, group = load(case["data"]), case.get("group")
        host = frame if request.param == "pandas" else pl.from_pandas(frame)
        if group and request.param == "pandas":
            host = host.groupby(group)
        elif group:
            host = host.sort(group).group_by(group, maintain_order=True)
        table = getattr(host.ci[case["column"]], case["call"])(**case["keywords"] | options)
        return pl.from_pandas(table).to_dicts() if request.param == "pandas" else table.to_dicts()

    return run


def tolerance(case):
    """With trials=, the jackknife is approximated from moments, so that it streams and slides."""
    return 2e-4 if "trials" in case["keywords"] else 1e-8


def households(call, column="income", **keywords):
    return {"data": "households", "call": call, "column": column, "keywords": keywords}


@pytest.mark.parametrize("case", OTHERS, ids=name)
def test_matches_r(run, case):
    for confidence, expected in case["expected"].items():
        for got, want in zip(run(case, confidence=float(confidence)), expected, strict=True):
            assert {field: got[field] for field in want} == pytest.approx(want, rel=tolerance(case))
            assert got["method"] == case["method"]


@pytest.mark.parametrize("case", {(c["call"], c["method"]): c for c in OTHERS}.values(), ids=name)
@pytest.mark.parametrize(("alternative", "side"), [("greater", "lower"), ("less", "upper")])
def test_one_side_at_95_is_an_end_of_two_sides_at_90(run, case, alternative, side):
    got = [row[side] for row in run(case, confidence=0.95, alternative=alternative)]
    assert got == pytest.approx([row[side] for row in case["expected"]["0.9"]], rel=tolerance(case))


@pytest.mark.parametrize("case", QUANTILES, ids=name)
def test_woodruff_is_within_neighbouring_values_of_r(run, case):
    """R's estimate is a step of the weighted distribution, where ours interpolates."""
    frame = load(case["data"])
    groups = [rows for _, rows in frame.groupby(case["group"])] if "group" in case else [frame]

    def steps(values, a, b):
        return np.ptp(np.interp([a, b], values, np.arange(len(values)))).round(6)

    for confidence, expected in case["expected"].items():
        for got, want, rows in zip(run(case, confidence=float(confidence)), expected, groups, strict=True):
            values = np.unique(rows[case["column"]].dropna())
            assert (got["method"], got["n"]) == ("woodruff", want["n"])
            assert got.get("n_effective") == pytest.approx(want.get("n_effective"))
            assert steps(values, got["estimate"], want["estimate"]) <= 1
            for side in ("lower", "upper"):
                assert got[side] in values
                assert steps(values, got[side], want[side]) <= 1
                assert steps(values, got[side], want[f"svyquantile_{side}"]) <= 5  # It is not centred on q.


@pytest.mark.parametrize("q", [0.1, 0.5, 0.77])
def test_equal_weights_give_the_usual_quantile(run, q):
    income = load("households")["income"]
    (got,) = run(households("quantile", q=q, weights=np.full(len(income), 0.3)))
    assert got["estimate"] == pytest.approx(income.quantile(q))


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize(("call", "column"), [("mean", "income"), ("median", "income"), ("proportion", "owner")])
def test_the_scale_of_weights_does_not_matter(run, call, column, scale):
    case = households(call, column, weights="w", cluster="village", strata="region")
    (got,) = run(case, weights=scale * load("households")["w"].to_numpy())
    (want,) = run(case)
    for field in ("estimate", "lower", "upper", "n_effective"):
        assert got[field] == pytest.approx(want[field], rel=1e-9)


@pytest.mark.parametrize("method", ["linearized", "jackknife"])
def test_a_stratum_with_one_unit_gets_bounds_and_a_note(run, method):
    case = households("mean", weights="w", cluster="id", method=method)
    (got,), (usual,) = run(case, strata="zone"), run(case, strata="region")
    assert got["lower"] < got["estimate"] < got["upper"]
    assert got["note"] not in (None, usual["note"])


def test_shares_are_proportions_under_the_same_design(run):
    design = {"weights": "w", "cluster": "village", "strata": "region", "method": "wilson-cluster"}
    (case,) = (c for c in OTHERS if name(c) == name(households("proportion", "owner", **design)))
    (want,) = case["expected"]["0.9"]
    rows = run(households("shares", "owner", confidence=0.9, **design))
    renters, owners = sorted(rows, key=lambda row: row["estimate"], reverse=want["estimate"] < 0.5)
    assert {field: owners[field] for field in want} == pytest.approx(want, rel=1e-8)
    assert (renters["lower"], renters["upper"]) == pytest.approx((1 - want["upper"], 1 - want["lower"]))
