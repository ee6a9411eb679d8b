"""The area under the ROC curve."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from types import MappingProxyType

import numpy as np
from scipy import special

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.rules import Rule, zero_or_one
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.ranks import Ties, row_dot
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import LOGIT, Input, Method, Unit, independent_only, register
from ci_accessor.statistics.ordered import Counted, RankStatistic

FEW_IN_A_CLASS = 20  # With fewer, coverage fell below 90% in the benchmark.


@register("auc")
class Auc(RankStatistic):
    limits = (0.0, 1.0)
    link = LOGIT
    unit = Unit.SHAPE
    inputs = MappingProxyType({"labels": Input()})
    undefined = "an AUC needs rows of both classes"

    def rules(self, roles: Collection[str]) -> tuple[Rule, ...]:
        return (zero_or_one("labels", "Labels must be booleans, or 0 and 1; compare them with the positive class."),)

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

    def prefers_closed_form(self, sample: Sample) -> Array:
        if sample.has_design:
            return np.zeros(len(sample), bool)
        return np.isin(self.estimate(sample), self.limits)

    def caution(self, sample: Sample, bounds: Bounds) -> None:
        few = _smaller_class(sample) < FEW_IN_A_CLASS
        bounds.remark(few, f"under {FEW_IN_A_CLASS} rows in a class: it may cover too rarely")
        bounds.withhold(_smaller_class(sample) == 1, "needs at least 2 rows in each class")

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        names = ("auto", "delong-logit-widened", "delong-logit", "delong")
        return independent_only(roles, {name: Method(partial(self._delong, name)) for name in names})

    def _delong(self, method: str, sample: Sample, level: Level) -> Bounds:
        """DeLong, DeLong and Clarke-Pearson (1988)."""
        auc, variance = np.empty(len(sample)), np.zeros(len(sample))
        for members, (counts, scores, labels) in sample.matrices(*self.counted_columns(sample)):
            auc[members] = self.prepare(scores, labels)(counts)
            ties, positives = Ties(scores), counts * labels
            # DeLong's components: the share of the other class that each row beats, less their mean.
            for own, other, sign in ((positives, counts - positives, 1), (counts - positives, positives, -1)):
                size, lead = own.sum(axis=1), sign * (auc[members] - 0.5)
                component = ties.balance(other) / (2 * other.sum(axis=1, keepdims=True)) - lead[:, None]
                variance[members] += np.vecdot(own * component, component) / (size * (size - 1))
        margin = level.z * np.sqrt(variance)
        if method == "delong":
            bounds = Bounds.around(auc, margin, method).clipped(*self.limits)
        else:
            bounds = Bounds.around(special.logit(auc), margin / (auc * (1 - auc)), "delong-logit").mapped(special.expit)
            bounds.estimate = auc
            bounds.lower[auc == 0], bounds.upper[auc == 1] = 0, 1
        if method in ("auto", "delong-logit-widened") and level.tail < 0.5:
            # DeLong's variance vanishes as the classes part. Yet m disjoint pairs are all in order with a chance of at
            # most auc^m, whatever the scores; twice as many kept the coverage over 94% in the benchmark.
            factor, separated = level.tail ** (1 / (2 * _smaller_class(sample))), np.isin(auc, self.limits)
            bounds.lower[separated] = bounds.upper[separated] = auc[separated]
            bounds.widened(np.where(auc > 0.5, auc * factor, 1), np.where(auc < 0.5, 1 - (1 - auc) * factor, 0))
        self.caution(sample, bounds.with_fields(std_error=np.sqrt(variance)))
        separated = np.isin(auc, self.limits) & (_smaller_class(sample) > 1) & ~(bounds.lower < bounds.upper)
        bounds.remark(separated, "the classes do not overlap, so the error is unknown; needs more rows")
        return bounds.withhold(np.isnan(auc), self.undefined)


def _smaller_class(sample: Sample) -> Array:
    positives = sample.total(sample["labels"])
    return np.asarray(np.minimum(positives, sample.n - positives))
