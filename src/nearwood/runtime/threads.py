"""One pool of threads for kernels, which run without the interpreter's lock.

A job is a list of items that threads take in turn. The caller takes items too, and waits only
for those that another thread has begun, so nested jobs cannot deadlock and a busy pool merely
means that the caller does the work. Results keep the order of the items.
"""

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, TypeVar

from nearwood.runtime.cores import thread_count

__all__ = [
    "Abandoned",
    "blocks",
    "check_interrupt",
    "each",
    "run_in_blocks",
    "single_threaded_blas",
    "stopping_when",
    "thread_count",
]

Result = TypeVar("Result")


def each(
    function: Callable[..., Result],
    items: Sequence[Any],
    threads: int,
    make_scratch: Callable[[], Any] | None = None,
) -> list[Result]:
    """Return [function(item) for item in items], computed on up to `threads` threads.

    With `make_scratch`, each thread makes one scratch object and calls function(item, scratch).
    Ctrl-C is noticed between items, so keep them short or call `check_interrupt` inside them.
    """
    if threads > 1 and len(items) > 1:
        return _Job(function, items, make_scratch).run(min(threads, len(items)) - 1)
    scratch = (make_scratch(),) if make_scratch and len(items) else ()
    results = []
    for item in items:
        check_interrupt()
        results.append(function(item, *scratch))
    return results


def blocks(n_rows: int, block_rows: int) -> list[tuple[int, int]]:
    """(start, stop) of each run of `block_rows` rows; the last may be shorter."""
    return [(start, min(start + block_rows, n_rows)) for start in range(0, n_rows, block_rows)]


def run_in_blocks(
    function: Callable[..., Result], *arguments: Any, n_rows: int, block_rows: int, threads: int
) -> list[Result]:
    """Call function(*arguments, start, stop) on each block of rows."""
    if 0 < n_rows <= block_rows:
        return [function(*arguments, 0, n_rows)]
    return each(lambda block: function(*arguments, *block), blocks(n_rows, block_rows), threads)


def check_interrupt() -> None:
    """Leave the current item if its job has failed or met Ctrl-C; only the main thread hears it."""
    job = _current.job
    while job is not None:
        if job.error is not None:
            raise Abandoned
        job = job.parent


@contextmanager
def stopping_when(reason: Callable[[], Exception | None]) -> Iterator[None]:
    """Stop the work in this block, on all its threads, and raise reason() once there is one."""
    condition = _current.job = _Condition(reason)
    try:
        yield
    except Abandoned:
        if (error := reason()) is None:
            raise
        raise error from None
    finally:
        _current.job = condition.parent


class Abandoned(BaseException):
    """Unwinds an item whose result nobody wants any more."""


class _Current(threading.local):
    job: "_Job | _Condition | None" = None


class _Condition:
    """Stands in the chain of jobs that `check_interrupt` climbs."""

    def __init__(self, reason: Callable[[], Exception | None]) -> None:
        self.parent = _current.job
        self._reason = reason

    @property
    def error(self) -> Exception | None:
        return self._reason()


class _Job:
    def __init__(
        self,
        function: Callable[..., Any],
        items: Sequence[Any],
        make_scratch: Callable[[], Any] | None,
    ) -> None:
        self.parent = _current.job
        self.error: BaseException | None = None
        self._function, self._items, self._make_scratch = function, items, make_scratch
        self._results: list[Any] = [None] * len(items)
        self._tickets = itertools.count()
        self._helping: list[threading.RLock] = []  # One lock a helper, held while it works.

    def run(self, helpers: int) -> list[Any]:
        try:
            _pool.offer(self, helpers)
            self._drain()
            self._wait()
        except BaseException as interrupt:  # Ctrl-C outside an item.
            self.error = interrupt
            self._wait()
        results = self._results
        # The pool's queue may hold this job a little longer, but not its data.
        self._function, self._items, self._make_scratch, self._results = print, (), None, []
        if self.error is not None:
            raise self.error
        return results

    def help(self) -> None:
        with (busy := threading.RLock()):
            self._helping.append(busy)  # Before taking a ticket, so that the caller sees it.
            self._drain()

    def _wait(self) -> None:
        for busy in self._helping:
            while not busy.acquire(timeout=0.1):  # On Windows, an endless wait is deaf to Ctrl-C.
                pass

    def _drain(self) -> None:
        outer, _current.job = _current.job, self
        function = None
        try:
            while (index := next(self._tickets)) < len(self._items):
                check_interrupt()
                function = function or self._bind_scratch()
                self._results[index] = function(self._items[index])
        except BaseException as error:
            if self.error is None or isinstance(error, KeyboardInterrupt):
                self.error = error
        finally:
            _current.job = outer

    def _bind_scratch(self) -> Callable[[Any], Any]:
        if self._make_scratch is None:
            return self._function
        scratch = self._make_scratch()
        return lambda item: self._function(item, scratch)


class _Pool:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._size = 0
        self._growing = threading.Lock()

    def offer(self, job: _Job, helpers: int) -> None:
        if self._size < helpers:
            with self._growing:
                while self._size < helpers:
                    threading.Thread(target=self._serve, name="nearwood", daemon=True).start()
                    self._size += 1
        for _ in range(helpers):
            self._jobs.put(job)

    def _serve(self) -> None:
        while True:
            self._jobs.get().help()


class _BlasLimit:
    """Counts its users, as the limit belongs to the whole process."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limiter: Any = None


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold NumPy's BLAS to one thread: its idle threads spin, and their number changes its sums."""
    limit = _blas_limit
    with limit.lock:
        if limit.users == 0:
            limit.limiter = _blas_limiter()()
        limit.users += 1
    try:
        yield
    finally:
        with limit.lock:
            limit.users -= 1
            if limit.users == 0:
                limit.limiter.restore_original_limits()


@cache
def _blas_limiter() -> Callable[[], Any]:
    from threadpoolctl import ThreadpoolController

    return partial(ThreadpoolController().select(user_api="blas").limit, limits=1)


def _start_afresh() -> None:
    """A forked child has none of its parent's threads, and may have inherited held locks."""
    global _pool, _blas_limit
    _pool, _blas_limit = _Pool(), _BlasLimit()


_current, _pool, _blas_limit = _Current(), _Pool(), _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
