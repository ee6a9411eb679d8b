"""Completes the docstrings of the accessor's methods, so that `help()` shows all and shared text is written once."""

from __future__ import annotations

import re
from inspect import cleandoc, isfunction, signature
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_ORDER = ("Parameters", "Returns", "References", "Examples")
_RETURNS = """\
Interval or DataFrame
    An `Interval` for a Series or an array, and a struct for a polars expression. Otherwise a table of the host's
    own kind, with a row for each group and column. The fields are `estimate`, `lower`, `upper`, `n`,
    `confidence`, `method` and `note`, which says why a bound is missing or doubtful."""


def with_shared_text(cls: Class) -> Class:
    """A method gets each parameter that it does not describe itself from the class's "Other Parameters"."""
    if cls.__doc__ is None:  # Under `python -OO`.
        return cls
    shared = _entries(_sections(cls.__doc__)["Other Parameters"])
    for name, method in vars(cls).items():
        if isfunction(method) and not name.startswith("_"):
            sections = {"Returns": _RETURNS} | _sections(method.__doc__ or "")
            entries = shared | _entries(sections.get("Parameters", ""))
            sections["Parameters"] = "\n".join(entries[each] for each in signature(method).parameters if each != "self")
            titled = (f"{title}\n{'-' * len(title)}\n{sections[title]}" for title in _ORDER if title in sections)
            method.__doc__ = "\n\n".join([sections[""], *titled])
    return cls


def _sections(docstring: str) -> dict[str, str]:
    """By NumPy-style title. The opening text has an empty one."""
    opening, *rest = re.split(r"\n\n(.+)\n-{3,}\n", cleandoc(docstring))
    return {"": opening} | dict(zip(rest[::2], rest[1::2], strict=True))


def _entries(section: str) -> dict[str, str]:
    return {found[1]: found[0] for found in re.finditer(r"^\**(\w+).*(?:\n .*)*", section, re.MULTILINE)}
