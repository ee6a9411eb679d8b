from datetime import datetime, timedelta
from math import inf

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ci_accessor.report.text_table import format_table


def readout(**changes):
    keys = {"variant": list("BBCC"), "metric": ["revenue", "bought"] * 2}
    values = {"estimate": [0.093, -0.02, 0.2, 0.0], "lower": [0.05, -0.1, 0.1, -0.1], "upper": [0.14, 0.06, inf, 0.1]}
    arms = {"arm_estimate": [43720.0, 0.098, 48000.0, 0.1], "control_estimate": [40000.0, 0.1] * 2}
    rest = {"n": [12000] * 4, "note": [None, None, "use method='x'", None], "effect": ["lift"] * 4}
    return pa.table(keys | values | arms | rest | changes)


def cells(table, *spec, **options):
    return format_table(table, *spec, **options).columns


def flat(table):
    if isinstance(table, pl.DataFrame):
        return table.to_dict(as_series=False)
    return table.reset_index(drop=table.index.names == [None]).to_dict("list")


def test_a_readout_has_a_line_for_each_metric_and_one_control():
    text = format_table(readout(), across="variant", arms=True, notes=False)
    assert (text.keys, text.rows) == (["metric"], [0, 1])
    assert list(text.columns.items()) == [
        ("control", ["40,000", "0.100"]),
        ("B arm", ["43,720", "0.098"]),
        ("B", ["+9.3% [+5.0%, +14.0%]", "-2.0% [-10.0%, +6.0%]"]),
        ("B n", ["12,000", "12,000"]),
        ("C arm", ["48,000", "0.100"]),
        ("C", ["+20.0% [+10.0%, inf] †", "+0.0% [-10.0%, +10.0%]"]),
        ("C n", ["12,000", "12,000"]),
    ]


def test_adjusted_controls_that_differ_get_a_column_each():
    found = cells(readout(control_estimate=[40000.0, 0.1, 41000.0, 0.1]), across="variant", arms=True)
    assert (found["B control"][0], found["C control"][0]) == ("40,000", "41,000")


def test_a_narrow_lift_gets_more_digits():
    table = pa.table({"estimate": [0.0004], "lower": [0.0001], "upper": [0.0007], "effect": ["lift"]})
    assert cells(table)["interval"] == ["+0.0400% [+0.0100%, +0.0700%]"]


def test_effects_are_a_key_and_share_their_arms():
    both = pa.concat_tables([readout(effect=["difference"] * 4), readout()])
    assert format_table(both).keys == ["variant", "metric", "effect"]
    assert list(cells(both, across="effect", arms=True)) == ["control", "arm", "difference", "lift", "n"]
    assert list(cells(both, across=["variant", "effect"]))[:3] == ["B, difference", "B, lift", "C, difference"]
    found = cells(both, {"bought": "+.1%", "revenue": ".2f"}, arms=True)
    assert found["interval"][::4] == ["0.09 [0.05, 0.14]", "+9.3% [+5.0%, +14.0%]"]
    assert found["arm"][1::4] == ["9.8%", "9.8%"]


def test_the_spec_of_a_lift_does_not_reach_the_arms():
    found = cells(readout(), {"revenue": ".0%", "filtered out": ".3f"}, arms=True)
    assert (found["interval"][:2], found["arm"][0]) == (["9% [5%, 14%]", "-2.0% [-10.0%, +6.0%]"], "43,720")
    found = cells(readout(), {"revenue": "${:,.0f}".format, "lift": "+.0%"}, arms=True)
    assert (found["interval"][0], found["arm"][0]) == ("+9% [+5%, +14%]", "$43,720")


def test_a_function_gets_only_finite_numbers():
    table = pa.table({"estimate": [2.0], "lower": [None], "upper": [inf]})
    assert cells(table, lambda x: f"<{round(x)}>")["interval"] == ["<2> [n/a, inf]"]


def test_arms_that_are_times():
    hour, day = timedelta(hours=1), datetime(2024, 3, 10)
    effect = {"estimate": [hour], "lower": [hour / 2], "upper": [2 * hour], "n": [9], "effect": ["difference"]}
    found = cells(pa.table(effect | {"arm_estimate": [5 * hour], "control_estimate": [4 * hour]}), arms=True)
    assert (found["control"], found["arm"]) == (["4.00 h"], ["5.00 h"])
    found = cells(pa.table(effect | {"arm_estimate": [day + hour], "control_estimate": [day]}), arms=True)
    assert found["arm"] == ["2024-03-10 01:00"]


