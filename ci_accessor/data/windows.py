"""Moments and ranks of overlapping windows, in time that does not grow with their length.

Differences of running sums would let one huge value spoil every later window. Instead each window is cut
at a pivot that it shares with its neighbours, and sums run outwards from there over its own rows alone.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ci_accessor.data.columns import Kind
from ci_accessor.data.moments import ArrayOps, Moments, MomentSpec, Term
from ci_accessor.data.sample import Sample
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.ranks import Ranks
from ci_accessor.kernels.segments import Array, Segments, classes, dense, median_of_three, power_of_two, ranges
from ci_accessor.kernels.wavelet import WaveletMatrix

_SHORTEST = 8  # Shorter windows are quicker to copy.


@dataclass
class Windows:
    """Windows into `rows`, a sample of one group. They are never written out."""

    rows: Sample
    starts: Array
    stops: Array
    wavelet: Callable[[], WaveletMatrix]

    has_design = False

    @classmethod
    def of(cls, rows: Sample, starts: Array, stops: Array) -> Windows:
        return cls(rows, starts, stops, cache(lambda: WaveletMatrix(rows["value"])))

    def __len__(self) -> int:
        return len(self.starts)

    def __contains__(self, role: str) -> bool:
        return role in self.rows

    @property
    def effective_size(self) -> Array:
        return self.n

    @property
    def kind(self) -> Kind:
        return self.rows.kind

    @lazy
    def n(self) -> Array:
        if "counts" not in self.rows:
            return (self.stops - self.starts).astype(float)
        running = np.append(0, self.rows["counts"].cumsum())
        return np.asarray(running[self.stops] - running[self.starts])

    def take(self, which: Array) -> Windows:
        return replace(self, starts=self.starts[which], stops=self.stops[which])

    def has_infinity(self) -> Array:
        return self._any(self.rows.infinite_rows())

    def ranks(self, near: float | None = None) -> Ranks:
        return Ranks(self.n, lambda group, rank: self.wavelet().find(self.starts[group], self.stops[group], rank))

    def moments(self, spec: MomentSpec) -> Moments:
        # Pivots are the multiples of 2**level: the largest spacing that puts one inside the window.
        sizes = self.stops - self.starts
        levels = np.where(sizes < _SHORTEST, 0, np.frexp(sizes - 2.0)[1] - 1)
        members, terms = classes(levels), spec.evaluate(self.rows.columns)
        parts = [self.take(chosen)._moments_at(int(levels[chosen[0]]), spec, terms) for chosen in members]
        if len(parts) == 1:
            return parts[0]
        position = np.empty(len(sizes), np.intp)
        position[np.concatenate(members)] = np.arange(len(sizes))
        return Moments.combine(parts).take(position)

    def _any(self, flags: Array) -> Array:
        running = np.append(0, flags.cumsum())
        return np.asarray(running[self.stops] > running[self.starts])

    def _raises(self, flag: Term) -> Array:
        return self._any(flag(self.rows.columns, ArrayOps))

    def _moments_at(self, level: int, spec: MomentSpec, terms: Mapping[str, Array]) -> Moments:
        if not level:
            sizes = self.stops - self.starts
            return self.rows.take_rows(ranges(self.starts, sizes), Segments(sizes)).moments(spec)
        moments = self._from_pivots(level, spec, terms)
        if moments.out_of_range(lambda name: self._any(terms[name] != 0)).any():
            moments = self._rescaled(level, spec, terms)
        moments.kind, moments.flags = self.kind, {name: self._raises(flag) for name, flag in spec.flags.items()}
        return moments

    def _rescaled(self, level: int, spec: MomentSpec, terms: Mapping[str, Array]) -> Moments:
        """Windows whose largest values are of one order of magnitude are summed together, in that unit."""
        bands = np.zeros((len(spec.centred), len(self)), int)
        for band, name in zip(bands, spec.centred, strict=True):
            finite = np.where(np.isfinite(terms[name]), np.abs(terms[name]), 0)
            for exponent in range(-1200, 1001, 200):
                band[self._any(finite > 2.0**exponent)] = exponent
        members, parts = classes(np.unique(bands, axis=1, return_inverse=True)[1].ravel()), []
        for chosen in members:
            units = dict(zip(spec.centred, power_of_two(2.0 ** bands[:, chosen[0]].clip(-1000)), strict=True))
            part = self.take(chosen)._from_pivots(level, spec, {**terms, **{n: terms[n] / units[n] for n in units}})
            for name, unit in units.items():
                part.means[name], part.stds[name] = part.means[name] * unit, part.stds[name] * unit
            parts.append(part)
        return Moments.combine(parts).take(np.concatenate(members).argsort())

    def _from_pivots(self, level: int, spec: MomentSpec, terms: Mapping[str, Array]) -> Moments:
        multiples, which = dense((self.starts >> level) + 1)
        pivots = multiples << level
        left, right = pivots[which] - self.starts, self.stops - pivots[which]
        reach = int(left.max())
        # Each pivot gets a row: what lies to its left, nearest first, then itself and what lies to its right.
        steps = np.append(-1 - np.arange(reach), np.arange(right.max()))
        places = pivots[:, None] + steps
        near = {name: values.take(places, mode="clip") for name, values in terms.items()}
        counts = self.rows["counts"].take(places, mode="clip") if "counts" in self.rows else None
        left_ends, right_ends = which * len(steps) + left - 1, which * len(steps) + reach + right - 1

        def total(term: Array, times: Array | None = None) -> Array:
            running: Array = term.astype(float) if times is None else term * times
            if counts is not None:
                running *= counts
            for side in (running[:, :reach], running[:, reach:]):
                side.cumsum(axis=1, out=side)
            sums: Array = running.take(left_ends) + running.take(right_ends)
            return sums

        centres = {}
        for name in spec.centred:
            centre = median_of_three(*(terms[name][pivots + step] for step in (-1, 0, 1)))
            centre[~np.isfinite(centre)] = 0
            centres[name], near[name] = centre[which], near[name] - centre[:, None]
        return Moments.from_sums(spec, self.n, centres, spec.sums(total, near))
