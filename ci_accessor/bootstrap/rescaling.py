"""The bootstrap of sums in a stratified sample, or in a subgroup of one.

Each unit's terms are taken from its stratum's mean and rescaled, as by Rao and Wu (1988), so that their squares add
up to the design's variance. Strata then no longer differ, and all units can be drawn from one pool. That costs the
same for any number of strata, and nothing for the units that a subgroup lacks.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ci_accessor.data.design import Units
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.sums import Means, Terms


def rescaled(terms: Terms, units: Units) -> tuple[Terms, list[Array]]:
    """Terms for one pool, with the means of the given ones; and the part of each mean that varies with its size.

    With m of a stratum's n units present, the sum of squares about the mean of all n equals that of the m alone about
    `1 - sqrt(1 - m / n)` times their own mean.
    """
    sampled, present, lonely = units.sampled, units.present, units.sampled < 2
    factor = units.strata.broadcast(np.sqrt(units.unsampled * np.where(lonely, 1, sampled / (sampled - 1))))
    pull = np.where(lonely, 0, 1 - np.sqrt(1 - present / sampled)) / present
    varies, rows, drifts = units.groups.any((present < sampled) | lonely), [], []
    for row in terms.rows:
        totals = units.stratum_sums(row)
        deviations = (row - units.strata.broadcast(pull * totals)) * factor
        drifts.append(np.where(varies, units.group_sums(deviations) / units.count, 0))
        deviations += units.by_group.broadcast(units.groups.sum(totals) / units.count - drifts[-1])
        rows.append(deviations)
    return replace(terms, rows=rows), drifts


def with_random_size(means: Means, centres: Means, drifts: Means, growth: Array) -> list[Array]:
    """A resample of the whole holds more or fewer of a subgroup's units, by the factor `growth`."""
    return [
        centre - drift + growth * (mean - centre + drift)
        for mean, centre, drift in zip(means, centres, drifts, strict=False)
    ]
