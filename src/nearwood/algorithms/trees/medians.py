"""Absolute error: the loss of every cut in linear time, from a linked list.

A node's rows are sorted by target. Link them in that order and *remove* them one at a time, in
the order of their keys: the median then moves by about one link a step, and with it the loss

    sum(weight * |target - median|) = (amount above - amount below) + median * (below - above),

where `above` and `below` are weights. One pass from each end gives both sides of every cut.
"""

from nearwood.algorithms.trees.candidates import no_best, winning_cut
from nearwood.algorithms.trees.constants import LANES, NO_SPLIT, Work
from nearwood.algorithms.trees.criteria import is_monotonic
from nearwood.algorithms.trees.sorting import PLACE
from nearwood.algorithms.trees.sweep import keep_best_cut
from nearwood.runtime.jit import kernel, subroutine
from nearwood.runtime.simd import Memory, at, load, minimum, where


@kernel
def sweep_medians(work: Work, n: int, feature: int) -> None:
    """Set `swept_gain` and `swept_cut` to the best cut of the node's n rows, which are `sorted`."""
    weight, taken = at(work.weight, work.start), 0.0
    for i in range(n):
        taken += weight[work.sorted[i] & PLACE]
        work.cut_weight[i + 1], work.cut_loss[i] = taken, 0.0
    work.cut_loss[n] = 0.0
    for group in range(work.groups):
        _remove_rows(work, group, 0, n, 1, work.rest_median)
        _remove_rows(work, group, n - 1, -1, -1, work.taken_median)
    best = no_best()
    for i in range(0, n - 1, LANES):
        weights = load(work.cut_weight, i + 1, LANES)
        allowed = minimum(weights, work.node_weight - weights) >= work.least_weight
        if work.monotonic:
            medians = load(work.taken_median, i + 1, LANES), load(work.rest_median, i + 1, LANES)
            allowed = allowed & is_monotonic(work, *medians, work.directions[feature])
        gain = work.cut_loss[0] - load(work.cut_loss, i + 1, LANES)
        best = keep_best_cut(work, best, where(allowed, gain, NO_SPLIT), i, n)
    work.swept_gain, work.swept_cut = winning_cut(best)


@subroutine
def _remove_rows(work: Work, group: int, first: int, stop: int, step: int, medians: Memory) -> None:
    """Remove a group's rows in this order, adding the loss of those left to each cut's."""
    target, weight, amount = at(work.target, work.start), at(work.weight, work.start), work.amount
    start, end = work.ends[group - 1] if group else 0, work.ends[group]
    earlier, later = at(work.earlier, 1), at(work.later, 1)
    centre = target[start]
    # Each `excess` is the sum from the middle row on, less the sum before that row.
    middle, excess, excess_amount = start, 0.0, work.totals[group]
    for j in range(start, end):
        earlier[j], later[j] = j - 1, j + 1
        excess += weight[j]
    for i in range(first, stop, step):
        while excess > 2 * weight[middle] and later[middle] < end:
            excess, excess_amount = excess - 2 * weight[middle], excess_amount - 2 * amount[middle]
            middle = later[middle]
        while excess <= 0 and earlier[middle] >= start:
            middle = earlier[middle]
            excess, excess_amount = excess + 2 * weight[middle], excess_amount + 2 * amount[middle]
        median, cut = target[middle] - centre, i + (step < 0)
        work.cut_loss[cut] += excess_amount - median * excess
        if work.monotonic:
            even = excess == 2 * weight[middle] and later[middle] < end
            medians[cut] = (median + target[later[middle]] - centre) / 2 if even else median
        j = work.sorted[i] & PLACE
        if not start <= j < end:
            continue
        before, after = earlier[j], later[j]
        if before < start and after == end:
            return
        side = 1.0 if j >= middle else -1.0
        excess, excess_amount = excess - side * weight[j], excess_amount - side * amount[j]
        later[before], earlier[after] = after, before
        if j == middle and after == end:
            middle = before
            excess, excess_amount = excess + 2 * weight[middle], excess_amount + 2 * amount[middle]
        else:
            middle = after if j == middle else middle
