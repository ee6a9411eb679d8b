"""From the keywords of a call to its statistic, design and procedure."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from ci_accessor.bootstrap.draws import MOST_RESAMPLES, Plan
from ci_accessor.bootstrap.intervals import METHODS
from ci_accessor.bootstrap.procedure import MOST_WRITTEN_ROWS, Bootstrap
from ci_accessor.calls import arguments, remedies
from ci_accessor.data.bounds import Level
from ci_accessor.data.checks import choice, is_list, is_number, positive_number, whole_number
from ci_accessor.data.rules import MOST_COUNTS
from ci_accessor.data.sample import COVARIATE, DESIGN_ROLES
from ci_accessor.engine.analysis import Analysis
from ci_accessor.engine.job import Request, Task
from ci_accessor.statistics.base import STATISTICS, Statistic
from ci_accessor.statistics.closed_form import ClosedForm
from ci_accessor.statistics.function import Function
from ci_accessor.statistics.quantile import Quantile

DESIGNS = DESIGN_ROLES | {"counts"}
_MAY_BE_NUMBERS = ("trials", "exposure", "population")
_MAY_BE_LISTS = ("cluster", "strata", "paired", "covariates")
_NUMPY_STATISTICS: dict[object, str] = {
    np.mean: "mean",
    np.nanmean: "mean",
    np.median: "median",
    np.nanmedian: "median",
}
_PERCENTILE = re.compile(r"p(\d+(\.\d+)?)")


class Call:
    """The keywords of one call, each of which must end up used."""

    def __init__(self, name: str, keywords: Mapping[str, Any]) -> None:
        self.name = name
        self.given = {keyword: value for keyword, value in keywords.items() if value is not None}
        self.known: set[str] = set()
        self.companions: dict[str, Any] = {}
        self._last: Statistic  # That of the latest task, for messages.

    def roles(self, statistic: Statistic) -> frozenset[str]:
        """The columns that this statistic reads."""
        return frozenset(
            [
                "value",
                *(
                    role
                    for role in self.companions
                    if role in DESIGNS or role in statistic.inputs or role == "against" or role.startswith(COVARIATE)
                ),
            ]
        )

    def take(self, keyword: str, default: Any = None) -> Any:
        self.known.add(keyword)
        return self.given.get(keyword, default)

    def companion(self, role: str, default: Any = None) -> bool:
        if (value := self.take(role, default)) is not None:
            self.companions[role] = value
        return value is not None

    def level(self, confidence: object, alternative: object) -> Level:
        self.known |= {"confidence", "method", "alternative"}
        details, adjust = self.take("details", False), self.take("adjust")
        if not isinstance(details, bool | np.bool_):
            raise TypeError(f"details={details!r} must be True or False.")
        names, planned = [] if adjust is None else [choice("adjust", adjust, ["bonferroni"])], self.take("sequential")
        if planned is not None:
            if isinstance(planned, bool):
                raise TypeError(f"sequential={planned!r} must be the number of rows that you plan for, such as 10_000.")
            if "population" in self.given:
                raise ValueError(
                    "sequential= assumes that rows can keep coming, which those of a finite population cannot. "
                    "Leave out population=."
                )
            names, planned = [*names, "sequential"], whole_number("sequential", planned, 1, MOST_COUNTS)
        level = arguments.level(confidence, alternative)
        return replace(level, details=bool(details), adjust=", ".join(names) or None, planned=planned)

    def covariates(self) -> tuple[str, ...]:
        """Their roles."""
        given = self.take("covariates")
        columns = [] if given is None or (isinstance(given, list) and not given) else _names("covariates", given)
        roles = {"covariates" if at == 0 else f"covariates_{at + 1}": column for at, column in enumerate(columns)}
        self.companions |= roles
        return tuple(roles)

    def design(self) -> None:
        for role in sorted(DESIGNS):
            self.companion(role)

    def statistics(self, named: object) -> dict[str, Statistic]:
        """Its outputs by name. A statistic with just one has it under the empty name."""
        made = self._made(named)
        outputs = {"": made} if isinstance(made, Statistic) else dict(made)
        for statistic in outputs.values():
            for role, (required, default) in statistic.inputs.items():
                if not self.companion(role, default) and required:
                    raise TypeError(f"{statistic.name} needs another column. Give {role}=.")
            if statistic.is_total and self.given.keys().isdisjoint(("weights", "population")):
                raise TypeError(
                    "A total needs to know how many each row stands for. Give weights= (the inverse of each row's "
                    "chance to be drawn) or population=. For the sum of these rows alone there is no interval."
                )
        return outputs

    def statistic(self, named: object) -> Statistic:
        if "" not in (outputs := self.statistics(named)):
            raise TypeError(
                f"{self.name}() takes a statistic with one output. For {named!r}, use bootstrap() or summary()."
            )
        return outputs[""]

    def _made(self, named: object) -> Statistic | Mapping[str, Statistic]:
        if callable(named) and isinstance(named, Hashable) and named in _NUMPY_STATISTICS:
            named = _NUMPY_STATISTICS[named]
        if callable(named):
            self.known |= {"other", "labels"}
            return Function(named, self.given)
        if isinstance(named, str) and (percentile := _PERCENTILE.fullmatch(named.lower())):
            if not 0 < float(percentile[1]) < 100:
                raise ValueError(
                    f"statistic={named!r} must be a percentile strictly between p0 and p100, such as 'p95'."
                )
            return Quantile(float(percentile[1] + "e-2"))
        if isinstance(named, str) and (remedy := remedies.for_statistic(named)):
            raise ValueError(f"statistic={named!r} has no interval. {remedy}")
        if is_list(named) and self.name == "compare":
            raise TypeError(
                f"statistic={named!r} must be one name. For several, give a dict of Metric, as in "
                'df.ci.compare(by, control, {"mean": Metric("x"), "median": Metric("x", "median")}).'
            )
        name = choice("statistic", named, STATISTICS)
        make, parameters = STATISTICS[name]
        for parameter, required in parameters.items():
            if self.take(parameter) is None and required:
                raise TypeError(f"{name} needs the keyword {parameter}=.")
        return make(**{parameter: self.given[parameter] for parameter in parameters if parameter in self.given})

    def closed_form(self, statistic: Statistic, method: object) -> ClosedForm:
        if isinstance(method, str) and method.lower() in METHODS:
            remedy = remedies.bootstrap_call(self.name, statistic, f"method={method!r}")
            raise ValueError(f"method={method!r} is a bootstrap. Call {remedy}.")
        if statistic.name == "corr" and method in ("pearson", "spearman"):  # As pandas spells it.
            raise ValueError(f"method= names the interval. For the kind of correlation, write kind={method!r}.")
        self.design()
        roles = self.roles(statistic)
        if isinstance(method, str) and method.lower() in statistic.methods(roles):
            return ClosedForm(statistic, roles, method.lower())
        design = min(DESIGN_ROLES & roles, default=None)
        if "sigma" in self.given and method != "z" and design is None:
            raise ValueError(
                f"sigma={self.given['sigma']:g} is only for method='z', not {method!r}. Leave out one of them."
            )
        if method == "z" and "sigma" not in self.given:
            raise ValueError("method='z' needs the population's standard deviation: give sigma=, or use method='t'.")
        method = choice("method", method, statistic.methods(roles - DESIGN_ROLES), f" for {statistic.name}")
        if not statistic.methods(roles) and "sigma" not in self.given:
            remedy = remedies.bootstrap_call(self.name, statistic, f"{design}=...")
            raise TypeError(f"{statistic.name} has no closed form with {design}=. Call {remedy}.")
        named = ["sigma="] * ("sigma" in self.given) + [f"method={method!r}"] * (method != "auto")
        raise ValueError(
            f"{named[0]} assumes independent, equally weighted rows, so it cannot take {design}=. "
            f"Leave out {' and '.join(named)}."
        )

    def plan(self, *, blocks: bool = False) -> Plan:
        count, size = self.take("n_resamples"), self.given.get("size") if "size" in self.known else None
        block = self._block() if blocks else None
        for role in ("cluster", "strata", "population"):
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
        self.refuse_sigma()
        self.design()
        roles = self.roles(statistic)
        if isinstance(method, str) and method.lower() in statistic.methods(roles - DESIGN_ROLES).keys() - {"auto"}:
            remedy = remedies.closed_form_call(statistic, f"method={method!r}")
            raise ValueError(f"method={method!r} is a closed form. Call {remedy}.")
        procedure = Bootstrap(statistic, roles, choice("method", method, ("auto", *METHODS), " for a bootstrap"), plan)
        if "studentized" in procedure.name and not procedure.has_error:
            where = " under this design" if procedure.is_designed else ""
            raise ValueError(
                f"method={method!r} needs a standard error, and {statistic.name} has none{where}. Use 'auto' or 'bca'."
            )
        if procedure.name == "percentile-widened" and (len(statistic.quantiles) != 1 or procedure.is_designed):
            raise ValueError(f"method={method!r} is for quantiles of independent rows. Use 'auto'.")
        for level in levels if not procedure.is_exact else ():
            procedure.check_resamples(level)
        return procedure

    def refuse_sigma(self) -> None:
        if "sigma" in self.given:
            raise TypeError(
                f"{self.name}() cannot use sigma={self.given['sigma']!r}. Leave it out, or call mean(sigma=...)."
            )

    def task(self, analysis: Analysis, columns: Columns, **keys: str) -> Task:
        """Its companions are added to `columns`."""
        statistic, constants, sources = analysis.statistics[0], {}, {}
        self._last = statistic
        if "sequential" in self.given and (
            analysis.resamples or not all(own.is_plain_ratio for own in analysis.statistics)
        ):
            raise ValueError(
                "sequential= is for the closed forms of means, proportions and ratios, whose errors add up row by row. "
                "For others, fix the number of looks in advance and divide 1 - confidence by it."
            )
        positive = self.take("positive") if statistic.flags() else None
        flags = () if positive is None else statistic.flags()
        flags = (*["against"] * ("value" in flags and "against" in self.companions), *flags)
        for role, given in self.companions.items():
            if role in _MAY_BE_NUMBERS and is_number(given):
                constants[role] = positive_number(role, given)
            else:
                sources[role] = tuple(columns.key_of(role, each) for each in _names(role, given))
        task = Task(analysis, sources, constants, flags, positive, keys, sequential="sequential" in self.given)
        for rule in task.rules if constants else ():
            rule.check({role: np.array([constants.get(role, np.nan)]) for role in ("value", *self.companions)})
        return task

    def check_unused(self) -> None:
        for keyword in sorted(self.given.keys() - self.known):
            if keyword == "block":
                remedy = remedies.bootstrap_call(self.name, self._last, "block=...")
                raise TypeError(f"{self.name}() does not take block=. Call {remedy}.")
            remedy = remedies.for_keyword(self.name, keyword, self.known)
            raise TypeError(f"{self.name}() has no use for {keyword}= here. {remedy}")

    def request(self, *analyses: Analysis, key: tuple[str, Sequence[str]] | None = None) -> Request:
        """With `key`, its name and its value for each analysis."""
        columns = Columns()
        tasks = [self.task(own, columns, **({key[0]: key[1][at]} if key else {})) for at, own in enumerate(analyses)]
        self.check_unused()
        return Request(tuple(tasks), columns, "adjust" in self.given)


class Columns(dict[str, Any]):
    """The companions of a request by key. Tasks that name one column in one role share it."""

    def key_of(self, role: str, given: Any) -> str:
        name = "column" if role == "value" else "covariates" if role.startswith(COVARIATE) else role
        for key, held in self.items():
            if key.partition("_")[0] == name and (
                held is given or (isinstance(held, str) and isinstance(given, str) and held == given)
            ):
                return key
        key = f"{name}_{len(self) + 1}" if name in self else name
        self[key] = given
        return key


def _names(role: str, given: Any) -> list[Any]:
    """The columns that an argument stands for. A list of names, Series or expressions is several; any other is one."""
    if not (role in _MAY_BE_LISTS and isinstance(given, list) and given and all(map(_stands_for_a_column, given))):
        return [given]
    names = [each for each in given if isinstance(each, str)]
    return list(given) if len(set(names)) == len(names) else [given]  # Text that repeats is labels.


def _stands_for_a_column(given: object) -> bool:
    return isinstance(given, str) or callable(given) or hasattr(given, "alias") or hasattr(given, "to_frame")
