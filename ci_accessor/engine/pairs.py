"""Which cells of each group are compared with which."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ci_accessor.data.cells import Cells
from ci_accessor.data.columns import label_code
from ci_accessor.engine.analysis import check_result_size
from ci_accessor.kernels.segments import Array, ranges


class Pairs(NamedTuple):
    """For each comparison: its group, the cells of its two sides (-1 if absent), and their labels' codes."""

    group: Array
    arm: Array
    control: Array
    arm_code: Array
    control_code: Array


def pairs_of(cells: Cells[Any], control: object) -> Pairs:
    """Each arm with the control; without one, with each arm before it.

    A group that has nothing to compare still gets the pairs that other groups have, so that it has its rows.
    """
    owner, codes, count = cells.groups.owner(), cells.codes["by"], len(cells.labels["by"])
    if control is None:
        earlier = np.arange(len(codes)) - cells.groups.starts[owner]
        bare = (cells.groups.sizes < 2).nonzero()[0]
        check_result_size(int(earlier.sum()) + len(bare) * count * (count - 1) // 2)
        group, arm_code, control_code = (
            owner.repeat(earlier),
            codes.repeat(earlier),
            codes[ranges(cells.groups.starts[owner], earlier)],
        )
        every = np.tril_indices(count, -1) if count > 1 and len(bare) else (np.array([count - 1]), np.array([-1]))
    else:
        code = label_code(cells.labels["by"], control)
        is_arm = codes != code
        bare = (~cells.groups.any(is_arm)).nonzero()[0]
        check_result_size(len(bare) * count)
        group, arm_code, control_code = owner[is_arm], codes[is_arm], np.full(np.count_nonzero(is_arm), code)
        others = np.setdiff1d(np.arange(count), code) if count > (code >= 0) else np.array([-1])
        every = others, np.full(len(others), code)
    order = (group := np.append(group, bare.repeat(len(every[0])))).argsort(kind="stable")
    arm_code, control_code = (
        np.append(own, np.tile(more, len(bare)))[order]
        for own, more in zip((arm_code, control_code), every, strict=True)
    )
    group, keys = group[order], np.append(owner * count + codes, np.iinfo(np.int64).max)

    def cell_of(code: Array) -> Array:
        found = keys.searchsorted(group * count + code)
        return np.where((code >= 0) & (keys[found] == group * count + code), found, -1)

    return Pairs(group, cell_of(arm_code), cell_of(control_code), arm_code, control_code)
