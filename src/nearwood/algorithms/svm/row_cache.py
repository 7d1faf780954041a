"""Rows of K kept from round to round, where reading a value is much cheaper than computing it.

What the cache holds changes the time of a fit and never its result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm import sweeps
from nearwood.algorithms.svm.problems import Indices
from nearwood.algorithms.svm.similarity import PANEL
from nearwood.algorithms.svm.space import Space, shares
from nearwood.runtime.buffers import aligned_empty, round_up
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import at
from nearwood.runtime.threads import each, run_in_blocks

_WORK_TO_READ = 20  # In multiply-adds, for one value from main memory.


class RowCache:
    """K among `members`, in at most `n_bytes`. Rows are named by position in `members`."""

    def __init__(self, space: Space, members: Indices, n_bytes: int, threads: int) -> None:
        self._space, self._members, self._threads = space, members, threads
        width = round_up(len(members), PANEL)
        capacity = min(len(members), n_bytes // (width * space.dtype.itemsize))
        self._rows = aligned_empty((capacity, width), space.dtype)
        self._line_of = np.full(len(members), -1)
        self._owner = np.full(capacity, -1)
        self._last_use = np.zeros(capacity, np.int64)
        self._round = self._used = 0

    def write_block(self, chosen: Indices, out: NDArray[Any]) -> None:
        """Write K among the chosen positions, row after row."""
        lines, points = self._line_of[chosen], self._members[chosen]
        missing = np.flatnonzero(lines < 0)
        self._space.write_rows(points[missing], missing * len(chosen), points, out, self._threads)
        if len(missing) < len(chosen):
            arguments = self._rows, lines, chosen % len(self._members), out
            run_in_blocks(
                _copy_block, *arguments, n_rows=len(lines), block_rows=PANEL, threads=self._threads
            )

    def add_sum(self, chosen: Indices, weights: NDArray[Any], out: NDArray[np.float64]) -> None:
        """Add the weighted rows of the chosen positions to `out`, and keep those rows."""
        space, members, threads = self._space, self._members, self._threads
        if len(chosen) > len(self._rows):
            space.add_sum(members[chosen], weights, members, out, threads)
            return
        self._fetch(chosen)
        terms = sweeps.one_sum(self._line_of[chosen], weights, space.dtype)
        tasks = shares(len(members), len(chosen) * _WORK_TO_READ, threads)
        each(lambda task: sweeps.add_rows(terms, self._rows, out, *task), tasks, threads)

    def release(self, chosen: Indices) -> None:
        """Let these rows be the first to go: their members have reached a bound."""
        lines = self._line_of[chosen]
        self._last_use[lines[lines >= 0]] -= 2**32

    def _fetch(self, chosen: Indices) -> None:
        self._round += 1
        lines = self._line_of[chosen]
        self._last_use[lines[lines >= 0]] = self._round
        new = chosen[lines < 0]
        unused = np.arange(self._used, min(self._used + len(new), len(self._rows)))
        self._last_use[unused], self._used = self._round, self._used + len(unused)
        lines, short = unused, len(new) - len(unused)
        if short:
            evicted = np.argpartition(self._last_use, short - 1)[:short]
            self._line_of[self._owner[evicted]], self._last_use[evicted] = -1, self._round
            lines = np.concatenate([unused, evicted])
        self._line_of[new], self._owner[lines] = lines, new
        places, members = lines * self._rows.shape[1], self._members
        self._space.write_rows(members[new], places, members, self._rows.ravel(), self._threads)


@kernel
def _copy_block(
    rows: NDArray[Any], lines: Indices, columns: Indices, out: NDArray[Any], start: int, stop: int
) -> None:
    for i in range(start, stop):
        if lines[i] >= 0:
            row, target = at(rows, lines[i] * rows.shape[1]), at(out, i * len(columns))
            for t in range(len(columns)):
                target[t] = row[columns[t]]
