"""The data on which a textbook interval fails and a default is meant not to, with the true value in each.

Each function gives the cases of one topic, for the set on which methods are chosen ("tuning"), the one on which they
are reported ("report"), or the harsher one that was searched for weak spots ("search").
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy import signal, special, stats

from benchmarks.calls import Call
from benchmarks.coverage.helpers.families import SETS, Family
from benchmarks.coverage.helpers.troubles import bootstrap, compare

SIZES = (10, 30, 100, 300, 1000)
RESAMPLES = 399

HARSH = (
    Family("five-point ratings", stats.rv_discrete(values=(range(1, 6), (0.03, 0.03, 0.07, 0.2, 0.67)))()),
    Family("Poisson(0.2)", stats.poisson(0.2)),
    Family("beta(0.2, 2)", stats.beta(0.2, 2)),
    Family("t(3)", stats.t(3)),
    Family("lognormal(1.5)", stats.lognorm(1.5)),
    Family("Pareto(2.5)", stats.pareto(2.5)),
)
FAMILIES = SETS | {"search": HARSH}
REVENUE = {
    "tuning": Family("revenue: 5% lognormal", stats.lognorm(1, scale=np.exp(3)), zeros=0.95),
    "report": Family("revenue: 8% Weibull", stats.weibull_min(0.7, scale=20), zeros=0.92),
    "search": Family("revenue: 1% lognormal(1.5)", stats.lognorm(1.5), zeros=0.99),
}


@dataclass(frozen=True)
class Case:
    """`draw(rng, samples)` gives columns: matrices with a sample in every row, or one row for all."""

    data: str
    size: str
    draw: Callable
    call: Call
    truth: float
    textbook: Call | None = None


def _beside(method, data, size, draw, call, truth):
    return Case(data, str(size), draw, call, truth, call.using(method=method))


def _families_and_sizes(which, sizes=SIZES):
    """Revenue has ten times the rows, so that a sample has about as many buyers."""
    yield from product(FAMILIES[which], sizes)
    yield from ((REVENUE[which], 10 * n) for n in sizes if n <= 100)


def _plain(family, n, rng, samples):
    return {"x": family.draw(rng, (samples, n))}


def _per_unit(family, n, rng, samples):
    other = rng.gamma(4, 1 / 4, (samples, n))
    return {"x": family.draw(rng, other.shape) * other, "other": other}


def _weighted(family, n, rng, samples):
    return _plain(family, n, rng, samples) | {"weights": rng.lognormal(0, 0.6, (samples, n))}


def _clustered(family, count, rng, samples):
    """Clusters of 1 to about 12 rows. A row is the average of its cluster's draw and its own."""
    sizes = np.ceil(stats.lognorm(0.7, scale=2).ppf((np.arange(count) + 0.5) / count)).astype(int)
    cluster = np.arange(count).repeat(sizes)
    shared, own = (family.draw(rng, (samples, n)) for n in (count, len(cluster)))
    return {"x": (shared[:, cluster] + own) / 2, "cluster": cluster}


def _means(draw, call, method, sizes, which):
    for family, n in _families_and_sizes(which, sizes):
        yield _beside(method, family.name, n, partial(draw, family, n), call, family.truth("mean"))


def geometric_means(which):
    positive = (own for own in FAMILIES[which] if own.continuous and own.distribution.support()[0] >= 0)
    for family, n in product(positive, SIZES):
        truth = np.exp(family.distribution.expect(np.log))
        yield _beside("t", family.name, n, partial(_plain, family, n), Call("geometric_mean"), truth)


def spreads(which):
    for family, n in product(FAMILIES[which], SIZES[:4]):
        yield _beside("bonett", family.name, n, partial(_plain, family, n), Call("std"), family.truth("std"))


def normal_means(which):
    normal = Family("normal", stats.norm())
    for n in (5, *SIZES):
        yield _beside("t", normal.name, n, partial(_plain, normal, n), Call("mean"), 0)


def _in_arms(draw, family, arm, control, rng, samples):
    return draw(family, arm + control, rng, samples) | {"arm": (np.arange(arm + control) < arm).astype(int)}


def _skewed(which):
    return [own for own in FAMILIES[which] if abs(np.nan_to_num(own.distribution.stats("s"), nan=9)) > 1]


