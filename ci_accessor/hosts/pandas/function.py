"""A function of frames, as it is called with pandas objects."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ci_accessor.bootstrap.by_frames import FrameFunction
from ci_accessor.data.columns import Column
from ci_accessor.kernels.segments import Array, Segments


@dataclass(frozen=True)
class PandasFunction(FrameFunction):
    """`data` is the user's own frame or Series. Without it the rows come from Arrow, and get back their `dtypes`."""

    data: Any = None
    dtypes: Sequence[Any] = ()
    is_series: bool = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError("Expressions are for polars. Here apply() takes a function of a pandas frame.")

    def load(self, columns: Sequence[Column]) -> Any:
        if self.data is not None:
            return self.data
        series = [column.to_pandas(integer_object_nulls=bool(self.dtypes)) for column in columns]
        for at, dtype in enumerate(self.dtypes):
            # Dask declares integers also where a merge has left gaps in them.
            has_gaps = isinstance(dtype, np.dtype) and dtype.kind in "iub" and columns[at].null_count
            series[at] = series[at].astype(float if has_gaps else dtype)
        frame = pd.DataFrame(dict(enumerate(series))).set_axis(pd.Index(self.names), axis=1)
        return frame.iloc[:, 0] if self.is_series else frame

    def take(self, frame: Any, rows: Array) -> Any:
        return frame.take(rows)

    def lists(self, frame: Any) -> Iterator[list[Any]]:
        return (column.tolist() for _, column in (() if frame.ndim == 1 else frame.items()))

    def with_column(self, taken: Any, position: int, frame: Any, rows: Array) -> Any:
        taken.isetitem(position, frame.iloc[rows, position].set_axis(taken.index))
        return taken

    def frames(self, taken: Any, parts: Segments) -> Iterator[Any]:
        """An index that only numbers the rows is renewed, since repeated labels break alignment in many functions."""
        if taken.index.names == [None] and taken.index.dtype.kind in "iu":
            taken.index = pd.Index(np.arange(len(taken)) - parts.starts.repeat(parts.sizes))
        return (taken.iloc[start:stop] for start, stop in zip(parts.starts.tolist(), parts.stops.tolist(), strict=True))

    def unpacked(self, returned: Any) -> Any:
        return self.unpack(returned)

    @staticmethod
    def unpack(returned: Any) -> Any:
        if isinstance(returned, pd.DataFrame) and len(returned) == 1:
            returned = returned.iloc[0]
        if isinstance(returned, pd.Series) and returned.index.is_unique:
            return {
                name: None if value is pd.NA else value
                for name, value in zip(returned.index, returned.tolist(), strict=True)
            }
        return None if returned is pd.NA else returned
