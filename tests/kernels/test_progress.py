"""The progress bar appears where a person watches, and nowhere else."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from ci_accessor.kernels import progress, threads

SETUP = """
import numpy as np, ci_accessor
from ci_accessor.kernels import progress
progress.PATIENCE_SECONDS = -1
"""
WORK = "interval = ci_accessor.ci(np.arange(2000.0)).bootstrap(lambda x: x.max(), n_resamples=2000)"
BAR = "%|"


@pytest.fixture(autouse=True)
def switch_unset(monkeypatch):
    monkeypatch.delenv(progress.SWITCH, raising=False)


def on_terminal(*lines, redirect=()):
    """All that a script prints, with each stream on a pseudo-terminal unless it is redirected to a pipe."""
    termios = pytest.importorskip("termios", reason="this system has no pseudo-terminals")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    streams = {name: subprocess.PIPE if name in redirect else terminal for name in ("stdout", "stderr")}
    with subprocess.Popen([sys.executable, "-c", "\n".join(lines)], stdin=subprocess.DEVNULL, **streams) as script:
        os.close(terminal)
        printed = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(screen, 4096):
                printed += chunk
        os.close(screen)
        printed += b"".join(filter(None, script.communicate()))
    assert script.returncode == 0, printed.decode()
    return printed.decode()


def test_a_terminal_shows_the_bar_and_then_clears_it():
    no_thread_is_left = "import threading; assert threading.active_count() == 1"
    printed = on_terminal(SETUP, WORK, no_thread_is_left)
    assert BAR in printed
    assert printed.rstrip("\r").rpartition("\r")[2].isspace()


def test_work_within_the_patience_shows_nothing():
    assert on_terminal(SETUP, "progress.PATIENCE_SECONDS = 3600", WORK) == ""


@pytest.mark.parametrize("redirect", [["stdout"], ["stderr"], ["stdout", "stderr"]], ids="+".join)
def test_nothing_is_printed_when_output_is_redirected(redirect):
    assert on_terminal(SETUP, WORK, redirect=redirect) == ""


def test_show_progress_switches_it_off_and_on():
    off, on = "ci_accessor.show_progress(False)", "ci_accessor.show_progress(True)"
    before, after = on_terminal(SETUP, off, WORK, "print('switch', flush=True)", on, WORK).split("switch")
    assert before == ""
    assert BAR in after


def test_the_environment_switches_it_off(monkeypatch):
    monkeypatch.setenv("CI_ACCESSOR_PROGRESS", "0")
    assert on_terminal(SETUP, WORK) == ""


def test_a_notebook_shows_the_bar_in_the_cell_that_works():
    nbclient = pytest.importorskip("nbclient", reason="running a notebook needs the extra `docs`")
    from nbformat.v4 import new_code_cell, new_notebook

    sources = [SETUP, WORK, f"ci_accessor.show_progress(False)\n{WORK}"]
    notebook = nbclient.execute(new_notebook(cells=list(map(new_code_cell, sources))), timeout=120)
    _, shown, switched_off = ("".join(output.get("text", "") for output in cell.outputs) for cell in notebook.cells)
    assert BAR in shown
    assert switched_off == ""


def test_nested_loops_add_up_to_the_whole(monkeypatch):
    shares = []
    monkeypatch.setattr(progress.Progress, "advance", lambda self, share: shares.append(share))
    threads.each(lambda size: threads.each(abs, range(size)), [0, 1, 3, 8])
    assert sum(shares) == pytest.approx(1)


def test_the_bar_is_closed_when_the_work_fails(monkeypatch):
    closed = []
    monkeypatch.setattr(progress.Progress, "close", lambda self: closed.append(self))
    with pytest.raises(ZeroDivisionError):
        threads.each(lambda x: 1 / x, [1, 0, 2])
    assert len(closed) == 1


def test_a_stream_without_isatty_shows_no_bar(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", -1)
    monkeypatch.setattr(sys, "stdout", object())
    assert threads.each(abs, range(3)) == [0, 1, 2]
