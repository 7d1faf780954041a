"""The memory in which one thread runs SMO, and the choice of how it gets its rows of K."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm import smo, sweeps
from nearwood.algorithms.svm.dual import Dual, Groups, Standing
from nearwood.algorithms.svm.panels import SQUARE, Packing
from nearwood.algorithms.svm.problems import Indices
from nearwood.algorithms.svm.row_cache import RowCache
from nearwood.algorithms.svm.similarity import PANEL
from nearwood.algorithms.svm.space import Space
from nearwood.runtime.buffers import aligned_empty, round_up


def make_goal(groups: Groups, standings: list[Standing], gap: float, steps: int) -> smo.Goal:
    """The goal of the working set that these groups of slots make up."""
    start, split, stop = groups[0][0], round_up(groups[0][1], PANEL), round_up(groups[-1][1], PANEL)
    # A slow working set returns early, to be shrunk and to have its residuals made afresh.
    steps = min(5000 + 2 * (stop - start), steps)
    return smo.Goal(start, split, stop, steps, gap, standings[0].level, standings[-1].level)


class Workspace:
    """Buffers last from one working set to the next: fresh pages cost more than their values."""

    def __init__(self, cache_bytes: int, threads: int) -> None:
        self._cache_bytes, self.threads = cache_bytes, threads
        self._buffers: dict[str, NDArray[Any]] = {}
        members, offsets = np.empty((2, PANEL), np.int64)
        self._packing = Packing(members, offsets, np.zeros(0, np.int32))

    def improve(
        self,
        space: Space,
        dual: Dual,
        chosen: Indices,
        goals: list[smo.Goal],
        cache: RowCache | None = None,
    ) -> tuple[list[int], NDArray[np.float64]]:
        """Run SMO towards each goal. Return the steps that each took, and the slots' residuals.

        There can be several goals only in a dense space with no cache.
        """
        members, dtype = dual.members[chosen], space.dtype
        width = max(goal.stop - goal.start for goal in goals)
        if space.layout is sweeps.DENSE and cache is None:
            allowed = self._cache_bytes // (width * dtype.itemsize)
            n_rows = min(width + smo.BATCH, max(allowed, 2 * smo.BATCH))
            rows = self._buffer("rows", n_rows * width, dtype)
            panels = self._buffer(
                "panels", width * (1 + space.points.width) + SQUARE * PANEL, dtype
            )
        else:
            rows = self._buffer("rows", width * width, dtype)
            panels = rows[:0]
            if cache:
                cache.write_block(chosen, rows)
            else:
                space.write_rows(members, np.arange(width) * width, members, rows, self.threads)
        room = smo.Room(
            row_of=np.empty(width, np.int64),
            batch=np.empty(2 * smo.BATCH, np.int64),
            vectors=self._buffer("vectors", smo.N_VECTORS * width, dtype),
            rows=rows,
            panels=panels,
        )
        residuals, steps = np.empty(len(chosen)), np.empty(len(goals), np.int64)
        table = space.formula, space.points, space.diagonal, self._packing
        smo.improve(*table, dual, chosen, members, np.array(goals), room, residuals, steps)
        return steps.tolist(), residuals

    def make_cache(self, space: Space, members: Indices, widest: int) -> RowCache:
        """A cache of rows, in what the widest working set leaves. A precomputed K is its own."""
        self._buffers.clear()
        left = max(self._cache_bytes - widest**2 * space.dtype.itemsize, 0)
        n_bytes = 0 if space.layout is sweeps.PRECOMPUTED else left
        return RowCache(space, members, n_bytes, self.threads)

    def _buffer(self, name: str, size: int, dtype: Any) -> NDArray[Any]:
        held = self._buffers.get(name)
        if held is None or len(held) < size or held.dtype != dtype:
            held = self._buffers[name] = np.empty(0)  # Freed first, so that both are never held.
            held = self._buffers[name] = aligned_empty(size, dtype)
        return held[:size]
