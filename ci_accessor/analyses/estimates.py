"""One or several statistics of each group, at one or several confidences."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ci_accessor.analyses.base import Analysis, Labels, Rows, Types, interval_fields, no_rows
from ci_accessor.bounds import Bounds, Level, piecewise
from ci_accessor.data.moments import Needs
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.data.texts import interleave, join_fields
from ci_accessor.procedures.bootstrap import Bootstrap
from ci_accessor.procedures.closed_form import ClosedForm
from ci_accessor.procedures.finish import Data
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.ordered import RankStatistic
from ci_accessor.statistics.quantile import Quantile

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
    def tabular(self) -> bool:
        return self.key is not None

    def unused_by(self, procedure: Procedure) -> frozenset[str]:
        """The second columns that only the other procedures read."""
        return frozenset[str]().union(*(each.partners for each in self.statistics)) - procedure.statistic.partners

    def key_types(self, types: Types) -> dict[str, pa.DataType]:
        if self.key is None:
            return {}
        return {self.key[0]: pa.large_string() if isinstance(self.key[1][0], str) else pa.float64()}

    def rules(self, roles: Collection[str]) -> list[Rule]:
        return [rule for each in self.procedures for rule in each.statistic.rules(roles, each.method)]

    def needs(self, roles: Collection[str]) -> Needs | None:
        return self.procedures[0].needs(roles) if len(self.procedures) == 1 else None

    def reads_only_ranks(self, roles: Collection[str]) -> bool:
        return len(roles) == 1 and all(
            each.is_exact(roles)
            if isinstance(each, Bootstrap)
            else isinstance(each.statistic, Quantile) and each.method != "woodruff"
            for each in self.procedures
        )

    def width(self, labels: Labels) -> int:
        return len(self.procedures) * len(self.levels)

    def resamples(self, roles: Collection[str]) -> int:
        simulated = (each for each in self.procedures if isinstance(each, Bootstrap) and not each.is_exact(roles))
        return sum(each.plan.resamples for each in simulated) * len(self.levels)

    def intervals_in(self, data: Data) -> int:
        return len(data) * len(self.procedures)

    def rows(self, data: Data, shared_by: int) -> Rows:
        if len(self.procedures) > 1 or len(self.levels) > 1:
            data = self._sorted_once(data)
        parts = [self._fields(each, data, level, shared_by) for each in self.procedures for level in self.levels]
        if self.key is None:
            return Rows(np.arange(len(data)), {}, parts[0])
        fields = join_fields(parts, interleave)
        which = np.tile(np.arange(len(self.procedures)).repeat(len(self.levels)), len(data))
        keys = {name: pa.array(self.key[1], dtype).take(which) for name, dtype in self.key_types({}).items()}
        return Rows(np.arange(len(data)).repeat(len(parts)), keys, fields)

    def _sorted_once(self, data: Data) -> Data:
        sorting = sum(
            isinstance(each, Bootstrap) or isinstance(each.statistic, RankStatistic) for each in self.procedures
        )
        return data.sorted() if sorting * len(self.levels) > 1 and isinstance(data, Sample) else data

    def _fields(self, procedure: Procedure, data: Data, level: Level, shared_by: int) -> dict[str, Any]:
        n = data.n
        if isinstance(data, Sample):
            if len(self.procedures) > 1 and (unused := self.unused_by(procedure)):
                data = data.without(*unused)
            n = procedure.statistic.size(data)
        adjusted = level.shared_by(shared_by) if shared_by > 1 else level

        def compute(data: Data) -> Bounds:
            return procedure.bounds(data, adjusted)

        bounds = piecewise(data, [(data.n == 0, no_rows)], compute)
        fields = interval_fields(bounds, n, level.confidence)
        if isinstance(data, Sample) and "weights" in data:
            fields["n_effective"] = np.nan_to_num(data.effective_size)
        return fields
