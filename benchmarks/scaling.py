"""How far each family's fit and prediction would speed up on more cores than this machine has.

    python -m benchmarks.scaling [-k WORD] [--cores 16]

A job is asked to use that many threads, so that it cuts its work as it would there. The pool's
tasks are then run one after another and timed, and that record is played on a model of the pool.
Time outside the pool is serial. A speed-up is against a real run on one thread, and is a range:

- at best, threads wake at once and never wait for the interpreter's lock;
- at worst, each takes as long to wake as it does here, and everything outside our kernels holds
  the lock, though NumPy lets go of it for its larger operations.

Both ends ignore what cores share: memory bandwidth, the last cache, and clock speed. A job that
only streams its table, as naive Bayes does, will meet the memory's limit first. The last two
columns test the method, on two cores.
"""

import argparse
import heapq
import itertools
import statistics
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from numba.core.registry import CPUDispatcher

import nearwood
from benchmarks.tables import Table, load, load_text
from nearwood.runtime import cores, threads


class Stretch(NamedTuple):
    """Work by one thread, in a kernel or outside."""

    seconds: float
    in_kernel: bool


class Fork(NamedTuple):
    """A job for the pool: its tasks, and the threads that it asks for besides its caller."""

    tasks: list["Strand"]
    helpers: int


Strand = list[Stretch | Fork]


class Recorder:
    """Runs a job on this thread, and notes what it does as a `Strand`."""

    def __init__(self) -> None:
        self._strand: Strand = []
        self._since = 0.0

    def record(self, job: Callable[[], Any], n_cores: int) -> Strand:
        call = CPUDispatcher.__call__

        def timed_call(kernel: Any, *arguments: Any) -> Any:
            self._mark(in_kernel=False)
            result = call(kernel, *arguments)
            self._mark(in_kernel=True)
            return result

        def fork(pooled: Any, helpers: int) -> list[Any]:
            return self._fork(pooled._function, pooled._items, pooled._make_scratch, helpers)

        with (
            having_cores(n_cores),
            patch.object(threads._Job, "run", fork),
            patch.object(CPUDispatcher, "__call__", timed_call),
        ):
            self._strand, self._since = [], time.thread_time()
            job()
            self._mark(in_kernel=False)
        return self._strand

    def _mark(self, in_kernel: bool) -> None:
        self._strand.append(Stretch(time.thread_time() - self._since, in_kernel))
        self._since = time.thread_time()

    def _fork(self, function: Any, items: Sequence[Any], make_scratch: Any, helpers: int) -> Any:
        self._mark(in_kernel=False)
        caller, fork, results, scratches = self._strand, Fork([], helpers), [], []
        for item in items:
            self._strand = []
            if make_scratch and len(scratches) <= helpers:  # Each thread pays for fresh pages.
                scratches.append(make_scratch())
            results.append(function(item, *scratches[-1:]))
            self._mark(in_kernel=False)
            fork.tasks.append(self._strand)
        caller.append(fork)
        self._strand = caller
        return results


#: A modelled thread. It yields the time at which it goes on, or None to wait until it is woken.
Thread = Iterator[float | None]


@dataclass
class _Offer:
    tasks: Iterator[Strand]
    n_helping: int = 0
    waiting: Thread | None = None


@dataclass
class Pool:
    """A model of `runtime.threads`. With a `wake_seconds`, it also has the interpreter's lock."""

    n_cores: int
    wake_seconds: float = 0.0
    _offers: deque[_Offer] = field(default_factory=deque)
    _agenda: list[tuple[float, int, Thread]] = field(default_factory=list)

    def seconds(self, strand: Strand) -> float:
        """How long the strand takes."""
        self._now = self._lock_is_free = self._end = 0.0
        self._n_idle, self._tickets = self.n_cores - 1, itertools.count()
        self._schedule(self._main(strand), 0.0)
        while self._agenda:
            self._now, _, self._running = heapq.heappop(self._agenda)
            if (resumes := next(self._running, None)) is not None:
                self._schedule(self._running, resumes)
        return self._end

    def _schedule(self, thread: Thread, when: float) -> None:
        heapq.heappush(self._agenda, (when, next(self._tickets), thread))

    def _main(self, strand: Strand) -> Thread:
        yield from self._play(strand)
        self._end = self._now

    def _play(self, strand: Strand) -> Thread:
        for step in strand:
            if isinstance(step, Fork):
                yield from self._share(step)
            elif step.in_kernel or not self.wake_seconds:
                yield self._now + step.seconds
            else:
                slept = self._lock_is_free > self._now
                self._lock_is_free = max(self._lock_is_free, self._now) + step.seconds
                yield self._lock_is_free + slept * self.wake_seconds

    def _share(self, fork: Fork) -> Thread:
        offer = _Offer(iter(fork.tasks))
        self._offers.extend([offer] * fork.helpers)
        for _ in range(min(self._n_idle, fork.helpers)):
            self._n_idle -= 1
            self._schedule(self._serve(), self._now + self.wake_seconds)
        for task in offer.tasks:
            yield from self._play(task)
        if offer.n_helping:
            offer.waiting = self._running
            yield None

    def _serve(self) -> Thread:
        while self._offers:
            offer = self._offers.popleft()
            offer.n_helping += 1
            for task in offer.tasks:
                yield from self._play(task)
            offer.n_helping -= 1
            if offer.waiting and not offer.n_helping:
                self._schedule(offer.waiting, self._now + self.wake_seconds)
                offer.waiting = None
        self._n_idle += 1


