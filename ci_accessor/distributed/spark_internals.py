"""All that we use of pyspark outside its public interface. What is missing raises."""

from __future__ import annotations

import inspect
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import pyarrow as pa
import pyspark
from pyspark.sql import Column, DataFrame, GroupedData
from pyspark.sql.pandas import types
from pyspark.sql.types import DataType, StructType

# Platforms bring their own Spark, so the package's requirement does not ensure this.
if int(pyspark.__version__.split(".")[0]) < 4:
    raise ImportError(
        f"ci_accessor.spark needs pyspark 4.0 or later, and this is {pyspark.__version__}. "
        "Upgrade Spark, or call .ci on the frame's toPandas()."
    )

GROUP_BYS: list[type] = [GroupedData]
if find_spec("grpc_status"):
    # Where Connect's client cannot load, no Connect frame exists. Its check of dependencies may even exit.
    with suppress(Exception, SystemExit):
        from pyspark.sql.connect import group

        GROUP_BYS.append(group.GroupedData)

# Versions without this parameter use UTC anyway.
_IN_UTC = {"timezone": "UTC"} if "timezone" in inspect.signature(types.to_arrow_type).parameters else {}


def to_arrow(dtype: DataType, *, large: bool = False) -> pa.DataType:
    return types.to_arrow_type(dtype, prefers_large_types=large, **_IN_UTC)


def from_arrow(schema: pa.Schema) -> StructType:
    return types.from_arrow_schema(schema, prefer_timestamp_ntz=True)


def frame_and_keys(groups: Any) -> tuple[DataFrame, list[Column]]:
    if not isinstance(groups, GroupedData):  # Spark Connect keeps the keys in Python.
        return groups._df, groups._grouping_cols
    to_column = groups.session._jvm.org.apache.spark.sql.classic.ExpressionUtils.column
    keys = groups._jgd.groupingExprs()
    return groups._df, [Column(to_column(keys.apply(at))) for at in range(keys.size())]
