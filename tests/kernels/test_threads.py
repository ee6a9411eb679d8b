import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ci_accessor.kernels import threads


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
    monkeypatch.setattr(threads, "_cpu_quotas", list)
    assert threads_at_work(expected, **options) == expected


def blas(_=None):
    return {pool["num_threads"] for pool in threadpool_info() if np.__name__ in pool["filepath"]}


def test_blas_has_one_thread_meanwhile_and_its_own_number_after():
    with threadpool_limits(2, "blas"):
        before = blas()
        assert all(found <= {1} for found in threads.each(blas, range(20)))
        assert blas() == before


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_blas_is_restored_after_a_failure(failure):
    def fail(_):
        raise failure

    with threadpool_limits(2, "blas"):
        before = blas(), threading.active_count()
        with pytest.raises(failure):
            threads.each(fail, range(20))
        assert (blas(), threading.active_count()) == before


def test_blas_is_restored_when_the_first_of_two_calls_ends_first():
    first_began, second_began = threading.Event(), threading.Event()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        before = blas()
        first = pool.submit(threads.each, lambda _: (first_began.set(), second_began.wait(30)), range(2))
        first_began.wait(30)
        threads.each(lambda _: (second_began.set(), first.result(30)), range(2))
        assert blas() == before


def test_the_caller_does_the_work_if_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threads, "allowed_cpus", lambda: 4)
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        assert threads.each(abs, range(9)) == list(range(9))
    assert threads_at_work(4) == 4


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "20000 100000"}, 1),
        ("1:cpu,cpuacct:/outside", {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 4),
    ],
)
def test_a_container_s_quota_is_respected(monkeypatch, tmp_path, groups, files, expected):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{name}": files[name] for name in files}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    quotas = threads._cpu_quotas(tmp_path)
    monkeypatch.setattr(threads, "_cpu_quotas", lambda: quotas)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 2, 4, 6}, raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads.allowed_cpus() == expected


def test_an_import_and_a_call_leave_the_environment_alone_and_warn_of_another_accessor():
    script = """
import os, warnings, pandas, polars
pandas.api.extensions.register_series_accessor("ci")(object)
before = dict(os.environ)
with warnings.catch_warnings(record=True) as caught:
    import ci_accessor
assert ["Series already has" in str(each.message) for each in caught] == [True], caught
ci_accessor.kernels.threads.each(abs, range(9))
assert dict(os.environ) == before
"""
    environment = {name: value for name, value in os.environ.items() if name != "KMP_DUPLICATE_LIB_OK"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
