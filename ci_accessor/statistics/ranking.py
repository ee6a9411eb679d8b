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
from ci_accessor.statistics.clumping import effective_rows, error_and_clumping, excess_weight
from ci_accessor.statistics.explanations import remark_on_design
from ci_accessor.statistics.ordered import Counted, RankStatistic
from ci_accessor.statistics.proportion import Binomial

FEW_IN_A_CLASS = 20  # With fewer, the AUC's coverage fell below 90% in the benchmark.
_PRIOR_POSITIVES = 20  # Average precision counts as a proportion of the positives until they outnumber these.
_UNSEEN_NEGATIVES = 0.25  # The least that kept the coverage over 94% in the benchmark.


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


@register("auc", score=True)
class Auc(_OfRanking):
    undefined = "an AUC needs rows of both classes"
    comparisons = ("mover of closed forms", "delong", "bootstrap")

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
        rows = _smaller_class(sample)
        bounds.remark(rows < FEW_IN_A_CLASS, f"under {FEW_IN_A_CLASS} rows in a class: it may cover too rarely")
        bounds.withhold(np.abs(rows - 1) < NOISE, "needs at least 2 rows in each class")

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        names = ("auto", "delong-logit-widened", "delong-logit", "delong")
        return {name: Method(partial(self._delong, name)) for name in names}

    def _delong(self, method: str, sample: Sample, level: Level) -> Bounds:
        sample = sample.sorted()
        auc, critical, pairs = self.estimate(sample), level.z, _smaller_class(sample)
        if sample.has_design:
            error, clumping = error_and_clumping(self, units := Units.of(sample))
            critical, pairs = level.t(units.degrees_of_freedom), _in_clumps(pairs, clumping)
        else:
            error = delong_error(sample, self.influence(sample))
        if method == "delong":
            bounds = Bounds.around(auc, critical * error, method).clipped(*self.limits)
        else:
            margin = critical * error / (auc * (1 - auc))
            bounds = Bounds.around(special.logit(auc), margin, "delong-logit").mapped(special.expit)
            bounds.estimate = auc
            bounds.lower[auc == 0], bounds.upper[auc == 1] = 0, 1
        if method in ("auto", "delong-logit-widened") and level.tail < 0.5:
            # DeLong's variance vanishes as the classes part, or as all scores tie. Yet m disjoint pairs are all in
            # order with a chance of at most auc^m; twice as many kept the coverage over 94% in the benchmark.
            factor, separated = level.tail ** (1 / (2 * pairs)), np.isin(auc, self.limits)
            bounds.lower[separated] = bounds.upper[separated] = auc[separated]
            bounds.widened(auc * factor, 1 - (1 - auc) * factor)
        self.caution(sample, bounds.with_fields(std_error=error))
        if sample.has_design:
            remark_on_design(bounds.with_fields(df=units.degrees_of_freedom), units)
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
        return partial(_average_precision, Ties(values), *inputs)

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
        """On the positives (Boyd, Eng and Page, 2013), or with many of them on the trials its variance implies."""
        sample = sample.sorted()
        estimate, labels, inflation = self.estimate(sample), sample["labels"], np.ones(1)
        positives = effective_rows(sample, labels)
        if sample.has_design:
            error, clumping = error_and_clumping(self, units := Units.of(sample))
            positives, inflation = _in_clumps(positives, clumping), level.inflation(units.degrees_of_freedom)
        else:
            error = np.sqrt(sample.mean(self.influence(sample) ** 2) / sample.n)
        measured = np.where(estimate < 1 - NOISE, error**2 / (estimate * (1 - estimate)), 1 / positives)
        pooled = positives * measured + _PRIOR_POSITIVES * np.maximum(measured, 1 / positives)
        size = (positives + _PRIOR_POSITIVES) / pooled / inflation**2
        size = np.where(np.isinf(positives), np.inf, size)  # A census.
        bounds = Binomial(estimate, size, error).interval(level)
        if sample.weights is not None and level.tail < 0.5:
            bounds.widened(
                Binomial(self._with_unseen_negative(sample), size, error).interval(level).lower, bounds.upper
            )
        if sample.has_design:
            remark_on_design(bounds.with_fields(df=units.degrees_of_freedom), units)
        return bounds.withhold(~sample.groups.any(labels == 0), "average precision needs rows of both classes")

    def _with_unseen_negative(self, sample: Sample) -> Array:
        """Where negatives were thinned, the top of the ranking often lacks one that would outweigh many positives."""
        unseen, lowered = _UNSEEN_NEGATIVES * excess_weight(sample).clip(0), np.empty(len(sample))
        for members, (counts, scores, labels) in sample.matrices(*self.counted_columns(sample)):
            lowered[members] = _average_precision(Ties(scores), labels, counts, unseen[members, None])
        return np.where(unseen > 0, lowered, np.nan)


def _average_precision(ties: Ties, labels: Array, counts: Array, negatives_on_top: Array | float = 1e-300) -> Array:
    positives = counts * labels
    precision = _at_or_above(ties, positives) / (_at_or_above(ties, counts) + negatives_on_top)
    return np.asarray(np.minimum(np.vecdot(positives, precision) / positives.sum(axis=1), 1))


def _at_or_above(ties: Ties, counts: Array) -> Array:
    below, through = ties.around(counts)
    return np.asarray(through[:, -1:] - below)


def _smaller_class(sample: Sample) -> Array:
    return np.asarray(np.minimum(*(effective_rows(sample, own) for own in (sample["labels"], 1 - sample["labels"]))))


def _in_clumps(rows: Array, clumping: Array) -> Array:
    """What the rows of a class are worth. However they clump, that is at least one."""
    return np.asarray(np.maximum(rows / clumping, 1))
