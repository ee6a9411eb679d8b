"""Scores, slopes and functions of frames on Dask and Spark."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.distributed.checks import assert_as_pandas, on
from tests.harness import Dask, call
from tests.models.data import predictions

DATA = predictions(120)
# Only the last partition holds this class.
DATA["animal"][-2:] = DATA["guess"][-1] = "yak"
DATA["day"] = np.datetime64("2024-01-01") + np.arange(120)


@pytest.mark.parametrize(
    ("ask", "column"),
    [
        (call.score(["accuracy", "f1", "kappa"], labels="animal", average="macro"), "guess"),
        (call.score(["auc", "brier"], labels="animal", positive="dog", cluster="user"), "chance"),
        (call.compare(against="guess2", statistic="recall", labels="animal", positive="cat"), "guess"),
        (call.slope("day"), "amount"),
        (call.corr(), ["amount", "forecast", "chance"]),
    ],
    ids=lambda own: getattr(own, "name", ""),
)
def test_the_same_numbers_as_pandas(engine, ask, column):
    assert_as_pandas(engine, DATA, ask, "g", column)


def test_a_function_of_pandas_frames(engine):
    def per_user(rows):
        return {"amount": rows["amount"].sum() / rows["user"].nunique(), "cats": (rows["animal"] == "cat").mean()}

    ask = call.apply(per_user, cluster="user", n_resamples=40)
    assert_as_pandas(engine, DATA, ask, "g", ["amount", "animal", "user"])


@on(Dask)
def test_the_function_gets_the_users_types(engine):
    def outputs(rows):
        kept = list(rows["size"].cat.categories) == [*"SML"] and rows["size"].cat.ordered
        return {"kept": kept and rows["k"].dtype == np.int8 and list(rows) == ["size", "k"]}

    size = pa.array(pd.Categorical(np.resize([*"LS"], 120), [*"SML"], ordered=True))
    data = {"g": DATA["g"], "size": size, "k": DATA["k"].astype(np.int8)}
    assert [row["estimate"] for row in engine(data, call.apply(outputs, n_resamples=40), "g", None)] == [1, 1]
