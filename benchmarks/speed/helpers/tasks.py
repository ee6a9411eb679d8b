"""Every statistic, method and design that is timed, with its peers."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.calls import Call
from benchmarks.speed.helpers import array_statistics as arrays
from benchmarks.speed.helpers import by_hand, peers
from benchmarks.speed.helpers.array_statistics import TRIM
from benchmarks.speed.helpers.peers import (
    looped,
    side_by_side,
    with_arch,
    with_foostrap,
    with_polars_statistics,
    with_scipy,
)

BLOCK = 10


@dataclass(frozen=True)
class Task:
    """A call on `column`, and the peers that do the same job.

    `method` is the peers' method, which ours is given when the two are checked against each other.
    `resampled` work is a bootstrap; it is `heavy` where we too must touch every row in every resample.
    """

    call: Call
    peers: tuple
    column: str = "x"
    method: str | None = None
    resampled: bool = False
    heavy: bool = False
    also_reads: tuple = ()

    @property
    def columns(self):
        return [self.column, *self.call.companions, *self.also_reads]

    def peers_on(self, host):
        """A bootstrap meets every peer; a closed form, those on its own host if there are any."""
        own = tuple(peer for peer in self.peers if peer.host == host)
        return own if own and not self.resampled else self.peers


def resampled(call, *others, method="percentile", **options):
    return Task(call, others, method=method, resampled=True, **options)


def closed(call, interval, column="x"):
    return Task(call, (looped("by hand", interval),), column)


def bootstrap(statistic, **keywords):
    return Call("bootstrap", statistic, **keywords)


def compare(**keywords):
    return Call("compare", by="arm", control=0, **keywords)


def _general(statistic):
    return with_scipy(statistic), with_arch(statistic)


_MEANS = (with_foostrap("mean"), with_polars_statistics("mean"), with_scipy(np.mean))
_MEDIANS = (with_foostrap("quantile"), with_polars_statistics("median"), with_scipy(np.median))
_STDS = (with_foostrap("std"), with_polars_statistics("std"), with_scipy(partial(np.std, ddof=1)))
_RATIO = with_foostrap("ratio", side_by_side)

MEAN = resampled(bootstrap("mean"), *_MEANS)
MEDIAN = resampled(bootstrap("median"), *_MEDIANS)
OF_SUMS = (
    resampled(bootstrap("std"), *_STDS),
    resampled(bootstrap("ratio", other="other"), _RATIO),
    resampled(bootstrap("corr", other="other"), with_foostrap("pearson", side_by_side)),
    resampled(bootstrap("mean", weights="weights"), with_foostrap("wmean", side_by_side)),
    resampled(bootstrap("mean", cluster="cluster"), with_foostrap("ratio", peers.cluster_sums)),
)
DIFFERENCE_OF_MEDIANS = resampled(compare(statistic="median"), with_foostrap("quantile", peers.arms))
OF_RANKS = (
    resampled(bootstrap("trimmed_mean", trim=TRIM), *_general(arrays.trimmed_mean)),
    resampled(bootstrap("iqr"), *_general(arrays.iqr)),
    resampled(bootstrap("mad"), *_general(arrays.mad), heavy=True),
    resampled(bootstrap("gini"), *_general(arrays.gini), heavy=True),
    resampled(
        bootstrap("auc", labels="labels"),
        *map(peers.with_rapidstats_auc, ("poisson", "multinomial")),
        with_scipy(arrays.auc),
    ),
    resampled(bootstrap("corr", other="other", kind="spearman"), *_general(arrays.spearman), heavy=True),
)
BLOCKS = resampled(bootstrap("mean", block=BLOCK), with_polars_statistics("mean", BLOCK), with_arch(np.mean, BLOCK))
FUNCTIONS = tuple(
    resampled(bootstrap(function), with_scipy(function), heavy=True)
    for function in (arrays.root_mean_square, arrays.unbatched_root_mean_square)
)

_METHODS = ("percentile", "basic", "normal", "bca")
BOOTSTRAPS = (
    *OF_SUMS,
    *OF_RANKS,
    *FUNCTIONS,
    BLOCKS,
    DIFFERENCE_OF_MEDIANS,
    *(resampled(bootstrap("mean", method=method), *_MEANS) for method in (*_METHODS, "studentized")),
    *(resampled(bootstrap("median", method=method), *_MEDIANS) for method in _METHODS[1:]),
    resampled(bootstrap("p90"), with_foostrap("quantile", q=0.9)),
    resampled(bootstrap("var"), *_STDS),
    resampled(bootstrap("geometric_mean"), with_foostrap("mean", lambda x: [np.log(x)])),
    resampled(bootstrap("proportion"), with_foostrap("mean"), column="flag"),
    resampled(bootstrap("rate", exposure="exposure"), _RATIO, column="events"),
    resampled(bootstrap("skew"), with_scipy(stats.skew)),
    resampled(bootstrap("kurtosis"), with_scipy(stats.kurtosis)),
    resampled(bootstrap("cv"), with_scipy(arrays.cv)),
    resampled(bootstrap("mean", counts="counts"), with_foostrap("mean", lambda x, n: [np.repeat(x, n)])),
    resampled(
        bootstrap("mean", strata="strata"),
        with_scipy(arrays.stratified_mean, lambda x, s: [x[s == i] for i in np.unique(s)], paired=False),
    ),
    resampled(compare(method="percentile"), with_foostrap("mean", peers.arms)),
    resampled(Call("replicates", "mean"), *_MEANS),
    resampled(bootstrap(np.median), *_MEDIANS),
    resampled(bootstrap("median", weights="weights"), with_arch(arrays.weighted_median)),
    resampled(bootstrap("f1", labels="labels"), with_scipy(arrays.f1), column="flag"),
    resampled(bootstrap("rmse", labels="other"), with_foostrap("mean", lambda x, y: [(x - y) ** 2])),
    resampled(bootstrap("slope", other="other"), with_foostrap("pearson", side_by_side)),
    resampled(bootstrap("total", weights="weights"), with_foostrap("mean", lambda x, w: [x * w])),
)

CLOSED_MEAN = closed(Call("mean"), by_hand.mean)
CLOSED_MEDIAN = closed(Call("median"), by_hand.quantile)
_PROPORTIONS = {
    "wilson": "wilson",
    "exact": "beta",
    "jeffreys": "jeffreys",
    "agresti-coull": "agresti_coull",
    "wald": "normal",
}
_OF_CLASSES = ("accuracy", "precision", "recall", "specificity", "f1", "balanced_accuracy", "mcc", "kappa")
_LOSSES = (
    ("log_loss", "chance", "labels", lambda p, y: by_hand.mean(-np.log(np.where(y, p, 1 - p)))),
    ("brier", "chance", "labels", lambda p, y: by_hand.mean((p - y) ** 2)),
    ("mae", "x", "other", lambda x, y: by_hand.mean(np.abs(x - y))),
    ("rmse", "x", "other", lambda x, y: np.sqrt(np.abs(by_hand.mean((x - y) ** 2)))),
    ("r2", "x", "other", lambda x, y: by_hand.ratio((x - y) ** 2, (y - y.mean()) ** 2)),
)
CLOSED_FORMS = (
    closed(Call("mean", sigma=2), by_hand.z_mean),
    *(
        closed(Call("proportion", method=ours), partial(by_hand.proportion, method=theirs), "flag")
        for ours, theirs in _PROPORTIONS.items()
    ),
    closed(Call("proportion", trials="trials"), by_hand.ratio, "events"),
    closed(Call("quantile", 0.9), partial(by_hand.quantile, q=0.9)),
    closed(Call("var"), by_hand.bonett),
    closed(Call("std"), lambda x: np.sqrt(by_hand.bonett(x))),
    closed(Call("var", method="chi-square"), by_hand.chi_square),
    closed(Call("geometric_mean"), by_hand.geometric_mean),
    closed(Call("trimmed_mean", TRIM), by_hand.trimmed_mean),
    closed(Call("rate", exposure="exposure"), by_hand.quasi_poisson, "events"),
    closed(Call("rate", exposure="exposure", method="exact"), by_hand.exact_rate, "events"),
    closed(Call("ratio", other="other"), by_hand.ratio),
    closed(Call("ratio", other="other", method="fieller"), by_hand.ratio),
    closed(Call("corr", other="other"), by_hand.jackknife_corr),
    closed(Call("corr", other="other", method="fisher"), by_hand.fisher),
    closed(Call("corr", other="other", kind="spearman"), by_hand.spearman),
    closed(Call("auc", labels="labels"), by_hand.delong),
    closed(Call("auc", labels="labels", method="delong"), by_hand.delong),
    closed(Call("shares"), by_hand.shares, "category"),
    closed(Call("summary", ["mean", "median"]), lambda x: (by_hand.mean(x), by_hand.quantile(x))),
    closed(Call("mean", counts="counts"), by_hand.counted_mean),
    closed(Call("mean", weights="weights"), by_hand.weighted_mean),
    closed(Call("mean", weights="weights", method="linearized"), by_hand.weighted_mean),
    closed(Call("mean", cluster="cluster"), by_hand.clustered_mean),
    closed(Call("mean", strata="strata"), by_hand.stratified_mean),
    closed(Call("mean", population=10**9), by_hand.mean),
    closed(Call("proportion", cluster="cluster"), by_hand.clustered_mean, "flag"),
    closed(Call("median", weights="weights"), by_hand.woodruff),
    closed(compare(), by_hand.welch),
    closed(compare(adjust="bonferroni"), by_hand.welch),
    closed(compare(effect="lift"), by_hand.lift),
    closed(compare(paired="pair"), by_hand.paired),
    closed(compare(statistic="proportion"), partial(by_hand.two_proportions, method="newcomb"), "flag"),
    closed(
        compare(statistic="proportion", effect="ratio"),
        partial(by_hand.two_proportions, method="score", compare="ratio"),
        "flag",
    ),
    closed(Call("mean", details=True), by_hand.mean),
    closed(Call("mean", sequential=1000), by_hand.mean),
    closed(Call("proportion", positive=3), lambda x: by_hand.proportion(x == 3), "category"),
    closed(Call("total", weights="weights"), lambda x, weights: by_hand.mean(x * weights * len(x))),
    closed(Call("slope", other="other"), by_hand.slope),
    closed(compare(covariates="before"), by_hand.cuped),
    closed(compare(cluster="cluster"), by_hand.clustered_difference),
    closed(compare(effect=["difference", "lift"]), lambda x, arm: (by_hand.welch(x, arm), by_hand.lift(x, arm))),
    closed(compare(effect="hedges_g"), by_hand.welch),
    closed(
        compare(statistic="proportion", effect="odds_ratio"),
        partial(by_hand.two_proportions, method="logit", compare="odds-ratio"),
        "flag",
    ),
    closed(Call("compare", by="three arms"), by_hand.all_pairs),
    closed(Call("compare", against="before"), lambda x, before: by_hand.mean(x - before)),
    *(closed(Call("score", name, labels="labels"), by_hand.of_confusion, "flag") for name in _OF_CLASSES),
    *(closed(Call("score", name, labels=labels), formula, column) for name, column, labels, formula in _LOSSES),
    closed(Call("score", "average_precision", labels="labels"), by_hand.average_precision),
)
