"""The table of methods for a comparison. Each gives both sides of a difference or a ratio."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ci_accessor.comparison import covariates, effect_sizes, mover, proportions, resampling, student
from ci_accessor.comparison.arms import of_control
from ci_accessor.comparison.setting import Setting
from ci_accessor.data.moments import MomentSpec
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Method
from ci_accessor.statistics.mean import NOT_BINARY

# A statistic lists the families that suit it. Each offers the methods that are sound in a setting.
_FAMILIES: dict[str, Callable[[Setting], dict[str, Method]]] = {
    "student": student.for_independent_rows,
    "design": student.for_designs,
    "logs": student.for_logs,
    "poisson": mover.of_poisson_counts,
    "tails": mover.of_tail_quantiles,
    "binomial": proportions.methods,
    "mover": mover.of_bootstraps,
    "mover of closed forms": mover.of_closed_forms,
    "delong": mover.of_placements,
    "bootstrap": resampling.methods,
}
_EFFECTS = {"odds_ratio": effect_sizes.of_odds_ratio, "hedges_g": effect_sizes.of_hedges_g}


def methods(setting: Setting) -> dict[str, Method]:
    """By name. The default, "auto", is that of the first family that has one."""
    if setting.covariates:
        return covariates.methods(setting)
    if setting.effect in _EFFECTS:
        return _EFFECTS[setting.effect](setting)
    families = setting.statistic.comparisons if setting.plan.block is None else ("bootstrap",)
    table: dict[str, Method] = {}
    for family in families:
        table |= {name: method for name, method in _FAMILIES[family](setting).items() if name not in table}
    own = setting.statistic.methods(setting.roles).get("auto")
    if own is not None and own.binary is not None and setting.plan.block is None:
        table["auto"] = _or_proportions(table["auto"], own.binary, paired=setting.paired)
    return table


def _or_proportions(method: Method, binary: Callable[[Any], Array], *, paired: bool) -> Method:
    """Two arms of 0/1 data are compared as proportions."""
    ((name, flag),) = NOT_BINARY.flags.items()

    def in_either(columns: Mapping[str, Any], ops: Any) -> Any:
        return flag(columns, ops) | flag({"value": columns[of_control("value")]}, ops)

    flags = MomentSpec(flags={name: in_either if paired else flag})
    return replace(method, moments=method.moments and method.moments | flags, binary=binary)
