"""For groupers, windows, expressions and companions drawn at random, our estimate is the host's own aggregate."""

import numpy as np
import pandas as pd
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import ci_accessor  # noqa: F401
from ci_accessor.hosts.polars.groups import Grouping

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=120)
one_of = st.sampled_from
X, W = pl.col("x"), pl.col("w")


@st.composite
def tables(draw):
    rng, rows = np.random.default_rng(draw(st.integers(0, 99))), draw(st.integers(2, 25))
    keys = {"g": rng.choice(["b", "a", "c"], rows), "k": rng.integers(0, 3, rows), "t": rng.integers(0, 9, rows)}
    return {**keys, "x": rng.normal(size=rows), "w": rng.uniform(1, 9, rows)}


@st.composite
def polars_groupers(draw):
    within = {"group_by": draw(one_of([None, "g", ["g", "k"], pl.col("k") % 2]))}
    within |= {"closed": draw(one_of(["left", "right", "both", "none"])), "period": draw(one_of(["2i", "3i", "5i"]))}
    within |= {"offset": draw(one_of([None, "-1i", "1i"]))}
    key, start = draw(one_of(["g", "k", ["k", "g"], pl.col("k") > 0, X > 0])), draw(one_of(["window", "datapoint"]))
    group = draw(
        one_of(
            [
                lambda frame: frame.group_by(key),
                lambda frame: frame.rolling("t", **within),
                lambda frame: frame.group_by_dynamic("t", every="3i", start_by=start, **within),
            ]
        )
    )
    predicates = draw(st.lists(one_of([pl.len() > 1, W.max() > 4]), max_size=2))

    def grouped(frame):
        groups = group(frame)
        for predicate in predicates:
            groups = groups.having(predicate)
        return groups

    return grouped


@SEEDED
@given(
    tables(),
    polars_groupers(),
    one_of([X, X * 2, X.diff(), X.cum_sum(), X - X.min(), X.rank().cast(float)]),
    one_of([None, "median", W, W.cum_sum(), W / W.max()]),
    st.booleans(),
)
def test_polars(table, grouped, value, weights, is_lazy):
    frame = pl.DataFrame(table).sort("t")
    groups = grouped(frame.lazy() if is_lazy else frame)
    if isinstance(weights, pl.Expr):
        ours = groups.ci[value].mean(weights=weights)
        own = (value * weights).sum() / (weights * value.is_not_null()).sum()
    else:
        ours, own = getattr(groups.ci[value], weights or "mean")(), getattr(value, weights or "mean")()
    ours, theirs = ours.lazy().collect(), groups.agg(estimate=own).lazy().collect()
    keys = theirs.columns[:-1]
    ours, theirs = ours.sort(keys), theirs.sort(keys)
    assert ours.select(keys).equals(theirs.select(keys))
    np.testing.assert_allclose(ours["estimate"].to_numpy(), theirs["estimate"].to_numpy(), atol=1e-9)


@SEEDED
@given(tables(), polars_groupers(), st.booleans())
def test_what_a_polars_grouping_says_of_its_rows(table, grouped, is_lazy):
    frame = pl.DataFrame(table).sort("t")
    groups = grouped(frame.lazy() if is_lazy else frame)
    grouping = Grouping(groups)
    held = [row for rows in groups.agg(W).lazy().collect()["w"].to_list() for row in rows]
    assert grouping.is_rolling or len(held) == len(set(held))
    assert grouping.is_rolling or not grouping.holds_every_row or len(held) == len(frame)


PANDAS_GROUPERS = [
    lambda frame, sort: frame.groupby("g", sort=sort),
    lambda frame, sort: frame.groupby(["k", "g"], sort=sort),
    lambda frame, sort: frame.groupby(pd.Grouper(key="g", sort=sort)),
    lambda frame, sort: frame.groupby(pd.Grouper(key="t", freq="2D")),
    lambda frame, sort: frame.groupby(["g", pd.Grouper(key="t", freq="3D")], sort=sort),
]
PANDAS_WINDOWS = [
    lambda groups: groups,
    lambda groups: groups.rolling(3, min_periods=1),
    lambda groups: groups.rolling(2, min_periods=1, center=True, closed="both"),
    lambda groups: groups.expanding(),
]
PANDAS_SHAPES = [
    *(lambda *args, g=g, w=w: w(g(*args)) for g in PANDAS_GROUPERS for w in PANDAS_WINDOWS),
    lambda frame, sort: frame.resample("2D", on="t"),
    lambda frame, sort: frame.groupby("g", sort=sort).resample("2D", on="t"),
    lambda frame, sort: frame.rolling(4, min_periods=1, step=1 + sort),
]


@SEEDED
@given(tables(), one_of(PANDAS_SHAPES), st.booleans(), one_of(["name", "array", "series", "shuffled"]))
def test_pandas(table, grouped, sort, given_as):
    frame = pd.DataFrame(table).assign(t=lambda f: pd.to_datetime(f.t, unit="D"), xw=lambda f: f.x * f.w)
    weights = {"name": "w", "array": table["w"], "series": frame.w, "shuffled": frame.w[::-1]}[given_as]
    sums = grouped(frame, sort)[["xw", "w"]].sum()
    try:
        ours = grouped(frame, sort).ci["x"].mean(weights=weights).droplevel("column")
    except ValueError as error:
        assert given_as == "array" and "keeps no record" in str(error)
        assert isinstance(grouped(frame, sort), pd.api.typing.Rolling | pd.api.typing.Expanding)
        return
    assert ours.index.tolist() == sums.index.tolist()
    np.testing.assert_allclose(ours["estimate"], sums["xw"] / sums["w"], atol=1e-9)
