import dataclasses
import pickle
from datetime import timedelta
from math import inf, isnan, nan
from typing import Any, assert_type

import pandas as pd
import pytest

from ci_accessor import Interval, ci
from tests.harness import call

MEAN = Interval(4.8, 4.6506, 4.9494, 30, 0.95, "t")


def hours(*values: float | None) -> Interval:
    times: list[Any] = [None if value is None else timedelta(hours=value) for value in values]
    return Interval(times[0], times[1], times[2], 30, 0.95, "t")


def test_unpacks_as_its_bounds() -> None:
    lower, upper = MEAN
    assert (assert_type(lower, float), upper) == (4.6506, 4.9494)
    assert assert_type(MEAN.width, float) == pytest.approx(0.2988)


def test_is_frozen_hashable_and_picklable() -> None:
    assert {pickle.loads(pickle.dumps(MEAN))} == {MEAN}
    with pytest.raises(dataclasses.FrozenInstanceError):
        MEAN.lower = 0  # type: ignore[misc]


def test_contains_its_ends() -> None:
    assert [x in MEAN for x in (4.65, 4.6506, 4.7, 4.9494, 5, nan)] == [False, True, True, True, False, False]


def test_open_bounds_contain_and_missing_bounds_do_not() -> None:
    assert 1e300 in dataclasses.replace(MEAN, upper=inf)
    missing = dataclasses.replace(MEAN, lower=nan, upper=nan)
    assert 4.8 not in missing
    assert isnan(missing.width)


def test_durations() -> None:
    width: object = hours(5, 4, 6).width
    assert width == timedelta(hours=2)
    assert hours(5, 4, None).width is None
    assert timedelta(days=9) in hours(5, 4, None)
    assert timedelta(hours=3) not in hours(5, 4, None)
    assert timedelta(hours=5) not in hours(5, None, None)


def test_effective_size_appears_only_when_set() -> None:
    assert list(MEAN.to_dict()) == ["estimate", "lower", "upper", "n", "confidence", "method", "note"]
    weighted = dataclasses.replace(MEAN, n_effective=21.46)
    assert Interval(**weighted.to_dict()) == weighted
    assert "n=30, n_effective=21.5," in repr(weighted)


@pytest.mark.parametrize(
    ("ask", "values"),
    [
        (call.median(details=True), range(20)),
        (call.mean(details=True, weights=range(1, 21)), range(20)),
        (call.bootstrap("mean", block=2, n_resamples=199, details=True), range(20)),
        (call.bootstrap("mean", block=2, n_resamples=199, details=True), [nan]),
        (call.median(), range(20)),
    ],
)
def test_a_dict_has_the_fields_of_the_table_even_if_they_are_null(ask, values) -> None:
    interval = ask(ci(values))
    assert list(interval.to_dict()) == list(ask(ci(pd.DataFrame({"x": values}))).columns)
    assert pickle.loads(pickle.dumps(interval)).to_dict().keys() == interval.to_dict().keys()


def test_text() -> None:
    assert repr(MEAN) == "Interval(4.80 [4.65, 4.95], n=30, confidence=0.95, method='t')"
    assert repr(dataclasses.replace(MEAN, note="skewed")).endswith("method='t', note='skewed')")
    assert f"{MEAN}" == f"{MEAN:.2f}" == "4.80 [4.65, 4.95]"
    assert f"{MEAN:.3f}" == "4.800 [4.651, 4.949]"


def test_html_is_escaped() -> None:
    html = dataclasses.replace(MEAN, method="<i>", note="n < 5 & <script>")._repr_html_()
    assert "4.80 [4.65, 4.95]" in html
    assert "95% confidence, n=30, &lt;i&gt;" in html
    assert "n &lt; 5 &amp; &lt;script&gt;" in html
