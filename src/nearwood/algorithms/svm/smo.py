"""Sequential minimal optimisation, on a working set that fits in the processor's caches.

Each step raises the member with the greatest gain, and lowers by as much the partner that then
improves the objective most (the second-order rule of Fan, Chen and Lin, 2005). That takes two
passes of vector instructions (scans.py) and two rows of K. dual.py states the problem.

A row costs far more than a step, and most members never need theirs. So members start out
*waiting*, unable to move. Whenever those already admitted no longer hold most of the gap, the
keenest few of the others are admitted, and their rows are computed together.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm.dual import Dual, offsets
from nearwood.algorithms.svm.panels import Packing, Points, fill_dense, pack_dense
from nearwood.algorithms.svm.scans import (
    LEAST_CURVATURE,
    Vectors,
    best_partner,
    extremes,
    keenest,
    update,
)
from nearwood.algorithms.svm.similarity import PANEL, Formula
from nearwood.runtime.jit import ZERO, inlined, kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    get_lane,
    load,
    pointer,
    pointers,
)

#: Members that are admitted at once, at most.
BATCH = 16
N_VECTORS = 6
_LEAST_SHARE = 0.8  # Of the whole gap, among the admitted, before others are admitted.
_TINY = 1 << 20  # Multiply-adds for all of K, under which nobody needs to wait.


class Goal(NamedTuple):
    """One working set: the slots from `start` to `stop`, whose second group begins at `split`.

    Those are whole panels apart. SMO stops at a gap under `gap`, or after `iterations`. It holds
    residuals less their group's level, as floats are finest near zero.
    """

    start: int
    split: int
    stop: int
    iterations: int
    gap: float
    first_level: float
    second_level: float


class Room(NamedTuple):
    """Memory for the widest working set."""

    row_of: NDArray[np.int64]  # Where each slot's row of K begins in `rows`, or -1.
    batch: NDArray[np.int64]  # The points whose rows are being computed, then their places.
    vectors: NDArray[Any]
    rows: NDArray[Any]
    panels: NDArray[Any]  # For the packed members; empty if `rows` already holds all of K.


class _Slots(NamedTuple):
    """The working set at hand, as `improve` and `Room` describe it."""

    chosen: Memory
    members: Memory
    row_of: Memory
    batch: Memory
    rows: Memory
    panels: Memory
    capacity: int  # Of `rows`, or 0 if they are given.
    members_wait: bool
    split: int
    width: int


@kernel
def improve(
    formula: Formula,
    points: Points,
    diagonal: NDArray[np.float64],
    packing: Packing,
    dual: Dual,
    chosen: NDArray[np.int64],
    members: NDArray[np.int64],
    goals: NDArray[np.float64],
    room: Room,
    residuals: NDArray[np.float64],
    steps: NDArray[np.int64],
) -> None:
    """Improve dual.beta for each row of `goals`, and write the `steps` and the slots' `residuals`.

    Slot t stands for the dual's member chosen[t], the point members[t], or is idle if that is -1.
    """
    table, notes, state = pointers(points), pointers(packing), pointers(dual)
    row_of, batch, numbers, rows, panels = pointers(room)
    capacity = len(room.rows) if len(room.panels) else 0
    for k in range(len(goals)):
        row = at(goals, k * goals.shape[1])
        goal = Goal(int(row[0]), int(row[1]), int(row[2]), int(row[3]), row[4], row[5], row[6])
        start, split, width = goal.start, goal.split - goal.start, goal.stop - goal.start
        members_wait = capacity > 0 and width * width * points.width > _TINY
        memory = at(chosen, start), at(members, start), row_of, batch, rows, panels
        slots = _Slots(*memory, capacity, members_wait, split, width)
        vectors = _set_up(table, pointer(diagonal), notes, state, slots, numbers, goal)
        steps[k] = _iterate(formula, table, notes, state, slots, vectors, goal)
        for t in range(width):
            level = goal.first_level if t < split else goal.second_level
            residuals[start + t] = vectors.residual[t] + level


@inlined
def _set_up(
    points: Points,
    diagonal: Memory,
    packing: Packing,
    dual: Dual,
    slots: _Slots,
    numbers: Memory,
    goal: Goal,
) -> Vectors:
    width = slots.width
    up, down = at(numbers, 2 * width), at(numbers, 3 * width)
    waiting_up, waiting_down = at(numbers, 4 * width), at(numbers, 5 * width)
    vectors = Vectors(numbers, at(numbers, width), up, down, waiting_up, waiting_down)
    for t in range(0, width if slots.capacity else 0, PANEL):
        panel = at(slots.panels, t * (1 + points.width))
        pack_dense(points, at(slots.members, t), min(PANEL, width - t), packing, panel)
    if slots.members_wait:
        up, down = waiting_up, waiting_down
    for t in range(width):
        vectors.up[t] = waiting_up[t] = -np.inf
        vectors.down[t] = waiting_down[t] = np.inf
        slots.row_of[t] = -1 if slots.capacity else t * width
        member, vectors.residual[t] = slots.chosen[t], 0.0
        vectors.half_diagonal[t] = diagonal[slots.members[t]] / 2
        if member >= 0:
            level = goal.first_level if t < slots.split else goal.second_level
            vectors.residual[t] = dual.residual[member] - level
            _note_offsets(dual, member, up, down, t)
    return vectors


@inlined
def _iterate(
    formula: Formula,
    points: Points,
    packing: Packing,
    dual: Dual,
    slots: _Slots,
    vectors: Vectors,
    goal: Goal,
) -> int:
    """Each turn takes a step, or admits members, or computes a row that the next step lacks."""
    width, split = slots.width, slots.split
    zero = used = steps = ZERO
    row_i = row_j = vectors.half_diagonal
    step, review_at = 0.0, np.inf
    while True:
        i = start = stop = first = zero
        top, gap, last = 0.0, -np.inf, split
        while first < width:  # Each group is updated, and the one with the wider gap is worked on.
            own_best, own_top, own_gap = update(vectors, row_i, row_j, step, first, last)
            if first == 0 or own_gap > gap:
                i, top, gap, start, stop = own_best, own_top, own_gap, first, last
            first, last = last, width
        if steps >= goal.iterations:
            return steps
        if used + BATCH * width > slots.capacity > 0:  # Full: forget all the rows.
            used = zero
            for t in range(width):
                slots.row_of[t] = -1
        count, step, j = zero, 0.0, i
        if gap >= review_at and slots.row_of[i] >= 0:
            j = best_partner(vectors, at(slots.rows, slots.row_of[i]), i, top, start, stop)
        if not gap >= review_at:
            review_at, count = _review(slots, vectors, gap, goal.gap, used)
            if review_at < goal.gap:
                return steps
        elif slots.row_of[j] < 0:
            count = _enlist(slots, j, zero, used)
        else:
            row_i, row_j = at(slots.rows, slots.row_of[i]), at(slots.rows, slots.row_of[j])
            slope = top - (vectors.residual[j] + vectors.down[j])
            if not slope > 0:
                return steps
            curvature = 2.0 * (vectors.half_diagonal[i] + vectors.half_diagonal[j] - row_i[j])
            step, steps = _move(dual, slots.chosen[i], slots.chosen[j], slope, curvature), steps + 1
            _note_offsets(dual, slots.chosen[i], vectors.up, vectors.down, i)
            _note_offsets(dual, slots.chosen[j], vectors.up, vectors.down, j)
        if count:
            _compute_rows(formula, points, packing, slots, count)
            used += count * width


@inlined
def _move(dual: Dual, i: int, j: int, slope: float, curvature: float) -> float:
    """Raise beta[i] and lower beta[j], as far as the optimum, a bound, or the kink at zero."""
    beta = dual.beta
    stop_i = 0.0 if beta[i] < 0 else dual.high[i]
    stop_j = 0.0 if beta[j] > 0 else dual.low[j]
    room_i, room_j = stop_i - beta[i], beta[j] - stop_j
    step = min(slope / max(curvature, LEAST_CURVATURE), min(room_i, room_j))
    beta[i] = stop_i if step == room_i else beta[i] + step
    beta[j] = stop_j if step == room_j else beta[j] - step
    return step


@inlined
def _note_offsets(dual: Dual, member: int, ups: Memory, downs: Memory, t: int) -> None:
    low, high = load(dual.low, member, 1), load(dual.high, member, 1)
    up, down = offsets(load(dual.beta, member, 1), low, high, dual.epsilon)
    ups[t], downs[t] = get_lane(up, 0), get_lane(down, 0)


@inlined
def _review(
    slots: _Slots, vectors: Vectors, gap: float, goal: float, used: int
) -> tuple[float, int]:
    """Admit a batch, unless the admitted, with their `gap`, still hold most of the whole gap.

    Return the gap at which to review again, which is under `goal` if that is met, and the count.
    """
    start = stop = first = count = ZERO
    top, bottom, last = 0.0, 0.0, slots.split
    while first < slots.width:
        own_top, own_bottom = extremes(vectors, first, last)
        if first == 0 or own_top - own_bottom > top - bottom:
            top, bottom, start, stop = own_top, own_bottom, first, last
        first, last = last, slots.width
    if not goal <= top - bottom < np.inf:
        return -1.0, count
    review_at = max(goal, _LEAST_SHARE * (top - bottom))
    for turn in range(0 if gap >= review_at else BATCH):
        rising = turn % 2 == 0
        offset = vectors.waiting_up if rising else vectors.waiting_down
        t, slope = keenest(vectors, offset, 1.0 if rising else -1.0, start, stop)
        if slope > bottom if rising else slope < top:
            vectors.up[t], vectors.down[t] = vectors.waiting_up[t], vectors.waiting_down[t]
            vectors.waiting_up[t], vectors.waiting_down[t] = -np.inf, np.inf
            count = _enlist(slots, t, count, used)
    return review_at if count or gap >= review_at else -1.0, count


@inlined
def _enlist(slots: _Slots, t: int, count: int, used: int) -> int:
    """Put slot t in the batch, after `count` others, and give its row a place."""
    slots.batch[count] = slots.members[t]
    slots.batch[BATCH + count] = slots.row_of[t] = used + count * slots.width
    return count + 1


@inlined
def _compute_rows(
    formula: Formula, points: Points, packing: Packing, slots: _Slots, count: int
) -> None:
    places = at(slots.batch, BATCH)
    for first in range(0, slots.width, PANEL):
        panel, out = at(slots.panels, first * (1 + points.width)), at(slots.rows, first)
        fill_dense(formula, points, slots.batch, places, count, points, packing, panel, out)
