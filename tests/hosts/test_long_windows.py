"""Long overlapping windows are never written out, yet give what the plain call gives on their rows."""

import numpy as np
import pandas as pd
import pytest

from ci_accessor import ci

CALLS = {
    "mean": lambda ci: ci.mean(),
    "median": lambda ci: ci.median(),
    "p99": lambda ci: ci.quantile(0.99),
    "exact bootstrap": lambda ci: ci.bootstrap("median"),
    "exact bca": lambda ci: ci.bootstrap("p90", method="bca"),
}
WINDOWS = {
    "rolling": (lambda x: x.rolling(250, min_periods=0), lambda end: slice(max(end - 250, 0), end)),
    "expanding": (lambda x: x.expanding(0), lambda end: slice(0, end)),
}


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("call", CALLS)
def test_a_long_window_gives_the_plain_call(call, window):
    rng = np.random.default_rng(0)
    x = pd.Series(rng.lognormal(size=900).round(1)).mask(rng.random(900) < 0.1)
    x[:2], x[300], x[640] = np.nan, 1e12, np.inf
    windows, rows_up_to = WINDOWS[window]
    table = CALLS[call](ci(windows(x)))
    for end in [1, 3, 4, *range(10, 901, 37)]:
        row, want = table.iloc[end - 1], CALLS[call](ci(x[rows_up_to(end)]))
        np.testing.assert_allclose(
            [row["estimate"], row["lower"], row["upper"], row["n"]], [want.estimate, *want, want.n], rtol=1e-9
        )
        assert (row["method"], None if pd.isna(row["note"]) else row["note"]) == (want.method, want.note)
