import signal
import time
from functools import partial
from types import SimpleNamespace

import pytest
from numba.core import compiler_lock

from nearwood.runtime.interrupts import safe_interrupts


def test_ctrl_c_just_as_the_compiler_lock_is_taken_leaves_it_free():
    events, lock = [], compiler_lock._CompilerLock()
    # Built-in functions have no frame, so the signal is handled in Numba's own.
    lock._lock = SimpleNamespace(
        acquire=partial(signal.raise_signal, signal.SIGINT),
        release=partial(events.append, "released"),
    )
    with pytest.raises(KeyboardInterrupt), safe_interrupts(), lock:
        for _ in range(1000):
            time.sleep(0.01)
    assert events == ["released"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_elsewhere_is_immediate():
    with safe_interrupts(), pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
