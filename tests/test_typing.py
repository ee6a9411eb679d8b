"""mypy and pyright both infer the result types that tests/typing asserts."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OPTIONS = {"mypy": ["--strict", "--follow-imports=silent"], "pyright": ["--pythonpath", sys.executable]}


@pytest.mark.parametrize("checker", OPTIONS)
def test_result_types(checker):
    if not find_spec(checker):
        pytest.skip("checking types needs the extra `lint`")
    files = ["tests/typing/result_types.py"]
    if find_spec("dask") and find_spec("pyspark"):
        files.append("tests/typing/engines.py")
    command = [sys.executable, "-m", checker, *OPTIONS[checker], *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
