"""The share of each category in each group."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from ci_accessor.data.bounds import Level
from ci_accessor.data.cells import Cells
from ci_accessor.data.columns import Kind, plain_type
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.data.texts import join_fields
from ci_accessor.engine.analysis import Analysis, Batch, Labels, Rows, Types, interval_types, optional_types
from ci_accessor.engine.estimates import Estimates
from ci_accessor.engine.result_types import check_companion
from ci_accessor.kernels.segments import CHUNK_ROWS, Array, batches, dense
from ci_accessor.kernels.threads import each
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.closed_form import ClosedForm

MOST_CATEGORIES_WITH_DESIGN = 1_000  # Each takes a pass over the units of the groups that hold it.


@dataclass(frozen=True)
class Shares(Analysis):
    procedure: ClosedForm
    level: Level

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

    def field_types(self, types: Types) -> dict[str, pa.DataType]:
        return interval_types(self.value_type(types), types) | optional_types(pa.float64(), types, self.level)

    def key_types(self, types: Types) -> dict[str, pa.DataType]:
        return {"value": plain_type(types["value"])}

    @property
    def rules(self) -> list[Rule]:
        return []

    @property
    def split_by(self) -> tuple[str, ...]:
        return ("value",)

    @property
    def moments(self) -> MomentSpec | None:
        return None if self.procedure.moments is None else MomentSpec()

    def width(self, labels: Labels) -> int:
        return max(len(labels["value"]), 1)

    def rows(self, data: Batch, family_size: int) -> Rows:
        sample = data.counted() if isinstance(data, Cells) else data
        assert isinstance(sample, Sample)
        labels, width = sample.labels["value"], self.width(sample.labels)
        proportions, cell = Estimates((self.procedure,), (self.level,)), sample.groups.owner() * width + sample["value"]
        if self.moments is None:
            fields = _under_a_design(proportions, sample, cell, family_size)
        else:
            hits, n = np.bincount(cell, sample.columns.get("counts"), len(sample) * width), sample.n.repeat(width)
            fields = proportions.rows(Moments(n, {"value": hits / n}), family_size).fields
        # With no category at all, a group still gets its row.
        values = labels if len(labels) else pa.nulls(1, labels.type)
        keys = {"value": values.take(np.tile(np.arange(width), len(sample)))}
        return Rows(np.arange(len(sample)).repeat(width), keys, fields)


def _under_a_design(proportions: Estimates, sample: Sample, cell: Array, family_size: int) -> dict[str, Any]:
    """A proportion for each category that a group holds. All that it lacks share the interval of one more."""
    width = max(len(sample.labels["value"]), 1)
    if width > MOST_CATEGORIES_WITH_DESIGN:
        raise ValueError(
            f"The column has {width:,} categories, and shares() with a design takes at most "
            f"{MOST_CATEGORIES_WITH_DESIGN:,}. Merge the rare ones."
        )
    held, groups = dense(cell)[0], np.arange(len(sample))
    group, code = np.append(groups, held // width), np.append(np.full(len(sample), -1), held % width)

    def of_categories(some: slice) -> dict[str, Any]:
        rows = sample.take(group[some])
        flags = (rows["value"] == code[some].repeat(rows.groups.sizes)).astype(float)
        return proportions.rows(replace(rows.with_columns(value=flags), kind=Kind.BOOLEAN), family_size).fields

    found = join_fields(each(of_categories, batches(sample.groups.sizes[group], CHUNK_ROWS)))
    place = groups.repeat(width)
    place[held] = len(sample) + np.arange(len(held))
    return join_fields([found], lambda arrays: arrays[0][place])
