"""Two ways to solve (I + stiffness * X' diag(elastic) X) direction = right."""

from typing import Protocol

import numpy as np

from nearwood.algorithms.svm.linear.algebra import gram_of, solve_system
from nearwood.algorithms.svm.linear.rows import Rows, Vector
from nearwood.runtime.threads import check_interrupt

_MOST_STEPS = 250


class Curvature(Protocol):
    is_exact: bool

    def solve(self, elastic: Vector, stiffness: float, right: Vector) -> Vector: ...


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
            (chosen,) = (elastic > 0).nonzero()
            self._matrix = gram_of(self._rows, chosen, elastic[chosen], self._threads)
            self._largest = self._matrix.diagonal()
        self._elastic = elastic.copy()
        return self._matrix

    def solve(self, elastic: Vector, stiffness: float, right: Vector) -> Vector:
        return solve_system(self.at(elastic), right, stiffness, 1.0)

    def _update(self, old: Vector, new: Vector) -> bool:
        """Add and remove rows, unless starting again is quicker or too many digits would cancel."""
        (changed,) = (old != new).nonzero()
        if len(changed) == 0:
            return True
        if len(changed) >= np.count_nonzero(new > 0):
            return False
        change = gram_of(self._rows, changed, new[changed] - old[changed], self._threads)
        self._matrix = self._matrix + change
        diagonal = self._matrix.diagonal()
        self._largest = np.maximum(self._largest, diagonal)
        return not np.count_nonzero(self._largest > 1e3 * diagonal + 1)


class ConjugateGradients:
    """Solves roughly, by passes over the elastic rows alone, where a matrix would be too large."""

    is_exact = False

    def __init__(self, rows: Rows, squares: Rows, threads: int) -> None:
        self._rows, self._squares, self._threads = rows, squares, threads

    def solve(self, elastic: Vector, stiffness: float, right: Vector) -> Vector:
        factors, threads = stiffness * elastic, self._threads
        # A hundredth of the diagonal evens out units, yet keeps the many eigenvalues of 1 close.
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
