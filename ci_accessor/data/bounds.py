"""What is asked of an interval, and the answers for a batch of groups."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from scipy import special

from ci_accessor.data.texts import Join, Texts
from ci_accessor.kernels.segments import Array, dense


@dataclass(frozen=True, slots=True)
class Level:
    """A confidence, the chance of missing on each side, and which sides are wanted."""

    confidence: float
    tail: Any  # A float; once `at` has been applied, an array with one for each group.
    lower: bool = True
    upper: bool = True
    details: bool = False  # Whether the fields `std_error`, `df` and the like are wanted.
    adjust: str | None = None  # The name of what makes many intervals hold together.
    planned: int | None = None  # For a sequential interval, the rows at which it is tightest.
    one_sided: bool = False

    @property
    def z(self) -> Any:
        return -special.ndtri(self.tail)

    def t(self, df: Array) -> Array:
        """Student's critical value; NaN without degrees of freedom."""
        if df.size > 64 and np.ndim(self.tail) == 0 and (df == np.floor(df)).all():  # It is slow, and sizes repeat.
            distinct, which = dense(np.maximum(df, 0).astype(np.int64))
            return np.asarray(-special.stdtrit(distinct, self.tail)[which])
        return np.asarray(-special.stdtrit(df, self.tail))

    def inflation(self, df: Array) -> Array:
        """t over z: how much wider an interval gets because its variance is estimated."""
        level = replace(self, tail=np.minimum(self.tail, 0.49))  # Both are zero at a half.
        return np.asarray(level.t(df) / level.z)

    def at(self, n: Array) -> Level:
        """The level of one look at `n` rows. If it is sequential, all looks then hold together.

        That is the boundary of Waudby-Smith and others (2024), "Time-uniform central limit theory and asymptotic
        confidence sequences", as the tail of a normal distribution.
        """
        if self.planned is None:
            return self
        log_alpha = -2 * np.log(min(2 * self.tail, 0.9))
        information = (log_alpha + np.log1p(log_alpha)) * n / self.planned
        squared = (
            2 * (1 + 1 / information) * np.log(self.one_sided + np.sqrt(1 + information) / min(2 * self.tail, 0.9))
        )
        return replace(self, tail=special.ndtr(-np.sqrt(squared).clip(0, 30)), planned=None)

    def take(self, which: Array) -> Level:
        return replace(self, tail=self.tail[which]) if np.ndim(self.tail) else self

    def both_sides(self) -> Level:
        return replace(self, lower=True, upper=True)

    def bonferroni(self, family_size: int) -> Level:
        """The level at which this many intervals hold together."""
        return self if family_size < 2 else replace(self, tail=self.tail / family_size)


@dataclass(slots=True)
class Bounds:
    """An interval for each group. NaN is a missing bound."""

    estimate: Array
    lower: Array
    upper: Array
    method: Texts
    note: Texts
    extra: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, estimate: Array, lower: Array, upper: Array, method: str, note: str | None = None) -> Bounds:
        return cls(estimate, lower, upper, Texts.same(len(estimate), method), Texts.same(len(estimate), note))

    @classmethod
    def around(cls, estimate: Array, margin: Array, method: str) -> Bounds:
        return cls.of(estimate, estimate - margin, estimate + margin, method)

    @classmethod
    def missing(cls, estimate: Array, method: str, note: str | None = None) -> Bounds:
        return cls.of(estimate, estimate * np.nan, estimate * np.nan, method, note)

    def __len__(self) -> int:
        return len(self.estimate)

    def remark(self, where: Array, note: Texts | str, *, mildest: bool = False) -> Bounds:
        """Add a cause of doubt before any earlier ones: callers go from the mildest to the gravest."""
        if np.count_nonzero(where):
            self.note.add(where, note, last=mildest)
        return self

    def explain(self, where: Array, note: str) -> Bounds:
        """Give the one reason beside which any earlier ones are moot."""
        if np.count_nonzero(where):
            self.note[where] = note
        return self

    def withhold(self, where: Array, note: str) -> Bounds:
        """Make both bounds missing, and say why."""
        if np.count_nonzero(where):
            self.lower, self.upper = np.where(where, np.nan, self.lower), np.where(where, np.nan, self.upper)
            self.note[where] = note
        return self

    def with_fields(self, **fields: Array) -> Bounds:
        self.extra = self.extra | fields
        return self

    def field(self, name: str) -> Array:
        """A further field, which is missing where the method has none."""
        return self.extra[name] if name in self.extra else np.full(len(self), np.nan)

    def unremarked(self) -> Array:
        return self.note.is_none()

    def mapped(self, increasing: Callable[[Array], Array]) -> Bounds:
        estimate, lower, upper = (increasing(values) for values in (self.estimate, self.lower, self.upper))
        return Bounds(estimate, lower, upper, self.method, self.note, self.extra)

    def widened(self, lower: Array, upper: Array) -> Bounds:
        """To hold these too, where the bounds are known. The method then says so."""
        moved = (lower < self.lower) | (upper > self.upper)
        self.lower, self.upper = (
            np.where(lower < self.lower, lower, self.lower),
            np.where(upper > self.upper, upper, self.upper),
        )
        self.method = self.method.formatted("{}-widened").where(moved, self.method)
        return self

    def holding_estimate(self, level: Level) -> Bounds:
        """At a one-sided confidence under a half, a bound rightly lies past the estimate."""
        if np.all(level.tail < 0.5) and np.count_nonzero((self.lower > self.estimate) | (self.upper < self.estimate)):
            self.lower = np.where(self.lower > self.estimate, self.estimate, self.lower)
            self.upper = np.where(self.upper < self.estimate, self.estimate, self.upper)
        return self

    def clipped(self, low: float, high: float) -> Bounds:
        self.lower, self.upper = (np.minimum(np.maximum(end, low), high) for end in (self.lower, self.upper))
        return self

    @staticmethod
    def combine(parts: Sequence[Bounds], join: Join = np.concatenate) -> Bounds:
        numbers = ("estimate", "lower", "upper")
        estimate, lower, upper = (join([getattr(part, name) for part in parts]) for name in numbers)
        method, note = (Texts.combine([getattr(part, name) for part in parts], join) for name in ("method", "note"))
        names = dict.fromkeys(name for part in parts for name in part.extra)
        extra = {name: join([part.field(name) for part in parts]) for name in names}
        return Bounds(estimate, lower, upper, method, note, extra)

    def take(self, which: Array) -> Bounds:
        return Bounds.combine([self], lambda arrays: arrays[0][which])


class _Batch(Protocol):
    def __len__(self) -> int: ...
    def take(self, which: Array) -> Self: ...


Some = TypeVar("Some", bound=_Batch)


def piecewise(
    data: Some, cases: Iterable[tuple[Array, Callable[[Some], Bounds]]], otherwise: Callable[[Some], Bounds]
) -> Bounds:
    """Give each group the bounds of the first case that it falls under."""
    left: Array | None = None
    parts, positions = [], []
    for applies, compute in cases:
        chosen = (applies if left is None else applies & left).nonzero()[0]
        if len(chosen) == len(data):
            return compute(data)
        if len(chosen):
            left = ~applies if left is None else left & ~applies
            parts.append(compute(data.take(chosen)))
            positions.append(chosen)
    if left is None:
        return otherwise(data)
    if left.any():
        positions.append(left.nonzero()[0])
        parts.append(otherwise(data.take(positions[-1])))
    return Bounds.combine(parts).take(np.concatenate(positions).argsort(kind="stable"))
