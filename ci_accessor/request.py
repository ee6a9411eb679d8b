"""From the arguments of a call to a request. Every wrong argument is caught here, before any data is read."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from ci_accessor import arguments
from ci_accessor.analyses.base import Analysis
from ci_accessor.analyses.comparison import Comparison
from ci_accessor.analyses.estimates import Estimates, Procedure
from ci_accessor.analyses.replicates import ReplicateTable
from ci_accessor.analyses.shares import Shares
from ci_accessor.arguments import choice, is_list, is_number, suggestion, whole_number
from ci_accessor.bounds import Level
from ci_accessor.data.sample import SURVEY_ROLES
from ci_accessor.job import Job
from ci_accessor.procedures.bootstrap import MOST_WRITTEN_ROWS, Bootstrap
from ci_accessor.procedures.closed_form import ClosedForm
from ci_accessor.procedures.effect import EFFECTS, Effect
from ci_accessor.resampling.draws import MOST_RESAMPLES, Plan
from ci_accessor.resampling.methods import METHODS
from ci_accessor.statistics.base import STATISTICS, Statistic
from ci_accessor.statistics.function import Function
from ci_accessor.statistics.mean import Mean
from ci_accessor.statistics.proportion import Proportion
from ci_accessor.statistics.quantile import Quantile

DESIGNS = SURVEY_ROLES | {"counts"}
BOOTSTRAP_DESIGNS = DESIGNS - {"population"}
_MAY_BE_NUMBERS = ("trials", "exposure", "population")
_PERCENTILE = re.compile(r"p(\d+(\.\d+)?)")


@dataclass(frozen=True)
class Request:
    """A job, and its companion columns as the user gave them, for the host to find."""

    job: Job
    companions: Mapping[str, Any]


class Call:
    """The keywords of one call, each of which must end up used."""

    def __init__(self, name: str, keywords: Mapping[str, Any]) -> None:
        self.name = name
        self.given = {keyword: value for keyword, value in keywords.items() if value is not None}
        self.known = {"confidence", "method", "alternative"} - self.given.keys()
        self.companions: dict[str, Any] = {}

    @property
    def roles(self) -> frozenset[str]:
        return frozenset(["value", *self.companions])

    def take(self, keyword: str, default: Any = None) -> Any:
        self.known.add(keyword)
        return self.given.get(keyword, default)

    def companion(self, role: str, default: Any = None) -> bool:
        if (value := self.take(role, default)) is not None:
            self.companions[role] = value
        return value is not None

    def design(self, allowed: Collection[str]) -> None:
        self.known.update(allowed)
        self.companions |= {role: value for role, value in self.given.items() if role in allowed}

    def statistic(self, named: object) -> Statistic:
        if callable(named):
            self.companion("other")
            self.companion("labels")
            return Function(named, self.given)
        if isinstance(named, str) and (percentile := _PERCENTILE.fullmatch(named.lower())):
            if not 0 < float(percentile[1]) < 100:
                raise ValueError(
                    f"statistic={named!r} must be a percentile strictly between p0 and p100, such as 'p95'."
                )
            return Quantile(float(percentile[1] + "e-2"))
        name = choice("statistic", named, STATISTICS)
        make, parameters = STATISTICS[name]
        for parameter, required in parameters.items():
            if self.take(parameter) is None and required:
                raise TypeError(f"{name} needs the keyword {parameter}=.")
        statistic = make(**{parameter: self.given[parameter] for parameter in parameters if parameter in self.given})
        partner = statistic.partner
        if partner and not self.companion(partner, statistic.partner_default) and not statistic.partner_optional:
            raise TypeError(f"{name} needs a second column. Give {partner}=.")
        return statistic

    def closed_form(self, statistic: Statistic, method: object) -> ClosedForm:
        if isinstance(method, str) and method.lower() in METHODS:
            raise ValueError(
                f"method={method!r} is a bootstrap. Call bootstrap({statistic.name!r}, method={method!r})."
            )
        method = choice("method", method, ("auto", *statistic.methods), f" for {statistic.name}")
        for role in self.given.keys() & DESIGNS - statistic.designs:
            self._refuse_design(role, statistic.name)
        self.design(statistic.designs)
        statistic.check_method(method, self.roles)
        return ClosedForm(statistic, method)

    def plan(self, *, blocks: bool = False) -> Plan:
        count, size = self.take("n_resamples"), self.given.get("size") if "size" in self.known else None
        block = self._block() if blocks else None
        for role in ("cluster", "strata"):
            if role in self.given and (block or size) is not None:
                raise ValueError(
                    f"{'block' if block else 'size'}= cannot be combined with {role}=. Leave out one of them."
                )
        if block and size is not None:
            raise ValueError("size= cannot be combined with block=. Leave out one of them.")
        return Plan(
            None if count is None else whole_number("n_resamples", count, 1, MOST_RESAMPLES),
            arguments.seed(self.take("seed")),
            block,
            None if size is None else whole_number("size", size, 1, MOST_WRITTEN_ROWS),
        )

    def _block(self) -> int | Literal["auto"] | None:
        block = self.take("block")
        if isinstance(block, str):
            choice("block", block, ["auto"], " (give a number of rows)")
            return "auto"
        return None if block is None else whole_number("block", block, 1, 2**62)

    def bootstrap(self, statistic: Statistic, method: object, plan: Plan, levels: Sequence[Level]) -> Bootstrap:
        self.refuse_sigma(statistic)
        if "population" in self.given:
            self._refuse_design("population", "a bootstrap")
        self.design(BOOTSTRAP_DESIGNS)
        if isinstance(method, str) and method.lower() in statistic.methods:
            raise ValueError(f"method={method!r} is a closed form. Call {statistic.name}(method={method!r}).")
        procedure = Bootstrap(statistic, choice("method", method, ("auto", *METHODS), " for a bootstrap"), plan)
        roles = self.roles
        if "studentized" in procedure.method and not procedure.has_error(roles):
            where = " under this design" if procedure.is_designed(roles) else ""
            raise ValueError(
                f"method={method!r} needs a standard error, and {statistic.name} has none{where}. Use 'auto' or 'bca'."
            )
        if procedure.method == "percentile-widened" and (
            not isinstance(statistic, Quantile) or procedure.is_designed(roles)
        ):
            raise ValueError(f"method={method!r} is for quantiles of independent rows. Use 'auto'.")
        for level in levels if not procedure.is_exact(roles) else ():
            procedure.check_resamples(level)
        return procedure

    def refuse_sigma(self, statistic: Statistic) -> None:
        if isinstance(statistic, Mean) and statistic.sigma is not None:
            raise TypeError(
                f"{self.name}() cannot use sigma={statistic.sigma:g}. Leave it out, or call mean(sigma=...)."
            )

    def _refuse_design(self, role: str, subject: str) -> None:
        remedy = "Use bootstrap(), which does."
        if role == "population":
            remedy = "Only mean, proportion, shares and ratio do; bootstrap() assumes a large population."
        raise TypeError(f"{subject} does not take {role}=. {remedy}")

    def request(self, analysis: Analysis) -> Request:
        adjust = self.take("adjust")
        for keyword in self.given.keys() - self.known:
            if keyword in DESIGNS or keyword == "block":
                self._refuse_design(keyword, f"{self.name}()")
            raise TypeError(f"{self.name}() has no use for {keyword}= here. {suggestion(keyword, sorted(self.known))}")
        constants = {}
        for role, value in self.companions.items():
            if role in _MAY_BE_NUMBERS and is_number(value):
                constants[role] = arguments.positive_number(role, value)
        if adjust is not None:
            choice("adjust", adjust, ["bonferroni"])
        names = {role: value for role, value in self.companions.items() if isinstance(value, str)}
        job = Job(analysis, self.roles, constants, adjust is not None, names)
        if constants:
            columns = {role: np.array([constants.get(role, np.nan)]) for role in job.roles}
            for rule in job.rules:
                rule.check(columns)
        return Request(job, {role: value for role, value in self.companions.items() if role not in constants})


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
