"""The answer of a radius search: any number of rows for each query."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.ranking import Distances, Neighbors
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import Memory, at, pointer
from nearwood.runtime.threads import each, run_in_blocks

_PAIRS_IN_A_TASK = 1 << 15


class Part(NamedTuple):
    """The rows of some queries, one query's after another's."""

    queries: NDArray[np.int32]
    sizes: NDArray[np.int64]
    rows: NDArray[np.int32]
    distances: Distances


class Neighborhoods(NamedTuple):
    """Query i has the rows from starts[i] to starts[i + 1]."""

    distances: Distances
    rows: NDArray[np.int64]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, found: "Neighbors | Neighborhoods") -> "Neighborhoods":
        """Either kind of answer, as this kind."""
        if isinstance(found, Neighborhoods):
            return found
        starts = np.arange(0, found.rows.size + 1, found.rows.shape[1])
        return cls(found.distances.ravel(), found.rows.ravel(), starts)

    @classmethod
    def in_table(cls, table: Distances, radii: Distances) -> "Neighborhoods":
        """The columns of each row of a table that are within that row's radius."""
        starts, is_near = np.zeros(len(table) + 1, np.int64), table <= radii[:, None]
        size = np.count_nonzero(is_near) + 1
        distances, rows = np.empty(size), np.empty(size, np.int64)
        _pick(table, is_near, distances, rows, starts)
        return cls(distances[:-1], rows[:-1], starts)

    @classmethod
    def chain(cls, runs: list["Neighborhoods"]) -> "Neighborhoods":
        """From the answers to consecutive runs of queries."""
        if len(runs) == 1:
            return runs[0]
        starts = np.concatenate([[0], *(run.sizes for run in runs)]).cumsum()
        distances, rows, _ = zip(*runs, strict=True)
        return cls(np.concatenate(distances), np.concatenate(rows), starts)

    @classmethod
    def join(cls, parts: list[Part], n_queries: int, threads: int) -> "Neighborhoods":
        """From parts that hold each query once."""
        starts = np.zeros(n_queries + 1, np.int64)
        for part in parts:
            starts[1:][part.queries] = part.sizes
        starts = starts.cumsum()
        whole = cls(np.empty(starts[-1]), np.empty(starts[-1], np.int64), starts)
        threads = min(threads, 1 + len(whole.rows) // _PAIRS_IN_A_TASK)
        each(lambda part: _place(*part, *whole), parts, threads)
        return whole

    @property
    def n_queries(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> NDArray[np.int64]:
        """How many rows each query has."""
        return self.starts[1:] - self.starts[:-1]

    def owners(self) -> NDArray[np.int64]:
        """The query of each neighbour."""
        return np.arange(self.n_queries).repeat(self.sizes)

    def only(self, kept: NDArray[np.bool_]) -> "Neighborhoods":
        """The neighbours that a mask picks."""
        places = kept.nonzero()[0]
        starts = places.searchsorted(self.starts)
        return Neighborhoods(self.distances.take(places), self.rows.take(places), starts)

    def nearest_first(self, threads: int) -> "Neighborhoods":
        """Each query's rows by distance, keeping their order in a tie."""
        found = Neighborhoods(self.distances.copy(), self.rows.copy(), self.starts)

        def sort(start: int, stop: int) -> None:
            starts = self.starts[start : stop + 1]
            pairs = slice(starts[0], starts[-1])
            _sort_each(found.distances[pairs], found.rows[pairs], starts - starts[0])

        step = 1 + _PAIRS_IN_A_TASK * self.n_queries // (1 + len(self.rows))
        run_in_blocks(sort, n_rows=self.n_queries, block_rows=step, threads=threads)
        return found

    def first(self, k: int) -> Neighbors:
        """The first k rows of each query, which has at least so many."""
        places = self.starts[:-1, None] + np.arange(k)
        return Neighbors(self.distances.take(places), self.rows.take(places))

    def split(self, values: NDArray[Any]) -> NDArray[np.object_]:
        """A value for each neighbour, as one array for each query."""
        parts = [values[start:stop] for start, stop in pairwise(self.starts.tolist())]
        return np.fromiter(parts, object, self.n_queries)


def _sort_each(distances: Distances, rows: NDArray[np.int64], starts: NDArray[np.int64]) -> None:
    """Sort each query's rows by distance, in place and stably.

    NumPy sorts whole numbers five times faster than it sorts stably. So each row becomes one: its
    query, the leading bits of its distance, and its place. That seldom leaves anything to do.
    """
    sizes = starts[1:] - starts[:-1]
    owners = np.arange(len(sizes)).repeat(sizes)

    def is_sorted() -> bool:
        return not ((distances[1:] < distances[:-1]) & (owners[1:] == owners[:-1])).any()

    def arrange(order: Any) -> None:
        distances[:], rows[:] = distances.take(order), rows.take(order)

    if is_sorted():
        return
    owner_bits, place_bits = len(sizes).bit_length(), int(sizes.max()).bit_length()
    firsts = starts[:-1].repeat(sizes)
    keys = np.abs(distances).view(np.int64) >> owner_bits + place_bits << place_bits
    keys |= owners << 63 - owner_bits
    keys |= np.arange(len(keys)) - firsts
    keys.sort()
    arrange(firsts + (keys & (1 << place_bits) - 1))
    if not is_sorted():
        arrange(np.lexsort((distances, owners)))


@kernel
def _pick(table: Memory, is_near: Memory, distances: Memory, rows: Memory, starts: Memory) -> None:
    """Every cell is written, so that no branch depends on it; the last needs a place to spare."""
    width, size = table.shape[1], 0
    for query in range(len(table)):
        measured, wanted = at(table, query * width), at(is_near, query * width)
        for row in range(width):
            pointer(distances)[size], pointer(rows)[size] = measured[row], row
            size += wanted[row]
        starts[query + 1] = size


@kernel
def _place(
    queries: Memory,
    sizes: Memory,
    found: Memory,
    measured: Memory,
    distances: Memory,
    rows: Memory,
    starts: Memory,
) -> None:
    first = 0
    for i in range(len(queries)):
        place = starts[queries[i]] - first
        for j in range(first, first + sizes[i]):
            pointer(distances)[place + j] = pointer(measured)[j]
            pointer(rows)[place + j] = pointer(found)[j]
        first += sizes[i]