def _a_a_tests(arms, which):
    sized = [*product(_skewed(which), arms), *((REVENUE[which], (10 * a, 10 * c)) for a, c in arms if a + c < 330)]
    for (family, (arm, control)), effect in product(sized, ("difference", "lift")):
        for draw, call in (
            (_plain, compare(effect=effect)),
            (_per_unit, compare("ratio", other="other", effect=effect)),
        ):
            draw, textbook = partial(_in_arms, draw, family, arm, control), "fieller" if effect == "lift" else "welch"
            yield _beside(textbook, family.name, f"{arm} and {control}", draw, call, 0)


def tail_quantiles(which):
    family = {"tuning": SETS["tuning"][4], "report": SETS["report"][3], "search": HARSH[-1]}[which]
    for name, arm, control in (("p90", 30, 450), ("p90", 100, 1500), ("p99", 300, 5000), ("p99", 1000, 5000)):
        draw = partial(_in_arms, _plain, family, arm, control)
        yield _beside("percentile", family.name, f"{arm} and {control}", draw, compare(name, n_resamples=RESAMPLES), 0)


def survival(hazard, n, rng, samples):
    """One row a patient, who is followed until death or for one to three years."""
    death, end = rng.exponential(1 / hazard, (samples, n)), rng.uniform(1, 3, (samples, n))
    return {"x": (death < end).astype(float), "exposure": np.minimum(death, end)}


def _overdispersed(rate, frailty, n, rng, samples):
    exposure = rng.uniform(0.5, 3, (samples, n))
    mean = rate * exposure * frailty.rvs(exposure.shape, random_state=rng) / frailty.mean()
    return {"x": rng.poisson(mean), "exposure": exposure}


_RATE = Call("rate", exposure="exposure")


def survival_rates(which):
    hazards = {"tuning": (0.2, 1), "report": (0.3, 0.7), "search": (0.02, 5)}[which]
    for hazard, n in product(hazards, (30, 100, 300)):
        yield _beside("exact", f"deaths at a rate of {hazard}", n, partial(survival, hazard, n), _RATE, hazard)


def overdispersed_rates(which):
    frailties = {
        "tuning": {"gamma(1)": stats.gamma(1), "gamma(4)": stats.gamma(4)},
        "report": {"gamma(2)": stats.gamma(2), "lognormal(0.8)": stats.lognorm(0.8)},
        "search": {"gamma(0.2)": stats.gamma(0.2), "lognormal(1.5)": stats.lognorm(1.5)},
    }[which]
    for (name, frailty), rate, n in product(frailties.items(), (1, 5), SIZES[:4]):
        draw = partial(_overdispersed, rate, frailty, n)
        yield _beside("exact", f"{rate} a year, times {name}", n, draw, _RATE, rate)


def _flags(share, correlation, n, rng, samples):
    x, other, copies = rng.random((3, samples, n)) < np.array([share, share, correlation])[:, None, None]
    return {"x": x.astype(float), "other": np.where(copies, x, other).astype(float)}


def _correlated_flags(correlations, which):
    """A flag that is never true has no correlation, so each is expected in at least six rows."""
    sized = {
        "tuning": ((0.1, 60), (0.02, 500)),
        "report": ((0.15, 40), (0.05, 150), (0.01, 1000)),
        "search": ((0.3, 20), (0.003, 2000)),
    }[which]
    for (share, n), r in product(sized, correlations):
        name = f"flags in {share:.1%}, r = {r}"
        yield _beside("jackknife", name, n, partial(_flags, share, r, n), Call("corr", other="other"), r)


def normal_correlations(which):
    def draw(r, n, rng, samples):
        x, noise = rng.standard_normal((2, samples, n))
        return {"x": x, "other": r * x + np.sqrt(1 - r * r) * noise}

    for r, n in product((0, 0.6), SIZES[:3]):
        yield _beside("jackknife", f"normal, r = {r}", n, partial(draw, r, n), Call("corr", other="other"), r)


def _rare_events(correlations, which):
    """40 clusters, whose own chances follow a beta distribution with this correlation within a cluster."""

    def draw(share, correlation, rows, rng, samples):
        chance = rng.beta(*np.array([share, 1 - share]) * (1 / correlation - 1), (samples, 40))
        return {"x": rng.random((samples, 40 * rows)) < chance.repeat(rows, 1), "cluster": np.arange(40).repeat(rows)}

    shares, rows = {"tuning": ((0.01, 0.05), 50), "report": ((0.02, 0.08), 30), "search": ((0.002, 0.2), 10)}[which]
    for share, correlation in product(shares, correlations):
        name, call = f"events in {share:.1%}, correlated {correlation}", Call("proportion", cluster="cluster")
        yield _beside("jackknife", name, f"40 of {rows}", partial(draw, share, correlation, rows), call, share)


