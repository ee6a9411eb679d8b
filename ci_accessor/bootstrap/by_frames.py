"""Replicates of a function of whole frames, which may have several outputs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ci_accessor.bootstrap.by_counts import in_chunks, jackknife_folds
from ci_accessor.bootstrap.by_rows import GIVEN_ORDER, ORDER_MATTERS, order_matters
from ci_accessor.bootstrap.draws import Purpose
from ci_accessor.bootstrap.resampler import JackknifeValues, ReplicateSource
from ci_accessor.bootstrap.scheme import Scheme
from ci_accessor.data.bounds import Bounds
from ci_accessor.data.checks import is_list, is_number
from ci_accessor.data.columns import Column
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, Segments, length, ranges
from ci_accessor.kernels.threads import check_in
from ci_accessor.statistics.explanations import BIASED
from ci_accessor.statistics.function import quietly

_ROWS_AT_ONCE = 2**18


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

    @abstractmethod
    def load(self, columns: Sequence[Column]) -> Any:
        """The frame of all rows."""

    @abstractmethod
    def frames(self, frame: Any, rows: Array, parts: Segments) -> Iterator[Any]:
        """A frame for each part of these rows, which the function is free to change."""

    @abstractmethod
    def unpacked(self, returned: Any) -> Any:
        """A Series or a one-row frame as a dict, and anything else as it is."""

    def evaluate(self, frame: Any, rows: Array, parts: Segments) -> Outputs:
        outputs = Outputs({})
        with quietly():
            for at, own in enumerate(self.frames(frame, rows, parts)):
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
        if isinstance(returned, Mapping):
            items: Iterable[tuple[Any, Any]] = returned.items()
        elif is_list(returned):
            items = enumerate(returned)
        else:
            items = [(getattr(self.function, "__name__", "value").replace("<lambda>", "value"), returned)]
        named = [(str(name), np.nan if value is None else value) for name, value in items]
        if not all(isinstance(value, float | np.bool_ | bool) or is_number(value) for _, value in named) or len(
            dict(named)
        ) < len(named):
            raise TypeError(
                f"The function returned {returned!r:.200}. It must return a number, or several with distinct names: a dict, "
                "a Series, a one-row frame or a 1-D array."
            )
        return named


class FrameResampler(ReplicateSource):
    """For one group. Its outputs stand where other sources have groups, and all come from the same resamples."""

    threads = False

    def __init__(self, function: FrameFunction, frame: Any, scheme: Scheme, index: int) -> None:
        self.function, self.frame, self.scheme, self.index, self.draws = function, frame, scheme, index, scheme.draws
        self._group = group = scheme.group(index)
        self._rows = rows = scheme.sample[GIVEN_ORDER][group.rows].astype(np.intp)
        self._by_unit = rows if group.unit_of_row is None else rows[group.unit_of_row.argsort(kind="stable")]
        outputs = function.evaluate(frame, np.sort(rows), Segments(np.array([len(rows)])))
        self.names, self.failure = list(outputs.values), outputs.failure
        self.estimate = np.array([values[0] for values in outputs.values.values()])

    def _of_units(self, picks: Array) -> Array:
        """From units by (resample, draw), to the outputs by (resample, output)."""
        sizes = self._group.rows_in_unit
        if (sizes == 1).all():
            return self._of_rows(self._by_unit[picks.ravel()], np.full(len(picks), picks.shape[1]))
        return self._of_rows(
            self._by_unit[ranges((sizes.cumsum() - sizes)[picks.ravel()], sizes[picks.ravel()])],
            sizes[picks].sum(axis=1),
        )

    def _of_counts(self, counts: Array) -> Array:
        times = counts.repeat(self._group.rows_in_unit, axis=1)
        return self._of_rows(np.tile(self._by_unit, len(counts)).repeat(times.ravel()), times.sum(axis=1))

    def _of_rows(self, rows: Array, sizes: Array) -> Array:
        outputs, values = (
            self.function.evaluate(self.frame, rows, Segments(sizes[sizes > 0])),
            np.full((len(sizes), len(self.names)), np.nan),
        )
        self.failure = self.failure or outputs.failure
        for at, name in enumerate(self.names):
            values[sizes > 0, at] = outputs.values.get(name, np.nan)
        return values

    def _in_chunks(self, work: Callable[[slice], Array], count: int) -> Array:
        return in_chunks(work, count, len(self._rows), threads=False, most=_ROWS_AT_ONCE)

    @lazy
    def _replicates(self) -> Array:
        group, rng = self._group, self.draws.stream(Purpose.UNITS, 0)

        def resampled(chunk: slice) -> Array:
            return (
                self._of_counts(group.counts(rng, length(chunk)))
                if group.absent.any()
                else self._of_units(group.picks(rng, length(chunk)))
            )

        values = self._in_chunks(resampled, self.draws.resamples)
        if "population" in self.scheme.sample:
            values = self.estimate + np.sqrt(self.scheme.unsampled[self.index]) * (values - self.estimate)
        return np.ascontiguousarray(values.T)

    def replicates(self, groups: Array, resample_range: slice) -> Array:
        return self._replicates[groups, resample_range]

    def error_and_acceleration(self) -> tuple[Array, Array]:
        repeats, fold, strata = jackknife_folds(self._group, self.draws)
        folds, count = np.arange(sum(strata)), len(self.names)
        left_out = self._in_chunks(lambda chunk: self._of_counts(repeats - (fold == folds[chunk, None])), len(folds))
        runs = Segments(np.tile(strata, count)), Segments(np.full(count, len(folds)))
        return JackknifeValues.of((left_out - self.estimate).T.ravel(), *runs, None).error_and_acceleration()

    def small_sample(self) -> tuple[Array, Array]:
        df, shortfall = (
            np.full(len(self.names), own[self.index]) for own in (self.scheme.degrees_of_freedom, self.scheme.shortfall)
        )
        return df, shortfall

    def batch_key(self) -> Array:
        return np.zeros(len(self.names), int)

    def remark(self, bounds: Bounds) -> None:
        lost, count = np.isnan(self._replicates).sum(axis=1), self.draws.resamples
        cause = "" if self.failure is None else f" (the function raised {self.failure:.200})"
        for at in (lost * ~np.isnan(self.estimate)).nonzero()[0].tolist():
            note = f"absent or undefined in {lost[at]:,} of {count:,} resamples, which were left out{cause}"
            bounds.note[at] = (
                note if lost[at] > count / 2 or not bounds.note.mentions(BIASED)[at] else f"{BIASED}; {note}"
            )
        if self.scheme.blocks is None:
            rows = self._rows
            orders = np.concatenate([rows, rows[::-1], self.draws.stream(Purpose.GROUP).permutation(rows)])
            bounds.withhold(
                order_matters(self._of_rows(orders, np.full(3, len(rows))), self.estimate, bounds), ORDER_MATTERS
            )
