"""What each row of a table estimates, and the words for it on an axis."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, fields, replace

import numpy as np
import pyarrow as pa

from ci_accessor.report.caption import Caption, agreed, quantile_name
from ci_accessor.report.table import UNITLESS_EFFECTS, ResultTable, split

# Only proportions and their comparisons have these methods.
_BINOMIAL = re.compile(r"wilson|jeffreys|agresti|newcombe|miettinen|korn")
# These lie between 0 or -1 and 1, whatever the data. The last stands for a mix of the others.
SCORES = (
    *("accuracy", "precision", "recall", "specificity", "f1", "balanced_accuracy"),
    *("mcc", "kappa", "auc", "average_precision", "score"),
)
_ADJECTIVE = re.compile(r"(\w+ )?mean|median|total|proportion|p[\d.]+")
_WORDS = {
    "std": "standard deviation",
    "var": "variance",
    "corr": "correlation",
    "cv": "coefficient of variation",
    "f1": "F1",
    "r2": "R²",
    "gini": "Gini coefficient",
    "brier": "Brier score",
    "hedges_g": "Hedges' g",
    **{name: name.upper() for name in ("auc", "iqr", "mad", "mae", "mcc", "rmse")},
}


@dataclass(frozen=True)
class Quantity:
    """Each part is None where it is unknown, does not apply, or differs between the rows in question."""

    subject: str | None = None  # The name of the column, the metric or the term.
    is_metric: bool | None = None
    statistic: str | None = None
    partner: str | None = None  # The second column of a ratio, a slope or a correlation; or the positive value.
    is_proportion: bool | None = None
    is_comparison: bool | None = None
    effect: str | None = None
    control: str | None = None

    @classmethod
    def common(cls, quantities: Collection[Quantity]) -> Quantity:
        shared = cls(*(agreed(getattr(each, part.name) for each in quantities) for part in fields(cls)))
        are_scores = bool(quantities) and all(each.statistic in SCORES for each in quantities)
        return replace(shared, statistic=shared.statistic or "score") if are_scores else shared

    @property
    def scale(self) -> str | None:
        """A name for the scale if it does not depend on the data's unit, so that all such rows can share an axis."""
        if self.effect in UNITLESS_EFFECTS:
            return self.effect
        if self.is_comparison and self.effect is None:
            return None
        kind = "score" if self.statistic in SCORES else "proportion" if self.is_proportion else None
        return f"{kind} difference" if kind and self.effect else kind

    def title(self) -> str:
        """Such as "median salary" or "lift in revenue vs control"."""
        what = self._what()
        if not self.is_comparison:
            return what or "estimate"
        effect = _words(self.effect or "effect")
        if what:
            effect += {"ratio": " of ", "difference": " in ", "lift": " in "}.get(self.effect or "", " for ") + what
        return f"{effect} vs {self.control or 'control'}"

    def _what(self) -> str:
        subject, statistic = self.subject or "", _words(self.statistic or "")
        if not (subject and statistic):
            return subject or statistic
        if self.is_metric:
            return subject if statistic.lower() in subject.lower().split() else f"{subject} ({statistic})"
        if self.partner and statistic in ("ratio", "rate"):
            return f"{subject} per {self.partner}"
        if self.partner and statistic == "proportion":
            return f"proportion with {subject} = {self.partner}"
        if self.partner:
            subject += f" {'on' if statistic == 'slope' else 'and'} {self.partner}"
        if statistic == "share":
            return f"share by {subject}"
        return f"{statistic} {subject}" if _ADJECTIVE.fullmatch(statistic) else f"{statistic} of {subject}"


def own_key(layout: ResultTable, caption: Caption, name: str) -> str | None:
    """The key of this name that the call added. Without a caption, its place and type must tell it from a user's."""
    key = layout.inner_key(name)
    if key is None or caption.keys is not None:
        return key if key in (caption.keys or ()) else None
    column = layout.inner_key("column")
    is_late = column is None or layout.keys.index(key) > layout.keys.index(column)
    if name == "q":
        values = layout.column(key).to_pylist()
        is_late &= all(isinstance(q, float) and 0 <= q <= 1 for q in values)
    checks = {"control": "effect" in layout.fields, "other": bool(column) and is_late, "column": True}
    return key if checks.get(name, is_late or name == "statistic") else None


def read_quantities(layout: ResultTable, caption: Caption) -> list[Quantity]:
    """One for each row."""
    count = len(layout.table)
    names = ("metric", "column", "other", "statistic", "q", "term", "control")
    labels = {name: layout.labels(key) for name in names if (key := own_key(layout, caption, name))}
    effects, methods = layout.optional("effect"), layout.optional("method")
    # A table that the user has multiplied by 100 still has its caption and its methods.
    estimates = layout.values("arm_estimate" if "arm_estimate" in layout.fields else "estimate")
    is_large = np.abs(estimates.to_numpy()) > 1.5 if pa.types.is_floating(estimates.type) else np.ones(count, bool)
    quantities = [Quantity()] * count
    for values, rows in split(range(count), [effects, *labels.values()]).items():
        quantity = _named(dict(zip(labels, values[1:], strict=True)), caption, is_shares=layout.is_shares)
        used = {methods[row] for row in rows} - {None, "none"}
        is_binomial = bool(used) and all(_BINOMIAL.search(str(method)) for method in used)
        is_proportion = quantity.is_proportion or is_binomial or values[0] == "odds_ratio"
        quantity = replace(
            quantity,
            statistic=quantity.statistic or ("proportion" if is_binomial and not quantity.is_metric else None),
            is_proportion=is_proportion and not is_large[rows].any(),
            is_comparison=values[0] is not None,
            effect=values[0],
        )
        for row in rows:
            quantities[row] = quantity
    return quantities


def _named(keys: dict[str, str], caption: Caption, *, is_shares: bool) -> Quantity:
    """What the keys of a row and the caption say."""
    # The table of a Series has no key for its column.
    subject = keys.get("metric") or keys.get("column") or agreed(caption.statistics) or ""
    statistic = keys.get("statistic") or caption.statistics.get(subject, agreed(caption.statistics.values()))
    if statistic == "mean" and subject in caption.booleans:
        statistic = "proportion"
    is_proportion = statistic == "proportion"
    if "q" in keys:
        statistic = quantile_name(float(keys["q"]))
    elif is_shares or "value" in (caption.keys or ()):
        statistic, is_proportion = "share", True
    elif "other" in keys:
        statistic = statistic or "corr"
    if "term" in keys:
        subject, statistic = keys["term"], None
    partner, control = keys.get("other", caption.partners.get(subject)) or None, keys.get("control", caption.control)
    return Quantity(subject or None, "metric" in keys, statistic or None, partner, is_proportion, control=control)


def _words(name: str) -> str:
    return _WORDS.get(name, name.replace("_", " "))
