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
    peer: Callable | tuple
    goal: float | dict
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
    found = [tasted(frame.filter(pl.col("segment") == at)) for at in range(50)]
    return found[0]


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
    found = [first(frame.ci[column].bootstrap(name, labels=labels)) for name in names]
    return found[0]


def rapid(name, column, labels, resamples, sampling, frame):
    found = getattr(rapidstats.Bootstrap(resamples, sampling_method=sampling), name)(frame[labels], frame[column])
    return getattr(found, "precision", found)[::2]


def score_job(title, names, theirs, column, labels, goal, resamples):
    """rapidstats kills the process at a few thousand resamples, so its time is scaled."""
    peers = tuple(partial(rapid, theirs, column, labels, resamples, own) for own in ("poisson", "multinomial"))
    return Job(title, predictions, partial(scored, column, names, labels), peers, goal, RESAMPLES / resamples, "polars")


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


LONG, MILLION, STORES = partial(rows, 100_000, 1), partial(rows, 1_000_000, 1), partial(rows, 100_000, 200)
READOUT = {"pandas": 8, "polars": 2}
SECTIONS = {
    "Readouts": [
        Job("three metrics", users, lambda frame: first(readout(frame.ci)), tasted, READOUT),
        Job("arms named by text", named_users, lambda frame: first(readout(frame.ci, "control")), tasted, READOUT),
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
    "Functions": [
        Job(
            "np.median beside the named statistic",
            LONG,
            lambda frame: first(frame.ci["x"].bootstrap(np.median)),
            lambda frame: first(frame.ci["x"].bootstrap("median")),
            0.9,
        ),
        Job(
            "an expression in 200 groups",
            STORES,
            lambda frame: first(grouped(frame, "group")[["x", "y"]].apply(margin=MARGIN), "group"),
            partial(resampled_by_hand, function=lambda part: part.select(MARGIN).item(), resamples=RESAMPLES),
            10,
            200,
            hosts=("polars",),
        ),
        Job(
            "a function of 500 rows",
            partial(rows, 500, 1),
            lambda frame: first(frame.ci[["x", "y"]].apply(margin)),
            partial(resampled_by_hand, function=margin, resamples=RESAMPLES),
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
    """Our median time on new data, the fastest peer's, and how far apart the bounds are, as a share of the width."""
    peers = job.peer if isinstance(job.peer, tuple) else (job.peer,)
    sides = [(job.ours, host), *((peer, job.peer_host or host) for peer in peers)]
    times, bounds = [[] for _ in sides], []
    for _ in range(repeats + 1):
        columns = job.data(np.random.default_rng())
        for (call, own_host), own in zip(sides, times, strict=True):
            if call is job.ours or not own or own[0] < 2:  # The first turn warms up. A slow peer needs no second.
                frame, start = frame_of(columns, own_host), time.perf_counter()
                bounds.append(np.array(call(frame), float))
                own.append(time.perf_counter() - start)
    ours, *theirs = (statistics.median(own[1:] or own) for own in times)
    return ours, min(theirs) * job.scale, np.abs(bounds[0] - bounds[1]).max() / np.ptp(bounds[1])


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="timed calls for each median (3)")
    options = parser.parse_args()
    console.print_machine("tea-tasting", "svy", "rapidstats")
    for title, jobs in SECTIONS.items():
        table = Table(title, "Job", "Host", "Ours", "Peer", "Times faster", "Target", "Met", "Bounds apart")
        for job, host in ((own, host) for own in jobs for host in own.hosts):
            if console.selected(options.filters, title, job.name, host):
                ours, theirs, apart = measure(job, host, options.repeats)
                goal, ratio = job.goal[host] if isinstance(job.goal, dict) else job.goal, theirs / ours
                cells = Timing(theirs, job.scale > 1), number(ratio), number(goal), verdict(ratio >= goal)
                table.add(job.name, host, Timing(ours), *cells, f"{apart:.0%}")


if __name__ == "__main__":
    sys.exit(main())
