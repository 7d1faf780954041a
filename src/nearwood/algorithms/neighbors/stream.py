"""A few queries on a large table: a screen that is never stored.

Writing the table's codes to memory and reading them back would cost more than the search. So the
roles are swapped: the *queries* are laid out as tiles, and each block of rows is encoded, compared
with them while it is still in the cache, and forgotten. The threads share out the rows.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.codes import TILE_LANES, Codes, add_dots, encode
from nearwood.algorithms.neighbors.indexed import Batch
from nearwood.algorithms.neighbors.leaves import as_tiles
from nearwood.algorithms.neighbors.screen import ROWS_PER_CANDIDATE, fit_frame, margins_of
from nearwood.algorithms.neighbors.shortlist import (
    FULL,
    TILE,
    Shortlist,
    group_log,
    make_room,
    new_shortlist,
    offer,
    open_query,
    sift,
)
from nearwood.algorithms.neighbors.space import Space
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    bits,
    convert,
    first_bit,
    first_lanes,
    load,
    minimum,
    pointer,
    pointers,
    store,
)
from nearwood.runtime.threads import blocks, each

_BLOCK_VALUES = 1 << 18


@dataclass
class _Share:
    """What one thread has found, in the rows that fell to it."""

    shortlist: Shortlist
    count: int = 0


class Stream:
    def __init__(self, space: Space, X: NDArray[Any]) -> None:
        self._space, self._X, width = space, X, X.shape[1]
        _, self._frame, self._scale = fit_frame(space, space.points(X[:: len(X) // 128 + 1]))
        self._margins = margins_of(space, width, self._scale, 0)
        self._n_words = -(-width // 2)

    def _encode(self, rows: NDArray[Any], threads: int) -> tuple[Codes, NDArray[np.bool_]]:
        return encode(self._space.points(rows), self._frame, self._n_words, None, threads)[1:]

    def prepare(self, Q: NDArray[Any], threads: int) -> Batch:
        codes, is_inside = self._encode(Q, threads)
        order = np.flatnonzero(is_inside).astype(np.int32)

        def propose(shortlist: Shortlist, start: int, stop: int) -> tuple[int, int]:
            served = order[start:stop]
            tiles = as_tiles((-codes.words[served].view(np.int16)).view(np.int32))
            queries = Codes(tiles, np.resize(codes.halves[served], len(tiles) * TILE))
            shares = self._pass_rows(queries, len(served), shortlist, start, threads)
            count = _pool(shares, len(served), shortlist, start)
            return (start, 0) if count == FULL else group_log(shortlist, start, stop, count)

        patience = len(self._X) / ROWS_PER_CANDIDATE
        return Batch(order, propose, self._margins, None, self._scale**2 / 2, patience)

    def _pass_rows(
        self, queries: Codes, n_queries: int, whole: Shortlist, first: int, threads: int
    ) -> list[_Share]:
        shares: list[_Share] = []

        def new_share() -> _Share:
            limits = whole.limits[first:].copy()
            share = _Share(new_shortlist(whole.k, whole.capacity, self._margins, limits, n_queries))
            _open_and_sift(share.shortlist, n_queries, 0)
            shares.append(share)
            return share

        def work(block: tuple[int, int], share: _Share) -> None:
            if share.count != FULL:
                rows = *self._encode(self._X[slice(*block)], 1), block[0]
                scratch = np.empty(TILE, np.float32), np.empty(1, np.int32)
                state = share.shortlist, share.count
                share.count = _compare(queries, n_queries, *rows, *state, *scratch)

        step = max(16, _BLOCK_VALUES // (self._X.shape[1] + 32) // 4 * 4)
        each(work, blocks(len(self._X), step), threads, new_share)
        return shares


def _pool(shares: list[_Share], n_queries: int, whole: Shortlist, first: int) -> int:
    """Log what is under the limit that all the shares set together; return the count or FULL."""
    if any(share.count == FULL for share in shares):
        return FULL
    keys, count = whole.limits[first : first + n_queries], 0
    if whole.k:
        smallest = np.hstack([share.shortlist.smallest.reshape(n_queries, -1) for share in shares])
        keys = np.sort(smallest)[:, whole.k - 1]
    for share in shares:
        part = share.shortlist
        part.limits[:n_queries] = keys
        size = _open_and_sift(part, n_queries, share.count)
        if count + size > whole.capacity:
            return FULL
        whole.positions[count : count + size] = part.positions[:size] + first
        whole.rows[count : count + size] = part.rows[:size]
        count += size
    return count


@kernel
def _open_and_sift(shortlist: Shortlist, n_queries: int, count: int) -> int:
    for position in range(n_queries):
        open_query(shortlist, position, position)
    return sift(shortlist, 0, count)


@kernel
def _compare(
    queries: Codes,
    n_queries: int,
    rows: Codes,
    is_inside: Memory,
    first_row: int,
    whole_shortlist: Shortlist,
    count: int,
    keys: Memory,
    row: Memory,
) -> int:
    """Offer each row to the queries that it is near; return the count or FULL."""
    shortlist, words, halves = pointers(whole_shortlist), pointer(rows.words), rows.halves
    n_words, last = rows.words.shape[1], len(halves) - 1
    for place in range(0, n_queries, TILE_LANES):
        tile = at(queries.words, place // TILE * n_words * TILE + place % TILE)
        x = load(queries.halves, place, TILE_LANES)
        is_query = bits(first_lanes(n_queries - place, TILE_LANES))
        for first in range(0, last + 1, 4):
            four = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
            a, b, c, d = halves[four[0]], halves[four[1]], halves[four[2]], halves[four[3]]
            a, b, c, d = add_dots(tile, n_words, words, four, (x + a, x + b, x + c, x + d))
            limits = load(shortlist.limits, place, TILE_LANES)
            least = convert(minimum(minimum(a, b), minimum(c, d)), np.float32)
            if not bits(least <= limits) & is_query:
                continue
            count = make_room(shortlist, 0, count)
            if count == FULL:
                return count
            for i in range(first, four[3] + 1):
                found = convert((a, b, c, d)[i - first], np.float32)
                store(keys, 0, found)
                near, row[0] = bits(found <= limits) & is_query, first_row + i
                while near:
                    lane, near = first_bit(near), near & (near - 1)
                    query, key, trusted = place + lane, at(keys, lane), np.int64(is_inside[i])
                    count = offer(shortlist, query, query, key, at(row, 0), 1, trusted, count)
    return sift(shortlist, 0, count)
