"""The two ways to the accessor: the attribute `.ci`, and `ci(obj)`, whose result types a checker can see."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, overload

from ci_accessor.accessor import Accessor
from ci_accessor.hosts.base import HostMaker, host_for

if TYPE_CHECKING:
    import numpy as np

    from ci_accessor.hosts import types as t
    from ci_accessor.interval import Interval


class _Array(Protocol):
    def __array__(self) -> Any: ...
    def __getitem__(self, rows: slice, /) -> Self: ...  # Rules out pandas' group-bys.


@overload
def ci(obj: t.PolarsSeries) -> Accessor[Interval, t.PolarsFrame]: ...
@overload
def ci(obj: t.PolarsEager) -> Accessor[t.PolarsFrame, t.PolarsFrame]: ...
@overload
def ci(obj: t.PolarsLazy) -> Accessor[t.LazyFrame, t.LazyFrame]: ...
@overload
def ci(obj: t.Expr) -> Accessor[t.Expr, t.Expr]: ...
@overload
def ci(obj: Sequence[Any] | np.ndarray[Any, Any]) -> Accessor[Interval, t.PandasFrame]: ...
@overload
def ci(obj: t.PandasTable) -> Accessor[t.PandasFrame, t.PandasFrame]: ...
@overload
def ci(obj: t.PandasSeries) -> Accessor[Interval, t.PandasFrame]: ...
@overload
def ci(obj: t.DaskCollection | t.DaskGroupBy) -> Accessor[t.DaskFrame, t.DaskFrame]: ...
@overload
def ci(obj: t.SparkTable | t.SparkGroupBy) -> Accessor[t.SparkFrame, t.SparkFrame]: ...
@overload
def ci(obj: _Array) -> Accessor[Interval, t.PandasFrame]: ...
def ci(obj: object) -> Accessor[Any, Any]:
    """The same accessor as `obj.ci`, visible to type checkers, and also for lists and arrays.

    Examples
    --------
    >>> from ci_accessor import ci
    >>> f"{ci([3, 5, 6, 9, 12]).mean():.2f}"
    '7.00 [2.61, 11.39]'
    """
    return Accessor(host_for(obj))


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
