"""A wrong call fails at once, before a lazy host computes anything, and names what is wrong."""

import pytest

from tests.contract.checks import REFUSAL, midhinge, sample
from tests.harness import call

DATA = sample(15, 15) | {"digits": ["1.5"] * 30}

# Each call, with words that its error must hold.
WRONG_ARGUMENTS = [
    (call.mean(95), ["confidence", "0.95"]),
    (call.mean(0.05), ["confidence", "0.05", "0.95"]),
    (call.median(0.1), ["confidence", "0.1"]),
    (call.mean(1), ["confidence"]),
    (call.mean(-0.9), ["confidence", "-0.9"]),
    (call.mean(float("nan")), ["confidence", "nan"]),
    (call.mean("salary"), [".ci[", "salary"]),
    (call.mean(0.95, "t"), ["positional"]),
    (call.mean(alpha=0.05), ["alpha"]),
    (call.mean(alternative="both"), ["alternative", "both"]),
    (call.mean(sigma=-2), ["sigma", "-2"]),
    (call.mean(method="z"), ["sigma"]),
    (call.mean(method="t", sigma=2), ["sigma"]),
    (call.proportion(method="wilsen"), ["method", "wilsen", "wilson"]),
    (call.quantile(95), ["q", "95"]),
    (call.trimmed_mean(0.6), ["trim", "0.6"]),
    (call.corr("y", kind="kendall"), ["kind", "kendall"]),
    (call.bootstrap("medain"), ["statistic", "medain", "median"]),
    (call.bootstrap("p101"), ["101"]),
    (call.bootstrap(0.95), ["statistic", "0.95"]),
    (call.bootstrap("quantile"), ["q"]),
    (call.bootstrap("ratio"), ["other"]),
    (call.bootstrap("mean", method="percentil"), ["method", "percentile"]),
    (call.bootstrap("mean", seed="abc"), ["seed", "abc"]),
    (call.bootstrap(midhinge, method="studentized"), ["studentized"]),
    # Limits
    (call.bootstrap("mean", n_resamples=10_000_001), ["n_resamples"]),
    (call.bootstrap("median", n_resamples=10**15), ["n_resamples"]),
    (call.bootstrap("mean", n_resamples=0), ["n_resamples", "0"]),
    (call.bootstrap("mean", n_resamples=999.5), ["n_resamples", "999.5"]),
    (call.bootstrap("mean", n_resamples=10), ["n_resamples", "10"]),
    (call.bootstrap("mean", 1 - 1e-9), ["resamples"]),
    # A keyword is never ignored.
    (call.bootstrap("mean", trim=0.1), ["trim"]),
    (call.bootstrap("mean", other="y"), ["other"]),
    (call.bootstrap("mean", block=0), ["block", "0"]),
    (call.var(weights="y"), ["weights", "bootstrap"]),
    (call.corr("y", cluster="events"), ["cluster", "bootstrap"]),
    (call.trimmed_mean(0.1, strata="events"), ["strata", "bootstrap"]),
    (call.mean(block=5), ["block", "bootstrap"]),
    (call.std(population=1000), ["population"]),
]
WRONG_TABLE_CALLS = [
    (call.mean(adjust="holm"), ["adjust", "holm", "bonferroni"]),
    (call.mean(weights="evnts"), ["evnts", "events"]),
    (call.mean(weights="digits"), ["digits"]),
    (call.ratio("digits"), ["digits"]),
    (call.quantile([0.5, 99]), ["q", "99"]),
    (call.summary(["mean", "medain"]), ["medain", "median"]),
    (call.summary(["mean"], [0.9, 95]), ["confidence", "95"]),
    (call.replicates("mean", n_resamples=10**15), ["n_resamples"]),
    (call.replicates("mean", method="bca"), ["method"]),
    (call.replicates("mean", confidence=0.9), ["confidence"]),
    (call.replicates("mean", size=0), ["size", "0"]),
    (call.compare("flga", False), ["flga", "flag"]),
    (call.compare("flag", False, effect="lfit"), ["effect", "lfit", "lift"]),
    (call.compare("flag", False, paired="evnts"), ["evnts", "events"]),
    (call.compare("flag", False, "ratio"), ["other"]),
]


def assert_names(error, words):
    assert [word for word in words if word not in str(error.value)] == [], str(error.value)


@pytest.mark.parametrize(("ask", "words"), WRONG_ARGUMENTS)
def test_wrong_argument(any_host, ask, words):
    with pytest.raises(REFUSAL) as error:
        any_host.start(DATA, ask, by="g")
    assert_names(error, words)


@pytest.mark.quick
@pytest.mark.parametrize(("ask", "words"), WRONG_TABLE_CALLS)
def test_wrong_argument_for_a_table(host, ask, words):
    with pytest.raises(REFUSAL) as error:
        host.start(DATA, ask, by="g")
    assert_names(error, words)


@pytest.mark.quick
@pytest.mark.parametrize("by", [(), "g"], ids=["whole", "grouped"])
@pytest.mark.parametrize(
    ("column", "words"),
    [("evnts", ["evnts", "events"]), (["x", "evnts"], ["evnts"]), ("digits", ["digits"])],
)
def test_wrong_column(host, column, words, by):
    with pytest.raises(REFUSAL) as error:
        host.start(DATA, call.mean(), by, column)
    assert_names(error, words)


def test_a_frame_with_no_suitable_column(host):
    with pytest.raises(REFUSAL, match="column"):
        host.start({"g": ["a", "b"], "digits": ["1", "2"]}, call.mean(), "g", None)


@pytest.mark.parametrize("ask", [call.mean(), call.median(), call.proportion()])
def test_text_is_never_parsed(any_host, ask):
    with pytest.raises(REFUSAL):
        any_host({"x": ["1", "0", "1"]}, ask)


@pytest.mark.parametrize(
    ("x", "y", "ask", "word"),
    [
        ([0, 1, 2], [1, 1, 1], call.proportion(), "2"),
        ([0, 0.5, 1], [1, 1, 1], call.proportion(), "0.5"),
        ([1, 2, 7], [5, 5, 5], call.proportion(trials="y"), "trials"),
        ([1, -2, 3], [1, 1, 1], call.rate(), "-2"),
        ([1, 2, 3], [1, -4, 1], call.rate(exposure="y"), "exposure"),
        ([1, 2, 3], [1, -4, 1], call.mean(weights="y"), "weights"),
        ([1, 2, 3], [1, -4, 1], call.mean(counts="y"), "counts"),
        ([1, 2, 3], [1, -4, 1], call.bootstrap("median", counts="y"), "counts"),
        ([1, 2, 3], [0, 1, 2], call.auc("y"), "labels"),
    ],
)
def test_impossible_values_raise_when_they_are_read(any_host, x, y, ask, word):
    with pytest.raises(ValueError, match=word):
        any_host({"x": x, "y": y}, ask)
