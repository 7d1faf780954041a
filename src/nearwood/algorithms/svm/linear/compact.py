"""Newton's method as one kernel, for a problem whose steps are shorter than Python's calls.

It makes the moves of `newton.Walk` out of the same passes, on one thread.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear import algebra, newton, springs
from nearwood.algorithms.svm.linear.losses import Loss, Solution, Task
from nearwood.algorithms.svm.linear.rows import Rows, Vector, passes
from nearwood.runtime.jit import ZERO, Compiled, inlined, kernel
from nearwood.runtime.simd import Memory, at, fma, lane_sum, load, pointer, pointers, splat, store

_MOST_CELLS = 1 << 19  # For each problem, up to four. Beyond it, threads must share the rows.


class _Arrays(NamedTuple):
    """What Python gives the kernel."""

    rows: Rows
    loss: Loss
    table: Vector
    w: Vector
    room: Vector
    chosen: NDArray[np.int64]


class _Walk(NamedTuple):
    """The same, as pointers."""

    rows: Rows
    loss: Loss
    state: springs.State
    w: Memory
    downhill: Memory  #: -gradient.
    direction: Memory
    gram: Memory
    chosen: Memory


def suits(rows: Rows, n_problems: int) -> bool:
    """Whether problems on these rows are small enough."""
    is_narrow = rows.size <= algebra.WIDEST_BY_ROW
    return is_narrow and rows.n_rows * rows.size <= _MOST_CELLS * min(n_problems, 4)


def minimise(task: Task, start: Solution) -> Solution:
    """Like `newton.minimise`."""
    rows, table = task.rows, springs.starting_table(task, start, 1)
    room = np.zeros((2 + rows.size + algebra.ROWS_AT_ONCE, rows.size))
    walk = _Arrays(rows, task.loss, table, start.w.copy(), room, np.empty(rows.n_rows, np.int64))
    return newton.minimise(task, walk, start.n_iter, True, _compiled_method(rows.is_sparse))


@inlined
def _dot(a: Memory, b: Memory, size: int) -> float:
    total = splat(0.0, LANES)
    for j in range(0, size, LANES):
        total = fma(load(a, j, LANES), load(b, j, LANES), total)
    return lane_sum(total)


@inlined
def _move(
    walk: _Walk, step: float, give: float, anchoring: bool
) -> tuple[float, float, float, int]:
    rows, loss, state, w, _, direction, _, _ = walk
    for j in range(0, rows.size, LANES):
        store(w, j, fma(load(direction, j, LANES), step, load(w, j, LANES)))
    total, gap, n_crossed = springs.assess(state, loss, step, give, anchoring, ZERO, rows.n_rows)
    return _dot(w, w, rows.size) / 2, total, gap, n_crossed


@inlined
def _slopes(walk: _Walk, step: float, give: float) -> tuple[float, float]:
    return springs.slopes(walk.state, walk.loss, step, give, ZERO, walk.rows.n_rows)


@cache
def _compiled_method(is_sparse: bool) -> Compiled:
    score, combine, _ = passes(is_sparse, inlined)
    write_gram = algebra.outer_products(is_sparse, inlined)

    @inlined
    def find_gradient(walk: _Walk) -> float:
        rows, _, state, w, downhill, _, _, _ = walk
        for j in range(0, rows.size, LANES):
            store(downhill, j, -load(w, j, LANES))
        combine(rows, state.forces, None, downhill, ZERO, rows.n_rows)
        return _dot(downhill, downhill, rows.size)

    @inlined
    def aim(walk: _Walk, give: float) -> tuple[float, float, float]:
        rows, loss, state, w, downhill, direction, gram, chosen = walk
        size, n_chosen = rows.size, ZERO
        for i in range(rows.n_rows):
            chosen[n_chosen] = i
            n_chosen += state.elastic[i] > 0
        write_gram(rows, chosen, state.elastic, gram, ZERO, n_chosen)
        algebra.solve_by_cholesky(gram, size, 1 / (give + loss.own_give), 1.0, downhill, direction)
        score(rows, direction, state.rates, ZERO, rows.n_rows)
        gain, along = _dot(downhill, direction, size), _dot(w, direction, size)
        return gain, along, _dot(direction, direction, size)

    method = inlined(newton.method(_move, find_gradient, aim, _slopes, inlined))

    @kernel
    def take_steps(arrays: _Arrays, terms: Any, give: float, most: int) -> tuple[int, int, float]:
        rows, loss, table, w, room, chosen = arrays
        lines = pointer(w), pointer(room), at(room, rows.size), at(room, 2 * rows.size)
        walk = _Walk(pointers(rows), loss, springs.state_of(table), *lines, pointer(chosen))
        return method(walk, terms, give, most)

    return take_steps
