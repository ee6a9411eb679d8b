"""Whole jobs beside the tool that people use for each: experiments, surveys, model scores and functions of frames.

A row's label is like "Scores | precision, recall and F1 | polars".
"""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import rapidstats
import svy
import tea_tasting as tt
from scipy import special

from benchmarks import console
from benchmarks.console import Table, number, verdict
from benchmarks.speed.helpers.timing import Timing
from ci_accessor import Metric

RESAMPLES = 9999
HOSTS = {"pandas": pd.DataFrame, "polars": pl.DataFrame}
METRICS = {
    "revenue": Metric("revenue", covariates="before"),
    "orders": Metric("orders"),
    "orders per visit": Metric("orders", "ratio", other="visits"),
}
EXPERIMENT = tt.Experiment(
    revenue=tt.Mean("revenue", "before"), orders=tt.Mean("orders"), per_visit=tt.RatioOfMeans("orders", "visits")
)
MARGIN = (pl.col("x") - pl.col("y")).sum() / pl.col("x").sum()


@dataclass(frozen=True)
class Job:
    """`ours` and `peer` take a frame. The peer does 1 / `scale` of the work. Both return the bounds of one interval."""

    name: str
    data: Callable
    ours: Callable
    peer: Callable | None = None
    goal: float | dict | None = None
    scale: float = 1
    peer_host: str | None = None
    hosts: tuple = tuple(HOSTS)


def grouped(frame, key):
    return (frame.groupby(key) if isinstance(frame, pd.DataFrame) else frame.group_by(key, maintain_order=False)).ci


def first(table, key=None):
    """The bounds of the first row, or of the first with 0 in a key."""
    if isinstance(table, pl.DataFrame):
        table = table if key is None else table.filter(pl.col(key) == 0)
        return table["lower"][0], table["upper"][0]
    return table["lower"].iloc[0], table["upper"].iloc[0]


def users(rng, n=5_000_000):
    before, visits = rng.gamma(2, 10, n), 1 + rng.poisson(2, n)
    columns = {"variant": rng.integers(2, size=n), "segment": rng.integers(50, size=n), "visits": visits}
    return columns | {"before": before, "revenue": before + rng.gamma(2, 10, n), "orders": rng.binomial(visits, 0.25)}


def named_users(rng):
    columns = users(rng)
    return columns | {"variant": pl.Series(["control", "treatment"]).gather(columns["variant"])}


def readout(frame, control=0):
    return frame.compare("variant", control, METRICS, effect=["difference", "lift"])


def tasted(frame):
    found = EXPERIMENT.analyze(frame)["revenue"]
    return found.effect_size_ci_lower, found.effect_size_ci_upper


def tasted_segments(frame):
    return [tasted(frame.filter(pl.col("segment") == at)) for at in range(50)][0]


