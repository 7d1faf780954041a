"""The one grower: open a node, search it, split it, and go on with its children.

A split is accepted at once, depth first, unless leaves are limited (`waiting.py`). Tiny nodes wait
for each other (`flocks.py`), and large ones may be left to other threads (`branches.py`). All state
is in the workspace, so the kernel can return at any point and be called again.
"""

import numpy as np

from nearwood.algorithms.trees.constants import (
    EFFORT,
    LANES,
    LEAST_BRANCH,
    NO_SPLIT,
    ROOT,
    SLOT_KEYS,
    SMALL,
    TINY,
    Work,
)
from nearwood.algorithms.trees.draws import begin_draws, path_of
from nearwood.algorithms.trees.flocks import put_in_pen
from nearwood.algorithms.trees.leaves import strays
from nearwood.algorithms.trees.partition import other_half, partition
from nearwood.algorithms.trees.rows import enter_rows, is_pure, summarise, turn_to
from nearwood.algorithms.trees.splits import accept, add_split, depth_of
from nearwood.algorithms.trees.waiting import pop_best, push
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.rng import scramble
from nearwood.runtime.structs import run

# How a call begins: where the last stopped, with a tree on `row_weights`, or at `open_nodes[0]`.
RESUME, NEW_TREE, NEW_BRANCH = 0, 1, 2


@kernel
def grow(work: Work, seed: int, beginning: int) -> None:
    """Grow for a while, and set `is_grown` to whether no node is left to open."""
    if beginning != RESUME:
        work.n_splits = work.n_open = work.n_leaves = 1
        work.n_waiting = work.n_mixed = work.n_listed = work.n_branches = 0
    if beginning == NEW_TREE:
        work.open_nodes[0] = ROOT
        work.node_start[ROOT] = work.node_split[ROOT] = work.split_depth[0] = 0
        work.node_size[ROOT] = enter_rows(work)
    work.effort, work.tree_key = 0, scramble(np.uint64(seed))
    work.is_grown = False
    while work.effort <= EFFORT and not work.is_grown:
        begins = False
        if work.searching:
            run(work.search, work)
            gain = work.best_gain * work.gain_scale
            if not work.searching and gain > work.least_gain * work.best_trust:
                _split(work, gain)
        elif work.n_flock:
            work.n_flock, begins = work.n_flock - 1, True
            turn_to(work, work.flock[work.n_flock])
        elif work.n_open and not work.full_pen:
            work.n_open -= 1
            begins = _open(work, work.open_nodes[work.n_open])
        elif work.n_penned:
            run(work.split_flock, work)
        elif work.n_waiting and work.n_leaves < work.max_leaves:
            node = np.int64(pop_best(work))
            accept(work, node, -np.int64(work.node_split[node]))
        else:
            for i in range(work.n_waiting):  # These stay leaves.
                work.node_split[work.waiting_nodes[i]] = 0
            work.is_grown = True
        if begins:
            _begin_search(work)


@inlined
def _open(work: Work, node: int) -> bool:
    """Turn to a node, and tell whether it is to be searched at once."""
    turn_to(work, node)
    size, depth = work.size, depth_of(work, node)
    if work.note_median:
        run(work.note_median, work)
    if is_pure(work, work.start, size):
        work.n_mixed += strays(work, node)  # It needs values, to be clipped.
        return False
    if LEAST_BRANCH <= size <= work.most_branch:
        work.branches[work.n_branches] = node
        work.n_branches += 1
        return False
    work.n_mixed += 1
    if size < work.least_rows_to_split or depth >= work.max_depth:
        return False
    if work.split_flock and size <= TINY and depth:  # The root has to set the limits.
        put_in_pen(work, node, size)
        return False
    return True


@inlined
def _begin_search(work: Work) -> None:
    size = work.size
    summarise(work)
    if depth_of(work, work.node) == 0:
        work.least_weight = work.least_weight_share * work.node_weight
        work.least_gain = work.least_gain_share * work.node_weight
    begin_draws(work)
    work.searching = work.node_weight >= 2 * work.least_weight
    work.best_gain, work.varied = NO_SPLIT, 0
    work.wanted = 1 if size == 2 and work.pairs_are_easy else work.max_features
    work.stride = size + LANES - 1 & -LANES
    work.max_slots = work.small_slots
    if size > SMALL:
        work.max_slots = min(max(SLOT_KEYS // work.stride, 1), work.large_slots)


@inlined
def _split(work: Work, gain: float) -> None:
    if work.n_levels[work.best_feature]:
        run(work.settle_levels, work)
    to = other_half(work, work.start)
    split = add_split(work, to, partition(work, to), work.best_feature, work.best_missing)
    work.split_path[split] = path_of(work, work.node)
    if work.keeps_thresholds:
        work.split_threshold[split] = work.best_threshold
    if work.pass_bounds:
        run(work.pass_bounds, work)
    if work.max_leaves:
        work.node_split[work.node] = -split  # Not yet accepted.
        push(work, work.node, gain)
    else:
        accept(work, work.node, split)
