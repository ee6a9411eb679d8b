"""What decides which methods can compare two arms."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from ci_accessor.bootstrap.draws import Plan
from ci_accessor.data.bounds import Bounds
from ci_accessor.data.sample import DESIGN_ROLES
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Statistic


@dataclass(frozen=True)
class Setting:
    """`roles` are the columns of one arm."""

    statistic: Statistic
    roles: frozenset[str]
    effect: str = "difference"
    paired: bool = False
    plan: Plan = Plan()  # noqa: RUF009 (it is frozen)
    covariates: tuple[str, ...] = ()  # Their roles.
    categorical: frozenset[str] = frozenset()  # Those of them that hold labels.

    @property
    def is_ratio(self) -> bool:
        return self.effect in ("ratio", "lift")

    @property
    def has_design(self) -> bool:
        return not DESIGN_ROLES.isdisjoint(self.roles)

    @property
    def limits(self) -> tuple[float, float]:
        """Of the effect; for a lift, of the ratio."""
        if self.effect in ("odds_ratio", "hedges_g"):
            return (0.0 if self.effect == "odds_ratio" else -inf, inf)
        low, high = self.statistic.limits
        return (0.0 if low >= 0 else -inf, inf) if self.is_ratio else (low - high, high - low)


def with_arms(bounds: Bounds, arm: Array, control: Array) -> Bounds:
    return bounds.with_fields(arm_estimate=arm, control_estimate=control)
