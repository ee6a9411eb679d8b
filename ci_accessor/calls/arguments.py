"""The arguments that every call has: its confidence, its side and its seed."""

from __future__ import annotations

from math import inf
from numbers import Integral

import numpy as np

from ci_accessor.data.bounds import Level
from ci_accessor.data.checks import choice, is_list, number, whole_number

ALTERNATIVES = ("two-sided", "less", "greater")


def level(confidence: object, alternative: object) -> Level:
    if isinstance(confidence, str) or (is_list(confidence) and any(isinstance(c, str) for c in confidence)):  # type: ignore[attr-defined]
        raise TypeError(
            f"confidence={confidence!r} is not a number. To pick a column, write .ci[{confidence!r}] before the "
            f"method, as in .ci[{confidence!r}].mean()."
        )
    if hasattr(type(confidence), "to_frame"):
        raise TypeError(
            "The first argument is the confidence, not a column. Pick the column before the method, as in "
            '.ci["x"].mean().'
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
    return Level(
        value,
        (1 - value) / (2 if side == "two-sided" else 1),
        side != "less",
        side != "greater",
        one_sided=side != "two-sided",
    )


def seed(value: object) -> int:
    """Fix the seed now: an engine may run the same work more than once."""
    if value is None or isinstance(value, np.random.Generator):
        return int(np.random.default_rng(value).integers(2**63))
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"seed={value!r} must be an integer, a NumPy Generator or None.")
    return whole_number("seed", value, 0, inf)
