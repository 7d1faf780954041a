"""Tiny nodes wait in *pens*, one for each size, until sixteen can be split as a *flock*.

Most nodes of a full tree have a handful of rows. Alone, such a node fills few lanes, and each step
of its search waits for the last. A flock has a node in each lane, and never looks across lanes, so
a node's split does not depend on its company. The arrays `lane_*` hold a vector for each row.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import vector
from nearwood.algorithms.trees.constants import LANES, NONE_MISSING, TINY, Work
from nearwood.algorithms.trees.draws import begin_flock_draws
from nearwood.algorithms.trees.partition import flock_neighbours, other_half, partition_flock
from nearwood.algorithms.trees.rows import turn_to
from nearwood.algorithms.trees.splits import accept, add_split
from nearwood.algorithms.trees.tiny_nodes import search_flock
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    at,
    count,
    first_lanes,
    gather,
    get_lane,
    minimum,
    store,
    store_packed,
    where,
)


@inlined
def put_in_pen(work: Work, node: int, size: int) -> None:
    n = work.pen_counts[size]
    work.pens[size * LANES + n], work.pen_counts[size] = node, n + 1
    work.n_penned, work.full_pen = work.n_penned + 1, size if n + 1 == LANES else 0


@kernel
def split_flock(work: Work) -> None:
    """Split up to sixteen nodes, but leave in `flock` those that must draw more features."""
    n_nodes = _gather_flock(work)
    real, n = first_lanes(n_nodes, LANES), np.int64(work.node_size[work.flock[0]])
    nodes = where(real, vector(work.flock, 0), work.flock[0])
    starts, sizes = gather(work.node_start, nodes), gather(work.node_size, nodes)
    _load_rows(work, n, starts, sizes)
    paths, states = begin_flock_draws(work, nodes)
    gains, cuts, features, varied = search_flock(work, n, sizes, states)
    n_left = partition_flock(work, n, starts, sizes, cuts)
    below, above = flock_neighbours(work, n, cuts)
    for lane in range(n_nodes):
        if get_lane(gains, lane) > work.least_gain:
            turn_to(work, work.flock[lane])
            to, feature = other_half(work, work.start), get_lane(features, lane)
            split = add_split(work, to, get_lane(n_left, lane), feature, NONE_MISSING)
            work.split_path[split] = get_lane(paths, lane)
            work.split_below[split] = get_lane(below, lane)
            work.split_above[split] = get_lane(above, lane)
            accept(work, work.node, split)
    store_packed(work.flock, 0, nodes, real & ~varied)
    work.n_flock = count(real & ~varied)
    work.effort += n * work.max_features * LANES


@inlined
def _gather_flock(work: Work) -> int:
    """Take the nodes of the full pen; if none is full, the largest nodes. The largest is first."""
    size, n = work.full_pen or TINY, 0
    while size and n < LANES:
        taken = min(work.pen_counts[size], LANES - n)
        work.pen_counts[size] -= taken
        store(work.flock, n, vector(at(work.pens, work.pen_counts[size]), size))
        size, n = size - 1, n + taken
    work.n_penned, work.full_pen = work.n_penned - n, 0
    return n


@inlined
def _load_rows(work: Work, n: int, starts: Lanes, sizes: Lanes) -> None:
    """A node with fewer than n rows repeats its last."""
    third = work.target if work.regression else work.label
    for j in range(n):  # Through memory, from where single lanes are cheaper to take.
        store(work.lane_cells, j * LANES, starts + minimum(sizes - 1, j))
    for j in range(n):
        places = vector(work.lane_cells, j)
        store(work.lane_row, j * LANES, gather(work.row, places))
        store(work.lane_weight, j * LANES, gather(work.weight, places))
        store(work.lane_target, j * LANES, gather(third, places))
