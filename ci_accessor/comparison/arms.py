"""The two sides of each comparison in a batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from ci_accessor.data.design import Units
from ci_accessor.data.moments import Moments, Term
from ci_accessor.data.sample import DESIGN_ROLES, Sample
from ci_accessor.kernels.segments import Array, Segments, dense
from ci_accessor.kernels.threads import each
from ci_accessor.statistics.base import Statistic
from ci_accessor.statistics.linearization import Linearized

Side = TypeVar("Side", bound=Sample | Moments, covariant=True)


@dataclass(frozen=True)
class Arms(Generic[Side]):
    """Group `i` of `arm` is compared with group `i` of `control`.

    Paired samples have the same rows in the same order, and paired moments are one object for both sides.
    """

    arm: Side
    control: Side
    paired: bool = False
    joint: bool = False  # Whether the arms are subgroups of one sample, whose units they may share.

    def __len__(self) -> int:
        return len(self.arm)

    def __iter__(self) -> Iterator[Side]:
        return iter((self.arm, self.control))

    @property
    def dependent(self) -> bool:
        return self.paired or self.joint

    def map(self, change: Callable[[Any], Any]) -> Arms[Any]:
        arm = change(self.arm)
        return replace(self, arm=arm, control=arm if self.control is self.arm else change(self.control))

    def take(self, which: Array) -> Arms[Side]:
        return self.map(lambda side: side.take(which))

    def units(self: Arms[Sample]) -> list[Units]:
        """Of each side. Where the sides depend on each other, their units have one numbering."""
        if self.paired:
            return [units := Units.of(self.arm), replace(units, sample=self.control)]
        return Units.shared([self.arm, self.control]) if self.joint else [Units.of(side) for side in self]


def _keys(arms: Arms[Sample], role: str) -> tuple[list[Array], int]:
    """For each side's rows, a number that is equal for one label in one comparison; and a limit to the numbers."""
    width = max(int(side[role].max(initial=0)) for side in arms) + 1
    keys = [side[role] if len(arms) == 1 else side.groups.owner() * width + side[role] for side in arms]
    if len(arms) * width <= 4 * sum(map(len, keys)):
        return keys, len(arms) * width
    distinct, numbers = dense(np.concatenate(keys))
    return np.split(numbers, [len(keys[0])]), len(distinct)


def share_a_cluster(arms: Arms[Sample]) -> Array:
    (arm, control), count = _keys(arms, "cluster")
    in_control = np.zeros(count, bool)
    in_control[control] = True
    return arms.arm.groups.any(in_control[arm])


def matched(arms: Arms[Sample]) -> tuple[Arms[Sample], Array]:
    """The complete pairs, in the order of their ids; and the comparisons where an id is repeated."""
    keys, count = _keys(arms, "paired")

    def rows_by_key(key: Array) -> tuple[Array, Array]:
        rows, numbers = np.full(count, -1, np.int32), np.arange(len(key), dtype=np.int32)
        rows[key] = numbers
        again = np.zeros(len(key), bool) if np.count_nonzero(rows >= 0) == len(key) else rows[key] != numbers
        rows[key[again]] = -1
        return rows, again

    (arm_rows, arm_again), (control_rows, control_again) = each(rows_by_key, keys)
    complete = np.minimum(arm_rows, control_rows) >= 0
    rows = [own if complete.all() else own[complete] for own in (arm_rows, control_rows)]
    if "position" in arms.arm:  # A time series keeps the order of its rows.
        order = rows[0].argsort()
        rows = [own[order] for own in rows]
    pairs = Segments(np.array([len(rows[0])]) if len(arms) == 1 else arms.arm.groups.sum(complete[keys[0]]))
    arm, control = each(lambda at: [*arms][at].without("paired").take_rows(rows[at], pairs), range(2))
    for role in ("counts", *DESIGN_ROLES):
        if role in arm and not np.array_equal(arm[role], control[role]):
            raise ValueError(f"`{role}` differs between the two rows of a pair. With paired=, give both the same.")
    repeated = arms.arm.groups.any(arm_again) | arms.control.groups.any(control_again)
    return Arms(arm, control, paired=True), repeated


def of_control(role: str) -> str:
    """The role of the control's column in a row that holds a pair."""
    return "against" if role == "value" else f"control {role}"


def as_pairs(arms: Arms[Sample], statistic: Statistic) -> Sample:
    roles = (role for role in ("value", *statistic.inputs) if role in arms.control)
    return arms.arm.with_columns(**{of_control(role): arms.control[role] for role in roles})


def against(pairs: Sample | Moments) -> Arms[Any]:
    """The two sides of rows that hold the control in the column `against`."""
    if isinstance(pairs, Moments):
        return Arms(pairs, pairs, paired=True)
    return Arms(pairs.without("against"), pairs.with_columns(value=pairs["against"]).without("against"), paired=True)


def paired_terms(terms: Mapping[str, Term]) -> dict[str, Term]:
    """Each term of the control, and the arm's excess over it. Small differences then lose no digits."""

    def control(term: Term, columns: Mapping[str, Any], ops: Any) -> Any:
        return term({role: columns.get(of_control(role), own) for role, own in columns.items()}, ops)

    def excess(term: Term, columns: Mapping[str, Any], ops: Any) -> Any:
        return term(columns, ops) - control(term, columns, ops)

    kinds = {"control": control, "excess": excess}
    return {f"{kind} {name}": partial(make, term) for name, term in terms.items() for kind, make in kinds.items()}


def paired_means(pairs: Moments, name: str) -> tuple[Linearized, Linearized]:
    """A term's mean in the arm and in the control, from the moments of `paired_terms`."""
    control = Linearized.mean(pairs, f"control {name}")
    return control.plus(Linearized.mean(pairs, f"excess {name}")), control
