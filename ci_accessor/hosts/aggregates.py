"""Moments by a dataframe engine's own aggregation, which streams and distributes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import kind_of, nanoseconds_in
from ci_accessor.data.moments import Moments, Needs
from ci_accessor.data.segments import Array
from ci_accessor.job import Job
from ci_accessor.statistics.sums import variance

# Engines square their values. Where that would overflow or vanish, the mean square of rescaled values stands in.
_RESCALES = {"small": 2.0**600, "large": 2.0**-600}
_SAFE = 1e70


class Dialect(Protocol):
    """An engine's expressions. Aggregates skip nulls, and spreads divide by n."""

    def constant(self, value: float) -> Any: ...
    def where(self, condition: Any, then: Any, otherwise: Any) -> Any: ...
    def is_present(self, column: Any) -> Any: ...
    def count(self, column: Any) -> Any: ...
    def mean(self, column: Any) -> Any: ...
    def max(self, column: Any) -> Any: ...
    def any(self, condition: Any) -> Any: ...
    def spread(self, column: Any) -> Any: ...
    def skew(self, column: Any) -> Any: ...
    def correlation(self, first: Any, second: Any) -> Any: ...


def can_aggregate(job: Job) -> bool:
    return job.needs is not None and "counts" not in job.roles


@dataclass(frozen=True)
class Aggregation:
    """The aggregates that a job needs of one value column, and the way back from them to `Moments`."""

    job: Job
    careful: bool = True  # Without it there are fewer aggregates, and `suffices` tells if they will do.

    @property
    def needs(self) -> Needs:
        needs = self.job.cell_needs
        assert needs is not None
        return needs

    def expressions(self, columns: Mapping[str, Any], dialect: Dialect) -> dict[str, Any]:
        """By name, from a Float64 expression for each role that is not a constant."""
        needs = self.needs
        complete = reduce(and_, map(dialect.is_present, columns.values()))
        given = {**columns, **{role: dialect.constant(value) for role, value in self.job.constants.items()}}
        rows = {role: dialect.where(complete, column, None) for role, column in given.items()}
        named = {"n": dialect.count(rows["value"])}
        for role in needs.spreads:
            named[f"mean {role}"] = dialect.mean(rows[role])
            named[f"spread {role}"] = dialect.spread(rows[role])
            if self.careful:
                for name, factor in _RESCALES.items():
                    named[f"{name} {role}"] = dialect.mean((rows[role] * factor) * (rows[role] * factor))
            elif not needs.flags:
                named[self._nonzero(role)] = dialect.any(rows[role] != 0)
        if len(needs.spreads) == 1:
            named["shape"] = dialect.skew(rows["value"])
        elif needs.spreads:
            named["shape"] = dialect.correlation(*(rows[role] for role in needs.spreads))
        for name, term in needs.terms.items():
            named[f"mean {name}"] = dialect.mean(dialect.where(complete, term(rows, dialect.where), None))
        named |= {f"flag {name}": dialect.any(flag(rows, dialect.where)) for name, flag in needs.flags.items()}
        for index, rule in enumerate(self.job.rules):
            named[f"rule {index}"] = dialect.max(dialect.where(rule.broken(rows), rows[rule.role], None))
        return named

    def suffices(self, values: Mapping[str, Array]) -> bool:
        """Whether the engine's squares stayed within the range of a float, or did not matter."""
        for role in self.needs.spreads:
            mean = values[f"mean {role}"]
            size = np.abs(mean) + np.where(values["n"] > 1, values[f"spread {role}"], 0)
            # A mean of NaN is not settled: older polars gives it for a single infinity.
            settled = (values["n"] == 0) | np.isinf(mean) | ~(values[self._nonzero(role)] > 0)
            if not (settled | ((size > 1 / _SAFE) & (size < _SAFE))).all():
                return False
        return True

    def _nonzero(self, role: str) -> str:
        """An aggregate that is false for a group of zeros. The flag for data other than 0/1 is one."""
        return next((f"flag {name}" for name in self.needs.flags), f"nonzero {role}")

    @np.errstate(all="ignore")
    def moments(self, values: Mapping[str, Array], types: Mapping[str, pa.DataType]) -> Moments:
        """From each aggregate as float64, with NaN for null, and each role's type before it was cast."""
        needs = self.needs
        for index, rule in enumerate(self.job.rules):
            found = values[f"rule {index}"]
            if len(broken := found[found == found]):
                rule.refuse(broken[0])
        mean, spread = {name: values[f"mean {name}"] for name in (*needs.spreads, *needs.terms)}, {}
        for role in needs.spreads:
            own = values[f"spread {role}"]
            if self.careful:
                small, large = (
                    np.sqrt(variance(mean[role] * factor, values[f"{name} {role}"])) / factor
                    for name, factor in _RESCALES.items()
                )
                rescued = np.where(own < 1, small, large)
                lost = ~((own > _SAFE**-2) & (own < _SAFE**2)) & (rescued > 0) & (rescued < np.inf)
                # A correlation is lost along with the squares, and without it the spreads would mislead.
                own = np.where(lost, rescued if len(needs.spreads) == 1 else np.nan, own)
            own = np.where(own < 1e-15 * np.abs(mean[role]), 0, own)  # What merging equal values leaves by rounding.
            tick = nanoseconds_in(types[role])
            mean[role], spread[role] = mean[role] * tick, own * tick
        flag = {name: values[f"flag {name}"] > 0 for name in needs.flags}
        return Moments(values["n"], mean, spread, values.get("shape", values["n"]), flag, kind_of(types["value"]))
