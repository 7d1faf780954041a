"""What every index keeps while it searches: the rows that may yet prove to be neighbours.

An index gives each row a rough *key* that rises with its distance. Once k rows have been seen, the
k-th smallest key, widened by the most that two keys can be wrong, is a *limit*: a row whose key is
above it is farther than k others. Rows under the limit are logged, and those still under it at the
end are the candidates. A radius search is the same with k = 0 and a limit that never moves.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.buffers import round_up
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    bits,
    convert,
    count_bits,
    first_bit,
    get_lane,
    lane_max,
    lane_numbers,
    load,
    maximum,
    minimum,
    pointer,
    shift_in,
    splat,
    store,
    where,
)

TILE = 64  # Rows that are offered together, one bit each.
GROUP = 64  # Queries that may be open at once.
LANES = 16
STRETCH, SLACK, FLOOR, CEILING = range(4)
FULL = -1


class Margins(NamedTuple):
    """limit = min((sqrt(key) + slack) ** 2 * stretch + floor, ceiling)."""

    stretch: float
    slack: float = 0.0
    floor: float = 1e-36  # Keys are float32, and lose their precision near 1e-38.
    ceiling: float = math.inf


class Shortlist(NamedTuple):
    """One thread's state. A query is known by its *position* in the order of the search."""

    k: int
    stride: int
    capacity: int
    margins: Memory
    limits: Memory  # For each position; shared by the threads.
    smallest: Memory  # For each open query, `stride` keys in rising order.
    positions: Memory  # This and the next two are the log.
    rows: Memory
    keys: Memory


def new_shortlist(
    k: int, capacity: int, margins: Margins, limits: NDArray[np.float32], n_open: int = GROUP
) -> Shortlist:
    """A shortlist whose log holds `capacity` entries, for `n_open` queries at once."""
    stride = round_up(k, LANES)
    smallest, keys = np.empty(n_open * stride, np.float32), np.empty(capacity, np.float32)
    positions, rows = np.empty(capacity, np.int32), np.empty(capacity, np.int32)
    margin_array = np.array(margins, np.float64)
    return Shortlist(k, stride, capacity, margin_array, limits, smallest, positions, rows, keys)


def group_log(shortlist: Shortlist, start: int, stop: int, count: int) -> tuple[int, int]:
    """Bring together the logged rows of each position in a range; return what `propose` does."""
    positions, rows = shortlist.positions, shortlist.rows
    cursors = np.zeros(stop - start + 1, np.int64)
    _sort_by_counting(
        positions[:count].copy(), rows[:count].copy(), start, cursors, positions, rows
    )
    return stop, count


@kernel
def _sort_by_counting(
    owners: Memory, found: Memory, first: int, cursors: Memory, positions: Memory, rows: Memory
) -> None:
    owner, cursor = pointer(owners), at(cursors, -first)
    for i in range(len(owners)):
        cursor[owner[i] + 1] += 1
    for position in range(first + 1, first + len(cursors)):
        cursor[position] += cursor[position - 1]
    for i in range(len(owners)):
        place = cursor[owner[i]]
        pointer(positions)[place], pointer(rows)[place] = owner[i], pointer(found)[i]
        cursor[owner[i]] = place + 1


@inlined
def widen(margins: Memory, key: float) -> np.float32:
    """The limit that a key sets."""
    wide = np.float64(key)
    if margins[SLACK]:
        wide = math.sqrt(max(wide, 0.0)) + margins[SLACK]
        wide *= wide
    return np.float32(min(wide * margins[STRETCH] + margins[FLOOR], margins[CEILING]))


@inlined
def open_query(shortlist: Shortlist, position: int, slot: int) -> None:
    """Start on a query. Its limit holds the key of its radius, or infinity."""
    shortlist.limits[position] = widen(shortlist.margins, shortlist.limits[position])
    for place in range(0, shortlist.stride, LANES):
        store(shortlist.smallest, slot * shortlist.stride + place, splat(np.float32(np.inf), LANES))


@inlined
def _lane_minima(keys: Memory, chosen: int) -> Lanes:
    minima = splat(np.float32(np.inf), LANES)
    for start in range(0, TILE, LANES):
        is_chosen = (splat(np.int32(chosen >> start), LANES) >> lane_numbers(LANES)) & 1 != 0
        minima = minimum(where(is_chosen, load(keys, start, LANES), np.inf), minima)
    return minima


@inlined
def _tighten(shortlist: Shortlist, position: int, keys: Lanes) -> None:
    """Lower a limit by the keys of LANES different rows, ranking them without a branch."""
    if 0 < shortlist.k <= LANES:
        smaller = splat(np.int32(0), LANES)
        for lane in range(LANES):
            smaller += convert(keys > get_lane(keys, lane), np.int32)
        limit = widen(shortlist.margins, lane_max(where(smaller < shortlist.k, keys, 0)))
        shortlist.limits[position] = min(shortlist.limits[position], limit)


@inlined
def offer(
    shortlist: Shortlist,
    position: int,
    slot: int,
    keys: Memory,
    rows: Memory,
    chosen: int,
    trusted: int,
    count: int,
) -> int:
    """Log the `chosen` rows of a tile after `count` entries, and return the new count.

    The key of a row that is not `trusted` may be far too small, so it may not lower the limit.
    """
    k = shortlist.k
    if 0 < k <= LANES and count_bits(chosen) > k + 4:
        _tighten(shortlist, position, _lane_minima(keys, chosen & trusted))
        chosen &= bits(load(keys, 0, TILE) <= shortlist.limits[position])
    limit, smallest = shortlist.limits[position], at(shortlist.smallest, slot * shortlist.stride)
    while chosen:
        lane = first_bit(chosen)
        chosen &= chosen - 1
        shortlist.positions[count], shortlist.rows[count] = position, rows[lane]
        shortlist.keys[count] = key = keys[lane]
        count += 1
        if trusted >> lane & 1:
            before = splat(np.float32(0), LANES)
            for place in range(0, shortlist.stride, LANES):
                old = load(smallest, place, LANES)
                store(smallest, place, minimum(old, maximum(shift_in(before, old), key)))
                before = old
    if k:
        shortlist.limits[position] = min(limit, widen(shortlist.margins, smallest[k - 1]))
    return count


@inlined
def sift(shortlist: Shortlist, start: int, count: int) -> int:
    """Drop the entries from `start` on that their limits have since passed; return the count."""
    kept = start
    for i in range(start, count):
        position, key = shortlist.positions[i], shortlist.keys[i]
        shortlist.positions[kept], shortlist.keys[kept] = position, key
        shortlist.rows[kept] = shortlist.rows[i]
        kept += key <= shortlist.limits[position]
    return kept


@inlined
def make_room(shortlist: Shortlist, start: int, count: int) -> int:
    """The count of a log that has room for four more tiles, or FULL."""
    if count + 4 * TILE <= shortlist.capacity:
        return count
    count = sift(shortlist, start, count)
    return count if 4 * (count + 4 * TILE) <= 3 * shortlist.capacity else FULL
