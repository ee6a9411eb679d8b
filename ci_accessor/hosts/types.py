"""The hosts' types, for the signature of `ci`. Only type checkers import this."""

from __future__ import annotations

from typing import Any, Protocol, TypeAlias

import dask.dataframe as dd
import pandas as pd
import polars as pl
from pandas.api.typing import DataFrameGroupBy, Expanding, Resampler, Rolling, SeriesGroupBy
from polars.dataframe.group_by import DynamicGroupBy, GroupBy, RollingGroupBy
from polars.lazyframe.group_by import LazyGroupBy
from pyspark import sql

Expr: TypeAlias = pl.Expr
LazyFrame: TypeAlias = pl.LazyFrame
PolarsSeries: TypeAlias = pl.Series
PolarsFrame: TypeAlias = pl.DataFrame
PolarsEager: TypeAlias = pl.DataFrame | GroupBy | DynamicGroupBy | RollingGroupBy
PolarsLazy: TypeAlias = pl.LazyFrame | LazyGroupBy
PandasSeries: TypeAlias = "pd.Series[Any]"
PandasFrame: TypeAlias = pd.DataFrame
PandasWindow: TypeAlias = "Resampler[Any] | Rolling[Any] | Expanding[Any]"
PandasTable: TypeAlias = "pd.DataFrame | DataFrameGroupBy[Any, Any] | SeriesGroupBy[Any, Any] | PandasWindow"
DaskFrame: TypeAlias = dd.DataFrame
SparkFrame: TypeAlias = sql.DataFrame


# The classes of an engine that is not installed would match any argument. These match by a method's name.
# pandas' __getattr__ passes for any name, so each also has a method that pandas defines differently.
class DaskCollection(Protocol):
    def map_partitions(self, *args: Any, **kwargs: Any) -> Any: ...
    def count(self, *, split_every: Any) -> Any: ...


class DaskGroupBy(Protocol):
    def get_group(self, *args: Any, **kwargs: Any) -> Any: ...
    def count(self, *, split_every: Any) -> Any: ...


class SparkTable(Protocol):
    def mapInArrow(self, *args: Any, **kwargs: Any) -> Any: ...
    def corr(self, *, col1: str, col2: str) -> float: ...


class SparkGroupBy(Protocol):
    def applyInArrow(self, *args: Any, **kwargs: Any) -> Any: ...
    def count(self) -> SparkTable: ...
