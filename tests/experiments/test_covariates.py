"""Regression adjustment. The recorded figures are for `experiment()`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.experiments.data import assert_alike, ends, experiment, frame, only
from tests.harness import call

ADJUSTED = call.compare("arm", "a", details=True)
# A covariate of text sends the call to the rows, where numbers alone take moments.
BOTH_ROUTES = pytest.mark.parametrize("more", [[], ["same"]], ids=["moments", "rows"])


def adjusted(df, covariates, column="x", **keywords):
    return only(df.assign(same="u").ci[column].compare("arm", "a", covariates=covariates, details=True, **keywords))


# statsmodels 0.15.0: WLS on the arm, the centred covariates and their products, with cov_type="HC2" or "cluster".
# `gappy` went in as zero where it is missing, beside a flag for that.
@pytest.mark.parametrize(
    ("column", "keywords", "effect", "control", "error"),
    [
        ("x", {"covariates": "pre"}, 0.4565590018, 10.13035086, 0.0901149508),
        ("x", {"covariates": "gappy"}, 0.5621030377, 10.0789532999, 0.1605259889),
        ("x", {"covariates": ["pre", "plan"]}, 0.4042419668, 10.1569682465, 0.0805032196),
        ("bought", {"covariates": "pre"}, -0.0343600936, 0.4427278843, 0.0398446355),
        ("x", {"covariates": "pre", "weights": "w"}, 0.4396246339, 10.101997142, 0.0941518995),
        ("x", {"covariates": "pre", "cluster": "store"}, 0.4565590018, 10.13035086, 0.0915056371),
    ],
)
def test_it_is_lins_estimator(host, column, keywords, effect, control, error):
    row = host.one(experiment(), ADJUSTED.using(**keywords), column=column)
    assert (row["estimate"], row["control_estimate"]) == pytest.approx((effect, control), abs=1e-9)
    assert row["arm_estimate"] == pytest.approx(control + effect)
    assert row["std_error"] == pytest.approx(error, rel=0.01)  # Ours counts the error of the covariates' mean too.
    assert row["n"] == 600


# tea-tasting 1.14.0: Mean("x", "pre") and RatioOfMeans("orders", "visits", "pre"). It fits one slope to both arms.
@pytest.mark.parametrize(
    ("column", "keywords", "expected"),
    [
        ("x", {}, [0.456317, 0.278929, 0.633706]),
        ("x", {"effect": "lift"}, [0.045038, 0.027246, 0.063138]),
        ("orders", {"statistic": "ratio", "other": "visits"}, [0.019574, -0.018164, 0.057312]),
        ("orders", {"statistic": "ratio", "other": "visits", "effect": "lift"}, [0.063800, -0.056137, 0.198976]),
    ],
)
def test_it_is_near_cuped(column, keywords, expected):
    row = adjusted(frame(), "pre", column, **keywords)
    assert ends(row) == pytest.approx(expected, abs=0.01 * (expected[2] - expected[1]))


def test_berkeleys_admissions_change_sign_within_departments(host):
    # R's UCBAdmissions, from Bickel, Hammel and O'Connell (1975).
    admitted = [512, 353, 120, 138, 53, 22, 89, 17, 202, 131, 94, 24]
    rejected = [313, 207, 205, 279, 138, 351, 19, 8, 391, 244, 299, 317]
    data = {
        "x": [True] * 12 + [False] * 12,
        "sex": (["male"] * 6 + ["female"] * 6) * 2,
        "dept": list("ABCDEF") * 4,
        "people": admitted + rejected,
    }
    ask = call.compare("sex", "male", counts="people")
    assert host.one(data, ask)["upper"] < -0.1
    # R 4.2.2: the mean change in the predictions of lm(admitted ~ Gender * Dept, weights = Freq).
    assert host.one(data, ask.using(covariates="dept"))["estimate"] == pytest.approx(0.042636797771)


@BOTH_ROUTES
@pytest.mark.parametrize(
    "useless",
    [7.1, np.nan, lambda df: 3 - 2 * df["pre"], lambda df: df["arm"] == "b"],
    ids=["constant", "all missing", "collinear", "the arm"],
)
def test_a_covariate_that_adds_nothing_changes_nothing(useless, more):
    df = frame().assign(z=useless)
    assert_alike(adjusted(df, ["z", "pre", *more]), adjusted(df, ["pre", *more]))


@BOTH_ROUTES
@pytest.mark.parametrize("arm", ["a", "b"])
def test_a_covariate_that_one_arm_lacks_is_left_out(arm, more):
    df = frame().assign(z=lambda df: df["pre"].where(df["arm"] == arm))
    assert_alike(adjusted(df, ["z", *more]), only(df.ci["x"].compare("arm", "a")))


@BOTH_ROUTES
def test_a_constant_with_gaps_acts_as_a_flag(more):
    df = frame().assign(flag=lambda df: df["pre"] > 5, z=lambda df: np.where(df["flag"], 7.1, np.nan))
    assert_alike(adjusted(df, ["z", *more]), adjusted(df, ["flag", *more]))


@BOTH_ROUTES
@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(-2000, 2000), st.sampled_from([-1e100, -3.0, 1e-100]), st.sampled_from(["a", "b", "ab"]))
def test_a_covariates_zero_and_unit_do_not_matter(more, zero, unit, arms_with_gaps):
    df = frame().assign(z=lambda df: df["pre"].mask(df["gappy"].isna() & df["arm"].isin(list(arms_with_gaps))))
    row = adjusted(df.assign(z=(df["z"] + zero) * unit), ["z", *more])
    assert_alike(row, adjusted(df, ["z", *more]), rel=1e-6)
    assert row["estimate"] == pytest.approx(adjusted(df, ["z", "same"])["estimate"], rel=1e-6)


def test_a_category_in_one_arm_is_not_taken_for_the_effect():
    df = frame()
    trial = (df.index < 40) & (df["arm"] == "b")
    df["x"] = df["plan"].map({"free": 1, "plus": 2, "pro": 4}).mask(trial, 100) + 3 * (df["arm"] == "b")
    assert adjusted(df.assign(plan=df["plan"].mask(trial, "trial")), "plan")["estimate"] == pytest.approx(3)


@BOTH_ROUTES
def test_counts_are_repeated_rows(more):
    df = frame()
    repeated = df.loc[df.index.repeat(df["visits"])]
    assert_alike(adjusted(df, ["gappy", *more], counts="visits"), adjusted(repeated, ["gappy", *more]))


def test_clusters_of_copies_are_worth_one_row():
    df = frame(120).assign(id=range(120))
    row, plain = (adjusted(own, ["pre", "plan"], cluster="id") for own in (pd.concat([df] * 3), df))
    assert ends(row) == pytest.approx(ends(plain))
    assert ends(row) == pytest.approx(ends(adjusted(df, ["pre", "plan"])), rel=1e-6)


@pytest.mark.parametrize("keywords", [{}, {"covariates": ["plan", "gappy"]}, {"cluster": "store", "weights": "w"}])
def test_groups_are_adjusted_apart(keywords):
    df = frame()
    df.loc[df["g"] == "north", ["gappy", "plan"]] = [np.nan, "free"]
    ask = ADJUSTED.using(covariates=["pre", "gappy"], effect="lift").using(**keywords)
    table = ask(df.groupby("g").ci["x"])
    for key, rows in df.groupby("g"):
        assert_alike(only(table.loc[key]), only(ask(rows.ci["x"])))


@pytest.mark.parametrize(
    ("df", "covariates", "keywords", "note"),
    [
        (frame(12), "pre", {}, "too few rows or events"),
        (frame().assign(x=lambda df: df.index % 50 == 0), "pre", {}, "too few rows or events"),
        (
            frame().eval("store = store % 12").eval("z = store % 5").astype({"z": str}),
            "z",
            {"cluster": "store"},
            "clusters",
        ),
    ],
    ids=["rows", "events", "clusters"],
)
def test_with_too_little_to_fit_it_is_unadjusted_and_says_so(df, covariates, keywords, note):
    row = adjusted(df, covariates, **keywords)
    assert_alike(row, only(df.ci["x"].compare("arm", "a", **keywords)))
    assert note in row["note"]
    assert "not adjusted" in row["note"]


@pytest.mark.parametrize("covariates", ["pre", "plan"])
def test_bad_groups_get_a_note_and_spoil_no_other(host, covariates):
    data = experiment()
    g = data["g"] = np.array(["good"] * 400 + ["tied"] * 100 + ["missing"] * 50 + ["one arm"] * 48 + ["tiny"] * 2)
    data["x"] = np.select([g == "tied", g == "missing"], [3, np.nan], data["x"])
    data["arm"][-50:] = ["a"] * 49 + ["b"]
    ask = ADJUSTED.using(covariates=covariates)
    good, *bad = host(data, ask, "g")
    assert_alike(good, only(ask(pd.DataFrame(data)[:400].ci["x"])))
    for row, note in zip(bad, ["no usable rows", "no usable rows in the arm", "no width", "2 rows"], strict=True):
        assert note in row["note"]


def test_covariates_of_whole_clusters_still_cover():
    rng, samples, clusters = np.random.default_rng(0), 1000, 40
    region = rng.integers(5, size=samples * clusters)
    df = pd.DataFrame({"x": region + rng.normal(size=len(region)), "region": pd.Categorical(region)})
    df = df.assign(sample=df.index // clusters, store=df.index, arm=df.index % 2).loc[df.index.repeat(4)]
    table = df.groupby("sample").ci["x"].compare("arm", 0, covariates="region", cluster="store")
    assert 0.93 < ((table["lower"] < 0) & (table["upper"] > 0)).mean() < 0.97


def test_many_groups_of_a_long_frame_are_adjusted_apart():
    df = frame(24_000).assign(g=lambda df: df.index % 200)
    table = df.groupby("g").ci["x"].compare("arm", "a", covariates="pre")
    assert_alike(only(table.loc[7]), adjusted(df[df["g"] == 7], "pre"))
