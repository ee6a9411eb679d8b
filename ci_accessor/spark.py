"""Importing this module puts `.ci` on Spark frames and group-bys."""

from ci_accessor.distributed.spark_host import HOSTS as _HOSTS
from ci_accessor.entry import register as _register

_register(_HOSTS)
