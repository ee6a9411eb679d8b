"""The public methods, each written once for every host."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, Never, NoReturn, TypeAlias, TypeVar, overload

import numpy as np

from ci_accessor.calls import requests
from ci_accessor.data.checks import suggestion
from ci_accessor.engine.job import Request
from ci_accessor.hosts.base import Host
from ci_accessor.metric import Metric
from ci_accessor.report.cells import Specs
from ci_accessor.report.plot import plot_table
from ci_accessor.report.text_table import format_table

if TYPE_CHECKING:
    from datetime import date, timedelta

    from matplotlib.axes import Axes

One = TypeVar("One")
Table = TypeVar("Table")
Column: TypeAlias = Any
Alternative: TypeAlias = Literal["two-sided", "less", "greater"]
Adjust: TypeAlias = Literal["bonferroni"] | None
Statistic: TypeAlias = str | Callable[..., Any]
Effect: TypeAlias = Literal["difference", "ratio", "lift", "odds_ratio", "hedges_g"]
Seed: TypeAlias = int | np.random.Generator | None


def _arguments(given: dict[str, Any]) -> dict[str, Any]:
    """A method's `locals()` as keywords, so that no signature has to be restated."""
    del given["self"]
    extra: dict[str, Any] = given.pop("unsupported", {}) | given.pop("parameters", {})
    return given | extra


