"""The public methods, each written once for every host."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, Never, NoReturn, TypeAlias, TypeVar, cast, overload

import numpy as np

from ci_accessor.calls import remedies, requests
from ci_accessor.calls.docstrings import with_shared_text
from ci_accessor.engine.job import Request
from ci_accessor.hosts.base import METRICS_NAME_COLUMNS, Host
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


@with_shared_text
class Accessor(Generic[One, Table]):
    """Confidence intervals for a column, or for each column and group of a frame.

    A Series gives an `Interval`. Frames, group-bys and windows give a long table with the fields `estimate`,
    `lower`, `upper`, `n`, `confidence`, `method` and `note`. Pick columns with `.ci["x"]` or `.ci[["x", "y"]]`.

    The methods share these arguments. A column is a name, a Series or an array; on polars also an expression, and on
    pandas a function of the frame or `pd.col(...)`.

    Other Parameters
    ----------------
    confidence : float
        The share of such intervals that should hold the true value, such as 0.95.
    statistic : str or function
        The name of a method, such as "mean", or of a metric of `score`; a percentile such as "p95"; or "iqr", "mad",
        "skew", "kurtosis", "cv", "gini". Or a function of NumPy arrays: `f(column)`, `f(column, other)` or
        `f(labels, column)`. One that takes `axis` is called on many resamples at once.
    positive : object
        The value that counts as true where booleans are needed, such as "yes".
    n_resamples : int
        The number of resamples, where the method draws any. By default 9,999, or for a quantile the exact bootstrap
        distribution.
    seed : int, Generator or None
        Fixes the resamples. None takes fresh entropy.
    block : int or "auto"
        For a time series in its present order: the rows in each resampled block.
    method : str
        "auto" picks the method that covers best. The result's `method` field names the one used.
    alternative : str
        "two-sided", "less" (an upper bound only) or "greater" (a lower bound only).
    counts : column
        How many times each row occurs.
    weights : column
        Sampling weights, on any scale but for a total. Adds the field `n_effective`.
    cluster : column or list of names
        Rows with the same label are not independent, such as one user's.
    strata : column or list of names
        Rows, or clusters, were sampled within each of these. Groups are then subgroups of one sample.
    population : column or number
        The number of rows, or clusters, in the population of each stratum, or without strata of the whole frame.
    adjust : str
        "bonferroni" makes all the table's rows of one confidence hold together.
    sequential : int
        The interval then holds at all looks at once, however often you look, and is tightest near this many rows.
        For means, proportions and ratios.
    details : bool
        Adds the fields `std_error` and `df`; under a design `design_effect`, and with blocks `block`.
    **parameters : object
        The statistic's own keywords: `q`, `trim`, `kind`, `other`, `labels`, `trials`, `exposure`, `positive`,
        `average`.
    **unsupported : object
        Any other keyword raises an error that says what to write in its place.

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
        """Pick the value columns of a frame or group-by, one or a list.

        Besides names, polars takes expressions and selectors. pandas takes what `assign` does: a Series, which is
        aligned by its index, or a function or `pd.col(...)`, which is evaluated on the whole frame.

        Examples
        --------
        >>> import pandas as pd, ci_accessor
        >>> df = pd.DataFrame({"ms": [120, 640, 710, 980]})
        >>> df.ci[df["ms"] > 500].proportion().ci.format(".0%")
                      interval
        column
        ms      75% [30%, 95%]
        """
        return Accessor(self._host.select(columns))

    def _run(self, build: Callable[..., Request], given: dict[str, Any], *name: str) -> Any:
        request = build(*name, **_arguments(given))
        if request.picks == "none" and self._host.picked is not None:
            raise TypeError(METRICS_NAME_COLUMNS)
        return self._host.run(request)

    # The same call, typed by what it gives.
    def _one(self, *call: Any) -> One:
        return cast(One, self._run(*call))

    def _table(self, *call: Any) -> Table:
        return cast(Table, self._run(*call))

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
        """The mean, by Student's "t", which the default corrects where skew matters ("t-hall").

        With `sigma` it is "z", and for 0/1 data "wilson". Under a design the variance is "jackknife" or "linearized".

        Parameters
        ----------
        sigma
            The population's standard deviation, if it is known.

        References
        ----------
        Student (1908), Biometrika 6, 1-25. Hall (1992), Journal of the Royal Statistical Society B 54, 221-228.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([3, 5, 6, 9, 12]).mean(0.95):.2f}"
        '7.00 [2.61, 11.39]'
        """
        return self._one(requests.closed_form, locals(), "mean")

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

        References
        ----------
        Wilson (1927), Journal of the American Statistical Association 22, 209-212. Brown, Cai and DasGupta (2001),
        Statistical Science 16, 101-133.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([81]).proportion(trials=263):.1%}"
        '30.8% [25.5%, 36.6%]'
        >>> f"{ci(['yes', 'no', 'yes', 'yes']).proportion(positive='yes'):.0%}"
        '75% [30%, 95%]'
        """
        return self._one(requests.closed_form, locals(), "proportion")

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
        """The population's sum, or its count for booleans, with a "linearized" variance.

        It needs `weights`, each the number of the population's rows that a row stands for, or `population`.

        References
        ----------
        Horvitz and Thompson (1952), Journal of the American Statistical Association 47, 663-685.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([3, 5, 6, 9, 12]).total(population=100):.0f}"
        '700 [272, 1128]'
        """
        return self._one(requests.closed_form, locals(), "total")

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

        References
        ----------
        Thompson (1936), Annals of Mathematical Statistics 7, 122-128. Woodruff (1952), Journal of the American
        Statistical Association 47, 635-646.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([1, 2, 3, 3, 3, 3, 4, 5, 9]).median():.0f}"
        '3 [2, 5]'
        """
        return self._one(requests.closed_form, locals(), "median")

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

        References
        ----------
        Thompson (1936) and Woodruff (1952), as for `median`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> ci(range(1, 21)).quantile(0.95)
        Interval(19.1 [17.0, inf], ... note='the upper bound needs 72 rows')
        """
        return self._one(requests.quantiles, locals())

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

        The default moves the upper bound out where the tails are long.

        References
        ----------
        Bonett (2006), Computational Statistics and Data Analysis 50, 775-782.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([15.8, 16.0, 16.2, 16.4, 15.3, 15.7, 16.9, 15.4]).var():.2f}"
        '0.28 [0.10, 1.40]'
        """
        return self._one(requests.closed_form, locals(), "var")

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

        References
        ----------
        Bonett (2006), as for `var`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([15.8, 16.0, 16.2, 16.4, 15.3, 15.7, 16.9, 15.4]).std():.2f}"
        '0.53 [0.32, 1.18]'
        """
        return self._one(requests.closed_form, locals(), "std")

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
        """The geometric mean of positive values, by the methods of `mean` on their logarithms.

        References
        ----------
        Student (1908) and Hall (1992), as for `mean`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([2, 4, 8, 16, 32]).geometric_mean():.1f}"
        '8.0 [2.1, 31.2]'
        """
        return self._one(requests.closed_form, locals(), "geometric_mean")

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

        References
        ----------
        Tukey and McLaughlin (1963), Sankhya A 25, 331-352.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([1, 4, 5, 5, 6, 7, 8, 8, 9, 90]).trimmed_mean(0.1):.1f}"
        '6.5 [4.7, 8.3]'
        """
        return self._one(requests.closed_form, locals(), "trimmed_mean")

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
        """Events per unit of exposure.

        The default, "sandwich", scales the "exact" Poisson interval by how much the rows vary. "quasi-poisson" takes
        that from Pearson's statistic, and is the default under a design.

        Parameters
        ----------
        exposure
            A column or a number: the time, distance or size behind each row's events. By default 1.

        References
        ----------
        Garwood (1936), Biometrika 28, 437-442. Wedderburn (1974), Biometrika 61, 439-447.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([3, 0, 4]).rate(exposure=[10, 5, 15]):.2f}"
        '0.23 [0.09, 0.48]'
        """
        return self._one(requests.closed_form, locals(), "rate")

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

        The default moves between the two, and corrects for skew as `mean` does. Under a design the variance is
        "jackknife" or "linearized".

        Parameters
        ----------
        other
            The denominator.

        References
        ----------
        Fieller (1954), Journal of the Royal Statistical Society B 16, 175-185. Hall (1992), as for `mean`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([2, 5, 3, 8, 4]).ratio([20, 40, 35, 70, 45], method='linearized'):.3f}"
        '0.105 [0.084, 0.126]'
        """
        return self._one(requests.closed_form, locals(), "ratio")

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

        The default widens the jackknife where few rows, rare flags or ties make it too narrow.

        Parameters
        ----------
        other
            The second column. Without it, a table of every pair of the picked columns, keyed by `column` and `other`.
        kind
            "pearson" for the values, "spearman" for their ranks.

        References
        ----------
        Fisher (1921), Metron 1, 3-32. Hinkley (1978), Biometrika 65, 13-21.

        Examples
        --------
        >>> import pandas as pd, ci_accessor
        >>> df = pd.DataFrame({"x": range(8), "y": [2, 1, 4, 3, 7, 5, 6, 9]})
        >>> df.ci.corr(method="fisher").ci.format(".2f")
                               interval
        column other
        x      y      0.88 [0.48, 0.98]
        """
        return self._one(requests.corr, locals())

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

        The default widens the first where a class has few rows or the curve is nearly perfect.

        Parameters
        ----------
        labels
            Booleans or 0/1, or any values with `positive`. A higher score should go with true.

        References
        ----------
        DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44, 837-845.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([0.1, 0.4, 0.35, 0.8, 0.5, 0.7]).auc([0, 0, 1, 1, 0, 1], method='delong-logit'):.2f}"
        '0.78 [0.17, 0.98]'
        """
        return self._one(requests.closed_form, locals(), "auc")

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
        """The least-squares slope of the column on `other`.

        The default, "sandwich", does not assume equal variances, and "t" does. Under a design it is "jackknife".

        Parameters
        ----------
        other
            The predictor. If it holds dates or durations, the slope is per day.

        References
        ----------
        MacKinnon and White (1985), Journal of Econometrics 29, 305-325.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([2, 1, 4, 3, 7, 5, 6, 9]).slope(range(8), method='t'):.2f}"
        '0.96 [0.46, 1.47]'
        """
        return self._one(requests.closed_form, locals(), "slope")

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
        labels
            The column of true values.
        average
            "macro" gives the mean over the classes of precision, recall, specificity or F1.

        References
        ----------
        Wilson (1927), DeLong and others (1988) and Hall (1992), as for `proportion`, `auc` and `mean`. Agresti and
        Coull (1998), The American Statistician 52, 119-126.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci([True] * 14 + [False]).score('recall', labels=[True] * 15):.4f}"
        '0.9333 [0.7018, 0.9881]'
        """
        return self._one(requests.score, locals())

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

        Returns
        -------
        DataFrame
            The fields of `mean`, with the categories under the key `value`.

        References
        ----------
        Wilson (1927), as for `proportion`.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> ci(["yes", "no", "yes", "yes"]).shares().ci.format(".0%")
                     interval
        value
        no      25% [5%, 70%]
        yes    75% [30%, 95%]
        """
        return self._table(requests.shares, locals())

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
        """A bootstrap interval for a named statistic or for any function of one or two columns.

        Besides "auto", the methods are "percentile", "basic", "normal", "bca" and "studentized". For a function of a
        frame, or with several outputs, use `apply`.

        References
        ----------
        Efron (1987), Journal of the American Statistical Association 82, 171-185. Rao and Wu (1988), the same journal,
        83, 231-241. Politis and White (2004), Econometric Reviews 23, 53-70.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> f"{ci(range(101)).bootstrap('median'):.0f}"
        '50 [40, 60]'
        """
        return self._one(requests.bootstrap, locals())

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

        Returns
        -------
        DataFrame
            The fields of `mean`, with the outputs' names under the key `term`.

        References
        ----------
        Efron (1987), as for `bootstrap`.

        Examples
        --------
        >>> import pandas as pd, ci_accessor
        >>> df = pd.DataFrame({"sales": range(10, 60), "cost": range(5, 55)})
        >>> table = df.ci.apply(lambda rows: {"margin": 1 - rows["cost"].sum() / rows["sales"].sum()}, n_resamples=999)
        >>> table.ci.format(".0%")
                         interval
        term
        margin  14% [13%, 17%]
        """
        return self._table(requests.apply, locals())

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

        Means use "welch" or "fieller" ("t" when paired), corrected where skew matters, and proportions "newcombe" or
        "miettinen-nurminen". Other statistics combine the arms' own intervals ("mover") or are resampled. Any
        bootstrap method may be named.

        Parameters
        ----------
        by
            The column that names each row's arm.
        control
            The value of `by` to compare the others with. Without it every pair of arms is compared, the later against
            the earlier, with a key `control`.
        statistic
            As in `bootstrap`, or a dict from names to `Metric`, which gives the key `metric`.
        effect
            "difference" (arm - control), "ratio", "lift" (the difference over the control's size), "odds_ratio" or
            "hedges_g". A list gives a row for each.
        against
            A column of the same rows that is the control, in place of `by` and `control`.
        covariates
            A column, or a list of names, that the arms cannot have changed. Means, proportions and ratios are adjusted
            for them by regression (CUPED).
        paired
            The column of ids, or a list of names, that matches an arm's rows with the control's.

        Returns
        -------
        DataFrame
            A row for each arm: the fields of `mean`, and `arm_estimate`, `control_estimate`, `n_control` and `effect`.

        References
        ----------
        Welch (1947), Biometrika 34, 28-35. Newcombe (1998), Statistics in Medicine 17, 873-890. Miettinen and Nurminen
        (1985), the same journal, 4, 213-226. Lin (2013), Annals of Applied Statistics 7, 295-318. For `sequential`,
        Waudby-Smith and others (2024), Annals of Statistics 52, 2613-2640.

        Examples
        --------
        >>> import pandas as pd
        >>> from ci_accessor import Metric
        >>> df = pd.DataFrame({"arm": list("AAAABBBB"), "spend": [10, 12, 11, 13, 14, 15, 13, 16]})
        >>> df.ci["spend"].compare("arm", "A", effect="lift").ci.format(".0%")
                         interval
        arm column
        B   spend   26% [6%, 51%]
        >>> metrics = {"spend": Metric("spend"), "over 12": Metric(df["spend"] > 12)}
        >>> df.ci.compare("arm", "A", metrics).ci.format(".2f")
                              interval
        arm metric
        B   spend    3.00 [0.77, 5.23]
            over 12  0.75 [0.09, 0.95]
        """
        return self._table(requests.compare, locals())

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
            Names or functions, as in `bootstrap`, or a dict from names to `Metric`. Those without a closed form are
            resampled.
        confidence
            A number such as 0.95, or a list of them.

        Returns
        -------
        DataFrame
            The fields of `mean`, with the key `statistic`, or for a dict `metric`.

        References
        ----------
        Those of each statistic's own method, or of `bootstrap`.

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
        return self._table(requests.summary, locals())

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
        """The statistic of each resample: the bootstrap distribution itself.

        Parameters
        ----------
        n_resamples
            The number of resamples of each group.
        size
            The rows to draw for each resample: the sampling distribution at that sample size.

        Returns
        -------
        DataFrame
            A row for each resample, with the key `replicate` and the field `estimate`.

        References
        ----------
        Efron (1979), Annals of Statistics 7, 1-26.

        Examples
        --------
        >>> from ci_accessor import ci
        >>> ci([3, 5, 6, 9, 12]).replicates("mean", 1000).shape
        (1000, 1)
        """
        return self._table(requests.replicates, locals())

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
        __eq__ = __ne__ = __bool__ = __iter__ = __array__ = __setitem__ = _not_a_column
        __hash__ = object.__hash__

        def __call__(self, *_: object, **__: object) -> NoReturn:
            raise TypeError('`.ci` is not a function. Call a method: .ci.mean(0.95). A column "ci" is df["ci"].')

        def __getattr__(self, name: str) -> NoReturn:
            methods = [method for method in dir(Accessor) if not method.startswith("_")]
            raise AttributeError(f".ci has no method {name!r}. {remedies.for_method(name, methods)}")
