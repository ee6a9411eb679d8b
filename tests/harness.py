"""One way to make a call on every host and read the answer as plain rows.

    host({"g": ["a", "a"], "x": [1, 2]}, lambda ci: ci.mean(0.9), by="g")
    host.one({"x": [1, 2]}, call.mean(0.9))

To add a host, subclass `Host` with `load`, `group` and `collect`, and list it in `TABLE_HOSTS`.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import ci_accessor

COMPANIONS = {"other", "labels", "trials", "exposure", "counts", "weights", "cluster", "strata", "population"}


@dataclass
class Call:
    """An accessor call kept for later: like `lambda ci: ci.mean(0.9)`, but it prints and can be extended."""

    name: str
    args: tuple
    keywords: dict

    def __call__(self, accessor):
        return getattr(accessor, self.name)(*self.args, **self.keywords)

    def using(self, **keywords):
        return Call(self.name, self.args, self.keywords | keywords)

    def __repr__(self):
        words = [getattr(value, "__name__", str(value)) for value in self.args]
        words += [f"{name}={value}" for name, value in self.keywords.items()]
        return f"{self.name}({','.join(words)})"


class Recorder:
    """Stands in for an accessor, and hands each call made on it to `receive`."""

    def __init__(self, receive):
        self._receive = receive

    def __getattr__(self, name):
        if name.startswith("_") or name == "pytestmark":
            raise AttributeError(name)
        return lambda *args, **keywords: self._receive(Call(name, args, keywords))


call = Recorder(lambda recorded: recorded)


def plain(value):
    """The value as Python has it, with None for every kind of missing value."""
    if pd.isna(value):
        return None
    if isinstance(value, np.timedelta64):
        return pd.Timedelta(value)
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    return value.item() if isinstance(value, np.generic) else value


def plain_rows(records):
    return [{name: plain(value) for name, value in record.items()} for record in records]


def sorted_rows(records):
    """Plain rows in the order of their keys, missing keys last."""

    def keys(row):
        names = list(row)
        names = names[: names.index("ci_estimate" if "ci_estimate" in row else "estimate")]
        names += [name for name in ("value", "q", "confidence") if name in row]
        return [(row[name] is None, row[name]) for name in names]

    return sorted(plain_rows(records), key=keys)


class Host:
    """A frame and its group-by: the hosts that take every call and answer with a table."""

    name: str
    slow = False  # A slow host runs only the tests marked `quick`.
    fixtures = ()  # Names of the pytest fixtures that the constructor takes, such as a cluster.

    def load(self, table):
        """The host's frame for an Arrow table."""
        raise NotImplementedError

    def group(self, frame, keys):
        """The frame grouped by a list of names, keeping null keys and only the groups that occur."""
        raise NotImplementedError

    def collect(self, result):
        """The rows of a result as dicts, keys first."""
        raise NotImplementedError

    def columns(self, result):
        """The names in a result, keys first, even when it has no rows."""
        return list(result.columns)

    def apply(self, frame, call, keys, column):
        accessor = (self.group(frame, keys) if keys else frame).ci
        return call(accessor if column is None else accessor[column])

    def start(self, data, call, by=(), column="x"):
        """The host's own result, not yet computed if the host is lazy. `column=None` selects nothing."""
        table = data if isinstance(data, pa.Table) else pa.table(data)
        return self.apply(self.load(table), call, [by] if isinstance(by, str) else list(by), column)

    def __call__(self, data, call, by=(), column="x"):
        return sorted_rows(self.collect(self.start(data, call, by, column)))

    def one(self, data, call, by=(), column="x"):
        (row,) = self(data, call, by, column)
        return row


class Pandas(Host):
    name = "pandas"

    def load(self, table):
        return table.to_pandas()

    def group(self, frame, keys):
        return frame.groupby(keys, dropna=False, observed=True)

    def collect(self, result):
        return result.reset_index().to_dict("records")

    def columns(self, result):
        return [*result.index.names, *result.columns]


class Polars(Host):
    name = "polars"

    def load(self, table):
        return pl.from_arrow(table, rechunk=False)

    def group(self, frame, keys):
        return frame.group_by(keys)

    def collect(self, result):
        return result.to_dicts()


