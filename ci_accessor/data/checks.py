"""Checks on single values that a user gives. Each error names the argument, its value and the remedy."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from decimal import Decimal
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real

import numpy as np


def is_number(value: object) -> bool:
    return isinstance(value, float | Real | Decimal) and not isinstance(value, bool)


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim == 1)


def number(name: str, value: object) -> float:
    if not is_number(value):
        raise TypeError(f"{name}={value!r} is not a number. Give an int or a float.")
    return float(value)  # type: ignore[arg-type]


def positive_number(name: str, value: object) -> float:
    if not 0 < (checked := number(name, value)) < inf:
        raise ValueError(f"{name}={value!r} must be a finite number above zero.")
    return checked


def whole_number(name: str, value: object, least: int, most: float) -> int:
    if not is_number(value) or not (isinstance(value, Integral) or number(name, value).is_integer()):
        raise TypeError(f"{name}={value!r} is not a whole number. Give an int.")
    checked: int = int(value)  # type: ignore[call-overload]
    if not least <= checked <= most:
        allowed = f"at least {least:,}" if checked < least else f"at most {most:,}"
        raise ValueError(f"{name}={value!r} is out of range. Give {allowed}.")
    return checked


def suggestion(value: object, options: Iterable[object]) -> str:
    """A sentence or two that offer the nearest option, and list the first few."""
    by_text = {str(option).lower(): option for option in options}
    nearest = get_close_matches(str(value).lower(), by_text, n=1)
    listed = ", ".join(map(repr, list(by_text.values())[:25])) + (", ..." if len(by_text) > 25 else "")
    return (f"Did you mean {by_text[nearest[0]]!r}? " if nearest else "") + f"Choose from: {listed}."


def choice(name: str, value: object, options: Collection[str], scope: str = "") -> str:
    """One of `options`, in any letter case."""
    if not isinstance(value, str):
        raise TypeError(f"{name}={value!r} must be text. {suggestion(value, options)}")
    if value.lower() not in options:
        raise ValueError(f"{name}={value!r} is unknown{scope}. {suggestion(value, options)}")
    return value.lower()
