"""Columns to ranks: 1 for the largest value, 2 for the next, and 0 for a missing one.

Values are compared by their bits, so two that differ at all get different ranks. Most real columns
repeat a few values, so only those that a small cache has not seen lately are listed and sorted.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Dense, require_finite
from nearwood.algorithms.trees.constants import BLOCK_CELLS, CACHED_BYTES, LANES
from nearwood.algorithms.trees.padded import Padded, padded
from nearwood.runtime.buffers import round_up
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    at,
    bits,
    convert,
    count,
    first_lanes,
    gather,
    get_lane,
    holds,
    lane_numbers,
    load,
    load_first,
    maximum,
    minimum,
    pointer,
    pointers,
    running_sum,
    splat,
    store,
    store_first,
    store_packed,
    where,
)
from nearwood.runtime.threads import blocks, each, run_in_blocks

_MISSING = -(2**63)
_MOST_CACHE_BITS = 13
_KEPT_LEVELS = 4096  # Of a column. More would be as far from the cache as X.
_LIST_BYTES = 1 << 29  # Of all threads together; more if X itself is over twice as large.
_TRIAL_ROWS = 256  # A column that hardly repeats stops asking its cache after eight times as many.


def rank_bytes(X: Dense, order: NDArray[np.int32], threads: int) -> Padded | None:
    """255 - X, by row, if X holds only whole numbers up to 255, as pixels and counts do."""
    sample = X[:16]
    if not (sample == sample.clip(0, 255).round()).all():
        return None
    ranks, step = padded(X.shape, np.uint8), BLOCK_CELLS // 4 // X.shape[1] + 1
    arguments = X, order, ranks.cells
    fits = run_in_blocks(_copy_bytes, *arguments, n_rows=len(X), block_rows=step, threads=threads)
    return ranks if all(fits) else None


@kernel
def _copy_bytes(X: NDArray, order: NDArray, out: NDArray, start: int, stop: int) -> bool:
    width = X.shape[1]
    whole = width & -LANES
    for i in range(start, stop):
        source, target, wrong = at(X, pointer(order)[i] * width), at(out, i * width), 0
        for j in range(0, whole, LANES):
            ranks, misfits = _as_bytes(load(source, j, LANES))
            store(target, j, ranks)
            wrong |= misfits
        if whole < width:
            ranks, misfits = _as_bytes(load_first(source, whole, width - whole, LANES))
            store_first(target, whole, width - whole, ranks)
            wrong |= misfits
        if wrong:
            return False
    return True


@inlined
def _as_bytes(values: Lanes) -> tuple[Lanes, int]:
    numbers = convert(minimum(maximum(values, 0), 255), np.int32)
    misfits = convert(numbers, np.float64) != convert(values, np.float64)
    return convert(~numbers, np.uint8), bits(misfits)


class _Lists(NamedTuple):
    """One thread's memory for some columns. Each has a row of the first four arrays."""

    keys: NDArray[np.int64]  # The values listed, as integers that sort from the largest.
    places: NDArray[np.int32]  # Where in `keys` each cell's value is.
    caches: NDArray[np.int32]  # The place last given to each hash.
    lengths: NDArray[np.int64]
    ranks: NDArray[np.int32]  # Of one column's keys.
    stride: int
    cache_bits: int


def _make_lists(n_rows: int, n_columns: int) -> _Lists:
    stride, cache_bits = round_up(n_rows, LANES) + LANES, min(n_rows.bit_length(), _MOST_CACHE_BITS)
    return _Lists(
        np.empty((n_columns, stride), np.int64),
        np.empty((n_columns, stride), np.int32),
        np.empty((n_columns, 1 << cache_bits), np.int32),
        np.empty(n_columns, np.int64),
        np.empty(stride, np.int32),
        stride,
        cache_bits,
    )


