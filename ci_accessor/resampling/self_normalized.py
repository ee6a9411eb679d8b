"""The limited studentized bootstrap of a plain mean: the commonest call, with the least work for each resample."""

from __future__ import annotations

import numpy as np

from ci_accessor.data.lazy import lazy
from ci_accessor.data.segments import Array
from ci_accessor.resampling.by_sums import SumResampler
from ci_accessor.resampling.products import Summands
from ci_accessor.statistics.sums import NO_VARIANCE

_FLOOR = 1e-28  # So that a resample of rows that equal the mean, but for rounding, has a pivot of zero.


class SelfNormalizedResampler(SumResampler):
    """Orders resamples by their mean deviation over its root mean square, which rises with the pivot (Efron, 1969).

    That needs no variance for each. It cannot tell huge pivots apart, so it serves only where these are limited.
    """

    @lazy
    def _deviations(self) -> Summands:
        deviations = self.rows[0] - self.scheme.units.by_group.spread(self.standard)
        return Summands([deviations], lambda terms: [terms[0] * terms[0] + _FLOOR])

    def pivot_keys(self, groups: Array, piece: slice) -> Array:
        first, second = self._means(self._deviations, groups, piece)
        np.divide(first, second, out=second)
        keys: Array = np.multiply(second, np.abs(first, out=first), out=second)
        return keys

    def pivot_of(self, key: Array) -> Array:
        return super().pivot_of(key / np.maximum(1 - np.abs(key), NO_VARIANCE))
