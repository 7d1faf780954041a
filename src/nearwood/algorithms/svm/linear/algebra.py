"""Gram matrices and their systems of equations: by BLAS, or by kernels when they are so small that
calling it would take longer than the work.
"""

import math
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear.rows import Rows, Vector, layout
from nearwood.runtime.jit import Compiled, kernel
from nearwood.runtime.simd import at, fma, load, pointer, pointers, splat, store
from nearwood.runtime.threads import blocks, check_interrupt, run_in_blocks

_WIDEST_BY_ROW = 24
_LARGEST_BY_KERNEL = 48
_GATHERED_CELLS = 1 << 16
_GRAM_BLOCK_WORK = 1 << 23
_JITTER = 1e-13  # Of the diagonal: rounding can make collinear columns singular.


def gram_of(rows: Rows, chosen: NDArray[np.int64], weights: Vector, threads: int) -> Vector:
    """sum of weight * x x' over the chosen rows."""
    size = rows.size

    def block(start: int, stop: int) -> Vector:
        gram = np.zeros((size, size))
        if size <= _WIDEST_BY_ROW:
            _outer_products(rows.is_sparse)(
                rows, chosen, weights, np.empty(size), gram, start, stop
            )
            return gram
        for first, last in blocks(stop - start, max(512, _GATHERED_CELLS // size)):
            check_interrupt()
            part = slice(start + first, start + last)
            for side, change in ((weights[part] > 0, np.add), (weights[part] < 0, np.subtract)):
                if side.any():
                    dense = rows.gather(chosen[part][side], np.sqrt(np.abs(weights[part][side])))
                    change(gram, dense.T @ dense, out=gram)
        return gram

    most_blocks = 16 if size <= 1024 else 4  # Each has a matrix of its own.
    block_rows = max(_GRAM_BLOCK_WORK // size**2, 2 * size, -(-len(chosen) // most_blocks))
    parts = run_in_blocks(block, n_rows=len(chosen), block_rows=block_rows, threads=threads)
    return reduce(np.add, parts) if parts else np.zeros((size, size))


def solve_system(matrix: Vector, right: Vector, scale: float = 1.0, ridge: float = 0.0) -> Vector:
    """Solve (scale * matrix + ridge * I) x = right, which is positive definite, in any units."""
    if len(right) <= _LARGEST_BY_KERNEL:
        solution = right.copy()
        _solve_by_cholesky(matrix.copy(), scale, ridge, solution)
        return solution
    units = 1 / np.sqrt(scale * matrix.diagonal() + ridge)
    even = matrix * (scale * units)
    even *= units[:, None]
    np.fill_diagonal(even, 1 + _JITTER)
    return units * np.linalg.solve(even, units * right)


@cache
def _outer_products(is_sparse: bool) -> Compiled:
    add = layout(is_sparse, 1).add

    @kernel
    def add_outer_products(
        matrix: Rows,
        chosen: NDArray,
        weights: NDArray,
        x: NDArray,
        gram: NDArray,
        start: int,
        stop: int,
    ) -> None:
        rows, size = pointers(matrix), len(x)
        for k in range(start, stop):
            for j in range(0, size, LANES):
                store(x, j, splat(0.0, LANES))
            add(rows, chosen[k], splat(1.0, 1), pointer(x))
            for j in range(0, rows.width + 1, LANES):
                weighted = load(x, j, LANES) * weights[k]
                for i in range(j, rows.width + 1):
                    line = at(gram, i * size + j)
                    store(line, 0, fma(weighted, pointer(x)[i], load(line, 0, LANES)))
        for i in range(size):
            for j in range(i):
                gram[j, i] = gram[i, j]

    return add_outer_products


@kernel
def _solve_by_cholesky(factor: NDArray, scale: float, ridge: float, x: NDArray) -> None:
    """Turn the lower half of the matrix into its factor, and the right side into the solution."""
    for i in range(len(x)):
        diagonal = scale * factor[i, i] + ridge
        rest, known = diagonal, x[i]
        for j in range(i):
            entry = scale * factor[i, j]
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            factor[i, j] = entry = entry / factor[j, j]
            rest, known = rest - entry * entry, known - entry * x[j]
        factor[i, i] = math.sqrt(max(rest, 0.0) + _JITTER * diagonal)
        x[i] = known / factor[i, i]
    for i in range(len(x) - 1, -1, -1):
        x[i] /= factor[i, i]
        for j in range(i):
            x[j] -= factor[i, j] * x[i]
