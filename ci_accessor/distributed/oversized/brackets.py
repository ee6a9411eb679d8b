"""Exact quantile intervals from the few values that lie near the quantile.

A random pilot sample tells where that is. All other rows are only counted, as below or above, and the
core gives such a group with `counts` the numbers of the full one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, inf

import numpy as np

from ci_accessor.data.sample import Sample
from ci_accessor.distributed.oversized.base import Splitter, one_run
from ci_accessor.engine.analysis import Rows
from ci_accessor.engine.estimates import Estimates
from ci_accessor.kernels.segments import Array
from ci_accessor.kernels.sorting import reach

_PILOT_ERRORS = 6  # The bracket's rows all meet on one worker, so it is as narrow as a 1e-9 risk allows.


@dataclass(frozen=True)
class Bracket(Splitter):
    q: float
    low: float
    high: float

    @classmethod
    def of(cls, q: float, pilot: Array, rate: float) -> Bracket:
        """From the values of a pilot that took each row with the chance `rate`."""
        ordered, size = np.sort(pilot), len(pilot)
        margin = reach(size, q, _PILOT_ERRORS) + rate * reach(size / rate, q)
        first, last = floor(q * size - margin), ceil(q * size + margin)
        return cls(q, ordered[first] if first >= 0 else -inf, ordered[last] if last < size else inf)

    def part(self, sample: Sample, position: int) -> Sample:
        values = sample["value"]
        below, above = values < self.low, values > self.high
        inside, times = np.unique(values[~(below | above)], return_counts=True)
        kept = np.concatenate([[values.min()], inside, [values.max()]])
        counts = np.concatenate([[np.count_nonzero(below)], times, [np.count_nonzero(above)]]).astype(float)
        return Sample({"value": kept, "counts": counts}, one_run(len(kept)), sample.kind).filter(counts > 0)

    def rows(self, estimates: Estimates, parts: Sequence[Sample], family_size: int) -> Rows:
        values = np.concatenate([part["value"] for part in parts])
        counts = np.concatenate([part["counts"] for part in parts])[values.argsort()]
        values.sort()
        n = counts.sum()
        for outside, share in ((values < self.low, self.q), (values > self.high, 1 - self.q)):
            if counts[outside].sum() > max(share * n - reach(n, self.q), 0):
                raise RuntimeError("The rows changed between two readings. Persist the frame, or write it out, first.")
        merged = Sample({"value": values, "counts": counts}, one_run(len(values)), parts[0].kind, is_sorted=True)
        return estimates.rows(merged, family_size)
