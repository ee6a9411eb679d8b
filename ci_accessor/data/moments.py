"""Means and co-moments of named row terms: all that a closed form of sums needs to know of independent rows.

Any engine can supply them from its own aggregation, and those of a group's parts merge without loss.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import combinations, repeat
from operator import itemgetter, mul
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from ci_accessor.data.columns import Kind
from ci_accessor.data.texts import Join
from ci_accessor.kernels.segments import Array, Segments

# A function of the columns by role, and of a namespace like `ArrayOps`. It uses only these and
# operators, so that it serves NumPy arrays and an engine's expressions alike.
Term: TypeAlias = Callable[[Mapping[str, Any], Any], Any]
Product: TypeAlias = tuple[str, ...]  # The sorted names of terms, each as often as its power.
Sums: TypeAlias = dict[Product, Array]

NOISE = 1e-13  # A variance this small beside its second moment is what rounding leaves of zero.
_SAFE = 1e70  # The fourth powers of sizes between this and its inverse fit a float.


class ArrayOps:
    """What a term may call, for NumPy arrays."""

    where, log, abs = staticmethod(np.where), staticmethod(np.log), staticmethod(np.abs)

    @staticmethod
    def missing(values: Array) -> Array:
        """Whether each is missing or infinite, as a term."""
        return ~np.isfinite(values)

    @staticmethod
    def filled(values: Array) -> Array:
        """With zero for what is `missing`."""
        known = np.isfinite(values)
        return values if known.all() else np.where(known, values, 0)


class Total(Protocol):
    def __call__(self, values: Array, times: Array | None = None, /) -> Array:
        """Each group's sum of `values`, or of `values * times`."""


def column(role: str) -> Term:
    """The term that is one column as it stands."""
    return lambda columns, _: columns[role]


@cache
def factors(product: Product) -> list[tuple[int, Product, Product]]:
    """The binomial theorem: each way to part a product in two, with its multiplicity."""
    parts = Counter(part for size in range(len(product) + 1) for part in combinations(product, size))
    return [(times, part, tuple((Counter(product) - Counter(part)).elements())) for part, times in parts.items()]


def shifted(moment: Callable[[Product], Any], offsets: Mapping[str, Array], product: Product) -> Array:
    """The mean of a product of terms that are each moved by an offset, from the means of their plain products."""
    total = moment(product)
    for times, kept, moved in factors(product)[:-1]:
        total = total + reduce(mul, (offsets[name] for name in moved), times * moment(kept) if kept else times)
    return np.asarray(total)


def variance(first: Array, second: Array) -> Array:
    """From the first two raw moments; exactly zero for equal values."""
    central: Array = second - first * first
    central[~(central > NOISE * second)] = 0
    return central


