"""`compare`: each arm against a control."""

import numpy as np
import pytest
from scipy import stats

from tests.contract.checks import (
    BOOTSTRAP_METHODS,
    INF,
    assert_same,
    bounds,
    close,
    midhinge,
    numbers,
    sample,
    stack,
    take,
)
from tests.harness import Pandas, call

BEFORE, AFTER = [10, 20, 30, 40, 50], [11, 22, 31, 43, 52]
against_a = call.compare("arm", "a")


def arms(**groups):
    return stack("arm", **groups)


def experiment():
    return sample(90, 120) | {"arm": np.tile(list("abc"), 70), "user": np.arange(210) // 6}


@pytest.mark.quick
def test_every_other_arm_is_compared_within_each_group(host):
    data = experiment()
    rows = host(data, against_a, "g", ["x", "y"])
    keys = [(row["g"], row["arm"], row["column"]) for row in rows]
    assert keys == [(g, arm, column) for g in "ab" for arm in "bc" for column in "xy"]
    for row in rows:
        group = take(data, data["g"] == row["g"])
        arm, control = (group[row["column"]][group["arm"] == name] for name in (row["arm"], "a"))
        welch = stats.ttest_ind(arm, control, equal_var=False).confidence_interval()
        assert numbers(row) == close(arm.mean() - control.mean(), *welch)
        assert (row["arm_estimate"], row["control_estimate"]) == close(arm.mean(), control.mean())
        assert (row["n"], row["n_control"]) == (len(arm) + len(control), len(control))
        assert row["effect"] == "difference"


@pytest.mark.quick
def test_pairs_are_matched_by_id(host):
    data = arms(a=BEFORE, b=AFTER[::-1]) | {"id": list("vwxyzzyxwv")}
    paired, welch = host.one(data, against_a.using(paired="id")), host.one(data, against_a)
    assert numbers(paired) == close(1.8, 0.7611, 2.8389, abs=5e-5)
    assert numbers(welch) == close(1.8, -21.6231, 25.2231, abs=5e-5)
    assert (paired["n"], welch["n"]) == (5, 10)


def test_incomplete_pairs_are_left_out(host):
    data = arms(a=[*BEFORE, 900, 900, 900], b=[*AFTER, None, 70, 70])
    data["id"] = [1, 2, 3, 4, 5, 6, 7, None, 1, 2, 3, 4, 5, 6, 8, None]
    row = host.one(data, against_a.using(paired="id"))
    assert numbers(row) == close(1.8, 0.7611, 2.8389, abs=5e-5)
    assert (row["n"], row["control_estimate"]) == close(5, 30)


def test_an_id_repeated_within_an_arm_spoils_only_that_arm(host):
    data = arms(a=BEFORE, b=AFTER, c=AFTER) | {"id": [1, 2, 3, 4, 5] * 2 + [1, 2, 3, 4, 4]}
    b, c = host(data, against_a.using(paired="id"))
    assert bounds(b) == close(0.7611, 2.8389, abs=5e-5)
    assert bounds(c) == (None, None)
    assert c["note"]


def test_a_paired_bootstrap_keeps_its_pairs(host):
    x = sample(30)["x"]
    data = arms(a=x, b=x + 10) | {"id": list(range(30)) * 2}
    row = host.one(data, against_a.using(statistic="median", paired="id", method="percentile"))
    assert numbers(row) == close(10, 10, 10)


@pytest.mark.parametrize("method", BOOTSTRAP_METHODS)
@pytest.mark.parametrize("gap", [0, 10])
def test_arms_are_resampled_independently(host, method, gap):
    x = np.linspace(2, 20, 30)
    row = host.one(arms(a=x, b=x + gap), against_a.using(method=method))
    welch = stats.ttest_ind(x + gap, x, equal_var=False).confidence_interval()
    assert numbers(row) == close(gap, *welch, abs=0.1 * (welch.high - gap) + 0.1)
    assert row["method"] == method


@pytest.mark.parametrize(
    ("keywords", "statistic"),
    [
        ({"statistic": "median"}, lambda rows: np.median(rows["x"])),
        ({"statistic": "p75"}, lambda rows: np.quantile(rows["x"], 0.75)),
        ({"statistic": "std"}, lambda rows: rows["x"].std(ddof=1)),
        ({"statistic": "ratio", "other": "y"}, lambda rows: rows["x"].sum() / rows["y"].sum()),
        ({"statistic": midhinge}, lambda rows: midhinge(rows["x"])),
    ],
    ids=["median", "p75", "std", "ratio", "function"],
)
@pytest.mark.parametrize("effect", ["difference", "ratio", "lift"])
def test_any_statistic_and_effect(two_hosts, keywords, statistic, effect):
    data = sample(60, 80)
    control, arm = (statistic(take(data, data["g"] == key)) for key in "ab")
    expected = {"difference": arm - control, "ratio": arm / control, "lift": arm / control - 1}[effect]
    row = two_hosts.one(data, call.compare("g", "a", effect=effect, n_resamples=499, **keywords))
    assert (row["estimate"], row["arm_estimate"], row["control_estimate"]) == close(expected, arm, control)
    assert -INF < row["lower"] < row["estimate"] < row["upper"] < INF
    assert row["effect"] == effect


@pytest.mark.quick
@pytest.mark.parametrize(
    "keywords",
    [
        {"effect": "lift"},
        {"statistic": "median"},
        {"method": "percentile"},
        {"statistic": "ratio", "other": "y", "cluster": "user"},
    ],
    ids=str,
)
def test_one_answer_in_any_row_order_and_beside_other_arms(host, keywords):
    data = take(experiment(), slice(None, None, -1))
    fewer = take(experiment(), experiment()["arm"] != "b")
    rows = [row for row in host(data, against_a.using(**keywords), "g") if row["arm"] == "c"]
    assert_same(rows, Pandas()(fewer, against_a.using(**keywords), "g"))


def test_lift_keeps_its_sign_when_the_control_is_negative(host):
    data = arms(a=[-9, -7, -8, -8], b=[-3, -1, -2, -2])
    difference, ratio, lift = (
        host.one(data, against_a.using(effect=effect)) for effect in ("difference", "ratio", "lift")
    )
    assert numbers(difference) == close(6, 4.5873, 7.4127, abs=5e-5)
    assert numbers(lift) == close(0.75, 1 - ratio["upper"], 1 - ratio["lower"])


def test_lift_is_unbounded_when_the_control_may_be_zero(host):
    row = host.one(arms(a=[-3, 4, -2, 2], b=[5, 6, 7, 8]), against_a.using(effect="lift"))
    assert numbers(row) == close(25, -INF, INF)
    assert row["note"]


@pytest.mark.quick
@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_a_group_without_a_control_gets_a_note(host, statistic):
    data = arms(a=BEFORE, b=AFTER * 2) | {"g": ["full"] * 10 + ["lacking"] * 5}
    full, lacking = host(data, against_a.using(statistic=statistic), "g")
    assert (full["n"], full["n_control"]) == (10, 5)
    assert (*numbers(lacking), lacking["n_control"]) == (None, None, None, 0)
    assert lacking["note"]


@pytest.mark.parametrize(("control", "arm"), [(0, 1), (False, True), (2.5, 0.5), ("", "b")])
def test_arms_keep_their_type_and_a_missing_arm_is_left_out(host, control, arm):
    data = {"arm": [control] * 5 + [arm] * 5 + [None], "x": [*BEFORE, *AFTER, 900]}
    row = host.one(data, call.compare("arm", control))
    assert (row["arm"], row["n"], row["estimate"]) == (arm, 10, pytest.approx(1.8))


@pytest.mark.parametrize("kind", [bool, int, float])
def test_zero_one_data_are_compared_as_proportions(host, kind):
    # The first example of Newcombe (1998): 56/70 against 48/80.
    data = arms(a=(np.arange(80) < 48).astype(kind), b=(np.arange(70) < 56).astype(kind))
    assert numbers(host.one(data, against_a)) == close(0.2, 0.0524, 0.3339, abs=5e-5)


def test_a_ratio_of_all_successes_is_not_certain(host):
    row = host.one(arms(a=[True] * 20, b=[True] * 10), against_a.using(effect="ratio"))
    assert 0.6 < row["lower"] < 0.8 < row["estimate"] == 1 < row["upper"]


def test_a_ratio_with_no_control_events_has_a_lower_bound(host):
    row = host.one(arms(a=[False] * 30, b=[True, False] * 15), against_a.using(effect="ratio"))
    assert 1 < row["lower"] < row["estimate"] == row["upper"] == INF


@pytest.mark.parametrize(
    ("effect", "alternative", "side", "end"),
    [
        ("difference", "less", "lower", -1),
        ("difference", "greater", "upper", 1),
        ("ratio", "less", "lower", 0),
    ],
)
def test_the_unused_side_for_proportions(host, effect, alternative, side, end):
    ask = call.compare("g", "a", effect=effect, alternative=alternative)
    assert host.one(sample(30, 30), ask, column="flag")[side] == end


def test_a_bound_open_for_an_arm_is_open_for_the_effect(host):
    data = sample(2000, 30)
    small_arm, small_control = (host.one(data, call.compare("g", control, "p99")) for control in "ab")
    assert -INF < small_arm["lower"] < small_arm["upper"] == INF
    assert -INF == small_control["lower"] < small_control["upper"] < INF
    assert small_arm["note"] and small_control["note"]


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_a_group_with_only_the_control_gets_a_row_for_each_arm(host, statistic):
    data = {"g": ["full"] * 9 + ["bare"] * 3, "arm": list("aaabbbcccaaa"), "x": np.arange(12.0) ** 2}
    rows = [row for row in host(data, call.compare("arm", "a", statistic), "g") if row["g"] == "bare"]
    assert [(row["arm"], row["estimate"], row["n_control"]) for row in rows] == [("b", None, 3), ("c", None, 3)]
    assert {row["note"] for row in rows} == {"no usable rows in the arm"}