class Accessor(Generic[One, Table]):
    """Confidence intervals for a column, or for each column and group of a frame.

    A Series gives an `Interval`. Frames, group-bys and windows give a long table with the fields `estimate`,
    `lower`, `upper`, `n`, `confidence`, `method` and `note`. Pick columns with `.ci["x"]` or `.ci[["x", "y"]]`.

    The methods share these arguments. A column is a name, a Series, an array or a polars expression.

    Other Parameters
    ----------------
    confidence : float
        The share of such intervals that should hold the true value, such as 0.95.
    method : str
        "auto" picks the method that covers best. The result's `method` field names the one used.
    alternative : str
        "two-sided", "less" (an upper bound only) or "greater" (a lower bound only).
    counts : column
        How many times each row occurs.
    weights : column
        Sampling weights, on any scale. Adds the field `n_effective`.
    cluster : column
        Rows with the same label are not independent, such as one user's.
    strata : column
        Rows, or clusters, were sampled within each of these.
    population : column or number
        The number of rows, or clusters, in the population of each group or stratum.
    adjust : str
        "bonferroni" makes all the table's rows of one confidence hold together.

    Examples
    --------
    >>> import pandas as pd, ci_accessor
    >>> df = pd.DataFrame({"dept": list("aaabbb"), "pay": [10, 14, 12, 20, 26, 35]})
    >>> df.groupby("dept")["pay"].ci.mean().ci.format(".1f")
                   interval
    dept
    a      12.0 [7.0, 17.0]
    b      27.0 [8.2, 45.8]
    """

    __slots__ = ("_host",)

    def __init__(self, host: Host) -> None:
        self._host = host

    def __getitem__(self, columns: Any) -> Accessor[Table, Table]:
        """Pick the value columns of a frame or group-by: names, or in polars also expressions and selectors."""
        return Accessor(self._host.select(columns))

    def _run(self, build: Callable[..., Request], given: dict[str, Any], *name: str) -> Any:
        return self._host.run(build(*name, **_arguments(given)))

    def mean(
        self,
        confidence: float = 0.95,
        *,
        sigma: float | None = None,
        positive: object = None,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        sequential: int | None = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The mean, by Student's t; by z with `sigma`; by Wilson's interval for 0/1 data.

        With `weights` or `cluster` the default is "jackknife", and "linearized" may be named.

        Parameters
        ----------
        sigma
            The population's standard deviation, if it is known.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([3, 5, 6, 9, 12]).mean(0.95):.2f}"
        '7.00 [2.61, 11.39]'
        """
        result: One = self._run(requests.closed_form, locals(), "mean")
        return result

    def proportion(
        self,
        confidence: float = 0.95,
        *,
        trials: Column = None,
        positive: object = None,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        sequential: int | None = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The share of booleans or 0/1 values that are true, or of successes among `trials`.

        The default is "wilson", or "wilson-cluster" from 10 rows of counts and under a design. Others:
        "exact", "jeffreys", "agresti-coull", "wald".

        Parameters
        ----------
        trials
            A column or a number: the trials behind each row's count of successes.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([81]).proportion(trials=263):.1%}"
        '30.8% [25.5%, 36.6%]'
        """
        result: One = self._run(requests.closed_form, locals(), "proportion")
        return result

    def total(
        self,
        confidence: float = 0.95,
        *,
        positive: object = None,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The population's sum, or its count for booleans. It needs `weights`, which here have a scale, or `population`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([3, 5, 6, 9, 12]).total(population=100):.0f}"
        '700 [272, 1128]'
        """
        result: One = self._run(requests.closed_form, locals(), "total")
        return result

    def median(
        self,
        confidence: float = 0.95,
        *,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The median, between two order statistics ("order"), which never cover less than stated.

        Under a design the method is "woodruff".

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([1, 2, 3, 3, 3, 3, 4, 5, 9]).median():.0f}"
        '3 [2, 5]'
        """
        result: One = self._run(requests.closed_form, locals(), "median")
        return result

    @overload
    def quantile(
        self,
        q: float,
        confidence: float = ...,
        *,
        method: str = ...,
        alternative: Alternative = ...,
        counts: Column = ...,
        weights: Column = ...,
        cluster: Column = ...,
        strata: Column = ...,
        population: Column = ...,
        adjust: Adjust = ...,
        details: bool = ...,
    ) -> One: ...
    @overload
    def quantile(
        self,
        q: Sequence[float],
        confidence: float = ...,
        *,
        method: str = ...,
        alternative: Alternative = ...,
        counts: Column = ...,
        weights: Column = ...,
        cluster: Column = ...,
        strata: Column = ...,
        population: Column = ...,
        adjust: Adjust = ...,
        details: bool = ...,
    ) -> Table: ...
    def quantile(
        self,
        q: float | Sequence[float],
        confidence: float = 0.95,
        *,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One | Table:
        """A quantile, by the methods of `median`. A bound that needs more rows is left open.

        Parameters
        ----------
        q
            Between 0 and 1. A list gives a table with a column `q`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> ci(range(1, 21)).quantile(0.95)
        Interval(19.1 [17.0, inf], ... note='the upper bound needs 72 rows')
        """
        result: One | Table = self._run(requests.quantiles, locals())
        return result

    def var(
        self,
        confidence: float = 0.95,
        *,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The variance, by "bonett"; under 5 rows by "chi-square", which assumes normal data.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([15.8, 16.0, 16.2, 16.4, 15.3, 15.7, 16.9, 15.4]).var():.2f}"
        '0.28 [0.10, 1.40]'
        """
        result: One = self._run(requests.closed_form, locals(), "var")
        return result

    def std(
        self,
        confidence: float = 0.95,
        *,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The standard deviation, by the methods of `var`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([15.8, 16.0, 16.2, 16.4, 15.3, 15.7, 16.9, 15.4]).std():.2f}"
        '0.53 [0.32, 1.18]'
        """
        result: One = self._run(requests.closed_form, locals(), "std")
        return result

    def geometric_mean(
        self,
        confidence: float = 0.95,
        *,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The geometric mean of positive values, by t on their logarithms.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([2, 4, 8, 16, 32]).geometric_mean():.1f}"
        '8.0 [2.1, 31.2]'
        """
        result: One = self._run(requests.closed_form, locals(), "geometric_mean")
        return result

    def trimmed_mean(
        self,
        trim: float,
        confidence: float = 0.95,
        *,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The mean without the extremes, by "tukey-mclaughlin".

        Parameters
        ----------
        trim
            The share to cut from each tail, under 0.5.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([1, 4, 5, 5, 6, 7, 8, 8, 9, 90]).trimmed_mean(0.1):.1f}"
        '6.5 [4.7, 8.3]'
        """
        result: One = self._run(requests.closed_form, locals(), "trimmed_mean")
        return result

    def rate(
        self,
        confidence: float = 0.95,
        *,
        exposure: Column = None,
        positive: object = None,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """Events per unit of exposure: "quasi-poisson" from 10 rows, else "exact" (Poisson).

        Parameters
        ----------
        exposure
            A column or a number: the time, distance or size behind each row's events. By default 1.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([3, 0, 4]).rate(exposure=[10, 5, 15]):.2f}"
        '0.23 [0.09, 0.48]'
        """
        result: One = self._run(requests.closed_form, locals(), "rate")
        return result

    def ratio(
        self,
        other: Column,
        confidence: float = 0.95,
        *,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        sequential: int | None = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The column's sum over another's: "linearized", or "fieller" for an uncertain denominator.

        With `weights` or `cluster` the default is "jackknife".

        Parameters
        ----------
        other
            The denominator.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([2, 5, 3, 8, 4]).ratio([20, 40, 35, 70, 45]):.3f}"
        '0.105 [0.084, 0.126]'
        """
        result: One = self._run(requests.closed_form, locals(), "ratio")
        return result

    def corr(
        self,
        other: Column = None,
        confidence: float = 0.95,
        *,
        kind: Literal["pearson", "spearman"] = "pearson",
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The correlation, by the "jackknife" on Fisher's z, or by "fisher", which assumes normal data.

        Parameters
        ----------
        other
            The second column.
        kind
            "pearson" for the values, "spearman" for their ranks.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([1, 2, 3, 4, 5, 6, 7, 8]).corr([2, 1, 4, 3, 7, 5, 6, 9]):.2f}"
        '0.88 [0.57, 0.97]'
        """
        result: One = self._run(requests.corr, locals())
        return result

    def auc(
        self,
        labels: Column,
        confidence: float = 0.95,
        *,
        positive: object = None,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The area under the ROC curve of a column of scores, by "delong-logit" or "delong".

        Parameters
        ----------
        labels
            Booleans or 0/1. A higher score should go with 1.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([0.1, 0.4, 0.35, 0.8, 0.5, 0.7]).auc([0, 0, 1, 1, 0, 1]):.2f}"
        '0.78 [0.17, 0.98]'
        """
        result: One = self._run(requests.closed_form, locals(), "auc")
        return result

    def slope(
        self,
        other: Column,
        confidence: float = 0.95,
        *,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One:
        """The least-squares slope of the column on `other`, which may hold times: the slope is then per day.

        The default, "sandwich", does not assume equal variances, and "t" does. Under a design it is "jackknife".

        References
        ----------
        MacKinnon and White (1985), Journal of Econometrics 29, 305-325.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([2, 1, 4, 3, 7, 5, 6, 9]).slope([1, 2, 3, 4, 5, 6, 7, 8]):.2f}"
        '0.96 [0.40, 1.53]'
        """
        result: One = self._run(requests.closed_form, locals(), "slope")
        return result

    @overload
    def score(self, metric: str, confidence: float = ..., *, labels: Column, **keywords: Any) -> One: ...
    @overload
    def score(
        self, metric: list[str] | tuple[str, ...], confidence: float = ..., *, labels: Column, **keywords: Any
    ) -> Table: ...
    def score(
        self,
        metric: str | Sequence[str],
        confidence: float = 0.95,
        *,
        labels: Column,
        positive: object = None,
        average: Literal["macro"] | None = None,
        n_resamples: int | None = None,
        seed: Seed = 0,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> One | Table:
        """How well the column of predictions matches `labels`. Estimates equal scikit-learn's.

        Each metric has a closed form, and any bootstrap method may be named.

        Parameters
        ----------
        metric
            Of classes: "accuracy", "precision", "recall", "specificity", "f1", "balanced_accuracy", "mcc", "kappa".
            Of probabilities or scores: "auc", "average_precision", "log_loss", "brier". Of numbers: "mae", "rmse",
            "r2". A list gives a table with the key `statistic`.
        average
            "macro" gives the mean over the classes of precision, recall, specificity or F1.

        References
        ----------
        Wilson (1927); Agresti and Coull (1998); DeLong, DeLong and Clarke-Pearson (1988); Hall (1992).

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([True] * 14 + [False]).score('recall', labels=[True] * 15):.4f}"
        '0.9333 [0.7018, 0.9881]'
        """
        result: One | Table = self._run(requests.score, locals())
        return result

    def shares(
        self,
        confidence: float = 0.95,
        *,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **unsupported: Never,
    ) -> Table:
        """The share of each category in every group, zeros too, by the methods of `proportion`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> ci(["yes", "no", "yes", "yes"]).shares().ci.format(".0%")
                     interval
        value
        no      25% [5%, 70%]
        yes    75% [30%, 95%]
        """
        result: Table = self._run(requests.shares, locals())
        return result

    def bootstrap(
        self,
        statistic: Statistic,
        confidence: float = 0.95,
        *,
        n_resamples: int | None = None,
        seed: Seed = 0,
        block: int | Literal["auto"] | None = None,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **parameters: Any,
    ) -> One:
        """A bootstrap interval for a named statistic or for any function.

        Besides "auto", the methods are "percentile", "basic", "normal", "bca" and "studentized".

        Parameters
        ----------
        statistic
            The name of a method here, a percentile such as "p95", or "iqr", "mad", "skew", "kurtosis",
            "cv", "gini". Or a function of NumPy arrays: `f(column)`, `f(column, other)` or
            `f(labels, column)`. One that takes `axis` is called on many resamples at once.
        n_resamples
            By default 9,999, or for a quantile the exact bootstrap distribution.
        seed
            An integer, a NumPy Generator, or None for fresh entropy.
        block
            For a time series in its present order: the rows in a block, or "auto".
        **parameters
            The statistic's own keywords: `q`, `trim`, `kind`, `other`, `labels`, `trials`, `exposure`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci(range(101)).bootstrap('median'):.0f}"
        '50 [40, 60]'
        """
        result: One = self._run(requests.bootstrap, locals())
        return result

    def apply(
        self,
        f: Any = None,
        confidence: float = 0.95,
        *,
        n_resamples: int | None = None,
        seed: Seed = 0,
        block: int | Literal["auto"] | None = None,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        details: bool = False,
        **parameters: Any,
    ) -> Table:
        """A bootstrap of a function of the whole frame, or of each group's, with a row for each output.

        Parameters
        ----------
        f
            It gets the picked columns, by default all but the keys, with their missing values: as a frame of the
            host's kind (pandas on Dask and Spark), or as a Series if `.ci` is a Series'. It returns a number, a dict,
            a Series, a one-row frame or a 1-D array. On polars it may be an aggregating expression, or a list of them.
        **parameters
            On polars, further aggregating expressions, named by their keywords.

        References
        ----------
        Efron (1987), Journal of the American Statistical Association 82, 171-185.

        Examples
        --------
        >>> import pandas as pd, ci_accessor
        >>> df = pd.DataFrame({"sales": range(10, 60), "cost": range(5, 55)})
        >>> margin = df.ci.apply(lambda rows: {"margin": 1 - rows["cost"].sum() / rows["sales"].sum()}, n_resamples=999)
        >>> margin.ci.format(".0%")
                      interval
        term
        margin  14% [13%, 16%]
        """
        result: Table = self._run(requests.apply, locals())
        return result

    def compare(
        self,
        by: Column = None,
        control: Any = None,
        statistic: Statistic | Mapping[str, Metric] = "mean",
        confidence: float = 0.95,
        *,
        effect: Effect | Sequence[Effect] = "difference",
        against: Column = None,
        covariates: Column = None,
        paired: Column = None,
        n_resamples: int | None = None,
        seed: Seed = 0,
        block: int | Literal["auto"] | None = None,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        sequential: int | None = None,
        details: bool = False,
        **parameters: Any,
    ) -> Table:
        """Each arm against a control, in every group.

        Means use "welch" or "fieller" ("t" when paired), and proportions "newcombe" or
        "miettinen-nurminen". Other statistics are resampled, each arm on its own. Any bootstrap method may be
        named. Adds the fields `arm_estimate`, `control_estimate`, `n_control` and `effect`.

        Parameters
        ----------
        by
            The column that names each row's arm.
        control
            The value of `by` to compare the others with.
        statistic
            As in `bootstrap`.
        effect
            "difference" (arm - control), "ratio", or "lift": (arm - control) / abs(control).
        paired
            The column of ids that matches an arm's rows with the control's.
        **parameters
            The statistic's own keywords: `q`, `trim`, `kind`, `other`, `labels`, `trials`, `exposure`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> arm = ["A"] * 4 + ["B"] * 4
        >>> ci([10, 12, 11, 13, 14, 15, 13, 16]).compare(arm, "A", effect="lift").ci.format(".0%")
                 interval
        by
        B   26% [6%, 51%]
        """
        result: Table = self._run(requests.compare, locals())
        return result

    def summary(
        self,
        statistics: Statistic | Sequence[Statistic] | Mapping[str, Metric],
        confidence: float | Sequence[float] = 0.95,
        *,
        n_resamples: int | None = None,
        seed: Seed = 0,
        method: str = "auto",
        alternative: Alternative = "two-sided",
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        adjust: Adjust = None,
        sequential: int | None = None,
        details: bool = False,
        **parameters: Any,
    ) -> Table:
        """Several statistics at one or several confidences, each by its default method.

        Parameters
        ----------
        statistics
            Names or functions, as in `bootstrap`. Those without a closed form are resampled.
        **parameters
            The statistic's own keywords: `q`, `trim`, `kind`, `other`, `labels`, `trials`, `exposure`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> ci(range(101)).summary(["mean", "p90"], [0.8, 0.95]).ci.format(".0f")
                   confidence     interval
        statistic
        mean             0.80  50 [46, 54]
        mean             0.95  50 [44, 56]
        p90              0.80  90 [86, 95]
        p90              0.95  90 [84, 96]
        """
        result: Table = self._run(requests.summary, locals())
        return result

    def replicates(
        self,
        statistic: Statistic,
        n_resamples: int = 9999,
        *,
        seed: Seed = 0,
        size: int | None = None,
        block: int | Literal["auto"] | None = None,
        counts: Column = None,
        weights: Column = None,
        cluster: Column = None,
        strata: Column = None,
        population: Column = None,
        **parameters: Any,
    ) -> Table:
        """The statistic of each resample, in the columns `replicate` and `estimate`.

        Parameters
        ----------
        statistic
            As in `bootstrap`.
        size
            The rows to draw for each resample: the sampling distribution at that sample size.
        **parameters
            The statistic's own keywords: `q`, `trim`, `kind`, `other`, `labels`, `trials`, `exposure`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> ci([3, 5, 6, 9, 12]).replicates("mean", 1000).shape
        (1000, 1)
        """
        result: Table = self._run(requests.replicates, locals())
        return result

    def format(
        self,
        spec: Specs = None,
        *,
        across: str | Sequence[str] | None = None,
        arms: bool = False,
        notes: bool = True,
    ) -> Table:
        """A result table as text for a report, with digits that suit each row's width.

        Parameters
        ----------
        spec : str, function or dict
            How to write the numbers: a format spec such as ".1%" or ",.0f", a function of a number such as
            `"${:,.0f}".format`, or a dict of either by metric, column, statistic, term or effect. By default large
            numbers have separators, and a lift is a signed percentage.
        across : str or list of str
            Keys to turn into columns, which leaves one line for each metric or group. `effect` and `confidence`
            count as keys.
        arms : bool
            For a comparison, add the columns `control`, `arm` and `n`. One whose name a key has takes the
            prefix `ci_`.
        notes : bool
            False leaves a mark (†) in place of a note's words.

        Returns
        -------
        DataFrame
            Of the table's own library: the keys, and the text column `interval`, or with `across` a text column for
            each value of those keys. A table with the field `adjust` keeps it.

        Examples
        --------
        >>> import pandas as pd, ci_accessor
        >>> df = pd.DataFrame({"dept": list("aaabbb"), "pay": [10, 14, 12, 20, 26, 35]})
        >>> df.groupby("dept").ci["pay"].mean().ci.format("${:.0f}".format, across="dept")
                            a              b
        column
        pay     $12 [$7, $17]  $27 [$8, $46]
        """
        text = format_table(self._host.result_table(), spec, across=across, arms=arms, notes=notes)
        table: Table = self._host.with_text(text)
        return table

    def plot(
        self,
        ax: Axes | None = None,
        *,
        x: str | None = None,
        hue: str | None = None,
        col: str | None = None,
        reference: float | timedelta | date | None = None,
    ) -> Axes:
        """Draw a result table: groups as a forest plot, times as a band, replicates as a histogram.

        Needs matplotlib, which the extra `plot` installs.

        Parameters
        ----------
        ax : matplotlib Axes
            The Axes to draw on. By default, a new figure that fits the table, with a panel for each scale.
        x : str
            The key for the horizontal axis. Numbers and times give a line with a band, and categories give points
            with bars.
        hue : str
            The key for colour.
        col : str
            The key for panels, side by side. It needs a new figure, so it does not go with `ax`.
        reference : number, duration or datetime
            Draws a line at this value, in the units of the table: 0.05 for a lift of 5%.

        Returns
        -------
        matplotlib Axes
            With panels, the first. Its `figure` has them all.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> ax = ci(range(101)).summary(["mean", "median"], [0.8, 0.95]).ci.plot(reference=50)
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['mean', 'median']
        """
        table = self._host.result_table()
        return plot_table(table, ax, x=x, hue=hue, col=col, reference=reference, caption=self._host.caption())

    def __repr__(self) -> str:
        return "<.ci accessor: call a method, such as .mean()>"

    # In pandas `df.ci` may have been meant as a column. Whatever would let that pass unnoticed must fail.
    def _not_a_column(self, *_: object, **__: object) -> NoReturn:
        raise TypeError('`.ci` is the confidence-interval accessor. For a column of that name, write df["ci"].')

    if not TYPE_CHECKING:
        __eq__ = __ne__ = __bool__ = __iter__ = __array__ = __setitem__ = __call__ = _not_a_column
        __hash__ = object.__hash__

        def __getattr__(self, name: str) -> NoReturn:
            methods = [method for method in dir(Accessor) if not method.startswith("_")]
            raise AttributeError(f'.ci has no method {name!r}. {suggestion(name, methods)} A column "ci" is df["ci"].')
