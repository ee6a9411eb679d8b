"""What rows are worth under a design, for scores whose intervals allow for mistakes that the sample lacks."""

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


def excess_weight(sample: Sample) -> Array:
    """By how much a typical negative outweighs a typical positive, as where negatives were thinned."""
    sides = sample["labels"], 1 - sample["labels"]
    positive, negative = (sample.mean(own * sample.weights) / sample.mean(own) for own in sides)
    return np.where(np.abs(negative - positive) > NOISE, negative - positive, 0)


def effective_units(units: Units) -> Array:
    """Kish's effective number of clusters, or of rows if there are none."""
    return units.effective_count() if "cluster" in units.sample else units.sample.effective_size


def error_and_clumping(statistic: Statistic, units: Units) -> tuple[Array, Array]:
    """A score's standard error, and its variance over that of independent rows with the same weights.

    A score without mistakes has no variance. Then each cluster counts as one row.
    """
    sample, pulls = units.sample, statistic.influence(units.sample)
    assert pulls is not None
    squares = sample.mean(pulls * pulls * (1 if sample.weights is None else sample.weights))
    error = by_influence(statistic, units).estimate.error
    at_worst = units.groups.max(units.unsampled) * sample.effective_size / effective_units(units)
    spread = error**2 * (sample.n - 1)
    return error, np.where(spread > NOISE, spread / squares, at_worst)
