"""Importing this module puts `.ci` on Dask frames, Series and group-bys."""

from ci_accessor.distributed.dask_host import HOSTS as _HOSTS
from ci_accessor.entry import register as _register

_register(_HOSTS)
