"""The moments of each cell of each group, for several tasks in one pass over rows that lie anywhere."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import cast

import numpy as np

from ci_accessor.data.cells import Cells
from ci_accessor.data.groups import Codes
from ci_accessor.data.moments import Moments, MomentSpec
from ci_accessor.data.sample import Sample
from ci_accessor.data.scattered import scattered_moments
from ci_accessor.data.texts import interleave
from ci_accessor.engine.inputs import Inputs
from ci_accessor.kernels.segments import CHUNK_ROWS, Array, Segments, dense, split
from ci_accessor.kernels.threads import each

_FEW_CELLS = 256  # Up to here, sorting each chunk by cell is quicker than scattering each sum.
_ROWS = CHUNK_ROWS // 2


def sum_cells(tasks: Sequence[Inputs], groups: Codes) -> list[Cells[Moments]]:
    alike: dict[tuple[str, ...], list[Inputs]] = {}
    for inputs in tasks:
        alike.setdefault(inputs.task.cell_keys, []).append(inputs)
    found = {keys: iter(_split_alike(own, groups)) for keys, own in alike.items()}
    return [next(found[inputs.task.cell_keys]) for inputs in tasks]


def _split_alike(tasks: Sequence[Inputs], groups: Codes) -> list[Cells[Moments]]:
    first, roles = tasks[0], tasks[0].task.analysis.split_by
    shape = [groups.count, *(max(len(first.labels[role]), 1) for role in roles)]
    cells, kept = groups, None
    if roles:
        cells = Codes(np.empty(len(groups.numbers), np.min_scalar_type(prod(shape))), prod(shape), first=1)
        each(
            partial(_number, cells.numbers, groups, [first.columns[role] for role in roles], shape),
            split(len(groups.numbers), CHUNK_ROWS),
        )
        if cells.count > len(cells.numbers):  # Most of the possible cells are empty.
            kept, numbers = dense(np.append(cells.numbers, np.uint8(0)))
            cells = Codes(numbers[:-1], len(kept) - 1, first=1)
    parts = sum_moments(tasks, cells)
    if not roles:
        parts = parts if groups.chosen is None else [own.padded().take(groups.chosen) for own in parts]
        return [Cells.of_groups(own) for own in parts]
    group, *codes = np.unravel_index(np.arange(cells.count) if kept is None else kept[1:].astype(np.intp) - 1, shape)
    if groups.chosen is not None:
        position = np.full(groups.count + 1, -1)
        position[groups.chosen] = np.arange(len(groups))
        group = position[group]
    return [
        Cells.of_parts(
            own, group, len(groups), dict(zip(inputs.task.analysis.split_by, codes, strict=True)), inputs.labels
        )
        for inputs, own in zip(tasks, parts, strict=True)
    ]


def sum_moments(tasks: Sequence[Inputs], cells: Codes) -> list[Moments]:
    """For each task, the moments of every cell."""
    found = [
        None if cells.count < _FEW_CELLS and cast(MomentSpec, inputs.task.moments).terms else _scattered(inputs, cells)
        for inputs in tasks
    ]
    by_sorting = iter(_sorted([inputs for inputs, own in zip(tasks, found, strict=True) if own is None], cells))
    return [next(by_sorting) if own is None else own for own in found]


def _number(cells: Array, groups: Codes, labels: Sequence[Array], shape: Sequence[int], rows: slice) -> None:
    """Write these rows' cells, counted from 1. A row with no group, or without some label, gets 0."""
    cell = groups.from_one(rows, np.int32 if prod(shape) < 2**31 else np.int64) - 1
    for codes, width in zip((own[rows] for own in labels), shape[1:], strict=True):
        cell *= width
        cell += codes
        if codes.min() < 0:
            cell[codes < 0] = -1
    cells[rows] = np.maximum(cell, -1, out=cell) + 1


def _scattered(inputs: Inputs, cells: Codes) -> Moments | None:
    def read(rows: slice) -> tuple[dict[str, Array], Array]:
        cell, given = cells.from_one(rows), {role: values[rows] for role, values in inputs.columns.items()}
        if inputs.task.rules and not cell.all():  # A row outside every group breaks no rule.
            cell, given = cell[cell > 0], {role: values[cell > 0] for role, values in given.items()}
        columns, keep = inputs.checked(given, len(cell))
        return columns, cell if keep is None else cell * keep

    assert inputs.task.moments is not None
    moments = scattered_moments(read, len(cells.numbers), cells.count, inputs.task.moments)
    return None if moments is None else replace(moments, kind=inputs.kind)


def _sorted(tasks: Sequence[Inputs], cells: Codes) -> list[Moments]:
    def of_chunk(rows: slice) -> list[Moments]:
        numbers = cells.from_one(rows, np.min_scalar_type(cells.count).type)
        order: Array | slice = slice(None)
        runs = Segments(np.array([len(numbers)]))
        if cells.count > 1 or not numbers.all():
            order = numbers.argsort(kind="stable")
            edges = numbers.searchsorted(np.arange(cells.count + 1, dtype=numbers.dtype), "right", sorter=order)
            order, runs = order[edges[0] :], Segments(np.diff(edges))
        return [of_task(inputs, rows, order, runs) for inputs in tasks]

    def of_task(inputs: Inputs, rows: slice, order: Array | slice, runs: Segments) -> Moments:
        split_by, spec = inputs.task.analysis.split_by, inputs.task.moments
        assert spec is not None
        given = {role: own[rows] for role, own in inputs.columns.items() if role not in split_by}
        if not isinstance(order, slice):
            given = {role: own.take(order, mode="wrap") for role, own in given.items()}
        columns, keep = inputs.checked(given, int(runs.stops[-1]))
        return Sample(columns, runs, inputs.kind).filter(keep).moments(spec)

    if not tasks:
        return []
    chunks = each(of_chunk, split(len(cells.numbers), max(_ROWS, 8 * cells.count)) or [slice(0, 0)])
    parts = Segments(np.full(cells.count, len(chunks)))
    return (
        chunks[0]
        if len(chunks) == 1
        else [Moments.combine(own, interleave).merge(parts) for own in zip(*chunks, strict=True)]
    )
