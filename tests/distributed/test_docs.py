"""The examples of the page on scale, each section on its own engine."""

import doctest
import re

from tests.distributed.checks import on
from tests.distributed.sessions import ROOT
from tests.harness import Dask, Spark


def run_section(title, **names):
    sections = (ROOT / "docs" / "scale.md").read_text(encoding="utf-8").split("\n## ")
    (text,) = (section for section in sections if section.startswith(f"{title}\n"))
    examples = doctest.DocTestParser().get_doctest(re.sub(r"(?m)^```.*$", "", text), names, title, "scale.md", 0)
    outcome = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert outcome.attempted and not outcome.failed


def test_polars():
    run_section("polars")


@on(Dask)
def test_dask(engine):
    run_section("Dask")


@on(Spark)
def test_spark(engine):
    run_section("Spark", spark=engine.session)
