"""Many columns: up to 64 queries sweep the leaves together, so that each leaf is fetched once.

One pass over a leaf's box tells which of the queries it can still help. Those read its tiles four
at a time, so that each load serves four. Leaves near the group come first, to tighten the limits.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nearwood.algorithms.neighbors.leaves import (
    GUIDE,
    Leaves,
    all_rows,
    cut_into_cells,
    lay_out,
    runs_as_cells,
)
from nearwood.algorithms.neighbors.shortlist import (
    FULL,
    GROUP,
    TILE,
    Shortlist,
    group_log,
    make_room,
    offer,
    open_query,
    sift,
)
from nearwood.runtime.buffers import aligned_empty
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    bits,
    convert,
    first_bit,
    first_lanes,
    full_like,
    lane_sum,
    load,
    load_first,
    maximum,
    minimum,
    pointers,
    splat,
    store,
)

LEAF = 4 * TILE
_BANDS = 128


class Table(NamedTuple):
    """The leaves, with what the sweep needs to know about them."""

    first_tiles: Memory
    tiles: Memory
    rows: Memory
    valid: Memory
    boxes: Memory
    trusted: Memory  # For each tile, as `offer` takes it.
    guide_weights: Memory
    importance: Memory  # Of each guide column's squared distance, in planning a route.
    p: float
    n_leaves: int
    width: int
    n_guides: int

    @classmethod
    def of(cls, leaves: Leaves, trusted: Any, weights: Any, importance: Any, p: float) -> "Table":
        sizes = len(leaves.boxes), leaves.tiles.shape[1], len(weights)
        return cls(*leaves, trusted, weights, importance, p, *sizes)


class _Scratch(NamedTuple):
    columns: Memory  # The group's guide, column after column.
    keys: Memory  # Of one tile, for four queries.
    chosen: Memory
    slots: Memory
    remoteness: Memory  # Of each leaf.
    bands: Memory
    route: Memory


def cut_and_lay_out(
    source: Any, guide: Any, rows: Any, threads: int, importance: Any = None
) -> Any:
    """Leaves for a sweep; a guide with no columns leaves the rows in their order."""
    order = all_rows(len(guide), rows)
    if not guide.shape[1]:
        return lay_out(source, guide, runs_as_cells(order, LEAF), threads)
    return lay_out(source, guide, cut_into_cells(guide, order, LEAF, threads, importance), threads)


def group_queries(guide: Any, order: Any, threads: int, importance: Any = None) -> Any:
    """`order`, with near queries next to each other."""
    if len(order) <= GROUP or not guide.shape[1]:
        return order
    return cut_into_cells(guide, order, GROUP // 2, threads, importance).order


def proposer(sweep: Compiled, table: Table, data: Any, guide: Any, order: Any) -> Any:
    """The `propose` of a Batch."""

    def propose(shortlist: Shortlist, start: int, stop: int) -> tuple[int, int]:
        scratch = _Scratch(
            aligned_empty(GUIDE * GROUP, guide.dtype),
            aligned_empty(4 * TILE, np.float32),
            np.empty(4, np.int64),
            np.empty(GROUP + 4, np.int64),
            np.empty(table.n_leaves),
            np.empty(_BANDS + 1, np.int64),
            np.empty(table.n_leaves, np.int64),
        )
        reached, count = sweep(table, data, guide, order, shortlist, scratch, start, stop)
        return group_log(shortlist, start, reached, count)

    return propose


@inlined
def keep_keys(
    data: Any, queries: Any, rows: Memory, keys: Memory, chosen: Memory, limits: Any
) -> None:
    """The `refine` of a sweep whose tiles have every column."""


@inlined
def _plan_route(table: Table, scratch: _Scratch, centre: Any) -> None:
    """Order the leaves, roughly, by the distance of their middles from the group's centre."""
    remoteness, bands, farthest = scratch.remoteness, scratch.bands, 1e-300
    importance = load_first(table.importance, 0, table.n_guides, GUIDE)
    for leaf in range(table.n_leaves):
        low = load(table.boxes, 2 * leaf * GUIDE, GUIDE)
        high = load(table.boxes, (2 * leaf + 1) * GUIDE, GUIDE)
        offset = convert(low + high, np.float64) * 0.5 - centre
        squares = maximum(offset * offset * importance, 0)  # NaN, for a gap, becomes 0.
        distance = math.sqrt(math.sqrt(lane_sum(squares)))
        remoteness[leaf] = distance if distance < np.inf else 0.0
        farthest = max(farthest, remoteness[leaf])
    scale = (_BANDS - 1) / farthest
    for band in range(_BANDS + 1):
        bands[band] = 0
    for leaf in range(table.n_leaves):
        bands[int(remoteness[leaf] * scale) + 1] += 1
    for band in range(_BANDS):
        bands[band + 1] += bands[band]
    for leaf in range(table.n_leaves):
        band = int(remoteness[leaf] * scale)
        scratch.route[bands[band]] = leaf
        bands[band] += 1


