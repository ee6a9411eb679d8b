"""Means and spreads of groups: all that the closed forms built on sums need to know of the rows.

A dataframe engine can supply them from its own aggregation, and parts of a group merge without loss.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeAlias

import numpy as np

from ci_accessor.data.columns import Kind
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array, Segments
from ci_accessor.data.texts import Join

# A function of the columns and of `where(condition, a, b)`. It uses operators alone, so that it serves
# NumPy arrays and the expressions of any engine alike.
Term: TypeAlias = Callable[[Mapping[str, Any], Callable[[Any, Any, Any], Any]], Any]
Sums: TypeAlias = dict[str, Array]

_LONG = 50_000


class Total(Protocol):
    def __call__(self, values: Array, times: Array | None = None, /) -> Array:
        """Each group's sum of `values`, or of `values * times`."""


@dataclass(frozen=True)
class Needs:
    """What to aggregate, besides the number of rows.

    Each role in `spreads` gets a mean and a standard deviation; a single one gets its skew too, and two
    get their correlation. Each of `terms` gets a mean. Each of `flags` gets whether any row raises it.
    """

    spreads: tuple[str, ...] = ()
    terms: Mapping[str, Term] = field(default_factory=dict)
    flags: Mapping[str, Term] = field(default_factory=dict)

    def sums(self, total: Total, columns: Mapping[str, Array], deviations: Mapping[str, Array]) -> Sums:
        """What `Moments.from_sums` takes, given deviations from centres near the means. Those of parts add up."""
        sums = {name: total(term(columns, np.where)) for name, term in self.terms.items()}
        for role, deviation in deviations.items():
            square = deviation * deviation
            sums[f"drift {role}"], sums[f"square {role}"] = total(deviation), total(square)
            if len(deviations) == 1:
                sums["shape"] = total(square, deviation)
        if len(deviations) == 2:
            sums["shape"] = total(*deviations.values())
        return sums


