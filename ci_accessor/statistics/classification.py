"""Scores of predicted classes. Each depends only on the counts in the confusion matrix, and equals scikit-learn's."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from math import isfinite
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.checks import choice, suggestion
from ci_accessor.data.columns import Kind, kind_of
from ci_accessor.data.design import Units
from ci_accessor.data.moments import NOISE, Term
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Input, Method, Statistic, register
from ci_accessor.statistics.clumping import error_and_clumping, excess_weight
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.sums import Formula, Means, SumStatistic, Terms, Transform, gradient

MOST_CLASSES = 1_000
_CLASS_ROLES = ("value", "against", "labels")
_FEW_MISTAKES = 30
_MOST_INDICATORS = 2e9  # Three for each class and row, of a byte each.
_FOR_SCORES = "If these are scores, compare them with a threshold, or use 'auc' or 'brier'."


def classes_of(labels: Mapping[str, pa.Array]) -> list[Any]:
    """Of the predictions and the labels together. Python holds True, 1 and 1.0 equal, as users do."""
    return sorted({label for role in _CLASS_ROLES if role in labels for label in labels[role].to_pylist()})


class OfClasses(Statistic):
    reads_classes = True
    inputs: Mapping[str, Input] = MappingProxyType({"labels": Input()})
    preferred_kinds: ClassVar[tuple[tuple[Kind, ...], ...]] = ((Kind.BOOLEAN, Kind.TEXT), (Kind.NUMBER,))

    def flags(self) -> tuple[str, ...]:
        return ()

    def rules(self, roles: Collection[str]) -> tuple[Rule, ...]:
        return ()

    def check_classes(self, labels: Mapping[str, pa.Array]) -> None:
        if max(len(labels[role]) for role in _CLASS_ROLES if role in labels) > MOST_CLASSES:
            raise ValueError(f"{self.name} takes at most {MOST_CLASSES:,} classes. {_FOR_SCORES}")
        for own in classes_of(labels):
            if not isinstance(own, str) and not (isfinite(own) and own == int(own)):
                raise ValueError(f"{self.name} needs classes, and {own!r} is none. {_FOR_SCORES}")

    def coded(self, sample: Sample) -> Sample:
        number, columns = self._numbering(classes_of(sample.labels)), {}
        for role in _CLASS_ROLES:
            if role in sample:
                columns[role] = np.array([*map(number, sample.labels[role].to_pylist())], float)[sample[role]]
        return replace(sample.with_columns(**columns), kind=Kind.BOOLEAN)

    def _numbering(self, classes: list[Any]) -> Callable[[Any], float]:
        return {label: at for at, label in enumerate(classes)}.__getitem__


class Accuracy(OfClasses, Proportion):
    name = "accuracy"

    def sums(self, roles: Collection[str]) -> dict[str, Term]:
        return {"correct": lambda c, ops: ops.where(c["value"] == c["labels"], 1.0, 0.0)}

    def check_classes(self, labels: Mapping[str, pa.Array]) -> None:
        """Any number of named classes will do."""
        if kind_of(labels["value"].type) is not Kind.TEXT and not pa.types.is_integer(labels["value"].type):
            super().check_classes(labels)


def _f1_of(jaccard: Array) -> Array:
    return np.asarray(2 * jaccard / (1 + jaccard))


def _slope_of_f1(f1: Array) -> Array:
    return np.asarray((2 - f1) ** 2 / 2)


# For a prediction p and a truth y that are 1 for the positive class: the successes, the trials, and what these need.
_PROPORTIONS: dict[str, tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any], str]] = {
    "precision": (lambda p, y: p * y, lambda p, y: p, "a positive prediction"),
    "recall": (lambda p, y: p * y, lambda p, y: y, "a row of the positive class"),
    "specificity": (lambda p, y: (1 - p) * (1 - y), lambda p, y: 1 - y, "a row of another class than the positive one"),
    # F1 rises with Jaccard's index, which is a proportion, so the bounds of that carry over.
    "f1": (lambda p, y: p * y, lambda p, y: p + y - p * y, "a positive prediction, or a row of the positive class"),
}


class OfPositiveClass(OfClasses, Proportion):
    def __init__(self, name: str, positive: object) -> None:
        self.name, self.positive, self.undefined = name, positive, f"{name} needs {_PROPORTIONS[name][2]}"
        self.transform = Transform(_f1_of, _slope_of_f1) if name == "f1" else None

    def sums(self, roles: Collection[str]) -> dict[str, Term]:
        hits, tries, _ = _PROPORTIONS[self.name]
        return {
            f"hits of {self.name}": lambda c, _: hits(c["value"], c["labels"]),
            f"tries of {self.name}": lambda c, _: tries(c["value"], c["labels"]),
        }

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        methods = super().methods(roles)

        def default(data: Any, level: Level) -> Bounds:
            bounds = methods["auto"].interval(data, level)
            if isinstance(data, Sample) and data.weights is not None and level.tail < 0.5:
                bounds.widened(*self._with_unseen_rows(data, level))
            return bounds

        mixes_classes = self.name in ("precision", "f1") and "weights" in roles
        return methods | {"auto": replace(methods["auto"], interval=default)} if mixes_classes else methods

    def _with_unseen_rows(self, sample: Sample, level: Level) -> tuple[Array, Array]:
        """Wilson's interval allows for z squared unseen rows. Here they weigh as the heavier class does."""
        hits, tries = (sample.n * sample.mean(term(sample.columns, np)) for term in self.sums(()).values())
        units = Units.of(sample)
        unseen = level.z**2 * excess_weight(sample) * units.groups.max(units.unsampled)
        ends = np.array([hits, hits - unseen]) / (tries + np.abs(unseen))
        lower, upper = np.where([unseen > 0, unseen < 0], _f1_of(ends) if self.name == "f1" else ends, np.nan)
        return lower, upper

    def check_classes(self, labels: Mapping[str, pa.Array]) -> None:
        super().check_classes(labels)
        classes = classes_of(labels)
        if self.positive is not None:
            if self.positive not in classes and (
                len(classes) > 1 or any(isinstance(own, str) != isinstance(self.positive, str) for own in classes)
            ):
                raise ValueError(
                    f"positive={self.positive!r} is not among the classes. {suggestion(self.positive, classes)}"
                )
        elif len(classes) > 2 or (classes and 1 not in classes and classes != [0]):
            raise ValueError(
                f"{self.name} is of one class against the others. Name it with positive=, or give average='macro' "
                f"for the mean over all. {suggestion('', classes)}"
            )

    def _numbering(self, classes: list[Any]) -> Callable[[Any], float]:
        return lambda label: label == (1 if self.positive is None else self.positive)


