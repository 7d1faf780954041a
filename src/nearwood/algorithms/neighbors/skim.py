"""A small table with no boxes: compute every key first, and only then choose.

A sweep tightens a query's limit as it goes, so it logs about k log(rows) rows, each behind a
branch that cannot be predicted. With all the keys at hand, deal them into 2k piles or more: the
k-th smallest of their minima is nearly the final limit, and little more than k rows are logged.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nearwood.algorithms.neighbors.shortlist import FULL, LANES, TILE, Shortlist, widen
from nearwood.runtime.buffers import aligned_empty, round_up
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    bits,
    convert,
    count,
    first_lanes,
    lane_max,
    load,
    maximum,
    minimum,
    pointers,
    splat,
    store,
    store_packed,
    where,
)

# The tiles, and the keys of four queries, must stay in the second-level cache.
MAX_ROWS, MAX_BYTES = 1 << 14, 1 << 19


class Sheet(NamedTuple):
    """Tiles of consecutive rows, so that only the last has lanes to spare."""

    tiles: Memory
    rows: Memory
    floors: Memory  # For each lane, 0; or infinity if it is spare, or its key may be far too small.
    n_rows: int
    width: int

    @classmethod
    def of(cls, tiles: Any, rows: Any, n_rows: int, is_trusted: Any = None) -> "Sheet":
        floors = np.zeros(len(rows), np.float32)
        floors[n_rows:] = np.inf
        if is_trusted is not None:
            floors[~is_trusted[rows]] = np.inf
        return cls(tiles, rows, floors, n_rows, tiles.shape[1])


def skimming(score: Compiled, lanes: int, sheet: Sheet, data: Any, order: Any) -> Any:
    """The `propose` of a Batch, for a `score` as a sweep takes it."""
    skim = _skimmer(score, lanes)

    def propose(shortlist: Shortlist, start: int, stop: int) -> tuple[int, int]:
        stride, n_piles = len(sheet.rows), round_up(2 * shortlist.k, LANES)
        keys = aligned_empty(4 * stride + n_piles, np.float32)
        return skim(sheet, data, order, shortlist, keys, stride, n_piles, start, stop)

    return propose


@inlined
def _bound(sheet: Sheet, keys: Memory, piles: Memory, n_piles: int, k: int) -> float:
    """A key that k rows do not exceed. Row i goes to pile i % n_piles."""
    for pile in range(0, n_piles, LANES):
        least = splat(np.float32(np.inf), LANES)
        for place in range(pile, sheet.n_rows, n_piles):
            dealt = maximum(load(sheet.floors, place, LANES), load(keys, place, LANES))
            least = minimum(dealt, least)
        store(piles, pile, least)
    bound = splat(np.float32(0), LANES)
    for pile in range(0, n_piles, LANES):
        least, n_smaller = load(piles, pile, LANES), splat(np.int32(0), LANES)
        for first in range(0, n_piles, LANES):
            for other in range(LANES):
                n_smaller += convert(least > piles[first + other], np.int32)
        bound = where(n_smaller < k, maximum(least, bound), bound)
    return lane_max(bound)


@inlined
def _choose(
    sheet: Sheet,
    keys: Memory,
    piles: Memory,
    n_piles: int,
    shortlist: Shortlist,
    position: int,
    logged: int,
) -> int:
    """Log one query's candidates, and return the new count or FULL."""
    k = shortlist.k
    key = _bound(sheet, keys, piles, n_piles, k) if k else shortlist.limits[position]
    limit, owner = widen(shortlist.margins, key), splat(np.int32(position), LANES)
    for first in range(0, sheet.n_rows, TILE):
        if bits(load(keys, first, TILE) <= limit):
            if logged + TILE > shortlist.capacity:
                return FULL
            for lane in range(0, TILE, LANES):
                place = first + lane
                chosen = first_lanes(sheet.n_rows - place, LANES)
                chosen &= load(keys, place, LANES) <= limit
                store(shortlist.positions, logged, owner)
                store_packed(shortlist.rows, logged, load(sheet.rows, place, LANES), chosen)
                logged += count(chosen)
    return logged


@cache
def _skimmer(score: Compiled, lanes: int) -> Compiled:
    @kernel
    def skim(
        whole_sheet: Sheet,
        whole_data: Any,
        order: Memory,
        whole_shortlist: Shortlist,
        keys: Memory,
        stride: int,
        n_piles: int,
        start: int,
        stop: int,
    ) -> tuple[int, Any]:
        """`keys` has room for four queries' keys, `stride` apart, and then for the piles."""
        sheet, data = pointers(whole_sheet), pointers(whole_data)
        shortlist, logged = pointers(whole_shortlist), np.int64(0)
        for position in range(start, stop):
            turn = (position - start) & 3
            if not turn:
                four, last = at(order, position), stop - 1 - position
                queries = four[0], four[min(1, last)], four[min(2, last)], four[min(3, last)]
                for place in range(0, stride, lanes):
                    values = at(sheet.tiles, (place & -TILE) * sheet.width + (place & TILE - 1))
                    a, b, c, d = score(values, place, sheet.width, queries, (0, 0, 0, 0), data)[1]
                    store(keys, place, convert(a, np.float32))
                    store(keys, place + stride, convert(b, np.float32))
                    store(keys, place + 2 * stride, convert(c, np.float32))
                    store(keys, place + 3 * stride, convert(d, np.float32))
            own, piles, settled = at(keys, turn * stride), at(keys, 4 * stride), logged
            logged = _choose(sheet, own, piles, n_piles, shortlist, position, settled)
            if logged == FULL:
                return position, settled
        return stop, logged

    return skim
