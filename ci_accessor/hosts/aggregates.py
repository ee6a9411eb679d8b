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
from ci_accessor.data.moments import Moments
from ci_accessor.data.segments import Array
from ci_accessor.job import Job

# Engines square their values. Where that would overflow or vanish, the spread of rescaled values stands in.
_RESCALE = 2.0**600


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

    def expressions(self, columns: Mapping[str, Any], dialect: Dialect) -> dict[str, Any]:
        """By name, from a Float64 expression for each role that is not a constant."""
        needs = self.job.needs
        assert needs is not None
        complete = reduce(and_, map(dialect.is_present, columns.values()))
        given = {**columns, **{role: dialect.constant(value) for role, value in self.job.constants.items()}}
        rows = {role: dialect.where(complete, column, None) for role, column in given.items()}
        named = {"n": dialect.count(rows["value"])}
        for role in needs.spreads:
            named[f"mean {role}"] = dialect.mean(rows[role])
            for name, factor in (("spread", None), ("small", _RESCALE), ("large", 1 / _RESCALE)):
                named[f"{name} {role}"] = dialect.spread(rows[role] if factor is None else rows[role] * factor)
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

    @np.errstate(all="ignore")
    def moments(self, values: Mapping[str, Array], types: Mapping[str, pa.DataType]) -> Moments:
        """From each aggregate as float64, with NaN for null, and each role's type before it was cast."""
        needs = self.job.needs
        assert needs is not None
        for index, rule in enumerate(self.job.rules):
            found = values[f"rule {index}"]
            if len(broken := found[found == found]):
                rule.refuse(broken[0])
        mean, spread = {name: values[f"mean {name}"] for name in (*needs.spreads, *needs.terms)}, {}
        for role in needs.spreads:
            plain, small, large = (values[f"{name} {role}"] for name in ("spread", "small", "large"))
            rescued = np.where(plain < 1, small / _RESCALE, large * _RESCALE)
            own = np.where(((plain > 1e-140) & (plain < 1e140)) | ~np.isfinite(rescued), plain, rescued)
            own[own < 1e-15 * np.abs(mean[role])] = 0  # What merging equal values leaves by rounding.
            tick = nanoseconds_in(types[role])
            mean[role], spread[role] = mean[role] * tick, own * tick
        flag = {name: values[f"flag {name}"] > 0 for name in needs.flags}
        return Moments(values["n"], mean, spread, values.get("shape", values["n"]), flag, kind_of(types["value"]))