def _macro(top: Array, bottom: Array, present: Array) -> Array:
    """The mean of a ratio over the classes that are present; NaN if it is undefined for one."""
    ratios = np.where(present, np.where(bottom.real > NOISE, top / bottom, np.nan), 0)
    return np.asarray(ratios.sum(axis=0) / present.sum(axis=0))


def _kappa(hit: Array, predicted: Array, true: Array) -> Array:
    """Cohen (1960)."""
    chance = (predicted * true).sum(axis=0)
    return np.where(chance.real < 1 - NOISE, (hit.sum(axis=0) - chance) / (1 - chance), np.nan)


def _mcc(hit: Array, predicted: Array, true: Array) -> Array:
    """Matthews' correlation, for several classes as by Gorodkin (2004)."""
    first, second = 1 - (predicted * predicted).sum(axis=0), 1 - (true * true).sum(axis=0)
    covariance = (hit - predicted * true).sum(axis=0)
    return np.where(np.minimum(first.real, second.real) > NOISE, covariance / np.sqrt(first * second), np.nan)


# Of the shares of rows that are rightly predicted as each class, predicted as it, and truly of it; and what they need.
_OF_ALL_CLASSES: dict[str, tuple[Callable[[Array, Array, Array], Array], str]] = {
    "balanced_accuracy": (lambda h, p, t: _macro(h, t, t.real > NOISE), "rows of two classes"),
    "kappa": (_kappa, "rows or predictions of two classes"),
    "mcc": (_mcc, "rows of two classes, and predictions of two"),
    "precision": (lambda h, p, t: _macro(h, p, (p + t).real > NOISE), "a prediction of each class"),
    "recall": (lambda h, p, t: _macro(h, t, (p + t).real > NOISE), "a row of each class that is predicted"),
    "specificity": (lambda h, p, t: _macro(1 - t - p + h, 1 - t, (p + t).real > NOISE), "rows of two classes"),
    "f1": (lambda h, p, t: _macro(2 * h, p + t, (p + t).real > NOISE), "rows of two classes"),
}


