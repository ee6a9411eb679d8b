"""The arguments of plot(), its scales, and the words on its axes."""

from datetime import datetime, timedelta
from math import inf, nan

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.dates import date2num


def table(keys, estimate, margin=1.0, **fields):
    values = np.array(estimate, dtype=float)
    return pd.DataFrame(keys | {"estimate": values, "lower": values - margin, "upper": values + margin} | fields)


def drawn(result, *axes, **options):
    ax = result.ci.plot(*axes, **options)
    ax.figure.draw_without_rendering()
    return ax


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_a_retention_curve(compute):
    result = compute(["site", "variant", "week"], lambda ci: ci["stayed"].proportion())
    north, south = drawn(result, x="week", hue="variant", col="site").figure.axes
    assert [north.get_title(), south.get_title()] == ["north", "south"]
    assert (north.get_xlabel(), north.get_ylabel()) == ("week", "proportion stayed, 95% CI")
    assert [line.get_xdata().tolist() for line in south.lines] == [[1, 2, 3, 4]] * 3
    assert [line.get_color() for line in north.lines] == [line.get_color() for line in south.lines]
    assert north.get_ylim() == south.get_ylim()
    assert all(text.endswith("%") for text in texts(north.get_yticklabels()))
    assert all(tick == round(tick) for tick in north.get_xticks())
    assert texts(south.get_legend().get_texts()) == list("ABC")


@pytest.mark.parametrize(
    ("call", "title"),
    [
        (lambda ci: ci["ms"].quantile(0.99), "p99 ms, 95% CI"),
        (lambda ci: ci["ms"].std(0.9), "standard deviation of ms, 90% CI"),
        (lambda ci: ci["revenue"].ratio("ms"), "revenue per ms, 95% CI"),
        (lambda ci: ci["revenue"].corr("ms"), "correlation of revenue and ms, 95% CI"),
        (lambda ci: ci["variant"].shares(), "share by variant, 95% CI"),
        (lambda ci: ci["ms"].mean(adjust="bonferroni"), "mean ms, 95% CI (Bonferroni)"),
        (lambda ci: ci["ms"].compare("variant", "B", "median", effect="lift"), "lift in median ms vs B, 95% CI"),
    ],
)
def test_axes_name_the_statistic_also_after_slicing(compute, call, title):
    assert drawn(compute(["site"], call).tail(1)).get_xlabel() == title


def test_a_pandas_caption_outlasts_parquet(visits, tmp_path):
    visits.groupby("site")["ms"].ci.quantile(0.9).to_parquet(tmp_path / "table")
    assert drawn(pd.read_parquet(tmp_path / "table").reset_index()).get_xlabel() == "p90 ms, 95% CI"


def test_stacked_tables_keep_only_what_they_agree_on(compute):
    low, high = (compute(["site"], lambda ci, q=q: ci["revenue"].quantile(q)) for q in (0.6, 0.7))
    other = compute(["site"], lambda ci: ci["revenue"].quantile(0.6, method="woodruff"))
    concat = pd.concat if isinstance(low, pd.DataFrame) else pl.concat
    assert drawn(concat([low, high])).get_xlabel() == "revenue, 95% CI"
    assert drawn(concat([low, other])).get_xlabel() == "p60 revenue, 95% CI"


def test_polars_results_with_the_same_numbers_are_not_mistaken():
    frame = pl.DataFrame({"stars": [4.25] * 500})
    first, _ = frame.ci.quantile(0.3), frame.ci.quantile(0.7)
    assert drawn(first).get_xlabel() == "stars, 95% CI"


def test_without_a_caption_the_method_tells_a_proportion(visits):
    result = visits.groupby("site").ci["stayed"].proportion()
    result.attrs["ci_accessor"] = "from elsewhere"
    assert drawn(result).get_xlabel() == "proportion stayed, 95% CI"
    result[["estimate", "lower", "upper"]] *= 100
    assert not any("%" in text for text in texts(drawn(result).get_xticklabels()))


@pytest.mark.parametrize("key", ["term", "q", "metric", "control"])
def test_a_users_key_is_not_taken_for_the_librarys(visits, key):
    ax = drawn(visits.rename(columns={"week": key}).groupby(key)["ms"].ci.mean())
    assert (texts(ax.get_yticklabels()), ax.get_xlabel()) == (list("1234"), "mean ms, 95% CI")


def test_categories_give_dodged_points():
    ax = drawn(table({"g": ["$^$", "$^$", "b"], "arm": ["_x", "y", "y"]}, [1, 2, 3]), x="g", hue="arm")
    assert texts(ax.get_xticklabels()) == ["$^$", "b"]
    first, second = (line.get_xdata() for line in ax.lines)
    assert first[0] < 0 < second[0] == pytest.approx(second[1] - 1)
    assert texts(ax.get_legend().get_texts()) == ["_x", "y"]


def test_keys_that_are_not_named_still_keep_lines_apart():
    result = table({"g": list("aaaabbbb"), "arm": list("xxyy") * 2, "t": [1, 2] * 4}, range(8))
    assert texts(drawn(result, x="t", hue="arm").get_legend().get_texts()) == ["a, x", "a, y", "b, x", "b, y"]
    assert len(drawn(pd.concat([result, result]), x="t").lines) == 8


