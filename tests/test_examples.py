"""The scripts and the notebook in examples/ run."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.image
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
NOTEBOOK = EXAMPLES / "tutorial.ipynb"


def run(script, *arguments, cwd):
    environment = os.environ | {"MPLBACKEND": "agg"}
    done = subprocess.run(
        [sys.executable, script, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_salaries_prints_the_same_intervals_from_both_hosts(tmp_path):
    by_pandas, by_polars = run(EXAMPLES / "salaries.py", cwd=tmp_path).split("polars:", 1)
    interval = re.compile(r"[\d,]+ \[[\d,]+, [\d,]+\]")
    assert len(interval.findall(by_pandas)) == 6
    assert interval.findall(by_pandas) == interval.findall(by_polars)


def test_the_picture_is_drawn(tmp_path):
    run(EXAMPLES / "picture.py", "picture.png", cwd=tmp_path)
    assert matplotlib.image.imread(tmp_path / "picture.png").std() > 0


def test_the_salaries_can_be_generated_again(tmp_path):
    run(shutil.copy(EXAMPLES / "data" / "make_salaries.py", tmp_path), cwd=tmp_path)
    made, kept = ((folder / "salaries.csv").read_text().splitlines() for folder in (tmp_path, EXAMPLES / "data"))
    assert (made[0], len(made)) == (kept[0], len(kept))  # NumPy's random streams may change between versions.


def test_the_notebook_is_stored_without_outputs():
    assert not any(cell.get("outputs") for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"])


def test_the_notebook_runs_and_draws(monkeypatch):
    nbclient = pytest.importorskip("nbclient", reason="running a notebook needs the extra `docs`")
    import nbformat

    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbclient.execute(notebook, cwd=str(EXAMPLES), timeout=120)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 7
    assert not any("Warning" in output.get("text", "") for output in outputs)
