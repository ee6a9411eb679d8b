"""Replicates of a function of whole frames, which may have several outputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from ci_accessor.bootstrap.by_counts import in_chunks, jackknife_folds
from ci_accessor.bootstrap.by_rows import GIVEN_ORDER, ORDER_MATTERS, order_matters
from ci_accessor.bootstrap.draws import Purpose, tally
from ci_accessor.bootstrap.intervals import SOME_UNDEFINED
from ci_accessor.bootstrap.resampler import JackknifeValues, ReplicateSource
from ci_accessor.bootstrap.scheme import Scheme
from ci_accessor.data.bounds import Bounds
from ci_accessor.data.checks import is_list, is_number
from ci_accessor.data.columns import Column
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, Segments, length, ranges
from ci_accessor.kernels.threads import check_in
from ci_accessor.statistics.function import quietly

_ROWS_AT_ONCE, _CELLS_AT_ONCE = 2**18, 2**22
_IDS_TO_MATCH = 100


@dataclass
class Outputs:
    """By name, each with a value for every frame; and why the function failed on the first that it did."""

    values: dict[str, Array]
    failure: str | None = None


@dataclass(frozen=True)
class FrameFunction(ABC):
    """A user's function, with what it takes to hand it frames of one host. `names` are those of the columns."""

    function: Any
    names: Sequence[Hashable]
    cluster: Sequence[str] = field(default=(), kw_only=True)  # The columns that `cluster=` names, if it does.

    @abstractmethod
    def load(self, columns: Sequence[Column]) -> Any:
        """The frame of all rows."""

    @abstractmethod
    def take(self, frame: Any, rows: Array) -> Any:
        """A copy of these rows."""

    @abstractmethod
    def lists(self, frame: Any) -> Iterator[list[Any]]:
        """The values of each column. A Series has none."""

    @abstractmethod
    def with_column(self, taken: Any, position: int, frame: Any, rows: Array) -> Any:
        """A copy, with one column from these other rows of the frame."""

    @abstractmethod
    def frames(self, taken: Any, parts: Segments) -> Iterator[Any]:
        """A frame for each part of a copy, which the function is free to change."""

    @abstractmethod
    def unpacked(self, returned: Any) -> Any:
        """A Series or a one-row frame as a dict, and anything else as it is."""

    def evaluate(self, taken: Any, parts: Segments) -> Outputs:
        outputs = Outputs({})
        with quietly():
            for at, own in enumerate(self.frames(taken, parts)):
                check_in()
                try:
                    returned = self.function(own)
                except Exception as error:  # Libraries have their own errors for a fit that fails.
                    outputs.failure = outputs.failure or f"{type(error).__name__}: {error}"
                    continue
                for name, value in self._named(self.unpacked(returned)):
                    if name not in outputs.values:
                        outputs.values[name] = np.full(len(parts), np.nan)
                    outputs.values[name][at] = value
        return outputs

    def _named(self, returned: Any) -> list[tuple[str, float]]:
        if isinstance(returned, np.ndarray) and not returned.ndim:
            returned = returned.item()
        if isinstance(returned, Mapping):
            items: Iterable[tuple[Any, Any]] = returned.items()
        elif is_list(returned):
            items = zip(getattr(returned, "_fields", range(len(returned))), returned, strict=True)
        else:
            items = [(getattr(self.function, "__name__", "value").replace("<lambda>", "value"), returned)]
        named = [(_as_text(name), np.nan if value is None else value) for name, value in items]
        are_numbers = all(isinstance(value, float | np.bool_ | bool) or is_number(value) for _, value in named)
        if not are_numbers or len(dict(named)) < len(named):
            raise TypeError(
                f"The function returned {returned!r:.200}. It must return a number, or several with distinct names: "
                "a dict, a Series, a one-row frame or a 1-D array."
            )
        return named


def _as_text(name: object) -> str:
    return ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)


