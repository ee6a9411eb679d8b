"""Importing this module puts `.ci` on Dask frames, Series and group-bys."""

from ci_accessor.hosts.dask import HOSTS as _HOSTS
from ci_accessor.registration import register as _register

_register(_HOSTS)