def test_a_forest_plot_takes_hue_and_col():
    result = table({"g": list("aabb") * 2, "arm": list("xy") * 4, "year": [2025] * 4 + [2024] * 4}, range(8))
    left, right = drawn(result, hue="arm", col="year").figure.axes
    assert [left.get_title(), right.get_title()] == ["year = 2024", "year = 2025"]
    assert texts(left.get_yticklabels()) == ["a", "b"]
    assert left.get_xlim() == right.get_xlim()


def test_differences_of_metrics_get_an_axis_each_and_lifts_share_one():
    keys = {"arm": "B", "metric": ["pay", "pay", "ms", "ms"]}
    result = table(keys, [5, 0.1, 6, 0.2], 0.5, effect=["difference", "lift"] * 2)
    titles = ["difference in pay vs control", "difference in ms vs control", "lift vs control"]
    assert [ax.get_xlabel() for ax in drawn(result).figure.axes] == titles
    assert [ax.get_title() for ax in drawn(result, col="metric").figure.axes] == ["pay", "ms"] * 2


@pytest.mark.parametrize("effect", ["ratio", "odds_ratio"])
def test_ratios_have_a_log_axis_where_zero_is_open(effect):
    ax = drawn(table({"arm": list("BCC"), "control": list("AAB")}, [1, 2, 4], effect=effect))
    assert ax.get_xscale() == "log"
    assert texts(ax.get_yticklabels()) == ["B vs A", "C vs A", "C vs B"]
    assert "1" in texts(ax.get_xticklabels())
    assert [line.get_ydata().tolist() for line in ax.lines if line.get_marker() == "<"] == [[0]]


def test_a_negative_ratio_stays_on_a_linear_axis():
    assert drawn(table({"arm": ["B"]}, [-2], effect="ratio")).get_xscale() == "linear"


def test_large_numbers_have_separators_and_years_have_none():
    ax = drawn(table({"year": [2020, 2024]}, [1e6, 3e6]), x="year")
    assert "2,000,000" in texts(ax.get_yticklabels())
    assert "2022" in texts(ax.get_xticklabels())


def test_scores_and_correlations_share_one_axis():
    scores = table({"column": "pred", "statistic": ["f1", "mcc"]}, [0.9, 0.2], 0.001)
    assert [ax.get_xlabel() for ax in drawn(scores).figure.axes] == ["score of pred"]
    matrix = table({"column": list("aab"), "other": list("bcc")}, [0.9, 0.2, -0.5], 0.001)
    assert [ax.get_xlabel() for ax in drawn(matrix).figure.axes] == ["correlation"]


@pytest.mark.parametrize("fields", [{"upper": inf}, {"upper": 1.0, "method": "wilson"}])
def test_open_bounds_do_not_flood_a_band(fields):
    ax = drawn(table({"t": [1, 2, 3]}, [0.2, 0.3, 0.25], 0.05, **fields), x="t")
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == 0.3
    assert ax.get_ylim()[1] < 0.4


def test_one_vast_interval_does_not_flatten_a_line():
    ax = drawn(table({"t": range(9)}, [5] * 9, np.array([900] + [1] * 8)), x="t")
    assert 3 < ax.get_ylim()[0] < ax.get_ylim()[1] < 7


def test_a_reference_is_in_view_and_in_the_unit_of_the_axis():
    ax = drawn(table({"g": ["a"]}, [1]), reference=50)
    assert ax.lines[0].get_xdata()[0] == 50 < ax.get_xlim()[1]
    hours = pd.to_timedelta([5], unit="h")
    durations = pd.DataFrame({"estimate": hours, "lower": hours / 2, "upper": hours * 2})
    assert drawn(durations, reference=timedelta(minutes=90)).lines[0].get_xdata()[0] == 1.5
    day = datetime(2024, 1, 1)
    assert drawn(durations + day, reference=day.date()).lines[0].get_xdata()[0] == date2num(day)
    with pytest.raises(TypeError, match="Give a timedelta"):
        durations.ci.plot(reference=5)


def test_replicates_take_hue_and_a_reference(visits):
    result = visits.groupby(["site", "variant"]).ci["ms"].replicates("mean", 99)
    north, south = drawn(result, hue="variant", col="site", reference=60).figure.axes
    assert texts(south.get_legend().get_texts()) == list("ABC")
    assert north.lines[-1].get_xdata()[0] == 60
    with pytest.raises(ValueError, match="hue= or col="):
        result.ci.plot(x="site")


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("options", [{"x": "t", "col": "g"}, {"x": "g", "hue": "t"}, {"hue": "g", "col": "t"}])
def test_nothing_to_draw(options, rows):
    result = table({"g": ["a", None], "t": [1.0, nan]}, [nan, nan], effect="ratio").head(rows)
    assert np.isfinite(drawn(result, **options).axis()).all()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"x": "wek"}, KeyError, "Did you mean 'week'"),
        ({"hue": ["week"]}, TypeError, "name of a key"),
        ({"ax": "week"}, TypeError, "write x='week'"),
        ({"x": "week", "hue": "week"}, ValueError, "another key"),
        ({"col": "week"}, ValueError, "30 values.*Filter"),
        ({"reference": "5%"}, TypeError, "not a number"),
        ({"reference": nan}, ValueError, "finite"),
    ],
)
def test_wrong_arguments_leave_no_figure(options, error, message):
    with pytest.raises(error, match=message):
        table({"week": range(30)}, range(30)).ci.plot(**options)
    assert not plt.get_fignums()


def test_panels_need_a_figure_of_their_own():
    with pytest.raises(ValueError, match="Leave out ax="):
        table({"g": ["a"]}, [1]).ci.plot(plt.gca(), col="g")
