"""The text of each row of a result table: its interval, and for a comparison its arms."""

import math
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import pyarrow as pa

from ci_accessor.data.checks import suggestion
from ci_accessor.report.table import UNITLESS_EFFECTS, ResultTable, split
from ci_accessor.report.text import Spec, format_alike, format_interval

Specs: TypeAlias = Spec | Mapping[Any, Spec] | None

# The keys that say what was estimated. In a dict of specs, an earlier one's entry wins.
_SUBJECTS = ("term", "statistic", "metric", "column")
_AFTER_ARM = re.compile(r"(ci_)*(control|column|metric|other|statistic|q|value|term)")


def interval_cells(layout: ResultTable, spec: Specs, *, notes: bool) -> list[str]:
    values = [layout.values(field).to_pylist() for field in ("estimate", "lower", "upper")]
    specs, usual = _specs(layout, spec)[0], _usual_spec(layout, "estimate")
    cells = []
    for estimate, lower, upper, own, effect, note in zip(
        *values, specs, layout.optional("effect"), layout.optional("note"), strict=True
    ):
        text = format_interval(estimate, lower, upper, own or (_lift_spec(lower, upper) if effect == "lift" else usual))
        cells.append(text if not note else f"{text} ({note})" if notes else f"{text} †")
    return cells


def arm_cells(layout: ResultTable, spec: Specs) -> dict[str, list[str]]:
    """The columns `control`, `arm` and `n`. Arms that meet one control get the same digits."""
    if not {"arm_estimate", "control_estimate", "n"} <= layout.fields.keys():
        raise ValueError(
            "arms=True needs the fields `arm_estimate`, `control_estimate` and `n` of a table from compare(). "
            "Keep those columns, or leave arms= out."
        )
    control, arm = (layout.values(field).to_pylist() for field in ("control_estimate", "arm_estimate"))
    specs, usual, margins = _specs(layout, spec)[1], _usual_spec(layout, "arm_estimate"), _margins(layout, control)
    pair = (arm_key(layout), layout.inner_key("control"))
    others = [labels for key, labels in layout.telling_labels().items() if key not in pair]
    cells = {"control": [""] * len(arm), "arm": [""] * len(arm)}
    for rows in split(range(len(arm)), [*others, list(map(id, specs))]).values():
        margin = min((margins[row] for row in rows if margins[row] > 0), default=math.nan)
        texts = format_alike([side[row] for row in rows for side in (control, arm)], margin, specs[rows[0]] or usual)
        for row, *both in zip(rows, texts[::2], texts[1::2], strict=True):
            cells["control"][row], cells["arm"][row] = both
    return cells | {"n": ["n/a" if n is None else f"{n:,.0f}" for n in layout.optional("n")]}


def arm_key(layout: ResultTable) -> str | None:
    """The key where a comparison has its arms: the last that the user named."""
    return next((key for key in reversed(layout.keys) if not _AFTER_ARM.fullmatch(key)), None)


def _usual_spec(layout: ResultTable, field: str) -> str:
    return "" if pa.types.is_timestamp(layout.values(field).type) else ","


def _lift_spec(lower: float | None, upper: float | None) -> str:
    """One decimal, so that a column of lifts lines up, unless that would blur the width or a bound's sign."""
    sizes = [] if lower is None or upper is None else [(upper - lower) / 10, abs(lower), abs(upper)]
    return "+,%" if any(0 < size < 0.0005 for size in sizes) else "+z,.1%"


def _margins(layout: ResultTable, control: list[Any]) -> list[float]:
    """Half of each interval's width in the unit of the arms, where that is known."""
    if any(pa.types.is_temporal(layout.values(field).type) for field in ("estimate", "control_estimate")):
        return [math.nan] * len(control)
    halves = (layout.values("upper").to_numpy() / 2).tolist(), (layout.values("lower").to_numpy() / 2).tolist()
    return [
        (upper - lower) * {"difference": 1, "ratio": abs(base or 0), "lift": abs(base or 0)}.get(effect, math.nan)
        for upper, lower, base, effect in zip(*halves, control, layout.optional("effect"), strict=True)
    ]


def _specs(layout: ResultTable, spec: Specs) -> tuple[list[Spec | None], list[Spec | None]]:
    """Each row's spec for its interval, and for its arms. None stands for the default."""
    effects = layout.optional("effect")
    if isinstance(spec, Mapping):
        entries = {str(name): _checked(f"spec[{name!r}]", each) for name, each in spec.items()}
        own = _by_subject(layout, entries)
    else:
        entries, own = {}, [_checked("spec", spec)] * len(effects)
    # Beside differences, a metric's entry describes its unit, which a lift or a ratio does not have.
    gives_unit = bool(entries) and "difference" in effects
    intervals, arms = [], []
    unsigned = {each: each.replace("+", "") for each in own if isinstance(each, str)}
    for each, effect in zip(own, effects, strict=True):
        is_spent = effect in UNITLESS_EFFECTS and effect not in entries and not gives_unit
        intervals.append(entries.get(effect, each if is_spent or effect not in UNITLESS_EFFECTS else None))
        arms.append(None if is_spent else unsigned[each] if isinstance(each, str) else each)
    return intervals, arms


def _by_subject(layout: ResultTable, entries: Mapping[str, Spec | None]) -> list[Spec | None]:
    subjects = [layout.labels(key) for key in map(layout.inner_key, _SUBJECTS) if key]
    known = dict.fromkeys(name for names in (*subjects, layout.optional("effect")) for name in names if name)
    # Some entries may be for rows that were filtered out, so only a dict with no match at all is a mistake.
    if entries and len(layout.table) and known.keys().isdisjoint(entries):
        first = next(iter(entries))
        remedy = suggestion(first, known) if known else "It has none, so give one spec in place of the dict."
        raise KeyError(f"spec names {first!r}, which is no metric, column or statistic of this table. {remedy}")
    return [
        next((entries[names[row]] for names in subjects if names[row] in entries), None)
        for row in range(len(layout.table))
    ]


def _checked(argument: str, spec: Any) -> Spec | None:
    if spec is None or isinstance(spec, str) or callable(spec):
        checked: Spec | None = spec
        return checked
    raise TypeError(f"{argument}={spec!r} is not a format. Give a spec such as '.2f', or a function of a number.")
