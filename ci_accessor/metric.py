"""One measure of an experiment or a summary."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, init=False, repr=False)
class Metric:
    """A column with a statistic and its keywords. A dict of them is a statistic for `compare` and `summary`.

    Parameters
    ----------
    column
        A name, or whatever else the host takes as a column.
    statistic
        A name or a function, as in `bootstrap`.
    **keywords
        The statistic's own, such as `other`, `q` or `positive`; `method`; and in `compare`, `covariates` and
        `against`. Each replaces what the call gives.

    Examples
    --------
    >>> import pandas as pd
    >>> from ci_accessor import Metric
    >>> df = pd.DataFrame({"pay": [3, 5, 6, 9, 12], "remote": ["y", "n", "y", "y", "n"]})
    >>> df.ci.summary({"pay": Metric("pay"), "remote": Metric("remote", positive="y")})["estimate"].tolist()
    [7.0, 0.6]
    """

    column: Any
    statistic: str | Callable[..., Any]
    _keywords: tuple[tuple[str, Any], ...]

    def __init__(self, column: Any, statistic: str | Callable[..., Any] = "mean", **keywords: Any) -> None:
        # Lists are kept as tuples of their own kind, so that a metric can be hashed and never changes.
        frozen = (
            (name, _List(value) if isinstance(value, list) else value) for name, value in sorted(keywords.items())
        )
        vars(self).update(column=column, statistic=statistic, _keywords=tuple(frozen))

    @property
    def keywords(self) -> dict[str, Any]:
        """A copy of the keywords."""
        return {name: list(value) if isinstance(value, _List) else value for name, value in self._keywords}

    def __repr__(self) -> str:
        keywords = "".join(f", {name}={value!r}" for name, value in self.keywords.items())
        return f"Metric({self.column!r}, {self.statistic!r}{keywords})"


class _List(tuple[Any, ...]):
    pass
