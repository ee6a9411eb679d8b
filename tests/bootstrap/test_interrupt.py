"""Ctrl-C ends a long call and leaves no thread behind."""

import subprocess
import sys
from pathlib import Path

import pytest

# Each call would run for hours, so only the signal can end it before the timeout.
SCRIPT = """
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.

import numpy as np, polars as pl
from ci_accessor import ci

x = np.random.default_rng(0).lognormal(size=200_000)
groups = pl.DataFrame({"g": np.arange(len(x)) % 8, "x": x}).group_by("g")
calls = {
    "function": lambda: ci(x).bootstrap(lambda x: np.sort(x)[9], method="percentile", n_resamples=5_000_000),
    "ranks": lambda: ci(x).bootstrap("gini", method="percentile", n_resamples=5_000_000),
    "groups": lambda: ci(groups).bootstrap("mad", method="percentile", n_resamples=5_000_000),
    "expression": lambda: groups.agg(ci(pl.col("x")).bootstrap("gini", method="percentile", n_resamples=5_000_000)),
}
for name, call in calls.items():
    before = set(threading.enumerate())
    timer = threading.Timer(0.4, os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        call()
    except KeyboardInterrupt:
        timer.join()
        left = [thread.name for thread in set(threading.enumerate()) - before]
        print(name, "left", [name for name in left if not name.startswith("Dummy")], flush=True)  # polars' own.
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c():
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=root, capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == [f"{name} left []" for name in ("function", "ranks", "groups", "expression")], (
        done.stderr
    )
    assert done.returncode == 0, done.stderr
