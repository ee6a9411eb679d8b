"""Intervals as text, with as many digits as their width calls for."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from typing import Any, TypeAlias

Spec: TypeAlias = str | Callable[[Any], str]

_MISSING = "n/a"
_UNITS = {"days": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
# The least width, in seconds, for which each pattern still tells two datetimes apart.
_CLOCKS = {"%Y-%m-%d": 10 * 86400, "%Y-%m-%d %H:%M": 600, "%Y-%m-%d %H:%M:%S": 10, "%Y-%m-%d %H:%M:%S.%f": 0}
_SPEC_WITHOUT_DIGITS = re.compile(r"(\+?)([,_]?)(%?)")


def format_interval(estimate: Any, lower: Any, upper: Any, spec: Spec = "") -> str:
    """Write numbers, durations or datetimes as ``estimate [lower, upper]``; `spec` applies to each.

    >>> format_interval(0.0022, 0.00183, 0.00264)
    '0.00220 [0.00183, 0.00264]'
    >>> format_interval(0.0022, 0.00183, 0.00264, ".2%")
    '0.22% [0.18%, 0.26%]'
    """
    values = [value if value == value else None for value in (estimate, lower, upper)]
    known = [value for value in values if value is not None]
    if not known or not isinstance(known[0], datetime | timedelta):
        return "{} [{}, {}]".format(*_numbers(values, spec))
    texts, unit = _times(values, spec)
    # Times have no infinity, so a missing bound beside a real one is an open side.
    if values[1:].count(None) == 1:
        texts[values.index(None, 1)] = "open"
    return "{} [{}, {}] {}".format(*texts, unit).rstrip()


def format_alike(values: Sequence[Any], margin: float, spec: Spec = "") -> list[str]:
    """Write values with the same digits, as many as an interval of this half width would get.

    >>> format_alike([40.1234, 43.9876], 1.2)
    ['40.1', '44.0']
    """
    values = [value if value == value else None for value in values]
    known = [value for value in values if value is not None]
    if known and isinstance(known[0], datetime | timedelta):
        texts, unit = _times(values, spec, is_interval=False)
        return [text if text == _MISSING else f"{text} {unit}".rstrip() for text in texts]
    size = max((abs(x) for x in known if math.isfinite(x)), default=0.0)
    # Without a margin there are three significant digits.
    margin = margin if 0 < margin < size else size / 2
    return _numbers(values, spec, digits_from=[size, size - margin, size + margin])


def duration_unit(seconds: float) -> tuple[str, float]:
    """The name and length of the largest unit that a duration holds at least twice."""
    return next(((name, size) for name, size in _UNITS.items() if seconds >= 2 * size), ("s", 1.0))


def _numbers(values: Sequence[float | None], spec: Spec, digits_from: Sequence[float] = ()) -> list[str]:
    numbers = [math.nan if value is None else float(value) for value in values]
    if callable(spec):
        return [_called(spec, x) if math.isfinite(x) else _MISSING if x != x else str(x) for x in numbers]
    if match := _SPEC_WITHOUT_DIGITS.fullmatch(spec):
        sign, separator, percent = match.groups()
        spec = f"{sign}z{separator}{_precision(digits_from or numbers, percent=bool(percent))}"
    try:
        return [format(x, spec) if math.isfinite(x) else _MISSING if x != x else str(x) for x in numbers]
    except ValueError:
        remedy = f"For a template, pass {spec!r}.format." if "{" in spec else "Try '.2f', ',.0f' or '.1%'."
        raise ValueError(f"{spec!r} is not a format for numbers. {remedy}") from None


def _called(spec: Callable[[Any], object], value: Any) -> str:
    text = spec(value)
    if text is None:
        raise TypeError(f"spec returned None for {value!r}. Return text, as '${{:,.0f}}'.format does.")
    return str(text)


def _precision(numbers: Sequence[float], *, percent: bool) -> str:
    largest = max((abs(x) for x in numbers if math.isfinite(x)), default=0.0) or 1.0
    first = math.floor(math.log10(largest))
    last = max(_last_place(*numbers), first - 16)  # a float holds 17 digits at most
    if percent:
        return f".{max(-last - 2, 0)}%"
    return f".{max(-last, 0)}f" if -6 <= first < 16 else f".{max(first - last, 0)}e"


def _last_place(estimate: float, lower: float, upper: float) -> int:
    """The power of ten of the last digit worth showing."""
    finite = [x for x in (estimate, lower, upper) if math.isfinite(x)] or [0.0]
    width = max(finite) - min(finite)
    if not 0 < width < math.inf:
        # No width to go by: six significant digits, less the trailing zeros.
        digits, exponent = f"{finite[0]:.5e}".split("e")
        return int(exponent) - len(digits.rstrip("0").partition(".")[2])
    # Two digits of the width and three in all; more if the estimate would blur into a bound, or a bound into zero.
    steps = [
        width / 10,
        max(map(abs, finite)) / 100,
        abs(estimate - lower) / 2,
        abs(upper - estimate) / 2,
        abs(lower),
        abs(upper),
    ]
    step = min((step for step in steps if step > width * 1e-9), default=width)
    return math.floor(math.log10(step) + 1e-9)


def _times(values: Sequence[Any], spec: Spec, *, is_interval: bool = True) -> tuple[list[str], str]:
    """Durations or datetimes as text, and their unit or time zone."""
    if callable(spec):
        return [_MISSING if value is None else _called(spec, value) for value in values], ""
    if any(isinstance(value, datetime) for value in values):
        return _datetimes(values, spec)
    # Division keeps pandas' nanoseconds, which total_seconds() drops.
    seconds = [None if value is None else value / timedelta(seconds=1) for value in values]
    unit, size = duration_unit(max(abs(x) for x in seconds if x is not None))
    numbers = [math.nan if x is None else x / size for x in seconds]
    return (_numbers(numbers, spec) if is_interval else format_alike(numbers, math.nan, spec)), unit


def _datetimes(values: Sequence[datetime | None], spec: str) -> tuple[list[str], str]:
    known = [value for value in values if value is not None]
    zone = ""
    if not spec:
        width = (max(known) - min(known)).total_seconds() or (0 if known[0].microsecond else 10)
        spec = next(pattern for pattern, least in _CLOCKS.items() if width >= least)
        if all(value.time() == time() for value in known):
            spec = "%Y-%m-%d"
        zone = str(known[0].tzinfo or "")
    elif not re.search("%.", spec):
        raise ValueError(f"{spec!r} is not a format for datetimes. Try '%Y-%m-%d' or '%H:%M'.")
    return [_MISSING if value is None else value.strftime(spec) for value in values], zone
