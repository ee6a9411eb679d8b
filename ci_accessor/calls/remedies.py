"""What to write in place of the names and keywords that people bring from other libraries."""

from __future__ import annotations

from collections.abc import Collection
from difflib import get_close_matches

from ci_accessor.data.checks import suggestion
from ci_accessor.statistics.base import SCORES, STATISTICS, Statistic
from ci_accessor.statistics.function import Function

_SUM = (
    "The sum of these rows has no sampling error. For that of the population they were drawn from, use "
    "total(population=...) or total(weights=...); for events per row or unit of time, rate()."
)
_EXTREME = "A sample cannot bound its population's extremes. Use a quantile, such as quantile(0.99) or quantile(0.01)."
_FOR_STATISTICS = {"sum": _SUM, "min": _EXTREME, "max": _EXTREME}
_FOR_METHODS = {
    **_FOR_STATISTICS,
    **dict.fromkeys(("agg", "aggregate", "describe"), 'For several statistics, use summary(["mean", "median"]).'),
    **dict.fromkeys(("count", "size"), "Every result has the number of rows in its field `n`."),
    **dict.fromkeys(("groupby", "group_by"), "Group first, and put .ci after the group-by."),
    **dict.fromkeys(("rolling", "expanding", "resample"), "Make the windows first, and put .ci after them."),
    **dict.fromkeys(("ttest", "diff", "difference", "lift"), "To compare arms, use compare(by, control)."),
    "value_counts": "For the share of each category, use shares().",
    "percentile": "Use quantile(0.9).",
    "sem": "mean(details=True) gives the field `std_error`.",
}
_FOR_KEYWORDS = {
    "covariates": "They adjust a comparison of arms: use compare().",
    "paired": "It matches the rows of two arms: use compare().",
    "by": "Group first, and put .ci after the group-by. To compare arms, use compare(by, control).",
    "alpha": "Give confidence=, which is 1 - alpha.",
    **dict.fromkeys(("level", "conf", "conf_level", "confidence_level", "ci"), "Give confidence=, such as 0.95."),
    **dict.fromkeys(("skipna", "dropna", "nan_policy"), "Leave it out: missing values are always skipped."),
    "numeric_only": "Leave it out: without .ci[...], the columns that suit the statistic are picked.",
    "axis": "Leave it out: each interval is of a column.",
}
_SYNONYMS = {
    **dict.fromkeys(("random_state", "rng"), "seed"),
    **dict.fromkeys(("n_boot", "n_bootstrap", "reps", "iterations"), "n_resamples"),
    "sample_weight": "weights",
}
_OWNERS = {"trials": "proportion", "exposure": "rate", "other": "ratio", "q": "quantile", "trim": "trimmed_mean"}
_TAKE_A_STATISTIC = ("bootstrap", "compare", "summary", "replicates")


def for_method(name: str, methods: Collection[str]) -> str:
    """For an attribute that the accessor lacks."""
    if name in _FOR_METHODS:
        return _FOR_METHODS[name]
    if name in SCORES:
        return f"Use score({name!r}, labels=...)."
    if name in STATISTICS or (name[:1] == "p" and name[1:].isdigit()):
        return f"Use bootstrap({name!r})."
    return f'{suggestion(name, methods)} To pick a column, write .ci[{name!r}]. A column "ci" is df["ci"].'


def for_statistic(name: str) -> str | None:
    return _FOR_STATISTICS.get(name.lower())


def for_keyword(call: str, keyword: str, known: Collection[str]) -> str:
    """For a keyword that `call` has no use for."""
    if call == "apply" and keyword not in _SYNONYMS and not get_close_matches(keyword, known):
        return "apply() passes no arguments on to the function: bind them in a lambda."
    if owner := _OWNERS.get(keyword):
        example = f"{owner}({keyword}=...)"
        if call in _TAKE_A_STATISTIC:
            example = f"{call}({'by, control, ' * (call == 'compare')}{owner!r}, {keyword}=...)"
        return f"It belongs to a statistic such as {owner!r}: write {example}."
    meant = _SYNONYMS.get(keyword, keyword)
    if meant in known:
        return f"Did you mean {meant!r}?"
    if meant in ("seed", "n_resamples"):
        return "This interval is a formula, and draws no resamples. Leave it out."
    if keyword in _FOR_KEYWORDS:
        return _FOR_KEYWORDS[keyword]
    nearest = "".join(f"Did you mean {each!r}? " for each in get_close_matches(keyword, sorted(known), n=1))
    return f"{nearest}help(df.ci.{call}) lists its parameters."


def bootstrap_call(call: str, statistic: Statistic, keyword: str) -> str:
    """The call that resamples what `call` was asked for, with `keyword` as it is to be written."""
    if call == "shares":
        return f"bootstrap('proportion', positive=..., {keyword}) for each category"
    name = "f" if isinstance(statistic, Function) else repr(statistic.name)
    return f"bootstrap({name}, {_required(statistic)}{keyword})"


def closed_form_call(statistic: Statistic, keyword: str) -> str:
    start = f"score({statistic.name!r}, " if statistic.name in SCORES else f"{statistic.name}("
    return f"{start}{_required(statistic)}{keyword})"


def _required(statistic: Statistic) -> str:
    parameters = STATISTICS[statistic.name].parameters if statistic.name in STATISTICS else {}
    required = parameters | {role: own.required for role, own in statistic.inputs.items()}
    return "".join(f"{name}=..., " for name, is_required in required.items() if is_required)
