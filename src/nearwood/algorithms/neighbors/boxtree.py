"""Few columns: a tree of boxes, with up to 16 children to a node and 64 rows to a leaf.

One pass over the columns gives the keys of all the boxes of a node, or of all the rows of a leaf.
A query takes the nearest box first, and passes over any whose key is above its limit.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.indexed import Batch
from nearwood.algorithms.neighbors.leaves import GUIDE, all_rows, cut_into_cells, lay_out
from nearwood.algorithms.neighbors.shortlist import (
    FULL,
    TILE,
    Shortlist,
    make_room,
    offer,
    open_query,
    sift,
)
from nearwood.algorithms.neighbors.space import Space
from nearwood.runtime.buffers import aligned_empty
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    bits,
    convert,
    first_bit,
    first_lanes,
    full_like,
    lane_min,
    load,
    maximum,
    minimum,
    pointer,
    pointers,
    prefetch,
    splat,
    store,
    where,
    with_lane,
)

FAN = 16
_LEAST_FAN = 4
_MAX_DEPTH = 16  # 2**31 rows, by _LEAST_FAN at each level.
_CACHED_BYTES = 1 << 19


class Tree(NamedTuple):
    """Leaves are numbered from 0 and nodes after them. A node's children are consecutive."""

    width: int
    n_leaves: int
    root: int
    children: Memory  # For each node, its first child and their number.
    boxes: Memory  # (nodes, columns, 2, FAN)
    tiles: Memory
    rows: Memory
    valid: Memory


class BoxTree:
    def __init__(self, space: Space, points: NDArray[Any], rows: Any, threads: int) -> None:
        self._space, width = space, points.shape[1]
        self._importance = space.importance()
        cells = cut_into_cells(points, all_rows(len(points), rows), TILE, threads, self._importance)
        leaves = lay_out(points, points, cells, threads)
        n_leaves = len(leaves.boxes)
        most_nodes = n_leaves // (_LEAST_FAN - 1) + _MAX_DEPTH
        children = np.empty((most_nodes, 2), np.int32)
        boxes = aligned_empty((most_nodes, width, 2, FAN), points.dtype)
        outlines = np.empty((n_leaves + most_nodes, 2, GUIDE), points.dtype)
        depths = np.empty(n_leaves + most_nodes, np.uint8)
        outlines[:n_leaves], depths[:n_leaves] = leaves.boxes, cells.depths[:-1]
        root = _gather_nodes(outlines, depths, n_leaves, children, boxes)
        self._tree = Tree(width, n_leaves, root, children, boxes, *leaves[1:4])

    def prepare(self, Q: NDArray[Any], threads: int) -> Batch:
        space, tree = self._space, self._tree
        points, order = space.query_points(Q, tree.tiles.dtype), all_rows(len(Q))
        if len(Q) > 1024 and tree.tiles.nbytes > _CACHED_BYTES:
            # Near queries read the same leaves.
            guide = points.astype(tree.tiles.dtype, copy=False)
            order = cut_into_cells(guide, order, 32, threads, self._importance).order
        dtype: Any = points.dtype.type
        walk = _walker(space.step, dtype)

        def propose(shortlist: Shortlist, start: int, stop: int) -> tuple[int, int]:
            keys = np.empty(TILE + _MAX_DEPTH * FAN, np.float32)
            path = np.empty(_MAX_DEPTH, np.int64)
            data = points, space.weights, space.p
            return walk(tree, *data, order, shortlist, keys, path, start, stop)

        return Batch(order, propose, space.margins, 300 * tree.width)