def test_keys_keep_their_names():
    table = readout().rename_columns({"variant": "arm"}).add_column(1, "control", [["A"] * 4])
    assert list(cells(table, arms=True)) == ["ci_control", "ci_arm", "interval", "n"]
    assert list(cells(readout(variant=["metric", "metric", None, None]), across="variant")) == [
        "ci_metric",
        "(missing)",
    ]


def test_an_absent_combination_is_an_empty_cell():
    assert cells(readout().slice(1), across="variant")["B"] == ["-2.0% [-10.0%, +6.0%]", ""]


def test_adjust_is_kept_and_tells_stacked_tables_apart():
    adjusted = readout(adjust=["sequential"] * 4)
    assert cells(adjusted, across="variant", notes=False)["adjust"] == ["sequential"] * 2
    stacked = pa.concat_tables([readout(adjust=pa.nulls(4, pa.string())), adjusted])
    assert format_table(stacked).keys[-1] == "adjust"
    assert list(cells(stacked, across="adjust")) == ["sequential", "unadjusted"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"across": "varaint"}, KeyError, "Did you mean 'variant'"),
        ({"across": "estimate"}, KeyError, "not a key"),
        ({"across": True}, TypeError, "name of a key"),
        ({"spec": 2}, TypeError, r"such as '\.2f'"),
        ({"spec": {"revenue": 2}}, TypeError, r"spec\['revenue'\]"),
        ({"spec": {"revenu": ".1f"}}, KeyError, "Did you mean 'revenue'"),
        ({"spec": "${:.2f}"}, ValueError, r"\.format"),
        ({"spec": lambda x: None}, TypeError, "Return text"),
        ({"notes": "no"}, TypeError, "True or False"),
    ],
)
def test_wrong_arguments(options, error, message):
    with pytest.raises(error, match=message):
        format_table(readout(), **options)


def test_tables_that_cannot_take_an_argument():
    with pytest.raises(ValueError, match="several rows in one cell"):
        format_table(pa.concat_tables([readout()] * 2), across="variant")
    with pytest.raises(ValueError, match=r"from compare\(\)"):
        format_table(readout().drop_columns("arm_estimate"), arms=True)


def test_every_host_gives_the_same_text(compute, visits):
    def call(ci):
        return ci[["revenue", "stayed"]].compare("variant", "A", effect="lift", adjust="bonferroni")

    table = compute(["site"], call)
    text = table.ci.format(across="variant", arms=True)
    assert type(text) is type(table)
    assert list(flat(text)) == ["site", "column", "control", "B arm", "B", "B n", "C arm", "C", "C n", "adjust"]
    assert flat(text) == flat(call(visits.groupby("site").ci).ci.format(across="variant", arms=True))
    assert len(table.ci.format(across=["site", "variant", "column"])) == 1
    assert len(table.head(0).ci.format(across="variant", arms=True)) == 0


def test_pandas_tables_after_reshaping(visits):
    table = visits.groupby(["site", "week"]).ci["revenue"].summary("mean", [0.8, 0.95])
    wide = table.ci.format(across=["week", "confidence"])
    assert wide.index.names == ["site", "column", "statistic"]
    assert list(wide.columns[:3]) == ["1, 80%", "1, 95%", "2, 80%"]
    shuffled = table.reset_index().sort_values(["site", "estimate"]).reset_index()
    assert flat(shuffled.ci.format(across=["week", "confidence"])) == flat(wide)
    stacked = pd.concat({"old": table, "new": table}, names=["run"])
    assert list(stacked.ci.format(across="run").columns) == ["confidence", "old", "new"]


def test_categories_go_across_in_their_own_order(visits):
    visits["site"] = pd.Categorical(visits["site"], ["south", "north"])
    table = visits.groupby("site", observed=True)["ms"].ci.mean().iloc[::-1]
    assert list(table.ci.format(across="site").columns) == ["south", "north"]


def test_effect_joins_a_pandas_index(visits):
    parts = [visits.ci["ms"].compare("variant", "A", effect=effect) for effect in ("difference", "lift")]
    assert pd.concat(parts).ci.format().index.names == ["variant", "column", "effect"]
