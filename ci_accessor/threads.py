"""Share a loop among the CPUs that are free, stop it on Ctrl-C, and report its progress.

Loops nest: columns, then batches of groups, then resamples. The calling thread always works, and any
level takes on a helper when a CPU is free, so the process never runs more of them than it has CPUs.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ci_accessor.progress import Progress

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def allowed_cpus() -> int:
    """The CPUs of the process's affinity mask, within the limit that Dask and Spark set for workers."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpus, int(limit)) if limit.isdigit() and int(limit) else cpus


@cache
def _thread_pools() -> ThreadpoolController:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _Workers:
    """The threads at work in this process. While any is, BLAS keeps to one thread for each."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._count = 0
        self._blas_limit = ExitStack()

    def join(self, unless_at: float = np.inf) -> bool:
        with self._lock:
            if self._count >= unless_at:
                return False
            if not self._count:
                self._blas_limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
            self._count += 1
            return True

    def leave(self) -> None:
        with self._lock:
            self._count -= 1
            if not self._count:
                self._blas_limit.close()


class _Call:
    """What the loops of one call share."""

    def __init__(self, cpus: int) -> None:
        self.cpus = cpus
        self.poll = _here.poll
        self.progress = Progress()
        self.failure: BaseException | None = None


class _Place(threading.local):
    """The call that this thread works for, and the share of its progress still to report."""

    call: _Call | None = None
    share = 1.0
    poll: Callable[[], object] | None = None


_workers, _here = _Workers(), _Place()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Workers.__init__(_workers))


def each(
    work: Callable[[Item], Result], items: Sequence[Item], *, threads: bool = True, at_once: float = np.inf
) -> list[Result]:
    """`work(item)` for each item, in order. Without `threads`, all run in the calling thread."""
    if len(items) < 2:
        return [work(item) for item in items]
    most_helpers = at_once - 1 if threads else 0
    if _here.call is not None:
        return _share(_here.call, work, items, most_helpers)
    call = _Call(allowed_cpus())
    _workers.join()
    try:
        _here.call, _here.share = call, 1.0
        return _share(call, work, items, most_helpers)
    finally:
        _here.call = None
        _workers.leave()
        call.progress.close()


@contextmanager
def polling(poll: Callable[[], object]) -> Iterator[None]:
    """Call `poll` between items. Only the main thread gets Ctrl-C, so on a host's thread `poll` must raise it."""
    _here.poll = poll
    try:
        yield
    finally:
        _here.poll = None


def check_in() -> None:
    """Stop here if another thread of this call has failed or been interrupted."""
    if _here.call is not None and _here.call.failure is not None:
        raise _here.call.failure


def _share(call: _Call, work: Callable[[Item], Result], items: Sequence[Item], most_helpers: float) -> list[Result]:
    results: list[Any] = [None] * len(items)
    waiting = list(reversed(range(len(items))))
    share = _here.share / len(items)
    lock = threading.Lock()
    helpers: list[threading.Thread] = []

    def drain(recruits: float) -> None:
        try:
            while call.failure is None:
                with lock:
                    if not waiting:
                        return
                    index = waiting.pop()
                while len(helpers) < min(len(waiting), recruits) and _workers.join(unless_at=call.cpus):
                    helpers.append(threading.Thread(target=assist, name="ci_accessor"))
                    helpers[-1].start()
                _here.share = share
                results[index] = work(items[index])
                call.progress.advance(_here.share)
                if call.poll is not None:
                    call.poll()
        except BaseException as error:
            call.failure = call.failure or error

    def assist() -> None:
        _here.call = call
        with np.errstate(all="ignore"):
            drain(recruits=0)
        _workers.leave()

    drain(recruits=most_helpers)
    _workers.leave()  # A thread that only waits frees its CPU for the loops inside the helpers' items.
    for helper in helpers:
        while helper.is_alive():
            try:
                helper.join()
            except KeyboardInterrupt as interrupt:
                call.failure = interrupt
    _workers.join()
    _here.share = 0.0
    check_in()
    return results
