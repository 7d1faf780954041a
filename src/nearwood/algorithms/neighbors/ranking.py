"""Measuring rows exactly, and ranking them: by distance, and then by position in the table."""

from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import Memory, at, count, first_lanes, load_first

LANES = 16
NO_ROW = 2**62  # In a place that is not yet filled: it loses every tie.


class Neighbors(NamedTuple):
    """The k nearest rows of each query, nearest first: two arrays of shape (queries, k)."""

    distances: NDArray[np.float64]
    rows: NDArray[np.int64]

    def owners(self) -> NDArray[np.int64]:
        """The query of each neighbour, in flat order."""
        return np.arange(len(self.rows)).repeat(self.rows.shape[1])

    @property
    def n_queries(self) -> int:
        return len(self.rows)


class Neighborhoods(NamedTuple):
    """Any number of rows for each query: query i has those from starts[i] to starts[i + 1]."""

    distances: NDArray[np.float64]
    rows: NDArray[np.int64]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, owners: NDArray[Any], rows: Any, distances: Any, n_queries: int) -> "Neighborhoods":
        """From pairs that are in order of their query."""
        starts = np.searchsorted(owners, np.arange(n_queries + 1))
        return cls(distances, rows.astype(np.int64, copy=False), starts)

    @classmethod
    def join(cls, parts: list[tuple[Any, Any, Any]], n_queries: int) -> "Neighborhoods":
        """From (queries, rows, distances) of pairs, each query's being together in one part."""
        counts = np.zeros(n_queries + 1, np.int64)
        for owners, _, _ in parts:
            _count_owners(owners.astype(np.int32, copy=False), counts[1:])
        starts = counts.cumsum()
        whole = cls(np.empty(starts[-1]), np.empty(starts[-1], np.int64), starts)
        cursors = starts.copy()
        for owners, rows, distances in parts:
            pairs = owners.astype(np.int32, copy=False), rows.astype(np.int32, copy=False)
            _place(*pairs, distances, cursors, whole.rows, whole.distances)
        return whole

    def owners(self) -> NDArray[np.int64]:
        """The query of each neighbour."""
        return np.arange(self.n_queries).repeat(np.diff(self.starts))

    @property
    def n_queries(self) -> int:
        return len(self.starts) - 1

    def only(self, kept: NDArray[np.bool_]) -> "Neighborhoods":
        """The neighbours that a mask picks."""
        return self.of(self.owners()[kept], self.rows[kept], self.distances[kept], self.n_queries)

    def nearest_first(self) -> "Neighborhoods":
        """Each query's rows by distance, keeping their order in a tie."""
        order = np.lexsort((self.distances, self.owners()))
        return Neighborhoods(self.distances[order], self.rows[order], self.starts)

    def split(self, values: NDArray[Any]) -> NDArray[np.object_]:
        """A value for each neighbour, as one array for each query."""
        starts = self.starts.tolist()
        parts = (values[start:stop] for start, stop in pairwise(starts))
        return np.fromiter(parts, object, self.n_queries)


def empty_neighbors(n_queries: int, k: int) -> Neighbors:
    """Room for an answer."""
    return Neighbors(np.empty((n_queries, k)), np.empty((n_queries, k), np.int64))


@cache
def tabulator(measure: Compiled) -> Compiled:
    """A kernel that sets table[i, row] to the distance of Q[i], for rows in a range."""

    @kernel
    def tabulate(
        X: Any, Q: Any, weights: Memory, p: float, table: Memory, start: int, stop: int
    ) -> None:
        for block in range(start, stop, 64):  # The rows stay in the cache for all the queries.
            for i in range(len(table)):
                distances = at(table, i * table.shape[1])
                for row in range(block, min(block + 64, stop)):
                    distances[row] = measure(X, row, Q, i, weights, p)

    return tabulate


@cache
def pair_measurer(measure: Compiled) -> Compiled:
    """A kernel that sets distances[i] to the distance from Q[queries[i]] to X[rows[i]]."""

    @kernel
    def measure_pairs(
        X: Any, Q: Any, weights: Memory, p: float, queries: Memory, rows: Memory, distances: Memory
    ) -> None:
        for i in range(len(distances)):
            distances[i] = measure(X, np.int64(rows[i]), Q, np.int64(queries[i]), weights, p)

    return measure_pairs


