"""The usable rows of a batch of groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa

from ci_accessor.data.columns import Kind
from ci_accessor.data.moments import ArrayOps, CentredSums, Moments, MomentSpec, Term
from ci_accessor.kernels.chunks import Arrays, RowChunks
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.ranks import Ranks
from ci_accessor.kernels.segments import CHUNK_ROWS, Array, Segments, ranges, stretches
from ci_accessor.kernels.sorting import inner_extremes, order_rows, sort_near
from ci_accessor.kernels.threads import each

DESIGN_ROLES = frozenset({"weights", "cluster", "strata", "population"})
COVARIATE = "covariate"  # Starts the roles whose missing values leave no row out.
AMOUNTS = ("counts", "weights", "trials")  # A row with none of these counts for nothing.
_FIRST_ROWS = 256


def usable(columns: Mapping[str, Array]) -> Array | None:
    """Which rows are complete and count for something, or None if all are."""
    keep = None
    for role, values in columns.items():
        if role.startswith(COVARIATE):
            continue
        is_amount = role in AMOUNTS
        least = values.min(initial=1)  # One pass, which a NaN spoils, most often settles it.
        if not (least > 0 if is_amount else least >= 0 or (values.dtype.kind == "f" and least < 0)):
            good = values > 0 if is_amount else values == values if values.dtype.kind == "f" else values >= 0
            keep = good if keep is None else keep & good
    return keep


@dataclass
class Sample:
    """Columns by role, with the groups end to end and nothing missing.

    Numbers are float64. Labels are integer codes into `labels[role]`. Where the groups are subgroups of one
    design, the column `sampled` holds the number of units that were drawn in each row's stratum.
    """

    columns: dict[str, Array]
    groups: Segments
    kind: Kind = Kind.NUMBER
    labels: Mapping[str, pa.Array] = field(default_factory=dict)
    is_sorted: bool = False

    def __len__(self) -> int:
        return len(self.groups)

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> Array:
        return self.columns[role]

    @property
    def has_design(self) -> bool:
        return not DESIGN_ROLES.isdisjoint(self.columns)

    def total(self, values: Array, times: Array | None = None) -> Array:
        """Each group's sum of `values`, or of `values * times`, as if its rows were repeated by `counts`."""
        if "counts" in self.columns:
            times = self["counts"] if times is None else times * self["counts"]
        return self.groups.dot(values, times)

    @lazy
    def n(self) -> Array:
        return self.groups.sum(self["counts"]) if "counts" in self else self.groups.sizes.astype(float)

    @lazy
    def sampling_weights(self) -> Array | None:
        """How many units of the population each row stands for: as given, or as the design implies."""
        if "weights" in self or "population" not in self:
            return self.columns.get("weights")
        return np.asarray(self["population"] / self["sampled"])

    @lazy
    def weights(self) -> Array | None:
        """The sampling weights scaled to average 1 in each group, or None if they cannot differ."""
        if self.sampling_weights is None or not ("weights" in self or "strata" in self):
            return None
        weights: Array = self.sampling_weights / self.groups.broadcast(self.groups.max(self.sampling_weights))
        weights *= self.groups.broadcast(self.n / self.total(weights))
        return weights

    @lazy
    def mass(self) -> Array | None:
        """How many rows each row stands for, or None if all stand for one."""
        if self.weights is None:
            return self.columns.get("counts")
        return self.weights * self["counts"] if "counts" in self else self.weights

    @lazy
    def chunks(self) -> RowChunks:
        return RowChunks(self.groups, self.mass)

    def means(self, terms: Callable[..., Arrays], rows: Arrays, constants: Arrays = ()) -> list[Array]:
        """Each group's weighted mean of each of `terms(*rows, *constants)`; constants have a value for each group."""
        return [total / self.n for total in self.chunks.sums(terms, rows, constants)]

    def mean(self, values: Array) -> Array:
        return self.means(lambda own: [own], [values])[0]

    @lazy
    def effective_size(self) -> Array:
        """Kish's: the number of equally weighted rows that would be as precise."""
        return self.n if self.weights is None else self.n / self.mean(self.weights)

    def moments(self, spec: MomentSpec) -> Moments:
        """Of the rows as counted, without their weights."""
        terms = spec.evaluate(self.columns)
        moments, in_range = self.centred_sums(spec, terms).moments(spec, self.kind)
        if not in_range:
            units = {name: self.groups.magnitude(terms[name] * 1.0) for name in spec.centred}
            terms |= {name: terms[name] / self.groups.broadcast(unit) for name, unit in units.items()}
            moments = self.centred_sums(spec, terms).moments(spec, self.kind)[0]
            for name, unit in units.items():
                plain = self.total(terms[name])  # An infinite mean is lost in the deviations from it.
                moments.means[name] = unit * np.where(np.isinf(plain), plain, moments.means[name])
                moments.stds[name] *= unit
        return moments

    def centred_sums(self, spec: MomentSpec, terms: dict[str, Array]) -> CentredSums:
        rows = {name: values for name, values in terms.items() if values.dtype != bool or values.any()}
        centres = {name: self.total(rows[name]) / self.n if name in rows else 0 * self.n for name in spec.centred}
        deviations = {name: self.groups.deviations(rows[name], centres[name]) for name in centres if name in rows}
        sums = spec.sums(self.total, rows | deviations)
        nonzero = {name: centre != 0 for name, centre in centres.items()}
        for name in deviations:
            nonzero[name] |= sums[name, name] != 0
            if not nonzero[name].all():  # Squares may have underflowed.
                nonzero[name] = self.groups.any(rows[name] != 0)
        return CentredSums(
            self.n, centres, sums, {name: self.raises(flag) for name, flag in spec.flags.items()}, nonzero
        )

    def raises(self, flag: Term) -> Array:
        """The groups in which some row raises the flag. Most often their first rows settle it."""
        groups = self.groups
        if np.count_nonzero(groups.sizes) == len(groups):
            first = groups.starts if len(groups) > 1 else slice(_FIRST_ROWS)
            raised: Array = flag({role: values[first] for role, values in self.columns.items()}, ArrayOps)
            if np.count_nonzero(raised) >= len(groups):
                return np.ones(len(groups), bool)
        return groups.any(flag(self.columns, ArrayOps))

    def infinite_rows(self) -> Array:
        flags = [
            np.isinf(values)
            for role, values in self.columns.items()
            if role not in DESIGN_ROLES and not role.startswith(COVARIATE)
        ]
        return np.asarray(np.logical_or.reduce(flags))

    def has_infinity(self) -> Array:
        return self.groups.any(self.infinite_rows())

    def with_columns(self, **columns: Array) -> Sample:
        return replace(self, columns=self.columns | columns, is_sorted=False)

    def without(self, *roles: str) -> Sample:
        if self.columns.keys().isdisjoint(roles):
            return self
        return replace(self, columns={role: self[role] for role in self.columns if role not in roles})

    def take_rows(self, rows: Array | slice, groups: Segments, *, is_sorted: bool = False) -> Sample:
        held, is_long = list(self.columns.values()), not isinstance(rows, slice) and len(rows) > CHUNK_ROWS
        taken = each(lambda values: values[rows], held) if is_long else [values[rows] for values in held]
        return replace(self, columns=dict(zip(self.columns, taken, strict=True)), groups=groups, is_sorted=is_sorted)

    def filter(self, keep: Array | None) -> Sample:
        if keep is None:
            return self
        return self.take_rows(keep, Segments(self.groups.sum(keep)), is_sorted=self.is_sorted)

    def take(self, which: Array) -> Sample:
        """Some of the groups, by position or by mask."""
        sizes = self.groups.sizes[which]
        starts = self.groups.starts[which]
        rows = slice(starts[0], starts[0] + sizes[0]) if len(starts) == 1 else ranges(starts, sizes)
        return self.take_rows(rows, Segments(sizes), is_sorted=self.is_sorted)

    def padded(self) -> Sample:
        """With an empty group at the end, which position -1 refers to."""
        return replace(self, groups=Segments(np.append(self.groups.sizes, 0)))

    def repeated(self, which: Array) -> Sample:
        """With the rows of the chosen groups written out `counts` times."""
        times = np.where(which.repeat(self.groups.sizes), self["counts"], 1).astype(np.intp)
        rows = np.arange(len(times)).repeat(times)
        spent = replace(self, columns=self.columns | {"counts": self["counts"] / times})
        longer = spent.take_rows(rows, Segments(self.groups.sum(times)), is_sorted=self.is_sorted)
        return longer.without("counts") if which.all() else longer

    def matrices(self, *columns: Array) -> Iterator[tuple[Array, list[Array]]]:
        """For each size, its groups and each column as a matrix with a group in each row. Not to be written to."""
        for size, members in self.groups.by_size():
            starts = self.groups.starts[members]
            rows = slice(starts[0], starts[0] + 1) if len(starts) == 1 else starts  # One group may be long.
            yield members, [stretches(values, size)[rows] for values in columns]

    def sorted(self) -> Sample:
        """With each group in one order, whatever the order its rows came in."""
        return self if self.is_sorted else self._sorted

    @lazy
    def _sorted(self) -> Sample:
        if len(self.columns) == 1:
            return replace(self, columns={"value": self._arranged(np.ndarray.sort)}, is_sorted=True)
        return self.take_rows(self.order(), self.groups, is_sorted=True)

    def order(self) -> Array:
        """The rows of each group by their value, and among ties by the other columns."""
        order = np.empty(len(self["value"]), np.intp)
        others = (self[role] for role in sorted(self.columns) if role != "value")
        for members, (matrix, *tie_breakers) in self.matrices(np.asarray(self["value"], float), *others):
            starts = self.groups.starts[members]
            stretches(order, matrix.shape[1])[starts] = order_rows(matrix, tie_breakers) + starts[:, None]
        return order

    def _arranged(self, arrange: Callable[[Array], None]) -> Array:
        """A copy of the values, with each group's arranged in place as a row of a matrix."""
        values = self["value"].copy()
        for size, members in self.groups.by_size():
            rows, starts = stretches(values, size), self.groups.starts[members]
            if starts[-1] - starts[0] == size * (len(starts) - 1):
                arrange(rows[starts[0] : starts[-1] + 1 : size])
            else:
                arrange(matrix := rows[starts])
                rows[starts] = matrix
        return values

    def tails(self, cut: Array) -> tuple[Array, Array]:
        """Each group's least and greatest value once `cut` rows are taken from each end."""
        if len(self) == len(self.columns) == 1 and not self.is_sorted:
            return inner_extremes(self["value"], int(cut[0]))
        ranks = self.ranks()
        return ranks.at(cut + 1), ranks.at(self.n - cut)

    def ranks(self, near: float | None = None) -> Ranks:
        """With `near`, they need only be right around that quantile."""
        if near is not None and len(self.columns) == 1 and not self.is_sorted:
            return Ranks.of_segments(self._arranged(partial(sort_near, q=near)), None, self.groups, self.n)
        ordered = self.sorted()
        return Ranks.of_segments(ordered["value"], ordered.mass, self.groups, self.n)
