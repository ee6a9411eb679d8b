"""The result of one confidence interval."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from html import escape
from typing import TYPE_CHECKING, Any, NoReturn

from ci_accessor.report.text import format_interval

_ALWAYS = 7  # The fields up to `note` are in every table.


@dataclass(frozen=True, slots=True, repr=False)
class Interval:
    """An estimate with its confidence interval.

    For durations and datetimes, the estimate and the bounds have that type, and a missing or open
    bound is None. Type checkers see the common case, floats.

    Attributes
    ----------
    estimate
        The statistic of the data.
    lower, upper
        The bounds. One that cannot be computed is NaN; an open one is the end of the statistic's range.
    n
        The number of rows used.
    confidence
        The confidence level, such as 0.95.
    method
        The method that was used.
    note
        None, or why a bound is missing, open or doubtful.
    n_effective
        With sampling weights, the effective sample size; otherwise None.
    std_error, df, design_effect, block
        With `details=True`: the standard error, its degrees of freedom, the variance over that of as many
        independent rows, and the block length. Each is None where the method has none.
    adjust
        "sequential" if the interval holds at all looks at once; otherwise None.

    Examples
    --------
    >>> interval = Interval(4.8, 4.6506, 4.9494, n=30, confidence=0.95, method="t")
    >>> interval
    Interval(4.80 [4.65, 4.95], n=30, confidence=0.95, method='t')
    >>> lower, upper = interval
    >>> 5 in interval
    False
    >>> f"{interval:.1f}"
    '4.8 [4.7, 4.9]'
    """

    estimate: float
    lower: float
    upper: float
    n: int
    confidence: float
    method: str
    note: str | None = None
    n_effective: float | None = None
    std_error: float | None = None
    df: float | None = None
    design_effect: float | None = None
    block: int | None = None
    adjust: str | None = None
    _asked: tuple[str, ...] = field(default=(), compare=False, kw_only=True)  # The details that the call asked for.

    @property
    def width(self) -> float:
        """``upper - lower``, or None if a bound is None."""
        lower, upper = self._bounds
        width: Any = None if lower is None or upper is None else upper - lower
        return width  # type: ignore[no-any-return]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by name, in the order of a result table's columns.

        Those after `note` are there if they have a value, or if `details=True` asked for them.
        """
        *names, _ = (each.name for each in fields(self))
        kept = {*names[:_ALWAYS], *self._asked}
        return {name: value for name in names if (value := getattr(self, name)) is not None or name in kept}

    def __iter__(self) -> Iterator[float]:
        return iter(self._bounds)

    def __contains__(self, value: object) -> bool:
        """Whether the value lies between the bounds, ends included. Missing bounds contain nothing."""
        lower, upper = self._bounds
        if lower is None and upper is None:
            return False
        # Times have no infinity, so None beside a real bound is an open side.
        return bool((lower is None or lower <= value) and (upper is None or value <= upper))

    def __format__(self, spec: str) -> str:
        return format_interval(self.estimate, self.lower, self.upper, spec)

    def __repr__(self) -> str:
        parts = [format(self), *self._sizes(), f"confidence={self.confidence}", f"method={self.method!r}"]
        if self.note:
            parts.append(f"note={self.note!r}")
        return f"Interval({', '.join(parts)})"

    def _repr_html_(self) -> str:
        details = ", ".join([f"{100 * self.confidence:.10g}% confidence", *self._sizes(), self.method])
        note = f"<br><em>{escape(self.note)}</em>" if self.note else ""
        return (
            f"<div><strong>{escape(format(self))}</strong> "
            f'<span style="opacity: 0.7">{escape(details)}</span>{note}</div>'
        )

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            remedy = ' For text, write f"{interval:.2f}". For a table to format or plot, call summary("mean").'
            raise AttributeError(f"An Interval has no attribute {name!r}.{remedy * (name in ('ci', 'format', 'plot'))}")

    @property
    def _bounds(self) -> tuple[Any, Any]:
        return self.lower, self.upper

    def _sizes(self) -> Iterator[str]:
        yield f"n={self.n}"
        if self.n_effective is not None:
            yield f"n_effective={self.n_effective:.1f}"
        if self.adjust is not None:
            yield f"adjust={self.adjust!r}"
