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
from pandas.api.typing import Expanding, Rolling
from pandas.core.groupby.ops import BinGrouper  # type: ignore[attr-defined]
from pandas.core.resample import _GroupByMixin as GroupedResampler

from ci_accessor.data.groups import Codes, Groups
from ci_accessor.hosts.pandas.frames import joined
from ci_accessor.kernels.segments import Array

IS_PANDAS_2 = pd.__version__.startswith("2.")


@dataclass
class PandasSource:
    """The data behind a pandas object, and what pandas itself would take as its value columns."""

    data: Any  # A DataFrame, or a Series.
    selection: Any = None  # What was picked with [] before `.ci`: a name, or a list of names.
    keys: Collection[Hashable] = ()
    as_index: bool = True


def _is_window(obj: object) -> bool:
    return isinstance(obj, Rolling | Expanding)


def _is_grouped(window: object) -> bool:
    return type(window) not in (Rolling, Expanding)


def source_of(obj: Any) -> PandasSource:
    if isinstance(obj, pd.DataFrame | pd.Series):
        return PandasSource(obj)
    if isinstance(obj, GroupedResampler):
        inner, time = source_of(obj._groupby), obj._timegrouper.key
        if isinstance(inner.selection, list):  # pandas adds the time column to it.
            inner.selection = [name for name in inner.selection if name != time]
        return replace(inner, keys=[*inner.keys, time], as_index=True)
    if _is_window(obj):
        keys = [] if isinstance(obj.on, pd.Index) else [obj.on]
        return PandasSource(obj.obj, obj._selection, keys, obj._as_index if _is_grouped(obj) else True)
    return PandasSource(obj.obj, obj._selection, obj.exclusions, obj.as_index)


def original_rows(obj: Any) -> Array | slice | None:
    """The position that each row of `source_of(obj).data` had in the user's frame; None if pandas has lost it.

    A Grouper sorts the frame that it is given.
    """
    unmoved = slice(None)
    if isinstance(obj, GroupedResampler):
        return original_rows(obj._groupby)
    if isinstance(obj, pd.DataFrame | pd.Series) or (_is_window(obj) and not _is_grouped(obj)):
        return unmoved
    grouper, index = obj._grouper, obj.obj.index
    if isinstance(grouper, BinGrouper):
        return unmoved if grouper.indexer is None else grouper.indexer
    # Sorting leaves the key in order, and never leaves an ascending RangeIndex.
    if len(grouper.groupings) > 1 or (isinstance(index, pd.RangeIndex) and index.step > 0):
        return unmoved
    if _is_window(obj):  # It does not record whether a Grouper made its groups.
        (grouping,) = grouper.groupings
        if isinstance(grouping.grouping_vector, BinGrouper) or not grouper._sort:
            return unmoved
        key = pd.Index(grouping.grouping_vector)
        return None if key.dropna().is_monotonic_increasing and key.nunique(dropna=False) > 1 else unmoved
    if not isinstance(obj.keys, pd.Grouper):
        return unmoved
    # A Grouper remembers its last two sorts, which may have been of other frames. So the last one counts only if it
    # was the Grouper's latest use, and undoing it puts this frame's index in order.
    keys: Any = obj.keys
    last: Array | None = keys._indexer_deprecated
    if last is None:
        return unmoved
    fits = last is not keys._indexer and len(last) == len(index) and index.is_unique
    return last if fits and index.take(last.argsort()).is_monotonic_increasing else None


def window_times(obj: Any) -> pd.Index[Any] | None:
    """Each window's value of the column `on`, where pandas' own result has that column."""
    if not _is_window(obj) or obj.on is None or obj._selected_obj.ndim == 1:
        return None
    times: pd.Index[Any] = obj._on
    if times.name is None or times.name in obj.obj.index.names:
        return None
    return times.take(_window_order(obj)) if _is_grouped(obj) else times[:: obj.step]


def groups_of(obj: Any) -> tuple[Groups | Codes, pd.Index[Any]]:
    """The groups, as positions in `source_of(obj).data`, and their keys in the order pandas gives them."""
    if isinstance(obj, GroupedResampler):
        return _bins_within_groups(obj)
    if _is_window(obj):
        return _windows(obj)
    return _groups(obj)


def _codes(grouper: Any) -> Array:
    codes: Array = grouper.group_info[0] if IS_PANDAS_2 else grouper.ids
    return codes


def _groups(obj: Any) -> tuple[Codes, pd.Index[Any]]:
    grouper = obj._grouper
    if obj.sort and not isinstance(grouper, BinGrouper) and len(grouper.groupings) == 1:
        vector = grouper.groupings[0].grouping_vector
        if isinstance(vector, np.ndarray) and (found := Codes.of_integers(vector)):
            return found[0], pd.Index(found[1], name=grouper.names[0])
    codes, keys = _codes(grouper), grouper.result_index
    if len(codes) != len(obj.obj):
        raise ValueError("This resampler has more bins than rows to fill them. Use to_timestamp() before resample().")
    if IS_PANDAS_2 and not isinstance(grouper, BinGrouper):  # It adds unobserved categories only at the end.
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


def _window_order(window: Any) -> Array:
    return np.concatenate([np.empty(0, np.intp), *window._grouper.indices.values()])


def _windows(window: Any) -> tuple[Groups, pd.Index[Any]]:
    keys, order = window.obj.index, None
    if _is_grouped(window):
        order = _window_order(window)
        keys = joined(window._grouper.result_index.take(_codes(window._grouper)[order]), keys.take(order))
    indexer = window._get_window_indexer()
    least = indexer.window_size if window.min_periods is None else window.min_periods
    starts, stops = indexer.get_window_bounds(len(keys), least, window.center, window.closed, window.step)
    return Groups(starts, np.maximum(stops - starts, 0), order, least, are_windows=True), keys[:: window.step]
