"""`ci(obj)`: the accessor as a function, whose result types a checker can see."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, overload

from ci_accessor.accessor import Accessor
from ci_accessor.hosts.base import host_for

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
