"""The limited studentized bootstrap of a plain mean: the commonest call, with the least work for each resample."""

from __future__ import annotations

import numpy as np

from ci_accessor.data.lazy import lazy
from ci_accessor.data.segments import Array
from ci_accessor.resampling.by_sums import SumResampler
from ci_accessor.statistics.sums import NO_VARIANCE, NOISE


class SelfNormalizedResampler(SumResampler):
    """Orders resamples by their mean deviation over its root mean square, which rises with the pivot (Efron, 1969).

    That needs no variance for each. It cannot tell huge pivots apart, so it serves only where these are limited.
    """

    @lazy
    def _deviations(self) -> Array:
        units, spread = self.scheme.units, self.scheme.units.by_group.spread
        terms = np.empty((2, len(self.rows[0])))
        np.subtract(self.rows[0], spread(self.standard), out=terms[0])
        np.square(terms[0], out=terms[1])
        # So that a resample of rows that equal the mean, but for rounding, has a pivot of zero.
        terms[1] += spread(NOISE * units.group_sums(terms[1]) / units.count + NO_VARIANCE)
        return terms

    @lazy
    def _own_spread(self) -> Array:
        spread: Array = self.scheme.units.group_sums(self._deviations[1]) / self.scheme.units.count
        return spread

    def pivot_keys(self, groups: Array, piece: slice) -> Array:
        first, second = self._means(self._deviations, groups, piece)
        np.divide(first, second, out=second)
        keys: Array = np.multiply(second, np.abs(first, out=first), out=second)
        return keys

    def pivot_of(self, key: Array) -> Array:
        return super().pivot_of(key / np.maximum(1 - np.abs(key), NO_VARIANCE))
