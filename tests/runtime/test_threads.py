"""The thread pool: order, errors, nesting, Ctrl-C and fork."""

import gc
import os
import signal
import threading
import time
import weakref

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from nearwood.runtime import cores
from nearwood.runtime.threads import (
    check_interrupt,
    each,
    run_in_blocks,
    single_threaded_blas,
    thread_count,
)

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def meet_on_two_threads():
    """Finishes only if two threads work at the same time."""
    barrier = threading.Barrier(2, timeout=120)
    return sorted(each(lambda _: barrier.wait(), range(2), 2))


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_keep_the_order_of_the_items(threads):
    assert each(lambda item: item * item, range(200), threads) == [i * i for i in range(200)]
    found = run_in_blocks(lambda *given: given, "x", n_rows=7, block_rows=3, threads=threads)
    assert found == [("x", 0, 3), ("x", 3, 6), ("x", 6, 7)]


def test_each_thread_has_its_own_scratch():
    barrier = threading.Barrier(2, timeout=120)

    def note(_, scratch):
        barrier.wait()
        return threading.get_ident(), scratch

    assert len(set(each(note, range(6), 2, object))) == 2


def test_nested_jobs_finish():
    def inner(row):
        return sum(each(lambda column: row * column, range(10), 3))

    assert each(inner, range(20), 3) == [45 * row for row in range(20)]


def fail_beside_endless_work(fail):
    """Run `fail` on the calling thread while a helper loops; return how the helper ended."""
    caller, started, ended = threading.get_ident(), threading.Event(), []

    def work(_):
        if threading.get_ident() == caller:
            started.wait(120)
            fail()
        started.set()
        try:
            each(lambda _: time.sleep(0.001), range(10**6), 1)
            check_interrupt()
            ended.append("finished")
        finally:
            ended.append("left")

    with pytest.raises(BaseException) as caught:
        each(work, range(2), 2)
    return caught.type, ended


def test_an_error_stops_the_other_threads_before_it_is_raised():
    assert fail_beside_endless_work(lambda: 1 / 0) == (ZeroDivisionError, ["left"])
    assert meet_on_two_threads() == [0, 1]


@posix_only
def test_ctrl_c_stops_the_other_threads():
    def interrupt():
        signal.raise_signal(signal.SIGINT)

    assert fail_beside_endless_work(interrupt) == (KeyboardInterrupt, ["left"])


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own():
    assert meet_on_two_threads() == [0, 1]
    child = os.fork()
    if child == 0:
        try:
            os._exit(meet_on_two_threads() != [0, 1])
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


def test_the_pool_keeps_no_data_alive():
    data = np.zeros(3)
    alive = weakref.ref(data)
    each(len, [data] * 4, 2)
    del data
    gc.collect()
    assert alive() is None


def test_blas_is_restored_only_by_its_last_user():
    def limits():
        pools = threadpool_info()
        return [pool["num_threads"] for pool in pools if "numpy" in pool["filepath"]]

    before = limits()
    with single_threaded_blas():
        with single_threaded_blas():
            pass
        assert limits() == [1] * len(before)
    assert limits() == before


def test_n_jobs(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(cores, "cgroup_quota", lambda: 6)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [thread_count(n) for n in (None, -1, -2, -99, 3)] == [6, 6, 5, 1, 3]
    for setting, expected in [("4", 4), ("2,1", 2), ("64", 6), ("many", 6), ("0", 6)]:
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        assert thread_count() == expected
    with pytest.raises(ValueError, match="other than 0"):
        thread_count(0)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, cores.MAX_THREADS),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "900000 100000"}, 2),
        (
            "3:cpu,cpuacct:/x",
            {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"},
            1,
        ),
        (
            "3:cpu:/",
            {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"},
            cores.MAX_THREADS,
        ),
    ],
)
def test_cgroup_quota(tmp_path, membership, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cores.cgroup_quota(tmp_path) == expected
