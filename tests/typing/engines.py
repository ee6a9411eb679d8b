"""What type checkers must infer for `ci(obj)` on Dask and Spark. Nothing here is run."""

from typing import TYPE_CHECKING, assert_type

from ci_accessor import ci

if TYPE_CHECKING:
    import dask.dataframe as dd
    from pyspark import sql

    def dask_hosts(df: dd.DataFrame, x: dd.Series) -> None:
        assert_type(ci(df).mean(), dd.DataFrame)
        assert_type(ci(df)["x"].summary("mean"), dd.DataFrame)
        assert_type(ci(df).apply(len), dd.DataFrame)
        assert_type(ci(x).mean(), dd.DataFrame)

    def spark_hosts(df: sql.DataFrame) -> None:
        assert_type(ci(df).mean(), sql.DataFrame)
        assert_type(ci(df)["x"].score("f1", labels="y"), sql.DataFrame)
        assert_type(ci(df.groupBy("g"))["x"].median(), sql.DataFrame)
