"""Each arm of an experiment against its control, within each group."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import or_
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ci_accessor.bootstrap.by_rows import with_given_order
from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.comparison.arms import Arms, against, matched
from ci_accessor.comparison.contrast import Contrast
from ci_accessor.comparison.covariates import MOST_CATEGORIES, without_covariates
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.data.bounds import Bounds, Level, piecewise
from ci_accessor.data.cells import Cells
from ci_accessor.data.checks import suggestion
from ci_accessor.data.columns import Kind, holds_categories, kind_of, label_code, plain_type, result_type
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.data.texts import Texts, interleave, join_fields
from ci_accessor.data.windows import Windows
from ci_accessor.engine.analysis import (
    Analysis,
    Batch,
    Labels,
    Rows,
    Types,
    interval_fields,
    interval_types,
    optional_types,
)
from ci_accessor.engine.pairs import pairs_of
from ci_accessor.engine.result_types import check_label
from ci_accessor.kernels.segments import Array, batches
from ci_accessor.kernels.threads import each
from ci_accessor.statistics.base import Statistic, independent_error
from ci_accessor.statistics.sums import Comoments, SumStatistic

_ROWS_AT_ONCE = 2**20  # A control's rows are copied for each of its arms, so many arms go in turns.


@dataclass(frozen=True)
class Comparison(Analysis):
    """There is a contrast for each effect. Without a `control`, every arm is one for those after it."""

    contrasts: tuple[Contrast, ...]
    control: Any
    level: Level

    @property
    def setting(self) -> Setting:
        """That of the first effect, which differs from the others in nothing else."""
        return self.contrasts[0].setting

    @property
    def _has_arms(self) -> bool:
        """Or else the control is the column `against`."""
        return "against" not in self.setting.roles

    @property
    def statistics(self) -> list[Statistic]:
        return [self.setting.statistic]

    @property
    def rules(self) -> list[Rule]:
        own = (each.setting.statistic.rules(each.setting.roles) + each.method.rules for each in self.contrasts)
        rules = [rule for some in own for rule in some]
        return (
            rules if self._has_arms else rules + [rule.applied_to("against") for rule in rules if rule.role == "value"]
        )

    @property
    def split_by(self) -> tuple[str, ...]:
        classes = super().split_by
        return ("by", *classes) if self._has_arms else classes and (*classes, "against")

    @property
    def categorical(self) -> frozenset[str]:
        return self.setting.categorical

    @property
    def moments(self) -> MomentSpec | None:
        setting = self.setting
        if (setting.paired and self._has_arms) or (self.level.details and setting.has_design):
            return None
        if setting.statistic.reads_classes:
            return None if setting.has_design or self.needs_order or setting.covariates else MomentSpec()
        specs = [spec for contrast in self.contrasts if (spec := contrast.method.moments) is not None]
        return reduce(or_, specs) if len(specs) == len(self.contrasts) else None

    @property
    def slides(self) -> bool:
        return self.moments is not None and not self.split_by

    @property
    def resamples(self) -> int:
        return sum(contrast.method.resamples for contrast in self.contrasts)

    @property
    def needs_order(self) -> bool:
        return self.setting.plan.block is not None

    def for_types(self, types: Types) -> Comparison:
        categorical = frozenset(role for role in self.setting.covariates if holds_categories(types[role]))
        contrasts = (replace(own, setting=replace(own.setting, categorical=categorical)) for own in self.contrasts)
        return replace(self, contrasts=tuple(contrasts)) if categorical else self

    def key_types(self, types: Types) -> dict[str, pa.DataType]:
        if not self._has_arms:
            return {}
        if self.control is None:
            return dict.fromkeys(("by", "control"), plain_type(types["by"]))
        check_label("control", self.control, "`by`", types["by"])
        return {"by": plain_type(types["by"])}

    def field_types(self, types: Types) -> dict[str, pa.DataType]:
        own = self.value_type(types)
        if not self._has_arms and kind_of(self.value_type({**types, "value": types["against"]})) is not kind_of(own):
            raise TypeError(
                f"The column holds {kind_of(types['value']).value}, and `against` {kind_of(types['against']).value}. "
                "Give two of one kind."
            )
        effect, *others = (_effect_type(contrast.setting.effect, own) for contrast in self.contrasts)
        if any(other != effect for other in others):
            raise TypeError(
                "A difference of times is a duration, and other effects are numbers. Ask for them separately."
            )
        fields = interval_types(effect, types, arm_estimate=own, control_estimate=own, n_control=pa.int64())
        return (
            fields | {"effect": pa.large_string()} | optional_types(effect, types, self.level, blocks=self.needs_order)
        )

    def check_labels(self, labels: Labels) -> None:
        super().check_labels(labels)
        if self.control is not None and len(labels["by"]) and label_code(labels["by"], self.control) < 0:
            options = labels["by"][:1000].to_pylist()
            raise ValueError(f"control={self.control!r} is not a value of `by`. {suggestion(self.control, options)}")
        for role in self.categorical & labels.keys():
            if len(labels[role]) > MOST_CATEGORIES:
                raise ValueError(
                    f"A covariate has {len(labels[role]):,} categories, and the limit is {MOST_CATEGORIES}. Merge the "
                    "rare ones, or adjust for each category's mean from before the experiment."
                )

    def width(self, labels: Labels) -> int:
        return len(self.contrasts)

    def _cells(self, data: Batch) -> Cells[Any]:
        rows = self.with_classes(data)
        if isinstance(rows, Cells):
            return rows
        assert isinstance(rows, Sample)
        return Cells.of_rows(
            rows.with_columns(position=np.arange(len(rows["value"]))) if self.needs_order else rows, ["by"]
        )

    def intervals_in(self, data: Batch) -> int:
        pairs = len(pairs_of(self._cells(data), self.control).group) if self._has_arms else len(data)
        return pairs * len(self.contrasts)

    def rows(self, data: Batch, family_size: int) -> Rows:
        level, count = self.level.bonferroni(family_size), len(self.contrasts)
        if not self._has_arms:
            return Rows(np.arange(len(data)).repeat(count), {}, self._fields(against(self._paired_rows(data)), level))
        cells = self._cells(data)
        pairs, held = pairs_of(cells, self.control), cells.data.padded()
        sizes = held.groups.sizes if isinstance(held, Sample) else np.ones(len(held))
        parts = each(
            lambda some: self._fields(Arms(held.take(pairs.arm[some]), held.take(pairs.control[some])), level),
            batches(sizes[pairs.arm] + sizes[pairs.control], _ROWS_AT_ONCE),
            threads=self.threads,
        )
        labels, codes = (
            cells.labels["by"],
            {"by": pairs.arm_code.repeat(count), "control": pairs.control_code.repeat(count)},
        )
        keys = {name: labels.take(pa.array(code, mask=code < 0)) for name, code in codes.items()}
        return Rows(pairs.group.repeat(count), keys, join_fields(parts), codes["by"] * len(labels) + codes["control"])

    def _paired_rows(self, data: Batch) -> Sample | Moments:
        """Where they are resampled, they are sorted as pairs, so that their order cannot matter."""
        rows = self.with_classes(data)
        if isinstance(rows, Cells | Windows):
            return rows.data if isinstance(rows, Cells) else rows.moments(cast(MomentSpec, self.moments))
        return (
            (rows if self.threads else with_given_order(rows)).sorted()
            if self.resamples and not self.needs_order
            else rows
        )

    def _fields(self, arms: Arms[Any], level: Level) -> dict[str, Any]:
        setting, repeated, sizes = self.setting, np.zeros(len(arms), bool), [side.n for side in arms]
        if setting.paired and self._has_arms:
            arms, repeated = matched(arms)
        incomplete, left_out = (arms.arm.n == 0) | (arms.control.n == 0), sum(sizes) - arms.arm.n - arms.control.n
        n_arm, n_control = map(setting.statistic.size, arms)
        parts = []
        for contrast in self.contrasts:
            bounds = piecewise(arms, [(incomplete, self._lone_estimates)], partial(contrast.bounds, level=level))
            for count in np.unique(left_out[(left_out > 0) & ~incomplete]).tolist():
                note = (
                    "1 incomplete pair was left out" if count == 1 else f"{count:,.0f} incomplete pairs were left out"
                )
                bounds.remark((left_out == count) & ~incomplete, note, mildest=True)
            bounds.withhold(sizes[0] == 0, "no usable rows in the arm").withhold(
                sizes[1] == 0, "no usable rows in the control"
            )
            bounds.withhold(repeated, "an id of paired= is repeated within an arm; for repeated rows use cluster=")
            if level.details and setting.has_design:
                bounds.with_fields(
                    design_effect=(bounds.field("std_error") / _independent_error(contrast.setting, arms, bounds)) ** 2
                )
            fields = interval_fields(bounds, n_arm if setting.paired else n_arm + n_control, level)
            fields |= {name: bounds.field(name) for name in ("arm_estimate", "control_estimate")} | {
                "n_control": n_control
            }
            if "weights" in setting.roles:
                sides = [arms.arm] if setting.paired else arms
                fields["n_effective"] = np.sum([np.nan_to_num(side.effective_size) for side in sides], axis=0)
            parts.append(fields | {"effect": Texts.same(len(arms), contrast.setting.effect)})
        return parts[0] if len(parts) == 1 else join_fields(parts, interleave)

    def _lone_estimates(self, arms: Arms[Any]) -> Bounds:
        """With one side empty there is no effect, but the other side's estimate is known."""
        setting = self.setting

        def estimate(side: Any) -> Array:
            values, filled = np.full(len(side), np.nan), side.n > 0
            if filled.any():
                side = without_covariates(setting, side.take(filled))
                if isinstance(side, Moments):
                    values[filled] = cast(SumStatistic, setting.statistic).formula(Comoments.of(side))
                else:
                    values[filled] = Bootstrap(setting.statistic, setting.roles).estimate(side.without("position"))
            return values

        return with_arms(Bounds.missing(np.full(len(arms), np.nan), "none", "no complete pairs"), *map(estimate, arms))


def _effect_type(effect: str, own: pa.DataType) -> pa.DataType:
    if effect == "difference":
        return result_type(own, elapsed=True) if kind_of(own).temporal else own
    if kind_of(own) is Kind.DATETIME and effect != "hedges_g":
        raise TypeError(f"effect={effect!r} has no meaning for datetimes. Use effect='difference'.")
    return pa.float64()


def _independent_error(setting: Setting, arms: Arms[Sample], bounds: Bounds) -> Array:
    """That of a difference or a ratio, if the arms and their rows were independent."""
    arm, control = (independent_error(setting.statistic, side) for side in arms)
    if not setting.is_ratio:
        return np.asarray(np.hypot(arm, control) * (1 if setting.effect == "difference" else np.nan))
    base = bounds.field("control_estimate")
    return np.asarray(np.hypot(arm, control * bounds.field("arm_estimate") / base) / base)
