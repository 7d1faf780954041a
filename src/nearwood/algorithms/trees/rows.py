"""The rows of a tree and of its nodes: entering them, and summing them up by group.

With several outputs a row is entered once for each, in blocks of equal length. The rest of the
grower sees only more rows in more groups, and every criterion comes out as the mean over outputs.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import ints
from nearwood.algorithms.trees.constants import LANES, NO_SPLIT, SMALL, Work
from nearwood.algorithms.trees.criteria import floats
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import (
    at,
    count,
    first_lanes,
    gather,
    holds,
    lane_numbers,
    lane_sum,
    load,
    repeat_last,
    running_sum,
    splat,
    splat_as,
    store,
    store_packed,
    where,
)


@inlined
def enter_rows(work: Work) -> int:
    """Enter the rows whose `row_weights` are positive, and count them."""
    n, third = 0, work.target if work.regression else work.label
    source = work.entry_target if work.regression else work.entry_label
    for i in range(0, work.n_entries, LANES):
        weight = gather(work.row_weights, load(work.entry_source, i, LANES))
        keep = (weight > 0) & first_lanes(work.n_entries - i, LANES)
        store_packed(work.row, n, load(work.entry_row, i, LANES), keep)
        store_packed(work.weight, n, weight, keep)
        store_packed(third, n, load(source, i, LANES), keep)
        n += count(keep)
    return n


@inlined
def block_length(work: Work, size: int) -> int:
    """The number of rows in a node of this size, counting each once."""
    return size if work.n_outputs == 1 else size // work.n_outputs


@inlined
def is_pure(work: Work, start: int, size: int) -> bool:
    """Whether all rows agree. They are sorted, so the first and the last of each block tell."""
    third, length = work.target if work.regression else work.label, block_length(work, size)
    pure = True
    for output in range(work.n_outputs):
        pure &= third[start + output * length] == third[start + (output + 1) * length - 1]
    return pure


@inlined
def turn_to(work: Work, node: int) -> None:
    """Make this the open node."""
    work.node, work.start, work.size = node, work.node_start[node], work.node_size[node]


@inlined
def summarise(work: Work) -> None:
    """Find the open node's groups, their `ends` and `totals`, and its weight."""
    work.base = NO_SPLIT
    if work.regression:
        _sum_outputs(work)
    else:
        _sum_classes(work)
    if work.size > SMALL and (work.value_width > 1 or not work.regression):
        for group in range(work.groups):
            for j in range(work.ends[group - 1] if group else 0, work.ends[group], LANES):
                store(work.group, j, ints(group))


@inlined
def _sum_outputs(work: Work) -> None:
    """Measure targets from the node's own lowest, so that a large offset costs no precision."""
    start, length, weights = work.start, block_length(work, work.size), splat(0.0, LANES)
    for output in range(work.n_outputs):
        first, end, amounts = output * length, (output + 1) * length, splat(0.0, LANES)
        centre = work.target[start + first]
        if not work.shifts_targets:
            centre = _shift_counts(work, centre, work.target[start + end - 1])
        for j in range(first, end, LANES):
            real = first_lanes(end - j, LANES)
            weight = where(real, floats(load(work.weight, start + j, LANES)), 0.0)
            amount = where(real, weight * (load(work.target, start + j, LANES) - centre), 0.0)
            store(work.amount, j, amount)
            weights, amounts = weights + weight, amounts + amount
        work.ends[output], work.totals[output], work.centre = end, lane_sum(amounts), centre
    work.groups, work.node_weight = work.n_outputs, lane_sum(weights)


@inlined
def _shift_counts(work: Work, lowest: float, highest: float) -> float:
    """Poisson's deviance needs the targets as they are, unless they differ by under 1 in 10,000.

    It would then drown in rounding; but it is then squared error over the mean, to four digits, so
    any smaller mean that keeps this so ranks the cuts alike.
    """
    centre = max(lowest - 1e4 * (highest - lowest), 0.0) if work.n_outputs == 1 else 0.0
    work.gain_scale = 1 - centre / lowest if centre else 1.0
    return centre


@inlined
def _sum_classes(work: Work) -> None:
    """Counts are exact as differences of a running sum; other weights are summed class by class."""
    start, n, groups, reached = work.start, work.size, 0, splat_as(work.weight, 0, LANES)
    work.part_weight[0], running = 0, at(work.part_weight, 1)
    for j in range(0, n, LANES):
        following = load(work.label, start + j + 1, LANES)
        following = where(first_lanes(n - j - 1, LANES), following, -1)
        is_end = (load(work.label, start + j, LANES) != following) & first_lanes(n - j, LANES)
        store_packed(work.ends, groups, lane_numbers(LANES) + (j + 1), is_end)
        if holds(work.weight, np.int32):
            reached = repeat_last(reached) + running_sum(load(work.weight, start + j, LANES))
            store_packed(running, groups, reached, is_end)
        groups += count(is_end)
    work.groups = groups
    if holds(work.weight, np.int32):
        for group in range(0, groups, LANES):
            reached, before = load(running, group, LANES), load(running, group - 1, LANES)
            store(work.totals, group, floats(reached - before))
        work.node_weight = running[groups - 1]
    else:
        first = work.node_weight = 0
        for group in range(groups):
            work.totals[group] = sum_weights(work, start + first, start + work.ends[group])
            first, work.node_weight = work.ends[group], work.node_weight + work.totals[group]


@inlined
def sum_weights(work: Work, first: int, end: int) -> float:
    """The weight of the tree's rows first..end-1."""
    total = splat_as(work.weight, 0, LANES)
    for j in range(first, end, LANES):
        total += where(first_lanes(end - j, LANES), load(work.weight, j, LANES), 0)
    return lane_sum(total)
