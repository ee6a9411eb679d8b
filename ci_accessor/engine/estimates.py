"""One or several statistics of each group, at one or several confidences."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import pyarrow as pa

from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.data.bounds import Level, piecewise
from ci_accessor.data.cells import Cells
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import DESIGN_ROLES, Sample
from ci_accessor.data.texts import interleave, join_fields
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
from ci_accessor.statistics.base import Data, Statistic, independent_error
from ci_accessor.statistics.closed_form import ClosedForm

Procedure = ClosedForm | Bootstrap


@dataclass(frozen=True)
class Estimates(Analysis):
    """`key` is the name of the column that tells the procedures apart, and its value for each."""

    procedures: tuple[Procedure, ...]
    levels: tuple[Level, ...]
    key: tuple[str, tuple[Any, ...]] | None = None

    @property
    def statistics(self) -> list[Statistic]:
        return [procedure.statistic for procedure in self.procedures]

    @property
    def rules(self) -> list[Rule]:
        return [rule for procedure in self.procedures for rule in procedure.rules]

    @property
    def moments(self) -> MomentSpec | None:
        if self.statistics[0].reads_classes:
            return MomentSpec() if DESIGN_ROLES.isdisjoint(self.procedures[0].roles) and not self.needs_order else None
        specs = [spec for procedure in self.procedures if (spec := procedure.moments) is not None]
        return reduce(or_, specs) if len(specs) == len(self.procedures) and not self._needs_design_effect else None

    @property
    def slides(self) -> bool:
        slides = all(procedure.moments is not None or procedure.reads_ranks for procedure in self.procedures)
        return slides and not self.split_by and not self._needs_design_effect

    @property
    def _needs_design_effect(self) -> bool:
        return self.levels[0].details and not DESIGN_ROLES.isdisjoint(self.procedures[0].roles)

    @property
    def resamples(self) -> int:
        return sum(procedure.resamples for procedure in self.procedures) * len(self.levels)

    @property
    def needs_order(self) -> bool:
        return any(procedure.needs_order for procedure in self.procedures)

    @property
    def tabular(self) -> bool:
        return self.key is not None

    def key_types(self, types: Types) -> dict[str, pa.DataType]:
        if self.key is None:
            return {}
        return {self.key[0]: pa.large_string() if isinstance(self.key[1][0], str) else pa.float64()}

    def field_types(self, types: Types) -> dict[str, pa.DataType]:
        value = self.value_type(types)
        return interval_types(value, types) | optional_types(value, types, self.levels[0], blocks=self.needs_order)

    def width(self, labels: Labels) -> int:
        return len(self.procedures) * len(self.levels)

    def intervals_in(self, data: Batch) -> int:
        return len(data) * len(self.procedures)

    def rows(self, data: Batch | Moments, family_size: int) -> Rows:
        batch = data if isinstance(data, Moments) else self.with_classes(data)
        own = batch.data if isinstance(batch, Cells) else batch
        if sum(procedure.moments is None for procedure in self.procedures) * len(self.levels) > 1:
            own = own.sorted() if isinstance(own, Sample) and self.threads else own  # Once, for all that need it.
        parts = [self._fields(each, own, level, family_size) for each in self.procedures for level in self.levels]
        if self.key is None:
            return Rows(np.arange(len(data)), {}, parts[0])
        which = np.tile(np.arange(len(self.procedures)).repeat(len(self.levels)), len(data))
        keys = {name: pa.array(self.key[1], dtype).take(which) for name, dtype in self.key_types({}).items()}
        return Rows(np.arange(len(data)).repeat(len(parts)), keys, join_fields(parts, interleave))

    def _fields(self, procedure: Procedure, data: Data, level: Level, family_size: int) -> dict[str, Any]:
        if isinstance(data, Sample):
            data = own_columns(data, procedure)
        elif procedure.moments is not None:
            data = data.moments(procedure.moments)
        adjusted = level.bonferroni(family_size)
        bounds = piecewise(data, [(data.n == 0, no_rows)], lambda some: procedure.bounds(some, adjusted))
        if level.details and isinstance(data, Sample) and data.has_design and "design_effect" not in bounds.extra:
            bounds.with_fields(
                design_effect=(bounds.field("std_error") / independent_error(procedure.statistic, data)) ** 2
            )
        fields = interval_fields(bounds, procedure.statistic.size(data), level)
        if "weights" in procedure.roles:
            fields["n_effective"] = np.nan_to_num(data.effective_size)
        return fields


def own_columns(sample: Sample, procedure: Procedure) -> Sample:
    """Without those that only the other procedures of a summary read."""
    needed = (
        procedure.roles | {"counts"} | ({"sampled"} if is_survey(procedure.roles, [procedure.statistic]) else set())
    )
    return sample.without(*(sample.columns.keys() - needed))


def is_survey(roles: Collection[str], statistics: Sequence[Statistic]) -> bool:
    """Whether groups are subgroups of the whole frame's sample."""
    return "strata" in roles or "population" in roles or any(statistic.is_total for statistic in statistics)
