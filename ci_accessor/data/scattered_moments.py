"""Moments of groups whose rows lie anywhere, summed in place. That is several times quicker than sorting them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import TypeAlias

import numpy as np

from ci_accessor.data.columns import Kind
from ci_accessor.data.moments import Moments, Needs, Sums, Term, Total
from ci_accessor.data.segments import PIECE_ROWS, Array, split
from ci_accessor.threads import each

# From a slice of the rows to their columns, and each one's group: counted from 1, with 0 for none.
Read: TypeAlias = Callable[[slice], tuple[Mapping[str, Array], Array]]

_TURNS = 8  # Each holds its own sums for every group. A fixed number rounds alike on any machine.


def scattered_moments(read: Read, rows: int, groups: int, needs: Needs, kind: Kind) -> Moments | None:
    """The moments of each group, or None if some are so near the limits of a float that they need scaling."""
    count = groups + 1
    pieces = split(rows, max(PIECE_ROWS, 2 * count)) or [slice(0, 0)]

    def summed(sums_of: Callable[[Total, Mapping[str, Array], Array], Sums]) -> Sums:
        def of_piece(piece: slice) -> Sums:
            columns, codes = read(piece)
            return sums_of(partial(_total, codes, count, columns.get("counts")), columns, codes)

        turns = split(len(pieces), -(-len(pieces) // _TURNS))
        return reduce(_added, each(lambda turn: reduce(_added, map(of_piece, pieces[turn])), turns))

    def first_pass(total: Total, columns: Mapping[str, Array], codes: Array) -> Sums:
        n = np.bincount(codes, columns.get("counts"), count)
        return {"n": n} | {role: total(columns[role]) for role in needs.spreads}

    def second_pass(total: Total, columns: Mapping[str, Array], codes: Array) -> Sums:
        deviations = {role: columns[role] - centre.take(codes, mode="wrap") for role, centre in centres.items()}
        return needs.sums(total, columns, deviations)

    def raises(flag: Term) -> Array:
        raised = np.zeros(count, bool)
        for columns, codes in map(read, pieces):
            raised[codes[flag(columns, np.where)]] = True
            if np.count_nonzero(raised[1:]) == np.count_nonzero(n[1:]):  # Most often the first rows settle it.
                break
        return raised[1:]

    first = summed(first_pass)
    n = first["n"].astype(float)
    centres = {role: first[role] / n for role in needs.spreads}
    moments = Moments.from_sums(needs, n, centres, summed(second_pass)).take(slice(1, None))
    moments.kind, moments.flag = kind, {name: raises(flag) for name, flag in needs.flags.items()}
    return None if moments.near_float_limits(raises) else moments


def _total(codes: Array, count: int, repeats: Array | None, values: Array, times: Array | None = None) -> Array:
    for factor in (times, repeats):
        values = values if factor is None else values * factor
    return np.bincount(codes, values, count)


def _added(sums: Sums, more: Sums) -> Sums:
    for name, values in more.items():
        sums[name] += values
    return sums
