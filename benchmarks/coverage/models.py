"""How often the defaults of `score` and `slope` hold the truth. Needs scikit-learn, which gives the true scores.

A row's label is like "two classes, strong | 15 a class | f1".
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LinearRegression

from benchmarks import console
from benchmarks.console import Table, number, percent, verdict
from benchmarks.coverage.helpers.families import generator
from benchmarks.coverage.helpers.simulation import covers
from ci_accessor import ci

LEAST = 0.91
POPULATION = 120_000  # Samples are drawn from it with replacement, so its own score is the exact truth.
A_CLASS, RUNS = 15, 5

OF_ALL_CLASSES = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
}
OF_ONE_CLASS = {"precision": metrics.precision_score, "recall": metrics.recall_score, "f1": metrics.f1_score}
OF_TWO_CLASSES = OF_ALL_CLASSES | OF_ONE_CLASS | {"specificity": partial(metrics.recall_score, pos_label=0)}
OF_SEVERAL = OF_ALL_CLASSES | {name: partial(score, average="macro") for name, score in OF_ONE_CLASS.items()}
OF_PROBABILITIES = {
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "log_loss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
}
OF_NUMBERS = {"mae": metrics.mean_absolute_error, "rmse": metrics.root_mean_squared_error, "r2": metrics.r2_score}
SLOPE = {"slope": lambda y, x, sample_weight: LinearRegression().fit(y[:, None], x, sample_weight).coef_[0]}
RANGES = dict.fromkeys(("mcc", "kappa"), (-1, 1)) | dict.fromkeys(("log_loss", "mae", "rmse"), (0, np.inf))
RANGES |= {"r2": (-np.inf, 1), "slope": (-np.inf, np.inf)}


@dataclass(frozen=True)
class Model:
    """`predict(rng, y)` gives `x` for the labels `y`: classes with these shares, or else numbers from `draw`."""

    name: str
    scores: dict[str, Callable]
    predict: Callable
    shares: tuple[float, ...] = ()
    draw: Callable = lambda rng, n: rng.normal(size=n)

    def labels(self, rng, n):
        return rng.choice(len(self.shares), n, p=self.shares) if self.shares else self.draw(rng, n)


def independent(n):
    def draw(model, rng, samples):
        y = model.labels(rng, POPULATION)
        return {"x": model.predict(rng, y), "y": y}, rng.integers(POPULATION, size=(samples, n))

    return draw


def balanced(model, rng, samples):
    count = len(model.shares)
    y, rows = np.arange(POPULATION) % count, rng.integers(POPULATION // count, size=(samples, A_CLASS * count))
    return {"x": model.predict(rng, y), "y": y}, count * rows + np.arange(A_CLASS * count) % count


def repeated(model, rng, samples):
    """A run repeats its question's usual answer seven times in ten."""
    y = model.labels(rng, POPULATION // RUNS)
    usual, y = model.predict(rng, y).repeat(RUNS), y.repeat(RUNS)
    x = np.where(rng.random(POPULATION) < 0.7, usual, model.predict(rng, y))
    questions = rng.integers(POPULATION // RUNS, size=(samples, 100))
    return {"x": x, "y": y}, (RUNS * questions[:, :, None] + np.arange(RUNS)).reshape(samples, -1)


def thinned(model, rng, samples):
    """One in twenty was kept of the rows with the lowest labels."""
    population, rows = independent(200)(model, rng, samples)
    return population | {"weights": np.where(population["y"] <= np.quantile(population["y"], 0.3), 20.0, 1)}, rows


def rivalled(model, rng, samples):
    """A second model guesses on a tenth of the rows, and agrees on the others."""
    population, rows = independent(200)(model, rng, samples)
    x = population["x"]
    return population | {"against": np.where(rng.random(POPULATION) < 0.1, rng.permutation(x), x)}, rows


def retrained(model, rng, samples):
    """A second model's numbers all differ a little."""
    population, rows = independent(200)(model, rng, samples)
    x = population["x"]
    return population | {"against": 0.8 * x + 0.2 * model.predict(rng, population["y"])}, rows


# Each gives the population's columns, and the rows of each sample.
SAMPLINGS = {"15 a class": balanced, **{str(n): independent(n) for n in (30, 100, 500)}}
SAMPLINGS |= {
    "100 clusters": repeated,
    "200 weighted": thinned,
    "200 paired": rivalled,
    "200 paired, all differ": retrained,
}


def samplings(model):
    left_out = {"15 a class", "200 paired"} if model.scores is SLOPE else {"30"}
    left_out |= set() if model.scores in (OF_PROBABILITIES, OF_NUMBERS) else {"200 paired, all differ"}
    return [name for name in SAMPLINGS if name not in left_out and (model.shares or name != "15 a class")]


def chances(distance, sharpness=1.0, spread=1.0):
    """Normal scores whose classes are this far apart. A `sharpness` over 1 makes the model overconfident."""

    def predict(rng, y):
        score = distance * (y - 0.5) + rng.normal(size=len(y)) * np.where(y == 1, spread, 1)
        return special.expit(sharpness * distance * score + special.logit(y.mean()))

    return predict


def classes(*recalls):
    """A mistake names any other class."""

    def predict(rng, y):
        wrong = (y + rng.integers(1, len(recalls), len(y))) % len(recalls)
        return np.where(rng.random(len(y)) < np.array(recalls)[y], y, wrong)

    return predict


def numbers(noise):
    return lambda rng, y: y + noise(rng, y)


def normal(scale):
    return numbers(lambda rng, y: rng.normal(size=len(y)) * scale(y))


TUNING = [
    Model("two classes, weak", OF_TWO_CLASSES, classes(0.7, 0.6), (0.7, 0.3)),
    Model("two classes, strong", OF_TWO_CLASSES, classes(0.97, 0.93), (0.85, 0.15)),
    Model("three classes", OF_SEVERAL, classes(0.9, 0.8, 0.7), (0.5, 0.3, 0.2)),
    Model("six classes, strong", OF_SEVERAL, classes(*[0.96] * 6), (0.25, *[0.15] * 5)),
    Model("probabilities, weak", OF_PROBABILITIES, chances(0.8), (0.7, 0.3)),
    Model("probabilities, strong", OF_PROBABILITIES, chances(3), (0.85, 0.15)),
    Model("probabilities, overconfident", OF_PROBABILITIES, chances(2, 2), (0.7, 0.3)),
    Model("normal errors", OF_NUMBERS, normal(lambda y: 0.5)),
    Model("Laplace errors", OF_NUMBERS, numbers(lambda rng, y: rng.laplace(0, 0.3, len(y)))),
    Model("errors in proportion", OF_NUMBERS, normal(lambda y: 0.2 * y), draw=lambda rng, n: rng.gamma(3, 1, n)),
    Model("equal variances", SLOPE, normal(lambda y: 1)),
    Model("wider at both ends", SLOPE, normal(np.abs)),
    Model("skewed, wider to the right", SLOPE, normal(lambda y: y), draw=lambda rng, n: rng.exponential(1, n)),
]
HELD_OUT = [
    Model("two classes, fair", OF_TWO_CLASSES, classes(0.9, 0.75), (0.8, 0.2)),
    Model("two classes, nearly perfect", OF_TWO_CLASSES, classes(0.99, 0.98), (0.6, 0.4)),
    Model("two classes, guessing", OF_TWO_CLASSES, classes(0.6, 0.4), (0.75, 0.25)),
    Model("four classes", OF_SEVERAL, classes(0.95, 0.6, 0.85, 0.75), (0.4, 0.25, 0.2, 0.15)),
    Model("probabilities, fair", OF_PROBABILITIES, chances(1.5), (0.8, 0.2)),
    Model("probabilities, sharp", OF_PROBABILITIES, chances(2.6, 1.3), (0.6, 0.4)),
    Model("probabilities, unequal spread", OF_PROBABILITIES, chances(2, spread=1.5), (0.75, 0.25)),
    Model("Student errors", OF_NUMBERS, numbers(lambda rng, y: 0.4 * rng.standard_t(6, len(y)))),
    Model("skewed errors", OF_NUMBERS, numbers(lambda rng, y: 0.3 * (rng.gamma(2, 1, len(y)) - 2))),
    Model("counts", OF_NUMBERS, lambda rng, y: rng.poisson(y) * 1.0, draw=lambda rng, n: rng.gamma(4, 2, n)),
    Model("uniform, growing spread", SLOPE, normal(lambda y: np.exp(3 * y)), draw=lambda rng, n: rng.random(n)),
    Model("lognormal, in proportion", SLOPE, normal(lambda y: y), draw=lambda rng, n: rng.lognormal(0, 0.6, n)),
    Model("a flag on a quarter", SLOPE, normal(lambda y: 1 + 2 * y), draw=lambda rng, n: 1.0 * (rng.random(n) < 0.25)),
]


def simulate(model, sampling, samples, names):
    """For each score: its truth, coverage and median width, and the intervals out of its range or of no width."""
    population, rows = SAMPLINGS[sampling](model, generator(model.name, sampling), samples)
    sample, position = np.indices(rows.shape).reshape(2, -1)
    frame = pl.DataFrame(population)[rows.ravel()].with_columns(sample=sample, question=position // RUNS)
    accessor = ci(frame.group_by("sample"))["x"]
    keywords = {"weights": "weights"} if "weights" in population else {}
    keywords |= {"cluster": "question"} if SAMPLINGS[sampling] is repeated else {}
    keywords |= {"average": "macro"} if len(model.shares) > 2 else {}
    for name in names:
        score = partial(model.scores[name], population["y"], sample_weight=population.get("weights"))
        truth, (least, most) = score(population["x"]), RANGES.get(name, (0, 1))
        if "against" in population:
            table = accessor.compare(against="against", statistic=name, labels="y", **keywords)
            truth, least, most = truth - score(population["against"]), least - most, most - least
        else:
            table = accessor.slope("y", **keywords) if name == "slope" else accessor.score(name, labels="y", **keywords)
        lower, upper = table["lower"].to_numpy(), table["upper"].to_numpy()
        faulty = (lower < least) | (upper > most) | (lower >= upper)
        yield name, truth, covers(lower, upper, truth).mean(), np.nanmedian(upper - lower), int(faulty.sum())


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--samples", type=int, default=2000, help="samples in a cell (2000)")
    parser.add_argument("--tuning", action="store_true", help="use the models that the defaults were chosen on")
    options = parser.parse_args()
    console.print_machine("scikit-learn")
    print(f"\nDefault 95% intervals; a missing bound is a miss. The target is {LEAST:.0%}, with no faulty interval.")
    table = Table(
        *("Coverage of scores and slopes", "Data", "Rows", "Statistic", "Truth", "Coverage", "Median width"),
        *("Out of range, or of no width", "Met"),
    )
    met = []
    for model in TUNING if options.tuning else HELD_OUT:
        for size in samplings(model):
            names = [name for name in model.scores if console.selected(options.filters, model.name, size, name)]
            for name, truth, coverage, width, faulty in simulate(model, size, options.samples, names) if names else ():
                met.append(coverage >= LEAST and not faulty)
                figures = (f"{truth:.3f}", percent(coverage), number(width), faulty, verdict(met[-1]))
                table.add(model.name, size, name, *figures)
    print(f"\n{sum(met)} of {len(met)} cells meet the target.")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
