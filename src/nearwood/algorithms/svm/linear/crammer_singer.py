"""Crammer and Singer's loss: a row's own class must outscore every other by 1.

    loss = max_c (score_c + [c is not the row's class]) - score of the row's class

A row shares out one unit of blame among the classes, and pulls on each by [it is the row's class]
less its blame. In both solvers, the best blame is a projection onto the shares that add up to 1.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear import newton
from nearwood.algorithms.svm.linear.algebra import gram_of, solve_system
from nearwood.algorithms.svm.linear.descent import GAP, LOSS, SHIFT, repeat_passes
from nearwood.algorithms.svm.linear.losses import Solution, Task
from nearwood.algorithms.svm.linear.rows import Rows, Vector, layout
from nearwood.algorithms.svm.linear.strategy import QUICK_PASSES, WIDEST_MATRIX, newton_passes
from nearwood.runtime.buffers import aligned_zeros, round_up
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import Memory, at, bits, load, pointer, pointers, store
from nearwood.runtime.threads import check_interrupt, each


def solve(task: Task, n_classes: int, seed: int, threads: int) -> list[Solution]:
    """Descend and, if that is slow and the columns are few, finish by Newton's method."""
    passes, descent = newton_passes(task.rows, n_classes), _JoinedDescent(task, n_classes)
    if passes > QUICK_PASSES:
        task = task.for_many_columns()
    has_matrix = n_classes * task.rows.size <= WIDEST_MATRIX
    budget = min(max(passes, 20), task.max_iter / 2) if has_matrix else task.max_iter
    n_iter, (converged,) = repeat_passes(task, descent, budget, seed)
    lines = descent.w.transpose(0, 2, 1).reshape(-1, task.rows.size)[:n_classes].copy()
    if not converged and has_matrix:
        walk = newton.Walk(_JoinedSprings(task, lines, descent.blame, threads), lines.reshape(-1))
        flat, n_iter, converged, _ = newton.minimise(task, walk, n_iter, True)
        lines = flat.reshape(n_classes, -1)
    return [Solution(line, n_iter, bool(converged)) for line in lines]


