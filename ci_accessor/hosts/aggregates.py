"""Moments by a dataframe engine's own aggregation, which streams and distributes."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import and_, mul
from typing import Any, Protocol, TypeAlias

import numpy as np

from ci_accessor.data.columns import Kind, kind_of
from ci_accessor.data.moments import Moments, MomentSpec, shifted, variance
from ci_accessor.data.sample import AMOUNTS, COVARIATE
from ci_accessor.engine.job import Job, Task
from ci_accessor.engine.plan import streams
from ci_accessor.kernels.segments import Array

# Where an engine's squares have left the range of a float, the mean square of rescaled values stands in.
_RESCALES = {"small": 2.0**600, "large": 2.0**-600}
_MOST_CANCELLATION = 1e6  # A mean of products may be this many times its co-moment, and keep ten digits.

Aggregates: TypeAlias = Mapping[Hashable, Array]


class Dialect(Protocol):
    """An engine's expressions. Aggregates skip nulls, and `std` divides by n. Terms may also call `ArrayOps`' names."""

    def constant(self, value: float) -> Any: ...
    def where(self, condition: Any, then: Any, otherwise: Any) -> Any: ...
    def is_present(self, column: Any) -> Any: ...
    def count(self, column: Any) -> Any: ...
    def mean(self, column: Any) -> Any: ...
    def max(self, column: Any) -> Any: ...
    def any(self, condition: Any) -> Any: ...
    def std(self, column: Any) -> Any: ...
    def skew(self, column: Any) -> Any: ...


def can_aggregate(job: Job) -> bool:
    """Engines have no weighted moments, and no one way to cast times to numbers."""
    summed = [
        (role, keys[0]) for task in job.tasks for role, keys in task.sources.items() if not task.holds_labels(role)
    ]
    return streams(job) and not any(role == "counts" or kind_of(job.types[key]).temporal for role, key in summed)


def one_reading_suffices(task: Task) -> bool:
    """Whether the engine's stable aggregates of a single column are all that it takes."""
    spec = task.moments
    return (
        spec is not None
        and list(spec.terms) == ["value"]
        and "counts" not in task.sources
        and not task.flags
        and len(spec.comoments) < 2
    )


@dataclass(frozen=True)
class Aggregation:
    """The aggregates that a task needs, and the way back from them to `Moments`.

    Products of several terms are taken about `centres`. With `rescue`, there is no second reading to fall back on.
    """

    task: Task
    rescue: bool = False
    centres: Mapping[str, float] = field(default_factory=dict)

    @property
    def spec(self) -> MomentSpec:
        assert self.task.moments is not None
        return self.task.moments

    def expressions(self, columns: Mapping[str, Any], dialect: Dialect, within: Any = None) -> dict[Hashable, Any]:
        """From a Float64 expression for each role of numbers. Only rows for which `within` holds are counted."""
        spec = self.spec
        given = {**columns, **{role: dialect.constant(value) for role, value in self.task.constants.items()}}
        present = [dialect.is_present(column) for role, column in columns.items() if not role.startswith(COVARIATE)] + (
            [] if within is None else [within]
        )
        complete = reduce(and_, present)
        usable = reduce(and_, (columns[role] > 0 for role in AMOUNTS if role in columns), complete)
        rows = {role: dialect.where(usable, column, None) for role, column in given.items()}
        terms = {name: dialect.where(usable, term(given, dialect), None) for name, term in spec.terms.items()}
        found: dict[Hashable, Any] = {
            "n": dialect.count(dialect.where(usable, next(iter(columns.values()), usable), None))
        }
        found |= {("mean", name): dialect.mean(term) for name, term in terms.items()}
        for name in spec.centred:
            found["std", name] = dialect.std(terms[name])
            if not self.rescue:
                found["nonzero", name] = dialect.any(terms[name] != 0)
            for size, factor in _RESCALES.items() if self.rescue else ():
                found[size, name] = dialect.mean((terms[name] * factor) * (terms[name] * factor))
        for product in spec.comoments:
            is_skew = len(product) == 3 and len(set(product)) == 1
            moved = (terms[name] - self.centres[name] if self.centres else terms[name] for name in product)
            found[product] = dialect.skew(terms[product[0]]) if is_skew else dialect.mean(reduce(mul, moved))
        found |= {("flag", name): dialect.any(flag(rows, dialect)) for name, flag in spec.flags.items()}
        for index, rule in enumerate(self.task.rules):
            broken = dialect.is_present(given[rule.role]) & rule.broken(given)
            found["rule", index] = dialect.max(dialect.where(broken, given[rule.role], None))
        return found

    @np.errstate(all="ignore")
    def moments(self, found: Aggregates, kind: Kind) -> tuple[Moments, bool]:
        """From each aggregate as float64, with NaN for null; and whether all their digits can be trusted."""
        spec, n, trusted = self.spec, found["n"], True
        for index, rule in enumerate(self.task.rules):
            if len(broken := found["rule", index][~np.isnan(found["rule", index])]):
                rule.refuse(broken[0])
        moments = Moments(n, {name: found["mean", name] for name in spec.terms}, kind=kind)
        moments.flags = {name: found["flag", name] > 0 for name in spec.flags}
        for name in spec.centred:
            std = self._rescued(found, name) if self.rescue else found["std", name]
            # Merging equal values leaves some rounding.
            moments.stds[name] = np.where((std < 1e-15 * np.abs(moments.means[name])) | (n < 2), 0, std)
        offsets = {name: (moments.means[name] - self.centres.get(name, 0)) / std for name, std in moments.stds.items()}
        for product in spec.comoments:
            unit, own = reduce(mul, (moments.stds[name] for name in product)), found[product]
            if len(product) != 3 or len(set(product)) > 1:
                moments.comoments[product] = np.zeros(len(n))
                own = own / unit - shifted(lambda part: moments.comoment(*part), offsets, product)
                cancellation = reduce(mul, (1 + np.abs(offsets[name]) for name in product))
                trusted &= not ((unit > 0) & (cancellation > _MOST_CANCELLATION)).any()
            moments.comoments[product] = np.where((unit > 0) & np.isfinite(own), own, 0)
        return moments, self.rescue or (
            trusted and not moments.out_of_range(lambda name: found["nonzero", name] > 0).any()
        )

    def _rescued(self, found: Aggregates, name: str) -> Array:
        mean, std = found["mean", name], found["std", name]
        small, large = (
            np.sqrt(variance(mean * factor, found[size, name])) / factor for size, factor in _RESCALES.items()
        )
        rescued = np.where(std < 1, small, large)
        return np.where(~((std > 1e-140) & (std < 1e140)) & (rescued > 0) & (rescued < np.inf), rescued, std)