class PolarsLazy(Polars):
    name = "polars-lazy"
    engine = "in-memory"

    def load(self, table):
        return super().load(table).lazy()

    def collect(self, result):
        return result.collect(engine=self.engine).to_dicts()

    def columns(self, result):
        return result.collect_schema().names()


class PolarsStreaming(PolarsLazy):
    name = "polars-streaming"
    engine = "streaming"


class Dask(Pandas):
    name = "dask"
    slow = True
    fixtures = ("dask_client",)

    def __init__(self, client, partitions=3):
        self.client, self.partitions = client, partitions

    def load(self, table):
        import dask.dataframe as dd

        # Dask would turn the objects that pandas makes of these into text.
        def keep(dtype):
            kinds = (pa.types.is_boolean, pa.types.is_decimal, pa.types.is_date, pa.types.is_null)
            return pd.ArrowDtype(dtype) if any(is_kind(dtype) for is_kind in kinds) else None

        return dd.from_pandas(table.to_pandas(types_mapper=keep), npartitions=self.partitions)

    def collect(self, result):
        return super().collect(result.compute(scheduler=self.client))

    def columns(self, result):
        return super().columns(result._meta)


class Spark(Host):
    name = "spark"
    slow = True
    fixtures = ("spark_session",)

    def __init__(self, session, partitions=None):
        self.session, self.partitions = session, partitions

    def load(self, table):
        frame = self.session.createDataFrame(table)
        return frame.repartition(self.partitions) if self.partitions else frame

    def group(self, frame, keys):
        return frame.groupBy([f"`{key.replace('`', '``')}`" for key in keys])

    def collect(self, result):
        return result.toArrow().to_pylist()


def with_companions(accessor, look_up):
    """An accessor that takes companions by name although its host is a single column."""

    def forward(recorded):
        args = list(recorded.args)
        if recorded.name in ("ratio", "corr", "auc") and args:
            args[0] = look_up(args[0])
        keywords = {
            name: look_up(value) if name in COMPANIONS and isinstance(value, str) else value
            for name, value in recorded.keywords.items()
        }
        return Call(recorded.name, tuple(args), keywords)(accessor)

    return Recorder(forward)


class PandasSeriesGroupBy(Pandas):
    name = "pandas-series-groupby"

    def apply(self, frame, call, keys, column):
        groups = self.group(frame, keys or np.zeros(len(frame)))[column]
        return call(with_companions(groups.ci, frame.__getitem__))


class PolarsExpr(PolarsLazy):
    name = "polars-expr"

    def apply(self, frame, call, keys, column):
        expr = call(with_companions(pl.col(column).ci, pl.col))
        return (frame.group_by(keys).agg(expr) if keys else frame.select(expr)).unnest(column)


class PolarsExprStreaming(PolarsExpr):
    name = "polars-expr-streaming"
    engine = "streaming"


class Array(Host):
    """A host that answers with an `Interval`. The harness makes one call for each group."""

    name = "array"

    def load(self, table):
        return table

    def column(self, table, name):
        return table[name]

    def accessor(self, column):
        return ci_accessor.ci(column)

    def apply(self, frame, call, keys, column):
        positions = {}
        for position, key in enumerate(zip(*(frame[name].to_pylist() for name in keys), strict=True)):
            positions.setdefault(key, []).append(position)
        groups = {key: frame.take(rows) for key, rows in positions.items()} if keys else {(): frame}
        records = []
        for key, table in groups.items():
            look_up = partial(self.column, table)
            interval = call(with_companions(self.accessor(look_up(column)), look_up))
            records.append(dict(zip(keys, key, strict=True)) | interval.to_dict())
        return records

    def collect(self, result):
        return result


class PandasSeries(Array):
    name = "pandas-series"

    def column(self, table, name):
        return table[name].to_pandas().rename(name)

    def accessor(self, column):
        return column.ci


class PolarsSeries(PandasSeries):
    name = "polars-series"

    def column(self, table, name):
        return pl.from_arrow(table.select([name]), rechunk=False)[name]


TABLE_HOSTS = [Pandas, Polars, PolarsLazy, PolarsStreaming, Dask, Spark]
COLUMN_HOSTS = [PandasSeries, PandasSeriesGroupBy, PolarsSeries, PolarsExpr, PolarsExprStreaming, Array]
