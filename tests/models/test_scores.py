"""The estimates of `score` are scikit-learn's, and its bounds are those of the textbooks."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from benchmarks.coverage.models import OF_PROBABILITIES, OF_SEVERAL, OF_TWO_CLASSES
from ci_accessor import Metric, ci
from tests.contract.checks import assert_same, bounds, close, numbers, take
from tests.harness import Pandas, PolarsStreaming, call
from tests.models.data import KINDS, predictions, quietly

DATA, PANDAS = predictions(), Pandas()
every_kind = pytest.mark.parametrize(("column", "labels", "scores", "keywords"), KINDS.values(), ids=KINDS)


def by_metric(data, names, column="x", labels="y", **keywords):
    return {
        row["statistic"]: row for row in PANDAS(data, call.score(list(names), labels=labels, **keywords), (), column)
    }


def wilson(hits, trials):
    return tuple(stats.binomtest(hits, trials).proportion_ci(method="wilson"))


@every_kind
@pytest.mark.parametrize("amounts", [{}, {"weights": "w"}, {"counts": "k"}, {"cluster": "user"}], ids=str)
def test_estimates_are_scikit_learns(column, labels, scores, keywords, amounts):
    rows = PANDAS(DATA, call.score(list(scores), labels=labels, **keywords, **amounts), "g", column)
    assert len(rows) == 2 * len(scores)
    for row in rows:
        own = take(DATA, DATA["g"] == row["g"])
        weight = own.get(amounts.get("weights") or amounts.get("counts"))
        assert row["estimate"] == pytest.approx(
            scores[row["statistic"]](own[labels], own[column], sample_weight=weight)
        )
        assert row["lower"] < row["estimate"] < row["upper"]


@every_kind
def test_every_host_gives_the_same_numbers(any_host, column, labels, scores, keywords):
    data = {name: DATA[name] for name in ("g", column, labels)}
    for name in list(scores)[1::2]:
        ask = call.score(name, labels=labels, **keywords)
        assert_same(any_host(data, ask, "g", column), PANDAS(data, ask, "g", column))


@every_kind
def test_counts_stand_for_repeated_rows(column, labels, scores, keywords):
    ask, repeated = call.score(list(scores), labels=labels, **keywords), np.arange(len(DATA["k"])).repeat(DATA["k"])
    assert_same(
        PolarsStreaming()(DATA, ask.using(counts="k"), (), column), PANDAS(take(DATA, repeated), ask, (), column)
    )


@every_kind
def test_the_scale_of_weights_does_not_matter(column, labels, scores, keywords):
    ask = call.score(list(scores), labels=labels, weights="w", **keywords)
    assert_same(PANDAS(DATA | {"w": DATA["w"] * 1e6}, ask, (), column), PANDAS(DATA, ask, (), column), rel=1e-7)


@pytest.mark.parametrize("dtype", [pa.string(), pa.dictionary(pa.int32(), pa.string())], ids=["text", "categories"])
def test_positive_names_one_class_of_several(two_hosts, dtype):
    data = {name: pa.array(DATA[name]).cast(dtype) for name in ("guess", "animal")} | {"chance": DATA["chance"]}
    is_dog, names = DATA["animal"] == "dog", ["precision", "recall", "specificity", "f1"]
    for row in two_hosts(data, call.score(names, labels="animal", positive="dog"), (), "guess"):
        assert row["estimate"] == pytest.approx(OF_TWO_CLASSES[row["statistic"]](is_dog, DATA["guess"] == "dog"))
    for row in two_hosts(data, call.score(list(OF_PROBABILITIES), labels="animal", positive="dog"), (), "chance"):
        assert row["estimate"] == pytest.approx(OF_PROBABILITIES[row["statistic"]](is_dog, DATA["chance"]))


def test_categories_are_matched_by_name_and_unused_ones_ignored():
    guess = pd.Categorical(DATA["guess"], ["yak", "eel", "dog", "cat"])
    frame = pd.DataFrame({"guess": guess, "animal": pd.Categorical(DATA["animal"])})
    table = frame.ci["guess"].score(list(OF_SEVERAL), labels="animal", average="macro")
    assert list(table["estimate"]) == pytest.approx([f(DATA["animal"], DATA["guess"]) for f in OF_SEVERAL.values()])


def test_rows_without_a_prediction_or_a_label_are_left_out(two_hosts):
    data = {"x": ["a", "b", None, "b", "a"], "y": ["a", "b", "a", None, "b"]}
    row = two_hosts.one(data, call.score("kappa", labels="y"))
    assert (row["n"], row["estimate"]) == (3, pytest.approx(metrics.cohen_kappa_score([*"abb"], [*"aba"])))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=12))
def test_any_confusion_matrix(pairs):
    x, y = np.array(pairs).T
    for name, row in by_metric({"x": x, "y": y}, OF_SEVERAL, average="macro").items():
        assert row["estimate"] is None or row["estimate"] == pytest.approx(quietly(OF_SEVERAL[name], y, x), abs=1e-12)
        if row["lower"] is None:
            assert row["note"]
        else:
            assert -1 <= row["lower"] <= row["estimate"] <= row["upper"] <= 1
            assert row["lower"] < row["upper"]


@pytest.mark.parametrize(("hits", "expected"), [(15, (0.7961, 1)), (14, (0.7018, 0.9881))])
def test_recall_of_fifteen(any_host, hits, expected):
    data = {"x": [True] * hits + [False] * (20 - hits), "y": [True] * 15 + [False] * 5}
    assert bounds(any_host.one(data, call.score("recall", labels="y"))) == close(*expected, abs=5e-5)


def test_proportions_get_wilsons_interval():
    (tn, fp), (fn, tp) = metrics.confusion_matrix(DATA["y"], DATA["flag"])
    rows = by_metric(DATA, OF_TWO_CLASSES, "flag")
    assert bounds(rows["accuracy"]) == close(*wilson(tp + tn, tp + tn + fp + fn))
    assert bounds(rows["precision"]) == close(*wilson(tp, tp + fp))
    assert bounds(rows["specificity"]) == close(*wilson(tn, tn + fp))
    assert bounds(rows["f1"]) == close(*(2 * end / (1 + end) for end in wilson(tp, tp + fp + fn)))


@pytest.mark.parametrize(
    ("x", "y", "undefined"),
    [
        ([0] * 6, [0, 1] * 3, {"precision", "mcc"}),
        ([0, 1] * 3, [0] * 6, {"recall", "mcc", "auc", "average_precision"}),
        ([0, 1] * 3, [1] * 6, {"specificity", "mcc", "auc"}),
        ([0] * 6, [0] * 6, {"precision", "recall", "f1", "mcc", "kappa", "auc", "average_precision"}),
    ],
    ids=["no positive prediction", "no positive", "no negative", "nothing positive"],
)
def test_a_segment_with_one_class_gets_notes(two_hosts, x, y, undefined):
    data = {"g": ["bad"] * 6 + ["good"] * 6, "x": x + [0, 1, 1] * 2, "y": y + [0, 1] * 3}
    rows = two_hosts(data, call.score([*OF_TWO_CLASSES, "auc", "average_precision"], labels="y"), "g")
    assert {(row["g"], row["statistic"]) for row in rows if row["estimate"] is None} == {("bad", s) for s in undefined}
    assert all(row["g"] == "bad" and "needs" in row["note"] for row in rows if row["lower"] is None)


def test_a_perfect_score_stays_in_range():
    # Some of these sizes round the formula of Matthews' correlation to just over 1.
    sizes = np.arange(20, 60)
    y = np.concatenate([np.arange(size) % 7 // 3 for size in sizes])
    rows = PANDAS({"g": sizes.repeat(sizes), "x": y, "y": y}, call.score(["mcc", "kappa"], labels="y"), "g")
    assert all(0.5 < row["lower"] < 0.99 < row["estimate"] <= row["upper"] <= 1 for row in rows)


def test_scores_that_all_tie_leave_an_auc_some_width():
    interval = ci([0.5] * 30).score("auc", labels=[0, 1] * 15)
    assert interval.lower < 0.45 < interval.estimate < 0.55 < interval.upper


def test_copies_within_clusters_add_nothing_to_a_perfect_score():
    y, names = np.arange(40) % 2, [*OF_TWO_CLASSES, "auc", "average_precision", "brier"]
    once = by_metric({"x": y, "y": y}, names)
    copied = by_metric({"x": y.repeat(25), "y": y.repeat(25), "c": np.arange(40).repeat(25)}, names, cluster="c")
    for name in names:
        assert np.ptp(bounds(copied[name])) == pytest.approx(np.ptp(bounds(once[name])), rel=0.35), name


def test_precision_allows_for_an_unseen_heavy_negative():
    # No false positive in 100 negatives is usual at a rate of 2%, which at this weight makes the precision 2/3.
    y = np.arange(180) < 80
    rows = by_metric({"x": y, "y": y, "w": np.where(y, 1, 20)}, ["precision", "f1"], weights="w")
    assert 0.4 < rows["precision"]["lower"] < 2 / 3
    assert 0.5 < rows["f1"]["lower"] < 0.8


def test_thinned_negatives_do_not_make_positives_few():
    row = PANDAS.one(
        DATA | {"w": np.where(DATA["y"], 1, 100)}, call.score("auc", labels="y", weights="w"), (), "chance"
    )
    assert row["note"] is None
    assert numbers(row) == close(*numbers(PANDAS.one(DATA, call.score("auc", labels="y"), (), "chance")), rel=0.005)


@every_kind
def test_each_metric_is_a_statistic_everywhere(column, labels, scores, keywords):
    frame, keywords = pd.DataFrame(DATA), keywords | {"labels": labels}
    scored = frame.ci[column].score(list(scores), **keywords)[["estimate", "lower", "upper"]].to_numpy()
    for table in (
        frame.ci[column].summary(list(scores), **keywords),
        frame.ci.summary({name: Metric(column, name, **keywords) for name in scores}),
    ):
        np.testing.assert_allclose(table[["estimate", "lower", "upper"]], scored)
    a, b = (take(DATA, DATA["g"] == g) for g in "ab")
    for name, score in scores.items():
        assert len(frame.ci[column].replicates(name, n_resamples=50, **keywords)) == 50
        (lead,) = frame.ci[column].compare("g", "a", name, **keywords)["estimate"]
        assert lead == pytest.approx(score(b[labels], b[column]) - score(a[labels], a[column]))


@pytest.mark.parametrize(
    ("column", "ask", "remedy"),
    [
        ("chance", call.score("f1", labels="y"), "threshold"),
        ("guess", call.score("f1", labels="animal"), "positive=, or give average='macro'"),
        ("guess", call.score("f1", labels="animal", positive="cow"), "'cat', 'dog', 'eel'"),
        ("guess", call.score("f1", labels="animal", average="micro"), "'accuracy'"),
        ("guess", call.score("f1", labels="animal", average="macro", positive="cat"), "Leave out one"),
        ("guess", call.score("accuracy", labels="y"), "both must be text"),
        ("forecast", call.score("log_loss", labels="y"), "from 0 to 1"),
        ("chance", call.score("auc", labels="animal"), "positive="),
        ("chance", call.score("roc_auc", labels="y"), "Did you mean 'auc'"),
    ],
)
def test_wrong_calls_name_the_remedy(column, ask, remedy):
    with pytest.raises((TypeError, ValueError), match=remedy):
        PANDAS(DATA, ask, "g", column)
