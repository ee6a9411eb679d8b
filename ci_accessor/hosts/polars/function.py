"""A function of frames, or some aggregating expressions, as they are evaluated on polars frames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ci_accessor.bootstrap.by_frames import FrameFunction, Outputs
from ci_accessor.data.columns import Column
from ci_accessor.hosts.arrays import to_polars
from ci_accessor.hosts.base import PRIVATE
from ci_accessor.hosts.pandas.function import PandasFunction
from ci_accessor.hosts.polars.columns import as_floats
from ci_accessor.kernels.segments import Array, Segments

_RESAMPLE = f"{PRIVATE}resample"


@dataclass(frozen=True)
class PolarsFunction(FrameFunction):
    dtypes: Sequence[pl.DataType] = ()
    is_series: bool = False

    def __post_init__(self) -> None:
        if callable(self.function):
            return
        empty = pl.LazyFrame(schema={_RESAMPLE: pl.Int32, **dict(zip(map(str, self.names), self.dtypes, strict=True))})
        for name, dtype in empty.group_by(_RESAMPLE).agg(self.function).drop(_RESAMPLE).collect_schema().items():
            if not (dtype.is_numeric() or dtype == pl.Boolean):
                raise TypeError(
                    f"The expression {name!r} gives {dtype} for each resample. It must aggregate to one number, "
                    "as pl.col('x').mean() does."
                )

    def load(self, columns: Sequence[Column]) -> Any:
        series = [
            to_polars(str(name), own).cast(dtype)
            for name, own, dtype in zip(self.names, columns, self.dtypes, strict=True)
        ]
        return (
            series[0]
            if self.is_series and callable(self.function)
            else pl.DataFrame({own.name: own for own in series}).rechunk()
        )

    def take(self, frame: Any, rows: Array) -> Any:
        return frame[rows.astype(np.uint32)]

    def lists(self, frame: Any) -> Iterator[list[Any]]:
        return (column.to_list() for column in (() if isinstance(frame, pl.Series) else frame))

    def with_column(self, taken: Any, position: int, frame: Any, rows: Array) -> Any:
        return taken.with_columns(frame.to_series(position).gather(rows))

    def frames(self, taken: Any, parts: Segments) -> Iterator[Any]:
        return map(taken.slice, parts.starts.tolist(), parts.sizes.tolist())

    def unpacked(self, returned: Any) -> Any:
        if isinstance(returned, pl.Expr):
            raise TypeError("The function returned an expression. Give that to apply() itself, without a function.")
        if isinstance(returned, pl.DataFrame) and len(returned) == 1:
            return returned.row(0, named=True)
        return returned.to_list() if isinstance(returned, pl.Series) else PandasFunction.unpack(returned)

    def evaluate(self, taken: Any, parts: Segments) -> Outputs:
        if callable(self.function):
            return super().evaluate(taken, parts)
        # Told that the numbers are sorted, polars takes each resample as a slice.
        numbers = pl.Series(_RESAMPLE, np.arange(len(parts), dtype=np.uint32).repeat(parts.sizes)).set_sorted()
        groups = taken.with_columns(numbers).lazy().group_by(_RESAMPLE, maintain_order=True)
        found = groups.agg(self.function).collect(engine="in-memory").drop(_RESAMPLE)
        return Outputs({own.name: as_floats(own) for own in found})
