"""Columns to ranks: 1 for the largest value, 2 for the next, and 0 for a missing one.

Values are compared by their bits, so two that differ at all get different ranks.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nearwood.algorithms.matrices import Dense, require_finite
from nearwood.algorithms.trees.constants import LANES
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import (
    at,
    convert,
    count,
    gather,
    lane_numbers,
    load_first,
    minimum,
    pointer,
    store_first,
    transpose_block,
    where,
)
from nearwood.runtime.threads import blocks, each, run_in_blocks

_BLOCK_CELLS = 1 << 18
_MISSING = -(2**63)


class Padded(NamedTuple):
    """A matrix, and its bytes with room behind them: ranks are read a vector at a time."""

    cells: NDArray[Any]
    memory: NDArray[np.uint8]


def padded(shape: tuple[int, ...], dtype: DTypeLike) -> Padded:
    memory = np.empty(shape[0] * shape[1] * np.dtype(dtype).itemsize + 4 * LANES, np.uint8)
    return Padded(np.ndarray(shape, dtype, memory), memory)


def transposed(matrix: Padded, threads: int) -> Padded:
    cells = matrix.cells
    result = padded(cells.shape[::-1], cells.dtype)
    if cells.size <= _BLOCK_CELLS // 4:
        result.cells[:] = cells.T
        return result
    tall = len(cells) >= cells.shape[1]
    step = max(_BLOCK_CELLS // min(cells.shape) & -64, 64)

    def copy_block(span: tuple[int, int]) -> None:
        spans = (*span, 0, cells.shape[1]) if tall else (0, len(cells), *span)
        _transpose(cells, result.cells, np.empty(LANES, np.int64), *spans)

    each(copy_block, blocks(max(cells.shape), step), threads)
    return result


@kernel
def _transpose(
    source: NDArray, out: NDArray, starts: NDArray, top: int, bottom: int, left: int, right: int
) -> None:
    n_rows, n_columns = source.shape
    cells, target = pointer(source), pointer(out)
    if min(bottom - top, right - left) < LANES:
        for j in range(left, right):
            for i in range(top, bottom):
                target[j * n_rows + i] = cells[i * n_columns + j]
        return
    for i in range(LANES):
        starts[i] = i * n_columns
    for band in range(top, bottom, 4 * LANES):
        for column in range(left, right, LANES):
            for row in range(band, min(band + 4 * LANES, bottom), LANES):
                i, j = min(row, bottom - LANES), min(column, right - LANES)  # The last overlap.
                corner = at(cells, i * n_columns + j)
                transpose_block(corner, starts, at(target, j * n_rows + i), n_rows)


def rank_bytes(X: Dense, order: NDArray[np.int32], threads: int) -> Padded | None:
    """255 - X, by row, if X holds only whole numbers up to 255, as pixels and counts do."""
    sample = X[:16]
    if not np.array_equal(sample, sample.clip(0, 255).round()):
        return None
    ranks, step = padded(X.shape, np.uint8), _BLOCK_CELLS // X.shape[1] + 1
    arguments = X, order, ranks.cells
    fits = run_in_blocks(_copy_bytes, *arguments, n_rows=len(X), block_rows=step, threads=threads)
    return ranks if all(fits) else None


@kernel
def _copy_bytes(X: NDArray, order: NDArray, out: NDArray, start: int, stop: int) -> bool:
    for i in range(start, stop):
        source, target, wrong = X[order[i]], out[i], False
        for j in range(len(source)):
            value = source[j]
            byte = np.uint8(np.int32(value if (value >= 0) & (value <= 255) else np.float32(0)))
            target[j] = ~byte
            wrong |= np.float32(byte) != value
        if wrong:
            return False
    return True


def rank_columns(
    X: Dense, order: NDArray[np.int32], n_levels: NDArray[np.int32], threads: int
) -> tuple[Padded, bool, int]:
    """The ranks by column, whether any value is missing, and the highest rank."""
    n_rows, n_columns = X.shape
    position = np.empty(n_rows, np.int32)
    position[order] = np.arange(n_rows, dtype=np.int32)
    ranks, bits = padded((n_columns, n_rows), np.int32), X.view(f"i{X.itemsize}")
    infinity = int(np.array(np.inf, X.dtype).view(bits.dtype))
    # Columns that share cache lines go together, as far as memory and the threads allow.
    together = min(LANES, (1 << 21) // n_rows, -(-n_columns // (2 * threads)))
    together = min(max(together, _BLOCK_CELLS // 8 // n_rows, 1), n_columns)

    def rank_some(span: tuple[int, int], scratch: NDArray[np.int64]) -> tuple[int, int, int]:
        first, stop = span
        keys, out = scratch[: stop - first], ranks.cells[first:stop]
        missing, infinite = _make_sortable(bits, first, infinity, position, keys)
        if X.itemsize == 4:
            keys.sort()
            return missing, infinite, _number_tagged(keys, out)
        return missing, infinite, _number_ordered(keys, keys.argsort(), position, out)

    spans = blocks(n_columns, together)
    results = each(rank_some, spans, threads, lambda: np.empty((together, n_rows), np.int64))
    missing, infinite, top_key = map(max, zip(*results, strict=True))
    if infinite:
        require_finite(X, allow_missing=True)
    for j in np.flatnonzero(n_levels):
        ranks.cells[j] = np.fmax(X[:, j] + 1, 0).take(order)
        top_key = max(top_key, int(n_levels[j]) + 1)
    if top_key >= 1 << 16:
        return ranks, missing > 0, top_key
    narrow = padded(ranks.cells.shape, np.min_scalar_type(top_key))
    np.copyto(narrow.cells, ranks.cells, casting="unsafe")
    return narrow, missing > 0, top_key


@kernel
def _make_sortable(
    bits: NDArray, first: int, infinity: int, position: NDArray, out: NDArray
) -> tuple[int, int]:
    """Write floats as integers that sort from the largest. Say if any are missing, or infinite.

    A float32 leaves room for its row's position, so that a plain sort, the quickest, will do.
    """
    n_rows, n_columns = bits.shape
    magnitude = 2**31 - 1 if infinity < 2**31 else 2**63 - 1
    missing = infinite = 0
    for top in range(0, n_rows, LANES):
        n = min(LANES, n_rows - top)
        offsets = convert(minimum(lane_numbers(LANES), n - 1), np.int64) * n_columns
        positions = convert(load_first(position, top, n, LANES), np.int64)
        for j in range(len(out)):
            cells = convert(gather(at(bits, top * n_columns + first + j), offsets), np.int64)
            size = cells & magnitude
            keys = where(size > infinity, ~magnitude, where(cells < 0, size, -size))
            keys = keys << 32 | positions if infinity < 2**31 else keys
            store_first(out, j * n_rows + top, n, keys)
            missing, infinite = missing + count(size > infinity), infinite + count(size == infinity)
    return missing, infinite


@kernel
def _number_tagged(tagged: NDArray, out: NDArray) -> int:
    top = 0
    for j in range(len(out)):
        rank, previous, ranks = 0, _MISSING >> 32, at(out, j * out.shape[1])
        for entry in tagged[j]:
            rank, previous = rank + (entry >> 32 != previous), entry >> 32
            ranks[entry & 0xFFFFFFFF] = rank
        top = max(top, rank)
    return top


@kernel
def _number_ordered(keys: NDArray, orders: NDArray, position: NDArray, out: NDArray) -> int:
    top, positions = 0, pointer(position)
    for j in range(len(out)):
        column, ranks = at(keys, j * out.shape[1]), at(out, j * out.shape[1])
        rank, previous = 0, _MISSING
        for i in orders[j]:
            rank, previous = rank + (column[i] != previous), column[i]
            ranks[positions[i]] = rank
        top = max(top, rank)
    return top
