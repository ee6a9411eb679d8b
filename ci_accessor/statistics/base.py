"""What a statistic tells the rest of the package about itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from enum import Enum, auto
from inspect import Parameter, signature
from math import inf
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np
from scipy import special

from ci_accessor.bounds import Bounds, Level
from ci_accessor.data.columns import Kind
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import Sample
from ci_accessor.data.segments import Array


class Unit(Enum):
    """What a statistic of durations or datetimes is."""

    REFUSED = auto()
    LOCATION = auto()  # Like the data.
    DISTANCE = auto()  # A duration.
    AMOUNT = auto()  # A duration, of durations alone.
    QUOTIENT = auto()  # A duration, or a plain number if the partner is one too.
    SHAPE = auto()  # A plain number.
    RELATIVE = auto()  # A plain number that needs a true zero, so not for datetimes.


class Link(NamedTuple):
    """An increasing map from a statistic's range onto the whole line."""

    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]


IDENTITY = Link(np.asarray, np.asarray)
LOG = Link(np.log, np.exp)
LOGIT = Link(special.logit, special.expit)
FISHER = Link(np.arctanh, np.tanh)


class Statistic(ABC):
    """Subclass `SumStatistic` or `RankStatistic`, which the bootstrap knows how to resample."""

    name: str
    limits: ClassVar = (-inf, inf)
    link: ClassVar = IDENTITY
    unit: ClassVar = Unit.REFUSED
    partner: ClassVar[str | None] = None  # The keyword of a second column.
    partner_optional: ClassVar = False
    partner_default: ClassVar[float | None] = None
    preferred_kinds: ClassVar[tuple[tuple[Kind, ...], ...]] = (
        (Kind.NUMBER, Kind.BOOLEAN),
    )  # The first of these that a frame has.
    undefined: ClassVar = "the statistic is not defined for these values"

    methods: ClassVar[tuple[str, ...]] = ()  # Its closed forms.
    designs: ClassVar[frozenset[str]] = frozenset({"counts"})  # The keywords that they take.

    bootstrap_default: ClassVar = "bca-expanded"
    # "studentized-limited" holds each pivot quantile within these multiples of Student's. Resamples with
    # almost no variance would otherwise set the far bound, and a skewed sample overstates the near one.
    pivot_range: ClassVar = (0.9, 2.0)
    # The "expanded" methods widen as Student's t does, with a degree of freedom for this many units.
    units_per_degree: ClassVar = 1

    thread_safe: ClassVar = True

    @property
    def partners(self) -> frozenset[str]:
        return frozenset([self.partner] if self.partner else [])

    @abstractmethod
    def estimate(self, sample: Sample) -> Array:
        """The statistic of each group. Here and below, no group is empty."""

    def size(self, sample: Sample) -> Array:
        return sample.n

    def rules(self, roles: Collection[str], method: str) -> tuple[Rule, ...]:
        return ()

    def check_method(self, method: str, roles: Collection[str]) -> None:  # noqa: B027
        """Refuse a closed form that cannot be used with these companions."""

    def needs(self, roles: Collection[str], method: str) -> Needs | None:
        """The moments that `from_moments` works on, or None if the closed forms need the rows."""
        return None

    def from_moments(self, moments: Moments, level: Level, method: str) -> Bounds:
        raise NotImplementedError

    def from_rows(self, sample: Sample, level: Level, method: str) -> Bounds:
        raise NotImplementedError

    def is_proportion(self, data: Sample | Moments, method: str) -> Array | None:
        """The groups, if any, to be treated as proportions."""
        return None

    def prefers_closed_form(self, sample: Sample) -> Array:
        """The groups where the default bootstrap would cover worse than the default closed form."""
        return np.zeros(len(sample), bool)

    def refine(self, bounds: Bounds, sample: Sample, level: Level) -> None:  # noqa: B027
        """Move the default bootstrap's bounds where more is known of them. The rows are independent."""

    def caution(self, sample: Sample, bounds: Bounds) -> None:  # noqa: B027
        """Add a note to the groups whose bootstrap should not be trusted."""


class Entry(NamedTuple):
    make: Callable[..., Statistic]
    parameters: dict[str, bool]  # Whether each is required.


STATISTICS: dict[str, Entry] = {}
Maker = TypeVar("Maker", bound=Callable[..., Statistic])


def register(name: str) -> Callable[[Maker], Maker]:
    """Make a class or function available by name. Its parameters become the statistic's keywords."""

    def add(make: Maker) -> Maker:
        parameters = signature(make).parameters.values()
        STATISTICS[name] = Entry(make, {each.name: each.default is Parameter.empty for each in parameters})
        if isinstance(make, type):
            setattr(make, "name", name)  # noqa: B010
        return make

    return add
