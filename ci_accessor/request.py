"""From the arguments of a call to a request. Every wrong argument is caught here, before any data is read."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any

from ci_accessor import arguments
from ci_accessor.analyses.comparison import Comparison
from ci_accessor.analyses.estimates import Estimates, Procedure
from ci_accessor.analyses.replicates import ReplicateTable
from ci_accessor.analyses.shares import Shares
from ci_accessor.arguments import choice, is_list
from ci_accessor.call import BOOTSTRAP_DESIGNS, Call
from ci_accessor.job import Request
from ci_accessor.procedures.bootstrap import Bootstrap
from ci_accessor.procedures.effect import EFFECTS, Effect
from ci_accessor.resampling.methods import METHODS
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.quantile import Quantile


def closed_form(name: str, /, confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    given = {keyword: value for keyword, value in keywords.items() if value is not None}
    if not given and type(confidence) is float and type(method) is type(alternative) is str:
        return _plain_closed_form(name, confidence, method, alternative)
    return _closed_form(name, confidence, method, alternative, **given)


def _closed_form(name: str, confidence: object, method: object, alternative: object, /, **keywords: Any) -> Request:
    level, call = arguments.level(confidence, alternative), Call(name, keywords)
    return call.request(Estimates((call.closed_form(call.statistic(name), method),), (level,)))


_plain_closed_form = lru_cache(_closed_form)  # On a short column, checking the call is a fifth of the time.


def quantiles(q: object, confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    if isinstance(q, str):
        raise TypeError(f"q={q!r} is not a number. To pick a column, write .ci[{q!r}].quantile(0.9).")
    if not is_list(q):
        return closed_form("quantile", confidence, method, alternative, q=q, **keywords)
    level, call = arguments.level(confidence, alternative), Call("quantile", keywords)
    statistics = [Quantile(each) for each in _listed("q", q)]
    procedures = tuple(call.closed_form(statistic, method) for statistic in statistics)
    return call.request(Estimates(procedures, (level,), ("q", tuple(each.q for each in statistics))))


def shares(confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    level, call = arguments.level(confidence, alternative), Call("shares", keywords)
    return call.request(Shares(call.closed_form(Proportion(), method), level))


def bootstrap(statistic: object, confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    level, call = arguments.level(confidence, alternative), Call("bootstrap", keywords)
    if is_list(statistic) or is_list(keywords.get("q")):
        raise TypeError("bootstrap() takes one statistic. For several, use summary([...], method='percentile').")
    procedure = call.bootstrap(call.statistic(statistic), method, call.plan(blocks=True), [level])
    return call.request(Estimates((procedure,), (level,)))


def summary(statistics: object, confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    call, named = Call("summary", keywords), _listed("statistics", statistics)
    levels = tuple(arguments.level(each, alternative) for each in _listed("confidence", confidence))
    plan, procedures, labels = call.plan(), list[Procedure](), []
    resampled = isinstance(method, str) and method.lower() in METHODS
    for each in named:
        statistic = call.statistic(each)
        closed = statistic.methods and not resampled
        procedures.append(
            call.closed_form(statistic, method) if closed else call.bootstrap(statistic, method, plan, levels)
        )
        labels.append(each.lower() if isinstance(each, str) else statistic.name)
    return call.request(Estimates(tuple(procedures), levels, ("statistic", tuple(labels))))


def replicates(statistic: object, **keywords: Any) -> Request:
    call = Call("replicates", keywords)
    if "adjust" in call.given:
        raise TypeError("replicates() gives no intervals, so it does not take adjust=. Use it with bootstrap().")
    call.take("size")
    return call.request(
        ReplicateTable(call.bootstrap(call.statistic(statistic), "percentile", call.plan(blocks=True), []))
    )


def compare(
    control: object,
    statistic: object,
    confidence: object,
    effect: object,
    method: object,
    alternative: object,
    **keywords: Any,
) -> Request:
    level, call = arguments.level(confidence, alternative), Call("compare", keywords)
    if not call.companion("by"):
        raise TypeError("by=None: give the column that names each row's arm.")
    if control is None or is_list(control) or control != control:
        raise TypeError(f"control={control!r} must be one value of `by`.")
    compared = call.statistic(statistic)
    call.refuse_sigma(compared)
    call.design(BOOTSTRAP_DESIGNS)
    procedure = Effect(compared, choice("effect", effect, EFFECTS), call.companion("paired"), plan=call.plan())
    scope = f" for the {'paired ' * procedure.paired}{procedure.effect} of {compared.name}"
    procedure = replace(procedure, method=choice("method", method, ["auto", *procedure.methods(call.roles)], scope))
    if procedure.resolved(call.roles) in METHODS:
        Bootstrap(compared, procedure.method, procedure.plan).check_resamples(level)
    return call.request(Comparison(procedure, control, level))


def _listed(name: str, values: Any) -> list[Any]:
    if is_list(values) and not len(values):
        raise ValueError(f"{name}={values!r} is empty. Give at least one.")
    return list(values) if is_list(values) else [values]
