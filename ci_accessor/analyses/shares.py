"""The share of each category in each group."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ci_accessor.analyses.base import Analysis, Labels, Rows, Types
from ci_accessor.analyses.estimates import Estimates
from ci_accessor.analyses.result_types import check_companion
from ci_accessor.bounds import Level
from ci_accessor.data.columns import Kind, plain_type
from ci_accessor.data.moments import Moments
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.data.texts import interleave, join_fields
from ci_accessor.procedures.closed_form import ClosedForm
from ci_accessor.statistics.base import Statistic
from ci_accessor.threads import each

MOST_CATEGORIES_WITH_DESIGN = 1_000  # Each then takes a pass over the rows.


@dataclass(frozen=True)
class Shares(Analysis):
    procedure: ClosedForm
    level: Level

    label_roles = frozenset({"value"})
    needs_all_groups = True

    @property
    def statistics(self) -> list[Statistic]:
        return [self.procedure.statistic]

    @property
    def preferred_kinds(self) -> tuple[tuple[Kind, ...], ...]:
        return (Kind.TEXT, Kind.BOOLEAN), (Kind.NUMBER,)

    def value_type(self, types: Types) -> pa.DataType:
        check_companion("value", types["value"], labels=True)
        return pa.float64()

    def key_types(self, types: Types) -> dict[str, pa.DataType]:
        return {"value": plain_type(types["value"])}

    def rules(self, roles: Collection[str]) -> list[Rule]:
        return []

    def width(self, labels: Labels) -> int:
        return max(len(labels["value"]), 1)

    def rows(self, data: Sample | Moments, shared_by: int) -> Rows:
        assert isinstance(data, Sample)
        labels, width = data.labels["value"], self.width(data.labels)
        proportions = Estimates((self.procedure,), (self.level,))
        if proportions.needs(data.columns) is not None:
            cell = data["value"] if len(data) == 1 else data.groups.owner() * width + data["value"]
            hits, n = np.bincount(cell, data.columns.get("counts"), len(data) * width), data.n.repeat(width)
            fields = proportions.rows(Moments(n, {"value": hits / n}, {}, n, {}), shared_by).fields
        else:
            if width > MOST_CATEGORIES_WITH_DESIGN:
                raise ValueError(
                    f"The column has {width:,} categories, and shares() with a design takes at most "
                    f"{MOST_CATEGORIES_WITH_DESIGN:,}. Merge the rare ones."
                )

            def of_category(code: int) -> Rows:
                return proportions.rows(
                    replace(data.with_columns(value=(data["value"] == code) * 1.0), kind=Kind.BOOLEAN),
                    shared_by,
                )

            fields = join_fields([rows.fields for rows in each(of_category, range(width))], interleave)
        # With no category at all, a group still gets its row.
        values = labels if len(labels) else pa.nulls(1, labels.type)
        keys = {"value": values.take(np.tile(np.arange(width), len(data)))}
        return Rows(np.arange(len(data)).repeat(width), keys, fields)
