"""What a statistic tells the rest of the package about itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from inspect import Parameter, signature
from math import inf
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
from scipy import special

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.data.columns import Kind
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.rules import Rule
from ci_accessor.data.sample import DESIGN_ROLES, Sample
from ci_accessor.data.texts import Texts
from ci_accessor.data.windows import Windows
from ci_accessor.kernels.segments import Array


class Unit(Enum):
    """What a statistic of durations or datetimes is."""

    REFUSED = auto()
    LOCATION = auto()  # Like the data.
    DISTANCE = auto()  # A duration.
    AMOUNT = auto()  # A duration, of durations alone.
    QUOTIENT = auto()  # A duration, or a plain number if the other column is one too.
    SLOPE = auto()  # A plain number: per day, if the other column holds times.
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


Data: TypeAlias = Sample | Moments | Windows


class Input(NamedTuple):
    """A column that a statistic reads besides its values. The name of its role is the keyword that gives it."""

    required: bool = True
    default: float | None = None  # A number that stands for the column if it is not given.


@dataclass(frozen=True)
class Method:
    """A way to an interval, and what it reads: these moments, a few ranks, or else the rows themselves."""

    interval: Callable[[Any, Level], Bounds]
    moments: MomentSpec | None = None
    ranks: bool = False
    resamples: int = 0
    rules: tuple[Rule, ...] = ()
    binary: Callable[[Any], Array] | None = None  # Marks the groups of 0/1 data, which get a proportion's interval.


@dataclass(frozen=True)
class Resampling:
    """How a statistic is bootstrapped by default. The numbers were chosen on the coverage benchmark's tuning set."""

    default: str = "bca-expanded"
    # "studentized-limited" holds each pivot quantile within these multiples of Student's. Resamples with
    # almost no variance would otherwise set the far bound, and a skewed sample overstates the near one.
    pivot_range: tuple[float, float] = (0.9, 2.0)
    # The "expanded" methods widen as Student's t does, with a degree of freedom for this many units.
    units_per_degree: int = 1
    # Resampled blocks are less spread than the series. Then both sides of the interval take the longer one's length.
    symmetric_in_blocks: bool = False


class Statistic(ABC):
    """Subclass `SumStatistic` or `RankStatistic`, which the bootstrap knows how to resample."""

    name: str
    computed_from: ClassVar[str]  # The key of its resampler: "sums", "ranks", "quantiles" or "rows".
    inputs: Mapping[str, Input] = MappingProxyType({})
    limits: tuple[float, float] = (-inf, inf)
    link: ClassVar = IDENTITY
    unit: ClassVar = Unit.REFUSED
    preferred_kinds: ClassVar[tuple[tuple[Kind, ...], ...]] = ((Kind.NUMBER, Kind.BOOLEAN),)  # The first that occur.
    undefined = "the statistic is not defined for these values"
    resampling: ClassVar = Resampling()
    comparisons: ClassVar[tuple[str, ...]] = ("bootstrap", "mover")  # Families of methods, the preferred first.
    quantiles: tuple[float, ...] = ()  # Those that it reads, if it reads nothing else.
    is_plain_ratio: ClassVar = False  # A mean, proportion or ratio: covariates can adjust it, and it can be sequential.
    reads_classes: ClassVar = False  # Whether its values and `labels` are classes, of which only the counts matter.
    is_total: ClassVar = False  # Whether it grows with the population, so that its groups are always subgroups.

    @abstractmethod
    def estimate(self, sample: Sample) -> Array:
        """The statistic of each group. Here and below, no group is empty."""

    def flags(self) -> tuple[str, ...]:
        """The roles that must hold booleans, for which `positive` names the value that is true."""
        return ("labels",) if "labels" in self.inputs else ()

    def check_classes(self, labels: Mapping[str, pa.Array]) -> None:  # noqa: B027
        """Refuse classes that do not suit it."""

    def coded(self, sample: Sample) -> Sample:
        """With classes as the numbers that its formula reads."""
        return sample

    def size(self, data: Data) -> Array:
        return data.n

    def rules(self, roles: Collection[str]) -> tuple[Rule, ...]:
        return ()

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        """The closed forms that are sound with these columns, by name. The default is under "auto"."""
        return {}

    def has_error(self, designed: bool) -> bool:
        """Whether there is a standard error to studentize with, for independent rows or for a design."""
        return False

    def influence(self, sample: Sample) -> Array | None:
        """Each row's first-order pull on its group's estimate, in the estimate's units, if that is known."""
        return None

    def residuals(self, sample: Sample) -> Array:
        """What is left of the values once the statistic's own model of their mean is taken out."""
        return sample.groups.deviations(sample["value"], sample.mean(sample["value"]))

    def prefers_closed_form(self, sample: Sample) -> Array:
        """The groups where the default bootstrap would cover worse than the default closed form."""
        return np.zeros(len(sample), bool)

    def refine(self, bounds: Bounds, sample: Sample, level: Level) -> None:  # noqa: B027
        """Move the default bootstrap's bounds where more is known of them. The rows are independent."""

    def check_results(self, estimates: Array, notes: Texts) -> None:  # noqa: B027
        """Raise if a whole table shows that the call was wrong."""

    def caution(self, sample: Sample, bounds: Bounds) -> None:  # noqa: B027
        """Add a note to the groups whose bootstrap should not be trusted."""


def independent_only(roles: Collection[str], methods: dict[str, Method]) -> dict[str, Method]:
    """These methods, unless they would have to ignore a design."""
    return methods if DESIGN_ROLES.isdisjoint(roles) else {}


class Entry(NamedTuple):
    make: Callable[..., Statistic | Mapping[str, Statistic]]
    parameters: dict[str, bool]  # Whether each is required.


STATISTICS: dict[str, Entry] = {}
SCORES: list[str] = []  # Those that score predictions against `labels`.
Maker = TypeVar("Maker", bound=Callable[..., Statistic | Mapping[str, Statistic]])


def register(name: str, *, score: bool = False) -> Callable[[Maker], Maker]:
    """Make a class or function available by name. Its parameters become the statistic's keywords.

    A function may return several outputs by name, which then become rows under the key `term`.
    """

    def add(make: Maker) -> Maker:
        parameters = signature(make).parameters.values()
        STATISTICS[name] = Entry(make, {each.name: each.default is Parameter.empty for each in parameters})
        if score:
            SCORES.append(name)
        if isinstance(make, type):
            setattr(make, "name", name)  # noqa: B010
        return make

    return add


def independent_error(statistic: Statistic, sample: Sample) -> Array:
    """The standard error that as many independent rows would give. Here a group may be empty."""
    error, filled = np.full(len(sample), np.nan), sample.n > 1
    if filled.any() and (pulls := statistic.influence(sample := sample.take(filled))) is not None:
        scale = sample.groups.magnitude(pulls)
        error[filled] = scale * np.sqrt(
            sample.means(lambda x, unit: [(x / unit) ** 2], [pulls], [scale])[0] / (sample.n - 1)
        )
    return error
