"""Each arm of an experiment against its control, within each group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.comparison.arms import Arms, matched
from ci_accessor.comparison.contrast import Contrast
from ci_accessor.comparison.setting import Setting, with_arms
from ci_accessor.data.bounds import Bounds, Level, piecewise
from ci_accessor.data.cells import Cells
from ci_accessor.data.checks import is_number, suggestion
from ci_accessor.data.columns import Kind, kind_of, plain_type, result_type
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.data.texts import Texts, join_fields
from ci_accessor.engine.analysis import (
    Analysis,
    Batch,
    Labels,
    Rows,
    Types,
    check_result_size,
    interval_fields,
    interval_types,
    optional_types,
)
from ci_accessor.kernels.segments import Array, batches
from ci_accessor.kernels.threads import each
from ci_accessor.statistics.base import Statistic, independent_error
from ci_accessor.statistics.sums import Comoments, SumStatistic

_ROWS_AT_ONCE = 2**20  # A control's rows are copied for each of its arms, so many arms go in turns.


@dataclass(frozen=True)
class Comparison(Analysis):
    contrast: Contrast
    control: Any
    level: Level

    @property
    def setting(self) -> Setting:
        return self.contrast.setting

    @property
    def statistics(self) -> list[Statistic]:
        return [self.setting.statistic]

    @property
    def rules(self) -> list[Rule]:
        return [*self.setting.statistic.rules(self.setting.roles), *self.contrast.method.rules]

    @property
    def split_by(self) -> tuple[str, ...]:
        return ("by",)

    @property
    def moments(self) -> MomentSpec | None:
        return None if self.setting.paired else self.contrast.method.moments

    @property
    def resamples(self) -> int:
        return self.contrast.method.resamples

    @property
    def needs_order(self) -> bool:
        return self.setting.plan.block is not None

    def key_types(self, types: Types) -> dict[str, pa.DataType]:
        kind, is_text = kind_of(types["by"]), isinstance(self.control, str)
        if kind is not Kind.NULL and (
            kind is not Kind.TEXT if is_text else kind is Kind.TEXT and is_number(self.control)
        ):
            raise TypeError(
                f"control={self.control!r} cannot be in `by`, which holds {kind.value}. Give one of its values."
            )
        return {"by": plain_type(types["by"])}

    def field_types(self, types: Types) -> dict[str, pa.DataType]:
        own = effect = self.value_type(types)
        if self.setting.is_ratio:
            if kind_of(own) is Kind.DATETIME:
                raise TypeError(
                    f"effect={self.setting.effect!r} has no meaning for datetimes. Use effect='difference'."
                )
            effect = pa.float64()
        elif kind_of(own).temporal:
            effect = result_type(own, elapsed=True)
        fields = interval_types(effect, types, arm_estimate=own, control_estimate=own, n_control=pa.int64())
        return (
            fields | {"effect": pa.large_string()} | optional_types(effect, types, self.level, blocks=self.needs_order)
        )

    def _control_code(self, labels: pa.Array) -> int:
        # Labels that Arrow has no type for, such as pandas' intervals, arrive as their text.
        control, values = str(self.control) if kind_of(labels.type) is Kind.TEXT else self.control, labels.to_pylist()
        return values.index(control) if control in values else -1

    def check_labels(self, labels: Labels) -> None:
        if len(labels["by"]) and self._control_code(labels["by"]) < 0:
            options = labels["by"][:1000].to_pylist()
            raise ValueError(f"control={self.control!r} is not a value of `by`. {suggestion(self.control, options)}")

    def width(self, labels: Labels) -> int:
        return 1

    def _cells(self, data: Batch) -> Cells[Any]:
        if isinstance(data, Cells):
            return data
        assert isinstance(data, Sample)
        in_time = data.with_columns(position=np.arange(len(data["value"]))) if self.needs_order else data
        return Cells.of_rows(in_time, ["by"])

    def intervals_in(self, data: Batch) -> int:
        return len(self._pairs(self._cells(data))[0])

    def _pairs(self, cells: Cells[Any]) -> tuple[Array, Array, Array, Array]:
        """For each result row: its group, its arm's code, and the cells of its arm and control (-1 if absent)."""
        owner, codes, labels = cells.groups.owner(), cells.codes["by"], cells.labels["by"]
        control_code = self._control_code(labels)
        is_control, control_of = codes == control_code, np.full(len(cells), -1)
        control_of[owner[is_control]] = is_control.nonzero()[0]
        arm = (~is_control).nonzero()[0]
        # A group with no arm to compare still gets a row for each arm that other groups have.
        bare = (~cells.groups.any(~is_control)).nonzero()[0]
        others = (
            np.setdiff1d(np.arange(len(labels)), control_code) if len(labels) > (control_code >= 0) else np.array([-1])
        )
        check_result_size(len(bare) * len(others))
        group = np.append(owner[arm], bare.repeat(len(others)))
        code, arm = (
            np.append(codes[arm], np.tile(others, len(bare))),
            np.append(arm, np.full(len(group) - len(arm), -1)),
        )
        order = group.argsort(kind="stable")
        return group[order], code[order], arm[order], control_of[group[order]]

    def rows(self, data: Batch, family_size: int) -> Rows:
        cells, level = self._cells(data), self.level.bonferroni(family_size)
        (group, code, arm, control), held = self._pairs(cells), cells.data.padded()
        costs = held.groups.sizes[arm] + held.groups.sizes[control] if isinstance(held, Sample) else np.ones(len(arm))

        def fields(some: slice) -> dict[str, Any]:
            return self._fields(Arms(held.take(arm[some]), held.take(control[some])), level)

        parts = each(fields, batches(costs, _ROWS_AT_ONCE), threads=self.threads)
        return Rows(group, {"by": cells.labels["by"].take(pa.array(code, mask=code < 0))}, join_fields(parts), code)

    def _fields(self, arms: Arms[Any], level: Level) -> dict[str, Any]:
        setting, repeated, absent = self.setting, None, [side.n == 0 for side in arms]
        if setting.paired:
            arms, repeated = matched(arms)
        incomplete = (arms.arm.n == 0) | (arms.control.n == 0)
        bounds = piecewise(arms, [(incomplete, self._lone_estimates)], lambda some: self.contrast.bounds(some, level))
        bounds.withhold(absent[0], "no usable rows in the arm").withhold(absent[1], "no usable rows in the control")
        if repeated is not None:
            bounds.withhold(repeated, "an id of paired= is repeated within an arm; for repeated rows use cluster=")
        if level.details and setting.has_design:
            bounds.with_fields(design_effect=(bounds.field("std_error") / self._independent_error(arms, bounds)) ** 2)
        n_arm, n_control = map(setting.statistic.size, arms)
        fields = interval_fields(bounds, n_arm if setting.paired else n_arm + n_control, level)
        fields |= {name: bounds.field(name) for name in ("arm_estimate", "control_estimate")} | {"n_control": n_control}
        if "weights" in setting.roles:
            sides = [arms.arm] if setting.paired else arms
            fields["n_effective"] = np.sum([np.nan_to_num(side.effective_size) for side in sides], axis=0)
        return fields | {"effect": Texts.same(len(arms), setting.effect)}

    def _independent_error(self, arms: Arms[Sample], bounds: Bounds) -> Array:
        """That of the effect, if the arms and their rows were independent."""
        arm, control = (independent_error(self.setting.statistic, side) for side in arms)
        if not self.setting.is_ratio:
            return np.asarray(np.hypot(arm, control))
        base = bounds.field("control_estimate")
        return np.asarray(np.hypot(arm, control * bounds.field("arm_estimate") / base) / base)

    def _lone_estimates(self, arms: Arms[Any]) -> Bounds:
        """With one side empty there is no effect, but the other side's estimate is known."""
        statistic, roles = self.setting.statistic, self.setting.roles

        def estimate(side: Sample | Moments) -> Array:
            values, filled = np.full(len(side), np.nan), side.n > 0
            if filled.any():
                side = side.take(filled)
                if isinstance(side, Moments):
                    values[filled] = cast(SumStatistic, statistic).formula(Comoments.of(side))
                else:
                    values[filled] = Bootstrap(statistic, roles).estimate(side.without("position"))
            return values

        return with_arms(Bounds.missing(np.full(len(arms), np.nan), "none", "no complete pairs"), *map(estimate, arms))
