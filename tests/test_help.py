"""`help()` of each public method is complete, and true of its signature."""

import inspect
import re

import pandas as pd
import pytest

import ci_accessor
from ci_accessor import Accessor
from ci_accessor.calls.docstrings import with_shared_text

METHODS = [name for name in vars(Accessor) if not name.startswith("_")]


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.+?)(\n\n|\Z)", inspect.cleandoc(docstring), re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def described(docstring, title="Parameters"):
    """The names that have at least a line of description."""
    return re.findall(r"^\**(\w+).*\n +\S", section(docstring, title), re.MULTILINE)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_describes_every_parameter_its_result_and_its_source(name):
    method = getattr(pd.DataFrame().ci, name)
    assert described(method.__doc__) == list(inspect.signature(method).parameters)
    assert section(method.__doc__, "Returns")
    assert ">>>" in section(method.__doc__, "Examples")
    assert section(method.__doc__, "References") or name in ("format", "plot")


@pytest.mark.parametrize("name", ["from_stats", "Metric"])
def test_a_function_describes_every_parameter(name):
    function = getattr(ci_accessor, name)
    assert set(described(function.__doc__)) == set(inspect.signature(function).parameters)


def test_shared_text_is_used_by_several_methods():
    taken = [parameter for name in METHODS for parameter in inspect.signature(getattr(Accessor, name)).parameters]
    assert [name for name in described(Accessor.__doc__, "Other Parameters") if taken.count(name) < 2] == []


def test_a_class_that_python_has_stripped_of_docstrings_is_left_alone():
    class Bare:
        def mean(self, confidence): ...

    assert with_shared_text(Bare).mean.__doc__ is None
