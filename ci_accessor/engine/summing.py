"""The moments of each cell of each group, for several tasks in one pass over rows that lie anywhere."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from math import prod
from typing import TypeVar, cast

import numpy as np

from ci_accessor.data.cells import Cells
from ci_accessor.data.groups import Codes
from ci_accessor.data.moments import CentredSums, Moments, MomentSpec
from ci_accessor.data.sample import Sample
from ci_accessor.data.scattered import scattered_moments
from ci_accessor.engine.inputs import Inputs
from ci_accessor.kernels.segments import CHUNK_ROWS, Array, Segments, dense, length, split
from ci_accessor.kernels.threads import each

_FEW_CELLS = 256  # Up to here, sorting each chunk by cell is quicker than scattering each sum.
_CELLS_APART = 3  # Up to here, finding the rows of each cell is quicker than sorting.
_ROWS = CHUNK_ROWS // 2

T = TypeVar("T")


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
        None if cells.count < _FEW_CELLS and _spec(inputs).terms else _scattered(inputs, cells) for inputs in tasks
    ]
    by_sorting = iter(_sorted([inputs for inputs, own in zip(tasks, found, strict=True) if own is None], cells))
    return [next(by_sorting) if own is None else own for own in found]


def _number(cells: Array, groups: Codes, labels: Sequence[Array], shape: Sequence[int], rows: slice) -> None:
    """Write these rows' cells, counted from 1. A row with no group, or without some label, gets 0."""
    narrow = np.min_scalar_type(-prod(shape) - 1).type
    cell = groups.from_one(rows, narrow) - 1
    for codes, width in zip((own[rows].astype(narrow) for own in labels), shape[1:], strict=True):
        cell *= width
        cell += codes
        if codes.min() < 0:
            cell[codes < 0] = -1
    cells[rows] = (cell + 1) * (cell >= 0)


def _scattered(inputs: Inputs, cells: Codes) -> Moments | None:
    def read(rows: slice) -> tuple[dict[str, Array], Array]:
        cell, given = cells.from_one(rows), {role: values[rows] for role, values in inputs.columns.items()}
        if inputs.task.rules and not cell.all():  # A row outside every group breaks no rule.
            cell, given = cell[cell > 0], {role: values[cell > 0] for role, values in given.items()}
        columns, keep = inputs.checked(given, len(cell))
        return columns, cell if keep is None else cell * keep

    moments = scattered_moments(read, len(cells.numbers), cells.count, _spec(inputs))
    return None if moments is None else replace(moments, kind=inputs.kind)


def _sorted(tasks: Sequence[Inputs], cells: Codes) -> list[Moments]:
    """Each chunk is sorted by cell and summed, and then each cell's parts are merged."""

    def of_chunk(finish: Callable[[Sample, MomentSpec], T], rows: slice) -> list[list[T]]:
        found = []
        for order, runs in _by_cell(cells, rows):
            taken: dict[int, Array] = {}  # Tasks share their columns.
            found.append([finish(_sample(own, rows, order, runs, taken), _spec(own)) for own in tasks])
        return found

    def pieces(finish: Callable[[Sample, MomentSpec], T]) -> Iterator[tuple[T, ...]]:
        return zip(*chain(*each(partial(of_chunk, finish), chunks)), strict=True)

    if not tasks:
        return []
    most = _ROWS * max(cells.count, 2) if 0 < cells.count <= _CELLS_APART else max(_ROWS, 8 * cells.count)
    chunks = split(len(cells.numbers), most) or [slice(0, 0)]
    by_task = zip(tasks, pieces(_centred_sums), strict=True)
    finished = [CentredSums.combine(own).moments(_spec(inputs), inputs.kind) for inputs, own in by_task]
    parts = [moments for moments, _ in finished]
    if not all(in_range for _, in_range in finished):
        parts = [Moments.combine(own) for own in pieces(Sample.moments)]
    if len(chunks) == 1:
        return parts
    by_cell = np.arange(len(chunks) * cells.count).reshape(len(chunks), -1).T.ravel()
    return [own.take(by_cell).merge(Segments(np.full(cells.count, len(chunks)))) for own in parts]


def _spec(inputs: Inputs) -> MomentSpec:
    return cast(MomentSpec, inputs.task.moments)


def _centred_sums(sample: Sample, spec: MomentSpec) -> CentredSums:
    return sample.centred_sums(spec, spec.evaluate(sample.columns))


def _by_cell(cells: Codes, rows: slice) -> Iterator[tuple[Array | None, Segments]]:
    """The rows of each cell in turn: in one piece, or for a few cells in a piece each. None stands for all rows."""
    if (count := cells.count) == 1 and cells.numbers[rows].min(initial=cells.first) == cells.first:
        yield None, Segments(np.array([length(rows)]))
        return
    numbers = cells.from_one(rows, np.min_scalar_type(count).type)
    if 0 < count <= _CELLS_APART:
        for order in ((numbers == cell + 1).nonzero()[0] for cell in range(count)):
            yield order, Segments(np.array([len(order)]))
    else:
        order = numbers.argsort(kind="stable")
        edges = numbers.searchsorted(np.arange(count + 1, dtype=numbers.dtype), "right", sorter=order)
        yield order[edges[0] :], Segments(np.diff(edges))


def _sample(inputs: Inputs, rows: slice, order: Array | None, runs: Segments, taken: dict[int, Array]) -> Sample:
    given = {}
    for role, own in inputs.columns.items():
        if role not in inputs.task.analysis.split_by:
            if id(own) not in taken:
                taken[id(own)] = own[rows] if order is None else np.asarray(own[rows].take(order, mode="wrap"), float)
            given[role] = taken[id(own)]
    columns, keep = inputs.checked(given, int(runs.sizes.sum()))
    return Sample(columns, runs, inputs.kind).filter(keep)
