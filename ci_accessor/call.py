"""From the keywords of a call to its statistic, design and procedure."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from ci_accessor import arguments
from ci_accessor.analyses.base import Analysis
from ci_accessor.arguments import choice, is_number, suggestion, whole_number
from ci_accessor.bounds import Level
from ci_accessor.data.sample import SURVEY_ROLES
from ci_accessor.job import Job, Request
from ci_accessor.procedures.bootstrap import MOST_WRITTEN_ROWS, Bootstrap
from ci_accessor.procedures.closed_form import ClosedForm
from ci_accessor.resampling.draws import MOST_RESAMPLES, Plan
from ci_accessor.resampling.methods import METHODS
from ci_accessor.statistics.base import STATISTICS, Statistic
from ci_accessor.statistics.function import Function
from ci_accessor.statistics.mean import Mean
from ci_accessor.statistics.quantile import Quantile

DESIGNS = SURVEY_ROLES | {"counts"}
BOOTSTRAP_DESIGNS = DESIGNS - {"population"}
_MAY_BE_NUMBERS = ("trials", "exposure", "population")
_PERCENTILE = re.compile(r"p(\d+(\.\d+)?)")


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
