"""Two ways to solve (I + stiffness * X' diag(elastic) X) direction = right."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear.algebra import gram_of, solve_system
from nearwood.algorithms.svm.linear.rows import Rows, Vector, in_long_blocks
from nearwood.runtime.buffers import round_up
from nearwood.runtime.threads import check_interrupt

_MOST_STEPS = 250
_LEAST_TO_UPDATE = 1 << 18  # Multiply-adds, under which to find the changes takes longer.


class Curvature(Protocol):
    def solve(self, elastic: Vector, stiffness: float, right: Vector) -> Vector: ...


class Gram:
    """Keeps X' diag(elastic) X, which only the rows that change sides need update.

    Its arrays are replaced and never written to, so a shallow copy carries on by itself.
    """

    def __init__(self, rows: Rows, threads: int) -> None:
        self._rows, self._threads = rows, threads
        self._elastic = np.zeros(round_up(rows.n_rows, LANES))
        self._matrix = self._largest = np.zeros(1)

    def at(self, elastic: Vector) -> Vector:
        """The matrix for these weights. Do not write to it."""
        if len(elastic) * self._rows.size**2 <= _LEAST_TO_UPDATE:
            return gram_of(self._rows, (elastic > 0).nonzero()[0], elastic, 1)
        changed, change, n_elastic = self._take(elastic)
        if len(changed) <= n_elastic:  # Else starting again is quicker.
            self._matrix = self._matrix + gram_of(self._rows, changed, change, self._threads)
            diagonal = self._matrix.diagonal()
            self._largest = np.maximum(self._largest, diagonal)
            if not np.count_nonzero(self._largest > 1e3 * diagonal + 1):  # Few digits cancelled.
                return self._matrix
        self._matrix = gram_of(self._rows, (elastic > 0).nonzero()[0], elastic, self._threads)
        self._largest = self._matrix.diagonal()
        return self._matrix

    def solve(self, elastic: Vector, stiffness: float, right: Vector) -> Vector:
        return solve_system(self.at(elastic), right, stiffness, 1.0)

    def _take(self, new: Vector) -> tuple[NDArray[np.int64], Vector, int]:
        """Keep new weights. Return the rows that changed, the changes, and how many have weight."""
        old, (kept, change) = self._elastic, np.empty((2, len(new)))

        def compare(start: int, stop: int) -> Any:
            kept[start:stop] = own = new[start:stop]
            difference = np.subtract(own, old[start:stop], change[start:stop])
            return (difference != 0).nonzero()[0] + start, np.count_nonzero(own > 0)

        changed, counts = zip(*in_long_blocks(compare, len(new), self._threads), strict=True)
        self._elastic = kept
        return np.concatenate(changed), change, sum(counts)


class ConjugateGradients:
    """Solves roughly, by passes over the elastic rows alone, where a matrix would be too large."""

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
