"""Confidence intervals for dataframes. Importing this package puts `.ci` on pandas and polars.

>>> import pandas as pd, ci_accessor
>>> f"{pd.Series([3, 5, 6, 9, 12]).ci.mean():.2f}"
'7.00 [2.61, 11.39]'
"""

from ci_accessor.accessor import Accessor
from ci_accessor.entry import ci
from ci_accessor.entry import register as _register
from ci_accessor.hosts.pandas import host as _pandas
from ci_accessor.hosts.polars import host as _polars
from ci_accessor.interval import Interval
from ci_accessor.kernels.progress import show_progress
from ci_accessor.metric import Metric
from ci_accessor.summaries import from_stats

__all__ = ["Accessor", "Interval", "Metric", "ci", "from_stats", "show_progress"]

_register(_pandas.HOSTS | _polars.HOSTS)
_register(_pandas.ARRAY_HOSTS, attribute=False)
