"""A small table with no boxes: compute every key first, and only then choose.

A sweep tightens a query's limit as it goes, so it logs about k log(rows) rows, each behind a
branch that cannot be predicted. With all the keys at hand, the k-th smallest of 16 lane minima is
nearly the final limit, and little more than k rows are logged.
"""

from functools import cache
from typing import Any

import numpy as np

from nearwood.algorithms.neighbors.shortlist import (
    FULL,
    LANES,
    TILE,
    Shortlist,
    make_room,
    offer,
    open_query,
    sift,
    tighten,
)
from nearwood.algorithms.neighbors.sweep import Table
from nearwood.runtime.buffers import aligned_empty
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    bits,
    convert,
    first_bit,
    load,
    minimum,
    pointers,
    splat,
    store,
)

# The tiles, and the keys of four queries, must stay in the second-level cache.
MAX_ROWS, MAX_BYTES = 1 << 14, 1 << 19


def skimming(score: Compiled, lanes: int, table: Table, data: Any, order: Any) -> Any:
    """The `propose` of a Batch, for a `score` as a sweep takes it."""
    skim = _skimmer(score, lanes)

    def propose(shortlist: Shortlist, start: int, stop: int) -> tuple[int, int]:
        keys = aligned_empty((len(table.tiles), 4, TILE), np.float32)
        least = aligned_empty((4, len(table.tiles), LANES), np.float32)
        return skim(table, data, order, shortlist, keys, least, start, stop)

    return propose


@inlined
def _least_in_each_lane(keys: Memory) -> Lanes:
    least = load(keys, 0, LANES)
    for lane in range(LANES, TILE, LANES):
        least = minimum(load(keys, lane, LANES), least)
    return least


@inlined
def _choose(
    table: Table,
    n_tiles: int,
    keys: Memory,
    least: Memory,
    shortlist: Shortlist,
    position: int,
    settled: int,
) -> int:
    """Log one query's candidates, and return the count or FULL."""
    minima = splat(np.float32(np.inf), LANES)
    for tile in range(n_tiles):
        if table.trusted[tile] & table.valid[tile] == -1:
            minima = minimum(load(least, tile * LANES, LANES), minima)
    open_query(shortlist, position, 0)
    tighten(shortlist, position, minima)
    count, limit = settled, shortlist.limits[position]
    for first in range(0, n_tiles, 64):
        near: Any = 0
        for tile in range(first, min(first + 64, n_tiles)):
            near |= np.int64(bits(load(least, tile * LANES, LANES) <= limit) != 0) << tile - first
        while near:
            tile, near = first + first_bit(near), near & (near - 1)
            count = make_room(shortlist, settled, count)
            if count == FULL:
                return count
            found = at(keys, 4 * tile * TILE)
            chosen = bits(load(found, 0, TILE) <= shortlist.limits[position]) & table.valid[tile]
            rows, trusted = at(table.rows, tile * TILE), table.trusted[tile]
            count = offer(shortlist, position, 0, found, rows, chosen, trusted, count)
    return sift(shortlist, settled, count)


@cache
def _skimmer(score: Compiled, lanes: int) -> Compiled:
    @kernel
    def skim(
        whole_table: Table,
        whole_data: Any,
        order: Memory,
        whole_shortlist: Shortlist,
        keys: Memory,
        least: Memory,
        start: int,
        stop: int,
    ) -> tuple[int, Any]:
        table, data = pointers(whole_table), pointers(whole_data)
        shortlist, count = pointers(whole_shortlist), np.int64(0)
        n_tiles, last = len(keys), stop - 1
        for first in range(start, stop, 4):
            second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
            queries = order[first], order[second], order[third], order[fourth]
            for tile in range(n_tiles):
                for lane in range(0, TILE, lanes):
                    values = at(table.tiles, tile * table.width * TILE + lane)
                    place, found = tile * TILE + lane, at(keys, 4 * tile * TILE + lane)
                    a, b, c, d = score(values, place, table.width, queries, (0, 0, 0, 0), data)[1]
                    store(found, 0, convert(a, np.float32))
                    store(found, TILE, convert(b, np.float32))
                    store(found, 2 * TILE, convert(c, np.float32))
                    store(found, 3 * TILE, convert(d, np.float32))
                for i in range(4):
                    folded = _least_in_each_lane(at(keys, (4 * tile + i) * TILE))
                    store(least, (i * n_tiles + tile) * LANES, folded)
            for position in range(first, fourth + 1):
                i, settled = position - first, count
                own = at(keys, i * TILE), at(least, i * n_tiles * LANES)
                count = _choose(table, n_tiles, *own, shortlist, position, settled)
                if count == FULL:
                    return position, settled
        return stop, count

    return skim
