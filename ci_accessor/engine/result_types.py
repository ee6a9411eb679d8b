"""Which columns a statistic accepts, and the type that its result has."""

from __future__ import annotations

from collections.abc import Mapping

import pyarrow as pa

from ci_accessor.data.columns import Kind, kind_of, result_type
from ci_accessor.statistics.base import Statistic, Unit

LABEL_ROLES = frozenset({"by", "cluster", "paired", "strata"})
_NUMERIC = (Kind.NUMBER, Kind.BOOLEAN, Kind.NULL)
_AS_NUMBERS = "Convert it to numbers in the unit you want, for instance by dividing by one second."


def check_companion(role: str, dtype: pa.DataType, *, labels: bool, name: str | None = None) -> None:
    subject = f"`{role}`" if name is None else f"{role}={name!r}"
    kind = kind_of(dtype)
    if labels:
        if pa.types.is_nested(dtype) or isinstance(dtype, pa.BaseExtensionType):
            raise TypeError(f"{subject} holds {dtype}, which cannot label rows. Give text, numbers or dates.")
    elif kind not in _NUMERIC and not (role == "other" and kind.temporal):
        remedy = _AS_NUMBERS if kind.temporal else "Convert it to numbers or booleans first."
        raise TypeError(f"{subject} holds {kind.value} ({dtype}), where numbers are needed. {remedy}")


def statistic_type(statistic: Statistic, types: Mapping[str, pa.DataType]) -> pa.DataType:
    dtype, unit = types["value"], statistic.unit
    kind = kind_of(dtype)
    if kind not in _NUMERIC and not kind.temporal:
        raise TypeError(
            f"The column holds {kind.value} ({dtype}), and {statistic.name} needs numbers. Convert it to numbers "
            "first, or count its categories with shares()."
        )
    other = kind_of(types["other"]) if "other" in statistic.inputs else Kind.NUMBER
    if other.temporal and unit is not Unit.SHAPE:
        if unit is Unit.QUOTIENT and kind is other is Kind.DURATION:
            return pa.float64()
        raise TypeError(f"`other` holds {other.value}, which {statistic.name} cannot use here. {_AS_NUMBERS}")
    if not kind.temporal or unit is Unit.SHAPE:
        return pa.float64()
    if unit is Unit.REFUSED or (kind is Kind.DATETIME and unit not in (Unit.LOCATION, Unit.DISTANCE)):
        hint = "Use std, which is a duration. Or: " if statistic.name == "var" else ""
        raise TypeError(f"The column holds {kind.value}, for which {statistic.name} has no unit. {hint}{_AS_NUMBERS}")
    return pa.float64() if unit is Unit.RELATIVE else result_type(dtype, elapsed=unit is Unit.DISTANCE)
