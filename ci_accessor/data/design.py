"""How a sample was drawn: its units, which are clusters, pairs or rows, within strata."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ci_accessor.data.sample import Sample
from ci_accessor.kernels.lazy import lazy
from ci_accessor.kernels.segments import Array, Segments, dense, nest, stable_order

DESIGN_COLUMNS = ("strata", "cluster", "paired", "counts", "population")


@dataclass(frozen=True)
class Design:
    """The number of units that were drawn in each stratum of a whole frame.

    It is counted before rows are grouped or left out, so that groups, arms and the rows that have a value are
    subgroups of one sample (Lumley, 2010, section 2.5).
    """

    strata: Array  # Their codes, ascending.
    sampled: Array

    @classmethod
    def of(cls, columns: Mapping[str, Array], rows: int) -> Design | None:
        """From all rows. None if a stratum has several populations, which then makes the groups strata too."""
        stratum, known = _stratum_codes(columns, rows), _in_design(columns, rows)
        columns = columns if known.all() else {role: values[known] for role, values in columns.items()}
        strata, stratum = dense(stratum if known.all() else stratum[known])
        if "cluster" in columns:
            sampled = nest(stratum, len(strata), dense(columns["cluster"])[1])[1].sizes.astype(float)
        elif "paired" in columns:  # The rows of a pair were drawn as one.
            pair, pairs, _ = nest(stratum, len(strata), dense(columns["paired"])[1])
            copies = np.zeros(pairs.sizes.sum())
            np.maximum.at(copies, pair, columns.get("counts", 1.0))
            sampled = pairs.sum(copies)
        else:
            sampled = np.bincount(stratum, columns.get("counts"), len(strata)).astype(float)
        if "population" in columns:
            given = columns["population"] == columns["population"]
            population, sizes = np.full(len(strata), np.nan), columns["population"][given]
            population[stratum[given]] = sizes
            if (population[stratum[given]] != sizes).any():
                return None
            if (short := population < sampled).any():
                raise ValueError(
                    f"`population` is {population[short][0]:g} where {sampled[short][0]:g} were sampled. Give the "
                    "number of rows (or of clusters or pairs) in the population of each stratum, or without "
                    "strata= of the whole frame. If each group is a sample of its own, add its keys to strata=."
                )
        return cls(strata, sampled)

    def sampled_at(self, columns: Mapping[str, Array], rows: int) -> Array:
        """For each of these rows, the units drawn in its stratum."""
        codes, sampled = _stratum_codes(columns, rows), np.append(self.sampled, 1)
        is_dense = len(self.strata) and self.strata[-1] == len(self.strata) - 1
        return sampled.take(codes if is_dense else self.strata.searchsorted(codes), mode="clip")

    @staticmethod
    def sampled_within(groups: Segments, columns: Mapping[str, Array]) -> Array:
        """Like `sampled_at`, where each group is a sample of its own."""
        owner = groups.owner()
        codes = _stratum_codes(columns, len(owner))
        nested = {**columns, "strata": np.where(codes < 0, -1, nest(owner, len(groups), codes + 1)[0])}
        if (design := Design.of(nested, len(owner))) is None:
            raise ValueError(
                "`population` holds several sizes in one group and stratum. Give each stratum one size, and name the "
                "strata with strata=."
            )
        return design.sampled_at(nested, len(owner))


def _stratum_codes(columns: Mapping[str, Array], rows: int) -> Array:
    return columns["strata"] if "strata" in columns else np.zeros(rows, np.intp)


def _in_design(columns: Mapping[str, Array], rows: int) -> Array:
    known = np.ones(rows, bool)
    for role, least in (("strata", 0), ("cluster" if "cluster" in columns else "paired", 0), ("counts", 1)):
        if role in columns:
            known &= columns[role] >= least
    return known


@dataclass
class Units:
    """The units that have rows in each group, numbered by group, then stratum, then label (clusters) or position.

    The other units of a subgroup's strata are absent. Their terms are zero, so they enter by their number alone.
    """

    sample: Sample
    of_row: Array | None  # None when the rows are the units, in order.
    strata: Segments  # Runs of units.
    groups: Segments  # Runs of strata.
    repeats: Array | None  # How many units each one stands for.
    design: Mapping[str, Array]  # `sampled` and `population` for each stratum, where the sample has them.

    @classmethod
    def of(cls, sample: Sample) -> Units:
        return cls._numbered(sample, sample.groups.owner() if "strata" in sample or "cluster" in sample else None)

    @classmethod
    def shared(cls, samples: Sequence[Sample]) -> list[Units]:
        """One numbering for samples of different rows, in which a cluster that several hold is one unit."""
        first = samples[0]
        roles = {"strata", "cluster", "position", "counts", "sampled", "population"}
        columns = {
            role: np.concatenate([own[role] if role in own else np.ones(len(own["value"])) for own in samples])
            for role in roles
            if any(role in own for own in samples)
        }
        together = replace(first, columns=columns)
        units = cls._numbered(together, np.concatenate([own.groups.owner() for own in samples]))
        assert units.of_row is not None
        parts = np.split(units.of_row, np.cumsum([len(own["value"]) for own in samples])[:-1])
        return [replace(units, sample=own, of_row=part) for own, part in zip(samples, parts, strict=True)]

    @classmethod
    def _numbered(cls, sample: Sample, group: Array | None) -> Units:
        counts, groups = sample.columns.get("counts"), Segments(np.ones(len(sample), np.intp))
        design = {role: sample[role] for role in ("sampled", "population") if role in sample}
        if group is None:
            design = {role: values[sample.groups.starts] for role, values in design.items()}
            return cls(sample, None, sample.groups, groups, counts, design)
        stratum, count = group, len(sample)
        if "strata" in sample:
            stratum, groups, _ = nest(group, count, sample["strata"])
            count = int(groups.sizes.sum())
        if design:
            example = np.empty(count, np.intp)
            example[stratum] = np.arange(len(stratum))
            design = {role: values[example] for role, values in design.items()}
        if "cluster" in sample or "position" in sample:  # The rows of a time series are numbered in its order.
            unit, strata, _ = nest(stratum, count, sample["cluster" if "cluster" in sample else "position"])
            return cls(sample, unit, strata, groups, None, design)
        order = stable_order(stratum, count)
        unit = np.empty_like(order)
        unit[order] = np.arange(len(order))
        repeats = None if counts is None else counts[order]
        return cls(sample, unit, Segments.of(stratum, count), groups, repeats, design)

    def unstratified(self) -> Units:
        """The same units, as if each group's were a plain sample of their own."""
        return replace(self, strata=self.by_group, groups=Segments(np.ones(len(self.groups), np.intp)), design={})

    def totals(self, values: Array) -> Array:
        """Each unit's sum of a row term."""
        if self.of_row is None:
            return np.asarray(values, float)
        if "cluster" in self.sample and "counts" in self.sample:
            values = values * self.sample["counts"]
        return np.bincount(self.of_row, values, self.strata.stops[-1])

    def weighted_totals(self, values: Array | None) -> Array:
        """The same with the rows' weights; without `values`, of the weights alone."""
        weights = self.sample.weights
        if weights is not None:
            return self.totals(weights if values is None else values * weights)
        if values is not None:
            return self.totals(values)
        ones = np.ones(len(self.sample["value"]))
        return ones if "cluster" not in self.sample and len(ones) == self.strata.sizes.sum() else self.totals(ones)

    def effective_count(self, values: Array | None = None) -> Array:
        """Kish's effective number of each group's units, by their `weighted_totals`."""
        totals = self.weighted_totals(values)
        return np.asarray(np.nan_to_num(self.group_sums(totals) ** 2 / self.group_sums(totals * totals)))

    def stratum_sums(self, values: Array) -> Array:
        return self.strata.dot(values, self.repeats)

    def group_sums(self, values: Array) -> Array:
        return self.groups.sum(self.stratum_sums(values))

    @lazy
    def by_group(self) -> Segments:
        """Runs of units, one for each group."""
        return Segments(self.groups.sum(self.strata.sizes))

    @lazy
    def present(self) -> Array:
        """The units of each stratum that have rows."""
        return self.strata.sizes.astype(float) if self.repeats is None else self.strata.sum(self.repeats)

    @property
    def sampled(self) -> Array:
        """The units that were drawn in each stratum, absent ones included."""
        return self.design.get("sampled", self.present)

    @property
    def unsampled(self) -> Array:
        """The finite population correction: the share of each stratum's population that was not drawn."""
        return (
            1 - self.sampled / self.design["population"] if "population" in self.design else np.ones(len(self.strata))
        )

    @lazy
    def count(self) -> Array:
        return self.groups.sum(self.present)

    @lazy
    def degrees_of_freedom(self) -> Array:
        df: Array = self.count - self.groups.sizes
        return df
