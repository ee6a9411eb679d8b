"""How much a design takes from the worth of rows, for scores whose intervals count rows to allow for unseen mistakes."""

from __future__ import annotations

import numpy as np

from ci_accessor.data.design import Units
from ci_accessor.data.moments import NOISE
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.linearization import by_influence


def effective_rows(sample: Sample, flags: Array) -> Array:
    """Kish's effective number of the rows that are flagged."""
    if sample.weights is None:
        return sample.total(flags)
    weights = flags * sample.weights
    return np.asarray(np.nan_to_num(sample.total(weights) ** 2 / sample.total(weights, weights)))


def effective_units(units: Units) -> Array:
    """Kish's effective number of clusters, or of rows if there are none."""
    if "cluster" not in units.sample:
        return units.sample.effective_size
    sizes = units.weighted_totals(None)
    return np.asarray(units.group_sums(sizes) ** 2 / units.group_sums(sizes * sizes))


def error_and_clumping(statistic: Statistic, units: Units) -> tuple[Array, Array]:
    """A score's standard error, and its variance over that of independent rows with the same weights.

    A score without mistakes has neither variance. Then each cluster counts as one row.
    """
    sample, pulls = units.sample, statistic.influence(units.sample)
    assert pulls is not None
    squares = sample.mean(pulls * pulls * (1 if sample.weights is None else sample.weights))
    error = by_influence(statistic, units).estimate.error
    return error, np.where(
        squares > NOISE, error**2 * (sample.n - 1) / squares, sample.effective_size / effective_units(units)
    )
