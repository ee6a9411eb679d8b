"""A progress bar for work that turns out to be long."""

from __future__ import annotations

import os
import sys
import threading
import time
from typing import Any

PATIENCE_SECONDS = 2.0
SWITCH = "CI_ACCESSOR_PROGRESS"


def show_progress(enabled: bool = True) -> None:
    """Switch the progress bar of long calls on or off.

    This sets the environment variable `CI_ACCESSOR_PROGRESS` to 1 or 0, which you may also set yourself.

    Examples
    --------
    >>> import ci_accessor
    >>> ci_accessor.show_progress(False)
    >>> ci_accessor.show_progress(True)
    """
    os.environ[SWITCH] = "1" if enabled else "0"


def _watched() -> bool:
    """Whether a person sees what is printed: in a notebook, or in a terminal with nothing redirected."""
    try:
        return all(
            type(stream).__module__.startswith("ipykernel") or stream.isatty() for stream in (sys.stdout, sys.stderr)
        )
    except (AttributeError, ValueError, OSError):  # The stream is None, closed, or only has `write`.
        return False


class Progress:
    """Adds up shares of the whole, from any thread, and shows them once patience has run out."""

    def __init__(self) -> None:
        self._show_at = time.monotonic() + PATIENCE_SECONDS
        self._lock = threading.Lock()
        self._done = 0.0
        self._bar: Any = None

    def advance(self, share: float) -> None:
        with self._lock:
            self._done = min(self._done + share, 1.0)
            if self._bar is not None:
                self._bar.update(self._done - self._bar.n)
            elif time.monotonic() > self._show_at:
                self._show_at = float("inf")
                self._open()

    def _open(self) -> None:
        if os.environ.get(SWITCH) == "0" or not _watched():
            return
        from tqdm import tqdm

        class Bar(tqdm):  # type: ignore[type-arg]
            monitor_interval = 0  # tqdm's monitor thread would outlive the call.

        layout = "ci {percentage:3.0f}%|{bar}| {remaining} left"
        self._bar = Bar(total=1.0, initial=self._done, miniters=0, leave=False, bar_format=layout)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