@inlined
def _clear(distances: Memory, rows: Memory, k: int) -> None:
    for place in range(k):
        distances[place], rows[place] = np.inf, NO_ROW


@inlined
def _insert(distances: Memory, rows: Memory, k: int, distance: float, row: int) -> None:
    """Offer a row to a sorted list of the k best."""
    place = k
    while place and (
        (distance < distances[place - 1])
        | ((distance == distances[place - 1]) & (row < rows[place - 1]))
    ):
        if place < k:
            distances[place], rows[place] = distances[place - 1], rows[place - 1]
        place -= 1
    if place < k:
        distances[place], rows[place] = distance, row


@kernel
def rank_table(table: Memory, first: int, distances: Memory, rows: Memory) -> None:
    """Rank each row of a table of distances, as the answer of query `first` and those after."""
    k, n_rows = rows.shape[1], table.shape[1]
    for i in range(len(table)):
        best, best_rows = at(distances, (first + i) * k), at(rows, (first + i) * k)
        _clear(best, best_rows, k)
        measured, worst = at(table, i * n_rows), np.inf
        for row in range(n_rows):
            if measured[row] < worst or row < k:
                distance = measured[row] if measured[row] < np.inf else np.inf  # NaN comes last.
                _insert(best, best_rows, k, distance, row)
                worst = best[k - 1]


@kernel
def group_pairs(
    order: Memory,
    first: int,
    positions: Memory,
    logged: Memory,
    starts: Memory,
    queries: Memory,
    rows: Memory,
) -> None:
    """Sort logged rows by counting, so that those of order[first + i] begin at starts[i].

    `starts` comes as zeros, with one entry to spare.
    """
    for i in range(len(rows)):
        starts[positions[i] - first + 2] += 1
    for i in range(2, len(starts)):
        starts[i] += starts[i - 1]
    for i in range(len(rows)):
        place = starts[positions[i] - first + 1]
        queries[place], rows[place] = order[positions[i]], logged[i]
        starts[positions[i] - first + 1] = place + 1


@inlined
def _place_by_rank(
    measured: Memory, found: Memory, size: int, distances: Memory, rows: Memory, k: int
) -> None:
    """A row's rank is the number of rows that beat it; counting them needs no branch."""
    for i in range(size):
        distance, row, rank = measured[i], found[i], 0
        for j in range(0, size, LANES):
            others = load_first(measured, j, size - j, LANES)
            is_earlier = load_first(found, j, size - j, LANES) < row
            beats = (others < distance) | ((others == distance) & is_earlier)
            rank += count(beats & first_lanes(size - j, LANES))
        if rank < k:
            distances[rank], rows[rank] = distance, row


@kernel
def rank_groups(
    served: Memory, starts: Memory, found: Memory, measured: Memory, distances: Memory, rows: Memory
) -> None:
    """Rank grouped rows as the answers of the queries in `served`. It overwrites its input."""
    k = rows.shape[1]
    for i in range(len(measured)):
        measured[i] = measured[i] if measured[i] < np.inf else np.inf
    for i in range(len(served)):
        best, best_rows = at(distances, served[i] * k), at(rows, served[i] * k)
        start, stop = starts[i], starts[i + 1]
        if stop - start < k:
            _clear(best, best_rows, k)
        while True:  # The cost is quadratic, so a long list meets the k best a part at a time.
            size = min(stop - start, 2 * k + 32)
            _place_by_rank(at(measured, start), at(found, start), size, best, best_rows, k)
            if start + size == stop:
                break
            start += size - k
            for j in range(k):
                measured[start + j], found[start + j] = best[j], best_rows[j]


@kernel
def _count_owners(owners: Memory, counts: Memory) -> None:
    for owner in owners:
        counts[owner] += 1


@kernel
def _place(
    owners: Memory,
    found: Memory,
    measured: Memory,
    cursors: Memory,
    rows: Memory,
    distances: Memory,
) -> None:
    for i in range(len(owners)):
        place = cursors[owners[i]]
        rows[place], distances[place], cursors[owners[i]] = found[i], measured[i], place + 1
