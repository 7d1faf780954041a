"""Ctrl-C that a program can carry on from.

Numba takes and frees its compiler's locks in Python, so a KeyboardInterrupt raised just there
leaves one held, and every other thread waiting for ever. There, Ctrl-C is put off for a moment.
"""

import _thread
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_LOCKING = ("contextlib", "numba.core.compiler_lock", "numba.core.event", "nearwood.runtime.budget")
_RETRY_SECONDS = 0.02


@contextmanager
def safe_interrupts() -> Iterator[None]:
    """Keep KeyboardInterrupt out of the compiler's locking. A program's own handler is left be."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt(_number: int, frame: FrameType | None) -> None:
    modules = [outer.f_globals.get("__name__", "") for outer, _ in traceback.walk_stack(frame)]
    is_compiling = any(name.startswith(("numba.", "llvmlite.")) for name in modules)
    if not (is_compiling and modules[0].startswith((*_LOCKING, "llvmlite.binding"))):
        raise KeyboardInterrupt
    retry = threading.Timer(_RETRY_SECONDS, _thread.interrupt_main)
    retry.daemon = True
    retry.start()
