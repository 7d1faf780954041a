"""Rows with a last, constant column for the intercept, and the two things that solvers do to one.

`dot` gives a row's scores and `add` adds a multiple of the row to w. Both work on vectors with a
lane for each of the problems that share the pass, so a solver is written once for every layout.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import AHEAD, LANES, load_cells, summing_rows
from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.runtime.buffers import aligned_zeros, round_up
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    first_lanes,
    fma,
    get_lane,
    lane_sum,
    load,
    pointer,
    pointers,
    prefetch,
    splat,
    store,
    where,
)
from nearwood.runtime.threads import run_in_blocks

Vector = NDArray[np.float64]


def in_long_blocks(function: Callable[[int, int], Any], n_rows: int, threads: int) -> list[Any]:
    """Call function(start, stop) on blocks so long that a number a row is worth a thread."""
    return run_in_blocks(function, n_rows=n_rows, block_rows=1 << 16, threads=threads)


def by_row(values: Callable[[slice], Any], n_rows: int, threads: int) -> Vector:
    """A number for each row, from values(some rows). Threads share the cost of its fresh pages."""
    out = np.empty(n_rows)

    def fill(start: int, stop: int) -> None:
        out[start:stop] = values(slice(start, stop))

    in_long_blocks(fill, n_rows, threads)
    return out


class Rows(NamedTuple):
    """A matrix as kernels take it. A dense one has no `columns` or `starts`."""

    values: NDArray[np.floating]
    columns: NDArray[np.int32]
    starts: NDArray[np.int64]
    n_rows: int
    width: int
    constant: float  #: 0 when there is no intercept.
    size: int  #: The length of w: the columns, the intercept, and zeros to fill a vector.
    block_rows: int

    @classmethod
    def of(cls, X: Matrix, constant: float) -> Self:
        if isinstance(X, SparseRows):
            arrays: tuple[Any, Any, Any] = X.values, X.columns, X.starts
        else:
            arrays = X.reshape(-1), np.empty(0, np.int32), np.empty(0, np.int64)
        size = round_up(X.shape[1] + 1, LANES)
        row_cells = len(arrays[0]) // max(len(X), 1) * (4 if isinstance(X, SparseRows) else 1)
        block_rows = summing_rows(len(X), row_cells, size // 8)
        return cls(*arrays, len(X), X.shape[1], constant, size, block_rows)

    @property
    def is_sparse(self) -> bool:
        return len(self.starts) > 0

    def scores(self, w: Vector, threads: int, out: Vector | None = None) -> Vector:
        """X w."""
        out = np.empty(self.n_rows) if out is None else out
        run_in_blocks(
            passes(self.is_sparse, kernel).score,
            *(self, w, out),
            n_rows=self.n_rows,
            block_rows=self.block_rows,
            threads=threads,
        )
        return out

    def combine(self, factors: Vector, threads: int, through: Vector | None = None) -> Vector:
        """X' factors or, with `through`, X' (factors * (X through)). Zero factors cost nothing."""
        combine = passes(self.is_sparse, kernel).combine

        def block(start: int, stop: int) -> Vector:
            total = (aligned_zeros if stop - start > 1024 else np.zeros)(self.size, np.float64)
            combine(self, factors, through, total, start, stop)
            return total

        parts = run_in_blocks(
            block, n_rows=self.n_rows, block_rows=self.block_rows, threads=threads
        )
        return reduce(np.add, parts)

    def gather(self, chosen: NDArray[np.int64], factors: Vector) -> Vector:
        """The chosen rows, dense, each times its factor."""
        out = np.zeros((len(chosen), self.size))
        passes(self.is_sparse, kernel).gather(self, chosen, factors, out)
        return out

    def squared(self) -> Self:
        """The same rows with each value squared."""
        return self._replace(values=np.square(self.values), constant=self.constant**2)

    def squared_lengths(self) -> Vector:
        """Of each row, without the constant."""
        if self.is_sparse:
            return self._replace(constant=0.0).squared().scores(np.ones(self.size), 1)
        X = self.values.reshape(self.n_rows, self.width)
        return np.einsum("ij,ij->i", X, X, dtype=np.float64)


class Layout(NamedTuple):
    """Operations on row i of `pointers(rows)`, for w stored as [column, lane]."""

    dot: Compiled  #: (rows, i, w) -> scores
    add: Compiled  #: (rows, i, factors, w)
    fetch: Compiled  #: (rows, i): asks for a row ahead of its use.


@inlined
def _last_cells(rows: Rows, i: int) -> Lanes:
    """What is left of a dense row after its whole vectors, then the constant, then zeros."""
    left = rows.width & LANES - 1
    cells = load_cells(rows.values, (i + 1) * rows.width - left, rows.n_rows * rows.width)
    ending = where(first_lanes(left + 1, LANES), rows.constant, splat(0.0, LANES))
    return where(first_lanes(left, LANES), cells, ending)


@inlined
def _dot_dense(rows: Rows, i: int, w: Memory) -> Lanes:
    cells, whole = at(rows.values, i * rows.width), rows.width & -LANES
    total = _last_cells(rows, i) * load(w, whole, LANES)
    prefetch(cells, AHEAD)
    for j in range(0, whole, LANES):
        prefetch(cells, j + LANES + AHEAD)
        total = fma(load_cells(cells, j, j + LANES), load(w, j, LANES), total)
    return splat(lane_sum(total), 1)


@inlined
def _add_dense(rows: Rows, i: int, factors: Lanes, w: Memory) -> None:
    cells, whole = at(rows.values, i * rows.width), rows.width & -LANES
    factor = get_lane(factors, 0)
    prefetch(cells, AHEAD)
    for j in range(0, whole, LANES):
        prefetch(cells, j + LANES + AHEAD)
        store(w, j, fma(load_cells(cells, j, j + LANES), factor, load(w, j, LANES)))
    store(w, whole, fma(_last_cells(rows, i), factor, load(w, whole, LANES)))


@inlined
def _fetch_dense(rows: Rows, i: int) -> None:
    for j in range(0, min(rows.width, 128), LANES):
        prefetch(rows.values, i * rows.width + j)


@inlined
def _fetch_sparse(rows: Rows, i: int) -> None:
    first = rows.starts[i]
    for j in range(0, 4 * LANES, LANES):
        prefetch(rows.values, first + j)
    prefetch(rows.columns, first)
    prefetch(rows.columns, first + 2 * LANES)


@cache
def layout(is_sparse: bool, lanes: int) -> Layout:
    """The operations for 1 problem, or for LANES of them at once."""
    if not is_sparse and lanes == 1:
        return Layout(_dot_dense, _add_dense, _fetch_dense)

    @inlined
    def entries(rows: Rows, i: int) -> tuple[int, int]:
        if is_sparse:
            return rows.starts[i], rows.starts[i + 1]
        return i * rows.width, (i + 1) * rows.width

    @inlined
    def add_term(rows: Rows, entry: int, first: int, w: Memory, total: Lanes) -> Lanes:
        place = (rows.columns[entry] if is_sparse else entry - first) * lanes
        return fma(load(w, place, lanes), rows.values[entry], total)

    @inlined
    def add_entry(rows: Rows, entry: int, first: int, w: Memory, factors: Lanes) -> None:
        place = (rows.columns[entry] if is_sparse else entry - first) * lanes
        store(w, place, fma(factors, rows.values[entry], load(w, place, lanes)))

    @inlined
    def dot(rows: Rows, i: int, w: Memory) -> Lanes:
        first, last = entries(rows, i)
        even = odd = splat(0.0, lanes)  # Taking entries in pairs saves a tenth.
        for entry in range(first + 1, last, 2):
            even = add_term(rows, entry - 1, first, w, even)
            odd = add_term(rows, entry, first, w, odd)
        if (last - first) & 1:
            even = add_term(rows, last - 1, first, w, even)
        # Every row changes the intercept; read last, it holds up the least work.
        return fma(load(w, rows.width * lanes, lanes), rows.constant, even + odd)

    @inlined
    def add(rows: Rows, i: int, factors: Lanes, w: Memory) -> None:
        first, last = entries(rows, i)
        place = rows.width * lanes
        store(w, place, fma(factors, rows.constant, load(w, place, lanes)))
        for entry in range(first + 1, last, 2):
            add_entry(rows, entry - 1, first, w, factors)
            add_entry(rows, entry, first, w, factors)
        if (last - first) & 1:
            add_entry(rows, last - 1, first, w, factors)

    return Layout(dot, add, _fetch_sparse if is_sparse else _fetch_dense)


class _Passes(NamedTuple):
    score: Compiled
    combine: Compiled
    gather: Compiled


@cache
def passes(is_sparse: bool, prepare: Callable[[Any], Compiled]) -> _Passes:
    """The passes over rows, as `kernel` or `inlined` prepares them."""
    dot, add, fetch = layout(is_sparse, 1)

    def score(matrix: Rows, w: Memory, out: Memory, start: int, stop: int) -> None:
        rows = pointers(matrix)
        for i in range(start, stop):
            store(out, i, dot(rows, i, pointer(w)))

    def combine(
        matrix: Rows, factors: Memory, through: Memory, total: Memory, start: int, stop: int
    ) -> None:
        rows = pointers(matrix)
        for i in range(start, stop):
            if pointer(factors)[i] != 0:
                factor = load(factors, i, 1)
                if through is not None:
                    factor = factor * dot(rows, i, pointer(through))
                add(rows, i, factor, pointer(total))

    def gather(matrix: Rows, chosen: NDArray, factors: NDArray, out: NDArray) -> None:
        rows = pointers(matrix)
        for k in range(len(chosen)):
            fetch(rows, chosen[min(k + 8, len(chosen) - 1)])
            add(rows, chosen[k], load(factors, k, 1), at(out, k * out.shape[1]))

    return _Passes(*map(prepare, (score, combine, gather)))
