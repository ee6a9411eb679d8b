"""Predictions of every kind, and what scikit-learn makes of them."""

import warnings

import numpy as np
from scipy import special

from benchmarks.coverage.models import OF_NUMBERS, OF_PROBABILITIES, OF_SEVERAL, OF_TWO_CLASSES

# The columns of predictions and labels, their scores, and the keywords these need. A rival's column ends in 2.
KINDS = {
    "two classes": ("flag", "y", OF_TWO_CLASSES, {}),
    "several classes": ("guess", "animal", OF_SEVERAL, {"average": "macro"}),
    "chances": ("chance", "y", OF_PROBABILITIES, {}),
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
