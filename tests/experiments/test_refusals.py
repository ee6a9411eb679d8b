"""What has no sound interval is refused, with the reason or the remedy."""

import pytest

from ci_accessor import Metric
from tests.experiments.data import experiment
from tests.harness import call

AB = call.compare("arm", "a")


def of_metric(*arguments, **keywords):
    return AB.using(statistic={"fine": Metric("x"), "m": Metric(*arguments, **keywords)})


@pytest.mark.parametrize(
    ("ask", "error", "message"),
    [
        (AB.using(covariates="pre", statistic="median"), ValueError, "adjusts means, proportions and ratios"),
        (AB.using(covariates="pre", effect="odds_ratio"), ValueError, "another quantity"),
        (AB.using(covariates="pre", paired="store"), ValueError, "already alike"),
        (AB.using(covariates="pre", block=5), ValueError, "block= cannot be combined"),
        (AB.using(covariates="id"), ValueError, "600 categories, and the limit is 100"),
        (AB.using(effect="odds_ratio"), ValueError, "needs booleans"),
        (AB.using(effect="odds_ratio", statistic="median"), ValueError, "is for proportions"),
        (AB.using(effect="hedges_g", statistic="median"), ValueError, "is for means"),
        (AB.using(effect="hedges_g", method="noncentral-t", sequential=99), ValueError, "one look only"),
        (AB.using(effect=[]), ValueError, "at least one"),
        (AB.using(statistic="median", sequential=99), ValueError, "fix the number of looks"),
        (AB.using(method="percentile", sequential=99), ValueError, "closed forms"),
        (AB.using(population=1000, sequential=99), ValueError, "Leave out population="),
        (AB.using(sequential=True), TypeError, "rows that you plan for"),
        (AB.using(against="pre"), TypeError, "either by="),
        (call.compare(), TypeError, "either by="),
        (call.compare(against="pre", paired="store"), TypeError, "a pair already"),
        (call.compare("arm", {"m": Metric("x")}), TypeError, "statistic=metrics"),
        (AB.using(statistic={"m": "mean"}), TypeError, "dict from names to Metric"),
        (of_metric("x", confidence=0.9), TypeError, "'m': confidence= holds for all"),
        (of_metric("x", alternative="less"), TypeError, "'m': alternative= holds for all"),
        (of_metric("x", effect="lift"), TypeError, "'m': effect= holds for all"),
        (of_metric("x", cluster="store"), TypeError, "'m': cluster= holds for all"),
        (of_metric("x", against="pre"), TypeError, "'m': Give either by="),
        (of_metric("answer"), TypeError, "'m': Column 'answer' holds text.*positive="),
        (of_metric("answer", positive="Yes"), ValueError, "Did you mean 'yes'"),
        (call.summary({"m": Metric("x", covariates="pre")}), TypeError, r"'m'.*use compare\(\)"),
    ],
)
def test_refusal(two_hosts, ask, error, message):
    of_metrics = any(isinstance(given, dict) for given in (*ask.args, *ask.keywords.values()))
    with pytest.raises(error, match=message):
        two_hosts(experiment() | {"id": list(map(str, range(600)))}, ask, column=None if of_metrics else "x")
