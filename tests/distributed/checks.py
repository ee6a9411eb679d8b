"""Data and assertions that the engines' tests share."""

import numpy as np
import pytest

from tests.contract.checks import sample
from tests.harness import Pandas


def on(host):
    """Run a test that takes `engine` on this one alone."""
    return pytest.mark.parametrize("engine", [host], indirect=True)


def uneven(large=30_000):
    """Group a is past the lowered limits, and b is not."""
    data, rng = sample(large, 300), np.random.default_rng(1)
    n = len(data["x"])
    data["x"][::50] = np.nan
    return data | {
        "tied": rng.poisson(2, n),
        "sparse": np.where(rng.random(n) < 0.002, data["y"], np.nan),
        "user": rng.integers(n // 4, size=n),
        "arm": rng.choice(["a", "b", "c"], n),
    }


def assert_as_pandas(host, data, ask, by="g", column="x"):
    rows, expected = (each(data, ask, by, column) for each in (host, Pandas()))
    assert len(rows) == len(expected) > 0
    for row, wanted in zip(rows, expected, strict=True):
        assert row == {name: pytest.approx(v, rel=1e-9) if isinstance(v, float) else v for name, v in wanted.items()}
