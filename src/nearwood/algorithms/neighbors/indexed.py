"""Search through an index: it proposes candidates, which are then measured and ranked."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.neighborhoods import Neighborhoods, Part
from nearwood.algorithms.neighbors.ranking import (
    Distances,
    Neighbors,
    empty_neighbors,
    keep_within,
    pair_measurer,
    rank_groups,
    tabulator,
)
from nearwood.algorithms.neighbors.scan import Scan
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

    propose(shortlist, start, stop) logs the candidates of order[start:stop], or of as many as fit,
    each query's together. It returns the position that it reached and the number of entries.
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
        # A shortlist costs about k * k for each query, which may be more than the scan.
        is_long = k > 128 and k * k > self.n_rows * (len(self._weights) + 24)
        if is_long or (index := self._index(attempt, len(Q), k, threads)) is None:
            return super().nearest(Q, k, threads)
        found, batch = empty_neighbors(len(Q), k), index.prepare(Q, threads)
        measure, is_left = self._measurer(Q, batch.order), np.ones(len(Q), bool)

        def rank(_: slice, positions: Any, rows: Any) -> None:
            rank_groups(batch.order, positions, rows, measure(positions, rows), *found, is_left)

        _propose(batch, k, None, rank, threads)
        if len(left := is_left.nonzero()[0]):
            found.distances[left], found.rows[left] = self.nearest(Q[left], k, threads, attempt + 1)
        return found

    def within(
        self, Q: Any, radii: NDArray[np.float64], threads: int, attempt: int = 0
    ) -> Neighborhoods:
        if (index := self._index(attempt, len(Q), 0, threads)) is None:
            return super().within(Q, radii, threads)
        batch, parts = index.prepare(Q, threads), []
        measure, is_left = self._measurer(Q, batch.order), np.ones(len(Q), bool)

        def keep(served: slice, positions: Any, logged: Any) -> None:
            queries = batch.order[served]
            rows = _in_table_order(positions - served.start, logged, len(queries), self.n_rows)
            distances, sizes = measure(positions, rows), np.zeros(len(queries), np.int64)
            size = keep_within(positions, rows, distances, served.start, radii[queries], sizes)
            parts.append(Part(queries, sizes, rows[:size], distances[:size]))
            is_left[queries] = False

        with np.errstate(over="ignore"):
            keys = (self._key_of(radii)[batch.order] * batch.scale).astype(np.float32)
        _propose(batch, 0, keys, keep, threads)
        if len(left := is_left.nonzero()[0]):
            rest = self.within(Q[left], radii[left], threads, attempt + 1)
            rows = rest.rows.astype(np.int32)
            parts.append(Part(left.astype(np.int32), rest.sizes, rows, rest.distances))
        return Neighborhoods.join(parts, len(Q), threads)

    def _measurer(self, Q: Any, order: Any) -> Callable[[Any, Any], Distances]:
        """A function that gives the distance of each (position in `order`, row)."""
        measure_pairs, exact = pair_measurer(self._measure), self._for_kernels(Q)

        def measure(positions: Any, rows: Any) -> Distances:
            distances = np.empty(len(rows))
            measure_pairs(self._X, exact, self._weights, self._p, order, positions, rows, distances)
            return distances

        return measure


def _in_table_order(owners: Any, rows: Any, n_owners: int, n_rows: int) -> NDArray[np.int32]:
    """Each owner's rows in rising order, by one sort of whole numbers, as narrow as they can be."""
    shift = n_rows.bit_length()
    pairs = owners.astype(np.int32 if n_owners << shift < 2**31 else np.int64, copy=False) << shift
    pairs |= rows
    pairs.sort()
    pairs &= (1 << shift) - 1
    return pairs.astype(np.int32, copy=False)


def _propose(batch: Batch, k: int, keys: Any, use: Callable[..., None], threads: int) -> None:
    """Call use(a range of positions, their log's positions, its rows). `keys` are of the radii."""
    n_queries, patience = len(batch.order), batch.patience
    if n_queries == 0:
        return
    limits = np.full(n_queries + GROUP, np.inf, np.float32)
    if keys is not None:
        limits[:n_queries] = keys
        if keys.min() > (4 * batch.margins.slack) ** 2:
            patience = math.inf  # The candidates are mostly answers, however many they are.

    def run(start: int, stop: int) -> None:
        capacity = GROUP * (8 * k + 256) + 2 * (stop - start) * (k + 4)
        shortlist, end = new_shortlist(k, capacity, batch.margins, limits), stop
        while start < stop:
            check_interrupt()
            reached, count = batch.propose(shortlist, start, end)
            if reached > start:
                use(slice(start, reached), shortlist.positions[:count], shortlist.rows[:count])
                start, end = reached, stop
            elif shortlist.capacity > GROUP * patience:
                return
            elif shortlist.capacity < _LARGE_LOG or end == start + 1:
                shortlist = new_shortlist(k, 4 * shortlist.capacity, batch.margins, limits)
            else:
                end = start + (min(end - start, GROUP) + 3) // 4

    step = n_queries
    if batch.cycles is not None:
        step = _task_size(n_queries, batch.cycles + 200 * k, threads)
    run_in_blocks(run, n_rows=n_queries, block_rows=step, threads=threads)


def _task_size(n_queries: int, cycles: float, threads: int) -> int:
    """The same number of tasks for each thread: one for a small job, and more as it grows."""
    total = n_queries * cycles
    n_tasks = min(threads, max(1, int(total / _LEAST_TASK_CYCLES)))
    wanted = max(
        min(total / _USUAL_TASK_CYCLES, 6 * threads), total / _TASK_CYCLES, n_queries / 8192
    )
    rounds = int(min(wanted / n_tasks, math.ceil(n_queries / GROUP / n_tasks)))
    size = -(-n_queries // (n_tasks * max(1, rounds)))
    return round_up(size, GROUP if rounds > 3 else 4)
