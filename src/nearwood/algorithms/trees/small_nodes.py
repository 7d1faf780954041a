"""Small nodes: test every cut against every row.

That is quadratic, but one comparison and one masked addition serve a *batch* of sixteen cuts,
nothing is sorted, and nothing branches on the data. Most nodes of a tree are small. A feature with
only a batch or two of cuts is also quickest this way, in a node of any size.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import (
    Rows,
    direction_of,
    ints,
    keep_better,
    no_best,
    winner,
)
from nearwood.algorithms.trees.constants import LANES, Work
from nearwood.algorithms.trees.criteria import (
    Sums,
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
    at,
    count,
    first_lanes,
    lane_max,
    lane_numbers,
    load,
    maximum,
    splat_as,
    store,
    store_packed,
    where,
)


@inlined
def list_cuts(work: Work, rows: Rows, slot: int, low: int, high: int, batches: int) -> int:
    """Append the cuts of a slot: its keys, or low..high-1 if those are fewer. Count the batches."""
    keys, span, n = at(rows.keys, slot * work.stride), high - low, batches * LANES
    work.batch_slot[batches] = slot  # Even with no row, `low` is tried.
    for i in range(0, min(span, rows.size), LANES):
        cuts = lane_numbers(LANES) + (low + i) if span < rows.size else load(keys, i, LANES)
        useful = (cuts >= low) & (cuts < high) & first_lanes(rows.size - i, LANES)
        store_packed(work.cuts, n, cuts, useful)
        work.batch_slot[batches + i // LANES], n = slot, n + count(useful)
    store(work.cuts, n, ints(low))
    return max((n + LANES - 1) // LANES, batches + 1)


@subroutine
def try_cuts(work: Work, rows: Rows, batches: int) -> tuple[float, int, int]:
    """The best of the listed cuts, as (gain, slot, cut)."""
    work.batch_slot[batches] = work.batch_slot[0]  # An odd number is made up with the first.
    store(work.cuts, batches * LANES, load(work.cuts, 0, LANES))
    best = no_best()
    for batch in range(0, batches - 2, 4):
        best = _try_together(work, rows, batch, best, np.bool_(True))
    if (batches - 1) & 3 < 2:
        best = _try_together(work, rows, (batches - 1) & -4, best, np.bool_(False))
    gain, batch = winner(best)
    return gain, work.batch_slot[batch], _highest_cut(work, gain, batch, batches)


@inlined
def _try_together(work: Work, rows: Rows, batch: int, best: tuple, all_four: bool) -> tuple:
    """Four batches hide each other's latency. Of two, the compiler drops the others' work."""
    cuts0, keys0 = _open_batch(work, rows, batch)
    cuts1, keys1 = _open_batch(work, rows, batch + 1)
    cuts2, keys2 = _open_batch(work, rows, batch + 2 * all_four)
    cuts3, keys3 = _open_batch(work, rows, batch + 3 * all_four)
    sums0 = sums1 = sums2 = sums3 = no_sums()
    w0 = w1 = w2 = w3 = splat_as(rows.weight, rows.weight_below, LANES)
    j, groups = 0, work.groups if work.grouped else 1
    for group in range(groups):
        a0 = a1 = a2 = a3 = splat_as(rows.amount, rows.below[group], LANES)
        while j < rows.ends[group]:
            m0, m1 = cuts0 > keys0[j], cuts1 > keys1[j]
            m2, m3 = cuts2 > keys2[j], cuts3 > keys3[j]
            a0, a1, a2, a3 = _add_where((m0, m1, m2, m3), (a0, a1, a2, a3), rows.amount[j])
            if work.regression:
                w0, w1, w2, w3 = _add_where((m0, m1, m2, m3), (w0, w1, w2, w3), rows.weight[j])
            j += 1
        total, is_last = work.totals[group], group == groups - 1
        sums0 = add_group(work, sums0, floats(a0), total, is_last)
        sums1 = add_group(work, sums1, floats(a1), total, is_last)
        sums2 = add_group(work, sums2, floats(a2), total, is_last)
        sums3 = add_group(work, sums3, floats(a3), total, is_last)
    best = keep_better(best, _close_batch(work, batch, sums0, w0), ints(batch))
    best = keep_better(best, _close_batch(work, batch + 1, sums1, w1), ints(batch + 1))
    if all_four:
        best = keep_better(best, _close_batch(work, batch + 2, sums2, w2), ints(batch + 2))
        best = keep_better(best, _close_batch(work, batch + 3, sums3, w3), ints(batch + 3))
    return best


@inlined
def _open_batch(work: Work, rows: Rows, batch: int) -> tuple[Lanes, Lanes]:
    # One more than each cut, because LLVM folds > into a masked addition, but not >=.
    cuts = load(work.cuts, batch * LANES, LANES) + 1
    return cuts, at(rows.keys, work.batch_slot[batch] * work.stride)


@inlined
def _add_where(masks: tuple[Lanes, ...], sums: tuple[Lanes, ...], x: float) -> tuple[Lanes, ...]:
    return (
        where(masks[0], sums[0] + x, sums[0]),
        where(masks[1], sums[1] + x, sums[1]),
        where(masks[2], sums[2] + x, sums[2]),
        where(masks[3], sums[3] + x, sums[3]),
    )


@inlined
def _close_batch(work: Work, batch: int, sums: Sums, weights: Lanes) -> Lanes:
    slot, weight = work.batch_slot[batch], floats(weights) if work.regression else sums.amount
    whole = whole_node(work)
    gain = gain_of(work, whole, sums, weight) * work.slot_trust[slot]
    gain = if_allowed(work, whole, gain, sums, weight, direction_of(work, slot))
    store(work.gains, batch * LANES, gain)
    return gain


@inlined
def _highest_cut(work: Work, gain: float, batch: int, batches: int) -> int:
    """Among a slot's cuts of equal gain take the highest, as the search of large nodes does."""
    highest, slot = ints(0), work.batch_slot[batch]
    while batch < batches and work.batch_slot[batch] == slot:
        ties = load(work.gains, batch * LANES, LANES) == gain
        highest = where(ties, maximum(load(work.cuts, batch * LANES, LANES), highest), highest)
        batch += 1
    return lane_max(highest)
