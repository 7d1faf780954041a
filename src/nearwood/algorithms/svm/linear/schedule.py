"""Passes of coordinate descent over rows in random order, and when to stop them.

Rows that are far from pulling differently are set aside. Now and then a pass that moves nothing
measures the duality gap over all rows, and brings back those that matter again. Everything between
two such checks is one kernel, as a pass over a few hundred rows is shorter than Python's call.
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm.linear.losses import Task
from nearwood.algorithms.svm.linear.rows import Vector
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.rng import random_below, stream_seeds
from nearwood.runtime.simd import Memory, at, pointer
from nearwood.runtime.threads import check_interrupt

#: The lines of `sums`, which has a column for each lane. _GOAL is the GAP that calls for a check.
LOSS, GAP, SHIFT, REACH, _GOAL = range(5)
ENTRIES_BETWEEN_INTERRUPTS = 1 << 25
_REACH = 0.2  # Of the largest shift in the last pass.
_FALL = 0.003  # Of the gap, from one check to the next.


class Tally(NamedTuple):
    """What a descent has reached."""

    n_iter: int
    converged: NDArray[np.bool_]


class Descent(Protocol):
    """The state of some problems that share their passes."""

    lanes: int
    model: Any  #: The arrays that `run` works on.
    run: Compiled  #: From `runner`.

    def penalty_and_gap(self) -> tuple[Vector, Vector | float]:
        """What the objective and the duality gap have besides the rows' parts."""


class _Course(NamedTuple):
    """What lasts from one pass to the next."""

    order: NDArray[np.int32]
    stream: NDArray[np.uint64]
    sums: Vector
    chunk: int  #: The rows that one call may visit.


def repeat_passes(task: Task, descent: Descent, budget: float, seed: int) -> Tally:
    """Visit rows in random order until every lane converges, or `budget` passes are spent.

    A budget under max_iter means that another solver waits: it ends early if it looks too small.
    """
    n_rows, sums = task.rows.n_rows, np.zeros((5, descent.lanes))
    everything = (task.costs > 0).nonzero()[0].astype(np.int32)
    chunk = max(1, ENTRIES_BETWEEN_INTERRUPTS * n_rows // (len(task.rows.values) + n_rows))
    course = _Course(everything.copy(), stream_seeds(seed, 1), sums, chunk)

    def run(n_active: int, moving: bool, spent: float, until: float) -> tuple[int, float]:
        place, is_done = (0, 0, n_active, spent), False
        while not is_done:
            check_interrupt()
            place, is_done = descent.run(descent.model, course, place, moving, until)
        return place[2:]

    sums[REACH], sums[_GOAL] = np.inf, np.nan
    n_active, spent, next_check = len(everything), 0.0, 8.0
    converged, history = np.zeros(descent.lanes, bool), []
    while spent + 1 <= budget:
        spent = run(n_active, True, spent, min(next_check, math.nextafter(budget - 1, budget)))[1]
        course.order[:] = everything
        n_active, spent = run(len(everything), False, spent, 0.0)
        penalty, gap = descent.penalty_and_gap()
        allowed = task.allowed_gap(penalty + sums[LOSS])
        gap = gap + sums[GAP]
        converged = gap <= allowed
        history.append((spent, float((gap / allowed).max())))
        if converged.all() or (budget < task.max_iter and _forecast(history) > budget):
            break
        sums[_GOAL], next_check = np.maximum(allowed, _FALL * sums[GAP]), 2 * spent + 8
    return Tally(min(task.max_iter, math.ceil(spent)), converged)


def _forecast(history: list[tuple[float, float]]) -> float:
    """When the gap, as a multiple of what is allowed, will reach 1 if it keeps up its fall."""
    now, excess = history[-1]
    earlier = [(then, before) for then, before in history if then <= now - 12]
    if not earlier:
        return now
    then, before = earlier[len(earlier) // 2]
    return (
        now + (now - then) * np.log(excess) / np.log(before / excess) if before > excess else np.inf
    )


def runner(visit: Compiled) -> Compiled:
    """The kernel that repeats visit(model, order, start, stop, n_kept, moving, sums).

    That visits order[start:stop], lists the rows that still matter from order[n_kept] on, and
    returns the new n_kept. It adds to sums[LOSS] and sums[GAP], and raises sums[SHIFT] to the most
    that it moved a score. A row matters if a change of sums[REACH] in its score changes its pull.
    """

    @kernel
    def run(
        model: Any, course: _Course, place: tuple[int, int, int, float], moving: bool, until: float
    ) -> tuple[tuple[int, int, int, float], bool]:
        """Make passes until a check is due, or for a chunk of rows. Return where that leaves it."""
        start, n_kept, n_active, spent = place
        order, sums, lanes = pointer(course.order), pointer(course.sums), course.sums.shape[1]
        left, is_done = course.chunk, False
        while left > 0 and not is_done:
            if start == 0:
                shuffle(order, n_active if moving else 0, pointer(course.stream))
                for k in range(REACH * lanes):
                    sums[k] = 0.0
            stop = min(start + left, n_active)
            n_kept = visit(model, order, start, stop, n_kept, moving, sums)
            left, start = left - (stop - start) - 1, stop
            if stop == n_active:
                spent += max(n_active / len(course.order), 0.01) if moving else 0.5
                is_done = not moving or _end_pass(sums, lanes) or spent >= until
                start, n_kept, n_active = 0, 0, n_kept
        return (start, n_kept, n_active, spent), is_done

    return run


@inlined
def _end_pass(sums: Memory, lanes: int) -> bool:
    """Set the next pass's reach, and the first goal. Return whether every lane is at its goal."""
    gaps, goals, is_met = at(sums, GAP * lanes), at(sums, _GOAL * lanes), True
    for lane in range(lanes):
        sums[REACH * lanes + lane] = _REACH * sums[SHIFT * lanes + lane]
        goals[lane] = _FALL * gaps[lane] if math.isnan(goals[lane]) else goals[lane]
        is_met &= gaps[lane] <= goals[lane]
    return is_met


@inlined
def shuffle(order: Memory, size: int, stream: Memory) -> None:
    """Put `order` in a random order, and advance the stream."""
    state = stream[0]
    for i in range(1, size):
        state, other = random_below(state, i + 1)
        order[i], order[other] = order[other], order[i]
    stream[0] = state
