"""A time budget that stops jobs as Ctrl-C does, and whose clock stands still while compiling."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event

from nearwood.runtime.threads import _Abandoned, _current


class OutOfTime(Exception):
    """Work under `time_limit` was stopped."""


class _CompileTimer(event.Listener):
    """Numba compiles on one thread at a time, though one compilation may hold others."""

    def __init__(self) -> None:
        self._depth = 0
        # The seconds spent so far, and when the compilation under way began: read as one value.
        self.state: tuple[float, float | None] = 0.0, None

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self.state = self.state[0], time.perf_counter()

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.state = time.perf_counter() - clock(), None


def clock() -> float:
    """Seconds from an arbitrary start, not counting those spent compiling."""
    compiling, since = _compile_timer.state
    return (time.perf_counter() if since is None else since) - compiling


class _Deadline:
    """Stands in the chain of jobs that `check_interrupt` climbs, and fails when time is up."""

    def __init__(self, deadline: float) -> None:
        self.parent = _current.job
        self._deadline = deadline

    @property
    def error(self) -> OutOfTime | None:
        return OutOfTime() if clock() >= self._deadline else None


@contextmanager
def time_limit(deadline: float) -> Iterator[None]:
    """Raise OutOfTime from any `each` or `check_interrupt` reached once `clock()` >= deadline."""
    limit: Any = _Deadline(deadline)
    _current.job = limit
    try:
        yield
    except _Abandoned:
        if limit.error is None:
            raise
        raise limit.error from None
    finally:
        _current.job = limit.parent


_compile_timer = _CompileTimer()
event.register("numba:compile", _compile_timer)
