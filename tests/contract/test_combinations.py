"""Random combinations of statistic, method and design, on groups that are tiny, tied, missing or extreme."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ci_accessor import ci

VALUES = [
    lambda rng, n: rng.lognormal(size=n),
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: np.full(n, 0.1),
    lambda rng, n: rng.integers(2, size=n) * 1.0,
    lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.2),
    lambda rng, n: np.where(rng.random(n) < 0.7, np.nan, rng.random(n)),
    lambda rng, n: np.append(rng.random(n - 1), np.inf),
    lambda rng, n: np.append(rng.random(n - 1), 1e12),
    lambda rng, n: rng.random(n) * 1e300,
    lambda rng, n: rng.random(n) * 1e-300,
]
STATISTICS = {
    **{name: ("x", {}) for name in ("mean", "median", "p90", "std", "geometric_mean", "iqr", "mad", "cv", "gini")},
    "trimmed_mean": ("x", {"trim": 0.2}),
    "ratio": ("x", {"other": "y"}),
    "corr": ("x", {"other": "y"}),
    "auc": ("x", {"labels": "flag"}),
    "rate": ("events", {"exposure": "y"}),
    "proportion": ("flag", {}),
    np.average: ("x", {}),
}
DESIGNS = [
    {},
    {"counts": "events"},
    {"weights": "y"},
    {"cluster": "user", "method": "percentile"},
    {"strata": "region", "weights": "y", "alternative": "less"},
]


def awkward_groups(rng):
    sizes = rng.choice([1, 2, 3, 5, 12, 45, 90], len(VALUES))
    n = sizes.sum()
    return pd.DataFrame(
        {
            "g": np.arange(len(sizes)).repeat(sizes),
            "x": np.concatenate([make(rng, size) for make, size in zip(VALUES, sizes, strict=True)]),
            "y": rng.random(n) + 0.1,
            "flag": rng.random(n) < 0.3,
            "events": rng.poisson(1, n),
            "user": rng.integers(20, size=n),
            "region": rng.integers(2, size=n),
            "arm": np.arange(n) % 2,
        }
    )


@pytest.mark.parametrize("compared", [False, True], ids=["bootstrap", "compare"])
@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: "+".join(design))
@pytest.mark.parametrize("statistic", STATISTICS, ids=lambda statistic: getattr(statistic, "__name__", statistic))
def test_every_group_gets_one_answer_or_a_note(statistic, design, compared):
    column, keywords = STATISTICS[statistic]
    keywords = {**keywords, **design, "n_resamples": 199}

    def run(groups):
        accessor = ci(groups)[column]
        return (
            accessor.compare("arm", 0, statistic, **keywords) if compared else accessor.bootstrap(statistic, **keywords)
        )

    frame = awkward_groups(np.random.default_rng([list(STATISTICS).index(statistic), DESIGNS.index(design)]))
    assert run(frame.head(0).groupby("g")).empty
    table = run(frame.groupby("g")).reset_index()
    wanted = ["upper"] if "alternative" in design else ["lower", "upper"]
    assert table["note"][~np.isfinite(table[wanted]).all(axis=1)].notna().all()

    # With strata the groups are subgroups of one sample, and so all of them matter.
    kept = set(frame["g"] if "strata" in design else frame["g"][frame["g"] % 3 != 0])
    some = frame[frame["g"].isin(kept)].sample(frac=1, random_state=0)
    again = run(pl.from_pandas(some).lazy().group_by("g")).collect().sort("g")
    numbers = ["estimate", "lower", "upper", "n"]
    np.testing.assert_allclose(again[numbers].to_numpy(), table[table["g"].isin(kept)][numbers], rtol=1e-9, atol=1e-13)
