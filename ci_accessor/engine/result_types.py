"""Which columns a statistic accepts, and the type that its result has."""

from __future__ import annotations

from collections.abc import Mapping

import pyarrow as pa

from ci_accessor.data.checks import is_number
from ci_accessor.data.columns import Kind, kind_of, result_type
from ci_accessor.data.sample import COVARIATE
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
    elif kind not in _NUMERIC and not (
        kind.temporal and (role in ("other", "against", "value") or role.startswith(COVARIATE))
    ):
        remedy = (
            _AS_NUMBERS
            if kind.temporal
            else "Convert it to numbers or booleans first"
            + (", or name the value that is true with positive=." if role == "labels" else ".")
        )
        raise TypeError(f"{subject} holds {kind.value} ({dtype}), where numbers are needed. {remedy}")


def statistic_type(statistic: Statistic, types: Mapping[str, pa.DataType]) -> pa.DataType:
    dtype, unit = types["value"], statistic.unit
    kind = kind_of(dtype)
    if statistic.reads_classes:
        _check_classes(statistic, kind, kind_of(types["labels"]))
        return pa.float64()
    if kind not in _NUMERIC and not kind.temporal:
        flag = " name the value that counts with positive=," * ("value" in statistic.flags())
        raise TypeError(
            f"The column holds {kind.value} ({dtype}), and {statistic.name} needs numbers. Convert it to numbers "
            f"first,{flag} or count its categories with shares()."
        )
    other = kind_of(types["other"]) if "other" in statistic.inputs else Kind.NUMBER
    if other.temporal and unit not in (Unit.SHAPE, Unit.SLOPE):
        if unit is Unit.QUOTIENT and kind is other is Kind.DURATION:
            return pa.float64()
        raise TypeError(f"`other` holds {other.value}, which {statistic.name} cannot use here. {_AS_NUMBERS}")
    if not kind.temporal or unit is Unit.SHAPE:
        return pa.float64()
    if unit in (Unit.REFUSED, Unit.SLOPE) or (kind is Kind.DATETIME and unit not in (Unit.LOCATION, Unit.DISTANCE)):
        hint = "Use std, which is a duration. Or: " if statistic.name == "var" else ""
        raise TypeError(f"The column holds {kind.value}, for which {statistic.name} has no unit. {hint}{_AS_NUMBERS}")
    return pa.float64() if unit is Unit.RELATIVE else result_type(dtype, elapsed=unit is Unit.DISTANCE)


def _check_classes(statistic: Statistic, predicted: Kind, true: Kind) -> None:
    kinds = {predicted, true} - {Kind.NULL}
    if not (kinds <= {Kind.TEXT} or kinds <= {Kind.NUMBER, Kind.BOOLEAN}):
        raise TypeError(
            f"The column holds {predicted.value}, and `labels` {true.value}. For {statistic.name}, both must be "
            "text, or both booleans or integers."
        )


def check_label(argument: str, label: object, subject: str, dtype: pa.DataType) -> None:
    """Refuse text where a column holds numbers, and the reverse."""
    kind = kind_of(dtype)
    if kind is not Kind.NULL and (
        kind is not Kind.TEXT if isinstance(label, str) else kind is Kind.TEXT and is_number(label)
    ):
        raise TypeError(
            f"{argument}={label!r} cannot be in {subject}, which holds {kind.value}. Give one of its values."
        )
