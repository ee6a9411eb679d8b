"""Share a loop among the CPUs that are free, stop it on Ctrl-C, and report its progress.

Loops nest: columns, then batches of groups, then resamples. The calling thread always works, and any
level takes on a helper when a CPU is free, so the process never runs more of them than it has CPUs.
"""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ci_accessor.kernels.progress import Progress

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def allowed_cpus() -> int:
    """The CPUs of the process's affinity mask, within its container's quota and the limit of a Dask or Spark worker."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpus, *_cpu_quotas(), int(limit) if limit.isdigit() and int(limit) else cpus)


@cache
def _cpu_quotas(root: Path = Path("/")) -> list[int]:
    """The quotas, in whole CPUs, of the process's cgroup and of those above it, in cgroup version 2 or 1."""
    quotas = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            files = ["cpu/{}/cpu.cfs_quota_us", "cpu/{}/cpu.cfs_period_us"] if controllers else ["./{}/cpu.max"]
            for group in (Path(path), *Path(path).parents) if {"", "cpu"} & {*controllers.split(",")} else ():
                with suppress(OSError, ValueError):  # With no quota, a file is missing or says "max" or -1.
                    text = " ".join((root / "sys/fs/cgroup" / file.format(group)).read_text() for file in files)
                    quota, period = map(int, text.split())
                    quotas += [math.ceil(quota / period)] if quota > 0 else []
    return quotas


@cache
def _thread_pools() -> ThreadpoolController:
    was_set = "KMP_DUPLICATE_LIB_OK" in os.environ  # Importing threadpoolctl sets it.
    from threadpoolctl import ThreadpoolController

    if not was_set:
        os.environ.pop("KMP_DUPLICATE_LIB_OK", None)
    return ThreadpoolController()


class _Workers:
    """The threads at work in this process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._count = 0
        self._blas_owner = threading.Lock()

    def join(self, unless_at: float = np.inf) -> bool:
        with self._lock:
            has_room = self._count < unless_at
            self._count += has_room
            return has_room

    def leave(self) -> None:
        with self._lock:
            self._count -= 1

    @contextmanager
    def one_blas_thread(self) -> Iterator[None]:
        """BLAS threads would compete with ours, which nearly doubles the time of a bootstrap of small groups.

        Only the thread that set a limit can restore it, and a second call would save the first one's limit as the
        original. So one call at a time owns the limit, and calls that overlap it leave BLAS alone.
        """
        if not self._blas_owner.acquire(blocking=False):
            yield
            return
        try:
            with _thread_pools().limit(limits=1, user_api="blas"):
                yield
        finally:
            self._blas_owner.release()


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
        with _workers.one_blas_thread():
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
                    try:
                        helpers[-1].start()
                    except RuntimeError:  # The system has no thread to give, so those at work do the rest.
                        _workers.leave()
                        call.cpus = 0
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
