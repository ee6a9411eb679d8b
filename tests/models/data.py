"""Predictions of every kind, and what scikit-learn makes of them."""

import warnings
from functools import partial

import numpy as np
from scipy import special
from sklearn import metrics


def _specificity(y, x, sample_weight=None):
    return metrics.recall_score(y, x, pos_label=0, sample_weight=sample_weight)


OF_CLASSES = {
    "accuracy": metrics.accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "specificity": _specificity,
    "f1": metrics.f1_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
}
OF_CHANCES = {
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
}
OF_NUMBERS = {"mae": metrics.mean_absolute_error, "rmse": metrics.root_mean_squared_error, "r2": metrics.r2_score}
OF_SEVERAL = {
    name: partial(score, average="macro") if name in ("precision", "recall", "f1") else score
    for name, score in OF_CLASSES.items()
    if name != "specificity"
}

# The columns of predictions and labels, their scores, and the keywords these need. A rival's column ends in 2.
KINDS = {
    "two classes": ("flag", "y", OF_CLASSES, {}),
    "several classes": ("guess", "animal", OF_SEVERAL, {"average": "macro"}),
    "chances": ("chance", "y", OF_CHANCES, {}),
    "numbers": ("forecast", "amount", OF_NUMBERS, {}),
}


def predictions(n=240, seed=0):
    """The chances are rounded, so that many tie and some are 0 or 1."""
    rng = np.random.default_rng(seed)
    animals = np.array(["cat", "dog", "eel"])
    y, animal, amount = rng.random(n) < 0.4, rng.choice(animals, n), rng.gamma(3, 2, n)
    data = {"g": rng.choice(["a", "b"], n), "y": y, "animal": animal, "amount": amount}
    data |= {"w": rng.uniform(0.3, 3, n), "k": rng.integers(4, size=n), "user": rng.integers(n // 3, size=n)}
    for suffix, noise in (("", 1.5), ("2", 2.5)):
        chance = special.expit(2 * y - 1 + noise * rng.normal(size=n)).round(1)
        own = {"chance": chance, "flag": chance > 0.5, "forecast": amount + noise * rng.normal(size=n)}
        own["guess"] = np.where(rng.random(n) < noise / 4, rng.choice(animals, n), animal)
        data |= {name + suffix: values for name, values in own.items()}
    return data


def quietly(score, *arguments, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return score(*arguments, **keywords)
