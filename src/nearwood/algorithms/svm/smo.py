"""Sequential minimal optimisation, on a working set that fits in the processor's caches.

Each step raises the member with the greatest gain, and lowers by as much the partner that then
improves the objective most (the second-order rule of Fan, Chen and Lin, 2005). That takes two
passes of vector instructions and two rows of K. dual.py states the problem and its terms.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm.dual import Dual, offsets
from nearwood.algorithms.svm.panels import Packing, Points, fill_dense, pack_dense
from nearwood.algorithms.svm.similarity import PANEL, Formula
from nearwood.runtime.cpu import REGISTER_BYTES
from nearwood.runtime.jit import inlined, kernel, subroutine
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    fma,
    get_lane,
    lane_max,
    lane_min,
    lane_numbers,
    lanes_in,
    load,
    maximum,
    minimum,
    pointers,
    splat,
    splat_as,
    store,
    where,
)

#: Rows of K that are computed together, at most.
MAX_BATCH = 8
_SCAN_BYTES = 2 * REGISTER_BYTES
_LEAST_CURVATURE = 1e-12


class WorkingSet(NamedTuple):
    """Slot t stands for the dual's member chosen[t], or is idle if that is -1.

    The second group begins at slot `split`. That and the number of slots are whole panels.
    """

    chosen: NDArray[np.int64]
    members: NDArray[np.int64]  # The point in each slot.
    row_of: NDArray[np.int64]  # Where each slot's row of K begins in `rows`, or -1.
    batch: NDArray[np.int64]  # The points whose rows are being computed, then their places.
    vectors: NDArray[Any]  # Room for `_Vectors`.
    rows: NDArray[Any]
    panels: NDArray[Any]  # Room for the packed members; empty if all the rows are given.
    split: int


class Goal(NamedTuple):
    """Stop at a gap under `gap`, or after `iterations`. Residuals are held less their level."""

    gap: float
    iterations: int
    first_level: float
    second_level: float


class _Vectors(NamedTuple):
    residual: Memory
    up: Memory
    down: Memory
    half_diagonal: Memory
    wanted: Memory  # 0 where a row of K is yet to be computed, else minus infinity.


@kernel
def improve(
    formula: Formula,
    points: Points,
    diagonal: NDArray[np.float64],
    dual: Dual,
    working: WorkingSet,
    packing: Packing,
    goal: Goal,
) -> int:
    """Improve dual.beta, and count the steps. The slots' residuals are left in `vectors`."""
    width, split = len(working.chosen), working.split
    table, notes, state, slots = (
        pointers(points),
        pointers(packing),
        pointers(dual),
        pointers(working),
    )
    room = slots.vectors
    vectors = _Vectors(
        room, at(room, width), at(room, 2 * width), at(room, 3 * width), at(room, 4 * width)
    )
    for t in range(width):
        member = slots.chosen[t]
        level = goal.first_level if t < split else goal.second_level
        vectors.residual[t] = state.residual[member] - level if member >= 0 else 0.0
        vectors.half_diagonal[t] = diagonal[slots.members[t]] / 2
        vectors.wanted[t] = 0.0
        _note_offsets(state, member, vectors, t)
    if len(working.panels):
        for t in range(0, width, PANEL):
            panel = at(slots.panels, t * (1 + table.width))
            pack_dense(table, at(slots.members, t), min(PANEL, width - t), notes, panel)

    # A literal 0 would be another type, and compile the callees twice.
    zero = used = iterations = np.int64(0)
    row_i = row_j = vectors.half_diagonal
    step = 0.0
    while True:
        start, stop = zero, split
        i, top, gap = _update(vectors, row_i, row_j, step, start, stop)
        if split < width:
            rival, rival_top, rival_gap = _update(vectors, row_i, row_j, step, split, width)
            if rival_gap > gap:
                i, top, gap, start, stop = rival, rival_top, rival_gap, split, width
        if not gap >= goal.gap or iterations >= goal.iterations:
            return iterations
        if used and used + 2 * MAX_BATCH * width > len(working.rows):  # Full: forget them all.
            used = zero
            for t in range(width):
                slots.row_of[t], vectors.wanted[t] = -1, 0.0
        if slots.row_of[i] < 0:
            used = _compute_rows(formula, table, notes, slots, vectors, i, used, width)
        row_i = at(slots.rows, slots.row_of[i])
        j = _best_partner(vectors, row_i, i, top, start, stop)
        if slots.row_of[j] < 0:
            used = _compute_rows(formula, table, notes, slots, vectors, j, used, width)
        row_j = at(slots.rows, slots.row_of[j])
        slope = top - (vectors.residual[j] + vectors.down[j])
        if not slope > 0:
            return iterations
        curvature = 2.0 * (vectors.half_diagonal[i] + vectors.half_diagonal[j] - row_i[j])
        step = _move(state, slots.chosen[i], slots.chosen[j], slope, curvature)
        _note_offsets(state, slots.chosen[i], vectors, i)
        _note_offsets(state, slots.chosen[j], vectors, j)
        iterations += 1


