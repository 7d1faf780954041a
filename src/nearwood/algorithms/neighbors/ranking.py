"""Measuring rows exactly, and ranking them: by distance, and then by position in the table."""

from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import Memory, at, count, first_lanes, load_first, pointer

LANES = 16

Distances: TypeAlias = NDArray[np.float64]


class Neighbors(NamedTuple):
    """The k nearest rows of each query, nearest first: two arrays of shape (queries, k)."""

    distances: NDArray[np.float64]
    rows: NDArray[np.int64]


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
    """A kernel that sets distances[i] to the distance from Q[order[positions[i]]] to X[rows[i]]."""

    @kernel
    def measure_pairs(
        X: Any,
        Q: Any,
        weights: Memory,
        p: float,
        order: Memory,
        positions: Memory,
        rows: Memory,
        distances: Memory,
    ) -> None:
        for i in range(len(distances)):
            row, query = pointer(rows)[i], pointer(order)[pointer(positions)[i]]
            pointer(distances)[i] = measure(X, np.int64(row), Q, np.int64(query), weights, p)

    return measure_pairs


@kernel
def rank_table(table: Memory, first: int, distances: Memory, rows: Memory) -> None:
    """Rank each row of a table of distances, as the answer of query `first` and those after."""
    k, n_rows = rows.shape[1], table.shape[1]
    for i in range(len(table)):
        best, best_rows = at(distances, (first + i) * k), at(rows, (first + i) * k)
        measured, worst = at(table, i * n_rows), np.inf
        for row in range(n_rows):
            distance = measured[row]
            if distance < worst or row < k:
                distance = distance if distance < np.inf else np.inf  # NaN comes last.
                place = min(row, k - 1)
                while place and distance < best[place - 1]:
                    best[place], best_rows[place] = best[place - 1], best_rows[place - 1]
                    place -= 1
                best[place], best_rows[place] = distance, row
                worst = best[min(row, k - 1)]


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
    order: Memory,
    positions: Memory,
    candidates: Memory,
    measures: Memory,
    distances: Memory,
    rows: Memory,
    is_left: Memory,
) -> None:
    """Answer each query of a grouped log that has k candidates or more. It overwrites the log."""
    owners, found, measured = pointer(positions), pointer(candidates), pointer(measures)
    k, stop = rows.shape[1], np.int64(0)
    while stop < len(measures):
        start, owner = stop, owners[stop]
        while stop < len(measures) and owners[stop] == owner:
            measured[stop] = measured[stop] if measured[stop] < np.inf else np.inf
            stop += 1
        query = pointer(order)[owner]
        best, best_rows = at(distances, query * k), at(rows, query * k)
        pointer(is_left)[query] = stop - start < k
        while True:  # The cost is quadratic, so a long list meets the k best a part at a time.
            size = min(stop - start, 2 * k + 32)
            _place_by_rank(at(measured, start), at(found, start), size, best, best_rows, k)
            if start + size == stop:
                break
            start += size - k
            for j in range(k):
                measured[start + j], found[start + j] = best[j], best_rows[j]


@kernel
def keep_within(
    positions: Memory, rows: Memory, distances: Memory, first: int, radii: Memory, sizes: Memory
) -> int:
    """Move to the front the logged rows that are within the radius of their query, and count them.

    `radii` and `sizes` begin at position `first`.
    """
    found, measured, n_kept = pointer(rows), pointer(distances), 0
    for i in range(len(rows)):
        query = pointer(positions)[i] - first
        is_near = measured[i] <= pointer(radii)[query]
        found[n_kept], measured[n_kept] = found[i], measured[i]
        pointer(sizes)[query] += is_near
        n_kept += is_near
    return n_kept