def unequal_clusters(which):
    """Sizes are lognormal quantiles, and a cluster's rows share this part of their variance."""

    def draw(count, shared, is_event, rng, samples):
        sizes = np.ceil(stats.lognorm(spread).ppf((np.arange(count) + 0.5) / count)).astype(int)
        cluster = np.arange(count).repeat(sizes)
        x = np.sqrt(shared) * rng.standard_normal((samples, count))[:, cluster]
        x += np.sqrt(1 - shared) * rng.standard_normal(x.shape)
        return {"x": x > 0 if is_event else x, "cluster": cluster}

    spread = {"tuning": 1.3, "report": 1.6, "search": 2.2}[which]
    calls = (("mean", "linearized", 0), ("median", "woodruff", 0), ("proportion", "linearized", 0.5))
    for count, shared, (name, method, truth) in product((30, 100), (0.2, 0.7), calls):
        own, call = partial(draw, count, shared, name == "proportion"), Call(name, cluster="cluster")
        yield _beside(method, f"sizes lognormal({spread}), correlated {shared}", count, own, call, truth)


def rare_totals(which):
    def draw(share, rng, samples):
        return {
            "x": rng.random((samples, len(weights))) < share,
            "weights": weights,
            "strata": np.arange(samples)[:, None],
        }

    weights = np.linspace(10, 50, {"tuning": 100, "report": 200, "search": 30}[which])
    for share in (0.003, 0.01, 0.03, 0.1, 0.99):
        call, truth = Call("total", weights="weights", strata="strata"), share * weights.sum()
        yield _beside("linearized", f"true in {share:.1%}", len(weights), partial(draw, share), call, truth)


def garch(reaction, memory, n, rng, samples):
    """GARCH(1, 1) returns with a variance of 1."""
    returns, variance = rng.standard_normal((n + 300, samples)), 1
    for now in returns:
        now *= np.sqrt(variance)
        variance = 1 - reaction - memory + reaction * now**2 + memory * variance
    return {"x": returns[300:].T}


def _in_blocks(name, draw, truths):
    for n, (statistic, truth) in product((250, 1000), truths.items()):
        call = bootstrap(statistic, block="auto", n_resamples=RESAMPLES)
        yield Case(name, str(n), partial(draw, n), call, truth)


def garch_series(which):
    reaction, memory = {"tuning": (0.1, 0.85), "report": (0.08, 0.88), "search": (0.09, 0.9)}[which]
    truths = {"mean": 0, "median": 0, "std": 1}
    return _in_blocks(f"GARCH({reaction}, {memory})", partial(garch, reaction, memory), truths)


def autoregressive_series(which):
    def draw(n, rng, samples):
        shocks = rng.standard_normal((samples, n + 300)) * np.sqrt(1 - phi**2)
        return {"x": signal.lfilter([1], [1, -phi], shocks)[:, 300:]}

    phi = {"tuning": 0.8, "report": 0.7, "search": 0.95}[which]
    return _in_blocks(f"AR(1), {phi}", draw, {"mean": 0, "std": 1, "p90": special.ndtri(0.9)})


TOPICS = {
    "mean": partial(_means, _plain, Call("mean"), "t", SIZES),
    "ratio": partial(_means, _per_unit, Call("ratio", other="other"), "linearized", SIZES),
    "geometric mean": geometric_means,
    "weighted mean": partial(_means, _weighted, Call("mean", weights="weights"), "jackknife", SIZES[:4]),
    "clustered mean": partial(_means, _clustered, Call("mean", cluster="cluster"), "jackknife", SIZES[:3]),
    "normal data": normal_means,
    "std": spreads,
    "equal arms": partial(_a_a_tests, ((30, 30), (150, 150))),
    "unequal arms": partial(_a_a_tests, ((30, 120), (20, 300), (300, 20))),
    "tail quantiles": tail_quantiles,
    "survival": survival_rates,
    "overdispersed counts": overdispersed_rates,
    "independent flags": partial(_correlated_flags, (0,)),
    "correlated flags": partial(_correlated_flags, (0.1, 0.3, 0.8)),
    "normal correlation": normal_correlations,
    "rare events in clusters": partial(_rare_events, (0.05, 0.3, 0.6, 0.9)),
    "rare events, clusters alike": partial(_rare_events, (0.001,)),
    "very unequal clusters": unequal_clusters,
    "rare totals": rare_totals,
    "GARCH": garch_series,
    "AR(1)": autoregressive_series,
}
