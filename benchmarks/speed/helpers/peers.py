"""Other libraries' bootstraps, each at its cheapest method and with its built-in statistic if it has one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars_statistics
import rapidstats
from arch.bootstrap import CircularBlockBootstrap, IIDBootstrap
from foostrap import foostrap
from scipy import stats

LIBRARIES = ("foostrap", "polars-statistics", "rapidstats", "arch", "statsmodels")
DRAWS_PER_BATCH = 2**17  # SciPy is fastest when a batch stays in the cache.
RAPIDSTATS_MOST_RESAMPLES = 300  # Version 0.4.2 kills the process at 1,000 to 3,000 resamples.


@dataclass(frozen=True)
class Peer:
    """`run` takes a frame of `host`, its keys, the value columns, the companions and the resamples.

    It returns lower and upper bounds in the order of the keys. A peer that is `divisible` does the same
    work for every group and resample, so that its time can be scaled from a part.
    """

    name: str
    run: Callable
    host: str = "pandas"
    divisible: bool = True
    most_resamples: int | None = None


def looped(name, interval, **options):
    """A peer that calls `interval` on the NumPy arrays of each group and column."""

    def run(frame, keys, values, companions, resamples):
        groups = [rows for _, rows in sorted(frame.groupby(keys).indices.items())] if keys else [slice(None)]
        others = [frame[column].to_numpy() for column in companions]
        extra = [resamples] if resamples else []
        bounds = []
        for column in values:
            x = frame[column].to_numpy()
            for rows in groups:
                arrays = [array[rows] for array in (x, *others)]
                if x.dtype.kind == "f" and (missing := np.isnan(arrays[0])).any():
                    arrays = [array[~missing] for array in arrays]
                bounds.append(interval(*arrays, *extra))
        return bounds

    return Peer(name, run, **options)


def as_given(*arrays):
    return arrays


def side_by_side(*arrays):
    return (np.column_stack(arrays),)


def arms(x, arm):
    return x[arm == 1], x[arm == 0]


def cluster_sums(x, cluster):
    """No peer knows clusters, but a clustered mean is a ratio of the clusters' sums and sizes."""
    sizes = np.bincount(cluster)
    return side_by_side(np.bincount(cluster, x)[sizes > 0], sizes[sizes > 0].astype(float))


def with_foostrap(statistic, prepare=as_given, q=0.5):
    def interval(*arguments):
        *arrays, resamples = arguments
        samples = prepare(*arrays)
        return foostrap(*samples, statistic=statistic, q=q, boot_samples=resamples, ci_method="percentile").ci

    return looped("foostrap", interval)


def with_scipy(statistic, prepare=as_given, method="percentile", paired=True):
    def interval(*arguments):
        *arrays, resamples = arguments
        samples = prepare(*arrays)
        return stats.bootstrap(
            samples,
            statistic,
            n_resamples=resamples,
            batch=max(1, DRAWS_PER_BATCH // len(arrays[0])),
            paired=paired and len(samples) > 1,
            method=method,
        ).confidence_interval

    # BCa's jackknife costs the same whatever the number of resamples.
    return looped("SciPy", interval, divisible=method != "BCa")


def with_arch(statistic, block=None):
    def interval(*arguments):
        *arrays, resamples = arguments
        scheme = CircularBlockBootstrap(block, *arrays) if block else IIDBootstrap(*arrays)
        return scheme.conf_int(statistic, resamples, method="percentile").ravel()

    return looped("arch", interval)


def with_rapidstats_auc(sampling):
    def interval(x, labels, resamples):
        lower, _, upper = rapidstats.Bootstrap(resamples, sampling_method=sampling).roc_auc(labels, x)
        return lower, upper

    return looped("rapidstats", interval, most_resamples=RAPIDSTATS_MOST_RESAMPLES)


def with_polars_statistics(statistic, block=None):
    def expression(column, resamples):
        if block:
            return polars_statistics.bootstrap_mean_ci(column, resamples, block_length=block)
        return polars_statistics.bootstrap_ci(column, statistic, resamples)

    def run(frame, keys, values, companions, resamples):
        expressions = [expression(column, resamples).alias(column) for column in values]
        table = frame.group_by(keys).agg(expressions).sort(keys) if keys else frame.select(expressions)
        return np.vstack([table[name].struct.unnest()["ci_lower", "ci_upper"].to_numpy() for name in values])

    return Peer("polars-statistics", run, host="polars")
