"""The one grower: open a node, search it, split it, and go on with its children.

Nodes are numbered as they are made, and siblings are neighbours. A split is accepted at once,
depth first; with a limit on leaves it waits in a heap, and the greatest gain is accepted first.
All state is in the workspace, so the kernel can return at any point and be called again.
Nodes of the sizes `least_branch`..`most_branch` are left to other threads; see `branches.py`.
"""

import numpy as np

from nearwood.algorithms.trees.constants import (
    EFFORT,
    LANES,
    NO_SPLIT,
    NONE_MISSING,
    SLOT_KEYS,
    SMALL,
    Work,
)
from nearwood.algorithms.trees.partition import partition
from nearwood.algorithms.trees.rows import enter_rows, is_pure, summarise
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.structs import run

# How a call begins: where the last one stopped, with a tree on `row_weights`, or at a given node 0.
RESUME, NEW_TREE, NEW_BRANCH = 0, 1, 2


@kernel
def grow(work: Work, seed: int, beginning: int) -> bool:
    """Grow for a while, and return whether no node is left to open."""
    if beginning != RESUME:
        work.n_nodes = work.n_open = work.n_leaves = 1
        work.n_waiting = work.n_mixed = work.n_listed = work.n_branches = work.open_nodes[0] = 0
    if beginning == NEW_TREE:
        work.node_start[0] = work.node_depth[0] = work.node_path[0] = 0
        work.node_size[0] = enter_rows(work)
    work.effort = 0
    while work.effort <= EFFORT:
        if work.searching:
            run(work.search, work)
            gain = work.best_gain * work.gain_scale
            if not work.searching and gain > work.least_gain * work.best_trust:
                _split(work, gain)
        elif work.n_open:
            work.n_open -= 1
            _open(work, work.open_nodes[work.n_open], seed)
        elif work.n_waiting and work.n_leaves < work.max_leaves:
            _accept(work, np.int64(_pop_best(work)))
        else:
            if work.place_thresholds:
                run(work.place_thresholds, work)
            return True
    return False


@inlined
def _add_child(work: Work, start: int, size: int) -> None:
    """Its *path* is a hash of the turns that lead to it, which no order of growing can change."""
    node, parent = work.n_nodes, work.node
    work.node_start[node], work.node_size[node] = start, size
    work.node_depth[node], work.n_nodes = work.node_depth[parent] + 1, node + 1
    work.node_path[node] = _scramble(np.uint64(2 * work.node_path[parent] + (node & 1)))


@inlined
def _open(work: Work, node: int, seed: int) -> None:
    """Make a node a leaf for now, and begin its search unless it must stay one."""
    start, size = np.int64(work.node_start[node]), np.int64(work.node_size[node])
    work.node, work.start, work.size, work.node_child[node] = node, start, size, 0
    if work.note_median:
        run(work.note_median, work)
    if is_pure(work, start, size):
        return
    if work.least_branch <= size <= work.most_branch:
        work.branches[work.n_branches] = node
        work.n_branches += 1
        return
    work.n_mixed += 1
    if size < work.least_rows_to_split or work.node_depth[node] >= work.max_depth:
        return
    summarise(work)
    if work.node_depth[node] == 0:
        work.least_weight = work.least_weight_share * work.node_weight
        work.least_gain = work.least_gain_share * work.node_weight
    work.searching = work.node_weight >= 2 * work.least_weight
    work.state[0] = _scramble(_scramble(np.uint64(seed)) + np.uint64(work.node_path[node]))
    work.best_gain = work.base = NO_SPLIT
    work.drawn = work.varied = 0
    work.wanted = 1 if size == 2 and work.pairs_are_easy else work.max_features
    work.stride = size + LANES - 1 & -LANES
    work.max_slots = work.small_slots
    if size > SMALL:
        work.max_slots = min(max(SLOT_KEYS // work.stride, 1), work.large_slots)


@inlined
def _scramble(state: np.uint64) -> np.uint64:
    """SplitMix64, which gives each node a stream of its own."""
    state = (state + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@inlined
def _split(work: Work, gain: float) -> None:
    node, size, left = work.node, work.size, work.n_nodes
    if work.n_levels[work.best_feature]:
        run(work.settle_levels, work)
    to = work.start + (work.half if work.start < work.half else -work.half)
    n_left = partition(work, to)
    missing_left = 2 * n_left > size if work.best_missing == NONE_MISSING else work.best_missing
    work.node_code[node] = 2 * work.best_feature + missing_left
    work.node_threshold[node], work.splits[left >> 1] = work.best_threshold, node
    _add_child(work, to, n_left)
    _add_child(work, to + n_left, size - n_left)
    work.node_child[node] = -left  # Not yet accepted.
    if work.pass_bounds:
        run(work.pass_bounds, work)
    if work.max_leaves:
        work.node_child[left] = work.node_child[left + 1] = 0
        _push(work, node, gain)
    else:
        _accept(work, node)


@inlined
def _accept(work: Work, node: int) -> None:
    left = work.node_child[node] = -work.node_child[node]
    work.open_nodes[work.n_open], work.open_nodes[work.n_open + 1] = left + 1, left
    work.n_open, work.n_leaves, work.n_mixed = work.n_open + 2, work.n_leaves + 1, work.n_mixed - 1


@inlined
def _push(work: Work, node: int, gain: float) -> None:
    place, nodes, gains = work.n_waiting, work.waiting_nodes, work.waiting_gains
    while place and gains[place - 1 >> 1] < gain:
        parent = place - 1 >> 1
        nodes[place], gains[place], place = nodes[parent], gains[parent], parent
    nodes[place], gains[place] = node, gain
    work.n_waiting += 1


@inlined
def _pop_best(work: Work) -> int:
    nodes, gains = work.waiting_nodes, work.waiting_gains
    best, last, place, child = nodes[0], work.n_waiting - 1, 0, 1
    while child < last:
        child += gains[child + 1] > gains[child]
        if gains[child] <= gains[last]:
            break
        nodes[place], gains[place], place, child = nodes[child], gains[child], child, 2 * child + 1
    nodes[place], gains[place], work.n_waiting = nodes[last], gains[last], last
    return best
