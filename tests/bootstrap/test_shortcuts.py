"""The routes for long groups, beside the one that reads every row of the same resamples."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import ci_accessor  # noqa: F401
from ci_accessor.bootstrap import by_counts, shortcuts

ROWS = 8000
STATISTICS = [
    ("median", {}),
    ("p90", {}),
    ("quantile", {"q": 0.001}),
    ("iqr", {}),
    ("trimmed_mean", {"trim": 0.1}),
    ("trimmed_mean", {"trim": 0}),
    ("trimmed_mean", {"trim": 0.49}),
]
DESIGNS = [
    {"weights": "w"},
    {"cluster": "c"},
    {"cluster": "few"},
    {"cluster": "c", "counts": "k", "weights": "w"},
    {"cluster": "c", "strata": "s", "population": "N"},
    {"weights": "w", "counts": "many"},
    {"strata": "s"},
    {"cluster": "few", "strata": "s"},
]
VALUES = {
    "plain": lambda x: x,
    "tied": lambda x: np.round(x, 1),
    "far from zero": lambda x: x + 1e9,
    "with outliers": lambda x: np.where(x > 30, np.inf, np.where(x < 0.04, -1e308, x)),
}


def frame(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    cluster = rng.integers(rows // 5, size=rows)
    x = np.exp(rng.normal(size=rows) + 0.3 * rng.normal(size=rows)[cluster])
    columns = {"x": x, "w": rng.lognormal(0, 0.4, rows), "c": cluster, "few": rng.integers(30, size=rows)}
    columns |= {"s": cluster % 3, "N": rows * (1 + cluster % 3), "k": rng.integers(1, 4, rows)}
    return pd.DataFrame(columns | {"many": rng.integers(100, 200, rows), "y": x * rng.lognormal(size=rows) > 2})


def both_ways(df, route, statistic, resamples, **keywords):
    """The replicates as they come and from all rows, and whether `route` was taken."""

    def replicates():
        return df.ci["x"].replicates(statistic, n_resamples=resamples, **keywords)["estimate"].to_numpy()

    taken, choose = [], by_counts.RankResampler._route
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(by_counts.RankResampler, "_route", lambda *given: taken.append(choose(*given)) or taken[-1])
        quick = replicates()
        patch.setattr(by_counts, "FEWEST_FOR_SHORTCUTS", np.inf)
        return quick, replicates(), isinstance(taken[0], route)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(STATISTICS), st.sampled_from(DESIGNS), st.sampled_from(list(VALUES)), st.integers(0, 99))
def test_rows_near_the_cuts_give_the_same_replicates(statistic, design, values, seed):
    df = frame(seed).assign(x=lambda df: VALUES[values](df["x"]))
    quick, full, taken = both_ways(df, shortcuts.NearCuts, statistic[0], 100, **statistic[1], **design)
    np.testing.assert_allclose(quick, full, rtol=1e-11)
    assert taken or values == "with outliers"


@pytest.mark.parametrize(("statistic", "keywords"), STATISTICS[1::3])
def test_a_resample_whose_cut_is_out_of_reach_reads_all_rows(monkeypatch, statistic, keywords):
    monkeypatch.setattr(shortcuts, "_REACH", 0.5)
    quick, full, taken = both_ways(frame(0), shortcuts.NearCuts, statistic, 200, weights="w", **keywords)
    assert taken
    np.testing.assert_allclose(quick, full, rtol=1e-11)


@pytest.mark.parametrize("statistic", ["auc", "average_precision"])
@pytest.mark.parametrize("design", [{}, {"weights": "w"}, {"cluster": "c", "strata": "s"}], ids=str)
def test_a_projection_is_within_the_noise_of_resampling(statistic, design):
    quick, full, taken = both_ways(frame(1, 30_000), shortcuts.Projection, statistic, 300, labels="y", **design)
    assert taken
    assert np.sqrt(np.mean((quick - full) ** 2)) < 0.03 * full.std()


def test_a_rare_class_is_not_projected():
    df = frame(2).assign(y=lambda df: df["x"] * df["w"] > 25)
    assert 5 < df["y"].sum() < 40
    quick, full, taken = both_ways(df, shortcuts.Projection, "average_precision", 300, labels="y")
    assert not taken
    np.testing.assert_array_equal(quick, full)


def test_shifts_within_strata_vary_as_independent_draws_do():
    df = frame(3, 1500).assign(x=lambda df: df["x"] + df["s"])
    ours = df.ci["x"].replicates("trimmed_mean", trim=0.2, strata="s", n_resamples=4000)["estimate"]
    rng, strata = np.random.default_rng(0), [rows.to_numpy() for _, rows in df.groupby("s")["x"]]
    naive = stats.trim_mean(np.hstack([rng.choice(own, (4000, len(own))) for own in strata]), 0.2, axis=1)
    assert ours.std() == pytest.approx(naive.std(), rel=0.06)
    assert ours.mean() == pytest.approx(naive.mean(), abs=0.1 * naive.std())
