"""Large nodes: sum the rows into a histogram, and score all cuts from its running sums.

A *bucket* holds 2**shift neighbouring keys. With a shift of 0 every cut is scored; otherwise only
those between buckets are, and `bounds.py` finds the buckets that could hide a better one.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import (
    Rows,
    clip,
    direction_of,
    keep_better_cut,
    no_best,
    winning_cut,
)
from nearwood.algorithms.trees.constants import CHUNK, LANES, NO_SPLIT, Work
from nearwood.algorithms.trees.criteria import (
    add_group,
    floats,
    gain_of,
    if_allowed,
    no_sums,
    whole_node,
)
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    count,
    first_lanes,
    full_like,
    lane_numbers,
    load,
    maximum,
    repeat_last,
    running_sum,
    splat,
    splat_as,
    store,
    store_packed,
    where,
)


@inlined
def count_bins(low: int, high: int, shift: int) -> int:
    """Buckets for these keys, in whole vectors. With a shift, an empty one comes first."""
    return ((high - low >> shift) + (shift > 0) + LANES) & -LANES


@subroutine
def fill_histogram(work: Work, rows: Rows, low: int, high: int, shift: int) -> None:
    """Sum the rows into the cells (group, bucket).

    Adding to the cell just added to costs six times as much as adding to another, and real columns
    are full of ties. So the rows are spread over four copies, and those with the highest key,
    which no cut takes, are dropped. That key is the smallest value, such as the zeros of counts.
    """
    bins = count_bins(low, high, shift)
    cells = work.groups * bins
    copies = (lane_numbers(LANES) & 3) * (cells if rows.size > cells else 0) + np.int32(shift > 0)
    mean = work.totals[0] / work.node_weight
    for first in range(0, rows.size, CHUNK):
        kept = 0
        for j in range(first, min(first + CHUNK, rows.size), LANES):
            key = load(rows.keys, j, LANES)
            keep = first_lanes(rows.size - j, LANES)
            if shift == 0:
                keep = keep & (key < high)
            cell = (clip(key, low, high) - low >> shift) + copies
            if work.grouped:
                cell += load(rows.group, j, LANES) * bins
            store_packed(work.cell, kept, cell, keep)
            store_packed(work.cell_amount, kept, load(rows.amount, j, LANES), keep)
            if work.regression:
                store_packed(work.cell_weight, kept, load(rows.weight, j, LANES), keep)
            kept += count(keep)
        for j in range(kept):
            place, amount, weight = work.cell[j], work.cell_amount[j], work.cell_weight[j]
            work.histogram[place] += amount
            if work.regression:
                work.weight_histogram[place] += weight
                if shift:
                    work.spread_histogram[place] += abs(amount - mean * weight)
    if rows.size > cells:
        _merge_copies(work.histogram, cells)
        if work.regression:
            _merge_copies(work.weight_histogram, cells)
            _merge_copies(work.spread_histogram, cells if shift else 0)


@inlined
def take(histogram: Memory, cell: int) -> Lanes:
    """Read sixteen cells and clear them: a histogram is always left empty."""
    cells = load(histogram, cell, LANES)
    store(histogram, cell, full_like(cells, 0))
    return cells


@inlined
def _merge_copies(histogram: Memory, cells: int) -> None:
    for cell in range(0, cells, LANES):
        total = load(histogram, cell, LANES)
        for copy in range(1, 4):
            total += take(histogram, copy * cells + cell)
        store(histogram, cell, total)


@subroutine
def scan_histogram(
    work: Work, rows: Rows, slot: int, low: int, high: int, shift: int
) -> tuple[float, int]:
    """The best cut between buckets, as (gain, cut).

    With a shift it also notes, for `bounds.py`, each border's gain and weight, and each bucket's
    *spread*: the sum over its rows of weight * distance from the target to the node's mean.
    """
    bins, groups = count_bins(low, high, shift), work.groups if work.grouped else 1
    for group in range(groups):
        store(work.carry, group * LANES, splat_as(work.carry, rows.below[group], LANES))
    best, carried_weight = no_best(), splat_as(rows.weight, rows.weight_below, LANES)
    whole = whole_node(work)
    for first in range(0, bins, LANES):
        sums, spread, weights = no_sums(), splat(0.0, LANES), full_like(carried_weight, 0)
        for group in range(groups):
            inside = take(work.histogram, group * bins + first)
            taken = running_sum(inside) + load(work.carry, group * LANES, LANES)
            store(work.carry, group * LANES, repeat_last(taken))
            sums = add_group(work, sums, floats(taken), work.totals[group], group == groups - 1)
            if work.regression:
                weights += take(work.weight_histogram, group * bins + first)
            elif shift:
                spread += floats(inside) * work.distance[group]
        weight = sums.amount
        if work.regression:
            weights = running_sum(weights) + carried_weight
            carried_weight, weight = repeat_last(weights), floats(weights)
        gain = gain_of(work, whole, sums, weight)
        if shift:
            store(work.border_gain, first + 1, maximum(gain, 0.0))
            store(work.border_weight, first + 1, weight)
            store(work.spread, first, take(work.spread_histogram, first) + spread)
        gain = if_allowed(work, whole, gain, sums, weight, direction_of(work, slot))
        cuts = (lane_numbers(LANES) + (first + (shift == 0)) << shift) + (low - 1)
        best = keep_better_cut(best, where((cuts >= low) & (cuts < high), gain, NO_SPLIT), cuts)
    return winning_cut(best)
