"""The hosts' types, for the signature of `ci`. Only type checkers import this."""

from __future__ import annotations

from typing import Any, TypeAlias

import pandas as pd
import polars as pl
from pandas.api.typing import DataFrameGroupBy, Expanding, Resampler, Rolling, SeriesGroupBy
from polars.dataframe.group_by import DynamicGroupBy, GroupBy, RollingGroupBy
from polars.lazyframe.group_by import LazyGroupBy

Expr: TypeAlias = pl.Expr
LazyFrame: TypeAlias = pl.LazyFrame
PolarsSeries: TypeAlias = pl.Series
PolarsFrame: TypeAlias = pl.DataFrame
PolarsEager: TypeAlias = pl.DataFrame | GroupBy | DynamicGroupBy | RollingGroupBy
PolarsLazy: TypeAlias = pl.LazyFrame | LazyGroupBy
PandasFrame: TypeAlias = pd.DataFrame
PandasWindow: TypeAlias = "Resampler[Any] | Rolling[Any] | Expanding[Any]"
PandasTable: TypeAlias = "pd.DataFrame | DataFrameGroupBy[Any, Any] | SeriesGroupBy[Any, Any] | PandasWindow"
