"""Every default method on a few seeded data sets. To accept a change on purpose:

python -m tests.defaults.snapshots
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from tests.harness import call, plain

PATH = Path(__file__).with_name("snapshots.json")

SHAPES = {
    "normal": lambda rng: rng.normal(10, 2, 80),
    "lognormal": lambda rng: rng.lognormal(0, 1.2, 60),
    "revenue": lambda rng: rng.lognormal(3, 1, 400) * (rng.random(400) < 0.08),
    "ratings": lambda rng: rng.choice([1.0, 2, 3, 4, 5], 36, p=[0.05, 0.05, 0.1, 0.3, 0.5]),
    "drifting": lambda rng: 20 + np.convolve(rng.normal(size=219), 0.8 ** np.arange(20), "valid"),
    "small": lambda rng: rng.gamma(2, 3, 12),
    "tiny": lambda rng: np.array([3.0, 4, 9, 5]),
}


def data_set(name):
    rng = np.random.default_rng(list(SHAPES).index(name))
    x = SHAPES[name](rng)
    row = np.arange(len(x))
    exposure = rng.uniform(0.5, 3, len(x))
    return pd.DataFrame(
        {
            "x": x,
            "y": x / 2 + rng.lognormal(0, 0.5, len(x)),
            "noisy": 1 + 0.45 * np.sqrt(len(x)) * (-1.0) ** row,
            "flag": x + rng.normal(0, x.std(), len(x)) > np.median(x),
            "events": rng.poisson(exposure * rng.gamma(2, 1, len(x))),
            "trials": 30 + row % 7,
            "exposure": exposure,
            "kind": np.array(["p", "q", "r"])[rng.choice(3, len(x), p=[0.6, 0.3, 0.1])],
            "w": rng.uniform(1, 5, len(x)),
            "k": 1 + row % 3,
            "user": row // 2,
            "household": row // 4 * 2 + (row % 4 == 3),
            "firm": np.where(row < len(x) / 2, row % 2, row),
            "rare": row == 2,
            "chance": stats.rankdata(x) / (len(x) + 1),
            "guess": x > np.median(x),
            "region": row % 2,
            "arm": np.where(row % 4 == 3, "new", "old"),
            "side": np.where(row % 2, "new", "old"),
        }
    )


DESIGNS = [{"weights": "w"}, {"cluster": "user"}, {"cluster": "firm"}, {"strata": "region"}, {"counts": "k"}]
TAKE_A_DESIGN = [
    ("x", call.mean()),
    ("x", call.median()),
    ("x", call.ratio("y")),
    ("y", call.geometric_mean()),
    ("flag", call.proportion()),
    ("kind", call.shares()),
    ("events", call.rate(exposure="exposure")),
    ("x", call.bootstrap("mean")),
    ("x", call.bootstrap("median")),
    ("x", call.bootstrap("std")),
]
COMPARED = [
    ("x", call.compare("arm", "old")),
    ("flag", call.compare("arm", "old")),
    ("x", call.compare("arm", "old", "ratio", other="y")),
    ("events", call.compare("arm", "old", "rate", exposure="exposure")),
    ("y", call.compare("arm", "old", "geometric_mean")),
    ("x", call.compare("arm", "old", "std")),
    ("x", call.compare("arm", "old", "median")),
    ("x", call.compare("arm", "old", "p90")),
    ("x", call.compare("arm", "old", "gini")),
    ("x", call.compare("arm", "old", cluster="household")),
    ("x", call.compare("arm", "old", cluster="firm")),
    ("x", call.compare("arm", "old", weights="w")),
    ("x", call.compare("arm", "old", covariates="y")),
    ("x", call.compare("arm", "old", sequential=500)),
    ("x", call.compare("arm", "old", "auc", labels="flag")),
    ("x", call.compare("side", "old", paired="user")),
    ("flag", call.compare("side", "old", paired="user")),
    ("x", call.compare("side", "old", "median", paired="user")),
]


def midrange_of_quartiles(values, axis):
    return np.quantile(values, [0.25, 0.75], axis=axis).mean(axis=0)


CALLS = [
    *TAKE_A_DESIGN,
    *((column, ask.using(**design)) for column, ask in TAKE_A_DESIGN for design in DESIGNS),
    *((column, ask.using(effect=effect)) for column, ask in COMPARED for effect in ("difference", "lift")),
    ("x", call.mean(population=1000)),
    ("x", call.mean(alternative="less")),
    ("x", call.quantile(0.9)),
    ("x", call.var()),
    ("x", call.std()),
    ("x", call.trimmed_mean(0.1)),
    ("x", call.ratio("noisy")),
    ("x", call.corr("y")),
    ("x", call.corr("y", kind="spearman")),
    ("flag", call.corr("rare")),
    ("x", call.slope("y")),
    ("x", call.auc("flag")),
    *((column, call.total(weights="w")) for column in ("x", "flag", "rare")),
    ("x", call.bootstrap("total", weights="w")),
    ("rare", call.proportion(cluster="user")),
    ("flag", call.rate(exposure="exposure")),
    ("x", call.compare("arm", "old", effect="hedges_g")),
    ("flag", call.compare("arm", "old", effect="odds_ratio")),
    ("guess", call.score(["accuracy", "precision", "recall", "f1", "mcc"], labels="flag")),
    ("chance", call.score(["brier", "log_loss", "average_precision"], labels="flag")),
    ("x", call.score(["mae", "rmse", "r2"], labels="y")),
    ("events", call.proportion(trials="trials")),
    *(("x", call.bootstrap(name)) for name in ("p90", "var", "iqr", "mad", "skew", "kurtosis", "cv", "gini")),
    *(("x", call.bootstrap(name, other="y")) for name in ("ratio", "corr")),
    *(("x", call.bootstrap(name, block="auto")) for name in ("mean", "median", "std")),
    ("y", call.bootstrap("geometric_mean")),
    ("x", call.bootstrap("trimmed_mean", trim=0.1)),
    ("x", call.bootstrap("auc", labels="flag")),
    ("events", call.bootstrap("rate", exposure="exposure")),
    ("x", call.bootstrap(midrange_of_quartiles, n_resamples=999)),
]


def rounded(value):
    value = plain(value)
    return float(f"{value:.10g}") if isinstance(value, float) else value


def snapshot(name):
    """For each call on this data set, the estimate, bounds, method and note of each row."""
    frame, fields = data_set(name), ["estimate", "lower", "upper", "method", "note"]
    return {
        f"{name}: {column}.{ask}": [list(map(rounded, row)) for row in ask(frame.ci[column])[fields].to_numpy()]
        for column, ask in CALLS
    }


if __name__ == "__main__":
    lines = (f"{json.dumps(key)}: {json.dumps(rows)}" for name in SHAPES for key, rows in snapshot(name).items())
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
