"""Put `.ci` on the hosts' classes."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

from ci_accessor.accessor import Accessor
from ci_accessor.hosts.base import HostMaker, host_for


class _Attribute:
    """Unlike the libraries' own registries, this covers group-bys, and caches nothing on the user's object."""

    __doc__ = Accessor.__doc__

    def __get__(self, obj: object, owner: type | None = None) -> Any:
        return Accessor if obj is None else Accessor(host_for(obj))

    def __set__(self, obj: Any, value: object) -> None:
        """In pandas, `df.ci = 1` sets a column of that name, and must go on doing so."""
        if not (hasattr(type(obj), "iloc") and "ci" in getattr(obj, "columns", obj.index)):
            raise AttributeError('`.ci` is the confidence-interval accessor. To make a column, write df["ci"] = ...')
        obj["ci"] = value


def register(hosts: Mapping[type, HostMaker], *, attribute: bool = True) -> None:
    """Make `ci(obj)` work on these classes and, with `attribute`, `obj.ci` too."""
    for cls, make in hosts.items():
        host_for.register(cls, make)
        if attribute:
            # Comparing modules also recognizes our own attribute after a reload.
            if type(inspect.getattr_static(cls, "ci", _Attribute())).__module__ != __name__:
                warnings.warn(
                    f"ci_accessor replaces the attribute `ci` that {cls.__name__} already has. To keep the other one, "
                    "register it after this import, and write ci_accessor.ci(obj) for intervals.",
                    stacklevel=2,
                )
            setattr(cls, "ci", _Attribute())  # noqa: B010
