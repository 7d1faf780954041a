"""On a first run, compile the later families on the idle cores.

Numba compiles on one thread. So once this process is seen to compile, others run the later
families on a sample of the same table, which leaves just the right kernels in the disk cache;
and while this one compiles the trees' grower, they compile the walker. They are only a head start:
whatever they do not finish, this process compiles itself.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from nearwood.runtime.budget import seconds_compiling
from nearwood.workflow.assignment import Assignment
from nearwood.workflow.design import sample_to_compare
from nearwood.workflow.families import Candidate
from nearwood.workflow.fitting import prepare
from nearwood.workflow.jobs import LocalRunner
from nearwood.workflow.train import carry_out

_LATER = ("neighbors", "svm")  # They have time to compile while this process does the trees.
_WALKER = "walker"
_SECONDS = 6.0  # The budget of a sample's run; compiling is not counted.


@contextmanager
def compiling_ahead(assignment: Assignment, cores: int) -> Iterator[None]:
    """Help a job inside this block. The program's main module must be safe to import again."""
    later = [family for family in assignment.families[1:] if family in _LATER]
    later = [_WALKER, *later] if {"tree", "forest"} & set(assignment.families) else later
    n_helpers = min(cores - 1, len(later))
    shares = [tuple(later[i::n_helpers]) for i in range(n_helpers)]
    helpers: list[Any] = []
    done = threading.Event()
    watcher = threading.Thread(target=_watch, args=(assignment, shares, helpers, done), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        for helper in helpers:
            helper.kill()
            helper.join()


def _watch(
    assignment: Assignment, shares: list[tuple[str, ...]], helpers: list[Any], done: threading.Event
) -> None:
    compiled_before = seconds_compiling()
    while seconds_compiling() < compiled_before + 0.1:
        if done.wait(0.05):
            return
    brief = replace(assignment.options, seconds=_SECONDS)
    sample = sample_to_compare(replace(assignment, options=brief, seconds_left=_SECONDS))
    for families in shares:
        job = sample, families
        helper = multiprocessing.get_context("spawn").Process(target=_run, args=job, daemon=True)
        with suppress(OSError):  # No more processes are allowed.
            _hide_ctrl_c()
            helper.start()
            helpers.append(helper)


def _hide_ctrl_c() -> None:
    """A child inherits this thread's mask, so Ctrl-C cannot make it print a traceback."""
    if hasattr(signal, "pthread_sigmask"):
        from multiprocessing import resource_tracker

        resource_tracker.ensure_running()  # Starting it would clear the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _run(sample: Assignment, share: tuple[str, ...]) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # A real fault is the main job's to report.
    if _WALKER in share and sample.data.features:
        _walk_a_stump(sample)
    if families := tuple(name for name in share if name != _WALKER):
        carry_out(replace(sample, families=families), LocalRunner(1))


def _walk_a_stump(sample: Assignment) -> None:
    """Prune and ask a tree that needs no growing, on inputs like those of the real ones."""
    from nearwood.algorithms import trees

    lesson = prepare(sample, Candidate("tree").having(text=None), None).lesson
    X, column, ones = lesson.inputs.X, int(lesson.n_levels.argmax()), np.ones(3)
    left, right, feature = np.array([[1, 2, column], [trees.LEAF] * 3, [trees.LEAF] * 3]).T
    shape = left, right, feature, ones, ones > 0, {0: np.zeros(1, np.int32)}
    nodes = trees.Nodes(*shape, np.arange(3.0)[:, None], ones.astype(np.int64), ones, ones)
    stump = trees.from_nodes(
        [nodes],
        n_features=X.shape[1],
        n_classes=(),
        n_levels=lesson.n_levels,
        criterion="squared_error",
    )
    trees.prune(stump, 0.0).predict(X)