@inlined
def _open_group(
    table: Table, guide: Any, order: Any, shortlist: Any, scratch: _Scratch, first: int, size: int
) -> None:
    n_guides, centre = table.n_guides, splat(0.0, GUIDE)
    for slot in range(GROUP):
        point = at(guide, order[first + min(slot, size - 1)] * n_guides)
        for j in range(n_guides):
            scratch.columns[j * GROUP + slot] = point[j]
        if slot < size:
            open_query(shortlist, first + slot, slot)
            centre += convert(load_first(point, 0, n_guides, GUIDE), np.float64)
    _plan_route(table, scratch, centre / size)


@inlined
def _list_slots(near: int, slots: Memory) -> int:
    """List the set bits, repeating the last to fill a batch of four, and return their number."""
    count = 0
    while near:
        slots[count], near, count = first_bit(near), near & (near - 1), count + 1
    for spare in range(count, count + 3):
        slots[spare] = slots[count - 1]
    return count


@cache
def sweeper(step: Compiled, score: Compiled, lanes: int, refine: Compiled) -> Compiled:
    """The sweep for a `step` on boxes and a `score` on so many `lanes` of a tile.

    Where a score is only a lower bound, `refine` replaces the keys of the rows that it let pass.
    """

    @inlined
    def within_reach(table: Table, leaf: int, columns: Memory, limits: Memory) -> int:
        box, keys = at(table.boxes, 2 * leaf * GUIDE), full_like(load(columns, 0, GROUP), 0)
        for j in range(table.n_guides):
            q = load(columns, j * GROUP, GROUP)
            nearest = minimum(maximum(q, box[j]), box[GUIDE + j])
            keys = step(keys, nearest, q, table.guide_weights[j], table.p)
        return bits(convert(keys, np.float32) <= load(limits, 0, GROUP))

    @inlined
    def score_tile(table: Table, data: Any, tile: int, queries: Any, limits: Any, out: Any) -> int:
        """Fill `out.chosen`, and the keys of the chosen; return the lanes that any query chose."""
        first = second = third = fourth = 0
        for lane in range(0, TILE, lanes):
            values = at(table.tiles, tile * table.width * TILE + lane)
            is_near, keys = score(values, tile * TILE + lane, table.width, queries, limits, data)
            if is_near:
                (a, b, c, d), (one, two, three, four) = keys, limits
                near = bits(a <= one), bits(b <= two), bits(c <= three), bits(d <= four)
                store(out.keys, lane, convert(a, np.float32))
                store(out.keys, TILE + lane, convert(b, np.float32))
                store(out.keys, 2 * TILE + lane, convert(c, np.float32))
                store(out.keys, 3 * TILE + lane, convert(d, np.float32))
                first, second = first | near[0] << lane, second | near[1] << lane
                third, fourth = third | near[2] << lane, fourth | near[3] << lane
        if not first | second | third | fourth:
            return 0
        valid, chosen = table.valid[tile], out.chosen
        chosen[0], chosen[1] = first & valid, second & valid
        chosen[2], chosen[3] = third & valid, fourth & valid
        return (first | second | third | fourth) & valid

    @kernel
    def sweep(
        whole_table: Table,
        whole_data: Any,
        guide: Memory,
        order: Memory,
        whole_shortlist: Shortlist,
        whole_scratch: _Scratch,
        start: int,
        stop: int,
    ) -> tuple[int, Any]:
        table, data = pointers(whole_table), pointers(whole_data)
        shortlist, scratch, count = pointers(whole_shortlist), pointers(whole_scratch), np.int64(0)
        for first in range(start, stop, GROUP):
            size, settled = min(GROUP, stop - first), count
            _open_group(table, guide, order, shortlist, scratch, first, size)
            limits, members = at(shortlist.limits, first), at(order, first)
            for turn in range(table.n_leaves):
                leaf = scratch.route[turn]
                near = within_reach(table, leaf, scratch.columns, limits)
                near &= bits(first_lanes(size, GROUP))
                if not near:
                    continue
                n_near = _list_slots(near, scratch.slots)
                for batch in range(0, n_near, 4):
                    s = at(scratch.slots, batch)
                    queries = members[s[0]], members[s[1]], members[s[2]], members[s[3]]
                    reach = limits[s[0]], limits[s[1]], limits[s[2]], limits[s[3]]
                    for tile in range(table.first_tiles[leaf], table.first_tiles[leaf + 1]):
                        if not score_tile(table, data, tile, queries, reach, scratch):
                            continue
                        count = make_room(shortlist, settled, count)
                        if count == FULL:
                            return first, settled
                        rows, trusted = at(table.rows, tile * TILE), table.trusted[tile]
                        refine(data, queries, rows, scratch.keys, scratch.chosen, reach)
                        for i in range(min(4, n_near - batch)):
                            keys, slot, chosen = at(scratch.keys, i * TILE), s[i], scratch.chosen[i]
                            if chosen:
                                count = offer(
                                    shortlist,
                                    first + slot,
                                    slot,
                                    keys,
                                    rows,
                                    chosen,
                                    trusted,
                                    count,
                                )
                        reach = limits[s[0]], limits[s[1]], limits[s[2]], limits[s[3]]
            count = sift(shortlist, settled, count)
        return stop, count

    return sweep
