"""A user's own function as a statistic."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from inspect import Parameter, signature
from typing import Any

import numpy as np

from ci_accessor.data.sample import Sample
from ci_accessor.data.texts import Texts
from ci_accessor.kernels.segments import Array
from ci_accessor.statistics.base import Input, Statistic

# What a sound function raises on awkward data, such as a single row or a single class.
DATA_ERRORS = (ArithmeticError, LookupError, ValueError)

_one_at_a_time = threading.RLock()


@contextmanager
def quietly() -> Iterator[None]:
    """Silence a function's warnings. Neither that nor the function need be safe across threads."""
    with _one_at_a_time, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


class Function(Statistic):
    undefined = "the function returned NaN"
    computed_from = "rows"

    def __init__(self, function: Callable[..., Any], roles: Collection[str]) -> None:
        self.function = function
        self.name = getattr(function, "__name__", type(function).__name__)
        self.roles = [role for role in ("labels", "value", "other") if role == "value" or role in roles]
        self.inputs = {role: Input() for role in self.roles if role != "value"}
        try:
            parameters: dict[str, Parameter] = dict(signature(function).parameters)
        except ValueError:  # Some built-in functions do not tell.
            parameters = {}
        self.batched = "axis" in parameters
        self.weight_keyword = next((name for name in ("sample_weight", "weights") if name in parameters), None)
        if ("weights" in roles or {"strata", "population"} <= {*roles}) and self.weight_keyword is None:
            raise TypeError(
                f"The rows have weights, but {self.name}() has no `weights` or `sample_weight` parameter to "
                "receive them. Add one, or name a built-in statistic."
            )

    def __call__(self, columns: Sequence[Array]) -> Array:
        """The statistic along the last axis. The columns are the roles' and then any weights; they may change."""
        arguments, shape = columns[: len(self.roles)], columns[0].shape[:-1]
        keywords: dict[str, Any] = {"axis": -1} if self.batched else {}
        if len(columns) > len(arguments):
            keywords[str(self.weight_keyword)] = columns[-1]
        try:
            returned = self.function(*arguments, **keywords)
        except (AttributeError, TypeError) as error:
            kind = AttributeError if isinstance(error, AttributeError) else TypeError
            raise kind(self.explanation(self.describe(error))) from error
        result = np.asarray(returned)
        if result.dtype.kind not in "biuf" or (result.shape != shape and (shape or result.size != 1)):
            found = f"an array of shape {result.shape}" if result.ndim else repr(returned)
            raise TypeError(
                f"statistic={self.name} returned {found}. It must return one number"
                + (" for each row along `axis`." if self.batched else ".")
            )
        return result.reshape(shape)

    def flags(self) -> tuple[str, ...]:
        """Predictions that go with labels are of the same classes."""
        return ("value", "labels") if "labels" in self.inputs else ("value",)

    def check_results(self, estimates: Array, notes: Texts) -> None:
        failed = notes.mentions(f"{self.name} raised ")
        if failed.any() and np.isnan(estimates).all():
            raise ValueError(
                self.explanation(f"On the data of every group, {list(notes.words)[notes.codes[failed][0]]}")
            )

    def describe(self, error: Exception) -> str:
        return f"{self.name} raised {type(error).__name__}: {error}"

    def explanation(self, failure: str) -> str:
        return (
            f"{failure.rstrip('.')}. It was given NumPy arrays of floats: {', '.join(self.roles)}. If it expects a "
            "Series, give lambda x: f(pd.Series(x)). If it expects a frame, use df.ci.apply(f)."
        )

    def columns(self, sample: Sample) -> list[Array]:
        weights = [] if sample.weights is None else [sample.sampling_weights]
        return [np.asarray(own) for own in (*(sample[role] for role in self.roles), *weights)]

    def estimate(self, sample: Sample) -> Array:
        return self.attempt(sample)[0]

    def attempt(self, sample: Sample, order: Array | slice = slice(None)) -> tuple[Array, dict[int, str]]:
        """The estimates of the rows in this order, and why the function failed for any group."""
        estimate, failures, columns = np.full(len(sample), np.nan), {}, [own[order] for own in self.columns(sample)]
        with quietly():
            for group, rows in enumerate(map(slice, sample.groups.starts, sample.groups.stops)):
                try:
                    estimate[group] = self([column[rows].copy() for column in columns])
                except DATA_ERRORS as error:
                    failures[group] = self.describe(error)
        return estimate, failures