@inlined
def _move(dual: Dual, i: int, j: int, slope: float, curvature: float) -> float:
    """Raise beta[i] and lower beta[j], as far as the optimum, a bound, or the kink at zero."""
    beta = dual.beta
    stop_i = 0.0 if beta[i] < 0 else dual.high[i]
    stop_j = 0.0 if beta[j] > 0 else dual.low[j]
    room_i, room_j = stop_i - beta[i], beta[j] - stop_j
    step = min(slope / max(curvature, _LEAST_CURVATURE), min(room_i, room_j))
    beta[i] = stop_i if step == room_i else beta[i] + step
    beta[j] = stop_j if step == room_j else beta[j] - step
    return step


@inlined
def _note_offsets(dual: Dual, member: int, vectors: _Vectors, t: int) -> None:
    vectors.up[t], vectors.down[t] = -np.inf, np.inf
    if member >= 0:
        low, high = load(dual.low, member, 1), load(dual.high, member, 1)
        up, down = offsets(load(dual.beta, member, 1), low, high, dual.epsilon)
        vectors.up[t], vectors.down[t] = get_lane(up, 0), get_lane(down, 0)


@inlined
def _update(
    vectors: _Vectors, row_i: Memory, row_j: Memory, step: float, start: int, stop: int
) -> tuple[int, float, float]:
    """Bring a group's residuals past the last step. Return its best slot, its top and its gap."""
    lanes = lanes_in(row_i, _SCAN_BYTES)
    tops, bottoms = splat_as(row_i, -np.inf, lanes), splat_as(row_i, np.inf, lanes)
    places = splat(np.int32(start), lanes)
    for t in range(start, stop, lanes):
        change = load(row_j, t, lanes) - load(row_i, t, lanes)
        residual = fma(change, step, load(vectors.residual, t, lanes))
        store(vectors.residual, t, residual)
        gain = residual + load(vectors.up, t, lanes)
        places, tops = where(gain >= tops, t, places), maximum(gain, tops)
        bottoms = minimum(residual + load(vectors.down, t, lanes), bottoms)
    top = lane_max(tops)
    return _last_best(tops, places + lane_numbers(lanes)), top, top - lane_min(bottoms)


@inlined
def _best_partner(
    vectors: _Vectors, row_i: Memory, i: int, top: float, start: int, stop: int
) -> int:
    """The slot with the greatest slope^2 / curvature, which is twice what a full step gains."""
    lanes = lanes_in(row_i, _SCAN_BYTES)
    best, places = splat_as(row_i, 0.0, lanes), splat(np.int32(start), lanes)
    own = vectors.half_diagonal[i]
    for t in range(start, stop, lanes):
        slope = maximum(
            top - (load(vectors.residual, t, lanes) + load(vectors.down, t, lanes)), 0.0
        )
        curvature = own + load(vectors.half_diagonal, t, lanes) - load(row_i, t, lanes)
        gain = slope * slope / maximum(curvature, _LEAST_CURVATURE)
        places, best = where(gain >= best, t, places), maximum(gain, best)
    return _last_best(best, places + lane_numbers(lanes))


@inlined
def _last_best(values: Lanes, places: Lanes) -> int:
    """Ties go to the last slot, whatever the number of lanes, as they do in LIBSVM."""
    return np.int64(lane_max(where(values == lane_max(values), places, 0)))


@subroutine
def _compute_rows(
    formula: Formula,
    points: Points,
    packing: Packing,
    slots: WorkingSet,
    vectors: _Vectors,
    t: int,
    used: int,
    width: int,
) -> int:
    """Compute slot t's row of K, and a few that are likely to follow: they share the loads."""
    size = MAX_BATCH if points.width >= 100 else 4
    chosen, places, count = slots.batch, at(slots.batch, MAX_BATCH), np.int64(0)
    for turn in range(size):
        if turn:
            rising = turn % 2 == 0
            t = _worst_wanted(vectors, vectors.up if rising else vectors.down, rising, width)
        if t >= 0:
            chosen[count], places[count] = slots.members[t], used
            slots.row_of[t], vectors.wanted[t] = used, -np.inf
            count, used = count + 1, used + width
    for first in range(0, width, PANEL):
        panel, out = at(slots.panels, first * (1 + points.width)), at(slots.rows, first)
        fill_dense(formula, points, chosen, places, count, points, packing, panel, out)
    return used


@inlined
def _worst_wanted(vectors: _Vectors, offset: Memory, rising: bool, width: int) -> int:
    """Among the slots that have no row yet, the keenest to rise or to fall; -1 if none can."""
    lanes = lanes_in(offset, _SCAN_BYTES)
    best, places = splat_as(offset, -np.inf, lanes), splat(np.int32(0), lanes)
    sign = 1.0 if rising else -1.0
    for t in range(0, width, lanes):
        slope = load(vectors.residual, t, lanes) + load(offset, t, lanes)
        urge = fma(slope, sign, load(vectors.wanted, t, lanes))
        places, best = where(urge >= best, t, places), maximum(urge, best)
    return _last_best(best, places + lane_numbers(lanes)) if lane_max(best) > -np.inf else -1
