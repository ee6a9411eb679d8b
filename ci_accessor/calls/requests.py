"""From the arguments of a call to a request. Every wrong argument is caught here, before any data is read."""

from __future__ import annotations

from typing import Any

from ci_accessor.bootstrap.intervals import METHODS
from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.calls.keywords import Call
from ci_accessor.comparison.contrast import EFFECTS, Contrast
from ci_accessor.comparison.methods import methods
from ci_accessor.comparison.setting import Setting
from ci_accessor.data.checks import choice, is_list
from ci_accessor.data.sample import DESIGN_ROLES
from ci_accessor.engine.comparisons import Comparison
from ci_accessor.engine.estimates import Estimates, Procedure
from ci_accessor.engine.job import Request
from ci_accessor.engine.replicates import ReplicateTable
from ci_accessor.engine.shares import Shares
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.quantile import Quantile


def closed_form(name: str, /, confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    call = Call(name, keywords)
    level = call.level(confidence, alternative)
    return call.request(Estimates((call.closed_form(call.statistic(name), method),), (level,)))


def quantiles(q: object, confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    if isinstance(q, str):
        raise TypeError(f"q={q!r} is not a number. To pick a column, write .ci[{q!r}].quantile(0.9).")
    if not is_list(q):
        return closed_form("quantile", confidence, method, alternative, q=q, **keywords)
    call = Call("quantile", keywords)
    level = call.level(confidence, alternative)
    statistics = [Quantile(each) for each in _listed("q", q)]
    procedures = tuple(call.closed_form(statistic, method) for statistic in statistics)
    return call.request(Estimates(procedures, (level,), ("q", tuple(each.q for each in statistics))))


def shares(confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    call = Call("shares", keywords)
    level = call.level(confidence, alternative)
    return call.request(Shares(call.closed_form(Proportion(), method), level))


def bootstrap(statistic: object, confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    call = Call("bootstrap", keywords)
    level = call.level(confidence, alternative)
    if is_list(statistic) or is_list(keywords.get("q")):
        raise TypeError("bootstrap() takes one statistic. For several, use summary([...], method='percentile').")
    outputs, plan = call.statistics(statistic), call.plan(blocks=True)
    procedures = tuple(call.bootstrap(output, method, plan, [level]) for output in outputs.values())
    return call.request(Estimates(procedures, (level,), None if "" in outputs else ("term", tuple(outputs))))


def summary(statistics: object, confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    call, named = Call("summary", keywords), _listed("statistics", statistics)
    levels = tuple(call.level(each, alternative) for each in _listed("confidence", confidence))
    plan, procedures, labels = call.plan(), list[Procedure](), []
    resampled = isinstance(method, str) and method.lower() in METHODS
    for each in named:
        for term, statistic in call.statistics(each).items():
            closed = statistic.methods(call.roles(statistic) - DESIGN_ROLES) and not resampled
            procedures.append(
                call.closed_form(statistic, method) if closed else call.bootstrap(statistic, method, plan, levels)
            )
            labels.append(term or (each.lower() if isinstance(each, str) else statistic.name))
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
    call = Call("compare", keywords)
    level = call.level(confidence, alternative)
    if not call.companion("by"):
        raise TypeError("by=None: give the column that names each row's arm.")
    if control is None or is_list(control) or control != control:
        raise TypeError(f"control={control!r} must be one value of `by`.")
    compared = call.statistic(statistic)
    call.refuse_sigma()
    call.design()
    plan = call.plan(blocks=True)
    if plan.block is not None and "counts" in call.given:
        raise ValueError("block= cannot be combined with counts= in compare(). Repeat the rows instead.")
    setting = Setting(compared, call.roles(compared), choice("effect", effect, EFFECTS), call.companion("paired"), plan)
    scope = f" for the {'paired ' * setting.paired}{setting.effect} of {compared.name}"
    contrast = Contrast(setting, choice("method", method, methods(setting), scope))
    if contrast.method.resamples:
        Bootstrap(compared, setting.roles, contrast.name, setting.plan).check_resamples(level)
    return call.request(Comparison(contrast, control, level))


def _listed(name: str, values: Any) -> list[Any]:
    if is_list(values) and not len(values):
        raise ValueError(f"{name}={values!r} is empty. Give at least one.")
    return list(values) if is_list(values) else [values]
