"""The operation of an engine that serves each route."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from ci_accessor.distributed.exchange import Backend, Layout
from ci_accessor.distributed.fold import MomentFold
from ci_accessor.distributed.gather import Gathering
from ci_accessor.engine.plan import streams


def run(backend: Backend, layout: Layout, declared: Mapping[str, pa.Array]) -> Any:
    """The engine's lazy table, with the columns of `layout.schema`. `declared` holds the categories of categoricals."""
    if streams(layout.job):
        return backend.fold(MomentFold(layout, declared).fold())
    return backend.exchange(Gathering(layout, declared).exchange())
