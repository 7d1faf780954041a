"""Sparse rows: an inverted index lists, for each column, the rows that have a value in it.

Each metric is a part that depends on one row alone, less a sum over the columns that both have:

    |q - x|**2 = |q|**2 + |x|**2 - sum of 2 q x
    |q - x|_1  = |q|_1 + |x|_1 - sum of (|q| + |x| - |q - x|)
    cosine     = 1 - sum of q x, for rows of length 1

These forms cancel, so they only give keys. The candidates are measured by merging the two rows.
"""

import math
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.algorithms.neighbors.distances import cosine_from
from nearwood.algorithms.neighbors.indexed import Batch, Index, IndexedScan
from nearwood.algorithms.neighbors.metrics import Metric
from nearwood.algorithms.neighbors.shortlist import (
    FLOOR,
    FULL,
    TILE,
    Margins,
    Shortlist,
    make_room,
    offer,
    open_query,
    sift,
)
from nearwood.runtime.buffers import aligned_zeros, round_up
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    bits,
    convert,
    count_bits,
    first_lanes,
    load,
    maximum,
    pointer,
    pointers,
    splat,
    store,
)

_LARGEST_LENGTH = 1e150  # Past it, a key may overflow where the distance does not.


class Rows(NamedTuple):
    """SparseRows, as kernels take them."""

    values: Memory
    columns: Memory
    starts: Memory


def to_sparse(X: Matrix) -> SparseRows:
    """X as sparse rows."""
    if isinstance(X, SparseRows):
        return X
    rows, columns = np.nonzero(X)
    starts = np.searchsorted(rows, np.arange(len(X) + 1))
    values = X[rows, columns].astype(np.float64)
    return SparseRows(values, columns.astype(np.int32), starts, X.shape[1])


def _merging(name: str) -> Compiled:
    is_cosine, is_manhattan, takes_root = name == "cosine", name == "manhattan", name == "euclidean"

    @inlined
    def measure(X: Rows, row: int, Q: Rows, query: int, weights: Memory, p: float) -> float:
        rows, queries = pointers(X), pointers(Q)
        i, i_end, j, j_end = X.starts[row], X.starts[row + 1], Q.starts[query], Q.starts[query + 1]
        total = square = other_square = 0.0
        while i < i_end or j < j_end:
            one = rows.columns[i] if i < i_end else 1 << 31
            other = queries.columns[j] if j < j_end else 1 << 31
            x = rows.values[i] if one <= other else 0.0
            q = queries.values[j] if other <= one else 0.0
            i, j = i + (one <= other), j + (other <= one)
            total += x * q if is_cosine else abs(x - q) if is_manhattan else (x - q) * (x - q)
            square, other_square = square + x * x, other_square + q * q
        if is_cosine:
            return cosine_from(total, square, other_square)
        return math.sqrt(total) if takes_root else total

    return measure


_MEASURES = {name: _merging(name) for name in ("cosine", "manhattan", "euclidean", "sqeuclidean")}


