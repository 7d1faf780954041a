"""Exact splits of continuous features without sorting: look only where the best could be.

For Gini and squared error, gain = |D|**2 * W / (w * (W - w)), where W is the node's weight, w the
weight taken, and D the sum of the taken rows' deviations from the mean. Two upper bounds hold for
any cut inside a bucket with borders 0 and 1:

- |D| <= (|D0| + |D1| + spread) / 2 (the triangle inequality), and w * (W - w) is least at a border;
- the gain is at most that of giving each of the bucket's rows a leaf. This covers the two ends.

The few buckets whose bounds reach the best gain so far are queued as *ranges* of keys. Those that
still do once all features have been looked at are searched again, more finely.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import Rows, ints
from nearwood.algorithms.trees.constants import FAR, LANES, Word, Work
from nearwood.algorithms.trees.histograms import count_bins
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import (
    at,
    bits,
    count,
    first_lanes,
    lane_numbers,
    lane_sum,
    load,
    minimum,
    splat_as,
    sqrt,
    store,
    store_packed,
    where,
)


@inlined
def measure_distances(work: Work) -> float:
    """Note how far each class is from the node's mean. Return the distance of the farthest row."""
    weight = work.node_weight
    if work.regression:  # Rows are sorted by target.
        mean = work.centre + work.totals[0] / weight
        return max(mean - work.target[work.start], work.target[work.start + work.size - 1] - mean)
    farthest = 0.0
    for group in range(work.groups):
        work.distance[group] = np.sqrt(max(0.0, 1 - (2 * work.totals[group] - work.base) / weight))
        farthest = max(farthest, work.distance[group])
    return farthest


@inlined
def to_beat(work: Work, slot: Word) -> float:
    """The gain that a cut of this slot must reach to matter, less a margin for rounding."""
    gain = max(work.best_gain, work.leading_gain) / work.slot_trust[slot]
    return gain - 1e-13 * (work.base + abs(gain))


@inlined
def find_hopeful(work: Work, bins: int, needed: float, farthest: float) -> int:
    """List the buckets that could hide the `needed` gain, with their bounds, and count them."""
    total, found = work.node_weight, 0
    for first in range(0, bins, LANES):
        buckets, spread = lane_numbers(LANES) + first, load(work.spread, first, LANES)
        gain0 = load(work.border_gain, first, LANES)
        gain1 = load(work.border_gain, first + 1, LANES)
        weight0 = minimum(load(work.border_weight, first, LANES), total)
        weight1 = minimum(load(work.border_weight, first + 1, LANES), total)
        both0, both1 = weight0 * (total - weight0), weight1 * (total - weight1)
        # a + b <= sqrt(2 a**2 + 2 b**2) saves a root, and is tight as neighbours are alike.
        reach = sqrt((gain0 * both0 + gain1 * both1) * 2.0) + spread * np.sqrt(total)
        squared, least = reach * reach, minimum(both0, both1) * 4.0
        with_leaves = gain0 * (total - weight0) + gain1 * weight1 + spread * (farthest * total)
        hopeless = (squared < least * needed) | (with_leaves < needed * total)
        hopeful = ~hopeless & (weight1 > weight0) & (buckets > 0)
        if bits(hopeful):
            bounds = minimum(squared / least, with_leaves / total)
            store_packed(work.hopeful, found, buckets, hopeful)
            store_packed(work.hopeful_bound, found, bounds, hopeful)
            found += count(hopeful)
    return found


@inlined
def queue_buckets(work: Work, slot: Word, found: int, low: Word, high: Word, shift: Word) -> None:
    """Queue the keys of the hopeful buckets, near ones together."""
    i, widest = 0, count_bins(low, high, shift) // 4  # So that every round narrows the range.
    while i < found:
        first = last = work.hopeful[i]
        bound, i = work.hopeful_bound[i], i + 1
        while i < found and work.hopeful[i] - last <= 4 and work.hopeful[i] - first < widest:
            last, bound, i = work.hopeful[i], max(bound, work.hopeful_bound[i]), i + 1
        start, end = low + (first - 1 << shift), min(low + (last << shift) - 1, high)
        if start < end:
            queue_range(work, slot, start, end, bound)


@inlined
def queue_range(work: Work, slot: Word, low: Word, high: Word, bound: float) -> None:
    n = work.n_queued
    work.queue[3 * n], work.queue[3 * n + 1], work.queue[3 * n + 2] = slot, low, high
    work.queue_bound[n], work.n_queued = bound, n + 1


@inlined
def next_range(work: Work) -> tuple[Word, Word, Word, float]:
    """The last one queued, as (slot, low, high, bound)."""
    work.n_queued -= 1
    entry = at(work.queue, 3 * work.n_queued)
    return (
        np.int64(entry[0]),
        np.int64(entry[1]),
        np.int64(entry[2]),
        work.queue_bound[work.n_queued],
    )


@subroutine
def select_range(work: Work, rows: Rows, low: int, high: int) -> Rows:
    """Copy out the rows with low <= key < high, and sum those below."""
    n = start = 0
    weight_below = splat_as(rows.weight, 0, LANES)
    for group in range(work.groups):
        below, end = splat_as(rows.amount, 0, LANES), rows.ends[group]
        for j in range(start, end, LANES):
            keys = where(first_lanes(end - j, LANES), load(rows.keys, j, LANES), FAR)
            amount, inside = load(rows.amount, j, LANES), (keys >= low) & (keys < high)
            below = where(keys < low, below + amount, below)
            store_packed(work.part_keys, n, keys, inside)
            store_packed(work.part_amount, n, amount, inside)
            if work.regression:
                weight = load(rows.weight, j, LANES)
                weight_below = where(keys < low, weight_below + weight, weight_below)
                store_packed(work.part_weight, n, weight, inside)
            else:
                store(work.part_group, n, ints(group))
            n += count(inside)
        work.part_below[group], work.part_ends[group], start = lane_sum(below), n, end
    store(work.part_keys, n, ints(low))  # So that no stale key is tried as a cut.
    columns = work.part_keys, work.part_weight, work.part_amount, work.part_group
    return Rows(n, *columns, work.part_ends, work.part_below, float(lane_sum(weight_below)))
