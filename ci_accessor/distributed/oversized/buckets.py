"""Bootstraps of sums from random buckets of rows.

Rows are dealt at random into buckets, which are then independent and alike, as the rows were. Resampling
them as clusters gives the same distribution, up to an error like that of the resampling itself.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.distributed.oversized.base import ByMoments, Splitter, joined, one_run
from ci_accessor.engine.analysis import Rows
from ci_accessor.engine.estimates import Estimates
from ci_accessor.kernels.segments import Array, Segments
from ci_accessor.statistics.closed_form import ClosedForm
from ci_accessor.statistics.sums import MEAN, RATIO, Formula, SumStatistic, Terms

BUCKETS = 4096  # The standard error then varies by 1 / sqrt(2 * 4096), or 1.1%.
_FEW_ROWS = 32


class _Leading(Segments):
    """One group whose centre and scale come from its leading rows, however many rows follow them."""

    def _reduce(self, operation: np.ufunc, values: Array) -> Array:
        return super()._reduce(operation, values[: self.stops[0]])


class _Summed(SumStatistic):
    """Stands in for a statistic on a sample of buckets, whose terms are known already."""

    def __init__(self, statistic: SumStatistic, terms: Terms) -> None:
        traits = ("name", "limits", "link", "undefined", "resampling")
        vars(self).update({trait: getattr(statistic, trait) for trait in traits})
        self._statistic, self._terms = statistic, terms

    def terms(self, sample: Sample) -> Terms:
        return self._terms

    def has_error(self, designed: bool) -> bool:
        return self._statistic.has_error(designed)


@dataclass
class _Part:
    sums: Array  # By (weight and then each term, bucket).
    n: float
    squared_weights: float
    # Only while the default method may yet be a closed form: the moments for it, and the rows that decide.
    closed: tuple[Moments, Sample] | None


@dataclass(frozen=True)
class Buckets(Splitter):
    """`pilot` is a few rows that give the terms of every chunk the same centre and scale."""

    statistic: SumStatistic
    seed: int
    pilot: Sample
    closed_form: ByMoments | None

    @classmethod
    def of(cls, procedure: Bootstrap, pilot: Sample) -> Buckets:
        statistic = cast(SumStatistic, procedure.statistic)
        closed_form, default = ClosedForm(statistic, procedure.roles), statistic.methods(procedure.roles).get("auto")
        may_be_closed = procedure.name == "auto" and default is not None and default.moments is not None
        evenly = np.linspace(0, len(pilot["value"]) - 1, _FEW_ROWS).astype(np.intp)
        few = pilot.sorted().take_rows(evenly, one_run(_FEW_ROWS))
        return cls(statistic, procedure.plan.seed, few, ByMoments(closed_form) if may_be_closed else None)

    def part(self, sample: Sample, position: int) -> _Part:
        if "cluster" in sample:  # Its codes are hashes.
            bucket = sample["cluster"] % BUCKETS
        else:  # Sorted first, so that a task that is run again on reordered rows deals them alike.
            sample = sample.sorted()
            bucket = np.random.default_rng([self.seed, position]).integers(BUCKETS, size=len(sample["value"]))
        weights = sample.columns.get("weights", np.ones(len(bucket)))
        terms = self.statistic.terms(replace(joined([self.pilot, sample]), groups=_Leading(self.pilot.groups.sizes)))
        rows = [weights, *(row[_FEW_ROWS:] * weights for row in terms.rows)]
        closed = None
        if self.closed_form is not None and self.statistic.prefers_closed_form(sample)[0]:
            largest = np.arange(len(bucket))[-_FEW_ROWS:]
            closed = self.closed_form.part(sample, position), sample.take_rows(largest, one_run(len(largest)))
        sums = np.stack([np.bincount(bucket, row, BUCKETS) for row in rows])
        return _Part(sums, self.statistic.size(sample)[0], np.square(weights).sum(), closed)

    def rows(self, estimates: Estimates, parts: Sequence[_Part], family_size: int) -> Rows:
        closed = [part.closed for part in parts if part.closed is not None]
        if self.closed_form is not None and len(closed) == len(parts):
            moments, deciding = zip(*closed, strict=True)
            if self.statistic.prefers_closed_form(joined(deciding))[0]:
                by_formula = replace(estimates, procedures=(self.closed_form.procedure,))
                return self.closed_form.rows(by_formula, moments, family_size)
        n, sums = sum(part.n for part in parts), sum((part.sums for part in parts[1:]), parts[0].sums)
        weights, *totals = sums[:, sums[0] > 0]
        terms = self.statistic.terms(self.pilot)
        terms = replace(terms, rows=[total / weights for total in totals], formula=_at_size(terms.formula, n))
        (procedure,) = estimates.procedures
        assert isinstance(procedure, Bootstrap)
        procedure = replace(
            procedure, statistic=_Summed(self.statistic, terms), roles=frozenset({"value", "weights", "cluster"})
        )
        if procedure.name.startswith("studentized") and not self.statistic.has_error(designed=True):
            procedure = replace(procedure, name="bca")
        columns = {"value": terms.rows[0], "weights": weights, "cluster": np.arange(len(weights))}
        # Buckets are in a fixed order already, and sorting them would part them from their terms.
        buckets = Sample(columns, one_run(len(weights)), self.pilot.kind, is_sorted=True)
        rows = replace(estimates, procedures=(procedure,)).rows(buckets, family_size)
        rows.fields["method"] = rows.fields["method"].formatted("{}-buckets")
        rows.fields["n"] = np.full(len(rows.group), n)
        del rows.fields["n_effective"]  # That of the buckets.
        if "weights" in self.pilot:
            kish = weights.sum() ** 2 / sum(part.squared_weights for part in parts)
            rows.fields["n_effective"] = np.full(len(rows.group), kish)
        return rows


def _at_size(formula: Formula, n: float) -> Formula:
    """A variance divides by the number of rows less one, not by that of buckets."""
    return (
        formula
        if formula in (MEAN, RATIO)
        else Formula(lambda means, _, *own: formula.finish(means, np.asarray(n), *own))
    )
