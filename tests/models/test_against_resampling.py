"""Bounds of scores agree with a naive bootstrap of their definitions, for rows, clusters and two models."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import ci_accessor  # noqa: F401
from tests.models.data import KINDS, predictions

DATA, RESAMPLES = predictions(600, seed=1), 2000
FRAME = pd.DataFrame(DATA)


def of_classes(w, x, y):
    """Each row of `w` holds the shares of the rows in one resample."""
    classes = np.unique(y)
    predicted, true = x[:, None] == classes, y[:, None] == classes
    h, p, t = w @ (predicted & true), w @ predicted, w @ true
    pick, chance = (lambda own: own[:, 1]) if len(classes) == 2 else (lambda own: own.mean(1)), (p * t).sum(1)
    return {
        "accuracy": h.sum(1),
        "precision": pick(h / p),
        "recall": pick(h / t),
        "specificity": h[:, 0] / t[:, 0],
        "f1": pick(2 * h / (p + t)),
        "balanced_accuracy": (h / t).mean(1),
        "mcc": (h.sum(1) - chance) / np.sqrt((1 - (p * p).sum(1)) * (1 - (t * t).sum(1))),
        "kappa": (h.sum(1) - chance) / (1 - chance),
    }


def of_chances(w, x, y):
    levels = x[:, None] == np.unique(x)[::-1]
    positives, negatives = (w * y) @ levels, (w * ~y) @ levels
    found, shown = positives.cumsum(1), (positives + negatives).cumsum(1)
    return {
        "auc": (negatives * (found - positives / 2)).sum(1) / (positives.sum(1) * negatives.sum(1)),
        "average_precision": (positives * found / np.maximum(shown, 1e-9)).sum(1) / positives.sum(1),
        "brier": w @ (x - y) ** 2,
        "log_loss": w @ -np.log(np.where(y, x, 1 - x)),
    }


def of_numbers(w, x, y):
    squares = w @ (x - y) ** 2
    return {"mae": w @ np.abs(x - y), "rmse": np.sqrt(squares), "r2": 1 - squares / (w @ y**2 - (w @ y) ** 2)}


for name in ("chance", "chance2"):  # One sure mistake would swamp the log loss.
    FRAME[name] = DATA[name] = DATA[name].clip(0.05, 0.95)
DEFINITIONS = {"y": of_classes, "animal": of_classes, "chance": of_chances, "amount": of_numbers}


@cache
def shares():
    n = len(FRAME)
    return np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES) / n


def replicates(column, labels):
    return DEFINITIONS[labels if "chance" not in column else "chance"](shares(), DATA[column], DATA[labels])


def assert_near(table, values, name):
    lower, upper = np.quantile(values, [0.025, 0.975])
    assert tuple(table[["lower", "upper"]].iloc[0]) == pytest.approx((lower, upper), abs=0.13 * (upper - lower)), name


@pytest.mark.parametrize(("column", "labels", "scores", "keywords"), KINDS.values(), ids=KINDS)
class TestAgainstANaiveBootstrap:
    def test_one_model(self, column, labels, scores, keywords):
        naive, accessor = replicates(column, labels), FRAME.ci[column]
        for name in scores:
            assert_near(accessor.score(name, labels=labels, **keywords), naive[name], name)
            for method in ("auto", "percentile"):
                ours = accessor.bootstrap(name, labels=labels, method=method, n_resamples=RESAMPLES, **keywords)
                assert_near(ours, naive[name], name)

    def test_two_models_on_the_same_rows(self, column, labels, scores, keywords):
        first, second = replicates(column, labels), replicates(f"{column}2", labels)
        for name, score in scores.items():
            table = FRAME.ci[column].compare(against=f"{column}2", statistic=name, labels=labels, **keywords)
            lead = score(DATA[labels], DATA[column]) - score(DATA[labels], DATA[f"{column}2"])
            assert table["estimate"].item() == pytest.approx(lead)
            assert_near(table, first[name] - second[name], name)

    def test_repeated_runs_that_agree_are_worth_one(self, column, labels, scores, keywords):
        runs, keywords = pd.concat([FRAME] * 3).reset_index(names="question"), keywords | {"cluster": "question"}
        first, second = replicates(column, labels), replicates(f"{column}2", labels)
        long = pd.concat([runs.assign(model="new"), runs.assign(model="old", **{column: runs[f"{column}2"]})])
        for name in scores:
            assert_near(runs.ci[column].score(name, labels=labels, **keywords), first[name], name)
            table = long.ci[column].compare("model", "old", name, labels=labels, **keywords)
            assert_near(table, first[name] - second[name], name)
