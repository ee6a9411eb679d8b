"""Each arm of an experiment against its control, within each group."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ci_accessor.analyses.base import Analysis, Labels, Rows, Types, interval_fields, interval_types
from ci_accessor.arguments import is_number, suggestion
from ci_accessor.bounds import Bounds, Level, piecewise
from ci_accessor.data.columns import Kind, kind_of, plain_type, result_type
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.data.scattered_moments import scattered_moments
from ci_accessor.data.segments import Array, Segments, batches, stable_order
from ci_accessor.data.texts import Texts, join_fields
from ci_accessor.data.units import nest
from ci_accessor.procedures.arms import Arms, matched
from ci_accessor.procedures.bootstrap import Bootstrap
from ci_accessor.procedures.closed_form import ClosedForm
from ci_accessor.procedures.effect import Effect
from ci_accessor.procedures.effect_bounds import with_arms
from ci_accessor.procedures.finish import Data
from ci_accessor.resampling.methods import METHODS
from ci_accessor.statistics.base import Statistic
from ci_accessor.threads import each

_ROWS_AT_ONCE = 2**20  # A control's rows are copied for each of its arms, so many arms go in turns.


@dataclass
class Cells:
    """The rows or moments of each arm of each group, ordered by group and then by `code` into `labels`."""

    data: Data
    groups: Segments
    code: Array
    labels: pa.Array

    @classmethod
    def of(cls, sample: Sample, needs: Needs | None) -> Cells:
        """Their moments if these are all that is needed, or else their rows."""
        cell, groups, code = nest(sample.groups.owner(), len(sample), sample["by"])
        rows, labels = sample.without("by"), sample.labels["by"]

        def read(piece: slice) -> tuple[dict[str, Array], Array]:
            return {role: values[piece] for role, values in rows.columns.items()}, cell[piece] + 1

        if needs is not None and (moments := scattered_moments(read, len(cell), len(code), needs, rows.kind)):
            return cls(moments, groups, code, labels)
        rows = rows.take_rows(stable_order(cell, len(code)), Segments.of(cell, len(code)))
        return cls(rows if needs is None else Moments.of(rows, needs), groups, code, labels)


@dataclass(frozen=True)
class Comparison(Analysis):
    effect: Effect
    control: Any
    level: Level

    label_roles = frozenset({"by"})

    @property
    def statistics(self) -> list[Statistic]:
        return [self.effect.statistic]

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
        if self.effect.ratio:
            if kind_of(own) is Kind.DATETIME:
                raise TypeError(f"effect={self.effect.effect!r} has no meaning for datetimes. Use effect='difference'.")
            effect = pa.float64()
        elif kind_of(own).temporal:
            effect = result_type(own, elapsed=True)
        fields = interval_types(effect, types, arm_estimate=own, control_estimate=own, n_control=pa.int64())
        return fields | {"effect": pa.large_string()}

    def rules(self, roles: Collection[str]) -> list[Rule]:
        return list(self.effect.statistic.rules(roles, self.effect.checked_as))

    def cell_needs(self, roles: Collection[str]) -> Needs | None:
        """The moments of each arm that are enough for `compare_cells`, or None if it needs the rows."""
        return self.effect.needs(roles)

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

    def resamples(self, roles: Collection[str]) -> int:
        return 2 * self.effect.plan.resamples if self.effect.resolved(roles) in (*METHODS, "mover") else 0

    def intervals_in(self, data: Data | Cells) -> int:
        assert not isinstance(data, Moments)
        return len(self._pairs(data if isinstance(data, Cells) else Cells.of(data, Needs()))[0])

    def _pairs(self, cells: Cells) -> tuple[Array, Array, Array, Array]:
        """For each result row: its group, its arm's code, and the cells of its arm and control (-1 if absent)."""
        owner, control_code = cells.groups.owner(), self._control_code(cells.labels)
        is_control = cells.code == control_code
        control_of = np.full(len(cells.groups), -1)
        control_of[owner[is_control]] = is_control.nonzero()[0]
        arm = (~is_control).nonzero()[0]
        # A group with no arm to compare still gets a row, under the other arm's name if there is just one.
        bare = (~cells.groups.any(~is_control)).nonzero()[0]
        sole = 1 - control_code if len(cells.labels) == 2 and control_code >= 0 else -1
        group = np.append(owner[arm], bare)
        order = group.argsort(kind="stable")
        code, arm = (
            np.append(cells.code[arm], np.full(len(bare), sole)),
            np.append(arm, np.full(len(bare), -1)),
        )
        return group[order], code[order], arm[order], control_of[group[order]]

    def rows(self, data: Data, shared_by: int) -> Rows:
        assert isinstance(data, Sample)
        return self.compare_cells(Cells.of(data, self.cell_needs(data.columns)), shared_by)

    def compare_cells(self, cells: Cells, shared_by: int) -> Rows:
        group, code, arm, control = self._pairs(cells)
        data: Data
        if isinstance(cells.data, Sample):  # An empty cell at the end, which -1 refers to.
            data = replace(cells.data, groups=Segments(np.append(cells.data.groups.sizes, 0)))
            costs = data.groups.sizes[arm] + data.groups.sizes[control]
        else:
            data = cells.data.padded()
            costs = np.ones(len(arm))
        level = self.level.shared_by(shared_by)
        parts = each(
            lambda some: self._fields(Arms(data.take(arm[some]), data.take(control[some])), level),
            batches(costs, _ROWS_AT_ONCE),
            threads=self.threads,
        )
        fields = parts[0] if len(parts) == 1 else join_fields(parts)
        return Rows(group, {"by": cells.labels.take(pa.array(code, mask=code < 0))}, fields)

    def _fields(self, arms: Arms[Any], level: Level) -> dict[str, Any]:
        effect, repeated, absent = self.effect, None, [side.n == 0 for side in arms]
        if effect.paired:
            arms, repeated = matched(arms)
        incomplete = (arms.arm.n == 0) | (arms.control.n == 0)
        bounds = piecewise(arms, [(incomplete, self._lone_estimates)], lambda arms: effect.bounds(arms, level))
        bounds.remark(absent[0], "no usable rows in the arm").remark(absent[1], "no usable rows in the control")
        if repeated is not None:
            bounds.withhold(repeated, "an id of paired= is repeated within an arm; aggregate those rows first")
        n_arm, n_control = (effect.statistic.size(side) if isinstance(side, Sample) else side.n for side in arms)
        fields = interval_fields(bounds, n_arm if effect.paired else n_arm + n_control, level.confidence)
        fields |= bounds.extra | {"n_control": n_control}
        if isinstance(arms.arm, Sample) and "weights" in arms.arm:
            sides = [arms.arm] if effect.paired else arms
            fields["n_effective"] = np.sum([np.nan_to_num(side.effective_size) for side in sides], axis=0)
        return fields | {"effect": Texts.same(len(arms), effect.effect)}

    def _lone_estimates(self, arms: Arms[Data]) -> Bounds:
        """With one side empty there is no effect, but the other side's estimate is known."""
        statistic = self.effect.statistic

        def estimate(side: Data) -> Array:
            values, filled = np.full(len(side), np.nan), side.n > 0
            if filled.any():
                side = side.take(filled)
                if isinstance(side, Moments):
                    values[filled] = ClosedForm(statistic).bounds(side, self.level).estimate
                else:
                    values[filled] = Bootstrap(statistic).estimate(side)
            return values

        return with_arms(Bounds.missing(np.full(len(arms), np.nan), "none", "no complete pairs"), *map(estimate, arms))
