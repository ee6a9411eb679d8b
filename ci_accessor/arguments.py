"""Checks on single arguments. Each error names the argument, its value and the remedy."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from decimal import Decimal
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real

import numpy as np

from ci_accessor.bounds import Level

ALTERNATIVES = ("two-sided", "less", "greater")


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


def level(confidence: object, alternative: object) -> Level:
    if isinstance(confidence, str) or (is_list(confidence) and any(isinstance(c, str) for c in confidence)):  # type: ignore[attr-defined]
        raise TypeError(
            f"confidence={confidence!r} is not a number. To pick a column, write .ci[{confidence!r}] before the "
            f"method, as in .ci[{confidence!r}].mean()."
        )
    if is_list(confidence):
        raise TypeError(f"confidence={confidence!r} must be one number. For several, use summary().")
    value = number("confidence", confidence)
    if not 0.1 < value < 1:
        if 0 < value <= 0.1:
            raise ValueError(f"confidence={confidence!r} looks like an alpha. Write confidence={1 - value:.12g}.")
        example = value / 100 if 10 < value < 100 else 0.95
        raise ValueError(f"confidence={confidence!r} must lie between 0.1 and 1, such as {example:.12g}.")
    side = choice("alternative", alternative, ALTERNATIVES)
    return Level(value, (1 - value) / (2 if side == "two-sided" else 1), side != "less", side != "greater")


def seed(value: object) -> int:
    """Fix the seed now: an engine may run the same work more than once."""
    if value is None or isinstance(value, np.random.Generator):
        return int(np.random.default_rng(value).integers(2**63))
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"seed={value!r} must be an integer, a NumPy Generator or None.")
    return whole_number("seed", value, 0, inf)
