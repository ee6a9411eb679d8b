"""One sum over another."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from ci_accessor.data.bounds import Bounds, Level
from ci_accessor.statistics.base import Input, Method, Unit, independent_only, register
from ci_accessor.statistics.linearization import Linearized, denominator_skew, with_errors
from ci_accessor.statistics.ratio_of_sums import RatioOfSums
from ci_accessor.statistics.skewness import critical_values, named_corrected
from ci_accessor.statistics.student import Quotient

# The default moves from the linearized interval to Fieller's as the denominator's relative error rises between these.
_FIELLER_FROM, _FIELLER_AT = 0.15, 0.25


def _default(quotient: Quotient, level: Level) -> Bounds:
    """What Fieller's form does not yet take of the denominator's error enters as a skew."""
    share = ((quotient.denominator_cv - _FIELLER_FROM) / (_FIELLER_AT - _FIELLER_FROM)).clip(0, 1)
    lean = (1 - share) * quotient.residual_correlation * quotient.denominator_cv
    ratio = quotient.ratio
    estimate = replace(ratio, skew=ratio.skew + denominator_skew(lean), evidence=(ratio.skew, ratio.units))
    below, above, changed = critical_values(estimate, level)
    bounds = replace(quotient, denominator_cv=share * quotient.denominator_cv).fieller(
        level, "linearized", (below, above)
    )
    bounds.method[share == 1] = "fieller"
    named_corrected(bounds, changed & (share == 0), "linearized")
    return named_corrected(bounds, (share > 0) & (changed | (share < 1)), "fieller").withhold(
        np.isinf(bounds.estimate), Ratio.undefined
    )


@register("ratio")
class Ratio(RatioOfSums):
    unit = Unit.QUOTIENT
    is_plain_ratio = True
    inputs = MappingProxyType({"other": Input()})
    undefined = "the denominator sums to zero, or rests on a single row or cluster"
    comparisons = ("student", "design", "bootstrap", "mover")

    def methods(self, roles: Collection[str]) -> dict[str, Method]:
        def of_quotient(interval: Callable[[Quotient, Level], Bounds]) -> Method:
            return Method(
                lambda moments, level: interval(Linearized.quotient(*self.means(moments, roles)), level), spec
            )

        spec = with_errors(self.spec(roles))
        methods = dict.fromkeys(("auto", "linearized-hall", "fieller-hall"), of_quotient(_default))
        methods["linearized"] = of_quotient(lambda quotient, level: quotient.ratio.student(level, "linearized"))
        methods["fieller"] = of_quotient(lambda quotient, level: quotient.fieller(level, "fieller"))
        return self.design_methods(roles) | independent_only(roles, methods)
