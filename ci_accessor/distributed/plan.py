"""The operation of an engine that serves each route."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from ci_accessor.distributed.exchange import Backend, Layout
from ci_accessor.distributed.fold import MomentFold
from ci_accessor.distributed.gather import Gathering
from ci_accessor.engine.job import Request
from ci_accessor.engine.plan import streams
from ci_accessor.hosts.pandas.function import PandasFunction


def run(backend: Backend, layout: Layout, declared: Mapping[str, pa.Array]) -> Any:
    """The engine's lazy table, with the columns of `layout.schema`. `declared` holds the categories of categoricals."""
    if streams(layout.job):
        return backend.fold(MomentFold(layout, declared).fold())
    return backend.exchange(Gathering(layout, declared).exchange())


def on_workers(
    request: Request, names: Sequence[Hashable], dtypes: Sequence[Any] = (), *, is_series: bool = False
) -> Request:
    """An `apply` whose function gets pandas frames where the rows are."""
    if request.adjust:
        raise TypeError(
            "adjust= must count the function's outputs in all groups, which no worker sees. Divide 1 - confidence by "
            "the rows of the table instead."
        )
    return request.with_frames(lambda function: PandasFunction(function, names, None, dtypes, is_series))
