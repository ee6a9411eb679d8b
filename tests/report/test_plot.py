import sys
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from math import inf, nan
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pyarrow as pa
import pytest
from matplotlib.dates import date2num

from ci_accessor.report.plot import plot_table

DAYS = [date(2024, 1, day) for day in (1, 2, 3)]


def result(keys: dict[str, Any], estimate: Any, **fields: Any) -> pa.Table:
    values = np.array(estimate, dtype=float)
    return pa.table(keys | {"estimate": values, "lower": values - 1, "upper": values + 1} | fields)


def drawn(table: pa.Table, ax: Any = None) -> Any:
    """Plot and lay out, since matplotlib finds bad text and limits only then."""
    ax = plot_table(table, ax)
    ax.figure.draw_without_rendering()
    return ax


def texts(artists: Any) -> list[str]:
    return [artist.get_text() for artist in artists]


def bars(ax: Any) -> list[tuple[float, float, float]]:
    return [(left, right, y) for (left, y), (right, _) in ax.collections[0].get_segments()]


def marked(ax: Any, marker: str) -> list[list[float]]:
    return [xy for line in ax.lines if line.get_marker() == marker for xy in line.get_xydata().tolist()]


def test_a_row_for_each_group_from_the_top() -> None:
    names = [r"$\bad{$", "<b>", None]
    keys = {"dept": pa.array(names).dictionary_encode(), "column": ["$^$"] * 3}
    ax = drawn(result(keys, [5, 3, 4], confidence=[0.95] * 3))
    assert texts(ax.get_yticklabels()) == [r"$\bad{$", "<b>", "(missing)"]
    assert bars(ax) == [(4, 6, 0), (2, 4, 1), (3, 5, 2)]
    assert marked(ax, "o") == [[5, 0], [3, 1], [4, 2]]
    assert ax.yaxis_inverted()
    assert ax.get_xlabel() == "$^$, 95% CI"


def test_levels_nest_even_after_sorting() -> None:
    ax = drawn(result({"g": list("abab")}, [1, 2, 1, 2], confidence=[0.8, 0.8, 0.95, 0.95]))
    assert [y for *_, y in bars(ax)] == [0, 1, 0, 1]
    widths = ax.collections[0].get_linewidths()
    assert widths[0] > widths[2]
    assert texts(ax.get_legend().get_texts()) == ["80% CI", "95% CI"]


def test_repeated_keys_do_not_hide_each_other() -> None:
    assert texts(drawn(result({"g": ["a", "a"]}, [1, 2])).get_yticklabels()) == ["a", "a"]


def test_old_row_numbers_are_not_labels() -> None:
    ax = drawn(result({"index": [7, 2], "g": ["a", "b"]}, [1, 2]))
    assert texts(ax.get_yticklabels()) == ["a", "b"]


def test_only_different_scales_get_panels() -> None:
    table = result({"g": ["a"] * 3, "statistic": ["mean", "var", "median"]}, [5, 900, 6])
    ax = drawn(table)
    assert ax is ax.figure.axes[0]
    assert [texts(panel.get_yticklabels()) for panel in ax.figure.axes] == [["a, mean", "a, median"], ["a"]]
    _, mine = plt.subplots()
    assert drawn(table, mine) is mine
    assert len(bars(mine)) == 3


def test_open_bounds_are_arrows_and_notes_are_marked() -> None:
    fields = {"lower": [-inf, 1, None], "upper": [3, inf, nan], "note": [None, None, "one $^$ row"]}
    ax = drawn(result({"g": list("abc")}, [2, inf, 2], **fields))
    start, end = ax.get_xlim()
    assert (marked(ax, "<"), marked(ax, ">")) == ([[start, 0]], [[end, 1]])
    assert texts(ax.texts) == ["1", "1  one $^$ row"]
    assert ax.texts[0].get_position()[1] == 2


@pytest.mark.parametrize(("effect", "neutral"), [("difference", 0), ("ratio", 1), ("lift", 0)])
def test_effects_have_a_reference_line(effect: str, neutral: float) -> None:
    ax = drawn(result({"arm": ["B"]}, [5], effect=[effect]))
    assert list(ax.lines[0].get_xdata()) == [neutral, neutral]
    assert ax.get_xlim()[0] < neutral
    assert all(text.endswith("%") == (effect == "lift") for text in texts(ax.get_xticklabels()))


def test_two_hundred_numbered_groups_stay_legible() -> None:
    labels = drawn(result({"store": range(200)}, range(200))).get_yticklabels()
    assert texts(labels) == [str(i) for i in range(200)]
    assert labels[0].get_fontsize() >= 8
    assert not any(a.overlaps(b) for a, b in pairwise(label.get_window_extent() for label in labels))


def test_long_labels_leave_room_for_the_bars() -> None:
    ax = drawn(result({"g": ["Department of " * 20, "b"]}, [1, 2]))
    assert ax.get_yticklabels()[0].get_window_extent().x0 >= 0
    assert ax.bbox.width / ax.figure.dpi > 4


