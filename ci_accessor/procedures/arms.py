"""The two sides of each comparison in a batch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ci_accessor.data.moments import Moments
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array, Segments, dense

Side = TypeVar("Side", bound=Sample | Moments, covariant=True)


@dataclass(frozen=True)
class Arms(Generic[Side]):
    """Group `i` of `arm` is compared with group `i` of `control`."""

    arm: Side
    control: Side

    def __len__(self) -> int:
        return len(self.arm)

    def __iter__(self) -> Iterator[Side]:
        return iter((self.arm, self.control))

    def take(self, which: Array) -> Arms[Side]:
        return Arms(self.arm.take(which), self.control.take(which))  # type: ignore[arg-type]


def _keys(arms: Arms[Sample], role: str) -> list[Array]:
    """For each side's rows, a small number that is equal for one label in one comparison."""
    width = max(int(side[role].max(initial=0)) for side in arms) + 1
    numbers = dense(np.concatenate([side.groups.owner() * width + side[role] for side in arms]))[1]
    return np.split(numbers, [len(arms.arm[role])])


def share_a_cluster(arms: Arms[Sample]) -> Array:
    arm, control = _keys(arms, "cluster")
    if "strata" in arms.arm:
        arm, control = (
            key * (len(arm) + len(control)) + own
            for key, own in zip(_keys(arms, "strata"), (arm, control), strict=True)
        )
    return arms.arm.groups.any(np.isin(arm, control))


def matched(arms: Arms[Sample]) -> tuple[Arms[Sample], Array]:
    """The complete pairs, in the order of their ids; and the comparisons where an id is repeated."""
    keys = _keys(arms, "paired")
    times = [np.bincount(key, minlength=sum(map(len, keys))) for key in keys]
    complete = (times[0] == 1) & (times[1] == 1)
    sides, repeated = [], np.zeros(len(arms), bool)
    for side, key, count in zip(arms, keys, times, strict=True):
        repeated |= side.groups.any(count[key] > 1)
        row_of_key = np.empty(len(complete), np.intp)
        row_of_key[key] = np.arange(len(key))
        sides.append(side.without("paired").take_rows(row_of_key[complete], Segments(side.groups.sum(complete[key]))))
    for role in ("counts", "weights", "cluster", "strata"):
        if role in sides[0] and not np.array_equal(sides[0][role], sides[1][role]):
            raise ValueError(f"`{role}` differs between the two rows of a pair. With paired=, give both the same.")
    return Arms(*sides), repeated
