"""What every way of computing replicates offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ci_accessor.bootstrap.draws import Draws
from ci_accessor.bootstrap.products import MOST_FOR_MATRIX
from ci_accessor.bootstrap.scheme import Scheme
from ci_accessor.data.bounds import Bounds
from ci_accessor.kernels.chunks import RowChunks
from ci_accessor.kernels.segments import Array, Segments, classes, split

# Replicates computed together: enough that threads seldom wait for Python's lock, few enough for the cache.
# Small groups need no room for spectra, so more of them fit.
_TILE, _TILE_OF_SMALL_GROUPS = 160_000, 600_000


@dataclass
class JackknifeValues:
    """How far each unit pulls its group's estimate, by the jackknife."""

    values: Array
    groups: Segments
    repeats: Array | None = None

    @classmethod
    def of(cls, left_out: Array, strata: Segments, groups: Segments, repeats: Array | None) -> JackknifeValues:
        """From the change in the estimate when each unit is left out, which is overwritten."""
        defined = np.isfinite(left_out)
        left_out[~defined] = 0  # Undefined changes count for nothing.
        counted = defined if repeats is None else defined * repeats
        n = strata.sum(counted)
        left_out -= strata.broadcast(strata.dot(left_out, repeats) / n)
        left_out *= strata.broadcast((1 - n) / n)
        left_out[~defined] = 0
        return cls(left_out, groups, repeats)

    def error_and_acceleration(self) -> tuple[Array, Array]:
        """The standard error that the influences imply, and BCa's acceleration (zero if they are all zero)."""
        scale = self.groups.magnitude(self.values)

        def powers(values: Array, scale: Array) -> list[Array]:
            return [squares := (values := values / scale) * values, squares * values]

        second, third = RowChunks(self.groups, self.repeats).sums(powers, [self.values], [scale])
        return scale * np.sqrt(second), np.nan_to_num(third / (6 * second**1.5))


class ReplicateSource(ABC):
    """An estimate for each group, and its replicates on demand."""

    threads = True
    estimate: Array
    draws: Draws

    @abstractmethod
    def replicates(self, groups: Array, resample_range: slice) -> Array:
        """A new array with a row for each of `groups`."""

    def pivot_keys(self, groups: Array, resample_range: slice) -> Array:
        """Like `replicates`, as numbers that rise with each one's distance from the estimate in its own errors."""
        raise NotImplementedError

    def pivot_of(self, key: Array) -> Array:
        """The usual key is the pivot squared, with its sign, which spares all but two a square root."""
        pivot: Array = np.sign(key) * np.sqrt(np.abs(key))
        return pivot

    def unpivot(self, pivot: Array) -> Array:
        """The true value from which the estimate would be at this pivot."""
        raise NotImplementedError

    @property
    def error(self) -> Array:
        """The standard error that pivots are measured in."""
        raise NotImplementedError

    @property
    def pivot_unit(self) -> Array | float:
        """The size of one standard error among the pivots."""
        return 1.0

    @abstractmethod
    def error_and_acceleration(self) -> tuple[Array, Array]: ...

    @abstractmethod
    def small_sample(self) -> tuple[Array, Array]:
        """The degrees of freedom, and the factor by which the replicates' variance falls short."""

    @abstractmethod
    def batch_key(self) -> Array:
        """A size that is equal for groups that are best computed together."""

    @abstractmethod
    def remark(self, bounds: Bounds) -> None:
        """Add what the design or the statistic has to say about the bounds."""

    def tiles(self) -> list[Array]:
        """The groups to compute together. Those with no estimate have no replicates worth having."""
        wanted = (~np.isnan(self.estimate)).nonzero()[0]
        if len(wanted) < 2:
            return [wanted] * len(wanted)
        batch_key, resamples, tiles = self.batch_key()[wanted], self.draws.resamples, []
        for members in classes(batch_key):
            replicates = _TILE_OF_SMALL_GROUPS if batch_key[members[0]] <= MOST_FOR_MATRIX else _TILE
            tiles += [wanted[members[tile]] for tile in split(len(members), max(replicates // resamples, 1))]
        # A few short groups are done before a thread would have started.
        return [np.concatenate(tiles)] if len(wanted) * resamples <= _TILE and batch_key.sum() < resamples else tiles


class Resampler(ReplicateSource):
    """The source for one statistic of one sample."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme, self.draws = scheme, scheme.draws

    @abstractmethod
    def jackknife(self) -> JackknifeValues: ...

    def error_and_acceleration(self) -> tuple[Array, Array]:
        return self.jackknife().error_and_acceleration()

    def small_sample(self) -> tuple[Array, Array]:
        return self.scheme.degrees_of_freedom, self.scheme.shortfall

    def batch_key(self) -> Array:
        return self.scheme.units.by_group.sizes

    def remark(self, bounds: Bounds) -> None:
        self.scheme.remark(bounds)
