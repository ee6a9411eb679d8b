"""The groups of a pandas group-by, resampler or window.

pandas has no public way to read them that is right for every option, so each use of a private attribute
is in this module, and tested against pandas' own results.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import Expanding, Resampler, Rolling

from ci_accessor.data.groups import Codes, Groups
from ci_accessor.data.segments import Array
from ci_accessor.hosts.pandas_frames import joined


@dataclass
class Source:
    """The data behind a pandas object, and what pandas itself would take as its value columns."""

    data: Any  # A DataFrame, or a Series.
    selection: Any = None  # What was picked with [] before `.ci`: a name, or a list of names.
    keys: Collection[Hashable] = ()
    reordered: Array | None = None  # The position that each row had in the user's frame.
    as_index: bool = True


def _is_grouped_resampler(obj: object) -> bool:
    return isinstance(obj, Resampler) and "_groupby" in vars(obj)


def _is_window(obj: object) -> bool:
    return isinstance(obj, Rolling | Expanding)


def source_of(obj: Any) -> Source:
    if isinstance(obj, pd.DataFrame | pd.Series):
        return Source(obj)
    if _is_grouped_resampler(obj):
        inner = source_of(obj._groupby)
        if isinstance(inner.selection, list):  # pandas adds the time column to it.
            inner.selection = [name for name in inner.selection if name != obj.key]
        return replace(inner, keys=[*inner.keys, obj.key], as_index=True)
    if _is_window(obj):
        keys = [] if isinstance(obj.on, pd.Index) else [obj.on]
        return Source(obj.obj, obj._selection, keys, as_index=getattr(obj, "_as_index", True))
    # A Grouper sorts the frame that it is given.
    order = getattr(obj._grouper, "indexer", None) if obj.keys is None else getattr(obj.keys, "_indexer", None)
    return Source(obj.obj, obj._selection, obj.exclusions, order, obj.as_index)


def groups_of(obj: Any) -> tuple[Groups | Codes, pd.Index[Any]]:
    """The groups, as positions in `source_of(obj).data`, and their keys in the order pandas gives them."""
    if _is_grouped_resampler(obj):
        return _bins_within_groups(obj)
    if _is_window(obj):
        return _windows(obj)
    return _groups(obj)


def _groups(obj: Any) -> tuple[Codes, pd.Index[Any]]:
    grouper = obj._grouper
    if obj.sort and not hasattr(grouper, "bins") and len(grouper.groupings) == 1:
        vector = grouper.groupings[0].grouping_vector
        if isinstance(vector, np.ndarray) and (found := Codes.of_integers(vector)):
            return found[0], pd.Index(found[1], name=grouper.names[0])
    codes = grouper.ids if hasattr(type(grouper), "ids") else grouper.group_info[0]
    keys = grouper.result_index
    if len(codes) != len(obj.obj):
        raise ValueError("This resampler has more bins than rows to fill them. Use to_timestamp() before resample().")
    if hasattr(type(obj), "_reindex_output"):  # pandas 2 adds unobserved categories only at the end.
        obj = copy.copy(obj)
        obj.as_index = True
        position = obj._reindex_output(pd.Series(np.arange(len(keys)), keys), fill_value=-1)
        return Codes(codes, len(keys), chosen=position.to_numpy()), position.index
    return Codes(codes, len(keys)), keys


def _bins_within_groups(resampler: Any) -> tuple[Groups, pd.Index[Any]]:
    """Each group has its own range of bins, empty ones included, so like pandas this takes them in turn."""
    codes, outer_keys = _groups(resampler._groupby)
    outer = codes.sorted()
    rule = copy.copy(resampler._timegrouper)
    times = resampler.ax if rule._indexer is None else resampler.ax.take(np.argsort(rule._indexer))
    rule.key = rule.level = rule._indexer = None
    assert outer.order is not None
    rows, starts, sizes, bins, owners, done = [outer.order[:0]], [], [], [], [], 0
    for owner in outer.sizes.nonzero()[0]:
        own = outer.order[outer.starts[owner] :][: outer.sizes[owner]]
        binned = pd.Series(own, times[own]).groupby(copy.copy(rule))
        codes, keys = _groups(binned)
        inner = codes.sorted()
        rows.append(binned.obj.to_numpy()[inner.order])
        starts.append(inner.starts + done)
        sizes.append(inner.sizes)
        bins.append(keys)
        owners.append(np.full(len(keys), owner))
        done += len(own)
    none = np.empty(0, np.intp)
    start, size, owner_of = (np.concatenate([none, *parts]) for parts in (starts, sizes, owners))
    keys = joined(outer_keys.take(owner_of), times[:0].append(bins).rename(times.name))
    return Groups(start, size, np.concatenate(rows)), keys


def _windows(window: Any) -> tuple[Groups, pd.Index[Any]]:
    keys, order = window.obj.index, None
    if "_grouper" in vars(window):
        order = np.concatenate([np.empty(0, np.intp), *window._grouper.indices.values()])
        vectors = (grouping.grouping_vector for grouping in window._grouper.groupings)
        outer = [pd.Index(vector, name=name) for vector, name in zip(vectors, window._grouper.names, strict=True)]
        keys = joined(*outer, keys).take(order)
    indexer = window._get_window_indexer()
    least = indexer.window_size if window.min_periods is None else window.min_periods
    starts, stops = indexer.get_window_bounds(len(keys), least, window.center, window.closed, window.step)
    return Groups(starts, np.maximum(stops - starts, 0), order, least), keys[:: window.step]
