"""Sending a node's rows to its children, sixteen at a time and without a branch.

Rows live in two halves of each array, which take turns as source and destination. Their order is
kept, so they stay sorted by class or by target.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import ints, vector
from nearwood.algorithms.trees.constants import FAR, LANES, Word, Work
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    count,
    first_lanes,
    lane_max,
    lane_min,
    load,
    minimum,
    store,
    store_packed,
    where,
)


@inlined
def other_half(work: Work, start: Word) -> Word:
    """Where the children of a node begin. It takes a number or a vector."""
    return start - work.half + (start - work.half >> 31 & 2 * work.half)


@inlined
def partition(work: Work, to: int) -> int:
    """Copy the open node's rows to `to` by `best_keys`, the left child's first. Count those.

    The cut's neighbours (see `thresholds.py`) are noted for the split about to be added.
    """
    end, third = to + work.size, work.target if work.regression else work.label
    # Packing spills past its end, into rows that another node may still need.
    spilled = load(work.row, end, LANES), load(work.weight, end, LANES), load(third, end, LANES)
    middle, work.split_below[work.n_splits] = _move(work, third, to, 0, work.best_cut)
    _, work.split_above[work.n_splits] = _move(work, third, middle, -1, ~work.best_cut - 1)
    store(work.row, end, spilled[0])
    store(work.weight, end, spilled[1])
    store(third, end, spilled[2])
    return middle - to


@inlined
def _move(work: Work, third: Memory, to: int, flip: int, cut: int) -> tuple[int, Word]:
    """Copy the rows with key ^ flip > cut. Return their end, and the cut's neighbour among them."""
    start, n, nearest_keys, nearest_rows = work.start, work.size, ints(FAR), ints(0)
    for j in range(0, n, LANES):
        keys, rows = load(work.best_keys, j, LANES) ^ flip, load(work.row, start + j, LANES)
        chosen = (keys > cut) & first_lanes(n - j, LANES)
        store_packed(work.row, to, rows, chosen)
        store_packed(work.weight, to, load(work.weight, start + j, LANES), chosen)
        store_packed(third, to, load(third, start + j, LANES), chosen)
        to += count(chosen)
        nearest_rows = where(chosen & (keys < nearest_keys), rows, nearest_rows)
        nearest_keys = where(chosen, minimum(keys, nearest_keys), nearest_keys)
    nearest = lane_min(nearest_keys)
    if nearest ^ flip < work.n_kept_levels:
        return to, np.int64(~(nearest ^ flip))
    return to, np.int64(lane_max(where(nearest_keys == nearest, nearest_rows, 0)))


@inlined
def partition_flock(work: Work, n: int, starts: Lanes, sizes: Lanes, cuts: Lanes) -> Lanes:
    """The same for the nodes of a flock. One that is not split after all only fills unused room."""
    n_left = ints(0)
    for j in range(n):
        n_left = where((vector(work.lane_best_keys, j) > cuts) & (sizes > j), n_left + 1, n_left)
    left = other_half(work, starts) - 1
    right = left + n_left
    for j in range(n):  # A repeated last row goes to the same place again.
        is_left, step = vector(work.lane_best_keys, j) > cuts, where(sizes > j, ints(1), 0)
        left, right = where(is_left, left + step, left), where(is_left, right, right + step)
        store(work.lane_cells, j * LANES, where(is_left, left, right))
    third = work.target if work.regression else work.label
    for i in range(n * LANES):
        place = work.lane_cells[i]
        work.row[place], work.weight[place] = work.lane_row[i], work.lane_weight[i]
        third[place] = work.lane_target[i]
    return n_left


@inlined
def flock_neighbours(work: Work, n: int, cuts: Lanes) -> tuple[Lanes, Lanes]:
    """Each cut's neighbours, below and above."""
    left_key, right_key = ints(FAR), ints(-1)
    left_row = right_row = ints(0)
    for j in range(n):
        key, row = vector(work.lane_best_keys, j), vector(work.lane_row, j)
        nearer = (key > cuts) & (key < left_key)
        left_key, left_row = where(nearer, key, left_key), where(nearer, row, left_row)
        nearer = (key <= cuts) & (key > right_key)
        right_key, right_row = where(nearer, key, right_key), where(nearer, row, right_row)
    below = where(left_key < work.n_kept_levels, ~left_key, left_row)
    return below, where(right_key < work.n_kept_levels, ~right_key, right_row)
