"""Intervals computed in R. The README beside this file explains the cases."""

import json
from functools import cache
from pathlib import Path

import pyarrow.csv
import pytest

from tests.harness import Call

HERE = Path(__file__).parent
CASES = json.loads((HERE / "cases.json").read_text())


def cases(wanted):
    return pytest.mark.parametrize("case", [case for case in CASES if wanted(case["call"])], ids=lambda c: c["id"])


@cache
def read(name):
    return pyarrow.csv.read_csv(HERE / "data" / name)


def data_of(case):
    if "events" in case:
        return {"x": [case["events"]]}
    if "arms" in case:
        rows = [(arm, i < successes) for arm, (successes, n) in case["arms"].items() for i in range(n)]
        return {"arm": [arm for arm, _ in rows], "x": [success for _, success in rows]}
    table = read(case["data"])
    if "pairs" not in case:
        return table
    first, second = (table[name].to_pylist() for name in case["pairs"])
    return {name: values * 2 for name, values in table.to_pydict().items()} | {
        "x": first + second,
        "arm": ["first"] * len(table) + ["second"] * len(table),
        "pair": list(range(len(table))) * 2,
    }


def check(host, case):
    keywords = case["keywords"]
    rows = host(data_of(case), Call(case["call"], (), keywords), case.get("groups", ()), case.get("column", "x"))
    if "arm" in case:
        rows = [row for row in rows if row[keywords["by"]] == case["arm"]]
    margins = [1e-12, *case.get("margins", [1e-12, 1e-12])]
    for row, (*numbers, n) in zip(rows, case["expected"], strict=True):
        for name, number, margin in zip(["estimate", "lower", "upper"], numbers, margins, strict=True):
            assert row[name] == pytest.approx(float(number), rel=case.get("rel", 1e-9), abs=margin), name
        assert n is None or row["n"] == n
        assert (row["method"], row["confidence"]) == (keywords["method"], keywords["confidence"])


@cases(lambda call: call not in ("compare", "bootstrap"))
def test_closed_form(any_host, case):
    check(any_host, case)


@cases(lambda call: call == "compare")
def test_comparison(host, case):
    check(host, case)


@cases(lambda call: call == "bootstrap")
def test_bootstrap(two_hosts, case):
    check(two_hosts, case)
