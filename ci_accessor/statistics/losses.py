"""Scores of predicted numbers and probabilities: means of a loss, and the share of variance explained."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from math import inf
from types import MappingProxyType
from typing import Any

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.columns import Kind
from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, MomentSpec, Term, column
from ci_accessor.data.rules import BINARY_LABELS, Rule
from ci_accessor.data.sample import DESIGN_ROLES, Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Input, Method, register
from ci_accessor.statistics.clumping import effective_units
from ci_accessor.statistics.explanations import CENSUS, remark_on_design
from ci_accessor.statistics.linearization import SmoothStatistic, variance_method, with_errors
from ci_accessor.statistics.proportion import Binomial
from ci_accessor.statistics.ratio_of_sums import RatioOfSums
from ci_accessor.statistics.skewness import corrected
from ci_accessor.statistics.sums import Comoments, Transform

_LEAST_CHANCE = float(np.finfo(float).eps)  # As in scikit-learn, a sure mistake costs much but not infinitely much.


def _squared_error(columns: Mapping[str, Any], ops: Any) -> Any:
    return (columns["value"] - columns["labels"]) * (columns["value"] - columns["labels"])


def _slope_of_root(root: Array) -> Array:
    return 0.5 / root


class _MeanLoss(RatioOfSums):
    limits = (0.0, inf)
    inputs = MappingProxyType({"labels": Input()})
    preferred_kinds = ((Kind.NUMBER,), (Kind.BOOLEAN,))
    comparisons = ("student", "design", "bootstrap", "mover of closed forms")
    is_plain_ratio = True

    def flags(self) -> tuple[str, ...]:
        return ()

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        return self.student_methods(roles)


@register("mae", score=True)
class MeanAbsoluteError(_MeanLoss):
    def sums(self, roles: Collection[str]) -> dict[str, Term]:
        return {"absolute error": lambda c, ops: ops.abs(c["value"] - c["labels"])}


@register("rmse", score=True)
class RootMeanSquaredError(_MeanLoss):
    transform = Transform(lambda square: np.sqrt(np.maximum(square, 0)), _slope_of_root)

    def sums(self, roles: Collection[str]) -> dict[str, Term]:
        return {"squared error": _squared_error}


class _OfProbabilities(_MeanLoss):
    def flags(self) -> tuple[str, ...]:
        return ("labels",)

    def rules(self, roles: Collection[str]) -> tuple[Rule, ...]:
        remedy = f"{self.name} needs probabilities, from 0 to 1. For other scores use 'auc'."
        return BINARY_LABELS, Rule("value", lambda c: (c["value"] < 0) | (c["value"] > 1), remedy)


@register("brier", score=True)
class Brier(_OfProbabilities):
    limits = (0.0, 1.0)

    def sums(self, roles: Collection[str]) -> dict[str, Term]:
        return {"squared error": _squared_error}

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        methods = super().methods(roles)

        def default(data: Any, level: Level) -> Bounds:
            """Equal losses show no error, but a loss from 0 to 1 varies at most as a proportion does."""
            bounds = methods["auto"].interval(data, level)
            flat = (bounds.lower == bounds.upper) & ~bounds.note.mentions(CENSUS)
            if flat.any():
                size = effective_units(Units.of(data)) if isinstance(data, Sample) else data.n
                wilson, bounds.method[flat] = Binomial.of(bounds.estimate, size).interval(level), "wilson"
                bounds.lower[flat], bounds.upper[flat] = wilson.lower[flat], wilson.upper[flat]
            return bounds

        return methods | {"auto": replace(methods["auto"], interval=default)}


@register("log_loss", score=True)
class LogLoss(_OfProbabilities):
    def sums(self, roles: Collection[str]) -> dict[str, Term]:
        def loss(columns: Mapping[str, Any], ops: Any) -> Any:
            chance = ops.where(columns["labels"] == 1, columns["value"], 1 - columns["value"])
            chance = ops.where(chance > 1 - _LEAST_CHANCE, 1 - _LEAST_CHANCE, chance)
            return -ops.log(ops.where(chance < _LEAST_CHANCE, _LEAST_CHANCE, chance))

        return {"log loss": loss}


@register("r2", score=True)
class RSquared(SmoothStatistic):
    limits = (-inf, 1.0)
    inputs = MappingProxyType({"labels": Input()})
    preferred_kinds = ((Kind.NUMBER,), (Kind.BOOLEAN,))
    undefined = "r2 needs labels that vary"

    def flags(self) -> tuple[str, ...]:
        return ()

    def spec(self, roles: Collection[str]) -> MomentSpec:
        return MomentSpec(
            {"squared error": _squared_error, "labels": column("labels")}, frozenset({("labels", "labels")})
        )

    def formula(self, m: Comoments) -> Array:
        spread = m.std("labels")
        return np.where(spread.real > 0, 1 - m.mean("squared error") / spread / spread, np.nan)

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        def interval(name: str, data: Sample | Moments, level: Level) -> Bounds:
            """The logarithm of the unexplained share is nearest to normal."""
            r2 = self.linearized(data, roles, name)
            unexplained = r2.scaled(-1 / (1 - r2.value), np.log1p(-r2.value)).estimate
            logs = corrected(unexplained, level, name)
            lower, upper = (np.where(r2.value == 1, 1, -np.expm1(end)) for end in (logs.upper, logs.lower))
            bounds = replace(logs, estimate=r2.value, lower=lower, upper=upper).with_fields(std_error=r2.estimate.error)
            return remark_on_design(bounds, Units.of(data)) if isinstance(data, Sample) else bounds

        name = variance_method("auto", roles)
        moments = with_errors(self.spec(roles), skew=True) if DESIGN_ROLES.isdisjoint(roles) else None
        return dict.fromkeys(("auto", name, f"{name}-hall"), Method(partial(interval, name), moments))