class OfAllClasses(OfClasses, SumStatistic):
    """Its terms follow the classes in the data, so it has no fixed `spec`."""

    comparisons = ("mover of closed forms", "bootstrap")

    def __init__(self, name: str) -> None:
        self.name, self.undefined = name, f"{name} needs {_OF_ALL_CLASSES[name][1]}"
        self.limits = (-1.0 if name in ("kappa", "mcc") else 0.0, 1.0)

    def _score(self, shares: Means) -> Array:
        return _OF_ALL_CLASSES[self.name][0](*np.split(np.array(np.broadcast_arrays(*shares)), 3))

    def terms(self, sample: Sample) -> Terms:
        classes, rows = np.union1d(sample["value"], sample["labels"])[:, None], len(sample["value"])
        if 3 * len(classes) * rows > _MOST_INDICATORS:
            raise ValueError(
                f"{len(classes):,} classes in {rows:,} rows are too many for {self.name} in a bootstrap or under a "
                "design. Merge classes, or sample the rows."
            )
        predicted, true = (sample[role] == (classes if rows else [[0]]) for role in ("value", "labels"))
        indicators, plain = [own.view(np.int8) for own in (*(predicted & true), *predicted, *true)], 0 * sample.n
        return Terms(indicators, Formula(lambda shares, n: self._score(shares)), plain, plain + 1)

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        return dict.fromkeys(("auto", "agresti-coull"), Method(self._padded))

    def prefers_closed_form(self, sample: Sample) -> Array:
        """Resamples never show a mistake that the sample lacks."""
        correct = sample.total(sample["value"] == sample["labels"])
        return np.asarray(np.minimum(correct, sample.n - correct) < _FEW_MISTAKES)

    def _padded(self, sample: Sample, level: Level) -> Bounds:
        """The delta method, after adding z squared rows, half right and half wrong, as Agresti and Coull (1998) do.

        The true classes share the added rows equally, and give them the weight that their own rows have.
        """
        classes, owner, n = np.union1d(sample["value"], sample["labels"]), sample.groups.owner(), sample.n
        predicted, true = (classes.searchsorted(sample[role]) for role in ("value", "labels"))
        is_hit, weights = predicted == true, 1 if sample.weights is None else sample.weights

        def by_class(own: Array, values: Array | float = 1) -> Array:
            mass = np.broadcast_to(values * (1 if sample.mass is None else sample.mass), own.shape)
            return np.bincount(own * len(n) + owner, mass, len(classes) * len(n)).reshape(len(classes), -1) / sample.n

        shares = np.concatenate([by_class(true, is_hit), by_class(predicted), of_true := by_class(true)])
        present, weight = of_true > 0, np.nan_to_num(by_class(true, weights) / of_true)
        count = present.sum(axis=0)
        if sample.has_design:
            units = Units.of(sample)
            n = n / np.maximum(error_and_clumping(self, units)[1], NOISE**2)
            n = n / level.inflation(units.degrees_of_freedom) ** 2

        right = level.z**2 * weight / count / 2  # Of each class. As many are wrong, spread over the other classes.
        wrong, total = right / (count - 1), n + 2 * right.sum(axis=0)
        added = np.concatenate([right, right + present * (wrong.sum(axis=0) - wrong), 2 * right])
        padded = (n * shares + added) / total
        slopes = np.nan_to_num(gradient(self._score, list(padded)))
        # A row's pull is the sum of these: for a hit, for its prediction and for its class.
        a, b, c = np.split(slopes, 3)
        c = c - (slopes * padded).sum(axis=0)
        seen = n * sample.mean(weights * (a[true, owner] * is_hit + b[predicted, owner] + c[true, owner]) ** 2)
        as_any = (present * b * b).sum(axis=0) + 2 * c * (present * b).sum(axis=0) + count * c * c
        unseen = (weight * (right * (a + b + c) ** 2 + wrong * (as_any - (b + c) ** 2))).sum(axis=0)
        error = np.sqrt(seen + unseen) / total

        bounds = Bounds.around(self._score(list(padded)), level.z * error, "agresti-coull").with_fields(std_error=error)
        bounds.estimate = self._score(list(shares)).clip(*self.limits)
        bounds.clipped(*self.limits).holding_estimate(level)
        if sample.has_design:
            remark_on_design(bounds.with_fields(df=units.degrees_of_freedom), units)
        bounds.withhold(count < 2, f"{self.name} needs rows of two classes")
        return bounds.withhold(np.isnan(bounds.estimate), self.undefined)


def _register(name: str) -> None:
    def make(positive: object = None, average: object = None) -> Statistic:
        """Both keywords are for precision, recall, specificity and F1. In a list of metrics the others pass them by."""
        if isinstance(average, str) and average == "micro":
            raise ValueError("With average='micro', precision, recall and F1 all equal 'accuracy'. Ask for that.")
        is_macro = average is not None and bool(choice("average", average, ["macro"]))
        if is_macro and positive is not None:
            raise ValueError("average='macro' is over all classes, and positive= names one. Leave out one of them.")
        if name == "accuracy":
            return Accuracy()
        return OfPositiveClass(name, positive) if name in _PROPORTIONS and not is_macro else OfAllClasses(name)

    register(name, score=True)(make)


for _name in ("accuracy", *_OF_ALL_CLASSES):
    _register(_name)
