"""Distributions whose statistics are known, and reproducible samples from them."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy import stats

QUANTILES = {"median": 0.5, "p90": 0.9, "p99": 0.99}
CORRELATION = 0.5


def generator(*labels):
    """A stream that depends on the labels alone, so that a filter never changes a cell's samples."""
    return np.random.default_rng(zlib.crc32(repr(labels).encode()))


@dataclass(frozen=True)
class Family:
    """A SciPy distribution, of which a share of the values may be replaced by zeros."""

    name: str
    distribution: object
    zeros: float = 0.0
    well_behaved: bool = False

    @property
    def continuous(self):
        return not self.zeros and isinstance(self.distribution.dist, stats.rv_continuous)

    def draw(self, rng, shape):
        values = self.distribution.rvs(size=shape, random_state=rng).astype(float)
        return values * (rng.random(shape) >= self.zeros)

    def samples(self, statistic, count, n):
        """The columns that the statistic needs, each a matrix with a sample in every row."""
        rng = generator(self.name, n)
        x = self.draw(rng, (count, n))
        if statistic == "ratio":
            other = rng.gamma(4, 1 / 4, x.shape)
            return {"x": x * other, "other": other}
        if statistic == "corr":
            return {"x": x, "other": CORRELATION * x + np.sqrt(1 - CORRELATION**2) * self.draw(rng, x.shape)}
        return {"x": x}

    def truth(self, statistic):
        kept = 1 - self.zeros
        if statistic in QUANTILES:
            q = QUANTILES[statistic]
            return self.distribution.ppf((q - self.zeros) / kept) if q > self.zeros else 0.0
        mean = kept * self.distribution.mean()
        var = kept * (self.distribution.var() + self.distribution.mean() ** 2) - mean**2
        return {"mean": mean, "ratio": mean, "var": var, "std": np.sqrt(var), "corr": CORRELATION}[statistic]


# Methods are chosen on the first set and reported on the second.
SETS = {
    "tuning": (
        Family("normal", stats.norm(), well_behaved=True),
        Family("uniform", stats.uniform(), well_behaved=True),
        Family("t(5)", stats.t(5)),
        Family("exponential", stats.expon()),
        Family("lognormal", stats.lognorm(1)),
        Family("Poisson(3)", stats.poisson(3)),
        Family("zero-inflated exponential", stats.expon(), zeros=0.6),
    ),
    "report": (
        Family("logistic", stats.logistic(), well_behaved=True),
        Family("beta(2, 2)", stats.beta(2, 2), well_behaved=True),
        Family("gamma(2)", stats.gamma(2)),
        Family("Weibull(0.8)", stats.weibull_min(0.8)),
        Family("Laplace", stats.laplace()),
        Family("Pareto(5)", stats.pareto(5)),
        Family("binomial(12, 0.3)", stats.binom(12, 0.3)),
        Family("negative binomial(3, 0.4)", stats.nbinom(3, 0.4)),
        Family("zero-inflated lognormal", stats.lognorm(0.75), zeros=0.4),
    ),
}
