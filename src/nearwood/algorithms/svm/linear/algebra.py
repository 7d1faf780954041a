"""Gram matrices and their systems of equations: by BLAS, or by kernels when they are so small that
calling it would take longer than the work.
"""

import math
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear.rows import Rows, Vector, layout
from nearwood.runtime.buffers import aligned_empty
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    fma,
    get_lane,
    load,
    pointer,
    pointers,
    splat,
    store,
    with_lane,
)
from nearwood.runtime.threads import blocks, check_interrupt, run_in_blocks

WIDEST_BY_ROW, ROWS_AT_ONCE = 32, 4
_LARGEST_BY_KERNEL = 48
_GATHERED_CELLS = 1 << 16
_GRAM_BLOCK_WORK = 1 << 23
_JITTER = 1e-13  # Of the diagonal: rounding can make collinear columns singular.


def gram_of(rows: Rows, chosen: NDArray[np.int64], weights: Vector, threads: int) -> Vector:
    """sum of weights[i] * x_i x_i' over the chosen rows i."""
    size = rows.size

    def by_row(start: int, stop: int) -> Vector:
        room = aligned_empty((size + ROWS_AT_ONCE, size), np.float64)
        outer_products(rows.is_sparse, kernel)(rows, chosen, weights, room, start, stop)
        return room[:size]

    def by_blas(start: int, stop: int) -> Vector:
        gram = np.zeros((size, size))
        for first, last in blocks(stop - start, max(512, _GATHERED_CELLS // size)):
            check_interrupt()
            part = chosen[start + first : start + last]
            own = weights[part]
            for side, change in ((own > 0, np.add), (own < 0, np.subtract)):
                if side.any():
                    dense = rows.gather(part[side], np.sqrt(np.abs(own[side])))
                    change(gram, dense.T @ dense, out=gram)
        return gram

    most_blocks = 64 if size <= 128 else 16 if size <= 1024 else 4  # Each has a matrix of its own.
    block_rows = max(_GRAM_BLOCK_WORK // size**2, 2 * size, -(-len(chosen) // most_blocks))
    block = by_row if size <= WIDEST_BY_ROW else by_blas
    parts = run_in_blocks(block, n_rows=len(chosen), block_rows=block_rows, threads=threads)
    gram = reduce(np.add, parts) if parts else np.zeros((size, size))
    return np.where(_lower_half(size), gram, gram.T) if block is by_row else gram


@cache
def _lower_half(size: int) -> NDArray[np.bool_]:
    return np.tri(size, dtype=bool)


def solve_system(matrix: Vector, right: Vector, scale: float = 1.0, ridge: float = 0.0) -> Vector:
    """Solve (scale * matrix + ridge * I) x = right, which is positive definite, in any units."""
    if len(right) <= _LARGEST_BY_KERNEL:
        solution = np.empty(len(right))
        _solve_by_cholesky(matrix.copy(), len(right), scale, ridge, right, solution)
        return solution
    units = 1 / np.sqrt(scale * matrix.diagonal() + ridge)
    even = matrix * (scale * units)
    even *= units[:, None]
    np.fill_diagonal(even, 1 + _JITTER)
    return units * np.linalg.solve(even, units * right)


@cache
def outer_products(is_sparse: bool, prepare: Callable[[Any], Compiled]) -> Compiled:
    """The pass that makes a narrow Gram matrix, as `kernel` or `inlined` prepares it."""
    add = layout(is_sparse, 1).add

    def write_gram(
        matrix: Rows, chosen: Memory, weights: Memory, gram: Memory, start: int, stop: int
    ) -> None:
        """Write its lower half. Four rows, held after it, share each load and store."""
        rows, size = pointers(matrix), matrix.size
        a = at(gram, size * size)
        b, c, d, row = at(a, size), at(a, 2 * size), at(a, 3 * size), pointer(chosen)
        _clear(pointer(gram), size * size)
        for k in range(start, stop, ROWS_AT_ONCE):
            _clear(a, ROWS_AT_ONCE * size)
            factors = splat(0.0, ROWS_AT_ONCE)
            for n in range(min(ROWS_AT_ONCE, stop - k)):
                add(rows, row[k + n], splat(1.0, 1), at(a, n * size))
                factors = with_lane(factors, n, pointer(weights)[row[k + n]])
            for j in range(0, rows.width + 1, LANES):
                by_a = load(a, j, LANES) * get_lane(factors, 0)
                by_b = load(b, j, LANES) * get_lane(factors, 1)
                by_c = load(c, j, LANES) * get_lane(factors, 2)
                by_d = load(d, j, LANES) * get_lane(factors, 3)
                for i in range(j, rows.width + 1):
                    total = fma(by_b, b[i], fma(by_a, a[i], load(gram, i * size + j, LANES)))
                    store(gram, i * size + j, fma(by_d, d[i], fma(by_c, c[i], total)))

    return prepare(write_gram)


@inlined
def _clear(memory: Memory, size: int) -> None:
    for j in range(0, size, LANES):
        store(memory, j, splat(0.0, LANES))


def _cholesky(
    matrix: Memory, size: int, scale: float, ridge: float, right: Memory, solution: Memory
) -> None:
    """`solve_system`, which turns the lower half of the matrix into its factor."""
    x = pointer(solution)
    for i in range(size):
        own = at(matrix, i * size)
        diagonal = scale * own[i] + ridge
        rest, known = diagonal, pointer(right)[i]
        for j in range(i):
            entry, other = scale * own[j], at(matrix, j * size)
            for k in range(j):
                entry -= own[k] * other[k]
            own[j] = entry = entry / other[j]
            rest, known = rest - entry * entry, known - entry * x[j]
        own[i] = math.sqrt(max(rest, 0.0) + _JITTER * diagonal)
        x[i] = known / own[i]
    for i in range(size - 1, -1, -1):
        own = at(matrix, i * size)
        x[i] /= own[i]
        for j in range(i):
            x[j] -= own[j] * x[i]


solve_by_cholesky, _solve_by_cholesky = inlined(_cholesky), kernel(_cholesky)
