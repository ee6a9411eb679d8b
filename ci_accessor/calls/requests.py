"""From the arguments of a call to a request. Every wrong argument is caught here, before any data is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

from ci_accessor.bootstrap.intervals import METHODS
from ci_accessor.bootstrap.procedure import Bootstrap
from ci_accessor.calls import arguments
from ci_accessor.calls.keywords import DESIGNS, Call, Columns
from ci_accessor.comparison.contrast import EFFECTS, Contrast
from ci_accessor.comparison.methods import methods
from ci_accessor.comparison.setting import Setting
from ci_accessor.data.checks import choice, is_list
from ci_accessor.data.sample import DESIGN_ROLES
from ci_accessor.engine.analysis import Analysis
from ci_accessor.engine.apply import Applied, OfFrames
from ci_accessor.engine.comparisons import Comparison
from ci_accessor.engine.estimates import Estimates
from ci_accessor.engine.job import Request
from ci_accessor.engine.replicates import ReplicateTable
from ci_accessor.engine.shares import Shares
from ci_accessor.metric import Metric
from ci_accessor.statistics.base import SCORES, Statistic
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.quantile import Quantile

_OF_THE_WHOLE_CALL = DESIGNS.union(
    ("adjust", "alternative", "block", "by", "confidence", "control", "details", "effect", "paired", "sequential")
)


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


def corr(other: object, **keywords: Any) -> Request:
    """Without `other`, of every pair of the picked columns."""
    request = closed_form("corr", other="" if other is None else other, **keywords)
    if other is not None:
        return request
    task = replace(request.task, sources={role: keys for role, keys in request.task.sources.items() if role != "other"})
    return Request(
        (task,), {key: own for key, own in request.companions.items() if key != "other"}, request.adjust, "pairs"
    )


def summary(
    statistics: object, confidence: object, alternative: object, *, name: str = "summary", **keywords: Any
) -> Request:
    def estimates(call: Call, statistic: Statistic, key: str, label: str) -> Estimates:
        levels = tuple(call.level(each, alternative) for each in _listed("confidence", confidence))
        method, plan = call.take("method", "auto"), call.plan()
        resampled = isinstance(method, str) and method.lower() in METHODS
        call.design()
        # A closed form that was asked for by name gives its own reason if the design rules it out.
        roles = call.roles(statistic) - (DESIGN_ROLES if method != "auto" or "sigma" in call.given else set())
        closed = statistic.methods(roles) and not resampled
        procedure = call.closed_form(statistic, method) if closed else call.bootstrap(statistic, method, plan, levels)
        return Estimates((procedure,), levels, (key, (label,)))

    def of_metric(call: Call, named: object, label: str) -> Estimates:
        return estimates(call, call.statistic(named), "metric", label)

    if isinstance(statistics, Mapping | Metric):
        return _of_metrics(name, statistics, keywords, of_metric)
    call, labels, parts = Call(name, keywords), [], []
    for each in _listed("statistics", statistics):
        for term, statistic in call.statistics(each).items():
            labels.append(
                term or (each.lower() if isinstance(each, str) else getattr(each, "__name__", statistic.name))
            )
            parts.append(estimates(call, statistic, "statistic", labels[-1]))
    # Statistics that read their columns as the same numbers share one sample, and its sort.
    if any(own.statistics[0].reads_classes for own in parts) or "positive" in call.given:
        return call.request(*parts, key=("statistic", labels))
    return call.request(
        Estimates(tuple(own.procedures[0] for own in parts), parts[0].levels, ("statistic", tuple(labels)))
    )


def score(metric: object, confidence: object, alternative: object, **keywords: Any) -> Request:
    names = [choice("metric", each, SCORES) for each in _listed("metric", metric)]
    arguments.level(confidence, alternative)
    if keywords["labels"] is None:
        raise TypeError("labels=None: give the column of true values that the predictions are scored against.")
    request = summary(names, confidence, alternative, name="score", **keywords)
    if is_list(metric):
        return request
    analysis = replace(cast(Estimates, request.task.analysis), key=None)
    return replace(request, tasks=(replace(request.task, analysis=analysis, keys={}),))


def _of_metrics(
    name: str, metrics: object, keywords: Mapping[str, Any], analyse: Callable[[Call, object, str], Analysis]
) -> Request:
    """A task for each, with its own keywords beside those of the call."""
    if (
        not isinstance(metrics, Mapping)
        or not metrics
        or not all(isinstance(key, str) and isinstance(own, Metric) for key, own in metrics.items())
    ):
        raise TypeError(
            'Metrics must be a dict from names to Metric, with at least one, such as {"pay": Metric("salary")}.'
        )
    columns, tasks = Columns(), []
    keywords = {**keywords, "seed": arguments.seed(keywords["seed"])}
    for label, metric in metrics.items():
        if shared := sorted(metric.keywords.keys() & _OF_THE_WHOLE_CALL):
            raise TypeError(f"Metric {label!r}: {shared[0]}= holds for all metrics alike. Give it to {name}() itself.")
        call = Call(name, {**keywords, **metric.keywords})
        call.companions["value"] = metric.column
        try:
            tasks.append(call.task(analyse(call, metric.statistic, label), columns, metric=label))
            call.check_unused()
        except (TypeError, ValueError) as error:
            raise type(error)(f"Metric {label!r}: {error}") from None
    return Request(tuple(tasks), columns, keywords.get("adjust") is not None, "none")


def apply(f: object, confidence: object, method: object, alternative: object, **keywords: Any) -> Request:
    """Any further keyword that holds a polars expression names an output."""
    named = {name: own for name, own in keywords.items() if name not in DESIGNS and _is_expression(own)}
    given = [] if f is None else list(f) if isinstance(f, list | tuple) else [f]
    expressions = [*given, *(own.alias(name) for name, own in named.items())]
    if not expressions or not (all(map(_is_expression, expressions)) or (callable(f) and not named)):
        raise TypeError(
            "apply() takes one function of a frame, or on polars aggregating expressions, in a list or by keyword. "
            "For a named statistic use bootstrap()."
        )
    if refused := keywords.keys() & {"weights", "counts"}:
        raise TypeError(
            f"apply() does not take {min(refused)}=. The function gets that column with the others, so use it there."
        )
    call = Call("apply", {name: own for name, own in keywords.items() if name not in named})
    level = call.level(confidence, alternative)
    procedure = call.bootstrap(OfFrames(), method, call.plan(blocks=True), [level])
    return replace(
        call.request(Applied(procedure, level, expressions if _is_expression(expressions[0]) else f)), picks="all"
    )


def _is_expression(given: object) -> bool:
    return hasattr(type(given), "meta") and hasattr(type(given), "alias")


def replicates(statistic: object, **keywords: Any) -> Request:
    call = Call("replicates", keywords)
    if "adjust" in call.given:
        raise TypeError("replicates() gives no intervals, so it does not take adjust=. Use it with bootstrap().")
    call.take("size")
    return call.request(
        ReplicateTable(call.bootstrap(call.statistic(statistic), "percentile", call.plan(blocks=True), []))
    )


def compare(
    control: object, statistic: object, confidence: object, effect: object, alternative: object, **keywords: Any
) -> Request:
    if isinstance(control, Mapping | Metric):
        raise TypeError(
            "Metrics stand in place of the statistic. For all pairs of arms, write compare(by, statistic=metrics)."
        )
    if is_list(control) or control != control:
        raise TypeError(f"control={control!r} must be one value of `by`.")
    effects = [choice("effect", each, EFFECTS) for each in _listed("effect", effect)]

    def comparison(call: Call, named: object) -> Comparison:
        if ("by" in call.given) == ("against" in call.given):
            raise TypeError("Give either by=, the column that names each row's arm, or against=, the control's column.")
        if "against" in call.given and (control is not None or "paired" in call.given):
            raise TypeError("With against=, each row is a pair already. Leave out control= and paired=.")
        level, method = call.level(confidence, alternative), call.take("method", "auto")
        call.companion("by")
        paired = call.companion("against") | call.companion("paired")
        compared, covariates = call.statistic(named), call.covariates()
        call.refuse_sigma()
        call.design()
        plan, contrasts = call.plan(blocks=True), []
        if plan.block is not None and ("counts" in call.given or covariates or {"odds_ratio", "hedges_g"} & {*effects}):
            raise ValueError(
                "block= cannot be combined with counts=, covariates=, an odds ratio or Hedges' g. Leave out one."
            )
        for each in effects:
            own = Proportion() if each == "odds_ratio" and compared.name == "mean" else compared
            setting = Setting(own, call.roles(compared), each, paired, plan, covariates)
            scope = f" for the {'paired ' * paired}{'adjusted ' * bool(covariates)}{each} of {compared.name}"
            contrasts.append(Contrast(setting, choice("method", method, methods(setting), scope)))
            if contrasts[-1].method.resamples:
                Bootstrap(compared, setting.roles, contrasts[-1].name, plan).check_resamples(level)
            if level.planned is not None and contrasts[-1].name == "noncentral-t":
                raise ValueError(
                    "method='noncentral-t' holds for one look only. With sequential=, leave method at 'auto'."
                )
        return Comparison(tuple(contrasts), control, level)

    if isinstance(statistic, Mapping | Metric):
        return _of_metrics("compare", statistic, keywords, lambda call, named, _: comparison(call, named))
    call = Call("compare", keywords)
    return call.request(comparison(call, statistic))


def _listed(name: str, values: Any) -> list[Any]:
    if is_list(values) and not len(values):
        raise ValueError(f"{name}={values!r} is empty. Give at least one.")
    return list(values) if is_list(values) else [values]
