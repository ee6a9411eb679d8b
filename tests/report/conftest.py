from collections.abc import Iterator

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest


@pytest.fixture(autouse=True)
def figures() -> Iterator[None]:
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def visits() -> pd.DataFrame:
    rng, n = np.random.default_rng(0), 1800
    keys = {"site": np.repeat(["north", "south"], n // 2), "variant": list("ABC") * (n // 3)}
    values = {"revenue": rng.gamma(4, 5000, n), "ms": rng.lognormal(4, 0.5, n), "stayed": rng.random(n) < 0.4}
    return pd.DataFrame(keys | {"week": rng.integers(1, 5, n)} | values)


@pytest.fixture(params=["pandas", "as_index=False", "polars", "lazy"])
def compute(request, visits):
    """Applies a call to the `.ci` of `visits`, grouped by some keys, and gives the table in memory."""

    def run(keys, call):
        if request.param in ("pandas", "as_index=False"):
            return call(visits.groupby(keys, as_index=request.param == "pandas").ci)
        frame = pl.from_pandas(visits)
        return call((frame.lazy() if request.param == "lazy" else frame).group_by(keys).ci).lazy().sort(keys).collect()

    return run
