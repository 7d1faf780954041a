"""The plain-text progress bar that `verbose` prints on stderr."""

import sys
import threading
import time

_WIDTH = 20


class ProgressBar:
    """Counts finished steps from any thread. Off a terminal it prints a line for each tenth."""

    def __init__(self, label: str, total: int) -> None:
        self._label, self._total = label, total
        self._done = self._shown = 0
        self._start = time.perf_counter()
        self._lock = threading.Lock()

    def advance(self) -> None:
        """Count one more step."""
        with self._lock:
            self._done += 1
            live = sys.stderr.isatty()
            mark = self._done * (100 if live else 10) // self._total
            if mark > self._shown:
                self._shown = mark
                ending = "\r" if live and self._done < self._total else "\n"
                print(self._describe(), end=ending, file=sys.stderr, flush=True)

    def _describe(self) -> str:
        done, total, spent = self._done, self._total, time.perf_counter() - self._start
        bar = ("#" * (_WIDTH * done // total)).ljust(_WIDTH, "-")
        clock = f"in {spent:.1f} s" if done == total else f"{spent * (total / done - 1):.0f} s left"
        return f"{self._label} [{bar}] {done}/{total}, {clock:<12}"