@dataclass(frozen=True)
class MomentSpec:
    """What to aggregate besides the number of rows. One name must always stand for the same term.

    Each of `terms` gets its mean, each of `products` its co-moment, and each of `flags` whether any row raises it.
    """

    terms: Mapping[str, Term] = field(default_factory=dict)
    products: frozenset[Product] = frozenset()
    flags: Mapping[str, Term] = field(default_factory=dict)

    def __or__(self, other: MomentSpec) -> MomentSpec:
        return MomentSpec({**self.terms, **other.terms}, self.products | other.products, {**self.flags, **other.flags})

    @property
    def centred(self) -> list[str]:
        """The terms that are in some product, and so are summed as deviations from a centre."""
        return sorted({name for product in self.products for name in product})

    @property
    def all_products(self) -> list[Product]:
        return _with_factors(self.products)

    @property
    def comoments(self) -> list[Product]:
        """The products other than squares."""
        return [own for own in self.all_products if len(own) > 2 or own[0] != own[1]]

    def nonzero(self, name: str) -> Term:
        return lambda columns, ops: self.terms[name](columns, ops) != 0

    def evaluate(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        return {name: term(columns, ArrayOps) for name, term in self.terms.items()}

    def sums(self, total: Total, terms: Mapping[str, Array]) -> Sums:
        """What `Moments.from_sums` takes, given the centred terms as deviations. Those of parts add up.

        A term that is zero in every row may be left out.
        """
        sums: Sums = {(name,): total(values) for name, values in terms.items()}
        for stem, products in _by_stem(self.products, frozenset(terms)).items():
            rows = reduce(mul, map(terms.__getitem__, stem))  # One at a time, so that they stay in the cache.
            for product, last in products:
                sums[product] = total(rows, terms[last])
            del rows
        return sums


@cache
def _by_stem(products: frozenset[Product], names: frozenset[str]) -> dict[Product, list[tuple[Product, str]]]:
    """Each product of these terms as a stem times a last term. Only stems are written out, and squares serve most."""
    stems = defaultdict(list)
    for product in filter(names.issuperset, _with_factors(products)):
        last = min(product, key=lambda name: product.count(name) % 2 == 0)
        stems[tuple((Counter(product) - Counter([last])).elements())].append((product, last))
    return stems


@cache
def _with_factors(products: frozenset[Product]) -> list[Product]:
    """Moving a product's centre takes all its factors, and scaling it the squares. The shortest come first."""
    parts = {part for product in products for _, part, _ in factors(product) if len(part) > 1}
    return sorted(parts | {(name, name) for product in products for name in product}, key=lambda own: (len(own), own))


class CentredSums(NamedTuple):
    """Moments before their last step, which costs the same for one group as for thousands."""

    n: Array
    centres: dict[str, Array]
    sums: Sums
    flags: dict[str, Array]
    nonzero: dict[str, Array]  # Whether each centred term is, in some row.

    @staticmethod
    def combine(parts: Sequence[CentredSums]) -> CentredSums:
        def joined(field: int) -> dict[Any, Array]:
            mappings: list[Any] = [part[field] for part in parts]
            zeros = [np.zeros(len(part.n), bool) for part in parts]
            names = dict.fromkeys(name for mapping in mappings for name in mapping)
            return {name: np.concatenate(list(map(dict.get, mappings, repeat(name), zeros))) for name in names}

        return CentredSums(np.concatenate([part.n for part in parts]), *map(joined, range(1, 5)))

    def moments(self, spec: MomentSpec, kind: Kind) -> tuple[Moments, bool]:
        """Also whether all are within range. If not, the rows must be rescaled and summed again."""
        moments = Moments.from_sums(spec, self.n, self.centres, self.sums)
        moments.flags, moments.kind = self.flags, kind
        return moments, not moments.out_of_range(self.nonzero.__getitem__).any()


@dataclass(slots=True)
class Moments:
    """Arrays with a value for each group. Standard deviations divide by `n`, and co-moments are standardized."""

    n: Array
    means: dict[str, Array] = field(default_factory=dict)
    stds: dict[str, Array] = field(default_factory=dict)
    comoments: dict[Product, Array] = field(default_factory=dict)
    flags: dict[str, Array] = field(default_factory=dict)
    kind: Kind = Kind.NUMBER

    def __len__(self) -> int:
        return len(self.n)

    def moments(self, spec: MomentSpec) -> Moments:
        return self

    def comoment(self, *names: str) -> Array:
        """Of two terms their correlation, of one thrice its skew, and so on. With a constant term it is zero."""
        if len(names) == 1:
            return np.zeros(len(self))
        if len(names) == 2 and names[0] == names[1]:
            return np.sign(self.stds[names[0]])
        return self.comoments[tuple(sorted(names))]

    @property
    def effective_size(self) -> Array:
        """Kish's, where the weights are among the terms."""
        return np.asarray(self.n / (1 + (self.stds["weights"] / self.means["weights"]) ** 2))

    def has_infinity(self) -> Array:
        """A logarithm is also infinite, or undefined, for a value that is not above zero."""
        finite = (mean != np.inf if "log " in name else np.isfinite(mean) for name, mean in self.means.items())
        return ~reduce(np.logical_and, finite, np.ones(len(self), bool))

    def out_of_range(self, has_nonzero: Callable[[str], Array]) -> Array:
        """The one guard against overflow: the groups in which powers of a term may have left the range of a float.

        Whatever summed them must then hand their rows to `Sample.moments`, which rescales them.
        """
        lost = np.zeros(len(self), bool)
        for name, std in self.stds.items():
            size = np.abs(self.means[name]) + std
            if np.count_nonzero(doubtful := ~((size > 1 / _SAFE) & (size < _SAFE)) & (self.n > 0)):
                lost |= doubtful & has_nonzero(name)
        return lost

    def take(self, which: Array | slice) -> Moments:
        return Moments.combine([self], lambda arrays: arrays[0][which])

    def padded(self) -> Moments:
        """With an empty group at the end, which position -1 refers to."""
        return Moments.combine([self], lambda arrays: np.append(arrays[0], np.zeros(1, arrays[0].dtype)))

    @staticmethod
    def combine(parts: Sequence[Moments], join: Join = np.concatenate) -> Moments:
        def joined(attribute: str) -> dict[Any, Array]:
            mappings = [getattr(part, attribute) for part in parts]
            return {name: join(list(map(itemgetter(name), mappings))) for name in mappings[0]}

        means, stds, comoments, flags = map(joined, ("means", "stds", "comoments", "flags"))
        return Moments(join([part.n for part in parts]), means, stds, comoments, flags, parts[0].kind)

    @staticmethod
    def from_sums(spec: MomentSpec, n: Array, centres: Mapping[str, Array], sums: Sums) -> Moments:
        raw = defaultdict(lambda: 0 * n / n, {product: total / n for product, total in sums.items()})
        moments, back = Moments(n, {name: raw[name,] for name in spec.terms}), {}
        for name, centre in centres.items():
            back[name], moments.means[name] = -raw[name,], centre + raw[name,]
            moments.stds[name] = np.sqrt(variance(raw[name,], raw[name, name]))
        moments._standardize({own: shifted(raw.__getitem__, back, own) for own in spec.comoments}, moments.stds)
        return moments

    def _standardize(self, central: Mapping[Product, Array], stds: Mapping[str, Array]) -> None:
        for product, moment in central.items():
            unit = reduce(mul, (stds[name] for name in product))
            self.comoments[product] = np.where(unit > 0, moment / unit, 0)

    def merge(self, parts: Segments) -> Moments:
        """The moments of groups whose parts are consecutive here (Chan, Golub and LeVeque, 1979; Pebay, 2008)."""
        n = parts.sum(self.n)
        share = self.n / parts.broadcast(n)

        def average(values: Array) -> Array:
            return np.where(n > 0, parts.sum(np.where(share > 0, share * values, 0)), np.nan)

        flags = {name: parts.any(flags) for name, flags in self.flags.items()}
        merged = Moments(n, {name: average(values) for name, values in self.means.items()}, {}, {}, flags, self.kind)
        within, between, stds = {}, {}, {}
        for name, std in self.stds.items():
            centre = np.where(np.isfinite(merged.means[name]), merged.means[name], 0)
            merged.means[name] = centre + average(self.means[name] - parts.broadcast(centre))
            gap = self.means[name] - parts.broadcast(merged.means[name])
            scale = parts.magnitude(np.where(share > 0, np.abs(gap) + std, 0))
            within[name], between[name] = std / parts.broadcast(scale), gap / parts.broadcast(scale)
            stds[name] = np.sqrt(average(within[name] ** 2 + between[name] ** 2))
            merged.stds[name] = scale * stds[name]

        def of_part(product: Product) -> Array:
            return reduce(mul, (within[name] for name in product), self.comoment(*product))

        merged._standardize({own: average(shifted(of_part, between, own)) for own in self.comoments}, stds)
        return merged
