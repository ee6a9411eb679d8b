"""Intervals by formula."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ci_accessor.bounds import Bounds, Level, piecewise
from ci_accessor.data.columns import Kind
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array
from ci_accessor.procedures.finish import Data, finish
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.proportion import Proportion


def remark_on_assumed_binary(bounds: Bounds, constant: Array, kind: Kind) -> Bounds:
    doubtful = constant & (kind is not Kind.BOOLEAN) & (bounds.lower < bounds.upper)
    return bounds.remark(doubtful, "all values are equal: the bound assumes 0/1 data")


@dataclass(frozen=True)
class ClosedForm:
    statistic: Statistic
    method: str = "auto"

    def needs(self, roles: Collection[str]) -> Needs | None:
        return self.statistic.needs(roles, self.method)

    def bounds(self, data: Data, level: Level) -> Bounds:
        if isinstance(data, Sample) and (needs := self.needs(data.columns)) is not None:
            data = Moments.of(data, needs)

        def as_proportion(data: Data) -> Bounds:
            bounds = ClosedForm(Proportion(), self.method).bounds(data, level)
            return remark_on_assumed_binary(bounds, (bounds.estimate == 0) | (bounds.estimate == 1), data.kind)

        def as_itself(data: Data) -> Bounds:
            if isinstance(data, Moments):
                return finish(self.statistic.from_moments(data, level, self.method), self.statistic, data, level)
            return finish(self.statistic.from_rows(data, level, self.method), self.statistic, data, level)

        binary = self.statistic.is_proportion(data, self.method)
        return as_itself(data) if binary is None else piecewise(data, [(binary, as_proportion)], as_itself)
