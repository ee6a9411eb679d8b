"""Intervals by formula."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ci_accessor.data.bounds import Bounds, Level, piecewise
from ci_accessor.data.columns import Kind
from ci_accessor.data.moments import MomentSpec
from ci_accessor.data.rules import Rule
from ci_accessor.kernels.lazy import lazy, without_lazy
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Data, Method, Statistic
from ci_accessor.statistics.explanations import finish
from ci_accessor.statistics.proportion import Proportion


def remark_on_assumed_binary(bounds: Bounds, constant: Array, kind: Kind) -> Bounds:
    doubtful = constant & (kind is not Kind.BOOLEAN) & (bounds.lower < bounds.upper)
    return bounds.remark(doubtful, "all values are equal: the bound assumes 0/1 data")


@dataclass(frozen=True)
class ClosedForm:
    """One of a statistic's methods, for the columns in `roles`."""

    statistic: Statistic
    roles: frozenset[str]
    name: str = "auto"

    resamples = 0
    needs_order = False

    @lazy
    def method(self) -> Method:
        return self.statistic.methods(self.roles)[self.name]

    def __getstate__(self) -> dict[str, Any]:
        return without_lazy(self)

    @property
    def moments(self) -> MomentSpec | None:
        return self.method.moments

    @property
    def reads_ranks(self) -> bool:
        return self.method.ranks

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.statistic.rules(self.roles) + self.method.rules

    def bounds(self, data: Data, level: Level) -> Bounds:
        method = self.method
        if method.moments is not None:
            data = data.moments(method.moments)

        def as_proportion(data: Data) -> Bounds:
            bounds = replace(self, statistic=Proportion()).bounds(data, level)
            return remark_on_assumed_binary(bounds, (bounds.estimate == 0) | (bounds.estimate == 1), data.kind)

        def as_itself(data: Data) -> Bounds:
            bounds = method.interval(data, level if level.planned is None else level.at(self.statistic.size(data)))
            return finish(
                bounds.holding_estimate(level) if self.name == "auto" else bounds, self.statistic, data, level
            )

        return piecewise(data, [(method.binary(data), as_proportion)] if method.binary else [], as_itself)
