"""Search through an index: it proposes candidates, which are then measured and ranked."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.ranking import (
    Neighborhoods,
    Neighbors,
    empty_neighbors,
    group_pairs,
    pair_measurer,
    rank_groups,
    tabulator,
)
from nearwood.algorithms.neighbors.scan import Scan, is_too_many_to_insert
from nearwood.algorithms.neighbors.shortlist import GROUP, Margins, Shortlist, new_shortlist
from nearwood.runtime.buffers import round_up
from nearwood.runtime.jit import Compiled
from nearwood.runtime.threads import check_interrupt, run_in_blocks

_LARGE_LOG = 1 << 21  # Entries. A log that overflows at this size takes fewer queries at a time.
_TASK_CYCLES = 1e8  # At most, roughly: Ctrl-C is heard between tasks.
_USUAL_TASK_CYCLES = 2e6
_LEAST_TASK_CYCLES = 5e5  # Less would not pay for waking a thread.


class Batch(NamedTuple):
    """Queries as an index has prepared them.

    propose(shortlist, start, stop) logs the candidates of order[start:stop], or of as many as fit.
    It returns the position that it reached and the number of entries.
    """

    order: NDArray[np.int32]  # The queries that the index can serve, near ones together.
    propose: Callable[[Shortlist, int, int], tuple[int, int]]
    margins: Margins
    cycles: float | None  # A rough cost of one query; None if `propose` uses the threads itself.
    scale: float = 1.0  # The index's keys, over the metric's.
    patience: float = math.inf  # With more candidates a query, the next index would do better.


class Index(Protocol):
    def prepare(self, Q: Any, threads: int) -> Batch: ...


class PassOn:
    """An index that leaves every query to the next."""

    def prepare(self, Q: Any, threads: int) -> Batch:
        return Batch(np.zeros(0, np.int32), lambda _, start, stop: (stop, 0), Margins(1.0), 1.0)


class IndexedScan(Scan):
    """A scan by a compiled measure, with indexes to try first.

    A query that one index cannot serve goes to the next *attempt*, and at last to the scan.
    """

    least_queries = 16

    def __init__(self, X: Any, measure: Compiled, weights: NDArray[np.float64], p: float) -> None:
        self.n_rows, self._X = len(X), self._for_kernels(X)
        self._measure, self._weights, self._p = measure, weights, p

    @abstractmethod
    def _for_kernels(self, X: Any) -> Any:
        """Rows or queries as the measure takes them."""

    @abstractmethod
    def _index(self, attempt: int, n_queries: int, k: int, threads: int) -> Index | None:
        """An index for k neighbours (0 for a radius), if one is worth having."""

    @abstractmethod
    def _key_of(self, radii: NDArray[np.float64]) -> NDArray[np.float64]:
        """The rough key of a distance."""

    def tabulate(self, Q: Any, start: int, stop: int, threads: int) -> NDArray[np.float64]:
        table = np.empty((stop - start, self.n_rows))
        arguments = self._X, self._for_kernels(Q[start:stop]), self._weights, self._p, table
        step = max(64, (1 << 20) // (len(table) * (len(self._weights) + 16)))
        tabulate = tabulator(self._measure)
        run_in_blocks(tabulate, *arguments, n_rows=self.n_rows, block_rows=step, threads=threads)
        return table

    def nearest(self, Q: Any, k: int, threads: int, attempt: int = 0) -> Neighbors:
        if is_too_many_to_insert(k, self.n_rows):
            return super().nearest(Q, k, threads)
        if (index := self._index(attempt, len(Q), k, threads)) is None:
            return super().nearest(Q, k, threads)
        found, exact = empty_neighbors(len(Q), k), self._for_kernels(Q)

        def rank(served: Any, starts: Any, queries: Any, rows: Any) -> None:
            rank_groups(served, starts, rows, self._distances(exact, queries, rows), *found)

        left = _propose(index.prepare(Q, threads), len(Q), k, None, rank, threads)
        if len(left):
            found.distances[left], found.rows[left] = self.nearest(Q[left], k, threads, attempt + 1)
        return found

    def within(
        self, Q: Any, radii: NDArray[np.float64], threads: int, attempt: int = 0
    ) -> Neighborhoods:
        if (index := self._index(attempt, len(Q), 0, threads)) is None:
            return super().within(Q, radii, threads)
        exact, parts = self._for_kernels(Q), []

        def keep(served: Any, starts: Any, queries: Any, rows: Any) -> None:
            pairs = queries.astype(np.int64) << 32 | rows
            pairs.sort()
            queries, rows = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
            distances = self._distances(exact, queries, rows)
            near = distances <= radii[queries]
            parts.append((queries[near], rows[near], distances[near]))

        with np.errstate(over="ignore"):
            keys = self._key_of(radii)
        left = _propose(index.prepare(Q, threads), len(Q), 0, keys, keep, threads)
        if len(left):
            rest = self.within(Q[left], radii[left], threads, attempt + 1)
            parts.append((left[rest.owners()], rest.rows, rest.distances))
        return Neighborhoods.join(parts, len(Q))

    def _distances(self, Q: Any, queries: Any, rows: Any) -> NDArray[np.float64]:
        distances = np.empty(len(rows))
        pair_measurer(self._measure)(self._X, Q, self._weights, self._p, queries, rows, distances)
        return distances


def _propose(
    batch: Batch, n_queries: int, k: int, keys: Any, use: Callable[..., None], threads: int
) -> NDArray[np.int64]:
    """Call use(served, starts, queries, rows) on grouped candidates; return the queries left."""
    order, patience = batch.order, batch.patience
    if len(order) == 0:
        return np.arange(n_queries)
    limits = np.full(len(order) + GROUP, np.inf, np.float32)
    if keys is not None:
        with np.errstate(over="ignore"):
            limits[: len(order)] = keys[order] * batch.scale
        if limits.min() > (4 * batch.margins.slack) ** 2:
            patience = math.inf  # The candidates are mostly answers, however many they are.
    is_left = np.ones(n_queries, bool)

    def run(start: int, stop: int) -> None:
        capacity = GROUP * (8 * k + 256) + 2 * (stop - start) * (k + 4)
        shortlist, end = new_shortlist(k, capacity, batch.margins, limits), stop
        while start < stop:
            check_interrupt()
            reached, count = batch.propose(shortlist, start, end)
            if reached > start:
                served, starts = order[start:reached], np.zeros(reached - start + 2, np.int64)
                pairs = np.empty(count, np.int32), np.empty(count, np.int32)
                group_pairs(order, start, shortlist.positions, shortlist.rows, starts, *pairs)
                use(served, starts, *pairs)
                is_left[served] = False
                start, end = reached, stop
            elif shortlist.capacity > GROUP * patience:
                return
            elif shortlist.capacity < _LARGE_LOG or end == start + 1:
                shortlist = new_shortlist(k, 4 * shortlist.capacity, batch.margins, limits)
            else:
                end = start + (min(end - start, GROUP) + 3) // 4

    step = len(order)
    if batch.cycles is not None:
        step = _task_size(len(order), batch.cycles + 200 * k, threads)
    run_in_blocks(run, n_rows=len(order), block_rows=step, threads=threads)
    return np.flatnonzero(is_left)


def _task_size(n_queries: int, cycles: float, threads: int) -> int:
    """The same number of tasks for each thread: one for a small job, and more as it grows."""
    total = n_queries * cycles
    n_tasks = min(threads, max(1, int(total / _LEAST_TASK_CYCLES)))
    wanted = max(
        min(total / _USUAL_TASK_CYCLES, 6 * threads), total / _TASK_CYCLES, n_queries / 8192
    )
    rounds = int(min(wanted, n_queries / GROUP) / n_tasks)
    size = -(-n_queries // (n_tasks * max(1, rounds)))
    return round_up(size, GROUP if rounds > 3 else 4)
