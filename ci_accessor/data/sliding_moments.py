"""Moments of overlapping windows, in time that does not grow with their length.

Differences of running sums would let one huge value spoil every later window. Instead each window is cut
at a pivot that it shares with its neighbours, and sums run outwards from there over its own rows alone.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array, Segments, classes, dense, median_of_three, ranges

_SHORTEST = 8


def sliding_moments(rows: Sample, starts: Array, stops: Array, needs: Needs) -> Moments:
    """The moments of each window of `rows`, a sample of one group."""
    sizes = stops - starts
    # Pivots are the multiples of 2**level: the largest spacing that puts one inside the window.
    levels = np.where(sizes < _SHORTEST, 0, np.frexp(sizes - 2.0)[1] - 1)
    members = classes(levels)
    parts = []
    for chosen in members:
        if level := int(levels[chosen[0]]):
            parts.append(_from_pivots(rows.columns, starts[chosen], stops[chosen], level, needs))
        else:
            windows = rows.take_rows(ranges(starts[chosen], sizes[chosen]), Segments(sizes[chosen]))
            parts.append(Moments.of(windows, needs))
    parts[0].kind = rows.kind
    if len(parts) == 1:
        return parts[0]
    position = np.empty(len(sizes), np.intp)
    position[np.concatenate(members)] = np.arange(len(sizes))
    return Moments.combine(parts).take(position)


def can_slide(columns: Mapping[str, Array], needs: Needs) -> bool:
    """Whether the values are far enough from the limits of a float to need no scaling."""
    sizes = (np.abs(columns[role]) for role in needs.spreads)
    return not any((((size > 1e80) & (size < np.inf)) | ((size < 1e-80) & (size > 0))).any() for size in sizes)


def _from_pivots(columns: Mapping[str, Array], starts: Array, stops: Array, level: int, needs: Needs) -> Moments:
    multiples, which = dense((starts >> level) + 1)
    pivots = multiples << level
    left, right = pivots[which] - starts, stops - pivots[which]
    reach = int(left.max())
    # Each pivot gets a row: what lies to its left, nearest first, then itself and what lies to its right.
    steps = np.append(-1 - np.arange(reach), np.arange(right.max()))
    near = {role: values.take(pivots[:, None] + steps, mode="clip") for role, values in columns.items()}
    left_ends, right_ends = which * len(steps) + left - 1, which * len(steps) + reach + right - 1

    def total(term: Array, times: Array | None = None) -> Array:
        running: Array = term.astype(np.int32 if term.dtype == bool else float) if times is None else term * times
        if "counts" in near:
            running = running * near["counts"]
        for side in (running[:, :reach], running[:, reach:]):
            side.cumsum(axis=1, dtype=side.dtype, out=side)
        sums: Array = running.take(left_ends) + running.take(right_ends)
        return sums

    centres, deviations = {}, {}
    for role in needs.spreads:
        centre = median_of_three(*(columns[role][pivots + step] for step in (-1, 0, 1)))
        centre[np.isinf(centre)] = 0
        centres[role], deviations[role] = centre[which], near[role] - centre[:, None]
    n = total(np.ones_like(near["counts"])) if "counts" in near else (stops - starts).astype(float)
    moments = Moments.from_sums(needs, n, centres, needs.sums(total, near, deviations))
    moments.flag = {name: total(flag(near, np.where)) > 0 for name, flag in needs.flags.items()}
    return moments
