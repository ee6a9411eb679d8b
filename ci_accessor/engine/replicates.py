"""The bootstrap distribution itself."""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from ci_accessor.bootstrap.draws import Draws, Purpose
from ci_accessor.bootstrap.intervals import all_replicates
from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.engine.analysis import Analysis, Batch, Labels, Rows, Types
from ci_accessor.kernels.segments import Array
from ci_accessor.kernels.threads import each
from ci_accessor.statistics.base import Statistic


@dataclass(frozen=True)
class ReplicateTable(Analysis):
    procedure: Bootstrap

    @property
    def statistics(self) -> list[Statistic]:
        return [self.procedure.statistic]

    def key_types(self, types: Types) -> dict[str, pa.DataType]:
        return {"replicate": pa.int64()}

    def field_types(self, types: Types) -> dict[str, pa.DataType]:
        return {"estimate": self.value_type(types)}

    @property
    def rules(self) -> list[Rule]:
        return list(self.procedure.rules)

    @property
    def needs_order(self) -> bool:
        return self.procedure.needs_order

    def width(self, labels: Labels) -> int:
        return self.procedure.plan.resamples

    @property
    def resamples(self) -> int:
        return self.procedure.plan.resamples

    def rows(self, data: Batch, family_size: int) -> Rows:
        data = self.with_classes(data)
        assert isinstance(data, Sample)
        draws, filled = Draws(self.procedure.plan), (data.n > 0).nonzero()[0]
        values = np.full((len(data), draws.resamples), np.nan)
        sample = data.take(filled)
        source, ordered = self.procedure.resampler(sample, draws), sample.sorted()

        def fill(groups: Array) -> None:
            # Groups of one size share their draws. An order that follows their values makes them independent.
            for group, replicates in zip(groups, all_replicates(source, source.replicates, groups), strict=True):
                own = ordered["value"][ordered.groups.starts[group] : ordered.groups.stops[group]]
                digest = int.from_bytes(blake2b((own + 0.0).astype("<f8").data, digest_size=8).digest())
                values[filled[group]] = draws.stream(Purpose.GROUP, digest).permutation(replicates)

        each(fill, source.tiles(), threads=source.threads)
        keys = {"replicate": pa.array(np.tile(np.arange(draws.resamples), len(data)))}
        return Rows(np.arange(len(data)).repeat(draws.resamples), keys, {"estimate": values.ravel()})