class FrameResampler(ReplicateSource):
    """For one group. Its outputs stand where other sources have groups, and all come from the same resamples."""

    threads = False

    def __init__(self, function: FrameFunction, frame: Any, scheme: Scheme, index: int) -> None:
        self.function, self.frame, self.scheme, self.index, self.draws = function, frame, scheme, index, scheme.draws
        self._group = group = scheme.group(index)
        self._rows = rows = scheme.sample[GIVEN_ORDER][group.rows].astype(np.intp)
        self._by_unit = rows if group.unit_of_row is None else rows[group.unit_of_row.argsort(kind="stable")]
        outputs = function.evaluate(function.take(frame, np.sort(rows)), Segments(np.array([len(rows)])))
        self.names, self.failure = list(outputs.values), outputs.failure
        self.estimate = np.array([values[0] for values in outputs.values.values()])

    @lazy
    def _starts(self) -> Array:
        """Of each unit's rows in `_by_unit`."""
        return np.asarray(self._group.rows_in_unit.cumsum() - self._group.rows_in_unit)

    def _of_units(self, units: Array, drawn: Segments, ids: Array | None = None) -> Array:
        """The outputs by (resample, output), from each resample's units. With `ids`, they pass for those clusters."""
        times = self._group.rows_in_unit[units]
        are_rows = len(self._starts) == len(self._rows)
        rows = self._by_unit[units if are_rows else ranges(self._starts[units], times)]
        sizes = drawn.sizes if are_rows else drawn.sum(times).astype(np.intp)
        return self._of_rows(rows, sizes, None if ids is None else self._by_unit[self._starts[ids]].repeat(times))

    def _of_rows(self, rows: Array, sizes: Array, id_rows: Array | None = None) -> Array:
        taken, values = self.function.take(self.frame, rows), np.full((len(sizes), len(self.names)), np.nan)
        for position in () if id_rows is None else self._id_columns:
            taken = self.function.with_column(taken, position, self.frame, cast(Array, id_rows))
        outputs = self.function.evaluate(taken, Segments(sizes[sizes > 0]))
        self.failure = self.failure or outputs.failure
        for at, name in enumerate(self.names):
            values[sizes > 0, at] = outputs.values.get(name, np.nan)
        return values

    @lazy
    def _id_columns(self) -> list[int]:
        """The positions of those that hold the clusters' labels."""
        sample, group = self.scheme.sample, self._group
        if "cluster" not in sample or group.unit_of_row is None:
            return []
        if named := [at for at, name in enumerate(self.function.names) if name in self.function.cluster]:
            return named
        first = np.unique(group.unit_of_row, return_index=True)[1][:_IDS_TO_MATCH]
        codes, labels = sample["cluster"][group.rows][first], sample.labels["cluster"]
        if codes.max() >= len(labels):  # Clusters of several columns are only numbered.
            return []
        ids, columns = labels.take(codes).to_pylist(), self.function.take(self.frame, self._rows[first])
        return [at for at, own in enumerate(self.function.lists(columns)) if list(map(str, own)) == list(map(str, ids))]

    @lazy
    def _needs_distinct_ids(self) -> Array:
        """The outputs that tell clusters apart by their labels, but do not care which has which: a mean per user.

        For these, a cluster that is drawn twice must count as two. Others, such as fixed effects, need the true labels.
        """
        if not self._id_columns:
            return np.zeros(len(self.names), bool)
        units, failure, rng = np.arange(self._group.size), self.failure, self.draws.stream(Purpose.GROUP)
        strata = [units[own] for _, own in self._group.strata()]
        merged = np.sqrt(units).astype(np.intp)
        trials = [
            np.concatenate([np.roll(own, 1) for own in strata]),
            np.concatenate([rng.permutation(own) for own in strata]),
            merged,
            units[-1] - merged,  # The same clusters are merged, under other labels.
            rng.permutation(merged),
        ]
        values = self._of_units(np.tile(units, 5), Segments(np.full(5, len(units))), np.concatenate(trials))
        changes, self.failure = np.abs(values - self.estimate), failure
        by_labels = np.fmax(changes[:2].max(axis=0) + 1e-11 * np.abs(self.estimate), np.abs(values[2] - values[3]))
        return np.asarray(~np.isnan(changes[:2]).any(axis=0) & (np.fmax(changes[2], changes[4]) > 100 * by_labels))

    def _of_counts(self, counts: Array) -> Array:
        units = np.tile(np.arange(self._group.size), len(counts)).repeat(counts.ravel())
        drawn, distinct = Segments(counts.sum(axis=1)), self._needs_distinct_ids
        if not distinct.any():
            return self._of_units(units, drawn)
        # A stratum's draws take the labels of its clusters in turn.
        strata = self._group.strata_sizes
        runs = Segments(np.add.reduceat(counts, strata.starts, axis=1).ravel())
        stratum, turn = runs.owner() % len(strata), np.arange(len(units)) - runs.starts.repeat(runs.sizes)
        values = self._of_units(units, drawn, strata.starts[stratum] + turn % strata.sizes[stratum])
        return values if distinct.all() else np.where(distinct, values, self._of_units(units, drawn))

    def _in_chunks(self, work: Callable[[slice], Array], count: int) -> Array:
        most = min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(len(self.function.names), 1))
        return in_chunks(work, count, len(self._rows), threads=False, most=most)

    @lazy
    def _replicates(self) -> Array:
        group, rng = self._group, self.draws.stream(Purpose.UNITS, 0)

        def resampled(chunk: slice) -> Array:
            if group.absent.any() or group.damping is not None:
                return self._of_counts(group.counts(rng, length(chunk), whole=True))
            picks = group.picks(rng, length(chunk))
            if self._needs_distinct_ids.any():
                return self._of_counts(tally(picks, group.size))
            return self._of_units(picks.ravel(), Segments(np.full(len(picks), picks.shape[1])))

        values = self._in_chunks(resampled, self.draws.resamples)
        if "population" in self.scheme.sample:
            values = self.estimate + np.sqrt(self.scheme.unsampled[self.index]) * (values - self.estimate)
        return np.ascontiguousarray(values.T)

    def replicates(self, groups: Array, resample_range: slice) -> Array:
        return self._replicates[groups, resample_range]

    def error_and_acceleration(self) -> tuple[Array, Array]:
        _ = self._replicates  # Progress follows a group's first loop, so the longer one goes first.
        repeats, fold, strata = jackknife_folds(self._group, self.draws)
        folds, count = np.arange(sum(strata)), len(self.names)
        left_out = self._in_chunks(lambda chunk: self._of_counts(repeats - (fold == folds[chunk, None])), len(folds))
        runs = Segments(np.tile(strata, count)), Segments(np.full(count, len(folds)))
        return JackknifeValues.of((left_out - self.estimate).T.ravel(), *runs, None).error_and_acceleration()

    def small_sample(self) -> tuple[Array, Array]:
        scheme, own = self.scheme, np.full(len(self.names), self.index)
        return scheme.degrees_of_freedom[own], scheme.shortfall[own]

    def batch_key(self) -> Array:
        return np.zeros(len(self.names), int)

    def remark(self, bounds: Bounds) -> None:
        lost, count = np.isnan(self._replicates).sum(axis=1), self.draws.resamples
        cause = "" if self.failure is None else f" (the function raised {self.failure:.200})"
        for at in (lost * ~np.isnan(self.estimate)).nonzero()[0].tolist():
            note = f"absent or undefined in {lost[at]:,} of {count:,} resamples, which were left out{cause}"
            held = bounds.take(np.array([at])).note.item()
            bounds.note[at] = note if lost[at] > count / 2 else held.replace(SOME_UNDEFINED, note)
        if self.scheme.blocks is None:
            rows = self._rows
            orders = np.concatenate([rows, rows[::-1], self.draws.stream(Purpose.GROUP).permutation(rows)])
            reordered = self._of_rows(orders, np.full(3, len(rows)))
            bounds.withhold(order_matters(reordered, self.estimate, bounds), ORDER_MATTERS)