def rank_columns(
    X: Dense, order: NDArray[np.int32], n_levels: NDArray[np.int32], threads: int
) -> tuple[Padded, bool, int, NDArray[np.float64]]:
    """The ranks by column, whether any value is missing, the highest rank, and the *levels*: the
    values of each column's first ranks.
    """
    n_rows, n_columns = X.shape
    wide = np.int32 if max(n_rows, n_levels.max() + 1) >= 1 << 16 else np.uint16
    ranks, words = padded((n_columns, n_rows), wide), X.view(f"i{X.itemsize}")
    levels = np.empty((n_columns, min(_KEPT_LEVELS, n_rows // 4)))
    infinity = np.array(np.inf, X.dtype).view(words.dtype).item()
    # Columns that share cache lines go together, as far as memory and the threads allow.
    together = min(LANES, (1 << 21) // n_rows, -(-n_columns // (2 * threads)))
    together = 1 if X.nbytes <= CACHED_BYTES else together  # Only the lists could push it out.
    together = min(max(together, BLOCK_CELLS // 8 // n_rows, 1), n_columns)
    list_bytes = together * n_rows * (8 + 2 * X.itemsize)  # A float64 needs a sorting beside it.
    threads = min(threads, max(max(_LIST_BYTES, X.nbytes // 2) // list_bytes, 2))

    def rank_some(span: tuple[int, int], lists: _Lists) -> tuple[int, int, int]:
        lists.lengths[:] = lists.caches[:] = 0
        length, missing, infinite = _list_values(words, *span, infinity, lists)
        keys = lists.keys[: span[1] - span[0], :length]
        if X.itemsize == 4:
            keys.sort()
        sorting = keys.argsort() if X.itemsize == 8 else np.empty((0, length), np.intp)
        return (
            missing,
            infinite,
            _rank_cells(lists, sorting, order, ranks.cells[slice(*span)], levels[slice(*span)]),
        )

    spans = blocks(n_columns, together)
    results = each(rank_some, spans, threads, lambda: _make_lists(n_rows, together))
    missing, infinite, top_key = map(max, zip(*results, strict=True))
    if infinite:
        require_finite(X, allow_missing=True)
    for j in n_levels.nonzero()[0]:
        ranks.cells[j] = np.fmax(X[:, j] + 1, 0).take(order)
        top_key = max(top_key, int(n_levels[j]) + 1)
    if top_key >= 1 << 4 * ranks.cells.itemsize:  # Half the width would not hold it.
        return ranks, missing > 0, top_key, levels
    narrow = padded(ranks.cells.shape, np.min_scalar_type(top_key))
    np.copyto(narrow.cells, ranks.cells, casting="unsafe")
    return narrow, missing > 0, top_key, levels


@kernel
def _list_values(
    words: NDArray, first: int, stop: int, infinity: int, arrays: _Lists
) -> tuple[int, int, int]:
    """List the columns first..stop-1. Return the lists' common length, and how many values are
    missing, and infinite.

    A float32 leaves room in its key for its place, so that a plain sort, the quickest, will do.
    """
    (n_rows, n_columns), lists = words.shape, pointers(arrays)
    shift, length, missing, infinite = 32 if holds(words, np.int32) else 0, 0, 0, 0
    for top in range(0, n_rows, LANES):
        offsets = convert(minimum(lane_numbers(LANES), n_rows - top - 1), np.int64) * n_columns
        for j in range(stop - first):
            cells = convert(gather(at(words, top * n_columns + first + j), offsets), np.int64)
            size = cells & ~_MISSING >> shift
            keys = where(size > infinity, _MISSING, where(cells < 0, size, -size) << shift)
            store(lists.places, j * lists.stride + top, _enter(lists, j, keys, shift, top))
            missing, infinite = missing + count(size > infinity), infinite + count(size == infinity)
            length = max(length, lists.lengths[j])
    for j in range(stop - first):
        for place in range(lists.lengths[j], length):
            lists.keys[j * lists.stride + place] = lists.keys[j * lists.stride]
    return length, missing, infinite


@inlined
def _enter(lists: _Lists, j: int, keys: Lanes, shift: int, rows_seen: int) -> Lanes:
    """List those keys that the column's cache does not know, and give the places of all."""
    listed, n, tag = at(lists.keys, j * lists.stride), lists.lengths[j], (1 << shift) - 1
    places, is_new = lane_numbers(LANES) + n, first_lanes(LANES, LANES)
    # A miss only lists a value twice, and equal keys get one rank: the cache need not be complete.
    if n < rows_seen - rows_seen // 8 + _TRIAL_ROWS:
        hashes = convert(keys ^ keys >> 32, np.uint32) * 0x9E3779B1 >> 32 - lists.cache_bits
        cache = at(lists.caches, j << lists.cache_bits)
        known = gather(cache, hashes)
        is_new = (gather(listed, known) & ~tag != keys) | (known >= n)
        if not bits(is_new):
            return known
        numbers = running_sum(where(is_new, splat(np.int32(1), LANES), 0)) + (n - 1)
        places = where(is_new, numbers, known)
        for lane in range(LANES):
            cache[get_lane(hashes, lane)] = get_lane(places, lane)
    store_packed(listed, n, keys | convert(places, np.int64) & tag, is_new)
    lists.lengths[j] = n + count(is_new)
    return places


@kernel
def _rank_cells(
    arrays: _Lists, sorting: NDArray, order: NDArray, out: NDArray, levels: NDArray
) -> int:
    """Fill `out` and `levels`; return the highest rank. With no `sorting`, keys are sorted."""
    lists, n_rows, length, top = pointers(arrays), out.shape[1], sorting.shape[1], 0
    for j in range(len(out)):
        keys, places = at(lists.keys, j * lists.stride), at(lists.places, j * lists.stride)
        rank, previous = 0, _MISSING
        for i in range(length):
            place = pointer(sorting)[j * length + i] if len(sorting) else keys[i] & 0xFFFFFFFF
            key = keys[place] if len(sorting) else keys[i] - place
            rank, previous = rank + (key != previous), key
            lists.ranks[place] = rank
            if rank < levels.shape[1]:
                pointer(levels)[j * levels.shape[1] + rank] = _value_of(key, len(sorting) > 0)
        for i in range(n_rows):
            pointer(out)[j * n_rows + i] = lists.ranks[places[pointer(order)[i]]]
        top = max(top, rank)
    return top


@inlined
def _value_of(key: int, is_double: bool) -> Any:
    size = np.int64(abs(key))
    value = size.view(np.float64) if is_double else np.int32(size >> 32).view(np.float32)
    return -value if key > 0 else value