class SparseSearch(IndexedScan):
    def __init__(self, X: SparseRows, metric: Metric) -> None:
        self._rows, self._name = X, metric.name
        super().__init__(X, _MEASURES[metric.name], np.ones(len(X.values) // len(X) * 16), 2.0)

    def _for_kernels(self, X: SparseRows) -> Rows:
        return Rows(X.values, X.columns, X.starts)

    def _key_of(self, radii: NDArray[np.float64]) -> NDArray[np.float64]:
        return radii**2 if self._name == "euclidean" else radii

    def _index(self, attempt: int, n_queries: int, k: int, threads: int) -> Index | None:
        return None if attempt else self._inverted

    @cached_property
    def _inverted(self) -> "InvertedIndex":
        return InvertedIndex(self._rows, self._name)


class InvertedIndex:
    def __init__(self, X: SparseRows, name: str) -> None:
        self._name, self._n_rows, self._used = name, len(X), None
        if X.n_columns > len(X.values) + (1 << 20):  # Hashed features: most columns are empty.
            self._used = np.append(np.unique(X.columns), X.n_columns)
        values, own_parts = self._split(X)
        self._own_parts = aligned_zeros(round_up(len(X), TILE), np.float64)
        self._own_parts[: len(X)] = own_parts * (name != "cosine")
        self._is_sound = bool(own_parts.max() < _LARGEST_LENGTH)
        columns = self._renumber(X.columns)
        starts = np.zeros((X.n_columns if self._used is None else len(self._used)) + 2, np.int64)
        self._postings = Rows(np.empty(len(values)), np.empty(len(values), np.int32), starts)
        _invert(Rows(values, columns, X.starts), self._postings)

    def _split(self, X: SparseRows) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The values that enter the sum over shared columns, and each row's own part."""
        owners = X.row_numbers()
        with np.errstate(over="ignore", divide="ignore"):
            terms = np.abs(X.values) if self._name == "manhattan" else X.values**2
            lengths = np.bincount(owners, terms, len(X)).astype(np.float64, copy=False)
            if self._name != "cosine":
                return X.values, lengths
            return X.values * np.where(lengths > 0, lengths**-0.5, 0)[owners], np.ones(len(X))

    def _renumber(self, columns: NDArray[np.int32]) -> NDArray[np.int32]:
        if self._used is None:
            return columns
        places = np.searchsorted(self._used, columns)
        return np.where(self._used[places] == columns, places, len(self._used) - 1).astype(np.int32)

    def prepare(self, Q: SparseRows, threads: int) -> Batch:
        values, own_parts = self._split(Q)
        queries = Rows(values, self._renumber(Q.columns), Q.starts)
        order = np.flatnonzero((own_parts < _LARGEST_LENGTH) & self._is_sound).astype(np.int32)
        accumulate = _accumulator(self._name == "manhattan", self._name == "cosine")
        rows = self._postings, self._own_parts, self._n_rows
        lanes = np.arange(TILE, dtype=np.int32)

        def propose(shortlist: Shortlist, start: int, stop: int) -> tuple[int, int]:
            sums, keys = aligned_zeros(len(self._own_parts), np.float64), np.empty(TILE, np.float32)
            scratch = sums, keys, lanes, np.empty(TILE, np.int32)
            return accumulate(*rows, queries, own_parts, order, shortlist, *scratch, start, stop)

        return Batch(order, propose, Margins(1 + 1e-5), 4 * self._n_rows + 2000)


@kernel
def _invert(X: Rows, postings: Rows) -> None:
    """Transpose by counting. `postings.starts` comes as zeros, with one entry to spare."""
    starts = postings.starts
    for column in X.columns:
        starts[column + 2] += 1
    for column in range(2, len(starts)):
        starts[column] += starts[column - 1]
    for row in range(len(X.starts) - 1):
        for i in range(X.starts[row], X.starts[row + 1]):
            place = starts[X.columns[i] + 1]
            postings.values[place], postings.columns[place] = X.values[i], row
            starts[X.columns[i] + 1] = place + 1


@cache
def _accumulator(is_manhattan: bool, is_cosine: bool) -> Compiled:
    @inlined
    def add_posting(postings: Rows, place: int, q: float, sums: Memory) -> None:
        x = postings.values[place]
        shared = abs(q) + abs(x) - abs(q - x) if is_manhattan else (q if is_cosine else 2 * q) * x
        sums[postings.columns[place]] += shared

    @inlined
    def add_shared(postings: Rows, Q: Rows, query: int, sums: Memory) -> None:
        for i in range(Q.starts[query], Q.starts[query + 1]):
            first, end = postings.starts[Q.columns[i]], postings.starts[Q.columns[i] + 1]
            q, rest = Q.values[i], end - (end - first & 3)
            for place in range(first, rest, 4):  # A fifth faster than one at a time.
                for j in range(4):
                    add_posting(postings, place + j, q, sums)
            for place in range(rest, end):
                add_posting(postings, place, q, sums)

    @kernel
    def accumulate(
        postings: Rows,
        row_parts: Memory,
        n_rows: int,
        Q: Rows,
        query_parts: Memory,
        order: Memory,
        whole_shortlist: Shortlist,
        sums: Memory,
        keys: Memory,
        lanes: Memory,
        rows: Memory,
        start: int,
        stop: int,
    ) -> tuple[int, Any]:
        shortlist, count = pointers(whole_shortlist), np.int64(0)
        for position in range(start, stop):
            query, settled, n_strangers = order[position], count, 0
            own, n_terms = query_parts[query], Q.starts[query + 1] - Q.starts[query]
            shortlist.margins[FLOOR] = 1e-36 + 1e-14 * (n_terms + 100) * own
            open_query(shortlist, position, 0)
            add_shared(pointers(postings), pointers(Q), query, pointer(sums))
            for first in range(0, n_rows, TILE):
                shared = load(sums, first, TILE)
                store(sums, first, splat(0.0, TILE))
                rough = own - shared if is_cosine else load(row_parts, first, TILE) + own - shared
                chosen = bits(rough <= shortlist.limits[position])
                if not chosen:
                    continue
                chosen &= bits(first_lanes(n_rows - first, TILE))
                if is_cosine:  # Rows that share no column tie at 1: only the first k can count.
                    strangers = chosen & bits(shared == 0)
                    chosen ^= strangers if n_strangers >= shortlist.k > 0 else 0
                    n_strangers += count_bits(strangers)
                count = make_room(shortlist, settled, count)
                if count == FULL:
                    return position, settled
                store(keys, 0, maximum(convert(rough, np.float32), 0))
                store(rows, 0, load(lanes, 0, TILE) + first)
                count = offer(shortlist, position, 0, at(keys, 0), at(rows, 0), chosen, -1, count)
            count = sift(shortlist, settled, count)
        return stop, count

    return accumulate
