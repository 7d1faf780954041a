"""A time budget that stops jobs as Ctrl-C does, and whose clock stands still while compiling."""

import time
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

from nearwood.runtime.threads import stopping_when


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


def seconds_compiling() -> float:
    """How long this process has spent compiling."""
    return time.perf_counter() - clock()


def excuse(seconds: float) -> None:
    """Set `clock` back by time that another process spent compiling for this one."""
    spent, since = _compile_timer.state
    _compile_timer.state = spent + seconds, since


def time_limit(deadline: float) -> AbstractContextManager[None]:
    """Raise OutOfTime from any `each` or `check_interrupt` reached once `clock()` >= deadline."""
    return stopping_when(lambda: OutOfTime() if clock() >= deadline else None)


_compile_timer = _CompileTimer()
event.register("numba:compile", _compile_timer)
