"""Crammer and Singer's loss: a row's own class must outscore every other by 1.

    loss = max_c (score_c + [c is not the row's class]) - score of the row's class

A row shares out one unit of blame among the classes, and pulls on each by [it is the row's class]
less its blame. In both solvers, the best blame is a projection onto the shares that add up to 1.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear import newton
from nearwood.algorithms.svm.linear.blame import JoinedSprings, own_classes, project
from nearwood.algorithms.svm.linear.losses import Solution, Task
from nearwood.algorithms.svm.linear.rows import Rows, Vector, layout
from nearwood.algorithms.svm.linear.schedule import GAP, LOSS, REACH, SHIFT, repeat_passes, runner
from nearwood.algorithms.svm.linear.strategy import QUICK_PASSES, WIDEST_MATRIX, newton_passes
from nearwood.runtime.buffers import aligned_zeros, round_up
from nearwood.runtime.jit import Compiled, inlined
from nearwood.runtime.simd import Memory, at, bits, load, pointer, pointers, store


def solve(task: Task, n_classes: int, seed: int, threads: int) -> list[Solution]:
    """Descend and, if that is slow and the columns are few, finish by Newton's method."""
    passes, descent = newton_passes(task.rows, n_classes), _JoinedDescent(task, n_classes)
    if passes > QUICK_PASSES:
        task = task.for_many_columns()
    has_matrix = n_classes * task.rows.size <= WIDEST_MATRIX
    budget = min(max(passes, 20), task.max_iter / 2) if has_matrix else task.max_iter
    n_iter, (converged,) = repeat_passes(task, descent, budget, seed)
    lines = descent.model.w.transpose(0, 2, 1).reshape(-1, task.rows.size)[:n_classes].copy()
    if not converged and has_matrix:
        springs = JoinedSprings(task, lines, descent.model.blame, threads)
        walk = newton.Walk(springs, lines.reshape(-1))
        flat, n_iter, converged, _ = newton.minimise(task, walk, n_iter, True)
        lines = flat.reshape(n_classes, -1)
    return [Solution(line, n_iter, bool(converged)) for line in lines]


class _Model(NamedTuple):
    rows: Rows
    labels: Vector
    costs: Vector
    lengths: Vector
    blame: Vector
    w: Vector  #: [group of classes, column, class in the group].
    room: Vector


class _JoinedDescent:
    """See `schedule.Descent`."""

    lanes = 1

    def __init__(self, task: Task, n_classes: int) -> None:
        rows, width = task.rows, round_up(n_classes, LANES)
        self.run = _runner(rows.is_sparse)
        self.model = _Model(
            rows,
            task.labels,
            task.costs,
            lengths=rows.squared_lengths() + rows.constant**2,
            blame=own_classes(task, n_classes),
            w=aligned_zeros((width // LANES, rows.size, LANES), np.float64),
            room=np.zeros((3, width)),
        )

    def penalty_and_gap(self) -> tuple[Vector, float]:
        return np.array([np.vdot(self.model.w, self.model.w) / 2]), 0.0


@cache
def _runner(is_sparse: bool) -> Compiled:
    dot, add, fetch = layout(is_sparse, LANES)

    @inlined
    def visit(
        model: _Model, order: Memory, start: int, stop: int, n_kept: int, moving: bool, sums: Memory
    ) -> int:
        matrix, labels, costs, lengths, blames, w, room = model
        rows, n_classes, reach = pointers(matrix), blames.shape[1], sums[REACH]
        threats, width = pointer(room), room.shape[1]
        wanted, changes = at(room, width), at(room, 2 * width)
        for k in range(start, stop):
            fetch(rows, np.int64(order[min(k + 2, stop - 1)]))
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
            sums[LOSS] += costs[i] * (worst - threats[label])
            sums[GAP] += costs[i] * (worst - blamed)
            if moving and mildest < worst:
                for c in range(n_classes):
                    wanted[c] = blame[c] + (threats[c] - worst) / own
                level = project(wanted, n_classes)
                for c in range(n_classes):
                    new = max(wanted[c] - level, 0.0)
                    changes[c], blame[c] = costs[i] * (blame[c] - new), new
                for c in range(0, n_classes, LANES):
                    if bits(load(changes, c, LANES) != 0.0):
                        add(rows, i, load(changes, c, LANES), at(w, c * w.shape[1]))
                sums[SHIFT] = max(sums[SHIFT], worst - mildest)
            n_near = 0
            for c in range(n_classes):
                n_near += threats[c] >= mildest - reach
            order[n_kept] = i
            n_kept += n_near > 1
        return n_kept

    return runner(visit)