def test_durations_have_a_unit_and_open_sides() -> None:
    hour = timedelta(hours=1)
    ax = drawn(pa.table({"estimate": [5 * hour], "lower": [4 * hour], "upper": [None]}))
    assert ax.get_xlabel() == "estimate (h)"
    assert bars(ax) == [(4, ax.get_xlim()[1], 0)]


def test_datetimes() -> None:
    lower, estimate, upper = (datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 3))
    ax = drawn(pa.table({"estimate": [estimate], "lower": [lower], "upper": [upper]}))
    assert bars(ax) == [(date2num(lower), date2num(upper), 0)]


@pytest.mark.parametrize("rows", [0, 3])
@pytest.mark.parametrize("keys", [{}, {"g": list("abc")}, {"day": DAYS}])
def test_nothing_to_draw(keys: dict[str, Any], rows: int) -> None:
    assert np.isfinite(drawn(result(keys, [nan] * 3).slice(0, rows)).axis()).all()


def test_time_keys_give_a_sorted_line_for_each_other_key() -> None:
    ax = drawn(result({"day": DAYS[::-1] * 2, "shop": ["_a"] * 3 + ["$^$"] * 3}, range(6)))
    assert [line.get_ydata().tolist() for line in ax.lines] == [[2, 1, 0], [5, 4, 3]]
    assert ax.lines[0].get_xdata().tolist() == date2num(DAYS).tolist()
    assert ax.lines[0].get_color() != ax.lines[1].get_color()
    assert len(ax.collections) == 2
    assert texts(ax.get_legend().get_texts()) == ["_a", "$^$"]


def test_lines_mark_open_bounds_and_notes() -> None:
    ax = drawn(result({"day": DAYS}, [1, 2, 3], upper=[2, inf, 4], note=[None, "few rows", None]))
    assert marked(ax, "^") == [[date2num(DAYS[1]), ax.get_ylim()[1]]]
    assert texts(ax.texts)[0].startswith("○  few rows\nArrows mark open bounds")


def test_one_time_is_a_group() -> None:
    ax = drawn(result({"day": [DAYS[0]] * 2, "g": ["a", "b"]}, [1, 2]))
    assert texts(ax.get_yticklabels()) == ["2024-01-01, a", "2024-01-01, b"]


def test_windows_over_row_numbers_are_lines() -> None:
    assert drawn(result({"index": range(30), "column": ["x"] * 30}, range(30))).get_xlabel() == "row"
    keys = {"t": [0, 0, 1, 1], "q": [0.1, 0.9] * 2}
    assert drawn(result(keys, [nan, nan, 1, 2], note=["below min_periods"] * 2 + [None] * 2)).get_xlabel() == "t"


def test_windows_that_fill_up_are_lines_whatever_their_key_is_called() -> None:
    keys = {"step": range(30)}
    assert drawn(result(keys, range(30), n=np.arange(1, 31).clip(max=7))).get_xlabel() == "step"
    for sizes in ([7] * 30, range(1, 31)):
        assert len(drawn(result(keys, range(30), n=sizes)).get_yticklabels()) == 30


def test_the_axis_of_shares_says_so() -> None:
    assert drawn(result({"column": ["party"] * 2, "value": ["a", "b"]}, [1, 2])).get_xlabel() == "share by party"
    assert drawn(result({"value": ["a", "b"], "column": ["pay"] * 2}, [1, 2])).get_xlabel() == "pay"


def test_replicates_mark_the_25th_and_975th_of_1000() -> None:
    ax = drawn(pa.table({"replicate": range(1001), "estimate": [nan, *range(1000, 0, -1)]}))
    assert [line.get_xdata()[0] for line in ax.lines] == [25, 975]
    assert sum(bar.get_width() * bar.get_height() for bar in ax.patches) == pytest.approx(1)
    assert len({round(bar.get_height(), 9) for bar in ax.patches[:-1]}) == 1
    assert "not drawn: 1." in ax.texts[0].get_text()


def test_replicates_of_several_groups() -> None:
    table = pa.table({"g": list("aabbcc"), "replicate": [0, 1] * 3, "estimate": [1, 2, 9, 9, nan, inf]})
    panels = drawn(table).figure.axes
    assert [panel.get_title() for panel in panels] == ["a", "b", "c"]
    assert panels[0].get_xlim() == panels[1].get_xlim()
    assert panels[0].get_xlim()[0] < 1 < 9 < panels[0].get_xlim()[1]
    assert texts(drawn(table, plt.subplots()[1]).get_legend().get_texts()) == ["a", "b", "c"]


def test_too_many_histograms() -> None:
    with pytest.raises(ValueError, match=r"25 groups.*Filter"):
        plot_table(pa.table({"g": range(25), "replicate": [0] * 25, "estimate": range(25)}))


def test_ax_must_be_one_axes() -> None:
    with pytest.raises(TypeError, match="ax must be one"):
        plot_table(result({}, [1]), plt.subplots(2)[1])


def test_without_matplotlib(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        plot_table(result({}, [1]))
