"""Values that a column cannot hold in its role."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from typing import Any, NoReturn

import numpy as np

from ci_accessor.kernels.segments import CHUNK_ROWS, Array, split

MOST_COUNTS = 10**15  # Floats hold every rank, and the halves between, up to here.


@dataclass(frozen=True)
class Rule:
    """`broken` marks the offending rows. It uses operators alone, so any engine's columns will do."""

    role: str
    broken: Callable[[Mapping[str, Any]], Any]
    remedy: str

    def check(self, columns: Mapping[str, Array]) -> None:
        for rows in split(len(columns[self.role]), CHUNK_ROWS // 2):
            broken = self.broken({role: values[rows] for role, values in columns.items()})
            if np.count_nonzero(broken):
                values = columns[self.role][rows][broken]
                if len(present := values[values == values]):
                    self.refuse(float(present[0]))

    def applied_to(self, role: str) -> Rule:
        """The same rule for another column."""
        return Rule(role, lambda columns: self.broken({**columns, self.role: columns[role]}), self.remedy)

    def refuse(self, value: float) -> NoReturn:
        subject = "The column" if self.role == "value" else f"`{self.role}`"
        raise ValueError(f"{subject} holds {value:.15g}. {self.remedy}")


def amount(role: str, remedy: str) -> Rule:
    return Rule(role, lambda c: (c[role] < 0) | (c[role] == inf), remedy)


def _rounded(values: Any) -> Any:
    """Floats past 2**52 have no fractions. This is ten times quicker than a remainder."""
    if isinstance(values, np.ndarray) and values.dtype.kind != "f":
        return values
    return (values + 2.0**52) - 2.0**52


def count(role: str, remedy: str) -> Rule:
    return Rule(role, lambda c: (c[role] < 0) | (c[role] > MOST_COUNTS) | (_rounded(c[role]) != c[role]), remedy)


def zero_or_one(role: str, remedy: str) -> Rule:
    return Rule(role, lambda c: (c[role] != 0) & (c[role] != 1), remedy)


DESIGN_RULES = (
    count(
        "counts",
        f"Counts must be whole numbers from 0 to {MOST_COUNTS:.0e}; for sampling weights, use weights=.",
    ),
    amount("weights", "Weights must be finite and not negative."),
    Rule("population", lambda c: c["population"] < 1, "Give the size of the population, not a fraction."),
)

BINARY_LABELS = zero_or_one("labels", "Labels must be booleans, or 0 and 1; name the positive class with positive=.")