class _JoinedDescent:
    """See `descent.Descent`. w is [group of classes, column, class in the group]."""

    lanes = 1

    def __init__(self, task: Task, n_classes: int) -> None:
        rows, width = task.rows, round_up(n_classes, LANES)
        self.w = aligned_zeros((width // LANES, rows.size, LANES), np.float64)
        self.blame, self._room = _own(task, n_classes), np.zeros((3, width))
        self._facts = rows, task.labels, task.costs, rows.squared_lengths() + rows.constant**2
        self._run = _visitor(rows.is_sparse)

    def visit(self, order: NDArray[np.int32], moving: bool, reach: Vector, sums: Vector) -> int:
        return self._run(
            *self._facts, self.blame, self.w, self._room, order, moving, reach[0], sums
        )

    def penalty_and_gap(self) -> tuple[Vector, float]:
        return np.array([np.vdot(self.w, self.w) / 2]), 0.0


def _own(task: Task, n_classes: int) -> Vector:
    """1 at each row's own class, else 0."""
    return (task.labels[:, None] == np.arange(n_classes)).astype(np.float64)


@inlined
def _project(values: Memory, n_classes: int) -> float:
    """The level that leaves a total of 1 above it, by Michelot's rounds."""
    highest = values[0]
    for c in range(1, n_classes):
        highest = max(highest, values[c])
    for c in range(n_classes):
        values[c] -= highest
    level, n_above = -1.0, n_classes + 1
    while True:
        total, count = -1.0, 0
        for c in range(n_classes):
            total += values[c] if values[c] > level else 0.0
            count += values[c] > level
        if not 0 < count < n_above:
            return level
        level, n_above = total / count, count


@kernel
def _project_rows(table: NDArray) -> None:
    for i in range(len(table)):
        values = at(table, i * table.shape[1])
        level = _project(values, table.shape[1])
        for c in range(table.shape[1]):
            values[c] = max(values[c] - level, 0.0)


@cache
def _visitor(is_sparse: bool) -> Compiled:
    dot, add, fetch = layout(is_sparse, LANES)

    @kernel
    def visit(
        matrix: Rows,
        labels: NDArray,
        costs: NDArray,
        lengths: NDArray,
        blames: NDArray,
        w: NDArray,
        room: NDArray,
        order: NDArray,
        moving: bool,
        reach: float,
        sums: NDArray,
    ) -> int:
        rows, n_classes, n_kept = pointers(matrix), blames.shape[1], 0
        threats, width = pointer(room), room.shape[1]
        wanted, changes = at(room, width), at(room, 2 * width)
        for k in range(len(order)):
            fetch(rows, np.int64(order[min(k + 2, len(order) - 1)]))
            i = np.int64(order[k])
            blame, label = at(blames, i * n_classes), np.int64(labels[i])
            for c in range(0, n_classes, LANES):
                store(threats, c, dot(rows, i, at(w, c * w.shape[1])) + 1.0)
            threats[label] -= 1.0
            own = max(costs[i] * lengths[i], 1e-150)
            worst, blamed, mildest = -np.inf, 0.0, np.inf
            for c in range(n_classes):
                worst, blamed = max(worst, threats[c]), blamed + blame[c] * threats[c]
                mildest = min(mildest, threats[c] if blame[c] else np.inf)
            sums[LOSS, 0] += costs[i] * (worst - threats[label])
            sums[GAP, 0] += costs[i] * (worst - blamed)
            if moving and mildest < worst:
                for c in range(n_classes):
                    wanted[c] = blame[c] + (threats[c] - worst) / own
                level = _project(wanted, n_classes)
                for c in range(n_classes):
                    new = max(wanted[c] - level, 0.0)
                    changes[c], blame[c] = costs[i] * (blame[c] - new), new
                for c in range(0, n_classes, LANES):
                    if bits(load(changes, c, LANES) != 0.0):
                        add(rows, i, load(changes, c, LANES), at(w, c * w.shape[1]))
                sums[SHIFT, 0] = max(sums[SHIFT, 0], worst - mildest)
            n_near = 0
            for c in range(n_classes):
                n_near += threats[c] >= mildest - reach
            order[n_kept] = i
            n_kept += n_near > 1
        return n_kept

    return visit


class _JoinedSprings:
    """See `newton.Springs`. w holds the classes' lines end to end."""

    def __init__(self, task: Task, lines: Vector, blame: Vector, threads: int) -> None:
        self._rows, self._costs, self._threads = task.rows, task.costs, threads
        self._own, self._anchors, self._blame = _own(task, len(lines)), blame, blame
        self.aim(lines)
        self._threats = 1 - self._own + self._rates

    def assess(self, step: float, give: float, anchoring: bool) -> tuple[float, float, int]:
        self._threats += step * self._rates
        self._anchors = self._blame if anchoring else self._anchors
        before, self._blame = self._blame, self._blame_at(self._threats, give)
        worst = self._threats.max(axis=1)
        loss, gap = (
            self._costs @ (worst - np.einsum("ic,ic->i", shares, self._threats))
            for shares in (self._own, self._blame)
        )
        return loss, gap, int(np.count_nonzero((before > 0) != (self._blame > 0)))

    def force(self) -> Vector:
        forces = list(((self._own - self._blame).T * self._costs).copy())
        return np.concatenate(each(lambda part: self._rows.combine(part, 1), forces, self._threads))

    def solve(self, gradient: Vector, give: float) -> Vector:
        """A row that blames m classes has a spring of stiffness 1 / m between each pair of them."""
        blamed, size = self._blame > 0, self._rows.size
        n_classes, counts = blamed.shape[1], blamed.sum(axis=1)
        elastic = np.flatnonzero(counts > 1)
        blamed, weights = blamed[elastic], self._costs / (give * counts)
        hessian = np.eye(len(gradient))
        grid = hessian.reshape(n_classes, size, n_classes, size)
        for a, b in np.argwhere(np.triu(blamed.T @ blamed, 1)):
            both = blamed[:, a] & blamed[:, b]
            gram = gram_of(self._rows, elastic[both], weights, self._threads)
            grid[a, :, a] += gram
            grid[b, :, b] += gram
            grid[a, :, b] = grid[b, :, a] = -gram
        return solve_system(hessian, -gradient)

    def aim(self, direction: Vector) -> None:
        lines = list(direction.reshape(-1, self._rows.size))
        rates = each(lambda line: self._rows.scores(line, 1), lines, self._threads)
        self._rates = np.column_stack(rates)

    def slopes(self, step: float, give: float) -> tuple[float, float]:
        check_interrupt()
        blame = self._blame_at(self._threats + step * self._rates, give)
        slopes = np.einsum("ic,ic->i", blame - self._own, self._rates)
        rates = np.where(blame > 0, self._rates, 0)
        spread = np.einsum("ic,ic->i", rates, rates)
        spread -= rates.sum(axis=1) ** 2 / np.count_nonzero(blame, axis=1)
        return self._costs @ slopes, max(0.0, self._costs @ spread) / give

    def _blame_at(self, threats: Vector, give: float) -> Vector:
        blame = self._anchors + threats / give
        _project_rows(blame)
        return blame
