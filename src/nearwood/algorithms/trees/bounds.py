"""Exact splits of continuous features without sorting: look only where the best could be.

For Gini and squared error, gain = |D|**2 * W / (w * (W - w)), where W is the node's weight, w the
weight taken, and D the sum of the taken rows' deviations from the mean. Two upper bounds hold for
any cut inside a bucket with borders 0 and 1:

- |D| <= (|D0| + |D1| + spread) / 2 (the triangle inequality), and w * (W - w) is least at a border;
- the gain is at most that of giving each of the bucket's rows a leaf. This covers the two ends.

The few buckets whose bounds reach the best gain so far are searched again, more finely.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import Rows, ints
from nearwood.algorithms.trees.constants import FAR, LANES, Work
from nearwood.algorithms.trees.histograms import count_bins
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import (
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
def find_hopeful(work: Work, bins: int, best_gain: float, farthest: float) -> int:
    """List the buckets that could hide a gain above `best_gain`, and count them."""
    total, found = work.node_weight, 0
    to_beat = best_gain - 1e-13 * (work.base + abs(best_gain))
    for first in range(0, bins, LANES):
        buckets, spread = lane_numbers(LANES) + first, load(work.spread, first, LANES)
        gain0, gain1 = (
            load(work.border_gain, first, LANES),
            load(work.border_gain, first + 1, LANES),
        )
        weight0 = minimum(load(work.border_weight, first, LANES), total)
        weight1 = minimum(load(work.border_weight, first + 1, LANES), total)
        both0, both1 = weight0 * (total - weight0), weight1 * (total - weight1)
        reach = sqrt(gain0 * both0) + sqrt(gain1 * both1) + spread * np.sqrt(total)
        with_leaves = gain0 * (total - weight0) + gain1 * weight1 + spread * (farthest * total)
        hopeless = reach * reach < minimum(both0, both1) * (4 * to_beat)
        hopeless = hopeless | (with_leaves < to_beat * total)
        hopeful = ~hopeless & (weight1 > weight0) & (buckets > 0)
        store_packed(work.hopeful, found, buckets, hopeful)
        found += count(hopeful)
    return found


@inlined
def queue_ranges(work: Work, found: int, low: int, high: int, shift: int, queued: int) -> int:
    """Queue the keys of the hopeful buckets as pairs (low, high). Return the queue's length."""
    i, widest = 0, count_bins(low, high, shift) // 4  # So that every round narrows the range.
    while i < found:
        first = last = work.hopeful[i]
        i += 1
        while i < found and work.hopeful[i] - last <= 4 and work.hopeful[i] - first < widest:
            last = work.hopeful[i]
            i += 1
        work.queue[queued] = low + (first - 1 << shift)
        work.queue[queued + 1] = min(low + (last << shift) - 1, high)
        queued += 2 * (work.queue[queued] < work.queue[queued + 1])
    return queued


@subroutine
def select_range(work: Work, rows: Rows, low: int, high: int) -> Rows:
    """Copy out the rows with low <= key <= high, and sum those below."""
    n = start = 0
    weight_below = splat_as(rows.weight, 0, LANES)
    for group in range(work.groups):
        below, end = splat_as(rows.amount, 0, LANES), rows.ends[group]
        for j in range(start, end, LANES):
            keys = where(first_lanes(end - j, LANES), load(rows.keys, j, LANES), FAR)
            amount, inside = load(rows.amount, j, LANES), (keys >= low) & (keys <= high)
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
