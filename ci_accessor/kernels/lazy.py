"""Attributes that are computed when first read."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """`functools.cached_property` without Python 3.11's lock, which all instances share across threads."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


def without_lazy(instance: object) -> dict[str, Any]:
    """The state to pickle. What is lazy may hold functions that cannot be, and is computed again when read."""
    return {
        name: own for name, own in vars(instance).items() if not isinstance(getattr(type(instance), name, None), lazy)
    }