@dataclass(slots=True)
class Moments:
    """Arrays with a value for each group. Spreads divide by `n`; `shape` is the skew or the correlation."""

    n: Array
    mean: dict[str, Array]
    spread: dict[str, Array]
    shape: Array
    flag: dict[str, Array]
    kind: Kind = Kind.NUMBER

    def __len__(self) -> int:
        return len(self.n)

    def has_infinity(self) -> Array:
        return np.asarray(~np.isfinite(np.sum(list(self.mean.values()), axis=0)))

    def is_in_range(self, role: str) -> Array:
        size = abs(self.mean[role]) + self.spread[role]
        safe: Array = (size > 1e-80) & (size < 1e80)
        return safe

    def near_float_limits(self, raises: Callable[[Term], Array]) -> bool:
        """Whether powers of the deviations may have overflowed or vanished in some group."""
        for role in self.spread:
            safe = self.is_in_range(role)
            if np.count_nonzero(safe) < np.count_nonzero(self.n) and (~safe & raises(partial(_nonzero, role))).any():
                return True
        return False

    def take(self, which: Array | slice) -> Moments:
        return Moments.combine([self], lambda arrays: arrays[0][which])

    def padded(self) -> Moments:
        """With an empty group at the end, which position -1 refers to."""
        return Moments.combine([self], lambda arrays: np.append(arrays[0], np.zeros(1, arrays[0].dtype)))

    @staticmethod
    def combine(parts: Sequence[Moments], join: Join = np.concatenate) -> Moments:
        def each(mappings: list[dict[str, Array]]) -> dict[str, Array]:
            return {name: join([mapping[name] for mapping in mappings]) for name in mappings[0]}

        return Moments(
            join([part.n for part in parts]),
            each([part.mean for part in parts]),
            each([part.spread for part in parts]),
            join([part.shape for part in parts]),
            each([part.flag for part in parts]),
            parts[0].kind,
        )

    @staticmethod
    def of(sample: Sample, needs: Needs) -> Moments:
        moments = _centred(sample, needs, {})
        if moments.near_float_limits(sample.raises):
            return _centred(sample, needs, {role: sample.groups.magnitude(sample[role]) for role in needs.spreads})
        return moments

    @staticmethod
    def from_sums(needs: Needs, n: Array, centres: Mapping[str, Array], sums: Sums) -> Moments:
        mean = {name: sums[name] / n for name in needs.terms}
        spread, drift, shape = {}, {}, n
        for role, centre in centres.items():
            drift[role], square = sums[f"drift {role}"] / n, sums[f"square {role}"] / n
            variance = square - drift[role] * drift[role]
            variance = abs(variance) * (variance > 1e-13 * square)
            mean[role], spread[role] = centre + drift[role], np.sqrt(variance)
            if len(centres) == 1:
                shape = (sums["shape"] / n - drift[role] * (square + 2 * variance)) / (variance * spread[role])
        if len(centres) == 2:
            x, y = centres
            shape = (sums["shape"] / n - drift[x] * drift[y]) / (spread[x] * spread[y])
        return Moments(n, mean, spread, shape, {})

    def merge(self, parts: Segments) -> Moments:
        """The moments of groups whose parts are consecutive here (Chan, Golub and LeVeque; Pebay)."""
        n = parts.sum(self.n)
        share = self.n / parts.spread(n)

        def average(values: Array) -> Array:
            return np.where(n > 0, parts.sum(np.where(share > 0, share * values, 0)), np.nan)

        mean = {name: average(values) for name, values in self.mean.items()}
        spread, standard = {}, []
        for role, within in self.spread.items():
            centre = np.where(np.isfinite(mean[role]), mean[role], 0)
            mean[role] = centre + average(self.mean[role] - parts.spread(centre))
            gap = self.mean[role] - parts.spread(mean[role])
            scale = parts.magnitude(np.where(share > 0, np.abs(gap) + within, 0))
            spread[role] = scale * np.sqrt(average((np.hypot(within, gap) / parts.spread(scale)) ** 2))
            standard.append((within / parts.spread(spread[role]), gap / parts.spread(spread[role])))
        own = np.where(np.isfinite(self.shape), self.shape, 0)
        shape = n
        if len(standard) == 1:
            ((s, d),) = standard
            shape = average(own * s**3 + 3 * d * s**2 + d**3)
        elif standard:
            (sx, dx), (sy, dy) = standard
            shape = average(own * sx * sy + dx * dy)
        flag = {name: parts.any(flags) for name, flags in self.flag.items()}
        return Moments(n, mean, spread, shape, flag, self.kind)


def _centred(sample: Sample, needs: Needs, scales: Mapping[str, Array]) -> Moments:
    centres, deviations = {}, {}
    for role in needs.spreads:
        values = sample[role] / sample.groups.spread(scales[role]) if scales else sample[role]
        is_long = len(sample) == 1 and len(values) >= _LONG and not scales and "counts" not in sample
        centres[role] = centre = _rough_centre(values) if is_long else sample.total(values) / sample.n
        deviations[role] = values - sample.groups.spread(centre) if np.count_nonzero(centre) else values
    moments = Moments.from_sums(needs, sample.n, centres, needs.sums(sample.total, sample.columns, deviations))
    moments.kind, moments.flag = sample.kind, {name: sample.raises(flag) for name, flag in needs.flags.items()}
    for role, scale in scales.items():
        moments.mean[role] = scale * np.where(np.isinf(centres[role]), centres[role], moments.mean[role])
        moments.spread[role] *= scale
    return moments


def _rough_centre(values: Array) -> Array:
    """One that spares a pass over the rows; and zero, which spares another, where they spread as far as they lie."""
    few = np.sort(values[:: len(values) // 32][:32])
    return few[16:17] if abs(few[16]) > 4 * (few[24] - few[8]) else np.zeros(1)


def _nonzero(role: str, columns: Mapping[str, Any], where: object) -> Any:
    return columns[role] != 0
