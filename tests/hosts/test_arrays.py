"""`ci(obj)` and `from_stats`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import ci_accessor
from ci_accessor import ci
from tests.contract.checks import REFUSAL, close, sample, t_interval

VALUES = [3.0, 5, 6, 9, 12]
ARRAYS = {
    "list": [3, 5, None, 6, 9, 12.0, float("nan")],
    "tuple": tuple(VALUES),
    "numpy": np.array(VALUES),
    "strided": np.repeat(VALUES, 3)[::-3],
    "big-endian": np.array(VALUES, dtype=">f8"),
    "object": np.array([*VALUES, None], dtype=object),
    "masked": np.ma.masked_greater([*VALUES, 1000], 100),
    "arrow": pa.array([1000, *VALUES, None])[1:],
    "chunked": pa.chunked_array([VALUES[:2], VALUES[2:]]),
    "pandas": pd.Series(VALUES),
    "polars": pl.Series(VALUES),
}


@pytest.mark.parametrize("kind", ARRAYS)
def test_any_array_gives_an_interval(kind):
    interval = ci(ARRAYS[kind]).mean()
    assert isinstance(interval, ci_accessor.Interval)
    assert (interval.estimate, *interval, interval.n) == close(*t_interval(VALUES), 5)


def test_small_numbers_survive_printing():
    text = repr(ci([0.0011, 0.0023, 0.0031, 0.0019, 0.0027]).mean())
    assert "0.0022" in text
    assert "0.0012" in text or "0.0013" in text


def test_an_interval_has_nan_for_a_missing_bound():
    assert np.isnan(list(ci([9]).mean())).all()


@pytest.mark.parametrize("wrong", [np.ones((3, 2)), np.array([1j, 2]), "123", 5, None], ids=repr)
def test_what_is_not_a_column_of_numbers_is_refused(wrong):
    with pytest.raises(REFUSAL):
        ci(wrong).mean()


def test_a_companion_is_an_array_of_the_same_length():
    assert ci(VALUES).mean(weights=[1, 2, 1, 3, 1]).estimate == pytest.approx(7.25)
    with pytest.raises(ValueError, match="weights"):
        ci(VALUES).mean(weights=[1, 2])
    with pytest.raises(REFUSAL, match="weights"):
        ci(VALUES).mean(weights="w")


def test_the_callers_arrays_are_neither_changed_nor_frozen():
    data = sample(200)
    accessor = ci(data["x"])
    accessor.median()
    accessor.trimmed_mean(0.1)
    accessor.bootstrap("mean", weights=data["y"])
    accessor.bootstrap("median")
    for name in "xy":
        np.testing.assert_array_equal(data[name], sample(200)[name])
        assert data[name].flags.writeable


@pytest.mark.parametrize(
    ("spread", "distribution", "method"), [("std", stats.t(29), "t"), ("sigma", stats.norm(), "z")]
)
def test_an_interval_from_a_summary(spread, distribution, method):
    interval = ci_accessor.from_stats(mean=4.8, n=30, **{spread: 0.4})
    assert tuple(interval) == close(*(4.8 + 0.4 / np.sqrt(30) * np.array(distribution.interval(0.95))))
    assert (interval.estimate, interval.n, interval.method) == (4.8, 30, method)


@pytest.mark.parametrize(
    ("keywords", "word"),
    [
        ({}, "std"),
        ({"std": 1, "sigma": 1}, "sigma"),
        ({"std": -1}, "std"),
        ({"std": 1, "n": -3}, "-3"),
        ({"std": 1, "confidence": 95}, "confidence"),
    ],
    ids=str,
)
def test_a_wrong_summary_is_refused(keywords, word):
    with pytest.raises(REFUSAL, match=word):
        ci_accessor.from_stats(**{"mean": 4.8, "n": 30} | keywords)


def test_the_bootstrap_of_a_maximum_is_not_trusted():
    assert "extremes" in ci(np.arange(50.0)).bootstrap(np.max, n_resamples=199).note


def test_a_function_that_expects_a_series_is_told_what_it_gets():
    with pytest.raises(AttributeError, match="NumPy arrays"):
        ci([1.0, 2, 3]).bootstrap(lambda column: column.median())


def test_the_default_bootstrap_of_rare_amounts_stays_positive():
    assert ci([0.0] * 49 + [5.0]).bootstrap("mean").lower >= 0


def test_a_zero_leaves_the_bootstrap_of_a_geometric_mean_without_bounds():
    interval = ci([0, 2, 3, 4, 5, 6, 7]).bootstrap("geometric_mean")
    assert np.isnan([*interval]).all()
    assert "above zero" in interval.note


def test_a_list_of_text_that_repeats_holds_labels():
    values = [1, 2, 4, 3, 8, 9]
    assert ci(values).mean(cluster=list("aabbcc")) == ci(values).mean(cluster=[0, 0, 1, 1, 2, 2])
