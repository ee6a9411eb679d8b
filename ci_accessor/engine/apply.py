"""A function of whole frames: a row for each of its outputs in each group."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from ci_accessor.bootstrap.by_frames import FrameResampler
from ci_accessor.bootstrap.draws import Draws
from ci_accessor.bootstrap.intervals import bootstrap
from ci_accessor.bootstrap.procedure import Bootstrap, remark_on_textbook
from ci_accessor.bootstrap.scheme import Scheme
from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.engine.analysis import (
    Analysis,
    Batch,
    Labels,
    Rows,
    Types,
    interval_fields,
    interval_types,
    no_rows,
    optional_types,
)
from ci_accessor.kernels.segments import Array
from ci_accessor.kernels.threads import each
from ci_accessor.statistics.base import IDENTITY, Statistic
from ci_accessor.statistics.explanations import explain, open_unwanted

T = TypeVar("T")
_FAILED = "the function raised "


class OfFrames(Statistic):
    """Stands for the function where a statistic is asked about. Its values are only the ranks of the rows."""

    name = "the function"
    computed_from = "rows"
    undefined = "the function returned NaN"

    def estimate(self, sample: Sample) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class Applied(Analysis):
    """The host turns `function` into a `FrameFunction`, and the engine then has that load `frame`."""

    procedure: Bootstrap
    level: Level
    function: Any
    frame: Any = None

    @property
    def statistics(self) -> list[Statistic]:
        return [self.procedure.statistic]

    @property
    def rules(self) -> list[Rule]:
        return []

    @property
    def resamples(self) -> int:
        return self.procedure.resamples

    @property
    def needs_order(self) -> bool:
        return self.procedure.needs_order

    def key_types(self, types: Types) -> dict[str, pa.DataType]:
        return {"term": pa.large_string()}

    def field_types(self, types: Types) -> dict[str, pa.DataType]:
        return interval_types(pa.float64(), types) | optional_types(
            pa.float64(), types, self.level, blocks=self.needs_order
        )

    def width(self, labels: Labels) -> int:
        return 1

    def check_results(self, rows: Rows) -> None:
        notes = rows.fields["note"]
        failed = notes.mentions(_FAILED) & np.isnan(rows.fields["estimate"])
        if failed.any() and (failed | (rows.fields["n"] == 0)).all():
            raise ValueError(
                f"On the data of every group, {list(notes.words)[notes.codes[failed][0]].rstrip('.')}. It was given "
                f"a {type(self.frame).__name__} of {', '.join(map(repr, self.function.names))}."
            )

    def _each_group(self, sample: Sample, work: Callable[[FrameResampler, Bounds], T]) -> list[T]:
        """`work` on each group's source, and on what its design has to say. No group is empty."""
        draws, sample = Draws(self.procedure.plan), self.procedure.arranged(sample)
        (scheme,) = Scheme.of([sample], None, draws, self.procedure.statistic, rescale=True)
        scheme.remark(design := Bounds.around(np.zeros(len(sample)), np.ones(len(sample)), ""))
        return each(
            lambda at: work(FrameResampler(self.function, self.frame, scheme, at), design.take(np.array([at]))),
            range(len(sample)),
            threads=False,
        )

    def intervals_in(self, data: Batch) -> int:
        assert isinstance(data, Sample)
        return sum(self._each_group(data.take(data.n > 0), lambda source, _: len(source.names))) if data.n.any() else 0

    def rows(self, data: Batch, family_size: int) -> Rows:
        assert isinstance(data, Sample)
        level, filled = self.level.bonferroni(family_size), (data.n > 0).nonzero()[0]
        self.procedure.check_resamples(level)
        found: list[tuple[Sequence[str | None], Bounds]] = (
            [([None], no_rows(data).take(np.arange(1)))] * len(data) if len(data) else [([], no_rows(data))]
        )
        for at, own in zip(
            filled,
            self._each_group(data.take(filled), partial(self._bounds, level)) if len(filled) else (),
            strict=True,
        ):
            found[at] = own
        group = np.arange(len(found)).repeat([len(terms) for terms, _ in found])
        terms = pa.array([term for own, _ in found for term in own], pa.large_string())
        return Rows(
            group, {"term": terms}, interval_fields(Bounds.combine([own for _, own in found]), data.n[group], level)
        )

    def _bounds(self, level: Level, source: FrameResampler, design: Bounds) -> tuple[Sequence[str | None], Bounds]:
        statistic, method, count = self.procedure.statistic, self.procedure.method, len(source.names)
        if not count:
            note = "the function returned nothing" if source.failure is None else f"{_FAILED}{source.failure:.200}"
            return [None], Bounds.missing(np.full(1, np.nan), "none", note)
        design, n = design.take(np.zeros(count, np.intp)), np.full(count, source.scheme.sample.n[source.index])
        if np.isnan(design.lower[0]):
            return source.names, replace(Bounds.missing(source.estimate, method), note=design.note, extra=design.extra)
        bounds = bootstrap(source, level, method, statistic, IDENTITY).with_fields(**design.extra)
        remark_on_textbook(bounds, n, statistic.limits, level)
        source.remark(bounds)
        bounds.remark(~np.isnan(bounds.lower), design.note)
        return source.names, open_unwanted(explain(bounds, level, statistic, n, lambda: n < 0), level, statistic.limits)
