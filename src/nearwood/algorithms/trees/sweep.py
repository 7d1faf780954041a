"""The search of rows that are already in order: each row taken changes one group's terms.

Its cost depends on neither the number of groups nor the rows that no cut takes, so it serves
sparse features and hundreds of classes, and the criteria for which `bounds.py` knows no bound.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import keep_better_cut, no_best, node_rows, winning_cut
from nearwood.algorithms.trees.constants import CHUNK, LANES, NO_SPLIT, Work
from nearwood.algorithms.trees.criteria import (
    Sums,
    add_group,
    gain_of,
    if_allowed,
    no_sums,
    score_unsplit,
    whole_node,
)
from nearwood.algorithms.trees.sorting import PLACE
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    convert,
    first_lanes,
    lane_numbers,
    load,
    repeat_last,
    running_sum,
    splat,
    where,
)


@kernel
def sweep_sums(work: Work, n: int, feature: int) -> None:
    """Set `swept_gain` and `swept_cut` to the best cut among the first n entries of `sorted`."""
    score_unsplit(work)
    for group in range(work.groups):
        work.taken[group] = 0.0
    zero, best, whole = splat(0.0, LANES), no_best(), whole_node(work)
    sums, weight = Sums(zero, zero, zero + work.terms, zero, zero + work.groups), zero
    for first in range(0, n, CHUNK):
        _take_rows(work, first, min(first + CHUNK, n))
        for j in range(0, min(CHUNK, n - first), LANES):
            total, is_last = load(work.step_total, j, LANES), load(work.step_is_last, j, LANES)
            old = add_group(work, no_sums(), load(work.step_before, j, LANES), total, is_last)
            new = add_group(work, no_sums(), load(work.step_after, j, LANES), total, is_last)
            sums = Sums(
                _advance(sums.amount, new.amount - old.amount),
                _advance(sums.taken, new.taken - old.taken),
                _advance(sums.rest, new.rest - old.rest),
                _advance(sums.positive, new.positive - old.positive),
                _advance(sums.barren, new.barren - old.barren) if work.regression else zero,
            )
            if work.regression:
                weight = _advance(weight, load(work.step_weight, j, LANES))
            else:
                weight = sums.amount
            direction = work.directions[feature] if work.monotonic else 0.0
            gain = if_allowed(
                work, whole, gain_of(work, whole, sums, weight), sums, weight, direction
            )
            best = keep_best_cut(work, best, gain, first + j, n)
    work.swept_gain, work.swept_cut = winning_cut(best)


@inlined
def _take_rows(work: Work, start: int, stop: int) -> None:
    """Note, for each row in turn, its group's amount before and after it is taken."""
    rows = node_rows(work)
    for step in range(stop - start):
        j = work.sorted[start + step] & PLACE
        group = rows.group[j] if work.grouped else 0
        before = work.step_before[step] = work.taken[group]
        work.taken[group] = work.step_after[step] = before + rows.amount[j]
        work.step_total[step] = work.totals[group]
        if work.regression:
            work.step_weight[step] = rows.weight[j]
        if work.monotonic:
            work.step_is_last[step] = group == work.groups - 1


@inlined
def _advance(previous: Lanes, changes: Lanes) -> Lanes:
    return repeat_last(previous) + running_sum(changes)


@inlined
def keep_best_cut(
    work: Work, best: tuple[Lanes, Lanes], gain: Lanes, first: int, n: int
) -> tuple[Lanes, Lanes]:
    """Weigh the cuts after sorted rows first..first+15 that part two keys and leave rows enough."""
    key = convert(load(work.sorted, first, LANES) >> 32, np.int32)
    following = convert(load(work.sorted, first + 1, LANES) >> 32, np.int32)
    real = (key < following) & (lane_numbers(LANES) + (first + 1) >= work.least_rows)
    real = real & first_lanes(min(n, work.size - work.least_rows) - first, LANES)
    return keep_better_cut(best, where(real, gain, NO_SPLIT), key)
