"""Moments of groups whose rows lie anywhere, summed in place. That is several times quicker than sorting them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import TypeAlias

import numpy as np

from ci_accessor.data.moments import ArrayOps, Moments, MomentSpec, Sums, Term, Total
from ci_accessor.kernels.segments import CHUNK_ROWS, Array, split
from ci_accessor.kernels.threads import each

# From a slice of the rows to their columns, and each one's group: counted from 1, with 0 for none.
Read: TypeAlias = Callable[[slice], tuple[Mapping[str, Array], Array]]

_TURNS = 8  # Each holds its own sums for every group. A fixed number rounds alike on any machine.


def scattered_moments(read: Read, rows: int, groups: int, spec: MomentSpec) -> Moments | None:
    """The moments of each group, or None if some are out of range."""
    count = groups + 1
    chunks = split(rows, max(CHUNK_ROWS, 2 * count)) or [slice(0, 0)]

    def summed(sums_of: Callable[[Total, dict[str, Array], Array, Array | None], Sums]) -> Sums:
        def of_chunk(chunk: slice) -> Sums:
            columns, codes = read(chunk)
            counts = columns.get("counts")
            return sums_of(partial(_total, codes, count, counts), spec.evaluate(columns), codes, counts)

        turns = split(len(chunks), -(-len(chunks) // _TURNS))
        return reduce(_added, each(lambda turn: reduce(_added, map(of_chunk, chunks[turn])), turns))

    def first_pass(total: Total, terms: dict[str, Array], codes: Array, counts: Array | None) -> Sums:
        return {(): np.bincount(codes, counts, count)} | {(name,): total(terms[name]) for name in spec.centred}

    def second_pass(total: Total, terms: dict[str, Array], codes: Array, counts: Array | None) -> Sums:
        return spec.sums(
            total, terms | {name: terms[name] - centres[name].take(codes, mode="wrap") for name in centres}
        )

    def raises(flag: Term) -> Array:
        raised = np.zeros(count, bool)
        for columns, codes in map(read, chunks):
            raised[codes[flag(columns, ArrayOps)]] = True
            if np.count_nonzero(raised[1:]) == np.count_nonzero(n[1:]):  # Most often the first rows settle it.
                break
        return raised[1:]

    first = summed(first_pass)
    n = first[()].astype(float)
    centres = {name: first[name,] / n for name in spec.centred}
    moments = Moments.from_sums(spec, n, centres, summed(second_pass) if spec.terms else {}).take(slice(1, None))
    moments.flags = {name: raises(flag) for name, flag in spec.flags.items()}
    return None if moments.out_of_range(lambda name: raises(spec.nonzero(name))).any() else moments


def _total(codes: Array, count: int, repeats: Array | None, values: Array, times: Array | None = None) -> Array:
    for factor in (times, repeats):
        values = values if factor is None else values * factor
    return np.bincount(codes, values, count)


def _added(sums: Sums, more: Sums) -> Sums:
    for name, values in more.items():
        sums[name] += values
    return sums
