"""The cheapest plan that suits a call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from ci_accessor.hosts.partitioned.gather import GatherPlan
from ci_accessor.hosts.partitioned.layout import Backend, Layout
from ci_accessor.hosts.partitioned.sums import CountPlan, MomentPlan


def run(backend: Backend, layout: Layout, declared: Mapping[str, pa.Array]) -> Any:
    """The engine's lazy table, with the columns of `layout.schema`."""
    if layout.job.cell_needs is not None:
        return backend.fold(MomentPlan(layout, declared).fold())
    if CountPlan.suits(layout.job):
        return backend.fold(CountPlan(layout, declared).fold())
    return backend.exchange(GatherPlan(layout, declared).exchange())
