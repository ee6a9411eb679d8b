"""Odds ratios, Hedges' g, and lists of effects."""

from math import inf

import numpy as np
import pytest

from tests.experiments.data import assert_alike, ends, experiment, frame, only
from tests.harness import call
from tests.statistics.reference.test_cases import read


def two_by_two(events, rows, control_events, control_rows):
    counts = [events, rows - events, control_events, control_rows - control_events]
    return {"x": [True, False] * 2, "arm": list("bbaa"), "k": counts}


ODDS = call.compare("arm", "a", effect="odds_ratio", counts="k")


# Woolf's are from R 4.2.2, confint.default(glm(family = binomial)). The others are from statsmodels 0.15.0,
# confint_proportions_2indep(compare="odds-ratio", method="score", correction=True).
@pytest.mark.parametrize(
    ("table", "method", "expected"),
    [
        ((15, 40, 6, 42), "woolf", [3.6, 1.2280544917, 10.5532776337]),
        ((3, 200, 11, 190), "woolf", [0.247808029534, 0.068040986703, 0.902526880887]),
        ((15, 40, 6, 42), "auto", [3.6, 1.2482729096, 10.3075663929]),
        ((3, 200, 11, 190), "auto", [0.247808029534, 0.0732189996, 0.8418887281]),
    ],
)
def test_odds_ratio(host, table, method, expected):
    assert ends(host.one(two_by_two(*table), ODDS.using(method=method))) == pytest.approx(expected)


def test_odds_ratio_under_a_design_is_near_svyglm():
    # R's survey: svyglm(bought ~ arm, svydesign(~store, weights = ~w), family = quasibinomial).
    row = only(frame().ci["bought"].compare("arm", "a", effect="odds_ratio", cluster="store", weights="w"))
    assert row["estimate"] == pytest.approx(0.88512260988)
    assert ends(row)[1:] == pytest.approx([0.62502210397, 1.25346292483], rel=0.04)


def test_odds_ratio_with_an_empty_cell(two_hosts):
    none, every = (two_hosts.one(two_by_two(*table), ODDS) for table in [(0, 30, 5, 30), (5, 30, 0, 30)])
    assert ends(none)[:2] == [0, 0]
    assert ends(every) == [inf, pytest.approx(1 / none["upper"]), inf]
    assert "no upper bound" in every["note"]
    assert "both outcomes" in two_hosts.one(two_by_two(0, 30, 0, 30), ODDS)["note"]


# R 4.5.3, effectsize::hedges_g 1.0.3.
HEDGES = [
    ("toothgrowth", "len", "supp", "VC", 0.95, "two-sided", [0.4880931496, -0.0212305501, 0.9933411004]),
    ("mtcars", "mpg", "am", 0, 0.99, "two-sided", [1.4406354024, 0.4118049055, 2.4555425174]),
    ("sleep", "extra", "group", 2, 0.9, "less", [-0.7969352392, -inf, -0.2118769569]),
    ("plantgrowth", "weight", "group", "ctrl", 0.8, "greater", [0.9139422785, 0.5189456552, inf]),
]


@pytest.mark.parametrize("case", HEDGES, ids=lambda case: case[0])
def test_hedges_g(host, case):
    name, column, by, control, confidence, alternative, expected = case
    ask = call.compare(by, control, confidence=confidence, alternative=alternative, effect="hedges_g")
    exact, default = (
        host(read(f"{name}.csv"), own, column=column)[-1] for own in (ask.using(method="noncentral-t"), ask)
    )
    assert ends(exact) == pytest.approx(expected, abs=1e-6)
    assert default["estimate"] == pytest.approx(expected[0])


def test_the_default_g_nears_the_exact_one_on_normal_data():
    rng = np.random.default_rng(0)
    df = frame(4000).assign(x=lambda df: rng.normal(size=4000) + 2 * (df["arm"] == "b"), id=range(4000))
    ask = call.compare("arm", "a", effect="hedges_g")
    exact = ends(only(ask.using(method="noncentral-t")(df.ci["x"])))
    for own in (ask, ask.using(cluster="id")):
        assert ends(only(own(df.ci["x"]))) == pytest.approx(exact, abs=0.004)


def test_a_paired_g_is_in_units_of_the_values_and_not_of_their_differences():
    df = frame()
    row = only(df.ci["x"].compare(against="pre", effect="hedges_g"))
    pooled = np.sqrt(df[["x", "pre"]].var().mean())
    assert row["estimate"] == pytest.approx((df["x"] - df["pre"]).mean() / pooled, rel=1e-3)


@pytest.mark.parametrize(("x", "note"), [([1.0, 1.0, 2.0, 2.0], "values that vary"), ([1, 2, 4, None], "2 rows")])
def test_g_without_a_scale_has_a_note(two_hosts, x, note):
    row = two_hosts.one({"x": x, "arm": list("aabb")}, call.compare("arm", "a", effect="hedges_g"))
    assert row["estimate"] in (None, inf)
    assert row["lower"] is None
    assert note in row["note"]


@pytest.mark.parametrize("keywords", [{}, {"cluster": "store"}, {"sequential": 900, "alternative": "less"}])
def test_a_list_gives_each_effect_as_it_would_be_alone(two_hosts, keywords):
    effects = ["lift", "odds_ratio", "difference", "hedges_g", "ratio"]
    ask = call.compare("three", "a", details=True, **keywords)
    rows = two_hosts(experiment(), ask.using(effect=effects), "g", "bought")
    assert [row["effect"] for row in rows] == effects * 4
    for at, effect in enumerate(effects):
        alone = two_hosts(experiment(), ask.using(effect=effect), "g", "bought")
        for row, other in zip(rows[at::5], alone, strict=True):
            assert_alike(row, other)
