"""The data that are timed: lognormal values in shuffled groups, with the other columns that a call needs."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
import polars as pl

FEWEST_GROUPS = 8
ROWS_PER_CLUSTER = 10
KEYS = {None: (), "integer": ("key",), "string": ("key",), "two columns": ("key", "subkey")}

# Each column from a generator, the lognormal values and the number of rows.
COLUMNS = {
    "flag": lambda rng, x, n: x > 2,
    "events": lambda rng, x, n: np.floor(np.minimum(x, 20)).astype(np.int64),
    "category": lambda rng, x, n: rng.integers(5, size=n),
    "other": lambda rng, x, n: np.sqrt(x) + rng.random(n),
    "labels": lambda rng, x, n: x * rng.random(n) > 0.5,
    "trials": lambda rng, x, n: rng.integers(20, 40, n),
    "exposure": lambda rng, x, n: 0.5 + rng.random(n),
    "counts": lambda rng, x, n: rng.integers(1, 4, n),
    "a billion": lambda rng, x, n: np.full(n, 10**9),
    "weights": lambda rng, x, n: 0.5 + rng.random(n),
    "cluster": lambda rng, x, n: rng.integers(max(2, n // ROWS_PER_CLUSTER), size=n),
    "alike rows": lambda rng, x, n: _clusters_of_100(np.log(x) + 2 * rng.standard_normal(n)),
    "2,000 strata": lambda rng, x, n: rng.integers(2000, size=n),
    "chance": lambda rng, x, n: x / (1 + x),
    "before": lambda rng, x, n: x + rng.standard_normal(n),
    "three arms": lambda rng, x, n: rng.integers(3, size=n),
    "strata": lambda rng, x, n: rng.integers(4, size=n),
    "arm": lambda rng, x, n: np.arange(n) % 2,
    "pair": lambda rng, x, n: np.arange(n) // 2,
    "time": lambda rng, x, n: np.arange(n).astype("datetime64[s]").astype("datetime64[us]"),
}


def _clusters_of_100(values):
    """Neighbours in these values. If those are the log values plus twice as much noise, rows correlate by 0.2."""
    return values.argsort().argsort() // 100


@dataclass(frozen=True)
class Shape:
    """`groups` groups of `smallest` to `largest` rows; with `power_law`, their total shared out as 1/rank."""

    smallest: int
    largest: int
    groups: int = 1
    key: str | None = None
    power_law: bool = False
    nulls: bool = False
    ties: bool = False
    columns: int = 1

    @property
    def sizes(self):
        sizes = np.random.default_rng(0).integers(self.smallest, self.largest + 1, self.groups)
        if self.power_law:
            shares = 1 / np.arange(1, self.groups + 1)
            return np.maximum(2, np.round(sizes.sum() * shares / shares.sum())).astype(int)
        return sizes

    @property
    def cells(self):
        return int(self.sizes.sum()) * self.columns

    @property
    def keys(self):
        return list(KEYS[self.key])

    def values(self, column):
        return [column, *(f"{column}{i}" for i in range(1, self.columns))]

    def part(self, share):
        """About this share of the groups and columns, at their full length."""

        def fewer(count):
            return min(count, max(FEWEST_GROUPS, round(count * share)))

        return replace(self, groups=fewer(self.groups), columns=fewer(self.columns))

    def shortened(self, cells):
        """The same groups, with at most about this many values in all."""
        share = min(1, cells / self.cells)
        return replace(self, smallest=round(self.smallest * share), largest=round(self.largest * share))

    def frame(self, host, columns, seed=None):
        """A frame of new data with the keys and the named columns, of which the first holds the values."""
        rng = np.random.default_rng(seed)
        rows = self.cells // self.columns
        data = {}
        if self.key:
            codes = np.roll(_shuffled_codes(self), rng.integers(rows))
            data["key"] = codes
            if self.key == "two columns":
                data["key"], data["subkey"] = np.divmod(codes, 3)
        for name in self.values("x"):
            data[name] = x = np.exp(rng.standard_normal(rows))
            if self.ties:
                np.ceil(x, out=x)
            if self.nulls:
                x[rng.random(rows) < 0.1] = np.nan
        data |= {name: COLUMNS[name](rng, x, rows) for name in columns if name != "x"}
        if "x" not in columns:
            del data["x"]
        if self.key == "string":
            names = pl.Series([f"group {code:07}" for code in range(self.groups)]).gather(codes)
            data["key"] = names if host == "polars" else names.to_pandas()
        if host == "polars":
            return pl.DataFrame(data, nan_to_null=self.nulls)
        return pd.DataFrame(data, copy=False)


@lru_cache(maxsize=4)
def _shuffled_codes(shape):
    """Shuffling costs more than many timed calls, so each new frame rotates one shuffle."""
    return np.random.default_rng(0).permutation(np.repeat(np.arange(shape.groups), shape.sizes))


def one_group(rows, **options):
    return Shape(rows, rows, **options)


def grouped(groups, smallest, largest, key="integer", **options):
    return Shape(smallest, largest, groups, key, **options)
