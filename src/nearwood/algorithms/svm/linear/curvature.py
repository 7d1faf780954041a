"""Two ways to solve (I + stiffness * X' diag(elastic) X) direction = right."""

from functools import reduce
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm.linear.rows import Rows, Vector
from nearwood.runtime.threads import blocks, check_interrupt, run_in_blocks

_GATHERED_CELLS = 1 << 16
_GRAM_BLOCK_WORK = 1 << 24
_MOST_STEPS = 250


class Curvature(Protocol):
    is_exact: bool

    def solve(self, elastic: Vector, stiffness: float, right: Vector) -> Vector: ...


def gram_of(rows: Rows, chosen: NDArray[np.int64], weights: Vector, threads: int) -> Vector:
    """sum of weight * x x' over the chosen rows, whose weights are not negative."""
    roots, size = np.sqrt(weights), rows.size

    def block(start: int, stop: int) -> Vector:
        gram = np.zeros((size, size))
        for first, last in blocks(stop - start, max(512, _GATHERED_CELLS // size)):
            check_interrupt()
            part = slice(start + first, start + last)
            dense = rows.gather(chosen[part], roots[part])
            gram += dense.T @ dense
        return gram

    block_rows = max(_GRAM_BLOCK_WORK // size**2, 2 * size, -(-len(chosen) // 16))
    parts = run_in_blocks(block, n_rows=len(chosen), block_rows=block_rows, threads=threads)
    return reduce(np.add, parts) if parts else np.zeros((size, size))


def solve_scaled(matrix: Vector, right: Vector) -> Vector:
    """Solve with a positive definite matrix, which is overwritten, whatever its columns' units."""
    scales = 1 / np.sqrt(matrix.diagonal())
    matrix *= scales
    matrix *= scales[:, None]
    matrix.flat[:: len(matrix) + 1] += 1e-13  # Rounding can make collinear columns singular.
    return scales * np.linalg.solve(matrix, scales * right)


class Gram:
    """Keeps X' diag(elastic) X, which only the rows that change sides need update."""

    is_exact = True

    def __init__(self, rows: Rows, threads: int, start: "Gram | None" = None) -> None:
        self._rows, self._threads = rows, threads
        self._elastic: Vector | None = start._elastic if start else None
        self._matrix: Vector = start._matrix if start else np.empty((0, 0))
        self._largest: Vector = start._largest if start else np.empty(0)

    def at(self, elastic: Vector) -> Vector:
        """The matrix for these weights. Do not write to it."""
        if self._elastic is None or not self._update(self._elastic, elastic):
            chosen = np.flatnonzero(elastic > 0)
            self._matrix = gram_of(self._rows, chosen, elastic[chosen], self._threads)
            self._largest = self._matrix.diagonal()
        self._elastic = elastic.copy()
        return self._matrix

    def solve(self, elastic: Vector, stiffness: float, right: Vector) -> Vector:
        hessian = stiffness * self.at(elastic)
        hessian.flat[:: len(hessian) + 1] += 1
        return solve_scaled(hessian, right)

    def _update(self, old: Vector, new: Vector) -> bool:
        """Add and remove rows, unless starting again is quicker or too many digits would cancel."""
        changed = np.flatnonzero(old != new)
        if len(changed) >= np.count_nonzero(new > 0):
            return False
        change = new[changed] - old[changed]
        for sign, side in ((1, change > 0), (-1, change < 0)):
            if side.any():
                part = gram_of(self._rows, changed[side], sign * change[side], self._threads)
                self._matrix = self._matrix + sign * part
                self._largest = np.maximum(self._largest, self._matrix.diagonal())
        return bool(np.all(self._largest <= 1e3 * self._matrix.diagonal() + 1))


class ConjugateGradients:
    """Solves roughly, with passes over the elastic rows alone, for too many columns for a matrix."""

    is_exact = False

    def __init__(self, rows: Rows, squares: Rows, threads: int) -> None:
        self._rows, self._squares, self._threads = rows, squares, threads

    def solve(self, elastic: Vector, stiffness: float, right: Vector) -> Vector:
        factors, threads = stiffness * elastic, self._threads
        # A hundredth of the diagonal evens out the units, yet keeps the many eigenvalues of 1 close.
        scales = 1 / (1 + 0.01 * self._squares.combine(factors, threads))
        solution, residual = np.zeros_like(right), right.copy()
        direction = scales * residual
        size = first_size = residual @ direction
        for _ in range(_MOST_STEPS):
            if size <= 0.01 * first_size:
                break
            check_interrupt()
            product = direction + self._rows.combine(factors, threads, through=direction)
            step = size / (direction @ product)
            solution += step * direction
            residual -= step * product
            scaled = scales * residual
            size, last_size = residual @ scaled, size
            direction = scaled + size / last_size * direction
        return solution
