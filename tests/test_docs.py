"""The manual's examples run, its links lead somewhere, and help() is complete."""

import doctest
import inspect
import pydoc
import re
from pathlib import Path
from unittest.mock import patch

import matplotlib.pyplot as plt
import pandas as pd
import polars as pl
import pytest

import ci_accessor
from ci_accessor.statistics.base import STATISTICS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_A_CLUSTER = "scale.md"  # The Dask and Spark tests run this page.
METHODS = [name for name in vars(ci_accessor.Accessor) if not name.startswith("_")]
WIDE_TABLES = ("display.width", 200, "display.max_columns", 20, "display.max_colwidth", 100)


@pytest.fixture
def reader(monkeypatch):
    """A reader's session at the top of the checkout, which leaves no figure or new statistic behind."""
    monkeypatch.chdir(ROOT)
    plt.switch_backend("agg")
    with pd.option_context(*WIDE_TABLES), patch.dict(STATISTICS):
        yield
    plt.close("all")


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != NEEDS_A_CLUSTER], ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(page, reader):
    text = page.read_text(encoding="utf-8")
    assert not re.search(r"^```(py|python)$", text, re.MULTILINE), "write examples as pycon blocks, so that they run"
    # A blank line ends an example's output, and keeps the line numbers.
    unfenced = re.sub(r"^```.*$", "", text, flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(unfenced, {}, page.name, str(page), 0)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    if runner.run(examples, out=report.append).failed:
        pytest.fail("".join(report), pytrace=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([^)#:\s]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize(
    "obj",
    [pd.Series([1.0]), pd.DataFrame({"g": [1]}).groupby("g"), pl.LazyFrame(), pl.col("x")],
    ids=lambda obj: type(obj).__name__,
)
def test_help_shows_a_signature_and_an_example(obj, name):
    assert name in dir(obj.ci)
    method = getattr(obj.ci, name)
    parameters = list(inspect.signature(method).parameters.values())
    assert parameters[0].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD
    assert all(parameter.annotation is not parameter.empty for parameter in parameters)
    shown = pydoc.plain(pydoc.render_doc(method))
    assert re.search(rf"{name}\(\s*{parameters[0].name}:", shown)
    assert re.search(rf">>> .*\.{name}\(", shown)


@pytest.mark.parametrize("name", ci_accessor.__all__)
def test_every_public_name_has_an_example_and_is_in_the_reference(name):
    assert ">>> " in inspect.getdoc(getattr(ci_accessor, name))
    assert f"::: ci_accessor.{name}\n" in (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
