"""Scores of how well numbers rank two classes: the area under the ROC curve, and average precision."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection
from functools import partial
from types import MappingProxyType

import numpy as np
from scipy import special

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.design import Units
from ci_accessor.data.moments import NOISE
from ci_accessor.data.rules import BINARY_LABELS, Rule
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.ranks import Ties, row_dot
from ci_accessor.kernels.segments import Array, stretches
from ci_accessor.statistics.base import LOGIT, Input, Method, Unit, register
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.linearization import by_influence
from ci_accessor.statistics.ordered import Counted, RankStatistic
from ci_accessor.statistics.proportion import Binomial

FEW_IN_A_CLASS = 20  # With fewer, the AUC's coverage fell below 90% in the benchmark.
_PRIOR_POSITIVES = 20  # Average precision counts as a proportion of the positives until they outnumber these.


class _OfRanking(RankStatistic):
    limits = (0.0, 1.0)
    link = LOGIT
    unit = Unit.SHAPE
    inputs = MappingProxyType({"labels": Input()})

    def rules(self, roles: Collection[str]) -> tuple[Rule, ...]:
        return (BINARY_LABELS,)

    @abstractmethod
    def pulls(self, ties: Ties, labels: Array, counts: Array) -> Array:
        """Like `influence`, for a matrix with a sorted group in each row."""

    def influence(self, sample: Sample) -> Array:
        order, pulls = slice(None) if sample.is_sorted else sample.order(), np.empty(len(sample["value"]))
        ordered = sample if isinstance(order, slice) else sample.take_rows(order, sample.groups, is_sorted=True)
        for members, (counts, scores, labels) in ordered.matrices(*self.counted_columns(ordered)):
            stretches(pulls, scores.shape[1])[sample.groups.starts[members]] = self.pulls(Ties(scores), labels, counts)
        pulls[order] = pulls.copy()
        return pulls

    def prefers_closed_form(self, sample: Sample) -> Array:
        return np.isin(self.estimate(sample), self.limits)

    def _under_the_design(self, sample: Sample) -> tuple[Array, Array, Units]:
        units = Units.of(sample)
        return by_influence(self, units).estimate.error, units.degrees_of_freedom, units


@register("auc", score=True)
class Auc(_OfRanking):
    undefined = "an AUC needs rows of both classes"
    comparisons = ("delong", "mover of closed forms", "bootstrap")

    def prepare(self, values: Array, *inputs: Array) -> Counted:
        ties, (labels,) = Ties(values), inputs

        def auc(counts: Array) -> Array:
            # Pairs of positives cancel in the sum of their balances, which leaves wins less losses.
            positives = counts * labels
            pairs = positives.sum(axis=1) * row_dot(counts, 1 - labels)
            return np.where(
                pairs > 0,
                np.clip(0.5 + np.vecdot(positives, ties.balance(counts)) / (2 * pairs), 0, 1),
                np.nan,
            )

        return auc

    def pulls(self, ties: Ties, labels: Array, counts: Array) -> Array:
        """The share of the other class that each row beats, less the AUC, over the share of its own class."""
        positives, negatives = counts * labels, counts * (1 - labels)
        ones, zeros = (own.sum(axis=1, keepdims=True) for own in (positives, negatives))
        wins, losses = ties.balance(negatives) / (2 * zeros), ties.balance(positives) / (2 * ones)
        lead = np.vecdot(positives, wins)[:, None] / ones
        return np.asarray((ones + zeros) * np.where(labels > 0, (wins - lead) / ones, (-losses - lead) / zeros))

    def caution(self, sample: Sample, bounds: Bounds) -> None:
        few = _smaller_class(sample) < FEW_IN_A_CLASS
        bounds.remark(few, f"under {FEW_IN_A_CLASS} rows in a class: it may cover too rarely")
        bounds.withhold(_smaller_class(sample) == 1, "needs at least 2 rows in each class")

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        names = ("auto", "delong-logit-widened", "delong-logit", "delong")
        return {name: Method(partial(self._delong, name)) for name in names}

    def _delong(self, method: str, sample: Sample, level: Level) -> Bounds:
        sample = sample.sorted()
        auc, critical = self.estimate(sample), level.z
        if sample.has_design:
            error, df, units = self._under_the_design(sample)
            critical = level.t(df)
        else:
            error = delong_error(sample, self.influence(sample))
        if method == "delong":
            bounds = Bounds.around(auc, critical * error, method).clipped(*self.limits)
        else:
            bounds = Bounds.around(special.logit(auc), critical * error / (auc * (1 - auc)), "delong-logit").mapped(
                special.expit
            )
            bounds.estimate = auc
            bounds.lower[auc == 0], bounds.upper[auc == 1] = 0, 1
        if method in ("auto", "delong-logit-widened") and level.tail < 0.5:
            # DeLong's variance vanishes as the classes part. Yet m disjoint pairs are all in order with a chance of at
            # most auc^m, whatever the scores; twice as many kept the coverage over 94% in the benchmark.
            factor, separated = level.tail ** (1 / (2 * _smaller_class(sample))), np.isin(auc, self.limits)
            bounds.lower[separated] = bounds.upper[separated] = auc[separated]
            bounds.widened(np.where(auc > 0.5, auc * factor, 1), np.where(auc < 0.5, 1 - (1 - auc) * factor, 0))
        self.caution(sample, bounds.with_fields(std_error=error))
        if sample.has_design:
            remark_on_design(bounds.with_fields(df=df), units)
        separated = np.isin(auc, self.limits) & (_smaller_class(sample) > 1) & ~(bounds.lower < bounds.upper)
        bounds.remark(separated, "the classes do not overlap, so the error is unknown; needs more rows")
        return bounds.withhold(np.isnan(auc), self.undefined)


def delong_error(sample: Sample, pulls: Array) -> Array:
    """DeLong, DeLong and Clarke-Pearson (1988): the variance of the pulls within each class, whose size is fixed."""
    sides, squares = (sample["labels"], 1 - sample["labels"]), pulls * pulls
    return np.asarray(
        np.sqrt(sum(sample.total(squares, own) / (1 - 1 / sample.total(own)) for own in sides)) / sample.n
    )


@register("average_precision", score=True)
class AveragePrecision(_OfRanking):
    undefined = "average precision needs a row of the positive class"
    comparisons = ("mover of closed forms", "bootstrap")

    def prepare(self, values: Array, *inputs: Array) -> Counted:
        ties, (labels,) = Ties(values), inputs

        def average_precision(counts: Array) -> Array:
            positives = counts * labels
            precision = _at_or_above(ties, positives) / np.maximum(_at_or_above(ties, counts), 1e-300)
            return np.asarray(np.minimum(np.vecdot(positives, precision) / positives.sum(axis=1), 1))

        return average_precision

    def pulls(self, ties: Ties, labels: Array, counts: Array) -> Array:
        """A row adds its own precision if it is positive, and moves that of each positive at or below its score."""
        positives, above = counts * labels, _at_or_above(ties, counts)
        precision, ones = _at_or_above(ties, positives) / above, positives.sum(axis=1, keepdims=True)
        own = labels * (precision - np.vecdot(positives, precision)[:, None] / ones)
        others = labels * ties.around(positives / above)[1] - ties.around(positives * precision / above)[1]
        return np.asarray((own + others) * counts.sum(axis=1, keepdims=True) / ones)

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        return dict.fromkeys(("auto", "wilson"), Method(self._wilson))

    def _wilson(self, sample: Sample, level: Level) -> Bounds:
        """On the positives (Boyd, Eng and Page, 2013), and with many of them on the trials that its variance implies."""
        sample = sample.sorted()
        estimate, positives = self.estimate(sample), sample.total(sample["labels"])
        error, inflation = np.sqrt(sample.mean(self.influence(sample) ** 2) / sample.n), np.ones(1)
        if sample.has_design:
            error, df, units = self._under_the_design(sample)
            inflation = level.inflation(df)
        measured = np.where(estimate < 1 - NOISE, error**2 / (estimate * (1 - estimate)), 1 / positives)
        size = (positives + _PRIOR_POSITIVES) / (
            positives * measured + _PRIOR_POSITIVES * np.maximum(measured, 1 / positives)
        )
        bounds = Binomial(estimate, size / inflation**2, error).interval(level)
        if sample.has_design:
            remark_on_design(bounds.with_fields(df=df), units)
        return bounds.withhold(positives == sample.n, "average precision needs rows of both classes")


def _at_or_above(ties: Ties, counts: Array) -> Array:
    below, through = ties.around(counts)
    return np.asarray(through[:, -1:] - below)


def _smaller_class(sample: Sample) -> Array:
    positives = sample.total(sample["labels"])
    return np.asarray(np.minimum(positives, sample.n - positives))
