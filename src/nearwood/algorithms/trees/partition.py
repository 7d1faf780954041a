"""Sending a node's rows to its children, sixteen at a time and without a branch.

Rows live in two halves of each array, which take turns as source and destination. Their order is
kept, so they stay sorted by class or by target.
"""

from nearwood.algorithms.trees.candidates import ints
from nearwood.algorithms.trees.constants import FAR, LANES, Work
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import (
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
def partition(work: Work, to: int) -> int:
    """Copy the open node's rows to `to` by `best_keys`, the left child's first. Count those."""
    end, third = to + work.size, work.target if work.regression else work.label
    # Packing spills past its end, into rows that another node may still need.
    spilled = load(work.row, end, LANES), load(work.weight, end, LANES), load(third, end, LANES)
    middle, work.node_left_row[work.node] = _move(work, third, to, 0, work.best_cut)
    _, work.node_right_row[work.node] = _move(work, third, middle, -1, ~work.best_cut - 1)
    store(work.row, end, spilled[0])
    store(work.weight, end, spilled[1])
    store(third, end, spilled[2])
    return middle - to


@inlined
def _move(work: Work, third: Memory, to: int, flip: int, cut: int) -> tuple[int, int]:
    """Copy the rows with key ^ flip > cut. Return their end, and the row nearest to the cut."""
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
    return to, lane_max(where(nearest_keys == lane_min(nearest_keys), nearest_rows, 0))
