import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from ci_accessor import threads


def threads_at_work(expected, **options):
    """Each item waits for the expected number to run at once, so too few fail and too many are seen."""
    together = threading.Barrier(expected, timeout=30)

    def work(_):
        together.wait()
        return threading.get_ident()

    return len(set(threads.each(work, range(20 * expected), **options)))


@pytest.mark.parametrize(
    ("limit", "options", "expected"),
    [("", {}, 4), ("3", {}, 3), ("9", {}, 4), ("", {"at_once": 2}, 2), ("", {"threads": False}, 1)],
)
def test_threads_keep_to_the_cpus_allowed(monkeypatch, limit, options, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 2, 4, 6}, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert threads_at_work(expected, **options) == expected


def test_blas_has_one_thread_meanwhile_and_its_own_number_after():
    def blas(_=None):
        return [pool["num_threads"] for pool in threadpool_info() if np.__name__ in pool["filepath"]]

    before = blas()
    assert threads.each(blas, range(2)) == [[1] * len(before)] * 2
    assert blas() == before
