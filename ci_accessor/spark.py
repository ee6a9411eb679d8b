"""Importing this module puts `.ci` on Spark frames and group-bys."""

from ci_accessor.hosts.spark import HOSTS as _HOSTS
from ci_accessor.registration import register as _register

_register(_HOSTS)