def having_cores(n_cores: int) -> AbstractContextManager[Any]:
    """Make nearwood believe in this many cores."""
    return patch.object(cores, "available_cores", lambda: n_cores)


def wake_seconds() -> float:
    """How long a sleeping thread takes to start on a task."""

    def once() -> float:
        woken, start = threading.Lock(), time.perf_counter()
        woken.acquire()
        threads.each(lambda act: act(), [woken.acquire, woken.release], 2)
        return (time.perf_counter() - start) / 2  # One wake-up each way.

    return statistics.median(once() for _ in range(200))


def timed(job: Callable[[], Any], n_cores: int, clock: Callable[[], float]) -> float:
    with having_cores(n_cores):
        start = clock()
        job()
        return clock() - start


def table_row(name: str, job: Callable[[], Any], n_cores: int, wake: float) -> str:
    first = timed(job, 2, time.perf_counter)  # This run also compiles.
    runs = range(1 if first > 0.3 else 3)
    alone = min(timed(job, 1, time.thread_time) for _ in runs)
    on_two = min(first, *(timed(job, 2, time.perf_counter) for _ in runs))

    def record(n_cores: int) -> Strand:
        return min((Recorder().record(job, n_cores) for _ in runs), key=Pool(1).seconds)

    def predict(strand: Strand, n_cores: int) -> str:
        worst, best = (alone / Pool(n_cores, delay).seconds(strand) for delay in (wake, 0.0))
        return f"{worst:.1f} to {best:.1f}x"

    many, two = record(n_cores), record(2)
    alone = min(alone, *map(Pool(1).seconds, (many, two)))  # A slow spell must not flatter.
    serial = sum(step.seconds for step in many if isinstance(step, Stretch)) / alone
    cells = (
        name,
        f"{1000 * alone:,.0f} ms",
        f"{serial:.1%}",
        predict(many, n_cores),
        predict(two, 2),
    )
    return f"| {' | '.join(cells)} | {alone / on_two:.1f}x |"


def numbers(name: str, rows: int | None = None, test_rows: int | None = None) -> Table:
    """A standardised table, whose rows are repeated if it has too few."""
    X, y, X_test, y_test = load(name).standardised()
    train, test = np.arange(rows or len(y)) % len(y), np.arange(test_rows or len(y_test))
    return Table(X[train], y[train], X_test[test % len(y_test)], y_test[test % len(y_test)])


glosses = partial(load_text, "glosses", tfidf=True)
#: The class, the table's name, and the table.
CASES: list[tuple[str, str, Callable[[], Table]]] = [
    ("KNeighborsClassifier", "synth", partial(numbers, "synth", None, 10_000)),
    ("KNeighborsClassifier", "flights", partial(numbers, "flights")),
    ("KNeighborsClassifier", "fashion", partial(numbers, "fashion", None, 2_000)),
    ("DecisionTreeClassifier", "synth", partial(numbers, "synth", None, 1_000_000)),
    ("RandomForestClassifier", "synth", partial(numbers, "synth", 100_000, 100_000)),
    ("RandomForestRegressor", "diamonds", partial(numbers, "diamonds", None, 100_000)),
    ("SVC", "synth", partial(numbers, "synth", 40_000, 50_000)),
    ("SVC", "fashion", partial(numbers, "fashion", 10_000, 5_000)),
    ("SVR", "diamonds", partial(numbers, "diamonds", None, 100_000)),
    ("LinearSVC", "synth", partial(numbers, "synth", 2_000_000, 2_000_000)),
    ("LinearSVC", "glosses", glosses),
    ("GaussianNB", "synth", partial(numbers, "synth", 2_000_000, 2_000_000)),
    ("MultinomialNB", "glosses", glosses),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-k", dest="word", default="", help="only cases whose name has this text")
    parser.add_argument("--cores", type=int, default=16)
    arguments, wake = parser.parse_args(), wake_seconds()
    warnings.simplefilter("ignore")
    print(
        "Predicted, not measured, but for the last column. The ranges ignore memory bandwidth and "
        f"shared caches.\nTheir low ends allow {1e6 * wake:.0f} µs for a thread to wake, and hold "
        "the interpreter's lock outside our kernels.\n\n"
        f"| Case | One thread | Serial | {arguments.cores} cores | 2 cores | 2 cores, measured |\n"
        "|---|---|---|---|---|---|"
    )
    for kind, words, make_table in CASES:
        if arguments.word in (name := f"{kind}, {words}"):
            model, (X, y, X_test, _) = getattr(nearwood, kind)(), make_table()
            jobs = {"fit": partial(model.fit, X, y), "predict": partial(model.predict, X_test)}
            for step, job in jobs.items():
                print(table_row(f"{name}, {step}", job, arguments.cores, wake), flush=True)


if __name__ == "__main__":
    main()
