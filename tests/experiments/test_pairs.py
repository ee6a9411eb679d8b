"""`against=`, the notes of `paired=`, and every pair of arms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ci_accessor import Metric
from tests.experiments.data import assert_alike, ends, experiment, frame, only
from tests.harness import call, plain_rows


def test_two_aucs_are_compared_by_paired_delong(host):
    # R's pROC 1.18.0: roc.test(method = "delong", paired = TRUE).
    ask, delong = call.compare(against="pre", statistic="auc", labels="bought"), (-0.0484427740408, 0.0012475481244)
    row, default = host.one(experiment(), ask.using(method="delong")), host.one(experiment(), ask)
    assert (row["arm_estimate"], row["control_estimate"]) == pytest.approx((0.5780619494174, 0.6016595623757))
    assert (row["lower"], row["upper"]) == pytest.approx(delong)
    assert (default["lower"], default["upper"]) == pytest.approx(delong, abs=1e-4)


def test_models_that_nearly_agree_get_the_width_of_their_difference():
    df = frame(2000).assign(near=lambda df: df["pre"] + 0.02 * np.sin(df.index))
    default, delong = (
        only(df.ci["near"].compare(against="pre", statistic="auc", labels="bought", method=method))
        for method in ("auto", "delong")
    )
    assert default["upper"] - default["lower"] == pytest.approx(delong["upper"] - delong["lower"], rel=0.01)


def test_a_design_that_changes_nothing_leaves_a_skewed_comparison_alone():
    for seed in range(10):
        df = pd.DataFrame({"x": np.random.default_rng(seed).lognormal(size=240), "arm": np.arange(240) < 60, "h": 0})
        plain, designed = (only(df.ci["x"].compare("arm", False, strata=strata)) for strata in (None, "h"))
        assert designed["upper"] - designed["lower"] == pytest.approx(plain["upper"] - plain["lower"], rel=0.06)


def test_two_means_are_compared_by_paired_t_on_the_complete_rows(host):
    data = experiment()
    row = host.one(data, call.compare(against="gappy", method="t"))
    expected = stats.ttest_rel(data["x"], data["gappy"], nan_policy="omit")
    assert (row["lower"], row["upper"]) == pytest.approx(expected.confidence_interval())
    assert row["n"] == expected.df + 1


@pytest.mark.parametrize(
    ("columns", "keywords"),
    [
        (["x", "pre"], {"effect": "lift"}),
        (["x", "pre"], {"effect": "hedges_g"}),
        (["x", "pre"], {"cluster": "store", "weights": "w"}),
        (["x", "pre"], {"statistic": "ratio", "other": "visits", "alternative": "greater"}),
        (["bought", "high"], {}),
        (["bought", "high"], {"effect": "odds_ratio"}),
        (["answer", "earlier"], {"positive": "no"}),
    ],
)
def test_against_is_paired_without_the_reshaping(columns, keywords):
    wide = frame().assign(id=range(600), high=lambda df: df["x"] > 10, earlier=lambda df: np.roll(df["answer"], 1))
    long = pd.concat([wide.assign(arm=name, y=wide[name]) for name in columns], ignore_index=True)
    row = only(wide.ci[columns[0]].compare(against=columns[1], **keywords))
    assert_alike(row, only(long.ci["y"].compare("arm", columns[1], paired="id", **keywords)))


def test_a_resampled_statistic_keeps_its_pairs():
    df = frame().assign(y=lambda df: df["x"] + 1)
    assert ends(only(df.ci["y"].compare(against="x", statistic="p90"))) == pytest.approx([1, 1, 1])


def test_each_metric_may_have_its_own_control():
    df = frame()
    table = df.ci.compare(statistic={"x": Metric("x", against="pre"), "orders": Metric("orders", against="visits")})
    assert table["estimate"].tolist() == pytest.approx([df.eval("x - pre").mean(), df.eval("orders - visits").mean()])


def test_paired_counts_the_incomplete_pairs_and_points_to_cluster(host):
    data = {
        "g": ["gaps"] * 9 + ["repeats"] * 5,
        "arm": list("aaaaabbbb" + "aaabb"),
        "id": [1, 2, 3, 4, 5, 1, 2, 3, 6, 1, 1, 2, 1, 2],
        "x": [1.0, 2, 3, 4, 5, 2, 5, 5, 9, 1, 2, 3, 4, 5],
    }
    gaps, repeats = host(data, call.compare("arm", "a", paired="id"), "g")
    assert (gaps["estimate"], gaps["n"], gaps["note"]) == (2, 3, "3 incomplete pairs were left out")
    assert repeats["lower"] is None
    assert "cluster=" in repeats["note"]


def test_without_a_control_each_arm_meets_those_before_it(host):
    data = experiment()
    rows = host(data, call.compare("three", method="welch", adjust="bonferroni"), "g")
    assert [(row["three"], row["control"]) for row in rows] == [("b", "a"), ("c", "a"), ("c", "b")] * 2
    for row in rows:
        arms = (data["x"][(data["g"] == row["g"]) & (data["three"] == row[key])] for key in ("three", "control"))
        expected = stats.ttest_ind(*arms, equal_var=False).confidence_interval(1 - 0.05 / 6)
        assert (row["lower"], row["upper"]) == pytest.approx(expected)


@pytest.mark.parametrize("keywords", [{"covariates": "pre", "cluster": "store"}, {"statistic": "median"}])
def test_pairs_follow_the_order_of_categories(keywords):
    df = frame().astype({"three": pd.CategoricalDtype(["c", "unused", "a", "b"])})
    rows = plain_rows(df.ci["x"].compare("three", **keywords).reset_index().to_dict("records"))
    assert [(row["three"], row["control"]) for row in rows] == [("a", "c"), ("b", "c"), ("b", "a")]
    assert_alike(rows[2], only(df[df["three"] != "c"].ci["x"].compare("three", "a", **keywords)))


def test_a_group_with_one_arm_keeps_its_rows(host):
    data = {"g": list("uuuuvv"), "arm": list("aabbaa"), "x": [1.0, 2, 3, 5, 7, 9]}
    _, lone = host(data, call.compare("arm"), "g")
    assert (lone["arm"], lone["control"], lone["control_estimate"], lone["estimate"]) == ("b", "a", 8, None)
    assert lone["note"] == "no usable rows in the arm"


def test_against_takes_a_list_of_effects(host):
    rows = host(experiment(), call.compare(against="pre", effect=["difference", "lift"]))
    assert [(row["column"], row["effect"]) for row in rows] == [("x", "difference"), ("x", "lift")]
