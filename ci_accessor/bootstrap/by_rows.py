"""Replicates of a user's function, which needs the rows of each resample written out."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ci_accessor.bootstrap.by_counts import GroupResampler, in_chunks
from ci_accessor.bootstrap.draws import Purpose
from ci_accessor.bootstrap.intervals import TOO_BIASED
from ci_accessor.bootstrap.scheme import GroupScheme, Scheme
from ci_accessor.data.bounds import Bounds
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array, length, ranges
from ci_accessor.kernels.threads import check_in
from ci_accessor.statistics.function import DATA_ERRORS, Function, quietly
from ci_accessor.statistics.ordered import Counted

GIVEN_ORDER = "~given order"  # The name sorts last, so that this column breaks no tie that another could.
ORDER_MATTERS = "the value depends on the order of the rows; give block= to resample them in runs"


def with_given_order(sample: Sample) -> Sample:
    return sample if GIVEN_ORDER in sample else sample.with_columns(**{GIVEN_ORDER: np.arange(len(sample["value"]))})


def order_matters(reordered: Array, estimate: Array, bounds: Bounds) -> Array:
    """An effect of the order under a hundredth of the interval's width is rounding, or an optimizer's tolerance."""
    harmless = np.nan_to_num(bounds.upper - bounds.lower, posinf=0) / 100 + 1e-9 * np.abs(estimate)
    return np.asarray(np.fmax.reduce(np.abs(reordered - estimate)) > harmless)


class FunctionResampler(GroupResampler):
    threads = False

    def __init__(self, function: Function, scheme: Scheme) -> None:
        super().__init__(scheme)
        self.function = function
        sample = scheme.sample
        given = np.lexsort([sample[GIVEN_ORDER], sample.groups.owner()]) if GIVEN_ORDER in sample else slice(None)
        self.estimate, self._failures = function.attempt(sample, given)
        self._current = -1  # The group being resampled; there are no threads here.

    def remark(self, bounds: Bounds) -> None:
        super().remark(bounds)
        bounds.explain(bounds.note.mentions(TOO_BIASED), TOO_BIASED)
        if self.scheme.blocks is None:
            bounds.withhold(order_matters(self._in_other_orders(), self.estimate, bounds), ORDER_MATTERS)
        for group, note in self._failures.items():
            if group >= 0 and self.scheme.sample.n[group] > 1:
                bounds.note[group] = note

    def _in_other_orders(self) -> Array:
        """The estimates when the rows are sorted, reversed or shuffled."""
        sample = self.scheme.sample
        owner, rows = sample.groups.owner(), np.arange(len(sample["value"]))
        within = rows - sample.groups.starts[owner]
        keys = (rows, -rows, self.draws.stream(Purpose.GROUP).random(int(within.max()) + 1)[within])
        return np.array([self.function.attempt(sample, np.lexsort([key, owner]))[0] for key in keys])

    def _of_units(self, group: GroupScheme) -> Counted:
        """From the units drawn, by (resample, draw), to the statistic."""
        columns = [column[group.rows] for column in self.function.columns(self.scheme.sample)]
        if group.unit_of_row is not None:
            order = group.unit_of_row.argsort(kind="stable")
            columns = [column[order] for column in columns]
        if ((sizes := group.rows_in_unit) == 1).all():
            return lambda picks: self._call([column.take(picks, mode="wrap") for column in columns])
        starts = sizes.cumsum() - sizes

        def of_clusters(picks: Array) -> Array:
            resamples = (ranges(starts[clusters], sizes[clusters]) for clusters in picks)
            return np.array([self._call_once([column[rows] for column in columns]) for rows in resamples])

        return of_clusters

    def _call(self, matrices: Sequence[Array]) -> Array:
        if self.function.batched and matrices[0].size:
            try:
                return self.function(matrices).astype(float)
            except DATA_ERRORS:
                pass  # Find the resamples that it fails on.
        return np.array([self._call_once(rows) for rows in zip(*matrices, strict=True)])

    def _call_once(self, columns: Sequence[Array]) -> float:
        check_in()
        if not len(columns[0]):
            return np.nan
        try:
            return float(self.function(columns))
        except DATA_ERRORS as error:
            self._failures.setdefault(self._current, f"resamples were left out: {self.function.describe(error)}")
            return np.nan

    def _evaluator(self, group: GroupScheme) -> Counted:
        of_units, units = self._of_units(group), np.arange(group.size)

        def evaluate(counts: Array) -> Array:
            with quietly():
                if counts.max() > 1 or np.ptp(counts.sum(axis=1)) or not counts.any():
                    return np.concatenate([of_units(units.repeat(row)[None]) for row in counts])
                return of_units(np.broadcast_to(units, counts.shape)[counts > 0].reshape(len(counts), -1))

        return evaluate

    def _group_replicates(self, index: int, resample_range: slice) -> Array:
        group, self._current = self.scheme.group(index), index
        of_units, rng = self._of_units(group), self.draws.stream(Purpose.UNITS, resample_range.start)
        width = max(self.scheme.width(index), self.draws.plan.size or 0)
        of_counts = self._evaluator(group)

        def resampled(chunk: slice) -> Array:
            return (
                of_counts(group.counts(rng, length(chunk), whole=True))
                if group.absent.any() or group.damping is not None
                else of_units(group.picks(rng, length(chunk)))
            )

        with quietly():
            return in_chunks(resampled, length(resample_range), width, threads=False)