@kernel
def _gather_nodes(
    outlines: Memory, depths: Memory, n_leaves: int, children: Memory, boxes: Memory
) -> int:
    """Group each level into the next, ending a group at the shallowest cut in reach."""
    first, level_end, new, width = 0, n_leaves, n_leaves, boxes.shape[1]
    while True:
        stop = min(first + FAN, level_end)
        if stop < level_end:
            for end in range(stop - 1, first + _LEAST_FAN - 1, -1):
                stop = end if depths[end] < depths[stop] else stop
        node = new - n_leaves
        children[node, 0], children[node, 1], depths[new] = first, stop - first, depths[first]
        low = load(outlines, 2 * first * GUIDE, GUIDE)
        high = load(outlines, (2 * first + 1) * GUIDE, GUIDE)
        for lane in range(FAN):
            child = min(first + lane, stop - 1)
            low = minimum(low, load(outlines, 2 * child * GUIDE, GUIDE))
            high = maximum(high, load(outlines, (2 * child + 1) * GUIDE, GUIDE))
            outline, box = at(outlines, 2 * child * GUIDE), at(boxes, node * width * 2 * FAN + lane)
            for j in range(width):
                box[2 * j * FAN], box[(2 * j + 1) * FAN] = outline[j], outline[GUIDE + j]
        store(outlines, 2 * new * GUIDE, low)
        store(outlines, (2 * new + 1) * GUIDE, high)
        first, new = stop, new + 1
        if first == level_end:
            if new == level_end + 1:
                return level_end
            level_end = new


@cache
def _walker(step: Compiled, dtype: Any) -> Compiled:
    @inlined
    def box_keys(tree: Tree, node: int, point: Memory, weights: Memory, p: float) -> Lanes:
        """NaN marks a child that is absent or done: it is under no limit."""
        box, keys = at(tree.boxes, node * tree.width * 2 * FAN), splat(dtype(0), FAN)
        for j in range(tree.width):
            low = convert(load(box, 2 * j * FAN, FAN), dtype)
            high = convert(load(box, (2 * j + 1) * FAN, FAN), dtype)
            q = full_like(keys, point[j])
            keys = step(keys, minimum(maximum(low, q), high), q, weights[j], p)
        is_child = first_lanes(tree.children[2 * node + 1], FAN)
        return where(is_child, convert(keys, np.float32), np.nan)

    @inlined
    def row_keys(tree: Tree, leaf: int, point: Memory, weights: Memory, p: float) -> Lanes:
        tile, keys = at(tree.tiles, leaf * tree.width * TILE), splat(dtype(0), TILE)
        for j in range(tree.width):
            x = convert(load(tile, j * TILE, TILE), dtype)
            keys = step(keys, x, full_like(x, point[j]), weights[j], p)
        return convert(keys, np.float32)

    @kernel
    def walk(
        whole_tree: Tree,
        points: Memory,
        column_weights: Memory,
        p: float,
        order: Memory,
        whole_shortlist: Shortlist,
        scratch: Memory,
        path: Memory,
        start: int,
        stop: int,
    ) -> tuple[int, Any]:
        tree, shortlist = pointers(whole_tree), pointers(whole_shortlist)
        weights, first_children = pointer(column_weights), pointer(path)
        keys, pending, count = pointer(scratch), at(scratch, TILE), np.int64(0)
        for position in range(start, stop):
            open_query(shortlist, position, 0)
            point, settled = at(points, order[position] * tree.width), count
            level, first_child = 0, tree.root
            gaps = where(first_lanes(1, FAN), splat(np.float32(0), FAN), np.nan)
            while True:
                limit = shortlist.limits[position]
                if not bits(gaps <= limit):
                    if not level:
                        break
                    level -= 1
                    first_child, gaps = first_children[level], load(pending, level * FAN, FAN)
                    continue
                lane = first_bit(bits(gaps == lane_min(minimum(gaps, np.inf))))
                child, gaps = first_child + lane, with_lane(gaps, lane, np.nan)
                if child >= tree.n_leaves:
                    first_children[level] = first_child
                    store(pending, level * FAN, gaps)
                    node, level = child - tree.n_leaves, level + 1
                    first_child = np.int64(tree.children[2 * node])
                    gaps = box_keys(tree, node, point, weights, p)
                    continue
                for line in range(0, TILE, 16):
                    prefetch(tree.rows, child * TILE + line)
                found = row_keys(tree, child, point, weights, p)
                chosen = bits(found <= limit) & tree.valid[child]
                if chosen:
                    count = make_room(shortlist, settled, count)
                    if count == FULL:
                        return position, settled
                    store(keys, 0, found)
                    rows = at(tree.rows, child * TILE)
                    count = offer(shortlist, position, 0, keys, rows, chosen, -1, count)
            count = sift(shortlist, settled, count)
        return stop, count

    return walk