def survey(subgroups, rng, n=1_000_000):
    cluster = rng.integers(2000, size=n)
    columns = {"cluster": cluster, "stratum": cluster // 4, "group": rng.integers(subgroups, size=n)}
    return columns | {"w": 1 + rng.random(n), "x": rng.normal(size=n)}


def subgroup_means(frame):
    return first(grouped(frame, "group")["x"].mean(weights="w", strata="stratum", cluster="cluster"), "group")


def svy_means(frame):
    found = svy.Sample(frame, svy.Design(stratum="stratum", psu="cluster", wgt="w")).estimation.mean("x", by="group")
    return next((own.lci, own.uci) for own in found.estimates if str(own.by_level[0]) == "0")


def predictions(rng, n=100_000):
    y, x = rng.random(n) < 0.3, rng.normal(size=n)
    score = special.expit(1.5 * y + x - 1)
    return {"y": y, "score": score, "class": score > 0.5, "x": x, "fitted": x + rng.normal(0, 0.5, n)}


def scored(column, names, labels, frame):
    return [first(frame.ci[column].bootstrap(name, labels=labels, method="percentile")) for name in names][0]


def rapid(name, column, labels, frame, resamples):
    found = getattr(rapidstats.Bootstrap(iterations=resamples, sampling_method="poisson"), name)(
        frame[labels], frame[column]
    )
    return getattr(found, "precision", found)[::2]


def score_job(title, names, theirs, column, labels, goal, resamples):
    ours, peer = partial(scored, column, names, labels), partial(rapid, theirs, column, labels, resamples=resamples)
    return Job(title, predictions, ours, peer, goal, RESAMPLES / resamples, "polars")


def rows(n, groups, rng):
    x = rng.lognormal(size=n)
    columns = {"x": x, "y": x * rng.random(n), "w": 0.5 + rng.random(n), "group": rng.integers(groups, size=n)}
    columns |= {"cluster": rng.integers(n // 10, size=n), "trials": rng.integers(20, 40, n)}
    order = rng.permutation(n)
    return columns | {"hits": rng.integers(20, size=n), "arm": order % 2, "pair": order // 2}


def margin(frame):
    return (frame["x"] - frame["y"]).sum() / frame["x"].sum()


def resampled_by_hand(frame, function, resamples):
    if isinstance(frame, pd.DataFrame):
        part = frame.loc[frame["group"] == 0, ["x", "y"]]
        draw = partial(part.sample, frac=1, replace=True)
    else:
        part = frame.filter(pl.col("group") == 0).select("x", "y")
        draw = partial(part.sample, fraction=1, with_replacement=True)
    return np.quantile([function(draw()) for _ in range(resamples)], [0.025, 0.975])


def bare(formula, *names):
    """A normal interval from the estimate and standard error that a formula in NumPy gives."""

    def interval(frame):
        estimate, error = formula(*(frame[name].to_numpy() for name in names))
        return estimate - 1.96 * error, estimate + 1.96 * error

    return interval


def ratio_of_sums(top, bottom):
    estimate = top.sum() / bottom.sum()
    return estimate, np.sqrt(np.sum((top - estimate * bottom) ** 2)) / bottom.sum()


def paired(x, arm, pair):
    arms = [(x[arm == at], pair[arm == at]) for at in (1, 0)]
    differences = arms[0][0] - arms[1][0][pd.Index(arms[1][1]).get_indexer(arms[0][1])]
    return differences.mean(), differences.std() / np.sqrt(len(differences))


def std(x):
    squares = (x - x.mean()) ** 2
    return np.sqrt(squares.mean()), squares.std() / np.sqrt(4 * squares.sum())


def corr(x, y):
    x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
    r = np.mean(x * y)
    return r, np.std(x * y - r * (x * x + y * y) / 2) / np.sqrt(len(x))


def slope(y, x):
    x, y = x - x.mean(), y - y.mean()
    return ratio_of_sums(x * y, x * x)


def closed(name, column, call, formula):
    return Job(name, MILLION, lambda frame: first(call(frame.ci[column])), formula, 0.5)


def alone(name, data, *arguments, **keywords):
    return Job(name, data, lambda frame: first(frame.ci["x"].bootstrap(*arguments, **keywords)))


LONG, MILLION, STORES = partial(rows, 100_000, 1), partial(rows, 1_000_000, 1), partial(rows, 100_000, 200)
SECTIONS = {
    "Readouts": [
        Job("three metrics", users, lambda frame: first(readout(frame.ci)), tasted, {"pandas": 8, "polars": 2}),
        Job("arms named by text", named_users, lambda frame: first(readout(frame.ci, "control")), tasted, 2),
        Job(
            "50 segments",
            users,
            lambda frame: first(readout(grouped(frame, "segment")), "segment"),
            tasted_segments,
            6,
            peer_host="polars",
        ),
    ],
    "Surveys": [
        Job(f"{count:,} subgroups", partial(survey, count), subgroup_means, svy_means, goal, peer_host="polars")
        for count, goal in ((50, 8), (1000, 100))
    ],
    "Scores": [
        score_job(
            "precision, recall and F1", ("precision", "recall", "f1"), "confusion_matrix", "class", "y", 300, 299
        ),
        score_job("RMSE", ("rmse",), "root_mean_squared_error", "fitted", "x", 150, 299),
        score_job("R2", ("r2",), "r2", "fitted", "x", 150, 299),
        score_job("Brier", ("brier",), "brier_loss", "score", "y", 150, 299),
        score_job("AUC", ("auc",), "roc_auc", "score", "y", 40, 99),
        score_job("average precision", ("average_precision",), "average_precision", "score", "y", 40, 39),
    ],
    "Bootstraps": [
        alone("np.median", LONG, np.median),
        alone("median", LONG, "median"),
        alone("weighted median", LONG, "median", weights="w"),
        alone("clustered p90", LONG, "p90", cluster="cluster"),
        alone("trimmed mean", LONG, "trimmed_mean", trim=0.1),
        alone("mean in 2,000 strata", partial(rows, 2_000_000, 2000), "mean", strata="group"),
    ],
    "Functions": [
        Job(
            "an expression in 200 groups",
            STORES,
            lambda frame: first(grouped(frame, "group")[["x", "y"]].apply(margin=MARGIN, n_resamples=999), "group"),
            partial(resampled_by_hand, function=lambda part: part.select(MARGIN).item(), resamples=999),
            10,
            200,
            hosts=("polars",),
        ),
        Job(
            "a function of 500 rows",
            partial(rows, 500, 1),
            lambda frame: first(frame.ci[["x", "y"]].apply(margin, n_resamples=1999)),
            partial(resampled_by_hand, function=margin, resamples=1999),
            1.5,
        ),
    ],
    "Closed forms": [
        closed("weights", "x", lambda x: x.mean(weights="w"), bare(lambda x, w: ratio_of_sums(w * x, w), "x", "w")),
        closed("trials", "hits", lambda x: x.proportion(trials="trials"), bare(ratio_of_sums, "hits", "trials")),
        closed("pairs", "x", lambda x: x.compare("arm", 0, paired="pair"), bare(paired, "x", "arm", "pair")),
        closed("std", "x", lambda x: x.std(), bare(std, "x")),
        closed("corr", "x", lambda x: x.corr("y"), bare(corr, "x", "y")),
        closed("slope", "y", lambda y: y.slope("x"), bare(slope, "y", "x")),
    ],
}


def frame_of(columns, host):
    frame = pl.DataFrame(columns)
    return frame if host == "polars" else frame.to_pandas()


def measure(job, host, repeats):
    """The medians of both sides' times on new data, and how far apart their bounds are, as a share of the width."""
    ours, theirs, apart = [], [], None
    for turn in range(repeats + 1):
        columns = job.data(np.random.default_rng())
        found = []
        for call, own_host, times in ((job.ours, host, ours), (job.peer, job.peer_host or host, theirs)):
            # The first turn warms up. A slow peer needs no second.
            if call is not None and (call is job.ours or not times or times[0] < 2):
                frame, start = frame_of(columns, own_host), time.perf_counter()
                found.append(np.array(call(frame), float))
                times.append(time.perf_counter() - start)
        if turn == 0 and job.peer is not None:
            apart = np.abs(found[0] - found[1]).max() / np.ptp(found[1])
    return statistics.median(ours[1:]), statistics.median(theirs[1:] or theirs or [np.nan]) * job.scale, apart


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="timed calls for each median (3)")
    options = parser.parse_args()
    console.print_machine("tea-tasting", "svy", "rapidstats")
    for title, jobs in SECTIONS.items():
        table = Table(title, "Job", "Host", "Ours", "Peer", "Times faster", "Target", "Met", "Bounds apart")
        for job, host in ((job, host) for job in jobs for host in job.hosts):
            if console.selected(options.filters, title, job.name, host):
                ours, theirs, apart = measure(job, host, options.repeats)
                goal, cells = job.goal[host] if isinstance(job.goal, dict) else job.goal, [""] * 5
                if job.peer is not None:
                    ratio, peer = theirs / ours, Timing(theirs, job.scale > 1)
                    cells = [peer, number(ratio), number(goal), verdict(ratio >= goal), f"{apart:.0%}"]
                table.add(job.name, host, Timing(ours), *cells)


if __name__ == "__main__":
    sys.exit(main())
