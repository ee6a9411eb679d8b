"""The experiment that these tests share."""

import numpy as np
import pandas as pd
import pytest

from ci_accessor import Metric
from tests.harness import plain_rows

OF_MOMENTS = {
    "revenue": Metric("x", covariates=["pre", "gappy"]),
    "conversion": Metric("bought"),
    "orders per visit": Metric("orders", "ratio", other="visits", covariates="pre"),
}


def experiment(n=600, seed=0):
    # Legacy streams never change, and figures recorded from other packages rest on this one.
    rng = np.random.RandomState(seed)
    arm, pre, plan = rng.choice(["a", "b"], n), rng.normal(5, 1, n), rng.choice(["free", "plus", "pro"], n)
    visits, bought = 1 + rng.poisson(3, n), rng.random_sample(n) < pre / 12
    return {
        "g": rng.choice(["north", "south"], n),
        "arm": arm,
        "three": rng.choice(["a", "b", "c"], n),
        "pre": pre,
        "gappy": np.where(rng.random_sample(n) < 0.3, np.nan, pre + rng.normal(size=n)),
        "plan": plan,
        "x": pre * np.where(arm == "b", 2.1, 2) + (plan == "pro") + rng.normal(size=n),
        "bought": bought,
        "answer": np.where(bought, "yes", "no"),
        "visits": visits,
        "orders": rng.binomial(visits, np.clip(pre / 15, 0, 1)),
        "store": rng.randint(60, size=n),
        "w": rng.uniform(1, 3, n),
    }


def frame(n=600, seed=0):
    return pd.DataFrame(experiment(n, seed))


def only(table):
    """The one row of a pandas result."""
    (row,) = plain_rows(table.to_dict("records"))
    return row


def ends(row):
    return [row["estimate"], row["lower"], row["upper"]]


def assert_alike(row, other, rel=1e-8):
    names = ("estimate", "lower", "upper", "arm_estimate", "control_estimate", "n")
    assert None not in ends(row)
    assert [row[name] for name in names] == pytest.approx([other[name] for name in names], rel=rel)
